"""Parquet files, read a row group at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from interplay.runtime.errors import InputError, require
from interplay.tables import limits
from interplay.tables.arrow_types import plain_column
from interplay.tables.batch import BATCH_CELLS, Batch, FileReader
from interplay.tables.source.files import InputFile

# pandas and Dask store a row index that has no name as one more column.
_UNNAMED_INDEXES = ("__index_level_", "__null_dask_index__")


class ParquetReader(FileReader):
    """Reads columns with the types that the file declares."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        with self._opened() as parquet:
            self._schema = parquet.schema_arrow
        self.names = [name for name in self._schema.names if not name.startswith(_UNNAMED_INDEXES)]
        limits.check_width(len(self.names), file.name)
        require(self.names, f"{file.name} has no columns.")
        require(len(set(self.names)) == len(self.names), f"{file.name} repeats a column name.")

    def describe(self) -> list[str]:
        """Name the format."""
        return ["Parquet"]

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Read every row group."""
        return self.share(names, 0, 1)

    def share(self, names: Sequence[str], index: int, count: int) -> Iterator[Batch]:
        """Read some of the row groups, and skip the others unread."""
        origin = f"{self._file.name}, row"
        texts = [name for name in names if _is_text(self._schema.field(name).type)]
        with self._opened(texts) as parquet:
            sizes = [parquet.metadata.row_group(i).num_rows for i in range(parquet.num_row_groups)]
            starts, row_bytes = np.cumsum([1, *sizes]), self._file.size / max(1, sum(sizes))
            if not sum(sizes):
                yield Batch.of(self._plain(self._schema.empty_table(), names), origin, np.arange(0))
            for group in range(index, len(sizes), count):
                start = starts[group]
                size = max(1, BATCH_CELLS // max(1, len(names)))
                for rows in parquet.iter_batches(size, [group], list(names)):
                    cells = self._plain(pa.table(rows), names)
                    lines = np.arange(start, start + len(rows))
                    yield Batch.of(cells, origin, lines, row_bytes * len(rows))
                    start += len(rows)

    def _plain(self, cells: pa.Table, names: Sequence[str]) -> pa.Table:
        return pa.table({n: plain_column(cells[n], self._schema.field(n)) for n in names})

    @contextmanager
    def _opened(self, dictionaries: Sequence[str] = ()) -> Iterator[pa.parquet.ParquetFile]:
        try:
            with pa.parquet.ParquetFile(
                self._file.path,
                read_dictionary=dictionaries,
                pre_buffer=False,
                buffer_size=2**16,
                coerce_int96_timestamp_unit="us",  # Nanoseconds wrap around after the year 2262.
            ) as parquet:
                yield parquet
        except (pa.ArrowException, OSError, UnicodeError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"{self._file.name} cannot be read as Parquet ({reason}).") from None


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())
