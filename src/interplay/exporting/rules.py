"""How a raw cell becomes a code, in terms that any engine can follow."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

from interplay.base.program import Program
from interplay.encoding.columns import CategoricalColumn, NumericColumn
from interplay.encoding.raw import Value
from interplay.tables.parsing.categories import tidy_cell
from interplay.tables.parsing.markers import CATEGORY_MARKERS

CellKind: TypeAlias = Literal["number", "date", "time", "duration", "boolean", "text"]

_BOOLEANS = {False: ("false", "f", "no", "0", "0.0"), True: ("true", "t", "yes", "1", "1.0")}


@dataclass(frozen=True)
class Ranges:
    """A number's code is ``codes[i]``, where i of the `edges` lie below it."""

    name: str
    kind: CellKind
    blank: int
    edges: tuple[float, ...]
    codes: tuple[int, ...]


@dataclass(frozen=True)
class Listed:
    """A cell's code is listed, or else `unknown`. A Boolean is listed by its lower-case text.

    If it `trims`, text is looked up without the space around it.
    """

    name: str
    kind: CellKind
    blank: int
    codes: dict[Value, int]
    unknown: int
    trims: bool = False


Rule: TypeAlias = Ranges | Listed


def rule_of(program: Program, index: int) -> Rule:
    """Give the rule for one column."""
    column = program.schema.columns[index]
    name, blank, unknown = column.name, column.n_values, program.unknown_code(index)
    if isinstance(column, NumericColumn):
        return Ranges(name, column.unit, blank, column.edges, tuple(range(blank)))
    if column.takes_nearest:
        known = sorted(map(float, column.values))
        middles = tuple(low / 2 + high / 2 for low, high in pairwise(known))
        return Ranges(name, "number", blank, middles, tuple(column.ascending))
    codes = {value: code for code, value in enumerate(column.values)}
    if column.kind == "boolean":
        words: dict[Value, int] = {word: codes[v] for v in codes for word in _BOOLEANS[bool(v)]}
        return Listed(name, "boolean", blank, words, unknown, trims=True)
    if column.kind == "number" and program.schema.encoder.takes_numbers[index]:
        return Listed(name, "number", blank, {float(v): code for v, code in codes.items()}, unknown)
    trims = all(tidy_cell(value) == value for value in codes if isinstance(value, str))
    return Listed(name, "text", blank, _spellings(column, unknown), unknown, trims)


def _spellings(column: CategoricalColumn, unknown: int) -> dict[Value, int]:
    """List each value as text, then as engines write it, and then the words for a blank."""
    codes: dict[Value, int] = {str(value): code for code, value in enumerate(column.values)}
    for code, value in enumerate(column.values):
        for spelling in _other_spellings(str(value)):
            codes.setdefault(spelling, code)
    if unknown != column.n_values:
        for marker in ("", *CATEGORY_MARKERS, *column.reading.markers):
            codes.setdefault(marker, column.n_values)
    return codes


def _other_spellings(text: str) -> tuple[str, ...]:
    if text.lower() in ("true", "false"):
        return text.lower(), text.title(), text.upper()
    digits = text.removeprefix("-")
    if digits.isascii() and digits.isdigit() and (digits == "0" or digits[0] != "0"):
        return (f"{text}.0",)
    if text[4:5] == text[7:8] == "-" and text[:4].isdigit():  # A date, in an engine's timestamp.
        return (f"{text} 00:00:00" if len(text) == 10 else text.replace("T", " "),)
    return ()
