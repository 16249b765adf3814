"""Sums of numbers and their squares, for each class and context of Gaussian children."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.ande.counts.layout import Layout
from interplay.ande.counts.structure import Structure
from interplay.encoding.codes import DenseCodes
from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.frame import Frame
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.encoding.text import as_numbers
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.errors import require
from interplay.runtime.jit import kernel
from interplay.runtime.threads import run_tasks

LARGEST_NUMBER = 1e100  # A larger one counts as missing, since its square must add up.


def read_numbers(frame: Frame, schema: Schema) -> Floats:
    """Give the (rows, numeric columns) values, NaN where missing or too large to square.

    Each is measured from its column's middle edge, so that variances survive a large offset.
    """
    numeric = [(j, c) for j, c in enumerate(schema.columns) if isinstance(c, NumericColumn)]
    numbers = np.empty((frame.shape[0], len(numeric)))
    for position, (index, column) in enumerate(numeric):
        values = as_numbers(frame.column(index), column.name, column.unit).values
        exact = values.astype(object) if values.dtype.kind != "f" else values
        numbers[:, position] = exact - origin_of(column)
    numbers[~(np.abs(numbers) < LARGEST_NUMBER)] = np.nan
    return numbers


def origin_of(column: Column) -> float:
    """Give the number from which a binned column's cells are measured."""
    edges = column.edges if isinstance(column, NumericColumn) else ()
    return edges[len(edges) // 2] if edges else 0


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
        numbers, firsts, weights = rows.numbers, first_contexts(layout), rows.frequencies
        assert numbers is not None
        sums = np.zeros((firsts[-1], 3, layout.n_classes, numbers.shape[1]))

        def add(parent_set: int) -> None:
            contexts = firsts[parent_set] + row_contexts(rows, layout, parent_set)
            _add_moments(contexts, rows.classes, weights, numbers, sums)

        run_tasks(add, range(len(firsts) - 1), threads)
        return cls(sums)

    def moved(self, old: Layout, new: Layout, codes: list[Integers], classes: Integers) -> Self:
        """Rewrite the sums for another layout, given the new code of each old code and class."""
        firsts, places = first_contexts(new), []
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

    def at_centres(self, schema: Schema, codes: Array) -> Rows:
        """Give (columns, rows) codes the numbers at the centres of their bins."""
        origins = [origin_of(c) for c in schema.columns if isinstance(c, NumericColumn)]
        return Rows(DenseCodes(codes), numbers=schema.centres(codes) - origins)

    def imagine(self, schema: Schema, codes: Array, rng: np.random.Generator) -> Rows:
        """Give (columns, rows) codes numbers drawn from each column's Gaussian, and rebin them."""
        weight, total, squares = self.sums[0].sum(axis=1)
        mean, square = total / weight.clip(1e-300), squares / weight.clip(1e-300)
        numbers = rng.normal(mean, np.sqrt((square - mean**2).clip(0)), (codes.shape[1], len(mean)))
        numeric = [(j, c) for j, c in enumerate(schema.columns) if isinstance(c, NumericColumn)]
        for (index, column), drawn in zip(numeric, numbers.T, strict=True):
            edges = [edge - origin_of(column) for edge in column.edges]
            drawn[codes[index] == column.n_values] = np.nan
            codes[index] = np.where(np.isnan(drawn), column.n_values, np.searchsorted(edges, drawn))
        return Rows(DenseCodes(codes), numbers=numbers)

    def check_shape(self, layout: Layout, n_numeric: int) -> None:
        """Refuse sums that do not belong to these tables."""
        shape = (first_contexts(layout)[-1], 3, layout.n_classes, n_numeric)
        fits = self.sums.shape == shape and self.sums.dtype == float
        require(fits and np.isfinite(self.sums).all(), "The Gaussian sums do not fit the tables.")


def first_contexts(layout: Layout) -> Integers:
    """Give the index of each parent set's first context, and then their number."""
    return np.append(0, np.cumsum(layout.cells[layout.structure.own_tables]))


def row_contexts(rows: Rows, layout: Layout, parent_set: int) -> Integers:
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
