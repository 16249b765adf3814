"""Find the table among the first rows of a text file or sheet: under its titles and header."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from interplay.runtime.errors import require, warn
from interplay.tables import limits
from interplay.tables.formats.dialect import TextRow
from interplay.tables.formats.headers import (
    cells_in,
    count_subheaders,
    holds_names,
    is_figure,
    join_header,
    judge_header,
    vote,
)
from interplay.tables.names import name_key, unique_names
from interplay.tables.options import ReadOptions

SNIFFED_ROWS = 500


@dataclass(frozen=True)
class Layout:
    """Where the rows of data start, and what their cells are called."""

    names: list[str]  # One for each cell of a row, spare ones included.
    spare: frozenset[str]  # Columns with no name and no values, as a trailing separator leaves.
    header: list[str] | None  # Its first row, as written.
    title_lines: int
    data_line: int
    leading_cells: list[str]  # How some rows of data start, to tell them from notes.
    finds_footer: bool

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
        rows = rows[_count_titles(rows, keys, options.header_rows) :]
    first, *body = rows = _without_thin_end(rows)
    if _has_header(first, body, keys, options, file):
        header = _fit_header(first, body)
        below = _subheaders(header, body, options, file)
        body, data_line = body[len(below) :], [first, *below][-1].end_line
        labels = join_header(header, below)
        may_be_spare = [index for index, label in enumerate(labels) if not label]
    else:
        header, body, data_line = None, rows, first.line
        labels, may_be_spare = [""] * len(first.cells), [len(first.cells) - 1]
    names = unique_names(labels, file)
    spare = frozenset(names[index] for index in may_be_spare if _is_void(body, index))
    leading = next(filter(None, (cells_in(body, index) for index in range(len(names)))), [])
    finds_footer = options.skip_footer is None and len(names) - len(spare) > 1
    return Layout(names, spare, header, first.line - 1, data_line, leading, finds_footer)


def _has_header(
    first: TextRow, body: Sequence[TextRow], keys: Collection[str], options: ReadOptions, file: str
) -> bool:
    if options.header is not None:
        return options.header
    has_header, is_sure = judge_header(first, body, keys)
    if not is_sure:
        warn(
            f"{file}: line {first.line} is read as {'the header' if has_header else 'data'}, "
            f"but could be either. Settle it with --header or --no-header."
        )
    return has_header


def _subheaders(
    header: Sequence[str], body: Sequence[TextRow], options: ReadOptions, file: str
) -> Sequence[TextRow]:
    """Give the header's rows after the first."""
    if options.header_rows is not None:
        return body[: options.header_rows - 1]
    if rows := body[: count_subheaders(header, body)]:
        lines = f"lines {rows[0].line} to {rows[-1].line} look"
        warn(
            f"{file}: {lines if rows[1:] else f'line {rows[0].line} looks'} like units or more of "
            "the header, and not like data. To read that as data, pass --header-rows 1."
        )
    return rows


def _without_thin_end(rows: list[TextRow]) -> list[TextRow]:
    """Leave out the last rows if they may be notes, so that those do not pass for data."""
    width = len(rows[:2][-1].cells)
    full = [i for i, row in enumerate(rows) if len(row.cells) == width and row.filled > 1]
    return rows[: full[-1] + 1] if full and full[-1] else rows


def _count_titles(rows: Sequence[TextRow], keys: Collection[str], header_rows: int | None) -> int:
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
        if len(row.cells) >= width and _is_spread(rows[index : index + 2], keys, header_rows):
            return index
    if header_rows is None and _is_over_header(rows[index:], keys):
        return index + 1
    if index == 0 or judge_header(rows[index], rows[index + 1 :], keys, doubtful=True)[0]:
        return index
    # With no header below them, thin rows may be data: only plain remarks are titles then.
    return next(i for i, row in enumerate(rows) if i == index or not _is_remark(row, width))


def _is_spread(rows: Sequence[TextRow], keys: Collection[str], header_rows: int | None) -> bool:
    """Recognise a thin row of questions: the row below fills its blanks, and has some itself."""
    if len(rows) < 2 or header_rows == 1 or rows[0].filled < 2:
        return False
    if header_rows:
        return True
    pairs = list(zip(rows[0].cells, rows[1].cells, strict=False))
    is_complete = all(above.strip() or below.strip() for above, below in pairs)
    fits = holds_names(rows[0], keys) or (is_complete and rows[1].filled < len(pairs))
    return fits and not holds_names(rows[1], keys)


def _is_over_header(rows: Sequence[TextRow], keys: Collection[str]) -> bool:
    """Recognise a full row of group names, by the expected names being in the row below."""
    is_named = [any(name_key(cell) in keys for cell in row.cells) for row in rows[:2]]
    return is_named == [False, True] and all(
        vote(cell.strip(), cells_in(rows[2:], i)) in ("name", "rarity", "unknown")
        for i, cell in enumerate(rows[1].cells)
    )


def _is_remark(row: TextRow, width: int) -> bool:
    first = row.cells[0].strip()
    return first.startswith("#") or (len(row.cells) == 1 < width and not is_figure(first))


def _fit_header(header: TextRow, body: Sequence[TextRow]) -> list[str]:
    """Allow for a trailing separator on the header alone, or on every row but the header."""
    cells = [cell.strip() for cell in header.cells]
    widths = {len(row.cells) for row in body}
    if widths == {len(cells) + 1} and _is_void(body, len(cells)):
        return [*cells, ""]
    return cells[:-1] if widths == {len(cells) - 1} and not cells[-1] else cells


def _is_void(rows: Sequence[TextRow], index: int) -> bool:
    return not cells_in(rows, index)
