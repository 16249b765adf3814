"""`method="auto"`: choose methods from the shape of the problem, and let them take turns.

They share one floor and one bound, so a term that any of them finds prunes the others, and the
first proof ends them all.
"""

import math
from dataclasses import dataclass

from interplay.spectral.search.methods.conjunctions import enumerate_conjunctions
from interplay.spectral.search.methods.decoding import Decoder
from interplay.spectral.search.methods.parities import enumerate_parities
from interplay.spectral.search.methods.transform import transform, transform_work
from interplay.spectral.search.problem import Problem
from interplay.spectral.search.protocol import (
    DEFAULT_WORK,
    Search,
    Step,
    Steps,
    on_independent_inputs,
)
from interplay.spectral.search.span import span_work

# Below this many operations, an exact method is done before any choice could pay for itself.
_SMALL_WORK = 2 * 10**7
# The transform's pruning can finish up to about this many inputs when the signal is strong.
_PRUNABLE_INPUTS = 48
# Once random trials should have met any better parity this often, more of them are pointless.
_ENOUGH_HITS = 20
_FIRST_SWEEP = 10**8  # Most tables with few inputs are proven within this, so it comes first.
_FIRST_TRIALS = 6  # Enough to expose a strong parity, which makes the decoder's proof cheap.
_LOW_PRIORITY = 0.03  # The work for an unlikely method, for each unit of the favourite's.
_HEAD_START = 10**6  # Keeps a method of low priority from starting until others have failed.


@dataclass(eq=False)
class _Runner:
    """A method, its estimate of the work that a proof would take, and the work it has done."""

    steps: Steps
    estimate: float
    done: float = 0.0

    def advance(self) -> Step:
        step = next(self.steps)
        self.done += step.work
        return step


def search_auto(problem: Problem, search: Search) -> Steps:
    """Pick one exact method if it is sure to be quick, and otherwise run a portfolio."""
    if not problem.is_parity:
        return enumerate_conjunctions(problem, search)
    enumeration = _enumeration_work(problem)
    if transform_work(problem) <= min(enumeration, _SMALL_WORK):
        is_plain = search.settings.top == 1  # Equivalents cannot crowd a list of one.
        return (
            transform(problem, search)
            if is_plain
            else on_independent_inputs(transform, problem, search)
        )
    span = span_work(problem)
    if enumeration <= max(_SMALL_WORK, 4 * span) or 4 * span > search.work_left:
        return enumerate_parities(problem, search)
    return on_independent_inputs(_portfolio, problem, search)


def _portfolio(problem: Problem, search: Search) -> Steps:
    """Give most of the work to the exact method that looks cheapest, if it looks affordable."""
    whole = search.problem  # Enumeration keeps dependent inputs, which make terms shorter.
    sweep = _Runner(transform(problem, search), transform_work(problem))
    is_prunable = problem.n_inputs <= _PRUNABLE_INPUTS
    while is_prunable and (sweep.done < _FIRST_SWEEP):
        yield sweep.advance()
    decoder = Decoder(problem, search)
    enumeration = _Runner(enumerate_parities(whole, search), _enumeration_work(whole))
    trials, proof = _Runner(decoder.random_trials(), math.inf), _Runner(decoder.proof(), math.inf)
    runners = [enumeration, trials]
    if decoder.can_prove:
        runners.append(proof)
    if is_prunable:
        runners.append(sweep)
    yield enumeration.advance()
    while decoder.trials < min(_FIRST_TRIALS, transform_work(problem) / decoder.trial_work / 50):
        yield trials.advance()
    floor = math.nan
    while True:
        if search.leaders.floor != floor:
            floor, proof.estimate = search.leaders.floor, decoder.proof_work()
        favourite = min(runners, key=lambda runner: max(runner.estimate, 4 * runner.done))
        is_affordable = favourite.estimate - favourite.done <= 4 * search.work_left
        if not (is_affordable or is_prunable) and _is_settled(decoder, search):
            return
        priorities = dict.fromkeys(runners, _LOW_PRIORITY if is_affordable else 1.0)
        # No estimate foresees how well the transform will prune, so it never gets too little.
        priorities |= {proof: _LOW_PRIORITY, sweep: 0.5 if is_affordable else 2.0}
        if is_affordable:
            priorities[favourite] = 1.0
        yield min(
            runners, key=lambda runner: (runner.done + _HEAD_START) / priorities[runner]
        ).advance()


def _is_settled(decoder: Decoder, search: Search) -> bool:
    """Whether a better parity is very unlikely, and enumeration has had a fair turn as well."""
    return search.work >= DEFAULT_WORK / 20 and decoder.expected_hits() >= _ENOUGH_HITS


def _enumeration_work(problem: Problem) -> float:
    n_sets = 2 ** min(problem.n_inputs, 100)
    if problem.limits_order:
        n_sets = sum(math.comb(problem.n_inputs, order) for order in problem.orders[:64])
    return float(min(n_sets, 10**30) * (len(problem.every_row) + 50))
