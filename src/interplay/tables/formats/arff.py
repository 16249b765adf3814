"""The rows of an ARFF file: dense or sparse, with comments, escapes, dates and weights.

A block of plain dense rows goes to Arrow's CSV parser. Any other block, and any with a fault to
report, is tokenized line by line.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from interplay.runtime.errors import InputError, require
from interplay.runtime.threads import spans
from interplay.tables.batch import BATCH_CELLS, Batch, FileReader
from interplay.tables.formats.arff_header import (
    PUNCTUATION,
    Attribute,
    read_header,
    tokenize,
    unquote,
)
from interplay.tables.formats.delimited import arrow_read_options
from interplay.tables.source.text import Block, TextFile

_MISSING = "?"
_CATEGORY = pa.dictionary(pa.int32(), pa.string())
_EPOCH = datetime(1970, 1, 1)
# What a sparse row leaves out is zero: the first nominal value, the epoch, or empty text.
_OMITTED = {"numeric": 0.0, "nominal": 0, "date": _EPOCH, "string": ""}


class ArffReader(FileReader):
    """Reads columns with the types that the header declares."""

    def __init__(self, text: TextFile) -> None:
        self._text = text
        self._attributes, self._data_line = read_header(text.blocks(), text.name)
        self.names = [attribute.name for attribute in self._attributes]

    def describe(self) -> list[str]:
        """Name the format and the encoding."""
        return ["ARFF", *self._text.describe()]

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """Read a block at a time, or less where sparse rows would swell."""
        for block in self._text.blocks():
            block = block.from_line(self._data_line)
            regular = self._parse_regular(block)
            for batch in self._parse_irregular(block) if regular is None else [regular]:
                yield replace(batch, cells=batch.cells.select(names))

    def _parse_regular(self, block: Block) -> Batch | None:
        kinds = {attribute.name: attribute.kind for attribute in self._attributes}
        if {"date", "string"} & set(kinds.values()) or any(c in block.data for c in b'"\\{%'):
            return None
        types = {name: _CATEGORY if kinds[name] == "nominal" else pa.float64() for name in kinds}
        try:
            cells = pa.csv.read_csv(
                block.arrow_stream(),
                arrow_read_options(self.names),
                pa.csv.ParseOptions(quote_char="'", double_quote=False),
                pa.csv.ConvertOptions(
                    column_types=types,
                    null_values=[_MISSING],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
            columns = list(map(_in_declared_order, self._attributes, cells.columns))
        except (pa.ArrowInvalid, KeyError):
            return None
        if len(cells) != block.line_count:
            return None
        lines = np.arange(block.first_line, block.end_line)
        return self._batch(columns, lines, block.file_bytes)

    def _parse_irregular(self, block: Block) -> Iterator[Batch]:
        lines = block.lines()
        parser = _RowParser(self._attributes)
        pieces = spans(len(lines), BATCH_CELLS // len(self.names)) or [slice(0, 0)]
        for piece in pieces:
            rows, weights, numbers = [], [], []
            for number, line in enumerate(lines[piece], block.first_line + piece.start):
                try:
                    tokens = tokenize(line)
                    if any(token != "," for token in tokens):
                        weights.append(_pop_weight(tokens))
                        rows.append(parser.parse(tokens))
                        numbers.append(number)
                except InputError as error:
                    raise InputError(f"{self._text.name}, line {number}, {error}.") from None
            columns = zip(*rows, strict=True) if rows else [()] * len(self.names)
            arrays = list(map(_to_array, self._attributes, columns))
            batch = self._batch(arrays, np.array(numbers, np.int64), block.file_bytes / len(pieces))
            weighted = any(weight != 1 for weight in weights)
            yield replace(batch, weights=np.array(weights)) if weighted else batch

    def _batch(self, columns: Sequence[Any], lines: np.ndarray, file_bytes: float) -> Batch:
        cells = pa.table(columns, names=self.names)
        return Batch.of(cells, f"{self._text.name}, line", lines, file_bytes)


class _RowParser:
    """Turns the tokens of a row into values: numbers, nominal codes, texts and dates."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self._parsers = list(map(_value_parser, attributes))
        self._omitted = [
            None if each.kind == "nominal" and not each.values else _OMITTED[each.kind]
            for each in attributes
        ]

    def parse(self, tokens: Sequence[str]) -> list[Any]:
        return self._sparse(tokens) if tokens[0] == "{" else self._dense(tokens)

    def _dense(self, tokens: Sequence[str]) -> list[Any]:
        values = [token for token in tokens if token != ","]
        width = len(self._parsers)
        if len(values) != width or len(tokens) > 2 * width or tokens[0] == ",":
            raise InputError(
                f"has {len(values):,} values where {width:,} are expected; "
                "write ? for a missing value, and quote a value that has spaces"
            )
        return [parse(token) for parse, token in zip(self._parsers, values, strict=True)]

    def _sparse(self, tokens: Sequence[str]) -> list[Any]:
        words = [token for token in tokens[1:-1] if token != ","]
        require(tokens[-1] == "}" and len(words) % 2 == 0, "is not like {index value, ...}")
        row = self._omitted.copy()
        indices = [int(i) if i.isdecimal() and len(i) < 10 else len(row) for i in words[::2]]
        require(
            max(indices, default=0) < len(row) and len(set(indices)) == len(indices),
            f"needs distinct column indices from 0 to {len(row) - 1}",
        )
        for index, token in zip(indices, words[1::2], strict=True):
            row[index] = self._parsers[index](token)
        return row


def _pop_weight(tokens: list[str]) -> float:
    """Take a closing ``{weight}`` off a row."""
    if len(tokens) < 4 or tokens[-3] != "{" or tokens[-1] != "}":
        return 1.0
    try:
        weight = _number(tokens[-2])
    except ValueError:
        weight = math.nan
    require(0 <= weight < math.inf, "has a weight that is not 0 or more")
    del tokens[-4 if tokens[-4] == "," and len(tokens) > 4 else -3 :]
    return weight


def _value_parser(attribute: Attribute) -> Callable[[str], Any]:
    codes = {value: code for code, value in enumerate(attribute.values)}
    readers: dict[str, tuple[Callable[[str], Any], str]] = {
        "numeric": (_number, "a number"),
        "nominal": (codes.__getitem__, "one of its declared values"),
        "string": (str, "text"),
        "date": (lambda text: _date(text, attribute.date_format), "a date of the declared form"),
    }
    convert, wanted = readers[attribute.kind]

    @cache
    def parse(token: str) -> Any:
        try:
            if token in PUNCTUATION:
                raise ValueError
            return None if token == _MISSING else convert(unquote(token))
        except (KeyError, OverflowError, ValueError, re.error):
            raise InputError(
                f"has {unquote(token)[:60]!r} in column {attribute.name!r}, which is not {wanted}"
            ) from None

    return parse


def _number(text: str) -> float:
    if "_" in text:  # Python alone reads 1_000.
        raise ValueError
    return float(text)


def _date(text: str, date_format: str | None) -> datetime:
    moment = datetime.strptime(text, date_format) if date_format else datetime.fromisoformat(text)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _to_array(attribute: Attribute, values: Sequence[Any]) -> pa.Array:
    if attribute.kind == "nominal":
        return _nominal(attribute, pa.array(values, pa.int32()))
    if attribute.kind == "string":
        return pa.array(values, pa.string()).dictionary_encode()
    return pa.array(values, pa.float64() if attribute.kind == "numeric" else pa.timestamp("us"))


def _nominal(attribute: Attribute, codes: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes, pa.array(attribute.values, pa.string()))


def _in_declared_order(attribute: Attribute, cells: pa.ChunkedArray) -> Any:
    """Recode a nominal column by its declaration; raise `KeyError` for any other value."""
    if attribute.kind != "nominal":
        return cells
    met = cells.combine_chunks()
    codes = pc.index_in(met.dictionary, pa.array(attribute.values, pa.string()))
    if codes.null_count:
        raise KeyError(attribute.name)
    return _nominal(attribute, codes.take(met.indices))
