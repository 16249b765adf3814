"""Which columns, and which pairs of them, a model leans on most."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from interplay.base.made_up import with_cells
from interplay.combined.usage import likely_columns
from interplay.encoding.rows import Rows
from interplay.explanation.contributions import contrast
from interplay.explanation.views import View, view_of
from interplay.runtime.arrays import Floats, TableLike
from interplay.runtime.progress import Progress
from interplay.runtime.seeds import read_seed
from interplay.runtime.tabular import Table, Tabular

_MAX_COLUMNS = 64
_MAX_PAIRED = 12
_FEWEST_ROWS, _MOST_ROWS = 20, 1000
_WORK = 2e7  # Rows times what one costs to score; there are up to 131 passes.
_NEGLIGIBLE = 1e-5  # Trees are stored in single precision.


@dataclass(frozen=True)
class Strengths(Tabular):
    """Mean changes in a prediction, the largest first; columns and pairs of none are left out.

    The unit is the log-odds of a row's most probable class, or a regressor's target.

    Attributes
    ----------
    columns : dict
        From a name to the change when that cell is taken from another row.
    pairs : dict
        From two names to the change from taking both cells, beyond the sum of taking each. It is
        zero unless the two interact, at whatever order. The 12 strongest columns are paired.
    """

    columns: dict[str, float]
    pairs: dict[tuple[str, str], float]

    def _table(self) -> Table:
        return Table(
            {
                "column": [*self.columns, *(first for first, _ in self.pairs)],
                "column_2": [*(None for _ in self.columns), *(second for _, second in self.pairs)],
                "strength": [*self.columns.values(), *self.pairs.values()],
            }
        )


def strengths(model: Any, X: TableLike = None, *, random_state: Any = 0) -> Strengths:
    """Measure how much each column and each pair moves the predictions, on up to 1,000 rows.

    Without `X`, the rows are drawn from what the model knows of each column's spread. In a wide
    table, only the 64 columns that are likeliest to matter are measured.

    Examples
    --------
    >>> from interplay import SpectralRegressor
    >>> X = np.random.default_rng(0).integers(0, 2, (400, 6))
    >>> found = strengths(SpectralRegressor().fit(X, 9 * X[:, 0] + (X[:, 2] ^ X[:, 4])))
    >>> next(iter(found.columns)), [sorted(pair) for pair in found.pairs]
    ('x0', [['x2', 'x4']])
    """
    view = view_of(model)
    return strengths_on(view, None if X is None else view.read(X), read_seed(random_state))


def strengths_on(view: View, rows: Rows | None, seed: int = 0) -> Strengths:
    """Do as `strengths`, for rows that are already encoded."""
    rng, names = np.random.default_rng(seed), view.schema.names
    size = int(np.clip(_WORK / view.cost, _FEWEST_ROWS, _MOST_ROWS))
    own, donors = (
        view.imagine(size, rng) if rows is None else _draw(rows, size, rng) for _ in range(2)
    )
    scores = view.scores(own)
    slopes = contrast(scores, scores.argmax(axis=1))
    least = _NEGLIGIBLE * (1 if view.schema.classes else scores.std())

    def change(*columns: int) -> Floats:
        progress.advance()
        moved = view.scores(with_cells(view.schema, own, donors, columns)) - scores
        return np.asarray((moved * slopes).sum(axis=1))

    with Progress("measuring") as progress:
        singles = {j: change(j) for j in likely_columns(view.predictor)[:_MAX_COLUMNS].tolist()}
        columns = _ranked(singles, least)
        pairs = combinations(list(columns)[:_MAX_PAIRED], 2)
        joint = _ranked({(i, j): change(i, j) - singles[i] - singles[j] for i, j in pairs}, least)
    return Strengths(
        {names[j]: size for j, size in columns.items()},
        {(names[i], names[j]): size for (i, j), size in joint.items()},
    )


def _draw(rows: Rows, size: int, rng: np.random.Generator) -> Rows:
    chances = rows.frequencies / rows.frequencies.sum()
    return rows.take(rng.choice(len(rows), size, p=chances)).densified()


def _ranked(changes: dict[Any, Floats], least: float) -> dict[Any, float]:
    sizes = {key: float(np.abs(change).mean()) for key, change in changes.items()}
    return {key: sizes[key] for key in sorted(sizes, key=lambda k: -sizes[k]) if sizes[key] > least}
