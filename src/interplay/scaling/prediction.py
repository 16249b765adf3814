"""Predictions for a file of any size, a batch at a time."""

import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import is_classifier

from interplay.encoding.frame import read_frame
from interplay.runtime.errors import listing, require, warn
from interplay.runtime.threads import spans
from interplay.scaling.matching import Expectation
from interplay.scaling.streaming import with_progress
from interplay.tables.batch import BATCH_CELLS
from interplay.tables.options import ReadOptions
from interplay.tables.reader import TableReader

PREDICTION = "prediction"


def predict_file(
    model: Any, path: str | os.PathLike[str], *, keep: Sequence[str] = (), **options: Any
) -> Iterator[pa.Table]:
    """Yield predictions for a file, a glob or a folder, in batches and in the order of its rows.

    Columns are matched by name and typed as the model's schema says; others are ignored. Each
    table has the `keep` columns as they are written, ``prediction``, and ``p_<label>`` for each
    class. `options` are those of `read_table`.
    """
    model._check_fitted()
    reading, expectation = ReadOptions(**options), Expectation(model.schema_)
    with expectation.open(path, reading) as reader:
        yield from Scoring(model, expectation, reader, reading, keep).tables()


def output_names(model: Any, keep: Sequence[str] = ()) -> list[str]:
    """Name the columns of predictions, refusing kept columns that have the same names."""
    labels = model.schema_.classes if is_classifier(model) else ()
    names = [PREDICTION, *(f"p_{label}" for label in labels)]
    clashes = [repr(name) for name in keep if name in names]
    require(not clashes, f"The output has its own {listing(clashes)}; rename it to keep it.")
    return names


def predictions(model: Any, X: Any) -> dict[str, pa.Array]:
    """Give the columns that `output_names` lists, for any number of rows, none included."""
    if not is_classifier(model):
        return {PREDICTION: pa.array(model.predict(X) if X.shape[0] else [], pa.float64())}
    labels = pa.array(model.schema_.classes)
    probabilities = model.predict_proba(X) if X.shape[0] else np.empty((0, len(labels)))
    columns = [labels.take(probabilities.argmax(axis=1)), *map(pa.array, probabilities.T)]
    return dict(zip(output_names(model), columns, strict=True))


class Scoring:
    """One pass of a model over a table."""

    def __init__(
        self,
        model: Any,
        expectation: Expectation,
        reader: TableReader,
        options: ReadOptions,
        keep: Sequence[str] = (),
    ) -> None:
        self.converter = expectation.converter(reader, options)
        self.n_rows = 0
        self._model, self._reader = model, reader
        self._inputs = list(model.schema_.names)
        spelled = dict(zip(reader.find(self._inputs), self._inputs, strict=True))
        # From the output's name for a kept column to the name that it is read under.
        self._kept = {
            name: spelled.get(name, name) for name in reader.find(list(dict.fromkeys(keep)))
        }
        self._width = len(output_names(model, list(self._kept)))
        self._warned: list[tuple[str, int]] = []

    def tables(self) -> Iterator[pa.Table]:
        """Yield the output a batch at a time."""
        names = list(dict.fromkeys([*self._inputs, *self._kept.values()]))
        for batch in with_progress(self._reader, names, "predicting"):
            X = self.converter.convert(batch, self._inputs)
            for rows in spans(len(X), BATCH_CELLS // self._width):
                kept = {name: batch.cells[source][rows] for name, source in self._kept.items()}
                yield pa.table(kept | self._predict(X[rows]))
        require(self.n_rows, f"{self._reader.name} has no rows.")
        self._repeat_warnings()

    def _predict(self, X: pa.Table) -> dict[str, pa.Array]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            columns = predictions(self._model, read_frame(X))
        self.n_rows += len(X)
        self._warned += [(str(each.message), self.n_rows) for each in caught]
        return columns

    def _repeat_warnings(self) -> None:
        """Pass on what the model said of the first batch that it spoke of, not of every batch."""
        first = [message for message, end in self._warned if end == self._warned[0][1]]
        for message in first:
            warn(message)
        if len(first) < len(self._warned):
            warn(f"That is up to row {self._warned[0][1]:,}; later rows have more of the same.")
