"""How each engine writes numbers, text, tables of numbers, and the reading of a raw cell."""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from interplay.encoding.raw import Value
from interplay.exporting.rules import CellKind
from interplay.exporting.statements import Syntax
from interplay.formulas.vectors import Operation
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.errors import require

MOST_BRANCHES = 16  # An engine tries a CASE's branches in turn, so longer ones are split.
_MOST_RUNS = 6  # A table with no more runs than this reads better as a CASE.
_FEWEST_IN_HEAP = 32  # With fewer edges, nested CASEs are as quick.
_CONTROL = re.compile(r"([\x00-\x1f\x7f\\])")
_HAS_ZONE = "'[0-9]:[0-9:.]+ ?(Z|[-+][0-9:]+)$'"


class Dialect(Syntax):
    """Standard SQL, and what an engine must add. In a reader, {0} is the cell."""

    title: ClassVar[str]
    readers: ClassVar[dict[CellKind, str]]
    byte_order: ClassVar[str]
    most_columns: ClassVar[float] = math.inf
    character: ClassVar[str] = "chr"
    greatest = "greatest"
    templates: ClassVar[dict[Operation, str]] = {
        "add": "({0} + {1})",
        "subtract": "({0} - {1})",
        "multiply": "({0} * {1})",
        "divide": "({0} / CAST({1} AS DOUBLE PRECISION))",
        "maximum": "greatest({0}, {1})",
        "minimum": "least({0}, {1})",
        "greater": "CAST({0} > {1} AS INT)",
        "equal": "CAST({0} = {1} AS INT)",
        "where": "CASE {0} WHEN 0 THEN {2} ELSE {1} END",
        "exp": "exp({0})",
        "log": "ln({0})",
        "floor": "CAST(floor({0}) AS BIGINT)",
    }

    def look_up(self, table: Array) -> str:
        """Give the template that takes item {0} of a vector, counting from zero."""
        ends = np.flatnonzero(np.diff(table)).tolist()
        if len(ends) >= _MOST_RUNS:
            return self.item(table)
        branches = (f"WHEN {{0}} <= {end} THEN {self.number(table[end].item())}" for end in ends)
        return f"CASE {' '.join(branches)} ELSE {self.number(table[-1].item())} END"

    def rank(self, edges: Floats) -> str:
        """Give the template that counts the ascending edges below {0}."""
        return self.in_ranges("{0}", edges.tolist(), range(len(edges) + 1))

    def in_ranges(self, number: str, edges: Sequence[float], codes: Sequence[int]) -> str:
        """Give ``codes[i]``, where i of the edges lie below a number."""
        if not edges:
            return str(codes[0])
        step = -(-len(codes) // MOST_BRANCHES)
        *found, last = (
            self.in_ranges(number, edges[at : at + step - 1], codes[at : at + step])
            for at in range(0, len(codes), step)
        )
        branches = (
            f"WHEN {number} <= {self.number(float(edge))} THEN {own}"
            for edge, own in zip(edges[step - 1 :: step], found, strict=True)
        )
        return f"CASE {' '.join(branches)} ELSE {last} END"

    @abstractmethod
    def item(self, table: Array) -> str:
        """Do as `look_up`, in a time that does not grow with the table."""

    @abstractmethod
    def copies(self, last: str, n_stand_ins: int) -> str:
        """Select each row of the codes with every `stand_in` from zero to its `last`."""

    def name(self, name: str) -> str:
        """Quote an identifier."""
        require(name and "\0" not in name, f"SQL cannot have a column or table named {name!r}.")
        return '"' + name.replace('"', '""') + '"'

    def name_key(self, name: str) -> str:
        """Give what the engine makes of a name: two with one key are the same to it."""
        return name.encode().lower().decode()

    def text(self, text: str) -> str:
        """Quote text. What an editor or a client could alter is written by its number."""
        pieces = [
            f"{self.character}({ord(piece)})" if place % 2 else "'" + piece.replace("'", "''") + "'"
            for place, piece in enumerate(_CONTROL.split(text))
            if piece or not text
        ]
        return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces)})"

    def can_hold(self, value: Value) -> bool:
        """Tell whether a cell can have this value."""
        return True

    def literal(self, value: Value) -> str:
        """Write a category or a label."""
        if isinstance(value, bool):
            return str(value).upper()
        return self.text(value) if isinstance(value, str) else self.number(value)


class DuckDB(Dialect):
    """DuckDB."""

    title, byte_order = "DuckDB", '"binary"'
    readers: ClassVar[dict[CellKind, str]] = {
        "number": "nullif(TRY_CAST({0} AS DOUBLE), 'NaN')",
        "date": f"CASE WHEN regexp_matches({{0}}::TEXT, {_HAS_ZONE}) "
        "THEN epoch(TRY_CAST({0}::TEXT AS TIMESTAMPTZ)) "
        "ELSE epoch(TRY_CAST({0}::TEXT AS TIMESTAMP)) END",
        "time": "epoch(TRY_CAST({0}::TEXT AS TIME))",
        "duration": "coalesce(TRY_CAST({0}::TEXT AS DOUBLE), "
        "epoch(TRY_CAST({0}::TEXT AS INTERVAL)))",
    }

    def number(self, value: float) -> str:
        """Write an integer or a float, which without an exponent would be a decimal."""
        if isinstance(value, int):
            return super().number(value)
        if math.isinf(value):
            return f"'{value}'::DOUBLE"
        text = repr(value) if "e" in repr(value) else f"{value}e0"
        return f"({text})" if text.startswith("-") else text

    def item(self, table: Array) -> str:
        """Index a list."""
        return f"{_list(table)}[{{0}} + 1]"

    def look_up_from_end(self, table: Array) -> str:
        """Index a list from its end, which spares the addition of one."""
        return f"{_list(table)}[{{0}}]"

    def in_ranges(self, number: str, edges: Sequence[float], codes: Sequence[int]) -> str:
        """Walk down a heap of many edges, in a third of the time that nested CASEs take."""
        if len(edges) < _FEWEST_IN_HEAP:
            return super().in_ranges(number, edges, codes)
        depth = len(edges).bit_length()
        padded = np.append(np.array(edges, float), np.full(2**depth - 1 - len(edges), np.inf))
        steps = 2 ** np.arange(depth, 0, -1)
        heap = np.concatenate([padded[step // 2 - 1 :: step] for step in steps])
        child = f"lambda node, _: node + node + ({number} > {_list(heap)}[node])::BIGINT"
        rank = f"(list_reduce({list(range(depth))}::BIGINT[], {child}, 1) - {2**depth})"
        is_rank = list(codes) == list(range(len(codes)))
        return rank if is_rank else self.item(np.array(codes)).format(rank)

    def copies(self, last: str, n_stand_ins: int) -> str:
        """Select each row of the codes with every `stand_in` from zero to its `last`."""
        return f"SELECT *, unnest(generate_series(0, {last})) AS stand_in FROM interplay_codes"


class PostgreSQL(Dialect):
    """PostgreSQL."""

    title, byte_order = "PostgreSQL", '"C"'
    most_columns = 1600
    readers: ClassVar[dict[CellKind, str]] = {
        "number": "nullif(CAST({0} AS float8), 'NaN')",
        "date": f"CASE WHEN {{0}}::text ~ {_HAS_ZONE} "
        "THEN date_part('epoch', {0}::text::timestamptz) "
        "ELSE date_part('epoch', nullif({0}::text, '')::timestamp) END",
        "time": "date_part('epoch', nullif({0}::text, '')::time)",
        "duration": "date_part('epoch', nullif({0}::text, '')::interval)",
    }

    def number(self, value: float) -> str:
        """Write an integer or a float, which without a cast would be a slow numeric."""
        return super().number(value) if isinstance(value, int) else f"float8 '{value!r}'"

    def item(self, table: Array) -> str:
        """Index an array."""
        kind = "float8" if table.dtype.kind == "f" else "int"
        return "('{{" + _joined(table) + "}}'::" + kind + "[])[{0} + 1]"

    def copies(self, last: str, n_stand_ins: int) -> str:
        """Select each row of the codes with every `stand_in` from zero to its `last`."""
        return f"SELECT * FROM interplay_codes, generate_series(0, {last}) AS stand_in"

    def name_key(self, name: str) -> str:
        """Give what the engine makes of a name, which is its first 63 bytes."""
        return name.encode()[:63].decode(errors="ignore")

    def can_hold(self, value: Value) -> bool:
        """Tell whether a cell can have this value."""
        return not (isinstance(value, str) and "\0" in value)


_SQLITE_NUMBER = "CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) END"


class SQLite(Dialect):
    """SQLite, whose cast would read any word as zero."""

    title, byte_order, character, greatest = "SQLite", "BINARY", "char", "max"
    most_columns = 2000
    templates: ClassVar[dict[Operation, str]] = Dialect.templates | {
        "maximum": "max({0}, {1})",
        "minimum": "min({0}, {1})",
        "greater": "({0} > {1})",
        "equal": "({0} = {1})",
    }
    readers: ClassVar[dict[CellKind, str]] = {
        "number": _SQLITE_NUMBER,
        "date": f"coalesce({_SQLITE_NUMBER}, round((julianday({{0}}) - 2440587.5) * 86400, 3))",
        "time": f"coalesce({_SQLITE_NUMBER}, round((julianday({{0}}) - 2451544.5) * 86400, 3))",
        "duration": _SQLITE_NUMBER,
    }

    def number(self, value: float) -> str:
        """Write an integer or a float."""
        return super().number(value).replace("inf", "9e999")

    def item(self, table: Array) -> str:
        """Cut a number out of some of equal width. SQLite has no arrays, but indexes bytes."""
        texts = list(map(repr, table.tolist()))
        width, kind = max(map(len, texts)), "REAL" if table.dtype.kind == "f" else "INT"
        padded = "".join(text.rjust(width) for text in texts)
        return f"CAST(substr(CAST('{padded}' AS BLOB), {{0}} * {width} + 1, {width}) AS {kind})"

    def copies(self, last: str, n_stand_ins: int) -> str:
        """Select each row of the codes with every `stand_in` from zero to its `last`."""
        numbers = f"json_each('{list(range(n_stand_ins))}')"
        source = f"interplay_codes AS c, {numbers}"
        return f"SELECT c.*, key AS stand_in FROM {source} WHERE key <= {last}"


DIALECTS: dict[str, Dialect] = {"duckdb": DuckDB(), "postgres": PostgreSQL(), "sqlite": SQLite()}


def _joined(table: Array) -> str:
    return ",".join(map(repr, table.tolist()))


def _list(table: Array) -> str:
    """Write a list for DuckDB. One string parses far faster than a literal for each number."""
    return f"('[{_joined(table)}]'::{'DOUBLE' if table.dtype.kind == 'f' else 'INT'}[])"
