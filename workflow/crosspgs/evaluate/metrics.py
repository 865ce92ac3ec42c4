"""How much a score adds to the covariates, in one group of test people."""

from typing import NamedTuple

import numpy as np

from crosspgs.cohort.covariates import independent_columns

MIN_RESIDUAL_DF = 10


class Estimate(NamedTuple):
    """A value, or NaN and the reason."""

    value: float
    reason: str = ""


class Baseline:
    """The covariates-only model of some people, against which scores are tested."""

    def __init__(self, y: np.ndarray, covariates: np.ndarray, *, binary: bool) -> None:
        self._y, self._binary = y, binary
        kept = covariates[:, independent_columns(covariates)]
        self._df = len(y) - kept.shape[1] - 2  # Less the intercept and the score.
        self.reason = ""
        if self._df < MIN_RESIDUAL_DF:
            self.reason = (
                f"too few test people: {len(y)} leave {max(self._df, 0)} residual degrees of "
                f"freedom, where {MIN_RESIDUAL_DF} are needed"
            )
            return
        self._basis = np.linalg.qr(np.c_[np.ones(len(y)), kept - kept.mean(axis=0)])[0]
        self._residuals = self._adjust(y)
        if self._residuals @ self._residuals <= 1e-20 * (y @ y):
            self.reason = "no cases, or no controls" if binary else "the trait does not vary"
        elif binary:
            self._null = _logistic(y, self._basis, np.zeros(self._basis.shape[1]))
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
        full = _logistic(self._y, np.c_[self._basis, added], np.append(self._null[0], 0))
        if full is None:
            return Estimate(np.nan, "the logistic fit with the score separates")
        gain = -np.expm1(min(full[1] - self._null[1], 0) / len(self._y))
        return Estimate(float(np.sign(full[0][-1]) * gain))


def _logistic(
    y: np.ndarray, basis: np.ndarray, coef: np.ndarray
) -> tuple[np.ndarray, float] | None:
    """Return the coefficients and deviance by Newton's method, or None if the fit separates."""

    def deviance(eta: np.ndarray) -> float:
        return 2 * float(np.sum(np.logaddexp(0, eta) - y * eta))

    eta = basis @ coef
    current = deviance(eta)
    for _ in range(60):
        risk = (1 + np.tanh(eta / 2)) / 2
        hessian = basis.T * np.maximum(risk * (1 - risk), 1e-14) @ basis
        step = np.linalg.solve(hessian, basis.T @ (y - risk))
        change = basis @ step
        if np.abs(change).max() < 1e-5:
            return coef, current
        while (proposed := deviance(eta + change)) > current + 1e-9:
            step, change = step / 2, change / 2
        coef, eta, current = coef + step, eta + change, proposed
    return None
