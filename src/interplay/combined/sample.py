"""The bounded sample of rows on which everything but the counts is learned."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from interplay.encoding.codes import Codes
from interplay.encoding.columns import CategoricalColumn
from interplay.encoding.distinct import distinct_rows
from interplay.encoding.repeats import count_observations
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats, Integers


@dataclass(frozen=True)
class Sample:
    """Independent observations, in an order that does not depend on that of the table.

    Attributes
    ----------
    classes
        Codes among the classes that the sample has; `all_classes` gives their codes in the schema.
    frequencies, weights
        What each row has in the counts, and that scaled so that the total is no more than the
        evidence which the rows hold: Kish's effective sample size.
    folds
        Each row's fold, stratified by class, so that every row gets a held-out prediction.
    """

    schema: Schema
    codes: Codes
    classes: Integers
    frequencies: Floats
    weights: Floats
    folds: Integers
    n_folds: int
    all_classes: Integers

    @classmethod
    def draw(
        cls, rows: Rows, schema: Schema, limit: int, n_folds: int, rng: np.random.Generator
    ) -> Self:
        """Merge copied rows, spell out those that recur, and draw `limit` if there are more."""
        distinct, weights = distinct_rows(
            _in_label_order(rows.codes, schema), rows.classes[:, None], rows.weights
        )
        counts = count_observations(
            schema, rows.codes.take(distinct), rows.classes[distinct], weights
        )
        ends, size = np.cumsum(counts), min(limit, int(counts.sum()))
        marks = (np.arange(size) + (rng.random() if size < ends[-1] else 0.5)) * (ends[-1] / size)
        picks = np.searchsorted(ends, marks).clip(max=len(ends) - 1)
        chosen, weights = distinct[picks], (weights / counts)[picks]
        order = rng.permutation(len(chosen))
        chosen, weights = chosen[order], weights[order]
        present, classes = np.unique(rows.classes[chosen], return_inverse=True)
        folds = np.argsort(np.argsort(classes, kind="stable")) % n_folds
        codes = rows.codes.take(chosen)
        scaled = weights / max(1, np.average(weights, weights=weights / weights.max()))
        return cls(
            schema, codes, classes.astype(np.int32), weights, scaled, folds, n_folds, present
        )

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def n_classes(self) -> int:
        """The number of classes in the sample."""
        return len(self.all_classes)

    @property
    def log_prior(self) -> Floats:
        """The logarithms of the class shares."""
        totals = np.bincount(self.classes, self.weights, self.n_classes) + 0.5
        return np.asarray(np.log(totals / totals.sum()))

    def loss(self, scores: Floats) -> float:
        """Give the mean log loss of (rows, classes) scores."""
        by_class = np.ascontiguousarray(scores.T, np.float32)
        shifted = by_class - by_class.max(axis=0)
        losses = np.log(np.exp(shifted).sum(axis=0)) - shifted[self.classes, np.arange(len(self))]
        return float(losses @ self.weights / self.weights.sum())

    def head(self, n_rows: int) -> Self:
        """Keep the first rows, which are as good as a random few."""
        rows = slice(n_rows)
        parts = {
            name: getattr(self, name)[rows]
            for name in ("classes", "frequencies", "weights", "folds")
        }
        return replace(self, codes=self.codes.take(rows), **parts)


def _in_label_order(codes: Codes, schema: Schema) -> Codes:
    """Recode categories by their labels, since a file lists them in the order of its rows."""
    encoder = schema.encoder
    table = np.concatenate([np.arange(size + 1) for size in encoder.n_values]).astype(encoder.dtype)
    for index, column in enumerate(schema.columns):
        if isinstance(column, CategoricalColumn):
            order = sorted(range(column.n_values), key=list(map(str, column.values)).__getitem__)
            schema.part_of(table, index)[order] = np.arange(len(order))
    return codes.recoded(table, encoder.first_code)
