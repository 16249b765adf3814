import warnings
from datetime import datetime, time

import pytest

from interplay import InputError, InterplayWarning


@pytest.fixture
def column(read):
    """Read cells as the second column of a file."""

    def column(cells, separator="\t", **options):
        lines = [f'r{separator}"{cell}"' for cell in cells]
        return read("\n".join([f"row{separator}x", *lines]), header=True, **options)["x"]

    return column


def same(got, expected):
    return got == expected and list(map(type, got)) == list(map(type, expected))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "?", "", "n/a", "#DIV/0!", "2"], [1, None, None, None, None, None, 2]),
        (["1.5", "NaN", "-inf", ".2", "1e3", "+4"], [1.5, None, -float("inf"), 0.2, 1000.0, 4.0]),
        (["007", "7", "07"], ["007", "7", "07"]),
        (["T", "F", "T"], ["T", "F", "T"]),
        (["0x1F", "0x20"], ["0x1F", "0x20"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["True", "FALSE", "NA"], [True, False, None]),
        (["+", "-"], ["+", "-"]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["1,234.5", "12"], [1234.5, 12.0]),
        (["1.234,5", "1.000"], [1234.5, 1000.0]),
        (["1\u00a0234,5", "\u22122,5"], [1234.5, -2.5]),
        (["12,34,567", "1"], [1234567, 1]),
        (["$1,200.50", "($3.00)", "-$2"], [1200.5, -3.0, -2.0]),
        (["12.5%", "50 %"], [0.125, 0.5]),
        ([f"{10**18 + 1}", "", f"{10**18 + 2}"], [10**18 + 1, None, 10**18 + 2]),
        ([f"{10**19 + 1}", f"{10**19 + 2}", "5"], [f"{10**19 + 1}", f"{10**19 + 2}", "5"]),
        (["2008-09", "2009-10", "2012-13"], ["2008-09", "2009-10", "2012-13"]),
        (["1001-01", "1002-02"], ["1001-01", "1002-02"]),
        (["30 days", "60 days"], ["30 days", "60 days"]),
        (["1 day, 2:00:00", "0 days 00:00:01.5", "-1 days +23:00:00"], [93600.0, 1.5, -3600.0]),
        ([" a", "a\u00a0", "?", "b"], ["a", "a", None, "b"]),
    ],
)
def test_cells_are_read_as_meant(column, cells, expected):
    assert same(column(cells), expected)


@pytest.mark.parametrize(("cells", "marker"), [(["DE", "NA"], "NA"), (["Pro", "None"], "None")])
def test_a_marker_among_words_is_a_category_until_told_otherwise(column, cells, marker):
    with pytest.warns(InterplayWarning, match=f"--missing {marker}"):
        assert column(cells) == cells
    assert column(cells, missing=[marker]) == [cells[0], None]


@pytest.mark.parametrize("marker", ["NULL", "N/A", "NA", "nan"])
def test_a_word_that_marks_missing_numbers_is_missing_among_words_too(read, marker):
    content = f"n,plan\n1,Pro\n{marker},Basic\n3,{marker}\n"
    with warnings.catch_warnings(action="error"):
        assert read(content) == {"n": [1, None, 3], "plan": ["Pro", "Basic", None]}
    with pytest.warns(InterplayWarning, match="Read as a category"):
        assert read(content, missing=[""])["plan"][-1] == marker


@pytest.mark.filterwarnings("ignore:Read as a category")
@pytest.mark.parametrize("words", [("DE", "NA"), ("Pro", "None"), ("+", "-")])
def test_a_marker_of_numbers_that_could_be_meant_stays_a_category(read, words):
    assert read("n,x\n1,{0}\n{1},{0}\n3,{1}\n".format(*words))["x"][-1] == words[1]


def test_a_numeric_marker_applies_however_it_is_written(column):
    assert column(["1.5", "-999", "-999.0", "NA"], missing=["-999"]) == [1.5, None, None, None]


def test_letter_case_is_pointed_out_but_kept(column):
    with pytest.warns(InterplayWarning, match="'AA' and 'Aa' in 'x'"):
        assert column(["AA", "Aa"]) == ["AA", "Aa"]


@pytest.mark.parametrize("distinct", [5, 5000])
def test_a_late_fraction_is_kept_and_a_late_word_is_located(column, distinct):
    cells = [str(i % distinct) for i in range(39_999)]
    assert column([*cells, "2.7"])[-2:] == [39_998 % distinct, 2.7]
    with pytest.raises(InputError, match="line 40001: 'many' in column 'x' is not a number"):
        column([*cells, "many"])
    assert column([*cells, "many"], missing=["many"])[-1] is None
    assert column([*cells, "many"], types={"x": "category"})[-2:] == [cells[-1], "many"]


def test_an_open_ended_scale_is_categories(column):
    cells = ["0", "1", "2", "3+"] * 10
    with pytest.warns(InterplayWarning, match="line 5: column 'x' has '3\\+'"):
        assert column(cells) == cells


def test_figures_beside_several_lettered_codes_are_codes(column):
    cells = [*map(str, range(100, 900)), "250.01", "V57", "V58", "E932", "E933"]
    with pytest.warns(InterplayWarning, match="has 'V57' among its numbers"):
        assert column(cells) == cells


def test_a_frequent_word_does_not_turn_measurements_into_categories(column):
    with pytest.raises(InputError, match="--missing 'unknown'"):
        column([f"{i}.5" for i in range(50)] + ["unknown"] * 30)


def test_numbers_that_read_two_ways_follow_the_file_or_are_refused(read, column):
    assert read("a;b\n1.234;2,5\n")["a"] == [1234]
    assert read("a;b\n1.234;2.5\n")["a"] == [1.234]
    with pytest.warns(InterplayWarning, match="if the point groups thousands"):
        assert column(["1.234"]) == [1.234]
    assert column(["1,234"], ",") == [1234]
    with pytest.raises(InputError, match=r"line 2: '1.234' in column 'x' reads two.*--decimal"):
        column(["1.234"], ";")
    assert column(["1.234"], ";", decimal=",") == [1234]


def test_mixed_currencies_are_refused(column):
    with pytest.raises(InputError, match="mixes"):
        column(["$1", "€2"])


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%b-%Y",
        "%Y-%m",
        "%m/%Y",
        "%B %Y",
        "%b-%y",
        "%d%b%Y",
        "%d%b%y:%H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%f",
        "%m/%d/%Y %I:%M %p",
        "%Y-%m-%d %H:%M:%S%z",
    ],
)
@pytest.mark.filterwarnings("error")
def test_dates_agree_with_strptime(column, form):
    moments = ["2024-02-29T00:05:09.25+02:00", "1999-03-04T12:30:00-05:30", "2025-12-31T23:59Z"]
    cells = [datetime.fromisoformat(moment).strftime(form) for moment in moments]
    parsed = [datetime.strptime(cell, form) for cell in cells]
    in_utc = [
        each.replace(tzinfo=None) - each.utcoffset() if each.tzinfo else each for each in parsed
    ]
    assert column([*cells, "NA"]) == [*in_utc, None]


def test_dates_that_read_both_ways_need_the_option(column):
    cells = ["03/04/2025", "05/06/2025"]
    with pytest.raises(InputError, match=r"column 'x' reads two ways.*--date-order dmy"):
        column(cells)
    assert column(cells, date_order="dmy")[0] == datetime(2025, 4, 3)
    assert column(cells, date_order="mdy")[0] == datetime(2025, 3, 4)


def test_a_month_and_two_digits_is_read_as_a_year_with_a_note(column):
    with pytest.warns(InterplayWarning, match="'Jan-08' in column 'x' reads two ways"):
        assert column(["Jan-08", "Feb-09"]) == [datetime(2008, 1, 1), datetime(2009, 2, 1)]


def test_a_day_that_does_not_exist_is_located(column):
    with pytest.raises(InputError, match="line 4: '2025-02-30' in column 'x' is not a date"):
        column(["2025-01-30", "2025-01-31", "2025-02-30"])


def test_many_times_of_day_are_times_and_lookalikes_stay_categories(column):
    hours = range(8, 20)
    assert column([f"{h}:05" for h in hours] + ["NA"]) == [*(time(h, 5) for h in hours), None]
    for cells in (["9:00", "10:00"], [f"{m}:05" for m in range(20, 40)]):
        assert column(cells) == cells
