"""A text file in any usual encoding, as blocks of whole UTF-8 lines that end in a newline."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from interplay.runtime.budgets import format_size
from interplay.runtime.errors import InputError, require, warn
from interplay.tables import limits
from interplay.tables.source.files import InputFile

BLOCK_BYTES = 8 * 2**20
# Left to choose among all code pages, a detector garbles most small Western samples.
_ENCODINGS = ["ascii", "cp1252", "utf-8", "utf-8-sig"]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_NAMES = {None: "UTF-8", "utf-8-sig": "UTF-8", "cp1252": "Windows-1252"}
_ACCENTED_CELL = re.compile(r'[^,;|"\t\r\n]{0,30}[^\0-\x7f][^,;|"\t\r\n]{0,30}')
_DOS_END = b"\x1a"  # DOS tools end a file with Ctrl-Z.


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

    def before_line(self, line: int | None) -> "Block":
        """Drop this line and those after it."""
        if line is None or line >= self.end_line:
            return self
        kept = len(self.data) - len(self.from_line(line).data)
        return Block.of(self.data[:kept], self.first_line, self.file_bytes)


class TextFile:
    """Decodes a file. While only ASCII has been met, `encoding` stays None."""

    def __init__(self, file: InputFile, encoding: str | None) -> None:
        self.name = file.name
        self._file = file
        self.encoding = codecs.lookup(encoding).name if encoding else None

    @cached_property
    def head(self) -> Block:
        """The first block that has more than blank lines, for sniffing."""
        head = next((block for block in self.blocks() if block.data.strip()), None)
        if head is None:
            raise InputError(f"{self.name} is empty.")
        return head

    def describe(self) -> list[str]:
        """Name the compression and the encoding."""
        encoding = _NAMES.get(self.encoding, str(self.encoding))
        encoding = encoding.upper() if encoding.startswith("utf") else encoding
        return [part for part in (self._file.packing, encoding) if part]

    def end_line(self) -> int:
        """Give the number of the line after the last that is not blank. This reads the file."""
        filled = ((block, block.data.rstrip()) for block in self.blocks())
        return max((b.first_line + data.count(b"\n") + 1 for b, data in filled if data), default=1)

    def blocks(self) -> Iterator[Block]:
        """Read from the top."""
        line, done = 1, 0
        try:
            for data, position in self._whole_lines():
                if line == 1:
                    data = data.removeprefix(codecs.BOM_UTF8)
                if b"\r" in data:
                    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                block = Block.of(data, line, position - done)
                yield block
                line, done = block.end_line, position
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += len(re.findall(rb"\r\n?|\n", error.object[: error.start]))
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
        if rest := rest.rstrip(_DOS_END):
            yield rest + b"\n", position

    def _chunks(self) -> Iterator[tuple[bytes, int]]:
        """Recode to UTF-8. Plain ASCII says nothing of the encoding, and needs no recoding."""
        decoder = None
        for chunk, position in self._file.chunks(BLOCK_BYTES):
            if self.encoding is None and (not chunk.isascii() or b"\0" in chunk):
                self.encoding = _detect_encoding(chunk.rstrip(_DOS_END), self.name)
            if self.encoding is not None:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                chunk = decoder.decode(chunk).encode()
            yield chunk, position
        if decoder is not None:
            yield decoder.decode(b"", final=True).encode(), self._file.size


def _detect_encoding(data: bytes, file: str) -> str | None:
    """Name the encoding, or None for ASCII. A code page may be the wrong one, so it is shown."""
    import chardet  # Slow to import, and most files never come here.

    encoding = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data), compat_names=False
    )["encoding"]
    require(
        encoding,
        f"{file} is not text, Parquet or Excel. Export the table in one of those forms, or, if it "
        "is text, pass --encoding.",
    )
    if encoding == "cp1252" and (cell := _first_accented_cell(data.decode(encoding, "replace"))):
        warn(
            f"{file} is not Unicode, and is read as Windows-1252, which gives {cell!r}. "
            "If that is garbled, pass --encoding, such as cp1250 or cp1254."
        )
    return None if encoding == "ascii" else encoding


def _first_accented_cell(text: str) -> str | None:
    accent = re.search(r"[^\0-\x7f]", text)
    cell = accent and _ACCENTED_CELL.search(text, max(0, accent.start() - 30))
    return cell[0].strip() if cell else None
