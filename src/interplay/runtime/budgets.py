"""Limits on time and memory."""

import math
import re
import time
from dataclasses import dataclass
from numbers import Real
from typing import Self

from interplay.runtime.errors import InputError, check_number

_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Deadline:
    """A moment on the monotonic clock, checked between kernel calls."""

    moment: float = math.inf

    @classmethod
    def after(cls, time_limit: float | None) -> Self:
        """Start the clock on a `time_limit` in seconds; None never expires."""
        check_number("time_limit", time_limit, zero=True, optional=True)
        return cls() if time_limit is None else cls(time.monotonic() + time_limit)

    @property
    def remaining(self) -> float:
        """Seconds left, never negative."""
        return max(0.0, self.moment - time.monotonic())

    @property
    def expired(self) -> bool:
        """Whether the moment has passed."""
        return self.remaining == 0

    def share(self, fraction: float) -> Self:
        """Give an earlier deadline that allows this fraction of the time left."""
        return type(self)(time.monotonic() + fraction * self.remaining)


def parse_size(size: str | float) -> int:
    """Read a `max_memory` setting as bytes.

    >>> parse_size("2GiB"), parse_size("1.5 MB"), parse_size(4096)
    (2147483648, 1500000, 4096)
    """
    amount = math.nan
    if isinstance(size, Real):
        amount = float(size)
    elif isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        number, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        amount = float(number) * (1024 if binary else 1000) ** power
    if not 1 <= amount < math.inf:
        raise InputError(f"max_memory must be a number of bytes or like '2GiB'; got {size!r}.")
    return int(amount)


def format_size(size: float) -> str:
    """Write bytes as `parse_size` reads them, rounded up so that the text is enough.

    >>> format_size(3 * 2**29 + 1)
    '1.6GiB'
    """
    units = ("B", "KiB", "MiB", "GiB", "TiB")
    power = min(int(math.log2(max(size, 1))) // 10, len(units) - 1)
    return f"{math.ceil(size / 1024**power * 10) / 10:g}{units[power]}"
