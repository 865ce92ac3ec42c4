"""This processor's vectors, and the LLVM IR that the primitives of `simd.py` are made of."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from crosspgs.linalg.jit import CPU_FEATURES

BYTES = 64 if "avx512bw" in CPU_FEATURES else 32 if "avx2" in CPU_FEATURES else 16
_HAS_VNNI = bool(CPU_FEATURES & {"avx512vnni", "avxvnni"}) and BYTES > 16
# Without VNNI, half the work of a product of bytes is widening it, which small sums can put off.
CAN_NARROW = BYTES > 16 and not _HAS_VNNI
# AMD's processors before Zen 3 have the instruction, but take hundreds of cycles over it.
CAN_GATHER_BITS = "bmi2" in CPU_FEATURES and ("sse4a" not in CPU_FEATURES or "vaes" in CPU_FEATURES)
I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
CHARS, SHORTS, INTS = (ir.VectorType(kind, 8 * BYTES // kind.width) for kind in (I8, I16, I32))
DOUBLES = ir.VectorType(ir.DoubleType(), BYTES // 8)


class Emitter:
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
        last = self.builder.sub(self.n_rows(kind, array), I64(1))
        wanted = (self.builder.add(first, I64(offset)) for offset in range(count))
        rows = (self.call("llvm.smin.i64", I64, row, last) for row in wanted)
        return [self.address(kind, array, row, column) for row in rows]

    def load(self, pointer: Any, offset: Any, vector: Any) -> Any:
        place = self.builder.gep(pointer, [offset])
        return self.builder.load(self.builder.bitcast(place, vector.as_pointer()), align=1)

    def store(self, value: Any, pointer: Any, offset: Any) -> None:
        place = self.builder.gep(pointer, [offset])
        self.builder.store(value, self.builder.bitcast(place, value.type.as_pointer()), align=1)

    def pick(self, vector: Any, lanes: list[int], second: Any = None) -> Any:
        order = ir.Constant(ir.VectorType(I32, len(lanes)), lanes)
        return self.builder.shuffle_vector(vector, second or vector, order)

    def look_up(self, codes: Any, values: list[Any]) -> Any:
        """Return in each lane the one of four `values` that its lowest two bits name."""
        build, lanes = self.builder, codes.type.count
        if codes.type == CHARS and BYTES > 16:
            table = ir.Constant(ir.VectorType(I8, 4), None)
            for code, value in enumerate(values):
                table = build.insert_element(table, value, I32(code))
            table, mask = self.pick(table, [0, 1, 2, 3] * (lanes // 4)), self.splat(I8(3), lanes)
            return self.shuffled(table, build.and_(codes, mask))
        element, zero = codes.type.element, ir.Constant(codes.type, None)
        low, high = (
            build.icmp_unsigned("!=", build.and_(codes, self.splat(element(bit), lanes)), zero)
            for bit in (1, 2)
        )
        none, one, two, missing = (self.splat(value, lanes) for value in values)
        return build.select(high, build.select(low, missing, two), build.select(low, one, none))

    def zipped(self, left: Any, right: Any) -> Any:
        """Join each lane of `left` to one of `right`, as the halves of a lane twice as wide."""
        lanes = left.type.count
        order = [lane + side for lane in range(lanes) for side in (0, lanes)]
        pairs = ir.VectorType(ir.IntType(2 * left.type.element.width), lanes)
        return self.builder.bitcast(self.pick(left, order, right), pairs)

    def shuffled(self, chars: Any, ranks: Any) -> Any:
        """Return in each lane the byte that its rank, 0 to 15, names among its own 16 lanes."""
        if BYTES > 16:
            name = "avx2.pshuf.b" if BYTES == 32 else "avx512.pshuf.b.512"
            return self.call(f"llvm.x86.{name}", CHARS, chars, ranks)
        build, out = self.builder, chars
        for lane in map(I32, range(BYTES)):
            rank = build.zext(build.extract_element(ranks, lane), I64)
            out = build.insert_element(out, build.extract_element(chars, rank), lane)
        return out

    def spread(self, pointer: Any, marks: Any, rest: Any, shift: int = 0) -> Any:
        """Load consecutive bytes, shifted right, into the marked lanes. The others take `rest`.

        Up to a vector's bytes past the last are read.
        """
        build, shifts = self.builder, self.splat(I8(shift), BYTES)
        marked = build.bitcast(marks, ir.VectorType(ir.IntType(1), BYTES))
        if "avx512vbmi2" in CPU_FEATURES:
            listed = build.lshr(self.load(pointer, I64(0), CHARS), shifts)
            return self.call(f"llvm.x86.avx512.mask.expand.v{BYTES}i8", CHARS, listed, rest, marked)
        if BYTES == 16:  # For NEON, LLVM would move the marks one at a time.
            copies = self.pick(build.bitcast(marks, ir.VectorType(I8, 2)), [0] * 8 + [1] * 8)
            bits = ir.Constant(CHARS, [1 << lane % 8 for lane in range(BYTES)])
            marked = build.icmp_unsigned("==", build.and_(copies, bits), bits)
        counts, zero = build.sext(marked, CHARS), ir.Constant(CHARS, None)
        for step in (1, 2, 4, 8):  # Minus the marks so far, within each 16 lanes.
            order = [lane - step if lane % 16 >= step else BYTES for lane in range(BYTES)]
            counts = build.add(counts, self.pick(counts, order, zero))
        pieces = ir.Constant(ir.VectorType(ir.IntType(128), BYTES // 16), None)
        for piece in range(BYTES // 16):
            earlier = build.ctpop(build.and_(marks, marks.type(2 ** (16 * piece) - 1)))
            listed = self.load(pointer, earlier, ir.IntType(128))
            pieces = build.insert_element(pieces, listed, I32(piece))
        ranks = build.and_(build.not_(counts), self.splat(I8(15), BYTES))
        listed = build.lshr(build.bitcast(pieces, CHARS), shifts)
        return build.select(marked, self.shuffled(listed, ranks), rest)

    def splat(self, value: Any, lanes: int) -> Any:
        single = ir.Constant(ir.VectorType(value.type, 1), None)
        return self.pick(self.builder.insert_element(single, value, I32(0)), [0] * lanes)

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
            return self.call(f"llvm.x86.avx512.vpdpbusd.{8 * BYTES}", sums, total, *words)
        if BYTES > 16:
            name = "avx2.pmadd.ub.sw" if BYTES == 32 else "avx512.pmaddubs.w.512"
            paired = self.call(f"llvm.x86.{name}", SHORTS, left, right)
            return build.add(total, paired if sums == SHORTS else self.widen(paired))
        wide = ir.VectorType(I32, BYTES)
        products = build.mul(build.sext(left, wide), build.sext(right, wide))
        return self.call("llvm.vector.partial.reduce.add.v4i32.v16i32", sums, total, products)

    def widen(self, sums: Any) -> Any:
        """Add neighbouring 16-bit sums into 32 bits. Any other sums stay as they are."""
        if sums.type != SHORTS:
            return sums
        name = "avx2.pmadd.wd" if BYTES == 32 else "avx512.pmaddw.d.512"
        return self.call(f"llvm.x86.{name}", INTS, sums, ir.Constant(SHORTS, [1] * SHORTS.count))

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
            emit(INTS if dtype == types.int8 else DOUBLES)
            return
        with self.builder.if_else(is_whole) as branches:
            for branch, kind in zip(branches, (SHORTS, INTS), strict=True):
                with branch:
                    emit(kind)

    def as_doubles(self, vector: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), vector.type.count)
        return vector if vector.type == doubles else self.builder.sitofp(vector, doubles)

    def add_totals(self, vectors: list[Any], target: Any) -> None:
        """Add the sum of each vector's lanes to one of the doubles at `target`."""
        totals = self.as_doubles(self.totals([self.widen(vector) for vector in vectors]))
        self.store(self.add(self.load(target, I64(0), totals.type), totals), target, I64(0))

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
            pairs = zip(vectors[::2], vectors[1::2], strict=True)
            parts = [[self.pick(a, order, b) for order in orders] for a, b in pairs]
            vectors = [self.add(*part) if step == 2 else part[0] for part in parts]
        return vectors[0]
