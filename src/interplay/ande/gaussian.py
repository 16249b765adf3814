"""Numeric children as Gaussians, one for each class and context.

A numeric column is a parent through its bins and a child through its value, also in the sets where
it is a parent: every set then gives a density over the same columns, so they can be averaged.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.ande.estimates import Estimates
from interplay.ande.layout import Layout
from interplay.ande.rows import Rows
from interplay.ande.structure import Structure
from interplay.encoding.codes import DenseCodes
from interplay.encoding.columns import NumericColumn
from interplay.encoding.frame import Frame
from interplay.encoding.raw import as_numbers
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.errors import require
from interplay.runtime.jit import kernel
from interplay.runtime.threads import run_tasks
from interplay.runtime.vectors import vector_log


def read_numbers(frame: Frame, schema: Schema) -> Floats:
    """Give the (rows, numeric columns) values, NaN where missing or too large to square.

    Each is measured from its column's middle edge, so that variances survive a large offset.
    """
    numeric = [(j, c) for j, c in enumerate(schema.columns) if isinstance(c, NumericColumn)]
    numbers = np.empty((frame.shape[0], len(numeric)))
    for position, (index, column) in enumerate(numeric):
        values = as_numbers(frame.column(index), column.name, column.unit).values
        exact = values.astype(object) if values.dtype.kind != "f" else values
        numbers[:, position] = exact - _origin(column)
    numbers[~(np.abs(numbers) < 1e100)] = np.nan
    return numbers


def _origin(column: NumericColumn) -> float:
    return column.edges[len(column.edges) // 2] if column.edges else 0


def moment_bytes(structure: Structure, sizes: Integers, n_classes: int, n_numeric: int) -> int:
    """Give the memory that `Moments` would take."""
    n_contexts = np.append(sizes, 1.0)[structure.sets].prod(axis=1).sum()
    return int(n_contexts * 3 * n_classes * n_numeric * 8)


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums of weight times 1, x and x squared, as a (contexts, 3, classes, numeric columns) array.

    The contexts are those of every parent set in turn, each in the order of its count table.
    """

    sums: Floats

    @classmethod
    def of(cls, rows: Rows, layout: Layout, threads: int) -> Self:
        """Sum over a batch of rows."""
        numbers, firsts, weights = rows.numbers, _first_contexts(layout), rows.frequencies
        assert numbers is not None
        sums = np.zeros((firsts[-1], 3, layout.n_classes, numbers.shape[1]))

        def add(parent_set: int) -> None:
            contexts = firsts[parent_set] + _contexts(rows, layout, parent_set)
            _add_moments(contexts, rows.classes, weights, numbers, sums)

        run_tasks(add, range(len(firsts) - 1), threads)
        return cls(sums)

    def moved(self, old: Layout, new: Layout, codes: list[Integers], classes: Integers) -> Self:
        """Rewrite the sums for another layout, given the new code of each old code and class."""
        firsts, places = _first_contexts(new), []
        for first, parents in zip(firsts, old.structure.sets, strict=False):
            contexts = np.zeros(1, np.int64)
            for parent in parents[parents >= 0]:
                contexts = np.add.outer(contexts * new.sizes[parent], codes[parent]).ravel()
            places.append(first + contexts)
        sums = np.zeros((firsts[-1], 3, new.n_classes, self.sums.shape[3]))
        sums[np.ix_(np.concatenate(places), np.arange(3), classes)] = self.sums
        return type(self)(sums)

    def plus(self, other: Self, sign: int = 1) -> Self:
        """Add or subtract sums of the same layout; a cell left without weight is cleared."""
        sums = self.sums + sign * other.sums
        return type(self)(sums * (sums[:, :1] > 1e-12 * self.sums[:, :1]))

    def imagine(self, schema: Schema, codes: Array, rng: np.random.Generator) -> Rows:
        """Give (columns, rows) codes numbers drawn from each column's Gaussian, and rebin them."""
        weight, total, squares = self.sums[0].sum(axis=1)
        mean, square = total / weight.clip(1e-300), squares / weight.clip(1e-300)
        numbers = rng.normal(mean, np.sqrt((square - mean**2).clip(0)), (codes.shape[1], len(mean)))
        numeric = [(j, c) for j, c in enumerate(schema.columns) if isinstance(c, NumericColumn)]
        for (index, column), drawn in zip(numeric, numbers.T, strict=True):
            edges = [edge - _origin(column) for edge in column.edges]
            drawn[codes[index] == column.n_values] = np.nan
            codes[index] = np.where(np.isnan(drawn), column.n_values, np.searchsorted(edges, drawn))
        return Rows(DenseCodes(codes), numbers=numbers)

    def check_shape(self, layout: Layout, n_numeric: int) -> None:
        """Refuse sums that do not belong to these tables."""
        shape = (_first_contexts(layout)[-1], 3, layout.n_classes, n_numeric)
        fits = self.sums.shape == shape and self.sums.dtype == float
        require(fits and np.isfinite(self.sums).all(), "The Gaussian sums do not fit the tables.")


class GaussianChildren:
    """Log densities of the numeric columns.

    A context's Gaussian is shrunk towards its class's by m imagined rows, and a class's towards
    that of all rows, which keeps every variance positive.
    """

    def __init__(
        self, moments: Moments, estimates: Estimates, columns: Integers, in_use: Booleans
    ) -> None:
        self.columns = columns
        self._sums, self._layout, self._in_use = moments.sums, estimates.layout, in_use[columns]
        self._firsts = _first_contexts(estimates.layout)
        self._m, self._skip_codes = float(estimates.smoothing.m), estimates.skip_codes[columns]

    def for_rows(self, rows: Rows) -> Callable[[int], Floats]:
        """Give a function from a parent set to the (rows, classes, columns) log densities."""
        assert rows.numbers is not None
        k = self._layout.n_classes
        is_known = ~np.isnan(rows.numbers) & self._in_use
        is_known &= self._skip_codes != rows.codes.dense(self.columns).T
        numbers, removed = np.where(is_known, rows.numbers, 0), np.zeros((len(rows), k))
        if rows.removed is not None:
            removed[np.arange(len(rows)), rows.classes] = rows.removed
        powers = np.stack([is_known, numbers, numbers**2], axis=1)
        by_class = self._sums[0] - removed[:, None, :, None] * powers[:, :, None, :]
        pooled = by_class.sum(axis=2, keepdims=True)
        has_rows = pooled[:, :1] > 1e-9
        pooled = np.divide(pooled, pooled[:, :1], out=np.zeros_like(pooled), where=has_rows)
        spread = pooled[:, 2, 0] - pooled[:, 1, 0] ** 2
        rounding = 1e-12 * self._sums[0, 2].sum(axis=0) / self._sums[0, 0].sum(axis=0).clip(1)
        is_known &= spread > rounding
        class_priors = (by_class + self._m * pooled) / (by_class[:, :1] + self._m)
        priors = np.ascontiguousarray(np.broadcast_to(pooled, by_class.shape)), class_priors

        def log_densities(parent_set: int) -> Floats:
            contexts = self._firsts[parent_set] + _contexts(rows, self._layout, parent_set)
            prior = priors[int(parent_set > 0)]
            return _log_densities(self._sums, contexts, prior, self._m, numbers, is_known, removed)

        return log_densities


def _first_contexts(layout: Layout) -> Integers:
    return np.append(0, np.cumsum(layout.cells[layout.structure.own_tables]))


def _contexts(rows: Rows, layout: Layout, parent_set: int) -> Integers:
    """Index each row's context; a code past the table is clipped, as the set is then ineligible."""
    parents = layout.structure.sets[parent_set]
    parents = parents[parents >= 0]
    contexts = np.zeros(len(rows), np.int64)
    for size, codes in zip(layout.sizes[parents], rows.codes.dense(parents), strict=True):
        contexts = contexts * size + np.minimum(codes, size - 1)
    return contexts


@kernel
def _add_moments(
    contexts: Integers, classes: Integers, weights: Floats, numbers: Floats, sums: Floats
) -> None:
    for row in range(len(contexts)):
        context, y = np.uint64(contexts[row]), np.uint64(classes[row])
        for column in range(numbers.shape[1]):
            x = numbers[row, column]
            weight, x = (0.0, 0.0) if np.isnan(x) else (weights[row], x)
            sums[context, 0, y, column] += weight
            sums[context, 1, y, column] += weight * x
            sums[context, 2, y, column] += weight * x * x


@kernel
def _log_densities(
    sums: Floats,
    contexts: Integers,
    priors: Floats,
    m: float,
    numbers: Floats,
    is_known: Array,
    removed: Floats,
) -> Floats:
    """Give (rows, classes, columns) log densities, less a constant; 0 where not known.

    `priors` is (rows, 3, classes, columns), like `sums` but for a weight of one.
    """
    out = np.empty((len(contexts), sums.shape[2], sums.shape[3]))
    for row in range(len(contexts)):
        context = np.uint64(contexts[row])
        for y in range(sums.shape[2]):
            gone = removed[row, y]
            for column in range(sums.shape[3]):
                x, centre = numbers[row, column], priors[row, 1, y, column]
                square = priors[row, 2, y, column]
                share = 1 / (max(sums[context, 0, y, column] - gone, 0) + m)
                mean = (sums[context, 1, y, column] - gone * x + m * centre) * share
                variance = (sums[context, 2, y, column] - gone * x * x + m * square) * share
                # In exact arithmetic the prior's share is a floor; this guards against rounding.
                variance = max(variance - mean * mean, m * share * (square - centre * centre))
                distance = min((x - mean) ** 2 / max(variance, 1e-300), 1e12)
                density = -0.5 * (distance + vector_log(variance))
                out[row, y, column] = density if is_known[row, column] else 0.0
    return out
