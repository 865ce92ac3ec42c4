"""What a score adds to the covariates, on the scales that reporting standards ask for."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from crosspgs.core.intervals import LEVEL
from crosspgs.core.traits import Kind, Trait
from crosspgs.evaluation.metrics import Baseline, discrimination
from crosspgs.evaluation.pooled import DISCRIMINATION_NAMES, Row, with_ends

_JACKKNIFE_BLOCKS = 40  # Their standard error is good to about a tenth.


def covariates_r2(baseline: Baseline) -> float:
    """Return the covariates' R² alone: by least squares, or else Cox-Snell's."""
    return float(-np.expm1((baseline.deviance - _null_deviance(baseline)) / len(baseline.trait)))


def incremental_r2(baseline: Baseline, partial_r2: np.ndarray) -> Row:
    """Return R² without and with a score, from its partial r² and that value's two ends.

    R² is by least squares, Nagelkerke's for a binary trait, and Cox-Snell's for a time to event.
    """
    without, most = covariates_r2(baseline), 1.0
    if baseline.trait.kind is Kind.BINARY:
        most = -np.expm1(-_null_deviance(baseline) / len(baseline.trait))
    added = partial_r2 * (1 - without)
    row = {"r2_covariates": without / most, "r2_with_score": (without + added[0]) / most}
    return row | with_ends("incremental_r2", added / most)


def as_quantitative(trait: Trait) -> Trait:
    """Return a binary trait on the observed scale, for a linear model."""
    return replace(trait, kind=Kind.QUANTITATIVE)


def liability_r2(linear: Baseline, partial_r2: np.ndarray, prevalence: float | None) -> Row:
    """Return a score's incremental R² on the liability scale, from a linear model of the cases.

    Without a `prevalence`, the cohort is taken to be a random sample of its population.
    """
    share = float(linear.trait.values.mean())
    prevalence, without = prevalence or share, covariates_r2(linear)
    with_score = without + partial_r2 * (1 - without)
    added = to_liability(with_score, share, prevalence) - to_liability(without, share, prevalence)
    return with_ends("liability_r2", added) | {"prevalence": prevalence}


def to_liability(observed: np.ndarray | float, share: float, prevalence: float) -> np.ndarray:
    """Convert R² in a sample with this `share` of cases, by Lee et al. (2012).

    R²ₗ = C R² / (1 + C θ R²), where θ undoes the sampling of cases and is 0 if there was none.
    """
    threshold = ndtri(1 - prevalence)
    density = np.exp(-(threshold**2) / 2) / np.sqrt(2 * np.pi)
    scale = (prevalence * (1 - prevalence) / density) ** 2 / (share * (1 - share))
    shift = density / prevalence * (share - prevalence) / (1 - prevalence)
    return np.asarray(scale * observed / (1 + scale * shift * (shift - threshold) * observed))


def discrimination_gain(
    baseline: Baseline, score: np.ndarray, families: np.ndarray, rng: np.random.Generator
) -> Row:
    """Return the rise in AUC or C-index, with a jackknife interval over blocks of families."""
    trait, with_score = baseline.trait, np.asarray(baseline.effect(score).predictor)

    def gain(people: np.ndarray) -> float:
        after, _ = discrimination(trait[people], with_score[people])
        before, _ = discrimination(trait[people], baseline.predictor[people])
        return after - before

    distinct, numbers = np.unique(families, return_inverse=True)
    count = min(_JACKKNIFE_BLOCKS, len(distinct))
    blocks = (rng.permutation(len(distinct)) % count)[numbers]
    left_out = [gain(blocks != block) for block in range(count)] if count > 1 else [np.nan]
    reach = np.sqrt((count - 1) * np.var(left_out)) * stdtrit(count - 1, (1 + LEVEL) / 2)
    whole = gain(blocks >= 0)
    name = f"{DISCRIMINATION_NAMES[trait.kind]}_gain"
    return with_ends(name, np.array([whole, whole - reach, whole + reach]))


def _null_deviance(baseline: Baseline) -> float:
    return Baseline(baseline.trait, np.empty((len(baseline.trait), 0))).deviance
