"""Dates, times and durations as people write them. A time with a zone is moved to UTC."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.tables.parsing.numbers import matches

TIMESTAMP, TIME = pa.timestamp("us"), pa.time64("us")
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NAMES = [*_MONTHS.split(), *(month[:3] for month in _MONTHS.split())]
_NAME = "|".join(_MONTH_NAMES)
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|(?P<zone_sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_PARTS = (
    rf"^(?P<a>\d{{1,4}}|{_NAME})[-/. ]+(?P<b>\d\d?|{_NAME})[-/., ]+(?P<c>\d{{1,4}})"
    rf"{_TIME}$"
)
# Stricter than the parts above, so that a version such as 1.2.10 is not taken for a date.
_FULL_FORMS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d",
    r"\d\d[-.]\d\d[-.]\d\d",
    rf"(?:\d{{4}}|\d\d?)[-/. ]+(?:{_NAME})[-/., ]+(?:\d{{4}}|\d\d?)",
    rf"(?:{_NAME})[-/. ]+\d\d?[-/., ]+(?:\d{{4}}|\d\d)",
)
_YEAR = r"(?:1[89]|2[01])\d\d"  # Without a day, other numbers are likelier to be codes.
# Shorter forms, and how each is spelled out as one of the above. A month stands for its first day.
_SHORT_FORMS = {
    rf"({_YEAR})[-/](\d\d|{_NAME})": r"\1-\2-01",
    rf"(\d\d?)[-/]({_YEAR})": r"\2-\1-01",
    rf"({_NAME})(?:[-/.,' ]*(\d{{4}})|[-/'](\d\d))": r"\1 1 \2\3",
    rf"(\d\d?)({_NAME})(\d{{4}}|\d\d)(?:[: ](\d\d?:[\d:.]+))?": r"\1 \2 \3 \4",
}
_DAYS = r"(?P<days>-?\d{1,7}) days?"
_ELAPSED = r"(?P<hours>\d{1,7}):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?)"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|(?:0?\d|1[0-2]):\d\d(?::\d\d)? ?[ap]m"
_DATE = f"(?:{'|'.join(_FULL_FORMS)}){_TIME}|{'|'.join(_SHORT_FORMS)}"
_DURATION = rf"{_DAYS}(?:,? \+?{_ELAPSED})?"
SHAPES = (_DATE, _CLOCK, _DURATION)
_CENTURY_PIVOT = 69  # As in POSIX: 69 is 1969, and 68 is 2068.


def looks_like_date(cells: pa.Array) -> Booleans:
    """Tell which cells have the shape of a date."""
    return matches(cells, f"(?i)^(?:{_DATE})$")


def are_seasons(cells: pa.Array) -> bool:
    """Tell whether cells such as 2008-09 and 2009-10 each span two years, and so are not months."""
    spans = pc.extract_regex(cells, r"^\d\d(?P<start>\d\d)[-/](?P<end>\d\d)$").drop_null()
    if not len(spans):
        return False
    start, end = map(_integers, spans.flatten())
    return bool(((start + 1) % 100 == end).all())


def may_lack_year(cells: pa.Array) -> Booleans:
    """Mark cells such as Jan-08, unless another, such as Jan-99, shows that they end in years."""
    short = matches(cells, rf"(?i)^(?:{_NAME})[-/]\d\d$")
    return short & ~(short & matches(cells, r"(00|3[2-9]|[4-9]\d)$")).any()


def iso_dates(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Read a column at full speed if it holds only ISO dates with no zone."""
    try:
        cells.slice(0, 100).cast(TIMESTAMP)  # Arrow is slow to fail on a long column.
        return cells.cast(TIMESTAMP) if cells.null_count < len(cells) else None
    except pa.ArrowInvalid:
        return None


def read_dates(cells: pa.Array, order: str | None) -> dict[str, Array]:
    """Read cells in the given order, or else in each order that fits the most of them.

    Gives datetime64 arrays, with NaT where a cell is no date. Orders that agree are given once.
    A year of four digits or a month's name fixes the order of its own cell.
    """
    cells = _spelled_out(pc.utf8_lower(cells))
    parts = pc.extract_regex(cells, _PARTS)
    fields = dict(zip(parts.type.names, parts.flatten(), strict=True))
    shaped, times = looks_like_date(cells), _time_of_day(fields)
    orders = [order] if order else ["dmy", "mdy"]
    if not order and matches(cells, r"^\d\d-\d\d-\d\d\b").any():
        orders.append("ymd")
    readings = {
        each: np.where(shaped, _days(fields, each) + times, np.datetime64("NaT", "us"))
        for each in orders
    }
    fewest = min(np.isnat(dates).sum() for dates in readings.values())
    best: dict[str, Array] = {}
    for each, dates in readings.items():
        is_new = not any(np.array_equal(dates, other, equal_nan=True) for other in best.values())
        if np.isnat(dates).sum() == fewest and is_new:
            best[each] = dates
    return best


def read_times(cells: pa.Array) -> Array:
    """Read times of day as timedelta64 since midnight, with NaT where a cell is none."""
    cells = pc.replace_substring_regex(cells, "^0 days,? ", "")
    parts = pc.extract_regex(
        pc.binary_join_element_wise("t", pc.utf8_lower(cells), ""), f"^{_TIME}$"
    )
    times = _time_of_day(dict(zip(parts.type.names, parts.flatten(), strict=True)))
    fits = looks_like_time(cells) & (times < np.timedelta64(1, "D"))
    return np.where(fits, times, np.timedelta64("NaT", "us"))


def looks_like_time(cells: pa.Array) -> Booleans:
    """Tell which cells have the shape of a time of day."""
    return matches(cells, f"(?i)^(?:{_CLOCK})$")


def looks_like_duration(cells: pa.Array) -> Booleans:
    """Tell which cells are durations as Python and pandas write them, with their days."""
    return matches(cells, f"^{_DURATION}$")


def read_durations(cells: pa.Array) -> Floats:
    """Read ``1 day, 2:00:00`` or ``26:00:00`` as seconds, with NaN where a cell is no duration."""
    parts = pc.extract_regex(cells, rf"^(?:{_DAYS})?(?:(?:^|,? \+?){_ELAPSED})?$")
    days, hours, minutes, seconds = (
        pc.utf8_lpad(part, 1, "0").cast(pa.float64()).to_numpy(False) for part in parts.flatten()
    )
    return np.asarray(((days * 24 + hours) * 60 + minutes) * 60 + seconds)


def depends_on_order(cells: pa.Array) -> bool:
    """Tell whether any cell needs an order to be read."""
    return bool(matches(cells, r"^\d\d?[-/.]\d\d?[-/.]\d").any())


def _spelled_out(cells: pa.Array) -> pa.Array:
    if not matches(cells, f"^(?:{'|'.join(_SHORT_FORMS)})$").any():
        return cells
    for form, in_full in _SHORT_FORMS.items():
        cells = pc.replace_substring_regex(cells, f"^{form}$", in_full)
    return pc.utf8_rtrim(cells, " ")


def _days(fields: dict[str, pa.Array], order: str) -> Array:
    a, b, c = (_integers(fields[key]) for key in "abc")
    a_is_name, b_is_name = (matches(fields[key], "^[a-z]") for key in "ab")
    year_first = matches(fields["a"], r"^\d{4}") | (
        (order == "ymd") & ~a_is_name & ~matches(fields["c"], r"^\d{4}")
    )
    month_first = ~year_first & (a_is_name | ((order == "mdy") & ~b_is_name))
    year = np.where(year_first, a, c)
    year = np.where(year < 100, year + np.where(year < _CENTURY_PIVOT, 2000, 1900), year)
    month = np.where(month_first, a, b)
    day = np.where(year_first, c, np.where(month_first, b, a))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    exists = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(exists, days, np.datetime64("NaT", "D"))


def _time_of_day(fields: dict[str, pa.Array]) -> Array:
    hour, minute = _integers(fields["hour"]), _integers(fields["minute"])
    second = pc.utf8_lpad(fields["second"].fill_null(""), 1, "0").cast(pa.float64()).to_numpy()
    exists = (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(matches(fields["half"], "m"), hour % 12, hour)
    hour = hour + 12 * matches(fields["half"], "p")
    zone = 60 * _integers(fields["zone_hour"]) + _integers(fields["zone_minute"])
    minutes = 60 * hour + minute - np.where(matches(fields["zone_sign"], "-"), -zone, zone)
    microseconds = np.rint((60 * minutes + second) * 1e6).astype(np.int64)
    return np.where(exists, microseconds.astype("timedelta64[us]"), np.timedelta64("NaT", "us"))


def _integers(field: pa.Array) -> Integers:
    """Read digits or a month's name; an absent part is zero."""
    named = pc.index_in(field, pa.array(_MONTH_NAMES)).fill_null(-1).to_numpy()
    digits = pc.if_else(matches(field, r"^\d"), field, "0").cast(pa.int64()).to_numpy()
    return np.asarray(np.where(named >= 0, named % 12 + 1, digits))
