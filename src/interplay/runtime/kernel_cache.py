"""Numba's disk cache, made to notice upgrades and to treat any damage as a miss."""

import hashlib
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

from interplay import __version__


class KernelCache(FunctionCache):
    """The compiled forms of one kernel. Numba alone watches only the kernel's own file."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        sources = sorted({*_shared_files(), *_callee_files(function.__globals__)})
        stamp = self._impl.locator.get_source_stamp(), __version__, *map(_digest, sources)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load a kernel without readying the compiler, which takes a third of a second."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        """Keep a kernel for later runs if the disk allows; this run has it either way."""
        with suppress(OSError):
            super().save_overload(sig, data)


class _CheckedFiles(IndexDataCacheFile):
    """Stores machine code with what it was compiled from, and a checksum.

    Numba writes the index first. After a failed write, or a race between two processes, the index
    may therefore name a file that holds other code.
    """

    def save(self, key: Any, data: Any) -> None:
        payload = self._dump((self._source_stamp, key, data))
        super().save(key, (hashlib.sha256(payload).digest(), payload))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # Unpickling damaged bytes can raise anything.
            checksum, payload = super().load(key)
            if checksum == hashlib.sha256(payload).digest():
                stamp, stored_key, data = pickle.loads(payload)
                return data if (stamp, stored_key) == (self._source_stamp, key) else None
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return dict(super()._load_index())
        return {}


def _callee_files(namespace: dict[str, Any]) -> set[Path]:
    """Find the files of the kernels that a module imports by name, and of theirs in turn."""
    files, pending = {namespace.get("__file__")}, [namespace]
    while pending:
        for value in list(pending.pop().values()):
            home = value.py_func.__globals__ if isinstance(value, Dispatcher) else namespace
            if home.get("__file__") not in files:
                files.add(home.get("__file__"))
                pending.append(home)
    return {Path(file) for file in files - {namespace.get("__file__")} if file}


@cache
def _shared_files() -> list[Path]:
    """List the files that go into every kernel: the intrinsics and the compiler's options."""
    runtime = Path(__file__).parent
    return [runtime / "jit.py", *runtime.glob("intrinsics/*.py")]


@cache
def _digest(path: Path) -> str:
    """Hash a file as it was at import. One inside an archive has only the version to go by."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
