"""Linear algebra over GF(2): which inputs are parities of others, as one-hot inputs are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.runtime.arrays import Integers
from interplay.runtime.budgets import Deadline
from interplay.spectral.search.problem import Inputs, Problem


@dataclass(frozen=True)
class Span:
    """A basis for the parities of a problem, up to sign.

    Attributes
    ----------
    independent : array of int
        Inputs whose parities give every parity, and each only once.
    relations : list of int
        For each other input, a set whose parity is constant, as bits at the inputs' origins.
    """

    independent: Integers
    relations: list[int]

    @classmethod
    def of(cls, problem: Problem, deadline: Deadline) -> Self:
        """Eliminate the inputs in order. Past the deadline, the rest pass as independent."""
        pivots = {problem.n_rows: ((1 << problem.n_rows) - 1, 0)}
        independent, relations = [], []
        for index, origin in enumerate(problem.origin.tolist()):
            cover, members = int.from_bytes(problem.covers[index].tobytes(), "little"), 1 << origin
            if index < 64 or not deadline.expired:
                while pivot := pivots.get(cover.bit_length()):
                    cover, members = cover ^ pivot[0], members ^ pivot[1]
            if cover:
                pivots[cover.bit_length()] = cover, members
                independent.append(index)
            else:
                relations.append(members)
        return cls(np.array(independent, int), relations)

    def constant(self) -> Inputs:
        """Give a short set of inputs whose parity is constant; there must be a relation."""
        return _as_inputs(min(self.relations, key=int.bit_count))

    def shorten(self, inputs: Inputs, min_order: int) -> Inputs:
        """Add relations to a parity for as long as that makes it shorter."""
        members = sum(1 << index for index in inputs)
        while True:
            options = (members ^ relation for relation in self.relations if relation & members)
            allowed = (option for option in options if option.bit_count() >= min_order)
            shortest = min(allowed, key=int.bit_count, default=members)
            if shortest.bit_count() >= members.bit_count():
                return _as_inputs(members)
            members = shortest


def span_work(problem: Problem) -> int:
    """Estimate the operations that `Span.of` takes."""
    rank = min(problem.n_inputs, problem.n_rows)
    return 5 * problem.n_inputs * rank * (len(problem.every_row) + 100)


def _as_inputs(members: int) -> Inputs:
    return tuple(index for index in range(members.bit_length()) if members >> index & 1)
