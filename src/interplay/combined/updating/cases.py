"""Training rows as they were given: each with its inputs, target, weight and group."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.combined.updating.columns import KeptColumn
from interplay.combined.updating.hashing import mixed
from interplay.combined.updating.tables import KeptMatrix, KeptTable, Reread
from interplay.encoding.frame import SparseFrame
from interplay.encoding.raw import Numbers
from interplay.encoding.targets import Examples, number_groups, read_group_labels, read_weights
from interplay.runtime.arrays import Floats, Integers, TableLike, VectorLike, Words
from interplay.runtime.errors import require
from interplay.tables.options import Kind

_MOST_COPIES = 2**32  # Sums of a million such weights are still exact in a float.


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows of inputs. The columns of `roles` are the target, the weight and any group."""

    inputs: KeptTable | KeptMatrix
    roles: KeptTable

    def __len__(self) -> int:
        return self.roles.shape[0]

    @property
    def is_grouped(self) -> bool:
        """Whether the rows came with groups."""
        return self.roles.shape[1] > 2

    @property
    def kinds(self) -> dict[str, Kind | None]:
        """What a file's columns must be read as to join these."""
        columns = self.inputs.columns if isinstance(self.inputs, KeptTable) else ()
        return {column.name: column.kind for column in columns}

    def hashes(self) -> Words:
        """Hash all that is known of each row."""
        return mixed(mixed(self.inputs.hashes()) + self.roles.hashes())

    def take(self, rows: Integers) -> Self:
        """Keep some rows."""
        return type(self)(self.inputs.take(rows), self.roles.take(rows))

    def joined(self, other: Self) -> Self:
        """Put another's rows after these."""
        self._check_alike(other)
        return type(self)(self.inputs.joined(other.inputs), self.roles.joined(other.roles))

    def like(self, kept: Self, reread: Reread) -> Self:
        """Read each column in the light of the kept rows."""
        kept._check_alike(self)
        return type(self)(
            self.inputs.like(kept.inputs, reread), self.roles.like(kept.roles, reread)
        )

    def examples(self, copies: Floats, *, has_classes: bool) -> Examples:
        """Give the rows to fit to, with so many copies of each."""
        target, weight, *group = self.roles.columns
        weights = weight.cells * copies
        return Examples(
            self.inputs.frame(),
            target.raw.as_labels() if has_classes else target.raw,
            None if (weights == 1).all() else weights,
            number_groups(group[0].raw) if group else None,
        )

    def check(self) -> None:
        """Refuse parts that do not describe the same rows."""
        fits = self.roles.shape[1] in (2, 3) and self.inputs.shape[0] == len(self)
        require(fits, "The kept rows do not fit their targets.")
        target, weight, *_ = self.roles.columns
        is_known = target.cells >= 0 if target.levels else np.isfinite(target.cells)
        is_usable = is_known & np.isfinite(weight.cells) & (weight.cells > 0)
        require(is_usable.all(), "A kept row lacks a target or a weight.")

    def _check_alike(self, other: Self) -> None:
        require(
            type(self.inputs) is type(other.inputs),
            "Sparse and dense rows cannot be in one model. Give them all in one form.",
        )
        ours, theirs = self.inputs.shape[1], other.inputs.shape[1]
        require(ours == theirs, f"The model's rows have {ours} columns, and these have {theirs}.")
        require(
            self.is_grouped == other.is_grouped,
            "The model's rows have groups, so these need groups= (--group) too."
            if self.is_grouped
            else "These rows have groups, but the model's have none.",
        )


def read_cases(
    X: TableLike, y: VectorLike, sample_weight: VectorLike, groups: VectorLike, *, has_classes: bool
) -> tuple[Cases, Floats]:
    """Read the arguments of `fit`, and give the number of copies that each row stands for.

    A whole weight is so many copies of weight 1. Any other is part of what the row is, and so is
    never added to another: no order of changes can round it differently.
    """
    examples = Examples.read(X, y)
    frame, n_rows = examples.frame, examples.frame.shape[0]
    given = read_weights(sample_weight, n_rows)
    weights = np.ones(n_rows) if given is None else given
    is_whole = (weights % 1 == 0) & (weights <= _MOST_COPIES)
    roles = {
        "y": examples.labels() if has_classes else Numbers(examples.numbers()),
        "sample_weight": Numbers(np.where(is_whole, 1.0, weights)),
    }
    if groups is not None:
        roles["groups"] = read_group_labels(groups, n_rows)
    inputs = KeptMatrix.of(frame.matrix) if isinstance(frame, SparseFrame) else KeptTable.of(frame)
    columns = tuple(KeptColumn.of(name, raw) for name, raw in roles.items())
    return Cases(inputs, KeptTable(columns)), np.where(is_whole, weights, 1.0)
