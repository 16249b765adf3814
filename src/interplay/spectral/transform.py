"""A Walsh-Hadamard transform (subset sums, for AND) that skips empty cells and hopeless branches.

With the inputs fixed in one order throughout, every node at a depth merges its rows in the same
way. A plan of those merges is made once. A butterfly stage then takes many nodes at a time, one
to a vector lane, and the paper's bound prunes lanes between stages. On a full table with nothing
to prune, this is the ordinary fast transform.
"""

import math
from typing import NamedTuple

import numpy as np

from interplay.runtime.arrays import Booleans, Floats, Integers, Words
from interplay.runtime.bits import popcount
from interplay.runtime.errors import require
from interplay.runtime.jit import kernel
from interplay.spectral.leaders import NOTHING_LEFT, Find
from interplay.spectral.problem import Problem
from interplay.spectral.steps import Outbox, Search, Step, Steps, side_by_side

MAX_INPUTS = 64
_MAX_LANES = 64
_MAX_TABLE_BYTES = 2**26
_ORDERING_ROWS = 2048  # The inputs are ordered on a sample of about this many rows.
_SPLIT_DEPTH = 9  # Shards repeat the stages above this one, and share out the nodes below.


class _Plan(NamedTuple):
    """Depth d holds the merged rows ``starts[d + 1]:starts[d]`` and then fixes ``inputs[d]``.

    Row r is the sum of ``sources[r]``: the rows one depth up that have that input 0 and 1. Row 0
    stays zero and stands for an absent source. At each depth the last row has every free input.
    """

    inputs: Integers
    starts: Integers
    sources: Integers
    keys: Words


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
    """Estimate the operations of a parity transform, if only the last few stages are pruned."""
    return math.inf if problem.n_inputs > MAX_INPUTS else 8.0 * 2**problem.n_inputs


def transform(problem: Problem, search: Search) -> Steps:
    """Search every set of at most 64 inputs."""
    require(
        problem.n_inputs <= MAX_INPUTS,
        f"method='transform' takes at most {MAX_INPUTS} independent inputs; got "
        f"{problem.n_inputs:,}. Use method='auto'.",
    )
    keys, rows = np.unique(problem.row_keys()[:, 0], return_inverse=True)
    values = np.bincount(rows[1:], problem.values, len(keys)).astype(np.float64)
    inputs, starts = np.empty(problem.n_inputs, int), np.empty(problem.n_inputs + 2, int)
    n_rows = 1 + sum(min(len(keys), 2**free) for free in range(problem.n_inputs + 1))
    plan = _Plan(inputs, starts, np.zeros((n_rows, 2), np.uint64), keys)
    root = np.empty(len(keys))
    root[_make_plan(plan, values)] = values
    yield Step(_singles(problem, keys, values), 4 * problem.n_inputs**2 * len(keys))

    count = search.shards(transform_work(problem) / 16)
    shards = [_sweep_shard(problem, search, plan, root, index, count) for index in range(count)]
    yield from side_by_side(shards, search.settings.threads)


def _singles(problem: Problem, keys: Words, values: Floats) -> list[Find]:
    """Score the single inputs, since the transform itself has no answer until its last stage."""
    if problem.min_order > 1:
        return []
    sums = [values @ (keys >> np.uint64(i) & np.uint64(1)) for i in range(problem.n_inputs)]
    magnitudes = np.abs(problem.total - 2 * np.array(sums))
    return [
        Find(float(magnitudes.max()), problem.lift(np.arange(len(sums)) == magnitudes.argmax()))
    ]


def _sweep_shard(
    problem: Problem, search: Search, plan: _Plan, root: Floats, shard: int, n_shards: int
) -> Steps:
    rules = _Rules(
        problem.is_parity, problem.total, problem.min_order, problem.max_order, shard, n_shards
    )
    n_rows, height = int(plan.starts[0]), problem.n_inputs + 1
    max_bytes = min(search.settings.max_memory // n_shards, _MAX_TABLE_BYTES)
    width = 2 * min(max(1, max_bytes // (16 * n_rows)), _MAX_LANES)
    frontier = _Frontier(
        np.empty((n_rows, width)),
        np.zeros((height, width), np.uint64),
        np.ones((height, width)),
        np.zeros(height, int),
        np.zeros(height, int),
    )
    frontier.table[0], frontier.table[plan.starts[1] :, 0], frontier.counts[0] = 0.0, root, 1
    outbox, leaders, depth = Outbox(problem.n_inputs, 2 * width), search.leaders, 0
    while depth >= 0:
        n_found, work, nodes, depth, bound = _sweep(
            rules, plan, frontier, depth,
            leaders.floor, leaders.margin, search.step_work, outbox.members, outbox.magnitudes,
        )  # fmt: skip
        waiting = int((frontier.counts - frontier.turns).sum())
        bound = max(bound, 0.0) if depth >= 0 else NOTHING_LEFT
        yield Step(outbox.read(problem, n_found), work, bound, nodes, waiting)


@kernel
def _make_plan(plan: _Plan, values: Floats) -> Integers:
    """Fill the plan from the last depth up, and give each key's row within the root.

    The input freed next is the one that splits the groups of rows least, by the sum of their
    root-sum-squares: that is what the bound will be if signs are random.
    """
    inputs, starts, sources, keys = plan
    n_inputs, stride = len(inputs), 1 + len(keys) // _ORDERING_ROWS
    groups, parts = np.empty(len(keys), np.int64), np.empty(2 * len(keys))
    for row in range(len(keys)):
        groups[row] = 0
    starts[n_inputs + 1], starts[n_inputs], taken = 1, 2, 0
    for depth in range(n_inputs - 1, -1, -1):
        first, n_groups, least = starts[depth + 2], starts[depth + 1] - starts[depth + 2], np.inf
        for candidate in range(n_inputs):
            if (taken >> candidate) & 1:
                continue
            spread = 0.0
            for row in range(0, len(keys), stride):
                part = 2 * groups[row] + np.int64(keys[row] >> np.uint64(candidate) & np.uint64(1))
                parts[np.uint64(part)] = 0.0
            for row in range(0, len(keys), stride):
                part = 2 * groups[row] + np.int64(keys[row] >> np.uint64(candidate) & np.uint64(1))
                parts[np.uint64(part)] += values[row] * values[row]
            for row in range(0, len(keys), stride):
                part = 2 * groups[row] + np.int64(keys[row] >> np.uint64(candidate) & np.uint64(1))
                spread += math.sqrt(parts[np.uint64(part)])
                parts[np.uint64(part)] = 0.0
            if spread < least:
                inputs[depth], least = candidate, spread
        taken |= 1 << inputs[depth]
        for row in range(len(keys)):
            bit = np.int64(keys[row] >> np.uint64(inputs[depth]) & np.uint64(1))
            sources[first + groups[row], bit] = 1
        starts[depth] = starts[depth + 1]
        for part in range(2 * first, 2 * (first + n_groups)):
            if sources[part >> 1, part & 1]:
                sources[part >> 1, part & 1] = starts[depth]
                starts[depth] += 1
        for row in range(len(keys)):
            bit = np.int64(keys[row] >> np.uint64(inputs[depth]) & np.uint64(1))
            groups[row] = np.int64(sources[first + groups[row], bit]) - starts[depth + 1]
    return groups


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
) -> tuple[int, int, int, int, float]:
    """Take batches of lanes down, depth first, until the work is spent or the outbox is full.

    At the last depth one row is left, and a lane's bound is its coefficient's magnitude. Returns
    the finds written, the work, the nodes expanded, the depth to go on at, and the best bound left.
    """
    table, sets, bounds, turns, counts = frontier
    n_inputs, width = len(plan.inputs), table.shape[1]
    live, split = np.empty(width, np.int64), min(_SPLIT_DEPTH, n_inputs)
    n_found = work = nodes = 0
    while depth >= 0 and work < max_work and n_found + width <= len(magnitudes):
        first, child = turns[depth], depth + 1
        n_lanes = min(counts[depth] - first, width // 2)
        if n_lanes == 0:
            depth -= 1
            continue
        turns[depth] += n_lanes
        top, bottom = plan.starts[child + 1], plan.starts[child]
        _butterfly(rules, table, plan.sources, top, bottom, first, n_lanes, bounds[child])
        work, nodes = work + (bottom - top + 12) * (2 * n_lanes + 40), nodes + n_lanes
        bit, n_live = np.uint64(1) << np.uint64(plan.inputs[depth]), 0
        for lane in range(2 * n_lanes):
            is_in = lane >= n_lanes
            parent = first + lane - n_lanes * is_in
            sets[child, lane] = sets[depth, parent] | bit * np.uint64(is_in)
            order = popcount(sets[child, lane])
            is_live = (min(bounds[child, lane], bounds[depth, parent]) > floor) & (
                order <= rules.max_order
            )
            if child == split:
                hashed = (sets[child, lane] * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(40)
                is_live &= np.int64(hashed) % rules.n_shards == rules.shard
            if not rules.is_parity and is_live and is_in and order > rules.min_order:
                is_live = _drops_a_row(plan.keys, sets[depth, parent], bit)
            bounds[child, lane] = bounds[child, lane] if is_live else NOTHING_LEFT
            live[n_live] = lane
            n_live += is_live
        if child == n_inputs:
            for lane in live[:n_live]:
                if bounds[child, lane] > floor and popcount(sets[child, lane]) >= rules.min_order:
                    for index in range(n_inputs):
                        members[n_found, index] = sets[child, lane] >> np.uint64(index) & np.uint64(
                            1
                        )
                    magnitudes[n_found] = bounds[child, lane]
                    floor = max(floor, bounds[child, lane] + margin)
                    n_found += 1
            continue
        depth, turns[child], counts[child] = child, 0, 2 * n_lanes
        if 8 * n_live < 14 * n_lanes:  # A few dead lanes cost less than closing the gaps.
            counts[child] = n_live
            work += 4 * n_live * (bottom - top)
            for at in range(n_live):
                sets[child, at], bounds[child, at] = sets[child, live[at]], bounds[child, live[at]]
            for row in range(np.uint64(top), np.uint64(bottom if n_live else top)):
                for at in range(n_live):
                    table[row, at] = table[row, np.uint64(live[at])]
    bound = NOTHING_LEFT
    for level in range(depth + 1):
        for lane in range(turns[level], counts[level]):
            bound = max(bound, bounds[level, lane])
    return n_found, work, nodes, depth, bound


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
    n_lanes: int,
    bounds: Floats,
) -> None:
    """Fill rows `top` to `bottom` with the out-children of some lanes, then their in-children.

    `table` is (rows, lanes), so the loops over lanes vectorise; unsigned indices let them.
    """
    lanes, offset = np.uint64(n_lanes), np.uint64(first)
    kept, sign = (1.0, -1.0) if rules.is_parity else (0.0, 1.0)
    for lane in range(lanes + lanes):
        bounds[lane] = 0.0
    for row in range(np.uint64(top), np.uint64(bottom)):
        zero, one = sources[row, 0], sources[row, 1]
        for lane in range(lanes):
            without, within = table[zero, offset + lane], table[one, offset + lane]
            table[row, lane] = without + within
            table[row, lanes + lane] = kept * without + sign * within
        for lane in range(lanes + lanes):
            bounds[lane] += abs(table[row, lane])
    if not rules.is_parity:
        for lane in range(lanes + lanes):
            sure, signed = table[bottom - 1, lane], 0.0
            for row in range(np.uint64(top), np.uint64(bottom)):
                signed += table[row, lane]
            bounds[lane] += abs(rules.total - sure - signed) - abs(sure)
