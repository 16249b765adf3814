"""Turn batches of a table's rows into pieces of shards."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from interplay.base.part import Part
from interplay.combined.large.shards import Shard
from interplay.combined.large.units import folds_of, group_keys, input_keys
from interplay.combined.learners.features import Feature
from interplay.combined.standardising import Scaling
from interplay.encoding.distinct import scrambled
from interplay.encoding.raw import Value
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.encoding.targets import Examples
from interplay.losses import class_outputs
from interplay.runtime.arrays import Array, Floats, Words
from interplay.tables.labelled import LabelledRows


@dataclass(frozen=True)
class Batch:
    """Rows encoded as the sample is.

    Attributes
    ----------
    keys, positions
        Each row's unit, and its place in the table, which decides its shard.
    classes
        The labels that the rows' classes index.
    """

    rows: Rows
    keys: Words
    positions: Array
    classes: tuple[Value, ...] = ()


@dataclass(frozen=True)
class Sharder:
    """All that it takes, in a form small enough to send to a worker.

    Attributes
    ----------
    features
        Those at the places that `keyed` lists get their bins later, from all the rows' targets.
    parts, intercept
        What the trees are to build on.
    kept_share
        Each row's chance of being kept, which is 1 unless a budget forbids it.
    """

    schema: Schema
    has_numbers: bool
    features: tuple[Feature, ...]
    keyed: tuple[int, ...]
    held_keys: Words
    scaling: Scaling
    inflation: float
    parts: Mapping[str, Part]
    intercept: Floats
    n_shards: int
    kept_share: float
    seed: int

    @property
    def empty(self) -> Shard:
        """A shard of no rows."""
        n_keys = max((self.features[place].n_keys for place in self.keyed), default=0)
        scores = np.empty((len(self.intercept), 0), np.float32)
        return Shard(
            bins=np.empty((len(self.features), 0), np.uint8),
            keys=np.empty((len(self.keyed), 0), np.min_scalar_type(n_keys)),
            folds=np.empty(0, np.uint8),
            target=scores,
            weights=np.empty(0, np.float32),
            scores=scores,
        )

    def read(self, raw: LabelledRows, positions: Array) -> Batch:
        """Encode raw rows. A category that the sample lacks is a missing cell."""
        groups, schema = raw.split_by, self.schema
        examples = Examples.read(raw.X, raw.y, raw.weights, groups=groups)
        positions = positions if raw.weights is None else positions[raw.weights > 0]
        frame = schema.conform(examples.frame, quiet=True)
        numbers = schema.binned_numbers(frame) if self.has_numbers else None
        rows = Rows(schema.encode(frame, quiet=True), weights=examples.weights, numbers=numbers)
        keys = input_keys(rows) if groups is None else group_keys(groups)[examples.groups]
        if not schema.classes:
            return Batch(replace(rows, target=examples.numbers()), keys, positions)
        labels = examples.labels()
        return Batch(replace(rows, classes=labels.indices), keys, positions, tuple(labels.levels))

    def pieces(self, batch: Batch) -> list[Shard]:
        """Give each shard a random few of a batch's rows.

        Rows of a class that the sample lacks are left to the counts.
        """
        rows, keys, chances = batch.rows, batch.keys, scrambled(batch.positions, self.seed) / 2**64
        homes = (chances * (self.n_shards / self.kept_share)).astype(np.int64)
        if self.schema.classes:
            position = {label: y for y, label in enumerate(self.schema.classes)}
            codes = np.array([position.get(label, -1) for label in batch.classes])
            rows = replace(rows, classes=codes[rows.classes])
            homes[rows.classes < 0] = self.n_shards
        if len(kept := np.flatnonzero(homes < self.n_shards)) < len(rows):
            rows, keys, homes = rows.take(kept), keys[kept], homes[kept]
        whole = self._shard(rows, keys) if len(rows) else self.empty
        ends = np.cumsum(np.bincount(homes, minlength=self.n_shards))
        order = np.argsort(homes.astype(np.uint16), kind="stable")
        return [whole.take(own) for own in np.split(order, ends[:-1])]

    def _shard(self, rows: Rows, unit_keys: Words) -> Shard:
        keys = np.empty((len(self.keyed), len(rows)), self.empty.keys.dtype)
        for own, place in zip(keys, self.keyed, strict=True):
            own[:] = self.features[place].keys(rows)
        scores = np.tile(self.intercept, (len(rows), 1))
        for part in self.parts.values():
            scores += part.scores(rows, self.schema, 1)
        return Shard(
            bins=np.array([feature.bins(rows, self.schema) for feature in self.features]),
            keys=keys,
            folds=folds_of(unit_keys, self.held_keys),
            target=self._target(rows).astype(np.float32),
            weights=(rows.frequencies / self.inflation).astype(np.float32),
            scores=np.ascontiguousarray(scores.T, np.float32),
        )

    def _target(self, rows: Rows) -> Array:
        if rows.target is None:
            return class_outputs(rows.classes, len(self.schema.classes))
        return self.scaling.of_target(rows.target)[None]
