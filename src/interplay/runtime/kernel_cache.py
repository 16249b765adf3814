"""Numba's disk cache, made to notice upgrades and to treat any damage as a miss."""

import hashlib
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching, config
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

from interplay import __version__


class _ReadOnlyLocator(caching.InTreeCacheLocator):
    """The last resort, where no folder can be written to."""

    def ensure_cache_path(self) -> None:
        pass


class _Implementation(caching.CompileResultCacheImpl):
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyLocator)


class KernelCache(caching.FunctionCache):
    """The compiled forms of one kernel. Numba alone watches only the kernel's own file."""

    _impl_class = _Implementation

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        own, name = function.__code__.co_filename, self._impl.filename_base
        sources = sorted({*_shared_files(), *_callee_files(function.__globals__)})
        stamp = self._impl.locator.get_source_stamp(), __version__, *map(_digest, sources)
        self._cache_file = _CheckedFiles(self.cache_path, name, stamp)
        # Numba passes over a folder that is read-only, though `interplay compile` has filled it.
        usual = caching.UserProvidedCacheLocator if config.CACHE_DIR else caching.InTreeCacheLocator
        self._filled = _CheckedFiles(usual(function, own).get_cache_path(), name, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load a kernel without readying the compiler, which takes a third of a second."""
        rtsys.initialize(target_context)
        key = self._index_key(sig, target_context.codegen())
        data = self._cache_file.load(key) or self._filled.load(key)
        return data and self._impl.rebuild(target_context, data)

    def save_overload(self, sig: Any, data: Any) -> None:
        """Keep a kernel for later runs if the disk allows; this run has it either way."""
        with suppress(OSError):
            super().save_overload(sig, data)


def can_save() -> bool:
    """Tell whether there is a folder in which to keep kernels."""
    return not isinstance(_Implementation(can_save).locator, _ReadOnlyLocator)


class _CheckedFiles(caching.IndexDataCacheFile):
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
    return [runtime / "jit.py", runtime / "linking.py", *runtime.glob("intrinsics/*.py")]


@cache
def _digest(path: Path) -> str:
    """Hash a file as it was at import. One inside an archive has only the version to go by."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
