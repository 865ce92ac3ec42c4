"""Lehmann et al.: training-set composition and the importance-weighted LASSO."""

# The steps of the size series: the group that is varied, and how many fifths of it are kept.
SIZE_SERIES = [(varied, fifths) for varied in ("minority", "majority") for fifths in range(6)]
