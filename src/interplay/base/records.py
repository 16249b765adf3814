"""Predict for a few dicts in microseconds: no frame, and one kernel call."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

import numpy as np

from interplay.base.program import Program
from interplay.encoding.cells import read_cell
from interplay.encoding.columns import NumericColumn
from interplay.encoding.records import Records
from interplay.formulas.machine import Machine
from interplay.runtime.arrays import Floats

MOST_RECORDS = 32  # With more, scoring them as a table is quicker.
MOST_NUMBERS = 2**24  # Tables of 128 MiB.

_CELL_TYPES = (str, int, float, type(None))


class RecordScorer:
    """Runs a program on ordinary records."""

    def __init__(self, program: Program) -> None:
        self._machine, self._program = Machine(program.result), program
        schema, left_out = program.schema, set(program.schema.left_out)
        slots = {(node.kind, node.column): at for at, node in enumerate(self._machine.inputs)}
        self._spare = spare = len(slots)  # Takes the values that the formula does not read.
        self._copy_slot = slots.get(("copy", -1), spare)
        self._readers = [
            (column.name, column, j, slots.get(("code", j), spare), slots.get(("number", j), spare))
            for j, column in enumerate(schema.columns)
            if column.name not in left_out
        ]

    def predict(self, records: Records) -> Floats | None:
        """Give (rows, outputs) predictions, or None if a record calls for a warning or an error."""
        rows = [self._inputs(record) for record in records]
        if None in rows:
            return None
        inputs = np.array(rows, np.float64)
        results = self._machine.run(np.ascontiguousarray(inputs[:, :-1]))
        for row, values in enumerate(rows):
            if values and values[-1]:
                results[row] = self._averaged(inputs[row, :-1])
        return results

    def _inputs(self, record: Mapping[Any, Any]) -> list[float] | None:
        """Give the machine's inputs, and then whether the row has a gap."""
        inputs: list[float] = [0] * (self._spare + 1)
        gaps, has_gap = self._program.gaps, False
        for key, column, index, code_slot, number_slot in self._readers:
            cell = record.get(key, record)
            if not isinstance(cell, _CELL_TYPES) and not _is_scalar(cell):
                return None
            value: Any = read_cell(cell, column)
            if isinstance(column, NumericColumn):
                if math.isnan(value):
                    code = column.n_values
                else:
                    code, inputs[number_slot] = bisect_left(column.edges, value), value
            elif value is None:
                code = column.n_values
            elif (code := column.code_of(value)) < 0:
                if not column.pooled:
                    return None
                code = self._program.unknown_code(index)
            inputs[code_slot] = code
            has_gap = has_gap or gaps.get(index) == code
        inputs[-1] = has_gap
        return inputs

    def _averaged(self, inputs: Floats) -> Floats:
        copies = np.tile(inputs, (self._program.n_copies, 1))
        copies[:, self._copy_slot] = np.arange(len(copies))
        return np.asarray(self._machine.run(copies).mean(axis=0))


def _is_scalar(cell: object) -> bool:
    return not isinstance(cell, Mapping | list | tuple | set | np.ndarray)
