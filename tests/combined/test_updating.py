"""Updatable default models, against one plain fit to the rows that remain."""

import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

from interplay import (
    AnDEClassifier,
    InputError,
    InterplayClassifier,
    InterplayRegressor,
    InterplayWarning,
    load,
    save,
)
from interplay.combined.updating import kept
from interplay.scaling import fit_dask, fit_file

N = 90
EACH_MODEL = pytest.mark.parametrize("kind", [InterplayClassifier, InterplayRegressor])


def draw_table(kind=InterplayClassifier):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(N) < 0.1, np.nan, rng.normal(size=N).round(2)),
            "colour": rng.choice(np.array(["red", " red", "green", "?", None]), N),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, N), "D"),
            "price": [f"{price:.2f}" for price in rng.uniform(1, 50, N)],
            "member": rng.random(N) < 0.5,
        }
    )
    y = (X["size"].fillna(0) + (X.colour == "green") + rng.normal(size=N) / 3).to_numpy()
    if kind is InterplayClassifier:
        y = np.array(["low", "middle", "high"], object)[np.digitize(y, (0, 1))]
    return X, y


def assert_same(model, expected, X, tolerance=0):
    assert model.schema_ == expected.schema_
    answer = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    ours, theirs = (getattr(own, answer)(X) for own in (model, expected))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.fixture(scope="module")
def fitted():
    return InterplayClassifier(updatable=True).fit(*draw_table())


@pytest.fixture
def model(fitted):
    return pickle.loads(pickle.dumps(fitted))


@EACH_MODEL
@pytest.mark.parametrize("extras", [(), ("sample_weight",), ("sample_weight", "groups")])
@settings(max_examples=3)
@given(st.integers(0, 1000), st.permutations(["add", "merge", "forget"]))
def test_any_order_of_batches_merges_and_forgetting_equals_one_fit(kind, extras, seed, steps):
    rng, (X, y) = np.random.default_rng(seed), draw_table(kind)
    columns = {"sample_weight": rng.choice([0, 0.3, 1, 2], N), "groups": rng.integers(0, 25, N)}

    def call(method, rows):
        return method(X.iloc[rows], y[rows], **{name: columns[name][rows] for name in extras})

    rows = rng.integers(0, N, 50)  # Some are copies.
    model = call(kind(updatable=True).partial_fit, rows)
    for step in steps:
        if step == "forget":
            batch, rows = np.split(rng.permutation(rows), [20])
            call(model.forget, batch)
            continue
        rows = np.append(rows, batch := rng.integers(0, N, 30))
        if step == "add":
            call(model.partial_fit, batch)
        else:
            model = call(clone(model).fit, batch).merge(model)
    assert_same(model, call(kind().fit, rows), X, 1e-12 if extras else 0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pl.DataFrame])
def test_arrays_sparse_matrices_and_other_frames_update_alike(form):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (N, 4)) * [1, 1, 0.5, 200]
    y = (X[:, 0] + X[:, 1] + rng.random(N) > 2.5).astype(int)
    model = InterplayClassifier(updatable=True).fit(form(X[40:]), y[40:])
    model.partial_fit(form(X[:40]), y[:40], classes=[0, 1]).forget(form(X[70:]), y[70:])
    assert_same(model, InterplayClassifier().fit(form(X[:70]), y[:70]), form(X))


def test_text_is_typed_by_the_rows_that_remain_and_not_by_the_first_batch():
    X, y = draw_table()
    words = X.assign(price=np.resize(["free", "cheap", "fair", "dear"], N))
    model = InterplayClassifier(updatable=True).fit(words, y).partial_fit(X[:40], y[:40])
    assert model.schema_.columns[3].kind == "category"
    model.partial_fit(X[40:].astype({"price": float}), y[40:]).forget(words, y)
    assert_same(model, InterplayClassifier().fit(X, y), X)


def test_what_only_a_forgotten_row_held_is_in_no_file_or_pickle(tmp_path):
    X, y = draw_table()
    groups, number = np.arange(N).astype(str).astype(object), 123456.789
    X.loc[0, ["colour", "size"]], y[0], groups[0] = (
        ("secret-colour", number),
        "secret-y",
        "secret-id",
    )
    X["colour"] = X.colour.astype("category")  # Every later batch still declares it.
    traces = [b"secret-colour", b"secret-y", b"secret-id", np.float64(number).tobytes()]
    model = InterplayClassifier(updatable=True).fit(X[:60], y[:60], groups=groups[:60])
    save(model, tmp_path / "before")
    assert all(trace in unpacked(tmp_path / "before") for trace in traces)

    model = load(tmp_path / "before").forget(X[:1], y[:1], groups=groups[:1])
    save(model.partial_fit(X[60:], y[60:], groups=groups[60:]), tmp_path / "after")
    assert not [t for t in traces if t in unpacked(tmp_path / "after") + pickle.dumps(model)]
    save(clone(model).fit(X[1:], y[1:], groups=groups[1:]), tmp_path / "fresh")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "fresh").read_bytes()


def test_past_the_bound_changes_equal_one_updatable_fit(monkeypatch):
    monkeypatch.setattr(kept, "MAX_ROWS", 40)
    X, y = draw_table(InterplayRegressor)
    model = InterplayRegressor(updatable=True).fit(X[30:], y[30:]).partial_fit(X[:30], y[:30])
    with pytest.warns(InterplayWarning, match="sample of 40 of its 80"):
        model.forget(X[80:], y[80:])
    assert_same(model, clone(model).fit(X[:80], y[:80]), X)


def test_streamed_fits_keep_every_row_and_its_group(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    X, y = draw_table()
    table = X[["size", "member"]].assign(y=y, site=[f"s{row % 20}" for row in range(N)])
    table.to_csv(tmp_path / "rows.csv", index=False)
    X, frame = table[["size", "member"]], dd.from_pandas(table, npartitions=3)
    expected = InterplayClassifier().fit(X[5:], y[5:], groups=table.site[5:])
    for fit, source in [(fit_file, tmp_path / "rows.csv"), (fit_dask, frame)]:
        model = fit(InterplayClassifier(updatable=True), source, "y", group="site", sample_rows=30)
        assert_same(model.forget(X[:5], y[:5], groups=table.site[:5]), expected, X)


@EACH_MODEL
def test_the_methods_are_present_only_when_updatable(kind):
    for name in ("partial_fit", "forget", "merge"):
        assert hasattr(kind(updatable=True), name)
        assert not hasattr(kind(), name)
    with pytest.raises(InputError, match="updatable must be True or False"):
        kind(updatable="no").fit(*draw_table(kind))


def test_saving_says_that_rows_are_held_and_a_copy_without_them_is_a_plain_model(model, tmp_path):
    with pytest.warns(InterplayWarning, match=f"holds {N} training rows"):
        save(model, tmp_path / "full")
    save(model.without_rows(), tmp_path / "bare")
    save(InterplayClassifier().fit(*draw_table()), tmp_path / "plain")
    assert (tmp_path / "bare").read_bytes() == (tmp_path / "plain").read_bytes()
    assert len(model.kept_rows_) == N
    assert model.set_params(updatable=False).fit(*draw_table()).kept_rows_ is None


REFUSALS = {
    "never learned": lambda m, X, y: m.forget(X[:2], [y[0], "other"]),
    "not so many times": lambda m, X, y: m.forget(X[:1], y[:1], sample_weight=[2]),
    "no rows to learn from": lambda m, X, y: m.forget(X, y),
    "have groups": lambda m, X, y: m.partial_fit(X, y, groups=np.arange(N)),
    "feature names": lambda m, X, y: m.partial_fit(X[X.columns[::-1]], y),
    "mix numbers and text": lambda m, X, y: m.partial_fit(X, np.arange(N) % 2),
    "continuous": lambda m, X, y: m.partial_fit(X, np.arange(N) / 7),
    "classes does not list": lambda m, X, y: m.partial_fit(X, y, classes=["low"]),
    "cannot merge with AnDE": lambda m, X, y: m.merge(AnDEClassifier()),
    "without its rows": lambda m, X, y: m.merge(m.without_rows()),
    "differ in max_order": lambda m, X, y: m.merge(clone(m).set_params(max_order=1).fit(X, y)),
    "has the columns": lambda m, X, y: m.merge(clone(m).fit(X.add_prefix("x"), y)),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refused_change_leaves_the_model_as_it_was(model, cause):
    before = pickle.dumps(model)
    with pytest.raises(InputError, match=cause):
        REFUSALS[cause](model, *draw_table())
    assert pickle.dumps(model) == before


def test_an_interrupted_change_leaves_the_model_as_it_was(model, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before, (X, y) = pickle.dumps(model), draw_table()
    monkeypatch.setattr("interplay.combined.estimator.screen", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.forget(X[:5], y[:5])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("field", ["hashes", "copies"])
def test_a_file_whose_rows_do_not_fit_together_is_refused(model, tmp_path, field):
    rows = model.kept_rows_
    model.kept_rows_ = replace(rows, **{field: getattr(rows, field)[1:]})
    save(model, tmp_path / "model")
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model")
