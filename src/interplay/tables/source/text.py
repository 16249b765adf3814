"""A text file in any usual encoding, as blocks of whole UTF-8 lines that end in a newline."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from interplay.runtime.budgets import format_size
from interplay.runtime.errors import InputError, require
from interplay.tables import limits
from interplay.tables.source.files import InputFile

BLOCK_BYTES = 8 * 2**20
_MARKS = {  # UTF-32 comes first, because its mark starts with UTF-16's.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_LEGACY = "cp1252"


@dataclass(frozen=True)
class Block:
    """Whole lines of a file."""

    data: bytes
    first_line: int
    line_count: int
    file_bytes: int = 0

    @classmethod
    def of(cls, data: bytes, first_line: int, file_bytes: int = 0) -> "Block":
        """Wrap lines, counting them."""
        count = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        return cls(data, first_line, int(count), file_bytes)

    @property
    def end_line(self) -> int:
        """The number of the line after the block."""
        return self.first_line + self.line_count

    def lines(self) -> list[str]:
        """Split into lines, without their ends."""
        return self.data.decode().split("\n")[:-1]

    def arrow_stream(self) -> pa.BufferReader:
        """Give Arrow a copy of the bytes in its own memory.

        Its threads may let go of their input after a read returns. Freeing Python's bytes would
        take the interpreter's lock, which aborts a process that has begun to exit.
        """
        buffer = pa.allocate_buffer(len(self.data))
        pa.FixedSizeBufferWriter(buffer).write(self.data)
        return pa.BufferReader(buffer)

    def from_line(self, line: int) -> "Block":
        """Drop the lines before this one."""
        skipped = min(line - self.first_line, self.line_count)
        if skipped <= 0:
            return self
        rest = self.data.split(b"\n", skipped)[-1]
        return Block(rest, self.first_line + skipped, self.line_count - skipped, self.file_bytes)


class TextFile:
    """Decodes a file. While only ASCII has been met, `encoding` stays None."""

    def __init__(self, file: InputFile, encoding: str | None) -> None:
        self.name = file.name
        self._file = file
        start, _ = next(file.chunks(4096), (b"", 0))
        self.encoding = codecs.lookup(encoding).name if encoding else _declared_encoding(start)
        require(
            self.encoding or not _is_binary(start),
            f"{self.name} is not text, Parquet or Excel. Export the table in one of those forms.",
        )

    @cached_property
    def head(self) -> Block:
        """The first block that has more than blank lines, for sniffing."""
        head = next((block for block in self.blocks() if block.data.strip()), None)
        if head is None:
            raise InputError(f"{self.name} is empty.")
        return head

    def describe(self) -> list[str]:
        """Name the compression and the encoding."""
        encoding = "Windows-1252" if self.encoding == _LEGACY else self.encoding or "utf-8"
        encoding = encoding.upper() if encoding.startswith("utf") else encoding
        return [part for part in (self._file.packing, encoding) if part]

    def blocks(self) -> Iterator[Block]:
        """Read from the top."""
        line, done = 1, 0
        try:
            for data, position in self._whole_lines():
                if line == 1:
                    data = data.removeprefix(codecs.BOM_UTF8)
                if b"\r" in data:
                    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                block = Block.of(self._to_utf8(data), line, position - done)
                yield block
                line, done = block.end_line, position
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].count(b"\n")
            raise InputError(
                f"{self.name}, line {line}, is not {self.describe()[-1]} text. "
                "Name the encoding with --encoding, or save the file as UTF-8."
            ) from None
        except OverflowError:
            raise InputError(
                f"{self.name}, line {line}, is longer than the limit of "
                f"{format_size(limits.MAX_LINE_BYTES)}. Check that it is a table."
            ) from None

    def _whole_lines(self) -> Iterator[tuple[bytes, int]]:
        rest, position = b"", 0
        for chunk, position in self._chunks():
            # A final carriage return waits, since a line feed may follow it.
            cut = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
            first_end = re.search(rb"[\r\n]", chunk)
            if len(rest) + (first_end.start() if first_end else len(chunk)) > limits.MAX_LINE_BYTES:
                raise OverflowError
            if cut:
                yield b"".join((rest, memoryview(chunk)[:cut])), position
                rest = b""
            rest += chunk[cut:]
        if rest := rest.rstrip(b"\x1a"):  # DOS tools end a file with Ctrl-Z.
            yield rest + b"\n", position

    def _chunks(self) -> Iterator[tuple[bytes, int]]:
        """Give bytes in which line ends can be found: other encodings are recoded first."""
        chunks = self._file.chunks(BLOCK_BYTES)
        if self.encoding is None or self.encoding in ("utf-8", _LEGACY):
            yield from chunks
            return
        decoder = codecs.getincrementaldecoder(self.encoding)()
        for chunk, position in chunks:
            yield decoder.decode(chunk).encode(), position
        yield decoder.decode(b"", final=True).encode(), self._file.size

    def _to_utf8(self, data: bytes) -> bytes:
        if data.isascii():
            return data
        self.encoding = self.encoding or _guess_encoding(data)
        if self.encoding == _LEGACY:
            return data.decode(_LEGACY).encode()
        data.decode()  # Only to check it.
        return data


def _declared_encoding(start: bytes) -> str | None:
    """Go by a byte-order mark, or by the zero bytes that UTF-16 puts beside ASCII."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) <= len(start) / 100:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _is_binary(start: bytes) -> bool:
    controls = len(re.findall(rb"[\x02-\x08\x0e-\x19]", start))
    return start.startswith((b"%PDF", b"\0")) or controls > 4 + len(start) / 50


def _guess_encoding(data: bytes) -> str:
    """Choose Windows-1252 only for what looks like Western text and not like broken UTF-8."""
    try:
        data.decode()
    except UnicodeDecodeError:
        runs = re.findall(rb"[\x80-\xff]+", data)
        high = sum(map(len, runs))
        # Western accents stand alone or in pairs; other scripts fill whole words with high bytes.
        in_words = sum(len(run) for run in runs if len(run) > 2)
        in_utf8 = sum(len(run.decode(errors="ignore").encode()) for run in runs)
        if in_words < high / 2 and in_utf8 < high / 10:
            return _LEGACY
    return "utf-8"
