"""A cohort's people as a source: groups with their own noise and their own covariate effects.

The validation set's trait values are missing data until `reveal`: each chain draws them from its
own model. So the fit without those people and the fit with them share every Gram block.
"""

from typing import NamedTuple

import numpy as np

from crosspgs.core.cohort import TrainingSet
from crosspgs.core.errors import NotEstimableError
from crosspgs.core.threads import Workers
from crosspgs.linalg import kernels
from crosspgs.linalg.jit import aligned_zeros
from crosspgs.linalg.kernels import BYTE_UNIT
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import UNSCALED, GenotypeMatrix
from crosspgs.linalg.simd import STRIPE
from crosspgs.methods.lasso.validated import usable_variants
from crosspgs.methods.spike_slab.traits import host_groups, standardise
from crosspgs.stats.covariates import orthonormal_basis

_PRIOR_PEOPLE = 4  # The prior of a noise variance is as from so many residuals of variance 1.
_SLOTS = 8192  # In one task of a projection: enough to repay waking a thread.


class Columns(NamedTuple):
    """Some variants' genotypes."""

    packed: tuple[np.ndarray, np.ndarray, np.ndarray]  # The kernels' data, rows and fills.
    means: np.ndarray  # Groups × variants.


class PeopleSource:
    """The `Source` of a training set, on those of `variants` (rows of the file) that are usable.

    Those that are not the training set's are there for a GWAS, and stay however rare they are.

    Attributes:
        variants: The usable rows, in the order given.
        numbers: For each of the training set's groups, the group in which it is fitted.
        hosts: For each fitted group, its number in the training set.
        units: For each fitted group, a unit of `y` on the trait's scale, or in log odds.
        hidden: The slots of the validation set.
    """

    def __init__(
        self, training: TrainingSet, variants: np.ndarray, workers: Workers, memory: int
    ) -> None:
        hosts, self.numbers = np.unique(host_groups(training), return_inverse=True)
        self.hosts: list[int] = hosts.tolist()
        groups = self.numbers[training.groups]
        layout = Layout(training.samples, groups)
        trait, self.units = standardise(training, groups)
        self._matrix = matrix = GenotypeMatrix(
            training.genotypes, layout, variants, workers=workers, memory=memory
        )
        self._rows = np.flatnonzero(usable_variants(matrix) | ~np.isin(variants, training.variants))
        if not len(self._rows):
            raise NotEstimableError("no variant passes the training set's filters")
        self.variants, self.sizes = variants[self._rows], layout.sizes
        self._workers, self._spans = workers, layout.spans
        called = np.maximum(matrix.called[:, self._rows], 1)
        self.means = matrix.sums[:, self._rows] / called
        self.variances = np.maximum(matrix.squares[:, self._rows] / called - self.means**2, 0)
        self._has_gaps = matrix.missing.sum(axis=0)[self._rows] > 0
        self._bases = [
            _covariate_basis(training.covariates, layout, groups, group)
            for group in range(len(self.sizes))
        ]
        self._digits = [_as_digits(basis) for basis in self._bases]
        self.hidden = layout.slots[training.validation]
        self._hidden_groups, self._truth = groups[training.validation], trait[training.validation]
        self._total = self._noise(self._adjust(layout.spread(trait[None])))
        self.y = self._adjust(layout.spread(np.where(training.validation, 0, trait)[None]))[0]
        self.identity = [trait, layout.slots, self.hidden, *self._bases]

    def gram(self, variants: np.ndarray) -> np.ndarray:
        """Return each group's X'X, with its covariates projected out."""
        packed = self.load(variants).packed
        out = np.empty((len(self._spans), len(variants), len(variants)), np.float32)
        for span, covariates, own in zip(self._spans, self._digits, out, strict=True):
            kernels.projected_gram(*packed, span.start, *covariates, own)
        return out

    def hold(self, variants: np.ndarray) -> None:
        """Keep these variants in memory, if the rest are streamed."""
        self._matrix.hold(self._rows[variants])

    def load(self, variants: np.ndarray) -> Columns:
        """Return their packed genotypes."""
        data, rows, fills = self._matrix.load(self._rows[variants])
        # Where nobody needs it, a whole number as the fill makes the kernels quicker.
        return Columns((data, rows, fills * self._has_gaps[variants]), self.means[:, variants])

    def gradients(self, columns: Columns, residuals: np.ndarray) -> np.ndarray:
        """Return X'r, from residuals rounded to bytes."""
        data, rows, fills = columns.packed
        out = np.empty((len(residuals), len(self._spans), len(rows)), np.float32)
        rounded = [_as_digits(residuals[:, span], 1) for span in self._spans]
        # Rounding leaves the residuals a small mean, which a variant's own mean would magnify.
        totals = [digits.sum(axis=1, keepdims=True) for digits, _ in rounded]

        def multiply(part: slice) -> None:
            for group, (digits, steps) in enumerate(rounded):
                sums, start = np.zeros((len(digits), len(rows[part]))), self._spans[group].start
                kernels.correlate(data, rows[part], fills[part], digits, start, UNSCALED, sums)
                centred = sums / BYTE_UNIT - totals[group] * columns.means[group, part]
                out[:, group, part] = steps[:, None] * centred

        self._workers.split(multiply, len(rows), grain=_grain(len(self.y), 16))
        return out

    def fitted(self, columns: Columns, effects: np.ndarray) -> np.ndarray:
        """Return Xβ, with the covariates projected out."""
        out = self._matrix.layout.zeros(len(effects), np.float32)
        by_group = np.ascontiguousarray(effects.transpose(1, 0, 2))

        def add(part: slice) -> None:
            for own, span in zip(by_group, self._spans, strict=True):
                start, stop = max(part.start, span.start), min(part.stop, span.stop)
                kernels.combine_sparse(*columns.packed, own, start, stop, out)

        self._workers.split(add, len(self.y), grain=_grain(effects.shape[2], STRIPE))
        return self._adjust(out)

    def precisions(self, variants: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Return each group's 1 / σ², once for each variant."""
        return np.repeat(1 / self._noise(residuals)[:, None], len(variants), axis=1)

    def explained(self, residuals: np.ndarray) -> np.ndarray:
        """Return the share of each group's variance that is not noise."""
        return np.maximum(1 - self._noise(residuals) / self._total, 0)

    def impute(self, residuals: np.ndarray, imputed: np.ndarray, rng: np.random.Generator) -> None:
        """Redraw each chain's `imputed` values for the validation set, and its residuals."""
        spread = np.sqrt(self._noise(residuals))[self._hidden_groups]
        fresh = spread * rng.standard_normal(imputed.shape, np.float32)
        self._replace(residuals, imputed, imputed + fresh - residuals[:, self.hidden])

    def reveal(self, residuals: np.ndarray, imputed: np.ndarray) -> None:
        """Put the validation set's real values in place of the `imputed` ones."""
        self._replace(residuals, imputed, self._truth)

    def _replace(self, residuals: np.ndarray, imputed: np.ndarray, values: np.ndarray) -> None:
        change = np.zeros_like(residuals)
        change[:, self.hidden] = values - imputed
        residuals += self._adjust(change)
        imputed[:] = values

    def _noise(self, residuals: np.ndarray) -> np.ndarray:
        own = (residuals[:, span] for span in self._spans)
        squares = np.array([np.vecdot(each, each).mean() for each in own], float)
        degrees = self.sizes - [len(basis) for basis in self._bases]
        return (squares + _PRIOR_PEOPLE) / (degrees + _PRIOR_PEOPLE)

    def _adjust(self, values: np.ndarray) -> np.ndarray:
        """Take each group's own fit of the covariates out of rows of slots."""
        values = values.astype(np.float32, copy=False)
        for basis, span in zip(self._bases, self._spans, strict=True):
            _project_out(values[:, span], basis, self._workers)
        return values


def _project_out(rows: np.ndarray, basis: np.ndarray, workers: Workers) -> None:
    """Subtract each row's fit on an orthonormal basis, in the same parts for any threads."""
    parts = [slice(start, start + _SLOTS) for start in range(0, basis.shape[1], _SLOTS)]
    along = sum(workers.map(lambda part: rows[:, part] @ basis[:, part].T, parts))

    def subtract(part: slice) -> None:
        rows[:, part] -= along @ basis[:, part]

    workers.map(subtract, parts)


def _covariate_basis(
    covariates: np.ndarray, layout: Layout, groups: np.ndarray, group: int
) -> np.ndarray:
    """Return orthonormal rows over a group's slots, which span the intercept and covariates."""
    axes, span = orthonormal_basis(covariates[groups == group]), layout.spans[group]
    basis = np.zeros((axes.shape[1], span.stop - span.start), np.float32)
    basis[:, layout.slots[groups == group] - span.start] = axes.T
    return basis


def _as_digits(rows: np.ndarray, count: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Write rows as `count` rows of bytes each, and return those with the worth of their steps."""
    rest, digits = np.array(rows), aligned_zeros((count * len(rows), rows.shape[1]), np.int8)
    by_digit = digits.reshape(count, *rows.shape)
    return digits, np.concatenate([kernels.to_bytes(rest, out) for out in by_digit], dtype=float)


def _grain(length: int, multiple: int) -> int:
    """Return how many lines of so many genotypes repay waking a thread."""
    return multiple * (1 + 1_000_000 // (length * multiple))
