"""One butterfly on a whole vector of lanes; called from Python, it runs as written.

A compiled loop vectorises only after checks for overlap, and only if it is long. The transform's
loops are short and all in one table, so this spells the vector instructions out.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from interplay.runtime.arrays import Floats
from interplay.runtime.intrinsics.vectors import broadcast, data_of, vector_at

LANES = 8


def add_rows(
    table: Floats,
    first: int,
    second: int,
    scale: float,
    sign: float,
    target: int,
    sums: Floats,
    at: int,
) -> None:
    """Write ``scale * first + sign * second`` to `target`, and add its magnitudes to `sums`.

    `first`, `second` and `target` are flat positions in `table`, and `at` one in `sums`; each
    starts `LANES` float64 values.
    """
    cells = table.reshape(-1)
    with np.errstate(all="ignore"):  # Lanes out of use may hold anything.
        result = scale * cells[first:][:LANES] + sign * cells[second:][:LANES]
        cells[target:][:LANES] = result
        sums[at:][:LANES] += np.abs(result)


def _emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
    _, first, second, scale, sign, target, _, at = values
    vector = ir.VectorType(ir.DoubleType(), LANES)

    def address(position: int, index: Any) -> Any:
        data = data_of(context, builder, signature, values, position)
        return vector_at(builder, data, index, vector)

    def times(factor: Any, index: Any) -> Any:
        return builder.fmul(
            broadcast(builder, factor, LANES), builder.load(address(0, index), align=8)
        )

    result = builder.fadd(times(scale, first), times(sign, second))
    builder.store(result, address(0, target), align=8)
    name, kind = f"llvm.fabs.v{LANES}f64", ir.FunctionType(vector, [vector])
    sizes = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [result])
    total = address(6, at)
    builder.store(builder.fadd(builder.load(total, align=8), sizes), total, align=8)


def _typed(
    context: Any,
    table: Any,
    first: Any,
    second: Any,
    scale: Any,
    sign: Any,
    target: Any,
    sums: Any,
    at: Any,
) -> Any:
    index, number = types.int64, types.float64
    return types.none(table, index, index, number, number, index, sums, index), _emit


_instruction = intrinsic(_typed)
overload(add_rows, strict=False)(lambda *_: lambda *arguments: _instruction(*arguments))
