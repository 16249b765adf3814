"""Settle the type of one column, and read its cells as that type."""

from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from interplay.runtime.errors import InputError
from interplay.tables.arrow_types import from_decimals
from interplay.tables.batch import MIXED, as_written, stored_numbers
from interplay.tables.options import Kind
from interplay.tables.parsing import dates, numbers
from interplay.tables.parsing.categories import categories, null_words, sorted_categories
from interplay.tables.parsing.cells import Cells, guess_kind, is_figure
from interplay.tables.parsing.markers import CATEGORY_MARKERS
from interplay.tables.parsing.values import ValueParser

_COMMON_MARKERS = pa.array(["", "?", "NA", "N/A", "NULL", "null", "\\N"])


@dataclass
class ColumnReading(ValueParser):
    """Reads one column of one batch: by its declared type, by a quick way, or cell by cell.

    `missing` are the user's markers. Only the first batch of training `settles` the column's own.
    """

    missing: tuple[str, ...] | None = None
    settles: bool = False
    markers_met: list[str] = field(default_factory=list)

    def read(self) -> pa.Array | pa.ChunkedArray:
        """Give the typed column, and leave `type` as settled as the cells allow."""
        column = self.batch.cells[self.name]
        if self.type.kind == "text":
            return as_written(column)
        if column.type == MIXED:
            return self._read_mixed(as_written(column), stored_numbers(column))
        return self._read_text(column) if column.type == pa.string() else self._read_typed(column)

    def _read_mixed(
        self, text: pa.ChunkedArray, stored: pa.ChunkedArray
    ) -> pa.Array | pa.ChunkedArray:
        """Parse only the cells that were not stored as numbers, if the column is of numbers."""
        self._settle_kind(Cells.of(text))
        if self.type.kind != "number":
            return self._read_text(text)
        parsed = self._read_text(pc.if_else(stored.is_valid(), None, text))
        stored = self._without_sentinels(numbers.without_nan(stored))
        return pc.coalesce(stored, parsed.cast(pa.float64(), safe=False))

    def _read_typed(self, column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """Keep the type that the file declares, unless another kind is wanted."""
        declared = _declared_kind(column.type)
        if self.type.kind is None or (self.type.kind, declared) == ("number", "duration"):
            self.type = replace(self.type, kind=declared)
        if pa.types.is_decimal(column.type) and self.type.kind == "number":
            column = from_decimals(column)
            if column.type == pa.string():  # Too long for integers, so the rule for codes applies.
                self.type = replace(self.type, kind=None if self._guessed else "number")
                return self._read_text(column)
        if self.type.kind == declared and declared in ("number", "duration"):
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
        self._settle_kind(cells)
        if self.type.kind == "category":
            return self._read_categories(cells)
        cells = self._drop(cells, self.missing or (), usual=True)
        values = self.parse(cells).take(cells.codes)
        return self._without_sentinels(values) if self.type.kind == "number" else values

    def _settle_kind(self, cells: Cells) -> None:
        if self.type.kind is None:
            sure, _ = cells.without(self.missing or (), usual=True)
            self.type = replace(self.type, kind=guess_kind(sure))
            if self.type.kind == "category":
                self._remark_on_numbers(sure)

    def _read_categories(self, cells: Cells) -> pa.Array:
        if self.settles and self.missing is None:
            markers = filter(self.evidence.marks_missing, null_words(cells.values))
            self.type = replace(self.type, markers=tuple(markers))
        usual = CATEGORY_MARKERS if self.missing is None else self.missing
        cells = self._drop(cells, (*usual, *self.type.markers))
        return sorted_categories(cells.values, cells.codes)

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
    if pa.types.is_duration(kind):
        return "duration"
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return "number" if any(test(kind) for test in tests) else "category"


def _as_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Give integers or floats; a duration becomes seconds."""
    if pa.types.is_duration(column.type):
        return pc.divide(column, pa.scalar(1, pa.duration("s")))
    return column.cast(pa.float32()) if pa.types.is_float16(column.type) else column
