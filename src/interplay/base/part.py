"""What a predictor asks of each of its parts."""

from typing import Protocol, runtime_checkable

from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells
from interplay.formulas.vectors import Vector
from interplay.runtime.arrays import Floats


@runtime_checkable
class Part(Protocol):
    """One addend of a model's scores."""

    @property
    def reads_numbers(self) -> bool:
        """Whether it needs `Rows.numbers` as well as the codes."""

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give (rows, classes) scores, or (rows, 1): a number, or the second class's log-odds."""

    def formula(self, cells: Cells) -> Vector:
        """Give the same scores for one row, as a formula that can be exported."""

    def check_against(self, schema: Schema) -> None:
        """Refuse a loaded part that the kernels could not trust under this schema."""
