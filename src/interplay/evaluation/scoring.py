"""Fit an estimator to each split, and score its held-out predictions."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from interplay.encoding.dependence.units import Units
from interplay.encoding.frame import take_rows
from interplay.evaluation.baselines import Linear
from interplay.evaluation.metrics import Outcomes, in_classes, regression_scores
from interplay.evaluation.splits import Split, number_cases
from interplay.runtime.arrays import Array, Floats, Integers, TableLike
from interplay.runtime.errors import InterplayWarning, require

Scores: TypeAlias = dict[str, float | None]
# Some held-out rows: their truth, their predictions and their weights.
_Part: TypeAlias = tuple[Array, Floats, Floats]

_PARTS_OF_ONE_SPLIT = 5
# Pooled ranks would compare one fold's model with another's, and so stray from chance.
_AVERAGED = ("auc", "average_precision")
# A held-out fold is bound to differ, and what holds for the whole table is said once, beforehand.
_SAID_ELSEWHERE = (
    r"(Values|Numbers) not seen|These rows differ|.*(near-copies|like a group|possible leak)"
)


@dataclass(frozen=True)
class Trial:
    """All that is known of the rows but their cells.

    `truth` is codes of the `classes`, or numbers if there are none. `groups` are as declared.
    """

    truth: Array
    classes: tuple[Any, ...]
    weights: Floats | None
    groups: Integers | None
    units: Units

    @property
    def rare_class(self) -> int:
        """The code of the class that has least weight; of two that tie, the second."""
        totals = np.bincount(self.truth, self.weights)
        return int(np.flatnonzero(totals == totals[totals > 0].min())[-1])

    def check_learnable(self, splits: list[Split]) -> None:
        """Refuse splits that leave nothing to learn from, or nothing to test on."""
        require(
            all(split.trained.any() for split in splits) and any(s.tested.any() for s in splits),
            "Every row to train on, or every row to test on, has a weight of zero.",
        )
        require(
            not self.classes or all(np.ptp(self.truth[split.trained > 0]) for split in splits),
            "The training rows of one split hold a single class, so there is nothing to learn. "
            "Is the target tied to the time or the group, or is a class too rare?",
        )

    def run(
        self, estimator: Any, X: TableLike, splits: list[Split], advance: Callable[[], None]
    ) -> tuple[Scores, Scores]:
        """Give the scores of all held-out predictions together, and their standard errors."""
        parts: list[_Part] = []
        for split in splits:
            if len(test := np.flatnonzero(split.tested)):
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", _SAID_ELSEWHERE, InterplayWarning)
                    warnings.filterwarnings("ignore", category=ConvergenceWarning)
                    predicted = self._predict(estimator, X, split.trained, test)
                parts.append((self.truth[test], predicted, split.tested[test]))
            advance()
        truth, predicted, weights = map(np.concatenate, zip(*parts, strict=True))
        scores, by_part = self._scores((truth, predicted, weights)), list(map(self._scores, parts))
        for name in scores.keys() & _AVERAGED:
            scores[name] = _mean([own[name] for own in by_part], [own[2].sum() for own in parts])
        if len(splits) == 1:
            fifths = number_cases(self.units.take(test), weights)[0] % _PARTS_OF_ONE_SPLIT
            masks = (fifths == fifth for fifth in np.unique(fifths))
            by_part = [self._scores((truth[own], predicted[own], weights[own])) for own in masks]
        return scores, {name: _standard_error([own[name] for own in by_part]) for name in scores}

    def _scores(self, part: _Part) -> Scores:
        if not self.classes:
            return regression_scores(*part)
        outcomes, rare = Outcomes(*part), self.rare_class
        return outcomes.scores() | {
            "average_precision": outcomes.average_precision(rare),
            "recall": outcomes.recall(rare),
        }

    def _predict(self, estimator: Any, X: TableLike, weights: Floats, test: Array) -> Floats:
        train = np.flatnonzero(weights)
        y = np.array(self.classes)[self.truth[train]] if self.classes else self.truth[train]
        step, last = estimator.steps[-1] if isinstance(estimator, Pipeline) else ("", estimator)
        extras: dict[str, Any] = {} if self.weights is None else {"sample_weight": weights[train]}
        if isinstance(last, Linear):
            extras["units"] = self.units.take(train)
        elif (
            self.groups is not None
            and np.ptp(self.groups[train])
            and has_fit_parameter(last, "groups")
        ):
            extras["groups"] = self.groups[train]
        extras = {f"{step}__{name}" if step else name: value for name, value in extras.items()}
        model = clone(estimator).fit(take_rows(X, train), y, **extras)
        if not self.classes:
            return np.asarray(model.predict(take_rows(X, test)))
        return in_classes(model.predict_proba(take_rows(X, test)), model.classes_, self.classes)


def _mean(values: list[float | None], weights: list[float]) -> float | None:
    known = np.array([pair for pair in zip(values, weights, strict=True) if pair[0] is not None])
    return float(np.average(known[:, 0], weights=known[:, 1])) if len(known) else None


def _standard_error(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.std(known, ddof=1) / np.sqrt(len(known))) if len(known) > 1 else None
