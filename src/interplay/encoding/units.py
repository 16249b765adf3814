"""What a numeric cell measures, and how such a number is written.

A date is seconds since 1970, in UTC. A time of day is seconds since midnight, and a duration is
seconds too.
"""

import datetime
from typing import Literal, TypeAlias

import numpy as np

Unit: TypeAlias = Literal["number", "date", "time", "duration"]

PLURALS = {"number": "numbers", "date": "dates", "time": "times of day", "duration": "durations"}


def seconds_of(day: datetime.date) -> float:
    """Give a date or a moment as seconds. One with no zone is in UTC.

    >>> seconds_of(datetime.date(1970, 1, 2))
    86400.0
    """
    moment = day if isinstance(day, datetime.datetime) else datetime.datetime(*day.timetuple()[:3])
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def format_moment(seconds: float, unit: Unit) -> str:
    """Write a duration, a time of day, or an ISO date with its time unless that is midnight.

    >>> format_moment(93600, "duration"), format_moment(5400, "time")
    ('1 day, 2:00:00', '01:30:00')
    """
    if unit == "duration":
        days, rest = divmod(round(abs(seconds), 6), 86400)
        whole_days = f"{days:.0f} day{'s' * (days > 1)}, " if days else ""
        return f"{'-' * (seconds < 0)}{whole_days}{datetime.timedelta(seconds=rest)}"
    text = str(np.datetime64(round(seconds), "s"))
    return text.partition("T")[2] if unit == "time" else text.removesuffix("T00:00:00")
