"""Write a file so that it is either the old one or the whole new one, whatever happens."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from interplay.runtime.errors import require


def check_writable(path: Path) -> None:
    """Refuse a destination that cannot be written, before any work is spent on it."""
    if _is_device(path):
        return
    folder = path.resolve().parent
    require(not path.is_dir(), f"{path} is a folder; name a file to write.")
    require(folder.is_dir(), f"There is no folder {path.parent} to write {path.name} in.")
    require(os.access(folder, os.W_OK), f"The folder of {path} is read-only.")
    require(not path.exists() or os.access(path, os.W_OK), f"{path} is read-only.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the place of `path` if the block ends without error.

    A link is followed, and the old file's permissions are kept. A device or pipe is just written.
    """
    check_writable(path)
    if _is_device(path):
        with path.open("wb") as device:
            yield device
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # There may be no old file, or no permissions on this disk.
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def _is_device(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo()
