"""Rows among and under the data that are not data: blanks, repeated headers, totals and notes."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interplay.runtime.errors import InputError, warn
from interplay.tables.batch import Batch
from interplay.tables.formats.dialect import TextRow
from interplay.tables.formats.headers import is_figure
from interplay.tables.formats.layout import Layout
from interplay.tables.parsing.markers import NUMBER_MARKERS

_MOST_NOTES = 100
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal)\W*", re.IGNORECASE)
# What sets a note apart, where no cell of data has it: a letter, a label, or a leading sign.
_TRAITS = [re.compile(trait) for trait in (r"[^\W\d_]{2}", r":(\s|$)", r"^[#*(\[©†]")]


def data_rows(batches: Iterable[Batch], layout: Layout) -> Iterator[Batch]:
    """Drop blank rows, repeats of the header, and closing notes and totals."""
    held = None
    for batch in batches:
        batch = _without_fillers(batch, layout)
        if held is not None and len(batch):
            yield _checked(held, layout)
        if held is None or len(batch):
            held = batch
    if held is not None:
        if layout.finds_footer:
            held = _without_totals(_without_padded_notes(held, layout))
        yield _checked(held, layout)


class Footer:
    """Holds rows of the wrong width until it is known whether the table goes on below them."""

    def __init__(self, layout: Layout, file: str) -> None:
        self.rows: list[TextRow] = []
        self._layout, self._file = layout, file

    def passes(self, row: TextRow) -> bool:
        """Tell whether a row belongs to the table; if so, refuse any that are held."""
        fits = len(row.cells) == len(self._layout.names)
        if fits and not self.rows:
            return True
        if (fits and row.filled > 1) or len(self.rows) > _MOST_NOTES:
            raise self._refusal(at_end=False)
        if row.filled and row.cells != ["```"]:
            self.rows.append(row)
        return False

    def close(self) -> None:
        """At the end of the file, skip the rows held if they are notes, or else refuse them."""
        if not self.rows:
            return
        first = self.rows[0]
        if not _is_note(first.cells, self._layout):
            raise self._refusal(at_end=True)
        _warn_of_notes(f"{self._file}, line {first.line}")

    def _refusal(self, *, at_end: bool) -> InputError:
        row, layout = self.rows[0], self._layout
        found, width = len(row.cells), len(layout.names)
        remedy = "Correct the line."
        if row.line == layout.data_line:
            remedy = (
                f"Correct the line, or pass --skip-rows {row.line - 1} if the table starts there, "
                "or --separator."
            )
            if layout.header and found == width + 1:
                remedy += " If rows start with their names, as from R, give that column a name."
        elif at_end and layout.finds_footer:
            lines = self.rows[-1].end_line - row.line
            remedy = f"Correct the line, or pass --skip-footer {lines} if the table ends above it."
        return InputError(
            f"{self._file}, line {row.line}, has {found:,} cell{'s' * (found > 1)} "
            f"where {width:,} are expected. {remedy}"
        )


def _is_note(cells: Sequence[str], layout: Layout) -> bool:
    """Tell whether a row starts with prose, of a kind with which no row of data starts."""
    text, known = next(filter(None, map(str.strip, cells))), layout.leading_cells
    if not (layout.finds_footer and known) or is_figure(text) or text.lower() in NUMBER_MARKERS:
        return False
    known = [cell for cell in known if cell.lower() not in NUMBER_MARKERS]
    # Beside other cells, even empty ones, a word or two more could still be a longer name.
    most_words = max((len(cell.split()) for cell in known), default=1) + 2 * (len(cells) > 1)
    return len(text.split()) > most_words or any(
        trait.search(text) and not any(map(trait.search, known)) for trait in _TRAITS
    )


def _warn_of_notes(place: str) -> None:
    warn(
        f"{place} looks like a note under the table, and is skipped with the lines after it. "
        "Say where the table ends with --skip-footer."
    )


def _without_padded_notes(batch: Batch, layout: Layout) -> Batch:
    """Drop closing notes that a spreadsheet has padded to the width of the table."""
    start, reach = len(batch), layout.names.index([*layout.columns, *layout.names][0]) + 1
    for row in reversed(range(max(0, len(batch) - _MOST_NOTES), len(batch))):
        cells = _cells_of(batch, row)
        if any(cells[reach:]):
            break
        if _is_note(cells, layout):
            start = row
    if start == len(batch):
        return batch
    _warn_of_notes(batch.place(start))
    return batch.take(np.arange(start))


def _cells_of(batch: Batch, row: int) -> list[str]:
    return [(column[row].as_py() or "").strip() for column in batch.cells.columns]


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


def _checked(batch: Batch, layout: Layout) -> Batch:
    """Refuse a value in a spare column, which would be lost."""
    for name in layout.spare:
        row = pc.index(pc.not_equal(_trimmed(batch.cells[name]), ""), True).as_py()
        if row >= 0:
            raise InputError(
                f"{batch.place(row)}, has a value in column {layout.names.index(name) + 1}, "
                "which has no name and is empty above. Name the column or correct the line."
            )
    return batch


def _without_totals(batch: Batch) -> Batch:
    last = len(batch) - 1
    if last < 2:
        return batch
    cells = _cells_of(batch, last)
    filled = [i for i, cell in enumerate(cells) if cell]
    label, figures = filled[0] if filled else 0, filled[1:]
    if not (_TOTAL.fullmatch(cells[label]) and figures):
        return batch
    is_unique = pc.index(_trimmed(batch.cells.column(label)), cells[label]).as_py() == last
    if not is_unique or not all(is_figure(cells[i]) for i in figures):
        return batch
    warn(
        f"{batch.place(last)} looks like totals, and is skipped. "
        "Say where the table ends with --skip-footer."
    )
    return batch.take(np.arange(last))
