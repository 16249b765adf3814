"""Whether one learner beats another, across data sets or across trials."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.stats import binom, permutation_test

from interplay.runtime.arrays import Floats, VectorLike
from interplay.runtime.errors import check_integer, check_number, require
from interplay.runtime.tabular import Table, Tabular


@dataclass(frozen=True)
class WinDrawLoss(Tabular):
    """On how many data sets the first learner did better, as well, and worse."""

    wins: int
    draws: int
    losses: int

    @property
    def p_value(self) -> float:
        """The one-sided sign test: the chance of so large a lead for whichever side leads."""
        return float(binom.cdf(min(self.wins, self.losses), self.wins + self.losses, 0.5))

    def __str__(self) -> str:
        return f"{self.wins}/{self.draws}/{self.losses}"

    def _table(self) -> Table:
        return Table.of_lines([asdict(self) | {"p_value": self.p_value}], {})


def win_draw_loss(first: VectorLike, second: VectorLike, *, tolerance: float = 0.0) -> WinDrawLoss:
    """Compare two learners' losses, one for each data set. Lower wins.

    Losses that differ by no more than `tolerance` draw.

    Examples
    --------
    >>> record = win_draw_loss([0.1, 0.2, 0.3, 0.1, 0.2], [0.2, 0.2, 0.4, 0.3, 0.3])
    >>> print(record, record.p_value)
    4/1/0 0.0625
    """
    check_number("tolerance", tolerance, zero=True)
    gaps = _differences(first, second)
    wins, losses = int((gaps < -tolerance).sum()), int((gaps > tolerance).sum())
    return WinDrawLoss(wins, len(gaps) - wins - losses, losses)


def paired_permutation_test(
    first: VectorLike,
    second: VectorLike,
    *,
    alternative: str = "two-sided",
    permutations: int = 9999,
    random_state: Any = 0,
) -> float:
    """Give the p-value of the mean difference between paired scores, by flipping signs at random.

    `alternative` is "two-sided", or "less" or "greater" for the first's mean. The test is exact
    when `permutations` covers every pattern of signs.

    Examples
    --------
    >>> paired_permutation_test([5, 6, 7, 8], [1, 1, 1, 1], alternative="greater")
    0.0625
    """
    check_integer("permutations", permutations, 1)
    gaps = _differences(first, second)
    require(len(gaps) > 1, "The test needs at least two pairs.")
    result = permutation_test(
        [gaps],
        np.mean,
        permutation_type="samples",
        n_resamples=permutations,
        batch=2**22 // len(gaps) + 1,
        alternative=alternative,
        random_state=random_state,
    )
    return float(result.pvalue)


def _differences(first: VectorLike, second: VectorLike) -> Floats:
    first, second = np.asarray(first, float), np.asarray(second, float)
    require(
        first.ndim == 1 and first.shape == second.shape,
        f"The scores must be two lists of one length; got {first.shape} and {second.shape}.",
    )
    require(np.isfinite([first, second]).all(), "The scores contain NaN or infinity.")
    return np.asarray(first - second)
