"""How a model does on a labelled table, as plots and as one self-contained page."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from interplay import __version__
from interplay.encoding.targets import Examples, class_codes, merge_classes
from interplay.evaluation.metrics import (
    SCORE_FORMATS,
    Outcomes,
    format_score,
    in_classes,
    regression_scores,
)
from interplay.explanation import plots
from interplay.explanation.contributions import BLOCK_VALUES, explain_rows
from interplay.explanation.effects import Effect
from interplay.explanation.strengths import Strengths, strengths_on
from interplay.explanation.views import view_of
from interplay.runtime.arrays import Array, Floats, TableLike, VectorLike
from interplay.runtime.atomic import replacing
from interplay.runtime.errors import listing, require, warn
from interplay.runtime.extras import import_extra
from interplay.runtime.text import printable, signed_format
from interplay.tables.names import match_names

_MOST_PLOTTED_ROWS = 2000
_EXPLAINING_WORK = 2e7  # Rows times what one costs to score; each is scored some hundred times.
_MOST_EFFECTS = 6
_MOST_SERIES = 4
_MOST_LISTED = 200


class Report:
    """A fitted model's scores and workings on labelled rows.

    Each `plot_` method draws on the matplotlib axis given, or on a new one, and returns it. Scores
    use every row; effects and strengths use a seeded sample.

    Attributes
    ----------
    scores : dict
        As in `interplay.evaluation.Evaluation`.
    on_training_data : bool
        Whether every column is spread exactly as it was in training. A part of the training rows
        cannot be recognised, because a model keeps none.

    Examples
    --------
    >>> from interplay import AnDEClassifier
    >>> X, y = [["sun"], ["rain"]] * 5, ["go", "stay"] * 5
    >>> report = Report(AnDEClassifier().fit(X, y), X, y)
    >>> report.scores["accuracy"], report.on_training_data
    (1.0, True)
    """

    def __init__(
        self, model: Any, X: TableLike, y: VectorLike, sample_weight: VectorLike = None
    ) -> None:
        self._view = view = view_of(model)
        examples = Examples.read(model._read_frame(X), y, sample_weight)
        self._rows = replace(view.read(examples.frame), weights=examples.weights)
        self.on_training_data = view.was_trained_on(self._rows)
        self._predicted, self._classes = view.scores(self._rows), view.schema.classes
        self._outcomes: Outcomes | None = None
        if self._classes:
            self._outcomes = self._judge(examples)
            self.scores = self._outcomes.scores()
        else:
            self._truth = examples.numbers()
            weights = self._rows.frequencies
            self.scores = regression_scores(self._truth, self._predicted[:, 0], weights)

    def plot_reliability(self, ax: Any = None) -> Any:
        """Plot what happened against what was predicted."""
        if self._outcomes is None:
            rows = self._sample(_MOST_PLOTTED_ROWS)
            return _draw(plots.fit, ax, self._truth[rows], self._predicted[rows, 0])
        subject = self._classes[1] if len(self._classes) == 2 else "the likeliest class"
        return _draw(plots.reliability, ax, self._outcomes.reliability(), str(subject))

    def plot_confusion(self, ax: Any = None) -> Any:
        """Plot the confusion matrix."""
        require(self._outcomes is not None, "A regressor has no confusion matrix.")
        assert self._outcomes is not None
        return _draw(plots.confusion, ax, self._outcomes.confusion(), self._classes)

    def plot_columns(self, ax: Any = None) -> Any:
        """Plot the strongest columns; see `strengths`."""
        return _draw(plots.columns, ax, self._strengths, self._unit)

    def plot_interactions(self, ax: Any = None) -> Any:
        """Plot a heat map of the strongest columns' interactions; see `strengths`."""
        return _draw(plots.interactions, ax, self._strengths, self._unit)

    def plot_effect(self, column: str, ax: Any = None) -> Any:
        """Plot a column's mean contribution by value, for at most the four commonest classes."""
        schema = self._view.schema
        index = schema.names.index(match_names([column], schema.names, "The model")[0])
        codes, values, weights = self._explained
        effect = Effect.of(schema.columns[index], codes[index], values[:, index], weights)
        series, unit = self._series(effect.means)
        name = schema.names[index]
        return _draw(plots.effect, ax, name, effect.labels, series, effect.n_ordered, unit)

    def html(self, title: str = "Model report") -> str:
        """Give the whole report as one page, which loads nothing and runs no script."""
        jinja = import_extra("jinja2", "plot")
        source = files(__package__).joinpath("report.html").read_text("utf-8")
        environment = jinja.Environment(autoescape=True, finalize=_plain, trim_blocks=True)
        view, quality = self._view, {"Reliability": self.plot_reliability}
        if self._classes:
            quality["Confusion matrix"] = self.plot_confusion
        workings = {"Strongest columns": self.plot_columns, "Interactions": self.plot_interactions}
        strongest = list(self._strengths.columns)[:_MOST_EFFECTS]
        effects = {f"Effect of {name}": partial(self.plot_effect, name) for name in strongest}
        page: str = environment.from_string(source).render(
            title=title,
            kind=type(view.model).__name__,
            n_rows=len(self._rows),
            on_training_data=self.on_training_data,
            scores={SCORE_FORMATS[k][0]: format_score(k, v) for k, v in self.scores.items()},
            quality=_pictures(quality, (5.2, 4.2)),
            workings=_pictures(workings, (5.2, 4.4)),
            effects=_pictures(effects, (3.9, 3.2)),
            is_exact=view.is_exact,
            classes=view.schema.classes,
            terms=view.terms,
            intercept=list(getattr(view.model, "intercept_", ())),
            style=signed_format(weight for term in view.terms for weight in term.weights),
            columns=view.schema.columns,
            most_listed=_MOST_LISTED,
            version=__version__,
        )
        return page

    def save(self, path: str | os.PathLike[str], title: str = "Model report") -> None:
        """Write the page. A failure leaves any earlier file as it was."""
        page = self.html(title).encode(errors="backslashreplace")
        with replacing(Path(path)) as file:
            file.write(page)

    def _judge(self, examples: Examples) -> Outcomes:
        labels, own = examples.labels(), self._classes
        self._classes = merge_classes(own, labels.met())
        if new := [repr(label) for label in self._classes if label not in own]:
            warn(f"The model never saw the class {listing(new)}, so those rows count as mistakes.")
        probabilities = in_classes(softmax(self._predicted, axis=1), own, self._classes)
        return Outcomes(class_codes(labels, self._classes), probabilities, self._rows.frequencies)

    @property
    def _unit(self) -> str:
        return "log-odds" if self._classes else "the prediction"

    @cached_property
    def _strengths(self) -> Strengths:
        return strengths_on(self._view, self._rows)

    @cached_property
    def _explained(self) -> tuple[Array, Floats, Floats]:
        """A sample's codes, its (rows, columns, outputs) contributions, and its weights."""
        per_row = len(self._view.schema.columns) * self._predicted.shape[1]
        affordable = min(_EXPLAINING_WORK / self._view.cost, 4 * BLOCK_VALUES / per_row)
        rows = self._rows.take(self._sample(int(np.clip(affordable, 20, _MOST_PLOTTED_ROWS))))
        values = explain_rows(self._view, rows).values
        return rows.codes.dense(), values.reshape(*values.shape[:2], -1), rows.frequencies

    def _sample(self, size: int) -> Array:
        return np.sort(np.random.default_rng(0).permutation(len(self._rows))[:size])

    def _series(self, means: Floats) -> tuple[dict[str, Floats], str]:
        """Pick what to show of (groups, outputs) means, and name its unit."""
        classes = self._view.schema.classes
        if len(classes) < 2:
            return {"": means[:, 0]}, "added to the prediction"
        if len(classes) == 2:
            return {"": 2 * means[:, 1]}, f"log-odds of {classes[1]}"
        expected = softmax(self._predicted, axis=1).sum(axis=0)
        shown = np.sort(np.argsort(-expected, kind="stable")[:_MOST_SERIES])
        return {str(classes[y]): means[:, y] for y in shown}, "added to the class's log score"


def _draw(plot: Callable[..., None], ax: Any, *data: Any) -> Any:
    if ax is None:
        ax = import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    plot(ax, *data)
    return ax


def _pictures(
    drawings: Mapping[str, Callable[[Any], Any]], size: tuple[float, float]
) -> dict[str, str]:
    """Draw each as an SVG address. An image runs no script, and its text is the browser's."""
    matplotlib, addresses = import_extra("matplotlib", "plot"), {}
    style = {"svg.fonttype": "none", "svg.hashsalt": "interplay", "font.size": 9}
    for name, draw in drawings.items():
        with matplotlib.rc_context(style), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = import_extra("matplotlib.figure", "plot").Figure(size, layout="constrained")
            draw(figure.subplots())
            figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
        addresses[name] = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return addresses


def _plain(value: object) -> object:
    """Spell out control characters in plain text; the template's own markup is a subclass."""
    return printable(value) if type(value) is str else value
