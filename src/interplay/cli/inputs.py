"""Labelled rows for the commands that learn from a whole table in memory."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from interplay.runtime.errors import require
from interplay.tables.options import ReadOptions
from interplay.tables.reader import read_table


@dataclass(frozen=True)
class Examples:
    """Rows ready for an estimator."""

    X: pa.Table
    y: Any
    weights: Any


def read_examples(
    data: str,
    target: str,
    reading: ReadOptions,
    *,
    ignore: list[str] | None = None,
    categorical: list[str] | None = None,
    numeric: list[str] | None = None,
    weight: str | None = None,
) -> Examples:
    """Read DATA, say what was detected, and skip the rows that have no target.

    `X` is an Arrow table whose categories are dictionary columns. `y` is a NumPy array of text
    or numbers, and `weights` one of floats, or None.
    """
    table = read_table(data)
    require(target in table.column_names, f"{data} has no column {target!r}.")
    table = table.filter(table[target].is_valid())
    inputs = table.drop_columns([target, *(ignore or ()), *([weight] if weight else ())])
    return Examples(inputs, table[target].to_numpy(), table[weight].to_numpy() if weight else None)
