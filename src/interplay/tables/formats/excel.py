"""Excel and OpenDocument workbooks. A sheet is read whole, then laid out like a text file."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from interplay.runtime.budgets import format_size
from interplay.runtime.errors import InputError, listing, require, warn
from interplay.tables import limits
from interplay.tables.batch import Batch, FileReader, mixed
from interplay.tables.formats.delimited import text_table
from interplay.tables.formats.dialect import TextRow
from interplay.tables.formats.fillers import data_rows
from interplay.tables.formats.layout import find_layout
from interplay.tables.options import ReadOptions
from interplay.tables.source.files import InputFile

# Only a cell with content counts: an empty, formatted one closes its own tag.
_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,10})"[^<>/]*>')


class ExcelReader(FileReader):
    """Reads one sheet. Number cells keep their values; the rest are read like text."""

    def __init__(self, file: InputFile, options: ReadOptions, expected: Collection[str]) -> None:
        sheet = _open_sheet(file, options.sheet)
        self._sheet_name = sheet.name
        grid = sheet.to_python(skip_empty_area=True)
        top = (sheet.start or (0, 0))[0] + 1
        records = [TextRow(list(map(_text, row)), i, i + 1) for i, row in enumerate(grid, top)]
        footer = max((r.end_line for r in records if r.filled), default=0) - (
            options.skip_footer or 0
        )
        records = [record for record in records if (options.skip_rows or 0) < record.line < footer]
        self._layout = find_layout(records, options, expected, file.name)
        self.names = self._layout.columns
        self.has_header = self._layout.header is not None

        records = [record for record in records if record.line >= self._layout.data_line]
        cells = text_table([record.cells for record in records], self._layout.names)
        lines = np.array([record.line for record in records], dtype=np.int64)
        [batch] = data_rows([Batch.of(cells, f"{file.name}, row", lines, file.size)], self._layout)
        rows = [grid[line - top] for line in batch.lines]
        columns = [_restore_numbers(c, [row[i] for row in rows]) for i, c in enumerate(batch.cells)]
        self._batch = replace(batch, cells=pa.table(columns, names=self._layout.names))
        _point_out_merges(sheet, batch)

    def describe(self) -> list[str]:
        """Name the sheet and its layout."""
        return [f"workbook sheet {self._sheet_name!r}", *self._layout.describe()]

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Give the sheet as one batch."""
        yield replace(self._batch, cells=self._batch.cells.select(names))


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    if isinstance(cell, timedelta):  # With the days spelled out, it is no time of day.
        return str(cell) if cell.days else f"0 days, {cell}"
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _restore_numbers(texts: pa.ChunkedArray, cells: Sequence[object]) -> pa.ChunkedArray:
    """Keep fractions that were stored as numbers out of the guessing of decimal marks."""
    numbers = [cell if isinstance(cell, float) else None for cell in cells]
    if all(number is None or number.is_integer() for number in numbers):
        return texts
    stored = pa.array(numbers, pa.float64())
    is_pure = stored.null_count == texts.null_count
    return pa.chunked_array([stored]) if is_pure else mixed(texts, stored)


def _point_out_merges(sheet: CalamineSheet, batch: Batch) -> None:
    """Say that merged cells among the data leave blanks, which the sheet does not show."""
    merges = sheet.merged_cell_ranges or []
    rows = np.searchsorted(batch.lines, [top + 1 for (top, _), _ in merges])
    among_data = [
        row
        for row, (_, (bottom, _)) in zip(rows, merges, strict=True)
        if row < len(batch) and batch.lines[row] <= bottom + 1
    ]
    if among_data:
        warn(
            f"{batch.place(min(among_data))} has merged cells. Only the first cell of a merged "
            "range has the value, and the rest are missing; unmerge and fill them to keep it."
        )


def _open_sheet(file: InputFile, name: str | None) -> CalamineSheet:
    if file.packing == "zip":
        _check_size(file)
    try:
        with file.path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            if name is not None:
                sheets = listing(map(repr, book.sheet_names), 10)
                require(
                    name in book.sheet_names, f"{file.name} has the sheets {sheets}, not {name!r}."
                )
                return book.get_sheet_by_name(name)
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            return _choose_sheet([book.get_sheet_by_name(each) for each in shown], file.name)
    except BaseException as error:
        # A panic in the Rust parser arrives as a BaseException that cannot be imported.
        if isinstance(error, CalamineError) or type(error).__name__ == "PanicException":
            raise InputError(f"{file.name} cannot be read as a workbook ({error}).") from None
        raise


def _choose_sheet(sheets: Sequence[CalamineSheet], file: str) -> CalamineSheet:
    """Take the first sheet that is not dwarfed by another, as a page of notes is."""
    largest = max((sheet.height * sheet.width for sheet in sheets), default=0)
    require(largest, f"{file} is empty.")
    tables = [sheet for sheet in sheets if 5 * sheet.height * sheet.width > largest]
    tables = [sheet for sheet in tables if sheet.width > 1] or tables
    if len(tables) > 1:
        others = listing(repr(sheet.name) for sheet in tables[1:])
        warn(f"{file}: reading sheet {tables[0].name!r}, not {others}. Choose with --sheet.")
    return tables[0]


def _check_size(file: InputFile) -> None:
    """Refuse before parsing, which allocates the whole rectangle that a sheet's cells span."""
    with file.unpacking(), zipfile.ZipFile(file.path) as archive:
        require(
            sum(member.file_size for member in archive.infolist()) <= limits.MAX_WORKBOOK_BYTES,
            f"{file.name} unpacks to more than the limit of "
            f"{format_size(limits.MAX_WORKBOOK_BYTES)}. Save the sheet as CSV.",
        )
        for member in archive.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                rows, columns = _extent(archive, member)
                require(
                    rows * columns <= limits.MAX_SHEET_CELLS,
                    f"{file.name} has a sheet that spans {rows:,} rows and {columns:,} columns; "
                    f"the limit is {limits.MAX_SHEET_CELLS:,} cells. "
                    "Delete stray cells far from the table, or save it as CSV.",
                )


def _extent(archive: zipfile.ZipFile, member: str) -> tuple[int, int]:
    rows, letters, overlap = 0, {b"A"}, b""
    with archive.open(member) as sheet:
        while chunk := sheet.read(2**22):
            places = _CELL.findall(overlap + chunk)
            letters.update(column for column, _ in places)
            rows = max(rows, max((int(row) for _, row in places), default=0))
            overlap = chunk[-256:]
    last = max(letters, key=lambda column: (len(column), column))
    return rows, sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(last[::-1]))
