"""The cells of kept rows, by column or sparse."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from interplay.combined.updating.columns import KeptColumn
from interplay.combined.updating.hashing import cell_hashes, number_words
from interplay.encoding.frame import ColumnFrame, Frame, SparseFrame, column_names
from interplay.runtime.arrays import Floats, Integers, Words
from interplay.runtime.errors import require

# From a new column and the kept one in its place to the new one as it should be read.
Reread: TypeAlias = Callable[[KeptColumn, KeptColumn], KeptColumn]


@dataclass(frozen=True, eq=False)
class KeptTable:
    """Columns of any types. `names` and `labels` are those of the frame."""

    columns: tuple[KeptColumn, ...]
    names: tuple[str, ...] | None = None
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, frame: Frame) -> Self:
        """Copy a frame's cells."""
        columns = (KeptColumn.of(n, frame.column(j)) for j, n in enumerate(column_names(frame)))
        return cls(tuple(columns), frame.names, frame.labels)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return len(self.columns[0].cells), len(self.columns)

    def frame(self) -> Frame:
        """Give the cells to fit to."""
        return ColumnFrame([own.raw for own in self.columns], self.shape, self.names, self.labels)

    def hashes(self) -> Words:
        """Hash each row."""
        hashes = np.zeros(self.shape[0], np.uint64)
        for index, column in enumerate(self.columns):
            hashes += cell_hashes(column.words(), np.array([index]))
        return hashes

    def take(self, rows: Integers) -> Self:
        """Keep some rows."""
        return replace(self, columns=tuple(column.take(rows) for column in self.columns))

    def joined(self, other: Any) -> Self:
        """Put the rows of another such table after these."""
        return replace(self, columns=tuple(map(KeptColumn.joined, self.columns, other.columns)))

    def like(self, kept: Any, reread: Reread) -> Self:
        """Read each column in the light of another such table's."""
        return replace(self, columns=tuple(map(reread, self.columns, kept.columns)))

    def check(self) -> None:
        """Refuse columns that are not one table."""
        lengths, width = {len(column.cells) for column in self.columns}, len(self.columns)
        are_named = len(self.names or self.labels) in (0, width)
        require(len(lengths) == 1 and are_named, "The kept columns are not one table.")


@dataclass(frozen=True, eq=False)
class KeptMatrix:
    """The arrays of a CSR matrix that stores no zero."""

    data: Floats
    indices: Integers
    indptr: Integers
    n_columns: int

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Copy any sparse matrix."""
        rows = sparse.csr_array(matrix, copy=True)
        rows.eliminate_zeros()
        return cls(rows.data, rows.indices, rows.indptr, int(rows.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return len(self.indptr) - 1, self.n_columns

    def frame(self) -> Frame:
        """Give the cells to fit to."""
        return SparseFrame(self._matrix.tocsc())

    def hashes(self) -> Words:
        """Hash each row."""
        running = np.zeros(len(self.data) + 1, np.uint64)
        np.cumsum(cell_hashes(number_words(self.data), self.indices), out=running[1:])
        return np.diff(running[self.indptr])

    def take(self, rows: Integers) -> Self:
        """Keep some rows."""
        return self.of(self._matrix[rows])

    def joined(self, other: Any) -> Self:
        """Put the rows of another such matrix after these."""
        return self.of(sparse.vstack([self._matrix, other._matrix]))

    def like(self, kept: Any, reread: Reread) -> Self:
        """Give the matrix itself, since numbers have only one reading."""
        return self

    def check(self) -> None:
        """Refuse arrays that are not such a matrix."""
        self._matrix.check_format()

    @property
    def _matrix(self) -> Any:
        return sparse.csr_array((self.data, self.indices, self.indptr), shape=self.shape)
