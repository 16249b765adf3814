"""Batches, shards and forgetting each equal one fit under the same schema."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from interplay import AnDEClassifier, InputError, InterplayWarning, Schema, TANClassifier
from tests.ande.tables import Table

seeds = st.integers(0, 10**6)
models = st.sampled_from(
    [
        AnDEClassifier(0),
        AnDEClassifier(1, missing="value", smoothing="laplace"),
        AnDEClassifier(2, weighting="mutual_info", subsumption=2),
        AnDEClassifier(3, max_parent_sets=4, smoothing="hierarchical"),
        TANClassifier(),
    ]
)


def batches(table, seed):
    cuts = np.random.default_rng(seed).choice(np.arange(1, len(table.y)), 3, replace=False)
    return [table.part(rows) for rows in np.split(np.arange(len(table.y)), np.sort(cuts))]


def counts(model):
    """Every count that is not zero, by table, codes and class."""
    stored = model._tally.counts
    return {
        (table, *codes, y): count
        for cells in stored.cells(np.arange(len(stored.layout.starts)))
        for table, codes, y, count in zip(
            cells.tables, cells.codes.T, cells.classes, cells.counts, strict=True
        )
    }


def assert_equals_one_fit(model, X, y, weights):
    whole = clone(model).set_params(schema=model.schema_).fit(X, y, weights)
    assert whole.schema_ == model.schema_
    assert counts(model) == counts(whole)
    assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-10)


@pytest.mark.usefixtures("path")
class TestExactness:
    @given(seeds, models)
    @settings(max_examples=15)
    def test_batches_with_new_categories_and_classes(self, seed, model):
        table, model = Table.random(seed), clone(model)
        for X, y, weights in batches(table, seed):
            model.partial_fit(X, y, sample_weight=weights)
        assert_equals_one_fit(model, *table.part(slice(None)))

    @given(seeds, models)
    @settings(max_examples=15)
    def test_shards_with_their_own_categories_and_classes(self, seed, model):
        table = Table.random(seed)
        a, b, c, d = (clone(model).fit(*batch) for batch in batches(table, seed))
        before = counts(c)
        assert_equals_one_fit(d.merge(b).merge(a.merge(c)), *table.part(slice(None)))
        assert counts(c) == before

    @given(seeds, models)
    @settings(max_examples=15)
    def test_forgetting(self, seed, model):
        table = Table.random(seed)
        model = clone(model).fit(*table.part(slice(None))).forget(*table.part(slice(10)))
        assert_equals_one_fit(model, *table.part(slice(10, None)))

    @pytest.mark.parametrize(
        ("X", "y", "weight"),
        [
            ([[0, 1]], [0], 1),
            ([[1, 1]], [0], 1),
            ([[0, 0]], [0], 2.5),
            ([[0, 0]], [0], 258),
            ([[0, 0]], [7], 1),
            ([[0, 5]], [0], 1),
            ([[0, np.nan]], [0], 1),
        ],
    )
    def test_forgetting_too_much_changes_nothing(self, X, y, weight):
        model = AnDEClassifier().fit([[0, 0], [0, 0], [1, 0], [1, 1], [0, 1]], [0, 0, 0, 1, 1])
        before = counts(model)
        with pytest.raises(InputError, match=r"counted|not one of"):
            model.forget(X, y, [weight])
        assert counts(model) == before

    def test_counts_stay_exact_at_billions(self):
        X, y = [[0, 0], [1, 1]], [0, 1]
        model = AnDEClassifier().fit(X, y)
        for weight in (254, 1, 65_280, 2**32, 7 * 10**12):
            model.partial_fit(X, y, sample_weight=[weight, 1])
        total = 1 + 254 + 1 + 65_280 + 2**32 + 7 * 10**12
        assert model.class_count_.tolist() == [total, 6]
        model.forget(X, y, [total - 1, 5])
        assert counts(model) == counts(AnDEClassifier().fit(X, y))


@pytest.mark.parametrize("numeric", ["mdl", "gaussian"])
def test_numbers_and_inexact_weights_agree_but_for_rounding(numeric):
    rng = np.random.default_rng(0)
    y, weights = np.sort(rng.integers(0, 3, 300)), rng.random(300)
    X = pd.DataFrame({"a": y + rng.normal(1e6, size=300), "b": rng.normal(size=300) * (y + 1)})
    X["c"] = np.arange(300)[::-1] // 40
    model = AnDEClassifier(numeric=numeric, schema=Schema.infer(X[90:], y[90:]))
    first, second = (clone(model).fit(X[r], y[r], weights[r]) for r in np.s_[200:, 50:200])
    first.merge(second).partial_fit(X[:50], y[:50], None, weights[:50])
    first.forget(X[250:], y[250:], weights[250:])
    whole = model.set_params(schema=first.schema_).fit(X[:250], y[:250], weights[:250])
    assert_allclose(first.predict_proba(X), whole.predict_proba(X), atol=1e-9)


def test_unlike_bins_are_refused_by_name():
    X, y = pd.DataFrame({"kind": list("abab") * 5, "pay": np.arange(20.5, 40)}), np.arange(20) > 9
    with pytest.raises(InputError, match="'pay'"):
        AnDEClassifier().fit(X, y).merge(AnDEClassifier().fit(X.assign(pay=X.pay + 1), y))


@pytest.mark.parametrize(
    "other", [AnDEClassifier(2), AnDEClassifier(max_parents=1), TANClassifier(), None]
)
def test_unlike_models_do_not_merge(other):
    X, y = [[0, 1], [1, 0]], [0, 1]
    with pytest.raises(InputError):
        AnDEClassifier().fit(X, y).merge(other and other.fit(X, y))


def test_chosen_parents_travel_with_the_schema():
    X = np.random.default_rng(0).integers(0, 2, (200, 5))
    y = np.r_[X[:100, 3], X[100:, 1]]
    first = AnDEClassifier(max_parents=1).fit(X[:100], y[:100])
    second = AnDEClassifier(max_parents=1, schema=first.schema_).fit(X[100:], y[100:])
    assert first.schema_.parents == second.schema_.parents == (3,)
    assert_equals_one_fit(first.merge(second), X, y, None)


def test_classes_may_be_declared():
    model = AnDEClassifier().partial_fit([[0]], ["b"], classes=["a", "b"])
    assert_array_equal(model.classes_, ["a", "b"])


def test_what_is_not_renewed_is_pointed_out():
    X, y = [[0.5, 0], [1.5, 1]] * 5, [0, 1] * 5
    with pytest.warns(InterplayWarning, match="bins are now fixed"):
        model = AnDEClassifier().partial_fit(X, y)
    with pytest.warns(InterplayWarning, match="Fractions in 'x1'"):
        model.partial_fit([[0.5, 0.5]], [0])
    with pytest.warns(InterplayWarning, match="stay as they were"):
        AnDEClassifier(weighting="maplmg").fit(X, y).forget(X[:2], y[:2])
