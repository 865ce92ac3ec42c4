"""A linear score on the variants of one genotype file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LinearScore:
    """Rows of the file, their effects per copy of ALT, and the counts that fill a missing call."""

    variants: np.ndarray
    effects: np.ndarray
    means: np.ndarray

    def only(self, variants: np.ndarray) -> "LinearScore":
        """Return the part that lies on some rows of the file."""
        kept = np.isin(self.variants, variants)
        return LinearScore(self.variants[kept], self.effects[kept], self.means[kept])

    def packed(self) -> np.ndarray:
        """Return the three as one array."""
        return np.array([self.variants, self.effects, self.means])

    @staticmethod
    def unpacked(array: np.ndarray) -> "LinearScore":
        """Undo `packed`."""
        return LinearScore(array[0].astype(np.int64), array[1], array[2])


def weighted_sum(
    scores: Sequence[LinearScore], shares: Sequence[float] | np.ndarray
) -> LinearScore:
    """Return Σ share × score as one score. A variant's mean is that of the first to use it."""
    used = [(each, share) for each, share in zip(scores, shares, strict=True) if share]
    used = used or [(LinearScore(np.empty(0, np.int64), np.empty(0), np.empty(0)), 0.0)]
    rows = np.concatenate([each.variants for each, _ in used])
    variants, first, places = np.unique(rows, return_index=True, return_inverse=True)
    effects = np.bincount(places, np.concatenate([each.effects * share for each, share in used]))
    return LinearScore(
        variants, effects.astype(float), np.concatenate([each.means for each, _ in used])[first]
    )
