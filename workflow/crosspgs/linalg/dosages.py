"""Packing dosages as calls and exceptions, in the form that `rows.py` describes."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from crosspgs.io.genotypes.dosages import DOSAGE_UNIT
from crosspgs.linalg.jit import inlined, kernel
from crosspgs.linalg.rows import BYTE_UNIT, LINE, MARKS, PLACE, RECORD, as_byte, recoded
from crosspgs.linalg.simd import STRIPE, popcount

_LOW_BITS, _ONE = np.uint64(0x5555555555555555), np.uint64(1)
_GATHER = np.uint64(0x0102040810204080)  # Times eight bytes of 0 or 1, it puts them in the top one.
_SPARE = 64  # Bytes that unpacking may load past the last exception.


def most_lines(width: int) -> int:
    """Return how many rows of LINE words the dosages of `width` slots take at the most."""
    return _lines(width, n_exceptions=width)


@register_jitable
def _lines(width: int, n_exceptions: int) -> int:
    return -(-(_first_place(width) + 2 * n_exceptions + _SPARE) // (4 * LINE))


@register_jitable
def _first_place(width: int) -> int:
    """Return the bytes before a variant's first coarse one."""
    return 4 * (1 + RECORD * (width // STRIPE))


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
    # `_list_exceptions` reads one past the line, and writes up to seven past the list.
    line, listed = np.zeros(width + 1, np.uint16), np.empty(width + 8, np.uint16)
    calls, is_fraction = np.empty(width, np.uint8), np.empty(width, np.uint8)
    eight_calls, eight_fractions = calls.view(np.uint64), is_fraction.view(np.uint64)
    fours, sums = line[:width].view(np.uint64), np.empty(4, np.int64)
    first_place = _first_place(width)
    for j in range(len(rows)):
        source, words, count = dosages[rows[j]], out[done:], 0
        for i in range(len(fours)):
            a, b = np.uint64(source[samples[4 * i]]), np.uint64(source[samples[4 * i + 1]])
            c, d = np.uint64(source[samples[4 * i + 2]]), np.uint64(source[samples[4 * i + 3]])
            fours[i] = a | b << np.uint64(16) | c << np.uint64(32) | d << np.uint64(48)
        for i in range(len(padding)):
            line[padding[i]] = 0
        for i in range(width):
            is_fraction[i] = line[i] & (DOSAGE_UNIT - 1) != 0
        for i in range(width):
            calls[i] = np.uint8(line[i] >> 14) & np.uint8(is_fraction[i] - 1)
        for group in range(len(edges) - 1):
            sums[:], before = 0, count
            for stripe in range(edges[group] // STRIPE, edges[group + 1] // STRIPE):
                record = 1 + RECORD * stripe
                words[record + PLACE] = first_place + count
                _add_calls(eight_calls, stripe, words, record, sums)
                count = _list_exceptions(line, eight_fractions, stripe, words, listed, count)
            _tally_exceptions(listed[before:count], sums)
            tallies[0, group, j], tallies[1, group, j] = sums[0], sums[1] / DOSAGE_UNIT
            tallies[2, group, j] = sums[2] / DOSAGE_UNIT**2
            tallies[3, group, j] = sums[3] / (BYTE_UNIT * DOSAGE_UNIT) ** 2
        words[0], lists = count, words.view(np.uint8)[first_place:]
        _split(listed[:count], lists, lists[count:])
        lengths[j] = _lines(width, count)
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
def _list_exceptions(
    line: np.ndarray,
    eight_fractions: np.ndarray,
    stripe: int,
    words: np.ndarray,
    listed: np.ndarray,
    count: int,
) -> int:
    """Mark a stripe's exceptions, add them to the `count` that are `listed`, and return the sum."""
    for quarter in range(4):
        pending, first = np.uint64(0), STRIPE * stripe + 64 * quarter
        for i in range(8):
            flags = eight_fractions[np.uint64(first // 8 + i)]
            pending |= flags * _GATHER >> np.uint64(56) << np.uint64(8 * i)
        place = np.uint64(1 + RECORD * stripe + MARKS + 2 * quarter)
        words[place], words[place + _ONE] = pending, pending >> np.uint64(32)
        at, count = count, count + popcount(pending)
        while pending:  # Eight at a time, so that the processor can guess when it will end.
            for i in range(8):
                slot = first + popcount(~pending & pending - _ONE)
                listed[np.uint64(at + i)] = line[np.uint64(slot)]
                pending &= pending - _ONE
            at += 8
    return count


@inlined
def _tally_exceptions(listed: np.ndarray, sums: np.ndarray) -> None:
    total = squares = rounding = 0
    for i in range(len(listed)):
        dosage: Any = np.int32(listed[i])
        error: Any = np.int32(dosage * BYTE_UNIT - as_byte(dosage) * DOSAGE_UNIT)
        total, squares, rounding = total + dosage, squares + dosage**2, rounding + error**2
    sums[1], sums[2], sums[3] = sums[1] + total, sums[2] + squares, sums[3] + rounding


@inlined
def _split(listed: np.ndarray, coarse: np.ndarray, fine: np.ndarray) -> None:
    for i in range(len(listed)):
        word = recoded(np.int32(listed[i]))
        coarse[i], fine[i] = word >> 8, word
