"""Pieces that let kernels use the CPU's vector units.

Numba calls the C library for `exp` and `log`, which stops a loop from vectorising, and it does
not vectorise a loop over a handful of classes at all.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from interplay.runtime.arrays import Array, Words
from interplay.runtime.jit import JIT_ENABLED

VECTOR_WORDS = 8  # One cache line.
HAS_VECTOR_POPCOUNT = bool(binding.get_host_cpu_features().get("avx512vpopcntdq"))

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
    """Give exp(x) for x < 700, to about 1e-15. Below -700, and for NaN, it is zero."""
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


def _plain_count(first: Words, at: int, second: Words, place: int, n_words: int) -> int:
    """Count the bits that two runs of words share, from flat indices `at` and `place` on.

    `n_words` is a multiple of `VECTOR_WORDS`, so the loop needs no scalar ending.
    """
    shared = first.reshape(-1)[at:][:n_words] & second.reshape(-1)[place:][:n_words]
    return int(np.bitwise_count(shared).sum())


@intrinsic  # type: ignore[untyped-decorator]
def _compiled_count(_: Any, first: Any, at: Any, second: Any, place: Any, n_words: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        vector = ir.VectorType(word, VECTOR_WORDS)

        def call(name: str, result: Any, argument: Any) -> Any:
            kind, full = ir.FunctionType(result, [vector]), f"llvm.{name}.v{VECTOR_WORDS}i64"
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, full), [argument]
            )

        runs = [
            builder.gep(data_of(context, builder, signature, values, i), [values[i + 1]])
            for i in (0, 2)
        ]
        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range_slice(builder, word(0), values[4], word(VECTOR_WORDS)) as (index, _):
            both = (builder.load(vector_at(builder, run, index, vector), align=8) for run in runs)
            counts = call("ctpop", vector, builder.and_(*both))
            builder.store(builder.add(builder.load(total), counts), total)
        return call("vector.reduce.add", word, builder.load(total))

    return types.int64(first, types.int64, second, types.int64, types.int64), emit


def data_of(context: Any, builder: Any, signature: Any, values: Any, argument: int) -> Any:
    """Emit the address of the first item of an intrinsic's array argument."""
    return context.make_array(signature.args[argument])(context, builder, values[argument]).data


def vector_at(builder: Any, data: Any, index: Any, vector: Any) -> Any:
    """Emit the address of the vector that starts at an index."""
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


add_vector: Callable[..., None] = _compiled_add if JIT_ENABLED else _plain_add
count_shared: Callable[..., int] = _compiled_count if JIT_ENABLED else _plain_count


def broadcast(builder: Any, scalar: Any, width: int) -> Any:
    """Emit a vector with a scalar in every lane."""
    empty = ir.VectorType(scalar.type, width)(None)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), width)(None))
