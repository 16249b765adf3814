"""Read the distinct cells of a column as numbers, dates, times, durations or Booleans."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interplay.runtime.arrays import Booleans
from interplay.runtime.errors import InputError
from interplay.tables.batch import Batch
from interplay.tables.parsing import dates, numbers
from interplay.tables.parsing.cells import Cells, is_figure
from interplay.tables.parsing.column_type import ColumnType
from interplay.tables.parsing.evidence import Evidence

_TRUTH = {"true": True, "t": True, "yes": True, "1": True}
_TRUTH |= {"false": False, "f": False, "no": False, "0": False}


@dataclass
class ValueParser:
    """Parses one column of one batch, and keeps what it found out on the way.

    A file can be read again with an option, so a fault in one is refused. A frame has no options,
    so it is read `lenient`ly: a fault gets a remark, and stray cells are missing.
    """

    name: str
    batch: Batch
    type: ColumnType
    # For cells that read both ways: the same column in training, and the rest of this table.
    precedent: ColumnType
    evidence: Evidence
    lenient: bool = False
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._guessed = self.type.kind is None

    def parse(self, cells: Cells) -> pa.Array:
        """Give one value for each of `cells.values`, from which the markers are gone."""
        parsers = {
            "number": self._numbers,
            "date": self._dates,
            "time": self._times,
            "duration": self._durations,
            "boolean": self._booleans,
        }
        return parsers[str(self.type.kind)](cells)

    def cite(self, cells: Cells, among: Booleans) -> str:
        """Quote the first of some cells, with its place."""
        row, value = cells.first_row(among)
        return f"{self.batch.place(row)}: {value[:60]!r} in column {self.name!r}"

    def _numbers(self, cells: Cells) -> pa.Array:
        decimal = self.type.decimal or numbers.proven_decimal(cells.values)
        marked = numbers.matches(cells.values, "[.,]") & is_figure(cells.values)
        if decimal is None and marked.any():
            decimal = self._decide_decimal(cells, marked)
        self.type = replace(self.type, decimal=decimal)
        cells = self._fitting(cells, numbers.is_number(cells.values, decimal or "."), "a number")
        return numbers.parse_numbers(self._in_one_currency(cells).values, decimal or ".")

    def _decide_decimal(self, cells: Cells, marked: Booleans) -> str:
        doubt = f"{self.cite(cells, marked)} reads two ways"
        # A row of a frame must not be read one way alone and another among other rows.
        heeds_table = not (self.lenient and self.precedent.kind)
        if heeds_table and (decimal := self.evidence.decimal):
            return decimal
        if decimal := self.precedent.decimal:
            self._follow_training(f"{doubt}; the decimal mark is taken as {decimal!r}")
            return decimal
        if "," not in cells.first_row(marked)[1]:
            if self.lenient:
                return "."
            if self.evidence.separator not in (None, ";") and self.precedent.kind != "number":
                self.remarks.append(f"{doubt}; if the point groups thousands, pass --decimal ,")
                return "."
        self._object(
            doubt,
            remedy="Give the decimal mark with --decimal . or --decimal ,",
            outcome="The comma is taken to group thousands; if not, convert the column first.",
        )
        return "."

    def _in_one_currency(self, cells: Cells) -> Cells:
        if len(signs := numbers.currencies(cells.values)) < 2:
            return cells
        priced = {sign: numbers.matches(cells.values, f"[{sign}]") for sign in signs}
        commonest = max(signs, key=lambda sign: cells.counts[priced[sign]].sum())
        self._object(
            f"Column {self.name!r} mixes {' and '.join(signs)}",
            remedy=f"Convert it to one currency{self._or_categorical()}.",
            outcome=f"Amounts that are not in {commonest} are treated as missing.",
        )
        return cells.dropping(np.any([priced[s] for s in signs if s != commonest], axis=0))

    def _dates(self, cells: Cells) -> pa.Array:
        readings = dates.read_dates(cells.values, self.type.date_order)
        order = next(iter(readings))
        cells = self._fitting(cells, ~np.isnat(readings[order]), "a date")
        if len(readings) > 1:
            first, second, *_ = readings.values()
            order = self._decide_order(
                self.cite(cells, cells.present & (first != second)), readings
            )
        if not self.type.date_order and dates.depends_on_order(cells.values):
            self.type = replace(self.type, date_order=order)
        if self._guessed and (doubtful := dates.may_lack_year(cells.values)).any():
            self.remarks.append(
                f"{self.cite(cells, doubtful)} reads two ways; it is read as a month and a year, "
                "not as a month and a day."
            )
        return pa.array(readings[order], dates.TIMESTAMP, mask=~cells.present)

    def _decide_order(self, cell: str, orders: Collection[str]) -> str:
        doubt = f"{cell} reads two ways"
        if (order := self.precedent.date_order) and order in orders:
            self._follow_training(f"{doubt}; it is read {dates.ORDER_NAMES[order]}")
            return order
        order = "mdy" if "mdy" in orders else next(iter(orders))  # As pandas does.
        self._object(
            f"{doubt}, and no other date settles it",
            remedy=f"Pass {' or '.join(f'--date-order {each}' for each in orders)}.",
            outcome=f"It is read {dates.ORDER_NAMES[order]}; if not, convert the column first.",
        )
        return order

    def _times(self, cells: Cells) -> pa.Array:
        times = dates.read_times(cells.values)
        self._fitting(cells, ~np.isnat(times), "a time of day")
        return pa.array(times).cast(pa.int64()).cast(dates.TIME)

    def _durations(self, cells: Cells) -> pa.Array:
        seconds = dates.read_durations(cells.values)
        self._fitting(cells, ~np.isnan(seconds), "a duration, such as 26:30:00")
        return pa.array(seconds, from_pandas=True)

    def _booleans(self, cells: Cells) -> pa.Array:
        words = pc.replace_substring_regex(pc.utf8_lower(cells.values), r"^([01])\.0+$", r"\1")
        found = pc.index_in(words, pa.array(list(_TRUTH)))
        self._fitting(cells, found.is_valid().to_numpy(False), "true or false")
        return pa.array(list(_TRUTH.values())).take(found)

    def _fitting(self, cells: Cells, fits: Booleans, wanted: str) -> Cells:
        """Object to the cells that do not fit, and give the others."""
        strays = cells.present & ~fits
        if not strays.any():
            return cells
        others = int(cells.counts[strays].sum()) - 1
        self._object(
            f"{self.cite(cells, strays)} is not {wanted}",
            remedy=self._remedy(*cells.first_row(strays)),
            outcome=f"{f'It and {others:,} more are' if others else 'It is'} treated as missing.",
        )
        return cells.dropping(strays)

    def _remedy(self, row: int, value: str) -> str:
        if not self._guessed and self.type.kind == "date" and value.isdecimal():
            return "If it is a spreadsheet's day number, format the column as dates."
        remedy = f"Correct it, or pass --missing {value[:60]!r}{self._or_categorical()}."
        if row in (0, len(self.batch) - 1) and self.evidence.separator is not None:
            remedy += f" If the row is not data, see {'--skip-footer' if row else '--header-rows'}."
        return remedy

    def _or_categorical(self) -> str:
        return f", or --categorical {self.name!r}" if self._guessed else ""

    def _follow_training(self, remark: str) -> None:
        """Say so for a file, which another program may have written, but not for each few rows."""
        if not self.lenient:
            self.remarks.append(f"{remark}, as in training.")

    def _object(self, fault: str, *, remedy: str, outcome: str) -> None:
        if not self.lenient:
            raise InputError(f"{fault}. {remedy}")
        self.remarks.append(f"{fault}. {outcome}")
