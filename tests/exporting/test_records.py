import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

from interplay import (
    AnDEClassifier,
    Binarizer,
    Discretizer,
    FeatingClassifier,
    InputError,
    InterplayWarning,
    explain,
)
from interplay.base import predictor
from interplay.encoding.schema import Schema
from tests.exporting.engines import largest_error, run_sqlite
from tests.exporting.models import MODELS, draw, fitted, new_rows


def answer(model, X):
    return model.predict_proba(X) if model.schema_.classes else model.predict(X)


@pytest.mark.parametrize("name", MODELS)
def test_records_give_what_a_table_does(name):
    model, rows = fitted(name), new_rows().to_pylist()
    expected = answer(model, new_rows())
    backwards = [dict(reversed(row.items())) | {"unrelated": [1]} for row in rows]
    np.testing.assert_allclose(
        np.concatenate([answer(model, r) for r in backwards]), expected, 1e-6, 1e-9
    )
    np.testing.assert_allclose(answer(model, backwards[:10]), expected[:10], 1e-6, 1e-9)
    np.testing.assert_allclose(answer(model, backwards * 3)[: len(rows)], expected, 1e-6, 1e-9)


@pytest.mark.parametrize("name", ["default-two", "regressor", "aode", "tan", "spectral-two"])
def test_an_ordinary_record_builds_no_frame(name, monkeypatch):
    model, row = fitted(name), new_rows().to_pylist()[0] | {"other": None, "id": "row 0-0"}
    monkeypatch.setattr(Schema, "read_frame", None)
    assert model.predict(row).shape == (1,)


def test_a_model_too_large_to_tabulate_still_takes_records(monkeypatch):
    monkeypatch.setattr(predictor, "MOST_NUMBERS", 10)
    model = pickle.loads(pickle.dumps(fitted("aode")))
    found = model.predict_proba(new_rows().to_pylist()[0])
    np.testing.assert_allclose(found, model.predict_proba(new_rows()[:1]))


def test_cells_of_pandas_and_numpy_are_read_as_in_a_frame():
    model, frame = fitted("default-two"), new_rows().to_pandas(date_as_object=False)
    for rows in (frame.to_dict("records"), frame.convert_dtypes().to_dict("records")):
        found = np.concatenate([model.predict_proba(row) for row in rows])
        np.testing.assert_allclose(found, model.predict_proba(frame), atol=1e-6)
    row = {name: frame[name].to_numpy()[0] for name in frame}
    np.testing.assert_allclose(model.predict_proba(row), model.predict_proba(frame[:1]), atol=1e-6)


def test_an_unknown_category_is_reported_and_a_known_one_is_not():
    model, row = fitted("default-two"), new_rows().to_pylist()[0]
    with pytest.warns(InterplayWarning, match="'colour'"):
        model.predict(row | {"colour": "puce"})
    with warnings.catch_warnings(action="error"):
        model.predict({name: cell for name, cell in row.items() if name != "id"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: {name.title(): cell for name, cell in row.items()}, "lacks 'size'"),
        (lambda row: [row, {"size": 1}], "Record 1 lacks 'other'"),
        (lambda row: row | {"size": [1, 2]}, "A dict is one row"),
        (lambda row: [row, list(row.values())], "dicts, and some not"),
    ],
)
def test_malformed_records_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        fitted("aode").predict(change(new_rows().to_pylist()[0]))


def test_records_follow_updates_and_new_settings():
    (X, targets), row = draw(200, 0), new_rows().to_pylist()[0]
    model = AnDEClassifier().fit(X.to_pylist(), targets["two"])
    before = model.predict_proba(row)
    np.testing.assert_allclose(before, AnDEClassifier().fit(X, targets["two"]).predict_proba(row))
    for change in (lambda: model.partial_fit(row, [True]), lambda: model.set_params(m=9)):
        after = change().predict_proba(row)
        assert not np.allclose(before, after)
        np.testing.assert_allclose(before := after, model.predict_proba(new_rows()[:1]))


@pytest.mark.parametrize("name", ["updatable", "updatable-number"])
def test_records_and_exports_follow_an_updatable_default(name, tmp_path):
    (X, targets), rows = draw(100, 2), new_rows()[:5]
    model, y = copy.deepcopy(fitted(name)), targets[MODELS[name][1]]
    before = answer(model, rows.to_pylist())
    after = answer(model.partial_fit(X.to_pylist(), y), rows.to_pylist())
    assert not np.allclose(before, after)
    np.testing.assert_allclose(after, answer(model, rows), 1e-6)
    assert largest_error(run_sqlite(model, rows, tmp_path), model, rows) < 1e-6
    np.testing.assert_allclose(answer(model.forget(X, y), rows.to_pylist()), before, 1e-6)


def test_transformers_feating_and_explanations_take_records():
    (X, targets), rows = draw(100, 0), new_rows()[:3]
    for model, method in [
        (Binarizer(), "transform"),
        (Discretizer(), "transform"),
        (FeatingClassifier(AnDEClassifier(0)), "predict_proba"),
    ]:
        call = getattr(model.fit(X, targets["two"]), method)
        np.testing.assert_array_equal(call(rows.to_pylist()), call(rows))
    found = explain(fitted("tan"), rows.to_pylist()[0]).values
    np.testing.assert_allclose(found, explain(fitted("tan"), rows[:1]).values)


def test_unnamed_columns_go_by_their_made_up_names_or_their_numbers():
    X, y = pd.DataFrame([[0, 1], [1, 1], [1, 0]]), list("abc")
    for model in (AnDEClassifier().fit(X, y), AnDEClassifier().fit(X.to_numpy(), y)):
        assert model.predict({"x1": 0, "x0": 1}) == model.predict({1: 0, 0: 1}) == "c"
