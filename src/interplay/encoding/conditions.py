"""Boolean inputs as conditions on a schema's codes, such as ``age > 45`` or ``smoker = yes``."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from interplay.encoding.codes import Codes, SparseCodes
from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Booleans, Integers
from interplay.runtime.errors import require

EQUALS, ABOVE, BELOW = range(3)


@dataclass(frozen=True)
class Conditions:
    """Input i is 1 where column ``columns[i]`` equals, is above or is below code ``codes[i]``.

    A missing cell meets no condition but equality with the missing code. A column's thresholds of
    one kind form a chain: they are adjacent, and each implies those before it.
    """

    columns: Integers
    relations: Integers
    codes: Integers

    @classmethod
    def choose(
        cls,
        schema: Schema,
        codes: Codes,
        *,
        use_order: bool = False,
        flag_missing: bool = False,
    ) -> Self:
        """Make thresholds of numbers and one-hot inputs of categories.

        With `use_order`, categories that are ordered numbers get both. With `flag_missing`,
        being missing is an input for each column where these rows show it. For sparse codes, no
        condition holds at zero, so the inputs are sparse too.
        """
        is_flagged = (codes.highest() == schema.encoder.n_values) & flag_missing
        zeros = codes.zero_codes.tolist() if isinstance(codes, SparseCodes) else None
        chosen = [
            (index, *condition)
            for index, column in enumerate(schema.columns)
            for condition in _conditions(
                column,
                use_order and column.ordered,
                is_flagged[index],
                zeros[index] if zeros else None,
            )
        ]
        return cls(*np.array(chosen, np.int64).reshape(-1, 3).T.copy())

    def __len__(self) -> int:
        return len(self.columns)

    def chain_continues(self) -> Booleans:
        """Flag each input that the next one implies."""
        same = (np.diff(self.columns) == 0) & (np.diff(self.relations) == 0)
        return np.append(same & (self.relations[1:] != EQUALS), False)[: len(self)]

    def truth_table(self, schema: Schema, index: int) -> Booleans:
        """Say whether an input is 1, for each code of its column and then for missing."""
        column, code = schema.columns[self.columns[index]], self.codes[index]
        if self.relations[index] == EQUALS:
            return np.asarray(np.arange(column.n_values + 1) == code)
        ranks = np.append(np.argsort(column.ascending), np.nan)
        return np.asarray(
            ranks > ranks[code] if self.relations[index] == ABOVE else ranks < ranks[code]
        )

    def text(self, schema: Schema, index: int, negated: bool = False) -> str:
        """Write an input, or its negation, in the table's own names."""
        position, relation, code = self.columns[index], self.relations[index], self.codes[index]
        column = schema.columns[position]
        is_flagged = negated and bool(
            (self.codes[self.columns == position] == column.n_values).any()
        )
        if code == column.n_values:
            return f"{column.name} is {'known' if negated else 'missing'}"
        if relation == EQUALS:
            if negated and column.n_values == 2 and not is_flagged:
                return f"{column.name} = {column.label(1 - code)}"
            return f"{column.name} {'!=' if negated else '='} {column.label(code)}"
        if isinstance(column, NumericColumn):
            is_above = (relation == ABOVE) != negated
            sign, edge = ">" if is_above else "<=", column.edge_text(code - (relation == BELOW))
        else:
            sign, edge = (
                ((">", "<=") if relation == ABOVE else ("<", ">="))[negated],
                column.label(code),
            )
        return (
            f"({column.name} {sign} {edge} or missing)"
            if is_flagged
            else f"{column.name} {sign} {edge}"
        )

    def check_against(self, schema: Schema) -> None:
        """Refuse conditions that do not fit the schema."""
        arrays = (self.columns, self.relations, self.codes)
        require(
            all(isinstance(a, np.ndarray) and a.dtype.kind == "i" for a in arrays)
            and all(a.shape == (self.columns.size,) for a in arrays)
            and np.isin(self.relations, (EQUALS, ABOVE, BELOW)).all()
            and ((self.columns >= 0) & (self.columns < len(schema.columns))).all(),
            "The Boolean inputs do not name the schema's columns.",
        )
        highest = schema.encoder.n_values[self.columns] - (self.relations != EQUALS)
        lowest = (self.relations == BELOW) & schema.encoder.is_binned[self.columns]
        require(
            ((lowest <= self.codes) & (self.codes <= highest)).all(),
            "A Boolean input names a value that its column does not have.",
        )


@dataclass(frozen=True)
class BooleanInputs:
    """The inputs of some rows. They stay as codes until a form of them is asked for."""

    schema: Schema
    conditions: Conditions
    codes: Codes = field(repr=False)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.codes.n_rows

    @property
    def n_inputs(self) -> int:
        """The number of inputs."""
        return len(self.conditions)

    @classmethod
    def for_learning(cls, schema: Schema, codes: Codes) -> Self:
        """Binarise training rows for a learner, which gains from more inputs than a search does."""
        conditions = Conditions.choose(schema, codes, use_order=True, flag_missing=True)
        return cls(schema, conditions, codes)

    def take(self, rows: Array | slice) -> Self:
        """Keep some rows."""
        return replace(self, codes=self.codes.take(rows))

    def flags(self, index: int) -> Booleans:
        """Give one input for every row."""
        codes = self.codes.dense(self.conditions.columns[index : index + 1])[0]
        return np.asarray(self.conditions.truth_table(self.schema, index).take(codes))

    @cached_property
    def chain_ends(self) -> Any:
        """A (rows, inputs) CSR array of each row's last input that is 1 in every chain.

        It says as much as the whole 0/1 matrix, in at most two entries a column.
        """
        starts, tables = _chain_end_tables(self.schema, self.conditions)
        codes = self.codes
        if isinstance(codes, SparseCodes) and (tables[starts + codes.zero_codes] < 0).all():
            cells = codes.others
            slots, pointers = starts[cells.indices] + cells.data - 1, cells.indptr
        else:
            slots = (np.ascontiguousarray(codes.dense().T) + starts).ravel()
            pointers = np.arange(self.n_rows + 1) * len(starts)
        ends = tables.take(slots, axis=0).ravel()
        matrix = sparse.csr_array(
            (ends >= 0, np.maximum(ends, 0), pointers * tables.shape[1]),
            shape=(self.n_rows, max(1, self.n_inputs)),
        )
        matrix.eliminate_zeros()
        return matrix if self.n_inputs else matrix[:, :0]

    def matrix(self) -> Any:
        """Give the whole 0/1 matrix as a (rows, inputs) CSR array of bytes."""
        indices = np.arange(self.n_inputs)
        is_first = np.append(True, ~self.conditions.chain_continues())[:-1]
        lengths = indices + 1 - np.maximum.accumulate(np.where(is_first, indices, 0))
        pointers = np.append(0, np.cumsum(lengths))
        implied = np.arange(pointers[-1]) + np.repeat(indices + 1 - pointers[1:], lengths)
        implies = (np.ones(len(implied), np.uint8), implied, pointers)
        matrix = self.chain_ends @ sparse.csr_array(implies, shape=(self.n_inputs,) * 2)
        matrix.sort_indices()
        return matrix


def _conditions(
    column: Column, is_ordered: bool, is_flagged: bool, zero: int | None
) -> Iterator[tuple[int, int]]:
    """List one column's relations and codes; none holds for the code `zero`, if given."""
    n_values = column.n_values
    if isinstance(column, NumericColumn) or (is_ordered and n_values > 2 and zero is not None):
        order = column.ascending
        pivot = order.index(zero) if zero in order else 0
        yield from ((ABOVE, code) for code in order[pivot:-1])
        yield from ((BELOW, code) for code in order[pivot:0:-1])
    elif n_values + is_flagged == 2:
        yield EQUALS, 0 if is_flagged or zero == 1 else 1
        return
    elif n_values > 1:
        yield from ((EQUALS, code) for code in range(n_values) if code != zero)
        if is_ordered:  # The thresholds at either end would only repeat an equality.
            yield from ((ABOVE, code) for code in column.ascending[1:-2])
    if is_flagged and n_values:
        yield EQUALS, n_values


def _chain_end_tables(schema: Schema, conditions: Conditions) -> tuple[Integers, Integers]:
    """Give, at ``starts[column] + code``, the equality and the chain end that hold, or -1.

    A code is above a column's zero or below it, so one chain end is enough. Where no code has
    both an equality and a chain end, the two tables are folded into one.
    """
    sizes = schema.encoder.n_values + 1
    starts = np.cumsum(sizes) - sizes
    tables = np.full((sizes.sum(), 2), -1, np.int32)
    is_equality = conditions.relations == EQUALS
    slots = starts[conditions.columns] + conditions.codes
    tables[slots[is_equality], 0] = np.flatnonzero(is_equality)
    ranks = np.empty(len(tables), np.int64)
    ascending = {
        position: starts[position] + schema.columns[position].ascending
        for position in np.unique(conditions.columns[~is_equality]).tolist()
    }
    for order in ascending.values():
        ranks[order] = np.arange(len(order))
    for index in np.flatnonzero(~is_equality).tolist():
        order, rank = ascending[conditions.columns[index]], ranks[slots[index]]
        beyond = order[rank + 1 :] if conditions.relations[index] == ABOVE else order[:rank]
        tables[beyond, 1] = index
    return starts, tables if (tables >= 0).all(axis=1).any() else tables.max(axis=1, keepdims=True)
