"""How a variant is held, and how it is unpacked.

Hard calls are a row of bytes, with four calls to each (3 is missing).

Imputed dosages are mostly whole numbers, so they are held as calls and a list of exceptions, in
32-bit words that run on over as many rows of LINE words as they need:

1. The number of exceptions.
2. A RECORD for each stripe: its calls, with 0 for an exception; a bit for each slot that has one;
   and the place of the stripe's first coarse byte.
3. Each exception's coarse byte, which is the high one of its `recoded` dosage.
4. Each exception's fine byte, the low one.

So a product in bytes never reads the fine ones, and unpacking has no branch to mispredict.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from crosspgs.io.genotypes.dosages import DOSAGE_UNIT
from crosspgs.linalg.emitter import BYTES, CHARS, I8, I16, I32, I64, Emitter
from crosspgs.linalg.jit import inlined
from crosspgs.linalg.simd import STRIPE, expand, prefetch

BYTE_UNIT = 63  # One allele as a byte. Two still fit a signed byte.
LINE = 16  # Words in a cache line, which is also a stripe of calls.
MARKS, PLACE, RECORD = LINE, LINE + 8, LINE + 9  # Words into a record, and its length.
_USUAL_WORDS = 8  # Of coarse bytes in a stripe.
_STEP, _MARGIN = DOSAGE_UNIT // BYTE_UNIT, 256
_CALLS_AND_GAP = (0, DOSAGE_UNIT, 2 * DOSAGE_UNIT, 2 * DOSAGE_UNIT + 1)


@register_jitable
def as_byte(dosage: Any) -> Any:
    """Round a 16-bit dosage to steps of 1 / BYTE_UNIT."""
    return np.int32(dosage * BYTE_UNIT + DOSAGE_UNIT // 2) >> np.int32(14)


@register_jitable
def recoded(dosage: Any) -> Any:
    """Return 16 bits: seven of a dosage as a byte, and nine of what that leaves over."""
    return dosage + (512 - _STEP) * as_byte(dosage) + _MARGIN


@inlined
def unpack_row(
    data: np.ndarray,
    row: int,
    fill: float,
    start: int,
    size: int,
    out: np.ndarray,
    line: int,
    is_whole: bool = False,
) -> None:
    """Write people `start` to `start + size` of one variant to `out[line]`, as doubles or bytes.

    Bytes count alleles if `is_whole`, and otherwise steps of 1 / BYTE_UNIT.
    """
    unit, half = (1 if is_whole else BYTE_UNIT, 0.5) if out.itemsize == 1 else (1, 0.0)
    first, missing = start >> 8, fill * unit + half
    for stripe in range(size >> 8):
        at, record = STRIPE * stripe, 1 + RECORD * (first + stripe)
        if data.itemsize == 1:
            expand(data, row, 64 * (first + stripe), out, line, at, unit, missing)
        else:
            _expand_record(data, row, record, out, line, at, missing)
    if data.itemsize > 1 and out.itemsize > 1 and fill != 0:
        for i in range(size):
            out[line, i] = fill if out[line, i] > 2 else out[line, i]


@inlined
def prefetch_row(data: np.ndarray, row: int, start: int, size: int, out: np.ndarray) -> None:
    """Start loading what `unpack_row` will need. The people must lie within the row."""
    first, count = start >> 8, size >> 8
    if data.itemsize == 1:
        for stripe in range(first, first + count):
            prefetch(data, row, 64 * stripe)
    elif count:
        # The next record too, whose place is wanted before it could be prefetched.
        for word in range(RECORD * first, RECORD * (first + count + 1) + LINE, LINE):
            prefetch(data, row, word)
        coarse = np.int64(data[row, 1 + RECORD * first + PLACE]) >> 2
        for word in range(coarse, coarse + _USUAL_WORDS * count + LINE, LINE):
            prefetch(data, row, word)
            if out.itemsize > 1:
                prefetch(data, row, word + (np.int64(data[row, 0]) >> 2))


@intrinsic
def _expand_record(
    typing: Any, data: Any, row: Any, record: Any, out: Any, line: Any, at: Any, fill: Any
) -> Any:
    """Unpack the stripe of one record, as `expand` does that of hard calls."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        emit = Emitter(context, builder)
        head, own = (emit.address(data, args[0], args[1], word) for word in (I64(0), args[2]))
        count, place = emit.load(head, I64(0), I32), emit.load(own, I64(PLACE), I32)
        start, calls = (builder.bitcast(each, I8.as_pointer()) for each in (head, own))
        coarse, target = builder.gep(start, [place]), emit.address(out, *args[3:6])
        for slot in range(0, STRIPE, BYTES):
            codes = emit.load(calls, I64(slot % 64), CHARS)
            codes = builder.lshr(codes, emit.splat(I8(slot // 64 * 2), BYTES))
            marks = emit.load(calls, I64(4 * MARKS + slot // 8), ir.IntType(BYTES))
            if out.dtype == types.int8:
                whole = emit.look_up(codes, [I8(0), I8(BYTE_UNIT), I8(2 * BYTE_UNIT), args[6]])
                value = emit.spread(coarse, marks, whole, shift=1)
            else:
                value = _exact(emit, codes, marks, coarse, builder.gep(coarse, [count]), args[6])
            emit.store(value, target, I64(slot))
            coarse = builder.gep(coarse, [builder.ctpop(marks)])

    index = types.intp
    return types.void(data, index, index, out, index, index, out.dtype), generate


def _exact(emit: Emitter, codes: Any, marks: Any, coarse: Any, fine: Any, fill: Any) -> Any:
    """Return doubles, from calls and their exceptions. A gap is over 2, unless `fill` is 0."""
    build, halves = emit.builder, []
    is_zero = build.fcmp_ordered("==", fill, fill.type(0))
    for pointer, shift in ((fine, 0), (coarse, 8)):
        *whole, gap = (I8(int(recoded(each)) >> shift & 255) for each in _CALLS_AND_GAP)
        rest = emit.look_up(codes, [*whole, build.select(is_zero, whole[0], gap)])
        halves.append(emit.spread(pointer, marks, rest))
    words = emit.zipped(*halves)
    steps = build.lshr(words, emit.splat(I16(9), BYTES))
    dosages = build.sub(words, build.mul(steps, emit.splat(I16(512 - _STEP), BYTES)))
    singles = build.uitofp(dosages, ir.VectorType(ir.FloatType(), BYTES))
    unit, margin = (emit.splat(ir.FloatType()(x / DOSAGE_UNIT), BYTES) for x in (1, _MARGIN))
    alleles = build.fsub(build.fmul(singles, unit), margin)
    return build.fpext(alleles, ir.VectorType(fill.type, BYTES))
