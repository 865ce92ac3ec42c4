"""From a checked problem to its paths."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from crosspgs.genotypes.gram import GramBlocks
from crosspgs.genotypes.panel import Panel
from crosspgs.lasso.batch import Solution
from crosspgs.lasso.design import Design
from crosspgs.lasso.grid import run_paths
from crosspgs.lasso.loss import Loss
from crosspgs.lasso.path import Path, trace_path
from crosspgs.lasso.problem import Problem
from crosspgs.lasso.result import LassoPath, default_lambdas

_PATHS_AT_ONCE = 16  # Enough to keep a pass over the genotypes busy with arithmetic.

# Sees each new stretch of a path, and returns how many of its λ to keep if the path is to end.
Watcher = Callable[[LassoPath], int | None]


class Solver:
    """Fits a problem's traits on a panel of its people, whose groups have equal weights."""

    def __init__(self, panel: Panel, problem: Problem) -> None:
        self._problem = problem
        self._design = Design(panel, problem.covariates, problem.factors[panel.variants])
        self._weights = panel.layout.spread((problem.weightings / problem.weightings.sum(0)).T)
        self._n_variants = int(np.isfinite(problem.factors).sum())
        # Centring keeps a large mean from swamping the residuals' digits.
        self._shifts = np.median(problem.traits - problem.offsets, axis=0) * (not problem.binomial)
        self._means = np.full(len(problem.factors), np.nan)
        self._means[panel.variants] = panel.fills

    def solve(self, watch: Callable[[int, int], Watcher] | None = None) -> list[list[LassoPath]]:
        """Return `paths[t][k]`. `watch(t, k)` gives the watcher of that path."""
        n_traits, n_weightings = self._problem.traits.shape[1], len(self._weights)
        cells = [(t, k) for t in range(n_traits) for k in range(n_weightings)]
        at_once = _PATHS_AT_ONCE // n_weightings * n_weightings or n_weightings
        # One trait's working sets overlap, whatever the weights; those of two traits hardly do.
        stores = [GramBlocks(self._design.panel, self._design.basis) for _ in dict(cells[:at_once])]
        paths = []
        for start in range(0, len(cells), at_once):
            wave = cells[start : start + at_once]
            blocks = dict(zip(dict(wave), stores, strict=False))
            started = [
                self._start(t, k, blocks[t], watch(t, k) if watch else None) for t, k in wave
            ]
            results = run_paths(self._design, started, [blocks[t] for t, _ in wave])
            for (t, _), solutions in zip(wave, results, strict=True):
                if self._problem.lambdas is not None and not watch:
                    ranks = np.argsort(np.argsort(-self._problem.lambdas))
                    solutions[:] = [solutions[rank] for rank in ranks]
                paths.append(self._package(solutions, t))
        return [paths[start : start + n_weightings] for start in range(0, len(paths), n_weightings)]

    def _start(
        self, trait: int, weighting: int, blocks: GramBlocks, watcher: Watcher | None
    ) -> Path:
        problem = self._problem
        columns = problem.traits[:, trait] - self._shifts[trait], problem.offsets[:, trait]
        y, offset = self._design.layout.spread(np.array(columns))
        monitor = (lambda fresh: watcher(self._package(fresh, trait))) if watcher else None
        loss = Loss(y, self._weights[weighting], offset, problem.binomial)
        return trace_path(self._design, loss, blocks, self._schedule, monitor)

    def _schedule(self, lambda_max: float) -> np.ndarray:
        if self._problem.lambdas is not None:
            return -np.sort(-self._problem.lambdas)
        if lambda_max == 0:  # Nothing is left for a variant to explain, at any λ.
            return np.zeros(1)
        lambdas = default_lambdas(lambda_max, len(self._problem.samples), self._n_variants)
        return lambdas[: self._problem.n_lambdas]

    def _package(self, solutions: list[Solution], trait: int) -> LassoPath:
        design = self._design
        intercept, slopes, free = design.unwhiten(np.array([each.theta for each in solutions]))
        rows = [np.append(each.variants, design.unpenalised) for each in solutions]
        values = [np.append(each.effects, own) for each, own in zip(solutions, free, strict=True)]
        coef = sparse.csc_array(
            (
                np.concatenate(values),
                design.panel.variants[np.concatenate(rows)],
                np.cumsum([0, *map(len, rows)]),
            ),
            shape=(len(self._means), len(solutions)),
        )
        coef.sort_indices()
        lambdas, violations = np.array([(each.lam, each.violation) for each in solutions]).T
        intercept += self._shifts[trait]
        return LassoPath(lambdas, intercept, slopes, coef, self._means, violations)
