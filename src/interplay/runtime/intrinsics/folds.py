"""Intrinsics that fold scattered vectors of a table together, in registers.

Their arrays are flat and contiguous. Each works on `width` neighbouring floats at once, from `lane`
on, and in a kernel `width` has to be a literal. The `offsets` are uint32.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from interplay.runtime.arrays import Array, Floats
from interplay.runtime.intrinsics.vectors import data_of, vector_at
from interplay.runtime.jit import JIT_ENABLED


def _plain_sum(
    table: Floats, bases: tuple[int, ...], offsets: Array, start: int, stop: int,
    out: Floats, places: tuple[int, ...], lane: int, width: int,
) -> None:  # fmt: skip
    """For each base and place, set ``out[place]`` to ``sum(table[base + offsets[start:stop]])``."""
    lanes = lane + np.arange(width)
    for base, place in zip(bases, places, strict=True):
        out[place + lanes] = table[base + offsets[start:stop, None].astype(int) + lanes].sum(axis=0)


def _plain_products(
    table: Floats, bases: tuple[int, ...], offsets: Array, start: int, stop: int,
    out: Floats, place: int, lane: int, width: int,
) -> None:  # fmt: skip
    """For each base, add ``prod(table[base + offsets[start:stop]])`` to ``out[place]``."""
    lanes = lane + np.arange(width)
    for base in bases:
        out[place + lanes] += table[base + offsets[start:stop, None].astype(int) + lanes].prod(0)


def _store_each(
    builder: Any, folded: list[Any], places: Any, address: Callable[[Any], Any]
) -> None:
    for place, total in zip(cgutils.unpack_tuple(builder, places), folded, strict=True):
        builder.store(total, address(place), align=8)


def _add_all(builder: Any, folded: list[Any], place: Any, address: Callable[[Any], Any]) -> None:
    total = reduce(builder.fadd, folded, builder.load(address(place), align=8))
    builder.store(total, address(place), align=8)


def _fold(operation: str, identity: float, finish: Callable[..., None]) -> Any:
    """Make an intrinsic that folds with an LLVM operation, and hands the results to `finish`."""

    def typed(
        _: Any, table: Any, bases: Any, offsets: Any, start: Any, stop: Any,
        out: Any, places: Any, lane: Any, width: Any,
    ) -> Any:  # fmt: skip
        index, vector = types.int64, ir.VectorType(ir.DoubleType(), width.literal_value)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            table, offsets, out = (
                data_of(context, builder, signature, values, i) for i in (0, 2, 5)
            )
            _, bases, _, start, stop, _, places, lane, _ = values
            bases = cgutils.unpack_tuple(builder, bases)
            firsts = [builder.gep(table, [builder.add(base, lane)]) for base in bases]
            totals = [
                cgutils.alloca_once_value(builder, vector([identity] * vector.count)) for _ in bases
            ]
            with cgutils.for_range(builder, stop, start=start) as loop:
                offset = builder.zext(builder.load(builder.gep(offsets, [loop.index])), lane.type)
                for first, total in zip(firsts, totals, strict=True):
                    term = builder.load(vector_at(builder, first, offset, vector), align=8)
                    builder.store(getattr(builder, operation)(builder.load(total), term), total)

            def address(place: Any) -> Any:
                return vector_at(builder, out, builder.add(place, lane), vector)

            finish(builder, list(map(builder.load, totals)), places, address)

        return types.void(table, bases, offsets, index, index, out, places, index, width), emit

    return intrinsic(prefer_literal=True)(typed)


sum_vectors: Callable[..., None] = _fold("fadd", 0.0, _store_each) if JIT_ENABLED else _plain_sum
add_products: Callable[..., None] = _fold("fmul", 1.0, _add_all) if JIT_ENABLED else _plain_products
