import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from interplay import InputError, InterplayWarning, Schema

CELLS = {
    "text": ["b", None, "a", "b"],
    "flag": [True, False, None, True],
    "small": [3, 1, None, 3],
    "real": [0.5, None, 2.5, 1.5],
    "day": [datetime.date(2020, 1, d) for d in (1, 3, 5)] + [None],
    "money": [decimal.Decimal("1.5"), None, decimal.Decimal("2.5"), decimal.Decimal("1.5")],
}
CODES = [[1, 2, 0, 1], [1, 0, 2, 1], [1, 0, 2, 1], [0, 3, 2, 1], [0, 1, 2, 3], [0, 2, 1, 0]]


def codes(schema, X):
    return schema.encode(X).dense().tolist()


@pytest.mark.parametrize(
    "build",
    [
        pd.DataFrame,
        lambda cells: pd.DataFrame(cells).convert_dtypes(),
        lambda cells: pa.table(cells).to_pandas(types_mapper=pd.ArrowDtype),
        pl.DataFrame,
        lambda cells: pl.DataFrame(cells).with_columns(pl.col("text").cast(pl.Categorical)),
        pa.table,
        lambda cells: list(zip(*cells.values(), strict=True)),
        lambda cells: np.array(list(cells.values()), dtype=object).T,
    ],
)
def test_every_library_gives_the_same_codes(build):
    schema = Schema.infer(build(CELLS))
    assert codes(schema, build(CELLS)) == CODES
    assert schema.columns[4].describe() == "date, 3 bins cut at 2020-01-02, 2020-01-04"


@given(st.integers(0, 10**6), st.sampled_from([3, 40, 400]))
def test_every_array_path_agrees_with_a_plain_lookup(seed, top):
    rng = np.random.default_rng(seed)
    X, new = rng.integers(0, top, (2, 700, 3)) * (rng.random((2, 700, 3)) < 0.7)
    y = X[:, 0] > top // 2
    settings = {"categorical": [1], "max_bins": 4, "sample_weight": rng.integers(1, 3, 700)}
    forms = [np.asarray, np.float32, sparse.csr_array, lambda a: a.astype(object), pd.DataFrame]
    schema = Schema.infer(X, y, **settings)
    values = schema.columns[1].values
    expected = [
        np.searchsorted(schema.columns[0].edges, new[:, 0]).tolist(),
        [values.index(cell) if cell in values else len(values) for cell in new[:, 1]],
    ]
    for form in forms:
        assert Schema.infer(form(X), y, **settings) == schema
        assert schema.encode(form(new), quiet=True).dense()[:2].tolist() == expected


def test_only_a_few_whole_numbers_are_categories():
    rows = np.arange(3000)
    X = np.c_[rows % 10, rows % 11, rows * 100, rows % 3 / 4]
    kinds = [hasattr(column, "values") for column in Schema.infer(X).columns]
    assert kinds == [True, False, False, False]


def test_categorical_takes_a_list_or_exceptions():
    X = pd.DataFrame({"zip": range(20), "stars": [1, 2] * 10, "size": ["1.5", "2"] * 10})

    def kinds(categorical):
        return [hasattr(c, "values") for c in Schema.infer(X, categorical=categorical).columns]

    assert kinds(["zip"]) == kinds([0]) == [True, False, False]
    assert kinds({"size": True, "stars": False}) == [False, False, True]
    with pytest.raises(InputError, match="'zap'"):
        kinds(["zap"])


def test_declared_categories_start_the_value_set():
    X = pd.DataFrame({"size": pd.Categorical(["S", "L"], categories=["S", "M", "L"])})
    assert Schema.infer(X).columns[0].values == ("S", "M", "L")


@pytest.mark.parametrize("form", [np.array, np.float64, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("odd", [2, -1])
def test_unknown_values_are_missing_with_one_warning(form, odd):
    schema = Schema.infer([[0, 0], [1, 1]])
    with pytest.warns(InterplayWarning, match=r"'x0' \(2\), 'x1' \(1\)") as caught:
        assert codes(schema, form([[odd, 1], [odd, odd]])) == [[2, 2], [1, 2]]
    assert len(caught) == 1


def test_a_number_matches_its_spelling_but_two_texts_stay_apart():
    assert codes(Schema.infer([[1], [3]]), [["3.0"], ["1"]]) == [[1, 0]]
    assert codes(Schema.infer([["1"], ["3"]]), [[3.0], [1]]) == [[1, 0]]
    padded = Schema.infer([["007"], ["7"]])
    assert codes(padded, [["7"], ["007"]]) == [[1, 0]]
    with pytest.warns(InterplayWarning):
        assert codes(padded, [[7]]) == [[2]]


def test_words_cannot_be_declared_numeric():
    with pytest.raises(InputError, match=r"'pay'.*'lots' at row index 1"):
        Schema.infer(pd.DataFrame({"pay": ["1", "lots"]}), categorical={"pay": False})


def test_other_objects_are_text():
    X = np.array([[{"a": 1}], [3], ["x"], [None]], dtype=object)
    assert Schema.infer(X).columns[0].values == (3, "x", "{'a': 1}")


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (np.empty((0, 2)), [], None, "no rows"),
        ([[1, 2], [3]], [0, 1], None, "differ in length"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], None, "repeated: 'a'"),
        ([[1], [2], [3]], ["a", None, np.nan], None, "2 of 3 labels are missing"),
        ([[1], [2]], ["a", 1], None, "mix numbers and text"),
        ([[1], [2]], [0], None, "2 rows, but y has 1"),
        ([[1], [2]], [0, 1], [1, -1], "row index 1 has -1"),
        ([[1], [2]], [0, 1], [0, 0], "weight is zero"),
    ],
)
def test_bad_input_is_refused_by_cause(X, y, weights, message):
    with pytest.raises(InputError, match=message):
        Schema.infer(X, y, sample_weight=weights)
