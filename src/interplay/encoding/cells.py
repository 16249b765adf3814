"""Read a frame's text as a file's would be: guessing in training, and by the schema afterwards."""

import datetime
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from interplay.encoding.columns import CategoricalColumn, Column, NumericColumn
from interplay.encoding.frame import ColumnFrame, Frame, read_vector
from interplay.encoding.raw import Labels, Numbers, RawColumn, Value
from interplay.encoding.text import as_numbers, parse_columns, tidy_level
from interplay.encoding.units import seconds_of
from interplay.tables.parsing.categories import Vocabulary, has_other_spellings
from interplay.tables.parsing.cells import are_words
from interplay.tables.parsing.column_type import ColumnType
from interplay.tables.parsing.conversion import warn_of_first

_FEW_CODES = 50  # So few categories cost a model little, even if they were meant as numbers.
_DIGITS = re.compile(r"[0-9]+")
_AMOUNT = re.compile(r"0|[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?|nan|")
# Text that means the same under every convention, and so needs no parser.
_BARE_NUMBER = re.compile(r"-?[0-9]+(\.([0-9]{1,2}|[0-9]{4,}))?")
_ISO_DATE = re.compile(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d:\d\d)?)?")


def settle(frame: ColumnFrame, names: Sequence[str], categorical: Sequence[bool | None]) -> Frame:
    """Type the text columns of training rows. Those that are `categorical` are only tidied."""
    columns, texts, remarks = list(frame.columns), dict[int, Labels](), list[str]()
    was_typed = not _is_all_text(frame)
    for index, column in enumerate(columns):
        if not (isinstance(column, Labels) and column.is_untyped):
            continue
        # No reader leaves bare digits as text, so their owner has made them codes.
        if was_typed and _all_match(_DIGITS, column):
            columns[index] = column.renamed(column.levels)
            if categorical[index] is None:
                remarks += _remark_on_codes(column, names[index])
            continue
        tidied = [tidy_level(level) for level in column.levels]
        if are_words(level for level in tidied if isinstance(level, str)):
            columns[index] = column.renamed(tidied)
        else:
            texts[index] = column
    declared = {names[index]: ColumnType("category") for index in texts if categorical[index]}
    parsed, faults = parse_columns({names[index]: texts[index] for index in texts}, declared)
    warn_of_first(faults + remarks)
    for index, column in zip(texts, parsed, strict=True):
        columns[index] = column
    return replace(frame, columns=columns)


def _is_all_text(frame: ColumnFrame) -> bool:
    """Recognise a frame that was read with no types at all: even its fractions are text."""
    texts = [c for c in frame.columns if isinstance(c, Labels) and c.is_untyped]
    return len(texts) == len(frame.columns) and any(
        _all_match(_DECIMAL, c) and any("." in str(level) for level in c.levels) for c in texts
    )


def _all_match(pattern: re.Pattern[str], column: Labels) -> bool:
    return all(isinstance(level, str) and pattern.fullmatch(level) for level in column.levels)


def _remark_on_codes(column: Labels, name: str) -> list[str]:
    """Point out codes that could as well be amounts: many, and with no leading zero."""
    if len(column.levels) <= _FEW_CODES or not _all_match(_AMOUNT, column):
        return []
    return [
        f"Column {name!r} holds digits as text, so it is read as {len(column.levels):,} "
        f"categories. Settle it with categorical={{{name!r}: True}}, or False if they are numbers."
    ]


def conform(frame: Frame, columns: Sequence[Column], *, quiet: bool = False) -> Frame:
    """Read new rows as their columns were read in training. Stray cells are missing."""
    if not isinstance(frame, ColumnFrame):
        return frame
    raws, texts = list(frame.columns), dict[int, Labels]()
    for index, (raw, column) in enumerate(zip(raws, columns, strict=True)):
        if isinstance(raw, Numbers):
            raws[index] = _in_unit(raw, column)
        elif isinstance(column, NumericColumn):
            texts |= {index: raw} if raw.has_text else {}
        elif raw.is_untyped and not column.is_left_out and (new := column.new_texts(raw.levels)):
            if column.kind == "category":
                changes = _respellings(new, column)
                raws[index] = raw.renamed([changes.get(level, level) for level in raw.levels])
            elif any(column.code_of(text) < 0 for text in new):
                texts[index] = raw
    precedents = {columns[i].name: replace(columns[i].reading, kind=columns[i].kind) for i in texts}
    parsed, remarks = parse_columns({columns[i].name: texts[i] for i in texts}, precedents)
    if not quiet:
        warn_of_first(remarks)
    for index, raw in zip(texts, parsed, strict=True):
        raws[index] = raw
    return replace(frame, columns=raws)


def read_cell(cell: Any, column: Column) -> Value | None:
    """Read one Python value as `conform` would, in microseconds if it is an ordinary one.

    A numeric column gives a number in its unit, or NaN. A categorical one gives a value for
    `code_of`, or None if the cell is missing.
    """
    if isinstance(column, CategoricalColumn):
        if isinstance(cell, str | int | float) and column.code_of(cell) >= 0:
            return cell
    elif (number := _ordinary_number(cell, column)) is not None:
        return number
    if cell is None:
        return None
    cells = np.array([cell]) if isinstance(cell, np.generic) else np.fromiter([cell], object)
    raw = conform(ColumnFrame([read_vector(cells)], (1, 1)), [column]).column(0)
    if isinstance(column, CategoricalColumn):
        return next(iter(raw.as_labels().met()), None)
    value: Value = as_numbers(raw, column.name, column.unit).values[0].item()
    return value


def _ordinary_number(cell: object, column: NumericColumn) -> float | None:
    if cell is None:
        return math.nan
    if column.unit == "number":
        if isinstance(cell, int | float):
            return cell
        return float(cell) if isinstance(cell, str) and _BARE_NUMBER.fullmatch(cell) else None
    if column.unit == "date":
        with suppress(ValueError):  # No such day, or pandas' NaT.
            if isinstance(cell, str) and _ISO_DATE.fullmatch(cell):
                cell = datetime.datetime.fromisoformat(cell)
            return seconds_of(cell) if isinstance(cell, datetime.date) else None
    return None


def _in_unit(raw: Numbers, column: Column) -> RawColumn:
    """Let durations pass for seconds where a model is too old to have recorded the difference."""
    if raw.unit == "duration" and column.kind == "number" and column.reading.kind is None:
        return replace(raw, unit="number")
    return raw


def _respellings(new: Sequence[str], column: CategoricalColumn) -> dict[Value, Value | None]:
    """Tidy the texts that a column does not know, and write ``3.0`` as the ``3`` that it does."""
    changes: dict[Value, Value | None] = {
        text: tidy_level(text, column.reading.markers) for text in new
    }
    figures = set(filter(has_other_spellings, column.new_texts(changes.values())))
    if not figures:
        return changes
    known = Vocabulary([value for value in column.values if isinstance(value, str)])
    return {old: known.spelling(str(v)) if v in figures else v for old, v in changes.items()}
