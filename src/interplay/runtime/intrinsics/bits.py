"""Single-instruction bit operations for kernels; called from Python, they run as written."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload


def popcount(word: Any) -> int:
    """Count the set bits of a uint64. Loops over it vectorise."""
    return int(word).bit_count()


def lowest_bit(word: Any) -> int:
    """Give the position of the lowest set bit of a uint64, or 64 if there is none."""
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


def _lower(function: Callable[[Any], int], emit: Callable[[Any, Any], Any]) -> None:
    """Make kernels replace calls of `function` with the instruction that `emit` builds."""

    def typed(context: Any, word: Any) -> Any:
        return types.int64(types.uint64), lambda _, builder, __, values: emit(builder, values[0])

    instruction = intrinsic(typed)
    overload(function)(lambda word: lambda word: instruction(word))


_lower(popcount, lambda builder, word: builder.ctpop(word))
_lower(lowest_bit, lambda builder, word: builder.cttz(word, ir.IntType(1)(0)))
