"""A coefficient search as the methods see it: bitsets, scaled values and limits on order."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from interplay.runtime.arrays import Booleans, Floats, Integers, Words
from interplay.runtime.bitsets import all_bits, transpose, unpack
from interplay.runtime.errors import require
from interplay.spectral.terms import combine

Inputs: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Region:
    """The terms that have every `included` input and no `excluded` one."""

    included: Inputs = ()
    excluded: Inputs = ()


@dataclass(frozen=True)
class Problem:
    """Find the sets of inputs with the largest ``|total - 2 * sum of values over the cover|``.

    An OR term is minus the AND of the complemented inputs, so the methods know two cases only:
    parities and conjunctions.

    Attributes
    ----------
    covers : (inputs, words)
        The rows where each input is 1.
    values : (rows,)
        Weight times target, divided so that no magnitude exceeds 1; `scale` undoes that.
    total : float
        The sum of the values, counting those that a region has set to zero.
    origin, included
        For a part of a larger problem: each input's index there, and the inputs fixed in.
    """

    basis: str
    covers: Words = field(repr=False)
    values: Floats = field(repr=False)
    total: float
    scale: float
    min_order: int
    max_order: int
    origin: Integers = field(repr=False)
    included: Inputs = ()

    @classmethod
    def of(
        cls,
        basis: str,
        covers: Words,
        values: Floats,
        min_order: int = 1,
        max_order: int | None = None,
    ) -> Self:
        """Pose a search in which a coefficient is the sum of `values` times the term."""
        scale = float(np.abs(values).sum()) or 1.0
        values = values / scale
        highest = len(covers) if max_order is None else min(max_order, len(covers))
        origin = np.arange(len(covers))
        return cls(basis, covers, values, float(values.sum()), scale, min_order, highest, origin)

    @property
    def n_inputs(self) -> int:
        """The number of inputs left to choose from."""
        return len(self.covers)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.values)

    @property
    def is_parity(self) -> bool:
        """Whether the terms are parities rather than conjunctions."""
        return self.basis == "xor"

    @property
    def orders(self) -> range:
        """The orders to search; the empty set needs no search."""
        return range(max(1, self.min_order), self.max_order + 1)

    @property
    def limits_order(self) -> bool:
        """Whether some set other than the empty one is too short or too long."""
        return self.min_order > 1 or self.max_order < self.n_inputs

    @cached_property
    def every_row(self) -> Words:
        """The bitset of all rows."""
        return all_bits(self.n_rows)

    def cover(self, inputs: Inputs) -> Words:
        """Give the rows where the term on these inputs is -1."""
        return combine(self.basis, self.covers[list(inputs)], self.every_row)

    def coefficient(self, inputs: Inputs) -> float:
        """Give a term's coefficient, with its sign, in the units of the target."""
        covered = self.values[unpack(self.cover(inputs), self.n_rows)].sum()
        return self.scale * float(self.total - 2 * covered)

    def row_keys(self) -> Words:
        """Give each row's inputs as (1 + rows, words) bits, complemented for OR.

        An extra first row has every input, so that each conjunction covers a known row.
        """
        every_input = all_bits(self.n_inputs)
        keys = transpose(self.covers, self.n_rows)
        return np.concatenate(
            [every_input[None], keys ^ every_input if self.basis == "or" else keys]
        )

    def lift(self, members: Booleans) -> Inputs:
        """Name a set, given as one flag for each input, as the whole problem does."""
        return tuple(sorted((*self.included, *self.origin[members].tolist())))

    def select(self, inputs: Integers) -> Self:
        """Keep only some inputs."""
        return replace(
            self,
            covers=self.covers[inputs],
            origin=self.origin[inputs],
            max_order=min(self.max_order, len(inputs)),
        )

    def within(self, region: Region) -> Self:
        """Give the smaller problem whose sets, with the included inputs, are the region's terms."""
        fixed = [*region.included, *region.excluded]
        if not fixed:
            return self
        require(
            len(set(fixed)) == len(fixed) and 0 <= min(fixed) <= max(fixed) < self.n_inputs,
            f"A region must fix distinct inputs from 0 to {self.n_inputs - 1}; got {region}.",
        )
        holds = unpack(self.cover(region.included), self.n_rows)
        factors = {"xor": 1 - 2.0 * holds, "and": holds, "or": ~holds}[self.basis]
        values = self.values * factors
        return replace(
            self,
            values=values,
            total=float(values.sum()) if self.is_parity else self.total,
            min_order=max(0, self.min_order - len(region.included)),
            max_order=self.max_order - len(region.included),
            included=region.included,
        ).select(np.delete(np.arange(self.n_inputs), fixed))
