"""A table of joint effects for each of a few pairs of columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from interplay.encoding.recoding import Recoding
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells
from interplay.formulas.functions import table_sum
from interplay.formulas.vectors import Vector, constant
from interplay.losses import n_outputs
from interplay.runtime.arrays import Floats, Integers
from interplay.runtime.errors import require


@dataclass(frozen=True, eq=False)
class Pairs:
    """Table p is (levels, levels, outputs), and is indexed by features 2p and 2p + 1 of `levels`.

    Along either axis, its mean under that column's training shares is zero: it has no main effects.
    """

    levels: Recoding
    tables: tuple[Floats, ...]
    reads_numbers: ClassVar[bool] = False

    def __iter__(self) -> Iterator[tuple[int, int, Floats]]:
        """Give each table with its two features."""
        return ((2 * pair, 2 * pair + 1, table) for pair, table in enumerate(self.tables))

    def take(self, pairs: Integers) -> Self:
        """Keep some of the tables."""
        features = [2 * pair + side for pair in pairs.tolist() for side in (0, 1)]
        levels = [(int(self.levels.columns[f]), self.levels.table_of(f)) for f in features]
        return type(self)(Recoding.of(levels), tuple(self.tables[pair] for pair in pairs))

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give the (rows, outputs) sums."""
        levels = self.levels.apply(rows.codes)
        scores = np.zeros((len(rows), n_outputs(len(schema.classes))))
        for first, second, table in self:
            scores += table[levels[first], levels[second]]
        return scores

    def formula(self, cells: Cells) -> Vector:
        """Give one row's scores as a formula."""
        if not self.tables:
            return constant(0.0)
        places = np.arange(len(self.levels)).reshape(-1, 2)
        strides = np.array([(table.shape[1], 1) for table in self.tables])
        tables = [table.reshape(-1, table.shape[2]) for table in self.tables]
        return table_sum(tables, cells.recoded(self.levels), places, strides)

    def check_against(self, schema: Schema) -> None:
        """Refuse tables that do not fit the schema."""
        self.levels.check_against(schema)
        sizes = [int(self.levels.table_of(f).max()) + 1 for f in range(len(self.levels))]
        outputs = n_outputs(len(schema.classes))
        require(
            len(sizes) == 2 * len(self.tables)
            and all(t.shape == (sizes[a], sizes[b], outputs) for a, b, t in self)
            and all(np.isfinite(table).all() for table in self.tables),
            "The pair tables do not fit the columns.",
        )
