"""Family-wise p-values, from the best coefficient on shuffled data (Westfall and Young's maxT)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from interplay.runtime.arrays import Floats
from interplay.runtime.budgets import Deadline
from interplay.runtime.errors import warn
from interplay.runtime.progress import Progress
from interplay.runtime.threads import run_tasks
from interplay.spectral.search.dataset import Dataset
from interplay.spectral.search.driver import solve
from interplay.spectral.search.leaders import TIE
from interplay.spectral.search.problem import Inputs, Problem
from interplay.spectral.search.protocol import SearchSettings

# All the searches of one test may together do this many times the work of a lone search.
_WORK_FACTOR = 4
_MAX_REPEATED_ROWS = 10**7


@dataclass(frozen=True)
class PermutationTest:
    """A test in which the real search and each shuffled one get the same budget.

    Equal budgets keep the p-values valid when the searches end unproven.
    """

    permutations: int
    settings: SearchSettings
    deadline: Deadline
    seconds_each: float

    @classmethod
    def plan(
        cls, permutations: int, settings: SearchSettings, deadline: Deadline
    ) -> "PermutationTest":
        """Divide the work and the time; threads go to whole searches, one each."""
        work = settings.work * min(1, _WORK_FACTOR / (permutations + 1))
        rounds = 1 + math.ceil(permutations / settings.threads)
        return cls(
            permutations, replace(settings, work=work), deadline, deadline.remaining / rounds
        )

    def next_deadline(self) -> Deadline:
        """Start the clock on one search."""
        return Deadline.after(None if math.isinf(self.seconds_each) else self.seconds_each)

    def p_values(self, data: Dataset, problem: Problem, sets: Sequence[Inputs]) -> list[float]:
        """Say how often the best term for a shuffled, centred target is as strong as each set."""
        centred = data.problem(problem.basis, problem.min_order, problem.max_order, center=True)
        observed = (
            np.abs([centred.coefficient(inputs) for inputs in sets]) - 4 * TIE * centred.scale
        )
        settings = replace(self.settings, top=1, threads=1)

        def best_by_chance(index: int) -> float:
            if self.deadline.expired:
                return math.nan
            values = _shuffled(data, centred, np.random.default_rng([settings.seed, index]))
            chance = Problem.of(
                problem.basis, data.covers, values, problem.min_order, problem.max_order
            )
            # Only a term that beats the weakest find changes a p-value, which prunes a great deal.
            floor = observed.min() if observed.min() > 0 else None
            found = solve(chance, settings, self.next_deadline(), floor=floor)
            progress.advance()
            return max(map(abs, found.coefficients), default=0.0)

        with Progress("permutations", self.permutations) as progress:
            maxima = np.array(
                run_tasks(best_by_chance, range(self.permutations), self.settings.threads)
            )
        maxima = maxima[~np.isnan(maxima)]
        if len(maxima) < 0.9 * self.permutations:
            warn(f"time_limit left room for {len(maxima):,} of {self.permutations:,} permutations.")
        return [(1 + int((maxima >= size).sum())) / (1 + len(maxima)) for size in observed]


def _shuffled(data: Dataset, centred: Problem, random: np.random.Generator) -> Floats:
    """Shuffle the target among the rows that whole weights stand for; other weights go with it."""
    values, weights = centred.values * centred.scale, data.weights
    if (weights % 1).any() or not len(weights) < weights.sum() <= _MAX_REPEATED_ROWS:
        return random.permutation(values)
    owners = np.repeat(np.arange(len(weights)), weights.astype(int))
    return np.bincount(owners, random.permutation((values / weights)[owners])).astype(np.float64)
