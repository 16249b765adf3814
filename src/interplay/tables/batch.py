"""Rows as a file holds them, before their types are settled, and the readers that supply them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interplay.runtime.arrays import Array, Floats, Integers

BATCH_CELLS = 4_000_000
# Cells of which some were stored as numbers. Those keep their value, and are never parsed again.
MIXED = pa.struct([("text", pa.string()), ("number", pa.float64())])


@dataclass(frozen=True)
class Batch:
    """Some rows, and where each came from.

    A plain string column, or a `MIXED` one, holds cells whose type is still open. Any other type
    was declared by the file; declared text is a dictionary column.
    """

    cells: pa.Table
    origins: Array  # For each row, words such as "sales.csv, line".
    lines: Integers
    weights: Floats | None = None
    file_bytes: float = 0  # How much of the file these rows stand for, to show progress.
    file_number: int = 0

    @classmethod
    def of(cls, cells: pa.Table, origin: str, lines: Integers, file_bytes: float = 0) -> Self:
        """Wrap rows that all come from one file."""
        origins = np.broadcast_to(np.array(origin, dtype=object), len(lines))
        return cls(cells, origins, lines, None, file_bytes)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """Put batches with the same column names end to end."""
        if len(batches) == 1:
            return batches[0]
        weights = None
        if any(batch.weights is not None for batch in batches):
            each = [np.ones(len(b)) if b.weights is None else b.weights for b in batches]
            weights = np.concatenate(each)
        return cls(
            _stack([batch.cells for batch in batches]),
            np.concatenate([batch.origins for batch in batches]),
            np.concatenate([batch.lines for batch in batches]),
            weights,
            sum(batch.file_bytes for batch in batches),
        )

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        """Say where a row is, for a message."""
        return f"{self.origins[row]} {self.lines[row]}"

    def take(self, rows: Integers) -> Self:
        """Keep the rows at these positions."""
        return replace(
            self,
            cells=self.cells.take(rows),
            origins=self.origins[rows],
            lines=self.lines[rows],
            weights=None if self.weights is None else self.weights[rows],
        )


class FileReader(ABC):
    """One file of one format. Opening it reads just enough to know the columns."""

    names: list[str]
    separator: str | None = None
    has_header = True

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Read these columns from the top, in at least one batch. May be called again."""

    @abstractmethod
    def describe(self) -> list[str]:
        """List what has been detected so far."""

    def share(self, names: Sequence[str], index: int, count: int) -> Iterator[Batch]:
        """Read one of `count` disjoint shares that together make up the file."""
        return islice(self.batches(names), index, None, count)


def mixed(text: pa.ChunkedArray, numbers: pa.Array) -> pa.ChunkedArray:
    """Pair every cell's text with its value, which is null unless it was stored as a number."""
    return pc.make_struct(text, numbers, field_names=MIXED.names)


def as_written(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Give a column as its file shows it."""
    return pc.struct_field(column, "text") if column.type == MIXED else column


def stored_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Give the cells that were stored as floats, and null for the others."""
    if column.type == MIXED:
        return pc.struct_field(column, "number")
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64())
    return pa.chunked_array([pa.nulls(len(column), pa.float64())])


def _stack(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenate tables; a column whose types cannot be reconciled is left open, as text."""
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables)
    columns = {}
    for name in tables[0].column_names:
        pieces = [table.select([name]) for table in tables]
        try:
            columns[name] = pa.concat_tables(pieces, promote_options="permissive")[name]
        except pa.ArrowException:
            columns[name] = _stack_open([piece[name] for piece in pieces])
    return pa.table(columns)


def _stack_open(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    texts = [as_written(column).cast(pa.string()) for column in columns]
    text = pa.chunked_array([chunk for each in texts for chunk in each.chunks], pa.string())
    numbers = pa.concat_arrays([stored_numbers(column).combine_chunks() for column in columns])
    return text if numbers.null_count == len(numbers) else mixed(text, numbers)
