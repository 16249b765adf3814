"""Score every parity of up to some order, by XOR and popcount."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.runtime.arrays import Booleans, Floats, Integers, Words
from interplay.runtime.intrinsics.bits import lowest_bit, popcount
from interplay.runtime.jit import reordering_kernel
from interplay.spectral.search.leaders import TIE, Find
from interplay.spectral.search.problem import Problem
from interplay.spectral.search.protocol import EXHAUSTED, Outbox, Search, Step, Steps, side_by_side
from interplay.spectral.search.sorted_rows import SortedRows

_WORK_PER_SET = 24  # Besides one operation a word.


@dataclass(frozen=True)
class Scanner:
    """Scores parities against a target held as sizes and a bitset of signs.

    A parity's coefficient is the sum of all sizes, less twice the sizes of the rows on which it
    disagrees with the sign. `weights` has a size for each word, and `slack` the most by which
    they can misjudge a coefficient.
    """

    layout: SortedRows
    signs: Words
    weights: Floats
    slack: float

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Lay the rows out by size."""
        sizes = np.abs(values)
        layout = SortedRows.of(sizes)
        words = layout.positions >> 6
        counts = np.bincount(words, minlength=layout.n_words)
        means = np.bincount(words, sizes, layout.n_words) / np.maximum(counts, 1)
        slack = float(np.abs(sizes - means[words]).sum()) + TIE / 2
        return cls(layout, layout.bitset(values < 0), means, slack)

    def work(self, n_generators: int, orders: Iterable[int]) -> float:
        """Give the operations for all the sets of these orders."""
        n_sets = sum(math.comb(n_generators, order) for order in orders)
        return float(min(n_sets, 10**30) * (self.layout.n_words + _WORK_PER_SET))

    def scan(
        self,
        generators: Words,
        start: Words,
        order: int,
        search: Search,
        read: Callable[[Outbox, int], list[Find]],
        margin: float = -math.inf,
        shard: tuple[int, int] = (0, 1),
    ) -> Steps:
        """Score `start` XOR each set of `order` generators, or one shard of those sets."""
        path, outbox, is_done = shard[0] + np.arange(order), Outbox(len(generators)), False
        while not is_done:
            n_found, work, is_done = _scan(
                generators, start, self.layout.values, self.weights, self.slack, path, shard[1],
                search.leaders.floor, margin, search.step_work, outbox.members, outbox.magnitudes,
            )  # fmt: skip
            yield Step(read(outbox, n_found), work)


def enumerate_parities(problem: Problem, search: Search, orders: range | None = None) -> Steps:
    """Score the sets of each order in turn. Given only some `orders`, it proves nothing."""
    scanner = Scanner.of(problem.values)
    covers = scanner.layout.arrange(problem.covers)

    def read(outbox: Outbox, count: int) -> list[Find]:
        return outbox.read(problem, count)

    for order in problem.orders if orders is None else orders:
        count = search.shards(scanner.work(problem.n_inputs, [order]))
        shards = [
            scanner.scan(
                covers, scanner.signs, order, search, read, search.leaders.margin, (i, count)
            )
            for i in range(count)
        ]
        for step in side_by_side(shards, search.settings.threads):
            yield Step(step.finds, step.work)
    if orders is None:
        yield EXHAUSTED


@reordering_kernel
def _scan(
    generators: Words,
    start: Words,
    sizes: Floats,
    weights: Floats,
    slack: float,
    path: Integers,
    stride: int,
    floor: float,
    margin: float,
    max_work: int,
    members: Booleans,
    magnitudes: Floats,
) -> tuple[int, int, bool]:
    """Score sets of generators in lexicographic order, from `path`, which is left at the next.

    `generators` is (count, at least words), and the first index of a set moves by `stride`.
    ``prefixes[d]`` is `start` XOR the first d generators of the path, so a set costs one pass.
    Returns the finds written, the work, and whether no set is left.
    """
    n_generators, n_words, last = len(generators), len(weights), len(path) - 1
    prefixes = np.empty((len(path), n_words), np.uint64)
    mass = 0.0
    for word in range(n_words):
        prefixes[0, word] = start[word]
    for size in sizes:
        mass += size
    n_found = work = depth = 0
    while path[0] + last < n_generators:
        for level in range(depth, last):
            for word in range(n_words):
                prefixes[level + 1, word] = prefixes[level, word] ^ generators[path[level], word]
        while path[last] < n_generators:
            if work >= max_work or n_found == len(magnitudes):
                return n_found, work, False
            added, estimate = path[last], 0.0
            for word in range(n_words):
                estimate += weights[word] * popcount(prefixes[last, word] ^ generators[added, word])
            work += n_words + _WORK_PER_SET
            if abs(mass - 2 * estimate) + slack > floor:
                wrong = 0.0
                for word in range(n_words):
                    bits = prefixes[last, word] ^ generators[added, word]
                    work += 8 * popcount(bits)
                    while bits:
                        wrong += sizes[np.uint64(64 * word + lowest_bit(bits))]
                        bits &= bits - np.uint64(1)
                if abs(mass - 2 * wrong) > floor:
                    for index in range(n_generators):
                        members[n_found, index] = False
                    for index in path:
                        members[n_found, index] = True
                    magnitudes[n_found] = abs(mass - 2 * wrong)
                    floor = max(floor, magnitudes[n_found] + margin)
                    n_found += 1
            path[last] += 1 if last else stride
        depth = last
        while depth > 0 and path[depth] + last - depth >= n_generators:
            depth -= 1
            path[depth] += 1 if depth else stride
        for level in range(depth, last):
            path[level + 1] = path[level] + 1
    return n_found, work, True
