"""The lines of a table of effects: a column's codes, one by one or in groups."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np

from interplay.base.predictor import Predictor
from interplay.encoding.columns import Column, NumericColumn
from interplay.encoding.cuts import quantile_gaps
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.errors import listing

_LEAST_SHARE = 1e-9  # So that a code which training never showed can still be picked.


@dataclass(frozen=True, eq=False)
class Levels:
    """Groups of the codes of the `index`-th column, in ascending order and with missing last.

    A blank that the model fills from stand-ins is in no group. `by_code` is the training shares.
    """

    index: int
    column: Column
    members: tuple[list[int], ...]
    by_code: Floats

    @classmethod
    def of(cls, predictor: Predictor, index: int, groups: Array | None = None) -> Self:
        """Join the codes that share a group, if given; in an ordered column, only neighbours."""
        column, stand_ins = predictor.schema.columns[index], predictor.stand_ins
        group_of = (range(column.n_values) if groups is None else groups.tolist()).__getitem__
        if column.ordered:
            members = [list(run) for _, run in groupby(column.ascending, group_of)]
        else:
            by_group: dict[int, list[int]] = {}
            for code in column.ascending:
                by_group.setdefault(group_of(code), []).append(code)
            members = list(by_group.values())
        if not (stand_ins and stand_ins.fills_blanks[index]):
            members.append([column.n_values])
        return cls(index, column, tuple(members), predictor.schema.part_of(predictor.shares, index))

    def __len__(self) -> int:
        return len(self.members)

    @property
    def n_present(self) -> int:
        """The number of levels, missing aside."""
        return len(self) - (self.members[-1] == [self.column.n_values])

    @cached_property
    def of_code(self) -> Integers:
        """Each code's level, or -1."""
        levels = np.full(len(self.by_code), -1)
        for level, codes in enumerate(self.members):
            levels[codes] = level
        return levels

    @cached_property
    def shares(self) -> Floats:
        """Each level's share of the training rows."""
        return np.array([self.by_code[codes].sum() for codes in self.members])

    @property
    def first_codes(self) -> Integers:
        """One code of each level."""
        return np.array([codes[0] for codes in self.members])

    def labels(self, most_named: int | None = None) -> list[str]:
        """Name each level by its range, or by its categories."""
        column = self.column
        return [
            column.range_label(codes[0], codes[-1])
            if isinstance(column, NumericColumn) and len(codes) > 1
            else listing(map(column.label, codes), most_named or len(codes))
            for codes in self.members
        ]

    def coarse_groups(self, most: int) -> Integers:
        """Give each code one of so many groups: runs of equal weight, or the commonest levels."""
        shares = self.shares[: self.n_present]
        if self.column.ordered:
            gaps = quantile_gaps(np.append(0.0, np.cumsum(shares)), most)
            groups = np.searchsorted(gaps, np.arange(len(shares)))
        else:
            groups = np.argsort(np.argsort(-shares, kind="stable")).clip(max=most - 1)
        return np.asarray(groups[self.of_code[:-1]])

    def codes_at(self, ranks: Floats) -> Integers:
        """Give the (levels, ranks) codes at these quantiles of each level's training rows."""
        codes = np.concatenate(self.members)
        totals = np.append(0, np.cumsum(self.by_code[codes] + _LEAST_SHARE))
        bounds = totals[np.cumsum([0, *map(len, self.members)])]
        places = bounds[:-1, None] + np.outer(np.diff(bounds), ranks)
        return np.asarray(codes[np.searchsorted(totals[1:], places)])

    def means(self, values: Floats, finer: "Levels") -> Floats:
        """Average the values of finer levels of the same column over these."""
        by_code, weights = values[finer.of_code], self.by_code + _LEAST_SHARE
        return np.array([np.average(by_code[own], 0, weights[own]) for own in self.members])
