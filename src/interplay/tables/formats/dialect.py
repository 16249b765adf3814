"""Find what separates the cells of a text file, and split lines by it."""

import importlib.util
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from interplay.runtime.errors import warn
from interplay.tables import limits
from interplay.tables.names import name_key
from interplay.tables.options import WHITESPACE

# Rarer characters first: lines that split evenly on both ";" and "," have decimal commas.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
_WRAPPED = re.compile(r'"(?:[^"]++|"")*+"')
_DECLARATION = re.compile(r'"?sep=([ -~\t])"?\W*', re.IGNORECASE)
_HOLDS_NUMBER = re.compile(r"(?:^|\s)[-+]?[.,]?\d[\d.,eE+-]*(?<!-\d\d)(?:\s|$)")


def _private_csv() -> Any:
    """Load a second instance of the `csv` module's core, whose limit on a cell is ours alone."""
    spec: Any = importlib.util.find_spec("_csv")
    module: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(4 * limits.MAX_LINE_BYTES)
    return module


_csv = _private_csv()
QuotingError: type[Exception] = _csv.Error


@dataclass(frozen=True)
class TextRow:
    """The cells of one row, and the lines that it covers."""

    cells: list[str]
    line: int
    end_line: int

    @cached_property
    def filled(self) -> int:
        """How many cells are not blank."""
        return sum(map(bool, map(str.strip, self.cells)))


@dataclass(frozen=True)
class Dialect:
    """How lines split into cells."""

    separator: str
    # A spreadsheet that opened the file as a single column saves each line as one quoted cell.
    wrapped: bool = False

    @property
    def rewrites_lines(self) -> bool:
        """Whether lines must pass through `rewrite` before they are ordinary CSV."""
        return self.wrapped or self.separator == WHITESPACE

    def rewrite(self, line: str) -> str:
        """Make a line ordinary CSV."""
        if self.wrapped and _WRAPPED.fullmatch(line):
            line = line[1:-1].replace('""', '"')
        return re.sub("[ \t]+", " ", line).strip(" ") if self.separator == WHITESPACE else line

    def records(
        self, lines: Sequence[str], first_line: int = 1, *, strict: bool = False
    ) -> Iterator[TextRow]:
        """Split rewritten lines. A quote that is never closed leaves a newline in the last cell."""
        reader = _csv.reader(
            (line + "\n" for line in lines),
            delimiter=self.separator,
            skipinitialspace=self.separator != WHITESPACE,
            strict=strict,
        )
        start = first_line
        for cells in reader:
            end = first_line + reader.line_num
            yield TextRow(cells, start, end)
            start = end

    def describe(self) -> list[str]:
        """Put the dialect into words."""
        name = {**_SEPARATORS, WHITESPACE: "space"}.get(self.separator, repr(self.separator))
        return [f"{name}-separated", *(["each line in quotes"] if self.wrapped else [])]


@dataclass(frozen=True)
class _Fit:
    """How well a dialect explains some lines."""

    dialect: Dialect
    even_rows: int  # Rows that have the commonest number of cells, if that is above one.
    start: int  # Where such rows first follow one another.
    rows: int

    @property
    def is_credible(self) -> bool:
        return self.even_rows > 0 and (self.start == 0 or 3 * self.even_rows > self.rows)


def sniff_dialect(
    lines: Sequence[str], file: str, separator: str | None = None, expected: Collection[str] = ()
) -> Dialect:
    """Choose the dialect under which the first lines of a file are most like a table.

    >>> sniff_dialect(["height;weight", "1,82;80,5", "1,65;61,0"], "sizes.csv").separator
    ';'
    """
    if separator is None and (declared := _DECLARATION.fullmatch(lines[0])):
        separator = declared[1] if declared[1] != '"' else None
    separators = [separator] if separator else list(_SEPARATORS)
    best = _best_fit(lines, [Dialect(each) for each in separators])
    if any(_WRAPPED.fullmatch(line) for line in lines):
        wrapped = _best_fit(lines, [Dialect(each, wrapped=True) for each in separators])
        if wrapped and wrapped.start == 0 and (not best or wrapped.even_rows > best.even_rows):
            best = wrapped
    if separator is None and (best is None or 2 * best.even_rows < best.rows):
        spaced = _fit(lines, Dialect(WHITESPACE))
        if 2 * spaced.even_rows > spaced.rows and _spaces_part_cells(lines, spaced, expected, file):
            best = spaced
    return best.dialect if best else Dialect(separator or ",")


def _spaces_part_cells(
    lines: Sequence[str], fit: _Fit, expected: Collection[str], file: str
) -> bool:
    """Tell cells from the words of a single column: by known names, numbers or alignment."""
    rows = [line.strip() for line in lines if line.strip()][fit.start :]
    keys, words = set(map(name_key, expected)), name_key(rows[0]).split()
    if name_key(rows[0]) in keys:
        return False
    if keys & set(words) or 2 * sum(map(bool, map(_HOLDS_NUMBER.search, rows))) >= len(rows):
        return True
    if fit.start > 0:
        return False
    if any("  " in row for row in rows):
        return True
    if is_split := len(words) > 2:
        warn(f"{file} is split at spaces. If it is one column, pass --separator ,")
    else:
        warn(f"{file} is read as one column. If spaces part its cells, pass --separator space")
    return is_split


def _best_fit(lines: Sequence[str], dialects: Sequence[Dialect]) -> _Fit | None:
    present = [d for d in dialects if any(d.separator in line for line in lines)]
    fits = [fit for dialect in present if (fit := _fit(lines, dialect)).is_credible]
    most = max((fit.even_rows for fit in fits), default=0)
    # A few ragged rows must not hand the choice to a character that the header lacks.
    close = [fit for fit in fits if fit.even_rows >= 0.7 * most]
    return min(close, key=lambda fit: fit.start, default=None)


def _fit(lines: Sequence[str], dialect: Dialect) -> _Fit:
    kept = [dialect.rewrite(line) for line in lines if line.strip()]
    records = list(dialect.records(kept))
    widths = [len(record.cells) for record in records]
    commonest = Counter(width for width in widths if width > 1).most_common(1)
    if not commonest:
        return _Fit(dialect, 0, 0, len(widths))
    width, count = commonest[0]
    pairs = (i for i in range(len(widths) - 1) if widths[i] == widths[i + 1] == width)
    return _Fit(dialect, count, records[next(pairs, widths.index(width))].line - 1, len(widths))
