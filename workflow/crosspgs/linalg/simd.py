"""Vector primitives, written as LLVM IR that lowers to AVX-512, AVX2 or NEON.

Arrays are two-dimensional with contiguous rows, and a place in one is `(array, row, column)`.
"""

from functools import partial
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from crosspgs.linalg.emitter import (
    BYTES,
    CAN_NARROW,
    CHARS,
    DOUBLES,
    I8,
    I16,
    I32,
    I64,
    SHORTS,
    Emitter,
)
from crosspgs.linalg.jit import CPU_FEATURES

TILE = 4  # `dot_tile` multiplies this many rows by this many rows.
STRIPE = 256  # People in 64 packed bytes, which `expand` unpacks at once.
# Products with whole calls (0, 1 or 2) are so small that this many can be added up in 16 bits.
NARROW_RUN = 64
RADIX = 126  # Of two whole calls in one byte: see `dot_pairs`.
# With 16 vector registers, a tile is done in two halves so that its sums stay in registers.
_ROWS_AT_ONCE = 2 if "sse2" in CPU_FEATURES and BYTES < 64 else TILE


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    """Count the set bits of a 64-bit word."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def gather_bits(typing: Any, word: Any, mask: Any) -> Any:
    """Move a word's bits under a mask to its low end. Only for processors that CAN_GATHER_BITS."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return Emitter(context, builder).call("llvm.x86.bmi.pext.64", I64, *args)

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def prefetch(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Start loading the cache line at a place that is needed soon."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit = Emitter(context, builder)
        place = builder.bitcast(emit.address(array, *args), I8.as_pointer())
        emit.call("llvm.prefetch.p0", ir.VoidType(), place, I32(0), I32(2), I32(1))

    return types.void(array, types.intp, types.intp), generate


@intrinsic
def expand(
    typing: Any, data: Any, row: Any, item: Any, out: Any, line: Any, at: Any, unit: Any, fill: Any
) -> Any:
    """Unpack a stripe: codes 0, 1, 2 and 3 become 0, `unit`, 2 `unit` and `fill`.

    Bits `2s, 2s + 1` of byte `b` land at `64s + b`, which needs no shuffle.
    """

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit = Emitter(context, builder)
        target = emit.address(out, *args[3:6])
        lanes = BYTES * 8 // out.dtype.bitwidth
        one, wide = args[6], ir.VectorType(ir.IntType(out.dtype.bitwidth), lanes)
        two = builder.add(one, one) if out.dtype == types.int8 else builder.fadd(one, one)
        source = builder.bitcast(emit.address(data, *args[:3]), I8.as_pointer())
        for first in range(0, 64, lanes):
            codes = emit.load(source, I64(first), ir.VectorType(I8, lanes))
            codes = builder.zext(codes, wide)
            for shift in range(4):
                shifted = builder.lshr(codes, ir.Constant(wide, [2 * shift] * lanes))
                value = emit.look_up(shifted, [one.type(0), one, two, args[7]])
                emit.store(value, target, I64(64 * shift + first))

    index = types.intp
    return types.void(data, index, index, out, index, index, out.dtype, out.dtype), generate


@intrinsic
def dot_tile(
    typing: Any, tile: Any, columns: Any, first: Any, at: Any, size: Any, is_whole: Any, out: Any
) -> Any:
    """Add `tile[a, :size] · columns[first + b, at : at + size]` to `out[b, a]`, for a, b < TILE.

    Doubles or bytes; byte products are exact. `is_whole` promises a tile of only 0, 1 and 2.
    Rows of `out` past the last of `columns` mean nothing.
    """

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit, size = Emitter(context, builder), args[4]
        vector = CHARS if tile.dtype == types.int8 else DOUBLES
        lefts = [emit.address(tile, args[0], I64(a), I64(0)) for a in range(TILE)]

        def multiply(kind: Any, part: int) -> None:
            row = builder.add(args[2], I64(part))
            rights = emit.rows(columns, args[1], row, _ROWS_AT_ONCE, args[3])
            target = emit.address(out, args[6], I64(part), I64(0))
            run = I64(NARROW_RUN * BYTES) if kind == SHORTS else size
            wanted = builder.icmp_signed("<", row, emit.n_rows(columns, args[1]))
            end = builder.select(wanted, size, I64(0))
            with cgutils.for_range_slice(builder, I64(0), end, run) as (start, _):
                stop = emit.call("llvm.smin.i64", I64, builder.add(start, run), size)
                sums = emit.products(
                    kind,
                    (start, stop, I64(vector.count)),
                    lambda i: [emit.load(left, i, vector) for left in lefts],
                    lambda i: (emit.load(right, i, vector) for right in rights),
                )
                emit.add_totals(sums, target)

        for part in range(0, TILE, _ROWS_AT_ONCE):
            emit.either(args[5], tile.dtype, partial(multiply, part=part))

    index = types.intp
    return types.void(tile, columns, index, index, index, types.boolean, out), generate


@intrinsic
def dot_pairs(
    typing: Any, tile: Any, columns: Any, first: Any, at: Any, size: Any, out: Any
) -> Any:
    """Do as `dot_tile` for whole calls, of which each byte of `columns` holds u + RADIX × v.

    `out[2b]` gets the products with u, and `out[2b + 1]` those with v. Over one stripe, a lane's
    products with u stay below the radix, so a division tells the two apart. Only for processors
    that CAN_NARROW, and for at most NARROW_RUN vectors.
    """

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit = Emitter(context, builder)
        calls = [emit.address(tile, args[0], I64(a), I64(0)) for a in range(TILE)]
        divide = "llvm.x86.avx2.pmulhu.w" if BYTES == 32 else "llvm.x86.avx512.pmulhu.w.512"
        zero, radix, inverse = (
            emit.splat(I16(value), SHORTS.count) for value in (0, RADIX, 2**16 // RADIX + 1)
        )

        def multiply(b: int, pairs: Any) -> None:
            cells = [cgutils.alloca_once_value(builder, zero) for _ in range(2 * TILE)]
            with cgutils.for_range_slice(builder, I64(0), args[4], I64(STRIPE)) as (start, _):
                sums = emit.products(
                    SHORTS,
                    (I64(0), I64(STRIPE), I64(BYTES)),
                    lambda i: [emit.load(pairs, builder.add(start, i), CHARS)],
                    lambda i: (emit.load(row, builder.add(start, i), CHARS) for row in calls),
                )
                sums += [emit.call(divide, SHORTS, each, inverse) for each in sums]
                for cell, each in zip(cells, sums, strict=True):
                    builder.store(builder.add(builder.load(cell), each), cell)
            totals = [builder.load(cell) for cell in cells]
            highs = totals[TILE:]
            lows = [builder.sub(totals[a], builder.mul(highs[a], radix)) for a in range(TILE)]
            emit.add_totals(lows + highs, emit.address(out, args[5], I64(2 * b), I64(0)))

        if CAN_NARROW:
            for b, pairs in enumerate(emit.rows(columns, args[1], args[2], TILE, args[3])):
                multiply(b, pairs)

    return types.void(tile, columns, types.intp, types.intp, types.intp, out), generate


@intrinsic
def interleave(typing: Any, rows: Any, at: Any, out: Any, line: Any) -> Any:
    """Write the stripe `at` of four `rows` of bytes to `out[line]`, a person's four together."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit = Emitter(context, builder)
        sources = [emit.address(rows, args[0], I64(a), args[1]) for a in range(4)]
        target = emit.address(out, args[2], args[3], I64(0))
        for first in range(0, STRIPE, BYTES):
            a, b, c, d = (emit.load(source, I64(first), CHARS) for source in sources)
            fours = emit.zipped(emit.zipped(a, b), emit.zipped(c, d))
            emit.store(fours, target, I64(4 * first))

    return types.void(rows, types.intp, out, types.intp), generate


@intrinsic
def add_tile(
    typing: Any, tile: Any, factors: Any, steps: Any, first: Any, is_whole: Any, out: Any, at: Any
) -> Any:
    """Add `steps[k] × factors[k] @ tile` to `out[k, at : at + STRIPE]`, for two k from `first`.

    The tile has a row of doubles for each factor, or a row of interleaved bytes for each four.
    `is_whole` promises at most NARROW_RUN such rows, of only 0, 1 and 2.
    """

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit, in_bytes = Emitter(context, builder), tile.dtype == types.int8
        vector, item, width = (CHARS, I32, 4) if in_bytes else (DOUBLES, ir.DoubleType(), 1)
        lanes = vector.count // width
        rights = emit.rows(factors, args[1], args[3], 2, I64(0))
        scales = [builder.load(step) for step in emit.rows(steps, args[2], args[3], 2, I64(0))]
        targets = emit.rows(out, args[5], args[3], 2, args[6])
        second = builder.icmp_signed("<", builder.add(args[3], I64(1)), emit.n_rows(out, args[5]))
        scales[1] = builder.select(second, scales[1], scales[1].type(0))

        def factor(right: Any, row: Any) -> Any:
            value = emit.load(right, builder.mul(row, I64(width)), item)
            return builder.bitcast(emit.splat(value, lanes), vector)

        def multiply(kind: Any) -> None:
            with cgutils.for_range_slice(builder, I64(0), I64(STRIPE), I64(4 * lanes)) as (i, _):
                places = [builder.add(i, I64(step * lanes)) for step in range(4)]
                columns = [builder.mul(place, I64(width)) for place in places]
                sums = emit.products(
                    kind,
                    (I64(0), emit.n_rows(tile, args[0]), I64(1)),
                    lambda row: [
                        emit.load(emit.address(tile, args[0], row, column), I64(0), vector)
                        for column in columns
                    ],
                    lambda row: (factor(right, row) for right in rights),
                )
                cells = product(zip(targets, scales, strict=True), places)
                for ((target, scale), place), total in zip(cells, sums, strict=True):
                    total = emit.as_doubles(emit.widen(total))
                    before = emit.load(target, place, total.type)
                    total = emit.multiply_add(before, total, emit.splat(scale, lanes))
                    emit.store(total, target, place)

        emit.either(args[4], tile.dtype, multiply)

    index = types.intp
    return types.void(tile, factors, steps, index, types.boolean, out, index), generate
