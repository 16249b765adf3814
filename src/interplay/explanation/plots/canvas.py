"""Axes to draw on, and the colours and lettering that all the plots share."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from interplay.runtime.arrays import Floats
from interplay.runtime.extras import import_extra
from interplay.runtime.text import printable

Drawing: TypeAlias = Callable[[Any], Any]  # It draws on the axis that it is given.

BLUE, RED, GREY, PALE = "#2b6cb0", "#c05621", "#718096", "#d5dce5"
SERIES = (BLUE, RED, "#2f855a", "#805ad5")
SLANTED = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_LONGEST_LABEL = 28
_GRID_WIDTH = 3


def draw(plot: Callable[..., None], ax: Any, *data: Any) -> Any:
    """Plot on an axis, or on a new one, and return it."""
    if ax is None:
        ax = import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    plot(ax, *data)
    return ax


def grid(drawings: Sequence[Drawing]) -> Any:
    """Give a new figure with an axis for each drawing."""
    width = min(len(drawings), _GRID_WIDTH) or 1
    height = -(-len(drawings) // width) or 1
    pyplot = import_extra("matplotlib.pyplot", "plot")
    figure = pyplot.figure(figsize=(4.2 * width, 3.2 * height), layout="constrained")
    for place, drawing in enumerate(drawings, 1):
        drawing(figure.add_subplot(height, width, place))
    return figure


def as_address(drawing: Drawing, inches: tuple[float, float]) -> str:
    """Draw as an SVG address. An image runs no script, and its text is in the browser's fonts."""
    style = {"svg.fonttype": "none", "svg.hashsalt": "interplay", "font.size": 9}
    with import_extra("matplotlib", "plot").rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = import_extra("matplotlib.figure", "plot").Figure(inches, layout="constrained")
        drawing(figure.subplots())
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def label(set_ticks: Any, labels: Sequence[object], places: Any = None, **style: Any) -> None:
    """Label an axis, by default at 0, 1, 2 and so on."""
    places = range(len(labels)) if places is None else places
    set_ticks(places, [short(text) for text in labels], parse_math=False, **style)


def heat_map(ax: Any, cells: Floats, labels: Sequence[object], top: float | None) -> Any:
    """Shade a square table from zero up."""
    mesh = ax.pcolormesh(*[range(len(labels))] * 2, cells, cmap="Blues", vmin=0, vmax=top)
    label(ax.set_xticks, labels, size=8, **SLANTED)
    label(ax.set_yticks, labels, size=8)
    ax.set(xlim=(-0.5, len(labels) - 0.5), ylim=(len(labels) - 0.5, -0.5))
    return mesh


def legend(ax: Any, lines: Sequence[Any], labels: Sequence[object]) -> None:
    """Name some lines."""
    for text in ax.legend(lines, [short(text) for text in labels], fontsize=7).get_texts():
        text.set_parse_math(False)


def finish(ax: Any, title: str, x_label: str = "", y_label: str = "") -> None:
    """Add the title and the axes' names."""
    ax.set_title(short(title, 32), loc="left", fontweight="bold", size=10, parse_math=False)
    ax.set_xlabel(short(x_label, 48), parse_math=False)
    ax.set_ylabel(short(y_label, 36), parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)


def short(value: object, longest: int = _LONGEST_LABEL) -> str:
    """Cut a label in the middle, since long names tend to differ at their ends."""
    text = printable(value)
    return text if len(text) <= longest else f"{text[: longest - 9]}…{text[-8:]}"
