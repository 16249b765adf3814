"""Pieces of the boosting kernel that choose an oblivious tree's splits.

They look at a draw of the rows, through coarse bins. None allocates: the caller lends each its
arrays, which also keeps them quick to compile.
"""

import numpy as np

from interplay.runtime.arrays import Array, Booleans, Integers
from interplay.runtime.intrinsics.vectors import add_vector
from interplay.runtime.jit import borrowing_helper

SKETCHES = 3  # Many classes' residuals are folded into this many.
AT_ONCE = 3  # Features whose histograms are filled in one pass.


@borrowing_helper
def sketch(residual: Array, hessian: Array, lanes: Integers, signs: Array, folded: Array) -> None:
    """Fill (2 or 4, rows) statistics: one or three residuals, then a Hessian.

    Each output is added to its lane with its sign, so that choosing costs the same however many
    classes there are.
    """
    last = len(folded) - 1
    for lane in range(len(folded)):
        for row in range(folded.shape[1]):
            folded[lane, row] = 0
    for output in range(len(residual)):
        lane, sign, share = lanes[output], signs[output], np.float32(1 / last)
        for row in range(folded.shape[1]):
            folded[lane, row] += sign * residual[output, row]
            folded[last, row] += share * hessian[output, row]


@borrowing_helper
def draw_rows(
    folded: Array, wanted: float, uniform: Array, chances: Array, rows: Array, statistics: Array
) -> int:
    """Draw about `wanted` rows, by the size of their statistics, and give their number.

    Fills their indices, and their (rows, 2 or 4) `statistics`, scaled to keep the sums unbiased.
    """
    width, n_rows = folded.shape
    total, count = np.float32(0), 0
    for row in range(n_rows):
        chances[row] = 1e-6
    for lane in range(width):
        for row in range(n_rows):
            chances[row] += abs(folded[lane, row])
    for row in range(n_rows):
        total += chances[row]
    rate = np.float32(wanted / total)
    for row in range(n_rows):
        rows[np.uint64(count)] = row
        count += uniform[row] < chances[row] * rate
    for index in range(count):
        chance = chances[rows[index]] * rate
        scale = np.float32(1) / chance if chance < 1 else np.float32(1)
        for lane in range(width):
            statistics[index, lane] = folded[lane, rows[index]] * scale
    return count


@borrowing_helper
def chance_gain(statistics: Array, count: int, ridge: float) -> float:
    """Give what a split gains, on average, by chance alone."""
    last, squares, hessian = statistics.shape[1] - 1, 0.0, ridge
    for row in range(count):
        hessian += statistics[row, last]
        for lane in range(last):
            squares += statistics[row, lane] * statistics[row, lane]
    return squares / hessian


@borrowing_helper
def gather_coarse(
    bins: Array, rows: Array, count: int, offsets: Integers, shifts: Integers, coarse: Array
) -> None:
    """Fill the drawn rows' coarse bins, ``(bin + offset) >> shift``.

    That keeps the histograms small. With a new offset for each tree, the cuts of many trees add up
    to a smooth curve.
    """
    for feature in range(len(bins)):
        offset, shift = offsets[feature], shifts[feature]
        for index in range(count):
            coarse[feature, index] = (bins[feature, rows[index]] + offset) >> shift


@borrowing_helper
def pick_features(
    order: Integers,
    columns: Integers,
    are_paired: Booleans,
    first: np.int64,
    second: np.int64,
    out: Integers,
) -> int:
    """Fill `out` with the first features in `order` that a tree may add, and give their number.

    The tree has so far used the columns `first` and `second`, or -1.
    """
    count = 0
    for at in range(len(order)):
        column = columns[order[at]]
        is_allowed = len(are_paired) == 0 or first < 0 or (column == first) | (column == second)
        if count < len(out) and (is_allowed or (second < 0 and are_paired[first, column])):
            out[count] = order[at]
            count += 1
    return count


@borrowing_helper
def fill_histograms(
    bins: Array, features: Integers, leaves: Array, statistics: Array, size: int, out: Array
) -> None:
    """Add each row's statistics to `AT_ONCE` features' flat (bins, leaves, statistics) sums.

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


@borrowing_helper
def sum_bins(histogram: Array, n_bins: int, size: int, totals: Array) -> None:
    """Fill the first `size` totals with a histogram's sums over its bins."""
    for at in range(size):
        totals[at] = 0
    for place in range(n_bins):
        for at in range(size):
            totals[at] += histogram[np.uint64(place * size + at)]


@borrowing_helper
def best_cut(
    histogram: Array,
    totals: Array,
    side: Array,
    n_bins: int,
    is_ordered: bool,
    width: int,
    ridge: np.float32,
    noise: np.float32,
    uniform: Array,
) -> tuple[np.float32, int]:
    """Give the best Newton gain, plus noise, of parting every leaf by one feature, and its cut.

    `side` is scratch as long as a bin of the histogram, which is left all zeros for its next use.
    """
    size, carry = len(side), np.float32(is_ordered)
    best, found = np.float32(-np.inf), 0
    for at in range(size):
        side[at] = 0
    for cut in range(n_bins):
        for at in range(size):
            place = np.uint64(cut * size + at)
            side[at], histogram[place] = side[at] * carry + histogram[place], 0
        gain = noise * uniform[cut]
        if width == 2:  # The loops vectorise only if their strides are constants.
            for leaf in range(size >> 1):
                a, b = side[2 * leaf], totals[2 * leaf] - side[2 * leaf]
                near = side[2 * leaf + 1] + ridge
                far = abs(totals[2 * leaf + 1] - side[2 * leaf + 1]) + ridge
                gain += (a * a * far + b * b * near) / (near * far)
        else:
            for leaf in range(size >> 2):
                inside = outside = np.float32(0)
                for lane in range(SKETCHES):
                    a, b = side[4 * leaf + lane], totals[4 * leaf + lane] - side[4 * leaf + lane]
                    inside, outside = inside + a * a, outside + b * b
                near = side[4 * leaf + 3] + ridge
                far = abs(totals[4 * leaf + 3] - side[4 * leaf + 3]) + ridge
                gain += (inside * far + outside * near) / (near * far)
        if gain > best and (cut < n_bins - 1 or not (is_ordered or n_bins == 2)):
            best, found = gain, cut
    return best, found
