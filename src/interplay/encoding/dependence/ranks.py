"""A table's distinct rows, with each cell as its rank: the form in which rows are compared.

Ranks come from the raw cells, since bins would hide the exact ties that give a copy away.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from interplay.encoding.distinct import mixed, odd_words
from interplay.encoding.frame import Frame, MatrixFrame, SparseFrame
from interplay.encoding.raw import Numbers, RawColumn, sortable
from interplay.runtime.arrays import Array, Floats, Integers, Words
from interplay.runtime.threads import run_tasks, spans

# So many columns tell any two strangers apart, and a product of their shares fits in a float.
_MAX_COLUMNS = 40
_ROWS_TO_CHOOSE_BY = 256
_LEAST_ACCOUNT = 10_000
_BLOCK_CELLS = 1 << 16


@dataclass(frozen=True)
class RankedColumn:
    """Each distinct row's code, in the order of the values, and how many rows have each code.

    The first `n_ordered` codes are numbers; any others are categories, or missing. A column
    `is_whole` unless it has fractions, and `could_be_key` if it is text, or whole numbers that run
    on or are all as long as an account number.
    """

    index: int
    codes: Integers
    counts: Integers
    n_ordered: int
    is_whole: bool
    could_be_key: bool

    @classmethod
    def of(cls, index: int, column: RawColumn) -> Self:
        """Rank the cells of a table's column."""
        values, codes, counts = np.unique(sortable(column), return_inverse=True, return_counts=True)
        known = values[np.isfinite(values)]
        n_ordered = int((~np.isnan(values)).sum()) if isinstance(column, Numbers) else 0
        is_whole = len(known) > 0 and not (known % 1).any()
        could_be_key = is_whole and (
            known[-1] - known[0] < 3 * len(known) or known[0] >= _LEAST_ACCOUNT
        )
        return cls(
            index,
            codes.astype(np.int32),
            counts,
            n_ordered,
            is_whole,
            bool(could_be_key or not n_ordered),
        )

    @property
    def ranks(self) -> Floats:
        """The middle of each code's run of the sorted rows, from 0 to 1."""
        return np.asarray((np.cumsum(self.counts) - self.counts / 2) / len(self.codes))

    @property
    def places(self) -> Floats:
        """Each code's rank if it is a number, and else a place at least 1 from any other."""
        codes = np.arange(len(self.counts))
        return np.where(codes < self.n_ordered, self.ranks, codes + 2)


@dataclass(frozen=True)
class Ranks:
    """The rows that differ in some cell or in the target, in an order of their own.

    Attributes
    ----------
    distinct
        For each row of the table, which of these it equals.
    weights
        The total of the table's rows that equal each.
    columns
        All of them, or the most varied of a wide table.
    target
        Its `n_ordered` is zero for classes.
    """

    distinct: Integers
    weights: Floats
    columns: list[RankedColumn]
    target: RankedColumn

    @classmethod
    def of(
        cls,
        frame: Frame,
        target: RawColumn,
        weights: Floats | None,
        groups: Integers | None,
        threads: int,
    ) -> Self:
        """Merge equal rows of the same group, and rank their cells."""
        salts = odd_words(frame.shape[1] + 2, np.random.default_rng(0))
        hashes = _hash_rows(frame, salts[2:]) + mixed(sortable(target) + 0.0, salts[0])
        if groups is not None:
            hashes += mixed(groups, salts[1])
        values, distinct = np.unique(hashes, return_inverse=True)
        rows = np.empty(len(values), np.intp)
        rows[distinct] = np.arange(len(distinct))
        columns = run_tasks(
            lambda j: RankedColumn.of(j, frame.column(j).take(rows)), _varied(frame, rows), threads
        )
        totals = np.bincount(distinct, weights).astype(float)
        varying = [column for column in columns if len(column.counts) > 1]
        return cls(distinct, totals, varying, RankedColumn.of(-1, target.take(rows)))

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def places(self) -> Array:
        """The (columns, rows) places of the cells."""
        return np.array([own.places.astype(np.float32)[own.codes] for own in self.columns])

    def shares(self, rows: Integers) -> Array:
        """Give the (columns, rows) shares of all rows that have the same value as these do."""
        counts = [column.counts[column.codes[rows]] for column in self.columns]
        return np.array(counts, np.float32) / len(self)

    @property
    def usual_disagreement(self) -> float:
        """The mean `disagreement` of any two rows, were all classes equally common."""
        return (1 - 1 / len(self.target.counts)) / (6 if self.target.n_ordered else 1)

    def disagreement(self, rows: Integers, others: Integers) -> Floats:
        """Tell whether pairs of rows differ in class, or give their squared difference in rank."""
        ours, theirs = self.target.codes[rows], self.target.codes[others]
        if not self.target.n_ordered:
            return np.asarray(ours != theirs, float)
        ranks = self.target.ranks
        return np.asarray((ranks[ours] - ranks[theirs]) ** 2)


def _hash_rows(frame: Frame, salts: Words) -> Words:
    """Adding 0.0 makes -0.0 hash as 0.0 does."""
    hashes = np.zeros(frame.shape[0], np.uint64)
    if isinstance(frame, SparseFrame):
        cells = frame.matrix.tocoo()
        np.add.at(hashes, cells.row, mixed(cells.data + 0.0, salts[cells.col]))
    elif isinstance(frame, MatrixFrame):
        for block in spans(len(hashes), _BLOCK_CELLS // len(salts) + 1):
            hashes[block] = mixed(frame.matrix[block] + 0.0, salts).sum(axis=1)
    else:
        for column, salt in zip(frame.columns, salts, strict=True):
            hashes += mixed(sortable(column) + 0.0, salt)
    return hashes


def _varied(frame: Frame, rows: Integers) -> list[int]:
    """Choose the columns in which two rows most often differ."""
    if frame.shape[1] <= _MAX_COLUMNS:
        return list(range(frame.shape[1]))
    few = frame.take(rows[:_ROWS_TO_CHOOSE_BY])
    if isinstance(few, SparseFrame):
        variety = np.diff(few.matrix.indptr)
    else:
        cells = np.nan_to_num(
            few.matrix.T
            if isinstance(few, MatrixFrame)
            else np.array([sortable(own) for own in few.columns])
        )
        variety = np.count_nonzero(cells[:, 1:] != cells[:, :-1], axis=1)
    return sorted(np.argsort(-variety, kind="stable")[:_MAX_COLUMNS].tolist())
