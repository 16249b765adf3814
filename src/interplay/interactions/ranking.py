"""From a study to its strongest sets: screen or search, then test exactly until the top is safe."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TypeAlias

import numpy as np

from interplay.interactions.models.baseline import Baseline
from interplay.interactions.models.nested import Verdict, nested_models
from interplay.interactions.models.tails import chi2_tail
from interplay.interactions.proposals import propose_sets
from interplay.interactions.screen.layers import class_layers, number_layers
from interplay.interactions.screen.scan import Scan, Shortlist
from interplay.interactions.study import Study
from interplay.runtime.arrays import Floats, Integers
from interplay.runtime.budgets import Deadline
from interplay.runtime.progress import Progress
from interplay.runtime.threads import run_tasks

# Runs a scan by a deadline with so many threads: here, as `Scan.run` does, or on a cluster.
Runner: TypeAlias = Callable[[Scan, Deadline, int], Shortlist]

LAST_SCANNED_ORDER = 3
_SPARE_SETS = 500  # A shortlist's room for sets that the exact test will not bear out.
_FEW_SETS = 200  # Testing so many exactly costs no more than a search for them.
_TESTING_SHARE = 0.2  # Of a time limit.
_BATCH = 4
# On the scale of `_strength`: how far the screen may understate a set, beyond what has been seen.
_SLACK = 0.08


@dataclass(frozen=True)
class Settings:
    """What to look for, and how; see `find_interactions`."""

    order: int
    top: int
    threads: int = 1
    seed: int = 0
    run: Runner = Scan.run


@dataclass(frozen=True)
class Ranking:
    """The strongest sets with their verdicts, out of `n_tested`.

    If exact tests ran out before the list was safe, a set left untested may have a log p-value as
    low as `untested`.
    """

    leaders: list[tuple[Integers, Verdict]]
    n_tested: int
    complete: bool
    untested: float = 0.0


def rank_sets(study: Study, baseline: Baseline, settings: Settings, deadline: Deadline) -> Ranking:
    """Find the `top` sets of the order with the smallest p-values."""
    order, n_sets = settings.order, math.comb(len(study.candidates), settings.order)
    testing_time = _TESTING_SHARE * deadline.remaining
    finding = deadline.share(1 - _TESTING_SHARE)
    hopes, n_tested, is_whole = None, n_sets, True
    if order <= LAST_SCANNED_ORDER:
        found = shortlist(study, baseline, settings, finding, _SPARE_SETS + 4 * settings.top)
        hopes = _strength(np.array(list(map(chi2_tail, found.statistics, found.dfs))))
        by_hope = np.argsort(-hopes, kind="stable")
        sets, hopes = found.sets[by_hope], hopes[by_hope]
        n_tested, is_whole = found.n_screened, found.n_screened == n_sets
    elif n_sets <= _FEW_SETS:
        sets = np.array(list(combinations(range(len(study.candidates)), order)))
    else:
        # The search ranges over every set and has seen the target, so all of them count as tried.
        is_whole = False
        sets = propose_sets(
            study,
            baseline.residuals(study),
            order=order,
            count=settings.top,
            deadline=finding,
            threads=settings.threads,
            seed=settings.seed,
        )
    # A first run can spend its whole limit on compiling, and should still have something to show.
    deadline = deadline if deadline.remaining >= testing_time else Deadline.after(testing_time)
    trial = _Trial(study, baseline, settings)
    finished = trial.test(sets, hopes, deadline)
    untested = 0.0
    if hopes is not None and len(sets) < n_tested and not trial.is_safe_from(hopes[-1]):
        untested = -(hopes[-1] ** 2) / 2
    return Ranking(trial.leaders, n_tested, is_whole and finished, untested)


def shortlist(
    study: Study, baseline: Baseline, settings: Settings, deadline: Deadline, size: int
) -> Shortlist:
    """Screen every pair or triple against the baseline."""
    if study.target.labels:
        fitted = baseline.fitted.T if len(baseline.basis) else None
        layers = class_layers(study.target.values, study.weights, fitted)
    else:
        layers = number_layers(baseline.residuals(study)[0], study.weights)
    codes, levels = study.candidates.codes, study.candidates.levels
    scan = Scan.of(codes, levels, layers, order=settings.order, size=size, threads=settings.threads)
    return settings.run(scan, deadline, settings.threads)


def _strength(log_p: Floats | float) -> Floats:
    """Put a p-value on about the scale of a z-score, where the screen's errors are alike."""
    return np.asarray(np.sqrt(np.abs(2 * log_p)))


class _Trial:
    """Exact tests, and what they show of how far the screen can be trusted."""

    def __init__(self, study: Study, baseline: Baseline, settings: Settings) -> None:
        self._models = partial(nested_models, study, baseline)
        self._top = settings.top
        # Without covariates a test is too brief to leave the GIL to another thread.
        self._threads = settings.threads if len(baseline.basis) else 1
        self._shortfalls: list[float] = []
        self.leaders: list[tuple[Integers, Verdict]] = []

    def test(self, sets: Integers, hopes: Floats | None, deadline: Deadline) -> bool:
        """Test sets in turn, while their falling strengths in the screen leave them a chance.

        Give False if time ran out first.
        """
        with Progress("testing") as progress:
            for start in range(0, len(sets), _BATCH):
                if hopes is not None and self.is_safe_from(hopes[start]):
                    break
                if start and deadline.expired:
                    return False
                batch = sets[start : start + _BATCH]
                for index, verdict in enumerate(run_tasks(self._test, batch, self._threads), start):
                    if verdict is not None:
                        self.leaders.append((sets[index], verdict))
                        if hopes is not None:
                            self._shortfalls.append(float(_strength(verdict.log_p) - hopes[index]))
                self.leaders.sort(key=lambda leader: (leader[1].log_p, leader[0].tolist()))
                del self.leaders[self._top :]
                progress.advance()
        return True

    def is_safe_from(self, hope: float) -> bool:
        """Tell whether a set of this strength in the screen has no real chance of a place."""
        if len(self.leaders) < self._top:
            return False
        # Not the largest: the screen is furthest out on a few sets that are far above the rest.
        shortfall = sorted(self._shortfalls)[int(0.9 * (len(self._shortfalls) - 1))]
        return bool(hope + max(shortfall, 0) + _SLACK < _strength(self.leaders[-1][1].log_p))

    def _test(self, members: Integers) -> Verdict | None:
        models = self._models(members)
        return None if models is None else models.verdict()
