"""Tables of predictive gaps from the reweighting simulation."""

import pandas as pd

SETTING = ["n_minority", "rho", "h2", "n_causal", "training", "gamma"]


def collect_gaps(parts: pd.DataFrame) -> pd.DataFrame:
    """Number the repetitions, and put rows and columns in their order."""
    repetition = (parts["sample"] - 1) * parts["trait_draw"].max() + parts["trait_draw"]
    keys = [*SETTING, "repetition", "test_group"]
    rest = ["h2_realised", "r2", "gap", "trait_draw", "sample", "n_variants", "at_path_end"]
    table = parts.assign(repetition=repetition)[keys + rest].sort_values(keys)
    return table.assign(simulated=True)


def summarise_gaps(gaps: pd.DataFrame) -> pd.DataFrame:
    """Return each setting's mean gap and its standard error.

    Samples of one trait are not independent, so they are averaged first.
    """
    keys = [*SETTING, "test_group"]
    by_trait = gaps.groupby([*keys, "trait_draw"], dropna=False)["gap"].mean()
    summary = by_trait.groupby(keys, dropna=False).agg(gap="mean", se="sem", n_traits="size")
    return summary.reset_index().assign(simulated=True)
