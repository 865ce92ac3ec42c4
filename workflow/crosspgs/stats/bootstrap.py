"""Paired bootstrap intervals for the accuracy of several scores in the same people."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crosspgs.core.intervals import LEVEL

DRAWS = 2000
_TAILS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
_CHUNKS = 2000  # A larger group is resampled in random chunks, which gives the same spread.


class Terms(NamedTuple):
    """Three arrays of people × scores, whose sums over people give each score's correlation."""

    products: np.ndarray
    score_squares: np.ndarray
    trait_squares: np.ndarray


class Difference(NamedTuple):
    """The ends of an interval on its own, and of one that holds jointly with its fellows."""

    low: float
    high: float
    joint_low: float
    joint_high: float


@dataclass(frozen=True)
class Bootstrap:
    """Each score's signed partial correlation r, and DRAWS × scores resampled values of it."""

    r: np.ndarray
    draws: np.ndarray

    def interval(self, score: int) -> tuple[float, float]:
        """Return the ends for one score's signed r²."""
        low, high = _signed_square(np.quantile(self.draws[:, score], _TAILS))
        return low, high

    def differences(self, score: int, others: list[int]) -> list[Difference]:
        """Return the ends for one score's signed r² less that of each of the others."""
        estimates = _signed_square(self.r[score]) - _signed_square(self.r[others])
        draws = _signed_square(self.draws[:, [score]]) - _signed_square(self.draws[:, others])
        # The widest tails that, taken for every comparison, still hold LEVEL of the draws.
        ranks = np.argsort(np.argsort(draws, axis=0, kind="stable"), axis=0) / (len(draws) - 1)
        depths = np.where(np.ptp(draws, axis=0) > 0, np.minimum(ranks, 1 - ranks), 0.5)
        tail = min(np.quantile(depths.min(axis=1), 1 - LEVEL), _TAILS[0])
        ends = np.quantile(draws, [*_TAILS, tail, 1 - tail], axis=0).T
        ends[:, ::2] = np.minimum(ends[:, ::2], estimates[:, None])
        ends[:, 1::2] = np.maximum(ends[:, 1::2], estimates[:, None])
        return [Difference(*each) for each in ends]


def bootstrap(
    terms: Terms,
    r: np.ndarray,
    inflation: np.ndarray,
    families: np.ndarray,
    rng: np.random.Generator,
) -> Bootstrap:
    """Resample whole families.

    The draws are centred on `r`, and each score's variance is multiplied by its `inflation`.
    """
    table = rng.permutation(_by_family(np.hstack(terms), families))
    count = min(len(table), _CHUNKS)
    chunks = np.add.reduceat(table, np.arange(count) * len(table) // count)
    times = np.array(
        [np.bincount(rng.integers(0, count, count), minlength=count) for _ in range(DRAWS)]
    )
    deviations = _correlations(times @ chunks) - _correlations(chunks.sum(axis=0))
    # Where a few carriers make up a score, resampling them understates its spread.
    spread, classical = deviations.std(axis=0), (1 - r**2) / np.sqrt(len(families))
    deviations *= np.maximum(classical / np.where(spread > 1e-9, spread, np.inf), 1)
    return Bootstrap(r, np.clip(r + deviations * np.sqrt(inflation), -1, 1))


def design_effects(terms: Terms, families: np.ndarray) -> np.ndarray:
    """Return the factor, at least 1, by which relatives raise the variance of each correlation."""
    products, score_squares, trait_squares = terms
    shares = [
        each / np.maximum(each.sum(axis=0), 1e-300) for each in (score_squares, trait_squares)
    ]
    influences = products - products.sum(axis=0) * sum(shares) / 2
    together = np.sum(_by_family(influences, families) ** 2, axis=0)
    return np.maximum(together / np.maximum(np.sum(influences**2, axis=0), 1e-300), 1)


def _by_family(values: np.ndarray, families: np.ndarray) -> np.ndarray:
    order = np.argsort(families, kind="stable")
    return np.add.reduceat(values[order], np.unique(families[order], return_index=True)[1])


def _correlations(sums: np.ndarray) -> np.ndarray:
    products, score_squares, trait_squares = np.split(sums, 3, axis=-1)
    return products / np.sqrt(np.maximum(score_squares * trait_squares, 1e-300))


def _signed_square(r: np.ndarray) -> np.ndarray:
    return r * np.abs(r)
