"""From a study to its strongest sets: screen or search, then test exactly until the top is safe."""

import math
from bisect import insort
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TypeAlias

import numpy as np

from interplay.interactions.models.baseline import Baseline
from interplay.interactions.models.nested import Verdict, nested_models
from interplay.interactions.models.tails import chi2_tail
from interplay.interactions.proposals import propose_sets
from interplay.interactions.screen.layers import Layers, class_layers, number_layers
from interplay.interactions.screen.scan import Scan, Shortlist
from interplay.interactions.study import Study
from interplay.runtime.arrays import Floats, Integers
from interplay.runtime.budgets import Deadline
from interplay.runtime.progress import Progress
from interplay.runtime.threads import run_tasks

# Runs a scan by a deadline with so many threads: here, as `Scan.run` does, or on a cluster.
Runner: TypeAlias = Callable[[Scan, Deadline, int], Shortlist]
Leader: TypeAlias = tuple[Integers, Verdict]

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

    It `is_crowded` if a significant set may lie beyond the screen's shortlist.
    """

    leaders: list[Leader]
    n_tested: int
    complete: bool
    is_crowded: bool = False


def rank_sets(study: Study, baseline: Baseline, settings: Settings, deadline: Deadline) -> Ranking:
    """Find the `top` sets of the order with the smallest p-values."""
    order, n_sets = settings.order, math.comb(len(study.candidates), settings.order)
    trial = _Trial(study, baseline, settings, deadline)
    if order <= LAST_SCANNED_ORDER:
        return _rank_by_scan(study, baseline, settings, trial)
    if n_sets <= _FEW_SETS:
        finished = trial.test(np.array(list(combinations(range(len(study.candidates)), order))))
        return Ranking(trial.leaders, n_sets, complete=finished)
    proposed = propose_sets(
        study,
        baseline.residuals(study),
        order=order,
        count=settings.top,
        deadline=trial.start_by,
        threads=settings.threads,
        seed=settings.seed,
    )
    trial.test(proposed)
    # The search ranges over every set and has seen the target, so all of them count as tried.
    return Ranking(trial.leaders, n_sets, complete=False)


def _rank_by_scan(study: Study, baseline: Baseline, settings: Settings, trial: "_Trial") -> Ranking:
    n_sets, n_tested = math.comb(len(study.candidates), settings.order), 0
    size = _SPARE_SETS + 4 * settings.top
    for found in shortlists(study, baseline, settings, trial.start_by, size):
        log_p = np.array(list(map(chi2_tail, found.statistics, found.dfs)))
        rising, n_tested = np.argsort(log_p, kind="stable"), max(n_tested, found.n_screened)
        hopes = _strength(log_p[rising])
        is_whole = trial.test(found.sets[rising], hopes) and found.n_screened == n_sets
        is_crowded = (
            len(hopes) < found.n_screened
            and log_p.max() < math.log(0.05 / n_tested)
            and not trial.is_safe_from(hopes[-1])
        )
        if not (is_whole and is_crowded):
            break
    return Ranking(trial.leaders, n_tested, is_whole and not is_crowded, is_crowded)


def shortlists(
    study: Study, baseline: Baseline, settings: Settings, deadline: Deadline, size: int
) -> Iterator[Shortlist]:
    """Screen every pair or triple against the baseline; for a number, again if asked.

    Outliers and unequal variances can fill the first list with sets that the robust test rejects.
    The second takes only the residuals' signs, which neither can sway.
    """

    def screen(layers: tuple[Layers, Integers]) -> Shortlist:
        codes, levels, threads = study.candidates.codes, study.candidates.levels, settings.threads
        scan = Scan.of(codes, levels, layers, order=settings.order, size=size, threads=threads)
        return settings.run(scan, deadline, threads)

    if study.target.labels:
        fitted = baseline.fitted.T if len(baseline.basis) else None
        yield screen(class_layers(study.target.values, study.weights, fitted))
    else:
        [residuals] = baseline.residuals(study)
        yield screen(number_layers(residuals, study.weights))
        yield screen(number_layers(np.sign(residuals - np.median(residuals)), study.weights))


def _strength(log_p: Floats | float) -> Floats:
    """Put a p-value on about the scale of a z-score, where the screen's errors are alike."""
    return np.asarray(np.sqrt(np.abs(2 * log_p)))


class _Trial:
    """Exact tests, and what they show of how far the screen can be trusted.

    Sets should be found by `start_by`, which leaves the tests their share of the time.
    """

    def __init__(
        self, study: Study, baseline: Baseline, settings: Settings, deadline: Deadline
    ) -> None:
        self.leaders: list[Leader] = []
        self.start_by = deadline.share(1 - _TESTING_SHARE)
        self._deadline, self._least_time = deadline, _TESTING_SHARE * deadline.remaining
        self._models, self._top = partial(nested_models, study, baseline), settings.top
        # Without covariates a test is too brief to leave the GIL to another thread.
        self._threads = settings.threads if len(baseline.basis) else 1
        self._shortfalls: list[float] = []
        self._entered: set[bytes] = set()

    def test(self, sets: Integers, hopes: Floats | None = None) -> bool:
        """Test sets in turn, while their falling strengths in the screen leave them a chance.

        Give False if time ran out first.
        """
        deadline, self._shortfalls = self._deadline, []
        if deadline.remaining < self._least_time:  # A first run can spend its limit on compiling.
            deadline = Deadline.after(self._least_time)
        with Progress("testing") as progress:
            for start in range(0, len(sets), _BATCH):
                if hopes is not None and self.is_safe_from(hopes[start]):
                    break
                if start and deadline.expired:
                    return False
                batch = sets[start : start + _BATCH]
                for index, verdict in enumerate(run_tasks(self._test, batch, self._threads), start):
                    if verdict is not None:
                        self._enter(sets[index], verdict)
                        if hopes is not None:
                            self._shortfalls.append(float(_strength(verdict.log_p) - hopes[index]))
                progress.advance()
        return True

    def is_safe_from(self, hope: float) -> bool:
        """Tell whether a set of this strength in the screen has no real chance of a place."""
        if min(len(self.leaders), len(self._shortfalls)) < self._top:
            return False
        # Not the largest: the screen is furthest out on a few sets that are far above the rest.
        shortfall = sorted(self._shortfalls)[int(0.9 * (len(self._shortfalls) - 1))]
        return bool(hope + max(shortfall, 0) + _SLACK < _strength(self.leaders[-1][1].log_p))

    def _test(self, members: Integers) -> Verdict | None:
        models = self._models(members)
        return None if models is None else models.verdict()

    def _enter(self, members: Integers, verdict: Verdict) -> None:
        if (key := members.tobytes()) not in self._entered:
            self._entered.add(key)
            insort(self.leaders, (members, verdict), key=lambda x: (x[1].log_p, x[0].tolist()))
            del self.leaders[self._top :]
