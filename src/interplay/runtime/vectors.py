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
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))
_BITS_OF_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_FUSED = {"fastmath": {"contract"}, "error_model": "numpy", "forceinline": True}


def vector_exp(x: float) -> float:
    """Give exp(x) for x <= 0, to about 1e-15. Below -700, and for NaN, it is zero."""
    return math.exp(x) if x > -700 else 0.0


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
    base: int,
    offsets: Array,
    start: int,
    stop: int,
    out: Floats,
    at: int,
    width: int,
) -> None:
    """Set ``out[at:][:width]`` to the sum of ``table[base + offset:][:width]``.

    The offsets are ``offsets[start:stop]``, of uint32. All arrays are flat and contiguous, and in
    a kernel `width` has to be a literal: the sum then stays in one vector register.
    """
    firsts = base + offsets[start:stop].astype(np.int64)
    out[at : at + width] = table[firsts[:, None] + np.arange(width)].sum(axis=0)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _compiled_sum(
    _: Any,
    table: Any,
    base: Any,
    offsets: Any,
    start: Any,
    stop: Any,
    out: Any,
    at: Any,
    width: Any,
) -> Any:
    index = types.int64
    signature = types.void(table, index, offsets, index, index, out, index, width)
    vector = ir.VectorType(ir.DoubleType(), width.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        def address(array: int, position: Any) -> Any:
            data = context.make_array(signature.args[array])(context, builder, values[array]).data
            return builder.gep(data, [position])

        total = cgutils.alloca_once_value(builder, vector(None))
        first = address(0, values[1])
        with cgutils.for_range(builder, values[4], start=values[3]) as loop:
            offset = builder.zext(builder.load(address(2, loop.index)), ir.IntType(64))
            source = builder.bitcast(builder.gep(first, [offset]), vector.as_pointer())
            builder.store(builder.fadd(builder.load(total), builder.load(source, align=8)), total)
        target = builder.bitcast(address(5, values[6]), vector.as_pointer())
        builder.store(builder.load(total), target, align=8)

    return signature, emit


sum_vectors: Callable[..., None] = _compiled_sum if JIT_ENABLED else _plain_sum
