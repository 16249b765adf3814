"""Kernels that boost oblivious trees, in the form that `parts/trees.py` describes.

`bins` is (features, rows) of uint8, and scores are (outputs, rows) of float32.
"""

from typing import NamedTuple

import numpy as np

from interplay.combined.parts.trees import find_leaves
from interplay.losses import evaluate
from interplay.runtime.arrays import Array, Booleans, Floats, Integers
from interplay.runtime.intrinsics.vectors import add_vector
from interplay.runtime.jit import inline, kernel, reordering_kernel

_SKETCHES = 3
_AT_ONCE = 3
_LARGEST_STEP = 4.0
_POOLING_SWEEPS = 4


class RoundPlan(NamedTuple):
    """How each round goes: its step, its ridge, and how much of the table it looks at."""

    rate: float
    ridge: float
    row_share: float
    max_rows: int
    noise: float
    max_cuts: int


class FeatureTable(NamedTuple):
    """The features, and what a tree may do with them.

    Attributes
    ----------
    chances
        Each feature's chance of being tried for a split.
    directions
        1 or -1 for a feature with which scores may only rise or only fall, and otherwise 0.
    columns, are_paired
        A tree may use one column, or two that this square matrix flags. If it is empty, any.
    """

    bins: Array
    n_bins: Integers
    is_ordered: Booleans
    chances: Floats
    directions: Integers
    columns: Integers
    are_paired: Booleans


@reordering_kernel
def _sketch(
    residual: Array, hessian: Array, plan: RoundPlan, uniform: Array, rng: np.random.Generator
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
    uniform = uniform[int(rng.random() * (len(uniform) - n_rows)) :]
    for row in range(n_rows):
        sizes[row] = min(np.float32(1), (sizes[row] + np.float32(1e-6)) * np.float32(rate))
    for row in range(n_rows):
        rows[np.uint64(drawn)] = row
        drawn += uniform[row] < sizes[row]
    for index in range(drawn):
        scale = np.float32(1) / sizes[rows[index]]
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
    uniform: Array,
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
        score = gain + np.float32(noise) * uniform[cut]
        if score > best:
            best, best_cut = score, cut
    return best, best_cut


@inline
def _coarsen(
    table: FeatureTable, bins: Array, max_cuts: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Join runs of an ordered feature's bins, from a random start: ``(bin + offset) >> shift``.

    That keeps the histograms small, and the cuts of many trees add up to a smooth curve.
    """
    coarse, shifts = np.empty_like(bins), np.zeros(len(bins), np.int64)
    offsets = np.zeros(len(bins), np.int64)
    for feature in range(len(bins)):
        while table.is_ordered[feature] and table.n_bins[feature] > max_cuts << shifts[feature]:
            shifts[feature] += 1
        offsets[feature] = int(rng.random() * (1 << shifts[feature]))
        offset, shift = np.uint16(offsets[feature]), np.uint16(shifts[feature])
        own, out = bins[feature], coarse[feature]
        for row in range(len(own)):
            out[row] = np.uint16(own[row] + offset) >> shift
    return coarse, shifts, offsets


@inline
def _allowed(table: FeatureTable, chosen: Integers, features: Integers) -> int:
    """Write the features that may follow those chosen, and give their number."""
    count, first, second = 0, -1, -1
    for feature in chosen:
        first = table.columns[feature] if first < 0 else first
        second = table.columns[feature] if table.columns[feature] != first else second
    for feature in range(len(features)):
        column, features[count] = table.columns[feature], feature
        if first < 0 or len(table.are_paired) == 0 or column in (first, second):
            count += 1
        elif second < 0:
            count += table.are_paired[first, column]
    return count


@inline
def _draw_features(features: Integers, chances: Floats, rng: np.random.Generator) -> int:
    """Move some features to the front, each by its chance, and others to fill the last pass."""
    count = 0
    for at in range(len(features)):
        if rng.random() < chances[features[at]]:
            features[count], features[at] = features[at], features[count]
            count += 1
    while count < len(features) and (count == 0 or count % _AT_ONCE):
        at = count + int(rng.random() * (len(features) - count))
        features[count], features[at] = features[at], features[count]
        count += 1
    return count


@reordering_kernel
def _choose_splits(
    table: FeatureTable,
    bins: Array,
    statistics: Array,
    plan: RoundPlan,
    uniform: Array,
    rng: np.random.Generator,
    splits: Integers,
    cuts: Integers,
) -> None:
    """Pick a tree's splits one at a time, each from a random few of the features.

    `bins` and `statistics` are those of the drawn rows. Noise of about one chance gain lets
    near-ties go either way, so the trees come to differ.
    """
    n_rows, width = statistics.shape
    chance_gain, hessian = 0.0, plan.ridge
    for row in range(n_rows):
        hessian += statistics[row, width - 1]
        for part in range(width - 1):
            chance_gain += statistics[row, part] ** 2
    noise, order = plan.noise * chance_gain / hessian, np.empty(len(bins), np.int64)
    coarse, shifts, offsets = _coarsen(table, bins, plan.max_cuts, rng)
    n_bins = ((table.n_bins - 1 + offsets) >> shifts) + 1
    # The spare floats keep the same place in each histogram off the same cache set.
    histograms = np.empty((_AT_ONCE, (n_bins.max() * width << len(splits) - 1) + 80), np.float32)
    group = np.empty(_AT_ONCE, np.int64)
    for level in range(len(splits)):
        leaves = find_leaves(bins, table.is_ordered, splits[:level], cuts[:level])
        size, best = width << level, np.float32(-np.inf)
        totals, n_allowed = np.zeros(size, np.float32), _allowed(table, splits[:level], order)
        n_tried = _draw_features(order[:n_allowed], table.chances, rng)
        for turn in range(0, n_tried, _AT_ONCE):
            for slot in range(_AT_ONCE):
                group[slot] = order[min(turn + slot, n_tried - 1)]
                histograms[slot, : n_bins[group[slot]] * size] = 0
            _fill_histograms(coarse, group, leaves, statistics, size, histograms)
            if turn == 0:
                _sum_bins(histograms[0], n_bins[group[0]], totals)
            for slot in range(min(_AT_ONCE, n_tried - turn)):
                feature, jitter = group[slot], uniform[int(rng.random() * (len(uniform) - 256)) :]
                shape = n_bins[feature], table.is_ordered[feature], width
                score, cut = _best_cut(histograms[slot], totals, *shape, plan.ridge, noise, jitter)
                if score > best:
                    best, splits[level] = score, feature
                    cuts[level] = (cut + 1 << shifts[feature]) - 1 - offsets[feature]


@inline
def _make_monotone(steps: Array, weights: Array, directions: Integers) -> None:
    """Move the leaves' steps a little, so that each follows the direction of every split.

    Pooling pairs of leaves that are out of order comes close. Halfway between the least monotone
    bound above that and the greatest below it is then monotone for certain.
    """
    upper, lower = steps.copy(), steps.copy()
    for sweep in range(_POOLING_SWEEPS + 1):
        upper[:], lower[:] = steps, steps
        for level in range(len(directions)):
            bit = 1 << level
            for high in range(len(steps)):
                if directions[level] == 0 or (high & bit > 0) != (directions[level] > 0):
                    continue
                low = high ^ bit
                if sweep == _POOLING_SWEEPS:
                    upper[high], lower[low] = (
                        max(upper[high], upper[low]),
                        min(lower[low], lower[high]),
                    )
                elif steps[low] > steps[high]:
                    share = (weights[low] + 1e-6) / (weights[low] + weights[high] + 2e-6)
                    steps[low] = steps[high] = share * steps[low] + (1 - share) * steps[high]
    steps[:] = (upper + lower) / 2


@kernel
def _fit_leaves(
    leaves: Array,
    residual: Array,
    hessian: Array,
    directions: Integers,
    plan: RoundPlan,
    values: Array,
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
        if directions.any():
            _make_monotone(steps[n_leaves:], finest[:, 1], directions)
        for leaf in range(n_leaves):
            step = min(max(steps[n_leaves + leaf], -_LARGEST_STEP), _LARGEST_STEP)
            values[output, leaf] = plan.rate * step


@kernel
def boost_trees(
    table: FeatureTable,
    family: int,
    target: Array,
    weights: Array,
    scores: Array,
    plan: RoundPlan,
    uniform: Array,
    rng: np.random.Generator,
    splits: Integers,
    cuts: Integers,
    values: Array,
    keeps_splits: bool,
) -> None:
    """Fill some trees, each fitted to the residual of those before, and add them to `scores`.

    The first ``len(weights)`` rows train; the rest are held out, and only scored. `uniform` holds
    random numbers, more than there are rows, from which each draw takes a run.
    """
    residual = np.empty((len(scores), len(weights)), np.float32)
    hessian, bins = np.empty_like(residual), table.bins
    for tree in range(len(splits)):
        evaluate(family, scores, target, weights, residual, hessian, False)
        if not keeps_splits:
            rows, statistics = _sketch(residual, hessian, plan, uniform, rng)
            drawn = np.empty((len(bins), len(rows)), np.uint8)
            for feature in range(len(bins)):
                own, out = bins[feature], drawn[feature]
                for index in range(len(rows)):
                    out[index] = own[rows[index]]
            _choose_splits(table, drawn, statistics, plan, uniform, rng, splits[tree], cuts[tree])
        leaves = find_leaves(bins, table.is_ordered, splits[tree], cuts[tree])
        _fit_leaves(leaves, residual, hessian, table.directions[splits[tree]], plan, values[tree])
        for output in range(len(scores)):
            own_scores, own_values = scores[output], values[tree, output]
            for row in range(len(leaves)):
                own_scores[row] += own_values[leaves[row]]
