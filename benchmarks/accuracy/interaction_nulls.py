"""How often `find_interactions` reports a set on tables that have no interaction.

Run ``python -m benchmarks.accuracy.interaction_nulls [TABLES [KIND...]]``. Each kind of table is
one that misleads a plain test. The share of tables with a family-wise p under 0.05 should be 5% or
less; with 200 tables, chance alone gives up to 8%.
"""

import sys
from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.harness import print_table
from interplay import find_interactions

N_ROWS = 2000


def genotypes(rng, n_columns):
    frequencies = rng.permutation(np.linspace(0.05, 0.5, n_columns))
    return rng.binomial(2, frequencies, (N_ROWS, n_columns))


def outcome(rng, signal, is_class):
    if is_class:
        return rng.random(len(signal)) < expit(signal)
    return signal + rng.normal(0, 0.5, len(signal))


def additive(rng, order=2, is_class=True, base=0.0):
    """Four strong variants, among others with allele frequencies from 0.05 to 0.5."""
    X = genotypes(rng, 40 if order == 2 else 14)
    signal = X[:, :4] @ [1.0, 1.0, -0.8, 0.7]
    return X, outcome(rng, signal - signal.mean() + base, is_class), {"order": order}


def curved(rng, is_class, order=2):
    """Eight columns correlated at 0.7, of which four have a curved effect."""
    X = np.sqrt(0.7) * rng.normal(size=(N_ROWS, 1)) + np.sqrt(0.3) * rng.normal(size=(N_ROWS, 8))
    signal = X[:, 0] ** 2 + 2 * np.sin(2 * X[:, 1]) + np.exp(X[:, 2] / 2) - 2 * np.abs(X[:, 3])
    return X, outcome(rng, signal - signal.mean(), is_class), {"order": order}


def confounded(rng, is_class):
    """Ancestry moves the allele frequencies and, along a curve, the outcome."""
    ancestry = rng.normal(size=N_ROWS)
    X = rng.binomial(2, expit(rng.uniform(-1.5, 0, 20) + np.outer(ancestry, rng.normal(size=20))))
    y = outcome(rng, ancestry + 0.7 * ancestry**2 - 0.7, is_class)
    return np.column_stack([X, ancestry]), y, {"adjust": [20]}


def unequal_variances(rng, order=2, is_skewed=False):
    """Each copy of two alleles, one of them the rarest, doubles the noise."""
    X = genotypes(rng, 40 if order == 2 else 14)
    noise = rng.exponential(size=N_ROWS) - 1 if is_skewed else rng.normal(size=N_ROWS)
    return X, X[:, 0] + noise * 2.0 ** (X[:, 1] + X[:, X.sum(axis=0).argmin()]), {"order": order}


KINDS = {
    "additive variants, pairs": additive,
    "additive variants, triples": partial(additive, order=3),
    "additive variants, few cases": partial(additive, base=-3.5),
    "additive variants, a number": partial(additive, is_class=False),
    "correlated curves, classes": partial(curved, is_class=True),
    "correlated curves, a number": partial(curved, is_class=False),
    "correlated curves, triples": partial(curved, is_class=False, order=3),
    "adjusted confounder, classes": partial(confounded, is_class=True),
    "adjusted confounder, a number": partial(confounded, is_class=False),
    "unequal variances, pairs": unequal_variances,
    "unequal variances, triples": partial(unequal_variances, order=3),
    "unequal variances, skewed": partial(unequal_variances, is_skewed=True),
}


def false_alarms(kind, n_tables):
    """Count the tables whose strongest set has a family-wise p under 0.05."""
    tables = (KINDS[kind](np.random.default_rng(seed)) for seed in range(n_tables))
    results = (find_interactions(X, y, top=1, **settings) for X, y, settings in tables)
    return sum(result.interactions[0].p_adjusted < 0.05 for result in results)


if __name__ == "__main__":
    n_tables, words = int(sys.argv[1]) if sys.argv[1:] else 200, sys.argv[2:] or [""]
    kinds = [kind for kind in KINDS if any(word in kind for word in words)]
    rows = ((kind, f"{false_alarms(kind, n_tables) / n_tables:.1%}") for kind in kinds)
    print_table(["Tables", "False alarms"], rows)
