"""How much a score adds to the covariates, in one group of test people."""

from typing import NamedTuple

import numpy as np

from crosspgs.cohort.covariates import independent_columns, orthonormal_basis
from crosspgs.cohort.regression import fit_logistic

MIN_RESIDUAL_DF = 10


class Estimate(NamedTuple):
    """A value, or NaN and the reason."""

    value: float
    reason: str = ""


class Baseline:
    """The covariates-only model of some people, against which scores are tested."""

    def __init__(self, y: np.ndarray, covariates: np.ndarray, *, binary: bool) -> None:
        self._y, self._binary = y, binary
        # Less the intercept and the score.
        self._df = len(y) - int(independent_columns(covariates).sum()) - 2
        self.reason = ""
        if self._df < MIN_RESIDUAL_DF:
            self.reason = (
                f"too few test people: {len(y)} leave {max(self._df, 0)} residual degrees of "
                f"freedom, where {MIN_RESIDUAL_DF} are needed"
            )
            return
        self._basis = orthonormal_basis(covariates)
        self._residuals = self._adjust(y)
        if self._residuals @ self._residuals <= 1e-20 * (y @ y):
            self.reason = "no cases, or no controls" if binary else "the trait does not vary"
        elif binary:
            self._null = fit_logistic(y, self._basis, np.zeros(self._basis.shape[1]))
            self.reason = "" if self._null else "the logistic fit on the covariates separates"

    def partial_r2(self, score: np.ndarray) -> Estimate:
        """Return the papers' metric: (SSE₀ − SSE₁) / SSE₀, or Cox-Snell for a binary trait."""
        signed = self._signed_r2(score)
        return Estimate(abs(signed.value), signed.reason)

    def accuracy(self, score: np.ndarray) -> Estimate:
        """Return partial r² less what chance gives, with the sign of the score's effect.

        A useless score averages zero, whatever the number of people.
        """
        signed = self._signed_r2(score)
        adjusted = 1 - (1 - abs(signed.value)) * (self._df + 1) / max(self._df, 1)
        return Estimate(float(np.sign(signed.value) * np.maximum(adjusted, 0)) + 0.0, signed.reason)

    def _adjust(self, values: np.ndarray) -> np.ndarray:
        return values - self._basis @ (self._basis.T @ values)

    def _signed_r2(self, score: np.ndarray) -> Estimate:
        if self.reason:
            return Estimate(np.nan, self.reason)
        added = self._adjust(score)
        if added @ added <= 1e-20 * (score @ score):
            return Estimate(0.0)
        added /= np.linalg.norm(added)
        if not self._binary:
            r = added @ self._residuals / np.linalg.norm(self._residuals)
            return Estimate(float(r * abs(r)))
        assert self._null is not None
        full = fit_logistic(self._y, np.c_[self._basis, added], np.append(self._null[0], 0))
        if full is None:
            return Estimate(np.nan, "the logistic fit with the score separates")
        gain = -np.expm1(min(full[1] - self._null[1], 0) / len(self._y))
        return Estimate(float(np.sign(full[0][-1]) * gain))
