"""The LASSO on a Hessian that is held in full: a segment's, or a small working set's.

Where many paths share a larger one, it is cut into blocks where LD is weak, and the blocks are
solved in turn.
"""

from typing import NamedTuple

import numpy as np

from crosspgs.linalg.jit import kernel
from crosspgs.methods.lasso.active_set import propagate, solve_block, worst_violation
from crosspgs.methods.lasso.hessian import Hessian, assemble_row, ld

BLOCK = 768  # Variants per block: the factor of its non-zero effects stays in cache.
# The caller checks the result. Single precision gives up soon, since it may never get there.
_SWEEPS, _SINGLE_SWEEPS = 200, 8


class Iterates(NamedTuple):
    """Where some λ stand on a working set. All but the penalty `factors` have a row for each."""

    lambdas: np.ndarray
    factors: np.ndarray
    effects: np.ndarray
    gradients: np.ndarray
    covariate_gradients: np.ndarray
    eta: np.ndarray


class SegmentSolver:
    """The Hessian of one `part` of a working set, with factors that are kept for `n_kept` λ."""

    def __init__(self, hessian: Hessian, part: np.ndarray, n_kept: int) -> None:
        room, self.part, self.diagonal = len(part) + 1, part, hessian.diagonal
        members, sizes = np.empty((n_kept, room), np.int64), np.zeros(n_kept, np.int64)
        self._state = hessian, np.empty((n_kept, room, room)), members, sizes

    def solve(
        self,
        start: Iterates,
        rows: np.ndarray,
        point: np.ndarray,
        gradients: np.ndarray,
        proposed: np.ndarray,
        pull: np.ndarray,
        tolerance: float,
    ) -> None:
        """Move this part of `proposed` to its optimum, for some `rows` of the λ.

        The rest of the working set stays at `point`. `pull` gets H (proposed − point).
        """
        problem = rows, start.lambdas, start.factors, self.part
        _solve_segment(*self._state, *problem, point, gradients, proposed, pull, tolerance)


class ActiveSets:
    """A Hessian H, and the factors of its non-zero effects, kept from one solve to the next."""

    def __init__(self, hessian: Hessian) -> None:
        edges = _cut_blocks(hessian)
        n_blocks, room = len(edges) - 1, min(len(hessian.rows), BLOCK) + 1
        members, sizes = np.empty((n_blocks, room), np.int64), np.zeros(n_blocks, np.int64)
        self._state = hessian, edges, np.empty((n_blocks, room, room)), members, sizes
        self._direction = 1

    def solve(
        self,
        lambdas: np.ndarray,
        factors: np.ndarray,
        effects: np.ndarray,
        gradients: np.ndarray,
        tolerance: float,
    ) -> None:
        """For each λ, minimise ½ d'Hd − g'd + λ Σ vⱼ|βⱼ + dⱼ|; add d to β, and −Hd to g.

        `effects` (β) and `gradients` (g) have a row per λ.
        """
        # From one point, each λ is best started where the one before it ends.
        chained = bool((effects == effects[0]).all() and (gradients == gradients[0]).all())
        # Going back and forth, each solve begins with the factors that the last one left.
        order = np.arange(len(lambdas))[:: 1 if chained else self._direction].copy()
        self._direction = -1 if chained else -self._direction
        _solve(*self._state, order, lambdas, factors, effects, gradients, chained, tolerance)


class CarriedFactor:
    """The factor of one path's non-zero effects, carried from each working set to the next.

    Single precision halves its cost. The solve refines what that leaves, as far as it can.
    """

    def __init__(self) -> None:
        self._upper, self._size = np.empty((1, 0, 0), np.float32), np.zeros(1, np.int64)
        self._members = np.empty(0, np.uint32)  # As rows of the Gram blocks.

    def solve(
        self,
        hessian: Hessian,
        lambdas: np.ndarray,
        factors: np.ndarray,
        effects: np.ndarray,
        gradients: np.ndarray,
        tolerance: float,
    ) -> np.ndarray:
        """Return the optimum at each λ in turn, from one point.

        The Hessian's sorted rows must include the last solve's non-zero effects.
        """
        size, members = len(self._members), np.empty((1, len(factors) + 1), np.int64)
        members[0, :size] = np.searchsorted(hessian.rows, self._members)
        if self._upper.shape[1] <= len(factors):
            room, old = (
                3 * len(factors) // 2 + 1 | 16,
                self._upper,
            )  # No power of two, for the cache.
            self._upper = np.empty((1, room, room), np.float32)
            self._upper[0, :size, :size] = old[0, :size, :size]
        effects, gradients = (np.tile(each, (len(lambdas), 1)) for each in (effects, gradients))
        factor = np.array([0, len(factors)]), self._upper, members, self._size
        problem = np.arange(len(lambdas)), np.ascontiguousarray(lambdas), factors
        _solve(hessian, *factor, *problem, effects, gradients, True, tolerance)
        self._members = hessian.rows[members[0, : self._size[0]]]
        return effects


def _cut_blocks(hessian: Hessian) -> np.ndarray:
    """Return the edges of even blocks of at most BLOCK variants, cut where LD is weakest."""
    edges, size, reach = [0], len(hessian.rows), 32
    while (left := size - edges[-1]) > BLOCK:
        even_share = left // -(-left // BLOCK)
        low = edges[-1] + min(BLOCK, even_share + reach) - 2 * reach
        edges.append(low + int(ld(hessian, low, low + 2 * reach, reach).argmin()))
    return np.array([*edges, size])


@kernel
def _solve(
    hessian: Hessian,
    edges: np.ndarray,
    uppers: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
    order: np.ndarray,
    lambdas: np.ndarray,
    factors: np.ndarray,
    effects: np.ndarray,
    gradients: np.ndarray,
    chained: bool,
    tolerance: float,
) -> None:
    sweeps = _SWEEPS if uppers.itemsize == 8 else _SINGLE_SWEEPS
    for k in order:
        beta, gradient = effects[k], gradients[k]
        if chained and k:
            for j in range(len(beta)):
                beta[j], gradient[j] = effects[k - 1, j], gradients[k - 1, j]
        penalties, slack = lambdas[k] * factors, tolerance * lambdas[k]
        for _ in range(sweeps):
            moved = False
            for b in range(len(sizes)):
                low, high = edges[b], edges[b + 1]
                if worst_violation(beta, gradient, penalties, low, high) <= slack:
                    continue
                moved, before = True, beta[low:high].copy()
                factor, iterate = (uppers[b], members[b], sizes[b]), (beta, gradient, penalties)
                sizes[b] = solve_block(hessian, low, high, *factor, *iterate, slack, sweeps)
                propagate(hessian.values, beta, before, low, gradient, 0, low)
                propagate(hessian.values, beta, before, low, gradient, high, len(beta))
            if not moved:
                break


@kernel
def _solve_segment(
    hessian: Hessian,
    uppers: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    lambdas: np.ndarray,
    factors: np.ndarray,
    part: np.ndarray,
    point: np.ndarray,
    gradients: np.ndarray,
    proposed: np.ndarray,
    pull: np.ndarray,
    tolerance: float,
) -> None:
    size = len(part)
    zero, sweeps = int(np.int64(0)), int(np.int64(_SWEEPS))  # Literals would compile callees again.
    beta, origin = np.empty(size), np.empty(size)
    gradient, penalties = np.empty(size), np.empty(size)
    for k in range(len(rows)):
        lam, own = lambdas[rows[k]], rows[k] % len(sizes)
        for a in range(size):
            beta[a], origin[a] = proposed[k, part[a]], point[k, part[a]]
            gradient[a], penalties[a] = gradients[k, part[a]], lam * factors[part[a]]
            if beta[a] != origin[a]:
                assemble_row(hessian, a)
        propagate(hessian.values, beta, origin, zero, gradient, zero, size)
        factor, iterate = (uppers[own], members[own], sizes[own]), (beta, gradient, penalties)
        sizes[own] = solve_block(hessian, zero, size, *factor, *iterate, tolerance * lam, sweeps)
        for a in range(size):
            proposed[k, part[a]], pull[k, part[a]] = beta[a], gradients[k, part[a]] - gradient[a]
