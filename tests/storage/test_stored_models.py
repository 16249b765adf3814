"""Model files and pickles of every format must load, and answer as they did when written."""

import hashlib
import io
import json
import pickle
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone

from interplay import InputError, explain, load, read_table, save
from interplay.encoding.columns import NumericColumn
from interplay.storage import pickles, stored
from interplay.storage.model_file import read_contents
from interplay.storage.registry import class_of
from interplay.storage.upgrades import FORMAT_VERSION
from tests.storage.fixtures import FITS, FOLDER, TABLE, answers, as_sparse, queries

FILES = sorted(FOLDER.glob("format-*/*.interplay"))
PICKLES = sorted(FOLDER.glob("format-*/*.pickle"))
RELEASED = {
    "format-1/*": "2416a60a3391a8b1",
    "format-2/*": "d95b3bff83c7f0f3",
    "v1-*": "46e2969efb951953",
    "*.csv": "91bc42c8cbe22f43",
}


def name(path):
    return f"{path.parent.name}/{path.name}"


def open_fixture(path):
    return pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else load(path)


def assert_answers(model, path):
    found, expected = answers(model), json.loads(path.with_suffix(".json").read_text())
    for key, value in expected.items():
        if np.asarray(value).dtype.kind == "f":
            np.testing.assert_allclose(found[key], value, rtol=1e-7, atol=1e-7, err_msg=key)
        else:
            assert found[key] == value


@pytest.mark.parametrize("path", FILES + PICKLES, ids=name)
def test_a_stored_model_answers_as_it_did_and_can_be_stored_again(path, tmp_path):
    model = open_fixture(path)
    assert_answers(model, path)
    assert clone(model).get_params(deep=False).keys() == model.get_params(deep=False).keys()
    assert_answers(pickle.loads(pickle.dumps(model)), path)
    if path.with_suffix(".interplay").exists():
        save(model, tmp_path / "again")
        assert_answers(load(tmp_path / "again"), path)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*updatable*.interplay")), ids=name)
def test_a_stored_model_still_knows_its_rows_by_their_hashes(path):
    model, rows = load(path), read_table(TABLE)[:350]
    if model.schema_.sparse:
        model.forget(as_sparse(rows), rows["parity"])
    else:
        model.forget(rows.select(model.schema_.names), rows["pair"])
    assert model.kept_rows_.copies.sum() == 50


@pytest.mark.parametrize("path", sorted(FOLDER.glob("v1-*.interplay")), ids=name)
def test_the_first_stored_models_still_predict_the_same(path):
    model = load(path)
    X = read_table(FOLDER / "rows.csv").select(model.schema_.names)[:5]
    method = next(m for m in ("predict_proba", "predict", "transform") if hasattr(model, m))
    expected = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(getattr(model, method)(X), expected, atol=1e-5)


@pytest.mark.parametrize("stem", ["default-streamed-trio", "spectral-squared", "aode-gaussian"])
def test_an_upgraded_model_explains_its_predictions(stem):
    model = load(FOLDER / "format-1" / f"{stem}.interplay")
    found = explain(model, X := queries(model.schema_))
    chances = softmax(found.base_values + found.values.sum(axis=1), axis=1)
    np.testing.assert_allclose(chances, model.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("stem", ["aode-schema", "aode-sparse", "tan"])
def test_an_upgrade_finds_the_shares_in_the_counts(stem):
    predictor = load(FOLDER / "format-1" / f"{stem}.interplay").predictor_
    np.testing.assert_allclose(predictor.shares, predictor.parts["counts"].tally.shares())


def test_an_upgraded_counting_model_still_updates_and_takes_new_settings():
    model, table = load(FOLDER / "format-1" / "naive-bayes.interplay"), read_table(TABLE)
    X, y = table.select(model.schema_.names), table["trio"]
    fresh = clone(model).set_params(schema=model.schema_, smoothing="m", m=5)
    model.partial_fit(X, y).set_params(smoothing="m", m=5)
    expected = fresh.fit(X, y, np.full(len(X), 2)).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected)


def test_an_upgraded_file_keeps_its_recipe_and_its_chosen_settings():
    contents = read_contents(FOLDER / "format-1" / "aode-recipe.interplay")
    assert (contents.recipe.target, contents.recipe.missing) == ("pair", ("?",))
    assert set(contents.chosen) == {"missing", "n_jobs"}


def test_a_record_that_gains_a_field_with_a_default_still_loads(monkeypatch):
    @dataclass(frozen=True)
    class Later(NumericColumn):
        comment: str = "none"

    monkeypatch.setattr(
        stored, "class_of", lambda tag: Later if tag == "numeric_column" else class_of(tag)
    )
    for path in FILES + PICKLES:
        assert_answers(model := open_fixture(path), path)
        binned = [c for c in model.schema_.columns if isinstance(c, NumericColumn)]
        assert all(column.comment == "none" for column in binned)


def test_old_pickles_load_in_a_fresh_process():
    program = "import pickle, sys\nfor path in sys.argv[1:]: pickle.load(open(path, 'rb'))"
    subprocess.run([sys.executable, "-c", program, *PICKLES], check=True)


@pytest.mark.parametrize("stem", ["default-trio", "a2de-fitted", "aode-schema", "feating-default"])
def test_a_new_pickle_names_only_what_never_moves(stem):
    named = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Watcher(io.BytesIO(pickle.dumps(open_fixture(FOLDER / "format-1" / f"{stem}.pickle")))).load()
    assert {name for name in named if name.startswith("interplay")} == {
        "interplay.storage.pickles.blank_estimator",
        "interplay.storage.stored.StoredRecord",
    }


def test_a_pickle_from_the_future_asks_for_an_upgrade(monkeypatch):
    model = open_fixture(FOLDER / "format-1" / "tan.pickle")
    with pytest.raises(InputError, match="Upgrade interplay"):
        pickle.loads(pickle.dumps(model).replace(b"tally", b"tallz"))
    with monkeypatch.context() as patch:
        patch.setattr(pickles, "FORMAT_VERSION", FORMAT_VERSION + 1)
        later = pickle.dumps(model)
    with pytest.raises(InputError, match="Upgrade interplay"):
        pickle.loads(later)


def test_the_current_format_has_its_fixtures():
    assert all((FOLDER / f"format-{FORMAT_VERSION}" / f"{stem}.json").exists() for stem in FITS)


@pytest.mark.parametrize("pattern", RELEASED)
def test_released_fixtures_are_as_they_were(pattern):
    content = b"".join(path.read_bytes() for path in sorted(FOLDER.glob(pattern)))
    assert hashlib.sha256(content).hexdigest()[:16] == RELEASED[pattern]
