"""What the learners minimise. Scores are (outputs, rows); two classes share one output.

Each loss but AdaBoost's is the negative log-likelihood of an exponential family under its canonical
link, so its residual is the target less the mean, and its Hessian the variance. One kernel serves
them all.
"""

import copy
from dataclasses import dataclass
from typing import ClassVar, Literal, Self, TypeAlias

import numpy as np

from interplay.runtime.arrays import Array, Floats
from interplay.runtime.intrinsics.vectors import single_exp, vector_log
from interplay.runtime.jit import reordering_kernel

# What turns scores into predictions: softmax, nothing, or the exponential.
Link: TypeAlias = Literal["softmax", "identity", "log"]

_LOGISTIC, _SOFTMAX, _SQUARED, _POISSON = range(4)
_LARGEST_LOG_MEAN = 30.0  # Keeps a wild trial step finite in single precision.


@dataclass(frozen=True)
class Point:
    """The loss at some scores, with minus its gradient and its Hessian's diagonal, by score."""

    scores: Array
    value: float
    residual: Array
    hessian: Array


class Loss:
    """A sum over weighted rows, in nats once divided by the `dispersion`.

    `target` is (outputs, rows): 0 or 1 for classes, and otherwise a number.
    """

    family: ClassVar[int]
    link: ClassVar[Link] = "softmax"
    # Single precision halves the cost of every pass, and is ample for log-odds.
    dtype: ClassVar[type] = np.float32

    def __init__(self, target: Array, weights: Floats) -> None:
        self.target: Array = np.ascontiguousarray(target, self.dtype)
        self.weights: Array = weights.astype(self.dtype)
        self.total_weight = float(weights.sum())

    def at(self, scores: Array) -> Point:
        """Evaluate the loss and its derivatives."""
        assert scores.shape == self.target.shape, "The kernel does not check its bounds."
        scores = np.ascontiguousarray(scores, self.dtype)
        residual, hessian = np.empty_like(scores), np.empty_like(scores)
        value = evaluate(self.family, scores, self.target, self.weights, residual, hessian, True)
        return Point(scores, value, residual, hessian)

    def mean(self, scores: Array) -> float:
        """Give the loss for each unit of weight."""
        return self.at(scores).value / self.total_weight

    def take(self, rows: Array | slice) -> Self:
        """Give the same loss on some of the rows."""
        taken = self.reweighted(self.weights[rows])
        taken.target = np.ascontiguousarray(self.target[:, rows])
        return taken

    def reweighted(self, weights: Array) -> Self:
        """Give the same loss under other weights, of which some may be zero."""
        other = copy.copy(self)
        other.weights = weights.astype(self.dtype)
        other.total_weight = float(weights.sum(dtype=float))
        return other

    def base_scores(self, pseudo_count: float = 1e-3) -> Floats:
        """Give good constant scores to start from, with so many rows added to each class."""
        totals = self._totals()
        return np.asarray(
            np.log((totals + pseudo_count) / (self.total_weight - totals + pseudo_count))
        )

    def hessian_along(self, point: Point, change: Array) -> float:
        """Give the second derivative in the direction of a change in the scores."""
        return float(np.vdot(point.hessian * change, change))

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

    def _totals(self) -> Floats:
        return np.asarray((self.target * self.weights).sum(axis=1, dtype=np.float64))


class Logistic(Loss):
    """Log loss for two classes; the score is the log-odds of the second."""

    family = _LOGISTIC


class Softmax(Loss):
    """Log loss for several classes; the scores are log-probabilities, up to a constant a row."""

    family = _SOFTMAX

    def base_scores(self, pseudo_count: float = 1e-3) -> Floats:
        """Give the logarithms of the class frequencies."""
        totals = self._totals() + pseudo_count
        return np.asarray(np.log(totals / totals.sum()))

    def hessian_along(self, point: Point, change: Array) -> float:
        """Sum, over the rows, the variance of the change under the row's probabilities."""
        weighted = self.target * self.weights - point.residual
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

    family, link, dtype = _SQUARED, "identity", np.float64

    def __init__(self, target: Array, weights: Floats) -> None:
        super().__init__(target, weights)
        deviations = self.target - self.base_scores()[:, None]
        self._variance = float((deviations**2 @ weights).mean() / self.total_weight) or 1.0

    def at(self, scores: Array) -> Point:
        """Evaluate the loss in double precision, in which a close fit is still measurable."""
        errors = self.target - scores
        residual = errors * self.weights
        hessian = np.broadcast_to(self.weights, errors.shape)
        return Point(scores, float(np.vdot(errors, residual)) / 2, residual, hessian)

    def base_scores(self, pseudo_count: float = 0.0) -> Floats:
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


class Poisson(Loss):
    """Half the Poisson deviance of a target of at least zero; the score is its log mean."""

    family, link = _POISSON, "log"

    def base_scores(self, pseudo_count: float = 0.0) -> Floats:
        """Give the logarithm of the mean."""
        return np.asarray(np.log(np.maximum(self._totals() / self.total_weight, 1e-30)))

    def dispersion(self, point: Point, n_terms: int) -> float:
        """Give Pearson's estimate, since real counts and amounts vary more than Poisson's."""
        squares = (point.residual.astype(float) ** 2 / point.hessian.clip(1e-30)).sum()
        return max(float(squares) / max(1.0, self.total_weight - 1 - n_terms), 1e-6)


def log_loss(target: Array, weights: Floats) -> Loss:
    """Give the logistic loss for one output, and the softmax loss for more."""
    return (Logistic if len(target) == 1 else Softmax)(target, weights)


def n_outputs(n_classes: int) -> int:
    """Give the number of scores that a row needs; a number, with no classes, needs one."""
    return n_classes if n_classes > 2 else 1


def class_outputs(classes: Array, n_classes: int) -> Array:
    """Give the (outputs, rows) flags that are the target for some class codes."""
    return np.asarray(classes == (np.arange(n_classes)[:, None] if n_classes > 2 else [[1]]))


def class_scores(scores: Floats) -> Floats:
    """Turn a last axis of outputs into one of classes, whose softmax is the probabilities."""
    if scores.shape[-1] > 1:
        return scores
    return np.concatenate([np.zeros_like(scores), scores], axis=-1)


def output_scores(scores: Floats) -> Floats:
    """Undo `class_scores`: two classes' scores become the log-odds of the second."""
    return scores[..., 1:] - scores[..., :1] if scores.shape[-1] == 2 else scores


@reordering_kernel
def evaluate(
    family: int,
    scores: Array,
    target: Array,
    weights: Array,
    residual: Array,
    hessian: Array,
    needs_value: bool | np.bool_,
) -> float:
    """Fill the (outputs, rows) weighted `residual` and `hessian`, and give the loss if needed.

    `scores` may have further rows after the ``len(weights)`` that count.
    """
    n_rows, value, one = len(weights), 0.0, np.float32(1)
    if family == _SQUARED:
        for output in range(len(scores)):
            for row in range(n_rows):
                error = target[output, row] - scores[output, row]
                residual[output, row], hessian[output, row] = weights[row] * error, weights[row]
                value += weights[row] * error * error / 2
        return value
    if family == _POISSON:
        for row in range(n_rows):
            score, count = min(scores[0, row], _LARGEST_LOG_MEAN), np.float64(target[0, row])
            mean = np.exp(max(score, -_LARGEST_LOG_MEAN))
            residual[0, row], hessian[0, row] = weights[row] * (count - mean), weights[row] * mean
            value += weights[row] * (mean - count + count * (vector_log(count) - score))
        return value
    if family == _LOGISTIC:
        for row in range(n_rows):
            score = np.float32(scores[0, row])
            small = single_exp(-abs(score))
            likelier = one / (one + small)
            chance = likelier if score > 0 else small * likelier
            residual[0, row] = weights[row] * (target[0, row] - chance)
            hessian[0, row] = weights[row] * small * likelier * likelier
            if needs_value:
                margin = (score if score > 0 else np.float32(0)) - target[0, row] * score
                value += weights[row] * (margin + vector_log(1 + np.float64(small)))
        return value
    top, total = residual[0], residual[1]  # Scratch, until the last pass.
    for row in range(n_rows):
        top[row], total[row] = scores[0, row], 0
    for output in range(1, len(scores)):
        for row in range(n_rows):
            top[row] = scores[output, row] if scores[output, row] > top[row] else top[row]
    for output in range(len(scores)):
        for row in range(n_rows):
            hessian[output, row] = single_exp(np.float32(scores[output, row] - top[row]))
            total[row] += hessian[output, row]
    if needs_value:
        for output in range(len(scores)):
            for row in range(n_rows):
                top[row] -= target[output, row] * scores[output, row]
        for row in range(n_rows):
            value += weights[row] * (top[row] + vector_log(np.float64(total[row])))
    for output in range(len(scores)):
        for row in range(n_rows):
            hessian[output, row] /= total[row]
    for output in range(len(scores)):
        for row in range(n_rows):
            chance = np.float32(hessian[output, row])
            residual[output, row] = weights[row] * (target[output, row] - chance)
            hessian[output, row] = weights[row] * chance * (one - chance)
    return value
