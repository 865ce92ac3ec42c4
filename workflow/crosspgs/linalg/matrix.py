"""Some people at some variants, behind the operations that every method needs."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from crosspgs.core.threads import SERIAL, Workers
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.linalg import kernels
from crosspgs.linalg.emitter import CAN_NARROW
from crosspgs.linalg.jit import aligned_zeros
from crosspgs.linalg.kernels import DEPTH
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.rows import BYTE_UNIT
from crosspgs.linalg.simd import STRIPE
from crosspgs.linalg.store import RowStore

DEFAULT_MEMORY = 2 << 30  # Bytes of packed genotypes to hold; larger matrices are streamed.
UNSCALED = np.empty(0, np.float32)
_STREAM_BYTES = 8 << 20
_COLUMNS_AT_ONCE = 128  # Their current stretch of people stays in the second-level cache.


class GenotypeMatrix:
    """The matrix X of ALT counts, with missing calls filled in: X'R, Xβ and Gram blocks.

    Hard calls and dosages, held in memory or streamed from the file, look the same from here.
    Vectors over people are in the layout's slots, and variants are numbered within the matrix.
    `fills` defaults to each variant's mean.
    """

    def __init__(
        self,
        genotypes: Genotypes,
        layout: Layout,
        variants: np.ndarray | None = None,
        *,
        fills: np.ndarray | None = None,
        workers: Workers = SERIAL,
        memory: int = DEFAULT_MEMORY,
    ) -> None:
        self.genotypes, self.layout, self.workers = genotypes, layout, workers
        self.variants = np.arange(genotypes.n_variants) if variants is None else variants
        self._store = RowStore(genotypes, layout, self.variants, workers, memory)
        row_bytes = layout.allocate(1, genotypes.has_dosages and not self.is_held).nbytes
        self._block = max(16, _STREAM_BYTES // row_bytes // 16 * 16)
        # Each is groups × variants.
        self.missing, self.sums, self.squares, self._rounding = self._store.tallies
        self.called = layout.sizes[:, None] - self.missing
        self._has_gaps = self.missing.sum(axis=0) > 0
        self.means = self.sums.sum(0) / np.maximum(self.called.sum(0), 1)
        self.fills = self.means if fills is None else fills

    def __len__(self) -> int:
        return len(self.variants)

    @property
    def is_held(self) -> bool:
        """Whether all the variants are in memory."""
        return self._store.is_complete

    def hold(self, variants: np.ndarray) -> None:
        """Keep as many of these distinct variants in memory as fit, in place of any others."""
        self._store.hold(variants)

    def load(self, variants: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the `data`, `rows` and `fills` that the kernels take, read once for many uses."""
        data, rows = self._store.fetch(variants, self.workers)
        return data, rows, self.fills[variants]

    def moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return Σx and ‖x − mean‖ within each group, and ‖x − x in bytes‖ within each group."""
        sums = self.sums + self.missing * self.fills
        squares = self.squares + self.missing * self.fills**2
        spread = np.sqrt(np.maximum(squares - sums**2 / self.layout.sizes[:, None], 0))
        fill_error = self.fills - np.floor(self.fills * BYTE_UNIT + 0.5) / BYTE_UNIT
        return sums, spread, np.sqrt(self._rounding + self.missing * fill_error**2)

    def correlate(
        self,
        columns: np.ndarray,
        variants: np.ndarray | None = None,
        *,
        start: int = 0,
        scales: np.ndarray = UNSCALED,
    ) -> np.ndarray:
        """Return X'R, as K × variants, for `columns` of K × slots from `start` on.

        Bytes (int8) are several times faster than doubles, and give the exact product with X
        rounded to multiples of 1 / BYTE_UNIT. `scales` (float32, from 0 to 1) multiply each
        person's genotypes, which are then rounded in that way for doubles too.
        """
        variants = np.arange(len(self)) if variants is None else variants
        if columns.dtype != np.int8 and not len(scales) and self.is_whole(variants):
            return self.correlate_digits(columns, variants, start=start, digits=4)
        return self._multiply(columns, variants, start, scales)

    def _multiply(
        self,
        columns: np.ndarray,
        variants: np.ndarray,
        start: int,
        scales: np.ndarray,
        sides: int = 1,
    ) -> np.ndarray:
        """Share the variants out among the workers, for columns that give `sides` products each."""
        out = np.empty((sides * len(columns), len(variants)))
        unit = BYTE_UNIT if columns.dtype == np.int8 or len(scales) else 1

        def multiply(part: slice) -> None:
            packed = self._packed(variants[part])
            sums = np.zeros((len(out), part.stop - part.start))
            for first in range(0, len(columns), _COLUMNS_AT_ONCE):
                some = columns[first : first + _COLUMNS_AT_ONCE]
                own = sums[sides * first : sides * (first + len(some))]
                kernels.correlate(*packed, some, start, scales, own)
            np.divide(sums, unit, out=out[:, part])

        self.workers.split(multiply, len(variants), grain=16, most=min(self._block, 4096))
        return out

    def correlate_digits(
        self, columns: np.ndarray, variants: np.ndarray, *, digits: int, start: int = 0
    ) -> np.ndarray:
        """Return X'R, with X rounded to bytes and R to `digits` bytes.

        Each byte adds over two decimal digits, and four take under half the time of doubles.
        """
        rest = np.array(columns)
        counts = aligned_zeros((digits * len(rest), rest.shape[1]), np.int8)
        steps = np.array([kernels.to_bytes(rest, out) for out in np.split(counts, digits)])
        products = self.correlate(counts, variants, start=start).reshape(digits, len(rest), -1)
        return np.einsum("dk,dkj->kj", steps, products)

    def combine(
        self,
        effects: np.ndarray,
        variants: np.ndarray | None = None,
        out: np.ndarray | None = None,
        span: slice = slice(None),
    ) -> np.ndarray:
        """Return Xβ, as K × slots, for `effects` of K × variants; or add its `span` to `out`."""
        variants = np.arange(len(self)) if variants is None else variants
        scores = self.layout.zeros(len(effects)) if out is None else out
        for chosen in self._batches(np.flatnonzero(effects.any(axis=0))):
            own = np.ascontiguousarray(effects[:, chosen], float)
            self._add_scores(kernels.combine, variants[chosen], (own,), scores, span)
        return scores

    def combine_bytes(
        self,
        effects: np.ndarray,
        variants: np.ndarray,
        out: np.ndarray,
        digits: int = 1,
        span: slice = slice(None),
    ) -> np.ndarray:
        """Add Xβ to `out`, with X rounded to bytes and β to `digits` bytes. Return β as rounded.

        That is several times faster than `combine`. Each byte adds over two decimal digits.
        """
        rounded = effects.copy()
        for chosen in self._batches(np.flatnonzero(effects.any(axis=0))):
            rest = np.zeros((len(effects), -(-len(chosen) // DEPTH) * DEPTH))
            rest[:, : len(chosen)] = effects[:, chosen]
            counts = np.empty((digits, rest.size // DEPTH, DEPTH), np.int8)
            steps = np.array([kernels.to_bytes(rest.reshape(-1, DEPTH), each) for each in counts])
            rounded[:, chosen] -= rest[:, : len(chosen)]
            by_run = tuple(
                each.reshape(digits, len(effects), rest.shape[1] // DEPTH, -1).swapaxes(1, 2).copy()
                for each in (counts, steps)
            )
            self._add_scores(kernels.combine_bytes, variants[chosen], by_run, out, span)
        return rounded

    def unpack(self, variants: np.ndarray) -> np.ndarray:
        """Return a few variants × slots, as doubles."""
        out = self.layout.zeros(len(variants))
        kernels.unpack(*self._packed(variants), 0, UNSCALED, out)
        return out

    def unpack_stripes(self, variants: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return a few variants × the slots of some stripes, as bytes."""
        packed, out = (
            self._packed(variants),
            np.empty((len(starts), len(variants), STRIPE), np.int8),
        )
        for start, stripe in zip(starts, out, strict=True):
            kernels.unpack(*packed, start, UNSCALED, stripe)
        return np.hstack(list(out))

    def gram(
        self, left: np.ndarray, right: np.ndarray, span: slice, scales: np.ndarray = UNSCALED
    ) -> np.ndarray:
        """Return X'X over a span of slots, as left × right, with X scaled and rounded to bytes.

        Unscaled, that is exact for hard calls with none missing.
        """
        width = span.stop - span.start
        if CAN_NARROW and not len(scales) and self._is_exact(np.append(left, right)):
            pairs = aligned_zeros((-(-len(left) // 2), width), np.int8)
            kernels.unpack_pairs(*self._packed(left)[:2], span.start, pairs)
            return self._multiply(pairs, right, span.start, scales, sides=2)[: len(left)]
        columns = aligned_zeros((len(left), width), np.int8)
        kernels.unpack(*self._packed(left), span.start, scales, columns)
        return self.correlate(columns, right, start=span.start, scales=scales) / BYTE_UNIT

    def sum_missing(self, values: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Add to `out` (slots × K) the sum of `values` (K × variants) where a call is missing."""

        def add(inputs: tuple[np.ndarray, np.ndarray, np.ndarray], part: slice) -> None:
            kernels.sum_missing(*inputs, part.start, part.stop, out)

        for chosen in self._batches(np.flatnonzero(self.missing.any(axis=0))):
            inputs = (*self._packed(chosen)[:2], np.ascontiguousarray(values[:, chosen].T, float))
            self.workers.split(partial(add, inputs), self.layout.width, grain=STRIPE)
        return out

    def words(self) -> np.ndarray:
        """Return the hard calls of a matrix held in memory, 32 people to a word."""
        assert self.is_held
        return self._store.data.view(np.uint64)

    def _add_scores(
        self,
        kernel: Callable[..., None],
        variants: np.ndarray,
        effects: tuple[np.ndarray, ...],
        out: np.ndarray,
        span: slice,
    ) -> None:
        """Share a span's people out among the workers, for one of the kernels of Xβ."""
        first, stop, _ = span.indices(self.layout.width)
        inputs = *self._packed(variants), *effects

        def add(part: slice) -> None:
            kernel(*inputs, first + part.start, first + part.stop, out)

        # Waking another thread costs as much as a few hundred thousand genotypes.
        grain = STRIPE * (1 + 2000 // (len(variants) * (len(out) + 3)))
        self.workers.split(add, stop - first, grain=grain)

    def is_whole(self, variants: np.ndarray) -> bool:
        """Tell whether there are enough variants to repay splitting doubles, all exact as bytes."""
        return len(variants) >= 200 and self._is_exact(variants)

    def _is_exact(self, variants: np.ndarray) -> bool:
        return not self.genotypes.has_dosages and not self._has_gaps[variants].any()

    def _batches(self, positions: np.ndarray) -> Iterator[np.ndarray]:
        step = 8 * self._block
        return (positions[start : start + step] for start in range(0, len(positions), step))

    def _packed(self, variants: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        data, rows, fills = self.load(variants)
        # Where nobody needs it, a whole number as the fill makes the kernels quicker.
        return data, rows, np.where(self._has_gaps[variants], fills, 0.0)
