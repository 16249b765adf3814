"""Predictions beside the truth, for classes and for numbers, behind one interface."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from interplay.base.predictor import inverse_link
from interplay.encoding.raw import Value
from interplay.encoding.rows import Rows
from interplay.encoding.targets import Examples, class_codes, merge_classes
from interplay.evaluation.costs import Costs, cheapest, cost_matrix
from interplay.evaluation.metrics import Outcomes, Reliability, in_classes, regression_scores
from interplay.explanation.bands import Residuals
from interplay.explanation.report.formats import FORMATS
from interplay.explanation.scales import class_index
from interplay.explanation.views import View
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.errors import listing, warn
from interplay.runtime.tabular import Table

Figures: TypeAlias = dict[str, float | None]

USUAL_COVERAGE = 0.9
_COVERAGES = (0.5, 0.8, USUAL_COVERAGE, 0.95)
_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True)
class Classified:
    """A classifier's outcomes, the index of the class of interest, and (true, predicted) costs."""

    outcomes: Outcomes
    classes: tuple[Value, ...]
    positive: int
    costs: Floats

    @classmethod
    def of(
        cls, view: View, rows: Rows, examples: Examples, positive: Any, costs: Costs | None
    ) -> Self:
        """Score the rows. By default, the positive class is the model's rarest among them."""
        labels, own = examples.labels(), view.schema.classes
        classes = merge_classes(own, labels.met())
        if new := [repr(label) for label in classes if label not in own]:
            warn(f"The model never saw the class {listing(new)}, so those rows count as mistakes.")
        truth = class_codes(labels, classes)
        if positive is None:
            totals = dict(zip(classes, np.bincount(truth, rows.weights, len(classes)), strict=True))
            positive = min(own[::-1], key=lambda label: totals[label] or np.inf)
        index = classes.index(own[class_index(own, positive)])
        matrix = cost_matrix(classes, costs or {})
        chances = in_classes(inverse_link("softmax", view.scores(rows)), own, classes)
        return cls(Outcomes(truth, chances, rows.frequencies), classes, index, matrix)

    @property
    def label(self) -> Value:
        """The positive class."""
        return self.classes[self.positive]

    @property
    def target(self) -> Array:
        """Each row's label."""
        return np.asarray(np.array(self.classes)[self.outcomes.truth])

    @property
    def chances(self) -> Floats:
        """Each row's chance of the positive class."""
        return self.outcomes.probabilities[:, self.positive]

    @property
    def is_positive(self) -> Booleans:
        """Flag the rows of the positive class."""
        return np.asarray(self.outcomes.truth == self.positive)

    def take(self, rows: Array) -> Self:
        """Keep some rows."""
        own = self.outcomes
        kept = Outcomes(own.truth[rows], own.probabilities[rows], own.weights[rows])
        return replace(self, outcomes=kept)

    def scores(self) -> Figures:
        """Give the scores of an evaluation, with the positive class for the rare one."""
        return self.outcomes.scores() | {
            "average_precision": self.outcomes.average_precision(self.positive),
            "recall": self.outcomes.recall(self.positive),
        }

    def segment_figures(self) -> Figures:
        """Give what a reviewer compares between segments."""
        decided = self._decision_figures(cheapest(self.outcomes.probabilities, self.costs))
        return {
            "observed_rate": self._mean(self.is_positive),
            "predicted_rate": self._mean(self.chances),
            "log_loss": self._mean(self.outcomes.log_losses()),
            "auc": self.outcomes.auc(),
        } | {name: decided[name] for name in ("flagged", "recall", "false_alarms", "cost")}

    def residuals(self) -> Residuals:
        """Set the positive class against the rest."""
        variances = self.chances * (1 - self.chances)
        errors = self.is_positive - self.chances
        return Residuals(errors, variances, variances, self.outcomes.weights)

    def reliability(self) -> tuple[Reliability, str]:
        """Judge the chance of the positive one of two classes, or else of the likeliest class."""
        if len(self.classes) != 2:
            return self.outcomes.reliability(), "the likeliest class"
        bins = Reliability.of(self.chances, self.is_positive.astype(float), self.outcomes.weights)
        return bins, str(self.label)

    def thresholds(self) -> Table:
        """Flag the rows above each of some chances, and then decide by least expected cost."""
        expected = self.outcomes.probabilities @ self.costs
        best = expected.argmin(axis=1)
        expected[:, self.positive] = np.inf
        otherwise = expected.argmin(axis=1)
        rules = [(f"chance above {each:.0%}", each) for each in _THRESHOLDS]
        lines: list[Mapping[str, Any]] = [
            {"rule": rule, "threshold": threshold}
            | self._decision_figures(np.where(self.chances > threshold, self.positive, otherwise))
            for rule, threshold in rules
        ]
        even = self._break_even()
        rule = "least expected cost" + ("" if even is None else f": above {even:.1%}")
        lines.append({"rule": rule, "threshold": even} | self._decision_figures(best))
        return Table.of_lines(lines, FORMATS)

    def _break_even(self) -> float | None:
        """Give the chance above which flagging is the cheaper of two decisions."""
        if len(self.classes) != 2:
            return None
        own, other = self.positive, 1 - self.positive
        false_alarm = self.costs[other, own] - self.costs[other, other]
        miss = self.costs[own, other] - self.costs[own, own]
        return float(false_alarm / (false_alarm + miss)) if min(false_alarm, miss) > 0 else None

    def _decision_figures(self, decisions: Integers) -> Figures:
        is_flagged, is_positive = decisions == self.positive, self.is_positive
        precision, rate = self._mean(is_positive, is_flagged), self._mean(is_positive)
        return {
            "flagged": self._mean(is_flagged),
            "precision": precision,
            "recall": self._mean(is_flagged, is_positive),
            "false_alarms": self._mean(is_flagged, ~is_positive),
            "lift": precision / rate if rate and precision is not None else None,
            "cost": self._mean(self.costs[self.outcomes.truth, decisions]),
        }

    def _mean(self, values: Array, among: Booleans | bool = True) -> float | None:
        weights = self.outcomes.weights * among
        return float(np.average(values, weights=weights)) if weights.any() else None


@dataclass(frozen=True)
class Estimated:
    """A regressor's predictions, and their (rows, 2) `bounds` by coverage, if it has any."""

    target: Floats
    predicted: Floats
    weights: Floats
    bounds: Mapping[float, Floats]
    is_log_scale: bool

    @classmethod
    def of(cls, view: View, rows: Rows, examples: Examples) -> Self:
        """Score the rows."""
        predictor, threads = view.predictor, view.threads
        coverages = _COVERAGES if predictor.intervals else ()
        bounds = {each: predictor.predict_interval(rows, each, threads) for each in coverages}
        predicted, is_log_scale = view.scores(rows)[:, 0], predictor.link == "log"
        return cls(examples.numbers(), predicted, rows.frequencies, bounds, is_log_scale)

    def take(self, rows: Array) -> Self:
        """Keep some rows."""
        return replace(
            self,
            target=self.target[rows],
            predicted=self.predicted[rows],
            weights=self.weights[rows],
            bounds={coverage: own[rows] for coverage, own in self.bounds.items()},
        )

    def scores(self) -> Figures:
        """Give the scores of an evaluation."""
        return regression_scores(self.target, self.predicted, self.weights)

    def segment_figures(self) -> Figures:
        """Give what a reviewer compares between segments."""
        figures: Figures = {
            "observed_mean": self._mean(self.target),
            "predicted_mean": self._mean(self.predicted),
            **self.scores(),
        }
        if self.bounds:
            figures["covered"] = self._coverage_figures(USUAL_COVERAGE)["covered"]
        return figures

    def residuals(self) -> Residuals:
        """Under a log link, the loss is Poisson's."""
        errors = self.target - self.predicted
        hessians = self.predicted if self.is_log_scale else np.ones(len(errors))
        return Residuals(errors, hessians, errors**2, self.weights)

    def coverage(self) -> Table | None:
        """Say how often the intervals hold the truth, and on which side they miss it."""
        lines = [{"interval": each} | self._coverage_figures(each) for each in self.bounds]
        return Table.of_lines(lines, FORMATS) if lines else None

    def _coverage_figures(self, coverage: float) -> dict[str, float]:
        low, high = self.bounds[coverage].T
        below, above = self._mean(self.target < low), self._mean(self.target > high)
        width = self._mean(high - low)
        return {"covered": 1 - below - above, "below": below, "above": above, "mean_width": width}

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))


Performance: TypeAlias = Classified | Estimated
