"""How one column of a schema turns cells into codes, and codes back into words.

A column with v values uses codes 0 to v - 1 for them, and v for missing. Its `reading` says how
its text was read in training, so that one new cell is read alike.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Self, TypeAlias

from interplay.encoding.raw import Value, value_order
from interplay.encoding.units import Unit, format_moment
from interplay.runtime.errors import listing, require
from interplay.tables.options import Kind
from interplay.tables.parsing.column_type import ColumnType


@dataclass(frozen=True)
class CategoricalColumn:
    """A column with a code for each value. New values join at the end, so codes never move.

    A `pooled` column takes no new values: all others share the missing code. In training, they
    had `pooled_share` of the rows. An `ordered` column holds numbers that are categories only
    because they take few values.
    """

    name: str
    values: tuple[Value, ...]
    pooled: bool = False
    pooled_share: float = 1.0
    ordered: bool = field(default=False, compare=False)
    reading: ColumnType = field(default=ColumnType(), compare=False)

    @cached_property
    def kind(self) -> Kind:
        """What new text in this column is read as."""
        return kind_of_values(self.values)

    @property
    def n_values(self) -> int:
        """The number of codes, missing aside."""
        return len(self.values)

    @property
    def ascending(self) -> list[int]:
        """The codes from the least value to the greatest, missing aside."""
        return sorted(range(self.n_values), key=lambda code: value_order(self.values[code]))

    @property
    def is_left_out(self) -> bool:
        """Whether every value is pooled, so that the column says nothing."""
        return self.pooled and not self.values

    def code_of(self, value: Value) -> int:
        """Give a value's code, or -1 if it is unknown.

        Failing an exact match, a number and its spelling match: ``3`` and ``"3"``. Two texts never
        do, so ``"007"`` is not ``"7"``.
        """
        if (code := self._codes.get(value)) is not None:
            return code
        if isinstance(value, str):
            return self._codes.get(_spelled_number(value), -1)
        return self._spellings.get(value, -1)

    def new_texts(self, values: Iterable[object]) -> list[str]:
        """List the texts that are not among the column's values just as they are written."""
        codes = self._codes
        return [value for value in values if isinstance(value, str) and value not in codes]

    @property
    def takes_nearest(self) -> bool:
        """Whether a new number stands for the nearest one seen. Two values are only a flag."""
        return self.ordered and self.n_values > 2

    def nearest_code(self, value: Value) -> int:
        """Do as `code_of`, but give a new number its neighbour's code, the lower of two as near."""
        code = self.code_of(value)
        number = _spelled_number(value) if isinstance(value, str) else value
        if code >= 0 or not self.takes_nearest or number is None or number != number:
            return code
        known = sorted(self.values)
        middles = [float(low) / 2 + float(high) / 2 for low, high in pairwise(known)]
        return self._codes[known[bisect_left(middles, number)]]

    def with_values(self, values: Iterable[Value]) -> Self:
        """Add those of the values that are new."""
        if self.pooled:
            return self
        new = tuple(value for value in values if self.code_of(value) < 0)
        ordered = self.ordered and not any(isinstance(value, str) for value in new)
        return replace(self, values=self.values + new, ordered=ordered) if new else self

    def expects(self, n_unknown: int, n_rows: int) -> bool:
        """Tell whether so many unknown values are no surprise, given those pooled in training."""
        share = self.pooled_share
        limit = min(2 * share + 0.1, (1 + share) / 2) * n_rows + math.sqrt(n_rows)
        return self.pooled and n_unknown <= limit

    def label(self, code: int) -> str:
        """Name a code as the user would."""
        if code < self.n_values:
            return str(self.values[code])
        return "rare or missing" if self.pooled else "missing"

    def statement(self, code: int) -> str:
        """Say that a cell has this code, such as ``smoker = yes``."""
        if code < self.n_values:
            return f"{self.name} = {self.label(code)}"
        return f"{self.name} is {'rare' if self.pooled else 'new'} or missing"

    def describe(self) -> str:
        """Say in a few words how the column is treated."""
        if self.is_left_out:
            return "left out: like an identifier"
        if self.pooled:
            return f"{self.n_values:,} categories, with all rarer ones pooled"
        if self.n_values < 2:
            return "constant, so unused" if self.values else "empty, so unused"
        return f"{self.n_values:,} categories: {listing(self.values, 4)}"

    def check(self) -> None:
        """Refuse a column that no fit could have produced."""
        require(len(self._codes) == self.n_values, f"Column {self.name!r} repeats a value.")
        has_text = any(isinstance(value, str) for value in self.values)
        require(not (self.ordered and has_text), f"Column {self.name!r} has no order.")

    @cached_property
    def _codes(self) -> dict[Value | None, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def _spellings(self) -> dict[Value | None, int]:
        """Codes of the texts that spell a number; -1 where two spell the same one."""
        codes: dict[Value | None, int] = {}
        for code, value in enumerate(self.values):
            if isinstance(value, str):
                number = _spelled_number(value)
                codes[number] = -1 if number in codes else code
        return codes


@dataclass(frozen=True)
class NumericColumn:
    """A column cut into bins: code i holds ``edges[i - 1] < x <= edges[i]``.

    Edges of dates and times are seconds. They are integers only where floats would be too coarse.
    """

    name: str
    edges: tuple[int | float, ...]
    unit: Unit = "number"
    reading: ColumnType = field(default=ColumnType(), compare=False)
    ordered: ClassVar[bool] = True

    @property
    def kind(self) -> Kind:
        """What new text in this column is read as."""
        return self.unit

    @property
    def n_values(self) -> int:
        """The number of codes, missing aside."""
        return len(self.edges) + 1

    @property
    def ascending(self) -> list[int]:
        """The codes from the least value to the greatest, missing aside."""
        return list(range(self.n_values))

    def edge_text(self, index: int) -> str:
        """Write one edge, with just enough digits to tell all the edges apart."""
        return self._edge_texts[index]

    def centres(self) -> list[float]:
        """Give a typical number for each bin; an end bin's lies a bin's width beyond its edge."""
        edges = [float(edge) for edge in self.edges]
        if len(edges) < 2:
            return [edge + side for edge in edges for side in (-0.5, 0.5)] or [0.0]
        middles = [low / 2 + high / 2 for low, high in pairwise(edges)]
        return [edges[0] - (edges[1] - edges[0]), *middles, edges[-1] + (edges[-1] - edges[-2])]

    def label(self, code: int) -> str:
        """Name a code as the user would."""
        return self.range_label(code, code) if code < self.n_values else "missing"

    def range_label(self, first: int, last: int) -> str:
        """Name a run of bins."""
        if first == 0:
            return f"<= {self.edge_text(last)}" if last < len(self.edges) else "any"
        if last == len(self.edges):
            return f"> {self.edge_text(first - 1)}"
        return f"({self.edge_text(first - 1)}, {self.edge_text(last)}]"

    def statement(self, code: int) -> str:
        """Say that a cell has this code, such as ``age > 45``."""
        label = self.label(code)
        verb = {"(": "in ", "<": "", ">": ""}.get(label[0], "is ")
        return f"{self.name} {verb}{label}"

    def describe(self) -> str:
        """Say in a few words how the column is treated."""
        if not self.edges:
            return f"{self.unit}, no useful cut"
        return f"{self.unit}, {self.n_values} bins cut at {listing(self._edge_texts, 4)}"

    def check(self) -> None:
        """Refuse a column that no fit could have produced."""
        limit = math.inf if self.unit == "number" else 1e15
        rising = all(low < high for low, high in pairwise((-limit, *self.edges, limit)))
        require(rising, f"The bin edges of column {self.name!r} do not rise.")

    @cached_property
    def _edge_texts(self) -> list[str]:
        if self.unit != "number":
            return [format_moment(edge, self.unit) for edge in self.edges]
        for digits in range(7, 17):
            texts = [str(e) if isinstance(e, int) else f"{e:.{digits}g}" for e in self.edges]
            if len(set(texts)) == len(texts):
                return texts
        return [repr(edge) for edge in self.edges]


Column: TypeAlias = CategoricalColumn | NumericColumn


def kind_of_values(values: Sequence[Value]) -> Kind:
    """Say how to read text so that it can match these categories or classes."""
    if not values or any(isinstance(value, str) or abs(value) >= 2**63 for value in values):
        return "category"
    return "boolean" if all(isinstance(value, bool) for value in values) else "number"


def _spelled_number(text: str) -> float | None:
    """Read text as a number or a Boolean, if it is one."""
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower())
