"""Choose bin edges for one numeric column: by entropy with an MDL stop, or by equal frequency."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.jit import inline, kernel

QUANTILE_BINS = 5
# A column with more gaps between distinct values offers only every so many of them as cuts.
MAX_CANDIDATES = 16_384


@dataclass(frozen=True)
class Binning:
    """How to cut: `method` is "mdl" or "quantile".

    Where MDL finds fewer than `min_bins` bins, that many quantile bins replace them, because a
    column that matters only in an interaction earns no cut by itself.
    """

    method: str = "mdl"
    max_bins: int | None = None
    min_bins: int = 1


def choose_edges(
    values: Array,
    distinct: Array,
    classes: Integers | None,
    weights: Floats | None,
    binning: Binning,
) -> tuple[int | float, ...]:
    """Cut a column, given its known `values` and their sorted `distinct` ones."""
    finite = distinct[np.isfinite(distinct)]
    if len(finite) < 2:
        return ()
    step = -(-(len(finite) - 1) // MAX_CANDIDATES)
    below, above = finite[:-1:step], finite[1::step]
    by_entropy = binning.method == "mdl" and classes is not None
    totals = _running_totals(values, below, classes if by_entropy else None, weights)
    if by_entropy:
        gaps = entropy_gaps(totals, binning)
    else:
        gaps = quantile_gaps(totals.ravel(), binning.max_bins or QUANTILE_BINS).tolist()
    return tuple(map(_midpoint, below[gaps].tolist(), above[gaps].tolist()))


def entropy_gaps(totals: Floats, binning: Binning) -> list[int]:
    """Pick gaps by MDL from running class totals, or by quantile where that gives too few."""
    gaps = mdl_gaps(totals, binning.max_bins)
    floor = min(binning.min_bins, binning.max_bins or binning.min_bins)
    return gaps if len(gaps) + 1 >= floor else quantile_gaps(totals.sum(axis=1), floor).tolist()


def _running_totals(
    values: Array, below: Array, classes: Integers | None, weights: Floats | None
) -> Floats:
    """Give class totals left of each gap, between a first row of zeros and a last of everything."""
    if classes is None:
        classes = np.zeros(len(values), np.int32)
    totals = np.zeros((len(below) + 2, int(classes.max()) + 1))
    weights = np.ones(len(values)) if weights is None else weights
    values, below, weights = (
        np.require(own, requirements=["C", "W"]) for own in (values, below, weights)
    )
    _tally(values, below, classes, weights, totals[1:])
    return np.cumsum(totals, axis=0, out=totals)


def _midpoint(low: float, high: float) -> float:
    if isinstance(low, int):
        return (low + high) // 2
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


def mdl_gaps(totals: Floats, max_bins: int | None) -> list[int]:
    """Split as Fayyad and Irani (1993) do, the largest gain first, until no cut pays its way."""
    gaps: list[int] = []
    splits: list[tuple[float, int, int, int]] = []
    ranges = [(0, len(totals) - 1)]
    while len(gaps) + 1 < (max_bins or math.inf):
        for start, stop in ranges:
            cut, gain = _best_cut(totals, start, stop)
            if cut >= 0:
                heapq.heappush(splits, (-gain, cut, start, stop))
        if not splits:
            break
        _, cut, start, stop = heapq.heappop(splits)
        gaps.append(cut - 1)
        ranges = [(start, cut), (cut, stop)]
    return sorted(gaps)


@kernel
def _tally(values: Array, below: Array, classes: Integers, weights: Floats, out: Floats) -> None:
    """Add each row's weight to ``out[i, class]``, where i entries of `below` lie under it."""
    for row in range(len(values)):
        low, width = 0, len(below)
        while width > 1:  # Bisection without a branch to mispredict.
            half = width >> 1
            low += half * (below[np.uint64(low + half - 1)] < values[row])
            width -= half
        out[low + (below[low] < values[row]), classes[row]] += weights[row]


@inline
def _information(totals: Floats, start: int, stop: int) -> tuple[float, float, int]:
    """Give the weight, weight times entropy (nats) and class count between two rows of totals."""
    weight, information, n_classes = 0.0, 0.0, 0
    for y in range(totals.shape[1]):
        count = totals[stop, y] - totals[start, y]
        if count > 0:
            weight += count
            information -= count * math.log(count)
            n_classes += 1
    return weight, information + weight * math.log(max(weight, 1e-300)), n_classes


@kernel
def _best_cut(totals: Floats, start: int, stop: int) -> tuple[int, float]:
    """Find the row of `totals` (gaps + 2, classes) that best splits a range, and its gain.

    The row is -1 if the gain does not cover the cut's description length. Of cuts that tie but
    for rounding, the lowest wins, so the order of the classes does not matter.
    """
    weight, whole, k = _information(totals, start, stop)
    best, least = -1, whole
    for cut in range(start + 1, stop):
        split = _information(totals, start, cut)[1] + _information(totals, cut, stop)[1]
        if split < least - 1e-11 * weight:
            best, least = cut, split
    if best < 0 or weight <= 1:
        return -1, 0.0
    cost = math.log(weight - 1) + k * math.log(3) + math.log1p(-2 * 3.0**-k) - k * whole / weight
    for low, high in ((start, best), (best, stop)):
        side_weight, side, side_k = _information(totals, low, high)
        cost += side_k * side / side_weight
    return (best if whole - least > cost else -1), whole - least


@kernel
def quantile_gaps(totals: Floats, n_bins: int) -> Integers:
    """Pick gaps so that each bin takes an equal share of the weight that earlier bins left."""
    left = totals[1:-1]
    gaps = np.arange(min(len(left), n_bins - 1))
    if len(left) < n_bins:
        return gaps
    count, gap, used = 0, 0, 0.0
    while count < len(gaps) and gap < len(left):
        goal = used + (totals[-1] - used) / (n_bins - count)
        while gap + 1 < len(left) and left[gap + 1] - goal < goal - left[gap]:
            gap += 1
        gaps[count], used = gap, left[gap]
        count, gap = count + 1, gap + 1
    return gaps[:count]
