"""Pairs of people with alike genotypes, by KING's robust estimate of kinship.

For two people, φ = 1/2 − Σ(x − y)² / (4 × the heterozygous calls of whoever has fewer). It is 0
for strangers, 1/4 for a parent and child, and 1/2 for duplicates. Nearly every pair is of
strangers, and is put aside after the first thousand markers.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from crosspgs.core.progress import progress
from crosspgs.core.threads import Workers
from crosspgs.linalg.jit import inlined, kernel
from crosspgs.linalg.simd import popcount

WORD = 64  # Markers in a word of bits.
_WORDS = 16  # Words between two looks at a pair.
# With h heterozygous calls, φ has a standard error under 0.43 / √h. A pair is put aside when it
# lies 3.5 of those below the threshold, which loses under one in a thousand of those just on it.
_MARGIN = 0.43 * 3.5
_ROWS_AT_ONCE = 32


class Pairs(NamedTuple):
    """Pairs × 2 people, the lower number first, and the kinship of each pair."""

    people: np.ndarray
    kinship: np.ndarray

    def above(self, threshold: float) -> np.ndarray:
        """Return the people of the closer pairs."""
        return self.people[self.kinship > threshold]

    def among(self, kept: np.ndarray) -> "Pairs":
        """Return the pairs of the marked people, who are numbered afresh."""
        both = kept[self.people].all(axis=1)
        return Pairs((np.cumsum(kept) - 1)[self.people[both]], self.kinship[both])


@dataclass(frozen=True)
class Fingerprints:
    """Each person's calls as bits: at least one ALT allele, two of them, and any call at all."""

    bits: np.ndarray  # Stretches of markers × people × 3 × _WORDS
    variance: float  # Of a marker's calls, on average.

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], n_people: int, n_markers: int) -> Self:
        """Take blocks of WORD markers × people, in an order that does not follow the genome."""
        n_stretches = max(1, -(-n_markers // (WORD * _WORDS)))
        bits, variance = np.zeros((n_stretches, n_people, 3, _WORDS), np.uint64), 0.0
        for number, calls in enumerate(blocks):
            stretch, word = divmod(number, _WORDS)
            variance += _pack(np.ascontiguousarray(calls), bits[stretch], word)
        return cls(bits, variance / max(n_markers, 1))

    def pairs(
        self,
        threshold: float,
        workers: Workers,
        *,
        robust: bool = True,
        between: int | None = None,
    ) -> Pairs | None:
        """Return the pairs above `threshold`, or None if they are so many as to mean nothing.

        Args:
            threshold: The least kinship.
            workers: The threads.
            robust: If false, the markers' variance takes the place of a person's heterozygous
                calls. That is steadier with few markers, and serves for inbred lines.
            between: Only pair those before this number with the rest.
        """
        n_people = self.bits.shape[1]
        scales = np.cumsum([self._scales(stretch, robust) for stretch in self.bits], axis=0)
        limits = 4 * (scales * (0.5 - threshold) + _MARGIN * np.sqrt(scales + 1))
        limits[-1] = 4 * scales[-1] * (0.5 - threshold)

        def search(first: int) -> Pairs:
            last = min(first + _ROWS_AT_ONCE, between or n_people)
            people = _close_pairs(self.bits, limits, first, last, between or 0)
            kinship = _kinship(self.bits, people, 0.0 if robust else self.variance)
            return Pairs(people[kinship > threshold], kinship[kinship > threshold])

        starts, found = range(0, between or n_people, _ROWS_AT_ONCE), list[Pairs]()
        wave = 8 * workers.threads
        for start in progress(range(0, len(starts), wave), "Looking for relatives"):
            found += workers.map(search, starts[start : start + wave])
            if sum(len(each.kinship) for each in found) > max(1e6, 100 * n_people):
                return None
        return Pairs(*map(np.concatenate, zip(*found, strict=True)))

    def _scales(self, stretch: np.ndarray, robust: bool) -> np.ndarray:
        if robust:
            return _count(stretch[:, 0] ^ stretch[:, 1])
        return self.variance * _count(stretch[:, 2])


def _count(words: np.ndarray) -> np.ndarray:
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int64)


@kernel
def _pack(calls: np.ndarray, stretch: np.ndarray, word: int) -> float:
    """Write one word of everyone's bits, and return the sum of the markers' variances."""
    planes, variance = np.zeros((3, calls.shape[1]), np.uint64), 0.0
    for marker in range(len(calls)):
        place, some, two, called = np.uint64(marker), 0, 0, 0
        for person in range(calls.shape[1]):
            call = calls[marker, person]
            planes[0, person] |= np.uint64(call >= 1) << place
            planes[1, person] |= np.uint64(call == 2) << place
            planes[2, person] |= np.uint64(call >= 0) << place
            some, two, called = some + (call >= 1), two + (call == 2), called + (call >= 0)
        if called:
            variance += (some + 3 * two) / called - ((some + two) / called) ** 2
    for person in range(calls.shape[1]):
        for plane in range(3):
            stretch[person, plane, word] = planes[plane, person]
    return variance


@inlined
def _distance(bits: np.ndarray, stretch: int, one: int, other: int) -> int:
    """Return Σ(x − y)² over the calls of one stretch that both people have."""
    total = 0
    for w in range(_WORDS):
        both = bits[stretch, one, 2, w] & bits[stretch, other, 2, w]
        some = (bits[stretch, one, 0, w] ^ bits[stretch, other, 0, w]) & both
        two = (bits[stretch, one, 1, w] ^ bits[stretch, other, 1, w]) & both
        total += popcount(some ^ two) + 4 * popcount(some & two)
    return total


@kernel
def _close_pairs(
    bits: np.ndarray, limits: np.ndarray, first: int, last: int, least_other: int
) -> np.ndarray:
    """Return the pairs whose distance stays within both people's limits after every stretch."""
    pairs, count = np.empty(((last - first) * bits.shape[1], 2), np.int64), 0
    for other in range(max(first + 1, least_other), bits.shape[1]):
        for one in range(first, min(last, other)):
            distance = 0
            for stretch in range(len(bits)):
                distance += _distance(bits, stretch, one, other)
                if distance > min(limits[stretch, one], limits[stretch, other]):
                    break
            else:
                pairs[count, 0], pairs[count, 1], count = one, other, count + 1
    return pairs[:count].copy()


@kernel
def _kinship(bits: np.ndarray, pairs: np.ndarray, variance: float) -> np.ndarray:
    """Return each pair's φ, from the calls that both have. A `variance` replaces heterozygosity."""
    out = np.empty(len(pairs))
    for k in range(len(pairs)):
        one, other = pairs[k, 0], pairs[k, 1]
        distance = shared = ones = others = 0
        for stretch in range(len(bits)):
            distance += _distance(bits, stretch, one, other)
            for w in range(bits.shape[3]):
                both = bits[stretch, one, 2, w] & bits[stretch, other, 2, w]
                shared += popcount(both)
                ones += popcount((bits[stretch, one, 0, w] ^ bits[stretch, one, 1, w]) & both)
                others += popcount((bits[stretch, other, 0, w] ^ bits[stretch, other, 1, w]) & both)
        out[k] = 0.5 - distance / (4 * (variance * shared if variance else min(ones, others)))
    return out
