"""Survey and report exports: several header rows, notes under the table, and their overrides."""

import re
import warnings

import pytest

from interplay import InputError, InterplayWarning
from interplay.tables.source import text

pytestmark = pytest.mark.filterwarnings("error")

HEADER = "id,colour,happy\n"
ROWS = "1,red,yes\n2,blue,no\n3,red,no\n"
TABLE = {"id": [1, 2, 3], "colour": ["red", "blue", "red"], "happy": ["yes", "no", "no"]}
QUESTIONS = 'Respondent,Which colour?,"All in all, are you happy?"\n'
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in range(3)) + "\n"


@pytest.mark.parametrize("below", [",Response,Response\n", QUESTIONS + IMPORT_IDS])
@pytest.mark.parametrize("repeats", [4, 40])
def test_further_header_rows_are_dropped_with_a_note(read, below, repeats):
    content, table = HEADER + below + ROWS * repeats, {n: v * repeats for n, v in TABLE.items()}
    with pytest.warns(InterplayWarning, match="more of the header.*--header-rows 1"):
        assert read(content) == table
    assert read(content, header_rows=1 + below.count("\n")) == table


@pytest.mark.parametrize("below", [",Response,Response\n", QUESTIONS + IMPORT_IDS])
def test_even_a_few_rows_show_a_longer_header(read, below):
    with pytest.warns(InterplayWarning, match="more of the header"):
        assert read(HEADER + below + ROWS) == TABLE


def test_one_header_row_can_be_insisted_on(read):
    assert read(HEADER + ",Response,Response\n" + ROWS, header_rows=1)["happy"][0] == "Response"
    assert read(ROWS, header_rows=0)["column_1"] == [1, 2, 3]
    with pytest.raises(InputError, match="contradicts"):
        read(ROWS, header_rows=2, header=False)


@pytest.mark.parametrize("first", [",green,maybe\n", "0,green,maybe\n", ",,maybe\n", ",green,no\n"])
def test_an_unusual_first_row_of_data_is_kept(read, first):
    assert len(read(HEADER + first + ROWS)["id"]) == 4


@pytest.mark.parametrize("options", [{}, {"header_rows": 2}])
@pytest.mark.parametrize("marks", [("Cat", "Dog", "Eel", "Fox"), "1111", "xxxx"])
def test_a_spread_question_is_named_from_both_rows(read, options, marks):
    header = "Survey\nid,Pets?,,,,Happy?\n,Cat,Dog,Eel,Fox,Response\n"
    with warnings.catch_warnings(action="ignore"):
        table = read(header + "1,{0},,{2},{3},yes\n2,,{1},,,no\n".format(*marks) * 3, **options)
    pets = [f"Pets?: {pet}" for pet in ("Cat", "Dog", "Eel", "Fox")]
    assert list(table) == ["id", *pets, "Happy?"]
    assert table["Happy?"] == ["yes", "no"] * 3


@pytest.mark.parametrize(
    "notes",
    [
        "Source: our books\n",
        "\nSource: our books, 2024\n\nAll rights reserved\n\n",
        "Source: our books,,\n,,\n* estimated,,\n",
        "(3 rows affected)\n",
    ],
)
@pytest.mark.parametrize("block", [50, 2**20])
def test_notes_under_the_table_are_skipped_aloud_or_by_option(read, monkeypatch, notes, block):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    with pytest.warns(InterplayWarning, match="--skip-footer"):
        assert read(HEADER + ROWS + notes) == TABLE
    lines = notes.rstrip().count("\n") + 1
    assert read(HEADER + ROWS + notes, skip_footer=lines) == TABLE


def test_totals_above_the_notes_are_skipped_too_unless_the_footer_is_given(read):
    content = HEADER + ROWS + "Total,5,\nSource: our books\n"
    with pytest.warns(InterplayWarning, match="--skip-footer") as caught:
        assert read(content) == TABLE
    assert len(caught) == 2
    assert read(content, skip_footer=1, types={"id": "text"})["id"][-1] == "Total"


def test_a_note_is_told_from_a_column_of_names(read):
    content = "name,n\nAl Bo,1\nCy Di,2\nEd van Fa,\n"
    assert read(content)["n"] == [1, 2, None]
    with pytest.warns(InterplayWarning, match="line 5 looks like a note"):
        assert read(content + "Source: our books\n")["n"] == [1, 2, None]


@pytest.mark.parametrize("lines", ["Source: our books\n" + ROWS, "4,red\nSource: our books\n"])
def test_a_short_row_among_the_data_is_still_refused(read, lines):
    with pytest.raises(InputError, match="line 5, has"):
        read(HEADER + ROWS + lines)


@pytest.mark.parametrize("content", [HEADER + ROWS + "\n3,2\n\n1\n", "a,b\n" + HEADER + ROWS])
def test_the_option_that_a_refusal_names_works(read, content):
    with pytest.raises(InputError) as refusal:
        read(content, skip_rows=0)
    option, count = re.search(r"--(skip-\w+) (\d+)", str(refusal.value)).groups()
    assert read(content, **{option.replace("-", "_"): int(count)}) == TABLE


def test_skipping_every_row_is_refused(read):
    with pytest.raises(InputError, match="no rows after those skipped"):
        read(HEADER + ROWS, skip_footer=9)


def test_one_column_of_two_words_is_not_split_in_silence(read):
    content = "full name\nAl Bo\nCy Di\n"
    with pytest.warns(InterplayWarning, match="--separator space"):
        assert read(content) == {"full name": ["Al Bo", "Cy Di"]}
    assert list(read(content, columns=["full name"])) == ["full name"]
    assert read(content, columns=["name"]) == {"name": ["Bo", "Di"]}
    assert list(read(content, separator="space")) == ["full", "name"]
    with pytest.warns(InterplayWarning, match="--separator ,"):
        assert len(read("a b c\nx y z\nu v w\n")) == 3


def test_a_row_of_the_expected_names_is_the_header_even_if_they_are_numbers(read):
    content = "400,402,404\n0.5,0.25,1\n0.75,0.5,2\n"
    assert read(content, columns=["404", "400"]) == {"404": [1, 2], "400": [0.5, 0.75]}
