"""All that an updatable model has learned, which is the same for any order of changes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from interplay.combined.updating.cases import Cases
from interplay.combined.updating.columns import KeptColumn
from interplay.combined.updating.tables import KeptTable
from interplay.encoding.targets import Examples
from interplay.runtime.arrays import Floats, Words
from interplay.runtime.errors import InputError, require, warn

# Every change fits again and every save writes the rows, so they stay within half a gigabyte.
MAX_ROWS = 1_000_000
MAX_CELLS = 50_000_000
_RESERVE = 0.25  # Kept beyond the bound, to take the places of rows that are forgotten.


@dataclass(frozen=True, eq=False)
class KeptRows:
    """A hash of every distinct row, and the cells of those whose hashes are lowest.

    Attributes
    ----------
    hashes, copies
        Each row's hash, ascending, and how many times the row is there.
    cases
        The rows behind the first hashes, in their order.
    bound
        The most rows to fit to.
    """

    hashes: Words
    copies: Floats
    cases: Cases
    bound: int

    @classmethod
    def of(cls, cases: Cases, copies: Floats) -> Self:
        """Start from one batch."""
        present = np.flatnonzero(copies)
        hashes, firsts, places = np.unique(
            cases.hashes()[present], return_index=True, return_inverse=True
        )
        bound = MAX_ROWS
        if isinstance(cases.inputs, KeptTable):
            bound = min(bound, MAX_CELLS // cases.inputs.shape[1])
        kept = cases.take(present[firsts[: _room(bound)]])
        return cls(hashes, np.bincount(places, copies[present]).astype(float), kept, bound)

    def __len__(self) -> int:
        return len(self.cases)

    def plus(self, cases: Cases, copies: Floats) -> Self:
        """Add a batch."""
        return self.merged(self.of(cases.like(self.cases, KeptColumn.dated_like), copies))

    def merged(self, other: Self) -> Self:
        """Add another's rows, and keep the cells up to the first row that neither has them for."""
        cases, bound = self.cases.joined(other.cases), min(self.bound, other.bound)
        hashes, places = np.unique(np.append(self.hashes, other.hashes), return_inverse=True)
        copies = np.bincount(places, np.append(self.copies, other.copies)).astype(float)
        ours, theirs = np.split(places, [len(self.hashes)])
        held, rows = np.unique(
            np.append(ours[: len(self)], theirs[: len(other)]), return_index=True
        )
        unbroken = rows[held == np.arange(len(held))]
        return type(self)(hashes, copies, cases.take(unbroken[: _room(bound)]), bound)

    def minus(self, cases: Cases, copies: Floats) -> Self:
        """Take a batch out, refusing it whole if any of its rows is not there."""
        hashes = cases.like(self.cases, KeptColumn.spelled_like).hashes()
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        is_known = self.hashes[places] == hashes
        left = self.copies - np.bincount(places, copies * is_known, len(self.hashes))
        if (is_absent := (copies > 0) & (~is_known | (left[places] < 0))).any():
            raise InputError(
                f"{is_absent.sum():,} of the {len(cases):,} rows to forget were never learned, or "
                f"not so many times; the first is at row index {is_absent.argmax()}. Give each "
                "row with the cells, label, weight and group that it was learned with."
            )
        stays = left > 0
        rows = np.flatnonzero(stays[: len(self)])
        require(len(rows), "That would leave the model no rows to learn from. Delete it instead.")
        return replace(
            self, hashes=self.hashes[stays], copies=left[stays], cases=self.cases.take(rows)
        )

    def examples(self, *, has_classes: bool) -> Examples:
        """Give the rows to fit to, and say so if they are only a sample."""
        cases = self.cases.take(np.arange(self.bound)) if len(self) > self.bound else self.cases
        if len(cases) < len(self.hashes):
            warn(
                f"An updatable model learns from at most {self.bound:,} distinct rows, so this one "
                f"is fitted on a sample of {len(cases):,} of its {len(self.hashes):,}."
            )
        return cases.examples(self.copies[: len(cases)], has_classes=has_classes)

    def check(self) -> None:
        """Refuse what no changes could have led to."""
        hashes, copies = self.hashes, self.copies
        fits = hashes.shape == copies.shape == (hashes.size,) and 0 < len(self) <= hashes.size
        require(fits and self.bound > 0, "The kept rows do not fit their hashes.")
        require((hashes[1:] > hashes[:-1]).all(), "The hashes of the kept rows are out of order.")
        require((np.isfinite(copies) & (copies >= 1)).all(), "The kept rows' counts are malformed.")


def _room(bound: int) -> int:
    return int(bound * (1 + _RESERVE))
