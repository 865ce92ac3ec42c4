"""From a checked problem to its paths."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path as Folder

import numpy as np
from scipy import sparse

from crosspgs.core.progress import progress
from crosspgs.linalg.gram import GramBlocks
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.methods.lasso.batch import Solution
from crosspgs.methods.lasso.budget import PATHS_AT_ONCE, lockstep_room
from crosspgs.methods.lasso.checkpoint import Cell, Checkpoint
from crosspgs.methods.lasso.design import Design
from crosspgs.methods.lasso.gram_space import GramSpace
from crosspgs.methods.lasso.grid import run_paths
from crosspgs.methods.lasso.lockstep import Lockstep, suits_lockstep
from crosspgs.methods.lasso.loss import Loss
from crosspgs.methods.lasso.path import Path, trace_path
from crosspgs.methods.lasso.problem import Problem
from crosspgs.methods.lasso.result import LassoPath, default_lambdas
from crosspgs.methods.lasso.segments import Segments
from crosspgs.methods.lasso.track import Track

# Sees each new stretch of a path, and returns how many of its λ to keep if the path is to end.
Watcher = Callable[[LassoPath], int | None]


class Solver:
    """Fits a problem's traits on a matrix of its people, whose groups have equal weights."""

    def __init__(
        self,
        matrix: GenotypeMatrix,
        problem: Problem,
        gram_memory: int,
        checkpoints: Folder | None = None,
    ) -> None:
        self._problem, self._gram_memory = problem, gram_memory
        identity = [
            np.asarray(value or 0) if np.ndim(value) == 0 else value
            for value in vars(problem).values()
        ]
        self._checkpoint = Checkpoint(checkpoints, [*identity, matrix.variants, matrix.sums])
        self._design = Design(matrix, problem.covariates, problem.factors[matrix.variants])
        self._weights = matrix.layout.spread((problem.weightings / problem.weightings.sum(0)).T)
        self._n_variants = int(np.isfinite(problem.factors).sum())
        # Centring keeps a large mean from swamping the residuals' digits.
        self._shifts = np.median(problem.traits - problem.offsets, axis=0) * (not problem.binomial)
        self._means = np.full(len(problem.factors), np.nan)
        self._means[matrix.variants] = matrix.fills

    def solve(self) -> list[list[LassoPath]]:
        """Return `paths[t][k]`."""
        paths: list[list[LassoPath]] = [[] for _ in self._problem.traits.T]
        for (trait, _), solutions in self._run(None):
            if self._problem.lambdas is not None:
                ranks = np.argsort(np.argsort(-self._problem.lambdas))
                solutions = [solutions[rank] for rank in ranks]
            paths[trait].append(self._package(solutions, trait))
        return paths

    def watch(self, watchers: Sequence[Sequence[Watcher]]) -> None:
        """Show each path to `watchers[t][k]` as it is solved, and keep nothing."""
        for _ in self._run(watchers):
            pass

    def _run(
        self, watchers: Sequence[Sequence[Watcher]] | None
    ) -> Iterator[tuple[Cell, list[Solution]]]:
        n_traits, n_weightings = self._problem.traits.shape[1], len(self._weights)
        length = len(self._schedule(1))
        with progress(None, "Fitting", n_traits * n_weightings * length) as bar:
            for first in range(0, n_traits, PATHS_AT_ONCE):
                traits, before = range(first, min(first + PATHS_AT_ONCE, n_traits)), bar.n
                tracks = {
                    (t, k): self._track((t, k), watchers[t][k] if watchers else None, bar.update)
                    for t, k in product(traits, range(n_weightings))
                }
                if not self._problem.binomial and suits_lockstep(self._design, self._weights):
                    self._start_in_lockstep(traits, tracks)
                cells = list(tracks)
                at_once = PATHS_AT_ONCE // n_weightings * n_weightings or PATHS_AT_ONCE
                for start in range(0, len(cells), at_once):
                    wave = {cell: tracks.pop(cell) for cell in cells[start : start + at_once]}
                    self._finish({cell: track for cell, track in wave.items() if not track.is_done})
                    yield from ((cell, track.solutions) for cell, track in wave.items())
                bar.update(before + len(cells) * length - bar.n)

    def _start_in_lockstep(self, traits: range, tracks: dict[Cell, Track]) -> None:
        design, weightings = self._design, range(len(self._weights))
        limit, at_once = lockstep_room(
            self._gram_memory,
            len(weightings),
            len(design.layout.sizes),
            len(design.matrix),
            design.matrix.workers.threads,
        )

        def start(trait: int) -> None:
            own = [tracks[trait, k] for k in weightings]
            if not any(track.solutions for track in own):
                y, offset = self._columns(trait)
                space = GramSpace(design, y - offset, design.group_means(self._weights))
                Lockstep(space, own, limit).run(self._schedule)

        for first in range(0, len(traits), at_once):
            design.matrix.workers.map(start, traits[first : first + at_once])
            self._checkpoint.write_if_due()

    def _finish(self, tracks: dict[Cell, Track]) -> None:
        if not tracks:
            return
        # One trait's working sets overlap, whatever the weights; those of two traits hardly do.
        design, n_paths = self._design, Counter(trait for trait, _ in tracks)
        blocks, memory = GramBlocks(design.matrix, design.basis), self._gram_memory // len(n_paths)
        stores = {t: Segments(design, blocks.blank(), memory, n) for t, n in n_paths.items()}
        paths = [self._path(cell, stores[cell[0]], track) for cell, track in tracks.items()]
        run_paths(design, paths, [stores[t] for t, _ in tracks], self._checkpoint.write_if_due)

    def _track(self, cell: Cell, watcher: Watcher | None, count: Callable[[int], object]) -> Track:
        """Return a path's track, with what an earlier attempt found."""

        def monitor(fresh: list[Solution]) -> int | None:
            self._checkpoint.note(cell, solutions)
            count(len(fresh))
            return watcher(self._package(fresh, cell[0])) if watcher else None

        solutions = (track := Track(monitor)).solutions
        track.add(self._checkpoint.load(cell))
        return track

    def _path(self, cell: Cell, blocks: Segments, track: Track) -> Path:
        y, offset = self._columns(cell[0])
        loss = Loss(y, self._weights[cell[1]], offset, self._problem.binomial)
        return trace_path(self._design, loss, blocks, self._schedule, track)

    def _columns(self, trait: int) -> np.ndarray:
        """Return a trait and its offset, over the slots."""
        y = self._problem.traits[:, trait] - self._shifts[trait]
        return self._design.layout.spread(np.array([y, self._problem.offsets[:, trait]]))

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
                design.matrix.variants[np.concatenate(rows)],
                np.cumsum([0, *map(len, rows)]),
            ),
            shape=(len(self._means), len(solutions)),
        )
        coef.sort_indices()
        lambdas, violations = np.array([(each.lam, each.violation) for each in solutions]).T
        intercept += self._shifts[trait]
        return LassoPath(lambdas, intercept, slopes, coef, self._means, violations)
