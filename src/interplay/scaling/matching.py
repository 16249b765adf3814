"""Read a new file as a fitted model expects it: by the model's names, types and categories."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import pyarrow as pa

from interplay.encoding.columns import CategoricalColumn, kind_of_values
from interplay.encoding.raw import Value
from interplay.encoding.schema import Schema
from interplay.runtime.errors import require
from interplay.storage.model_file import StoredModel
from interplay.tables.batch import Batch
from interplay.tables.labelled import Labeller, Recipe
from interplay.tables.options import Kind, ReadOptions
from interplay.tables.parsing.column_type import ColumnType
from interplay.tables.parsing.conversion import Converter
from interplay.tables.parsing.markers import CATEGORY_MARKERS
from interplay.tables.reader import TableReader


@dataclass(frozen=True)
class Expectation:
    """A model's schema and, if the model was fitted at the command line, its recipe.

    `kinds` overrule both, and leave a column's kind open where they have None.
    """

    schema: Schema
    recipe: Recipe | None = None
    kinds: Mapping[str, Kind | None] = field(default_factory=dict)

    @classmethod
    def for_training(cls, stored: StoredModel) -> Self:
        """Expect further training rows, which must be of the kinds of any that the model keeps."""
        kept = getattr(stored.estimator, "kept_rows_", None)
        return cls(stored.estimator.schema_, stored.recipe, kept.cases.kinds if kept else {})

    @property
    def labels(self) -> tuple[Value, ...]:
        """The classes as the training file wrote them."""
        spellings = self.recipe.spellings if self.recipe else ()
        return tuple(
            spellings[label] if spellings and isinstance(label, bool) else label
            for label in self.schema.classes
        )

    @property
    def inputs(self) -> list[str]:
        """The columns that a table to be scored must have."""
        names, unused = self.schema.names, self.schema.left_out
        return [name for name in names if name not in unused] or list(names)

    def convert(self, converter: Converter, batch: Batch) -> pa.Table:
        """Give a batch as the model takes it, with blanks for the columns that it left out."""
        X = converter.convert(batch, self.inputs)
        for name in set(self.schema.names) - set(X.column_names):
            X = X.append_column(name, pa.nulls(len(batch), pa.string()))
        return X.select(self.schema.names)

    def open(self, location: str | os.PathLike[str], options: ReadOptions) -> TableReader:
        """Open a table. One with no header has its columns named by their training positions."""
        positions = self.recipe.positions if self.recipe else None
        if positions and options.header is None:
            options = replace(options, header=False)
        reader = TableReader(location, options, self.schema.names)
        if not reader.has_header and (positions or not self.schema.named):
            reader.rename(self._names_by_position(reader, positions or self.schema.names))
        return reader

    def converter(
        self, reader: TableReader, options: ReadOptions, target: str | None = None
    ) -> Converter:
        """Give a converter that makes no guess about the kind of any column of the model."""
        columns = self.schema.columns
        types = {column.name: replace(column.reading, kind=column.kind) for column in columns}
        values = {c.name: c.values for c in columns if isinstance(c, CategoricalColumn)}
        if target is not None:
            classes = values[target] = self.schema.classes
            types[target] = ColumnType(kind_of_values(classes) if classes else "number")
        if self.recipe is not None:
            types |= {name: each for name, each in self.recipe.types if name in types}
        types |= {name: replace(types[name], kind=kind) for name, kind in self.kinds.items()}
        known = {name: [str(value) for value in each] for name, each in values.items()}
        known = {name: each for name, each in known.items() if types[name].kind == "category"}
        missing = self._missing(options, known)
        return Converter(replace(options, missing=missing), reader.separator, types, known)

    def labeller(
        self,
        reader: TableReader,
        options: ReadOptions,
        target: str | None = None,
        weight: str | None = None,
    ) -> Labeller:
        """Give a labeller for further training rows; by default, of the same target and weight."""
        if self.recipe is not None:
            target, weight = target or self.recipe.target, weight or self.recipe.weight
        require(target, "This model was saved from Python; name its target column with --target.")
        require(target not in self.schema.names, f"Column {target!r} is an input of the model.")
        converter = self.converter(reader, options, target)
        if weight is not None:
            converter.declare(weight, "number")
        return Labeller(converter, list(self.schema.names), str(target), weight)

    def _missing(self, options: ReadOptions, known: dict[str, list[str]]) -> tuple[str, ...]:
        """Add to the markers of training; what the model knows as a category is not one of them."""
        if self.recipe is not None and self.recipe.missing is not None:
            usual = self.recipe.missing
        else:
            categories = {value for values in known.values() for value in values}
            usual = tuple(marker for marker in CATEGORY_MARKERS if marker not in categories)
        return (*usual, *(options.missing or ()))

    def _names_by_position(self, reader: TableReader, positions: Sequence[str]) -> Sequence[str]:
        target = self.recipe.target if self.recipe else None
        unlabelled = [name for name in positions if name != target]
        require(
            len(reader.names) in (len(positions), len(unlabelled)),
            f"{reader.name} has no header, so it needs the {len(positions)} columns of training in "
            f"order, or all but the target; it has {len(reader.names)}.",
        )
        return positions if len(reader.names) == len(positions) else unlabelled
