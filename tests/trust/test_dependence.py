"""Rows that are not independent: groups, copies, near-copies and weights."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_validate

from interplay import (
    AnDEClassifier,
    InputError,
    InterplayClassifier,
    InterplayRegressor,
    InterplayWarning,
    Schema,
    SpectralClassifier,
    SpectralRegressor,
)
from interplay.combined.learners.counting import count_rows, leave_out
from interplay.combined.limits import Limits
from interplay.combined.sample import Sample
from interplay.encoding.dependence.kernels import find_nearest, join_links
from interplay.encoding.dependence.units import find_units
from interplay.encoding.rows import Rows
from interplay.encoding.targets import Examples
from interplay.evaluation import evaluate
from interplay.losses import log_loss as make_log_loss
from interplay.runtime.budgets import Deadline
from interplay.scaling import fit_file

CLASSIFIERS = [InterplayClassifier, SpectralClassifier]
REGRESSORS = [InterplayRegressor, SpectralRegressor]
MONEY = ["income", "assets", "debt", "amount"]


def customers(n, seed):
    """Give a credit table, and each customer's hidden risk."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(5, 0.6, (n, 4)).round(), columns=MONEY).assign(
        age=rng.integers(20, 70, n),
        seniority=rng.poisson(6, n),
        term=rng.choice([12, 24, 36, 48, 60], n),
        home=rng.choice(["own", "rent", "other"], n),
        job=rng.choice(["fixed", "part", "free", "idle"], n),
    )
    risk = np.log(X.amount / X.income) - 0.3 * (X.seniority - 6) + (X.job == "part") - 1
    return X, (risk + rng.logistic(size=n)).to_numpy()


def monthly(n, seed, months=6, jitter=0.0, named=False):
    X, risk = customers(n, seed)
    who = np.repeat(np.arange(n), months)
    X = X.iloc[who].reset_index(drop=True).assign(month=np.tile(np.arange(months), n))
    X[MONEY] *= 1 + jitter * np.random.default_rng(seed).normal(size=(len(X), 4))
    return X.assign(customer=[f"c{seed}-{i}" for i in who]) if named else X, risk[who], who


def loss_on_new(kind, table, grouped=False, **shape):
    (X, risk, who), (new, truth, _) = table(1000, 0, **shape), table(1500, 1, **shape)
    is_number = kind in REGRESSORS
    model = kind().fit(X, risk if is_number else risk > 0, groups=who if grouped else None)
    if is_number:
        return np.sqrt(np.mean((model.predict(new) - truth) ** 2))
    return log_loss(truth > 0, model.predict_proba(new))


@pytest.fixture(scope="module", params=CLASSIFIERS + REGRESSORS)
def one_row_each(request):
    return request.param, loss_on_new(request.param, monthly, months=1)


@pytest.mark.parametrize("shape", [{"months": 3}, {"months": 6}, {"jitter": 0.1}])
def test_monthly_rows_predict_as_well_as_one_row_each(one_row_each, shape):
    kind, single = one_row_each
    assert loss_on_new(kind, monthly, grouped=True, **shape) < 1.04 * single
    with pytest.warns(InterplayWarning, match="near-copies.*groups="):
        assert loss_on_new(kind, monthly, **shape) < 1.1 * single


def test_a_customer_column_is_named_and_left_out(one_row_each):
    kind, single = one_row_each
    with pytest.warns(InterplayWarning) as notes:
        assert loss_on_new(kind, monthly, named=True) < 1.1 * single
    said = " ".join(str(note.message) for note in notes)
    assert "'customer' looks like the group" in said
    assert "Left out 'customer'" in said


def test_a_group_column_is_named_even_if_its_rows_are_otherwise_unlike():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(200), 5)
    X = pd.DataFrame(rng.normal(size=(1000, 6))).add_prefix("x").assign(patient=who)
    with pytest.warns(InterplayWarning, match="'patient' looks like a group"):
        find_units(Examples.read(X, rng.integers(0, 2, 200)[who]))


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(("copies", "n_values"), [(10, None), (50, None), (10, 2), (10, 5)])
def test_copied_noise_teaches_nothing(kind, copies, n_values):
    rng = np.random.default_rng(0)
    X = rng.integers(0, n_values, (1300, 8)) if n_values else rng.normal(size=(1300, 8))
    y = rng.integers(0, 2, 1300)
    with pytest.warns(InterplayWarning, match="copies"):
        model = kind().fit(X[:300].repeat(copies, axis=0), y[:300].repeat(copies))
    assert log_loss(y[300:], model.predict_proba(X[300:])) < 0.71


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_one_large_weight_for_all_adds_no_evidence(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 2))
    y = X.sum(axis=1) + rng.normal(size=2400) > 0
    with pytest.warns(InterplayWarning, match="Weights are frequencies"):
        heavy = kind().fit(X[:400], y[:400], sample_weight=np.full(400, 1000))
    models = heavy, kind().fit(X[:400], y[:400])
    losses = [log_loss(y[400:], model.predict_proba(X[400:])) for model in models]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_table_of_counts_counts_in_full(kind):
    X = np.repeat([[a, b, c] for a in "1234" for b in "mf" for c in "ac"], 2, axis=0)
    chances = np.random.default_rng(0).uniform(0.05, 0.95, 16)
    counts = (np.c_[1 - chances, chances] * 2000).round().ravel()
    model = kind().fit(X, np.tile([0, 1], 16), sample_weight=counts)
    np.testing.assert_allclose(model.predict_proba(X[::2])[:, 1], chances, atol=0.04)


@pytest.mark.parametrize("kind", [AnDEClassifier, *CLASSIFIERS])
def test_tiny_weights_are_pointed_out(kind):
    X, risk = customers(400, 0)
    with pytest.warns(InterplayWarning, match="Weights are frequencies.*0.4 rows"):
        kind().fit(X, risk > 0, sample_weight=np.full(400, 0.001))


@pytest.mark.parametrize("grouped", [False, True])
def test_weights_act_as_repeated_rows_in_any_order(grouped):
    X, risk, who = monthly(150, 0, months=3, jitter=0.1)
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 4, len(X))
    rows = rng.permutation(np.repeat(np.arange(len(X)), weights))
    weighted = InterplayClassifier().fit(X, risk > 0, weights, who if grouped else None)
    repeated = InterplayClassifier().fit(
        X.iloc[rows], risk[rows] > 0, groups=who[rows] if grouped else None
    )
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(("n_columns", "n_values"), [(1, 60), (2, 2), (6, 3), (4, 8), (12, 2)])
@pytest.mark.parametrize("noise", [0, 0.2])
def test_rows_that_recur_by_nature_all_count_and_get_no_note(n_columns, n_values, noise):
    rng = np.random.default_rng(0)
    X = rng.integers(0, n_values, (2000, n_columns))
    with warnings.catch_warnings(action="error"):
        units = find_units(Examples.read(X, (X[:, 0] % 2) ^ (rng.random(2000) < noise)))
    assert (units.count, units.inflation) == (2000, 1)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("copied", ["all", "one class", "some"])
def test_copies_count_once(copied, form):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 50)), rng.integers(0, 2, 500)
    is_copied = {"all": y >= 0, "one class": y == 1, "some": rng.random(500) < 0.3}[copied]
    weights = 1 + 4.0 * is_copied
    units = find_units(Examples.read(form(X), y, weights))
    assert units.count == 500
    assert weights.mean() / 2 < units.inflation < 5.001


def test_tight_classes_and_smooth_targets_are_not_taken_for_copies():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 40, 1200)
    blobs, plane = (
        rng.normal(size=(40, 8))[y] + rng.normal(0, 0.01, (1200, 8)),
        rng.random((1200, 3)),
    )
    for X, target in (blobs, y), (plane, np.sin(9 * plane).sum(axis=1)):
        assert find_units(Examples.read(X, target)).count == 1200


def test_large_groups_of_unrelated_rows_keep_their_evidence():
    X, risk = customers(3000, 0)
    units = find_units(Examples.read(X, risk > 0, groups=np.arange(3000) % 10))
    assert units.count == 10
    assert units.inflation < 1.5


def grouped_sample(n_folds, limit):
    X, risk, who = monthly(200, 0, jitter=0.1)
    examples, schema = Examples.read(X, risk > 0, groups=who), Schema.infer(X, risk > 0)
    rows = Rows(schema.encode(X), (risk > 0).astype(np.int32), units=find_units(examples))
    return rows, Sample.draw(rows, schema, make_log_loss, limit, n_folds, np.random.default_rng(0))


@pytest.mark.parametrize("n_folds", [2, 3, 7])
def test_a_group_stays_within_one_fold(n_folds):
    _, sample = grouped_sample(n_folds, 10_000)
    assert len(set(zip(sample.rows.units.labels, sample.folds, strict=True))) == 200
    assert len(set(zip(sample.rows.units.labels, sample.units, strict=True))) == 200
    assert sample.loss.total_weight == pytest.approx(200, rel=0.25)


def test_the_counts_leave_out_whole_groups_even_beyond_the_sample():
    rows, sample = grouped_sample(3, 300)
    limits = Limits(Deadline(), 2**30, 1)
    counts = count_rows(rows, sample.schema, limits)
    held_out = leave_out(counts, rows, sample, limits).held_out[0, 0]
    held = sample.rows.take(np.flatnonzero(sample.folds == 0))
    rest = counts.coarsen(rows, sample.schema)
    rest = rest.take(np.flatnonzero(~np.isin(rows.units.labels, held.units.labels)))
    scores = np.log(np.bincount(rest.classes) + counts.m / 2)[None]
    for own, theirs in zip(
        counts.coarsen(held, sample.schema).codes.dense(), rest.codes.dense(), strict=True
    ):
        n_values = len(set(own) | set(theirs))
        cells = np.bincount(theirs * 2 + rest.classes, minlength=2 * n_values).reshape(-1, 2)
        scores = scores + np.log((cells + counts.m / n_values) / (cells.sum(0) + counts.m))[own]
    np.testing.assert_allclose(held_out[sample.folds == 0], np.diff(scores)[:, 0], atol=1e-6)


@pytest.mark.parametrize("grouped", [False, True])
def test_ande_selects_for_new_groups_and_not_for_memory(grouped):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(200), 6)
    X = rng.integers(0, 10, (200, 8))
    y = (rng.random(200) < np.where(X[:, 0] > 4, 0.85, 0.15))[who]
    X = np.c_[X[who], np.tile(np.arange(6), 200)]
    with warnings.catch_warnings(action="ignore"):
        model = AnDEClassifier(select=True, weighting="maplmg").fit(
            X, y, groups=who if grouped else None
        )
    assert model.predictor_.parts["counts"].selection.children.sum() <= 3


def test_groups_reach_fit_through_metadata_routing():
    X, risk, who = monthly(100, 0, months=3)
    with sklearn.config_context(enable_metadata_routing=True), warnings.catch_warnings():
        warnings.filterwarnings("error", ".*near-copies")
        model = InterplayClassifier().set_fit_request(groups=True)
        found = cross_validate(
            model, X, risk > 0, cv=GroupKFold(2), params={"groups": who}, error_score="raise"
        )
    assert found["test_score"].min() > 0.5


@pytest.mark.parametrize("sample_rows", [None, 500])
def test_a_file_names_its_group_column(tmp_path, sample_rows):
    X, risk, _ = monthly(150, 0, named=True)
    X.assign(bad=risk > 0).to_csv(tmp_path / "rows.csv", index=False)
    with warnings.catch_warnings(action="error"):
        model = fit_file(
            InterplayClassifier(),
            tmp_path / "rows.csv",
            "bad",
            group="customer",
            sample_rows=sample_rows,
        )
    assert "customer" not in model.schema_.names
    assert model.predictor_.profile.inflation > 2


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ([1, 2], "one value for each row"),
        ("id", "one value for each row"),
        ([1] * 4, "same group"),
        ([1, 2, None, 2], "missing in 1"),
    ],
)
def test_unusable_groups_are_refused(groups, cause):
    with pytest.raises(InputError, match=cause):
        InterplayClassifier().fit([[0], [1], [2], [3]], [0, 1, 0, 1], groups=groups)


@pytest.mark.parametrize("n_values", [None, 4])
def test_evaluate_holds_copies_out_together(n_values):
    rng = np.random.default_rng(0)
    X = rng.integers(0, n_values, (400, 8)) if n_values else rng.normal(size=(400, 8))
    y = rng.integers(0, 2, 400)
    with pytest.warns(InterplayWarning, match="copies") as notes:
        result = evaluate(AnDEClassifier(2, numeric="quantile"), X.repeat(3, axis=0), y.repeat(3))
    assert len(notes) == 1
    assert result.scores["AnDEClassifier"]["auc"] < 0.58


@pytest.mark.parametrize("n_stores", [60, 400])
def test_a_column_that_matters_only_with_another_is_kept(n_stores):
    rng = np.random.default_rng(0)
    stores, promoted = rng.integers(0, n_stores, 5000), rng.integers(0, 2, 5000)
    X = pd.DataFrame({"store": [f"s{store}" for store in stores], "promoted": promoted})
    y = rng.integers(0, 2, n_stores)[stores] ^ promoted
    assert InterplayClassifier().fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_the_nearest_rows_are_those_of_a_full_sort(seed):
    rng = np.random.default_rng(seed)
    places, shares = rng.random((4, 700), np.float32), rng.random((4, 5), np.float32) / 9
    probes, found, chances = rng.choice(700, 5), np.zeros((5, 9), int), np.full((5, 9), 2.0)
    find_nearest(places, probes, shares, found, chances)
    distances = np.abs(places[:, probes, None] - places[:, None])
    expected = np.minimum(2 * distances + shares[..., None], 1).astype(float).prod(axis=0)
    expected[np.arange(5), probes] = 2
    assert found.tolist() == np.argsort(expected)[:, :9].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_links_join_clusters_up_to_a_size(seed):
    links = np.random.default_rng(seed).integers(0, 40, (60, 2))
    found, expected = np.arange(40), np.arange(40)
    join_links(links, 5, found, np.ones(40, int))
    for link in links:
        if (members := np.isin(expected, expected[link])).sum() <= 5:
            expected[members] = expected[link[0]]
    assert found.tolist() == expected.tolist()
