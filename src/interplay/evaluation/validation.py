"""Held-out scores of a model, beside those of two baselines on the same rows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from interplay.base.estimator import TableEstimator
from interplay.encoding.frame import Frame, take_rows
from interplay.encoding.repeats import are_cases, recurs_by_nature
from interplay.encoding.schema import Schema
from interplay.encoding.targets import Examples, class_codes, merge_classes, read_weights
from interplay.evaluation.baselines import baselines
from interplay.evaluation.metrics import Outcomes, in_classes, regression_scores
from interplay.evaluation.splits import Split, group_folds, latest_rows, random_folds
from interplay.runtime.arrays import Array, Booleans, Floats, TableLike, VectorLike
from interplay.runtime.errors import check_integer, require
from interplay.runtime.progress import Progress


@dataclass(frozen=True)
class Evaluation:
    """Held-out scores.

    Attributes
    ----------
    scores : dict
        From each model's name to its scores by name, the model under test first. A classifier has
        log_loss, accuracy, auc and calibration_error; a regressor has rmse, mae and r2.
    split : str
        How the rows were held out, in words.
    """

    scores: dict[str, dict[str, float | None]]
    split: str

    @property
    def lost_to(self) -> list[str]:
        """The baselines whose log loss, or RMSE, is lower than the model's."""
        losses = {name: next(iter(own.values())) or 0.0 for name, own in self.scores.items()}
        return [name for name, loss in losses.items() if loss < next(iter(losses.values()))]


def evaluate(
    estimator: Any,
    X: TableLike,
    y: VectorLike,
    *,
    folds: int = 5,
    time: VectorLike = None,
    groups: VectorLike = None,
    sample_weight: VectorLike = None,
    random_state: Any = 0,
) -> Evaluation:
    """Score an estimator on held-out rows, beside the base rate and logistic regression.

    For a regressor, the baselines are the mean and ridge regression. Everything is learned
    within the training rows of each split: types, categories, bins and scaling too.

    Parameters
    ----------
    folds : int
        The folds of cross-validation, which are stratified by class.
    time : one date or number a row, optional
        Test instead on the latest rows, about 1 / `folds` of them, and train on the earlier ones.
    groups : one label a row, optional
        Keep the rows of each group, such as a patient, within one fold.
    sample_weight : one number a row, optional
        A row is held out with all its weight. In a table of counts, where the same cells recur,
        each count is dealt out over the folds instead.

    Examples
    --------
    >>> from interplay import AnDEClassifier
    >>> X = np.random.default_rng(0).integers(0, 2, (400, 4))
    >>> result = evaluate(AnDEClassifier(), X, X[:, 0] ^ X[:, 1])
    >>> result.scores["AnDEClassifier"]["accuracy"], result.lost_to
    (1.0, [])
    """
    check_integer("folds", folds, 2)
    require(time is None or groups is None, "Split by time or by group, not by both.")
    examples = Examples.read(X, y).undeclared()
    frame, for_classes = examples.frame, is_classifier(estimator)
    require(
        not for_classes or hasattr(estimator, "predict_proba"),
        f"{type(estimator).__name__} gives no probabilities; wrap it in CalibratedClassifierCV.",
    )
    weights = read_weights(sample_weight, frame.shape[0])
    classes = merge_classes(examples.labels().met()) if for_classes else ()
    truth = class_codes(examples.labels(), classes) if for_classes else examples.numbers()
    target = _Target(truth, classes, weights)
    splits, description = _split(
        frame, target, folds, time, groups, check_random_state(random_state)
    )
    target.check_learnable(splits)
    rows = frame if isinstance(estimator, TableEstimator) else X
    entrants = {type(estimator).__name__: (estimator, rows)}
    entrants |= {name: (model, frame) for name, model in baselines(for_classes).items()}
    with Progress("evaluating", len(entrants) * len(splits)) as progress:
        scores = {
            name: target.score(*entrant, splits, progress.advance)
            for name, entrant in entrants.items()
        }
    return Evaluation(scores, description)


def _split(
    frame: Frame,
    target: "_Target",
    folds: int,
    time: VectorLike,
    groups: VectorLike,
    rng: np.random.RandomState,
) -> tuple[list[Split], str]:
    n_rows = frame.shape[0]
    weights = np.ones(n_rows) if target.weights is None else target.weights
    for name, cells in (("time", time), ("groups", groups)):
        require(cells is None or len(cells) == n_rows, f"{name} needs one value for each row.")
    if time is not None:
        split = latest_rows(time, weights, 1 / folds)
        earlier, later = np.count_nonzero([split.trained, split.tested], axis=1)
        return [split], f"trained on the earliest {earlier:,} rows, tested on {later:,}"
    if groups is not None:
        splits, kept = group_folds(groups, weights, folds), ", each group within one fold"
    else:
        strata = target.truth if target.classes else np.zeros(n_rows, int)
        are_counts = _are_counts(frame, target, weights)
        splits, kept = random_folds(strata, weights, are_counts, folds, rng), ""
    return splits, f"{len(splits)}-fold cross-validation of {n_rows:,} rows{kept}"


def _are_counts(frame: Frame, target: "_Target", weights: Floats) -> Booleans:
    """Flag the weights that count separate cases, as those of a frequency table do."""
    could_be = (weights > 1) & (weights < 2**53) & (weights % 1 == 0).all()
    if could_be.any():
        schema = Schema.infer(frame, max_bins=128)
        judge = are_cases if target.classes else recurs_by_nature
        could_be &= judge(schema, schema.encode(frame), target.truth, weights)
    return np.asarray(could_be)


@dataclass(frozen=True)
class _Target:
    """Class codes and their labels, or numbers and no labels."""

    truth: Array
    classes: tuple[Any, ...]
    weights: Floats | None

    def check_learnable(self, splits: list[Split]) -> None:
        require(
            all(split.trained.any() for split in splits) and any(s.tested.any() for s in splits),
            "Every row to train on, or every row to test on, has a weight of zero.",
        )
        require(
            not self.classes or all(np.ptp(self.truth[split.trained > 0]) for split in splits),
            "The training rows of one split hold a single class, so there is nothing to learn. "
            "Is the target tied to the time or the group, or is a class too rare?",
        )

    def score(
        self, estimator: Any, X: TableLike, splits: list[Split], advance: Callable[[], None]
    ) -> dict[str, float | None]:
        """Score the held-out predictions of all splits together, but average their AUCs."""
        folds = []
        for split in splits:
            if len(test := np.flatnonzero(split.tested)):
                with warnings.catch_warnings():
                    # A held-out fold is bound to have categories of its own.
                    warnings.filterwarnings("ignore", "Values not seen in training")
                    warnings.filterwarnings("ignore", category=ConvergenceWarning)
                    predicted = self._predict(estimator, X, split.trained, test)
                folds.append((self.truth[test], predicted, split.tested[test]))
            advance()
        truth, pooled, weights = map(np.concatenate, zip(*folds, strict=True))
        if not self.classes:
            return regression_scores(truth, pooled, weights)
        scores = Outcomes(truth, pooled, weights).scores()
        # Pooled ranks would compare one fold's model with another's, and so stray from chance.
        areas = [(Outcomes(*fold).auc(), fold[2].sum()) for fold in folds]
        if known := [pair for pair in areas if pair[0] is not None]:
            values, sizes = np.array(known).T
            scores["auc"] = float(np.average(values, weights=sizes))
        return scores

    def _predict(self, estimator: Any, X: TableLike, weights: Floats, test: Array) -> Floats:
        train = np.flatnonzero(weights)
        y = np.array(self.classes)[self.truth[train]] if self.classes else self.truth[train]
        step = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
        weighting = {} if self.weights is None else {f"{step}sample_weight": weights[train]}
        model = clone(estimator).fit(take_rows(X, train), y, **weighting)
        if not self.classes:
            return np.asarray(model.predict(take_rows(X, test)))
        return in_classes(model.predict_proba(take_rows(X, test)), model.classes_, self.classes)
