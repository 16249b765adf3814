"""Generated tables on which more rows keep helping, and whose least possible loss is known."""

import numpy as np
from scipy.special import expit

N_TERMS = 60


def log_odds(X):
    """Add 60 AND terms of one to four thresholds, a sine of two columns and a product of two."""
    rng = np.random.default_rng(0)
    total = np.sin(2 * X[:, 0] + X[:, 1]) + 0.7 * X[:, 2] * X[:, 3]
    for _ in range(N_TERMS):
        columns = rng.choice(X.shape[1], rng.integers(1, 5), replace=False)
        cuts, signs = rng.normal(0, 0.7, len(columns)), rng.choice([-1, 1], len(columns))
        holds = np.ones(len(X), bool)
        for column, cut, sign in zip(columns, cuts, signs, strict=True):
            holds &= X[:, column] > cut if sign > 0 else X[:, column] < cut
        total += rng.normal(0, 1.1) * (holds - 0.5 ** len(columns))
    return total


def two_classes(n_rows, n_columns=20, seed=0):
    """Give normal columns, and labels drawn from their `log_odds`."""
    rng = np.random.default_rng([seed, 1])
    X = rng.standard_normal((n_columns, n_rows), np.float32).T
    return X, (rng.random(n_rows) < expit(log_odds(X))).astype(np.int8)


def many_classes(n_rows, n_columns=20, n_classes=300, seed=0):
    """Give a cloud of normal points around each class's own centre."""
    centres = np.random.default_rng(0).normal(0, 0.8, (n_classes, n_columns))
    rng = np.random.default_rng([seed, 1])
    y = rng.integers(n_classes, size=n_rows)
    return centres[y] + rng.standard_normal((n_rows, n_columns)), y
