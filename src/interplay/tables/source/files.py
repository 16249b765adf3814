"""From what the user typed to files, and from a file to its bytes, unpacked."""

import bz2
import glob
import gzip
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from interplay.runtime.budgets import format_size
from interplay.runtime.errors import InputError, listing, require
from interplay.tables import limits

ARCHIVE_FAULTS = (
    EOFError,
    NotImplementedError,
    OSError,
    RuntimeError,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
)
_PACKINGS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bzip2", rb"\xfd7zXZ": "xz", rb"PK\x03\x04": "zip"}
_UNPACKERS: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TABLE_NAME = re.compile(r".*\.(csv|tsv|data|arff|xlsx?|ods)(\.(gz|bz2|xz|zip))?", re.IGNORECASE)
_PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
# Formats whose folders keep deleted rows in old Parquet files, by the entry that gives each away.
_LOGGED_TABLES = {
    "_delta_log": "Delta Lake",
    ".hoodie": "Hudi",
    "metadata/*.metadata.json": "Iceberg",
}
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+:/", re.IGNORECASE)


@dataclass(frozen=True)
class InputFile:
    """A file that can be read more than once, and the name that messages give it."""

    path: Path
    name: str
    # Columns that a partitioned folder keeps in its directory names, as in ``year=2024/``.
    partition: tuple[tuple[str, str | None], ...] = ()

    @property
    def size(self) -> int:
        """Bytes on disk."""
        return self.path.stat().st_size

    @property
    def packing(self) -> str | None:
        """The compression in use, told by content rather than by name."""
        start = self._start()
        return next((name for magic, name in _PACKINGS.items() if re.match(magic, start)), None)

    @property
    def is_parquet(self) -> bool:
        """Whether the file starts as Parquet does."""
        return self._start().startswith(b"PAR1\x15")

    def absolute(self) -> "InputFile":
        """Give the file as a process in another working folder can find it."""
        return replace(self, path=self.path.absolute())

    def binary_format(self) -> str | None:
        """Recognise "parquet" and "excel"; anything else is taken for text."""
        start = self._start()
        require(not start.startswith(b"%PDF-"), f"{self.name} is not text but PDF. Export as CSV.")
        if self.is_parquet:
            return "parquet"
        if start.startswith(b"\xd0\xcf\x11\xe0"):
            return "excel"
        if self.packing == "zip":
            with self.unpacking(), zipfile.ZipFile(self.path) as archive:
                return "excel" if _WORKBOOK_MEMBERS & set(archive.namelist()) else None
        return None

    def chunks(self, size: int) -> Iterator[tuple[bytes, int]]:
        """Yield unpacked bytes, each time with the position reached in the file on disk."""
        with self.path.open("rb") as packed, self.unpacking(), ExitStack() as stack:
            stream = self._unpack(packed, stack)
            unpacked = 0
            while chunk := stream.read(size):
                unpacked += len(chunk)
                require(
                    unpacked <= limits.UNPACKED_ALLOWANCE + limits.MAX_EXPANSION * packed.tell(),
                    f"{self.name} unpacks to over {format_size(limits.UNPACKED_ALLOWANCE)} and "
                    f"over {limits.MAX_EXPANSION} times its size, which is the limit. "
                    "If that is right, unpack it first.",
                )
                yield chunk, packed.tell()

    @contextmanager
    def unpacking(self) -> Iterator[None]:
        """Turn the many ways in which an archive can be broken into one message."""
        try:
            yield
        except (*ARCHIVE_FAULTS, UnicodeDecodeError) as error:
            raise InputError(f"{self.name} is damaged or cut short ({error}).") from None

    def _start(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(8)

    def _unpack(self, packed: IO[bytes], stack: ExitStack) -> Any:
        packing = self.packing
        if packing is None:
            return packed
        if packing != "zip":
            return stack.enter_context(_UNPACKERS[packing](packed))
        archive = stack.enter_context(zipfile.ZipFile(packed))
        members = [n for n in archive.namelist() if n[-1:] != "/" and not _is_hidden(Path(n))]
        require(
            len(members) == 1,
            f"{self.name} holds {len(members)} files ({listing(members)}); unpack the one to read.",
        )
        return stack.enter_context(archive.open(members[0]))


def find_files(location: str | os.PathLike[str], stack: ExitStack) -> list[InputFile]:
    """Expand a file, folder, glob or "-". A pipe is copied to a file that `stack` removes."""
    text = os.fspath(location)
    path = Path(text).expanduser() if text.startswith(("~/", "~\\")) else Path(text)
    if text == "-":
        require(not sys.stdin.isatty(), "Nothing is piped to standard input; name a file instead.")
        return [_spool(sys.stdin.buffer, "standard input", stack)]
    if path.is_file():
        return [InputFile(path, text)]
    if text and path.is_dir():
        return _unless_logged(_folder(path))
    if text and path.exists():
        with path.open("rb") as pipe:
            return [_spool(pipe, text, stack)]
    require(
        not _ADDRESS.match(text),
        f"{text} is an address, and only local files are read. Download it, or read it with "
        "pandas, Polars or Dask and pass the frame.",
    )
    files = _matches(path)
    require(files, f"There is no file {text!r}.")
    return _unless_logged(files)


def _matches(pattern: Path) -> list[InputFile]:
    """Expand a glob. A hidden folder counts only if the pattern spells it out."""
    paths = sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207
    return [
        InputFile(path, str(path), _partition(path))
        for path in paths
        if path.is_file() and not _is_hidden(Path(*set(path.parts) - set(pattern.parent.parts)))
    ]


def _folder(folder: Path) -> list[InputFile]:
    """List the Parquet files, which Hive writes with no suffix, or else the other tables."""
    files = [
        InputFile(path, str(path), _partition(path.relative_to(folder)))
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not _is_hidden(path.relative_to(folder))
    ]
    tables = [
        file
        for file in files
        if file.path.suffix.lower() in _PARQUET_SUFFIXES
        or (not file.path.suffix and file.is_parquet)
    ]
    tables = tables or [file for file in files if _TABLE_NAME.fullmatch(file.path.name)]
    require(tables, f"The folder {folder} holds no Parquet, CSV, TSV, ARFF or Excel file.")
    return tables


def _unless_logged(files: list[InputFile]) -> list[InputFile]:
    """Refuse files of which only a table's log can say whether they still count."""
    parquet = (file.path.absolute() for file in files if file.is_parquet)
    for folder in sorted({folder for path in parquet for folder in path.parents}):
        for entry, kind in _LOGGED_TABLES.items():
            require(
                not glob.glob(entry, root_dir=folder),  # noqa: PTH207
                f"{folder} is a {kind} table (it has {entry}), whose files may hold removed rows. "
                f"Read it with a {kind} library and pass the frame, or export it as Parquet.",
            )
    return files


def _is_hidden(path: Path) -> bool:
    """Tell the markers, checksums and lock files that tools leave beside data."""
    return any(part.startswith((".", "_", "~$")) and "=" not in part for part in path.parts)


def _partition(path: Path) -> tuple[tuple[str, str | None], ...]:
    pairs = [unquote(part).split("=", 1) for part in path.parent.parts if "=" in part]
    return tuple((k, None if v == "__HIVE_DEFAULT_PARTITION__" else v) for k, v in pairs)


def _spool(pipe: IO[bytes], name: str, stack: ExitStack) -> InputFile:
    path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="interplay-"))) / "input"
    with path.open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return InputFile(path, name)
