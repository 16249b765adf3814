"""Best-first, branch-and-bound and beam search, after Drake and Ventura (2008).

A node fixes some inputs in or out. Rows that agree on the inputs still free are merged, and the
merged values bound every coefficient below the node. The three searches differ only in which
waiting node goes next, so they are one loop over a priority queue.

A waiting node is just its label. Its rows are merged when its turn comes, starting from the
nearest ancestor whose rows are still on a stack; depth-first, that is always the parent.
"""

import sys
from typing import NamedTuple

import numpy as np

from interplay.runtime.arrays import Array, Booleans, Floats, Integers, Words
from interplay.runtime.intrinsics.bits import lowest_bit, popcount
from interplay.runtime.jit import inline, kernel
from interplay.spectral.search.leaders import NOTHING_LEFT, TIE
from interplay.spectral.search.problem import Problem
from interplay.spectral.search.protocol import Outbox, Search, Step, Steps

# A node's priority is its bound, which is at most 1, plus its depth times one of these.
_DEPTH_WEIGHTS = {"best_first": 1e-13, "branch_and_bound": 2.0, "beam": -2.0}
_LOOKUP_WORK = 20
_CHOSEN, _FREE = range(2)  # The two halves of a label.
_BOUND, _DEPTH, _ORDER = range(3)  # What is known of a waiting node.
_COUNT, _SUM, _MASS, _OUT_LOSS, _IN_LOSS, _PARTNER = range(6)  # What is tallied for an input.


class _Rules(NamedTuple):
    is_parity: bool
    is_dynamic: bool
    total: float
    min_order: int
    max_order: int
    depth_weight: float
    width: int  # The most nodes expanded at one depth.
    crowded: int  # With this many nodes waiting, children go first, so the queue stops growing.


class _Queue(NamedTuple):
    """A max-heap of `priorities`; `slots` points to each node's label and facts, then to spares."""

    priorities: Floats
    slots: Integers
    labels: Words
    facts: Floats


class _Stack(NamedTuple):
    """Merged rows of the last node and its ancestors: a row that stands for each, and the sum."""

    labels: Words
    sizes: Integers
    rows: Integers
    values: Floats


class _Index(NamedTuple):
    """A hash table of the last node's rows.

    A hash is the sum of free words times `multipliers`, so clearing a bit changes it by a known
    amount, and finding the row that differs in one input takes one look-up.
    """

    keys: Words
    multipliers: Words
    hashes: Words
    buckets: Integers


def search_tree(problem: Problem, search: Search) -> Steps:
    """Run the search that the settings name."""
    settings, leaders, n_inputs = search.settings, search.leaders, problem.n_inputs
    index = _new_index(problem.row_keys())
    stack = _new_stack(problem, index.keys, settings.max_memory // 4)
    n_words = index.keys.shape[1]
    rules = _Rules(
        is_parity=problem.is_parity,
        is_dynamic=settings.ordering == "dynamic",
        total=problem.total,
        min_order=problem.min_order,
        max_order=problem.max_order,
        depth_weight=_DEPTH_WEIGHTS[settings.method],
        width=settings.beam_width if settings.method == "beam" else sys.maxsize,
        crowded=max(1, settings.max_memory // 4 // (16 * n_words + 40)),
    )
    queue = _grown(_Queue(np.ones(1), np.zeros(1, int), stack.labels[:1], np.eye(1, 3)), 64)
    # Waiting nodes, nodes on the stack, and then the nodes expanded at each depth.
    counts = np.array([1, 1] + [0] * n_inputs)
    tallies, outbox = np.empty((n_inputs, 6)), Outbox(n_inputs)
    passed_over = NOTHING_LEFT
    while counts[0]:
        if counts[0] == len(queue.slots):
            queue = _grown(queue, min(2 * counts[0], rules.crowded + n_inputs + 2))
        n_found, work, nodes, peak, dropped = _expand_nodes(
            rules, queue, stack, index, counts, tallies,
            leaders.floor, leaders.margin, search.step_work, outbox.members, outbox.magnitudes,
        )  # fmt: skip
        passed_over = max(passed_over, dropped)
        bound = queue.facts[queue.slots[: counts[0]], _BOUND].max(initial=passed_over)
        yield Step(outbox.read(problem, n_found), work, float(bound), nodes, peak)


def _new_index(keys: Words) -> _Index:
    golden = np.uint64(0x9E3779B97F4A7C15)
    multipliers = np.full(keys.shape[1], golden).cumprod(dtype=np.uint64)
    return _Index(keys, multipliers, np.empty(len(keys), np.uint64), np.empty(16 * len(keys), "i4"))


def _new_stack(problem: Problem, keys: Words, max_bytes: int) -> _Stack:
    n_rows, n_words = keys.shape
    height = max(2, min(problem.n_inputs + 1, max_bytes // (12 * n_rows)))
    stack = _Stack(
        np.zeros((height, 2, n_words), np.uint64),
        np.full(height, n_rows),
        np.empty((height, n_rows), np.uint32),
        np.empty((height, n_rows)),
    )
    stack.labels[0, _FREE], stack.rows[0] = keys[0], np.arange(n_rows)
    stack.values[0] = np.append(0.0, problem.values)
    return stack


def _grown(queue: _Queue, capacity: int) -> _Queue:
    size = len(queue.slots)
    arrays: list[Array] = [np.empty((capacity, *old.shape[1:]), old.dtype) for old in queue]
    grown = _Queue(*arrays)
    for new, old in zip(grown, queue, strict=True):
        new[:size] = old
    grown.slots[size:] = np.arange(size, capacity)
    return grown


@kernel
def _expand_nodes(
    rules: _Rules,
    queue: _Queue,
    stack: _Stack,
    index: _Index,
    counts: Integers,
    tallies: Floats,
    floor: float,
    margin: float,
    max_work: int,
    members: Booleans,
    magnitudes: Floats,
) -> tuple[int, int, int, int, float]:
    """Expand waiting nodes until the work is spent, or the queue or the outbox is full.

    Every set is scored by the node that fixes its last input in. Returns the finds written, the
    work, the nodes expanded, the most nodes waiting, and the best bound that a beam passed over.
    """
    n_found = work = nodes = peak = 0
    dropped = NOTHING_LEFT
    while 0 < counts[0] < len(queue.slots) and work < max_work and n_found + 2 <= len(magnitudes):
        peak = max(peak, counts[0])
        slot = _pop(queue.priorities, queue.slots, counts[0])
        counts[0] -= 1
        bound, depth, order = queue.facts[slot, 0], queue.facts[slot, 1], queue.facts[slot, 2]
        if bound <= floor:
            continue
        if counts[2 + int(depth)] >= rules.width:
            dropped = max(dropped, bound)
            continue
        counts[2 + int(depth)] += 1
        nodes += 1
        level, shift = _merge_rows(rules.is_parity, stack, counts[1], queue.labels[slot], index)
        counts[1] = level + 1
        label, size = stack.labels[level], stack.sizes[level]
        rows, values = stack.rows[level, :size], stack.values[level, :size]
        first = -1 if rules.is_dynamic else int(depth)
        work += _tally_inputs(rules.is_parity, rows, values, label, first, index, shift, tallies)
        branch, out_bound, in_bound, best, total = _choose(rules, values, label, first, tallies)
        # Equivalent to its sibling, an in-child that loses no row matters only to reach min_order.
        is_new = rules.is_parity or order < rules.min_order or tallies[branch, _COUNT] < size
        for added in (branch, best):
            magnitude = abs(total - 2 * tallies[added, _SUM])
            if magnitude > floor and order + 1 >= rules.min_order:
                for i in range(members.shape[1]):
                    members[n_found, i] = i == added or _has(label, _CHOSEN, i)
                magnitudes[n_found] = magnitude
                n_found += 1
                floor = max(floor, magnitude + margin)
        n_free = members.shape[1] - depth - 1
        for is_in in range(2):
            child_bound, child_order = in_bound if is_in else out_bound, order + is_in
            is_open = rules.min_order - n_free <= child_order < rules.max_order and n_free > 0
            if child_bound > floor and is_open and (is_new or not is_in):
                weight = 2.0 if counts[0] >= rules.crowded else rules.depth_weight
                slot = _push(
                    queue.priorities, queue.slots, counts[0], child_bound + weight * (depth + 1)
                )
                counts[0] += 1
                _fix_input(label, branch, is_in, queue.labels[slot])
                queue.facts[slot, _BOUND] = child_bound
                queue.facts[slot, _DEPTH] = depth + 1
                queue.facts[slot, _ORDER] = child_order
    return n_found, work, nodes, peak, dropped


@inline
def _has(label: Words, half: int, position: int) -> bool:
    return bool((label[half, position >> 6] >> np.uint64(position & 63)) & np.uint64(1))


@inline
def _fix_input(label: Words, position: int, is_in: int, child: Words) -> None:
    for word in range(label.shape[1]):
        bit = np.uint64(word == position >> 6) << np.uint64(position & 63)
        child[_CHOSEN, word] = label[_CHOSEN, word] | bit * np.uint64(is_in)
        child[_FREE, word] = label[_FREE, word] & ~bit


@inline
def _push(priorities: Floats, slots: Integers, size: int, priority: float) -> int:
    """Add to a heap of `size` nodes, and give the slot to fill."""
    slot, at = slots[size], size
    while at and priorities[(at - 1) >> 1] < priority:
        priorities[at], slots[at] = priorities[(at - 1) >> 1], slots[(at - 1) >> 1]
        at = (at - 1) >> 1
    priorities[at], slots[at] = priority, slot
    return int(slot)


@inline
def _pop(priorities: Floats, slots: Integers, size: int) -> int:
    """Remove the first of a heap of `size` nodes, and give its slot, which is spare from now on."""
    first, last, at = slots[0], size - 1, 0
    while 2 * at + 1 < last:
        child = 2 * at + 1
        child += child + 1 < last and priorities[child + 1] > priorities[child]
        if priorities[child] <= priorities[last]:
            break
        priorities[at], slots[at] = priorities[child], slots[child]
        at = child
    priorities[at], slots[at] = priorities[last], slots[last]
    slots[last] = first
    return int(first)


@kernel
def _merge_rows(
    is_parity: bool, stack: _Stack, height: int, label: Words, index: _Index
) -> tuple[int, np.uint64]:
    """Put a node's merged rows on the stack and in the index; give its level and the hash shift.

    The row that has every input stays first. A full stack merges its top level in place, which is
    safe because a row never moves to a later position.
    """
    keys, multipliers, hashes, buckets = index
    labels, sizes, rows, values = stack
    source, word = height - 1, 0
    while word < label.shape[1]:
        was_free = labels[source, _FREE, word]
        differing = label[_FREE, word] | (label[_CHOSEN, word] ^ labels[source, _CHOSEN, word])
        source, word = (source - 1, 0) if differing & ~was_free else (source, word + 1)
    level, size, n_bits = min(source + 1, len(sizes) - 1), 0, 3
    while 1 << n_bits < 8 * sizes[source]:
        n_bits += 1
    shift, last_bucket = np.uint64(64 - n_bits), np.uint64((1 << n_bits) - 1)
    for bucket in range(1 << n_bits):
        buckets[bucket] = -1
    for position in range(sizes[source]):
        row, value, hashed = rows[source, position], values[source, position], np.uint64(0)
        ones = zeros = np.uint64(0)
        for word in range(keys.shape[1]):
            added = label[_CHOSEN, word] & labels[source, _FREE, word]
            ones ^= added & keys[row, word]
            zeros |= added & ~keys[row, word]
            hashed += (keys[row, word] & label[_FREE, word]) * multipliers[word]
        if is_parity:
            value *= 1 - 2 * (popcount(ones) & 1)
        elif zeros:
            continue
        at = hashed >> shift
        other = buckets[at]
        while other >= 0:
            if hashes[other] == hashed and _differences(keys, row, rows[level, other], label) == 0:
                break
            at = (at + np.uint64(1)) & last_bucket
            other = buckets[at]
        if other >= 0:
            values[level, other] += value
        else:
            buckets[at], hashes[size] = size, hashed
            rows[level, size], values[level, size] = row, value
            size += 1
    sizes[level] = size
    for word in range(label.shape[1]):
        labels[level, _CHOSEN, word] = label[_CHOSEN, word]
        labels[level, _FREE, word] = label[_FREE, word]
    return level, shift


@inline
def _differences(keys: Words, row: int, other: int, label: Words) -> int:
    count = 0
    for word in range(keys.shape[1]):
        count += popcount((keys[row, word] ^ keys[other, word]) & label[_FREE, word])
    return count


@kernel
def _tally_inputs(
    is_parity: bool,
    rows: Integers,
    values: Floats,
    label: Words,
    only: int,
    index: _Index,
    shift: np.uint64,
    tallies: Floats,
) -> int:
    """Tally each free input, or `only` that one, over the rows that have it; give the work.

    Fixing an input merges each such row with its partner that lacks only that input. The losses
    say by how much the sum of magnitudes then falls, in either child.
    """
    keys, multipliers, hashes, buckets = index
    last_bucket, lookups = ~np.uint64(0) >> shift, len(rows) + len(tallies)
    tallies[:] = 0.0
    for position in range(len(rows)):
        row, value, own_hash = rows[position], values[position], hashes[position]
        for word in range(keys.shape[1]):
            bits = keys[row, word] & label[_FREE, word]
            if only >= 0:
                bits &= np.uint64(word == only >> 6) << np.uint64(only & 63)
            lookups += popcount(bits)
            while bits:
                bit = np.uint64(lowest_bit(bits))
                bits &= bits - np.uint64(1)
                i, hashed = np.uint64(64 * word) + bit, own_hash - (multipliers[word] << bit)
                tallies[i, _SUM] += value
                if not is_parity:
                    tallies[i, _COUNT] += 1
                    tallies[i, _MASS] += abs(value)
                at = hashed >> shift
                other = buckets[at]
                while other >= 0:
                    if hashes[other] == hashed and _differences(keys, row, rows[other], label) == 1:
                        break
                    at = (at + np.uint64(1)) & last_bucket
                    other = buckets[at]
                if other >= 0 and (is_parity or position):
                    apart = abs(value) + abs(values[other])
                    tallies[i, _OUT_LOSS] += apart - abs(values[other] + value)
                    tallies[i, _IN_LOSS] += apart - abs(values[other] - value)
                elif other >= 0:
                    tallies[i, _PARTNER] = values[other]
    return _LOOKUP_WORK * lookups


@kernel
def _choose(
    rules: _Rules, values: Floats, label: Words, only: int, tallies: Floats
) -> tuple[int, float, float, int, float]:
    """Pick the input with the least sum of child bounds (the paper's Equation 7).

    Returns it, its out and in bounds, the input that is best to add and then stop, and the total
    from which twice an input's sum is taken to give that coefficient.

    A conjunction surely covers the first row, and at the extremes all the other positive rows or
    all the negative ones.
    """
    signed = mass = 0.0
    for value in values:
        signed, mass = signed + value, mass + abs(value)
    total, sure = signed if rules.is_parity else rules.total, values[0]
    branch, best, out_bound, in_bound, strongest = -1, -1, np.inf, np.inf, -1.0
    for i in range(len(tallies)):
        if not _has(label, _FREE, i) or 0 <= only != i:
            continue
        if_out, if_in = mass - tallies[i, _OUT_LOSS], mass - tallies[i, _IN_LOSS]
        if not rules.is_parity:
            partner = tallies[i, _PARTNER]
            if_out += abs(total - sure - partner - signed) - abs(sure) - abs(partner)
            if_in = abs(total - sure - tallies[i, _SUM]) + tallies[i, _MASS] - abs(sure)
        if if_out + if_in < out_bound + in_bound - TIE:
            branch, out_bound, in_bound = i, if_out, if_in
        if abs(total - 2 * tallies[i, _SUM]) > strongest:
            best, strongest = i, abs(total - 2 * tallies[i, _SUM])
    return branch, out_bound, in_bound, best, total
