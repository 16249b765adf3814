"""The kernels that boost oblivious trees, in the form that `parts/trees.py` describes.

`bins` is (features, rows) of uint8, and scores are (outputs, rows) of float32. The first
``len(weights)`` rows train; any others are held out, and only scored.
"""

from typing import NamedTuple

import numpy as np

from interplay.combined.learners.split_kernels import (
    AT_ONCE,
    best_cut,
    chance_gain,
    draw_rows,
    fill_histograms,
    gather_coarse,
    pick_features,
    sketch,
    sum_bins,
)
from interplay.combined.parts.trees import mark_answers
from interplay.losses import evaluate
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.jit import borrowing_helper, reordering_kernel

_LARGEST_STEP = 4.0
_POOLING_SWEEPS = 4


class RoundPlan(NamedTuple):
    """How each round goes: its step, its ridge, and how many rows choose its splits."""

    rate: float
    ridge: float
    n_drawn: float
    noise: float


class FeatureTable(NamedTuple):
    """The features, and what a tree may do with them.

    Attributes
    ----------
    directions
        1 or -1 for a feature with which scores may only rise or only fall, and otherwise 0.
    columns, are_paired
        A tree may use one column, or two that this square matrix flags. If it is empty, any.
    """

    bins: Array
    n_bins: Integers
    is_ordered: Booleans
    directions: Integers
    columns: Integers
    are_paired: Booleans


class Draws(NamedTuple):
    """The random choices behind some trees' splits.

    Attributes
    ----------
    uniform, starts
        Random numbers, and where each tree's run of them starts; there is one for every row.
    lanes, signs
        For `sketch`, as (trees, outputs).
    shifts, offsets
        For `gather_coarse`, as (features,) and (trees, features).
    orders
        The (trees, choices, features) order in which to try the features. Each choice past the
        depth drops a tree's oldest split, and picks another in the light of the rest.
    """

    uniform: Array
    starts: Integers
    lanes: Integers
    signs: Array
    shifts: Integers
    offsets: Integers
    orders: Integers


class Scratch(NamedTuple):
    """Arrays for the kernel to work in; see `Scratch.of`."""

    residual: Array
    hessian: Array
    leaves: Array
    heap: Floats
    folded: Array
    chances: Array
    rows: Array
    statistics: Array
    coarse: Array
    tried: Integers
    histograms: Array
    sums: Array

    @classmethod
    def of(cls, table: FeatureTable, target: Array, depth: int, n_tried: int) -> "Scratch":
        """Make room for an (outputs, rows) target, and so many features tried for a split."""
        width, n_rows = 2 if len(target) == 1 else 4, target.shape[1]
        size = width << depth - 1
        return cls(
            residual=np.empty_like(target),
            hessian=np.empty_like(target),
            leaves=np.empty(table.bins.shape[1], np.uint8),
            heap=np.empty((3, 2 << depth)),
            folded=np.empty((width, n_rows), np.float32),
            chances=np.empty(n_rows, np.float32),
            rows=np.empty(n_rows, np.uint32),
            statistics=np.empty((n_rows, width), np.float32),
            coarse=np.empty((len(table.bins), n_rows), np.uint8),
            tried=np.empty(n_tried + AT_ONCE, np.int64),
            # The spare floats keep the same place in each histogram off the same cache set.
            histograms=np.zeros((AT_ONCE, table.n_bins.max() * size + 80), np.float32),
            sums=np.empty((2, size), np.float32),
        )


@borrowing_helper
def _newton_steps(
    leaves: Array, residual: Array, hessian: Array, ridge: float, heap: Floats
) -> None:
    """Fill the heap's rows with sums of residuals, sums of Hessians, and steps.

    The leaves under the first l splits are at 2**l and on. Each one's step is shrunk towards that
    of the leaf it was cut from.
    """
    n_leaves = heap.shape[1] >> 1
    for leaf in range(n_leaves):
        heap[0, n_leaves + leaf] = heap[1, n_leaves + leaf] = 0
    for row in range(len(residual)):
        place = np.uint64(n_leaves + leaves[row])
        heap[0, place] += residual[row]
        heap[1, place] += hessian[row]
    level = n_leaves >> 1
    while level:
        for at in range(level, 2 * level):
            heap[0, at] = heap[0, at + level] + heap[0, at + 2 * level]
            heap[1, at] = heap[1, at + level] + heap[1, at + 2 * level]
        level >>= 1
    heap[2, 1], level = heap[0, 1] / (heap[1, 1] + ridge), 1
    while level < n_leaves:
        for at in range(2 * level, 4 * level):
            above = heap[2, level + (at & level - 1)]
            heap[2, at] = (heap[0, at] + ridge * above) / (heap[1, at] + ridge)
        level <<= 1


@borrowing_helper
def _make_monotone(heap: Floats, splits: Integers, directions: Integers) -> None:
    """Move the finest steps a little, so that they follow the direction of every split.

    Pooling pairs of leaves that are out of order comes close. A last sweep lifts each leaf to the
    highest below it, which makes sure.
    """
    n_leaves = heap.shape[1] >> 1
    for sweep in range(_POOLING_SWEEPS + 1):
        for level in range(len(splits)):
            direction, bit = directions[splits[level]], 1 << level
            if direction == 0:
                continue
            for high in range(n_leaves, 2 * n_leaves):
                low = high ^ bit
                if (high & bit > 0) == (direction > 0) and heap[2, low] > heap[2, high]:
                    if sweep < _POOLING_SWEEPS:
                        share = (heap[1, high] + 1e-6) / (heap[1, low] + heap[1, high] + 2e-6)
                        heap[2, low] += share * (heap[2, high] - heap[2, low])
                    heap[2, high] = heap[2, low]


@borrowing_helper
def _drop_oldest(splits: Integers, cuts: Integers, leaves: Array) -> None:
    """Move every split up a level, which frees the last."""
    for level in range(1, len(splits)):
        splits[level - 1], cuts[level - 1] = splits[level], cuts[level]
    for row in range(len(leaves)):
        leaves[row] >>= 1


@borrowing_helper
def _choose_splits(
    table: FeatureTable,
    plan: RoundPlan,
    draws: Draws,
    tree: int,
    work: Scratch,
    splits: Integers,
    cuts: Integers,
) -> None:
    """Pick a tree's splits one at a time, each from a few of the features.

    Noise of about one chance gain lets near-ties go either way, so the trees come to differ.
    """
    uniform, offsets, shifts = (
        draws.uniform[draws.starts[tree] :],
        draws.offsets[tree],
        draws.shifts,
    )
    sketch(work.residual, work.hessian, draws.lanes[tree], draws.signs[tree], work.folded)
    count = draw_rows(work.folded, plan.n_drawn, uniform, work.chances, work.rows, work.statistics)
    gather_coarse(table.bins, work.rows, count, offsets, shifts, work.coarse)
    noise = np.float32(plan.noise * chance_gain(work.statistics, count, plan.ridge))
    leaves, tried, width = work.leaves[:count], work.tried, len(work.folded)
    first = second = np.int64(-1)
    for row in range(count):
        leaves[row] = 0
    for choice in range(draws.orders.shape[1]):
        level = min(choice, len(splits) - 1)
        if choice > level:
            _drop_oldest(splits, cuts, leaves)
        size, best, winner, winning_cut = width << level, np.float32(-np.inf), tried[0], 0
        order, room = draws.orders[tree, choice], tried[: len(tried) - AT_ONCE]
        n_tried = pick_features(order, table.columns, table.are_paired, first, second, room)
        for spare in range(AT_ONCE):
            tried[n_tried + spare] = tried[0]
        for turn in range((n_tried + AT_ONCE - 1) // AT_ONCE * AT_ONCE):
            if turn % AT_ONCE == 0:
                fill_histograms(
                    work.coarse, tried[turn:], leaves, work.statistics, size, work.histograms
                )
            feature, histogram = tried[turn], work.histograms[turn % AT_ONCE]
            n_bins = ((table.n_bins[feature] - 1 + offsets[feature]) >> shifts[feature]) + 1
            if turn == 0:
                sum_bins(histogram, n_bins, size, work.sums[0])
            jitter = uniform[(choice * n_tried + turn) % 16 * 256 :]
            gain, cut = best_cut(
                histogram, work.sums[0], work.sums[1][:size], n_bins, table.is_ordered[feature],
                width, np.float32(plan.ridge), noise, jitter,
            )  # fmt: skip
            if gain > best or turn == 0:
                best, winner, winning_cut = gain, feature, cut
        mark_answers(work.coarse[winner], table.is_ordered[winner], winning_cut, level, leaves)
        splits[level], cuts[level] = (
            winner,
            (winning_cut + 1 << shifts[winner]) - 1 - offsets[winner],
        )
        first = table.columns[winner] if first < 0 else first
        second = table.columns[winner] if table.columns[winner] != first else second


@reordering_kernel
def boost_trees(
    table: FeatureTable,
    family: int,
    target: Array,
    weights: Array,
    scores: Array,
    plan: RoundPlan,
    draws: Draws,
    work: Scratch,
    splits: Integers,
    cuts: Integers,
    values: Array,
) -> None:
    """Fill some trees, each fitted to the residual of those before, and add them to `scores`.

    A tree for which there are no draws keeps the splits that it has.
    """
    leaves, heap, n_leaves = work.leaves, work.heap, values.shape[2]
    for tree in range(len(splits)):
        evaluate(family, scores, target, weights, work.residual, work.hessian, np.bool_(False))
        if tree < len(draws.starts):
            _choose_splits(table, plan, draws, tree, work, splits[tree], cuts[tree])
        for row in range(len(leaves)):
            leaves[row] = 0
        for level in range(splits.shape[1]):
            feature, cut = splits[tree, level], np.int64(cuts[tree, level])
            mark_answers(table.bins[feature], table.is_ordered[feature], cut, level, leaves)
        for output in range(len(scores)):
            _newton_steps(leaves, work.residual[output], work.hessian[output], plan.ridge, heap)
            _make_monotone(heap, splits[tree], table.directions)
            own_scores, own_values = scores[output], values[tree, output]
            for leaf in range(n_leaves):
                step = heap[2, n_leaves + leaf]
                own_values[leaf] = plan.rate * min(max(step, -_LARGEST_STEP), _LARGEST_STEP)
            for row in range(len(leaves)):
                own_scores[row] += own_values[leaves[row]]
