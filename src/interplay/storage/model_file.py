"""Model files: a zip of a JSON manifest and ``.npy`` arrays, with no pickle."""

import json
import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from numpy.lib import format as npy

from interplay import __version__
from interplay.runtime.arrays import Array
from interplay.runtime.atomic import check_writable, replacing
from interplay.runtime.budgets import format_size
from interplay.runtime.errors import InputError, require, warn
from interplay.storage.codec import Decoder, Encoder
from interplay.tables.labelled import Recipe

FORMAT = "interplay-model"
FORMAT_VERSION = 1
MAX_MANIFEST_BYTES = 512 * 2**20
MAX_UNPACKED_BYTES = 64 * 2**30

_MANIFEST = "manifest.json"
_DEFLATE_RATIO = 1100  # Deflate cannot do better than 1032 to 1.


@dataclass(frozen=True)
class StoredModel:
    """A fitted estimator and, if it was fitted from a file, how that file was read."""

    estimator: Any
    recipe: Recipe | None = None


class _UnreadableError(InputError):
    """A refusal that is not about damage."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file, which holds no code and no training rows.

    A failure or interruption leaves any earlier file at `path` as it was.
    """
    write_model(StoredModel(model), Path(path))


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` or ``interplay fit`` wrote.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or has a newer format.
    """
    return read_model(Path(path)).estimator


def write_model(model: StoredModel, path: Path) -> None:
    """Write a model file atomically. Equal models give equal bytes."""
    require(
        hasattr(model.estimator, "get_params"),
        f"save takes a fitted estimator and then a path; got a {type(model.estimator).__name__}.",
    )
    encoder = Encoder()
    manifest = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": __version__}
    manifest |= {"model": encoder.encode(model.estimator), "recipe": encoder.encode(model.recipe)}
    text = json.dumps(manifest, allow_nan=False).encode()
    _check_size(len(text), sum(array.nbytes for array in encoder.arrays), "This model")
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(_MANIFEST, "w") as member:
            member.write(text)
        for number, array in enumerate(encoder.arrays):
            with archive.open(_array_name(number), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_model(path: Path) -> StoredModel:
    """Read a model file, checking all of it before any of it is used."""
    require(path.is_file(), f"There is no model file {str(path)!r}.")
    with path.open("rb") as file:
        require(file.read(4) == b"PK\x03\x04", f"{path} is not an interplay model file.")
        try:
            with zipfile.ZipFile(file) as archive:
                return _read_archive(archive, path)
        except (_UnreadableError, MemoryError):
            raise
        except Exception as error:  # Damage can trip zipfile, json, NumPy or a check in any way.
            reason = str(error).rstrip(".")[:200] or type(error).__name__
            raise InputError(f"{path} is damaged ({reason}). Restore it or fit again.") from error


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


def _read_archive(archive: zipfile.ZipFile, path: Path) -> StoredModel:
    if _MANIFEST not in archive.namelist():
        raise _UnreadableError(f"{path} is not an interplay model file.")
    unpacked = sum(member.file_size for member in archive.infolist())
    _check_size(archive.getinfo(_MANIFEST).file_size, unpacked, str(path))
    require(unpacked <= _DEFLATE_RATIO * path.stat().st_size, "it overstates its contents")
    methods = {member.compress_type for member in archive.infolist()}
    require(methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}, "it is packed in an unknown way")
    with archive.open(_MANIFEST) as member:
        manifest = json.loads(member.read(archive.getinfo(_MANIFEST).file_size))
    _check_format(manifest, path)
    decoder = Decoder(cache(partial(_read_array, archive)))
    model = StoredModel(decoder.decode(manifest["model"]), decoder.decode(manifest["recipe"]))
    require(hasattr(model.estimator, "_check_state"), "it holds no estimator")
    require(isinstance(model.recipe, Recipe | None), "its reading recipe is of the wrong type")
    return model


def _check_format(manifest: Any, path: Path) -> None:
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise _UnreadableError(f"{path} is not an interplay model file.")
    require(type(manifest["version"]) is int and manifest["version"] > 0, "it has no version")
    if manifest["version"] > FORMAT_VERSION:
        raise _UnreadableError(
            f"{path} has format version {manifest['version']}, and interplay {__version__} reads "
            f"up to {FORMAT_VERSION}. Upgrade interplay."
        )


def _check_size(manifest_bytes: int, unpacked_bytes: int, what: str) -> None:
    if manifest_bytes > MAX_MANIFEST_BYTES or unpacked_bytes > MAX_UNPACKED_BYTES:
        raise _UnreadableError(
            f"{what} is past the limit for a model file: {format_size(MAX_UNPACKED_BYTES)} "
            f"unpacked, of which {format_size(MAX_MANIFEST_BYTES)} for names and labels."
        )


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _read_array(archive: zipfile.ZipFile, number: int) -> Array:
    """Read an array, once its header is seen to agree with the size of its member."""
    info = archive.getinfo(_array_name(number))
    with archive.open(info) as member:
        require(npy.read_magic(member) == (1, 0), f"{info.filename} is not an array")
        shape, _, dtype = npy.read_array_header_1_0(member)
        require(dtype.kind in "biufU" and dtype.isnative, f"{info.filename} holds {dtype}")
        size = math.prod(shape) * dtype.itemsize
        require(member.tell() + size == info.file_size, f"{info.filename} has the wrong size")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
