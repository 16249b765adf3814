"""How a command ends on Ctrl-C or a polite kill: it unwinds, and gives the shell's status."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from interplay.cli.terminal import note

SIGNALLED = 128  # A shell reports death by a signal as this plus the signal's number.


class _Terminated(BaseException):
    """To SIGTERM what `KeyboardInterrupt` is to Ctrl-C."""


@contextmanager
def ending_on_signals() -> Iterator[None]:
    """Unwind on a signal, so that temporary files and workers are cleared away, and exit."""
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except BaseException as error:
        if (number := interruption_behind(error)) is None:
            raise
        sys.unraisablehook = lambda _: None  # Half-closed objects complain when they are freed.
        if number == signal.SIGINT:
            note("interrupted")
        sys.exit(SIGNALLED + number)
    finally:
        signal.signal(signal.SIGTERM, previous)


def interruption_behind(error: BaseException | None) -> int | None:
    """Give the signal that led to an error, if one did.

    A signal can land between any two steps of a library, whose clean-up then fails in its own way.
    """
    while error is not None and not isinstance(error, KeyboardInterrupt | _Terminated):
        error = error.__context__
    if error is None:
        return None
    return signal.SIGTERM if isinstance(error, _Terminated) else signal.SIGINT


def _terminate(*_: object) -> None:
    raise _Terminated
