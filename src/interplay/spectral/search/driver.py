"""Run one method on one problem, or on a region of it, until it is proven or out of budget."""

from dataclasses import dataclass
from functools import partial
from itertools import chain

from interplay.runtime.budgets import Deadline
from interplay.runtime.progress import Progress
from interplay.spectral.search.leaders import NO_FLOOR, TIE, Find, Leaders
from interplay.spectral.search.methods.auto import search_auto
from interplay.spectral.search.methods.conjunctions import enumerate_conjunctions
from interplay.spectral.search.methods.decoding import decode
from interplay.spectral.search.methods.parities import enumerate_parities
from interplay.spectral.search.methods.transform import transform
from interplay.spectral.search.methods.tree import search_tree
from interplay.spectral.search.problem import Inputs, Problem, Region
from interplay.spectral.search.protocol import (
    EXHAUSTED,
    OPERATIONS_PER_SECOND,
    Method,
    Search,
    SearchSettings,
    Step,
    Steps,
    on_independent_inputs,
)
from interplay.spectral.search.span import span_work

_BYTES_PER_TERM = 1000
_EVERYWHERE, _NEVER = Region(), Deadline()


@dataclass(frozen=True)
class Solution:
    """The strongest sets of inputs, in order, with their coefficients in the target's units.

    No term in the region has a magnitude above `upper_bound`, which is at least the starting
    floor. If `proven`, no term above that floor is missing from its rightful place.
    """

    sets: tuple[Inputs, ...]
    coefficients: tuple[float, ...]
    proven: bool
    upper_bound: float
    work: float
    nodes: int
    peak_nodes: int


def _paper_search(problem: Problem, search: Search) -> Steps:
    """Keep every input, as the paper does, unless equivalents could flood a list of terms."""
    if search.settings.top == 1:
        return search_tree(problem, search)
    return on_independent_inputs(search_tree, problem, search)


def _enumerate(problem: Problem, search: Search) -> Steps:
    return (enumerate_parities if problem.is_parity else enumerate_conjunctions)(problem, search)


METHODS: dict[str, Method] = {
    "auto": search_auto,
    "best_first": _paper_search,
    "branch_and_bound": _paper_search,
    "beam": _paper_search,
    "transform": partial(on_independent_inputs, transform),
    "enumerate": _enumerate,
    "decode": partial(on_independent_inputs, decode),
}


def solve(
    problem: Problem,
    settings: SearchSettings,
    deadline: Deadline = _NEVER,
    *,
    region: Region = _EVERYWHERE,
    floor: float | None = None,
) -> Solution:
    """Find the strongest terms of a region whose magnitudes exceed `floor`.

    To split an exact search, give each worker a region, and the best magnitude so far as `floor`.
    """
    start = NO_FLOOR if floor is None else floor / problem.scale + TIE
    leaders = Leaders(problem, settings.top, start, settings.max_memory // _BYTES_PER_TERM)
    search = Search(problem.within(region), settings, leaders, deadline)
    _run(search)
    sets = _shortened(search, [find.inputs for find in leaders.ranked()], problem.min_order)
    coefficients = tuple(map(problem.coefficient, sets))
    unseen = 0.0 if search.proven else (search.bound + TIE) * problem.scale
    upper_bound = max(unseen, floor or 0.0, *map(abs, coefficients))
    return Solution(
        sets, coefficients, search.proven, upper_bound, search.work, search.nodes, search.peak_nodes
    )


def _run(search: Search) -> None:
    problem = search.problem
    steps: list[Steps | list[Step]] = []
    if problem.min_order == 0 <= problem.max_order:
        steps.append([Step([Find(_empty_magnitude(problem), tuple(sorted(problem.included)))])])
    if problem.orders:
        steps.append(METHODS[search.settings.method](problem, search))
    else:
        steps.append([EXHAUSTED])
    with Progress("searching") as progress:
        for step in chain(*steps):
            search.record(step)
            if search.proven or (step.work and search.finished):
                return
            reached, bound = max(0.0, search.leaders.floor), search.bound
            progress.advance(note=f"{reached * problem.scale:.4g} of {bound * problem.scale:.4g}")


def _empty_magnitude(problem: Problem) -> float:
    """Score the set that adds no input: as a conjunction it covers every row."""
    return abs(problem.total - (0 if problem.is_parity else 2 * float(problem.values.sum())))


def _shortened(search: Search, sets: list[Inputs], min_order: int) -> tuple[Inputs, ...]:
    """Replace each term by the shortest equivalent that a greedy pass finds."""
    if all(len(inputs) <= max(1, min_order) for inputs in sets) or search.problem.included:
        return tuple(sets)
    if not search.problem.is_parity:
        return tuple(_without_implied(search.leaders.problem, s, min_order) for s in sets)
    if span_work(search.problem) > max(search.work / 10, OPERATIONS_PER_SECOND / 100):
        return tuple(sets)
    return tuple(search.span.shorten(inputs, min_order) for inputs in sets)


def _without_implied(problem: Problem, inputs: Inputs, min_order: int) -> Inputs:
    cover = problem.cover(inputs)
    for dropped in reversed(inputs):
        rest = tuple(index for index in inputs if index != dropped)
        if len(rest) >= min_order and (problem.cover(rest) == cover).all():
            inputs = rest
    return inputs
