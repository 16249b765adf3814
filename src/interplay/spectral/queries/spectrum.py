"""A function as a sum of XOR terms, and the Shapley values that follow from them."""

from dataclasses import dataclass

import numpy as np

from interplay.runtime.arrays import Booleans, Floats, TableLike
from interplay.runtime.errors import InputError, check_integer, require
from interplay.runtime.tabular import Table, Tabular
from interplay.runtime.threads import spans
from interplay.spectral.queries.parities import input_covers, parity_covers, weighted_sum
from interplay.spectral.terms import Term, term_columns

_SHOWN_TERMS = 20
_MAX_SHAPLEY_CELLS = 2**27  # A gibibyte.
_BLOCK_CELLS = 2**28  # Terms times masks; their covers take 32 MiB.


@dataclass(frozen=True, repr=False)
class Spectrum(Tabular):
    """The large XOR coefficients of a function of 0/1 masks.

    Attributes
    ----------
    terms : tuple of Term
        Largest magnitude first. Each is -1 where an odd number of its inputs are 1, and else +1.
    intercept : float
        The constant term, which is the function's mean over all masks.
    r2 : float
        The fraction of the function's variance that `predict` explains, on held-out queries.
    n_inputs : int
        The length of a mask.
    """

    terms: tuple[Term, ...]
    intercept: float
    r2: float
    n_inputs: int

    def predict(self, masks: TableLike) -> Floats:
        """Give the intercept plus the terms, for a (rows, n_inputs) table of 0 and 1."""
        flags = self._read_masks(masks)
        sets = [term.inputs for term in self.terms]
        coefficients = np.array([term.coefficient for term in self.terms], np.float64)
        values = np.full(len(flags), self.intercept)
        for rows in spans(len(flags), max(64, _BLOCK_CELLS // (len(sets) + 1))):
            covers = parity_covers(input_covers(flags[rows]), sets)
            values[rows] += weighted_sum(covers, coefficients, len(values[rows]))
        return values

    def shapley(self, order: int = 1) -> Floats:
        """Give the Shapley values of `predict`, where 1 means that an input is present.

        Parameters
        ----------
        order : int
            1 gives a value for each input; they sum to the prediction with every input less that
            with none. More gives Grabisch and Roubens's interaction index for sets of that size.

        Returns
        -------
        array with `order` axes of length n_inputs
            It is symmetric, and zero where an input is repeated.
        """
        check_integer("order", order, 1)
        require(order <= self.n_inputs, f"order is {order}, but there are {self.n_inputs} inputs.")
        require(
            self.n_inputs ** int(order) <= _MAX_SHAPLEY_CELLS,
            f"Order {order} on {self.n_inputs} inputs needs an array of over "
            f"{_MAX_SHAPLEY_CELLS:,} cells. Ask for a lower order, or read the terms.",
        )
        values = np.zeros((self.n_inputs,) * order)
        for term in self.terms:
            others = term.order - order
            if others >= 0 and others % 2 == 0:
                part = (-2) ** order * term.coefficient / (others + 1)
                values[np.ix_(*[term.inputs] * order)] += part
        for first, second in zip(*np.triu_indices(order, 1), strict=True):
            np.einsum("ii...->i...", np.moveaxis(values, (first, second), (0, 1)))[:] = 0
        return values

    def _read_masks(self, masks: TableLike) -> Booleans:
        wanted = f"masks must be a table with {self.n_inputs} columns of 0 and 1"
        try:
            cells = np.asarray(masks.toarray() if hasattr(masks, "toarray") else masks)
            flags, is_zero = cells == 1, cells == 0
        except (TypeError, ValueError):
            raise InputError(f"{wanted}.") from None
        require(cells.shape[1:] == (self.n_inputs,), f"{wanted}; got shape {cells.shape}.")
        if len(others := cells[~(flags | is_zero)]):
            raise InputError(f"{wanted}; got the value {others[:1].tolist()[0]!r}.")
        return np.asarray(flags)

    def _table(self) -> Table:
        notes = [f"Intercept: {self.intercept:+.4g}", f"R2 on held-out queries: {self.r2:.3f}"]
        return Table(term_columns(self.terms), notes=notes)

    def __str__(self) -> str:
        return repr(self)

    def __repr__(self) -> str:
        lines = [f"{self.intercept:+.4g}  (intercept)"]
        lines += [f"{term.coefficient:+.4g}  {term}" for term in self.terms[:_SHOWN_TERMS]]
        if len(self.terms) > _SHOWN_TERMS:
            lines.append(f"and {len(self.terms) - _SHOWN_TERMS:,} more")
        return "\n".join([*lines, f"R2 on held-out queries: {self.r2:.3f}"])
