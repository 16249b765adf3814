"""The kept rows, against a plain count of Python tuples. Nothing here fits a model."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from interplay import InputError
from interplay.combined.updating import kept
from interplay.combined.updating.cases import read_cases
from interplay.combined.updating.kept import KeptRows
from interplay.encoding.raw import Labels

DAY = pd.Timestamp("2024-03-01")
ROWS = st.tuples(
    st.sampled_from([0.0, -0.0, 1.5, np.inf, None]),
    st.sampled_from(["red", "1", 1, 2.5, None]),
    st.sampled_from([2**60, 2**60 + 1, 7, None]),
    st.sampled_from([DAY, DAY + pd.Timedelta("1ms"), None]),
    st.sampled_from([True, False, None]),
    st.sampled_from(["no", "yes"]),
    st.sampled_from(["ann", "bo"]),
    st.sampled_from([1, 3, 0.1, 0.2]),
)
BATCHES = st.lists(st.lists(ROWS, min_size=1, max_size=5), min_size=2, max_size=5)


def read(rows):
    """Each batch gets the types that its own cells suggest."""
    *columns, y, groups, weights = (np.array(cells, object) for cells in zip(*rows, strict=True))
    return read_cases(np.column_stack(columns), y, weights, groups, has_classes=True)


def cells_of(raw):
    if isinstance(raw, Labels):
        return [None if index < 0 else raw.levels[index] for index in raw.indices]
    return [None if value != value else value for value in raw.values.tolist()]


def state(rows):
    columns = rows.cases.inputs.columns + rows.cases.roles.columns
    cells = [(own.form, own.levels, own.cells.tobytes()) for own in columns]
    return rows.hashes.tolist(), rows.copies.tolist(), cells


def changed(batches, data):
    """Add the batches to shards, merge those in a random order, and forget some rows on the way."""
    shards, left = [], []
    for batch in batches:
        if shards and data.draw(st.booleans()):
            shards[-1], left[-1] = shards[-1].plus(*read(batch)), left[-1] + batch
        else:
            shards, left = [*shards, KeptRows.of(*read(batch))], [*left, batch]
        rows = data.draw(st.permutations(left[-1]))
        if n_gone := data.draw(st.integers(0, len(rows) - 1)):
            shards[-1], left[-1] = shards[-1].minus(*read(rows[:n_gone])), rows[n_gone:]
    total, *others = data.draw(st.permutations(shards))
    for other in others:
        total = total.merged(other) if data.draw(st.booleans()) else other.merged(total)
    return total, [row for rows in left for row in rows]


@given(BATCHES, st.data())
def test_any_order_of_changes_keeps_what_one_batch_of_the_remaining_rows_does(batches, data):
    found, remaining = changed(batches, data)
    found.check()
    assert state(found) == state(KeptRows.of(*read(remaining)))


@given(st.lists(ROWS, min_size=1, max_size=20))
def test_the_kept_rows_are_the_given_ones_with_their_total_weights(rows):
    expected, found = Counter(), Counter()
    for number, mixed, long, day, flag, y, _, weight in rows:
        expected[number, mixed, long, day and day.timestamp(), flag, y] += weight
    examples = KeptRows.of(*read(rows)).examples(has_classes=True)
    columns = map(cells_of, [*examples.frame.columns, examples.target])
    weights = np.ones(len(rows)) if examples.weights is None else examples.weights
    for row, weight in zip(zip(*columns, strict=True), weights, strict=False):
        found[row] += weight
    assert found == pytest.approx(expected)


@given(st.lists(ROWS, min_size=2, max_size=8, unique_by=lambda row: row[:-1]))
def test_a_row_that_was_not_learned_or_not_so_often_is_refused(rows):
    # The text "1" would rightly find a row that has the number 1, so neither stays as it is.
    stranger, *learned = [(*row[:1], str(row[1]) + "!", *row[2:]) for row in rows]
    held = KeptRows.of(*read(learned))
    for batch in ([stranger], [learned[0], learned[0]], [(*learned[0][:-1], 0.7)]):
        with pytest.raises(InputError, match="never learned"):
            held.minus(*read(batch))


def numbered(rows, form=np.asarray):
    rows = np.asarray(rows)
    X = form(np.column_stack([rows // 10, rows % 10]))
    return read_cases(X, rows % 2, None, None, has_classes=True)


def fitted_to(rows):
    frame = rows.examples(has_classes=True).frame
    return (10 * frame.column(0).values + frame.column(1).values).astype(int).tolist()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_past_the_bound_the_rows_of_lowest_hash_are_learned_in_any_order(monkeypatch, seed, form):
    monkeypatch.setattr(kept, "MAX_ROWS", 40)
    by_hash = np.argsort(numbered(range(300), form)[0].hashes()).tolist()
    first, second, third = np.split(np.random.default_rng(seed).permutation(300), [20, 150])
    shard = KeptRows.of(*numbered(first, form)).plus(*numbered(third, form))
    rows = KeptRows.of(*numbered(second, form)).merged(shard)
    assert (fitted_to(rows), len(rows)) == (by_hash[:40], 50)

    rows = rows.minus(*numbered(by_hash[:10] + by_hash[200:], form))  # The reserve steps in.
    assert fitted_to(rows) == by_hash[10:50]
    rows = rows.minus(*numbered(by_hash[10:15], form)).plus(*numbered(by_hash[200:], form))
    assert fitted_to(rows) == by_hash[15:50]
    rows = rows.minus(*numbered(by_hash[50:], form))
    with pytest.raises(InputError, match="never learned"):
        rows.minus(*numbered(by_hash[-1:], form))
    assert len(rows) == len(rows.hashes) == 35


def test_a_row_outside_the_sample_is_known_and_a_stranger_is_not(monkeypatch):
    monkeypatch.setattr(kept, "MAX_CELLS", 16)
    rows = KeptRows.of(*numbered(range(100)))
    with pytest.warns(UserWarning, match="sample of 8 of its 100"):
        assert len(fitted_to(rows)) == 8
    for stranger in range(100, 120):
        with pytest.raises(InputError, match="never learned"):
            rows.minus(*numbered([stranger]))


def one_column(cells):
    return read_cases(pd.DataFrame({"a": cells}), [0] * len(cells), None, None, has_classes=True)


@pytest.mark.parametrize(
    ("learned", "forgotten"),
    [
        (["3", "x"], [3]),
        ([3.5, 4], ["3.5"]),
        ([np.nan, 4], ["NA"]),
        ([DAY, DAY + pd.Timedelta("1D")], ["2024-03-01"]),
        (["2024-03-01", "2024-03-02"], [DAY]),
        ([True, False], ["True"]),
        (pd.Categorical(["x", "y"], ["z", "y", "x"]), ["x"]),
        (pd.Categorical([5, 6]), [5]),
    ],
)
def test_a_row_is_forgotten_though_its_batch_is_typed_otherwise(learned, forgotten):
    rest = KeptRows.of(*one_column(learned)).minus(*one_column(forgotten))
    assert state(rest) == state(KeptRows.of(*one_column(learned[1:])))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ([DAY], [3], "holds numbers, but dates"),
        ([DAY], ["soon"], "'soon'"),
        (["2024-03-01"], [DAY], "holds dates, but text"),
        ([True], [2], "holds numbers, but Booleans"),
        ([7], pd.Categorical(["007"]), "holds categories, but numbers"),
    ],
)
def test_kinds_that_cannot_share_a_column_are_refused(first, second, cause):
    with pytest.raises(InputError, match=cause):
        KeptRows.of(*one_column(first)).plus(*one_column(second))


def test_declared_codes_stay_categories_and_unused_ones_are_not_kept():
    rows = KeptRows.of(*one_column(pd.Categorical([5], [987654321, 5]))).plus(*one_column([4]))
    [column] = rows.cases.inputs.columns
    assert (column.form, column.levels) == ("category", (4, 5))


def test_the_kept_rows_do_not_follow_later_changes_to_the_callers_array():
    X = np.asfortranarray([[1.5, 2.5], [3.5, 4.5]])
    rows = KeptRows.of(*read_cases(X, X[:, 0], None, None, has_classes=False))
    before = pickle.dumps(rows)
    X += 1
    assert pickle.dumps(rows) == before
