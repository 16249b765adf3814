"""Depth-first search for AND and OR terms on bitsets of rows, in the manner of Webb's OPUS.

Adding inputs only shrinks a cover, so a set's positive rows and its negative rows bound all its
supersets. An input that cannot pay at a node is struck from that node's whole subtree.
"""

from typing import NamedTuple

import numpy as np

from interplay.runtime.arrays import Booleans, Floats, Integers, Words
from interplay.runtime.intrinsics.bits import lowest_bit, popcount
from interplay.runtime.jit import inline, reordering_kernel
from interplay.spectral.search.leaders import NOTHING_LEFT
from interplay.spectral.search.problem import Problem
from interplay.spectral.search.protocol import Outbox, Search, Step, Steps, side_by_side
from interplay.spectral.search.sorted_rows import SortedRows

_WORK_PER_SET = 40  # Besides three operations a word.
_FIRST_PASSES = (1, 2, 3)
_NOT_STARTED, _DONE = -2, -1  # Depths outside the tree.


class _Rows(NamedTuple):
    """The values and ranges of `SortedRows`, and each input's rows in that order."""

    covers: Words
    values: Floats
    highest: Floats
    lowest: Floats
    total: float


class _Path(NamedTuple):
    """The nodes from the root down. Level d has a cover, and candidates in a shared pool.

    Those are ``inputs[ends[d]:ends[d + 1]]``, the best bound last; the ones before ``turns[d]``
    are still to visit. A child may add only candidates visited before it, so the strongest
    inputs have the smallest subtrees, and the floor rises early.
    """

    covers: Words
    ends: Integers
    turns: Integers
    inputs: Integers
    bounds: Floats


def enumerate_conjunctions(problem: Problem, search: Search) -> Steps:
    """Search short terms first, which is quick and sets a floor, and then all of them."""
    layout = SortedRows.of(problem.values)
    covers, every_row = layout.arrange(problem.covers), layout.bitset()
    if problem.basis == "or":
        covers ^= every_row
    rows = _Rows(covers, layout.values, layout.highest, layout.lowest, problem.total)
    passes = [order for order in _FIRST_PASSES if order in problem.orders[:-1]]
    for max_order in [*passes, problem.max_order]:
        n_sets = float(problem.n_inputs) ** min(max_order, 4)
        count = search.shards(n_sets * layout.n_words)
        shards = [
            _walk_shard(problem, search, rows, every_row, max_order, (index, count))
            for index in range(count)
        ]
        for step in side_by_side(shards, search.settings.threads):
            is_whole = max_order == problem.max_order
            yield step if is_whole else Step(step.finds, step.work, nodes=step.nodes)


def _walk_shard(
    problem: Problem,
    search: Search,
    rows: _Rows,
    every_row: Words,
    max_order: int,
    shard: tuple[int, int],
) -> Steps:
    n_inputs, leaders = problem.n_inputs, search.leaders
    # Beyond min_order each input drops a row, so the rows limit the depth too.
    height = min(max_order, problem.min_order + problem.n_rows) + 2
    path = _Path(
        np.empty((height, len(every_row)), np.uint64),
        np.zeros(height + 1, int),
        np.zeros(height, int),
        np.arange(4 * n_inputs),
        np.empty(4 * n_inputs),
    )
    path.covers[0], outbox, depth = every_row, Outbox(n_inputs), _NOT_STARTED
    while depth != _DONE:
        if depth >= 0 and path.ends[depth + 1] + n_inputs > len(path.inputs):
            size = 2 * len(path.inputs)
            path = path._replace(
                inputs=np.resize(path.inputs, size), bounds=np.resize(path.bounds, size)
            )
        n_found, work, nodes, depth = _walk(
            rows, path, depth, problem.min_order, max_order, *shard,
            leaders.floor, leaders.margin, search.step_work, outbox.members, outbox.magnitudes,
        )  # fmt: skip
        waiting = [
            path.bounds[path.turns[d] - 1] for d in range(depth + 1) if path.turns[d] > path.ends[d]
        ]
        bound = NOTHING_LEFT if depth == _DONE else float(max(waiting, default=0.0))
        yield Step(outbox.read(problem, n_found), work, bound, nodes, depth + 1)


@reordering_kernel
def _walk(
    rows: _Rows,
    path: _Path,
    depth: int,
    min_order: int,
    max_order: int,
    shard: int,
    n_shards: int,
    floor: float,
    margin: float,
    max_work: int,
    members: Booleans,
    magnitudes: Floats,
) -> tuple[int, int, int, int]:
    """Visit candidates until the work is spent, or the pool or the outbox is full.

    Returns the finds written, the work, the nodes expanded, and the depth at which to go on.
    """
    covers, ends, turns, inputs, bounds = path
    n_inputs, n_words = rows.covers.shape
    n_found = work = nodes = 0
    if depth == _NOT_STARTED:
        depth -= _NOT_STARTED  # A literal zero would make Numba compile the callee twice.
        # Shards start together, with one floor, so they rank the root's candidates alike.
        work = _list_candidates(rows, path, depth, depth, n_inputs, min_order, max_order, floor)
    while depth >= 0 and work < max_work and n_found < len(magnitudes):
        if ends[depth + 1] + n_inputs > len(inputs):
            break
        turn = turns[depth] - 1
        if turn < ends[depth] or bounds[turn] <= floor:
            depth -= 1
            continue
        turns[depth] = turn
        if depth == 0 and turn % n_shards != shard:
            continue
        positive = negative = 0.0
        for word in range(n_words):
            bits = covers[depth + 1, word] = covers[depth, word] & rows.covers[inputs[turn], word]
            work += 10 + 10 * popcount(bits)
            while bits:
                value = rows.values[np.uint64(64 * word + lowest_bit(bits))]
                positive, negative = positive + max(value, 0.0), negative + min(value, 0.0)
                bits &= bits - np.uint64(1)
        magnitude = abs(rows.total - 2 * (positive + negative))
        if magnitude > floor and depth + 1 >= min_order:
            for index in range(n_inputs):
                members[n_found, index] = False
            for level in range(depth + 1):
                members[n_found, inputs[turns[level]]] = True
            magnitudes[n_found] = magnitude
            floor = max(floor, magnitude + margin)
            n_found += 1
        reach = max(abs(rows.total - 2 * positive), abs(rows.total - 2 * negative))
        if reach > floor and depth + 1 < max_order:
            depth, nodes = depth + 1, nodes + 1
            work += _list_candidates(
                rows, path, depth, turn + 1, ends[depth], min_order, max_order, floor
            )
    return n_found, work, nodes, depth


@reordering_kernel
def _list_candidates(
    rows: _Rows,
    path: _Path,
    depth: int,
    first: int,
    stop: int,
    min_order: int,
    max_order: int,
    floor: float,
) -> int:
    """Bound the pool's inputs from `first` to `stop` at a node, keep the live ones, give the work.

    An input that drops no row gives an equivalent term, of use only to reach `min_order`. At the
    root the list is written over its source, never ahead of it.
    """
    covers, ends, turns, inputs, bounds = path
    n_words, is_last = covers.shape[1], depth + 1 == max_order
    # A last input ends the term, so its rows of either sign count; otherwise they may yet drop.
    least, most = (-np.inf, np.inf) if is_last else (0.0, 0.0)
    end = ends[depth]
    for source in range(first, stop):
        added, high, low, dropped = inputs[source], 0.0, 0.0, np.uint64(0)
        for word in range(n_words):
            kept = covers[depth, word] & rows.covers[added, word]
            dropped |= covers[depth, word] ^ kept
            high += popcount(kept) * max(rows.highest[word], least)
            low += popcount(kept) * min(rows.lowest[word], most)
        bound = max(abs(rows.total - 2 * high), abs(rows.total - 2 * low))
        if bound > floor and (dropped or depth < min_order):
            inputs[end], bounds[end] = added, bound
            end += 1
    ends[depth + 1] = turns[depth] = end
    _sort(bounds, inputs, ends[depth], end)
    return int((stop - first) * (3 * n_words + _WORK_PER_SET) + (end - ends[depth]) * _WORK_PER_SET)


@inline
def _sort(bounds: Floats, inputs: Integers, first: int, stop: int) -> None:
    """Shell's sort, in place; Numba's own sorts allocate, and take seconds to compile."""
    gap = stop - first
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for source in range(first + gap, stop):
            at, bound, added = source, bounds[source], inputs[source]
            while at >= first + gap and bounds[at - gap] > bound:
                bounds[at], inputs[at] = bounds[at - gap], inputs[at - gap]
                at -= gap
            bounds[at], inputs[at] = bound, added
