"""Predictions for a file of any size, a batch at a time."""

import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from interplay.encoding.frame import read_frame
from interplay.evaluation.costs import Costs
from interplay.runtime.errors import require, warn
from interplay.runtime.threads import spans
from interplay.scaling.answers import Answers
from interplay.scaling.matching import Expectation
from interplay.scaling.progress import with_progress
from interplay.tables.batch import BATCH_CELLS, as_written
from interplay.tables.options import ReadOptions
from interplay.tables.reader import TableReader


def predict_file(
    model: Any,
    path: str | os.PathLike[str],
    *,
    keep: Sequence[str] = (),
    reasons: int = 0,
    costs: Costs | None = None,
    **options: Any,
) -> Iterator[pa.Table]:
    """Yield predictions for a file, a glob or a folder, in batches and in the order of its rows.

    Columns are matched by name and typed as the model's schema says; others are ignored. Each
    table has the `keep` columns as they are written, ``prediction``, ``p_<label>`` for each class,
    and this many `reasons` in words. With `costs`, the prediction is that of
    `interplay.evaluation.decide`. `options` are those of `read_table`.
    """
    answers = Answers(model, reasons, costs)
    reading, expectation = ReadOptions(**options), Expectation(model.schema_)
    with expectation.open(path, reading) as reader:
        yield from Scoring(answers, expectation, reader, reading, keep).tables()


class Scoring:
    """One pass of a model over a table."""

    def __init__(
        self,
        answers: Answers,
        expectation: Expectation,
        reader: TableReader,
        options: ReadOptions,
        keep: Sequence[str] = (),
    ) -> None:
        self.converter = expectation.converter(reader, options)
        self.n_rows = 0
        self._answers, self._reader = answers, reader
        self._expectation, self._inputs = expectation, expectation.inputs
        spelled = dict(zip(reader.find(self._inputs), self._inputs, strict=True))
        # From the output's name for a kept column to the name that it is read under.
        self._kept = {
            name: spelled.get(name, name) for name in reader.find(list(dict.fromkeys(keep)))
        }
        answers.check_kept(list(self._kept))
        self._warned: list[tuple[str, int]] = []

    def tables(self) -> Iterator[pa.Table]:
        """Yield the output a batch at a time."""
        names = list(dict.fromkeys([*self._inputs, *self._kept.values()]))
        for batch in with_progress(self._reader, names, "predicting"):
            X = self._expectation.convert(self.converter, batch)
            for rows in spans(len(X), BATCH_CELLS // self._answers.width):
                kept = {
                    name: as_written(batch.cells[source][rows])
                    for name, source in self._kept.items()
                }
                yield pa.table(kept | self._predict(X[rows]))
        require(self.n_rows, f"{self._reader.name} has no rows.")
        self._repeat_warnings()

    def _predict(self, X: pa.Table) -> dict[str, pa.Array]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            columns = self._answers.of(read_frame(X))
        self.n_rows += len(X)
        self._warned += [(str(each.message), self.n_rows) for each in caught]
        return columns

    def _repeat_warnings(self) -> None:
        """Pass on what the model said of the first batch that it spoke of, not of every batch."""
        first = [message for message, end in self._warned if end == self._warned[0][1]]
        for message in dict.fromkeys(first):
            warn(message)
        if len(first) < len(self._warned):
            warn(f"That is up to row {self._warned[0][1]:,}; later rows have more of the same.")
