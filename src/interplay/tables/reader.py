"""Read a file, a folder or a glob as one table, whole or in batches."""

import logging
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from interplay.runtime.errors import require
from interplay.tables import limits
from interplay.tables.batch import Batch, FileReader
from interplay.tables.formats.arff import ArffReader
from interplay.tables.formats.arff_header import is_arff
from interplay.tables.formats.delimited import DelimitedReader
from interplay.tables.formats.excel import ExcelReader
from interplay.tables.formats.parquet import ParquetReader
from interplay.tables.names import match_names, unique_names
from interplay.tables.options import ReadOptions
from interplay.tables.parsing.conversion import Converter
from interplay.tables.source.files import InputFile, find_files
from interplay.tables.source.text import TextFile

_log = logging.getLogger("interplay")
_SHARE_BYTES = 16 * 2**20


def read_table(
    path: str | os.PathLike[str], *, columns: Sequence[str] | None = None, **options: Any
) -> pa.Table:
    """Read CSV, TSV, space-separated text, ARFF, Parquet or Excel as typed columns.

    The format and conventions of the file are detected; each option overrides one of them.

    Parameters
    ----------
    path : path-like
        A file, which may be compressed; a folder or glob of files; or "-" for standard input.
    columns : list of str, optional
        The columns to read. By default, all.
    format : {"csv", "arff", "parquet", "excel"}, optional
    encoding, separator, sheet : str, optional
    decimal : {".", ","}, optional
    header : bool, optional
        Without a header, columns are called ``column_1``, ``column_2`` and so on.
    header_rows : int, optional
        The number of rows that the header takes.
    skip_rows, skip_footer : int, optional
        The numbers of lines above and under the table.
    missing : list of str, optional
        What means "missing" besides an empty cell. Among numbers, ``NA`` and the like always do.
    date_order : {"dmy", "mdy", "ymd"}, optional
    types : dict, optional
        From column names to "category", "number", "boolean", "date", "time", "duration" or "text"
        (as typed).

    Returns
    -------
    pyarrow.Table
        Categories are dictionary columns, durations are seconds, and missing values are null. The
        row weights of an ARFF file, if it has any, are in a last column, ``row_weight``. One line
        on what was detected is logged to the "interplay" logger and kept in
        ``schema.metadata[b"detected"]``.

    Raises
    ------
    InputError
        If the file is malformed or ambiguous. The message names the line and the remedy.
    """
    reading = ReadOptions(**options)
    with TableReader(path, reading, [*(columns or ()), *reading.types]) as reader:
        names = reader.find(columns) if columns else reader.names
        types = dict(zip(reader.find(list(reading.types)), reading.types.values(), strict=True))
        converter = Converter(replace(reading, types=types), reader.separator)
        batch = reader.read(names)
        table = converter.convert(batch)
        detected = reader.describe(len(batch), converter)
    if batch.weights is not None:
        name = unique_names([*names, "row_weight"], reader.name)[-1]
        table = table.append_column(name, pa.array(batch.weights))
    _log.info("%s", detected)
    return table.replace_schema_metadata({"detected": detected.encode(errors="replace")})


@dataclass(frozen=True)
class Part:
    """A share of one file, which another process can read for itself."""

    file: InputFile
    options: ReadOptions
    expected: tuple[str, ...]
    file_number: int = 0
    index: int = 0
    count: int = 1
    aliases: tuple[str, ...] | None = None  # Names for the columns of a file with no header.

    def open(self) -> FileReader:
        """Detect the format, and read as far as the column names."""
        kind = self.options.format or self.file.binary_format()
        if kind == "parquet":
            return ParquetReader(self.file)
        if kind == "excel":
            return ExcelReader(self.file, self.options, self.expected)
        text = TextFile(self.file, self.options.encoding)
        if kind == "arff" or (kind is None and is_arff(text.head)):
            return ArffReader(text)
        return DelimitedReader(text, self.options, self.expected)

    def names(self, reader: FileReader) -> list[str]:
        """List the columns of the file, then those that its folders stand for."""
        require(
            self.aliases is None or len(self.aliases) == len(reader.names),
            f"{self.file.name} has no header, and not as many columns as the files before it.",
        )
        return list(dict.fromkeys([*(self.aliases or reader.names), *dict(self.file.partition)]))

    def batches(self, names: Sequence[str], reader: FileReader | None = None) -> Iterator[Batch]:
        """Read the columns that match these names, under these names."""
        reader = reader or self.open()
        found = match_names(names, self.names(reader), self.file.name)
        inner = dict(zip(self.aliases or reader.names, reader.names, strict=True))
        partition = dict(self.file.partition)
        for batch in reader.share([inner[n] for n in found if n in inner], self.index, self.count):
            columns = [
                batch.cells[inner[name]]
                if name in inner
                else pa.repeat(pa.scalar(partition[name], pa.string()), len(batch))
                for name in found
            ]
            cells = pa.table(columns, names=list(names))
            yield replace(batch, cells=cells, file_number=self.file_number)


class TableReader:
    """The files at a location, as one table with the columns of the first. A context manager.

    `expected` are names that the caller will ask for; a row that holds one of them is the header.
    """

    def __init__(
        self, location: str | os.PathLike[str], options: ReadOptions, expected: Collection[str] = ()
    ) -> None:
        with ExitStack() as stack:
            self.files = find_files(location, stack)
            self._parts = [Part(f, options, tuple(expected), i) for i, f in enumerate(self.files)]
            self._first = self._parts[0].open()
            self._cleanup = stack.pop_all()
        self.name = self.files[0].name if len(self.files) == 1 else os.fspath(location)
        self.names = self._parts[0].names(self._first)
        if not self._first.has_header:
            self.rename(self._first.names)
        self.separator = self._first.separator
        self.has_header = self._first.has_header
        self.size = sum(file.size for file in self.files)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def rename(self, names: Sequence[str]) -> None:
        """Name the columns of files that have no header."""
        options = replace(self._parts[0].options, header=False, header_rows=None)
        self._parts = [replace(p, options=options, aliases=tuple(names)) for p in self._parts]
        self.names = self._parts[0].names(self._first)

    def find(self, wanted: Sequence[str]) -> list[str]:
        """Give the table's own spelling of each name, or refuse with a suggestion."""
        where = self.name if self.has_header else f"{self.name}, read without a header,"
        return match_names(wanted, self.names, where)

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Read the named columns from the top, in at least one batch."""
        self.find(names)
        yield from self._parts[0].batches(names, self._first)
        for part in self._parts[1:]:
            yield from part.batches(names)

    def read(self, names: Sequence[str]) -> Batch:
        """Read the named columns whole."""
        batches, cells = [], 0
        for batch in self.batches(names):
            batches.append(batch)
            cells += len(batch) * len(names)
            require(
                cells <= limits.MAX_CELLS_IN_MEMORY,
                f"{self.name} has over {limits.MAX_CELLS_IN_MEMORY:,} cells, the limit for a table "
                "in memory. `interplay fit` and `fit_file` read it in batches.",
            )
        return Batch.join(batches)

    def parts(self, workers: int) -> list[Part]:
        """Split the table so that this many workers all have something to read."""
        shares = -(-workers // len(self._parts))
        counts = [min(shares, 1 + file.size // _SHARE_BYTES) for file in self.files]
        return [
            replace(part, file=part.file.absolute(), index=index, count=count)
            for part, count in zip(self._parts, counts, strict=True)
            for index in range(count)
        ]

    def describe(self, rows: int, converter: Converter) -> str:
        """Say in one line what was read and detected."""
        files = [f"{len(self.files):,} files"] if len(self.files) > 1 else []
        found = ", ".join([*files, *self._first.describe(), *converter.describe()])
        size = f"{rows:,} row{'s' * (rows != 1)}, {len(self.names):,} columns"
        return f"{self.name}: {size} ({found})"
