"""The one error and the one warning that speak to users, and checks that raise them."""

import math
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).parent.parent)
_NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class InputError(ValueError):
    """Data, a file or a setting cannot be used; the message names the cause and the remedy."""


class InterplayWarning(UserWarning):
    """The call went ahead, but not quite as its caller may expect."""


def warn(message: str, *, note: str | None = None) -> None:
    """Issue an `InterplayWarning` that points at the caller's code rather than ours.

    A model keeps the warnings of its fit, so one that quotes a row needs a `note` that does not.
    """
    if (notes := _NOTES.get()) is not None:
        notes.append(note or message)
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, InterplayWarning, stacklevel=level)


@contextmanager
def taking_notes() -> Iterator[list[str]]:
    """Give a list that gathers this thread's warnings, whether or not they are shown."""
    notes: list[str] = []
    token = _NOTES.set(notes)
    try:
        yield notes
    finally:
        _NOTES.reset(token)


def require(condition: object, message: str) -> None:
    """Raise `InputError` with the message unless the condition holds."""
    if not condition:
        raise InputError(message)


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    """Refuse a setting that is not one of the choices."""
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_integer(name: str, value: object, minimum: int, *, optional: bool = False) -> None:
    """Refuse a setting that is not a whole number from `minimum` up (or None, if optional)."""
    if optional and value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number, at least {minimum}; got {value!r}.")


def check_number(name: str, value: object, *, zero: bool = False, optional: bool = False) -> None:
    """Refuse a setting that is not a finite positive number (or zero or None, where allowed)."""
    if optional and value is None:
        return
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < math.inf or (zero and number == 0)):
        wanted = "zero or more" if zero else "above zero"
        raise InputError(f"{name} must be a finite number, {wanted}; got {value!r}.")


def listing(items: Iterable[object], limit: int = 5) -> str:
    """Join the first few items for a message.

    >>> listing("abcdefg", limit=2)
    'a, b and 5 more'
    """
    texts = [str(item) for item in items]
    limit += len(texts) == limit + 1  # "and 1 more" is no shorter than the item.
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest
