"""Unroll a formula into assignments of single numbers, in the syntax of some language."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import ClassVar

import numpy as np

from interplay.base.program import Program
from interplay.exporting import lanes
from interplay.formulas.vectors import (
    Apply,
    Constant,
    Index,
    Input,
    Join,
    Leaves,
    LookUp,
    Operation,
    Pick,
    Rank,
    Reduce,
    Vector,
    in_order,
)
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.threads import spans

_DECIMALS = 8  # Of a log-probability. Thousands of such roundings add up to under 1e-6.
_MOST_ARGUMENTS = 24  # Longer sums are nested, since parsers limit the depth of an expression.
_FEW_TREES = 32  # Fewer are written out question by question, for a reviewer to read.


class Syntax(ABC):
    """How a language writes single numbers. In a template, {0} and so on are the operands."""

    templates: ClassVar[dict[Operation, str]]
    greatest: ClassVar[str]

    def number(self, value: float) -> str:
        """Write an integer or a float."""
        return repr(value) if value >= 0 else f"({value!r})"

    @abstractmethod
    def look_up(self, table: Array) -> str:
        """Give the template that takes item {0} of a vector, counting from zero."""

    def look_up_from_end(self, table: Array) -> str | None:
        """Do as `look_up`, where the last item is at -1, if the language is quicker at that."""
        return None

    @abstractmethod
    def rank(self, edges: Floats) -> str:
        """Give the template that counts the ascending edges below {0}."""


@dataclass(eq=False)
class Scalar:
    """One number. It gets a `name` if it is an input, or is used more than once."""

    template: str
    operands: Sequence["Scalar"] = ()
    is_whole: bool = False
    name: str = ""
    n_uses: int = 0
    is_cheap: bool = False  # It takes less to work out again than to carry along.
    is_kept: bool = False  # Naming it frees its many operands.


@dataclass(frozen=True)
class Statement:
    """`name` is `text`, which `reads` some inputs and earlier names."""

    name: str
    text: str
    is_whole: bool
    reads: frozenset[str] = field(default_factory=frozenset)


@dataclass(frozen=True)
class Unrolled:
    """The `inputs` in use by name, some `statements` in order, and the names of the `results`."""

    inputs: dict[str, Input]
    statements: list[Statement]
    results: list[str]


def input_name(node: Input) -> str:
    """Name an input, such as ``code_3``."""
    return "stand_in" if node.kind == "copy" else f"{node.kind}_{node.column}"


def unroll(program: Program, syntax: Syntax) -> Unrolled:
    """Give the statements of a program. What no result needs is left out."""
    unroller = _Unroller(syntax, rounds=program.schema.classes != ())
    results = [
        Scalar("{0}", [each], is_kept=True, n_uses=1) for each in unroller.of(program.result)
    ]
    scalars = unroller.made + results
    for scalar in reversed(scalars):
        for place, operand in enumerate(scalar.operands if scalar.n_uses else ()):
            operand.n_uses += scalar.template.count(f"{{{place}}}")
    for number, scalar in enumerate(results):
        scalar.name = f"result_{number}"
    statements, numbers = [], count(1)
    for scalar in scalars:
        is_shared = scalar.n_uses > 1 and not scalar.is_cheap
        if scalar.operands and scalar.n_uses and (is_shared or scalar.is_kept):
            reads: set[str] = set()
            text = _spelled_out(scalar, reads)
            scalar.name = scalar.name or f"v{next(numbers)}"
            statements.append(Statement(scalar.name, text, scalar.is_whole, frozenset(reads)))
    used = {name for statement in statements for name in statement.reads}
    inputs = {input_name(node): node for node in program.inputs if input_name(node) in used}
    return Unrolled(inputs, statements, [scalar.name for scalar in results])


def _spelled_out(scalar: Scalar, reads: set[str]) -> str:
    reads.update(operand.name for operand in scalar.operands if operand.name)
    if not scalar.operands:
        return scalar.template
    return scalar.template.format(*(o.name or _spelled_out(o, reads) for o in scalar.operands))


class _Unroller:
    def __init__(self, syntax: Syntax, rounds: bool) -> None:
        self._syntax, self._rounds = syntax, rounds
        self._constants: dict[Scalar, float] = {}
        self._spread: dict[Scalar, Scalar] = {}
        self._from_end: dict[Scalar, Scalar] = {}  # A leaf, less the number of leaves.
        self.made: list[Scalar] = []

    def of(self, result: Vector) -> list[Scalar]:
        elements: dict[Vector, list[Scalar]] = {}
        for node in in_order(result):
            elements[node] = self._elements(node, [elements[source] for source in node.sources])
        return elements[result]

    def _elements(self, node: Vector, sources: list[list[Scalar]]) -> list[Scalar]:
        match node:
            case Input():
                return [Scalar("", is_whole=node.is_whole, name=input_name(node))]
            case Constant():
                return [self._constant(value) for value in node.values.tolist()]
            case Pick():
                return [sources[0][place] for place in node.places.tolist()]
            case Join():
                return [scalar for source in sources for scalar in source]
            case Apply():
                stretched = (source * (node.width // len(source)) for source in sources)
                return [self._apply(node, each) for each in zip(*stretched, strict=True)]
            case Reduce():
                runs = (sources[0][place :: node.width] for place in range(node.width))
                return [self._reduce(node, run, is_kept=True) for run in runs]
            case Index():
                lines = zip(node.places.tolist(), node.strides.tolist(), strict=True)
                return [
                    self._index([sources[0][p] for p in places], steps) for places, steps in lines
                ]
            case Leaves() if node.width < _FEW_TREES:
                trees = zip(node.places.tolist(), node.cuts.tolist(), strict=True)
                return [self._leaf([sources[0][p] for p in places], cuts) for places, cuts in trees]
            case Leaves():
                return self._leaves_in_lanes(node, sources[0])
            case Rank():
                sources[0][0].is_kept = True  # A search reads it many times.
                return [self._make(self._syntax.rank(node.edges), sources[0], True)]
        assert isinstance(node, LookUp)
        pairs = zip(node.tables, sources[0], strict=True)
        return [self._look_up(node, own, line) for table, line in pairs for own in table.T]

    def _apply(self, node: Apply, operands: Sequence[Scalar]) -> Scalar:
        neutral = {"add": 0, "multiply": 1}.get(node.operation, np.nan)
        for one, other in (operands, operands[::-1]) if len(operands) == 2 else ():
            if self._constants.get(one) == neutral and other.is_whole == node.is_whole:
                return other
        scalar = self._make(self._syntax.templates[node.operation], operands, node.is_whole)
        if node.operation in ("greater", "equal"):
            scalar.is_cheap = True
            for operand in operands:
                operand.is_kept = True
        return scalar

    def _reduce(self, node: Reduce, operands: list[Scalar], is_kept: bool = False) -> Scalar:
        if len(operands) > _MOST_ARGUMENTS:
            groups = [
                self._reduce(node, operands[own]) for own in spans(len(operands), _MOST_ARGUMENTS)
            ]
            return self._reduce(node, groups, is_kept)
        if len(operands) == 1:
            return operands[0]
        slots = [f"{{{place}}}" for place in range(len(operands))]
        template = f"({' + '.join(slots)})"
        if node.operation == "maximum":
            template = f"{self._syntax.greatest}({', '.join(slots)})"
        scalar = self._make(template, operands, node.is_whole)
        scalar.is_kept = is_kept
        return scalar

    def _index(self, digits: list[Scalar], strides: list[int]) -> Scalar:
        start, terms, operands = 0, list[str](), list[Scalar]()
        for digit, stride in zip(digits, strides, strict=True):
            if digit in self._constants:
                start += int(self._constants[digit]) * stride
            elif stride:
                terms.append(f"{{{len(terms)}}}" + (f" * {stride}" if stride > 1 else ""))
                operands.append(digit)
        if not terms:
            return self._constant(start)
        if not start and terms == ["{0}"]:
            return operands[0]
        if start:
            terms.append(str(start))
        groups = [" + ".join(terms[own]) for own in spans(len(terms), _MOST_ARGUMENTS)]
        text = groups[0] if len(groups) == 1 else " + ".join(f"({group})" for group in groups)
        return self._make(f"({text})", operands, True)

    def _leaf(self, bins: list[Scalar], cuts: list[int]) -> Scalar:
        answers = [
            self._make(self._syntax.templates["greater"], [own, self._constant(cut)], True)
            for own, cut in zip(bins, cuts, strict=True)
        ]
        return self._index(answers, [1 << level for level in range(len(cuts))])

    def _leaves_in_lanes(self, node: Leaves, bins: list[Scalar]) -> list[Scalar]:
        for own in bins:
            if own not in self._spread:
                self._spread[own] = self._make(f"({{0}} * {lanes.SPREAD})", [own], True)
        leaves, last_leaf = dict[int, Scalar](), 2 ** node.cuts.shape[1] - 1
        for word in lanes.words(node.places, node.cuts):
            terms = (
                f"(({cuts} - {{{place}}}) & {self._syntax.number(mask)})"
                for place, (_, cuts, mask) in enumerate(word.questions)
            )
            operands = [self._spread[bins[feature]] for feature, _, _ in word.questions]
            bits = self._make(f"(({' | '.join(terms)}) + {lanes.BIAS})", operands, True)
            for tree, shift in word.shifts.items():
                leaves[tree] = self._make(f"(({{0}} >> {shift}) & {last_leaf})", [bits], True)
                from_end = f"(({{0}} >> {shift}) | {~last_leaf})"
                self._from_end[leaves[tree]] = self._make(from_end, [bits], True)
        return [leaves[tree] for tree in range(node.width)]

    def _look_up(self, node: LookUp, table: Array, line: Scalar) -> Scalar:
        table = table.astype(np.int64 if node.is_whole else np.float64)
        if node.are_scores and self._rounds:
            table = table.round(_DECIMALS)
        if line in self._constants or (table == table[0]).all():
            return self._constant(table[int(self._constants.get(line, 0))].item())
        if node.is_whole and np.array_equal(table[:-1], np.arange(last := len(table) - 1)):
            if table[last] == last:
                return line
            is_last = self._syntax.templates["equal"].format("{0}", last)  # Usually the blank.
            moved = self._syntax.templates["where"].format(is_last, table[last], "{0}")
            return self._make(moved, [line], True)
        if line in self._from_end and (template := self._syntax.look_up_from_end(table)):
            return self._make(template, [self._from_end[line]], node.is_whole)
        return self._make(self._syntax.look_up(table), [line], node.is_whole)

    def _constant(self, value: float) -> Scalar:
        scalar = Scalar(self._syntax.number(value), is_whole=isinstance(value, int))
        self._constants[scalar] = value
        return scalar

    def _make(self, template: str, operands: Sequence[Scalar], is_whole: bool) -> Scalar:
        self.made.append(Scalar(template, operands, is_whole))
        return self.made[-1]
