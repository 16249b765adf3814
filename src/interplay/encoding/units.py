"""What a numeric cell measures, and how dates and times of day are read and written.

A date is seconds since 1970, in UTC. A time of day is seconds since midnight.
"""

import datetime
import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

Unit: TypeAlias = Literal["number", "date", "time"]

PLURALS = {"number": "numbers", "date": "dates", "time": "times of day"}
_SAMPLE = 10
_ISO_SHAPES: dict[Unit, re.Pattern[str]] = {
    "date": re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?"),
    "time": re.compile(r"\d\d:\d\d(:\d\d(\.\d+)?)?"),
}


def parse(text: str, unit: Unit) -> float:
    """Read a number, or an ISO date or time, or raise `ValueError`.

    >>> parse("1970-01-02", "date"), parse("01:30", "time")
    (86400.0, 5400.0)
    """
    if unit == "number":
        return float(text)
    moment = datetime.datetime.fromisoformat(f"1970-01-01T{text}" if unit == "time" else text)
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def format_moment(seconds: float, unit: Unit) -> str:
    """Write a time of day, or an ISO date with its time unless that is midnight."""
    text = str(np.datetime64(round(seconds), "s"))
    return text.partition("T")[2] if unit == "time" else text.removesuffix("T00:00:00")


def likely_unit(texts: Sequence[object]) -> Unit | None:
    """Tell whether most of a few of these are ISO dates, or ISO times of day."""
    few = texts[:: len(texts) // _SAMPLE + 1]
    for unit in _ISO_SHAPES:
        if sum(is_iso(text, unit) for text in few) > len(few) / 2:
            return unit
    return None


def is_iso(text: object, unit: Unit) -> bool:
    """Tell whether this is a date, or a time of day, in full ISO form."""
    if not (isinstance(text, str) and _ISO_SHAPES[unit].fullmatch(text)):
        return False
    try:
        parse(text, unit)
    except ValueError:
        return False
    return True
