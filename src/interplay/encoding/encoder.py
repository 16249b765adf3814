"""Encode a frame under a schema's columns, once, into the small integers that kernels read."""

from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from interplay.encoding.code_kernels import BLOCK, look_up, translate_bytes
from interplay.encoding.codes import Codes, DenseCodes, SparseCodes
from interplay.encoding.columns import CategoricalColumn, Column, NumericColumn
from interplay.encoding.frame import THREADED_ROWS, Frame, MatrixFrame, SparseFrame
from interplay.encoding.raw import Labels, Numbers, RawColumn
from interplay.encoding.text import as_numbers
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.errors import listing, warn
from interplay.runtime.threads import run_tasks, spans


class Encoder:
    """Look-up tables for a tuple of columns, built once and shared by every call.

    For plain numbers, column j's `keys` are its bin edges or its sorted numeric categories, at
    ``starts[j]:starts[j + 1]``; `key_codes` gives a category's code, and is -1 for an edge.
    `first_code` lays all columns' codes end to end, missing included, for tables indexed by code.
    """

    def __init__(self, columns: tuple[Column, ...]) -> None:
        self.columns = columns
        self.n_values = np.array([column.n_values for column in columns], np.int64)
        # Room for the missing code and one more, which scoring uses to mask a cell.
        self.dtype = np.dtype(np.uint8 if self.n_values.max() < 255 else np.uint32)
        lookups = [_number_lookup(column) for column in columns]
        self.takes_numbers = np.array([lookup is not None for lookup in lookups])
        self.is_binned = np.array([isinstance(column, NumericColumn) for column in columns])
        has_unit = any(isinstance(c, NumericColumn) and c.unit != "number" for c in columns)
        self._takes_matrix = self.takes_numbers.all() and not has_unit
        self.first_code = np.append(0, np.cumsum(self.n_values + 1))
        pairs = [pair for lookup in lookups for pair in lookup or ()]
        self.keys = np.array([key for key, _ in pairs], np.float64)
        self.key_codes = np.array([code for _, code in pairs], np.int64)
        self.starts = np.cumsum([0, *(len(lookup or ()) for lookup in lookups)])

    def encode(self, frame: Frame, threads: int = 1, *, quiet: bool = False) -> Codes:
        """Encode every cell, with a warning of any new values unless `quiet`."""
        threads = threads if frame.shape[0] >= THREADED_ROWS else 1
        codes: Codes
        if isinstance(frame, SparseFrame) and self._takes_matrix:
            codes, unknown = self._encode_sparse(frame)
        elif isinstance(frame, MatrixFrame) and self._takes_matrix:
            encode = self._encode_bytes if frame.matrix.dtype == np.uint8 else self._encode_matrix
            codes, unknown = encode(frame.matrix, threads)
        else:
            codes, unknown = self._encode_columns(frame, threads)
        if isinstance(codes, DenseCodes) and unknown.any():
            codes = self._with_new_values(codes, frame, np.flatnonzero(unknown))
        if not quiet:
            self._warn_of_new_values(unknown, codes)
        return codes

    def _with_new_values(self, codes: DenseCodes, frame: Frame, columns: Integers) -> DenseCodes:
        """Move new numbers of ordered columns to their neighbours, and flag other new values."""
        unknown = {}
        for index in columns.tolist():
            own = codes.array[index]
            rows, flags = np.flatnonzero(own == self.n_values[index]), np.zeros(len(own), bool)
            own[rows], flags[rows] = self._nearest(index, frame.column(index).take(rows))
            if flags.any():
                unknown[index] = flags
        return DenseCodes(codes.array, unknown=unknown)

    def _nearest(self, index: int, raw: RawColumn) -> tuple[Array, Booleans]:
        """Give the codes of cells that match no value, and flag those that stay unknown."""
        column, labels = self.columns[index], raw.as_labels()
        assert isinstance(column, CategoricalColumn)
        found = np.full(len(labels.levels) + 1, -1)
        if column.takes_nearest:
            found[:-1] = list(map(column.nearest_code, labels.levels))
        found = found[labels.indices]
        return np.where(found < 0, column.n_values, found), (found < 0) & (labels.indices >= 0)

    def _warn_of_new_values(self, counts: Array, codes: Codes) -> None:
        moved, missing = [], []
        for index in np.flatnonzero(counts).tolist():
            column, count = self.columns[index], counts[index]
            assert isinstance(column, CategoricalColumn)
            has_text = isinstance(codes, DenseCodes) and index in codes.unknown
            if column.takes_nearest and not has_text:
                moved.append(f"{column.name!r} ({count:,})")
            elif not column.expects(count, codes.n_rows):
                missing.append(f"{column.name!r} ({count:,})")
        if moved:
            warn(f"Numbers not seen in training take the nearest seen, in {listing(moved, 10)}.")
        if missing:
            warn(f"Values not seen in training are treated as missing, in {listing(missing, 10)}.")

    @cached_property
    def number_places(self) -> Integers:
        """Each binned column's place among the binned ones."""
        return np.asarray(np.cumsum(self.is_binned) - 1)

    @cached_property
    def zero_codes(self) -> Array:
        """Each column's code for the number zero."""
        return self._encode_floats(np.zeros((len(self.columns), 1)))[0][:, 0]

    @cached_property
    def _byte_codes(self) -> Array:
        """The (columns, 256) codes of every byte."""
        return self._encode_floats(np.tile(np.arange(256.0), (len(self.columns), 1)))[0]

    def _encode_floats(self, by_column: Floats) -> tuple[Array, Array]:
        starts = np.arange(len(by_column) + 1) * by_column.shape[1]
        codes, unknown = self._encode_runs(by_column.ravel(), starts)
        return codes.reshape(by_column.shape), unknown

    def _encode_runs(self, values: Floats, runs: Integers, first: int = 0) -> tuple[Array, Array]:
        """Encode consecutive columns from `first` on, whose cells lie one run after another."""
        codes, unknown = np.empty(len(values), self.dtype), np.zeros(len(runs) - 1, np.int64)
        look_up(
            np.require(values, requirements=["C", "W"]),
            runs.astype(np.int64),
            self.keys,
            self.key_codes,
            self.starts[first:],
            self.is_binned[first:],
            self.n_values[first:],
            np.empty(BLOCK, np.int64),
            codes,
            unknown,
        )
        return codes, unknown

    def _encode_matrix(self, matrix: Array, threads: int) -> tuple[DenseCodes, Array]:
        codes = np.empty(matrix.shape[::-1], self.dtype)

        def encode(rows: slice) -> Array:
            codes[:, rows], unknown = self._encode_floats(np.ascontiguousarray(matrix[rows].T))
            return unknown

        counts = run_tasks(encode, spans(len(matrix), 2**17 // len(codes) + 64), threads)
        return DenseCodes(codes), sum(counts[1:], counts[0])

    def _encode_bytes(self, matrix: Array, threads: int) -> tuple[DenseCodes, Array]:
        codes = np.empty(matrix.shape[::-1], self.dtype)

        def encode(rows: slice) -> Array:
            translate_bytes(matrix[rows], self._byte_codes, codes, rows.start)
            return np.asarray(codes[:, rows].max(axis=1))

        maxima = reduce(np.maximum, run_tasks(encode, spans(len(matrix), 1 << 15), threads))
        unknown = np.zeros(len(codes), np.int64)
        for column in np.flatnonzero(maxima == self.n_values):  # No byte is NaN.
            unknown[column] = np.count_nonzero(codes[column] == maxima[column])
        return DenseCodes(codes, maxima), unknown

    def _encode_sparse(self, frame: SparseFrame) -> tuple[SparseCodes, Array]:
        matrix = frame.matrix
        codes, unknown = self._encode_runs(matrix.data, matrix.indptr)
        for index in np.flatnonzero(unknown).tolist():
            cells = slice(*matrix.indptr[index : index + 2])
            own, is_new = codes[cells], codes[cells] == self.n_values[index]
            own[is_new] = self._nearest(index, Numbers(matrix.data[cells][is_new]))[0]
        n_stored = np.diff(matrix.indptr)
        unknown += (self.zero_codes == self.n_values) * (frame.shape[0] - n_stored)
        differing = (codes + 1) * (codes != np.repeat(self.zero_codes, n_stored))
        others = sparse.csc_array((differing, matrix.indices, matrix.indptr), frame.shape).tocsr()
        others.eliminate_zeros()
        return SparseCodes(others, self.zero_codes), unknown

    def _encode_columns(self, frame: Frame, threads: int) -> tuple[DenseCodes, Array]:
        codes = np.empty(frame.shape[::-1], self.dtype)

        def encode(index: int) -> int:
            codes[index], unknown = self._encode_column(index, frame.column(index))
            return unknown

        return DenseCodes(codes), np.array(run_tasks(encode, range(len(codes)), threads))

    def _encode_column(self, index: int, raw: RawColumn) -> tuple[Array, int]:
        column = self.columns[index]
        if isinstance(column, NumericColumn):
            if isinstance(raw, Labels) and column.unit == "number" and raw.are_integers:
                bins = _bin_large_integers(np.array(raw.levels, np.int64), column.edges)
                return np.append(bins, column.n_values)[raw.indices], 0
            raw = as_numbers(raw, column.name, column.unit)
            if raw.values.dtype.kind != "f":
                return _bin_large_integers(raw.values, column.edges), 0
        if isinstance(raw, Numbers) and (
            isinstance(column, NumericColumn)
            or (self.takes_numbers[index] and raw.values.dtype.kind == "f" and raw.unit == "number")
        ):
            codes, unknown = self._encode_runs(raw.values, np.array([0, len(raw.values)]), index)
            return codes, int(unknown[0])
        assert isinstance(column, CategoricalColumn)
        if column.is_left_out:
            return np.zeros(1, self.dtype), 0
        labels = raw.as_labels()
        found = np.array([*map(column.code_of, labels.levels), column.n_values])
        is_unknown = found < 0
        codes = np.where(is_unknown, column.n_values, found).astype(self.dtype).take(labels.indices)
        return codes, int(is_unknown[labels.indices].sum()) if is_unknown.any() else 0


def _number_lookup(column: Column) -> list[tuple[float, int]] | None:
    """Give a column's sorted keys and their codes, or None if numbers cannot look it up."""
    if isinstance(column, NumericColumn):
        return [(float(edge), -1) for edge in column.edges]
    if any(isinstance(value, str) or abs(value) > 2**53 for value in column.values):
        return None
    return sorted((float(value), code) for code, value in enumerate(column.values))


def _bin_large_integers(values: Array, edges: tuple[int | float, ...]) -> Array:
    limits = np.iinfo(values.dtype)
    whole = [min(max(int(edge // 1), limits.min), limits.max) for edge in edges]
    return np.searchsorted(np.array(whole, values.dtype), values)
