"""Rows to learn from: inputs, a target and weights, and the record of how they were read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interplay.runtime.arrays import Floats, TableLike, VectorLike
from interplay.runtime.errors import InputError, require, warn
from interplay.tables.batch import Batch
from interplay.tables.names import name_key
from interplay.tables.options import ReadOptions
from interplay.tables.parsing.column_type import ColumnType
from interplay.tables.parsing.conversion import Converter
from interplay.tables.reader import TableReader


@dataclass(frozen=True)
class LabelledRows:
    """Typed rows, ready for an estimator, and the column by which to hold some out, if any."""

    X: TableLike
    y: VectorLike
    weights: Floats | None
    split_by: VectorLike = None

    def __len__(self) -> int:
        return len(self.y)

    def fit(self, estimator: Any) -> None:
        """Fit an estimator to these rows, with `split_by` as their groups."""
        self.pass_to(estimator.fit)

    def pass_to(self, method: Callable[..., object]) -> None:
        """Call a method that takes rows as `fit` does."""
        grouping = {} if self.split_by is None else {"groups": self.split_by}
        method(self.X, self.y, sample_weight=self.weights, **grouping)

    @property
    def count_for_something(self) -> bool:
        """Whether there is a row whose weight is not zero; estimators refuse a batch without."""
        return len(self) > 0 and (self.weights is None or bool(self.weights.any()))


@dataclass(frozen=True)
class Recipe:
    """How a training file was read, so that later files are read alike."""

    target: str
    weight: str | None
    types: tuple[tuple[str, ColumnType], ...]
    missing: tuple[str, ...] | None
    # All the columns of a file that had no header, whose successors are matched by position.
    positions: tuple[str, ...] | None
    # How the file wrote a Boolean target's false and true, so that predictions can match.
    spellings: tuple[str, ...] = ()
    group: str | None = None

    def check(self) -> None:
        """Refuse a recipe that no fit could have produced."""
        require(len(set(self.spellings)) == len(self.spellings) in (0, 2), "Malformed spellings.")

    def check_same_target(self, other: Self) -> None:
        """Refuse a recipe for predicting something else."""
        require(
            name_key(self.target) == name_key(other.target),
            f"One predicts {other.target!r}, and the other {self.target!r}.",
        )


@dataclass
class Labeller:
    """Splits batches into inputs, target and weights, skipping the rows that have no target."""

    converter: Converter
    inputs: list[str]
    target: str
    weight: str | None = None
    spellings: tuple[str, ...] = ()
    group: str | None = None

    @classmethod
    def choose(
        cls,
        reader: TableReader,
        options: ReadOptions,
        target: str,
        *,
        ignore: Sequence[str] = (),
        weight: str | None = None,
    ) -> Self:
        """Take every column as an input that has no other role."""
        [target], ignore = reader.find([target]), reader.find(list(dict.fromkeys(ignore)))
        weight = None if weight is None else reader.find([weight])[0]
        require(target != weight, f"Column {target!r} cannot be both the target and the weight.")
        require(target not in ignore, f"Column {target!r} is the target, so it cannot be ignored.")
        others = {target, weight, *ignore}
        inputs = [name for name in reader.names if name not in others]
        require(
            inputs,
            f"{reader.name} has no column to learn from besides {target!r}. "
            "If it should have, check --separator and --ignore.",
        )
        types = dict(zip(reader.find(list(options.types)), options.types.values(), strict=True))
        types |= {} if weight is None else {weight: "number"}
        converter = Converter(replace(options, types=types), reader.separator)
        return cls(converter, inputs, target, weight)

    def grouped_by(self, reader: TableReader, group: str | None) -> Self:
        """Take a column as each row's group, and so no longer as an input."""
        if group is None:
            return self
        [group] = reader.find([group])
        inputs = [name for name in self.inputs if name != group]
        require(
            inputs and group not in (self.target, self.weight),
            f"To group by {group!r}, it must not be the target, the weight or the only input.",
        )
        self.converter.declare(group, "category")
        return replace(self, inputs=inputs, group=group)

    @property
    def names(self) -> list[str]:
        """The columns to read."""
        return [*self.inputs, self.target, *filter(None, (self.weight, self.group))]

    def label(self, batch: Batch) -> LabelledRows:
        """Type a batch. The rows come out fewer by those that have no target."""
        batch, y = self.with_target(batch)
        X = self.converter.convert(batch, self.inputs)
        groups = None if self.group is None else self.converter.convert(batch, [self.group])[0]
        return LabelledRows(X, y, self._read_weights(batch), groups)

    def with_target(self, batch: Batch) -> tuple[Batch, pa.ChunkedArray]:
        """Give the rows that have a target, and their targets."""
        y = self._read_target(batch)
        if not y.null_count:
            return batch, y
        return batch.take(np.flatnonzero(y.is_valid().to_numpy())), y.drop_null()

    def recipe(self, reader: TableReader) -> Recipe:
        """Record the reading, once the types are settled."""
        types = tuple((name, self.converter.types[name]) for name in [*self.inputs, self.target])
        positions = None if reader.has_header else tuple(reader.names)
        return Recipe(
            target=self.target,
            weight=self.weight,
            types=types,
            missing=self.converter.missing,
            positions=positions,
            spellings=self.spellings,
            group=self.group,
        )

    def report_unlabelled(self, rows: int, labelled: int, file: str) -> None:
        """Say how many rows were skipped, and refuse a table that has no others."""
        require(rows, f"{file} has no rows.")
        require(labelled, f"No row of {file} has a value in column {self.target!r}.")
        if skipped := rows - labelled:
            warn(f"Skipped {skipped:,} row{'s' * (skipped > 1)} with no {self.target!r}.")

    def _read_target(self, batch: Batch) -> pa.ChunkedArray:
        is_open = self.target not in self.converter.types
        y = self.converter.convert(batch, [self.target]).column(0)
        if is_open and pa.types.is_temporal(y.type):
            self.converter.declare(self.target, "category")  # Labels come back as they were typed.
            return self._read_target(batch)
        cells = batch.cells[self.target]
        if not self.spellings and y.type == pa.bool_() and cells.type == pa.string():
            self.spellings = _boolean_spellings(y, cells)
        return y

    def _read_weights(self, batch: Batch) -> Floats | None:
        if self.weight is None:
            return batch.weights
        column = self.converter.convert(batch, [self.weight]).column(0)
        weights: Floats = column.cast(pa.float64(), safe=False).to_numpy()
        usable = np.isfinite(weights) & (weights >= 0)
        if not usable.all():
            row = int(usable.argmin())
            found = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
            raise InputError(
                f"{batch.place(row)}: the weight in column {self.weight!r} is {found}. "
                "Weights must be finite and not negative."
            )
        return weights if batch.weights is None else weights * batch.weights


def _boolean_spellings(y: pa.ChunkedArray, cells: pa.ChunkedArray) -> tuple[str, ...]:
    """Give false and true as the cells write them; an absent one takes the other's letter case."""
    rows = {label: pc.index(y, label).as_py() for label in (False, True)}
    found = {label: cells[row].as_py().strip() for label, row in rows.items() if row >= 0}
    if not found:
        return ()
    written = "".join(found.values())
    case = str.upper if written.isupper() else str.lower if written.islower() else str.title
    return tuple(found.get(label, case(str(label))) for label in rows)
