"""A term: the XOR, AND or OR of some Boolean inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from interplay.runtime.arrays import Array

BASES = ("xor", "and", "or")

_OPERATORS = {"xor": np.bitwise_xor, "and": np.bitwise_and, "or": np.bitwise_or}


@dataclass(frozen=True, repr=False)
class Term:
    """A function that is -1 on the rows where it holds, and +1 on the others.

    Attributes
    ----------
    basis : {"xor", "and", "or"}
        The term holds where an odd number, all, or any of its conditions do.
    inputs : tuple of int
        The sorted indices of its Boolean inputs.
    negated : tuple of int
        Those of `inputs` whose condition is that the input is 0.
    coefficient : float
        From a search, the mean of y times the term. In a model, the term's multiplier in the
        score, which is ``-weight / 2``.
    p_value : float or None
        The chance that the best term on shuffled data is as strong, if permutations were run.
    columns : tuple of int
        The sorted indices of the table's columns behind the inputs.
    conditions : tuple of str
        One for each input, in the table's own names.
    support : float
        The fraction of the training weight on which the term holds.
    weights : tuple of float
        In a model, what the term adds to each score where it holds.

    Examples
    --------
    >>> print(Term("and", (0, 3), conditions=("age > 45", "smoker = yes")))
    age > 45 AND smoker = yes
    """

    basis: str
    inputs: tuple[int, ...]
    negated: tuple[int, ...] = ()
    coefficient: float = 0.0
    p_value: float | None = None
    columns: tuple[int, ...] = ()
    conditions: tuple[str, ...] = ()
    support: float = 0.0
    weights: tuple[float, ...] = ()

    @property
    def order(self) -> int:
        """The number of inputs."""
        return len(self.inputs)

    @property
    def weight(self) -> float:
        """The largest in size of `weights`; a regressor or two-class model has only the one."""
        return max(self.weights, key=abs, default=-2 * self.coefficient)

    def __str__(self) -> str:
        return f" {self.basis.upper()} ".join(self.conditions) or "(constant)"

    def __repr__(self) -> str:
        p_value = "" if self.p_value is None else f", p_value={self.p_value:.3g}"
        return f"Term({str(self)!r}, coefficient={self.coefficient:.4g}{p_value})"


def term_columns(terms: Sequence[Term]) -> dict[str, list[object]]:
    """Lay out the terms that a search found; p-values are there if permutations were run."""
    columns: dict[str, list[object]] = {"term": [str(term) for term in terms]}
    for name in ("coefficient", "order", "support"):
        columns[name] = [getattr(term, name) for term in terms]
    if any(term.p_value is not None for term in terms):
        columns["p_value"] = [term.p_value for term in terms]
    return columns


def combine(basis: str, conditions: Array, every_row: Array) -> Array:
    """Give the rows where a term holds from those where each condition does, as flags or bits."""
    return np.asarray(_OPERATORS[basis].reduce(conditions, axis=0) & every_row)
