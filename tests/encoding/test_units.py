"""Dates, times of day and durations, typed or as text."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from interplay import AnDEClassifier, InputError, Schema
from interplay.encoding.frame import read_vector
from interplay.tables.parsing.column_type import ColumnType

MOMENTS = pd.Series(pd.date_range("2024-01-01 06:00", periods=40, freq="20min"))
IS_LATE = MOMENTS.dt.hour >= 12
DATE = "date, 2 bins cut at 2024-01-01T11:50:00"
TIME = "time, 2 bins cut at 11:50:00"


@pytest.mark.parametrize(
    ("frame", "treatment"),
    [
        (pd.DataFrame({"at": MOMENTS}), DATE),
        (pd.DataFrame({"at": MOMENTS.astype(str)}), DATE),
        (pd.DataFrame({"at": MOMENTS.dt.time}), TIME),
        (pd.DataFrame({"at": MOMENTS.dt.strftime("%H:%M")}), TIME),
        (pl.DataFrame({"at": MOMENTS.dt.time.tolist()}), TIME),
    ],
)
def test_they_are_binned_in_order_and_one_row_is_read_alike(frame, treatment):
    model = AnDEClassifier().fit(frame, IS_LATE)
    assert model.schema_.columns[0].describe() == treatment
    assert model.predict(frame).tolist() == IS_LATE.tolist()
    assert model.predict(frame[-1:]).tolist() == [True]


@pytest.mark.parametrize(
    ("cells", "settings"),
    [
        (MOMENTS.astype(str).astype("category"), {}),
        (MOMENTS.astype(str), {"categorical": ["at"]}),
        (pd.Series([f"{minutes}:30" for minutes in range(10, 40)]), {}),
    ],
    ids=["declared", "asked for", "durations"],
)
def test_text_stays_categories(cells, settings):
    (column,) = Schema.infer(pd.DataFrame({"at": cells}), **settings).columns
    assert column.values == tuple(cells)


def test_times_never_pass_for_dates():
    model = AnDEClassifier().fit(pd.DataFrame({"at": MOMENTS}), IS_LATE)
    with pytest.raises(InputError, match="holds times of day, but it held dates"):
        model.predict(pd.DataFrame({"at": MOMENTS.dt.time}))


WAITS = pd.DataFrame({"wait": pd.to_timedelta(np.arange(40), unit="h")})


def test_durations_are_read_in_any_unit_or_as_text_but_never_as_plain_numbers():
    model = AnDEClassifier().fit(WAITS, np.arange(40) > 30)
    assert model.schema_.columns[0].describe() == "duration, 2 bins cut at 1 day, 6:30:00"
    for same in (WAITS.astype("m8[s]"), WAITS.astype("m8[ns]"), WAITS.astype(str)):
        assert model.predict(same).sum() == 9
    for hours in (np.arange(40), np.arange(40.0)):
        with pytest.raises(InputError, match="holds numbers, but it held durations"):
            model.predict(pd.DataFrame({"wait": hours}))


def test_durations_pass_for_seconds_only_in_a_model_that_did_not_record_its_unit():
    schema = Schema.infer(pd.DataFrame({"wait": np.arange(40) * 3600}), np.arange(40) > 30)
    with pytest.raises(InputError, match="holds durations, but it held numbers"):
        schema.encode(WAITS)
    old = replace(schema, columns=(replace(schema.columns[0], reading=ColumnType()),))
    assert old.encode(WAITS).dense().sum() == 9


def test_periods_are_dates_whatever_their_length():
    months = pd.period_range("2020-01", periods=40, freq="M")
    model = AnDEClassifier().fit(pd.DataFrame({"at": months}), months.year > 2021)
    days = pd.PeriodIndex(["2020-06-15", "2022-06-15"], freq="D")
    assert model.predict(pd.DataFrame({"at": days})).tolist() == [False, True]
    with pytest.raises(InputError, match="holds numbers, but it held dates"):
        model.predict(pd.DataFrame({"at": months.asi8}))


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "2M", "W", "W-TUE", "D", "min"])
def test_a_period_is_its_first_moment(frequency):
    periods = pd.Series([*pd.period_range("1968-11-20", periods=70, freq=frequency), None])
    assert periods.dtype.name.startswith("period")
    np.testing.assert_array_equal(
        read_vector(periods).values, read_vector(periods.dt.start_time).values
    )
