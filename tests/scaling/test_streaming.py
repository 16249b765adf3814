import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from interplay import (
    AnDEClassifier,
    InputError,
    InterplayClassifier,
    InterplayWarning,
    SpectralClassifier,
    TANClassifier,
    load,
    save,
)
from interplay.scaling import fit_file, predict_file
from interplay.scaling.sampling import Reservoir
from interplay.tables.batch import Batch
from interplay.tables.options import ReadOptions
from interplay.tables.reader import TableReader
from interplay.tables.source import text


@pytest.fixture
def csv_file(sorted_frame, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 5000)
    sorted_frame.to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


@pytest.mark.parametrize("weight", [None, "times"])
@pytest.mark.parametrize("model", [AnDEClassifier(0), AnDEClassifier(2), TANClassifier()])
def test_streaming_counts_every_row(csv_file, sorted_frame, assert_counts_all, model, weight):
    assert fit_file(model, csv_file, "label", weight=weight, sample_rows=200) is model
    assert_counts_all(model, sorted_frame, weight)
    assert "limo" in model.classes_
    assert model.schema is None


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("cuts", [[0, 0, 1, 2999], [1500, 1500, 3000]])
def test_any_split_into_files_gives_the_same_counts(
    sorted_frame, assert_counts_all, tmp_path, kind, cuts
):
    for i, (start, stop) in enumerate(zip([0, *cuts], [*cuts, 3000], strict=True)):
        getattr(sorted_frame[start:stop], f"to_{kind}")(tmp_path / f"{i}.{kind}", index=False)
    assert_counts_all(fit_file(AnDEClassifier(2), tmp_path, "label", sample_rows=200), sorted_frame)


def test_bins_come_from_all_of_a_sorted_file(csv_file):
    model = fit_file(AnDEClassifier(), csv_file, "label", sample_rows=300)
    assert model.schema_.columns[0].edges == pytest.approx([70], abs=1.5)


def test_a_small_file_is_simply_loaded(csv_file, sorted_frame):
    X = sorted_frame.drop(columns=["label", "times"])
    expected = AnDEClassifier().fit(X, sorted_frame.label).predict_proba(X)
    model = fit_file(AnDEClassifier(), csv_file, "label", ignore=["times"])
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [
        {"weighting": "maplmg", "select": True, "max_parents": 2, "numeric": "gaussian"},
        {"weighting": "learned", "combine": "geometric", "calibrate": True},
    ],
)
def test_what_needs_rows_is_learned_from_the_sample_and_counts_from_all(csv_file, options):
    model = AnDEClassifier(**options)
    fit_file(model, csv_file, "label", sample_rows=300)
    assert model.class_count_.sum() == 3000
    assert next(predict_file(model, csv_file))["prediction"][0].as_py() in ("car", "van")


def test_the_default_model_counts_every_row_beside_its_sample(csv_file, sorted_frame, tmp_path):
    save(fit_file(InterplayClassifier(), csv_file, "label", sample_rows=300), tmp_path / "m")
    model, X = load(tmp_path / "m"), sorted_frame.drop(columns="label")
    totals = model.predictor_.parts["counts"].tally.counts.class_totals
    assert dict(zip(model.classes_, totals, strict=True)) == dict(sorted_frame.label.value_counts())
    assert "gold" in model.schema_.columns[1].values
    assert model.score(X, sorted_frame.label) > 0.97


def test_a_spectral_model_says_that_it_used_a_sample(csv_file):
    with pytest.warns(InterplayWarning, match="uniform sample of 300 of the 3,000 rows"):
        fit_file(SpectralClassifier(max_terms=2), csv_file, "label", sample_rows=300)


def test_a_late_fault_is_located_and_changes_nothing(csv_file):
    model = fit_file(AnDEClassifier(), csv_file, "label")
    before = dict(vars(model))
    csv_file.write_text(csv_file.read_text() + "huge,red,2,1,car\n")
    with pytest.raises(InputError, match="line 3002: 'huge' in column 'size'"):
        fit_file(model, csv_file, "label", sample_rows=50)
    assert vars(model) == before


def test_rows_without_a_label_are_counted_once(csv_file):
    csv_file.write_text(csv_file.read_text() + "1,red,2,1,\n" * 500)
    with pytest.warns(InterplayWarning, match="Skipped 500 rows") as caught:
        fit_file(AnDEClassifier(), csv_file, "label", sample_rows=200)
    assert len(caught) == 1


def test_predictions_come_in_batches_and_in_order(csv_file, sorted_frame):
    model = fit_file(AnDEClassifier(), csv_file, "label")
    tables = list(predict_file(model, csv_file, keep=["label"]))
    answers = pd.concat(table.to_pandas() for table in tables)
    assert len(tables) > 5
    assert answers.label.tolist() == sorted_frame.label.tolist()
    expected = model.predict_proba(sorted_frame.drop(columns="label"))
    np.testing.assert_allclose(answers.filter(like="p_"), expected, atol=1e-6)


def sample_of(cuts, size, seed=0):
    """Sample the numbers below 1,000, sharing out the batches between two reservoirs."""
    reservoirs = [Reservoir(size, size, seed), Reservoir(size, size, seed)]
    for i, lines in enumerate(np.split(np.arange(1000), sorted(cuts))):
        reservoirs[i % 2].add(Batch.of(pa.table({"n": lines}), "line", lines))
    return reservoirs[1].merged(reservoirs[0]).sample().cells["n"].to_pylist()


@given(cuts=st.lists(st.integers(0, 1000), max_size=20), size=st.integers(1, 1100))
def test_the_sample_does_not_depend_on_batches_or_shares(cuts, size):
    sample = sample_of(cuts, size)
    assert sample == sample_of([], size) == sorted(set(sample))
    assert len(sample) == min(size, 1000)


def test_a_reservoir_lets_go_of_the_batches_that_it_has_sampled(tmp_path):
    words = pa.array(list("abcde")).take(np.arange(10_000) % 5)
    pq.write_table(pa.concat_tables([pa.table({"w": words})] * 300), tmp_path / "t", 10_000)
    reservoir, held = Reservoir(2000, 2000, 0), []
    with TableReader(tmp_path / "t", ReadOptions()) as reader:
        for batch in reader.batches(["w"]):
            reservoir.add(batch)
            held.append(pa.total_allocated_bytes())
    assert max(held[100:]) - held[0] < 2 * (max(held[:20]) - held[0])


def test_every_row_is_equally_likely_to_be_sampled():
    drawn = np.concatenate([sample_of([100, 700], 50, seed) for seed in range(200)])
    assert stats.chisquare(np.bincount(drawn // 10)).pvalue > 0.01
