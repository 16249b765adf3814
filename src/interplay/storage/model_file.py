"""Model files: a zip of a JSON manifest and ``.npy`` arrays, with no pickle."""

import copy
import json
import math
import os
import zipfile
from collections.abc import Iterator, KeysView, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy

from interplay import __version__
from interplay.runtime.arrays import Array
from interplay.runtime.atomic import replacing
from interplay.runtime.budgets import format_size
from interplay.runtime.errors import InputError, require, warn
from interplay.runtime.seeds import read_seed
from interplay.storage.codec import Decoder, Encoder
from interplay.storage.registry import CLASSES, name_of, tag_of
from interplay.storage.stored import (
    UPGRADE,
    StoredEstimator,
    TooNewError,
    default_settings,
    rebuild,
    rebuild_estimator,
    take_apart,
)
from interplay.storage.upgrades import FORMAT_VERSION, upgraded
from interplay.tables.labelled import Recipe

FORMAT = "interplay-model"
MAX_MANIFEST_BYTES = 512 * 2**20
MAX_UNPACKED_BYTES = 64 * 2**30

_MANIFEST = "manifest.json"
_DEFLATE_RATIO = 1100  # Deflate cannot do better than 1032 to 1.


@dataclass(frozen=True)
class StoredModel:
    """A fitted estimator and, if it was fitted from a file, how that file was read."""

    estimator: Any
    recipe: Recipe | None = None


@dataclass(frozen=True)
class Contents:
    """What a model file holds, short of the estimator object, which would import scikit-learn.

    `chosen` names the settings that differ from the defaults, and `state` is what was fitted.
    """

    tag: str
    settings: dict[str, Any]
    chosen: tuple[str, ...]
    state: dict[str, Any]
    recipe: Recipe | None

    @classmethod
    def of(cls, model: StoredModel) -> Self:
        """Gather what a file would hold, refusing what is not a fitted estimator."""
        estimator, kind = model.estimator, type(model.estimator)
        require(
            hasattr(estimator, "get_params"),
            f"save takes a fitted estimator and then a path; got a {kind.__name__}.",
        )
        if (tag := tag_of(kind)) is None or not estimator._stored:
            raise InputError(
                f"A model file cannot hold a {kind.__name__}, since loading it would have to run "
                "foreign code. Save this model with pickle instead."
            )
        require(estimator.__sklearn_is_fitted__(), f"This {kind.__name__} is not fitted yet.")
        settings = {name: _plain(value) for name, value in estimator.get_params(deep=False).items()}
        usual = default_settings(kind)
        chosen = tuple(name for name, value in settings.items() if repr(value) != repr(usual[name]))
        state = {name: getattr(estimator, name) for name in estimator._stored}
        return cls(tag, settings, chosen, state, model.recipe)

    @property
    def kind(self) -> str:
        """The name of the estimator's class."""
        return name_of(self.tag)

    @property
    def n_kept_rows(self) -> int:
        """The number of distinct training rows in the file; only an updatable model has any."""
        rows = self.state.get("kept_rows_")
        return len(rows) if isinstance(rows, Sized) else 0


class _UnreadableError(InputError):
    """A refusal that is not about damage."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file, which holds no code.

    It holds no training rows either, unless the model has `updatable=True`; a warning then says so.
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
    contents, encoder = Contents.of(model), Encoder()
    settings, state, recipe = take_apart((contents.settings, contents.state, contents.recipe))
    estimator = StoredEstimator(contents.tag, settings, state, contents.chosen)
    manifest = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": __version__}
    manifest |= {"model": encoder.encode(estimator), "recipe": encoder.encode(recipe)}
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
    if contents.n_kept_rows:
        warn(
            f"{path} holds {contents.n_kept_rows:,} training rows, so guard it as you do the data. "
            "For a copy without them, use `interplay strip` or save model.without_rows()."
        )


def read_model(path: Path) -> StoredModel:
    """Read a model file, checking all of it before any of it is used."""
    contents = read_contents(path)
    with _naming_faults(path):
        estimator = rebuild_estimator(contents.tag, contents.settings, contents.state)
    return StoredModel(estimator, contents.recipe)


def read_contents(path: Path) -> Contents:
    """Read and check a model file's records, whatever its format version."""
    require(path.is_file(), f"There is no model file {str(path)!r}.")
    with path.open("rb") as file:
        require(file.read(4) == b"PK\x03\x04", f"{path} is not an interplay model file.")
        with _naming_faults(path), zipfile.ZipFile(file) as archive:
            return _read_archive(archive, path)


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except (_UnreadableError, MemoryError):
        raise
    except TooNewError as error:
        raise InputError(
            f"{path} comes from a later release than {__version__} ({error}). {UPGRADE}"
        ) from None
    except Exception as error:  # Damage can trip zipfile, json, NumPy or a check in any way.
        reason = str(error).rstrip(".")[:200] or type(error).__name__
        raise InputError(f"{path} is damaged ({reason}). Restore it or fit again.") from error


def _plain(setting: Any) -> Any:
    """Stand in for a setting's foreign type: a list for a pandas index, a seed for a generator."""
    if isinstance(setting, np.random.RandomState | np.random.Generator):
        return read_seed(copy.deepcopy(setting))
    if isinstance(setting, np.generic):
        return setting.item()
    is_index = hasattr(setting, "tolist") and not isinstance(setting, np.ndarray)
    return list(setting) if is_index or isinstance(setting, KeysView) else setting


def _read_archive(archive: zipfile.ZipFile, path: Path) -> Contents:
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
    stored = decoder.decode(manifest["model"])
    require(isinstance(stored, StoredEstimator), "it holds no estimator")
    stored = upgraded(stored, manifest["version"])
    if stored.tag not in CLASSES:
        raise TooNewError(f"it holds a {stored.tag[:40]!r}")
    settings, state, recipe = rebuild(
        (stored.settings, stored.state, decoder.decode(manifest["recipe"]))
    )
    require(isinstance(recipe, Recipe | None), "its reading recipe is of the wrong type")
    return Contents(stored.tag, settings, stored.chosen, state, recipe)


def _check_format(manifest: Any, path: Path) -> None:
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise _UnreadableError(f"{path} is not an interplay model file.")
    require(type(manifest["version"]) is int and manifest["version"] > 0, "it has no version")
    if manifest["version"] > FORMAT_VERSION:
        raise _UnreadableError(
            f"{path} has format version {manifest['version']}, and interplay {__version__} reads "
            f"up to {FORMAT_VERSION}. {UPGRADE}"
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
