"""One column of kept rows, in a form that shows nothing of the batches that brought its cells."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias, cast

import numpy as np

from interplay.combined.updating.hashing import is_float, level_words, number_words
from interplay.encoding.columns import CategoricalColumn, kind_of_values
from interplay.encoding.raw import Labels, Numbers, RawColumn, Value
from interplay.encoding.text import parse_columns
from interplay.encoding.units import PLURALS, Unit
from interplay.runtime.arrays import Array, Integers, Words
from interplay.runtime.errors import InputError, require
from interplay.tables.options import Kind
from interplay.tables.parsing.column_type import ColumnType

# "text" is as it was given, and each fit types it anew; a "category" was declared to be one.
Form: TypeAlias = Literal["blank", "boolean", "text", "category"] | Unit

_PLURALS = PLURALS | {"boolean": "Booleans", "text": "text", "category": "categories"}
_MIXTURES = ({"text", "number"}, {"text", "boolean"}, {"text", "category"})


@dataclass(frozen=True, eq=False)
class KeptColumn:
    """Floats; or, if there are `levels`, indices into them with -1 for missing.

    The levels are sorted and some row has each, so a value leaves with its last row.
    """

    name: str
    form: Form
    cells: Array
    levels: tuple[Value, ...] = ()
    reading: ColumnType = field(default_factory=ColumnType)

    @classmethod
    def of(cls, name: str, raw: RawColumn) -> Self:
        """Copy a column into the plainest form that holds its cells."""
        if isinstance(raw, Numbers) and raw.values.dtype.kind == "f":
            if np.isnan(raw.values).all():
                return cls(name, "blank", np.full(len(raw.values), np.nan))
            return cls(name, raw.unit, raw.values + 0.0, reading=raw.reading)
        labels = raw.as_labels()
        levels = labels.met()
        position = {level: index for index, level in enumerate(levels)}
        indices = np.array([*(position.get(level, -1) for level in labels.levels), -1], np.int32)
        cells, form = indices[labels.indices], _form_of(replace(labels, levels=levels))
        if form == "number" and all(map(is_float, levels)):
            numbers = np.array([*levels, np.nan], float)[cells]
            return cls.of(name, Numbers(numbers, reading=raw.reading))
        return cls(name, form, cells, tuple(levels), raw.reading)

    @property
    def raw(self) -> RawColumn:
        """The column as a frame of just these rows would have it."""
        if not self.levels:
            unit = "number" if self.form == "blank" else cast(Unit, self.form)
            return Numbers(self.cells, unit, self.reading)
        declared, is_untyped = self.form == "category", self.form == "text"
        labels = Labels(self.cells, list(self.levels), declared, is_untyped, self.reading)
        if self.form == "number" and labels.are_integers and self.cells.min() >= 0:
            return Numbers(np.array(self.levels, np.int64)[self.cells], reading=self.reading)
        return labels

    @property
    def kind(self) -> Kind | None:
        """What a file's cells must be read as to join these, if any cell has settled that."""
        if self.levels:
            return kind_of_values(self.levels)
        return None if self.form == "blank" else self.form

    def words(self) -> Words:
        """Give each cell's value as 64 bits."""
        return level_words(self.levels)[self.cells] if self.levels else number_words(self.cells)

    def take(self, rows: Integers) -> Self:
        """Keep some rows, and only their levels."""
        return self.of(self.name, self.raw.take(rows))

    def joined(self, other: Self) -> Self:
        """Put another's cells after these. Text may mix with other values, as in any frame."""
        forms = {self.form, other.form} - {"blank"}
        are_codes = forms == {"number", "category"} and "category" not in (self.kind, other.kind)
        if len(forms) > 1 and forms not in _MIXTURES and not are_codes:
            raise InputError(
                f"Column {self.name!r} holds {_PLURALS[other.form]}, but {_PLURALS[self.form]} in "
                "the model's rows. Give it the same type in both."
            )
        reading = _joint_reading(self.reading, other.reading)
        if not (self.levels or other.levels):
            cells = np.concatenate([self.cells, other.cells])
            return replace(
                self, form=forms.pop() if forms else "blank", cells=cells, reading=reading
            )
        ours, theirs = self.raw.as_labels(), other.raw.as_labels()
        shifted = np.where(theirs.indices < 0, -1, theirs.indices + len(ours.levels))
        both = Labels(
            np.concatenate([ours.indices, shifted]),
            ours.levels + theirs.levels,
            declared=forms & {"category", "text"} == {"category"},
            is_untyped="text" in forms,
            reading=reading,
        )
        return self.of(self.name, both)

    def dated_like(self, kept: Self) -> Self:
        """Parse text where the kept cells are dates, times or durations, which it cannot join."""
        return self._parsed_like(kept) if kept.form in ("date", "time", "duration") else self

    def spelled_like(self, kept: Self) -> Self:
        """Write cells as the kept ones are, so that ``3`` finds the ``"3"`` that was learned."""
        if not kept.levels:
            return self if kept.form == "blank" else self._parsed_like(kept)
        labels, known = self.raw.as_labels(), CategoricalColumn(kept.name, kept.levels)
        levels = [v if (code := known.code_of(v)) < 0 else kept.levels[code] for v in labels.levels]
        return self.of(self.name, replace(labels, levels=levels))

    def check(self) -> None:
        """Refuse cells that do not fit their form."""
        cells = self.cells
        if self.levels:
            are_codes = bool(((cells >= -1) & (cells < len(self.levels))).all())
            fits = cells.dtype == np.int32 and are_codes
        else:
            fits = cells.dtype == np.float64 and self.form in ("blank", *PLURALS)
        require(fits and cells.ndim == 1, f"The kept cells of {self.name!r} are malformed.")

    def _parsed_like(self, kept: Self) -> Self:
        if self.form != "text":
            return self
        precedent = {kept.name: replace(kept.reading, kind=kept.kind)}
        [parsed], faults = parse_columns({kept.name: self.raw.as_labels()}, precedent)
        if faults:
            raise InputError(faults[0])
        return self.of(self.name, parsed)


def _form_of(labels: Labels) -> Form:
    are_booleans = [isinstance(level, bool) for level in labels.levels]
    if labels.levels and all(are_booleans):
        return "boolean"
    if labels.has_text or any(are_booleans):
        return "text" if labels.is_untyped else "category"
    return "category" if labels.declared and labels.levels else "number"


def _joint_reading(first: ColumnType, second: ColumnType) -> ColumnType:
    """Combine what two files settled about a column, alike in either order."""
    return ColumnType(
        min(filter(None, (first.kind, second.kind)), default=None),
        min(filter(None, (first.decimal, second.decimal)), default=None),
        min(filter(None, (first.date_order, second.date_order)), default=None),
        tuple(sorted({*first.markers, *second.markers})),
    )
