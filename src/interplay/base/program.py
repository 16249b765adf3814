"""A whole predictor as one formula, which the path for records and every export run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from interplay.base.stand_ins import StandIns
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells, TooLargeError, table_cost
from interplay.formulas.functions import softmax
from interplay.formulas.vectors import (
    Input,
    LookUp,
    Vector,
    apply,
    constant,
    in_order,
    join,
    look_up,
    where,
)

if TYPE_CHECKING:
    from interplay.base.predictor import Predictor

_LARGEST_EXPONENT = 700.0


@dataclass(frozen=True, eq=False)
class Program:
    """The `result` is a row's probabilities, or its number.

    A row in which some column has its code in `gaps` is run `n_copies` times, with the input
    "copy" counting from zero, and its results are averaged.
    """

    schema: Schema
    result: Vector
    gaps: dict[int, int]
    n_copies: int

    @classmethod
    def of(cls, predictor: "Predictor", limit: float) -> Self:
        """Describe a predictor, or raise `TooLargeError` if it takes over `limit` numbers."""
        cells, stand_ins = Cells.of(predictor.schema, limit), predictor.stand_ins
        gaps = {} if stand_ins is None else _gap_codes(stand_ins, predictor.schema)
        if stand_ins is not None:
            cells = _filled(cells, stand_ins, gaps)
        result = _prediction(predictor, cells)
        nodes = in_order(result)
        look_ups = (node.tables for node in nodes if isinstance(node, LookUp))
        if sum(table_cost(np.array([*map(len, t)]), t[0].shape[1]) for t in look_ups) > limit:
            raise TooLargeError
        used = {node.column for node in nodes if isinstance(node, Input)}
        gaps = {column: code for column, code in gaps.items() if column in used}
        return cls(predictor.schema, result, gaps, len(stand_ins) if stand_ins and gaps else 1)

    @cached_property
    def inputs(self) -> list[Input]:
        """The inputs in use, by column."""
        found = (node for node in in_order(self.result) if isinstance(node, Input))
        return sorted(found, key=lambda node: (node.column, node.kind))

    @property
    def columns(self) -> list[int]:
        """The columns in use."""
        return sorted({node.column for node in self.inputs if node.kind != "copy"})

    def unknown_code(self, column: int) -> int:
        """Give the code of a new category: that of a blank, unless it alone is a gap."""
        return self.gaps.get(column, self.schema.columns[column].n_values)


def _prediction(predictor: "Predictor", cells: Cells) -> Vector:
    addends = [part.formula(cells) for part in predictor.parts.values()]
    if len(predictor.intercept) == 2:  # An addend of width one is the log-odds of the second.
        addends = [join([0.0, each]) if each.width == 1 else each for each in addends]
    scores = sum(addends, constant(predictor.intercept))
    if predictor.link == "softmax":
        return softmax(scores)
    if predictor.link == "log":
        return apply("exp", scores.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
    return scores


def _gap_codes(stand_ins: StandIns, schema: Schema) -> dict[int, int]:
    """Give the missing code where blanks are filled, and the next where only new values are."""
    codes = schema.encoder.n_values + ~stand_ins.fills_blanks
    columns = np.flatnonzero(stand_ins.fills_blanks | stand_ins.fills_unknown)
    return dict(zip(columns.tolist(), codes[columns].tolist(), strict=True))


def _filled(cells: Cells, stand_ins: StandIns, gaps: dict[int, int]) -> Cells:
    copy, encoder = Input(1, True, (), "copy"), cells.schema.encoder
    codes, numbers, places = list(cells.by_code), list(cells.by_number), encoder.number_places
    for j, gap in gaps.items():
        is_gap = codes[j].equals(gap)
        codes[j] = where(is_gap, look_up([stand_ins.codes[j]], copy), codes[j])
        if encoder.is_binned[j]:
            centres = np.nan_to_num(stand_ins.numbers[:, places[j]])
            numbers[j] = where(is_gap, look_up([centres], copy), numbers[j])
    return replace(cells, by_code=tuple(codes), by_number=tuple(numbers))
