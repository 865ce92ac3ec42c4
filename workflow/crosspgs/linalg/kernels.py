"""Matrix products on packed genotypes.

`data` holds variants as `rows.py` describes. `rows` says where some of them start, and `fills`
gives the value of a missing call in each.
`scales` is empty, or holds a factor from 0 to 1 for each person: see `_rescale`.
"""

import numpy as np

from crosspgs.linalg.jit import inlined, kernel
from crosspgs.linalg.rows import BYTE_UNIT, prefetch_row, unpack_row
from crosspgs.linalg.simd import (
    NARROW_RUN,
    RADIX,
    STRIPE,
    TILE,
    add_tile,
    dot_pairs,
    dot_tile,
    interleave,
    popcount,
)

DEPTH = 2 * NARROW_RUN  # Variants whose effects, as bytes, share a step.
_BLOCK = 128  # Variants whose sums are gathered before they are added to the result.
_BAND = 4 * TILE  # Rows of a Gram matrix that are multiplied in one go.
_ONE = np.uint64(1)


@kernel
def _scratch(like: np.ndarray, rows: int, width: int) -> np.ndarray:
    raw = np.empty(rows * width + 64, like.dtype)
    start = (64 - np.int64(raw.ctypes.data) % 64) % 64 // like.itemsize
    return raw[start : start + rows * width].reshape(rows, width)


@inlined
def _are_whole(data: np.ndarray, fills: np.ndarray, start: int, stop: int) -> bool:
    """Tell whether some variants are 0, 1 or 2 for everyone."""
    is_whole = data.itemsize == 1
    for j in range(start, stop):
        is_whole &= (fills[j] == 0) | (fills[j] == 1) | (fills[j] == 2)
    return is_whole


@inlined
def _rescale(out: np.ndarray, line: int, scales: np.ndarray) -> None:
    """Turn `out[line]` into its value in bytes, times each person's scale, rounded."""
    half = np.float32(0.5)
    for i in range(len(scales)):
        byte = out[line, i] if out.itemsize == 1 else np.floor(out[line, i] * BYTE_UNIT + 0.5)
        out[line, i] = np.int32(np.float32(byte) * scales[i] + half)


@kernel
def unpack(
    data: np.ndarray,
    rows: np.ndarray,
    fills: np.ndarray,
    start: int,
    scales: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (variants × people from `start`) with doubles, or bytes in units of BYTE_UNIT."""
    for j in range(len(rows)):
        unpack_row(data, rows[j], fills[j], start, out.shape[1], out, j)
        _rescale(out, j, scales)


@kernel
def unpack_pairs(data: np.ndarray, rows: np.ndarray, start: int, out: np.ndarray) -> None:
    """Fill each row of `out` with two variants of whole calls, as `dot_pairs` takes them."""
    size = out.shape[1]
    second = _scratch(out, 1, size)
    for k in range(len(out)):
        unpack_row(data, rows[2 * k], 0.0, start, size, out, k, True)
        unpack_row(data, rows[min(2 * k + 1, len(rows) - 1)], 0.0, start, size, second, 0, True)
        for i in range(size):
            out[k, i] += RADIX * second[0, i]


@kernel
def to_bytes(rows: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Round each row to at most 127 steps either way, and return the size of its step.

    What rounding leaves over stays in `rows`.
    """
    steps = np.empty(len(rows), rows.dtype)
    for k in range(len(rows)):
        largest = np.int32(0)  # The bits of a non-negative float sort as it does, and vectorise.
        for i in range(rows.shape[1]):
            largest = max(largest, np.float32(abs(rows[k, i])).view(np.int32))
        steps[k] = max(np.int32(largest).view(np.float32) / 127, 1e-36)
        step, per_step = steps[k], np.float32(1) / steps[k]
        for i in range(rows.shape[1]):
            count = np.rint(rows[k, i] * per_step)
            out[k, i] = np.int32(count)
            rows[k, i] -= count * step
    return steps


@inlined
def _multiply_tile(
    tile: np.ndarray,
    columns: np.ndarray,
    at: int,
    size: int,
    is_whole: bool,
    sums: np.ndarray,
    line: int,
) -> None:
    for k in range(sums.shape[1]):
        if columns.itemsize == 1 and sums.shape[2] > TILE:
            dot_pairs(tile, columns, TILE * k, at, size, sums[line, k])
        else:
            dot_tile(tile, columns, TILE * k, at, size, is_whole, sums[line, k])


@kernel
def correlate(
    data: np.ndarray,
    rows: np.ndarray,
    fills: np.ndarray,
    columns: np.ndarray,
    start: int,
    scales: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add X'R to `out` (K × variants), where R is `columns`: K × people from `start`.

    With byte `columns`, X is unpacked to bytes too and the sums are exact integers. For whole
    calls, they may be from `unpack_pairs`, and then have two rows of `out` each.
    """
    stop, in_bytes = start + columns.shape[1], columns.itemsize == 1 and len(scales) == 0
    # The tile stays in the first-level cache, where rows a power of two apart would collide.
    width = 2048 if columns.itemsize == 1 else 512
    tile, sides = _scratch(columns, TILE, width + 64), len(out) // len(columns)
    sums = np.empty((_BLOCK // TILE, -(-len(columns) // TILE), sides * TILE, TILE))
    tile[:] = 0
    for block in range(0, len(rows), _BLOCK):
        end = min(block + _BLOCK, len(rows))
        sums.ravel()[:] = 0
        for at in range(start, stop, width):
            size = min(width, stop - at)
            own_scales = scales[at - start : at - start + size]
            for j in range(block, end, TILE):
                height = min(TILE, end - j)
                is_whole = in_bytes and _are_whole(data, fills, j, j + height)
                for a in range(height):
                    prefetch_row(data, rows[min(j + a + 2 * TILE, len(rows) - 1)], at, size, tile)
                    unpack_row(data, rows[j + a], fills[j + a], at, size, tile, a, is_whole)
                    _rescale(tile, a, own_scales)
                _multiply_tile(tile, columns, at - start, size, is_whole, sums, (j - block) // TILE)
        for j in range(block, end, TILE):
            height = min(TILE, end - j)
            unit = BYTE_UNIT if in_bytes and _are_whole(data, fills, j, j + height) else 1
            own = sums[(j - block) // TILE].reshape(-1, TILE)
            for k in range(len(out)):
                for a in range(height):
                    out[k, j + a] += unit * own[k, a]


@kernel
def projected_gram(
    data: np.ndarray,
    rows: np.ndarray,
    fills: np.ndarray,
    start: int,
    digits: np.ndarray,
    steps: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set `out` to X'X − X'Q'QX, with X in bytes, for orthonormal rows Q over people from `start`.

    Q comes as `digits`: a row of bytes for each of its rows, and then a finer one for each.
    """
    lead, n_axes, unscaled = len(digits), len(digits) // 2, np.empty(0, np.float32)
    columns = _scratch(digits, lead + len(rows), digits.shape[1])
    for k in range(lead):
        for i in range(digits.shape[1]):
            columns[k, i] = digits[k, i]
    unpack(data, rows, fills, start, unscaled, columns[lead:])
    along = np.zeros((len(rows), n_axes))
    for first in range(0, len(rows), _BAND):  # Little more than one triangle is multiplied.
        stop = min(first + _BAND, len(rows))
        sums, wanted = np.zeros((lead + stop, stop - first)), columns[: lead + stop]
        correlate(data, rows[first:stop], fills[first:stop], wanted, start, unscaled, sums)
        for j in range(first, stop):
            for k in range(lead):
                along[j, k % n_axes] += steps[k] * sums[k, j - first] / BYTE_UNIT
            for i in range(j + 1):
                product = sums[lead + i, j - first] / BYTE_UNIT**2
                for k in range(n_axes):
                    product -= along[i, k] * along[j, k]
                out[i, j] = out[j, i] = product


@kernel
def combine(
    data: np.ndarray,
    rows: np.ndarray,
    fills: np.ndarray,
    effects: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """Add Xβ over people `start` to `stop` to `out`; `effects` is len(out) × variants."""
    depth, people = 16, 4 * STRIPE  # The tile stays in the first-level cache, and scores near it.
    tile, ones = _scratch(out, depth, STRIPE + 8), np.ones((len(out), 1))
    for block in range(start, stop, people):
        for j in range(0, len(rows), depth):
            height = min(depth, len(rows) - j)
            for at in range(block, min(block + people, stop), STRIPE):
                for a in range(height):
                    prefetch_row(data, rows[min(j + a + depth, len(rows) - 1)], at, STRIPE, tile)
                    unpack_row(data, rows[j + a], fills[j + a], at, STRIPE, tile, a)
                for k in range(0, len(out), 2):
                    add_tile(tile[:height], effects[:, j:], ones, k, False, out, at)


@kernel
def combine_bytes(
    data: np.ndarray,
    rows: np.ndarray,
    fills: np.ndarray,
    effects: np.ndarray,
    steps: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """Do as `combine` with X in bytes, for `effects` in bytes that count `steps`.

    `effects` is digits × runs × len(out) × DEPTH, and `steps` the same but for its last axis of 1.
    """
    stripes, quads = 4, DEPTH // 4  # The tiles and the scores stay in the second-level cache.
    four = _scratch(effects, 4, stripes * STRIPE)
    tiles, scales = _scratch(effects, stripes * quads, 4 * STRIPE + 64), np.empty((len(out), 1))
    four[:] = 0
    for j in range(0, len(rows), DEPTH):
        height, run = min(DEPTH, len(rows) - j), j // DEPTH
        is_whole = _are_whole(data, fills, j, j + height)
        for at in range(start, stop, stripes * STRIPE):
            size = min(stripes * STRIPE, stop - at)
            following = min(size, stop - at - size)
            for a in range(height):
                if a + 16 < height:
                    prefetch_row(data, rows[j + a + 16], at, size, four)
                else:
                    prefetch_row(data, rows[j + height - 1 - a], at + size, following, four)
                unpack_row(data, rows[j + a], fills[j + a], at, size, four, a % 4, is_whole)
                for stripe in range(size // STRIPE if a % 4 == 3 or a == height - 1 else 0):
                    interleave(four, stripe * STRIPE, tiles, stripe * quads + a // 4)
            for digit in range(len(effects)):
                factors = effects[digit, run]
                for k in range(len(out)):
                    scales[k, 0] = steps[digit, run, k, 0] / (1 if is_whole else BYTE_UNIT)
                for stripe in range(size // STRIPE):
                    tile = tiles[stripe * quads : stripe * quads + (height + 3) // 4]
                    for k in range(0, len(out), 2):
                        add_tile(tile, factors, scales, k, is_whole, out, at + stripe * STRIPE)


@kernel
def combine_sparse(
    data: np.ndarray,
    rows: np.ndarray,
    fills: np.ndarray,
    effects: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """Do as `combine` in single precision, with X rounded to bytes, and skip each zero effect."""
    width = 8 * STRIPE  # The tile and the scores stay in the first-level cache.
    tile, factors = _scratch(np.empty(0, np.int8), 4, width), np.empty(4, np.float32)
    tile[:] = 0
    for k in range(len(out)):
        used = np.flatnonzero(effects[k])
        for at in range(start, stop, width):
            size = min(width, stop - at)
            scores = out[k, at : at + size]
            for first in range(0, len(used), 4):
                factors[:] = 0
                for a in range(min(4, len(used) - first)):
                    j = used[first + a]
                    prefetch_row(
                        data, rows[used[min(first + a + 4, len(used) - 1)]], at, size, tile
                    )
                    unpack_row(data, rows[j], fills[j], at, size, tile, a)
                    factors[a] = effects[k, j] / BYTE_UNIT
                f0, f1, f2, f3 = factors[0], factors[1], factors[2], factors[3]
                for i in range(size):
                    pair = f0 * np.float32(tile[0, i]) + f1 * np.float32(tile[1, i])
                    scores[i] += pair + f2 * np.float32(tile[2, i]) + f3 * np.float32(tile[3, i])


@kernel
def sum_missing(
    data: np.ndarray, rows: np.ndarray, values: np.ndarray, start: int, stop: int, out: np.ndarray
) -> None:
    """Add a variant's row of `values` to the row of `out` of each person who lacks its call."""
    line, sign_bits = np.empty((1, 16 * STRIPE), np.int8), np.uint64(0x8080808080808080)
    words = line.view(np.uint64)
    for block in range(start, stop, line.size):
        size = min(line.size, stop - block)
        for j in range(len(rows)):
            unpack_row(data, rows[j], -1.0, block, size, line, 0)
            for word in range(size // 8):
                signs = words[0, word] & sign_bits
                while signs:
                    person = np.uint64(block + 8 * word + popcount(~signs & signs - _ONE) // 8)
                    signs &= signs - _ONE
                    for k in range(out.shape[1]):
                        out[person, k] += values[j, k]


@kernel
def count_missing(data: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Add to `out` how many of the calls each person lacks."""
    line, counts = np.empty((1, 16 * STRIPE), np.int8), np.empty(16 * STRIPE, np.uint8)
    for first in range(0, len(rows), 255):
        for start in range(0, len(out), len(counts)):
            size = min(len(counts), len(out) - start)
            counts[:] = 0
            for j in range(first, min(first + 255, len(rows))):
                prefetch_row(data, rows[min(j + 2, len(rows) - 1)], start, size, line)
                unpack_row(data, rows[j], -1.0, start, size, line, 0)
                for i in range(size):
                    counts[i] += line[0, i] < 0
            for i in range(size):
                out[start + i] += counts[i]
