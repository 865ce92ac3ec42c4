"""A linear score on the variants of one genotype file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crosspgs.genotypes.opening import Genotypes
from crosspgs.genotypes.products import apply_effects
from crosspgs.threads import SERIAL, Workers


@dataclass(frozen=True)
class Weights:
    """Rows of the file, their effects per copy of ALT, and the counts that fill a missing call."""

    variants: np.ndarray
    effects: np.ndarray
    means: np.ndarray

    def packed(self) -> np.ndarray:
        """Return the three as one array."""
        return np.array([self.variants, self.effects, self.means])

    @staticmethod
    def unpacked(array: np.ndarray) -> "Weights":
        """Undo `packed`."""
        return Weights(array[0].astype(np.int64), array[1], array[2])


def weighted_sum(scores: Sequence[Weights], shares: Sequence[float] | np.ndarray) -> Weights:
    """Return Σ share × score as one score. A variant's mean is that of the first to use it."""
    used = [(each, share) for each, share in zip(scores, shares, strict=True) if share]
    used = used or [(Weights(np.empty(0, np.int64), np.empty(0), np.empty(0)), 0.0)]
    rows = np.concatenate([each.variants for each, _ in used])
    variants, first, places = np.unique(rows, return_index=True, return_inverse=True)
    effects = np.bincount(places, np.concatenate([each.effects * share for each, share in used]))
    return Weights(
        variants, effects.astype(float), np.concatenate([each.means for each, _ in used])[first]
    )


def apply_weights(
    genotypes: Genotypes,
    samples: np.ndarray | None,
    scores: Sequence[Weights],
    workers: Workers = SERIAL,
) -> np.ndarray:
    """Return scores × people, from one pass over the variants that any of them uses."""
    variants, columns = np.unique(np.concatenate([s.variants for s in scores]), return_inverse=True)
    places = np.repeat(np.arange(len(scores)), [len(each.variants) for each in scores]), columns
    effects = np.concatenate([each.effects for each in scores])
    fills = effects * np.concatenate([each.means for each in scores])
    matrices = [
        sparse.csc_array((v, places), (len(scores), len(variants))) for v in (effects, fills)
    ]
    called, filled = apply_effects(genotypes, samples, variants, matrices[0], matrices[1], workers)
    return called + filled
