"""Principal components of standardised genotypes, by a randomised block Krylov method."""

import numpy as np

from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.linalg.relationship import standard_scales

_OVERSAMPLING = 6
_ITERATIONS = 10
_DIGITS = 2  # Bytes of each product's factors: four decimal digits, far finer than a PC is known.


def principal_components(
    matrix: GenotypeMatrix, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return people × at most `count` PCs, in proportion to genetic distance."""
    layout, variants = matrix.layout, np.arange(len(matrix))
    scales = standard_scales(matrix.fills)

    def to_people(loadings: np.ndarray) -> np.ndarray:
        scores = layout.zeros(len(loadings))
        matrix.combine_bytes(loadings * scales, variants, scores, digits=_DIGITS)
        scores -= scores.sum(axis=1, keepdims=True) / len(layout.slots)
        scores[:, layout.padding] = 0
        return scores

    # The scores sum to zero, so X' needs no centring.
    basis, images = np.empty((0, len(matrix))), np.empty((0, len(matrix)))
    block = rng.normal(size=(count + _OVERSAMPLING, len(matrix)))
    for _ in range(_ITERATIONS):
        if not len(block := _new_directions(block, basis)):
            break
        basis = np.vstack([basis, block])
        block = matrix.correlate_digits(to_people(block), variants, digits=_DIGITS) * scales
        images = np.vstack([images, block])
    values, axes = np.linalg.eigh(basis @ images.T)
    leading = np.flatnonzero(values > 1e-9 * values[-1])[::-1][:count]
    loadings = axes[:, leading].T @ basis
    loadings *= np.sign(np.take_along_axis(loadings, np.abs(loadings).argmax(1)[:, None], 1))
    scores = to_people(loadings)[:, layout.slots].T
    return scores / np.sqrt(len(matrix))


def _new_directions(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return orthonormal rows that span what `block` adds to `basis`."""
    size = np.linalg.norm(block)
    for _ in range(2):  # Twice, to remove what rounding leaves the first time.
        block = block - block @ basis.T @ basis
    _, values, rows = np.linalg.svd(block, full_matrices=False)
    return rows[values > 1e-8 * size]
