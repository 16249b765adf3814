"""Decide from the training rows which columns are categories, their values, and the bins."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import TypeAlias

import numpy as np

from interplay.encoding.cells import settle
from interplay.encoding.columns import CategoricalColumn, Column, NumericColumn
from interplay.encoding.cuts import Binning, choose_edges
from interplay.encoding.frame import (
    THREADED_ROWS,
    ColumnFrame,
    Frame,
    MatrixFrame,
    SparseFrame,
    column_names,
    spell_label,
)
from interplay.encoding.raw import Labels, Numbers, Value, plain_number
from interplay.encoding.text import as_numbers
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.errors import InputError, listing, require
from interplay.runtime.jit import kernel
from interplay.runtime.threads import run_tasks, spans

# "auto", "all", the names or indices of all categorical columns, or exceptions to "auto" such as
# {"zip": True, "rating": False}.
Categorical: TypeAlias = str | Iterable[str | int] | Mapping[str | int, bool]

MAX_WHOLE_CATEGORIES = 10


def typed_frame(frame: Frame, categorical: Categorical) -> Frame:
    """Read the text of training rows as numbers, dates, Booleans or categories."""
    if not isinstance(frame, ColumnFrame):
        return frame
    names = column_names(frame)
    return settle(frame, names, _read_choices(categorical, names))


def infer_columns(
    frame: Frame,
    classes: Integers | None,
    weights: Floats | None,
    categorical: Categorical,
    binning: Binning,
    threads: int,
) -> tuple[Column, ...]:
    """Type every column. `classes` holds each row's class code, if the target has classes."""
    frame, names = typed_frame(frame, categorical), column_names(frame)
    choices = _read_choices(categorical, names)
    byte_values = _byte_values(frame, threads)
    reader = _ColumnReader(frame, classes, weights)

    def infer(index: int) -> Column:
        name, choice = names[index], choices[index]
        if byte_values and _are_categories(byte_values[index], choice):
            return CategoricalColumn(name, tuple(byte_values[index].tolist()), ordered=not choice)
        raw, row_classes, row_weights = reader.read(index)
        # Words that are merely left off a list stay categorical; a mapping asks for numbers.
        is_numeric = choice is False and isinstance(categorical, Mapping)
        if isinstance(raw, Labels) and (is_numeric or (not choice and _are_amounts(raw))):
            raw = as_numbers(raw, name)
        if choice or isinstance(raw, Labels):
            return CategoricalColumn(name, tuple(raw.as_labels().value_set()), reading=raw.reading)
        return _infer_numbers(name, raw, row_classes, row_weights, choice, binning)

    return tuple(
        run_tasks(infer, range(len(names)), threads if frame.shape[0] >= THREADED_ROWS else 1)
    )


def extend_columns(columns: tuple[Column, ...], frame: Frame, threads: int) -> tuple[Column, ...]:
    """Add the categories that these rows declare or have; bins stay as they are."""
    byte_values = _byte_values(frame, threads)

    def values_of(index: int) -> list[Value]:
        if byte_values:
            return list(byte_values[index].tolist())
        if isinstance(frame, SparseFrame):
            stored = frame.stored(index)[1]
            return _distinct_values(np.append(stored, np.zeros(int(len(stored) < frame.shape[0]))))
        raw = frame.column(index)
        if isinstance(raw, Numbers) and not raw.is_moment:
            return _distinct_values(raw.values)
        return raw.as_labels().value_set()

    return tuple(
        column.with_values(values_of(index)) if isinstance(column, CategoricalColumn) else column
        for index, column in enumerate(columns)
    )


class _ColumnReader:
    """Gives a column with its rows' classes and weights; sparse zeros come as one row a class."""

    def __init__(self, frame: Frame, classes: Integers | None, weights: Floats | None) -> None:
        self.frame, self.classes, self.weights = frame, classes, weights
        if isinstance(frame, SparseFrame):
            self.row_classes = np.zeros(frame.shape[0], np.int32) if classes is None else classes
            self.row_weights = np.ones(frame.shape[0]) if weights is None else weights
            self.class_rows = np.bincount(self.row_classes)
            self.class_weights = np.bincount(self.row_classes, self.row_weights)

    def read(self, index: int) -> tuple[Numbers | Labels, Integers | None, Floats | None]:
        if not isinstance(self.frame, SparseFrame):
            return self.frame.column(index), self.classes, self.weights
        rows, stored = self.frame.stored(index)
        classes, weights, k = self.row_classes[rows], self.row_weights[rows], len(self.class_rows)
        with_zeros = np.flatnonzero(np.bincount(classes, minlength=k) < self.class_rows)
        zero_weights = (self.class_weights - np.bincount(classes, weights, k))[with_zeros]
        return (
            Numbers(np.concatenate([stored, np.zeros(len(with_zeros))])),
            None if self.classes is None else np.concatenate([classes, with_zeros], dtype=np.int32),
            np.concatenate([weights, zero_weights]),
        )


def _are_amounts(raw: Labels) -> bool:
    """Tell long integers beside a blank from codes: they are many, and floats keep them apart."""
    if raw.declared or len(raw.levels) <= MAX_WHOLE_CATEGORIES or not raw.are_integers:
        return False
    return len(set(map(float, raw.levels))) == len(raw.levels)


def _infer_numbers(
    name: str,
    raw: Numbers,
    classes: Integers | None,
    weights: Floats | None,
    choice: bool | None,
    binning: Binning,
) -> Column:
    values = raw.values
    if not (known := ~np.isnan(values)).all():
        values = values[known]
        classes = None if classes is None else classes[known]
        weights = None if weights is None else weights[known]
    distinct = _sorted_distinct(values)
    if raw.unit == "number" and _are_categories(distinct, choice):
        whole = tuple(map(plain_number, distinct.tolist()))
        return CategoricalColumn(name, whole, ordered=not choice, reading=raw.reading)
    edges = choose_edges(values, distinct, classes, weights, binning)
    return NumericColumn(name, edges, raw.unit, replace(raw.reading, kind=raw.unit))


def _are_categories(distinct: Array, choice: bool | None) -> bool:
    if choice is not None:
        return choice
    return len(distinct) <= MAX_WHOLE_CATEGORIES and all(
        float(number).is_integer() for number in distinct.tolist()
    )


def _sorted_distinct(values: Array) -> Array:
    """Do as `np.unique`, whose hashing is many times slower than a vectorised sort."""
    ordered = np.sort(values)
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return ordered[first]


def _distinct_values(values: Array) -> list[Value]:
    return [plain_number(value) for value in _sorted_distinct(values[~np.isnan(values)]).tolist()]


def _byte_values(frame: Frame, threads: int) -> list[Array] | None:
    """Find every column's distinct values in one pass, if the frame is an array of bytes."""
    if not isinstance(frame, MatrixFrame) or frame.matrix.dtype != np.uint8:
        return None
    blocks = [frame.matrix[rows] for rows in spans(frame.shape[0], 1 << 16)]
    present = np.logical_or.reduce(run_tasks(_mark_bytes, blocks, threads))
    return [row.nonzero()[0] for row in present]


@kernel
def _mark_bytes(matrix: Array) -> Booleans:
    """Mark which bytes occur in each column of a C-ordered (rows, columns) matrix."""
    present = np.zeros((matrix.shape[1], 256), np.bool_)
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            if not present[column, matrix[row, column]]:  # Reading is cheaper than writing again.
                present[column, matrix[row, column]] = True
    return present


def _read_choices(categorical: Categorical, names: tuple[str, ...]) -> list[bool | None]:
    """Say for each column whether it is categorical, or None where the data should decide."""
    if isinstance(categorical, str) or not isinstance(categorical, Iterable):
        require(
            categorical in ("auto", "all"),
            f"categorical must be 'auto', 'all' or a list of columns; got {categorical!r}.",
        )
        return [categorical == "all" or None] * len(names)
    if isinstance(categorical, Mapping):
        chosen = {_position(key, names): bool(flag) for key, flag in categorical.items()}
        return [chosen.get(index) for index in range(len(names))]
    keys = list(categorical)
    if len(keys) == len(names) and all(isinstance(key, bool | np.bool_) for key in keys):
        return [bool(key) for key in keys]
    listed = {_position(key, names) for key in keys}
    return [index in listed for index in range(len(names))]


def _position(key: object, names: tuple[str, ...]) -> int:
    if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < len(names):
        return int(key)
    if spell_label(key) in names:
        return names.index(spell_label(key))
    raise InputError(f"categorical names {key!r}, which is not a column of X: {listing(names)}.")
