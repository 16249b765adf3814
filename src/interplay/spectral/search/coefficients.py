"""`find_coefficients`: the terms that correlate best with a target, and whether that is proven."""

import math
from dataclasses import dataclass, replace
from typing import Any

from interplay.runtime.arrays import TableLike, VectorLike
from interplay.runtime.budgets import Deadline, parse_size
from interplay.runtime.errors import check_choice, check_integer, check_number, require
from interplay.runtime.seeds import read_seed
from interplay.runtime.tabular import Table, Tabular
from interplay.runtime.threads import thread_count
from interplay.spectral.search.dataset import Dataset
from interplay.spectral.search.driver import METHODS, solve
from interplay.spectral.search.protocol import DEFAULT_WORK, SearchSettings
from interplay.spectral.search.significance import PermutationTest
from interplay.spectral.terms import BASES, Term, term_columns


@dataclass(frozen=True)
class SearchResult(Tabular):
    """What a search found, and how sure that is.

    Attributes
    ----------
    terms : tuple of Term
        Largest magnitude first. No two hold on the same rows or, for XOR, on opposite rows.
    optimal : bool
        Whether it is proven that no better term, within the limits on order, was missed.
    upper_bound : float
        No term within those limits has a larger magnitude, however early the search stopped.
    nodes_expanded, peak_nodes : int
        Nodes of the search tree that were expanded, and the most that waited at once.
    work : float
        Operations done, in the units of `max_work`.
    """

    terms: tuple[Term, ...]
    optimal: bool
    upper_bound: float
    nodes_expanded: int
    peak_nodes: int
    work: float

    @property
    def verdict(self) -> str:
        """Say in a line whether the answer is proven, or how much room is left."""
        if self.optimal:
            return "proven best"
        best = abs(self.terms[0].coefficient) if self.terms else 0.0
        gap = self.upper_bound - best
        return f"not proven: no magnitude exceeds {self.upper_bound:.4g}, a gap of {gap:.4g}"

    def _table(self) -> Table:
        return Table(term_columns(self.terms), notes=[self.verdict])

    def __str__(self) -> str:
        lines = [
            f"{term.coefficient:+.4g}  {term}"
            + ("" if term.p_value is None else f"  (p = {term.p_value:.3g})")
            for term in self.terms
        ]
        return "\n".join([*lines, self.verdict])


def find_coefficients(
    X: TableLike,
    y: VectorLike,
    *,
    basis: str = "xor",
    top: int | None = None,
    threshold: float | None = None,
    min_order: int = 1,
    max_order: int | None = None,
    center: bool = False,
    method: str = "auto",
    ordering: str = "dynamic",
    beam_width: int = 8,
    sample_weight: VectorLike = None,
    permutations: int = 0,
    time_limit: float | None = None,
    max_work: float | None = None,
    max_memory: str | float = "2GiB",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> SearchResult:
    """Find the terms whose coefficient, the mean of y times the term, is largest in magnitude.

    Parameters
    ----------
    X : array, frame or sparse matrix of 0 and 1
        One column for each Boolean input; `Binarizer` makes them from any table.
    y : real values
        Used as given. Code two classes as -1 and +1, or set `center`.
    basis : {"xor", "and", "or"}
        A term is -1 where an odd number, all, or any of its inputs are 1, and +1 elsewhere.
    top : int or None
        The most terms to give. None means one, or all of those above `threshold`.
    threshold : float or None
        Give only terms whose magnitude exceeds this.
    min_order, max_order : int
        Limits on the number of inputs in a term. Order 0 is the constant term.
    center : bool
        Subtract the mean of y first, so that near-constant terms gain nothing from it.
    method : str
        "auto" combines the methods that suit the problem. The paper's are "best_first",
        "branch_and_bound" and the inexact "beam"; the others are "transform" (at most 64 inputs),
        "enumerate" and "decode" (XOR only).
    ordering : {"dynamic", "fixed"}
        Whether the paper's searches branch on the input that tightens the bounds most, or in order.
    beam_width : int
        The nodes that "beam" keeps at each depth.
    sample_weight : array or None
        Row frequencies.
    permutations : int
        Shuffles of the centred target, which give each term a family-wise `p_value`.
    time_limit : float or None
        Seconds after which to return the best so far.
    max_work : float or None
        Operations after which to do so; unlike a time limit, this repeats exactly. With neither,
        "auto" and "decode" stop at 1e11 (some ten seconds) and the other methods run to the end.
    max_memory : str or number
        Bytes for the packed inputs, and again for the search's own tables.
    n_jobs : int or None
        Threads; None is one and -1 is every core.
    random_state : int, RandomState or None
        Seeds "decode" and the permutations.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).integers(0, 2, (500, 24))
    >>> y = 1 - 2 * (X[:, 3] ^ X[:, 11] ^ X[:, 20])
    >>> print(find_coefficients(X, y))
    +1  x3 XOR x11 XOR x20
    proven best
    """
    deadline = Deadline.after(time_limit)
    check_choice("basis", basis, BASES)
    check_method(method, (basis,))
    check_choice("ordering", ordering, ("dynamic", "fixed"))
    check_integer("top", top, 1, optional=True)
    check_number("threshold", threshold, zero=True, optional=True)
    check_integer("min_order", min_order, 0)
    check_integer("max_order", max_order, min_order, optional=True)
    check_integer("beam_width", beam_width, 1)
    check_integer("permutations", permutations, 0)
    check_number("max_work", max_work, optional=True)
    needs_budget = time_limit is None and method in ("auto", "decode")
    settings = SearchSettings(
        method,
        top=1 if top is None and threshold is None else top,
        ordering=ordering,
        beam_width=int(beam_width),
        work=max_work or (DEFAULT_WORK if needs_budget else math.inf),
        max_memory=parse_size(max_memory),
        threads=thread_count(n_jobs),
        seed=read_seed(random_state),
    )
    data = Dataset.read(X, y, sample_weight, settings.max_memory)
    n_inputs = len(data.covers)
    require(min_order <= n_inputs, f"min_order is {min_order}, but there are {n_inputs} inputs.")
    problem = data.problem(basis, int(min_order), max_order and int(max_order), center)

    test = PermutationTest.plan(permutations, settings, deadline)
    if permutations:
        settings, deadline = replace(test.settings, threads=1), test.next_deadline()
    found = solve(problem, settings, deadline, floor=threshold)
    terms = [data.term(problem, *pair) for pair in zip(found.sets, found.coefficients, strict=True)]
    if permutations and terms:
        p_values = test.p_values(data, problem, found.sets)
        terms = [replace(term, p_value=p) for term, p in zip(terms, p_values, strict=True)]
    return SearchResult(
        tuple(terms), found.proven, found.upper_bound, found.nodes, found.peak_nodes, found.work
    )


def check_method(method: str, bases: tuple[str, ...]) -> None:
    """Refuse an unknown method, or one that cannot search these bases."""
    check_choice("method", method, METHODS)
    require(method != "decode" or bases == ("xor",), "method='decode' needs basis='xor'.")
