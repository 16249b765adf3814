"""What every search method shares. A method is a generator of short steps.

The caller stops between steps, which is how deadlines, Ctrl-C and work budgets act, and how
several methods take turns at one problem.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from interplay.runtime.budgets import Deadline
from interplay.runtime.threads import run_tasks
from interplay.spectral.search.leaders import NOTHING_LEFT, Find, Leaders
from interplay.spectral.search.problem import Problem
from interplay.spectral.search.span import Span

# An operation is one number or word handled by a vectorised loop; scalar code counts for more.
OPERATIONS_PER_SECOND = 10**10
DEFAULT_WORK = 10**11
_SHORTEST_STEP, _LONGEST_STEP = 10**6, 10**8
_MIN_SHARDS = 8


@dataclass(frozen=True)
class SearchSettings:
    """How to search; see `find_coefficients`. `work` is in operations, `max_memory` in bytes."""

    method: str = "auto"
    top: int | None = 1
    ordering: str = "dynamic"
    beam_width: int = 8
    work: float = DEFAULT_WORK
    max_memory: int = 2**31
    threads: int = 1
    seed: int = 0


@dataclass(frozen=True)
class Step:
    """A method's report. No term that it has yet to report exceeds both `bound` and the floor."""

    finds: Sequence[Find] = ()
    work: float = 0
    bound: float = math.inf
    nodes: int = 0
    peak_nodes: int = 0


Steps: TypeAlias = Iterator[Step]
EXHAUSTED = Step(bound=NOTHING_LEFT)


@dataclass
class Search:
    """The state of one search, which methods read and only `record` changes."""

    problem: Problem
    settings: SearchSettings
    leaders: Leaders
    deadline: Deadline
    bound: float = 1.0
    work: float = 0
    nodes: int = 0
    peak_nodes: int = 0

    @cached_property
    def span(self) -> Span:
        """The dependencies among the inputs."""
        return Span.of(self.problem, self.deadline)

    @property
    def proven(self) -> bool:
        """Whether no unseen term can earn a place."""
        return self.bound <= self.leaders.floor

    @property
    def finished(self) -> bool:
        """Whether the search is proven, or out of work or time."""
        return self.proven or self.work >= self.settings.work or self.deadline.expired

    @property
    def work_left(self) -> float:
        """The operations left in the budget or, at a typical speed, before the deadline."""
        speed = OPERATIONS_PER_SECOND * self.settings.threads
        by_clock = self.deadline.remaining * speed
        return min(self.settings.work - self.work, by_clock)

    @property
    def step_work(self) -> int:
        """The work for one kernel call: little at first, so that easy problems end early."""
        return int(min(max(self.work / 32, _SHORTEST_STEP), _LONGEST_STEP))

    @property
    def longest_step(self) -> int:
        """The most that `step_work` grows to."""
        return _LONGEST_STEP

    def shards(self, work: float) -> int:
        """Say into how many parts to cut this much work; threads matter only beyond eight."""
        return 1 if work < _LONGEST_STEP else max(_MIN_SHARDS, self.settings.threads)

    def record(self, step: Step) -> None:
        """Take in a step's finds and its bound."""
        self.leaders.offer(step.finds)
        self.bound = min(self.bound, step.bound)
        self.work += step.work
        self.nodes += step.nodes
        self.peak_nodes = max(self.peak_nodes, step.peak_nodes)


Method: TypeAlias = Callable[[Problem, Search], Steps]


class Outbox:
    """Where a kernel writes finds: (capacity, inputs) flags and their magnitudes."""

    def __init__(self, n_inputs: int, capacity: int = 64) -> None:
        self.members = np.empty((capacity, n_inputs), np.bool_)
        self.magnitudes = np.empty(capacity)

    def read(self, problem: Problem, count: int) -> list[Find]:
        """Give the first `count` finds."""
        magnitudes = self.magnitudes[:count].tolist()
        return [Find(size, problem.lift(self.members[i])) for i, size in enumerate(magnitudes)]


def side_by_side(shards: Sequence[Steps], threads: int) -> Steps:
    """Advance the parts of one method in lockstep, so that timing cannot change the result."""
    while shards:
        reports = run_tasks(lambda shard: next(shard, EXHAUSTED), shards, threads)
        shards = [s for s, step in zip(shards, reports, strict=True) if step.bound > NOTHING_LEFT]
        yield Step(
            [find for step in reports for find in step.finds],
            sum(step.work for step in reports),
            max(step.bound for step in reports),
            sum(step.nodes for step in reports),
            sum(step.peak_nodes for step in reports),
        )


def on_independent_inputs(method: Method, problem: Problem, search: Search) -> Steps:
    """Run a method without the inputs that are parities of others, where that loses no term."""
    if problem.is_parity and not problem.limits_order and search.span.relations:
        if problem.min_order == 1:
            constant = tuple(sorted(problem.included + search.span.constant()))
            yield Step([Find(abs(problem.total), constant)])
        problem = problem.select(search.span.independent)
    yield from method(problem, search) if problem.n_inputs else [EXHAUSTED]
