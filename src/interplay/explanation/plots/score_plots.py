"""Plots of predictions against the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.metrics import roc_curve

from interplay.evaluation.metrics import Reliability
from interplay.explanation.plots.canvas import BLUE, GREY, RED, finish, heat_map, legend, short
from interplay.runtime.arrays import Booleans, Floats

_MOST_CLASSES = 15
_MOST_POINTS = 400
_LEAST_FLAGGED = 0.01  # Lift among fewer of the rows is mostly noise.
_CHANCE = {"color": GREY, "linestyle": ":", "linewidth": 1}


@dataclass(frozen=True)
class Ranking:
    """The shares of one class's rows, and of the others, above each of some falling thresholds."""

    recall: Floats
    false_alarms: Floats
    base_rate: float
    label: object

    @classmethod
    def of(cls, chances: Floats, is_positive: Booleans, weights: Floats, label: object) -> Self:
        """Keep as many thresholds as a plot can show, evenly spread along the ROC curve."""
        alarms, recall, _ = roc_curve(
            is_positive, chances, sample_weight=weights, drop_intermediate=False
        )
        along = alarms + recall
        kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _MOST_POINTS)[1:]))
        return cls(recall[kept], alarms[kept], np.average(is_positive, weights=weights), label)

    @property
    def flagged(self) -> Floats:
        """The share of all rows above each threshold."""
        return self.base_rate * self.recall + (1 - self.base_rate) * self.false_alarms


def roc(ax: Any, ranking: Ranking) -> None:
    """Plot recall against false alarms."""
    ax.plot([0, 1], [0, 1], **_CHANCE)
    ax.plot([0, *ranking.false_alarms], [0, *ranking.recall], color=BLUE, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    finish(ax, "ROC", "false alarms", f"recall of {short(ranking.label)}")


def precision_recall(ax: Any, ranking: Ranking) -> None:
    """Plot precision against recall, over the base rate."""
    ax.axhline(ranking.base_rate, **_CHANCE)
    precision = ranking.base_rate * ranking.recall / ranking.flagged
    ax.step([0, *ranking.recall], [precision[0], *precision], color=BLUE, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    finish(ax, "Precision and recall", f"recall of {short(ranking.label)}", "precision")


def lift(ax: Any, ranking: Ranking) -> None:
    """Plot precision, as a multiple of the base rate, against the share of the rows flagged."""
    shown = ranking.flagged >= _LEAST_FLAGGED
    ax.axhline(1, **_CHANCE)
    ax.plot(ranking.flagged[shown], (ranking.recall / ranking.flagged)[shown], color=BLUE)
    ax.set(xlim=(0, 1), ylim=(0, None))
    finish(ax, "Lift", "share of the rows flagged", f"times the rate of {short(ranking.label)}")


def residuals(ax: Any, truth: Floats, predicted: Floats, bounds: Floats | None) -> None:
    """Plot a regressor's errors against its predictions; those beyond their bounds are red."""
    errors, dots = truth - predicted, {"s": 8, "alpha": 0.4, "linewidths": 0}
    is_out = np.zeros(len(truth), bool) if bounds is None else truth != truth.clip(*bounds.T)
    ax.axhline(0, **_CHANCE)
    ax.scatter(predicted[~is_out], errors[~is_out], color=BLUE, **dots)
    if is_out.any():
        outside = ax.scatter(predicted[is_out], errors[is_out], color=RED, **dots)
        legend(ax, [outside], ["outside the 90% interval"])
    finish(ax, "Residuals", "predicted", "observed less predicted")


def reliability(ax: Any, bins: Reliability, subject: str) -> None:
    """Plot how often predictions came true against how likely they were said to be."""
    ax.plot([0, 1], [0, 1], **_CHANCE)
    ax.plot(bins.predicted, bins.observed, color=BLUE, linewidth=1)
    areas = 15 + 250 * bins.weights / bins.weights.sum()
    ax.scatter(bins.predicted, bins.observed, areas, color=BLUE, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    finish(ax, "Reliability", f"predicted chance of {short(subject)}", "observed share")


def fit(ax: Any, truth: Floats, predicted: Floats) -> None:
    """Plot a regressor's predictions against the truth."""
    ax.axline((float(truth.mean()),) * 2, slope=1, **_CHANCE)
    ax.scatter(predicted, truth, 8, color=BLUE, alpha=0.4, linewidths=0)
    finish(ax, "Fit", "predicted", "observed")


def confusion(ax: Any, counts: Floats, classes: Sequence[object]) -> None:
    """Shade each true class's predictions by their share of it; of many, show the commonest."""
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    cells = counts[np.ix_(shown, shown)]
    shades = cells / totals[shown, None].clip(1e-300)
    heat_map(ax, shades, [classes[y] for y in shown], top=1)
    for (row, column), count in np.ndenumerate(cells):
        if count or len(shown) <= 5:
            ink, size = "white" if shades[row, column] > 0.6 else "black", 10 - len(shown) // 4
            ax.text(column, row, f"{count:,.0f}", ha="center", va="center", color=ink, size=size)
    part = "" if len(shown) == len(classes) else f" ({len(shown)} commonest classes)"
    finish(ax, f"Confusion{part}", "predicted", "true")
