"""The level of every interval that is read or reported."""

LEVEL = 0.95
Z = 1.959964  # The standard errors on either side of a normal interval at that level.
