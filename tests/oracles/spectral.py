"""Coefficients by their definition, one set of inputs at a time."""

from itertools import combinations

import numpy as np


def term_values(X, basis, inputs, negated=()):
    """-1 where the term holds and +1 elsewhere."""
    ones = sum((X[:, i] != (i in negated)).astype(int) for i in inputs) + np.zeros(len(X), int)
    holds = {"xor": ones % 2 == 1, "and": ones == len(inputs), "or": ones > 0}[basis]
    return np.where(holds, -1, 1)


def coefficient(X, y, basis, inputs, weights=None):
    return np.average(y * term_values(X, basis, inputs), weights=weights)


def distinct_magnitudes(X, y, basis, weights=None, min_order=1, max_order=None, keep=None):
    """The magnitude of every distinct function among the terms, largest first."""
    n_inputs, found = X.shape[1], {}
    counted = slice(None) if weights is None else weights > 0
    for order in range(min_order, (n_inputs if max_order is None else max_order) + 1):
        for inputs in filter(keep or (lambda _: True), combinations(range(n_inputs), order)):
            values = term_values(X, basis, inputs)[counted]
            function = tuple(values * values[0] if basis == "xor" else values)
            found[function] = abs(coefficient(X, y, basis, inputs, weights))
    return sorted(found.values(), reverse=True)


def walsh_matrix(n_inputs):
    indices = range(2**n_inputs)
    return np.array([[(-1) ** (a & x).bit_count() for x in indices] for a in indices])


def max_2_sat_rows(clauses, n_variables):
    """Rows whose sum of y times a parity is the number of clauses that its inputs satisfy.

    With s = (-1)^a for a variable's truth a, a literal is false with indicator (1 + sign * s) / 2,
    and a clause is 1 minus the product of two of those: four parities, so four rows.
    """
    X, y = [], []
    for (first, first_sign), (second, second_sign) in clauses:
        for variables, value in [
            ([], 3),
            ([first], -first_sign),
            ([second], -second_sign),
            ([first, second], -first_sign * second_sign),
        ]:
            X.append(np.isin(np.arange(n_variables), variables))
            y.append(value / 4)
    return np.array(X), np.array(y)


def satisfied(clauses, true_variables):
    return sum(any((v in true_variables) == (sign > 0) for v, sign in c) for c in clauses)
