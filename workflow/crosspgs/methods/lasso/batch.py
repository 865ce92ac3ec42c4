"""Several neighbouring λ of one path, solved together on one working set."""

from dataclasses import dataclass

import numpy as np

from crosspgs.core.errors import ConvergenceError
from crosspgs.methods.lasso.curvature import Curvature, Model
from crosspgs.methods.lasso.design import Design
from crosspgs.methods.lasso.loss import Loss
from crosspgs.methods.lasso.quadratic import Iterates

TOLERANCE = 4e-4  # The largest KKT violation of a reported solution, as a share of λ.
MAX_STEPS = 300
_STEPS_TOGETHER = 10
_MAX_CAUTION = 3


@dataclass(frozen=True)
class Solution:
    """The optimum at one λ: its non-zero effects, and the coefficients of the covariate basis."""

    lam: float
    variants: np.ndarray
    effects: np.ndarray
    theta: np.ndarray
    violation: float = 0.0

    @classmethod
    def of(
        cls, variants: np.ndarray, lam: float, effects: np.ndarray, theta: np.ndarray, off: float
    ) -> "Solution":
        """Keep the non-zero ones of some `effects`, which are `off` the KKT conditions."""
        used = np.flatnonzero(effects)
        return cls(lam, variants[used], effects[used], theta, off)


def kkt_excess(
    effects: np.ndarray, gradients: np.ndarray, lambdas: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """Return the largest KKT violation in each λ's row of effects."""
    penalties = np.outer(lambdas, factors)
    excess = np.abs(gradients - penalties * np.sign(effects)) - penalties * (effects == 0)
    return excess.max(axis=1, initial=0)


class Batch:
    """The iterates of some λ, all started from one solution and its linear predictor `eta`.

    With a `scout`, each λ starts on the straight lines from there through the scout's iterates.
    `effects` and `gradients` are λ × working set. The gradients are exact, and kept current.
    """

    def __init__(
        self,
        design: Design,
        loss: Loss,
        lambdas: np.ndarray,
        start: Solution,
        eta: np.ndarray,
        entrants: np.ndarray,
        scout: "Batch | None" = None,
    ) -> None:
        self.design, self.loss, self.lambdas = design, loss, np.ascontiguousarray(lambdas)
        self.variants = np.sort(np.append(start.variants, entrants))
        self.effects = np.zeros((len(lambdas), len(self.variants)))
        self.effects[:, np.searchsorted(self.variants, start.variants)] = start.effects
        self.theta, self.eta = (np.tile(row, (len(lambdas), 1)) for row in (start.theta, eta))
        if scout:
            self._follow(scout, start.lam)
        distinct = loss.residuals(self.eta if scout else eta[None])
        self.residuals, shape = design.layout.zeros(len(lambdas)), (1 if scout else len(lambdas), 1)
        self.residuals[:] = distinct
        self.gradients = np.tile(design.matrix.correlate(distinct, self.variants), shape)
        self._covariate_gradients = np.tile(distinct @ design.basis.T, shape)

    def _follow(self, scout: "Batch", first_lambda: float) -> None:
        knots = -np.append(first_lambda, scout.lambdas)
        shares = np.transpose([np.interp(-self.lambdas, knots, row) for row in np.eye(len(knots))])
        _, here, there = np.intersect1d(self.variants, scout.variants, return_indices=True)
        self.effects *= shares[:, :1]
        self.effects[:, here] += shares[:, 1:] @ scout.effects[:, there]
        for own, theirs in ((self.eta, scout.eta), (self.theta, scout.theta)):
            own[:] = shares @ np.vstack([own[:1], theirs])

    def admit(self, variants: np.ndarray, gradients: np.ndarray) -> None:
        """Add variants to the working set, which stays in genome order."""
        joined = np.append(self.variants, variants)
        order = np.argsort(joined)
        self.variants = joined[order]
        self.effects = np.hstack([self.effects, np.zeros(gradients.shape)]).take(order, axis=1)
        self.gradients = np.hstack([self.gradients, gradients]).take(order, axis=1)

    def violations(self) -> np.ndarray:
        """Return each λ's largest KKT violation in the working set, as a share of that λ."""
        factors = self.design.factors[self.variants]
        excess = kkt_excess(self.effects, self.gradients, self.lambdas, factors)
        covariates = np.abs(self._covariate_gradients).max(axis=1)
        return np.maximum(excess, covariates) / self.lambdas

    def pressure(self, gradients: np.ndarray, variants: np.ndarray) -> np.ndarray:
        """Return each variant's largest |x'r| as a share of its penalty. Past 1, it must enter."""
        peaks = (np.abs(gradients) / self.lambdas[:, None]).max(axis=0)
        return peaks / self.design.factors[variants]

    def solve(self, curvature: Curvature, tolerance: float) -> bool:
        """Step until every λ meets the KKT conditions on the working set, and return True.

        Return False sooner if the segments should be chosen with more caution.
        """
        model, taken = None, 0
        attempts = np.zeros(len(self.lambdas), int)
        while len(unsolved := np.flatnonzero(~(self.violations() <= tolerance))):
            first, last = unsolved[0], unsolved[-1]
            if attempts[first] >= MAX_STEPS:
                raise ConvergenceError(
                    f"No convergence at λ = {self.lambdas[first]:.3g}: the KKT conditions are off "
                    f"by {self.violations()[first]:.2g} λ. End the path at a larger λ."
                )
            # Where one Hessian serves the batch badly, turn to Newton's method, a λ at a time.
            if taken >= _STEPS_TOGETHER:
                if attempts[first] % 3 == 0:
                    if attempts[first] >= 12:
                        curvature.refine(self.eta[first])
                    else:
                        curvature.move_to(self.eta[first], stalled=True)
                    model = None
                last = first
                attempts[first] += 1
            model = model or curvature.model(self.variants, len(self.lambdas))
            if not self._step(model, rows := slice(first, last + 1), tolerance):
                self._refresh(rows)
            if model.is_slow and curvature.caution < _MAX_CAUTION:
                return False
            taken += 1
        return True

    def solutions(self) -> list[Solution]:
        """Return the current iterates."""
        rows = zip(self.lambdas, self.effects, self.theta, self.violations(), strict=True)
        return [Solution.of(self.variants, *row) for row in rows]

    def _refresh(self, rows: slice) -> None:
        self.gradients[rows] = self.design.matrix.correlate(self.residuals[rows], self.variants)

    def _step(self, model: Model, rows: slice, tolerance: float) -> bool:
        """Move toward a model's optimum, and tell whether it predicts the gradients there well."""
        design, lambdas, effects = self.design, self.lambdas[rows], self.effects[rows]
        factors = design.factors[self.variants]
        gradients = self.gradients[rows], self._covariate_gradients[rows]
        start = Iterates(lambdas, factors, effects, *gradients, self.eta[rows])
        proposed, self.gradients[rows] = model.propose(start, tolerance)
        step, change = proposed - effects, design.layout.zeros(len(lambdas))
        # Four bytes keep eight digits of a step, which is too few for a leap to a tiny λ.
        if design.matrix.is_whole(self.variants) and np.abs(step).max() < 1000 * lambdas[-1]:
            design.matrix.combine_bytes(step, self.variants, change, digits=4)
        else:
            design.matrix.combine(step, self.variants, out=change)
        theta_step = model.covariate_step(start, step, change)
        change += theta_step @ design.basis
        penalty_change = lambdas * ((np.abs(proposed) - np.abs(effects)) @ factors)
        lengths = self.loss.move(self.eta[rows], self.residuals[rows], change, penalty_change)
        self.effects[rows] += lengths[:, None] * step
        self.theta[rows] += lengths[:, None] * theta_step
        self._covariate_gradients[rows] = self.residuals[rows] @ design.basis.T
        return bool((lengths == 1).all() and model.error(step) < tolerance * lambdas[-1])
