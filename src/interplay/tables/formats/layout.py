"""Find the table among the rows of a text file or sheet: titles, header, units and totals."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interplay.runtime.errors import InputError, require, warn
from interplay.tables import limits
from interplay.tables.batch import Batch
from interplay.tables.formats.dialect import TextRow
from interplay.tables.names import name_key, unique_names
from interplay.tables.options import ReadOptions
from interplay.tables.parsing.markers import NUMBER_MARKERS

SNIFFED_ROWS = 500
# A number, amount or date, loosely: enough to tell data from a column's name.
_FIGURE = re.compile(
    r"[-+\u2212($€£¥ ]*[.,]?\d[-+\d.,:/'\seETZ]*[)%$€£¥]?|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
)
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal)\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Where the rows of data start, and what their cells are called."""

    names: list[str]  # One for each cell of a row, spare ones included.
    spare: frozenset[str]  # Columns with no name and no values, as a trailing separator leaves.
    header: list[str] | None
    title_lines: int
    data_line: int

    @property
    def columns(self) -> list[str]:
        """The names of the real columns."""
        return [name for name in self.names if name not in self.spare]

    def describe(self) -> list[str]:
        """Put the layout into words."""
        skipped = f"{self.title_lines} line{'s' * (self.title_lines > 1)} skipped above the table"
        header = "header" if self.header else "no header"
        return [skipped, header] if self.title_lines else [header]


def find_layout(
    records: Sequence[TextRow], options: ReadOptions, expected: Collection[str], file: str
) -> Layout:
    """Lay out a table from its first records; `expected` names, if met, mark the header."""
    rows = list(islice((record for record in records if record.filled), SNIFFED_ROWS))
    require(rows, f"{file} has no rows{' after those skipped' if options.skip_rows else ''}.")
    limits.check_width(max(len(row.cells) for row in rows), file)
    keys = {name_key(name) for name in expected}
    if options.skip_rows is None:
        rows = rows[_count_titles(rows, keys) :]
    first, *body = rows
    has_header = options.header
    if has_header is None:
        has_header, sure = _judge_header(first, body, keys)
        if not sure:
            warn(
                f"{file}: line {first.line} is read as {'the header' if has_header else 'data'}, "
                f"but could be either. Settle it with --header or --no-header."
            )
    if not has_header:
        names = unique_names([""] * len(first.cells), file)
        spare = [name for i, name in enumerate(names) if i == len(names) - 1 and _is_void(rows, i)]
        return Layout(names, frozenset(spare), None, first.line - 1, first.line)
    header = _fit_header(first, body)
    names = unique_names(header, file)
    spare = [name for i, name in enumerate(names) if not header[i] and _is_void(body, i)]
    data_line = first.end_line
    if body and _is_units(body[0], body[1:]):
        warn(f"{file}: line {body[0].line} looks like units, not data, and is skipped.")
        data_line = body[0].end_line
    return Layout(names, frozenset(spare), header, first.line - 1, data_line)


def data_rows(batches: Iterable[Batch], layout: Layout) -> Iterator[Batch]:
    """Drop blank rows, repeats of the header and a closing row of totals."""
    held = None
    for batch in batches:
        batch = _without_fillers(batch, layout)
        _check_spare_columns(batch, layout)
        if held is not None and len(batch):
            yield held
        if held is None or len(batch):
            held = batch
    if held is not None:
        yield _without_totals(held)


def _count_titles(rows: Sequence[TextRow], keys: Collection[str]) -> int:
    """Count the leading rows that are too short or too empty to belong to the table."""
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda each: (each > 1, widths[each]))
    used = max((row.filled for row in rows if len(row.cells) == width), default=0)
    for index, row in enumerate(rows):
        unnamed_index = not row.cells[0].strip() and row.filled == width - 1
        if len(row.cells) >= width and (2 * row.filled > used or unnamed_index):
            break
        if row.filled == len(row.cells) == width - 1 > 2:
            return index  # A row that is one cell short is a fault to report, not a title.
        if len(row.cells) > 1 and sum(name_key(cell) in keys for cell in row.cells) > width / 2:
            return index
    if _is_over_header(rows[index:], keys):
        return index + 1
    if index == 0 or _judge_header(rows[index], rows[index + 1 :], keys, doubtful=True)[0]:
        return index
    # With no header below them, thin rows may be data: only plain remarks are titles then.
    return next(i for i, row in enumerate(rows) if i == index or not _is_remark(row, width))


def _is_over_header(rows: Sequence[TextRow], keys: Collection[str]) -> bool:
    """Recognise a full row of group names, by the expected names being in the row below."""
    is_named = [any(name_key(cell) in keys for cell in row.cells) for row in rows[:2]]
    return is_named == [False, True] and all(
        _vote(cell.strip(), _column(rows[2:], i)) in ("name", "rarity", "unknown")
        for i, cell in enumerate(rows[1].cells)
    )


def _is_remark(row: TextRow, width: int) -> bool:
    first = row.cells[0].strip()
    return first.startswith("#") or (len(row.cells) == 1 < width and not _is_figure(first))


def _judge_header(
    first: TextRow, body: Sequence[TextRow], keys: Collection[str], *, doubtful: bool = False
) -> tuple[bool, bool]:
    """Say whether a row names the columns below it, and whether the evidence is one-sided.

    With `doubtful`, a row needs evidence in its favour; otherwise it gets the benefit of the doubt.
    """
    cells = [cell.strip() for cell in first.cells]
    if any(name_key(cell) in keys and not _is_figure(cell) for cell in cells):
        return True, True
    body = [row for row in body if row.cells != first.cells]  # Joined files repeat their header.
    votes = Counter(_vote(cell, _column(body, i)) for i, cell in enumerate(cells) if cell)
    if votes["name"] > votes["value"] or _is_numbering(cells, body):
        return True, True
    if votes["figure"]:
        return False, not votes["name"] and votes["rarity"] <= votes["value"] + votes["figure"] / 2
    if doubtful and not votes["rarity"]:
        return first.filled == len(set(cells) - {""}) and not votes["value"] and bool(body), True
    is_header = 2 * votes["value"] < first.filled
    return is_header, not votes["value"] or (not is_header and not votes["rarity"])


def _vote(cell: str, column: Sequence[str]) -> str:
    """Class a cell of the first row by how it compares with the column below."""
    if _is_figure(cell):
        return "figure"
    if cell in column or cell == "?":
        return "value"
    if _holds_figures(column):
        return "unknown" if cell.lower() in NUMBER_MARKERS else "name"
    return "rarity" if len(set(column)) <= len(column) / 2 and column else "unknown"


def _is_numbering(cells: Sequence[str], body: Sequence[TextRow]) -> bool:
    """Recognise columns named 0, 1, 2 or by successive years, over rows that are not like that."""

    def counts_up(row: Sequence[str]) -> bool:
        numbers = [int(cell) for cell in row if re.fullmatch(r" *[0-9]{1,4} *", cell)]
        whole_row = len(numbers) == sum(_is_figure(cell.strip()) for cell in row)
        return whole_row and len(numbers) > 2 and all(b == a + 1 for a, b in pairwise(numbers))

    figures = [(i, cell) for i, cell in enumerate(cells) if _is_figure(cell)]
    return (
        counts_up(cells)
        and (int(figures[0][1]) == 0 or 1900 <= int(figures[0][1]) <= 2100)
        and any(cell not in _column(body, i) for i, cell in figures)
        and len(body) > 0
        and not any(counts_up(row.cells) for row in body)
    )


def _fit_header(header: TextRow, body: Sequence[TextRow]) -> list[str]:
    """Allow for a trailing separator on the header alone, or on every row but the header."""
    cells = [cell.strip() for cell in header.cells]
    widths = {len(row.cells) for row in body}
    if widths == {len(cells) + 1} and _is_void(body, len(cells)):
        return [*cells, ""]
    return cells[:-1] if widths == {len(cells) - 1} and not cells[-1] else cells


def _is_units(row: TextRow, body: Sequence[TextRow]) -> bool:
    """Recognise a row that has words, such as "kg", over columns of figures and nothing else."""
    cells = [(i, cell.strip()) for i, cell in enumerate(row.cells) if cell.strip()]
    return (
        all(
            not _is_figure(cell)
            and (cell == "-" or cell.lower() not in NUMBER_MARKERS)
            and cell not in (column := _column(body, i))
            and _holds_figures(column)
            for i, cell in cells
        )
        and len(row.cells) > 1
    )


def _is_figure(cell: str) -> bool:
    return len(cell) < 100 and _FIGURE.fullmatch(cell) is not None


def _holds_figures(column: Sequence[str]) -> bool:
    present = [cell for cell in column if cell.lower() not in NUMBER_MARKERS][:50]
    return sum(map(_is_figure, present)) > 0.8 * len(present)


def _column(rows: Sequence[TextRow], index: int) -> list[str]:
    cells = (row.cells[index].strip() for row in rows if index < len(row.cells))
    return [cell for cell in cells if cell]


def _is_void(rows: Sequence[TextRow], index: int) -> bool:
    return not _column(rows, index)


def _trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(cells.fill_null(""))


def _rows_equal_to(cells: pa.Table, values: Iterable[str]) -> np.ndarray:
    """Find the rows that have exactly these cells; most are ruled out by the first column."""
    rows = np.arange(len(cells))
    for column, value in zip(cells.columns, values, strict=True):
        candidates = column if len(rows) == len(cells) else column.take(rows)
        rows = rows[pc.equal(_trimmed(candidates), value).to_numpy()]
        if not len(rows):
            break
    return rows


def _without_fillers(batch: Batch, layout: Layout) -> Batch:
    fillers = _rows_equal_to(batch.cells, [""] * len(layout.names))
    if layout.header and len(layout.header) > 1:
        repeats = _rows_equal_to(batch.cells, layout.header)
        if len(repeats):
            warn(f"{batch.place(repeats[0])} repeats the header; such lines are skipped.")
            fillers = np.concatenate([fillers, repeats])
    return batch.take(np.delete(np.arange(len(batch)), fillers)) if len(fillers) else batch


def _check_spare_columns(batch: Batch, layout: Layout) -> None:
    for name in layout.spare:
        row = pc.index(pc.not_equal(_trimmed(batch.cells[name]), ""), True).as_py()
        if row >= 0:
            raise InputError(
                f"{batch.place(row)}, has a value in column {layout.names.index(name) + 1}, "
                "which has no name and is empty above. Name the column or correct the line."
            )


def _without_totals(batch: Batch) -> Batch:
    last = len(batch) - 1
    if last < 2:
        return batch
    cells = {
        i: (column[last].as_py() or "").strip() for i, column in enumerate(batch.cells.columns)
    }
    filled = [i for i, cell in cells.items() if cell]
    label, figures = filled[0] if filled else 0, filled[1:]
    if not (_TOTAL.fullmatch(cells[label]) and figures):
        return batch
    is_unique = pc.index(_trimmed(batch.cells.column(label)), cells[label]).as_py() == last
    if not is_unique or not all(_is_figure(cells[i]) for i in figures):
        return batch
    warn(f"{batch.place(last)} looks like totals, not data, and is skipped.")
    return batch.take(np.arange(last))
