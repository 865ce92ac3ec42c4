"""The start of a trait's linear paths, under all its weightings at once.

While few variants are in use, their Gram matrices solve every path exactly, and the paths share
one screen of the other variants. Where they grow too many, `path.py` finishes the paths.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from crosspgs.methods.lasso.batch import TOLERANCE, Solution, kkt_excess
from crosspgs.methods.lasso.design import Design
from crosspgs.methods.lasso.gram_space import GramSpace, Residuals
from crosspgs.methods.lasso.quadratic import CarriedFactor
from crosspgs.methods.lasso.sieve import Sieve
from crosspgs.methods.lasso.track import Track

_MAX_WEIGHTINGS = 32
_MAX_WANTED = 3000  # Variants in one path's working set.
# The shares of its penalty that a gradient must be set to pass, for its variant to join the Gram
# matrices, and then a path's working set.
_LIKELY, _NEAR = 0.97, 0.9
_LONG_STRIDE, _SHORT_STRIDE = 8, 4  # λ at a time. A short look ahead readies fewer in vain.
_FEW = 250  # Variants, up to which the stride is long.
_MAX_LAG = 16  # λ that a path may have to solve at once, to catch up after failures.


def suits_lockstep(design: Design, weights: np.ndarray) -> bool:
    """Tell whether Gram matrices are exact under all `weights`, which are enough to repay them."""
    is_exact = not design.rounding.any() and design.is_even(weights)
    return 2 <= len(weights) <= _MAX_WEIGHTINGS and design.matrix.is_held and is_exact


class _OutgrownError(Exception):
    """The paths need more variants, or more digits, than the Gram matrices have."""


class _Stride(NamedTuple):
    """A few λ of some paths, in turn. `paths` gives each one's own rows of the rest."""

    paths: dict[int, slice]
    lambdas: np.ndarray
    found: Residuals
    violations: np.ndarray

    def sound(self, path: int) -> slice:
        """Return a path's rows up to the first that breaks the KKT conditions."""
        rows = self.paths[path]
        count = np.logical_and.accumulate(self.violations[rows] <= TOLERANCE).sum()
        return slice(rows.start, rows.start + count)


class Lockstep:
    """Adds to the `tracks` of a space's weightings, while at most `limit` variants are needed."""

    def __init__(self, space: GramSpace, tracks: Sequence[Track], limit: int) -> None:
        self._space, self._design, self._tracks, self._limit = space, space.design, tracks, limit
        space.blocks.reserve(limit // 2)  # Most need no more, and fresh memory is slow to touch.
        self._sieve = Sieve(space)
        self._factors = [CarriedFactor() for _ in tracks]

    def run(self, schedule: Callable[[float], np.ndarray]) -> None:
        """Solve at the first of the decreasing λ that `schedule(λ_max)` gives."""
        with suppress(_OutgrownError):
            stride, goal = self._at_lambda_max(), 0
            lambdas = [schedule(lambda_max) for lambda_max in stride.lambdas]
            while True:
                goal += _LONG_STRIDE if len(self._space.variants) < _FEW else _SHORT_STRIDE
                tracks = enumerate(self._tracks)
                solved = {k: len(track.solutions) for k, track in tracks if not track.is_done}
                if not solved or goal - min(solved.values()) > _MAX_LAG:
                    return
                stride = self._advance(stride, {k: lambdas[k][at:goal] for k, at in solved.items()})
                for path, count in solved.items():
                    fresh = self._solutions(stride, stride.sound(path))
                    self._tracks[path].add(fresh, is_last=count + len(fresh) == len(lambdas[path]))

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
            return (np.abs(null.gradients) / self._penalty_factors).max(axis=1, initial=0)

        # A rough screen, with no variant to rule on, is enough to guess the strongest few.
        self._sieve.suspects(null, 4 * noise, known=np.arange(len(self._design.matrix)))
        pressure = self._sieve.pressure(null, noise)
        floor = largest(np.argsort(-pressure, kind="stable")[: min(np.count_nonzero(pressure), 8)])
        if (floor <= 1e-6 * noise).any():
            raise _OutgrownError  # The covariates may span every variant.
        lambda_max = largest(self._sieve.suspects(null, floor, space.variants))
        rows = {k: slice(k, k + 1) for k in range(len(paths))}
        return _Stride(rows, lambda_max, null, np.zeros(len(paths)))

    def _advance(self, last: _Stride, ahead: dict[int, np.ndarray]) -> _Stride:
        """Solve some of the last paths at the λ `ahead`, and check them on all variants."""
        space, paths, counts = self._space, list(ahead), [len(own) for own in ahead.values()]
        start, wanted = self._prepare(last, paths, np.array([own[-1] for own in ahead.values()]))

        def solve(k: int) -> np.ndarray:
            path, own = paths[k], np.flatnonzero(wanted[k])
            problem = space.hessian(path, own), ahead[path], self._penalty_factors[own]
            point = start.effects[k, own], start.gradients[k, own]
            effects = np.zeros((counts[k], len(space.variants)))
            effects[:, own] = self._factors[path].solve(*problem, *point, TOLERANCE / 2)
            return effects

        effects = np.vstack(self._design.matrix.workers.map(solve, range(len(paths))))
        found = space.residuals(np.repeat(paths, counts), effects)
        lambdas = np.concatenate([*ahead.values()])
        self._admit(self._sieve.suspects(found, lambdas, space.variants), found)
        rows = dict(zip(paths, starmap(slice, pairwise(np.cumsum([0, *counts]))), strict=True))
        return _Stride(rows, lambdas, found, self._violations(found, lambdas))

    def _prepare(
        self, last: _Stride, paths: list[int], ends: np.ndarray
    ) -> tuple[Residuals, np.ndarray]:
        """Return where some paths start, and mark the variants that each may need on its way.

        Those are found by continuing it in a straight line to its end, and wherever it just failed.
        """
        first, final = np.transpose([(last.paths[k].start, last.paths[k].stop - 1) for k in paths])
        reached, rows = last.lambdas[final], np.eye(len(last.lambdas))
        reach = (reached - ends) / np.maximum(last.lambdas[first] - reached, 1e-3 * reached)
        start = last.found.mixed(rows[final])
        guess = last.found.mixed(rows[final] + reach[:, None] * (rows[final] - rows[first]))
        pressure = self._sieve.pressure(guess, ends)
        pressure[self._space.variants] = 0
        was_near = self._near(last.found, last.lambdas)
        self._admit(np.flatnonzero(pressure > _LIKELY), start, guess)
        wanted = self._near(guess, ends) | (start.effects != 0)
        for path, own in zip(paths, wanted[:, : was_near.shape[1]], strict=True):
            own |= was_near[last.sound(path).stop : last.paths[path].stop].any(axis=0)
        if wanted.sum(axis=1).max() > _MAX_WANTED:
            raise _OutgrownError
        return start, wanted

    def _solutions(self, stride: _Stride, rows: slice) -> list[Solution]:
        columns = stride.lambdas, stride.found.effects, stride.found.theta, stride.violations
        own = zip(*(column[rows] for column in columns), strict=True)
        return [Solution.of(self._space.variants, *row) for row in own]

    @property
    def _penalty_factors(self) -> np.ndarray:
        return self._design.factors[self._space.variants]

    def _near(self, residuals: Residuals, lambdas: np.ndarray) -> np.ndarray:
        return np.abs(residuals.gradients) > np.outer(_NEAR * lambdas, self._penalty_factors)

    def _violations(self, found: Residuals, lambdas: np.ndarray) -> np.ndarray:
        """Return each row's KKT violation, if single precision leaves it in no doubt."""
        scales = np.sqrt(found.multipliers @ self._design.spread[:, self._space.variants] ** 2)
        rounding = 4e-7 * np.linalg.norm(found.effects * scales, axis=1) * scales.max(axis=1)
        if (rounding > TOLERANCE / 2 * lambdas).any():
            raise _OutgrownError
        return kkt_excess(found.effects, found.gradients, lambdas, self._penalty_factors) / lambdas

    def _admit(self, variants: np.ndarray, *concerned: Residuals) -> None:
        size = len(self._space.variants) + len(variants)
        if size > self._limit:
            raise _OutgrownError
        if size > self._space.blocks.gram.shape[1]:
            self._space.blocks.reserve(self._limit)
        self._space.admit(variants)
        for residuals in concerned:
            residuals.catch_up()
