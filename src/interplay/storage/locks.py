"""One writer at a time for a model file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from interplay.runtime.atomic import check_writable
from interplay.runtime.errors import warn


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other commands from changing a model between our reading and our writing it.

    The system frees the lock if its holder dies.
    """
    check_writable(path)
    target = path.resolve()
    if target.exists() and not target.is_file():
        yield
        return
    lock = FileLock(target.with_name(f".{target.name[:200]}.lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        warn(f"Waiting for another command to finish with {path}.")
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):  # Safe while we hold it: a waiter notices, and locks a new file.
            Path(lock.lock_file).unlink()
        lock.release()
