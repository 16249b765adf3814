"""A model that interplay exported. It needs only Python's standard library.

A row is a dict from column names to raw cells. None, NaN and "" are blanks.
"""

import base64
import datetime
import math
import struct
import unicodedata
import warnings
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

PADDING = " \t\n\r\0\u00a0\u202f\u3000\u200b\ufeff"
BLANKS = ("", "?", "-", "na", "n/a", "<na>", "nan", "nat", "null", "none")


class Ranges(NamedTuple):
    """A number's code is ``codes[i]``, where i of the `edges` lie below it."""

    name: Any
    kind: str
    blank: int
    edges: Sequence[float]
    codes: Sequence[int]

    def read(self, cell: Any) -> tuple[int, float]:
        """Give a cell's code and its number."""
        number = read_number(cell, self.kind, self.name)
        if number is None:
            return self.blank, 0.0
        return self.codes[bisect_left(self.edges, number)], number


class Listed(NamedTuple):
    """A cell's code is listed, or else `unknown`."""

    name: Any
    kind: str
    blank: int
    codes: Mapping[Any, int]
    unknown: int

    def read(self, cell: Any) -> tuple[int, float]:
        """Give a cell's code, and no number."""
        if self.kind == "number":
            cell = read_number(cell, self.kind, self.name)
        elif is_null(cell):
            cell = None
        elif (cell := str(cell)) not in self.codes:
            cell = unicodedata.normalize("NFC", cell.strip(PADDING).replace("\u00a0", " "))
            if self.kind == "boolean":
                cell = None if cell.lower() in BLANKS else cell.lower()
        return self.blank if cell is None else self.codes.get(cell, self.unknown), 0.0


def is_null(cell: Any) -> bool:
    """Tell None, NaN, and pandas' NA and NaT."""
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def read_number(cell: Any, kind: str, name: Any) -> Any:
    """Give a number, or a date, time or duration as seconds; or None for a blank."""
    if is_null(cell) or (isinstance(cell, str) and cell.strip(PADDING).lower() in BLANKS):
        return None
    try:
        if kind in ("date", "time") and not isinstance(cell, (int, float)):
            text = str(cell).strip(PADDING).replace("Z", "+00:00")
            moment = datetime.datetime.fromisoformat(
                text if kind == "date" else f"1970-01-01T{text}"
            )
            return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
        if isinstance(cell, datetime.timedelta):
            return cell.total_seconds()
        return cell if isinstance(cell, int) else float(cell)
    except (TypeError, ValueError):
        warnings.warn(f"{cell!r} in {name!r} is not a plain {kind}, so is blank.", stacklevel=2)
        return None


def unpack(text: str) -> Sequence[float]:
    """Read tables that were packed as little-endian doubles."""
    packed = zlib.decompress(base64.b64decode(text))
    return array("d", (number for (number,) in struct.iter_unpack("<d", packed)))


def evaluate(
    row: Mapping[Any, Any],
    columns: Mapping[int, Any],
    gaps: Mapping[int, int],
    n_stand_ins: int,
    formula: Callable[..., Sequence[float]],
) -> list[float]:
    """Score a row; one with a cell that training never showed, once with each stand-in for it."""
    absent = [column.name for column in columns.values() if column.name not in row]
    if absent:
        raise ValueError(f"The row lacks {absent}. Give None for a blank cell.")
    code, number = {}, {}
    for index, column in columns.items():
        code[index], number[index] = column.read(row[column.name])
    n_copies = n_stand_ins if any(code[index] == gap for index, gap in gaps.items()) else 1
    results = [formula(code, number, stand_in) for stand_in in range(n_copies)]
    return [math.fsum(each) / n_copies for each in zip(*results, strict=True)]
