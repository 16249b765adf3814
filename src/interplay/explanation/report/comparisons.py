"""A model's scores beside the baselines', and from one segment of the rows to another."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from interplay.encoding.columns import NumericColumn
from interplay.encoding.cuts import Binning
from interplay.encoding.frame import ColumnFrame, Frame, read_frame
from interplay.encoding.inference import typed_frame
from interplay.encoding.schema import Schema
from interplay.encoding.targets import Examples
from interplay.evaluation.validation import evaluate
from interplay.explanation.report.formats import FORMATS
from interplay.explanation.report.performance import Classified, Performance
from interplay.runtime.arrays import Floats, Integers, TableLike
from interplay.runtime.errors import InputError, InterplayWarning, require
from interplay.runtime.tabular import Table
from interplay.tables.names import match_names

_MOST_COMPARED_ROWS = 20_000
_FOLDS = 5
_OF_ONE_CLASS = ("average_precision", "recall")  # An evaluation picks that class for itself.
_FIFTHS = Binning("quantile", 5)
_MOST_SEGMENTS = 30


def against_baselines(name: str, performance: Performance, frame: Frame, weights: Floats) -> Table:
    """Score the baselines by cross-validation within these rows: a model keeps none of its own."""
    rows = np.sort(np.random.default_rng(0).permutation(frame.shape[0])[:_MOST_COMPARED_ROWS])
    sample = performance.take(rows)
    scores = {name: sample.scores()}
    stand_in = DummyClassifier() if isinstance(sample, Classified) else DummyRegressor()
    try:
        with warnings.catch_warnings(action="ignore", category=InterplayWarning):
            found = evaluate(
                stand_in, frame.take(rows), sample.target, folds=_FOLDS, sample_weight=weights[rows]
            )
        scores |= list(found.scores.items())[1:]
        note = f"The baselines are fitted to these same rows, by {found.split}."
    except InputError as error:
        note = f"No baseline could be fitted to these rows. {error}"
    lines = [
        {"model": model} | {key: value for key, value in own.items() if key not in _OF_ONE_CLASS}
        for model, own in scores.items()
    ]
    return Table.of_lines(lines, FORMATS, [note])


@dataclass(frozen=True)
class Segments:
    """Each row's index into the `labels`. A number is cut into fifths."""

    name: str
    labels: list[str]
    of_row: Integers

    @classmethod
    def of(cls, by: Any, X: TableLike, weights: Floats) -> Self:
        """Read a column's name, or else a value for each row."""
        frame = typed_frame(_one_column(by, X), "auto")
        require(
            frame.shape == (len(weights), 1),
            f"by must be a column's name, or one value for each of the {len(weights):,} rows.",
        )
        kept = np.flatnonzero(weights)
        examples = Examples.read(frame.take(kept), None, weights[kept])
        schema = Schema.from_examples(examples, "auto", _FIFTHS)
        [column], [codes] = schema.columns, schema.encode(examples.frame).dense()
        order = [*column.ascending, column.n_values]
        labels, of_row = [column.label(code) for code in order], np.argsort(order)[codes]
        if len(labels) > _MOST_SEGMENTS + 1 and not isinstance(column, NumericColumn):
            rare = np.argsort(-np.bincount(of_row, weights[kept]), kind="stable")[_MOST_SEGMENTS:]
            of_row[np.isin(of_row, rare)] = len(labels)
            labels.append("all others")
        return cls(frame.names[0] if frame.names else "segment", labels, of_row)

    def table(self, performance: Performance, weights: Floats) -> Table:
        """Give a line of figures for each segment."""
        members = {code: np.flatnonzero(self.of_row == code) for code in np.unique(self.of_row)}
        lines = [
            {"segment": self.labels[code], "rows": float(weights[rows].sum())}
            | performance.take(rows).segment_figures()
            for code, rows in members.items()
        ]
        return Table.of_lines(lines, FORMATS)


def _one_column(by: Any, X: TableLike) -> Frame:
    if isinstance(by, str):
        frame = read_frame(X)
        names = frame.names or [f"x{index}" for index in range(frame.shape[1])]
        [name] = match_names([by], names, "The table")
        return ColumnFrame([frame.column(names.index(name))], (frame.shape[0], 1), (name,))
    if hasattr(by, "to_frame"):
        return read_frame(by.to_frame())
    is_table = len(getattr(by, "shape", ())) == 2
    return read_frame(by if is_table else np.asarray(by, object).reshape(-1, 1))
