"""The few kinds of node that a formula is made of. Each is a short vector of numbers for one row.

No value is ever NaN or infinite, because SQL engines differ on those.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from interplay.runtime.arrays import Array, Floats, Integers

Operation: TypeAlias = Literal[
    "add", "subtract", "multiply", "divide", "maximum", "minimum", "greater", "equal", "where",
    "exp", "log", "floor",
]  # fmt: skip
Operand: TypeAlias = "Vector | Array | Sequence[float] | float"


@dataclass(frozen=True, eq=False, repr=False)
class Vector:
    """`width` numbers made from some `sources`. If it `is_whole`, they are integers.

    Arithmetic and comparison are by element, and stretch an operand of width one. A comparison
    gives 0 or 1.
    """

    width: int
    is_whole: bool
    sources: tuple["Vector", ...]

    __array_ufunc__ = None  # An array on the left defers to the operators here.

    def __getitem__(self, places: Integers | Sequence[int] | int) -> "Vector":
        places = np.asarray(places, np.int64).ravel()
        return Pick(len(places), self.is_whole, (self,), places)

    def __add__(self, other: Operand) -> "Vector":
        return apply("add", self, other)

    def __sub__(self, other: Operand) -> "Vector":
        return apply("subtract", self, other)

    def __rsub__(self, other: Operand) -> "Vector":
        return apply("subtract", other, self)

    def __mul__(self, other: Operand) -> "Vector":
        return apply("multiply", self, other)

    def __truediv__(self, other: Operand) -> "Vector":
        return apply("divide", self, other)

    def __floordiv__(self, other: Operand) -> "Vector":
        return apply("floor", self / other)

    def __mod__(self, other: Operand) -> "Vector":
        return self - self // other * other

    def __gt__(self, other: Operand) -> "Vector":
        return apply("greater", self, other)

    def __lt__(self, other: Operand) -> "Vector":
        return apply("greater", other, self)

    def equals(self, other: Operand) -> "Vector":
        """Compare by element."""
        return apply("equal", self, other)

    def clip(self, low: "Operand | None" = None, high: "Operand | None" = None) -> "Vector":
        """Keep each element within bounds."""
        raised = self if low is None else apply("maximum", self, low)
        return raised if high is None else apply("minimum", raised, high)

    def sum(self, width: int = 1) -> "Vector":
        """Cut into runs of `width`, and add the runs."""
        return self._reduced("add", width)

    def max(self, width: int = 1) -> "Vector":
        """Cut into runs of `width`, and take the greatest at each place."""
        return self._reduced("maximum", width)

    def _reduced(self, operation: Operation, width: int) -> "Vector":
        return self if width == self.width else Reduce(width, self.is_whole, (self,), operation)


@dataclass(frozen=True, eq=False, repr=False)
class Input(Vector):
    """A column's code, its number (zero for a blank), or which copy of the row is being scored."""

    kind: Literal["code", "number", "copy"]
    column: int = -1


@dataclass(frozen=True, eq=False, repr=False)
class Constant(Vector):
    """The same for every row."""

    values: Array


@dataclass(frozen=True, eq=False, repr=False)
class Pick(Vector):
    """The source's elements at some `places`."""

    places: Integers


@dataclass(frozen=True, eq=False, repr=False)
class Join(Vector):
    """The sources end to end."""


@dataclass(frozen=True, eq=False, repr=False)
class Apply(Vector):
    """An operation by element, on sources of this width or of width one."""

    operation: Operation


@dataclass(frozen=True, eq=False, repr=False)
class Reduce(Vector):
    """The sum or the maximum of the source's runs of this width."""

    operation: Operation


@dataclass(frozen=True, eq=False, repr=False)
class Index(Vector):
    """Element i is ``sum(source[places[i]] * strides[i])``: a place in a table of several axes."""

    places: Integers
    strides: Integers


@dataclass(frozen=True, eq=False, repr=False)
class Leaves(Vector):
    """Element i has bit k set if ``source[places[i, k]] > cuts[i, k]``, of a source of bytes."""

    places: Integers
    cuts: Integers


@dataclass(frozen=True, eq=False, repr=False)
class Rank(Vector):
    """How many of some ascending `edges` lie below the source's one element."""

    edges: Floats


@dataclass(frozen=True, eq=False, repr=False)
class LookUp(Vector):
    """Line ``source[i]`` of each (lines, outputs) table i, end to end.

    Tables that `are_scores` are only ever added to a score, and so may be rounded.
    """

    tables: tuple[Array, ...]
    are_scores: bool


def constant(values: Operand) -> Vector:
    """Give an operand as a vector."""
    if isinstance(values, Vector):
        return values
    array = np.asarray(values).ravel()
    is_whole = array.dtype.kind != "f"
    return Constant(len(array), is_whole, (), array.astype(np.int64 if is_whole else np.float64))


def apply(operation: Operation, *operands: Operand) -> Vector:
    """Apply an operation by element."""
    sources = tuple(map(constant, operands))
    [width] = {source.width for source in sources} - {1} or {1}
    is_whole = operation in ("greater", "equal", "floor") or (
        operation not in ("divide", "exp", "log") and all(source.is_whole for source in sources)
    )
    return Apply(width, is_whole, sources, operation)


def where(flags: Vector, if_set: Operand, otherwise: Operand) -> Vector:
    """Choose by element. Both choices may be worked out, so neither may divide by zero."""
    return apply("where", flags, if_set, otherwise)


def join(operands: Sequence[Operand]) -> Vector:
    """Put vectors end to end."""
    sources = tuple(map(constant, operands))
    if len(sources) == 1:
        return sources[0]
    return Join(sum(s.width for s in sources), all(s.is_whole for s in sources), sources)


def index(source: Vector, places: Integers, strides: Integers) -> Vector:
    """Combine whole numbers into places in tables; `places` and `strides` are (tables, axes)."""
    places, strides = (np.array(a, np.int64) for a in np.broadcast_arrays(places, strides))
    return Index(len(places), True, (source,), places, strides)


def leaves(bins: Vector, places: Integers, cuts: Integers) -> Vector:
    """Give the leaves of oblivious trees; `places` and `cuts` are (trees, depth), to depth 8."""
    return Leaves(len(places), True, (bins,), places.astype(np.int64), cuts.astype(np.int64))


def rank(number: Vector, edges: Floats) -> Vector:
    """Give a number's bin."""
    return Rank(1, True, (number,), edges) if len(edges) else constant(0)


def look_up(tables: Sequence[Array], lines: Vector, *, are_scores: bool = False) -> Vector:
    """Take one line from each table, of (lines,) or (lines, outputs) numbers."""
    shaped = tuple(table.reshape(len(table), -1) for table in tables)
    lines = lines if lines.width == len(shaped) else lines[np.zeros(len(shaped), np.int64)]
    is_whole = all(table.dtype.kind != "f" for table in shaped)
    return LookUp(len(shaped) * shaped[0].shape[1], is_whole, (lines,), shaped, are_scores)


def in_order(result: Vector) -> list[Vector]:
    """List the nodes behind a result, each after its sources."""
    listed: dict[Vector, None] = {}
    pending = [(result, iter(result.sources))]
    while pending:
        sources = pending[-1][1]
        source = next((source for source in sources if source not in listed), None)
        if source is None:
            listed[pending.pop()[0]] = None
        else:
            pending.append((source, iter(source.sources)))
    return list(listed)
