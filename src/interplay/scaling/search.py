"""An exact coefficient search, split over a cluster by fixing inputs in or out."""

import heapq
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from interplay.runtime.arrays import TableLike, VectorLike
from interplay.runtime.budgets import Deadline, parse_size
from interplay.runtime.errors import InputError, check_choice, check_integer, require
from interplay.runtime.progress import Progress
from interplay.runtime.seeds import read_seed
from interplay.runtime.threads import spans
from interplay.scaling.cluster import check_workers, import_dask, opaque, slots
from interplay.spectral.search.coefficients import SearchResult, check_method
from interplay.spectral.search.dataset import Dataset
from interplay.spectral.search.driver import Solution, solve
from interplay.spectral.search.leaders import NO_FLOOR, Find, Leaders
from interplay.spectral.search.problem import Problem, Region
from interplay.spectral.search.protocol import SearchSettings
from interplay.spectral.terms import BASES

_SCOUTING_WORK = 10**8
_REGIONS_PER_SLOT = 8
_MOST_REGIONS = 4096
_ROUNDS = 4


def find_coefficients_dask(
    X: TableLike,
    y: VectorLike,
    *,
    basis: str = "xor",
    top: int = 1,
    min_order: int = 1,
    max_order: int | None = None,
    center: bool = False,
    method: str = "auto",
    sample_weight: VectorLike = None,
    time_limit: float | None = None,
    max_memory: str | float = "2GiB",
    random_state: Any = 0,
    client: Any = None,
) -> SearchResult:
    """Do as `find_coefficients`, with the terms shared out among a cluster's workers.

    The terms are cut into regions, each of which fixes some inputs in and some out. Regions are
    searched in rounds, and the best magnitudes so far prune the next round. The result is
    `optimal` when every region is proven. Only `time_limit` cuts the search short.

    X and y are in memory, and each worker gets them packed at one bit a cell. `max_memory` holds
    for each task. `client` is a ``distributed.Client``, by default the current one.
    """
    deadline = Deadline.after(time_limit)
    check_choice("basis", basis, BASES)
    check_method(method, (basis,))
    require(method != "beam", "method='beam' proves nothing, so there is no search to split.")
    check_integer("top", top, 1)
    check_integer("min_order", min_order, 0)
    check_integer("max_order", max_order, min_order, optional=True)
    client = client or _current_client()
    check_workers(client)
    memory, seed = parse_size(max_memory), read_seed(random_state)
    settings = SearchSettings(method, int(top), work=math.inf, max_memory=memory, seed=seed)
    data = Dataset.read(X, y, sample_weight, memory)
    require(min_order <= len(data.covers), f"min_order is above the {len(data.covers)} columns.")
    problem = data.problem(basis, int(min_order), max_order and int(max_order), center)

    # A short look at the whole problem solves an easy one, and gives a hard one its first floor.
    leaders = Leaders(problem, top, NO_FLOOR, top)
    scout = solve(problem, replace(settings, work=_SCOUTING_WORK), deadline)
    _offer(leaders, scout)
    regions = [] if scout.proven else split(problem, _REGIONS_PER_SLOT * slots(client))
    parts = list(_search_in_rounds(leaders, regions, settings, deadline, client))

    sets = [find.inputs for find in leaders.ranked()]
    terms = tuple(data.term(problem, inputs, problem.coefficient(inputs)) for inputs in sets)
    all_searched = len(parts) == len(regions)
    bound = max(part.upper_bound for part in parts) if parts and all_searched else math.inf
    return SearchResult(
        terms,
        all_searched and all(part.proven for part in parts),
        max([min(bound, scout.upper_bound), *(abs(term.coefficient) for term in terms)]),
        sum(part.nodes for part in (scout, *parts)),
        max(part.peak_nodes for part in (scout, *parts)),
        sum(part.work for part in (scout, *parts)),
    )


def split(problem: Problem, pieces: int) -> list[Region]:
    """Cut the terms into disjoint regions, halving the largest until it has 1/`pieces` of them."""
    total = _term_count(problem, Region())
    largest_first = [(-total, 0, Region())]
    for serial in range(1, _MOST_REGIONS):
        size, _, region = largest_first[0]
        if -size * pieces <= total or -size == 1:
            break
        heapq.heappop(largest_first)
        fixed = len(region.included) + len(region.excluded)
        halves = (
            replace(region, included=(*region.included, fixed)),
            replace(region, excluded=(*region.excluded, fixed)),
        )
        for side, half in enumerate(halves):
            if count := _term_count(problem, half):
                heapq.heappush(largest_first, (-count, 2 * serial + side, half))
    return [region for _, _, region in sorted(largest_first)]


def _term_count(problem: Problem, region: Region) -> int:
    chosen = len(region.included)
    free = problem.n_inputs - chosen - len(region.excluded)
    fewest, most = max(0, problem.min_order - chosen), problem.max_order - chosen
    if most >= free:
        return int(2**free - sum(math.comb(free, order) for order in range(fewest)))
    return sum(math.comb(free, order) for order in range(fewest, most + 1))


def _search_in_rounds(
    leaders: Leaders,
    regions: Sequence[Region],
    settings: SearchSettings,
    deadline: Deadline,
    client: Any,
) -> Iterator[Solution]:
    dask, problem = import_dask(), leaders.problem
    # Clusters do not share a monotonic clock, so the deadline travels as a time of day.
    end = time.time() + deadline.remaining
    task, shared = dask.delayed(_solve_region), (opaque(problem), opaque(settings))
    with Progress("searching", len(regions)) as progress:
        for span in spans(len(regions), -(-len(regions) // _ROUNDS)):
            if deadline.expired:
                return
            floor = None if leaders.floor == NO_FLOOR else leaders.floor * problem.scale
            tasks = [task(*shared, opaque(region), floor, end) for region in regions[span]]
            for solution in dask.compute(*tasks, scheduler=client):
                _offer(leaders, solution)
                yield solution
            progress.advance(len(tasks))


def _solve_region(
    problem: Problem, settings: SearchSettings, region: Region, floor: float | None, end: float
) -> Solution:
    deadline = Deadline.after(None if math.isinf(end) else max(0.0, end - time.time()))
    return solve(problem, settings, deadline, region=region, floor=floor)


def _offer(leaders: Leaders, solution: Solution) -> None:
    pairs = zip(solution.coefficients, solution.sets, strict=True)
    leaders.offer(Find(abs(value) / leaders.problem.scale, inputs) for value, inputs in pairs)


def _current_client() -> Any:
    distributed = import_dask("distributed")
    try:
        return distributed.get_client()
    except ValueError:
        raise InputError("There is no Dask client; make one, or use find_coefficients.") from None
