"""A Walsh-Hadamard transform (subset sums, for AND) that skips empty cells and hopeless branches.

With the inputs fixed in one order throughout, every node at a depth merges its rows in the same
way. A plan of those merges is made once. A butterfly stage then takes many nodes at a time, one
to a vector lane, and the paper's bound prunes lanes between stages. On a full table with nothing
to prune, this is the ordinary fast transform.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from interplay.runtime.arrays import Booleans, Floats, Integers, Words
from interplay.runtime.errors import require
from interplay.runtime.intrinsics.bits import lowest_bit, popcount
from interplay.runtime.intrinsics.butterflies import LANES, add_rows
from interplay.runtime.jit import inline, kernel
from interplay.spectral.search.leaders import NOTHING_LEFT
from interplay.spectral.search.problem import Problem
from interplay.spectral.search.protocol import Outbox, Search, Step, Steps, side_by_side

MAX_INPUTS = 64
_NARROW, _WIDE = 1, 4  # Vectors of nodes in a batch.
_NARROW_DIVES = 4
_UNSHARDED_STEPS = 10
_MAX_TABLE_BYTES = 2**26
_ORDERING_ROWS = 128  # Each input is chosen on a sample of at most about this many rows.
_SPLIT_DEPTH = 9  # Shards repeat the stages above this one, and divide the nodes below.
_WORK_PER_ROW = 16  # Besides one operation a lane.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class _Plan(NamedTuple):
    """Depth d holds the merged rows ``starts[d]:starts[d + 1]`` and then fixes ``inputs[d]``.

    Row r is the sum of ``sources[r]``: the rows one depth up that have that input 0 and 1. Row 0
    stays zero and stands for an absent source. At each depth the first row has every free input.
    `keys` are the inputs of the rows before any merge, and `root` the values at depth 0.
    """

    inputs: Integers
    starts: Integers
    sources: Integers
    keys: Words
    root: Floats


class _Rules(NamedTuple):
    is_parity: bool
    total: float
    min_order: int
    max_order: int
    shard: int
    n_shards: int


class _Frontier(NamedTuple):
    """Each depth's nodes, by lane: merged values, sets and bounds. Lanes from `turns` on wait."""

    table: Floats
    sets: Words
    bounds: Floats
    turns: Integers
    counts: Integers


def transform_work(problem: Problem) -> float:
    """Guess the operations for a weak signal. Few rows merge, and so prune, the sooner."""
    if problem.n_inputs > MAX_INPUTS:
        return math.inf
    return float(2**problem.n_inputs * min(1.0, (problem.n_rows / 1000) ** 2))


def transform(problem: Problem, search: Search) -> Steps:
    """Search every set of at most 64 inputs."""
    require(
        problem.n_inputs <= MAX_INPUTS,
        f"method='transform' takes at most {MAX_INPUTS} independent inputs; got "
        f"{problem.n_inputs:,}. Use method='auto'.",
    )
    keys, n_inputs = problem.row_keys().ravel(), problem.n_inputs
    n_rows = 1 + sum(min(len(keys), 2**free) for free in range(n_inputs + 1))
    plan = _Plan(
        np.empty(n_inputs, int),
        np.ones(n_inputs + 2, int),
        np.zeros((n_rows, 2), np.int32),
        keys,
        np.append(0.0, problem.values),
    )
    _make_plan(plan, keys.copy(), np.empty(8 * len(keys), np.int32))
    dive = int(plan.starts[-1]) * (2 * LANES + _WORK_PER_ROW)

    # Wider sweeps are faster for each node, but dearer to set up. Each starts from the last floor.
    yield from _first(_sweep_shard(problem, search, plan, _NARROW, dive), _NARROW_DIVES * dive)
    wide = partial(_sweep_shard, problem, search, plan, _WIDE, 0)
    yield from _first(wide(), _UNSHARDED_STEPS * search.longest_step)
    count = search.shards(math.inf)
    yield from side_by_side([wide(i, count) for i in range(count)], search.settings.threads)


def _first(steps: Steps, work: float) -> Steps:
    """Give the steps that make up this much work."""
    for step in steps:
        yield step
        if (work := work - step.work) <= 0:
            return


def _sweep_shard(
    problem: Problem,
    search: Search,
    plan: _Plan,
    vectors: int,
    least_work: int,
    shard: int = 0,
    n_shards: int = 1,
) -> Steps:
    rules = _Rules(
        problem.is_parity, problem.total, problem.min_order, problem.max_order, shard, n_shards
    )
    n_rows, height = int(plan.starts[-1]), problem.n_inputs + 1
    max_bytes = min(search.settings.max_memory // n_shards, _MAX_TABLE_BYTES)
    # One more vector lets a batch start at any lane, and keeps rows off the same cache sets.
    width = (2 * min(max(1, max_bytes // (16 * LANES * n_rows)), vectors) + 1) * LANES
    frontier = _Frontier(
        np.empty((n_rows, width)),
        np.zeros((height, width), np.uint64),
        np.ones((height, width)),
        np.zeros(height, int),
        np.zeros(height, int),
    )
    frontier.table[0], frontier.counts[0] = 0.0, 1
    frontier.table[1 : plan.starts[1], 0] = plan.root[: plan.starts[1] - 1]
    outbox, leaders, depth = Outbox(problem.n_inputs, 2 * width), search.leaders, 0
    while depth >= 0:
        n_found, work, nodes, depth, bound, waiting = _sweep(
            rules, plan, frontier, depth, leaders.floor, leaders.margin,
            max(search.step_work, 2 * least_work), outbox.members, outbox.magnitudes,
        )  # fmt: skip
        bound = max(bound, 0.0) if depth >= 0 else NOTHING_LEFT
        yield Step(outbox.read(problem, n_found), work, bound, nodes, waiting)


@kernel
def _make_plan(plan: _Plan, keys: Words, buckets: Integers) -> None:
    """Fill the plan, merging `keys` in place: first the equal ones, then on one input a depth.

    The next input is the one that should cancel most, were signs random: the rows that it merges
    then add up to the root of their summed squares. Failing any merge, it is the most even one.
    """
    inputs, starts, sources, _, root = plan
    n_inputs, size, bit = len(inputs), len(keys), np.uint64(0)
    squares, gains, ones = np.empty(size), np.empty(n_inputs), np.empty(n_inputs)
    for depth in range(n_inputs + 1):
        n_bits, merged = 2, 0
        while 1 << n_bits < 4 * size:
            n_bits += 1
        for bucket in range(1 << n_bits):
            buckets[bucket] = -1
        for row in range(size):
            key, side = keys[row] & ~bit, int(keys[row] & bit != 0)
            value = squares[row] if depth else root[row]
            at = _bucket(key, keys, buckets, n_bits)
            if buckets[at] < 0:
                buckets[at], keys[merged], squares[merged] = merged, key, 0.0
                merged += 1
            squares[buckets[at]] += value
            if depth:
                sources[starts[depth] + buckets[at], side] = starts[depth - 1] + row
        for row in range(0 if depth else merged):
            root[row], squares[row] = squares[row], squares[row] ** 2
        size, starts[depth + 1] = merged, starts[depth] + merged
        if depth == n_inputs:
            break
        for index in range(n_inputs):
            gains[index] = ones[index] = 0.0
        stride, best = 1 + size // min(_ORDERING_ROWS, 1 + (1 << n_inputs // 2) // 16), -1.0
        for row in range(0, size, stride):
            bits = keys[row]
            while bits:
                index, rest = lowest_bit(bits), bits & (bits - np.uint64(1))
                other = buckets[_bucket(keys[row] ^ bits ^ rest, keys, buckets, n_bits)]
                ones[index], bits = ones[index] + 1, rest
                if other >= 0:
                    own, its = squares[row], squares[other]
                    gains[index] += math.sqrt(own) + math.sqrt(its) - math.sqrt(own + its)
        for index in range(n_inputs):
            score = gains[index] + 1e-9 * (1 - min(1.0, abs(ones[index] * stride / size - 0.5)))
            if keys[0] >> np.uint64(index) & np.uint64(1) and score > best:
                inputs[depth], best = index, score
        bit = np.uint64(1) << np.uint64(inputs[depth])


@inline
def _bucket(key: np.uint64, keys: Words, buckets: Integers, n_bits: int) -> np.uint64:
    """Find where a hash table of 2**n_bits buckets has a key, or would put it."""
    at = (key * _GOLDEN) >> np.uint64(64 - n_bits)
    while buckets[at] >= 0:
        if keys[np.uint32(buckets[at])] == key:
            break
        at = (at + np.uint64(1)) & np.uint64((1 << n_bits) - 1)
    return at


@kernel
def _sweep(
    rules: _Rules,
    plan: _Plan,
    frontier: _Frontier,
    depth: int,
    floor: float,
    margin: float,
    max_work: int,
    members: Booleans,
    magnitudes: Floats,
) -> tuple[int, int, int, int, float, int]:
    """Take batches of lanes down, depth first, until the work is spent or the outbox is full.

    At the last depth one row is left, and a lane's bound is its coefficient's magnitude. Until
    that depth is first reached, the best lanes go first, as in a beam. Returns the finds written,
    the work, the nodes expanded, the depth to go on at, and the waiting lanes' bound and number.
    """
    table, sets, bounds, turns, counts = frontier
    n_inputs, width = len(plan.inputs), table.shape[1]
    swaps, split = np.empty((width, 2), np.uint64), min(_SPLIT_DEPTH, n_inputs)
    n_found = work = nodes = 0
    while depth >= 0 and work < max_work and n_found + width <= len(magnitudes):
        while turns[depth] < counts[depth] and bounds[depth, turns[depth]] <= floor:
            turns[depth] += 1
        first, child = turns[depth], depth + 1
        n_lanes = min(counts[depth] - first, (width - LANES) // 2)
        if n_lanes == 0:
            depth -= 1
            continue
        turns[depth] += n_lanes
        top, bottom = plan.starts[child], plan.starts[child + 1]
        half = -(-n_lanes // LANES) * LANES
        _butterfly(rules, table, plan.sources, top, bottom, first, half, bounds[child])
        work, nodes = work + (bottom - top + 30) * (2 * half + _WORK_PER_ROW), nodes + n_lanes
        bit, n_live = np.uint64(1) << np.uint64(plan.inputs[depth]), 0
        for lane in range(2 * half):
            is_in = lane >= half
            parent = first + lane - half * is_in
            if parent >= first + n_lanes:
                bounds[child, lane] = NOTHING_LEFT
                continue
            sets[child, lane] = sets[depth, parent] | bit * np.uint64(is_in)
            order = popcount(sets[child, lane])
            is_live = (min(bounds[child, lane], bounds[depth, parent]) > floor) & (
                order <= rules.max_order
            )
            if child == split:
                hashed = (sets[child, lane] * _GOLDEN) >> np.uint64(40)
                is_live &= np.int64(hashed) % rules.n_shards == rules.shard
            if not rules.is_parity and is_live and is_in and order > rules.min_order:
                is_live = _drops_a_row(plan.keys, sets[depth, parent], bit)
            bounds[child, lane] = bounds[child, lane] if is_live else NOTHING_LEFT
            n_live += is_live
        if child == n_inputs:
            counts[child] = 1
            for lane in range(2 * half):
                if bounds[child, lane] > floor and popcount(sets[child, lane]) >= rules.min_order:
                    for index in range(n_inputs):
                        members[n_found, index] = sets[child, lane] >> np.uint64(index) & np.uint64(
                            1
                        )
                    magnitudes[n_found] = bounds[child, lane]
                    floor = max(floor, bounds[child, lane] + margin)
                    n_found += 1
            continue
        depth, turns[child], counts[child] = child, 0, n_live
        is_first_dive = counts[n_inputs] == 0
        n_swaps = _compact(sets[child], bounds[child], 2 * half, n_live, is_first_dive, swaps)
        work += 6 * n_swaps * (bottom - top)
        for row in range(np.uint64(top), np.uint64(bottom if n_swaps else top)):
            for swap in range(n_swaps):
                one, other = swaps[swap, 0], swaps[swap, 1]
                table[row, one], table[row, other] = table[row, other], table[row, one]
    bound, waiting = NOTHING_LEFT, 0
    for level in range(depth + 1):
        for lane in range(turns[level], counts[level]):
            bound, waiting = max(bound, bounds[level, lane]), waiting + 1
    return n_found, work, nodes, depth, bound, waiting


@inline
def _compact(
    sets: Words, bounds: Floats, n_lanes: int, n_live: int, best_first: bool, swaps: Words
) -> int:
    """Swap the live lanes to the front, and note the swaps for the table to follow.

    Filling each gap from the far end takes the fewest. With `best_first`, the first vector gets
    the best bounds.
    """
    n_swaps, last = 0, n_lanes - 1
    for lane in range(n_live):
        source = lane
        if best_first and lane < LANES:
            for other in range(lane + 1, n_lanes):
                source = other if bounds[other] > bounds[source] else source
        elif bounds[lane] == NOTHING_LEFT:
            while bounds[last] == NOTHING_LEFT:
                last -= 1
            source = last
        if source != lane:
            sets[lane], sets[source] = sets[source], sets[lane]
            bounds[lane], bounds[source] = bounds[source], bounds[lane]
            swaps[n_swaps, 0], swaps[n_swaps, 1] = lane, source
            n_swaps += 1
    return n_swaps


@kernel
def _drops_a_row(keys: Words, inputs: np.uint64, added: np.uint64) -> bool:
    """Say whether an input shrinks a conjunction's cover; if not, it gives an equivalent term."""
    for key in keys:  # noqa: SIM110  Numba compiles no generator expression.
        if key & (inputs | added) == inputs:
            return True
    return False


@kernel
def _butterfly(
    rules: _Rules,
    table: Floats,
    sources: Integers,
    top: int,
    bottom: int,
    first: int,
    half: int,
    bounds: Floats,
) -> None:
    """Fill rows `top` to `bottom` with the out-children of some lanes, then their in-children.

    `table` is (rows, lanes). Both halves are padded to whole vectors, `half` lanes each.
    """
    width = table.shape[1]
    kept, sign = (1.0, -1.0) if rules.is_parity else (0.0, 1.0)
    for lane in range(2 * half):
        bounds[lane] = 0.0
    for row in range(top, bottom):
        zero, one = sources[row, 0] * width + first, sources[row, 1] * width + first
        for lane in range(0, half, LANES):
            out = row * width + lane
            add_rows(table, zero + lane, one + lane, 1.0, 1.0, out, bounds, lane)
            add_rows(table, zero + lane, one + lane, kept, sign, out + half, bounds, half + lane)
    if not rules.is_parity:
        for lane in range(2 * half):
            sure, signed = table[top, lane], 0.0
            for row in range(top, bottom):
                signed += table[row, lane]
            bounds[lane] += abs(rules.total - sure - signed) - abs(sure)
