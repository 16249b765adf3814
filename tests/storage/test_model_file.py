import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import interplay
from benchmarks import fuzz
from interplay import AnDEClassifier, InputError, load, save
from interplay.storage import model_file
from interplay.storage.codec import Decoder, Encoder
from interplay.storage.registry import CLASSES, class_of, tag_of

X, Y = fuzz.training_rows()


@pytest.fixture
def saved(tmp_path):
    save(AnDEClassifier().fit(X, Y), tmp_path / "m")
    return tmp_path / "m"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in members.items():
            archive.writestr(each, change(content) if each == name else content)


@pytest.mark.parametrize("model", fuzz.sample_models(), ids=repr)
def test_a_loaded_model_predicts_and_saves_exactly_as_the_original(model, tmp_path):
    save(model.fit(X, Y), tmp_path / "a")
    loaded = load(tmp_path / "a")
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    assert loaded.get_params() == model.get_params()
    save(loaded, tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("labels", [["a", "é\n"], [False, True], [-1, 2**62]])
def test_labels_keep_their_types_and_sparse_models_their_form(labels, tmp_path):
    cells, y = sparse.eye_array(300, format="csr"), np.array(labels * 150)
    save(model := AnDEClassifier(max_parents=3).fit(cells, y), tmp_path / "m")
    assert load(tmp_path / "m").classes_.dtype == y.dtype
    np.testing.assert_array_equal(load(tmp_path / "m").predict(cells), model.predict(cells))


def test_every_kind_of_value_survives_json():
    value = (None, True, 1, 1.0, -(2**20000), float("inf"), "", [1], {0: True, "a": (2,)})
    arrays = (np.arange(3, dtype=np.uint8), np.array([["a", 1]], object), np.array(["bc"]))
    encoder = Encoder()
    text = json.dumps(encoder.encode((value, arrays)), allow_nan=False)
    values, decoded = Decoder(encoder.arrays.__getitem__).decode(json.loads(text))
    assert [(each, type(each)) for each in values] == [(each, type(each)) for each in value]
    assert repr(decoded) == repr(arrays)


def test_every_tag_leads_to_its_class():
    assert [tag_of(class_of(tag)) for tag in CLASSES] == list(CLASSES)


def test_what_cannot_be_saved_is_refused_and_the_old_file_stays(saved):
    before = saved.read_bytes()
    with pytest.raises(InputError, match="not fitted"):
        save(AnDEClassifier(), saved)
    with pytest.raises(InputError, match="pickle"):
        save(interplay.FeatingClassifier(LogisticRegression()).fit(np.eye(4), [0, 1] * 2), saved)
    assert saved.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 2', b'"version": 99', "format version 99.*Upgrade interplay"),
        (b'"name": "word"', b'"name": "word", "hue": 1', "has 'hue'.*Upgrade interplay"),
        (b'"n_jobs"', b'"n_cores"', "has 'n_cores'.*Upgrade interplay"),
        (b'"state": {', b'"state": {"more_": 1, ', "has 'more_'.*Upgrade interplay"),
        (b'"record": "tally"', b'"record": "ledger"', "holds a 'ledger'.*Upgrade interplay"),
        (b'"name": "word", ', b"", "damaged"),
        (b'"interplay-model"', b'"other"', "not an interplay model"),
        (b'"estimator": "ande"', b'"estimator": "os.system"', "holds a 'os.system'"),
        (b'"name": "word"', b'"name": 5', "name is of the wrong type"),
        (b'"array": 0', b'"array": 99', "damaged"),
    ],
)
def test_a_foreign_or_damaged_manifest_is_refused(saved, old, new, message):
    rewrite(saved, "manifest.json", lambda text: text.replace(old, new))
    with pytest.raises(InputError, match=message):
        load(saved)


def test_a_pickled_array_is_never_unpickled(saved):
    np.save(pickled := io.BytesIO(), np.array([print], object))
    rewrite(saved, "arrays/0.npy", lambda _: pickled.getvalue())
    with pytest.raises(InputError, match="holds object"):
        load(saved)


def test_an_array_that_overstates_its_size_is_refused_before_it_is_allocated(saved):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
    np.lib.format.write_array_header_1_0(member := io.BytesIO(), header)
    rewrite(saved, "arrays/0.npy", lambda _: member.getvalue())
    with pytest.raises(InputError, match="wrong size"):
        load(saved)


def test_a_file_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="past the limit"):
        load(saved)


def test_a_file_cut_short_is_refused(saved):
    saved.write_bytes(saved.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        load(saved)


def test_a_damaged_model_is_refused_or_works(tmp_path):
    case = fuzz.make_case("model", tmp_path)
    assert {fuzz.run_case(case, seed, tmp_path) for seed in range(400)} == {"read", "refused"}


def test_an_index_or_a_generator_among_the_settings_is_saved_in_plain_form(tmp_path):
    names = pd.Index(X.column_names[:1])
    model = AnDEClassifier(categorical=names, random_state=np.random.RandomState(0)).fit(X, Y)
    save(model, tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert loaded.categorical == list(names)
    assert loaded.random_state == model.random_state.randint(2**31)


def test_columns_in_another_order_are_an_input_error(saved):
    with pytest.raises(InputError, match="feature names should match"):
        load(saved).predict(X.select(X.column_names[::-1]))
