"""The bounded sample of rows on which everything but the counts is learned."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from interplay.encoding.codes import Codes
from interplay.encoding.columns import CategoricalColumn
from interplay.encoding.dependence.folds import deal_folds
from interplay.encoding.dependence.units import Units
from interplay.encoding.distinct import row_hashes
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.losses import Loss, class_outputs
from interplay.runtime.arrays import Array, Floats, Integers

# From an (outputs, rows) target and weights to their loss.
MakeLoss: TypeAlias = Callable[[Array, Floats], Loss]

_PRIOR_ROWS = 0.5  # Added to each class, as Jeffreys' prior does.


@dataclass(frozen=True)
class Sample:
    """Rows, in an order that does not depend on that of the table.

    Attributes
    ----------
    schema
        The table's, with only those classes that the sample has.
    rows
        Their weights are what each has in the counts.
    loss
        Its weights add up to the evidence that the rows hold, in independent rows.
    folds
        Each row's fold, stratified by the target, so that every row gets a held-out prediction.
    units
        Each row's independent unit, numbered from 0. The rows of a unit share a fold.
    """

    schema: Schema
    rows: Rows
    loss: Loss
    folds: Integers
    n_folds: int
    units: Integers

    @classmethod
    def draw(
        cls,
        rows: Rows,
        schema: Schema,
        make_loss: MakeLoss,
        limit: int,
        n_folds: int,
        rng: np.random.Generator,
    ) -> Self:
        """Merge copied rows, spell out those that recur, and draw `limit` if there are more."""
        target = rows.classes if rows.target is None else rows.target
        units = rows.units or Units.apart(len(rows))
        distinct, weights = merge_copies(rows, schema)
        counts = units.n_cases[distinct]
        ends, size = np.cumsum(counts), min(limit, int(counts.sum()))
        marks = (np.arange(size) + (rng.random() if size < ends[-1] else 0.5)) * (ends[-1] / size)
        picks = np.searchsorted(ends, marks).clip(max=len(ends) - 1)
        picks = picks[rng.permutation(len(picks))]
        chosen, weights = distinct[picks], (weights / counts)[picks]
        own = _numbered(units.take(chosen))
        n_folds = min(n_folds, max(2, int(own.max()) + 1)) if units.are_wide else n_folds
        folds = deal_folds(own, target[chosen], n_folds)
        rows, outputs = replace(rows.take(chosen), weights=weights), target[None, chosen]
        if schema.classes:
            present, classes = np.unique(rows.classes, return_inverse=True)
            rows = replace(rows, classes=classes.astype(np.int32))
            outputs = class_outputs(classes, len(present))
            if len(present) < len(schema.classes):
                schema = replace(schema, classes=tuple(schema.classes[y] for y in present))
        return cls(schema, rows, make_loss(outputs, weights / units.inflation), folds, n_folds, own)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def n_outputs(self) -> int:
        """The number of scores that a row has."""
        return len(self.loss.target)

    @cached_property
    def base_scores(self) -> Floats:
        """The best constant for each output."""
        return self.loss.base_scores(_PRIOR_ROWS)

    @cached_property
    def shares(self) -> Floats:
        """Each code's share of the rows."""
        return self.schema.shares(self.rows.codes, self.rows.weights)

    def head(self, n_rows: int) -> Self:
        """Keep the first rows, which are as good as a random few."""
        return self.take(slice(n_rows))

    def take(self, kept: Integers | slice) -> Self:
        """Keep some rows."""
        rows, loss = self.rows.take(kept), self.loss.take(kept)
        return replace(self, rows=rows, loss=loss, folds=self.folds[kept], units=self.units[kept])


def merge_copies(rows: Rows, schema: Schema) -> tuple[Integers, Floats]:
    """Give one of each set of equal rows in a unit, in the order of a hash, and its weight."""
    target = rows.classes if rows.target is None else rows.target
    hashes = row_hashes(_in_label_order(rows.codes, schema), target[:, None])
    labels, weights = (rows.units or Units.apart(len(rows))).labels, rows.frequencies
    order = np.argsort(hashes)
    if not np.diff(hashes[order]).all():
        order = np.lexsort((labels, hashes))
    is_new = (np.diff(hashes[order]) != 0) | (np.diff(labels[order]) != 0)
    starts = np.flatnonzero(np.append(True, is_new))
    return order[starts], np.add.reduceat(weights[order], starts)


def _numbered(units: Units) -> Integers:
    """Number the units as they first appear. Each case of a row that recurs is one of its own."""
    labels = np.where(units.n_cases > 1, -1 - np.arange(len(units.labels)), units.labels)
    _, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(firsts))[inverse])


def _in_label_order(codes: Codes, schema: Schema) -> Codes:
    """Recode categories by their labels, since a file lists them in the order of its rows."""
    encoder = schema.encoder
    table = np.concatenate([np.arange(size + 1) for size in encoder.n_values]).astype(encoder.dtype)
    for index, column in enumerate(schema.columns):
        if isinstance(column, CategoricalColumn):
            order = sorted(range(column.n_values), key=list(map(str, column.values)).__getitem__)
            schema.part_of(table, index)[order] = np.arange(len(order))
    return codes.recoded(table, encoder.first_code)
