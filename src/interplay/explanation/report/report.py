"""How a model does on a labelled table, as figures, plots and one self-contained page."""

import os
from dataclasses import replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from interplay.encoding.targets import Examples, read_weights
from interplay.evaluation.costs import Costs
from interplay.evaluation.shift import Drift, DriftTracker
from interplay.explanation.bands import Band, Residuals
from interplay.explanation.decomposition import probe_curve
from interplay.explanation.effects import Effects, effects_on
from interplay.explanation.plots import score_plots, shape_plots, strength_plots
from interplay.explanation.plots.canvas import draw
from interplay.explanation.report.comparisons import Segments, against_baselines
from interplay.explanation.report.page import render
from interplay.explanation.report.performance import (
    USUAL_COVERAGE,
    Classified,
    Estimated,
    Performance,
)
from interplay.explanation.scales import Scale
from interplay.explanation.strengths import Strengths, strengths_on
from interplay.explanation.views import view_of
from interplay.runtime.arrays import TableLike, VectorLike
from interplay.runtime.atomic import replacing
from interplay.runtime.errors import InputError, require
from interplay.runtime.tabular import Table
from interplay.tables.names import match_names

_MOST_PLOTTED_ROWS = 2000


class Report:
    """A fitted model's scores and workings on labelled rows.

    Each `plot_` method draws on the matplotlib axis given, or on a new one, and returns it. Scores
    use every row; effects, strengths and baselines use a seeded sample. A notebook shows the page.

    Parameters
    ----------
    model : a fitted default, AnDE, TAN or spectral model, or a pipeline that ends in one
    positive : label, optional
        The class to plot. By default, the rarest in `y`.
    costs : dict, optional
        From ``(true, predicted)`` to a cost, as for `interplay.evaluation.decide`.
    by : a column's name or one value a row, optional
        Also score each segment of the rows: each category, or each fifth of a number.

    Attributes
    ----------
    scores : dict
        As in `interplay.evaluation.Evaluation`, with the positive class for the rare one.
    positive : label or None
    on_training_data : bool
        Whether every column is spread exactly as it was in training. A part of the training rows
        cannot be recognised, because a model keeps none.
    effects : Effects
    drift : interplay.evaluation.Drift
    baselines, thresholds, coverage, segments
        The page's tables, each with `to_frame`, or None where one does not apply.

    Examples
    --------
    >>> from interplay import AnDEClassifier
    >>> X, y = [["sun"], ["rain"]] * 5, ["go", "stay"] * 5
    >>> report = Report(AnDEClassifier().fit(X, y), X, y)
    >>> report.scores["accuracy"], report.on_training_data
    (1.0, True)
    """

    def __init__(
        self,
        model: Any,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike = None,
        *,
        positive: Any = None,
        costs: Costs | None = None,
        by: Any = None,
    ) -> None:
        self._view = view = view_of(model)
        require(
            view.schema.classes or (positive is None and not costs),
            "A positive class and costs are for classes; this model predicts a number.",
        )
        frame = view.fitted.frame(X)
        examples = Examples.read(frame, y, sample_weight)
        self._frame, self._costs = examples.frame, costs or {}
        self._rows = rows = replace(view.encode(examples.frame), weights=examples.weights)
        self._segments = None
        if by is not None:
            weights = read_weights(sample_weight, frame.shape[0])
            self._segments = Segments.of(by, X, np.ones(len(rows)) if weights is None else weights)
        self._performance: Performance
        if view.schema.classes:
            self._performance = Classified.of(view, rows, examples, positive, costs)
            self.positive: Any = self._performance.label
        else:
            self._performance, self.positive = Estimated.of(view, rows, examples), None
        self._scale = Scale.of(view.schema.classes, view.predictor.link, self.positive)
        self.on_training_data = view.was_trained_on(rows)
        self.scores = self._performance.scores()

    @cached_property
    def effects(self) -> Effects:
        """The curves and pair tables, of the positive class."""
        return effects_on(self._view, self._scale, self._rows, known=self._strengths)

    @cached_property
    def drift(self) -> Drift:
        """How these rows differ from those of training."""
        tracker = DriftTracker(self._view.predictor.monitor)
        tracker.add(self._frame)
        return tracker.result()

    @cached_property
    def baselines(self) -> Table:
        """The model's scores beside those of a constant and a linear model."""
        name = type(self._view.fitted.model).__name__
        return against_baselines(name, self._performance, self._frame, self._rows.frequencies)

    @cached_property
    def thresholds(self) -> Table | None:
        """What flagging the positive class above each of some chances would catch, and cost."""
        performance = self._performance
        return performance.thresholds() if isinstance(performance, Classified) else None

    @cached_property
    def coverage(self) -> Table | None:
        """How often a regressor's intervals hold the truth."""
        performance = self._performance
        return performance.coverage() if isinstance(performance, Estimated) else None

    @cached_property
    def segments(self) -> Table | None:
        """The scores of each segment of `by`."""
        if self._segments is None:
            return None
        return self._segments.table(self._performance, self._rows.frequencies)

    def plot_reliability(self, ax: Any = None) -> Any:
        """Plot what happened against what was predicted."""
        if isinstance(self._performance, Classified):
            return draw(score_plots.reliability, ax, *self._performance.reliability())
        sample = self._sampled_estimates()
        return draw(score_plots.fit, ax, sample.target, sample.predicted)

    def plot_residuals(self, ax: Any = None) -> Any:
        """Plot a regressor's errors, marking those outside the 90% interval."""
        sample = self._sampled_estimates()
        bounds = sample.bounds.get(USUAL_COVERAGE)
        return draw(score_plots.residuals, ax, sample.target, sample.predicted, bounds)

    def plot_confusion(self, ax: Any = None) -> Any:
        """Plot the confusion matrix of the most probable class."""
        own = self._classified("confusion matrix")
        return draw(score_plots.confusion, ax, own.outcomes.confusion(), own.classes)

    def plot_roc(self, ax: Any = None) -> Any:
        """Plot the positive class's recall against the false alarms, over all thresholds."""
        return draw(score_plots.roc, ax, self._ranking("ROC curve"))

    def plot_precision_recall(self, ax: Any = None) -> Any:
        """Plot the positive class's precision against its recall, over all thresholds."""
        return draw(score_plots.precision_recall, ax, self._ranking("precision-recall curve"))

    def plot_lift(self, ax: Any = None) -> Any:
        """Plot how many times commoner the positive class is among the rows ranked highest."""
        return draw(score_plots.lift, ax, self._ranking("lift curve"))

    def plot_columns(self, ax: Any = None) -> Any:
        """Plot the strongest columns; see `strengths`."""
        return draw(strength_plots.columns, ax, self._strengths, self._unit)

    def plot_interactions(self, ax: Any = None) -> Any:
        """Plot a heat map of the strongest columns' interactions; see `strengths`."""
        return draw(strength_plots.interactions, ax, self._strengths, self._unit)

    def plot_effect(self, column: str, ax: Any = None) -> Any:
        """Plot a column's curve, with the 95% band in which these rows put it."""
        names = self._view.schema.names
        index = names.index(match_names([column], names, "The model")[0])
        curve = self.effects.curves.get(names[index]) or probe_curve(self._view, self._scale, index)
        band = Band.of(curve, self._rows.codes.dense(np.array([index]))[0], self._residuals)
        return draw(shape_plots.curve, ax, curve, band, self._limits)

    def to_frame(self) -> Any:
        """Give the model's scores and the baselines' as a pandas frame."""
        return self.baselines.to_frame()

    def html(self, title: str = "Model report") -> str:
        """Give the whole report as one page, which loads nothing and runs no script."""
        return render(self, title)

    def save(self, path: str | os.PathLike[str], title: str = "Model report") -> None:
        """Write the page. A failure leaves any earlier file as it was."""
        page = self.html(title).encode(errors="backslashreplace")
        with replacing(Path(path)) as file:
            file.write(page)

    def _repr_html_(self) -> str:
        style = "width:100%;height:45rem;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self.html())}"></iframe>'

    @property
    def _unit(self) -> str:
        return "log-odds" if self._view.schema.classes else "the prediction"

    @cached_property
    def _strengths(self) -> Strengths:
        return strengths_on(self._view, self._rows)

    @cached_property
    def _residuals(self) -> Residuals:
        return self._performance.residuals()

    @cached_property
    def _limits(self) -> tuple[float, float]:
        """One scale for all the curves, so that a weak one looks weak."""
        curves = self.effects.curves.values()
        values = np.concatenate([[0], *(curve.values[curve.shares > 0] for curve in curves)])
        return values.min(), values.max()

    def _classified(self, wanted: str) -> Classified:
        if not isinstance(self._performance, Classified):
            raise InputError(f"A regressor has no {wanted}.")
        return self._performance

    def _ranking(self, wanted: str) -> score_plots.Ranking:
        own = self._classified(wanted)
        require(
            own.is_positive.any() and not own.is_positive.all(),
            f"A {wanted} needs rows of the class {own.label!r}, and rows of another.",
        )
        return score_plots.Ranking.of(own.chances, own.is_positive, own.outcomes.weights, own.label)

    def _sampled_estimates(self) -> Estimated:
        if not isinstance(self._performance, Estimated):
            raise InputError("A classifier has no residual plot.")
        order = np.random.default_rng(0).permutation(len(self._rows))
        return self._performance.take(np.sort(order[:_MOST_PLOTTED_ROWS]))
