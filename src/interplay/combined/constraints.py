"""What a reviewer may ask of the model's shape: its order, and its direction in some columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self, TypeAlias

import numpy as np

from interplay.encoding.columns import NumericColumn
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Integers
from interplay.runtime.errors import InputError, listing, require

# From a column's name or index to 1, -1 or 0.
Monotone: TypeAlias = Mapping[str | int, int] | None


@dataclass(frozen=True)
class Constraints:
    """The most columns in an effect, and each column's direction: 1, -1, or 0 for none."""

    max_order: int | None
    directions: Integers

    @classmethod
    def read(cls, max_order: object, monotone: object, schema: Schema) -> Self:
        """Check the two settings against the table."""
        is_order = isinstance(max_order, Integral) and not isinstance(max_order, bool)
        require(
            max_order is None or (is_order and max_order in (1, 2)),
            f"max_order must be None, 1 for curves, or 2 for curves and pairs; got {max_order!r}.",
        )
        directions = read_directions(monotone, schema)
        require(
            len(schema.classes) <= 2 or not directions.any(),
            f"monotone needs two classes or a number; y has {len(schema.classes)} classes.",
        )
        return cls(int(max_order) if isinstance(max_order, Integral) else None, directions)

    @classmethod
    def none(cls, schema: Schema) -> Self:
        """Constrain nothing."""
        return cls.read(None, None, schema)

    @property
    def are_none(self) -> bool:
        """Whether the model may take any shape."""
        return self.max_order is None and not self.directions.any()


def with_orders(schema: Schema, monotone: object) -> Schema:
    """Give an order to each monotone column, or refuse it by name.

    A column of two numbers is cut between them, so that any further number has a side.
    """
    columns = list(schema.columns)
    for index in np.flatnonzero(read_directions(monotone, schema)).tolist():
        column = columns[index]
        if isinstance(column, NumericColumn):
            continue
        are_flags = all(isinstance(value, bool) for value in column.values)
        require(
            column.ordered or (are_flags and not column.pooled),
            f"Column {column.name!r} holds categories, which have no order, so it cannot be "
            "monotone. Give it as numbers, and do not declare it categorical.",
        )
        if are_flags:
            columns[index] = replace(column, ordered=True)
        elif column.n_values == 2:
            columns[index] = NumericColumn(
                column.name, (sum(map(float, column.values)) / 2,), reading=column.reading
            )
    return replace(schema, columns=tuple(columns)) if monotone else schema


def read_directions(monotone: object, schema: Schema) -> Integers:
    """Give each column its 1, -1 or 0."""
    if not isinstance(monotone, Mapping | None):
        raise InputError(f"monotone must be a dict such as {{'income': -1}}; got {monotone!r}.")
    directions = np.zeros(len(schema.columns), np.int64)
    for key, direction in (monotone or {}).items():
        require(
            isinstance(direction, Integral) and direction in (-1, 0, 1),
            f"monotone takes 1, -1 or 0 for a column; got {direction!r} for {key!r}.",
        )
        directions[_position(key, schema)] = direction
    return directions


def _position(key: object, schema: Schema) -> int:
    names = schema.names
    if isinstance(key, Integral) and str(key) not in names and 0 <= int(key) < len(names):
        return int(key)
    require(
        str(key) in names, f"monotone names {key!r}, which is not a column of X: {listing(names)}."
    )
    return names.index(str(key))
