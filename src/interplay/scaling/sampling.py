"""A uniform sample of rows that pass by once, the same however they are batched or shared out."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from interplay.encoding.distinct import scrambled
from interplay.runtime.arrays import Words
from interplay.tables.batch import Batch

SAMPLE_ROWS = 200_000
_SAMPLE_CELLS = 20_000_000
_ROOM_BYTES = 2**29
_LINE_BITS = 40
_MOST_PIECES = 6  # However few its rows, each may pin buffers sized for its whole batch.


def sample_size(columns: int) -> int:
    """Give the default number of rows in a sample: fewer for a wide table."""
    return max(1000, min(SAMPLE_ROWS, _SAMPLE_CELLS // columns))


def positions_of(batch: Batch) -> Words:
    """Give each row of one file a number that no other row of the table has."""
    return batch.lines.astype(np.uint64) | np.uint64(batch.file_number << _LINE_BITS)


@dataclass
class Reservoir:
    """Keeps every row until more than `room` have passed, and from then on a sample of `size`.

    The room also ends at half a gibibyte, for tables of long texts.
    A row's key is a seeded hash of its file and line, and the sample is the rows of lowest key.
    """

    size: int
    room: int
    seed: int
    rows_seen: int = 0
    _bytes_seen: int = 0
    _held: list[tuple[Batch, Words]] = field(default_factory=list)
    _cutoff: int = 2**64 - 1

    @property
    def is_whole(self) -> bool:
        """Whether no row has been left out."""
        return self.rows_seen <= max(self.room, self.size)

    def add(self, batch: Batch) -> None:
        """Consider more rows, all from one file."""
        positions = positions_of(batch)
        self.rows_seen += len(batch)
        self._bytes_seen += batch.cells.get_total_buffer_size()
        if self._bytes_seen > _ROOM_BYTES:
            self.room = 0
        self._held.append(self._below_cutoff(batch, positions))
        if len(self._held) > _MOST_PIECES or sum(len(b) for b, _ in self._held) > 1.5 * self.size:
            self._shrink()

    def merged(self, other: Self) -> Self:
        """Give the reservoir that would have seen the rows of both."""
        both = replace(
            self, rows_seen=self.rows_seen + other.rows_seen, _held=self._held + other._held
        )
        both._shrink()
        return both

    def sample(self) -> Batch:
        """Give the rows kept, in the order of the files."""
        self._shrink()
        batch = Batch.join([held for held, _ in self._held])
        positions = np.concatenate([positions for _, positions in self._held])
        in_order = (positions[1:] > positions[:-1]).all()
        return batch if in_order else batch.take(np.argsort(positions))

    def _shrink(self) -> None:
        if self.is_whole:
            return
        keys = np.concatenate([scrambled(positions, self.seed) for _, positions in self._held])
        self._cutoff = int(np.partition(keys, self.size - 1)[self.size - 1])
        batches, positions = zip(*(self._below_cutoff(*held) for held in self._held), strict=True)
        self._held = [(_compact(Batch.join(batches)), np.concatenate(positions))]

    def _below_cutoff(self, batch: Batch, positions: Words) -> tuple[Batch, Words]:
        rows = np.flatnonzero(scrambled(positions, self.seed) <= self._cutoff)
        if len(rows) == len(batch):
            return batch, positions
        return _compact(batch.take(rows)), positions[rows]


def _compact(batch: Batch) -> Batch:
    """Let go of large dictionaries, such as identifiers, that the rows kept make little use of."""
    columns = []
    for column in batch.cells.columns:
        is_coded = pa.types.is_dictionary(column.type)
        if is_coded and sum(len(c.dictionary) for c in column.chunks) > 10_000 + len(column):
            column = column.cast(column.type.value_type).dictionary_encode().cast(column.type)
        columns.append(column.combine_chunks())
    return replace(batch, cells=pa.table(columns, names=batch.cells.column_names))
