"""Draw results on a matplotlib axis. Names and values are plain text, never mathtext."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from interplay.runtime.atomic import replacing
from interplay.runtime.display import p_text
from interplay.runtime.extras import import_extra
from interplay.runtime.text import printable

if TYPE_CHECKING:
    from interplay.interactions.results import Cell, Cells, Interaction, InteractionResult

_COLOURS = ("#2b6cb0", "#c05621", "#2f855a", "#805ad5", "#b7791f")
_GREY = "#718096"
_MOST_TICKS = 10
_MOST_ROWS = 27  # All the cells of three genotypes.
_LONGEST_LABEL = 40


def save_figure(result: "InteractionResult", path: Path) -> None:
    """Draw the sets beside the cells of the first, in the format that the name implies."""
    figure = import_extra("matplotlib.figure", "plot").Figure((11, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(2, 3))
    plot_sets(result, left)
    if result.interactions:
        plot_cells(result.interactions[0], right)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)


def plot_sets(result: "InteractionResult", ax: Any) -> Any:
    """Draw a bar for each set, in colour if it is significant family-wise."""
    ax, found = ax or _new_axis(), result.interactions[:_MOST_ROWS]
    lengths = [-math.log10(max(each.p_value, 1e-300)) for each in found]
    colours = [_COLOURS[0] if each.p_adjusted < 0.05 else _GREY for each in found]
    ax.barh(range(len(found)), lengths, color=colours)
    _label_rows(ax, [each.name for each in found])
    return _finish(ax, "Strongest sets", "-log10 p\n(blue: family-wise p under 0.05)")


def plot_cells(interaction: "Interaction", ax: Any) -> Any:
    """Draw a small pair as lines, and any other set as a list of effects."""
    ax, cells = ax or _new_axis(), interaction.cells
    sizes = [len(values) for values in cells.levels]
    is_small_pair = len(sizes) == 2 and min(sizes) <= len(_COLOURS) and max(sizes) <= _MOST_TICKS
    title = f"{_short(interaction.name)}\nfamily-wise p: {p_text(interaction.p_adjusted)}"
    if is_small_pair and len(cells.labels) <= 1:
        across = int(sizes[1] > sizes[0])
        _draw_lines(ax, cells, across)
        note = "dashed: expected with no interaction; bars: 95% interval of the gap"
        return _finish(ax, title, f"{_short(cells.columns[across])}\n{note}", _short(cells.measure))
    _draw_effects(ax, cells)
    return _finish(
        ax, title, f"{_short(cells.measure)}\nbeyond the lower orders, with 95% intervals"
    )


def _draw_lines(ax: Any, cells: "Cells", across: int) -> None:
    ticks, series = cells.levels[across], cells.levels[1 - across]
    lines = []
    for index, (value, colour) in enumerate(zip(series, _COLOURS, strict=False)):
        own = [cell for cell in cells if cell.values[1 - across] == value]
        shift = 0.05 * (index - (len(series) - 1) / 2)  # Keeps the bars apart.
        x = [ticks.index(cell.values[across]) + shift for cell in own]
        ax.plot(x, [cell.expected for cell in own], "--", color=colour, linewidth=1, alpha=0.6)
        lines.append(ax.errorbar(x, [c.mean for c in own], _margins(own), fmt="o-", color=colour))
    if cells.labels:
        ax.set_ylim(np.clip(ax.get_ylim(), -0.02, 1.02))
    ax.set_xticks(range(len(ticks)), list(map(_short, ticks)), parse_math=False)
    legend = ax.legend(
        lines,
        list(map(_short, series)),
        title=_short(cells.columns[1 - across]),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
    )
    for text in legend.get_title(), *legend.get_texts():
        text.set_parse_math(False)


def _draw_effects(ax: Any, cells: "Cells") -> None:
    """Of many cells, show those whose effects are clearest."""
    clarity = np.abs([cell.effect for cell in cells]) / _margins(cells).clip(1e-12)
    shown = [cells[i] for i in np.sort(np.argsort(-clarity, kind="stable")[:_MOST_ROWS])]
    for row, cell in enumerate(shown):
        colour = _GREY if cell.low <= 0 <= cell.high else _COLOURS[cell.effect < 0]
        ax.errorbar(cell.effect, row, xerr=cell.high - cell.effect, fmt="o", color=colour, ms=4)
    ax.axvline(0, color=_GREY, linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)
    names = ["; ".join(cell.values) for cell in shown]
    if len(cells.labels) > 1:
        names = [f"{name}: {cell.label}" for name, cell in zip(names, shown, strict=True)]
    _label_rows(ax, names)
    if len(shown) < len(cells):
        ax.set_ylabel(f"the clearest {len(shown)} of {len(cells):,} cells")


def _margins(cells: Sequence["Cell"]) -> Any:
    return np.array([cell.high - cell.effect for cell in cells])


def _new_axis() -> Any:
    return import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]


def _label_rows(ax: Any, labels: Sequence[str]) -> None:
    ax.set_yticks(range(len(labels)), list(map(_short, labels)), parse_math=False, size=8)
    ax.invert_yaxis()


def _finish(ax: Any, title: str, x_label: str, y_label: str = "") -> Any:
    ax.set_title(title, loc="left", parse_math=False)
    ax.set_xlabel(x_label, parse_math=False)
    if y_label:
        ax.set_ylabel(y_label, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _short(label: str) -> str:
    text = printable(label)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
