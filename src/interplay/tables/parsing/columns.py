"""Settle the type of one column, and read its cells as that type."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interplay.runtime.arrays import Booleans
from interplay.runtime.errors import InputError, check_choice
from interplay.tables.batch import Batch
from interplay.tables.options import Kind
from interplay.tables.parsing import dates, numbers
from interplay.tables.parsing.categories import categories
from interplay.tables.parsing.cells import Cells, guess_kind, is_figure
from interplay.tables.parsing.markers import CATEGORY_MARKERS

_TRUTH = {"true": True, "t": True, "yes": True, "1": True}
_TRUTH |= {"false": False, "f": False, "no": False, "0": False}
_COMMON_MARKERS = pa.array(["", "?", "NA", "N/A", "NULL", "null", "\\N"])


@dataclass(frozen=True)
class ColumnType:
    """How a column is read. What is None stays open until some cells settle it."""

    kind: Kind | None = None
    decimal: str | None = None
    date_order: str | None = None

    def check(self) -> None:
        """Refuse a type that no reader could have settled on."""
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("date_order", self.date_order, (None, *dates.ORDER_NAMES))


@dataclass
class ColumnReading:
    """Reads one column of one batch, and keeps what it found out on the way."""

    name: str
    batch: Batch
    type: ColumnType
    missing: tuple[str, ...] | None
    # For cells that read both ways: the same column in an earlier file, and the rest of this file.
    precedent: ColumnType
    separator: str | None
    file_decimal: Callable[[], str | None]
    markers_met: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._guessed = self.type.kind is None

    def read(self) -> pa.Array | pa.ChunkedArray:
        """Give the typed column, and leave `type` as settled as the cells allow."""
        column = self.batch.cells[self.name]
        if self.type.kind == "text":
            return column
        return self._read_text(column) if column.type == pa.string() else self._read_typed(column)

    def _read_typed(self, column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """Keep the type that the file declares, unless another kind is wanted."""
        declared = _declared_kind(column.type)
        self.type = replace(self.type, kind=self.type.kind or declared)
        if self.type.kind == declared == "number":
            return self._without_sentinels(numbers.without_nan(_as_numbers(column)))
        if self.type.kind == declared == "date":
            return column.cast(dates.TIMESTAMP, safe=False)
        if self.type.kind == declared == "time":
            return column.cast(dates.TIME, safe=False)
        if declared == "boolean" and self.type.kind in ("boolean", "number"):
            return column if self.type.kind == "boolean" else column.cast(pa.int8())
        if self.type.kind == declared == "category" and pa.types.is_dictionary(column.type):
            joined = column.combine_chunks()
            cells = Cells(self._as_text(joined.dictionary), joined.indices)
            return categories(self._drop(cells, self.missing or ()).values, cells.codes)
        return self._read_text(self._as_text(numbers.without_nan(column)))

    def _as_text(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        try:
            return column.cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise InputError(
                f"Column {self.name!r} holds {column.type}, not numbers, text or dates. "
                "Leave it out with --ignore."
            ) from None

    def _read_text(self, column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        if self.type.kind != "category" and (plain := self._read_plain(column)) is not None:
            return plain
        cells = Cells.of(column)
        if self.type.kind is None:
            sure, _ = cells.without(self.missing or (), usual=True)
            self.type = replace(self.type, kind=guess_kind(sure))
            if self.type.kind == "category":
                self._remark_on_numbers(sure)
        if self.type.kind == "category":
            cells = self._drop(cells, CATEGORY_MARKERS if self.missing is None else self.missing)
            return categories(cells.values, cells.codes)
        cells = self._drop(cells, self.missing or (), usual=True)
        if self.type.kind == "number":
            return self._without_sentinels(self._numbers(cells).take(cells.codes))
        readers = {"date": self._dates, "time": self._times, "boolean": self._booleans}
        return readers[str(self.type.kind)](cells).take(cells.codes)

    def _read_plain(self, column: pa.ChunkedArray) -> pa.ChunkedArray | None:
        """Try the quick ways, which serve for most columns of numbers and of ISO dates."""
        if not numbers.matches(column[:100].combine_chunks(), r"^ *[-+.,]*\d").any():
            return None
        if (plain := self._parse_plain(column)) is not None:
            return plain
        column = pc.utf8_trim(column, " ")
        marked = pc.is_in(column, _COMMON_MARKERS)
        if (plain := self._parse_plain(pc.if_else(marked, None, column))) is not None:
            self.markers_met += filter(None, column.filter(marked).unique().to_pylist())
        return plain

    def _parse_plain(self, column: pa.ChunkedArray) -> pa.ChunkedArray | None:
        kind, decimal = self.type.kind, self.type.decimal
        if kind in (None, "number") and (found := numbers.plain_numbers(column, decimal)):
            self.type = replace(self.type, kind="number", decimal=found[1])
            return self._without_sentinels(found[0])
        # A marker such as 1900-01-01 must be found by its spelling, which takes the slow way.
        takes_dates = kind in (None, "date") and set(self.missing or ()) <= {*CATEGORY_MARKERS}
        if takes_dates and (moments := dates.iso_dates(column)) is not None:
            self.type = replace(self.type, kind="date")
            return moments
        return None

    def _drop(self, cells: Cells, markers: tuple[str, ...], *, usual: bool = False) -> Cells:
        cells, met = cells.without(markers, usual=usual)
        self.markers_met += met
        return cells

    def _without_sentinels(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Apply markers that are themselves numbers, such as -999, however they are written."""
        for marker in self.missing or ():
            text = pa.array([marker])
            if numbers.is_number(text, ".")[0]:
                sentinel = float(numbers.parse_numbers(text, ".")[0].as_py())
                found = pc.equal(column.cast(pa.float64(), safe=False), sentinel)
                if pc.any(found).as_py():
                    column = pc.if_else(found, None, column)
                    self.markers_met.append(marker)
        return column

    def _numbers(self, cells: Cells) -> pa.Array:
        decimal = self.type.decimal or numbers.proven_decimal(cells.values)
        marked = numbers.matches(cells.values, "[.,]") & is_figure(cells.values)
        if decimal is None and marked.any():
            decimal = self._decide_decimal(cells, marked)
        self.type = replace(self.type, decimal=decimal)
        self._refuse_misfits(cells, numbers.is_number(cells.values, decimal or "."), "a number")
        if len(signs := numbers.currencies(cells.values)) > 1:
            raise InputError(
                f"Column {self.name!r} mixes {' and '.join(signs)}. Convert it to one currency."
            )
        return numbers.parse_numbers(cells.values, decimal or ".")

    def _decide_decimal(self, cells: Cells, marked: Booleans) -> str:
        row, value = cells.first_row(marked)
        doubt = f"{self.batch.place(row)}: {value!r} in column {self.name!r} reads two ways"
        if decimal := self.file_decimal():
            return decimal
        if decimal := self.precedent.decimal:
            self.remarks.append(
                f"{doubt}; the decimal mark is taken as {decimal!r}, as in training."
            )
            return decimal
        was_whole = self.precedent.kind == "number"
        if "," not in value and self.separator not in (None, ";") and not was_whole:
            self.remarks.append(f"{doubt}; if the point groups thousands, pass --decimal ,")
            return "."
        raise InputError(f"{doubt}. Give the decimal mark with --decimal . or --decimal ,")

    def _dates(self, cells: Cells) -> pa.Array:
        readings = dates.read_dates(cells.values, self.type.date_order)
        order = next(iter(readings))
        self._refuse_misfits(cells, ~np.isnat(readings[order]), "a date")
        if len(readings) > 1:
            first, second, *_ = readings.values()
            row, value = cells.first_row(cells.present & (first != second))
            doubt = f"{self.batch.place(row)}: {value!r} in column {self.name!r} reads two ways"
            if self.precedent.date_order not in readings:
                choices = " or ".join(f"--date-order {each}" for each in readings)
                raise InputError(f"{doubt}, and no other date settles it. Pass {choices}.")
            order = self.precedent.date_order
            self.remarks.append(f"{doubt}; it is read {dates.ORDER_NAMES[order]}, as in training.")
        if not self.type.date_order and dates.depends_on_order(cells.values):
            self.type = replace(self.type, date_order=order)
        return pa.array(readings[order], dates.TIMESTAMP)

    def _times(self, cells: Cells) -> pa.Array:
        times = dates.read_times(cells.values)
        self._refuse_misfits(cells, ~np.isnat(times), "a time of day")
        return pa.array(times).cast(pa.int64()).cast(dates.TIME)

    def _booleans(self, cells: Cells) -> pa.Array:
        words = pc.replace_substring_regex(pc.utf8_lower(cells.values), r"^([01])\.0+$", r"\1")
        found = pc.index_in(words, pa.array(list(_TRUTH)))
        self._refuse_misfits(cells, found.is_valid().to_numpy(False), "true or false")
        return pa.array(list(_TRUTH.values())).take(found)

    def _refuse_misfits(self, cells: Cells, fitting: Booleans, wanted: str) -> None:
        misfits = cells.present & ~fitting
        if misfits.any():
            row, value = cells.first_row(misfits)
            remedy = f"Correct it, or pass --missing {value[:60]!r}"
            if self._guessed:
                remedy += f", or --categorical {self.name!r}"
            elif self.type.kind == "date" and value.isdecimal():
                remedy = "If it is a spreadsheet's day number, format the column as dates"
            place = f"{self.batch.place(row)}: {value[:60]!r} in column {self.name!r}"
            raise InputError(f"{place} is not {wanted}. {remedy}.")

    def _remark_on_numbers(self, cells: Cells) -> None:
        """Explain why a column that is mostly numbers is read as categories."""
        if not numbers.matches(cells.values, r"^\W*\d").any():
            return
        figures = is_figure(cells.values)
        words = cells.present & ~figures
        if (
            figures.any()
            and words.any()
            and cells.counts[figures].sum() > cells.counts[words].sum()
        ):
            row, value = cells.first_row(words)
            self.remarks.append(
                f"{self.batch.place(row)}: column {self.name!r} has {value[:60]!r} among its "
                "numbers, so it is read as categories."
            )


def _declared_kind(kind: pa.DataType) -> Kind:
    if pa.types.is_boolean(kind):
        return "boolean"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "date"
    if pa.types.is_time(kind):
        return "time"
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration)
    return "number" if any(test(kind) for test in tests) else "category"


def _as_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Give integers or floats; a duration becomes seconds."""
    if pa.types.is_duration(column.type):
        return pc.divide(column, pa.scalar(1, pa.duration("s")))
    if pa.types.is_decimal(column.type):
        return column.cast(pa.string()).cast(pa.float64())  # The direct cast rounds differently.
    return column.cast(pa.float32()) if pa.types.is_float16(column.type) else column
