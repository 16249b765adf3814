"""The independent units of a table: its declared groups, or else its copies and near-copies."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from interplay.encoding.dependence.ranks import RankedColumn, Ranks
from interplay.encoding.dependence.repeats import count_cases
from interplay.encoding.dependence.twins import link_twins, next_of_kind
from interplay.encoding.frame import Frame
from interplay.encoding.targets import Examples
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.errors import require, warn

_NOTABLE_SHARE = 0.2  # Of the rows; fewer copies than this are held out together in silence.
_LEAST_GROUPS = 20
_THREADED_ROWS = 50_000  # Fewer are ranked before threads would pay.
_KEY_MATCH = 0.85  # How nearly a column's values and the units must pair off.
_KEY_ROWS = (2, 30)  # The rows that a person usually has; a store or a region has more.
_KEY_DISAGREEMENT = 0.25
_EVEN_SPREAD = 12**-0.5  # The standard deviation of a rank.


@dataclass(frozen=True)
class Units:
    """Which rows must be held out together.

    Attributes
    ----------
    labels
        Each row's unit, as an integer that does not depend on the order of the rows.
    n_cases
        For each row, 1; or, where equal rows recur by nature, how many separate cases all those
        with its label stand for. These cases may go to different folds.
    inflation
        How many rows' weight is worth one independent row: the design effect, at least 1.
    are_wide
        Whether any unit holds rows that differ.
    """

    labels: Integers
    n_cases: Floats
    inflation: float = 1.0
    are_wide: bool = False

    @classmethod
    def apart(cls, n_rows: int) -> Self:
        """Make each row a unit."""
        return cls(np.arange(n_rows), np.ones(n_rows))

    @cached_property
    def count(self) -> float:
        """The number of independent cases."""
        return float(self.count_by(np.zeros(len(self.labels), int)).sum())

    def count_by(self, codes: Integers) -> Floats:
        """Give, for each code, the number of independent cases that have a row with it."""
        pairs = self._pairs(codes)
        return np.bincount(codes, self.n_cases / np.bincount(pairs)[pairs]).astype(float).round(6)

    def total_of_others(self, codes: Integers, weights: Floats) -> Floats:
        """Give each row the weight of the rows that share its code, its own case left out."""
        pairs, codes = self._pairs(codes), np.unique(codes, return_inverse=True)[1]
        own = np.bincount(pairs, weights)[pairs] / self.n_cases
        return np.asarray((np.bincount(codes, weights)[codes] - own).clip(0))

    def _pairs(self, codes: Integers) -> Integers:
        """Number the pairs of a unit and a code. A unit of equal rows has only one."""
        if not self.are_wide:
            return self.labels
        return np.unique(self.labels * (np.int64(codes.max()) + 1) + codes, return_inverse=True)[1]

    def take(self, rows: Array | slice) -> Self:
        """Keep some rows."""
        return replace(self, labels=self.labels[rows], n_cases=self.n_cases[rows])


def find_units(examples: Examples, threads: int = 1) -> Units:
    """Take the groups as given. Without any, find which rows depend on which, and say so.

    A target of `Labels` is taken for classes, so a quantity must be `Numbers`.
    """
    frame, target, weights = examples.frame, examples.target, examples.weights
    assert target is not None
    threads = threads if frame.shape[0] >= _THREADED_ROWS else 1
    if (groups := examples.groups) is not None:
        require(np.ptp(groups), "Every row is in the same group, so none can be held out.")
        ranks = Ranks.of(frame, target, weights, groups, threads)
        labels = np.empty(len(ranks), np.int64)
        labels[ranks.distinct] = groups
        return _units(ranks, labels, np.ones(len(ranks)))
    ranks = Ranks.of(frame, target, weights, None, threads)
    linked, n_cases = link_twins(ranks, threads), count_cases(ranks)
    labels = np.arange(len(ranks)) if linked is None else linked.astype(np.int64)
    n_cases[np.bincount(labels)[labels] > 1] = 1
    unit_of_row = labels[ranks.distinct]
    n_rows = np.bincount(
        unit_of_row if weights is None else unit_of_row[weights > 0], minlength=len(ranks)
    )
    n_copies = int((n_rows - n_cases).clip(0).sum())
    if n_copies >= _NOTABLE_SHARE * frame.shape[0]:
        _warn_of_copies(n_copies, frame, _matching_column(ranks, labels))
    elif key := _telling_column(ranks):
        name = _name(frame, key)
        warn(
            f"Column {name} looks like a group: its few rows for each value share their target. If "
            f"new rows will bring new values, pass it as groups= (--group) and not as an input."
        )
    return _units(ranks, labels, n_cases)


def _units(ranks: Ranks, labels: Integers, n_cases: Floats) -> Units:
    are_wide = bool(np.bincount(labels).max() > 1)
    is_plain = not are_wide and (ranks.weights <= n_cases).all()
    inflation = 1.0 if is_plain else _design_effect(ranks, labels, n_cases)
    return Units(labels[ranks.distinct], n_cases[ranks.distinct], inflation, are_wide)


def _design_effect(ranks: Ranks, labels: Integers, n_cases: Floats) -> float:
    """Give the cluster-robust variance of the columns' covariances with the target, over the naive.

    Copies make it their number, and weights Kish's factor. Large groups whose rows have little in
    common leave it near 1.
    """
    scale = ranks.weights.max()
    weights = ranks.weights / scale

    def centred(values: Floats) -> Floats:
        return np.asarray(values - np.average(values, weights=weights))

    residuals, robust, naive = centred(ranks.target.ranks[ranks.target.codes]), 0.0, 0.0
    for column in [None, *ranks.columns]:
        spread = _EVEN_SPREAD if column is None else centred(column.ranks[column.codes])
        scores = centred(spread * residuals)
        robust += (np.bincount(labels, weights * scores / np.sqrt(n_cases)) ** 2).sum()
        naive += weights @ scores**2
    return max(1.0, float(scale * robust / naive)) if naive > 1e-20 else 1.0


def _keys(ranks: Ranks) -> list[RankedColumn]:
    """List the columns that could name a group: text first, and then whole numbers."""
    found = [own for own in ranks.columns if own.could_be_key and len(own.counts) >= _LEAST_GROUPS]
    return sorted(found, key=lambda column: column.n_ordered > 0)


def _matching_column(ranks: Ranks, labels: Integers) -> RankedColumn | None:
    """Find the column whose values pair off best with the units, if any does well."""
    n_units = int(np.count_nonzero(np.bincount(labels)))

    def match(column: RankedColumn) -> float:
        n_pairs = len(np.unique(labels * np.int64(len(column.counts)) + column.codes))
        return min(n_units, len(column.counts)) / n_pairs

    best = max(_keys(ranks), key=match, default=None)
    return best if best is not None and match(best) >= _KEY_MATCH else None


def _telling_column(ranks: Ranks) -> RankedColumn | None:
    """Find a column with a few rows for each value, that agree far better than its neighbours."""
    rows = np.arange(len(ranks))
    for column in _keys(ranks):
        usual_rows = np.median(column.counts[column.codes])
        if _KEY_ROWS[0] <= usual_rows <= _KEY_ROWS[1] and len(ranks.target.counts) > 1:
            mates = next_of_kind(column.codes)
            within = ranks.disagreement(rows, mates)[mates != rows].mean()
            one_of_each = np.unique(column.codes, return_index=True)[1]
            between = ranks.disagreement(one_of_each[1:], one_of_each[:-1])
            is_clear = np.count_nonzero(between) >= _LEAST_GROUPS
            if is_clear and within < _KEY_DISAGREEMENT * between.mean():
                return column
    return None


def _warn_of_copies(n_copies: int, frame: Frame, key: RankedColumn | None) -> None:
    advice = "If they are the same people or things, pass groups= (--group) to say which."
    if key is not None:
        name = _name(frame, key)
        advice = (
            f"Column {name} looks like the group: pass it as groups= (--group), not as an input."
        )
    warn(
        f"{n_copies / frame.shape[0]:.0%} of the rows are copies or near-copies of others, so each "
        f"is held out together with its twins. {advice}"
    )


def _name(frame: Frame, column: RankedColumn) -> str:
    return repr(frame.names[column.index] if frame.names else f"x{column.index}")
