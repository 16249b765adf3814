"""The fast Walsh-Hadamard transform of a full truth table."""

from functools import partial

import numpy as np

from interplay.runtime.arrays import Array, VectorLike
from interplay.runtime.errors import InputError, require
from interplay.runtime.jit import inline, kernel
from interplay.runtime.threads import run_tasks, spans, thread_count

_FIRST_CACHE = 2**11  # Values that fit the first-level cache,
_SECOND_CACHE = 2**16  # and the second.
_PANEL_STAGES = 6  # Stages done in one pass over memory, beyond the first pass.


def walsh_transform(values: VectorLike, *, n_jobs: int | None = None) -> Array:
    """Give every XOR coefficient of a function, from its 2**n values.

    Bit i of an index is input i, in `values` and in the result. A coefficient is the mean of the
    values times the parity, as in `find_coefficients`. float32 stays float32, and every other
    type becomes float64.

    Examples
    --------
    >>> walsh_transform([3, 1, 3, 1])
    array([2., 1., 0., 0.])
    """
    table = _read_table("values", values)
    return _transform(table, 1 / len(table), thread_count(n_jobs))


def inverse_walsh_transform(coefficients: VectorLike, *, n_jobs: int | None = None) -> Array:
    """Give a function's 2**n values, from its XOR coefficients.

    Examples
    --------
    >>> inverse_walsh_transform([2, 1, 0, 0])
    array([3., 1., 3., 1.])
    """
    return _transform(_read_table("coefficients", coefficients), 1.0, thread_count(n_jobs))


def _read_table(name: str, cells: VectorLike) -> Array:
    try:
        table = np.asarray(cells)
    except ValueError:
        raise InputError(f"{name} must be one row of real numbers.") from None
    require(table.dtype.kind in "biuf", f"{name} must be real numbers; got {table.dtype}.")
    require(
        table.ndim == 1 and table.size.bit_count() == 1,
        f"{name} must be one row whose length is a power of two; got shape {table.shape}.",
    )
    return np.require(table, np.float32 if table.dtype == np.float32 else np.float64, ["C", "W"])


def _transform(table: Array, scale: float, threads: int) -> Array:
    """Do the low stages a block at a time, and the rest on panels; both stay in the cache."""
    size, result = len(table), np.empty_like(table)
    factor = table.dtype.type(scale)
    if size < 8:
        return _transform(np.tile(table, 8 // size), scale * size / 8, 1)[:size]
    blocks = spans(size // min(size, _SECOND_CACHE), 8)
    block = min(size, _SECOND_CACHE)
    parts = [slice(span.start * block, span.stop * block) for span in blocks]
    run_tasks(lambda part: _low_stages(table[part], factor, result[part], block), parts, threads)
    stride = block
    while stride < size:
        height = min(size // stride, 2**_PANEL_STAGES)
        width = _SECOND_CACHE // height
        corners = np.add.outer(np.arange(0, size, stride * height), np.arange(0, stride, width))
        run_tasks(
            partial(_high_stages, result, stride, height, width),
            [corners.ravel()[span] for span in spans(corners.size, 8)],
            threads,
        )
        stride *= height
    return result


@kernel
def _low_stages(values: Array, scale: float, result: Array, block: int) -> None:
    """Write the transform of each `block` values, times `scale`, to `result`."""
    small = min(block, _FIRST_CACHE)
    for start in range(0, len(values), small):
        source, target = values[start : start + small], result[start : start + small]
        for eighth in range(small // 8):  # Three stages at once, too narrow for vectors.
            at = 8 * eighth
            a, b, c, d = _four(source[at], source[at + 1], source[at + 2], source[at + 3])
            e, f, g, h = _four(source[at + 4], source[at + 5], source[at + 6], source[at + 7])
            target[at], target[at + 4] = scale * (a + e), scale * (a - e)
            target[at + 1], target[at + 5] = scale * (b + f), scale * (b - f)
            target[at + 2], target[at + 6] = scale * (c + g), scale * (c - g)
            target[at + 3], target[at + 7] = scale * (d + h), scale * (d - h)
        _stages(result, start, 8, small // 8, 8)
        if (start + small) % block == 0:
            _stages(result, start + small - block, small, block // small, small)


@kernel
def _high_stages(result: Array, stride: int, height: int, width: int, corners: Array) -> None:
    for corner in corners:
        _stages(result, corner, stride, height, width)


@kernel
def _stages(table: Array, corner: int, stride: int, height: int, width: int) -> None:
    """Transform down the columns of a (height, width) panel whose rows are `stride` apart.

    Stages go two at a time, which halves the loads and stores. Where rows touch, a stage treats
    those that move together as one long row.
    """
    gap = 1
    while gap < height:
        radix = 4 if 4 * gap <= height else 2
        n_runs, length = (1, gap * width) if width == stride else (gap, width)
        step = np.uint64(gap * stride)
        for group in range(0, height, radix * gap):
            for run in range(n_runs):
                first = np.uint64(corner + (group + run) * stride)
                second = first + step
                third, fourth = second + step, second + step + step
                if radix == 2:
                    for i in range(np.uint64(length)):
                        a, b = table[first + i], table[second + i]
                        table[first + i], table[second + i] = a + b, a - b
                else:
                    for i in range(np.uint64(length)):
                        a, b = table[first + i], table[second + i]
                        a, b, c, d = _four(a, b, table[third + i], table[fourth + i])
                        table[first + i], table[second + i] = a, b
                        table[third + i], table[fourth + i] = c, d
        gap *= radix


@inline
def _four(a: float, b: float, c: float, d: float) -> tuple[float, float, float, float]:
    return (a + b) + (c + d), (a - b) + (c - d), (a + b) - (c + d), (a - b) - (c - d)
