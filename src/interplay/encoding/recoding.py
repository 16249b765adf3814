"""Features that are look-ups of one column's codes: coarser bins, ranks, or conditions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.encoding.codes import Codes
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Integers
from interplay.runtime.errors import require


@dataclass(frozen=True, eq=False)
class Recoding:
    """Feature f is the byte ``table[starts[f] + c]`` where column ``columns[f]`` has code c."""

    columns: Integers
    starts: Integers
    table: Array

    @classmethod
    def of(cls, features: Iterable[tuple[int, Array]]) -> Self:
        """Gather features, each a column's index and a value for each code, missing last."""
        columns, tables = [], [np.zeros(0, np.uint8)]
        for column, table in features:
            columns.append(column)
            tables.append(table.astype(np.uint8))
        starts = np.cumsum([len(table) for table in tables])
        return cls(np.array(columns, np.int64), starts, np.concatenate(tables))

    def __len__(self) -> int:
        return len(self.columns)

    def table_of(self, feature: int) -> Array:
        """Give a feature's value for each code of its column."""
        return self.table[self.starts[feature] : self.starts[feature + 1]]

    def apply(self, codes: Codes) -> Array:
        """Give the (features, rows) values."""
        values = np.empty((len(self), codes.n_rows), np.uint8)
        for out, start, own in zip(values, self.starts, codes.dense(self.columns), strict=False):
            self.table[start:].take(own, out=out, mode="clip")
        return values

    def grown(self, schema: Schema) -> Self:
        """Make room for a schema's further categories, which act as missing cells do."""
        sizes = schema.encoder.n_values[self.columns] + 1
        tables = (self.table_of(f).take(np.arange(n), mode="clip") for f, n in enumerate(sizes))
        return self.of(zip(self.columns.tolist(), tables, strict=True))

    def check_against(self, schema: Schema) -> None:
        """Refuse features that do not fit the schema."""
        columns = self.columns
        require(
            columns.ndim == 1
            and ((columns >= 0) & (columns < len(schema.columns))).all()
            and np.array_equal(
                self.starts, np.append(0, np.cumsum(schema.encoder.n_values[columns] + 1))
            )
            and self.table.shape == (self.starts[-1],)
            and self.table.dtype == np.uint8,
            "A feature does not fit its column.",
        )
