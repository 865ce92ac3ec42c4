"""The LASSO on one block of a Hessian, by an active-set method.

Plain coordinate descent crawls along pairs of variants in near-perfect LD. Here the non-zero
effects are solved for together, through a Cholesky factor that is updated as variants enter and
leave.
"""

import numpy as np

from crosspgs.linalg.jit import kernel
from crosspgs.methods.lasso.cholesky import backward, drop_zeros, forward, refactor
from crosspgs.methods.lasso.hessian import Hessian, assemble_row


@kernel
def worst_violation(
    beta: np.ndarray, gradient: np.ndarray, penalties: np.ndarray, low: int, high: int
) -> float:
    """Return the largest KKT violation from `low` to `high`."""
    worst = 0.0
    for j in range(low, high):
        if beta[j] == 0:
            worst = max(worst, abs(gradient[j]) - penalties[j])
        else:
            worst = max(worst, abs(gradient[j] - np.copysign(penalties[j], beta[j])))
    return worst


@kernel
def propagate(
    hessian: np.ndarray,
    beta: np.ndarray,
    before: np.ndarray,
    first: int,
    gradient: np.ndarray,
    low: int,
    high: int,
) -> None:
    """Update `gradient[low:high]` for the effects from `first` on that differ from `before`."""
    if low == high:
        return
    rows, steps, held = np.empty(4, np.int64), np.empty(4), 0
    for j in range(len(before)):
        rows[held], steps[held] = first + j, beta[first + j] - before[j]
        held += steps[held] != 0
        if held == 4:
            a, b, c, d = hessian[rows[0]], hessian[rows[1]], hessian[rows[2]], hessian[rows[3]]
            s0, s1, s2, s3, held = steps[0], steps[1], steps[2], steps[3], 0
            for i in range(np.uint64(low), np.uint64(high)):
                gradient[i] -= s0 * a[i] + s1 * b[i] + s2 * c[i] + s3 * d[i]
    for left in range(held):
        _subtract(gradient, steps[left], hessian[rows[left]], low, high)


@kernel
def _subtract(target: np.ndarray, scale: float, source: np.ndarray, low: int, high: int) -> None:
    for i in range(np.uint64(low), np.uint64(high)):
        target[i] -= scale * source[i]


@kernel
def solve_block(
    hessian: Hessian,
    low: int,
    high: int,
    upper: np.ndarray,
    members: np.ndarray,
    size: int,
    beta: np.ndarray,
    gradient: np.ndarray,
    penalties: np.ndarray,
    slack: float,
    sweeps: int,
) -> int:
    """Solve one block with the others fixed. `upper` factors the Hessian of its `members`."""
    curvature = hessian.diagonal
    for j in range(low, high):
        if beta[j] != 0:
            assemble_row(hessian, j)
    for _ in range(sweeps):
        size = refactor(hessian.values, low, high, upper, members, size, beta)
        before = beta[low:high].copy()
        size = _newton(upper, members, size, beta, gradient, penalties)
        propagate(hessian.values, beta, before, low, gradient, low, high)
        entered = False
        while True:
            # The greatest gain enters first, which usually satisfies its LD partners.
            best, gain = -1, 0.0
            for j in range(np.uint64(low), np.uint64(high)):
                excess = abs(gradient[j]) - penalties[j]
                if (excess > slack) & (beta[j] == 0) and excess**2 > gain * curvature[j]:
                    best, gain = int(np.int64(j)), excess**2 / curvature[j]
            if best < 0:
                break
            pull = gradient[best] - np.copysign(penalties[best], gradient[best])
            entered, beta[best] = True, pull / curvature[best]
            assemble_row(hessian, best)
            _subtract(gradient, beta[best], hessian.values[best], low, high)
        if not entered:
            break
    return size


@kernel
def _newton(
    upper: np.ndarray,
    members: np.ndarray,
    size: int,
    beta: np.ndarray,
    gradient: np.ndarray,
    penalties: np.ndarray,
) -> int:
    """Move the members to their optimum, dropping each whose sign would change on the way."""
    pull, step = np.empty(size, upper.dtype), np.empty(size, upper.dtype)
    for a in range(size):
        j = members[a]
        pull[a] = gradient[j] - np.copysign(penalties[j], beta[j])
    forward(upper, pull.reshape(1, size), size)
    while size:
        backward(upper, pull, step, size)
        length, blocker = 1.0, -1
        for a in range(size):
            if step[a] * beta[members[a]] < 0 and abs(beta[members[a]]) <= length * abs(step[a]):
                length, blocker = abs(beta[members[a]] / step[a]), a
        for a in range(size):
            pull[a] *= 1 - length
        if blocker >= 0 and _pass_blockers(upper, members, size, beta, step, pull):
            length = 1.0
        for a in range(size):
            moved = beta[members[a]] + length * step[a]
            beta[members[a]] = moved if a != blocker and moved * beta[members[a]] > 0 else 0.0
        size = drop_zeros(upper, members, size, beta, pull)
        if blocker < 0:
            break
    return size


@kernel
def _pass_blockers(
    upper: np.ndarray,
    members: np.ndarray,
    size: int,
    beta: np.ndarray,
    step: np.ndarray,
    pull: np.ndarray,
) -> bool:
    """Tell whether the whole step ends lower than the first blocker, with each held at zero.

    Either point lies ‖pull‖² / 2 above the members' optimum. If so, `pull` becomes that step's.
    """
    other = np.zeros(size, pull.dtype)
    for b in range(size):
        overshoot = beta[members[b]] + step[b]
        if overshoot * beta[members[b]] < 0:
            for a in range(b + 1):
                other[a] += upper[a, b] * overshoot
    gain = 0.0
    for a in range(size):
        gain += pull[a] * pull[a] - other[a] * other[a]
    for a in range(size if gain > 0 else 0):
        pull[a] = other[a]
    return gain > 0
