"""What all the fits on one set of people share: genotypes, covariates and penalty factors."""

from functools import cached_property

import numpy as np

from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.methods.lasso.cuts import SampledLd


class Design:
    """The penalised and unpenalised columns of a problem.

    `basis` (q × slots) spans the intercept, the covariates and any variant whose penalty factor is
    zero. Its rows are orthogonal with unit mean square, so collinear covariates do no harm.
    """

    def __init__(self, matrix: GenotypeMatrix, covariates: np.ndarray, factors: np.ndarray) -> None:
        self.matrix, self.layout = matrix, matrix.layout
        self.unpenalised = np.flatnonzero(factors == 0)
        self.factors = np.where(factors == 0, np.inf, factors)
        self.sums, self.spread, self.rounding = np.array(matrix.moments(), np.float32)
        finite = self.factors[np.isfinite(self.factors)][::16]
        # A common variant's ‖x − mean‖ in each group, over a usual penalty factor.
        self.reach = np.sqrt(self.layout.sizes / 2) / (np.median(finite) if len(finite) else 1)
        columns = np.asarray(covariates.T, float)
        if len(self.unpenalised):
            columns = np.vstack([columns, matrix.unpack(self.unpenalised)[:, self.layout.slots]])
        self._means = columns.mean(axis=1)
        scale = np.where(np.ptp(columns, axis=1) > 0, columns.std(axis=1), np.inf)
        standard = (columns - self._means[:, None]) / scale[:, None]
        variances, axes = np.linalg.eigh(standard @ standard.T / standard.shape[1])
        whiten = (axes[:, variances > 1e-13] / np.sqrt(variances[variances > 1e-13])).T
        self._to_columns = whiten / scale
        self.basis = self.layout.spread(np.vstack([np.ones(standard.shape[1]), whiten @ standard]))

    def is_rounded(self, variants: np.ndarray) -> bool:
        """Tell whether bytes misstate any of the variants, for a dosage or a missing call."""
        return bool(self.rounding[:, variants].any())

    def group_means(self, values: np.ndarray) -> np.ndarray:
        """Return each group's mean, along a last axis of slots."""
        return np.add.reduceat(values, self.layout.edges[:-1], axis=-1) / self.layout.sizes

    def is_even(self, weights: np.ndarray) -> bool:
        """Tell whether weights, along a last axis of slots, are equal within each group."""
        averaged = np.repeat(self.group_means(weights), np.diff(self.layout.edges), axis=-1)
        return np.allclose(weights, averaged * self.basis[0], 1e-10, 0)

    @cached_property
    def sampled_ld(self) -> SampledLd:
        """LD given the covariates, in a sample of the people."""
        return SampledLd(self.matrix, self.basis)

    def unwhiten(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Split λ × q coefficients of `basis` by intercept, covariates and free variants."""
        slopes = theta[:, 1:] @ self._to_columns
        covariates, free = np.hsplit(slopes, [slopes.shape[1] - len(self.unpenalised)])
        return theta[:, 0] - slopes @ self._means, covariates, free
