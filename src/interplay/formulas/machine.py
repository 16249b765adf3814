"""Run a formula for a row in one kernel call, where NumPy would take a call for each node."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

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
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.jit import borrowing_kernel

_OPERATIONS = get_args(Operation)
(
    _ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _MAXIMUM, _MINIMUM, _GREATER, _EQUAL, _WHERE,
    _EXP, _LOG, _FLOOR, _INDEX, _LEAVES, _RANK, _LOOK_UP,
) = range(len(_OPERATIONS) + 4)  # fmt: skip


class Machine:
    """A formula as steps over one array of slots: the inputs, the constants, then the results.

    Picking and joining only rearrange the addresses of slots, so they take no step.
    """

    def __init__(self, result: Vector) -> None:
        nodes = in_order(result)
        self.inputs = [node for node in nodes if isinstance(node, Input)]
        constants = [node for node in nodes if isinstance(node, Constant)]
        self._n_slots, self._n_operands, self._n_numbers = 0, 0, 0
        self._steps: list[tuple[int, ...]] = []
        self._operands: list[Array] = [np.zeros(0)]
        self._tables: list[Array] = [np.zeros(0)]
        slots: dict[Vector, Integers] = {n: self._claim(n.width) for n in self.inputs + constants}
        for node in nodes:
            if node not in slots:
                slots[node] = self._place(node, [slots[source] for source in node.sources])
        self._program = (
            np.array(self._steps, np.int64).reshape(-1, 5),
            np.concatenate(self._operands).astype(np.uint32),
            np.concatenate([np.zeros(0), *(node.values for node in constants)]),
            np.concatenate(self._tables, dtype=np.float64),
            slots[result].astype(np.uint32),
        )
        del self._steps, self._operands, self._tables

    def run(self, inputs: Floats) -> Floats:
        """Give the (rows, width) results for (rows, inputs) values. Any thread may call this."""
        results = np.empty((len(inputs), len(self._program[-1])))
        _run(*self._program, inputs, np.empty(self._n_slots), results)
        return results

    def _place(self, node: Vector, sources: list[Integers]) -> Integers:
        """Add a node's step, and give the slots of its elements."""
        match node:
            case Pick():
                return sources[0][node.places]
            case Join():
                return np.concatenate(sources)
            case Apply():
                operands = np.stack(np.broadcast_arrays(*sources), axis=1)
                return self._step(_OPERATIONS.index(node.operation), operands)
            case Reduce():
                operands = sources[0].reshape(-1, node.width).T
                return self._step(_OPERATIONS.index(node.operation), operands)
            case Index():
                pairs = np.stack([sources[0][node.places], node.strides], axis=2)
                return self._step(_INDEX, pairs.reshape(node.width, -1))
            case Leaves():
                pairs = np.stack([sources[0][node.places], node.cuts], axis=2)
                return self._step(_LEAVES, pairs.reshape(node.width, -1))
            case Rank():
                return self._step(
                    _RANK, np.c_[sources[0], self._keep([node.edges]), len(node.edges)]
                )
        assert isinstance(node, LookUp)
        n_outputs = node.tables[0].shape[1]
        starts = self._keep(node.tables)[:, None] + np.arange(n_outputs)
        operands = np.stack(np.broadcast_arrays(sources[0][:, None], starts, n_outputs), axis=2)
        return self._step(_LOOK_UP, operands.reshape(node.width, 3))

    def _keep(self, tables: Sequence[Array]) -> Integers:
        """Store some tables, and give the place of each one's first number."""
        bounds = np.cumsum([self._n_numbers, *(table.size for table in tables)])
        self._tables += [table.ravel() for table in tables]
        self._n_numbers = int(bounds[-1])
        return bounds[:-1]

    def _step(self, operation: int, operands: Integers) -> Integers:
        """Add a step whose `operands` have a line for each element."""
        self._steps.append((operation, self._n_slots, self._n_operands, *operands.shape))
        self._operands.append(operands.ravel())
        self._n_operands += operands.size
        return self._claim(len(operands))

    def _claim(self, width: int) -> Integers:
        self._n_slots += width
        return np.arange(self._n_slots - width, self._n_slots)


@borrowing_kernel
def _run(
    steps: Integers,
    operands: Array,
    constants: Floats,
    tables: Floats,
    result: Array,
    inputs: Floats,
    slots: Floats,
    results: Floats,
) -> None:
    """Fill (rows, width) `results`.

    A step is its operation, its first slot, its first operand, its width, and the operands for
    each element. Those are slots; for an index or leaves, pairs of a slot and a stride or cut; and
    for a look-up or a rank, a slot, the place of the table's first number, and the length of a
    line or of the edges.
    """
    one, two = np.uint64(1), np.uint64(2)
    for place in range(len(constants)):
        slots[inputs.shape[1] + place] = constants[place]
    for row in range(len(inputs)):
        for place in range(inputs.shape[1]):
            slots[place] = inputs[row, place]
        for step in range(len(steps)):
            operation, first, at = steps[step, 0], steps[step, 1], np.uint64(steps[step, 2])
            count = np.uint64(steps[step, 4])
            for slot in range(np.uint64(first), np.uint64(first + steps[step, 3])):
                value = slots[operands[at]]
                if operation == _INDEX:
                    value *= operands[at + one]
                    for axis in range(one, count >> one):
                        pair = at + two * axis
                        value += slots[operands[pair]] * operands[pair + one]
                elif operation == _LEAVES:
                    leaf = np.int64(0)
                    for level in range(count >> one):
                        pair = at + two * level
                        leaf |= np.int64(slots[operands[pair]] > operands[pair + one]) << level
                    value = np.float64(leaf)
                elif operation == _RANK:
                    below = 0
                    for edge in range(operands[at + two]):
                        below += value > tables[operands[at + one] + edge]
                    value = np.float64(below)
                elif operation == _LOOK_UP:
                    line = np.uint64(np.int64(value))
                    value = tables[operands[at + one] + line * operands[at + two]]
                elif operation == _ADD:
                    for other in range(at + one, at + count):
                        value += slots[operands[other]]
                elif operation == _MAXIMUM:
                    for other in range(at + one, at + count):
                        value = max(value, slots[operands[other]])
                elif operation == _EXP:
                    value = np.exp(value)
                elif operation == _LOG:
                    value = np.log(value)
                elif operation == _FLOOR:
                    value = np.floor(value)
                elif operation == _WHERE:
                    value = slots[operands[at + (one if value else two)]]
                else:
                    second = slots[operands[at + one]]
                    if operation == _GREATER:
                        value = np.float64(value > second)
                    elif operation == _EQUAL:
                        value = np.float64(value == second)
                    elif operation == _SUBTRACT:
                        value -= second
                    elif operation == _MULTIPLY:
                        value *= second
                    elif operation == _DIVIDE:
                        value /= second
                    else:
                        value = min(value, second)
                slots[slot] = value
                at += count
        for place in range(len(result)):
            results[row, place] = slots[result[place]]
