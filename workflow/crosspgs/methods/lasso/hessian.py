"""The Hessian of a working set, whose rows are assembled from Gram blocks when first needed.

Only variants with a non-zero effect ever need their row, and they are a minority of the set.
"""

from typing import NamedTuple

import numpy as np

from crosspgs.linalg.gram import GramBlocks
from crosspgs.linalg.jit import kernel

RIDGE = 1e-6  # Added to the diagonal, as a share of it, so that duplicate variants can be factored.


class Hessian(NamedTuple):
    """Σ multiplier × gram[rows, rows] + Σ sign × axis axis'. `values[j]` is valid if `ready[j]`."""

    gram: np.ndarray
    rows: np.ndarray
    multipliers: np.ndarray
    axes: np.ndarray
    signs: np.ndarray
    diagonal: np.ndarray
    values: np.ndarray
    ready: np.ndarray


def projected_hessian(
    blocks: GramBlocks, rows: np.ndarray, multipliers: np.ndarray, explained: np.ndarray
) -> Hessian:
    """Return Σ multiplier × X'X − explained' explained, for some `rows` of the blocks."""
    means = np.sqrt(multipliers)[:, None] * blocks.means(rows)
    padding = np.zeros((-(len(means) + len(explained)) % 4, len(rows)))  # They go in fours.
    axes = np.ascontiguousarray(np.vstack([means, explained, padding]))
    signs = np.where(np.arange(len(axes)) < len(means), 1.0, -1.0)
    centred = multipliers @ blocks.gram[:, rows, rows]
    floor = RIDGE * centred + 1e-12 * (means**2).sum(axis=0) + 1e-30
    diagonal = np.maximum(centred + signs @ axes**2, 0) + floor
    values, ready = np.empty((len(rows), len(rows)), np.float32), np.zeros(len(rows), bool)
    return Hessian(
        blocks.gram, rows.astype(np.uint32), multipliers, axes, signs, diagonal, values, ready
    )


@kernel
def assemble_row(hessian: Hessian, j: int) -> None:
    """Make row `j` of the values valid."""
    if hessian.ready[j]:
        return
    rows, out = hessian.rows, hessian.values[j]
    line = np.zeros(len(rows))
    for part in range(len(hessian.multipliers)):
        source, multiplier = hessian.gram[part, rows[j]], hessian.multipliers[part]
        for b in range(len(rows)):
            line[b] += multiplier * source[rows[b]]
    axes, signs = hessian.axes, hessian.signs
    for a in range(0, len(axes), 4):
        s0, s1 = signs[a] * axes[a, j], signs[a + 1] * axes[a + 1, j]
        s2, s3 = signs[a + 2] * axes[a + 2, j], signs[a + 3] * axes[a + 3, j]
        for b in range(len(rows)):
            line[b] += (
                s0 * axes[a, b] + s1 * axes[a + 1, b] + s2 * axes[a + 2, b] + s3 * axes[a + 3, b]
            )
    line[j] = hessian.diagonal[j]
    for b in range(len(rows)):
        out[b] = line[b]
    hessian.ready[j] = True


@kernel
def ld(hessian: Hessian, low: int, high: int, reach: int) -> np.ndarray:
    """Return, for each cut from `low` to `high`, the largest r² of the neighbours that it parts."""
    gram, rows = hessian.gram, hessian.rows
    crossing = np.zeros(high - low)
    for a in range(low - reach, high):
        strongest = 0.0
        for b in range(min(a + reach, len(rows) - 1), max(a, low - 1), -1):
            shared = 0.0
            for part in range(len(gram)):
                shared += hessian.multipliers[part] * gram[part, rows[a], rows[b]]
            strongest = max(strongest, shared**2 / (hessian.diagonal[a] * hessian.diagonal[b]))
            if b < high:
                crossing[b - low] = max(crossing[b - low], strongest)
    return crossing
