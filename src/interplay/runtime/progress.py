"""A progress bar on stderr that appears only on a terminal, and only once work proves slow."""

import sys
import threading
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import rich.progress

_QUIET_SECONDS = 2.0
_screen = threading.Lock()  # Held by the one bar on show; nested and concurrent bars stay hidden.


class Progress:
    """Context manager whose `advance` may be called from any thread.

    With no `total`, the bar pulses and shows the time elapsed.
    """

    def __init__(self, description: str, total: float | None = None) -> None:
        self._description = description
        self._total = total
        self._done = 0.0
        self._show_at = time.monotonic() + _QUIET_SECONDS
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.stop()
            _screen.release()

    def advance(self, amount: float = 1, note: str = "") -> None:
        """Record more work done, with an optional note such as the best answer so far."""
        self._done += amount
        if self._bar is None and self._is_due() and _screen.acquire(blocking=False):
            self._bar = self._open()
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=self._done, note=note)

    def _is_due(self) -> bool:
        return time.monotonic() > self._show_at and sys.stderr is not None and sys.stderr.isatty()

    def _open(self) -> "rich.progress.Progress":
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[note]}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        bar.add_task(self._description, total=self._total, note="")
        bar.start()
        return bar
