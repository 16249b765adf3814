"""Look-ups in a table that is held in AVX-512 registers.

One instruction finds a byte for each of 64 rows. So a table of singles is split into four planes
of bytes, and the bytes that are found are put together again.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic

from interplay.runtime.arrays import Integers
from interplay.runtime.intrinsics.vectors import broadcast, data_of, vector_at
from interplay.runtime.jit import JIT_ENABLED

# Those of the CPU that kernels are compiled for, which NUMBA_CPU_NAME can make another than this.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
HAS_PERMUTES: bool = JIT_ENABLED and "+avx512vbmi" in _FEATURES.split(",")

ROWS = 64  # The bytes in a register.
FEWEST_QUESTIONS, _MOST_QUESTIONS = 5, 8  # Fewer are too rare for a loop each; a place is a byte.

_WORD, _INTEGER, _BYTES = ir.IntType(64), ir.IntType(32), ir.VectorType(ir.IntType(8), ROWS)
_SINGLES, _DOUBLES = (ir.VectorType(kind(), ROWS // 4) for kind in (ir.FloatType, ir.DoubleType))
# Interleaving keeps within each quarter of a register. Rows in this order come out in their own.
_TRANSPOSED = np.arange(ROWS).reshape(4, 4, 4).transpose(1, 0, 2)


@intrinsic  # type: ignore[untyped-decorator]
def add_by_answers(_: Any, cells: Any, questions: Any, table: Any, sums: Any) -> Any:
    """Add an item of a `table` of singles to each of some `sums`. This needs `HAS_PERMUTES`.

    The 5 to 8 `questions` are each a start, a low and a span. Bit k of a row's item is whether the
    byte ``cells.flat[start + row] - low`` is at most that span. The rows are a multiple of `ROWS`.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = [data_of(context, builder, signature, values, i) for i in range(4)]
        n_items, n_rows = (
            context.make_array(signature.args[i])(context, builder, values[i]).nitems
            for i in (2, 3)
        )
        for depth in range(FEWEST_QUESTIONS, _MOST_QUESTIONS + 1):
            with builder.if_then(builder.icmp_signed("==", n_items, _WORD(1 << depth))):
                _emit_loop(builder, data, depth, n_rows)

    arrays = cells, questions, table, sums
    dtypes = types.uint8, types.int64, types.float32, types.float64
    fits = [(each.dtype, each.layout) for each in arrays] == [(dtype, "C") for dtype in dtypes]
    return (types.void(*arrays), emit) if fits else None


def _emit_loop(builder: Any, data: list[Any], depth: int, n_rows: Any) -> None:
    cells, questions, table, sums = data
    numbers = [builder.load(builder.gep(questions, [_WORD(at)])) for at in range(3 * depth)]
    starts = [builder.gep(cells, [start]) for start in numbers[::3]]
    lows, spans = (
        [broadcast(builder, builder.trunc(each, _BYTES.element), ROWS) for each in numbers[at::3]]
        for at in (1, 2)
    )
    planes = _planes(builder, table, 1 << depth)
    with cgutils.for_range_slice(builder, _WORD(0), n_rows, _WORD(ROWS)) as (row, _):
        places = _BYTES(None)
        for level, (start, low, span) in enumerate(zip(starts, lows, spans, strict=True)):
            own = builder.load(vector_at(builder, start, row, _BYTES), align=1)
            is_yes = builder.icmp_unsigned("<=", builder.sub(own, low), span)
            places = builder.select(is_yes, builder.add(places, _BYTES(1 << level)), places)
        places = _shuffled(builder, places, places, _TRANSPOSED)
        found = [_bytes_at(builder, plane, places) for plane in planes]
        for quarter, items in enumerate(_joined(builder, found)):
            into = vector_at(builder, sums, builder.add(row, _WORD(quarter * ROWS // 4)), _DOUBLES)
            added = builder.fpext(builder.bitcast(items, _SINGLES), _DOUBLES)
            builder.store(builder.fadd(builder.load(into, align=8), added), into, align=8)


def _planes(builder: Any, table: Any, n_items: int) -> list[list[Any]]:
    """Emit, for each byte of a single, the registers that hold that byte of every item."""
    kind, planes = ir.VectorType(_INTEGER, min(n_items, ROWS)), [list[Any]() for _ in range(4)]
    for at in range(0, n_items, ROWS):
        items = builder.load(vector_at(builder, table, _WORD(at), kind), align=4)
        items = _shuffled(builder, items, items, np.arange(ROWS))
        for byte, plane in enumerate(planes):
            plane.append(builder.trunc(builder.lshr(items, items.type(8 * byte)), _BYTES))
    return planes


def _bytes_at(builder: Any, plane: list[Any], places: Any) -> Any:
    """Emit a plane's bytes at some places. An instruction reads one register or two."""
    if len(plane) == 4:
        low, high = (_bytes_at(builder, half, places) for half in (plane[:2], plane[2:]))
        return builder.select(builder.icmp_signed("<", places, _BYTES(None)), high, low)
    name = f"llvm.x86.avx512.{'permvar' if len(plane) == 1 else 'vpermi2var'}.qi.512"
    operands = [plane[0], places, *plane[1:]]
    kind = ir.FunctionType(_BYTES, [_BYTES] * len(operands))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _joined(builder: Any, found: list[Any]) -> list[Any]:
    """Emit the four registers of singles whose bytes were found in the four planes."""

    def interleaved(first: Any, second: Any, width: int) -> list[Any]:
        places = np.arange(2 * ROWS).reshape(2, 4, 2, -1, width).transpose(2, 1, 3, 0, 4)
        return [_shuffled(builder, first, second, half) for half in places]

    pairs = zip(interleaved(found[0], found[1], 1), interleaved(found[2], found[3], 1), strict=True)
    return [each for low, high in pairs for each in interleaved(low, high, 2)]


def _shuffled(builder: Any, first: Any, second: Any, places: Integers) -> Any:
    order = ir.VectorType(_INTEGER, places.size)(places.ravel().tolist())
    return builder.shuffle_vector(first, second, order)
