"""Exact Shapley values of the parts of a model that look at a few columns at a time.

A column that is left out is replaced by an independent draw from its training `shares`. Each
function adds to (rows, columns, outputs) `values` and gives the part's mean, which is its base.

All rest on one identity (Owen, 1972): a column's value is its mean effect when every other column
is kept with chance t, integrated over t from 0 to 1. The integrand is a polynomial of degree under
the number of columns, so a few Gauss-Legendre nodes are exact.
"""

from functools import cache

import numpy as np

from interplay.combined.parts.pairs import Pairs
from interplay.encoding.codes import Codes
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats
from interplay.spectral.model import Terms
from interplay.spectral.terms import Term

# A term is `constant + scale * product`, of one factor a condition: (if it fails, if it holds).
_AS_PRODUCT = {"and": (0, 1, (0, 1)), "or": (1, -1, (1, 0)), "xor": (0.5, -0.5, (1, -1))}


def add_effects(
    effects: Floats, schema: Schema, shares: Floats, codes: Codes, values: Floats
) -> Floats:
    """Explain a sum of single columns' (codes, outputs) effects."""
    first_code = schema.encoder.first_code[:-1]
    means = np.add.reduceat(shares[:, None] * effects, first_code)
    values += effects[codes.dense().T + first_code] - means
    return np.asarray(means.sum(axis=0))


def add_terms(terms: Terms, schema: Schema, shares: Floats, codes: Codes, values: Floats) -> Floats:
    """Explain a sum of XOR, AND and OR terms."""
    base = terms.scale * terms.model.intercept
    for term, weights in zip(terms.model.terms, terms.scale * terms.model.weights, strict=True):
        constant, scale, _ = _AS_PRODUCT[term.basis]
        tables = _factors(term, terms)
        columns = np.array(list(tables), int)
        means = np.array([table @ schema.part_of(shares, j) for j, table in tables.items()])
        base += weights * (constant + scale * means.prod())
        if tables:
            pairs = zip(tables.values(), codes.dense(columns), strict=True)
            factors = np.array([table[own] for table, own in pairs])
            values[:, columns] += scale * _share_product(factors, means).T[:, :, None] * weights
    return base


def _factors(term: Term, terms: Terms) -> dict[int, Floats]:
    """Give each column's factor for each of its codes."""
    fails, holds = _AS_PRODUCT[term.basis][2]
    tables: dict[int, Floats] = {}
    for column, is_met in terms.literals(term):
        tables[column] = tables.get(column, 1.0) * np.where(is_met, holds, fails)
    return tables


def _share_product(factors: Floats, means: Floats) -> Floats:
    """Share out the products of (columns, rows) factors."""
    deviations, others = factors - means[:, None], np.zeros(factors.shape)
    ones = np.ones((1, factors.shape[1]))
    for node, weight in zip(*quadrature(len(means)), strict=True):
        mixed = means[:, None] + node * deviations
        before = np.cumprod(np.vstack([ones, mixed[:-1]]), axis=0)
        after = np.cumprod(np.vstack([ones, mixed[:0:-1]]), axis=0)[::-1]
        others += weight * before * after
    return deviations * others


def add_pairs(pairs: Pairs, codes: Codes, values: Floats) -> Floats:
    """Explain tables that have no main effects: each column of a pair gets half."""
    levels = pairs.levels.apply(codes)
    for first, second, table in pairs:
        half = table[levels[first], levels[second]] / 2
        values[:, pairs.levels.columns[[first, second]]] += half[:, None]
    return np.zeros(values.shape[2])


@cache
def quadrature(n_columns: int) -> tuple[Floats, Floats]:
    """Give the nodes and weights that are exact for so many columns."""
    nodes, weights = np.polynomial.legendre.leggauss((n_columns + 1) // 2)
    return (nodes + 1) / 2, weights / 2
