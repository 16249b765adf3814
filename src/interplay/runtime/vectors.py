"""Floating-point pieces that let kernels use the CPU's vector units.

Numba calls the C library for `exp` and `log`, which stops a loop from vectorising, and it does
not vectorise a loop over a handful of classes at all.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from interplay.runtime.arrays import Array, Floats
from interplay.runtime.jit import JIT_ENABLED

# log(2) in two parts, so that a whole multiple of the first is exact.
_LOG_2_HIGH = float(np.float32(math.log(2)))
_LOG_2_LOW = -1.904654299957768e-09
_ROUNDER = 1.5 * 2.0**52  # Adding this leaves the nearest integer in the low bits.
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_SINGLE_EXP_SERIES = _EXP_SERIES[-7:]
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_FUSED = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}


def vector_exp(x: float) -> float:
    """Give exp(x) for x <= 0, to about 1e-15. Below -700, and for NaN, it is zero."""
    return math.exp(x) if x > -700 else 0.0


def single_exp(x: np.float32) -> np.float32:
    """Give exp(x) for x <= 0 in single precision, reading anything under -30 as that."""
    return np.float32(math.exp(max(float(x), -30)))


def vector_log(x: float) -> float:
    """Give log(x) for finite x, to about 1e-15, reading anything under 1e-300 as that."""
    return math.log(max(x, 1e-300))


@overload(vector_exp, jit_options=_FUSED)  # type: ignore[untyped-decorator]
def _compiled_exp(x: float) -> Callable[[float], Any]:
    def by_series(x: float) -> Any:
        shifted = x * (1 / math.log(2)) + _ROUNDER
        power = shifted - _ROUNDER
        rest = x - power * _LOG_2_HIGH - power * _LOG_2_LOW
        series = 0.0
        for coefficient in _EXP_SERIES:
            series = series * rest + coefficient
        scale = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
        return series * scale if x > -700 else 0.0

    return by_series


@overload(single_exp, jit_options=_FUSED)  # type: ignore[untyped-decorator]
def _compiled_single_exp(x: np.float32) -> Callable[[np.float32], Any]:
    def by_series(x: np.float32) -> Any:
        clipped = x if x > np.float32(-30) else np.float32(-30)
        power = np.int32(clipped * np.float32(1 / math.log(2)) - np.float32(0.5))
        rest = clipped - np.float32(power) * np.float32(_LOG_2_HIGH)
        series = np.float32(0)
        for coefficient in _SINGLE_EXP_SERIES:
            series = series * rest + np.float32(coefficient)
        return series * np.int32((power + 127) << 23).view(np.float32)

    return by_series


@overload(vector_log, jit_options=_FUSED)  # type: ignore[untyped-decorator]
def _compiled_log(x: float) -> Callable[[float], Any]:
    def by_series(x: float) -> Any:
        bits = np.float64(x if x > 1e-300 else 1e-300).view(np.int64)
        power = (bits - _BITS_OF_ROOT_HALF) >> 52
        mantissa = np.int64(bits - (power << 52)).view(np.float64)
        ratio = (mantissa - 1) / (mantissa + 1)
        series = 0.0
        for coefficient in _ATANH_SERIES:
            series = series * (ratio * ratio) + coefficient
        return np.int32(power) * math.log(2) + ratio * series

    return by_series


def _plain_sum(
    table: Floats,
    bases: tuple[int, ...],
    offsets: Array,
    start: int,
    stop: int,
    out: Floats,
    places: tuple[int, ...],
    lane: int,
    width: int,
) -> None:
    """For each base and place, set ``out[place]`` to the sum of ``table[base + offset]``.

    That is done for `width` neighbouring floats at once, from `lane` on. The offsets are
    ``offsets[start:stop]``, of uint32, and all arrays are flat and contiguous. In a kernel `width`
    has to be a literal; each sum then stays in a vector register.
    """
    lanes = lane + np.arange(width)
    for base, place in zip(bases, places, strict=True):
        out[place + lanes] = table[base + offsets[start:stop, None].astype(int) + lanes].sum(axis=0)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _compiled_sum(
    _: Any,
    table: Any,
    bases: Any,
    offsets: Any,
    start: Any,
    stop: Any,
    out: Any,
    places: Any,
    lane: Any,
    width: Any,
) -> Any:
    index = types.int64
    signature = types.void(table, bases, offsets, index, index, out, places, index, width)
    vector = ir.VectorType(ir.DoubleType(), width.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        table, offsets, out = (data_of(context, builder, signature, values, i) for i in (0, 2, 5))
        bases, places = (cgutils.unpack_tuple(builder, values[i]) for i in (1, 6))
        start, stop, lane = values[3], values[4], values[7]
        firsts = [builder.gep(table, [builder.add(base, lane)]) for base in bases]
        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in bases]
        with cgutils.for_range(builder, stop, start=start) as loop:
            offset = builder.zext(builder.load(builder.gep(offsets, [loop.index])), lane.type)
            for first, total in zip(firsts, totals, strict=True):
                term = builder.load(vector_at(builder, first, offset, vector), align=8)
                builder.store(builder.fadd(builder.load(total), term), total)
        for place, total in zip(places, totals, strict=True):
            builder.store(
                builder.load(total),
                vector_at(builder, out, builder.add(place, lane), vector),
                align=8,
            )

    return signature, emit


def _plain_add(target: Array, place: int, source: Array, origin: int, width: int) -> None:
    """Add `width` floats of `source`, from flat index `origin` on, to `target` from `place` on.

    In a kernel `width` has to be a literal, and this is one vector addition.
    """
    target.reshape(-1)[place:][:width] += source.reshape(-1)[origin:][:width]


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _compiled_add(_: Any, target: Any, place: Any, source: Any, origin: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(context.get_data_type(target.dtype), width.literal_value)
        into, added = (
            vector_at(
                builder, data_of(context, builder, signature, values, i), values[i + 1], vector
            )
            for i in (0, 2)
        )
        total = builder.fadd(builder.load(into, align=4), builder.load(added, align=4))
        builder.store(total, into, align=4)

    return types.void(target, types.int64, source, types.int64, width), emit


def data_of(context: Any, builder: Any, signature: Any, values: Any, argument: int) -> Any:
    """Emit the address of the first item of an intrinsic's array argument."""
    return context.make_array(signature.args[argument])(context, builder, values[argument]).data


def vector_at(builder: Any, data: Any, index: Any, vector: Any) -> Any:
    """Emit the address of the vector that starts at an index."""
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


add_vector: Callable[..., None] = _compiled_add if JIT_ENABLED else _plain_add
sum_vectors: Callable[..., None] = _compiled_sum if JIT_ENABLED else _plain_sum
