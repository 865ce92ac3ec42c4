"""Vector primitives, written as LLVM IR that lowers to AVX-512, AVX2 or NEON.

Arrays are two-dimensional with contiguous rows, and a place in one is `(array, row, column)`.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from crosspgs.linalg.jit import CPU_FEATURES

TILE = 4  # `dot_tile` multiplies this many rows by this many rows.
STRIPE = 256  # People in 64 packed bytes, which `expand` unpacks at once.

_BYTES = 64 if "avx512bw" in CPU_FEATURES else 32 if "avx2" in CPU_FEATURES else 16
# With 16 vector registers, a tile is done in two halves so that its sums stay in registers.
_ROWS_AT_ONCE = 2 if "sse2" in CPU_FEATURES and _BYTES < 64 else TILE
_HAS_VNNI = bool(CPU_FEATURES & {"avx512vnni", "avxvnni"}) and _BYTES > 16
# Without VNNI, half the work of a product of bytes is widening it. Products with whole calls
# (0, 1 or 2) are so small that this many of them can be added up in 16 bits first.
NARROW_RUN = 64
CAN_NARROW = _BYTES > 16 and not _HAS_VNNI
RADIX = 126  # Of two whole calls in one byte: see `dot_pairs`.
# AMD's processors before Zen 3 have the instruction, but take hundreds of cycles over it.
CAN_GATHER_BITS = "bmi2" in CPU_FEATURES and ("sse4a" not in CPU_FEATURES or "vaes" in CPU_FEATURES)
_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_CHARS, _SHORTS, _INTS = (
    ir.VectorType(kind, 8 * _BYTES // kind.width) for kind in (_I8, _I16, _I32)
)
_DOUBLES = ir.VectorType(ir.DoubleType(), _BYTES // 8)


class _Emitter:
    """Shorthand for the IR that the primitives share."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def address(self, kind: Any, array: Any, row: Any, column: Any) -> Any:
        view = self.context.make_array(kind)(self.context, self.builder, array)
        return cgutils.get_item_pointer(self.context, self.builder, kind, view, [row, column])

    def n_rows(self, kind: Any, array: Any) -> Any:
        shape = self.context.make_array(kind)(self.context, self.builder, array).shape
        return self.builder.extract_value(shape, 0)

    def rows(self, kind: Any, array: Any, first: Any, count: int, column: Any) -> list[Any]:
        """Return the addresses in `count` rows from `first`. Past the last row, it is repeated."""
        last = self.builder.sub(self.n_rows(kind, array), _I64(1))
        wanted = (self.builder.add(first, _I64(offset)) for offset in range(count))
        rows = (self.call("llvm.smin.i64", _I64, row, last) for row in wanted)
        return [self.address(kind, array, row, column) for row in rows]

    def load(self, pointer: Any, offset: Any, vector: Any) -> Any:
        place = self.builder.gep(pointer, [offset])
        return self.builder.load(self.builder.bitcast(place, vector.as_pointer()), align=1)

    def store(self, value: Any, pointer: Any, offset: Any) -> None:
        place = self.builder.gep(pointer, [offset])
        self.builder.store(value, self.builder.bitcast(place, value.type.as_pointer()), align=1)

    def pick(self, vector: Any, lanes: list[int]) -> Any:
        order = ir.Constant(ir.VectorType(_I32, len(lanes)), lanes)
        return self.builder.shuffle_vector(vector, vector, order)

    def look_up(self, codes: Any, values: list[Any]) -> Any:
        """Return in each lane the one of four `values` that its lowest two bits name."""
        build, lanes = self.builder, codes.type.count
        if codes.type == _CHARS and _BYTES > 16:
            table = ir.Constant(ir.VectorType(_I8, 4), None)
            for code, value in enumerate(values):
                table = build.insert_element(table, value, _I32(code))
            name = "avx2.pshuf.b" if _BYTES == 32 else "avx512.pshuf.b.512"
            table, mask = self.pick(table, [0, 1, 2, 3] * (lanes // 4)), self.splat(_I8(3), lanes)
            return self.call(f"llvm.x86.{name}", _CHARS, table, build.and_(codes, mask))
        element, zero = codes.type.element, ir.Constant(codes.type, None)
        low, high = (
            build.icmp_unsigned("!=", build.and_(codes, self.splat(element(bit), lanes)), zero)
            for bit in (1, 2)
        )
        none, one, two, missing = (self.splat(value, lanes) for value in values)
        return build.select(high, build.select(low, missing, two), build.select(low, one, none))

    def splat(self, value: Any, lanes: int) -> Any:
        single = ir.Constant(ir.VectorType(value.type, 1), None)
        return self.pick(self.builder.insert_element(single, value, _I32(0)), [0] * lanes)

    def call(self, name: str, returns: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments)

    def add(self, left: Any, right: Any) -> Any:
        exact = isinstance(left.type.element, ir.IntType)
        return (self.builder.add if exact else self.builder.fadd)(left, right)

    def multiply_add(self, total: Any, left: Any, right: Any) -> Any:
        """Add products to `total`: of doubles, or of bytes (left in 0..127), 2 or 4 a lane."""
        build, sums = self.builder, total.type
        if not isinstance(sums.element, ir.IntType):
            return self.call(f"llvm.fmuladd.v{sums.count}f64", sums, left, right, total)
        if _HAS_VNNI:
            words = build.bitcast(left, sums), build.bitcast(right, sums)
            return self.call(f"llvm.x86.avx512.vpdpbusd.{8 * _BYTES}", sums, total, *words)
        if _BYTES > 16:
            name = "avx2.pmadd.ub.sw" if _BYTES == 32 else "avx512.pmaddubs.w.512"
            paired = self.call(f"llvm.x86.{name}", _SHORTS, left, right)
            return build.add(total, paired if sums == _SHORTS else self.widen(paired))
        wide = ir.VectorType(_I32, _BYTES)
        products = build.mul(build.sext(left, wide), build.sext(right, wide))
        return self.call("llvm.vector.partial.reduce.add.v4i32.v16i32", sums, total, products)

    def widen(self, sums: Any) -> Any:
        """Add neighbouring 16-bit sums into 32 bits. Any other sums stay as they are."""
        if sums.type != _SHORTS:
            return sums
        name = "avx2.pmadd.wd" if _BYTES == 32 else "avx512.pmaddw.d.512"
        return self.call(f"llvm.x86.{name}", _INTS, sums, ir.Constant(_SHORTS, [1] * _SHORTS.count))

    def products(self, kind: Any, steps: tuple[Any, ...], lefts: Any, rights: Any) -> list[Any]:
        """Sum each of `rights(i)` times each of `lefts(i)`, over `range(*steps)`, in registers."""
        build, zero, cells = self.builder, ir.Constant(kind, None), []
        entry = build.block
        with cgutils.for_range_slice(build, *steps) as (i, _):
            loaded = lefts(i)
            for right in rights(i):
                for left in loaded:
                    cells.append(cell := cgutils.alloca_once(build, kind))
                    build.store(self.multiply_add(build.load(cell), left, right), cell)
        with build.goto_block(entry):
            for cell in cells:
                build.store(zero, cell)
        return [build.load(cell) for cell in cells]

    def either(self, is_whole: Any, dtype: Any, emit: Callable[[Any], None]) -> None:
        """Emit code for the type of sums that suits `dtype`, with a branch for whole calls."""
        if dtype != types.int8 or not CAN_NARROW:
            emit(_INTS if dtype == types.int8 else _DOUBLES)
            return
        with self.builder.if_else(is_whole) as branches:
            for branch, kind in zip(branches, (_SHORTS, _INTS), strict=True):
                with branch:
                    emit(kind)

    def as_doubles(self, vector: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), vector.type.count)
        return vector if vector.type == doubles else self.builder.sitofp(vector, doubles)

    def add_totals(self, vectors: list[Any], target: Any) -> None:
        """Add the sum of each vector's lanes to one of the doubles at `target`."""
        totals = self.as_doubles(self.totals([self.widen(vector) for vector in vectors]))
        self.store(self.add(self.load(target, _I64(0), totals.type), totals), target, _I64(0))

    def totals(self, vectors: list[Any]) -> Any:
        """Return the sum of each vector's lanes, as one vector, by folding pairs together."""
        wanted = len(vectors)
        while len(vectors) > 1 or vectors[0].type.count > wanted:
            lanes = vectors[0].type.count
            if len(vectors) == 1:
                halves = [self.pick(vectors[0], list(range(odd, lanes, 2))) for odd in (0, 1)]
                vectors = [self.add(*halves)]
                continue
            step = 2 if lanes * len(vectors) > wanted else 1
            orders = [list(range(odd, 2 * lanes, step)) for odd in range(step)]
            masks = [ir.Constant(ir.VectorType(_I32, len(order)), order) for order in orders]
            pairs = zip(vectors[::2], vectors[1::2], strict=True)
            parts = [[self.builder.shuffle_vector(a, b, mask) for mask in masks] for a, b in pairs]
            vectors = [self.add(*part) if step == 2 else part[0] for part in parts]
        return vectors[0]


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    """Count the set bits of a 64-bit word."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def gather_bits(typing: Any, word: Any, mask: Any) -> Any:
    """Move a word's bits under a mask to its low end. Only for processors that CAN_GATHER_BITS."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _Emitter(context, builder).call("llvm.x86.bmi.pext.64", _I64, *args)

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def prefetch(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Start loading the cache line at a place that is needed soon."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit = _Emitter(context, builder)
        place = builder.bitcast(emit.address(array, *args), _I8.as_pointer())
        emit.call("llvm.prefetch.p0", ir.VoidType(), place, _I32(0), _I32(2), _I32(1))

    return types.void(array, types.intp, types.intp), generate


@intrinsic
def expand(
    typing: Any, data: Any, row: Any, item: Any, out: Any, line: Any, at: Any, unit: Any, fill: Any
) -> Any:
    """Unpack a stripe: codes 0, 1, 2 and 3 become 0, `unit`, 2 `unit` and `fill`.

    Bits `2s, 2s + 1` of byte `b` land at `64s + b`, which needs no shuffle.
    """

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit = _Emitter(context, builder)
        target = emit.address(out, *args[3:6])
        lanes = _BYTES * 8 // out.dtype.bitwidth
        one, wide = args[6], ir.VectorType(ir.IntType(out.dtype.bitwidth), lanes)
        two = builder.add(one, one) if out.dtype == types.int8 else builder.fadd(one, one)
        source = builder.bitcast(emit.address(data, *args[:3]), _I8.as_pointer())
        for first in range(0, 64, lanes):
            codes = emit.load(source, _I64(first), ir.VectorType(_I8, lanes))
            codes = builder.zext(codes, wide)
            for shift in range(4):
                shifted = builder.lshr(codes, ir.Constant(wide, [2 * shift] * lanes))
                value = emit.look_up(shifted, [one.type(0), one, two, args[7]])
                emit.store(value, target, _I64(64 * shift + first))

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
        emit, size = _Emitter(context, builder), args[4]
        vector = _CHARS if tile.dtype == types.int8 else _DOUBLES
        lefts = [emit.address(tile, args[0], _I64(a), _I64(0)) for a in range(TILE)]

        def multiply(kind: Any, part: int) -> None:
            row = builder.add(args[2], _I64(part))
            rights = emit.rows(columns, args[1], row, _ROWS_AT_ONCE, args[3])
            target = emit.address(out, args[6], _I64(part), _I64(0))
            run = _I64(NARROW_RUN * _BYTES) if kind == _SHORTS else size
            wanted = builder.icmp_signed("<", row, emit.n_rows(columns, args[1]))
            end = builder.select(wanted, size, _I64(0))
            with cgutils.for_range_slice(builder, _I64(0), end, run) as (start, _):
                stop = emit.call("llvm.smin.i64", _I64, builder.add(start, run), size)
                sums = emit.products(
                    kind,
                    (start, stop, _I64(vector.count)),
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
        emit = _Emitter(context, builder)
        calls = [emit.address(tile, args[0], _I64(a), _I64(0)) for a in range(TILE)]
        divide = "llvm.x86.avx2.pmulhu.w" if _BYTES == 32 else "llvm.x86.avx512.pmulhu.w.512"
        zero, radix, inverse = (
            emit.splat(_I16(value), _SHORTS.count) for value in (0, RADIX, 2**16 // RADIX + 1)
        )

        def multiply(b: int, pairs: Any) -> None:
            cells = [cgutils.alloca_once_value(builder, zero) for _ in range(2 * TILE)]
            with cgutils.for_range_slice(builder, _I64(0), args[4], _I64(STRIPE)) as (start, _):
                sums = emit.products(
                    _SHORTS,
                    (_I64(0), _I64(STRIPE), _I64(_BYTES)),
                    lambda i: [emit.load(pairs, builder.add(start, i), _CHARS)],
                    lambda i: (emit.load(row, builder.add(start, i), _CHARS) for row in calls),
                )
                sums += [emit.call(divide, _SHORTS, each, inverse) for each in sums]
                for cell, each in zip(cells, sums, strict=True):
                    builder.store(builder.add(builder.load(cell), each), cell)
            totals = [builder.load(cell) for cell in cells]
            highs = totals[TILE:]
            lows = [builder.sub(totals[a], builder.mul(highs[a], radix)) for a in range(TILE)]
            emit.add_totals(lows + highs, emit.address(out, args[5], _I64(2 * b), _I64(0)))

        if CAN_NARROW:
            for b, pairs in enumerate(emit.rows(columns, args[1], args[2], TILE, args[3])):
                multiply(b, pairs)

    return types.void(tile, columns, types.intp, types.intp, types.intp, out), generate


@intrinsic
def interleave(typing: Any, rows: Any, at: Any, out: Any, line: Any) -> Any:
    """Write the stripe `at` of four `rows` of bytes to `out[line]`, a person's four together."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit = _Emitter(context, builder)
        sources = [emit.address(rows, args[0], _I64(a), args[1]) for a in range(4)]
        target = emit.address(out, args[2], args[3], _I64(0))

        def zipped(left: Any, right: Any) -> Any:
            lanes = left.type.count
            order = [lane + side for lane in range(lanes) for side in (0, lanes)]
            mask = ir.Constant(ir.VectorType(_I32, 2 * lanes), order)
            pairs = ir.VectorType(ir.IntType(2 * left.type.element.width), lanes)
            return builder.bitcast(builder.shuffle_vector(left, right, mask), pairs)

        for first in range(0, STRIPE, _BYTES):
            a, b, c, d = (emit.load(source, _I64(first), _CHARS) for source in sources)
            emit.store(zipped(zipped(a, b), zipped(c, d)), target, _I64(4 * first))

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
        emit, in_bytes = _Emitter(context, builder), tile.dtype == types.int8
        vector, item, width = (_CHARS, _I32, 4) if in_bytes else (_DOUBLES, ir.DoubleType(), 1)
        lanes = vector.count // width
        rights = emit.rows(factors, args[1], args[3], 2, _I64(0))
        scales = [builder.load(step) for step in emit.rows(steps, args[2], args[3], 2, _I64(0))]
        targets = emit.rows(out, args[5], args[3], 2, args[6])
        second = builder.icmp_signed("<", builder.add(args[3], _I64(1)), emit.n_rows(out, args[5]))
        scales[1] = builder.select(second, scales[1], scales[1].type(0))

        def factor(right: Any, row: Any) -> Any:
            value = emit.load(right, builder.mul(row, _I64(width)), item)
            return builder.bitcast(emit.splat(value, lanes), vector)

        def multiply(kind: Any) -> None:
            with cgutils.for_range_slice(builder, _I64(0), _I64(STRIPE), _I64(4 * lanes)) as (i, _):
                places = [builder.add(i, _I64(step * lanes)) for step in range(4)]
                columns = [builder.mul(place, _I64(width)) for place in places]
                sums = emit.products(
                    kind,
                    (_I64(0), emit.n_rows(tile, args[0]), _I64(1)),
                    lambda row: [
                        emit.load(emit.address(tile, args[0], row, column), _I64(0), vector)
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
