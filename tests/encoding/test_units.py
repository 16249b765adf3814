"""Dates and times of day, typed or as text."""

import pandas as pd
import polars as pl
import pytest

from interplay import AnDEClassifier, InputError, InterplayWarning, Schema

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
        (MOMENTS.astype(str)[:10], {}),
        (pd.Series([f"2024-02-{day}" for day in range(10, 32)]), {}),
        (pd.Series([f"{minutes}:30" for minutes in range(10, 40)]), {}),
    ],
    ids=["declared", "asked for", "few", "no such day", "durations"],
)
@pytest.mark.filterwarnings("ignore:Column .at. looks like dates")
def test_text_stays_categories(cells, settings):
    (column,) = Schema.infer(pd.DataFrame({"at": cells}), **settings).columns
    assert column.values == tuple(cells)


def test_times_never_pass_for_dates():
    model = AnDEClassifier().fit(pd.DataFrame({"at": MOMENTS}), IS_LATE)
    with pytest.raises(InputError, match="holds times of day, but it held dates"):
        model.predict(pd.DataFrame({"at": MOMENTS.dt.time}))


def test_an_empty_cell_among_dates_as_text_is_missing_and_other_text_is_pointed_out():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40).astype(str)})
    days.loc[5, "day"] = ""
    assert Schema.infer(days).columns[0].unit == "date"
    days.loc[5, "day"] = "unknown"
    with pytest.warns(InterplayWarning, match="looks like dates.*because of 'unknown'"):
        assert len(Schema.infer(days).columns[0].values) == 40
