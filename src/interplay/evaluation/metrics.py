"""Scores of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.metrics import (
    average_precision_score,
    mean_absolute_error,
    r2_score,
    roc_auc_score,
    root_mean_squared_error,
)

from interplay.encoding.targets import as_classes, class_codes, merge_classes, read_target
from interplay.runtime.arrays import Floats, Integers, VectorLike
from interplay.runtime.errors import require

_LEAST_PROBABILITY = 1e-6
_RELIABILITY_BINS = 10

# How each score is headed and written.
SCORE_FORMATS = {
    "log_loss": ("log loss", ".4f"),
    "accuracy": ("accuracy", ".1%"),
    "auc": ("AUC", ".3f"),
    "calibration_error": ("calibration error", ".3f"),
    "average_precision": ("avg. precision", ".3f"),
    "recall": ("recall", ".1%"),
    "rmse": ("RMSE", ".4g"),
    "mae": ("MAE", ".4g"),
    "r2": ("R²", ".3f"),
}


def zero_one_loss(y: VectorLike, predicted: VectorLike) -> float:
    """Give the share of the rows whose predicted label is wrong."""
    truth, guesses = as_classes(read_target(y)), as_classes(read_target(predicted, len(y)))
    classes = merge_classes(truth.met(), guesses.met())
    return float(np.mean(class_codes(truth, classes) != class_codes(guesses, classes)))


def rmse(y: VectorLike, probabilities: Any, classes: VectorLike) -> float:
    """Give the root mean squared error of probabilities, over rows and classes, as Weka does.

    `classes` names the columns of `probabilities`.

    Examples
    --------
    >>> rmse(["a", "b"], [[0.5, 0.5], [0.5, 0.5]], ["a", "b"])
    0.5
    """
    labels = as_classes(read_target(y))
    known = merge_classes(labels.met(), np.asarray(classes).tolist())
    full = in_classes(np.asarray(probabilities, float), classes, known)
    require(len(full) == len(y), f"y has {len(y)} values, but there are {len(full)} predictions.")
    return Outcomes(class_codes(labels, known), full, np.ones(len(full))).rmse


def in_classes(probabilities: Floats, own: VectorLike, classes: Sequence[Any]) -> Floats:
    """Spread a model's columns over a larger set of classes; the others get zero."""
    position = {label: index for index, label in enumerate(classes)}
    full = np.zeros((len(probabilities), len(classes)))
    full[:, [position[label] for label in np.asarray(own).tolist()]] = probabilities
    return full


@dataclass(frozen=True)
class Reliability:
    """For each bin of rows: the mean predicted chance, how often it came true, and the weight."""

    predicted: Floats
    observed: Floats
    weights: Floats

    @classmethod
    def of(cls, chances: Floats, came_true: Floats, weights: Floats) -> Self:
        """Put the rows in ten bins of equal width, and keep those that are not empty."""
        bins = (chances * _RELIABILITY_BINS).astype(int).clip(max=_RELIABILITY_BINS - 1)
        totals = np.bincount(bins, weights).astype(float)
        used = totals > 0
        means = (np.bincount(bins, weights * x)[used] / totals[used] for x in (chances, came_true))
        return cls(next(means), next(means), totals[used])

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between the two, over the rows."""
        return float(np.average(np.abs(self.predicted - self.observed), weights=self.weights))


@dataclass(frozen=True)
class Outcomes:
    """Each row's true class code, its (rows, classes) probabilities, and its weight."""

    truth: Integers
    probabilities: Floats
    weights: Floats

    def scores(self) -> dict[str, float | None]:
        """Give the four scores of a classifier; AUC is None if only one class occurs."""
        return {
            "log_loss": self._mean(self.log_losses()),
            "accuracy": self._mean(self.probabilities.argmax(axis=1) == self.truth),
            "auc": self.auc(),
            "calibration_error": self.reliability().error,
        }

    def log_losses(self) -> Floats:
        """Give each row's log loss."""
        chances = self.probabilities[np.arange(len(self.truth)), self.truth]
        return np.asarray(-np.log(chances.clip(_LEAST_PROBABILITY)))

    @property
    def rmse(self) -> float:
        """The root mean squared error, over rows and classes."""
        errors = self.probabilities.copy()
        errors[np.arange(len(errors)), self.truth] -= 1
        return float(np.sqrt(self._mean((errors**2).mean(axis=1))))

    def reliability(self) -> Reliability:
        """Judge the chance of the second of two classes, or else that of the predicted class."""
        n_rows, k = self.probabilities.shape
        judged = np.ones(n_rows, int) if k == 2 else self.probabilities.argmax(axis=1)
        chances = self.probabilities[np.arange(n_rows), judged]
        return Reliability.of(chances, self.truth == judged, self.weights)

    def confusion(self) -> Floats:
        """Give the weight of each (true, most probable) pair of classes."""
        k = self.probabilities.shape[1]
        cells = self.truth * k + self.probabilities.argmax(axis=1)
        return np.bincount(cells, self.weights, k * k).reshape(k, k).astype(float)

    def auc(self) -> float | None:
        """Take each class against the rest, and weigh it by its rows."""
        totals = np.bincount(self.truth, self.weights)
        if len(present := np.flatnonzero(totals)) < 2:
            return None
        areas = [
            roc_auc_score(self.truth == y, self.probabilities[:, y], sample_weight=self.weights)
            for y in present
        ]
        return float(np.average(areas, weights=totals[present]))

    def average_precision(self, y: int) -> float | None:
        """Give the area under one class's curve of precision and recall; None if it is absent."""
        if not (is_own := self.truth == y).any():
            return None
        chances = self.probabilities[:, y]
        return float(average_precision_score(is_own, chances, sample_weight=self.weights))

    def recall(self, y: int) -> float | None:
        """Give the share of a class's rows for which it is the most probable, if it has rows."""
        found = self.confusion()[y]
        return float(found[y] / found.sum()) if found.any() else None

    def _mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))


def regression_scores(truth: Floats, predicted: Floats, weights: Floats) -> dict[str, float | None]:
    """Give the three scores of a regressor; R² is None if the truth is constant."""
    scorers = {"rmse": root_mean_squared_error, "mae": mean_absolute_error, "r2": r2_score}
    return {
        name: float(scorer(truth, predicted, sample_weight=weights))
        if name != "r2" or np.ptp(truth)
        else None
        for name, scorer in scorers.items()
    }


def format_score(name: str, value: float | None) -> str:
    """Write a score for people."""
    if value is None:
        return "-"
    return format(value, ",.0f" if 1e3 <= abs(value) < 1e15 else SCORE_FORMATS[name][1])
