"""A sum of oblivious trees.

Such a tree asks every row the same few questions, so it is all the AND terms on those splits at
once. Bit l of a row's leaf is its answer to split l: whether ``bin > cut`` for an ordered feature,
and whether ``bin == cut`` for another.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from interplay.combined.parts.derived import Derived
from interplay.encoding.recoding import Recoding
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells
from interplay.formulas.functions import tree_sum
from interplay.formulas.vectors import Vector, constant, join
from interplay.losses import n_outputs
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.errors import require
from interplay.runtime.intrinsics import permutes
from interplay.runtime.jit import borrowing_helper, borrowing_kernel, kernel
from interplay.runtime.threads import run_tasks, spans

MAX_DEPTH = 8  # A leaf's number is a byte.
_BLOCK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees that split the bins of some `features`, and then of some `derived` ones.

    Attributes
    ----------
    is_ordered
        A flag for each feature of either kind.
    splits, cuts
        The (trees, depth) features and bins that the trees ask about.
    values
        The (trees, outputs, leaves) scores, in single precision.
    """

    features: Recoding
    is_ordered: Booleans
    splits: Integers
    cuts: Integers
    values: Array
    derived: tuple[Derived, ...] = ()

    @property
    def reads_numbers(self) -> bool:
        """Whether some feature is made from numbers themselves."""
        return any(feature.reads_numbers for feature in self.derived)

    def bins(self, rows: Rows, schema: Schema) -> Array:
        """Give the (features, rows) bins."""
        bins = self.features.apply(rows.codes)
        return np.vstack([bins, *(feature.bins(rows, schema) for feature in self.derived)])

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give the (rows, outputs) sums."""

        def score(block: slice) -> Array:
            scores = np.zeros((self.values.shape[1], block.stop - block.start))
            bins = self.bins(rows.take(block), schema)
            add_trees(bins, self.is_ordered, self.splits, self.cuts, self.values, scores)
            return scores.T

        return np.concatenate(run_tasks(score, spans(len(rows), _BLOCK_ROWS), threads))

    def answers(self, feature: int, cut: int) -> Booleans:
        """Give a split's answer for each code of its column, or each bin of a derived feature."""
        if (place := feature - len(self.features)) >= 0:
            return np.asarray(np.arange(len(self.derived[place].shares)) > cut)
        bins = self.features.table_of(feature)
        return np.asarray(bins > cut if self.is_ordered[feature] else bins == cut)

    def scaled(self, weights: Floats) -> Self:
        """Multiply the scores by the one weight that the blend gives this part."""
        return replace(self, values=self.values * np.float32(weights.item()))

    def formula(self, cells: Cells) -> Vector:
        """Give one row's scores as a formula."""
        if not len(self.values):
            return constant(0.0)
        bins = [cells.recoded(self.features)] if len(self.features) else []
        bins += [feature.bin_formula(cells) for feature in self.derived]
        every_bin, places, cuts = join(bins), self.splits.astype(np.int64), self.cuts.copy()
        if (asks_equal := ~self.is_ordered[places]).any():  # Each answer is a feature of two bins.
            asked = np.c_[places[asks_equal], cuts[asks_equal]]
            questions, numbers = np.unique(asked, axis=0, return_inverse=True)
            places[asks_equal], cuts[asks_equal] = every_bin.width + numbers.ravel(), 0
            every_bin = join([every_bin, every_bin[questions[:, 0]].equals(questions[:, 1])])
        return tree_sum(list(self.values.transpose(0, 2, 1)), every_bin, places, cuts)

    def check_against(self, schema: Schema) -> None:
        """Refuse trees that do not fit the schema."""
        self.features.check_against(schema)
        for feature in self.derived:
            feature.check_against(schema)
        shape = self.splits.shape
        require(
            self.is_ordered.shape == (len(self.features) + len(self.derived),)
            and self.is_ordered[len(self.features) :].all()
            and len(shape) == 2
            and 0 < shape[1] <= MAX_DEPTH
            and self.cuts.shape == shape
            and ((self.cuts >= 0) & (self.cuts < 255)).all()
            and ((self.splits >= 0) & (self.splits < len(self.is_ordered))).all()
            and self.values.shape == (shape[0], n_outputs(len(schema.classes)), 1 << shape[1])
            and self.values.dtype == np.float32
            and np.isfinite(self.values).all(),
            "The trees do not fit the columns and classes.",
        )


@borrowing_helper
def mark_answers(
    bins: Array, is_ordered: bool, cut: int | np.int64, level: int, leaves: Array
) -> None:
    """Set one bit of the leaves of the first rows, where their bins say yes to a split."""
    low, span = np.uint8(cut + is_ordered), np.uint8(254 - cut if is_ordered else 0)
    bit = np.uint8(1 << level)
    for row in range(len(leaves)):
        leaves[row] |= bit if np.uint8(bins[row] - low) <= span else np.uint8(0)


@kernel
def find_leaves(bins: Array, is_ordered: Booleans, splits: Integers, cuts: Integers) -> Array:
    """Give each row's leaf under one tree's splits."""
    leaves = np.zeros(bins.shape[1], np.uint8)
    for level in range(len(splits)):
        feature = splits[level]
        mark_answers(bins[feature], is_ordered[feature], np.int64(cuts[level]), level, leaves)
    return leaves


def add_trees(
    bins: Array,
    is_ordered: Booleans,
    splits: Integers,
    cuts: Integers,
    values: Array,
    scores: Array,
) -> None:
    """Add trees to (outputs, rows) scores."""
    n_rows = bins.shape[1]
    if not permutes.HAS_PERMUTES:
        leaves = np.empty((4, n_rows), np.uint8)
        _add_in_fours(bins, is_ordered, splits, cuts, values, leaves, scores)
        return
    # The questions that a shallow tree lacks choose between copies of its values.
    if (n_copies := 2**permutes.FEWEST_QUESTIONS // values.shape[2]) > 1:
        values = np.tile(values, n_copies)
    bins, sums = _padded(bins, np.uint8), _padded(scores, float)
    values, questions = np.ascontiguousarray(values), np.zeros((MAX_DEPTH, 3), np.int64)
    _add_by_permutes(bins, is_ordered, splits, cuts, values, questions, sums)
    scores[:] = sums[:, :n_rows]


def _padded(by_row: Array, dtype: type) -> Array:
    """Copy an (any, rows) array, with rows of zeros up to a whole number of registers."""
    n_rows = by_row.shape[1]
    padded = np.zeros((len(by_row), n_rows + -n_rows % permutes.ROWS), dtype)
    padded[:, :n_rows] = by_row
    return padded


@borrowing_kernel
def _add_by_permutes(
    bins: Array,
    is_ordered: Booleans,
    splits: Integers,
    cuts: Integers,
    values: Array,
    questions: Integers,
    scores: Array,
) -> None:
    for tree in range(len(splits)):
        for level in range(splits.shape[1]):
            feature, cut = splits[tree, level], cuts[tree, level]
            questions[level, 0] = feature * bins.shape[1]
            questions[level, 1] = cut + is_ordered[feature]
            questions[level, 2] = (254 - cut) * is_ordered[feature]
        for output in range(len(scores)):
            permutes.add_by_answers(bins, questions, values[tree, output], scores[output])


@borrowing_kernel
def _add_in_fours(
    bins: Array,
    is_ordered: Booleans,
    splits: Integers,
    cuts: Integers,
    values: Array,
    leaves: Array,
    scores: Array,
) -> None:
    for tree in range(len(splits)):
        own = leaves[tree & 3]
        for row in range(len(own)):
            own[row] = 0
        for level in range(splits.shape[1]):
            feature, cut = splits[tree, level], np.int64(cuts[tree, level])
            mark_answers(bins[feature], is_ordered[feature], cut, level, own)
        for output in range(len(scores)):
            if tree >= len(splits) & ~3:
                for row in range(len(own)):
                    scores[output, row] += values[tree, output, own[row]]
            elif tree & 3 == 3:
                a, b = values[tree - 3, output], values[tree - 2, output]
                c, d = values[tree - 1, output], values[tree, output]
                for row in range(len(own)):
                    total = np.float64(a[leaves[0, row]]) + b[leaves[1, row]] + c[leaves[2, row]]
                    scores[output, row] += total + d[leaves[3, row]]
