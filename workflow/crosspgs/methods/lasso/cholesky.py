"""An upper Cholesky factor U of the Hessian of some `members`, updated as they come and go.

Rows are taken four at a time, since short loops over one row spend their time starting and ending.
"""

import numpy as np

from crosspgs.linalg.jit import kernel


@kernel
def forward(upper: np.ndarray, values: np.ndarray, size: int) -> None:
    """Solve U'x = v in place for each row v of `values`, reading U once."""
    for top in range(0, size, 4):
        end = min(top + 4, size)
        for a in range(top, end):
            inverse = 1 / upper[a, a]
            for k in range(len(values)):
                rest = values[k, a]
                for b in range(top, a):
                    rest -= values[k, b] * upper[b, a]
                values[k, a] = rest * inverse
        for k in range(len(values) if end < size else 0):
            x0, x1 = values[k, top], values[k, top + 1]
            x2, x3 = values[k, top + 2], values[k, top + 3]
            for i in range(np.uint64(end), np.uint64(size)):
                values[k, i] -= (
                    x0 * upper[top, i]
                    + x1 * upper[top + 1, i]
                    + x2 * upper[top + 2, i]
                    + x3 * upper[top + 3, i]
                )


@kernel
def backward(upper: np.ndarray, values: np.ndarray, out: np.ndarray, size: int) -> None:
    """Solve U out = values."""
    for top in range((size - 1) // 4 * 4, -1, -4):
        end = min(top + 4, size)
        s0 = s1 = s2 = s3 = upper.dtype.type(0)
        for i in range(np.uint64(end), np.uint64(size)):
            s0 += upper[top, i] * out[i]
            s1 += upper[top + 1, i] * out[i]
            s2 += upper[top + 2, i] * out[i]
            s3 += upper[top + 3, i] * out[i]
        for a in range(end - 1, top - 1, -1):
            rest = values[a] - (s0, s1, s2, s3)[a - top]
            for b in range(a + 1, end):
                rest -= upper[a, b] * out[b]
            out[a] = rest / upper[a, a]


@kernel
def drop_zeros(
    upper: np.ndarray, members: np.ndarray, size: int, beta: np.ndarray, carried: np.ndarray
) -> int:
    """Remove the members whose effect is zero, by rotations that `carried` (U'⁻¹ v) follows."""
    for gone in range(size - 1, -1, -1):
        if beta[members[gone]] != 0:
            continue
        size -= 1
        for a in range(size + 1):
            for i in range(np.uint64(max(gone, a - 1)), np.uint64(size)):
                upper[a, i] = upper[a, i + np.uint64(1)]
        for a in range(gone, size):
            members[a] = members[a + 1]
            top, bottom = upper[a], upper[a + 1]
            radius = np.sqrt(top[a] * top[a] + bottom[a] * bottom[a])
            cos, sin = top[a] / radius, bottom[a] / radius
            for i in range(np.uint64(a), np.uint64(size)):
                top[i], bottom[i] = cos * top[i] + sin * bottom[i], cos * bottom[i] - sin * top[i]
            x, y = carried[a], carried[a + 1]
            carried[a], carried[a + 1] = cos * x + sin * y, cos * y - sin * x
    return size


@kernel
def refactor(
    hessian: np.ndarray,
    low: int,
    high: int,
    upper: np.ndarray,
    members: np.ndarray,
    size: int,
    beta: np.ndarray,
) -> int:
    """Make the members exactly the block's non-zero effects."""
    size = drop_zeros(upper, members, size, beta, np.zeros(size, upper.dtype))
    factored = np.zeros(high - low, np.bool_)
    for a in range(size):
        factored[members[a] - low] = True
    new, held = np.empty(16, np.int64), 0
    for j in range(low, high):
        new[held] = j
        held += beta[j] != 0 and not factored[j - low]
        if held == len(new) or (held and j == high - 1):
            size, held = _append(hessian, upper, members, size, new[:held]), 0
    return size


@kernel
def _append(
    hessian: np.ndarray, upper: np.ndarray, members: np.ndarray, size: int, new: np.ndarray
) -> int:
    columns = np.empty((len(new), size + len(new)), upper.dtype)
    for k in range(len(new)):
        members[size + k] = new[k]
        for a in range(size + k + 1):
            columns[k, a] = hessian[new[k], np.uint64(members[a])]
    forward(upper, columns, size)
    for k in range(len(new)):
        for b in range(k + 1):
            rest = columns[k, size + b]
            for a in range(size + b):
                rest -= columns[k, a] * columns[b, a]
            floor = 1e-7 * hessian[new[k], new[k]]
            columns[k, size + b] = (
                rest / columns[b, size + b] if b < k else np.sqrt(max(rest, floor))
            )
    for a in range(size + len(new)):
        for k in range(max(0, a - size), len(new)):
            upper[a, size + k] = columns[k, a]
    return size + len(new)
