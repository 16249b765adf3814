"""A fitted model as plain data, which predicting, explaining, saving and exporting all read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.special import log_softmax, logsumexp

from interplay.base.intervals import Intervals
from interplay.base.part import Part
from interplay.base.profile import Monitor, Profile
from interplay.base.program import Program
from interplay.base.records import MOST_NUMBERS, MOST_RECORDS, RecordScorer
from interplay.base.stand_ins import StandIns
from interplay.encoding.frame import Frame
from interplay.encoding.records import as_records
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.formulas.cells import TooLargeError
from interplay.losses import Link
from interplay.runtime.arrays import Floats, Integers
from interplay.runtime.errors import InputError, require
from interplay.runtime.records import Record
from interplay.runtime.threads import spans

_BLOCK_CELLS = 1 << 21


@runtime_checkable
class Reader(Protocol):
    """A part that needs more of a table than its codes."""

    def read(self, frame: Frame, rows: Rows) -> Rows:
        """Add that to the encoded rows."""


@dataclass(frozen=True, eq=False)
class Predictor(Record):
    """A prediction is the inverse link of the intercept plus every part's scores.

    It holds each constant that affects the answer, and needs no scikit-learn.

    Attributes
    ----------
    intercept
        One score for each class, or one for a number.
    parts
        By name. A model has only those that earned a place.
    shares
        Each code's share of the training rows, laid out by ``schema.encoder.first_code``.
    stand_ins
        What fills the cells that training never showed, unless the parts can skip them.
    intervals
        How far a number may be from its prediction.
    profile
        What else it takes to tell whether new rows are like those of training.
    notes
        The warnings of the fit.
    rows_seen
        For each part of a default model, the number of rows that it learned from.
    """

    schema: Schema
    link: Link
    intercept: Floats
    parts: Mapping[str, Part]
    shares: Floats
    stand_ins: StandIns | None = None
    intervals: Intervals | None = None
    profile: Profile | None = None
    notes: tuple[str, ...] = ()
    rows_seen: Mapping[str, int] | None = None

    @cached_property
    def monitor(self) -> Monitor:
        """Compares new rows with those of training."""
        return Monitor(self.schema, self.shares, self.profile or Profile.guessed(self.schema))

    @property
    def reads_numbers(self) -> bool:
        """Whether some part needs more than the codes."""
        return any(part.reads_numbers for part in self.parts.values())

    def read(self, frame: Frame, threads: int = 1) -> Rows:
        """Encode a table's rows, with a warning if they are grossly unlike those of training."""
        rows = Rows(self.schema.encode(frame, threads))
        if self.profile is not None:
            self.monitor.warn_of_drift(frame, rows.codes)
        if self.reads_numbers:
            rows = replace(rows, numbers=self.schema.binned_numbers(frame))
        for part in self.parts.values():
            if isinstance(part, Reader):
                rows = part.read(frame, rows)
        return rows

    def scores(self, rows: Rows, threads: int = 1) -> Floats:
        """Give (rows, classes) log-probabilities up to a constant a row, or a number's score."""
        scores = self.summed_parts(rows, threads)
        for gapped, filled in self.fill_gaps(rows):
            scores[gapped] = mean_scores(self.link, self.summed_parts(filled, threads), len(gapped))
        return scores

    def summed_parts(self, rows: Rows, threads: int = 1) -> Floats:
        """Give the scores of rows that have no gaps to fill."""
        scores = np.tile(self.intercept, (len(rows), 1))
        for part in self.parts.values():
            own = part.scores(rows, self.schema, threads)
            scores[:, -own.shape[1] :] += own
        return scores

    def fill_gaps(self, rows: Rows) -> Iterator[tuple[Integers, Rows]]:
        """Give blocks of the rows with gaps: their indices, and them filled by each stand-in."""
        if stand_ins := self.stand_ins:
            gapped = stand_ins.rows_with_gaps(rows, self.schema)
            width = len(stand_ins) * (len(self.schema.columns) + len(self.intercept))
            for block in spans(len(gapped), _BLOCK_CELLS // width):
                yield gapped[block], stand_ins.filled(rows.take(gapped[block]), self.schema)

    def predict(self, rows: Rows, threads: int = 1) -> Floats:
        """Give the (rows, classes) probabilities, or the (rows, 1) numbers."""
        return inverse_link(self.link, self.scores(rows, threads))

    def predict_records(self, X: object) -> Floats | None:
        """Do as `predict` for a dict or a few, unless they need the care that a table gets."""
        records = as_records(X)
        if records is None or len(records) > MOST_RECORDS or self._record_scorer is None:
            return None
        return self._record_scorer.predict(records)

    @cached_property
    def _record_scorer(self) -> RecordScorer | None:
        try:
            return RecordScorer(Program.of(self, MOST_NUMBERS))
        except TooLargeError:
            return None

    def predict_interval(self, rows: Rows, coverage: float, threads: int = 1) -> Floats:
        """Give (rows, 2) bounds. Those of a row with gaps allow for every way to fill them."""
        intervals = self.checked_intervals(coverage)

        def centres_and_scales(rows: Rows) -> tuple[Floats, Floats]:
            predicted = inverse_link(self.link, self.summed_parts(rows, threads))[:, 0]
            return predicted, intervals.scales(predicted, rows, self.schema, threads)

        bounds = intervals.bounds(*centres_and_scales(rows), coverage)
        for gapped, filled in self.fill_gaps(rows):
            centres, scales = (own.reshape(-1, len(gapped)) for own in centres_and_scales(filled))
            bounds[gapped] = intervals.mixed_bounds(centres, scales, coverage)
        return bounds

    def checked_intervals(self, coverage: object) -> Intervals:
        """Give the intervals, refusing a model that has none or a coverage that is no share."""
        if self.intervals is None:
            raise InputError("Only the default model for a number gives intervals.")
        require(
            isinstance(coverage, Real) and 0 < float(coverage) < 1,
            f"An interval's coverage must be between 0 and 1, such as 0.9; got {coverage!r}.",
        )
        return self.intervals

    def check(self) -> None:
        """Refuse parts that do not belong together."""
        n_classes = len(self.schema.classes)
        require((self.link == "softmax") == bool(n_classes), "The classes do not fit the model.")
        require(
            self.intercept.shape == (n_classes or 1,) and np.isfinite(self.intercept).all(),
            "The intercept does not fit the classes.",
        )
        self.schema.check_shares(self.shares)
        for part in self.parts.values():
            part.check_against(self.schema)
        if self.profile is not None:
            self.profile.check_against(self.schema)
        if self.stand_ins is not None:
            self.stand_ins.check_against(self.schema)
        if self.intervals is not None:
            require(not n_classes, "Only a number has intervals.")
            self.intervals.check_against(self.schema)


def mean_scores(link: Link, scores: Floats, n_rows: int) -> Floats:
    """Give the scores of the mean prediction over several copies of some rows, laid end to end."""
    copies = scores.reshape(-1, n_rows, scores.shape[1])
    if link == "identity":
        return np.asarray(copies.mean(axis=0))
    logs = log_softmax(copies, axis=2) if link == "softmax" else copies
    return np.asarray(logsumexp(logs, axis=0) - np.log(len(copies)))


def inverse_link(link: Link, scores: Floats) -> Floats:
    """Turn (rows, any) scores into predictions."""
    if link == "identity":
        return scores
    if link == "log":
        return np.asarray(np.exp(scores.clip(max=700)))
    by_class = scores.T.copy()  # NumPy is slow to reduce a short last axis.
    by_class -= by_class.max(axis=0)
    np.exp(by_class, out=by_class)
    by_class /= by_class.sum(axis=0)
    return np.ascontiguousarray(by_class.T)
