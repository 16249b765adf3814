"""A table means the same as a file and as a frame, whole or a cell at a time."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import interplay
from interplay import AnDEClassifier, InputError, InterplayWarning, Schema, read_table
from interplay.encoding.cells import read_cell
from interplay.encoding.frame import read_frame
from interplay.scaling import fit_file, predict_file
from interplay.tables.parsing.cells import Cells, are_words, guess_kind

# A column of these tables often settles the target alone.
pytestmark = pytest.mark.filterwarnings("error", "ignore:The target is nearly given away")

LEVELS = np.arange(200)
HIGH = LEVELS >= 100


def day(level, form):
    return (datetime.datetime(2019, 1, 1) + datetime.timedelta(days=31 * int(level))).strftime(form)


# Each writes a whole number from 0 to 199 as a cell, in order.
MEASURES = {
    "integer": lambda n: f"{n * 7}",
    "fraction": lambda n: f"{n / 4 - 9:.2f}",
    "percent": lambda n: f"{n / 2}%",
    "money": lambda n: f"${n * 1000.5:,.2f}",
    "decimal comma": lambda n: f"{n},5",
    "padded": lambda n: f" {n} ",
    "ISO date": lambda n: day(n, "%Y-%m-%d"),
    "moment": lambda n: day(n, "%Y-%m-%dT%H:%M:%S+02:00"),
    "month first": lambda n: day(n, "%m/%d/%Y"),
    "day first": lambda n: day(n, "%d.%m.%Y"),
    "month": lambda n: day(n, "%b-%Y"),
    "time": lambda n: f"{n // 10}:{n % 10 * 6:02}",
    "duration": lambda n: f"{n // 24} days {n % 24:02}:00:00",
}
CATEGORIES = {
    "word": lambda n: ["red", " red", "Köln", "Ko\u0308ln", "blue "][n // 40],
    "flag": lambda n: ["true", "FALSE"][n // 100],
    "grade": lambda n: f"{n // 50}",
    "code": lambda n: ["A7", "B7", "007"][n // 70],
    "long code": lambda n: f"{10**18 + n // 50}",
    "longer code": lambda n: f"{10**21 + n // 50}",
}
FRAMES = {
    "pandas": pd.read_csv,
    "pandas text": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
    "polars": lambda path: pl.read_csv(path, infer_schema_length=None),
}


def random_table(rng, n_rows=150):
    writers = MEASURES | CATEGORIES
    levels, columns = rng.integers(0, 200, (6, n_rows)), {}
    marker = rng.choice(["", " ", "?", "NA", "N/A", "NULL"])
    for name, own in zip(rng.choice(list(writers), 5, replace=False), levels, strict=False):
        gaps = rng.random(n_rows) < rng.choice([0, 0.05])
        columns[str(name)] = np.where(gaps, marker, [writers[name](n) for n in own.tolist()])
    columns["count"] = np.where(np.arange(n_rows) == 9, marker, levels[5].astype(str))
    columns["share"] = (levels[5] / 8).astype(str)
    return pd.DataFrame(columns), levels.sum(axis=0) > 600


@pytest.mark.parametrize("seed", range(25))
def test_a_path_and_its_frames_give_the_same_schema_and_predictions(tmp_path, seed):
    table, y = random_table(np.random.default_rng(seed))
    table.assign(y=y).to_csv(train := tmp_path / "train.csv", index=False)
    table.to_csv(path := tmp_path / "t.csv", index=False)
    from_path = fit_file(AnDEClassifier(numeric="quantile"), train, "y")
    [scored] = predict_file(from_path, path)
    expected = pytest.approx(scored["p_True"].to_numpy(), abs=1e-6)
    for library, read in FRAMES.items():
        X = read(path)
        if library == "pandas" and "long code" in X and X["long code"].dtype == float:
            continue  # Beside a blank, pandas has rounded them.
        model = AnDEClassifier(numeric="quantile").fit(X, y)
        assert model.schema_ == from_path.schema_, library
        assert model.predict_proba(X)[:, 1] == expected
        assert from_path.predict_proba(X)[:, 1] == expected
        assert next(predict_file(model, path))["p_True"].to_numpy() == expected
        assert from_path.predict_proba(X[3:4])[0, 1] == pytest.approx(scored["p_True"][3].as_py())


@pytest.mark.parametrize("stray", ["unknown", "<5"])
@pytest.mark.parametrize("form", ["fraction", "ISO date", "time"])
def test_a_stray_cell_is_missing_with_one_warning_in_training_and_after(form, stray):
    X = pd.DataFrame({"x": [stray if n == 7 else MEASURES[form](n) for n in LEVELS]})
    model = AnDEClassifier()
    for call in (lambda: model.fit(X, HIGH), lambda: model.predict(X)):
        with pytest.warns(InterplayWarning, match=f"index 7: '{stray}' in column 'x'") as caught:
            call()
        assert len(caught) == 1
    clean = X.mask(stray == X)
    assert model.schema_ == Schema.infer(clean, HIGH)
    assert model.score(clean[8:], HIGH[8:]) == 1


@pytest.mark.parametrize(
    ("cells", "message", "values"),
    [
        (["03/04/2025", "03/05/2025"], "month first", [1741046400, 1741132800]),
        (["1,234", "2,500"], "group thousands", [1234, 2500]),
        (["$1", "$2", "€3"], "not in \\$", [1, 2, np.nan]),
    ],
)
def test_a_frame_gets_a_warning_where_a_file_is_refused(cells, message, values):
    X = pd.DataFrame({"x": cells})
    with pytest.warns(InterplayWarning, match=message):
        schema = Schema.infer(X, categorical={"x": False})
    np.testing.assert_array_equal(schema.numbers(read_frame(X), 0), values)


def test_numbers_among_the_objects_of_a_column_are_never_parsed_again():
    X = pd.DataFrame({"x": [1.125, 2.375, "NA", "3,5"], "y": ["1,5"] * 4})
    numbers = Schema.infer(X).numbers(read_frame(X), 0)
    np.testing.assert_array_equal(numbers, [1.125, 2.375, np.nan, 3.5])


@pytest.mark.parametrize(("dtype", "settings"), [("category", {}), (str, {"categorical": ["x"]})])
def test_a_declared_categorical_column_stays_categorical(dtype, settings):
    X = pd.DataFrame({"x": [f"{n}.5" for n in range(100, 140)]}, dtype=dtype)
    assert Schema.infer(X, **settings).columns[0].values == tuple(X.x)


def test_bare_digits_as_text_are_codes_unless_the_whole_frame_is_text():
    X = pd.DataFrame({"zip": (LEVELS + 10_000).astype(str), "size": LEVELS / 2})
    with pytest.warns(InterplayWarning, match="'zip' holds digits as text.*categorical="):
        assert Schema.infer(X).columns[0].values == tuple(X.zip)
    assert Schema.infer(X, categorical={"zip": True}).columns[0].values == tuple(X.zip)
    numeric = Schema.infer(X.astype({"zip": int}))
    assert Schema.infer(X, categorical={"zip": False}) == Schema.infer(X.astype(str)) == numeric


def test_numbers_as_text_are_not_taken_for_an_identifier():
    X = pd.DataFrame({"x": [" ", *(f"{n * 1.5}" for n in LEVELS[1:])]})
    assert interplay.SpectralClassifier(max_terms=1).fit(X, HIGH).score(X[1:], HIGH[1:]) > 0.95


def test_updating_reads_text_by_the_schema():
    first = pd.DataFrame({"n": ["1", "2", "NULL"], "w": ["a", "NULL", "3"]})
    model = AnDEClassifier().fit(first, [0, 1, 1])
    more = pd.DataFrame({"n": ["3.0", "NA", "1", "2"], "w": [" b", "NULL", "?", "3.0"]})
    model.partial_fit(more, [0, 1, 1, 0])
    assert [column.values for column in model.schema_.columns] == [(1, 2, 3), ("3", "a", "b")]


def test_the_conventions_of_training_are_saved_with_the_model(tmp_path):
    X = pd.DataFrame({"at": ["13/01/2025", "20/01/2025", "13/09/2025", "20/09/2025"]})
    interplay.save(AnDEClassifier().fit(X, [0, 0, 1, 1]), tmp_path / "m")
    assert interplay.load(tmp_path / "m").predict(pd.DataFrame({"at": ["01/09/2025"]})) == [1]


@pytest.mark.parametrize("form", MEASURES | CATEGORIES)
def test_one_cell_is_read_as_it_is_in_a_frame(form):
    cells = [(MEASURES | CATEGORIES)[form](n) for n in LEVELS[::-9].tolist()]
    [column] = (schema := Schema.infer(pd.DataFrame({"x": [*cells, " "]}))).columns
    cells += [None, np.nan, "", "?", "lots", "1.234", "2024-02-30", "3.0", "True", pd.NA]
    if column.kind == "date":
        cells += [datetime.date(2020, 1, 2), pd.Timestamp("2020-01-02 03:00+01:00"), pd.NaT]
    elif column.kind not in ("time", "duration"):
        cells += [2, 2.5, True, np.float32(3), np.int64(1)]
    for cell in cells[::3] + cells[23:]:
        frame = read_frame(pd.DataFrame({"x": [cell]}, dtype=object))
        with warnings.catch_warnings(action="ignore"):
            value, [[code]] = read_cell(cell, column), schema.encode(frame).dense()
        if hasattr(column, "edges"):
            np.testing.assert_equal(float(value), schema.numbers(frame, 0)[0])
        else:
            expected = -1 if value is None else column.nearest_code(value)
            assert code == expected % (column.n_values + 1)


def test_the_quick_look_at_words_never_hides_a_rule():
    words = ["red", "A11", "may", "none", "10-19", ">=30", "é"]
    assert are_words(words)
    assert guess_kind(Cells.of(pa.chunked_array([words]))) == "category"
    others = ["NULL", "TRUE", "Mar 4, 2024", *(write(120).strip() for write in MEASURES.values())]
    assert not any(are_words([*words, other]) for other in others)


@pytest.mark.parametrize("n_codes", [4, 40])
@pytest.mark.parametrize("start", [10**18, 10**19, 10**25])
def test_long_codes_are_kept_apart_beside_a_blank(tmp_path, start, n_codes):
    codes = [start + n % n_codes for n in range(200)]
    y = [code % 2 for code in codes]
    (path := tmp_path / "t.csv").write_text("a,b\n,0\n" + "".join(f"{c},0\n" for c in codes))
    objects = pd.DataFrame({"a": [None, *codes], "b": 0}, dtype=object)
    for X in (read_table(path), objects):
        model = AnDEClassifier(0).fit(X, [0, *y])
        assert model.score(X[1:], y) == model.score(objects[1:], y) == 1


def test_long_amounts_beside_a_blank_stay_numbers():
    X = pa.table({"ns": [None, *(10**18 + int(n) * 10**9 for n in LEVELS[1:])]})
    model = AnDEClassifier().fit(X, HIGH)
    assert model.schema_.columns[0].n_values == 2
    assert model.predict(X).tolist()[1:] == HIGH.tolist()[1:]


def test_wide_polars_integers_are_read():
    X = pl.DataFrame(
        {"n": [1, None, 2], "code": [2**100, 2**100 + 1, None]}, schema_overrides={"n": pl.Int128}
    )
    assert Schema.infer(X).encode(X).dense().tolist() == [[0, 2, 1], [0, 1, 2]]


@pytest.mark.parametrize("nulls", ["mask", "encode"])
def test_a_chunked_dictionary_column_with_nulls_is_read(nulls):
    chunks = [pa.array(part).dictionary_encode(nulls) for part in (["a", None], [None, "b", "a"])]
    X = pa.table({"x": pa.chunked_array(chunks)})
    assert Schema.infer(X).encode(X).dense().tolist() == [[0, 2, 2, 1, 0]]


@pytest.mark.parametrize(
    "names",
    [[2019, 2020], [0, 1], [1, 0], ["a", 1], pd.MultiIndex.from_product([["a"], ["x", "y"]])],
)
def test_swapped_columns_are_refused_whatever_the_type_of_their_names(names):
    X = pd.DataFrame(np.c_[LEVELS, -LEVELS], columns=names)
    model = AnDEClassifier().fit(X, HIGH)
    assert model.score(X, HIGH) == model.score(X.to_numpy(), HIGH) == 1
    assert not hasattr(model, "feature_names_in_")
    with pytest.raises(InputError, match="expects column"):
        model.predict(X.iloc[:, ::-1])


def test_names_that_are_numbers_match_the_header_of_a_file(tmp_path):
    X = pd.DataFrame({400: LEVELS + 0.5, 402: LEVELS % 7, 404: 1.5})
    model = AnDEClassifier(categorical={402: False}).fit(X, HIGH)
    X.iloc[:, ::-1].to_csv(tmp_path / "t.csv", index=False)
    assert next(predict_file(model, tmp_path / "t.csv"))["prediction"].to_pylist() == list(HIGH)


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(HIGH, dtype=object),
        pd.Series(HIGH * 3, dtype=object),
        pd.Series(HIGH, dtype="boolean"),
        pd.cut(pd.Series(LEVELS), 2),
        pa.array(np.where(HIGH, "a", "b")).dictionary_encode(),
    ],
)
def test_score_takes_the_labels_that_fit_took(y):
    X = LEVELS[:, None]
    model = AnDEClassifier().fit(X, y)
    assert model.score(X, y) == 1
    with pytest.warns(InterplayWarning, match="differ grossly"):
        assert model.score(X * 0, y, sample_weight=1 + 2 * HIGH) == 0.25


def test_score_takes_the_quantities_that_fit_took():
    X, y = HIGH[:, None], pd.to_timedelta(HIGH * 1.5, unit="h").to_series()
    assert interplay.SpectralRegressor(max_terms=1).fit(X, y).score(X, y) > 0.9
