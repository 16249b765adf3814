"""What the learners minimise. Scores are (outputs, rows); two classes share one output."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from interplay.runtime.arrays import Array, Floats


@dataclass(frozen=True)
class Point:
    """The loss at some scores, with minus its gradient and its Hessian's diagonal, by score."""

    scores: Array
    value: float
    residual: Array
    curvature: Array


class Loss(ABC):
    """A sum over weighted rows, in nats once divided by the `dispersion`.

    `target` is (outputs, rows): 0 or 1 for classes, and any number for `Squared`.
    """

    # Single precision halves the cost of every pass, and is ample for log-odds.
    dtype: ClassVar[type] = np.float32

    def __init__(self, target: Array, weights: Floats) -> None:
        self.target: Array = np.ascontiguousarray(target, self.dtype)
        self.weights: Array = weights.astype(self.dtype)
        self.total_weight = float(weights.sum())

    @abstractmethod
    def at(self, scores: Array) -> Point:
        """Evaluate the loss and its derivatives."""

    def base_scores(self) -> Floats:
        """Give good constant scores to start from."""
        counts = self._class_counts()
        return np.asarray(np.log(counts / (self.total_weight + 2e-3 - counts)))

    def curvature_along(self, point: Point, change: Array) -> float:
        """Give the second derivative in the direction of a change in the scores."""
        return float(np.vdot(point.curvature * change, change))

    def line_step(self, newton_step: Floats) -> Floats:
        """Turn the Newton step for a term of -1 and +1 into the step to take."""
        return newton_step

    def dispersion(self, point: Point, n_terms: int) -> float:
        """Give the variance of the noise, relative to what the loss assumes."""
        return 1.0

    @property
    def prior_variance(self) -> float:
        """The variance of a term's weight that a ridge of 1 stands for."""
        return 1.0

    def _class_counts(self) -> Floats:
        return np.asarray((self.target * self.weights).sum(axis=1, dtype=np.float64) + 1e-3)


class Logistic(Loss):
    """Log loss for two classes; the score is the log-odds of the second."""

    def at(self, scores: Array) -> Point:
        """Evaluate the loss and its derivatives."""
        small = np.exp(-np.minimum(np.abs(scores), 40))
        likelier = 1 / (1 + small)
        probability = np.where(scores > 0, likelier, small * likelier)
        losses = np.maximum(scores, 0) - self.target * scores - np.log(likelier)
        return Point(
            scores,
            float((losses * self.weights).sum(dtype=np.float64)),
            (self.target - probability) * self.weights,
            small * likelier * likelier * self.weights,
        )


class Softmax(Loss):
    """Log loss for several classes; the scores are log-probabilities, up to a constant a row."""

    def __init__(self, target: Array, weights: Floats) -> None:
        super().__init__(target, weights)
        self._true_cells = target.argmax(axis=0) * len(weights) + np.arange(len(weights))
        self._weighted_target = self.target * self.weights

    def at(self, scores: Array) -> Point:
        """Evaluate the loss and its derivatives."""
        shifted = scores - scores.max(axis=0)
        true_scores = shifted.take(self._true_cells)
        # The clip keeps products clear of subnormal numbers, which are slow.
        probability = np.exp(np.maximum(shifted, -30, out=shifted), out=shifted)
        totals = probability.sum(axis=0)
        probability /= totals
        expected = probability * self.weights
        value = float(((np.log(totals) - true_scores) * self.weights).sum(dtype=np.float64))
        curvature = np.multiply(
            expected, np.subtract(1, probability, out=probability), out=probability
        )
        return Point(
            scores, value, np.subtract(self._weighted_target, expected, out=expected), curvature
        )

    def base_scores(self) -> Floats:
        """Give the logarithms of the class frequencies."""
        return np.log(self._class_counts() / self.total_weight)

    def curvature_along(self, point: Point, change: Array) -> float:
        """Sum, over the rows, the variance of the change under the row's probabilities."""
        weighted = self._weighted_target - point.residual
        weighted *= change
        means = weighted.sum(axis=0)
        return max(0.0, float(np.vdot(weighted, change)) - float(means @ (means / self.weights)))


class Exponential(Loss):
    """AdaBoost's loss, each class against the rest: a row's weight grows as it is misclassified."""

    def at(self, scores: Array) -> Point:
        """Evaluate the loss and its derivatives."""
        signs = 2 * self.target - 1
        reweighted = self.weights * np.exp(np.clip(-signs * scores / 2, -40, 40))
        return Point(scores, float(reweighted.sum()), reweighted * signs / 2, reweighted / 4)

    def line_step(self, newton_step: Floats) -> Floats:
        """Give the exact minimum; the Newton step is twice the weighted correlation."""
        return np.asarray(2 * np.arctanh(np.clip(newton_step / 2, -0.999, 0.999)))


class Squared(Loss):
    """Half the squared error, with the noise variance estimated from the residual."""

    dtype = np.float64

    def __init__(self, target: Array, weights: Floats) -> None:
        super().__init__(target, weights)
        deviations = self.target - self.base_scores()[:, None]
        self._variance = float((deviations**2 @ weights).mean() / self.total_weight) or 1.0
        self._curvature = np.broadcast_to(self.weights, self.target.shape)

    def at(self, scores: Array) -> Point:
        """Evaluate the loss and its derivatives."""
        errors = self.target - scores
        residual = errors * self.weights
        return Point(scores, float(np.vdot(errors, residual)) / 2, residual, self._curvature)

    def base_scores(self) -> Floats:
        """Give the mean, exactly so for a constant."""
        first = self.target[:, :1]
        return np.asarray(first[:, 0] + (self.target - first) @ self.weights / self.total_weight)

    def dispersion(self, point: Point, n_terms: int) -> float:
        """Give the residual variance; its floor keeps an exact fit from chasing rounding errors."""
        freedom = len(self.target) * max(1.0, self.total_weight - 1 - n_terms)
        return max(2 * point.value / freedom, 1e-10 * self._variance)

    @property
    def prior_variance(self) -> float:
        """The variance of the target."""
        return self._variance


def class_scores(scores: Floats) -> Floats:
    """Turn a last axis of outputs into one of classes, whose softmax is the probabilities."""
    if scores.shape[-1] > 1:
        return scores
    return np.concatenate([np.zeros_like(scores), scores], axis=-1)
