import gzip
import io
import os
import sys
import threading
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from benchmarks import fuzz
from interplay import InputError, InterplayWarning, read_table
from interplay.tables import limits


@pytest.mark.filterwarnings("ignore:Kept apart")
@pytest.mark.parametrize(
    ("name", "rows", "columns", "missing"),
    [
        ("colic.arff", 368, 23, 1927),
        ("airline.arff", 144, 2, 0),
        ("Corel5k-test-sparse.arff", 500, 873, 0),
        ("bupa.arff", 345, 7, 0),
        ("breast-cancer-wisconsin.data", 699, 11, 16),
        ("horse-colic.data", 300, 28, 1605),
        ("bands.data", 540, 40, 999),
        ("Wines2012.csv", 180, 6, 0),
        ("student-mat.csv", 395, 33, 0),
    ],
)
def test_files_as_people_saved_them_have_their_listed_sizes(shared, name, rows, columns, missing):
    table = read_table(shared / "data" / "as-saved" / name)
    assert (*table.shape, sum(c.null_count for c in table.columns)) == (rows, columns, missing)


def test_parquet_keeps_its_declared_types(tmp_path):
    columns = {"code": ["007", "12", None], "size": [1.5, float("nan"), 2.0]}
    columns |= {"day": [date(2024, 1, 31)] * 3, "price": [Decimal("0.10")] * 3}
    pa.parquet.write_table(pa.table(columns), tmp_path / "t", row_group_size=2)
    table = read_table(tmp_path / "t")
    assert pa.types.is_dictionary(table["code"].type)
    assert table.to_pydict() == {
        "code": ["007", "12", None],
        "size": [1.5, None, 2.0],
        "day": [datetime(2024, 1, 31)] * 3,
        "price": [0.1] * 3,
    }


def test_a_nested_column_is_refused_unless_left_out(tmp_path):
    pa.parquet.write_table(pa.table({"a": [1], "b": [[1, 2]]}), tmp_path / "t")
    with pytest.raises(InputError, match="'b' holds list"):
        read_table(tmp_path / "t")
    assert read_table(tmp_path / "t", columns=["a"]).to_pydict() == {"a": [1]}


def test_a_partitioned_folder_gives_back_the_column_in_its_names(tmp_path):
    table = pa.table({"n": [1, 2, 3], "kind": ["a/b", "a/b", "c"]})
    pa.parquet.write_to_dataset(table, tmp_path, partition_cols=["kind"])
    (tmp_path / "_SUCCESS").touch()
    assert read_table(tmp_path).to_pydict() == table.to_pydict()


def test_a_glob_matches_columns_by_name_across_formats(tmp_path):
    (tmp_path / "1.csv").write_text("a,b\nx,1\n")
    (tmp_path / "2.csv").write_text("B;a\n2;y\n")
    pa.parquet.write_table(pa.table({"a": ["z"], "b": [3]}), tmp_path / "3.parquet")
    assert read_table(tmp_path / "*").to_pydict() == {"a": ["x", "y", "z"], "b": [1, 2, 3]}
    (tmp_path / "4.csv").write_text("a,c\nx,1\n")
    with pytest.raises(InputError, match=r"4\.csv has no column 'b'"):
        read_table(tmp_path / "*")


def test_standard_input_may_be_compressed(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"a,b\nx,1\n"))))
    assert read_table("-").to_pydict() == {"a": ["x"], "b": [1]}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["a,b\nx,1\n"]).start()
    assert read_table(pipe).to_pydict() == {"a": ["x"], "b": [1]}


def test_a_mistyped_column_gets_a_suggestion(read):
    with pytest.raises(InputError, match="Did you mean 'income'"):
        read("age,income\n1,2\n", columns=["incmoe"])


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_is_found_under_its_titles_and_behind_its_notes(tmp_path):
    rows = [["007", 1.234, date(2024, 1, 31), True, 3], ["7", None, date(2024, 2, 1), False, "4"]]
    data = [
        [],
        [None, "Report"],
        [None, "code", "x", "day", "ok", "n"],
        *([None, *r] for r in rows),
    ]
    path = workbook(tmp_path / "t.xlsx", notes=[["Read me"]], data=data)
    assert read_table(path, decimal=",").to_pydict() == {
        "code": ["007", "7"],
        "x": [1.234, None],
        "day": [datetime(2024, 1, 31), datetime(2024, 2, 1)],
        "ok": [True, False],
        "n": [3, 4],
    }


def test_a_late_word_in_a_sheet_is_located(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx", s=[["a", "n"], *(["x", i] for i in range(99)), ["x", "few"]]
    )
    with pytest.raises(InputError, match="row 101: 'few' in column 'n'"):
        read_table(path)


def test_a_second_table_in_a_workbook_is_pointed_out(tmp_path):
    path = workbook(tmp_path / "t.xlsx", old=[["a", "b"], [1, 2]], new=[["a", "b"], [3, 4]])
    with pytest.warns(InterplayWarning, match="'old', not 'new'"):
        read_table(path)
    assert read_table(path, sheet="new")["a"].to_pylist() == [3]
    with pytest.raises(InputError, match="has the sheets 'old', 'new'"):
        read_table(path, sheet="newest")


def test_a_stray_cell_far_from_the_table_is_refused_before_it_costs_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_a_binary_file_cut_short_is_refused(tmp_path, read, kind):
    workbook(tmp_path / "xlsx", s=[["a"], [1]])
    pa.parquet.write_table(pa.table({"a": [1]}), tmp_path / "parquet")
    with pytest.raises(InputError, match=r"damaged|cannot be read"):
        read((tmp_path / kind).read_bytes()[:-30])


def test_too_many_columns_are_refused(read):
    with pytest.raises(InputError, match="more than 100,000 columns"):
        read("1," * limits.MAX_COLUMNS + "1\n")


def test_an_endless_line_is_refused(read):
    with pytest.raises(InputError, match="line 2, is longer than the limit of 16MiB"):
        read(b"a,b\n" + b"x" * (limits.MAX_LINE_BYTES + 1))


def test_an_archive_that_swells_without_end_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE", 2**20)
    with pytest.raises(InputError, match="unpacks to over"):
        read(gzip.compress(b"a,b\n" + b"1,1\n" * 2**22))


@pytest.mark.filterwarnings("ignore")
def test_the_fuzzer_starts_from_readable_files(read):
    assert all(read(sample) for sample in fuzz.ARFF_SAMPLES + fuzz.TEXT_SAMPLES)


@pytest.mark.parametrize(("target", "cases"), [("arff", 1000), ("sniffer", 300)])
def test_damaged_text_is_read_or_cleanly_refused(tmp_path, target, cases):
    case = fuzz.make_case(target, tmp_path)
    assert {fuzz.run_case(case, seed, tmp_path) for seed in range(cases)} == {"read", "refused"}
