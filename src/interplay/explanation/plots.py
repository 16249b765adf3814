"""Draw on a matplotlib axis. Names and labels are always plain text, never mathtext."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from interplay.evaluation.metrics import Reliability
from interplay.explanation.strengths import Strengths
from interplay.runtime.arrays import Floats
from interplay.runtime.text import printable

_BLUE, _RED, _GREY = "#2b6cb0", "#c05621", "#718096"
_SERIES = (_BLUE, _RED, "#2f855a", "#805ad5")
_MOST_LABELS = 12
_MOST_CLASSES = 15
_LONGEST_LABEL = 28


def reliability(ax: Any, bins: Reliability, subject: str) -> None:
    """Plot how often predictions came true against how likely they were said to be."""
    ax.plot([0, 1], [0, 1], color=_GREY, linestyle=":", linewidth=1)
    ax.plot(bins.predicted, bins.observed, color=_BLUE, linewidth=1)
    areas = 15 + 250 * bins.weights / bins.weights.sum()
    ax.scatter(bins.predicted, bins.observed, areas, color=_BLUE, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    _finish(ax, "Reliability", f"predicted chance of {_short(subject)}", "observed share")


def fit(ax: Any, truth: Floats, predicted: Floats) -> None:
    """Plot a regressor's predictions against the truth."""
    ax.axline((float(truth.mean()),) * 2, slope=1, color=_GREY, linestyle=":", linewidth=1)
    ax.scatter(predicted, truth, 8, color=_BLUE, alpha=0.4, linewidths=0)
    _finish(ax, "Fit", "predicted", "observed")


def confusion(ax: Any, counts: Floats, classes: Sequence[object]) -> None:
    """Shade each true class's predictions by their share of it; of many, show the commonest."""
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    cells = counts[np.ix_(shown, shown)]
    shades = cells / totals[shown, None].clip(1e-300)
    _heat_map(ax, shades, [classes[y] for y in shown], top=1)
    for (row, column), count in np.ndenumerate(cells):
        if count or len(shown) <= 5:
            ink, size = "white" if shades[row, column] > 0.6 else "black", 10 - len(shown) // 4
            ax.text(column, row, f"{count:,.0f}", ha="center", va="center", color=ink, size=size)
    part = "" if len(shown) == len(classes) else f" ({len(shown)} commonest classes)"
    _finish(ax, f"Confusion{part}", "predicted", "true")


def columns(ax: Any, found: Strengths, unit: str) -> None:
    """Plot the strongest columns as bars."""
    names = list(found.columns)[:_MOST_LABELS]
    ax.barh(range(len(names)), [found.columns[name] for name in names], color=_BLUE)
    _label(ax.set_yticks, names)
    ax.invert_yaxis()
    _finish(ax, "Strongest columns", f"mean change in {unit}")


def interactions(ax: Any, found: Strengths, unit: str) -> None:
    """Plot the strength of each pair of the strongest columns."""
    names = list(found.columns)[:_MOST_LABELS]
    if found.pairs:
        sizes = np.array([[found.pairs.get((a, b), 0.0) for b in names] for a in names])
        sizes = np.where(np.eye(len(names)), np.nan, sizes + sizes.T)
        ax.figure.colorbar(_heat_map(ax, sizes, names, None), ax=ax, shrink=0.8, label=unit)
    else:
        ax.text(0.5, 0.5, "No two columns interact.", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
    _finish(ax, "Interactions")


def effect(
    ax: Any,
    name: str,
    labels: Sequence[str],
    series: Mapping[str, Floats],
    n_ordered: int,
    unit: str,
) -> None:
    """Plot a column's mean contribution by value; a line joins the first `n_ordered` values."""
    places, width = np.arange(len(labels)), 0.8 / len(series)
    lines = []
    for turn, (means, colour) in enumerate(zip(series.values(), _SERIES, strict=False)):
        if n_ordered:
            lines += ax.plot(places[:n_ordered], means[:n_ordered], ".-", color=colour)
            ax.plot(places[n_ordered:], means[n_ordered:], "s", color=colour)
        else:
            fill = colour if len(series) > 1 else np.where(means > 0, _RED, _BLUE)
            lines.append(ax.barh(places - 0.4 + width * (turn + 0.5), means, width, color=fill))
    if len(series) > 1:
        for text in ax.legend(lines, [_short(label) for label in series], fontsize=7).get_texts():
            text.set_parse_math(False)
    if n_ordered:
        ax.axhline(0, color=_GREY, linewidth=0.8)
        _label(ax.set_xticks, labels, rotation=45, ha="right", rotation_mode="anchor", size=8)
        _finish(ax, _short(name), "", unit)
    else:
        ax.axvline(0, color=_GREY, linewidth=0.8)
        _label(ax.set_yticks, labels, size=8)
        ax.invert_yaxis()
        _finish(ax, _short(name), unit)


def _heat_map(ax: Any, cells: Floats, labels: Sequence[object], top: float | None) -> Any:
    image = ax.imshow(cells, cmap="Blues", vmin=0, vmax=top, interpolation="nearest")
    _label(ax.set_xticks, labels, rotation=45, ha="right", rotation_mode="anchor")
    _label(ax.set_yticks, labels)
    return image


def _label(set_ticks: Any, labels: Sequence[object], **style: Any) -> None:
    set_ticks(range(len(labels)), [_short(label) for label in labels], parse_math=False, **style)


def _finish(ax: Any, title: str, x_label: str = "", y_label: str = "") -> None:
    ax.set_title(title, loc="left", fontweight="bold", parse_math=False)
    ax.set_xlabel(printable(x_label), parse_math=False)
    ax.set_ylabel(printable(y_label), parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)


def _short(label: object) -> str:
    text = printable(label)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
