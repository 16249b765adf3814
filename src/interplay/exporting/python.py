"""One Python file: `standalone.py`, and then a model's columns, tables and formula.

Names and labels appear only as escaped literals.
"""

import base64
import zlib
from collections.abc import Iterator
from importlib import resources
from typing import ClassVar

import numpy as np

from interplay.base.program import Program
from interplay.exporting.rules import Ranges, rule_of
from interplay.exporting.statements import Syntax, unroll
from interplay.formulas.vectors import Operation
from interplay.runtime.arrays import Array, Floats

MOST_NUMBERS = 2**25
_LONGEST_IN_PLACE = 20  # A longer table of floats is packed, which Python loads far faster.

_FOR_CLASSES = '''
def predict_proba(row):
    """Give each label's probability."""
    return dict(zip(LABELS, evaluate(row, COLUMNS, GAPS, N_STAND_INS, formula)))


def predict(row):
    """Give the most probable label."""
    chances = predict_proba(row)
    return max(chances, key=chances.get)
'''
_FOR_NUMBERS = '''
def predict(row):
    """Give the predicted number."""
    return evaluate(row, COLUMNS, GAPS, N_STAND_INS, formula)[0]
'''


class _Python(Syntax):
    greatest = "max"
    templates: ClassVar[dict[Operation, str]] = {
        "add": "({0} + {1})",
        "subtract": "({0} - {1})",
        "multiply": "({0} * {1})",
        "divide": "({0} / {1})",
        "maximum": "max({0}, {1})",
        "minimum": "min({0}, {1})",
        "greater": "({0} > {1})",
        "equal": "({0} == {1})",
        "where": "({1} if {0} else {2})",
        "exp": "math.exp({0})",
        "log": "math.log({0})",
        "floor": "math.floor({0})",
    }

    def __init__(self) -> None:
        self.packed: list[Array] = []
        self._n_packed = 0

    def look_up(self, table: Array) -> str:
        if table.dtype.kind != "f" or len(table) <= _LONGEST_IN_PLACE:
            return f"{tuple(table.tolist())}[{{0}}]"
        self.packed.append(table)
        self._n_packed += len(table)
        return f"TABLES[{self._n_packed - len(table)} + {{0}}]"

    def rank(self, edges: Floats) -> str:
        return f"bisect_left({_literal(tuple(edges.tolist()))}, {{0}})"


def python_file(program: Program) -> bytes:
    """Write a module that has `predict` and, for classes, `predict_proba`."""
    runtime = (resources.files(__package__) / "standalone.py").read_text("utf-8")
    return "\n".join([runtime, "", *_model_lines(program)]).encode()


def _model_lines(program: Program) -> Iterator[str]:
    syntax, schema = _Python(), program.schema
    unrolled = unroll(program, syntax)
    columns = sorted({node.column for node in unrolled.inputs.values() if node.kind != "copy"})
    yield f"LABELS = {_literal(schema.classes)}"
    yield "COLUMNS = {"
    yield from (f"    {index}: {_column(program, index)}," for index in columns)
    yield "}"
    yield f"GAPS = { ({j: gap for j, gap in program.gaps.items() if j in columns}) }"
    yield f"N_STAND_INS = {program.n_copies}"
    if syntax.packed:
        packed = zlib.compress(np.concatenate(syntax.packed).astype("<f8").tobytes(), level=1)
        yield f'TABLES = unpack("""\n{base64.encodebytes(packed).decode()}""")'
    yield '\n\ndef formula(code, number, stand_in):\n    """Give the results for coded cells."""'
    for name, node in unrolled.inputs.items():
        if node.kind != "copy":
            yield f"    {name} = {node.kind}[{node.column}]"
    yield from (f"    {statement.name} = {statement.text}" for statement in unrolled.statements)
    yield f"    return [{', '.join(unrolled.results)}]\n"
    yield _FOR_CLASSES if schema.classes else _FOR_NUMBERS


def _column(program: Program, index: int) -> str:
    rule = rule_of(program, index)
    shared = rule.name, rule.kind, rule.blank
    if isinstance(rule, Ranges):
        return f"Ranges{_literal((*shared, rule.edges, rule.codes))}"
    return f"Listed{_literal((*shared, rule.codes, rule.unknown))}"


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_literal(key)}: {item}' for key, item in value.items())}}}"
    if isinstance(value, float) and not np.isfinite(value):
        return f'float("{value}")'
    return ascii(value)
