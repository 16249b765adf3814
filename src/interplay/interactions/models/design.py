"""A design matrix whose first columns are constant within the cells of a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from interplay.runtime.arrays import Array, Floats, Integers

_DEPENDENT = 1e-9  # A column is redundant if others leave less than this share of its squares.


@dataclass(frozen=True)
class Design:
    """Each row is its cell's row of `table`, then its own column of (columns, rows) `dense`.

    The rows come cell by cell, and `sizes` counts those of each. No cell is empty.
    """

    table: Floats
    sizes: Integers
    dense: Floats

    @classmethod
    def with_intercept(cls, dense: Floats) -> Self:
        """Make a design of one cell."""
        return cls(np.ones((1, 1)), np.array([dense.shape[1]]), dense)

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.table.shape[1] + len(self.dense))

    @cached_property
    def _starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    def times(self, coefficients: Floats) -> Floats:
        """Multiply by a vector with an entry for each column."""
        split = self.table.shape[1]
        product = (self.table @ coefficients[:split]).repeat(self.sizes)
        return product + coefficients[split:] @ self.dense if len(self.dense) else product

    def totals(self, values: Floats) -> Floats:
        """Multiply the transpose by a vector with an entry for each row."""
        return np.concatenate([self.cell_sums(values) @ self.table, self.dense @ values])

    def cell_sums(self, values: Floats) -> Floats:
        """Add up the last axis, which has an entry for each row, within each cell."""
        return np.add.reduceat(values, self._starts, axis=-1)

    def by_cell(self, weights: Floats) -> Floats:
        """Give the (cells, width) weighted sums of the design's rows."""
        sums = self.cell_sums(weights)[:, None] * self.table
        return np.hstack([sums, self.cell_sums(self.dense * weights).T])

    def gram(self, weights: Floats) -> Floats:
        """Give the (width, width) weighted sums of the products of columns."""
        top = (self.table.T * self.cell_sums(weights)) @ self.table
        if not len(self.dense):
            return top
        weighted = self.dense * weights
        corner = self.cell_sums(weighted) @ self.table
        return np.vstack([np.hstack([top, corner.T]), np.hstack([corner, weighted @ self.dense.T])])

    def select(self, columns: Integers) -> Self:
        """Keep some columns, given in rising order."""
        split = self.table.shape[1]
        table, dense = columns[columns < split], columns[columns >= split] - split
        return type(self)(self.table[:, table], self.sizes, self.dense[dense])


def independent_columns(gram: Floats, offered: Integers, given: Integers | None = None) -> Integers:
    """Choose a basis among the offered columns of a Gram matrix, for what the given ones lack."""
    scale = np.sqrt(gram.diagonal().clip(1e-300))
    gram = gram / scale / scale[:, None]
    rest = gram[offered][:, offered]
    if given is not None:
        shared = gram[given][:, offered]
        rest = rest - shared.T @ solve(gram[given][:, given], shared)
    if not len(offered) or rest.diagonal().max() <= _DEPENDENT:
        return offered[:0]
    _, pivots, rank, _ = lapack.dpstrf(rest, tol=_DEPENDENT)
    return np.sort(offered[pivots[:rank] - 1])


def solve(gram: Floats, right: Floats) -> Floats:
    """Solve a symmetric system, taking the shortest answer where it is singular."""
    _, answer, failed = lapack.dposv(gram, right)
    return np.asarray(np.linalg.lstsq(gram, right)[0] if failed else answer, np.float64)


def row_products(first: Array, second: Array) -> Array:
    """Multiply each of some (columns, rows) with each of others, the first's index being slower."""
    return np.multiply(first[:, None], second).reshape(-1, first.shape[1])
