import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import sparse

from interplay import InputError, InterplayWarning, find_interactions
from interplay.interactions.small_codes import OTHER, small_codes


@pytest.fixture(scope="module")
def trial():
    """Mixed columns, of which diet and dose act together."""
    rng, n = np.random.default_rng(0), 1200
    X = pd.DataFrame({name: rng.choice(["a", "b", "c"], n) for name in ("diet", "site")})
    X["dose"], X["smoker"], X["age"] = rng.random(n), rng.random(n) < 0.3, rng.normal(50, 9, n)
    X.loc[::17, "site"] = None
    signal = 3 * ((X.diet == "b") ^ (X.dose > 0.5)) + (X.age - 65) / 10 + rng.logistic(size=n)
    return X, pd.Series(np.where(signal > 0, "ill", "well"), name="outcome")


def figures(result):
    return result.to_frame()[["statistic", "df", "p_value", "p_adjusted", "n_rows"]].to_numpy()


@pytest.mark.parametrize(
    ("file", "planted"),
    [
        ("gametes-2way-1000.csv.gz", ("P1", "P2")),
        ("gametes-3way.csv", ("P1", "P2", "P3")),
        ("gametes-xor5.csv", ("M0P1", "M0P2", "M0P3", "M0P4", "M0P5")),
    ],
)
def test_gametes_planted_columns_come_first_and_once(shared, file, planted):
    table = pd.read_csv(shared / "data" / "interactions" / file)
    first, *rest = find_interactions(
        table.iloc[:, :-1], table.iloc[:, -1], order=len(planted)
    ).interactions
    assert (first.columns, first.p_adjusted < 1e-50) == (planted, True)
    assert all(other.p_adjusted > 0.05 for other in rest)


def test_a_search_finds_four_columns_behind_stronger_lower_orders():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.3, (3000, 16))
    y = (X[:, [2, 5, 9, 14]] == 1).sum(axis=1) % 2 + 4 * X[:, 0] + 4 * (X[:, 1] == X[:, 3])
    result = find_interactions(X, y + rng.normal(size=3000), order=4, top=5)
    assert result.interactions[0].columns == ("x2", "x5", "x9", "x14")
    assert [found.p_adjusted < 0.05 for found in result.interactions].count(True) == 1
    assert (result.complete, result.n_tested) == (False, math.comb(16, 4))
    assert "Incomplete" in str(result)


def test_a_few_large_sets_are_all_tested():
    X = np.random.default_rng(0).integers(0, 2, (500, 6))
    result = find_interactions(X, X[:, 1:].sum(axis=1) % 2, order=5)
    assert (result.complete, len(result.interactions)) == (True, 6)
    assert result.interactions[0].columns == ("x1", "x2", "x3", "x4", "x5")


def test_a_time_limit_gives_what_was_scanned_and_says_so():
    X = np.random.default_rng(0).integers(0, 3, (300, 2000))
    result = find_interactions(X[:, 1:], X[:, 0], order=3, time_limit=0)
    assert not result.complete
    assert result.interactions
    assert 0 < result.n_tested < math.comb(1999, 3)
    assert "time ran out" in str(result)


def test_any_table_threads_or_order_of_rows_gives_one_result(trial):
    X, y = trial
    expected = find_interactions(X, y, adjust=["age"])
    assert expected.interactions[0].columns == ("diet", "dose")
    assert (expected.n_tested, expected.complete, expected.covariates) == (6, True, ("age",))
    arrow = pa.Table.from_pandas(X)
    for table, labels in (arrow, pa.array(y)), (pl.from_arrow(arrow), list(y)), (X[::-1], y[::-1]):
        found = find_interactions(table, labels, adjust="age", n_jobs=2)
        np.testing.assert_allclose(figures(found), figures(expected), rtol=1e-5)


def test_a_sparse_zero_is_a_value():
    X = np.random.default_rng(0).binomial(1, 0.3, (400, 5))
    y = X[:, 1] ^ X[:, 3]
    assert find_interactions(sparse.csr_array(X), y) == find_interactions(X, y)


@pytest.mark.parametrize("target", ["smoker", "age"])
def test_a_weight_is_a_number_of_rows(trial, target):
    X, y = trial[0].drop(columns=target), trial[0][target]
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    rows = np.repeat(np.arange(len(X)), weights)
    weighted = find_interactions(X, y, sample_weight=weights, permutations=3)
    repeated = find_interactions(X.iloc[rows], y.iloc[rows], permutations=3)
    np.testing.assert_allclose(figures(weighted), figures(repeated), rtol=1e-5)


def test_what_cannot_take_part_is_left_out_with_a_note(trial):
    X, y = trial
    X = X.assign(same=1, who=[f"p{row}" for row in range(len(X))])
    X["town"] = [f"t{code}" for code in np.random.default_rng(0).geometric(0.1, len(X))]
    with pytest.warns(InterplayWarning) as notes:
        result = find_interactions(X, y, adjust=["site"], top=1)
    said = " ".join(str(note.message) for note in notes)
    assert "Skipped 71 rows with no value for 'site'" in said
    assert "Left out 'same', 'who'" in said
    assert "32 commonest values of 'town'" in said
    assert (result.n_columns, result.interactions[0].n_rows) == (5, 1200 - 71)


def test_sets_that_the_rows_cannot_test_are_not_listed():
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 3, (2, 200))
    early, late = (np.where(np.arange(200) // 100 == half, b, np.nan) for half in (0, 1))
    for X in np.c_[a, a], np.c_[early, late]:
        result = find_interactions(X, rng.integers(0, 2, 200))
        assert (result.interactions, len(result.to_frame())) == ((), 0)
        assert "Complete" in str(result)


def test_effects_that_add_exactly_show_nothing():
    X = np.random.default_rng(0).integers(0, 3, (300, 2))
    assert find_interactions(X, X @ [0.1, 0.7]).interactions[0].p_value > 0.99


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": 1}, "order must be"),
        ({"order": 6}, "needs 6 columns"),
        ({"order": 11}, "the limit is 10"),
        ({"top": 0}, "top must be"),
        ({"adjust": ["agee"]}, "adjust names 'agee'"),
        ({"y": ["ill"] * 1200}, "only one value"),
        ({"y": [0, 1]}, "1200 rows"),
        ({"y": [f"c{row % 30}" for row in range(1200)]}, "30 classes"),
        ({"sample_weight": 1.5, "permutations": 9}, "whole numbers"),
    ],
)
def test_bad_input_is_refused(trial, settings, message):
    with pytest.raises(InputError, match=message):
        find_interactions(trial[0], **{"y": trial[1]} | settings)


def test_names_stay_text_wherever_they_are_shown(trial, tmp_path):
    name = "=<b>$\\x{$\x1b[2J"
    result = find_interactions(trial[0].rename(columns={"diet": name}), trial[1], top=2)
    first = result.interactions[0]
    for shown in result, first, first.cells:
        assert "\x1b" not in str(shown) + repr(shown)
        assert "<b>" not in shown._repr_html_()
        assert "&lt;b&gt;" in shown._repr_html_()
    result.to_csv(tmp_path / "sets.csv")
    written = pd.read_csv(tmp_path / "sets.csv")
    assert written.column_1[0] == f"'{name}"
    np.testing.assert_allclose(written.p_value, [found.p_value for found in result.interactions])
    for drawn in result, first:
        drawn.plot(Figure().subplots()).figure.savefig(tmp_path / "plot.png", dpi=30)


def test_a_pair_is_drawn_as_lines_and_a_triple_as_effects(trial):
    pair = find_interactions(*trial, top=1).interactions[0]
    lines = pair.plot(Figure().subplots()).containers
    drawn = np.concatenate([line[0].get_ydata() for line in lines])
    assert drawn.tolist() == [cell.mean for cell in pair.cells]
    triple = find_interactions(*trial, order=3, top=1).interactions[0]
    points = triple.plot(Figure().subplots()).containers
    assert [point[0].get_xdata()[0] for point in points] == [cell.effect for cell in triple.cells]


@given(st.integers(0, 99), st.sampled_from([np.uint8, np.float64]))
def test_the_short_cut_for_small_numbers_codes_each_as_itself(seed, dtype):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(0, rng.integers(1, 13, 9), (seed + 1, 9)).astype(dtype)
    if dtype is np.float64:
        matrix.flat[rng.choice(matrix.size, 7)] = [np.nan] * 3 + [0.5, -1, 256, np.inf]
    for column, codes, n_levels in zip(matrix.T, *small_codes(matrix, 10, 1), strict=True):
        known = column[~np.isnan(column)]
        if np.isin(known, range(10)).all():
            assert n_levels == (known + 1).max(initial=0)
            assert codes.tolist() == np.nan_to_num(column, nan=n_levels).tolist()
        else:
            assert n_levels == OTHER


def test_a_matrix_is_typed_as_a_frame_is():
    rng = np.random.default_rng(0)
    X = np.c_[rng.choice([2, 7, np.nan], 500), rng.random(500), rng.choice([-1, 1], (500, 2))]
    y, table = rng.random(500), pa.table({f"x{j}": column for j, column in enumerate(X.T)})
    assert find_interactions(X, y) == find_interactions(table, y)
