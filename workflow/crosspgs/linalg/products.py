"""Scores of everyone in a file, in one pass and in little memory."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse

from crosspgs.core.progress import progress
from crosspgs.core.threads import SERIAL, Workers
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.linalg import kernels
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix

Matrix: TypeAlias = np.ndarray | sparse.csc_array
Gaps: TypeAlias = Callable[[slice, GenotypeMatrix], np.ndarray]
_SPARSE = 0.25  # Below this share of non-zero effects, each score goes over its own variants.


def blocks(
    genotypes: Genotypes,
    layout: Layout,
    variants: np.ndarray,
    workers: Workers = SERIAL,
    size: int = 16 << 20,
) -> Iterator[tuple[slice, GenotypeMatrix]]:
    """Yield a stretch of `variants` at a time, with its matrix of about `size` bytes."""
    step = max(64, size // layout.allocate(1, genotypes.has_dosages).nbytes // 64 * 64)
    for start in progress(range(0, len(variants), step), "Reading genotypes"):
        part = slice(start, start + step)
        yield (
            part,
            GenotypeMatrix(genotypes, layout, variants[part], workers=workers, memory=1 << 62),
        )


def missing_per_person(
    genotypes: Genotypes, samples: np.ndarray, variants: np.ndarray, workers: Workers = SERIAL
) -> np.ndarray:
    """Count each person's missing calls."""
    layout, totals = Layout(samples), []
    step = max(8, (2 << 20) // layout.allocate(1, genotypes.has_dosages).nbytes)

    def count(part: slice) -> None:
        totals.append(own := np.zeros(layout.width, np.int32))
        packed = layout.allocate(step, genotypes.has_dosages)
        for start in range(part.start, part.stop, step):
            source = genotypes.read(variants[start : min(start + step, part.stop)])
            tallies, lengths = layout.pack(*source, packed)
            rows = np.cumsum(lengths) - lengths
            kernels.count_missing(packed, rows[tallies[0, 0] > 0], own)

    workers.split(count, len(variants), grain=step)
    return np.sum(totals, axis=0)[layout.slots]


def apply_effects(
    genotypes: Genotypes,
    samples: np.ndarray | None,
    variants: np.ndarray,
    effects: Matrix,
    if_missing: Matrix,
    workers: Workers = SERIAL,
) -> tuple[np.ndarray, np.ndarray]:
    """Return Σ effect × ALT count over each person's calls, and Σ `if_missing` over their gaps.

    The matrices have a column per variant, and the results a column per person.
    """

    def stretch(part: slice, _: GenotypeMatrix) -> np.ndarray:
        return _dense(if_missing[:, part])

    return apply_by_block(
        genotypes, samples, variants, effects, stretch, if_missing.shape[0], workers
    )


def apply_by_block(
    genotypes: Genotypes,
    samples: np.ndarray | None,
    variants: np.ndarray,
    effects: Matrix,
    if_missing: Gaps,
    n_sums: int,
    workers: Workers = SERIAL,
) -> tuple[np.ndarray, np.ndarray]:
    """Do the same, but ask for the `n_sums` rows of `if_missing` at each block that has gaps."""
    layout = Layout(np.arange(genotypes.n_samples) if samples is None else samples)
    scores, gaps = layout.zeros(effects.shape[0]), np.zeros((layout.width, n_sums))
    for part, matrix in blocks(genotypes, layout, variants, workers):
        matrix.fills, own = np.zeros(len(matrix)), _dense(effects[:, part])
        if np.count_nonzero(own) >= _SPARSE * own.size:
            matrix.combine(own, out=scores)
        else:
            _one_by_one(matrix, own, scores)
        if matrix.missing.any():
            matrix.sum_missing(if_missing(part, matrix), gaps)
    return scores[:, layout.slots], gaps[layout.slots].T


def _dense(values: Matrix) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.toarray()


def _one_by_one(matrix: GenotypeMatrix, effects: np.ndarray, scores: np.ndarray) -> None:
    rows = [slice(k, k + 1) for k in np.flatnonzero(effects.any(axis=1))]
    matrix.workers.map(lambda row: matrix.combine(effects[row], out=scores[row]), rows)
