"""A table of each single column's effects."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells
from interplay.formulas.functions import table_sum
from interplay.formulas.vectors import Vector
from interplay.losses import n_outputs
from interplay.runtime.arrays import Floats
from interplay.runtime.errors import require


@dataclass(frozen=True, eq=False)
class Effects:
    """Each cell adds the line of a (codes, outputs) `table` that its code indexes."""

    table: Floats
    reads_numbers: ClassVar[bool] = False

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give the (rows, outputs) sums."""
        return schema.summed(self.table, rows.codes)

    def scaled(self, weights: Floats) -> Self:
        """Multiply the scores by the one weight that the blend gives this part."""
        return replace(self, table=self.table * weights.item())

    def plus(self, other: Self) -> Self:
        """Add another table."""
        return replace(self, table=self.table + other.table)

    def formula(self, cells: Cells) -> Vector:
        """Give one row's scores as a formula."""
        columns = np.arange(len(cells.schema.columns))
        tables = [cells.schema.part_of(self.table, j) for j in columns.tolist()]
        return table_sum(tables, cells.codes(columns), columns[:, None], np.ones(1))

    def check_against(self, schema: Schema) -> None:
        """Refuse a table that does not fit the schema."""
        shape = schema.encoder.first_code[-1], n_outputs(len(schema.classes))
        require(
            self.table.shape == shape and np.isfinite(self.table).all(),
            "The effects do not fit the columns.",
        )
