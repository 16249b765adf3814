"""Kernels that boost oblivious trees, in the form that `parts/trees.py` describes.

`bins` is (features, rows) of uint8, and scores are (outputs, rows) of float32.
"""

from typing import NamedTuple

import numpy as np

from interplay.combined.parts.trees import add_trees, find_leaves
from interplay.losses import evaluate
from interplay.runtime.arrays import Array, Booleans, Integers
from interplay.runtime.intrinsics.vectors import add_vector
from interplay.runtime.jit import inline, kernel, reordering_kernel

_SKETCHES = 3
_AT_ONCE = 3
_LARGEST_STEP = 4.0


class RoundPlan(NamedTuple):
    """How each round goes: its step, its ridge, and how much of the table it looks at."""

    rate: float
    ridge: float
    row_share: float
    max_rows: int
    feature_share: float
    noise: float


@reordering_kernel
def _sketch(
    residual: Array, hessian: Array, plan: RoundPlan, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw the rows on which to choose splits, and give their (rows, 2 or 4) statistics.

    These are one or three residuals, then a hessian. More than three classes are folded into
    three with random signs, so that choosing costs the same however many there are. Rows are drawn
    by the size of their statistics, and scaled up to keep the sums unbiased.
    """
    k, n_rows = residual.shape
    width = 1 if k == 1 else _SKETCHES
    folded, sizes = np.zeros((width + 1, n_rows), np.float32), np.zeros(n_rows, np.float32)
    for output in range(k):
        sign = np.float32(1 if k <= width or rng.random() < 0.5 else -1)
        into = output if k <= width else int(rng.random() * width)
        for row in range(n_rows):
            folded[into, row] += sign * residual[output, row]
            folded[width, row] += hessian[output, row] / np.float32(width)
    total = 1e-6 * n_rows
    for part in range(width + 1):
        for row in range(n_rows):
            sizes[row] += abs(folded[part, row])
            total += abs(folded[part, row])
    rate = min(plan.max_rows, plan.row_share * n_rows) / total
    rows, statistics, drawn = (
        np.empty(n_rows, np.uint32),
        np.empty((n_rows, width + 1), np.float32),
        0,
    )
    for row in range(n_rows):
        rows[drawn] = row
        drawn += rng.random() < (sizes[row] + 1e-6) * rate
    for index in range(drawn):
        scale = 1 / min(1.0, (sizes[rows[index]] + 1e-6) * rate)
        for part in range(width + 1):
            statistics[index, part] = folded[part, rows[index]] * scale
    return rows[:drawn], statistics[:drawn]


@inline
def _fill_histograms(
    bins: Array, features: Integers, leaves: Array, statistics: Array, size: int, out: Array
) -> None:
    """Add each row's statistics to `_AT_ONCE` features' flat (bins, leaves, statistics) sums.

    A bin has `size` floats. Rows often fall in one place in turn, and each such addition has to
    wait for the last; with several features in a pass, there is other work meanwhile.
    """
    first, second, third = bins[features[0]], bins[features[1]], bins[features[2]]
    stride = out.shape[1]
    if statistics.shape[1] == 2:
        for row in range(len(leaves)):
            at = 2 * leaves[row]
            add_vector(out, at + first[row] * size, statistics, 2 * row, 2)
            add_vector(out, at + second[row] * size + stride, statistics, 2 * row, 2)
            add_vector(out, at + third[row] * size + 2 * stride, statistics, 2 * row, 2)
    else:
        for row in range(len(leaves)):
            at = 4 * leaves[row]
            add_vector(out, at + first[row] * size, statistics, 4 * row, 4)
            add_vector(out, at + second[row] * size + stride, statistics, 4 * row, 4)
            add_vector(out, at + third[row] * size + 2 * stride, statistics, 4 * row, 4)


@inline
def _sum_bins(histogram: Array, n_bins: int, totals: Array) -> None:
    for start in range(0, n_bins * len(totals), len(totals)):
        for at in range(len(totals)):
            totals[at] += histogram[np.uint64(start + at)]


@inline
def _gain(side: Array, totals: Array, width: int, ridge: np.float32) -> np.float32:
    """Give the Newton gain of parting every leaf into `side` and the rest."""
    gain = np.float32(0)
    for leaf in range(len(totals) // width):
        inside = outside = np.float32(0)
        for at in range(leaf * width, leaf * width + width - 1):
            inside += side[at] * side[at]
            outside += (totals[at] - side[at]) * (totals[at] - side[at])
        last = leaf * width + width - 1
        near, far = side[last] + ridge, abs(totals[last] - side[last]) + ridge
        gain += (inside * far + outside * near) / (near * far)
    return gain


@reordering_kernel
def _best_cut(
    histogram: Array,
    totals: Array,
    n_bins: int,
    is_ordered: bool,
    width: int,
    ridge: float,
    noise: float,
    rng: np.random.Generator,
) -> tuple[np.float32, int]:
    """Score each split on one feature, from its histogram and the sum of that over the bins."""
    size, side = np.uint64(len(totals)), np.zeros(len(totals), np.float32)
    carry, penalty = np.float32(is_ordered), np.float32(ridge)
    best, best_cut = np.float32(-np.inf), 0
    for cut in range(n_bins - 1 if is_ordered or n_bins == 2 else n_bins):
        for at in range(size):
            side[at] = side[at] * carry + histogram[np.uint64(cut) * size + at]
        # The loop vectorises only if its stride is a constant.
        gain = _gain(side, totals, 2, penalty) if width == 2 else _gain(side, totals, 4, penalty)
        score = gain + np.float32(noise * (rng.random() - 0.5))
        if score > best:
            best, best_cut = score, cut
    return best, best_cut


@reordering_kernel
def _choose_splits(
    bins: Array,
    n_bins: Integers,
    is_ordered: Booleans,
    statistics: Array,
    plan: RoundPlan,
    rng: np.random.Generator,
    features: Integers,
    cuts: Integers,
) -> None:
    """Pick a tree's splits one at a time, each from a random share of the features.

    Noise of about one chance gain lets near-ties go either way, so the trees come to differ.
    """
    (n_rows, width), n_features = statistics.shape, len(bins)
    chance_gain, hessian = 0.0, plan.ridge
    for row in range(n_rows):
        hessian += statistics[row, width - 1]
        for part in range(width - 1):
            chance_gain += statistics[row, part] ** 2
    noise, order = plan.noise * chance_gain / hessian, np.arange(n_features)
    n_tried = max(min(n_features, 3), round(plan.feature_share * n_features))
    # The spare floats keep the same place in each histogram off the same cache set.
    histograms = np.empty((_AT_ONCE, (n_bins.max() * width << len(features) - 1) + 80), np.float32)
    group = np.empty(_AT_ONCE, np.int64)
    for level in range(len(features)):
        leaves = find_leaves(bins, is_ordered, features[:level], cuts[:level])
        size, best = width << level, np.float32(-np.inf)
        totals = np.zeros(size, np.float32)
        for turn in range(n_tried):
            pick = turn + int(rng.random() * (n_features - turn))
            order[turn], order[pick] = order[pick], order[turn]
        for turn in range(0, n_tried, _AT_ONCE):
            for slot in range(_AT_ONCE):
                group[slot] = order[min(turn + slot, n_tried - 1)]
                histograms[slot, : n_bins[group[slot]] * size] = 0
            _fill_histograms(bins, group, leaves, statistics, size, histograms)
            if turn == 0:
                _sum_bins(histograms[0], n_bins[group[0]], totals)
            for slot in range(min(_AT_ONCE, n_tried - turn)):
                shape = n_bins[group[slot]], is_ordered[group[slot]], width
                score, cut = _best_cut(histograms[slot], totals, *shape, plan.ridge, noise, rng)
                if score > best:
                    best, features[level], cuts[level] = score, group[slot], cut


@kernel
def _fit_leaves(
    leaves: Array, residual: Array, hessian: Array, plan: RoundPlan, values: Array
) -> None:
    """Give each leaf a Newton step, shrunk towards that of the leaf it was cut from.

    The sums form a heap: the leaves under the first l splits are at 2**l and on.
    """
    n_leaves = values.shape[1]
    for output in range(len(residual)):
        sums, steps = np.zeros((2 * n_leaves, 2), np.float32), np.zeros(2 * n_leaves)
        finest = sums[n_leaves:]
        for row in range(residual.shape[1]):
            finest[leaves[row], 0] += residual[output, row]
            finest[leaves[row], 1] += hessian[output, row]
        level = n_leaves >> 1
        while level:
            for leaf in range(level):
                for part in range(2):
                    sums[level + leaf, part] = (
                        sums[2 * level + leaf, part] + sums[3 * level + leaf, part]
                    )
            level >>= 1
        level = 1
        while level <= n_leaves:
            half = level >> 1
            for leaf in range(level):
                above = steps[half + (leaf & half - 1)] if half else 0.0
                pull, stiffness = sums[level + leaf, 0], sums[level + leaf, 1]
                steps[level + leaf] = (pull + plan.ridge * above) / (stiffness + plan.ridge)
            level <<= 1
        for leaf in range(n_leaves):
            step = min(max(steps[n_leaves + leaf], -_LARGEST_STEP), _LARGEST_STEP)
            values[output, leaf] = plan.rate * step


@kernel
def boost_trees(
    bins: Array,
    n_bins: Integers,
    is_ordered: Booleans,
    family: int,
    target: Array,
    weights: Array,
    scores: Array,
    plan: RoundPlan,
    rng: np.random.Generator,
    features: Integers,
    cuts: Integers,
    values: Array,
) -> None:
    """Fill some trees, each fitted to the residual of those before, and add them to `scores`.

    The first ``len(weights)`` rows train; the rest are held out, and only scored.
    """
    residual = np.empty((len(scores), len(weights)), np.float32)
    hessian = np.empty_like(residual)
    for tree in range(len(features)):
        evaluate(family, scores, target, weights, residual, hessian, False)
        rows, statistics = _sketch(residual, hessian, plan, rng)
        drawn = np.empty((len(bins), len(rows)), np.uint8)
        for feature in range(len(bins)):
            for index in range(len(rows)):
                drawn[feature, index] = bins[feature, rows[index]]
        _choose_splits(drawn, n_bins, is_ordered, statistics, plan, rng, features[tree], cuts[tree])
        leaves = find_leaves(bins, is_ordered, features[tree], cuts[tree])
        _fit_leaves(leaves, residual, hessian, plan, values[tree])
        one = slice(tree, tree + 1)
        add_trees(bins, is_ordered, features[one], cuts[one], values[one], scores)
