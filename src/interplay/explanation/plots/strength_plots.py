"""Plots of which columns, and which pairs, a model leans on."""

from typing import Any

import numpy as np

from interplay.explanation.plots.canvas import BLUE, finish, heat_map, label
from interplay.explanation.strengths import Strengths

_MOST_LABELS = 12


def columns(ax: Any, found: Strengths, unit: str) -> None:
    """Plot the strongest columns as bars."""
    names = list(found.columns)[:_MOST_LABELS]
    ax.barh(range(len(names)), [found.columns[name] for name in names], color=BLUE)
    label(ax.set_yticks, names)
    ax.invert_yaxis()
    finish(ax, "Strongest columns", f"mean change in {unit}")


def interactions(ax: Any, found: Strengths, unit: str) -> None:
    """Plot the strength of each pair of the strongest columns."""
    names = list(found.columns)[:_MOST_LABELS]
    if found.pairs:
        sizes = np.array([[found.pairs.get((a, b), 0.0) for b in names] for a in names])
        sizes = np.where(np.eye(len(names)), np.nan, sizes + sizes.T)
        ax.figure.colorbar(heat_map(ax, sizes, names, None), ax=ax, shrink=0.8, label=unit)
    else:
        ax.text(0.5, 0.5, "No two columns interact.", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
    finish(ax, "Interactions")
