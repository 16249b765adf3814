"""Read a user's 0/1 table, target and weights for a coefficient search."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from interplay.encoding.frame import Frame, MatrixFrame, SparseFrame, read_frame, read_vector
from interplay.encoding.raw import Labels, RawColumn, from_numpy
from interplay.encoding.targets import read_weights
from interplay.encoding.text import as_numbers
from interplay.runtime.arrays import Array, Floats, TableLike, VectorLike, Words
from interplay.runtime.bitsets import pack, pack_sparse_columns, unpack, word_count
from interplay.runtime.budgets import format_size
from interplay.runtime.errors import InputError, require
from interplay.spectral.search.problem import Inputs, Problem
from interplay.spectral.terms import Term

# The inputs as given, the same sorted by value, and the same by row.
_COPIES_OF_INPUTS = 3


@dataclass(frozen=True)
class Dataset:
    """Boolean inputs as (inputs, words) bitsets, with a real target and positive weights."""

    covers: Words
    target: Floats
    weights: Floats
    names: tuple[str, ...] | None = None

    @classmethod
    def read(cls, X: TableLike, y: VectorLike, sample_weight: VectorLike, max_memory: int) -> Self:
        """Check and pack all three. Rows of weight zero are left out."""
        is_bytes = type(X) is np.ndarray and X.dtype.char in "?B" and X.ndim == 2 and X.size
        frame = MatrixFrame(X.view(np.uint8)) if is_bytes else read_frame(X)
        n_rows, n_inputs = frame.shape
        needed = _COPIES_OF_INPUTS * 8 * n_inputs * word_count(n_rows)
        require(
            needed <= max_memory,
            f"Searching {n_inputs:,} inputs on {n_rows:,} rows needs max_memory of at least "
            f"{format_size(needed)}, at one bit a cell. Raise it, or drop rare inputs.",
        )
        target, weights = _read_numbers(y, n_rows), read_weights(sample_weight, n_rows)
        if weights is None:
            weights = np.ones(n_rows)
        elif not weights.all():
            kept = np.flatnonzero(weights)
            frame, target, weights = frame.take(kept), target[kept], weights[kept]
        return cls(_read_covers(frame), target, weights, frame.names)

    def problem(self, basis: str, min_order: int, max_order: int | None, center: bool) -> Problem:
        """Pose the search for this target, or for its deviations from the mean."""
        proportions = self.weights / self.weights.sum()
        target = self.target
        if center:
            target = target - target[0]  # So that a constant becomes exactly zero.
            target = target - proportions @ target
        return Problem.of(basis, self.covers, proportions * target, min_order, max_order)

    def term(self, problem: Problem, inputs: Inputs, coefficient: float) -> Term:
        """Describe a set of inputs in the table's names."""
        holds = unpack(problem.cover(inputs), problem.n_rows)
        return Term(
            problem.basis,
            inputs,
            coefficient=coefficient,
            columns=inputs,
            conditions=tuple(_name(self.names, index) for index in inputs),
            support=float(self.weights[holds].sum() / self.weights.sum()),
        )


def _read_numbers(y: VectorLike, n_rows: int) -> Floats:
    require(y is not None, "y is required: one number for each row of X.")
    if isinstance(y, list | tuple):
        y = np.array(y, dtype=object)
    if len(getattr(y, "shape", (0,))) == 2 and y.shape[1] == 1:
        y = np.asarray(y)[:, 0]
    is_vector = hasattr(y, "__len__") and len(getattr(y, "shape", (0,))) == 1
    require(is_vector and not isinstance(y, str), "y must be one column of numbers.")
    require(len(y) == n_rows, f"X has {n_rows} rows, but y has {len(y)} values.")
    column = from_numpy(y) if isinstance(y, np.ndarray) else read_vector(y)
    values = as_numbers(column, "y").values.astype(np.float64)
    require(np.isfinite(values).all(), "Input y contains NaN or infinity. Drop those rows.")
    return values


def _read_covers(frame: Frame) -> Words:
    if isinstance(frame, SparseFrame):
        cells = frame.matrix
        for entry in np.flatnonzero((cells.data != 0) & (cells.data != 1))[:1]:
            column = int(np.searchsorted(cells.indptr, entry, "right")) - 1
            raise _not_boolean(frame, column, cells.data[entry].item())
        return pack_sparse_columns(sparse.csc_array(cells != 0))
    if isinstance(frame, MatrixFrame):
        is_one = frame.matrix == 1
        if np.count_nonzero(is_one) == np.count_nonzero(frame.matrix):
            return pack(np.ascontiguousarray(is_one.T))
    return np.array([pack(_read_flags(frame, index)) for index in range(frame.shape[1])])


def _read_flags(frame: Frame, index: int) -> Array:
    cells = _as_array(frame.column(index))
    is_one = cells == 1
    for cell in cells[~is_one & (cells != 0)][:1].tolist():
        raise _not_boolean(frame, index, cell)
    return np.asarray(is_one)


def _as_array(column: RawColumn) -> Array:
    if isinstance(column, Labels):
        is_text = any(isinstance(level, str) for level in column.levels)
        return np.array([*column.levels, np.nan], object if is_text else float)[column.indices]
    return column.values


def _not_boolean(frame: Frame, index: int, cell: object) -> InputError:
    return InputError(
        f"X must hold only 0 and 1, but column {_name(frame.names, index)!r} has {cell!r}. "
        "Binarizer turns any table into such inputs."
    )


def _name(names: tuple[str, ...] | None, index: int) -> str:
    return names[index] if names else f"x{index}"
