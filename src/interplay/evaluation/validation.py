"""Held-out scores of a model, beside those of two baselines on the same rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from interplay.base.estimator import TableEstimator
from interplay.encoding.dependence.units import find_units
from interplay.encoding.inference import typed_frame
from interplay.encoding.leaks import warn_of_leaks
from interplay.encoding.targets import Examples, class_codes, merge_classes, read_weights
from interplay.evaluation.baselines import baselines
from interplay.evaluation.metrics import SCORE_FORMATS
from interplay.evaluation.scoring import Scores, Trial
from interplay.evaluation.splits import Split, group_folds, latest_rows, random_folds
from interplay.runtime.arrays import TableLike, VectorLike
from interplay.runtime.errors import check_integer, require
from interplay.runtime.progress import Progress
from interplay.runtime.tabular import Table, Tabular


@dataclass(frozen=True)
class Evaluation(Tabular):
    """Held-out scores.

    Attributes
    ----------
    scores : dict
        From each model's name to its scores by name, the model under test first. A classifier has
        log_loss, accuracy, auc, calibration_error, and the average_precision and recall of its
        `rare_class`; a regressor has rmse, mae and r2.
    split : str
        How the rows were held out, in words.
    spreads : dict
        Laid out as `scores`: each one's standard error, from how it varies over the folds.
    rare_class : label or None
        The class with the fewest rows.
    """

    scores: dict[str, Scores]
    split: str
    spreads: dict[str, Scores] = field(default_factory=dict)
    rare_class: Any = None

    @property
    def lost_to(self) -> list[str]:
        """The baselines whose log loss, or RMSE, is lower than the model's."""
        losses = {name: next(iter(own.values())) or 0.0 for name, own in self.scores.items()}
        return [name for name, loss in losses.items() if loss < next(iter(losses.values()))]

    def _table(self) -> Table:
        lines = [{"model": name, **own} for name, own in self.scores.items()]
        formats = {name: style for name, (_, style) in SCORE_FORMATS.items()}
        return Table.of_lines(lines, formats, [f"{self.split[0].upper()}{self.split[1:]}."])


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
    within the training rows of each split: types, categories, bins, scaling and the baselines'
    ridge too.

    Parameters
    ----------
    folds : int
        The folds of cross-validation, which are stratified by class.
    time : one date or number a row, optional
        Test instead on the latest rows, about 1 / `folds` of them, and train on the earlier ones.
    groups : one label a row, optional
        Keep the rows of each group, such as a patient, within one fold, and pass the groups to an
        estimator that takes them. Without any, copies and near-copies are held out together.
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
    examples = Examples.read(X, y, groups=groups).undeclared()
    frame, for_classes = examples.frame, is_classifier(estimator)
    require(
        not for_classes or hasattr(estimator, "predict_proba"),
        f"{type(estimator).__name__} gives no probabilities; wrap it in CalibratedClassifierCV.",
    )
    trial = _prepare(
        replace(examples, weights=read_weights(sample_weight, frame.shape[0])), for_classes
    )
    splits, description = _split(trial, folds, time, check_random_state(random_state))
    trial.check_learnable(splits)
    rows = frame if isinstance(estimator, TableEstimator) else X
    entrants = {type(estimator).__name__: (estimator, rows)}
    entrants |= {name: (model, frame) for name, model in baselines(for_classes).items()}
    scores, spreads = {}, {}
    with Progress("evaluating", len(entrants) * len(splits)) as progress:
        for name, entrant in entrants.items():
            scores[name], spreads[name] = trial.run(*entrant, splits, progress.advance)
    rare_class = trial.classes[trial.rare_class] if for_classes else None
    return Evaluation(scores, description, spreads, rare_class)


def _prepare(examples: Examples, for_classes: bool) -> Trial:
    """Read the target, and look for what would flatter any model."""
    classes = merge_classes(examples.labels().met()) if for_classes else ()
    truth = class_codes(examples.labels(), classes) if for_classes else examples.numbers()
    examples = replace(examples, frame=typed_frame(examples.frame, "auto"))
    examples = examples if for_classes else examples.as_quantity()
    units = find_units(examples)
    warn_of_leaks(examples, units)
    return Trial(truth, classes, examples.weights, examples.groups, units)


def _split(
    trial: Trial, folds: int, time: VectorLike, rng: np.random.RandomState
) -> tuple[list[Split], str]:
    n_rows = len(trial.truth)
    weights = np.ones(n_rows) if trial.weights is None else trial.weights
    if time is not None:
        require(len(time) == n_rows, "time needs one value for each row.")
        split = latest_rows(time, weights, 1 / folds)
        earlier, later = np.count_nonzero([split.trained, split.tested], axis=1)
        return [split], f"trained on the earliest {earlier:,} rows, tested on {later:,}"
    if trial.groups is not None:
        splits, kept = group_folds(trial.groups, weights, folds), ", each group within one fold"
    else:
        strata = trial.truth if trial.classes else np.zeros(n_rows, int)
        splits = random_folds(strata, weights, trial.units, folds, rng)
        kept = ", copies within one fold" if trial.units.count < 0.99 * n_rows else ""
    return splits, f"{len(splits)}-fold cross-validation of {n_rows:,} rows{kept}"
