"""How far each cell of a set lies from what the lower orders predict, with an interval."""

from collections.abc import Iterator, Sequence

import numpy as np

from interplay.encoding.columns import Column
from interplay.interactions.models.design import Design, solve
from interplay.interactions.models.nested import NestedModels, Outcome
from interplay.interactions.results import Cell, Cells
from interplay.runtime.arrays import Floats

_Z = 1.959964  # For 95%.


def describe_cells(models: NestedModels, columns: Sequence[Column], target: str) -> Cells:
    """Give each occupied cell, for each outcome in turn."""
    levels = [list(map(column.label, range(column.n_values))) for column in columns]
    values = [
        tuple(levels[axis][code] for axis, code in enumerate(codes))
        for codes in models.cells.T.tolist()
    ]
    names = tuple(column.name for column in columns)
    return Cells(tuple(_cells(models, values)), names, tuple(map(tuple, levels)), target)


def _cells(models: NestedModels, values: Sequence[tuple[str, ...]]) -> Iterator[Cell]:
    design = models.null
    counts = design.cell_sums(models.weights)
    for outcome in models.outcomes():
        means = design.cell_sums(outcome.observed) / counts
        expected = design.cell_sums(outcome.expected) / counts
        margins = _Z * _standard_errors(design, outcome, models.weights) / counts
        numbers = np.column_stack([counts, means, expected, means - expected, margins]).tolist()
        for cell, (count, mean, null, effect, margin) in zip(values, numbers, strict=True):
            yield Cell(
                cell, outcome.label, count, mean, null, effect, effect - margin, effect + margin
            )


def _standard_errors(design: Design, outcome: Outcome, weights: Floats) -> Floats:
    """Give the sandwich error of each cell's sum of residuals from the fitted null model.

    That sum is, to first order, the sum over all rows of the noise times what the null design
    leaves of the cell's indicator.
    """
    shares = weights / design.cell_sums(weights).repeat(design.sizes)
    squares = outcome.squares + outcome.prior * shares
    fitted = solve(design.gram(outcome.information), design.by_cell(outcome.information).T).T
    variances = (
        design.cell_sums(squares)
        - 2 * (fitted * design.by_cell(squares)).sum(axis=1)
        + (fitted @ design.gram(squares) * fitted).sum(axis=1)
    )
    return np.asarray(np.sqrt(variances.clip(0)))
