"""A fitted model as plain data, which predicting, explaining, saving and exporting all read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from interplay.encoding.frame import Frame
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.losses import Link
from interplay.runtime.arrays import Floats
from interplay.runtime.errors import require
from interplay.runtime.records import Record


@runtime_checkable
class Part(Protocol):
    """One addend of a model's scores."""

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give (rows, classes) scores, or (rows, 1): a number, or the second class's log-odds."""

    def check_against(self, schema: Schema) -> None:
        """Refuse a loaded part that the kernels could not trust under this schema."""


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
    """

    schema: Schema
    link: Link
    intercept: Floats
    parts: Mapping[str, Part]
    shares: Floats

    def read(self, frame: Frame, threads: int = 1) -> Rows:
        """Encode a table's rows."""
        rows = Rows(self.schema.encode(frame, threads))
        for part in self.parts.values():
            if isinstance(part, Reader):
                rows = part.read(frame, rows)
        return rows

    def scores(self, rows: Rows, threads: int = 1) -> Floats:
        """Give (rows, classes) log-probabilities up to a constant a row, or a number's score."""
        scores = np.tile(self.intercept, (len(rows), 1))
        for part in self.parts.values():
            own = part.scores(rows, self.schema, threads)
            scores[:, -own.shape[1] :] += own
        return scores

    def predict(self, rows: Rows, threads: int = 1) -> Floats:
        """Give the (rows, classes) probabilities, or the (rows, 1) numbers."""
        return inverse_link(self.link, self.scores(rows, threads))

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
