import bz2
import csv
import gzip
import io
import lzma
import sys
import warnings
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from interplay import InputError, InterplayWarning, read_table
from interplay.tables.source import text

CLEAN = "label,city,height\nyes,Köln,1.82\nno,O'Fallon,1.6\nyes,Köln,1.75\n"
TABLE = {
    "label": ["yes", "no", "yes"],
    "city": ["Köln", "O'Fallon", "Köln"],
    "height": [1.82, 1.6, 1.75],
}
HEADER, ROWS = CLEAN.split("\n", 1)


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned by spaces": CLEAN.replace(",", "   ").replace("\nno", "\n no"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "Ctrl-Z": CLEAN + "\x1a",
    "title": "Survey of 2025\n\n" + CLEAN,
    "title with a comma": "Survey, 2025\n" + CLEAN,
    "padded titles": "Survey,,\n,,\n" + CLEAN,
    "comments": "# made: today\n# by: hand\n" + CLEAN,
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\nno", "\n\n,,\n  \nno") + ",,\n",
    "spaces after commas": CLEAN.replace(",", ", ").replace("Köln", '"Köln"'),
    "spaces around cells": CLEAN.replace(",", " , "),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "trailing commas but for the header": HEADER + "\n" + ROWS.replace("\n", ",\n"),
    "each row in quotes": HEADER + "\n" + "".join(f'"{row}"\n' for row in ROWS.splitlines()),
    "decomposed accent": CLEAN.replace("ö", "o\u0308", 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(table=CLEAN),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", SAME_TABLE)
def test_an_ordinary_file_gives_the_clean_table(read, form):
    assert read(SAME_TABLE[form]) == TABLE


@pytest.mark.parametrize(
    ("content", "remark"),
    [
        (CLEAN.encode("cp1252"), "is not Unicode.*'Köln'.*--encoding"),
        (CLEAN + "Total,,5.17\n", "line 5 looks like totals"),
        (f"{HEADER}\n,,m\n{ROWS}", "line 2 looks like units"),
        (CLEAN.replace("\nno", f"\n{HEADER}\nno"), "line 3 repeats the header"),
    ],
)
def test_what_could_be_misjudged_is_said_aloud(read, content, remark):
    with pytest.warns(InterplayWarning, match=remark):
        assert read(content) == TABLE


def test_a_category_called_total_is_data(read):
    assert read("kind,n\ntotal,1\npart,2\ntotal,3\n")["n"] == [1, 2, 3]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        "1,2,3\n4,5,6\n7,8,9\n",
        "a,x,p\nb,x,q\na,y,p\n",
        "5,,\n4,5,6\n7,8,9\n",
        "?,x\n1,y\n2,x\n",
    ],
)
def test_without_a_header_the_first_row_is_kept(read, rows):
    table = read(rows)
    assert list(table)[:2] == ["column_1", "column_2"]
    assert len(table["column_1"]) == 3


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("0,1,2\n5,3,1\n7,7,2\n", ["0", "1", "2"]),
        ("who,2019,2020,2021\nAl,3,1,4\nBo,7,2,2\n", ["who", "2019", "2020", "2021"]),
        ("colour,shape\nred,box\nblue,box\n", ["colour", "shape"]),
        (",a\n0,x\n1,y\n", ["column_1", "a"]),
        ("name\nAl Bo\nCy Di\nEd Fa\n", ["name"]),
        ("name age\nAl 3\nBo 4\n", ["name", "age"]),
        ("#,a\n1,x\n2,y\n", ["#", "a"]),
    ],
)
def test_headers_that_are_easy_to_miss(read, content, names):
    assert list(read(content)) == names


def test_a_doubtful_header_is_pointed_out_and_can_be_overridden(read):
    content = "a,x,p\na,y,q\nb,z,r\n"
    with pytest.warns(InterplayWarning, match="--no-header"):
        read(content)
    assert read(content, header=False)["column_1"] == ["a", "a", "b"]


def test_a_row_of_group_names_gives_way_to_the_names_asked_for(read):
    assert read("Who,Where,Body\n" + CLEAN, columns=list(TABLE)) == TABLE
    with pytest.raises(InputError, match="no column 'yes'"):
        read(CLEAN, columns=["yes"])


def test_repeated_names_are_numbered(read):
    with pytest.warns(InterplayWarning, match="'a_2'"):
        assert read("a,a\n1,2\n") == {"a": [1], "a_2": [2]}


def test_options_override_detection(read):
    content = "\n".join(["a:b", "x:y", "имя:n", "Юля:1,5"]).encode("cp1251")
    options = {"encoding": "cp1251", "separator": ":", "skip_rows": 2, "decimal": ","}
    assert read(content, **options) == {"имя": ["Юля"], "n": [1.5]}


@pytest.mark.filterwarnings("ignore:.*is not Unicode")
def test_what_was_detected_is_said_in_one_line(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes("Title\nort;preis\nKöln;1,5\nUlm;NA\n".encode("cp1252"))
    assert read_table(path).schema.metadata[b"detected"].decode() == (
        f"{path}: 2 rows, 2 columns (semicolon-separated, Windows-1252, 1 line skipped above the "
        "table, header, decimal comma, missing values written 'NA')"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "no,Ulm\n", "line 5, has 2 cells where 3"),
        (CLEAN + "no,Ulm,1.5,x\n", "line 5, has 4 cells where 3"),
        (CLEAN + "no,Ulm,1.5,\n", "line 5, has 4 cells where 3"),
        (f"{HEADER}\nno,Ulm\n{ROWS}", "line 2, has 2 cells where 3"),
        ("1,2\n1,2,3\n4,5,6\n7,8,9\n", "line 2, has 3 cells where 2"),
        ("a,b,c\nr1,x,y,z\nr2,u,v,w\n", "line 2, has 4 cells where 3.*as from R"),
        ('a,b\n"x\ny",1\n\nz\n', "line 5, has 1 cell where 2"),
        (CLEAN + 'no,Ulm,"1.5\n', "line 5, opens a quote"),
        (CLEAN + 'no,"Ulm,1.5\nno,"Bonn,1.6\n', "line 5, opens a quote"),
        ("a,b\nUlm,1\nŹle,2\n".encode("cp1250"), "line 3, is not Windows-1252.*--encoding"),
        (bytes(range(256)), "is not text"),
        ("", "is empty"),
        ('[{"a": 1, "b": 2}]', "looks like JSON"),
        (b"%PDF-1.7\n", "is not text"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
        (zipped(a=CLEAN, b=CLEAN), "holds 2 files"),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_late_accent_still_decides_the_encoding(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 64)
    content = "a,b\n" + "x,1\n" * 2000 + "é,2\n"
    assert read(content)["a"][-1] == "é"
    with pytest.warns(InterplayWarning, match="'é'"):
        assert read(content.encode("cp1252"))["a"][-1] == "é"


@pytest.mark.parametrize(
    ("city", "encoding", "garbled"), [("Łódź", "cp1250", "£ódŸ"), ("Muğla", "cp1254", "Muðla")]
)
def test_another_code_page_is_shown_garbled_until_it_is_named(read, city, encoding, garbled):
    content = f"city,n\n{city},1\nUlm,2\n".encode(encoding)
    with pytest.warns(InterplayWarning, match=f"'{garbled}'.*--encoding") as caught:
        read(content)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        assert read(content, encoding=encoding)["city"] == [city, "Ulm"]


def test_a_byte_that_is_not_in_the_named_encoding_is_located(read):
    with pytest.raises(InputError, match="line 5, is not UTF-8"):
        read(CLEAN.encode() + b"no,K\xf6ln,1\n", encoding="utf-8")


def test_a_long_cell_is_read_without_changing_the_limit_of_the_csv_module(read):
    usual = csv.field_size_limit(1000)
    try:
        assert len(read(f'a,b\n\n"{"x" * 200_000}",1\n')["a"][0]) == 200_000
    finally:
        left = csv.field_size_limit(usual)
    assert left == 1000


def test_a_late_value_in_a_column_with_no_name_is_not_dropped(read):
    with pytest.raises(InputError, match="line 602, has a value in column 3"):
        read("a,b,\n" + "x,1,\n" * 600 + "x,1,2\n")


CELLS = st.text('ab ,;"\n\té', max_size=6).map(lambda cell: f"<{cell}>")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=120)
@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    block=st.integers(30, 200),
)
def test_what_the_csv_module_writes_comes_back_however_blocks_fall(
    read, monkeypatch, rows, separator, ending, block
):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    writer = csv.writer(buffer := io.StringIO(), delimiter=separator, lineterminator=ending)
    writer.writerows([("a", "b"), *rows])
    table = read(buffer.getvalue(), separator=separator, types={"a": "text", "b": "text"})
    assert list(zip(table["a"], table["b"], strict=True)) == rows


@pytest.mark.parametrize("repeats", [0, 3])
def test_arrow_holds_no_python_bytes_that_it_could_free_during_exit(repeats):
    block = text.Block.of(ROWS.encode() * repeats, 1)
    before = sys.getrefcount(block.data)
    stream = block.arrow_stream()
    after = sys.getrefcount(block.data)
    assert after == before
    assert stream.read() == block.data
