"""The quadratic model that proposes each step on a working set."""

import numpy as np

from crosspgs.linalg.gram import ExactBlocks, GramBlocks, weighted_parts
from crosspgs.methods.lasso.coupled import CoupledModel
from crosspgs.methods.lasso.design import Design
from crosspgs.methods.lasso.hessian import RIDGE, Hessian, projected_hessian
from crosspgs.methods.lasso.loss import Loss, inverse_root
from crosspgs.methods.lasso.quadratic import ActiveSets, Iterates, SegmentSolver
from crosspgs.methods.lasso.segments import ONE_PIECE, Segments


class QuadraticModel:
    """A Hessian of the loss, Σ multiplier × block, with the covariates projected out.

    Where it is approximate, it sets the speed of convergence and not the answer.
    """

    is_slow = False  # As in `CoupledModel`.

    def __init__(
        self, blocks: GramBlocks, multipliers: np.ndarray, variants: np.ndarray, exact: bool
    ) -> None:
        root = _covariate_root(blocks, multipliers)
        self._exact, self._inverse = exact, root.T @ root
        hessian, self._cross = _projected(blocks, multipliers, root, variants)
        self._active_sets, self._scales = ActiveSets(hessian), np.sqrt(hessian.diagonal)

    def error(self, steps: np.ndarray) -> float:
        """Bound the error of the gradients predicted after `steps`."""
        if not self._exact:
            return np.inf
        # All that remains is single precision and the ridge.
        sizes = np.abs(steps) * self._scales
        worst = 1e-7 * sizes.sum(axis=1).max() + 1.1 * RIDGE * sizes.max(initial=0)
        return worst * self._scales.max(initial=0)

    def propose(self, start: Iterates, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the model's optimum for each λ: the effects, and the gradients there."""
        reduced = start.gradients - start.covariate_gradients @ self._inverse @ self._cross.T
        proposed = start.effects.copy()
        self._active_sets.solve(start.lambdas, start.factors, proposed, reduced, tolerance / 2)
        return proposed, reduced

    def covariate_step(self, start: Iterates, steps: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the covariates' best move, beside `steps` of the effects that add `scores`."""
        return (start.covariate_gradients - steps @ self._cross) @ self._inverse


Model = QuadraticModel | CoupledModel


class Curvature:
    """The source of one path's quadratic models.

    The groups' `shared` blocks give the Hessian of a squared loss with equal weights in each group.
    For any other loss they are near enough to guide a `CoupledModel`. A small working set is
    quicker with blocks of its own, which weight each person by their curvature.
    """

    def __init__(self, design: Design, loss: Loss, shared: Segments, eta: np.ndarray) -> None:
        self._design, self._loss, self._shared = design, loss, shared
        self._is_even, self._eta = not loss.binomial and design.is_even(loss.weights), eta
        self._own: tuple[Segments, np.ndarray] | None = None
        self._is_stalled = self._is_refined = False
        self.caution = 0  # As in `Segments`.

    def shares_blocks(self, variants: np.ndarray) -> bool:
        """Tell whether the model of a working set comes from the shared blocks."""
        is_large = len(variants) > ONE_PIECE and not self._is_stalled
        return (self._is_even or is_large) and not self._is_refined

    def is_coupled(self, size: int) -> bool:
        """Tell whether the model of a working set of some `size` is solved by passes over it."""
        return len(self._shared) > 1 if self._is_even else size > ONE_PIECE

    def move_to(self, eta: np.ndarray, *, stalled: bool = False) -> None:
        """Take the curvature at another linear predictor: person by person, if steps stalled."""
        self._is_stalled = stalled
        if self._loss.binomial:
            self._eta, self._own = eta.copy(), None

    def refine(self, eta: np.ndarray) -> None:
        """From now on, take the curvature without rounding."""
        self._is_refined, self._eta, self._own = True, eta.copy(), None

    def model(self, variants: np.ndarray, n_lambdas: int) -> Model:
        """Return the model of a working set, which any blocks that it shares must cover."""
        design, is_shared = self._design, self.shares_blocks(variants)
        if is_shared:
            blocks, multipliers = self._shared, design.group_means(self._loss.curvature(self._eta))
        else:
            blocks, multipliers = self._own = self._own or self._weigh_people()
            blocks.require(variants, self.caution)
        parts = blocks.parts(variants)
        if len(parts) == 1 and (self._is_even or not is_shared):
            exact = is_shared and not design.is_rounded(variants)
            return QuadraticModel(parts[0][1], multipliers, variants, exact)
        # A Cholesky factor for each λ saves turning one into the next, but takes memory.
        factor_bytes = sum(8 * len(part) ** 2 for part, _ in parts)
        n_kept = n_lambdas if n_lambdas * factor_bytes < blocks.memory / blocks.n_paths else 1
        root = _covariate_root(parts[0][1], multipliers)
        segments = [
            SegmentSolver(_projected(store, multipliers, root, variants[part])[0], part, n_kept)
            for part, store in parts
        ]
        return CoupledModel(design, self._loss, variants, segments, self.caution)

    def _weigh_people(self) -> tuple[Segments, np.ndarray]:
        design, weights = self._design, self._loss.curvature(self._eta)
        if self._is_refined:
            blocks: GramBlocks = ExactBlocks(design.matrix, design.basis, weights)
            multipliers = np.ones(1)
        else:
            parts, multipliers = weighted_parts(design.matrix, weights)
            blocks = GramBlocks(design.matrix, design.basis, parts)
        memory = self._shared.memory // self._shared.n_paths
        return Segments(design, blocks, memory, caution=self.caution), multipliers


def _covariate_root(blocks: GramBlocks, multipliers: np.ndarray) -> np.ndarray:
    """Return R such that R'R is the inverse of Z'Z, for the covariates Z."""
    return inverse_root(np.tensordot(multipliers, blocks.inner, 1))


def _projected(
    blocks: GramBlocks, multipliers: np.ndarray, root: np.ndarray, variants: np.ndarray
) -> tuple[Hessian, np.ndarray]:
    """Return the Hessian with the covariates projected out, and X'Z."""
    rows = blocks.locate(variants)
    cross = np.einsum("g,gjq->jq", multipliers, blocks.cross[:, rows])
    return projected_hessian(blocks, rows, multipliers, root @ cross.T), cross
