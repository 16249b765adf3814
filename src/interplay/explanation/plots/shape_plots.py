"""Plots of a column's curve and of a pair's table."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from interplay.encoding.columns import NumericColumn
from interplay.explanation.levels import Levels
from interplay.explanation.plots.canvas import (
    BLUE,
    GREY,
    PALE,
    RED,
    SERIES,
    SLANTED,
    finish,
    label,
    legend,
    short,
)
from interplay.runtime.arrays import Floats, Integers

if TYPE_CHECKING:
    from interplay.explanation.bands import Band
    from interplay.explanation.shapes import Curve, PairTable

_MOST_CATEGORIES = 14
_MOST_TICKS, _MOST_CELL_TICKS = 5, 8
_LEAST_TICK_GAP = 0.1  # Of the axis; closer labels overlap.
_DENSITY_BARS, _DENSITY_HEIGHT = 32, 0.18
_LONG_TAIL = 10  # A range of so many times the quartiles' is squeezed, so that the bulk shows.
_MISSING_PLACE = 1.13  # The bins run from 0 to 1.


def curve(
    ax: Any, shape: "Curve", band: "Band | None" = None, limits: tuple[float, float] | None = None
) -> None:
    """Plot a number as steps and categories as bars; of many classes, those that vary most."""
    [levels], values = shape.axes, shape.values.reshape(len(shape.values), -1)
    outputs = np.sort(np.argsort(-levels.shares @ values**2, kind="stable")[: len(SERIES)])
    low, high = limits or (min(values.min(), 0), max(values.max(), 0))
    low, high = (low, high) if high > low else (-1, 1)
    margin = 0.08 * (high - low)
    if isinstance(levels.column, NumericColumn) and levels.column.edges:
        lines = _steps(ax, levels, levels.column, values[:, outputs], band)
        ax.set_ylim(low - margin - _DENSITY_HEIGHT * (high - low), high + margin)
        finish(ax, shape.title, "", shape.scale.name)
    else:
        lines = _bars(ax, levels, values[:, outputs], band)
        ax.set_xlim(low - margin, high + margin)
        finish(ax, shape.title, shape.scale.name)
    if shape.scale.classes:
        legend(ax, lines, [shape.scale.classes[output] for output in outputs])


def pair(ax: Any, shape: "PairTable", with_curves: bool) -> None:
    """Plot a heat map, with the column that has more levels along the bottom."""
    values, unit = shape.with_curves if with_curves else shape.values, shape.scale.name
    if classes := shape.scale.classes:
        output = np.tensordot(shape.shares, shape.values**2).argmax()
        values, unit = values[:, :, output], f"log score of {classes[output]}"
    side, bottom = shape.axes
    if len(side) > len(bottom):
        side, bottom, values = bottom, side, values.T
    rows, columns = _shown(side), _shown(bottom)
    cells = values[np.ix_(rows, columns)]
    top = np.abs(cells).max() or 1
    mesh = ax.pcolormesh(cells, cmap="RdBu_r", vmin=-top, vmax=top, edgecolors="face", lw=0.3)
    ax.figure.colorbar(mesh, ax=ax).set_label(short(unit, 36), parse_math=False)
    _label_cells(ax.set_xticks, bottom, columns, **SLANTED)
    _label_cells(ax.set_yticks, side, rows)
    title = "With both curves" if with_curves else "The pair's own table"
    finish(ax, title, bottom.column.name, side.column.name)


def _steps(
    ax: Any, levels: Levels, column: NumericColumn, values: Floats, band: "Band | None"
) -> list[Any]:
    n, centres = levels.n_present, column.centres()
    bounds = np.array([centres[0], *column.edges, centres[-1]], float)
    totals = np.append(0, np.cumsum(levels.shares[:n]))
    place_of = _placing(bounds, totals)
    places, has_blanks = place_of(bounds), len(levels) > n and levels.shares[n] > 0
    bars = np.linspace(0, 1, min(n, _DENSITY_BARS) + 1)
    heights = np.diff(np.interp(bars, places, totals))
    tallest = max(heights.max(), levels.shares[n:].sum()) / _DENSITY_HEIGHT
    floor = {"color": PALE, "transform": ax.get_xaxis_transform()}
    ax.stairs(heights / tallest, bars, fill=True, **floor)
    ax.axhline(0, color=GREY, linewidth=0.8)
    spans = np.column_stack([places[:-1], places[1:]])
    ticks, labels = _ticks(ax, column, bounds, place_of)
    if has_blanks:
        spans = np.vstack([spans, _MISSING_PLACE + np.array([-0.025, 0.025])])
        ax.fill_between(spans[n], levels.shares[n] / tallest, linewidth=0, **floor)
        ticks, labels = [*ticks, _MISSING_PLACE], [*labels, "missing"]
    lines = []
    for own, colour in zip(values.T, SERIES, strict=False):
        lines += ax.plot(spans[:n].ravel(), own[:n].repeat(2), color=colour, linewidth=1.5)
        if has_blanks:
            ax.plot(_MISSING_PLACE, own[n], "s", color=colour, markersize=4)
    if band is not None:
        low, high = band.low[: len(spans)].repeat(2), band.high[: len(spans)].repeat(2)
        for part in (slice(2 * n), slice(2 * n, None)):
            ax.fill_between(spans.ravel()[part], low[part], high[part], color=BLUE, alpha=0.2, lw=0)
    label(ax.set_xticks, labels, ticks, size=8, **({} if column.unit == "number" else SLANTED))
    ax.set_xlim(0, spans[-1, 1] + 0.04 * has_blanks)
    return lines


def _placing(bounds: Floats, totals: Floats) -> Callable[[Floats], Floats]:
    """Map values onto 0 to 1: evenly, or by their inverse hyperbolic sine if a tail is long."""
    low, middle, high = np.interp(totals[-1] * np.array([0.25, 0.5, 0.75]), totals, bounds)
    width = high - low or np.ptp(bounds)

    def squeezed(values: Floats) -> Floats:
        has_tail = np.ptp(bounds) > _LONG_TAIL * width
        return np.asarray(np.arcsinh((values - middle) / width) if has_tail else values - middle)

    start, stop = squeezed(bounds[[0, -1]])
    return lambda values: (squeezed(values) - start) / (stop - start)


def _ticks(
    ax: Any, column: NumericColumn, bounds: Floats, place_of: Callable[[Floats], Floats]
) -> tuple[list[float], list[str]]:
    """Pick round numbers, or else the bins' edges, that are well spread along the axis."""
    wanted = np.linspace(0.06, 0.9, _MOST_TICKS)
    if column.unit != "number":
        edges = np.unique(np.abs(place_of(bounds[1:-1]) - wanted[:, None]).argmin(axis=1))
        return place_of(bounds[edges + 1]).tolist(), [column.edge_text(edge) for edge in edges]
    ax.locator_params(axis="x", nbins=_MOST_TICKS)
    values = ax.xaxis.get_major_locator().tick_values(bounds[0], bounds[-1])
    if not np.allclose(np.diff(place_of(values), 2), 0, atol=1e-3):
        near = np.interp(wanted, place_of(bounds), bounds)
        values = np.array([float(f"{value:.2g}") for value in near])
    if all(edge % 0.5 == 0 for edge in column.edges):  # These cuts are between whole numbers.
        values = values.round() + 0.0
    values = np.unique(values[(place_of(values) >= 0) & (place_of(values) <= 0.98)])
    values = values[np.diff(place_of(values), prepend=-1) > _LEAST_TICK_GAP]
    return place_of(values).tolist(), [_number(value) for value in values]


def _number(value: float) -> str:
    return f"{value:,.10g}" if abs(value) >= 1e4 else f"{value:.6g}"


def _bars(ax: Any, levels: Levels, values: Floats, band: "Band | None") -> list[Any]:
    shown, names = _shown(levels), levels.labels()
    places, width = np.arange(len(shown)), 0.7 / values.shape[1]
    bars = []
    for turn, (own, colour) in enumerate(zip(values[shown].T, SERIES, strict=False)):
        fill = colour if values.shape[1] > 1 else np.where(own > 0, RED, BLUE)
        bars.append(
            ax.barh(places - 0.35 + width * (turn + 0.5), own, width, color=fill, alpha=0.8)
        )
    if band is not None:
        ax.hlines(places, band.low[shown], band.high[shown], color="black", linewidth=1)
    beside = {"transform": ax.get_yaxis_transform(), "va": "center", "size": 7, "color": GREY}
    for place, share in enumerate(levels.shares[shown]):
        ax.text(1.01, place, f"{share:.0%}" if share >= 0.01 else "<1%", **beside)
    if hidden := np.count_nonzero(levels.shares) - len(shown):
        ax.text(1.01, len(shown), f"and {hidden:,} rarer", ha="right", **beside)
    ax.axvline(0, color=GREY, linewidth=0.8)
    label(ax.set_yticks, [names[level] for level in shown], size=8)
    ax.set_ylim(len(shown) - 0.4 + bool(hidden), -0.6)
    return bars


def _shown(levels: Levels) -> Integers:
    """List the levels that training showed; of categories, only the commonest."""
    seen = np.argsort(-levels.shares, kind="stable")[: np.count_nonzero(levels.shares)]
    return np.sort(seen if isinstance(levels.column, NumericColumn) else seen[:_MOST_CATEGORIES])


def _label_cells(set_ticks: Any, levels: Levels, shown: Integers, **style: Any) -> None:
    """Name categories at their cells' middles, and a number's cuts between its cells."""
    column = levels.column
    if not isinstance(column, NumericColumn) or len(shown) < 3:
        names = levels.labels(most_named=2)
        texts = [short(names[level], 20) for level in shown]
        label(set_ticks, texts, np.arange(len(shown)) + 0.5, size=8, **style)
        return
    n = np.count_nonzero(shown < levels.n_present)
    places: list[float] = list(range(1, n, -(-n // _MOST_CELL_TICKS) or 1))
    edges = [levels.members[shown[int(place)]][0] - 1 for place in places]
    texts = [column.edge_text(edge) for edge in edges]
    if n < len(shown):
        places, texts = [*places, n + 0.5], [*texts, "missing"]
    label(set_ticks, texts, places, size=8, **style)
