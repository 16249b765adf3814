"""Text in a frame, put through the parser that reads the cells of files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from interplay.encoding.raw import Labels, Numbers, RawColumn, Value, from_arrow
from interplay.encoding.units import PLURALS, Unit
from interplay.runtime.errors import InputError
from interplay.tables.batch import Batch, mixed
from interplay.tables.parsing.categories import tidy_cell
from interplay.tables.parsing.column_type import ColumnType
from interplay.tables.parsing.columns import ColumnReading
from interplay.tables.parsing.evidence import Evidence
from interplay.tables.parsing.markers import CATEGORY_MARKERS, NUMBER_MARKERS


def parse_columns(
    columns: Mapping[str, Labels], precedents: Mapping[str, ColumnType]
) -> tuple[list[RawColumn], list[str]]:
    """Read some columns of one table, and give remarks on what a file would be refused for.

    A column with a precedent is of that kind; for the others, the cells decide.
    """
    if not columns:
        return [], []
    cells = pa.table({name: _as_cells(labels) for name, labels in columns.items()})
    batch, evidence = Batch.of(cells, "Row index", np.arange(len(cells))), Evidence(cells, {})
    parsed, remarks = list[RawColumn](), list[str]()
    for name, labels in columns.items():
        precedent = precedents.get(name, ColumnType())
        reading = ColumnReading(
            name,
            batch,
            type=ColumnType(precedent.kind),
            precedent=precedent,
            evidence=evidence,
            lenient=True,
            settles=True,
        )
        typed = reading.read()
        remarks += reading.remarks
        if reading.type.kind == "category":  # Numbers among the words stay numbers.
            levels = [tidy_level(level, reading.type.markers) for level in labels.levels]
            parsed.append(replace(labels.renamed(levels), reading=reading.type))
        else:
            parsed.append(from_arrow(typed, reading.type))
    return parsed, remarks


def tidy_level(level: Value, markers: Sequence[str] = ()) -> Value | None:
    """Give a category as a file would, or None if it stands for "missing"."""
    if not isinstance(level, str):
        return level
    text = tidy_cell(level)
    return None if not text or text in CATEGORY_MARKERS or text in markers else text


def as_numbers(column: RawColumn, name: str, unit: Unit = "number") -> Numbers:
    """Read a column that has to be numeric, parsing its text or refusing by row."""
    if isinstance(column, Numbers):
        if column.unit != unit and not np.isnan(column.values).all():
            found, wanted = PLURALS[column.unit], PLURALS[unit]
            raise InputError(f"Column {name!r} holds {found}, but it held {wanted} in training.")
        return column
    if unit == "number" and not column.has_text:
        return Numbers(np.array([*column.levels, np.nan], np.float64)[column.indices])
    [parsed], _ = parse_columns({name: column}, {name: ColumnType(unit)})
    numbers = as_numbers(parsed, name, unit)
    is_value = np.array([*(not _is_marker(level) for level in column.levels), False])
    if (strays := is_value[column.indices] & np.isnan(numbers.values)).any():
        row = int(strays.argmax())
        raise InputError(
            f"Column {name!r} should hold {PLURALS[unit]}, but has "
            f"{column.levels[column.indices[row]]!r} at row index {row}. "
            "Correct it, or make it a missing value."
        )
    return numbers


def _is_marker(level: Value) -> bool:
    return tidy_cell(str(level)).lower() in NUMBER_MARKERS


def _as_cells(labels: Labels) -> pa.ChunkedArray:
    """Spell a column out as a reader of files would give it."""
    rows = pa.array(labels.indices, mask=labels.indices < 0)
    text = pa.chunked_array([_as_text(labels.levels).take(rows)])
    stored = [level if isinstance(level, float) else None for level in labels.levels]
    return mixed(text, pa.array(stored, pa.float64()).take(rows)) if any(stored) else text


def _as_text(levels: Sequence[Value]) -> pa.Array:
    texts = [str(level).encode(errors="backslashreplace") or None for level in levels]
    return pa.array(texts, pa.string())
