"""A user's X, whatever its library, behind one small interface."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from scipy import sparse

from interplay.encoding.raw import (
    RawColumn,
    from_arrow,
    from_categories,
    from_numpy,
    from_objects,
    plain_number,
)
from interplay.encoding.records import as_records, record_column, record_keys
from interplay.runtime.arrays import Array, TableLike
from interplay.runtime.errors import InputError, listing, require
from interplay.runtime.threads import run_tasks
from interplay.tables.parsing.column_type import ColumnType

THREADED_ROWS = 5000  # With fewer, starting threads costs more than a column does.


@dataclass(frozen=True)
class ColumnFrame:
    """Columns of any types.

    `names` is None unless the table's are all text; `labels` then spells out any others.
    """

    columns: list[RawColumn]
    shape: tuple[int, int]
    names: tuple[str, ...] | None = None
    labels: tuple[str, ...] = ()

    def column(self, index: int) -> RawColumn:
        """Give one column."""
        return self.columns[index]

    def take(self, rows: Array | slice) -> Self:
        """Keep some rows."""
        n_rows = len(range(self.shape[0])[rows] if isinstance(rows, slice) else rows)
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, shape=(n_rows, self.shape[1]))


@dataclass(frozen=True)
class MatrixFrame:
    """A uint8 or float64 array, kept whole so that one kernel call can encode every column."""

    matrix: Array
    names: tuple[str, ...] | None = None
    labels: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.matrix.shape[0], self.matrix.shape[1]

    def column(self, index: int) -> RawColumn:
        """Give one column."""
        return from_numpy(self.matrix[:, index])

    def take(self, rows: Array | slice) -> Self:
        """Keep some rows."""
        return replace(self, matrix=self.matrix[rows])


@dataclass(frozen=True)
class SparseFrame:
    """A float64 CSC array without duplicate entries. Its zeros are values."""

    matrix: Any
    names: None = None
    labels: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.matrix.shape[0], self.matrix.shape[1]

    def stored(self, index: int) -> tuple[Array, Array]:
        """Give the rows and the values that one column stores."""
        entries = slice(*self.matrix.indptr[index : index + 2])
        return self.matrix.indices[entries], self.matrix.data[entries]

    def column(self, index: int) -> RawColumn:
        """Give one column, zeros included."""
        rows, stored = self.stored(index)
        values = np.zeros(self.shape[0])
        values[rows] = stored
        return from_numpy(values)

    def take(self, rows: Array | slice) -> Self:
        """Keep some rows."""
        return replace(self, matrix=self.matrix[rows])


Frame: TypeAlias = ColumnFrame | MatrixFrame | SparseFrame


def read_frame(X: TableLike, threads: int = 1) -> Frame:
    """Wrap an array, a frame, a sparse matrix or dicts, refusing what is not a table with cells."""
    if isinstance(X, Frame):
        return X
    if (records := as_records(X)) is not None:
        keys = record_keys(records)
        _check_shape(shape := (len(records), len(keys)))
        return ColumnFrame([record_column(records, key) for key in keys], shape, _names(keys))
    if sparse.issparse(X):
        return _from_sparse(X)
    if isinstance(X, pa.Table | pa.RecordBatch):
        _check_shape(X.shape)
        fields = zip(X.columns, X.schema, strict=True)
        columns = run_tasks(lambda pair: _from_field(*pair), fields, _threads_for(X, threads))
        return ColumnFrame(columns, X.shape, _names(X.schema.names))
    if nw.dependencies.is_into_dataframe(X):
        return _from_data_frame(X, threads)
    return _from_array(_as_array(X))


def count_rows(X: TableLike) -> int:
    """Give the number of rows of any table."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(as_records(X) or X)


def take_rows(X: TableLike, rows: Array) -> TableLike:
    """Keep some rows of any table, in the form in which it came."""
    if isinstance(X, Frame | pa.Table):
        return X.take(rows)
    # Despite its underscore, `_safe_indexing` is part of scikit-learn's documented API.
    from sklearn.utils import _safe_indexing

    return _safe_indexing(X.tocsr() if sparse.issparse(X) else X, rows)


def read_vector(cells: Any) -> RawColumn:
    """Read a series, an Arrow array or a one-dimensional array; a series' index is ignored."""
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return from_arrow(cells)
    if nw.dependencies.is_pandas_series(cells):
        return _from_pandas(cells)
    if nw.dependencies.is_into_series(cells):
        return _from_series(nw.from_native(cells, series_only=True))
    return from_numpy(np.asarray(cells))


def column_names(frame: Frame) -> tuple[str, ...]:
    """Name the columns as the table does, or else x0, x1 and so on."""
    labels = frame.labels
    if frame.names or (not is_numbering(labels) and len(set(labels)) == len(labels)):
        return frame.names or labels
    return tuple(f"x{index}" for index in range(frame.shape[1]))


def is_numbering(labels: tuple[str, ...]) -> bool:
    """Tell whether labels are 0, 1, 2 and so on, which pandas gives to columns without names."""
    return labels == tuple(map(str, range(len(labels))))


def _from_field(cells: Any, field: pa.Field) -> RawColumn:
    reading = ColumnType.of_field(field)
    # A cast keeps a field's metadata, which then no longer describes the cells.
    return from_arrow(cells, None if pa.types.is_string(field.type) else reading)


def _from_series(series: nw.Series[Any]) -> RawColumn:
    if series.dtype == nw.Categorical and series.implementation.is_polars():
        series = series.cast(nw.String)  # Polars shares these levels between unrelated columns.
    if series.dtype == nw.Object:
        return from_numpy(series.to_numpy())
    if series.dtype in (nw.Int128, nw.UInt128):  # Arrow has no such type.
        return from_objects(series.to_list())
    return from_arrow(series.to_arrow())


def _from_pandas(series: Any) -> RawColumn:
    """Read pandas directly: wrapping each column would take longer than fitting a small table."""
    if isinstance(series.dtype, np.dtype):
        return from_numpy(series.to_numpy())
    if series.dtype.name == "category":
        return from_categories(series.array.codes, series.array.categories.tolist())
    try:
        return from_arrow(pa.array(series.array))
    except (pa.ArrowException, TypeError):  # Sparse cells, or a type that Arrow lacks.
        return from_numpy(np.asarray(series))


def _from_data_frame(X: TableLike, threads: int) -> Frame:
    if not nw.dependencies.is_pandas_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        _check_shape(frame.shape)
        columns = run_tasks(_from_series, frame.iter_columns(), _threads_for(frame, threads))
        return ColumnFrame(columns, frame.shape, _names(frame.columns))
    _check_shape(X.shape)
    names, dtypes = _names(list(X.columns)), list(X.dtypes)
    labels = () if names else tuple(map(spell_label, X.columns))
    if all(isinstance(d, np.dtype) and d.kind in "iuf" and d == dtypes[0] for d in dtypes):
        return replace(_from_array(X.to_numpy(), names), labels=labels)
    series = [column for _, column in X.items()]
    columns = run_tasks(_from_pandas, series, _threads_for(X, threads))
    return ColumnFrame(columns, X.shape, names, labels)


def spell_label(name: object) -> str:
    """Spell a name of any type; the levels of a MultiIndex join as the rows of a header do."""
    if isinstance(name, tuple):
        return ": ".join(filter(None, map(spell_label, name)))
    return str(plain_number(name) if isinstance(name, float) else name)


def _threads_for(X: TableLike, threads: int) -> int:
    return threads if X.shape[0] >= THREADED_ROWS else 1


def _from_array(X: Array, names: tuple[str, ...] | None = None) -> Frame:
    _check_shape(X.shape)
    if X.dtype == np.uint8:
        return MatrixFrame(np.ascontiguousarray(X), names)
    if X.dtype.kind in "iu":
        low, high = int(X.min()), int(X.max())
        if low >= 0 and high < 256:
            return MatrixFrame(np.ascontiguousarray(X, np.uint8), names)
        if max(-low, high) <= 2**53:
            X = X.astype(np.float64)
    if X.dtype.kind == "f":
        return MatrixFrame(X.astype(np.float64, copy=False), names)
    return ColumnFrame([from_numpy(column) for column in X.T], (X.shape[0], X.shape[1]), names)


def _from_sparse(X: Any) -> SparseFrame:
    _check_shape(X.shape)
    require(X.dtype.kind != "c", "Complex data not supported.")
    matrix = sparse.csc_array(X, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    return SparseFrame(matrix)


def _as_array(X: TableLike) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    if hasattr(X, "collect") or hasattr(X, "compute"):
        raise InputError("X is a lazy frame; collect it first, or see interplay.scaling.")
    if not isinstance(X, list | tuple):
        return np.asarray(X)
    # Left to itself, NumPy would turn the numbers and NaNs of a mixed list into text.
    cells = np.array(X, dtype=object)
    require(cells.ndim != 1 or not any(map(np.ndim, cells)), "The rows of X differ in length.")
    return cells


def _names(names: list[Any]) -> tuple[str, ...] | None:
    repeated = [repr(name) for name, count in Counter(names).items() if count > 1]
    require(not repeated, f"Column names must be unique; repeated: {listing(repeated)}.")
    return tuple(map(str, names)) if all(isinstance(name, str) for name in names) else None


def _check_shape(shape: tuple[int, ...]) -> None:
    # scikit-learn's checks, and users who know its messages, look for these phrases.
    if len(shape) != 2:
        raise InputError(
            f"X must be a table of rows and columns; got shape {shape}. Reshape your data with "
            "X.reshape(-1, 1) for a single column or X.reshape(1, -1) for a single row."
        )
    if 0 in shape:
        absent, unit = ("rows", "sample") if shape[0] == 0 else ("columns", "feature")
        raise InputError(
            f"X has no {absent}: 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
        )
