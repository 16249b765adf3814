"""CSV, TSV and space-separated text.

A block in which each line is one well-formed row goes to Arrow's parser. Any other goes to the
`csv` module, which is slower but knows the line of every row.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.csv

from interplay.runtime.errors import InputError, require
from interplay.tables import limits
from interplay.tables.batch import Batch, FileReader
from interplay.tables.formats.dialect import QuotingError, TextRow, sniff_dialect
from interplay.tables.formats.fillers import Footer, data_rows
from interplay.tables.formats.layout import SNIFFED_ROWS, find_layout
from interplay.tables.options import ReadOptions
from interplay.tables.source.text import Block, TextFile

_SNIFFED_BYTES = 2**19
_MARKUP = re.compile(rb'\s*(?:<\?xml|<!doctype|<html|<table|\[\s*[{\[]|\{\s*")', re.IGNORECASE)


class DelimitedReader(FileReader):
    """Reads every cell as text, exactly as it is typed."""

    def __init__(self, text: TextFile, options: ReadOptions, expected: Collection[str]) -> None:
        require(
            options.format or not _MARKUP.match(text.head.data),
            f"{text.name} looks like JSON, XML or HTML. Export the table as CSV or Parquet.",
        )
        self._text = text
        self._footer_line = text.end_line() - options.skip_footer if options.skip_footer else None
        head = self._head((options.skip_rows or 0) + 1)
        lines = head.lines()
        self._dialect = sniff_dialect(lines, text.name, options.separator, expected)
        records = self._dialect.records(list(map(self._dialect.rewrite, lines)), head.first_line)
        self._layout = find_layout(list(records), options, expected, text.name)
        self.names = self._layout.columns
        self.separator = self._dialect.separator
        self.has_header = self._layout.header is not None

    def describe(self) -> list[str]:
        """List the dialect, the encoding and the layout."""
        return [*self._dialect.describe(), *self._text.describe(), *self._layout.describe()]

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Read a block at a time."""
        for batch in data_rows(self._parse(), self._layout):
            yield replace(batch, cells=batch.cells.select(names))

    def _head(self, first_line: int) -> Block:
        """Give the lines to sniff: a few hundred, or fewer if they are long."""
        blocks = [self._text.head] if first_line < self._text.head.end_line else self._text.blocks()
        block = next((b.from_line(first_line) for b in blocks if b.end_line > first_line), None)
        if block is None or not (block := block.before_line(self._footer_line)).line_count:
            raise InputError(f"{self._text.name} has no rows after those skipped.")
        lines = block.data.split(b"\n", SNIFFED_ROWS)[:-1]
        count = max(
            5, int(np.searchsorted(np.cumsum([len(line) for line in lines]), _SNIFFED_BYTES))
        )
        return Block.of(b"\n".join(lines[:count]) + b"\n", block.first_line)

    def _parse(self) -> Iterator[Batch]:
        unfinished = None  # The start of a row whose quoted cell runs on into the next block.
        footer = Footer(self._layout, self._text.name)
        for block in self._text.blocks():
            block = block.from_line(self._layout.data_line).before_line(self._footer_line)
            block = self._rewrite(block)
            if unfinished is not None:
                if len(unfinished.data) > limits.MAX_LINE_BYTES:
                    raise self._unclosed_quote(unfinished.first_line)
                block = Block.of(unfinished.data + block.data, unfinished.first_line)
            cells, unfinished = None if footer.rows else self._parse_regular(block), None
            lines = np.arange(block.first_line, block.end_line)
            if cells is None:
                records, unfinished = self._parse_irregular(block, footer)
                cells = text_table([record.cells for record in records], self._layout.names)
                lines = np.array([record.line for record in records], dtype=np.int64)
            yield Batch.of(cells, f"{self._text.name}, line", lines, block.file_bytes)
        if unfinished is not None:
            raise self._unclosed_quote(unfinished.first_line)
        footer.close()

    def _rewrite(self, block: Block) -> Block:
        if not self._dialect.rewrites_lines:
            return block
        lines = (self._dialect.rewrite(line) + "\n" for line in block.lines())
        return replace(block, data="".join(lines).encode())

    def _parse_regular(self, block: Block) -> pa.Table | None:
        separator, names = self._dialect.separator, self._layout.names
        if b'"' in block.data and (
            b'\n "' in block.data or f'{separator} "'.encode() in block.data
        ):
            return None  # Arrow does not see a quote that comes after a space.
        try:
            cells = pa.csv.read_csv(
                block.arrow_stream(),
                arrow_read_options(names),
                pa.csv.ParseOptions(delimiter=separator),
                pa.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if len(cells) != block.line_count or not len(cells):
            return None
        return None if (cells.columns[-1][-1].as_py() or "").endswith("\n") else cells

    def _parse_irregular(self, block: Block, footer: Footer) -> tuple[list[TextRow], Block | None]:
        lines = block.lines()
        records: list[TextRow] = []
        # The added blank line is swallowed by a quote that is still open, which gives it away.
        for record in self._dialect.records([*lines, ""], block.first_line):
            if record.end_line > block.end_line and record.cells:
                return records, block.from_line(record.line)
            if record.end_line > record.line + 1:
                span = slice(record.line - block.first_line, record.end_line - block.first_line)
                self._check_quotes(lines[span], record.line)
            if footer.passes(record):
                records.append(record)
        return records, None

    def _check_quotes(self, lines: Sequence[str], first_line: int) -> None:
        """Refuse a row of several lines that only two stray quotes hold together."""
        try:
            list(self._dialect.records(lines, strict=True))
        except QuotingError:
            raise self._unclosed_quote(first_line) from None

    def _unclosed_quote(self, line: int) -> InputError:
        return InputError(
            f'{self._text.name}, line {line}, opens a quote (") that is not closed. '
            "Close it, or put the cell in quotes and double those inside. If the line is a note, "
            "pass --skip-rows or --skip-footer."
        )


def arrow_read_options(names: Sequence[str]) -> pa.csv.ReadOptions:
    """Set Arrow to parse a block in pieces that hold many rows, however wide the rows are."""
    return pa.csv.ReadOptions(
        column_names=names,
        block_size=max(2**20, min(2**12 * len(names), 4 * limits.MAX_LINE_BYTES)),
        use_threads=pa.cpu_count() > 1,
    )


def text_table(rows: Sequence[Sequence[str]], names: Sequence[str]) -> pa.Table:
    """Turn rows of text into columns; an empty cell is null."""
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    arrays = [pa.array([cell or None for cell in column], pa.string()) for column in columns]
    return pa.table(arrays, names=list(names))
