"""`Lanes`: 32 floats that a kernel holds in vector registers and treats as one number.

A kernel that does the same short calculation for many columns can so be written as if for one.
Lanes have ``+ - * /``, with each other or with a scalar. Called from Python, the functions here
run as written, on NumPy arrays.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from interplay.runtime.arrays import Array, Words
from interplay.runtime.intrinsics.vectors import broadcast, data_of, vector_at

LANES = 32  # Two 512-bit registers of floats, or four of words: enough to hide their latency.

Lanes: TypeAlias = Any


def spread(value: float) -> Lanes:
    """Put one number in every lane."""
    return np.full(LANES, value, np.float32)


def load(array: Array, row: int) -> Lanes:
    """Read a row of a C-ordered (rows, LANES) array of float32."""
    return array[row].copy()


def store(array: Array, row: int, lanes: Lanes) -> None:
    """Write a row of such an array."""
    array[row] = lanes


def root(lanes: Lanes) -> Lanes:
    """Give the square roots."""
    return np.sqrt(lanes)


def at_least(lanes: Lanes, bound: Lanes) -> Lanes:
    """Raise each lane to a bound, which also replaces NaN."""
    return np.fmax(lanes, bound)


def above(lanes: Lanes, bound: Lanes) -> Lanes:
    """Give 1 in the lanes that exceed a bound, and 0 in the others."""
    return (lanes > bound).astype(np.float32)


def any_above(lanes: Lanes, bound: Lanes) -> bool:
    """Tell whether some lane exceeds a bound."""
    return bool((lanes > bound).any())


def count_lanes(
    sets: Words, first: int, mask: Words, at: int, panels: Words, plane: int, start: int, stop: int
) -> tuple[Lanes, Lanes]:
    """Count the bits that each lane shares with ``mask[at]`` and each of two neighbouring sets.

    `sets` and `mask` are (any, words), and `panels` is (planes, words, LANES), all C-ordered. Only
    words `start` to `stop` are read. Two sets at once halve the reads of the panel.
    """
    words = slice(start, stop)
    shared = (sets[first : first + 2, words] & mask[at, words])[..., None] & panels[plane, words]
    one, other = np.bitwise_count(shared).sum(axis=1).astype(np.float32)
    return one, other


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
_WORD = ir.IntType(64)
_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_WORD, LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    return broadcast(builder, context.cast(builder, value, kind, types.float32), LANES)


def _call(builder: Any, name: str, vector: Any) -> Any:
    kind = ir.FunctionType(vector.type, [vector.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [vector])


def _binary(function: Any, emit: Callable[[Any, Any, Any], Any], result: Any = _LANES) -> None:
    """Compile a function of lanes and either more lanes or a scalar."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    type_callable(function)(lambda _: lambda a, b: result if _LANES in (a, b) else None)
    for kinds in (_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES):
        lower_builtin(function, *kinds)(lower)


def _compiles(function: Any, typer: Callable[..., Any]) -> Any:
    """Make kernels replace calls of `function` with what the decorated function emits."""
    type_callable(function)(lambda _: typer)
    return lower_builtin(function, types.VarArg(types.Any))


def _exceeds(builder: Any, lanes: Any, bound: Any) -> Any:
    return builder.fcmp_ordered(">", lanes, bound)


def _emit_any_above(builder: Any, lanes: Any, bound: Any) -> Any:
    flags = builder.bitcast(_exceeds(builder, lanes, bound), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", flags, flags.type(0))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in "", "i":
        _binary(getattr(operator, _prefix + _name), getattr(ir.IRBuilder, _instruction))
_binary(at_least, lambda builder, a, b: builder.select(_exceeds(builder, a, b), a, b))
_binary(above, lambda builder, a, b: builder.uitofp(_exceeds(builder, a, b), _FLOATS))
_binary(any_above, _emit_any_above, types.boolean)


def _row_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    row = context.cast(builder, values[1], signature.args[1], types.int64)
    data = data_of(context, builder, signature, values, 0)
    return vector_at(builder, data, builder.mul(row, _WORD(LANES)), _FLOATS)


@_compiles(spread, lambda value: _LANES)  # type: ignore[untyped-decorator]
def _emit_spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _as_lanes(context, builder, signature.args[0], values[0])


@_compiles(load, lambda array, row: _LANES)  # type: ignore[untyped-decorator]
def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_row_address(context, builder, signature, values), align=4)


@_compiles(store, lambda array, row, lanes: types.none)  # type: ignore[untyped-decorator]
def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _row_address(context, builder, signature, values), align=4)
    return context.get_dummy_value()


@_compiles(root, lambda lanes: _LANES)  # type: ignore[untyped-decorator]
def _emit_root(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f32", values[0])


@_compiles(  # type: ignore[untyped-decorator]
    count_lanes, lambda sets, first, mask, at, panels, plane, start, stop: types.UniTuple(_LANES, 2)
)
def _emit_count(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    sets, mask, panels = (data_of(context, builder, signature, values, i) for i in (0, 2, 4))
    first, at, plane, start, stop = (
        context.cast(builder, values[i], signature.args[i], types.int64) for i in (1, 3, 5, 6, 7)
    )
    shape = context.make_array(signature.args[0])(context, builder, values[0]).shape
    n_words = builder.extract_value(shape, 1)
    totals = [cgutils.alloca_once_value(builder, _WORDS(None)) for _ in range(2)]
    with cgutils.for_range_slice(builder, start, stop, _WORD(1)) as (word, _):

        def place(row: Any) -> Any:
            return builder.add(builder.mul(row, n_words), word)

        column = vector_at(builder, panels, builder.mul(place(plane), _WORD(LANES)), _WORDS)
        lanes, kept = builder.load(column, align=8), builder.load(builder.gep(mask, [place(at)]))
        for offset, total in enumerate(totals):
            rows = builder.load(builder.gep(sets, [place(builder.add(first, _WORD(offset)))]))
            shared = builder.and_(lanes, broadcast(builder, builder.and_(rows, kept), LANES))
            counts = _call(builder, f"llvm.ctpop.v{LANES}i64", shared)
            builder.store(builder.add(builder.load(total), counts), total)
    floats = [builder.sitofp(builder.trunc(builder.load(t), _INDICES), _FLOATS) for t in totals]
    return context.make_tuple(builder, signature.return_type, floats)


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Allocate on a cache line's border; NumPy does not, and then each vector read takes two."""
    n_bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:n_bytes].view(dtype).reshape(shape)
