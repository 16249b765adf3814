"""A column's mean contribution for each of its values, or for each range of them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.cuts import quantile_gaps
from interplay.encoding.raw import value_order
from interplay.runtime.arrays import Array, Floats, Integers

_MOST_GROUPS = 10


@dataclass(frozen=True)
class Effect:
    """Groups of rows, and their (groups, outputs) means. The first `n_ordered` are ranges."""

    labels: list[str]
    means: Floats
    n_ordered: int

    @classmethod
    def of(cls, column: Column, codes: Integers, values: Floats, weights: Floats) -> Self:
        """Group rows by their commonest categories, or by runs of bins of about equal weight."""
        totals = np.bincount(codes, weights, column.n_values + 1)
        if isinstance(column, NumericColumn):
            groups = _ranges(column, totals[:-1])
        else:
            common = np.argsort(-totals[:-1], kind="stable")[:_MOST_GROUPS].tolist()
            common.sort(key=lambda code: value_order(column.values[code]))
            groups = [(column.label(code), code, code) for code in common if totals[code]]
        n_ordered = len(groups) if isinstance(column, NumericColumn) else 0
        if totals[-1]:
            groups.append((column.label(column.n_values), column.n_values, column.n_values))
        members = [weights * ((low <= codes) & (codes <= high)) for _, low, high in groups]
        means = np.array([np.average(values, axis=0, weights=own) for own in members])
        return cls([label for label, _, _ in groups], means, n_ordered)


def _ranges(column: NumericColumn, totals: Array) -> list[tuple[str, int, int]]:
    """Give each run's label, and its first and last codes."""
    used = np.flatnonzero(totals)
    gaps = quantile_gaps(np.append(0.0, np.cumsum(totals[used])), _MOST_GROUPS)
    starts = [0, *used[gaps + 1].tolist(), column.n_values] if len(used) else []
    return [(column.range_label(low, stop - 1), low, stop - 1) for low, stop in pairwise(starts)]
