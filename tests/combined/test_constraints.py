import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from interplay import InputError, InterplayClassifier, InterplayRegressor, explain, load, save

KINDS = {
    "classes": InterplayClassifier,
    "squared": InterplayRegressor,
    "poisson": lambda **given: InterplayRegressor(loss="poisson", **given),
}


def wiggly(n_rows, seed):
    """Give a table whose score rises and falls with every column."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(0, 0.6, n_rows),
            "debt": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "calls": rng.integers(0, 6, n_rows),
            "flag": rng.integers(0, 2, n_rows),
            "age": rng.normal(size=n_rows),
            "plan": rng.choice(list("abc"), n_rows),
        }
    )
    score = (
        np.sin(3 * X.income) + X.debt.fillna(1) * X.age + X.calls % 2 + (X.flag ^ (X.plan == "a"))
    )
    return X, score.to_numpy(float), rng


def fitted(kind, X, score, rng, **given):
    y = (
        rng.random(len(X)) < expit(score - 1)
        if kind == "classes"
        else rng.poisson(np.exp(score / 2))
    )
    return KINDS[kind](**given).fit(X, y)


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 1000),
    kind=st.sampled_from(list(KINDS)),
    max_order=st.sampled_from([None, None, 1, 2]),
    directions=st.tuples(*[st.sampled_from([1, -1, 0])] * 4),
)
def test_no_row_breaks_a_constraint(tmp_path_factory, seed, kind, max_order, directions):
    X, score, rng = wiggly(700, seed)
    monotone = dict(zip(X, directions, strict=False))
    path = tmp_path_factory.mktemp("model") / "m"
    save(fitted(kind, X, score, rng, monotone=monotone, max_order=max_order), path)
    model, rows = load(path), wiggly(12, seed + 1)[0]
    rows.loc[:2, "age"], rows.loc[2:4, "plan"] = np.nan, "new"
    steps = np.r_[-np.inf, -1e9, np.arange(-3, 8, 0.125), 1e9, np.inf]
    for name, direction in monotone.items():
        swept = rows.loc[rows.index.repeat(len(steps))].assign(**{name: np.tile(steps, len(rows))})
        assert (direction * np.diff(scores(model, swept).reshape(len(rows), -1)) >= -1e-9).all()


def test_a_constraint_that_the_data_agree_with_is_still_learned():
    X, _, rng = wiggly(2000, 0)
    truth = 2 * (X.income > 1) * (X.age > 0) - X.calls / 2
    model = InterplayRegressor(monotone={"income": 1, 2: -1}).fit(X, truth + rng.normal(size=2000))
    assert np.abs(model.predict(X) - truth).mean() < 0.2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"monotone": {"plan": 1}}, "'plan' holds categories"),
        ({"monotone": {"calls": 1}, "categorical": ["calls"]}, "'calls' holds categories"),
        ({"monotone": {"wage": 1}}, "'wage', which is not a column"),
        ({"monotone": {"age": 2}}, "1, -1 or 0"),
        ({"monotone": [1, 0]}, "must be a dict"),
        ({"monotone": {"age": 1}}, "needs two classes"),
        ({"max_order": 3}, "max_order must be"),
    ],
)
def test_what_cannot_be_guaranteed_is_refused(given, message):
    X, _, _ = wiggly(60, 0)
    with pytest.raises(InputError, match=message):
        InterplayClassifier(**given).fit(X, np.arange(60) % 3)


@pytest.mark.parametrize("kind", ["classes", "squared"])
@pytest.mark.parametrize("max_order", [1, 2])
def test_no_more_columns_interact_than_max_order(kind, max_order):
    X, score, rng = wiggly(2500, 0)
    model = fitted(
        kind, X, score + 2 * X.flag * (X.age > 0) * (X.calls > 2), rng, max_order=max_order
    )
    assert set(model.predictor_.parts) == {"effects", "pairs"} - {"pairs" * (max_order == 1)}
    own, other, columns = X[:200], X[200:400].set_axis(range(200)), ["flag", "age", "calls"]
    difference = 0
    for taken in np.ndindex((2,) * (max_order + 1)):
        mixed = own.assign(**{c: other[c] for c, take in zip(columns, taken, strict=False) if take})
        difference += (-1) ** sum(taken) * scores(model, mixed)
    np.testing.assert_allclose(difference, 0, atol=1e-9)
    found = explain(model, own)
    total = found.base_values + found.values.sum(axis=1)
    assert found.exact
    np.testing.assert_allclose(2 * total[:, 1] if kind == "classes" else total, scores(model, own))


def test_the_planted_pairs_get_the_largest_tables():
    X, score, rng = wiggly(4000, 0)
    predictor = InterplayRegressor(max_order=2).fit(X, score + rng.normal(size=4000)).predictor_
    pairs, levels = predictor.parts["pairs"], predictor.parts["pairs"].levels
    codes = levels.apply(predictor.schema.encode(X))
    sizes = {
        tuple(X.columns[levels.columns[[a, b]]]): t[codes[a], codes[b]].std() for a, b, t in pairs
    }
    assert set(sorted(sizes, key=sizes.get)[-2:]) == {("debt", "age"), ("flag", "plan")}


def test_pairs_that_are_worth_next_to_nothing_get_no_tables(monkeypatch):
    X, score, rng = wiggly(3000, 0)
    y = score + rng.normal(0, 2, len(X))
    model = InterplayRegressor(max_order=2).fit(X, y)
    monkeypatch.setattr("interplay.combined.tabulation._SPARED_NATS", 0.0)
    whole = InterplayRegressor(max_order=2).fit(X, y)
    kept, every = (len(own.predictor_.parts["pairs"].tables) for own in (model, whole))
    assert 2 <= kept < every
    # A change costs half its mean square, over the noise's variance, in nats a row.
    assert np.mean((model.predict(X) - whole.predict(X)) ** 2) / 2 / 2**2 < 1e-4


def test_class_weights_multiply_the_odds():
    X, score, rng = wiggly(400, 0)
    y = np.where(rng.random(400) < expit(score - 3), "bad", "good")
    plain, weighted, balanced = (
        InterplayClassifier(class_weight=given).fit(X, y).decision_function(X)
        for given in (None, {"bad": 5}, "balanced")
    )
    np.testing.assert_allclose(weighted, plain - np.log(5))
    np.testing.assert_allclose(balanced, plain + np.log((y == "bad").sum() / (y == "good").sum()))
    with pytest.raises(InputError, match="names 'Bad'"):
        InterplayClassifier(class_weight={"Bad": 5}).fit(X, y)
