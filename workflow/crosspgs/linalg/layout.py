"""Picking people out of a file's rows, and packing them group by group."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from crosspgs.core.errors import InputError
from crosspgs.linalg.dosages import most_lines, pack_dosages
from crosspgs.linalg.emitter import CAN_GATHER_BITS
from crosspgs.linalg.jit import aligned_zeros, inlined, kernel
from crosspgs.linalg.rows import LINE
from crosspgs.linalg.simd import STRIPE, gather_bits, popcount

_LOW_BITS = np.uint64(0x5555555555555555)
_ONE = np.uint64(1)


class Layout:
    """The slot of each chosen person in a packed row.

    Each group fills a span of whole stripes, padded with zeros, so that a kernel can work on one
    group alone. `samples` holds rows of the file, in any order; `groups` numbers them from 0.
    """

    def __init__(self, samples: np.ndarray, groups: np.ndarray | None = None) -> None:
        self.samples = np.asarray(samples, np.int64)
        groups = np.zeros(len(samples), np.int64) if groups is None else groups
        self.sizes = np.bincount(groups)
        self.edges = np.append(0, np.cumsum(-(-self.sizes // STRIPE) * STRIPE))
        self.width = int(self.edges[-1])
        if np.bincount(self.samples).max() > 1:
            raise InputError("`samples` names a person twice. Give them a weight of 2 instead.")
        order = np.lexsort((self.samples, groups))
        padding = self.edges[:-1] - (np.cumsum(self.sizes) - self.sizes)
        packed = np.arange(len(order)) + np.repeat(padding, self.sizes)
        self.slots = np.empty_like(packed)
        self.slots[order] = packed // STRIPE * STRIPE + packed % 4 * 64 + packed % STRIPE // 4
        self.padding = np.setdiff1d(np.arange(self.width), self.slots, assume_unique=True)
        self._plan = _plan_moves(self.samples[order], packed, groups[order])

    @property
    def spans(self) -> list[slice]:
        """Each group's slots."""
        return [slice(*pair) for pair in zip(self.edges[:-1], self.edges[1:], strict=True)]

    def zeros(self, count: int, dtype: type = np.float64) -> np.ndarray:
        """Return `count` × slots zeros, aligned for the kernels."""
        return aligned_zeros((count, self.width), dtype)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Turn K × people into K × slots."""
        out = self.zeros(len(values))
        out[:, self.slots] = values
        return out

    def allocate(self, n_variants: int, dosages: bool) -> np.ndarray:
        """Return empty packed rows, enough for any variants."""
        return self.allocate_rows(n_variants * (most_lines(self.width) if dosages else 1), dosages)

    def allocate_rows(self, n_rows: int, dosages: bool) -> np.ndarray:
        """Return empty packed rows, of which a variant takes one, or several for dosages."""
        if dosages:
            return aligned_zeros((n_rows, LINE), np.uint32)
        return aligned_zeros((n_rows, self.width // 4), np.uint8)

    def pack(
        self, source: np.ndarray, rows: np.ndarray, out: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pack `source[rows]` (.bed bytes or 16-bit dosages) into the first rows of `out`.

        Return the tallies, and the rows that each variant took. The tallies are 4 × groups ×
        variants: missing calls, Σx, Σx², and the squared error of rounding the calls to bytes.
        """
        source = np.ascontiguousarray(source)
        tallies = np.zeros((4, len(self.sizes), len(rows)))
        if source.dtype == np.uint16:
            people = self._sample_in_slot, self.padding, self.edges
            return tallies, pack_dosages(source, rows, *people, out.reshape(-1), tallies)
        _pack_calls(source, rows, self._plan, self.edges // 32, out.view(np.uint64), tallies)
        return tallies, np.ones(len(rows), np.int64)

    @cached_property
    def _sample_in_slot(self) -> np.ndarray:
        samples = np.zeros(self.width, np.uint32)
        samples[self.slots] = self.samples
        return samples


class _Plan(NamedTuple):
    """How 64-bit words of a .bed row are squeezed into packed words, a piece at a time.

    A piece is one group's people in one source word.
    """

    sources: np.ndarray  # Each piece's word of the .bed row.
    masks: np.ndarray  # Its people's bits in that word.
    shifts: np.ndarray  # Pieces × 5; the bits to move by 1, 2, 4, 8 and 16 people, to close gaps.
    targets: np.ndarray  # Its first bit in the packed row.


def _plan_moves(source: np.ndarray, target: np.ndarray, groups: np.ndarray) -> _Plan:
    fresh = np.append(True, (np.diff(source // 32) != 0) | (np.diff(groups) != 0))
    starts = np.flatnonzero(fresh)
    place = source % 32
    distance = place - (np.arange(len(source)) - starts[np.cumsum(fresh) - 1])

    def masks(places: np.ndarray, chosen: np.ndarray | int) -> np.ndarray:
        bits = np.uint64(3) << (2 * places).astype(np.uint64)
        return np.bitwise_or.reduceat(np.where(chosen, bits, np.uint64(0)), starts)

    shifts = [masks(place - distance % step, distance & step) for step in (1, 2, 4, 8, 16)]
    return _Plan(
        sources=(source[starts] // 32).astype(np.uint64),
        masks=masks(place, 1),
        shifts=np.column_stack(shifts),
        targets=(2 * target[starts]).astype(np.uint64),
    )


@inlined
def _squeeze(word: int, plan: _Plan, piece: int) -> int:
    """Return a piece's bits of a word, with no gaps between them."""
    if CAN_GATHER_BITS:
        return gather_bits(word, plan.masks[piece])
    word &= plan.masks[piece]
    for step in range(5):
        moving = word & plan.shifts[piece, step]
        word = word ^ moving | moving >> np.uint64(2 << step)
    return word


@inlined
def _join_pieces(words: np.ndarray, plan: _Plan, line: np.ndarray) -> None:
    """Write the chosen people's bits one after another, inverted so that 00 is no copy."""
    current = spill = previous = np.uint64(0)
    for piece in range(np.uint64(len(plan.sources))):
        bits, target = _squeeze(~words[plan.sources[piece]], plan, piece), plan.targets[piece]
        at, offset = target >> np.uint64(6), target & np.uint64(63)
        current = current if at == previous else spill if offset else np.uint64(0)
        current |= bits << offset
        spill = bits >> _ONE >> (np.uint64(63) - offset)
        line[at], line[at + _ONE], previous = current, spill, at


@kernel
def _pack_calls(
    bed: np.ndarray,
    rows: np.ndarray,
    plan: _Plan,
    edges: np.ndarray,
    out: np.ndarray,
    tallies: np.ndarray,
) -> None:
    words = np.zeros(bed.shape[1] // 8 + 1, np.uint64)
    raw, line = words.view(np.uint8), np.zeros(out.shape[1] + 1, np.uint64)
    for j in range(len(rows)):
        source = bed[rows[j]]
        for i in range(len(source)):
            raw[i] = source[i]
        _join_pieces(words, plan, line)
        for group in range(len(edges) - 1):
            lows = highs = missing = 0
            for i in range(np.uint64(edges[group]), np.uint64(edges[group + 1])):
                # Inverted, a .bed has 01 for one copy, 11 for two and 10 for missing.
                out[j, i] = word = line[i] ^ line[i] >> _ONE & _LOW_BITS
                lows += popcount(word & _LOW_BITS)
                highs += popcount(word & ~_LOW_BITS)
                missing += popcount(word & word >> _ONE & _LOW_BITS)
            tallies[0, group, j] = missing
            tallies[1, group, j] = lows + 2 * highs - 3 * missing
            tallies[2, group, j] = lows + 4 * highs - 5 * missing
