"""Gram blocks of a changing set of variants."""

import copy
from typing import NamedTuple, Self

import numpy as np

from crosspgs.linalg.jit import aligned_zeros, kernel
from crosspgs.linalg.matrix import UNSCALED, GenotypeMatrix
from crosspgs.linalg.rows import BYTE_UNIT

_ROWS_AT_ONCE = 64


class Part(NamedTuple):
    """The people of one block: a span of slots, each perhaps scaled by a factor from 0 to 1."""

    span: slice
    scales: np.ndarray = UNSCALED


def weighted_parts(matrix: GenotypeMatrix, weights: np.ndarray) -> tuple[list[Part], np.ndarray]:
    """Return parts, and a multiplier for each, whose blocks sum to about X' diag(weights) X.

    A byte resolves √weight over a limited range, so where many people lie far below their group's
    largest weight, they get a part of their own.
    """
    parts, multipliers = [], []
    for span, size in zip(matrix.layout.spans, matrix.layout.sizes, strict=True):
        roots = np.sqrt(weights[span])
        for level in range(4):
            if (top := roots.max()) == 0:
                break
            faint = (roots > 0) & (roots < top / 12)
            faint &= level < 3 and np.count_nonzero(faint) > size / 4
            steps = np.maximum(np.rint(roots / top * BYTE_UNIT), roots > 0) * ~faint
            parts.append(Part(span, (steps / BYTE_UNIT).astype(np.float32)))
            multipliers.append(top**2)
            roots = roots * faint
    return parts, np.array(multipliers)


class GramBlocks:
    """Each part's X'X, X'Z and Z'Z, for the variants asked for and q × slots `covariates` Z.

    The parts default to the matrix's groups. Any weighting of the groups is then a sum of the same
    blocks, which serve a whole grid. X is rounded to bytes in X'Z as in X'X, which keeps the joint
    matrix positive semi-definite. The first covariate is the intercept; `gram` has it projected
    out, which lets single precision suffice: X'X = gram + mean mean', for each part's `means`.
    """

    def __init__(
        self, matrix: GenotypeMatrix, covariates: np.ndarray, parts: list[Part] | None = None
    ) -> None:
        self.matrix = matrix
        self._parts = parts or [Part(span) for span in matrix.layout.spans]
        self._covariates = []
        for span, scales in self._parts:
            scales = scales if len(scales) else np.ones(span.stop - span.start, np.float32)
            scaled = aligned_zeros((len(covariates), len(scales)))
            self._covariates.append((np.multiply(covariates[:, span], scales, out=scaled), scales))
        self.inner = np.array([scaled @ scaled.T for scaled, _ in self._covariates])
        self._clear()

    def blank(self) -> Self:
        """Return blocks of the same parts and covariates, with no variants yet."""
        other = copy.copy(self)
        other._clear()
        return other

    def subset(self, variants: np.ndarray) -> Self:
        """Return blocks that know what these do of some variants, and have room for the rest."""
        rows, other = np.flatnonzero(_are_among(self._variants, variants)), self.blank()
        other.reserve(len(variants))
        other._variants, size = self._variants[rows], len(rows)
        other.gram[:, :size, :size] = self.gram[:, rows[:, None], rows]
        other.cross[:, :size] = self.cross[:, rows]
        return other

    def _clear(self) -> None:
        self.gram = np.empty((len(self._parts), 0, 0), np.float32)
        self.cross = np.empty((len(self._parts), 0, self.inner.shape[1]))
        self._variants = np.empty(0, np.int64)  # The variant in each row, or -1.

    def locate(self, variants: np.ndarray) -> np.ndarray:
        """Return the rows that hold `variants`."""
        order = np.argsort(self._variants)
        return order[np.searchsorted(self._variants, variants, sorter=order)]

    def means(self, rows: np.ndarray) -> np.ndarray:
        """Return each part's X'1 / √(1'1), as parts × rows."""
        return self.cross[:, rows, 0] / np.sqrt(self.inner[:, :1, 0])

    def require(self, variants: np.ndarray) -> None:
        """Compute what is missing for distinct `variants`, in rows that are no longer wanted."""
        new = variants[~_are_among(variants, self._variants)]
        if not len(new):
            return
        kept = _are_among(self._variants, variants)
        size = max(len(kept), len(variants))
        rows = np.append(np.flatnonzero(~kept), np.arange(len(kept), size))[: len(new)]
        if size > self.gram.shape[1]:
            self.reserve(size * 3 // 2)
        self._variants = np.append(
            np.where(kept, self._variants, -1), np.full(size - len(kept), -1)
        )
        self._variants[rows] = new
        order = np.append(np.flatnonzero(kept), rows)
        starts = range(len(order) - len(new), len(order), _ROWS_AT_ONCE)[::-1]
        self.matrix.workers.map(lambda at: self._fill_cross(order[at : at + _ROWS_AT_ONCE]), starts)
        self.matrix.workers.map(lambda at: self._fill_gram(order[: at + _ROWS_AT_ONCE], at), starts)

    def reserve(self, room: int) -> None:
        """Make room for more variants."""
        room |= 16  # Rows a power of two apart would collide in the cache.
        size, old_gram, old_cross = len(self._variants), self.gram, self.cross
        self.gram = np.empty((len(old_gram), room, room), np.float32)
        self.cross = np.empty((len(old_gram), room, old_cross.shape[2]))
        self.gram[:, :size, :size] = old_gram[:, :size, :size]
        self.cross[:, :size] = old_cross[:, :size]

    def _fill_cross(self, rows: np.ndarray) -> None:
        for part in range(len(self._parts)):
            self.cross[part, rows] = self._cross_block(part, self._variants[rows]).T

    def _fill_gram(self, rows: np.ndarray, first_new: int) -> None:
        variants, means = self._variants[rows], np.ascontiguousarray(self.means(rows))
        for part in range(len(self._parts)):
            block = self._gram_block(part, variants[first_new:], variants)
            _store(block, means[part], rows, self.gram[part])

    def _cross_block(self, part: int, variants: np.ndarray) -> np.ndarray:
        (covariates, scales), start = self._covariates[part], self._parts[part].span.start
        return self.matrix.correlate(covariates, variants, start=start, scales=scales)

    def _gram_block(self, part: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.matrix.gram(left, right, *self._parts[part])


class ExactBlocks(GramBlocks):
    """One block, X' diag(weights) X, in doubles: ten times the cost, for weights of vast range."""

    def __init__(self, matrix: GenotypeMatrix, covariates: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(matrix, covariates, [Part(slice(0, len(weights)), np.sqrt(weights))])
        self._weights, self._weighted = weights, covariates * weights

    def _cross_block(self, part: int, variants: np.ndarray) -> np.ndarray:
        return self.matrix.correlate(self._weighted, variants)

    def _gram_block(self, part: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.matrix.correlate(self.matrix.unpack(left) * self._weights, right)


def _are_among(values: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Do as `np.isin`, in a tenth of its time on the few hundred variants of a segment."""
    ordered = np.sort(pool)
    return np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values)


@kernel
def _store(block: np.ndarray, means: np.ndarray, rows: np.ndarray, gram: np.ndarray) -> None:
    """Centre the `block` of the last few `rows` against all of them, and store it both ways."""
    first, places = len(rows) - len(block), rows.astype(np.uint64)
    new = places[first:]
    for a, place in enumerate(new):
        line, mean = gram[place], means[first + a]
        for b in range(len(places)):
            line[places[b]] = block[a, b] - mean * means[b]
    for old in places[:first]:
        for place in new:
            gram[old, place] = gram[place, old]
