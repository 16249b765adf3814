"""The small integers that kernels read in place of cells, held densely or sparsely."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from interplay.runtime.arrays import Array, Booleans, Integers


@dataclass(frozen=True)
class DenseCodes:
    """Codes as a C-ordered (columns, rows) array of uint8, or of uint32 if a column needs it.

    `maxima` holds each column's highest code, where encoding came upon it anyway. For a column
    with unknown categories, `unknown` flags which of its missing codes stand for them.
    """

    array: Array
    maxima: Array | None = None
    unknown: Mapping[int, Booleans] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return int(self.array.shape[1])

    def take(self, rows: Array | slice) -> Self:
        """Keep some rows."""
        unknown = {column: flags[rows] for column, flags in self.unknown.items()}
        return type(self)(np.ascontiguousarray(self.array[:, rows]), unknown=unknown)

    def dense(self, columns: Integers | None = None) -> Array:
        """Give the (columns, rows) array, or some columns of it."""
        return self.array if columns is None else self.array[columns]

    def highest(self) -> Array:
        """Give each column's highest code, which tells whether any cell is missing."""
        return np.asarray(self.array.max(axis=1)) if self.maxima is None else self.maxima

    def recoded(self, table: Array, first_code: Integers) -> Self:
        """Replace column j's code c with ``table[first_code[j] + c]``."""
        array = np.empty(self.array.shape, table.dtype)
        for out, first, codes in zip(array, first_code, self.array, strict=False):
            table[first:].take(codes, out=out, mode="clip")
        return type(self)(array)

    def sparse(self, zero_codes: Array) -> "SparseCodes":
        """Store only the cells that differ from a given code for each column."""
        zero_codes = zero_codes.astype(self.array.dtype)
        others = (self.array + 1) * (self.array != zero_codes[:, None])
        return SparseCodes(sparse.csr_array(others.T), zero_codes)

    def indicators(self, first_code: Integers) -> Any:
        """Give a CSR array with a row for each row, and a 1 at ``first_code[j] + c`` for a cell."""
        places = np.add(self.array.T, first_code[:-1], order="C", dtype=np.int32).ravel()
        pointers = np.arange(self.n_rows + 1, dtype=np.int32) * len(self.array)
        shape = self.n_rows, first_code[-1]
        return sparse.csr_array((np.ones(len(places), np.float32), places, pointers), shape)


@dataclass(frozen=True)
class SparseCodes:
    """Codes of sparse input: each column's code for zero, and the cells that have another.

    `others` is a (rows, columns) CSR array of those cells' codes plus one.
    """

    others: Any
    zero_codes: Array

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return int(self.others.shape[0])

    def take(self, rows: Array | slice) -> Self:
        """Keep some rows."""
        return replace(self, others=self.others[rows])

    def dense(self, columns: Integers | None = None) -> Array:
        """Give the (columns, rows) array, or some columns of it."""
        cells = (self.others if columns is None else self._by_column[:, columns]).tocoo()
        zero_codes = self.zero_codes if columns is None else self.zero_codes[columns]
        array = np.repeat(zero_codes[:, None], self.n_rows, axis=1)
        array[cells.col, cells.row] = cells.data - 1
        return array

    def highest(self) -> Array:
        """Give each column's highest code, which tells whether any cell is missing."""
        has_zeros = np.diff(self._by_column.indptr) < self.n_rows
        highest = np.where(has_zeros, self.zero_codes, 0)
        np.maximum.at(highest, self.others.indices, self.others.data - 1)
        return highest

    def recoded(self, table: Array, first_code: Integers) -> Self:
        """Replace column j's code c with ``table[first_code[j] + c]``."""
        others, zero_codes = (
            self.others.astype(table.dtype),
            table[first_code[:-1] + self.zero_codes],
        )
        codes = table[first_code[others.indices] + self.others.data - 1]
        others.data = (codes + 1) * (codes != zero_codes[others.indices])
        others.eliminate_zeros()
        return type(self)(others, zero_codes)

    def indicators(self, first_code: Integers) -> Any:
        """Do as `DenseCodes.indicators`, less the indicators of a row of zeros."""
        columns = self.others.indices
        places = np.c_[self.others.data - 1, self.zero_codes[columns]] + first_code[columns, None]
        signs = np.tile(np.array([1, -1], np.float32), len(columns))
        shape = self.n_rows, first_code[-1]
        return sparse.csr_array((signs, places.ravel(), 2 * self.others.indptr), shape)

    @cached_property
    def _by_column(self) -> Any:
        return self.others.tocsc()


Codes: TypeAlias = DenseCodes | SparseCodes
