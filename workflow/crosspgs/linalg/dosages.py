"""Packing dosages as calls and exceptions, in the form that `rows.py` describes."""

import numpy as np

from crosspgs.io.genotypes.dosages import DOSAGE_MISSING, DOSAGE_UNIT
from crosspgs.linalg.jit import inlined, kernel
from crosspgs.linalg.rows import BYTE_UNIT, DENSE, LINE, as_byte
from crosspgs.linalg.simd import STRIPE, popcount

_LOW_BITS, _ONE = np.uint64(0x5555555555555555), np.uint64(1)
_GATHER = np.uint64(0x0102040810204080)  # Times eight bytes of 0 or 1, it puts them in the top one.


def most_lines(width: int) -> int:
    """Return how many rows of LINE words the dosages of `width` slots take at the most."""
    return -(-(width // STRIPE) * (2 + DENSE) // LINE)


@kernel
def pack_dosages(
    dosages: np.ndarray,
    rows: np.ndarray,
    samples: np.ndarray,
    padding: np.ndarray,
    edges: np.ndarray,
    out: np.ndarray,
    tallies: np.ndarray,
) -> np.ndarray:
    """Pack `dosages[rows][:, samples]` one after another into words, and return their lines."""
    width, lengths, done = len(samples), np.empty(len(rows), np.int64), 0
    line, sums = np.empty(width, np.uint16), np.empty(4, np.int64)
    nearest, is_fraction = np.empty(width, np.uint8), np.empty(width, np.uint8)
    eight_calls, eight_fractions = nearest.view(np.uint64), is_fraction.view(np.uint64)
    fours = line.view(np.uint64)
    for j in range(len(rows)):
        source, words, place = dosages[rows[j]], out[done:], 2 * width // STRIPE
        for i in range(len(fours)):
            a, b = np.uint64(source[samples[4 * i]]), np.uint64(source[samples[4 * i + 1]])
            c, d = np.uint64(source[samples[4 * i + 2]]), np.uint64(source[samples[4 * i + 3]])
            fours[i] = a | b << np.uint64(16) | c << np.uint64(32) | d << np.uint64(48)
        for i in range(len(padding)):
            line[padding[i]] = 0
        for i in range(width):
            halves = np.uint8(np.uint8(line[i] >> 13) + 1)  # The casts keep the vectors narrow.
            nearest[i] = np.minimum(np.uint8(halves >> 1), np.uint8(3))
        for i in range(width):
            is_fraction[i] = (line[i] != DOSAGE_MISSING) & (line[i] & (DOSAGE_UNIT - 1) != 0)
        for group in range(len(edges) - 1):
            sums[:] = 0
            for stripe in range(edges[group] // STRIPE, edges[group + 1] // STRIPE):
                _add_calls(eight_calls, stripe, words, place, sums)
                counts = _add_exceptions(line, eight_fractions, stripe, words, place, sums)
                words[2 * stripe], words[2 * stripe + 1] = place, counts
                place += DENSE if counts == DENSE else LINE + (counts & 0xFF)
            tallies[0, group, j], tallies[1, group, j] = sums[0], sums[1] / DOSAGE_UNIT
            tallies[2, group, j] = sums[2] / DOSAGE_UNIT**2
            tallies[3, group, j] = sums[3] / (BYTE_UNIT * DOSAGE_UNIT) ** 2
        lengths[j] = -(-place // LINE)
        done += LINE * lengths[j]
    return lengths


@inlined
def _add_calls(
    eight_calls: np.ndarray, stripe: int, words: np.ndarray, place: int, sums: np.ndarray
) -> None:
    """Write a stripe's calls, and add them to the `sums`: missing, Σx, Σx² and rounding error."""
    lows = highs = missing = 0
    for i in range(8):
        word = np.uint64(0)
        for quarter in range(4):
            word |= eight_calls[np.uint64(32 * stripe + 8 * quarter + i)] << np.uint64(2 * quarter)
        words[np.uint64(place + 2 * i)] = word
        words[np.uint64(place + 2 * i + 1)] = word >> np.uint64(32)
        lows += popcount(word & _LOW_BITS)
        highs += popcount(word & ~_LOW_BITS)
        missing += popcount(word & word >> _ONE & _LOW_BITS)
    sums[0] += missing
    sums[1] += (lows + 2 * highs - 3 * missing) * DOSAGE_UNIT
    sums[2] += (lows + 4 * highs - 5 * missing) * DOSAGE_UNIT**2


@inlined
def _add_exceptions(
    line: np.ndarray,
    eight_fractions: np.ndarray,
    stripe: int,
    words: np.ndarray,
    place: int,
    sums: np.ndarray,
) -> int:
    """Write a stripe's exceptions after its calls, correct the `sums`, and return its counts."""
    first, count, total, squares, rounding = STRIPE * stripe, 0, 0, 0, 0
    for i in range(32):
        count += popcount(eight_fractions[np.uint64(32 * stripe + i)])
    is_dense = LINE + count >= DENSE
    front, back = place + LINE, place + LINE + count - 1
    for quarter in range(4):
        pending = np.uint64(0)
        for i in range(8):
            flags = eight_fractions[np.uint64(32 * stripe + 8 * quarter + i)]
            pending |= flags * _GATHER >> np.uint64(56) << np.uint64(8 * i)
        while pending:
            slot = 64 * quarter + popcount(~pending & pending - _ONE)
            pending &= pending - _ONE
            dosage = int(np.int64(line[np.uint64(first + slot)]))
            byte, call = as_byte(dosage), dosage + DOSAGE_UNIT // 2 >> 14
            total += dosage - call * DOSAGE_UNIT
            squares += dosage * dosage - call * call * DOSAGE_UNIT**2
            rounding += (dosage * BYTE_UNIT - byte * DOSAGE_UNIT) ** 2
            if not is_dense:
                words[np.uint64(front)] = words[np.uint64(back)] = dosage << 16 | byte << 8 | slot
                differs = int(byte != call * BYTE_UNIT)
                front, back = front + differs, back + differs - 1
    sums[1], sums[2], sums[3] = sums[1] + total, sums[2] + squares, sums[3] + rounding
    if not is_dense:
        return front - place - LINE << 8 | count
    for i in range(DENSE):
        low, high = line[np.uint64(first + i)], line[np.uint64(first + DENSE + i)]
        words[np.uint64(place + i)] = np.uint32(low) | np.uint32(high) << 16
    return DENSE
