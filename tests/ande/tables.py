"""Random tables, and their oracles."""

from dataclasses import dataclass

import numpy as np

from interplay import Schema
from interplay.encoding.columns import CategoricalColumn
from tests.oracles.ande import Oracle


@dataclass
class Table:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    sizes: list
    k: int

    @classmethod
    def random(cls, seed, n_rows=25, n_columns=5, weighted=None):
        """Skewed columns, some constant, some with gaps, and one that follows from another."""
        rng = np.random.default_rng(seed)
        sizes, k = rng.integers(1, 5, n_columns), int(rng.choice([2, 3, 5]))
        X = np.floor(rng.random((n_rows, n_columns)) ** 2 * sizes)
        X[:, -1] = np.minimum(X[:, 0], sizes[-1] - 1)
        y = np.where(rng.random(n_rows) < 0.5, X[:, 1] % k, rng.integers(0, k, n_rows)).astype(int)
        X[rng.random(X.shape) < rng.choice([0, 0.05, 0.3], n_columns)] = np.nan
        kinds = [None, rng.integers(1, 4, n_rows), rng.integers(1, 16, n_rows) / 8]
        return cls(X, y, kinds[rng.integers(3) if weighted is None else weighted], list(sizes), k)

    @property
    def schema(self):
        columns = [CategoricalColumn(f"x{j}", tuple(range(v))) for j, v in enumerate(self.sizes)]
        return Schema(tuple(columns), tuple(range(self.k)), named=False)

    @property
    def rows(self):
        return [tuple(None if np.isnan(cell) else int(cell) for cell in row) for row in self.X]

    def part(self, rows):
        return self.X[rows], self.y[rows], None if self.weights is None else self.weights[rows]

    def oracle(self, **settings):
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return Oracle(self.rows, list(self.y), list(weights), self.sizes, self.k, **settings)
