"""Write batches of results as CSV or Parquet."""

import gzip
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from interplay.runtime.atomic import check_writable, replacing
from interplay.runtime.errors import InputError, require

# A spreadsheet runs a cell that starts like this, unless it is a plain number or only signs.
_FORMULA = r"^[\t\r]|^\s*[-+=@]"
_HARMLESS = r"^\s*(?:[-+]+|[-+](?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?%?)\s*$"
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]"
_HELD_BYTES = 32 * 2**20
_UNWRITABLE = (".xlsx", ".xls", ".ods", ".arff", ".json", ".zip", ".bz2", ".xz")


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse a destination that cannot be written, or that is one of the inputs."""
    check_writable(path)
    require(
        not (path.exists() and any(path.samefile(each) for each in inputs)),
        f"{path} is also an input, and would be lost. Choose another name for the output.",
    )


def check_table_name(path: Path) -> None:
    """Refuse a name that promises a format which `write_tables` does not write."""
    is_writable = not path.name.lower().endswith(_UNWRITABLE)
    require(is_writable, f"{path}: name a .csv, .tsv or .parquet file to write.")


def write_tables(tables: Iterable[pa.Table], path: Path | None, *, neutralise: bool = True) -> None:
    """Write tables end to end: to stdout, or atomically in the format that the name implies.

    With `neutralise`, CSV text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    if path is None:
        _print(_csv_pieces(tables, ",", neutralise, sys.stdout.isatty()))
        return
    check_table_name(path)
    name = path.name.lower()
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with replacing(path) as file:
        if name.endswith((".parquet", ".pq")):
            _write_parquet(tables, file)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                packed.writelines(_csv_pieces(tables, separator, neutralise))
        else:
            file.writelines(_csv_pieces(tables, separator, neutralise))


def _write_parquet(tables: Iterable[pa.Table], file: Any) -> None:
    rest = iter(tables)
    first = next(rest)
    with pa.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], rest):
            try:
                writer.write_table(table.cast(first.schema))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                raise InputError(
                    "A kept column differs in type between files; write CSV."
                ) from None


def _print(pieces: Iterable[bytes]) -> None:
    """Hold output back, up to a point, so that a late fault leaves no half of a result."""
    held, size = [], 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size > _HELD_BYTES:
            sys.stdout.buffer.writelines(held)
            held.clear()
    sys.stdout.buffer.writelines(held)


def _csv_pieces(
    tables: Iterable[pa.Table], separator: str, neutralise: bool, on_terminal: bool = False
) -> Iterator[bytes]:
    for index, table in enumerate(tables):
        header = pa.table([pa.array([name]) for name in table.column_names], table.column_names)
        for rows in [*([] if index else header.to_batches()), *table.to_batches(2**16)]:
            cells = [_cells(column, separator, neutralise, on_terminal) for column in rows.columns]
            lines = pc.binary_join_element_wise(*cells, separator, null_handling="replace")
            lines = pc.binary_join_element_wise(lines, "", "\n")
            if len(lines):
                size = np.frombuffer(lines.buffers()[1], np.int32)[len(lines)]
                yield lines.buffers()[2][:size].to_pybytes()


def _cells(column: pa.Array, separator: str, neutralise: bool, on_terminal: bool) -> pa.Array:
    """Write a column as CSV cells. Arrow's own writer would put every text in quotes."""
    if pa.types.is_dictionary(column.type):
        return _cells(column.dictionary, separator, neutralise, on_terminal).take(column.indices)
    if pa.types.is_nested(column.type):
        column = pa.array([None if cell is None else str(cell) for cell in column.to_pylist()])
    if pa.types.is_duration(column.type):
        column = pc.divide(column, pa.scalar(1, pa.duration("s")))
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
        return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+(Z?)$", r"\1")
    try:
        text = column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(f"A column of {column.type} cannot be written as CSV.") from None
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return text
    if neutralise:
        runs = pc.match_substring_regex(text, _FORMULA)
        runs = pc.and_not(runs, pc.match_substring_regex(text, _HARMLESS))
        text = pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
    if on_terminal:
        text = pc.replace_substring_regex(text, _CONTROLS, "\ufffd")
    # Where lists are parted by semicolons, a spreadsheet would start a new cell at one.
    needs_quotes = pc.match_substring_regex(text, f'[{separator};"\t\r\n]')
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, text)
