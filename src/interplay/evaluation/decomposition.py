"""Split a classifier's error into bias and variance."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin, clone
from sklearn.utils import check_random_state

from interplay.base.estimator import TableClassifier
from interplay.encoding.frame import count_rows, take_rows
from interplay.encoding.targets import as_classes, class_codes, merge_classes, read_target
from interplay.evaluation.metrics import Outcomes, in_classes
from interplay.runtime.arrays import Floats, Integers, TableLike, VectorLike
from interplay.runtime.errors import check_integer, require
from interplay.runtime.progress import Progress
from interplay.runtime.tabular import Table, Tabular


@dataclass(frozen=True)
class BiasVariance(Tabular):
    """Means over the rows and the runs.

    Attributes
    ----------
    bias : float
        The error that every training set shares. It includes the noise in the labels.
    variance : float
        Half the chance that two runs predict different classes for a row.
    error : float
        The 0-1 loss, which is their sum.
    rmse : float
        Of the probabilities; see `rmse`.
    """

    bias: float
    variance: float
    error: float
    rmse: float

    def _table(self) -> Table:
        return Table.of_lines([asdict(self)], {})


def bias_variance(
    estimator: Any, X: TableLike, y: VectorLike, repeats: int = 50, random_state: Any = 0
) -> BiasVariance:
    """Estimate Kohavi and Wolpert's bias and variance by repeated two-fold cross-validation.

    Each run halves the rows at random and predicts each half from the other. Both terms are
    corrected for the finite number of runs. One `random_state` gives every estimator the same
    halves. An estimator without `predict_proba` is taken to be sure of its predictions.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> result = bias_variance(DummyClassifier(), [[0]] * 100, [0] * 90 + [1] * 10, repeats=5)
    >>> result.bias, result.variance
    (0.1, 0.0)
    """
    check_integer("repeats", repeats, 2)
    require(not isinstance(estimator, RegressorMixin), "bias_variance is for classifiers.")
    labels = as_classes(read_target(y, count_rows(X)))
    classes = merge_classes(labels.met())
    truth, rng = class_codes(labels, classes), check_random_state(random_state)
    require(len(truth) > 1, "Two folds need at least two rows.")
    given = np.array(classes)[truth]
    votes, errors = np.zeros((len(truth), len(classes))), []
    with Progress("cross-validating", repeats) as progress:
        for _ in range(repeats):
            halves = [np.sort(half) for half in np.array_split(rng.permutation(len(truth)), 2)]
            probabilities = np.empty_like(votes)
            for train, test in (halves, halves[::-1]):
                model = clone(estimator).fit(take_rows(X, train), given[train])
                predicted, probabilities[test] = _predict(model, take_rows(X, test), classes)
                votes[test, predicted] += 1
            errors.append(Outcomes(truth, probabilities, np.ones(len(truth))).rmse)
            progress.advance()
    error = float(np.mean(repeats - votes[np.arange(len(truth)), truth]) / repeats)
    disagreeing_pairs = (votes * (repeats - votes)).sum(axis=1).mean()
    variance = float(disagreeing_pairs / (2 * repeats * (repeats - 1)))
    return BiasVariance(max(0.0, error - variance), variance, error, float(np.mean(errors)))


def _predict(model: Any, X: TableLike, classes: tuple[Any, ...]) -> tuple[Integers, Floats]:
    if isinstance(model, TableClassifier):  # Ours predict the likeliest class, so one call does.
        probabilities = in_classes(model.predict_proba(X), model.classes_, classes)
        return probabilities.argmax(axis=1), probabilities
    predicted = class_codes(as_classes(read_target(model.predict(X))), classes)
    if hasattr(model, "predict_proba"):
        return predicted, in_classes(model.predict_proba(X), model.classes_, classes)
    return predicted, (predicted[:, None] == np.arange(len(classes))).astype(float)
