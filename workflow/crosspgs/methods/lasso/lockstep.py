"""The start of a trait's linear paths, under all its weightings at once.

While few variants are in use, their Gram matrices solve every path exactly, and the paths share
one screen of the other variants. Where they grow too many, `path.py` finishes the paths.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from crosspgs.methods.lasso.batch import TOLERANCE, Solution, kkt_excess
from crosspgs.methods.lasso.design import Design
from crosspgs.methods.lasso.gram_space import GramSpace, Residuals, widened
from crosspgs.methods.lasso.quadratic import CarriedFactor
from crosspgs.methods.lasso.sieve import Sieve
from crosspgs.methods.lasso.track import Track

_MAX_WEIGHTINGS = 32
_MAX_WANTED = 2000  # Variants in one path's working set.
# The shares of its penalty that a gradient must be set to pass, for its variant to join the Gram
# matrices, and then a path's working set.
_LIKELY, _NEAR = 0.97, 0.9
_LONG_STRIDE, _SHORT_STRIDE = 8, 4  # λ at a time. A short look ahead readies fewer in vain.
_FEW = 250  # Variants, up to which the stride is long.
_MAX_STALLS = 4  # Strides in a row, in which some path gains no λ.


def suits_lockstep(design: Design, weights: np.ndarray) -> bool:
    """Tell whether Gram matrices are exact under all `weights`, which are enough to repay them."""
    is_exact = not design.rounding.any() and design.is_even(weights)
    return 2 <= len(weights) <= _MAX_WEIGHTINGS and design.matrix.is_held and is_exact


class _OutgrownError(Exception):
    """The paths need more variants, or more digits, than the Gram matrices have."""


class _Stride(NamedTuple):
    """Some `paths` at a few λ each. All but `found`, which has them in turn, are paths × λ."""

    paths: np.ndarray
    lambdas: np.ndarray
    found: Residuals
    violations: np.ndarray

    def holds(self) -> np.ndarray:
        """Mark each path's λ up to the first that breaks the KKT conditions."""
        return np.logical_and.accumulate(self.violations <= TOLERANCE, axis=1)


class Lockstep:
    """Adds to the `tracks` of a space's weightings, while at most `limit` variants are needed."""

    def __init__(self, space: GramSpace, tracks: Sequence[Track], limit: int) -> None:
        self._space, self._design, self._tracks, self._limit = space, space.design, tracks, limit
        space.blocks.reserve(limit)
        self._sieve = Sieve(space)
        self._factors = [CarriedFactor() for _ in tracks]

    def run(self, schedule: Callable[[float], np.ndarray]) -> None:
        """Solve at the first of the decreasing λ that `schedule(λ_max)` gives."""
        with suppress(_OutgrownError):
            stride, stalls = self._at_lambda_max(), 0
            lambdas = np.array([schedule(lambda_max) for [lambda_max] in stride.lambdas])
            while live := [k for k, track in enumerate(self._tracks) if not track.is_done]:
                length = _LONG_STRIDE if len(self._space.variants) < _FEW else _SHORT_STRIDE
                wanted = np.c_[[len(self._tracks[k].solutions) for k in live]] + np.arange(length)
                ahead = lambdas[np.c_[live], np.minimum(wanted, lambdas.shape[1] - 1)]
                stride = self._advance(stride, np.array(live), ahead)
                self._record(stride, lambdas.shape[1])
                if (stalls := 0 if stride.holds()[:, 0].all() else stalls + 1) > _MAX_STALLS:
                    return

    def _at_lambda_max(self) -> _Stride:
        """Find each weighting's smallest λ at which no variant is selected."""
        space, paths = self._space, np.arange(len(self._tracks))
        null, weights = space.residuals(paths, np.zeros((len(paths), 0))), space.multipliers**2
        variances = np.einsum("kg,gkk->k", weights, null.gram())
        if (variances <= 1e-6 * weights @ space.blocks.inner[:, -1, -1]).any():
            raise _OutgrownError  # The covariates fit nearly everyone.
        noise = np.sqrt(variances)  # About the gradient of a common, null variant.

        def largest(variants: np.ndarray) -> np.ndarray:
            self._admit(variants, null)
            return (np.abs(null.gradients) / self._design.factors[space.variants]).max(axis=1)

        self._sieve.suspects(null, 4 * noise, known=np.arange(len(self._design.matrix)))
        floor = largest(np.argsort(-self._sieve.pressure(null, noise), kind="stable")[:8])
        if (floor <= 1e-6 * noise).any():
            raise _OutgrownError  # The covariates may span every variant.
        lambda_max = largest(self._sieve.suspects(null, floor, space.variants))
        return _Stride(paths, lambda_max[:, None], null, np.zeros((len(paths), 1)))

    def _advance(self, last: _Stride, paths: np.ndarray, ahead: np.ndarray) -> _Stride:
        """Solve some of the last paths at the λ `ahead`, and check them on all variants."""
        space, lambdas = self._space, ahead.ravel()
        start, wanted = self._prepare(last, np.searchsorted(last.paths, paths), ahead[:, -1])
        effects = np.zeros((*ahead.shape, len(space.variants)))

        def solve(k: int) -> None:
            rows = np.flatnonzero(wanted[k])
            point = start.effects[k, rows], start.gradients[k, rows]
            effects[k][:, rows] = self._factors[paths[k]].solve(
                space.hessian(paths[k], rows),
                ahead[k],
                self._penalty_factors[rows],
                *point,
                TOLERANCE / 2,
            )

        self._design.matrix.workers.map(solve, range(len(paths)))
        found = space.residuals(np.repeat(paths, ahead.shape[1]), np.concatenate(effects))
        self._admit(self._sieve.suspects(found, lambdas, space.variants), found)
        return _Stride(paths, ahead, found, self._violations(found, lambdas).reshape(ahead.shape))

    def _prepare(
        self, last: _Stride, going: np.ndarray, ends: np.ndarray
    ) -> tuple[Residuals, np.ndarray]:
        """Return where the paths that are `going` on start, and the variants that each may need.

        Each is continued in a straight line to its end. One that failed goes back to where it did.
        """
        found, holds = last.found, last.holds()
        rows = np.eye(holds.size).reshape(*holds.shape, -1)[going]
        first, reached = last.lambdas[going, 0], last.lambdas[going, -1]
        reach = (reached - ends) / np.maximum(first - reached, 1e-3 * reached)
        guess = found.mixed(rows[:, -1] + reach[:, None] * (rows[:, -1] - rows[:, 0]))
        pressure = self._sieve.pressure(guess, ends)
        pressure[self._space.variants] = 0
        failed = (
            self._near(found, last.lambdas.ravel()).reshape(*holds.shape, -1) & ~holds[..., None]
        )
        start = found.mixed(rows[:, -1])
        self._admit(np.flatnonzero(pressure > _LIKELY), start, guess)
        wanted = widened(failed[going].any(axis=1), len(self._space.variants))
        wanted |= self._near(guess, ends) | (start.effects != 0)
        if wanted.sum(axis=1).max() > _MAX_WANTED:
            raise _OutgrownError
        return start, wanted

    def _record(self, stride: _Stride, n_lambdas: int) -> None:
        found, length = stride.found, stride.lambdas.shape[1]
        for k, count in enumerate(stride.holds().sum(axis=1)):
            track = self._tracks[stride.paths[k]]
            left = n_lambdas - len(track.solutions)
            rows = slice(k * length, k * length + min(count, left))
            lambdas, violations = stride.lambdas.flat[rows], stride.violations.flat[rows]
            own = zip(lambdas, found.effects[rows], found.theta[rows], violations, strict=True)
            fresh = [Solution.of(self._space.variants, *row) for row in own]
            track.add(fresh, is_last=count >= left)

    @property
    def _penalty_factors(self) -> np.ndarray:
        return self._design.factors[self._space.variants]

    def _near(self, residuals: Residuals, lambdas: np.ndarray) -> np.ndarray:
        return np.abs(residuals.gradients) > np.outer(_NEAR * lambdas, self._penalty_factors)

    def _violations(self, found: Residuals, lambdas: np.ndarray) -> np.ndarray:
        scales = np.sqrt(found.multipliers @ self._design.spread[:, self._space.variants] ** 2)
        rounding = 4e-7 * np.linalg.norm(found.effects * scales, axis=1) * scales.max(axis=1)
        if (rounding > TOLERANCE / 2 * lambdas).any():
            raise _OutgrownError
        return kkt_excess(found.effects, found.gradients, lambdas, self._penalty_factors) / lambdas

    def _admit(self, variants: np.ndarray, *concerned: Residuals) -> None:
        if len(self._space.variants) + len(variants) > self._limit:
            raise _OutgrownError
        self._space.admit(variants)
        for residuals in concerned:
            residuals.catch_up()
