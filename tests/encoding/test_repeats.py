import numpy as np
import pytest

from interplay import Schema
from interplay.encoding.distinct import distinct_rows
from interplay.encoding.repeats import count_observations

N_ROWS = 2000


def observations(X, y, weights=None):
    schema = Schema.infer(X, numeric="quantile", max_bins=48)
    codes = schema.encode(X)
    rows, totals = distinct_rows(codes, y[:, None], weights)
    return count_observations(schema, codes.take(rows), y[rows], totals).sum()


@pytest.mark.parametrize(("n_columns", "n_values"), [(2, 2), (6, 3), (4, 8), (12, 2)])
def test_rows_that_collide_by_chance_all_count(n_columns, n_values):
    rng = np.random.default_rng(0)
    X = rng.integers(0, n_values, (N_ROWS, n_columns))
    assert observations(X, (rng.random(N_ROWS) < 0.2 + 0.5 * (X[:, 0] > 0)) * 1) == N_ROWS


@pytest.mark.parametrize("kind", ["all", "one class", "some"])
def test_copies_count_once(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(N_ROWS, 6)), rng.integers(0, 2, N_ROWS)
    is_copied = {"all": y >= 0, "one class": y == 1, "some": rng.random(N_ROWS) < 0.3}[kind]
    assert observations(X, y, 1 + 4.0 * is_copied) == N_ROWS
