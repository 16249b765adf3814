"""Ways to hold rows out: at random, by group, or by time."""

import re
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold

from interplay.encoding.dependence.folds import deal_folds
from interplay.encoding.dependence.units import Units
from interplay.encoding.frame import read_vector
from interplay.encoding.raw import Numbers, RawColumn
from interplay.encoding.text import parse_columns
from interplay.runtime.arrays import Array, Booleans, Floats, Integers, VectorLike
from interplay.runtime.errors import InputError, require

_YEAR_FIRST = re.compile(r"\d{4}\D+\d+")  # Such as 2024-03 or 2024Q1.


@dataclass(frozen=True)
class Split:
    """How much of each row's weight is trained on, and how much is tested on."""

    trained: Floats
    tested: Floats

    @classmethod
    def holding(cls, is_held: Booleans, weights: Floats) -> "Split":
        """Hold some rows out whole."""
        return cls(weights * ~is_held, weights * is_held)


def random_folds(
    strata: Integers, weights: Floats, units: Units, n_folds: int, rng: np.random.RandomState
) -> list[Split]:
    """Deal each stratum's units round the folds, so that even the rarest are spread evenly.

    Where a weight is a count of cases, the cases go their separate ways.
    """
    require(units.count >= n_folds, f"{units.count:.0f} rows are too few for {n_folds} folds.")
    cases, case_weights = number_cases(units, weights)
    folds = deal_folds(rng.permutation(cases.max() + 1)[cases], strata, n_folds)
    held = weights[:, None] * (folds[:, None] == np.arange(n_folds))
    are_counts = (units.n_cases > 1) & (weights > case_weights) & (weights < 2**53)
    are_counts &= (weights % 1 == 0).all()
    dealer = np.random.default_rng(rng.randint(2**31))
    held[are_counts] = dealer.multinomial(weights[are_counts].astype(int), [1 / n_folds] * n_folds)
    return [Split(weights - own, own) for own in held.T]


def number_cases(units: Units, weights: Floats) -> tuple[Integers, Floats]:
    """Number the rows' cases as they first appear, and give the weight that one case has.

    Equal rows that recur by nature fill their cases in turn.
    """
    labels, totals = units.labels, np.bincount(units.labels, weights)
    order, before = np.argsort(labels, kind="stable"), np.empty(len(weights))
    before[order] = np.cumsum(weights[order]) - weights[order]
    before -= (np.cumsum(totals) - totals)[labels]
    case_weights = (totals[labels] / units.n_cases).clip(1e-300)
    turns = np.minimum(np.floor(before / case_weights + 1e-6).clip(0), units.n_cases - 1)
    _, firsts, cases = np.unique(labels + 1j * turns, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[cases], case_weights


def group_folds(groups: Integers, weights: Floats, n_folds: int) -> list[Split]:
    """Keep each group within one fold. With few groups, each is a fold."""
    folds = GroupKFold(min(n_folds, int(groups.max()) + 1)).split(groups, groups=groups)
    return [Split.holding(np.isin(groups, groups[test]), weights) for _, test in folds]


def latest_rows(times: VectorLike, weights: Floats, share: float) -> Split:
    """Hold out about this share of the rows, all of them later than every other row."""
    moments = _moments(_read_complete(times, "time"))
    distinct, counts = np.unique(moments, return_counts=True)
    require(len(distinct) > 1, "Every row has the same time, so none comes later.")
    later = len(moments) - np.cumsum(counts)[:-1]
    is_late = moments > distinct[np.abs(later - share * len(moments)).argmin()]
    return Split.holding(is_late, weights)


def _read_complete(cells: VectorLike, role: str) -> RawColumn:
    column = read_vector(cells)
    absent = np.isnan(column.values) if isinstance(column, Numbers) else column.indices < 0
    require(
        not absent.any(),
        f"The {role} is missing in {absent.sum():,} of {len(absent):,} rows. Fill or drop those.",
    )
    return column


def _moments(column: RawColumn) -> Array:
    if isinstance(column, Numbers):
        return column.values
    [parsed], doubts = parse_columns({"time": column}, {})
    if isinstance(parsed, Numbers) and not doubts and not np.isnan(parsed.values).any():
        return parsed.values
    levels = column.met()
    for level in levels:
        if isinstance(level, str) and not (
            _YEAR_FIRST.fullmatch(level) and len(level) == len(str(levels[0]))
        ):
            raise InputError(
                f"Times must be dates, numbers, or periods such as 2024-03; got {level!r}."
            )
    ranks = {level: rank for rank, level in enumerate(levels)}
    return np.array([ranks.get(level, -1) for level in column.levels])[column.indices]
