"""Workbooks and Parquet folders, as the programs that write them define them."""

import uuid
from datetime import date, datetime, timedelta
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from interplay import AnDEClassifier, InputError, InterplayWarning, Schema, read_table
from interplay.scaling import predict_file
from interplay.tables.arrow_types import plain_column

pytestmark = pytest.mark.filterwarnings("error")


def sheet(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
@pytest.mark.parametrize(("text", "value"), [("NA", None), ("3,5", 3.5)])
def test_a_number_cell_is_never_parsed_again(tmp_path, options, text, value):
    rows = [["x", "y"], [1.125, "1,5"], [2.375, "2,5"], [text, "3,5"]]
    table = read_table(sheet(tmp_path / "t.xlsx", rows), **options)
    assert table.to_pydict() == {"x": [1.125, 2.375, value], "y": [1.5, 2.5, 3.5]}


def test_number_cells_keep_their_values_across_files_and_their_text_as_categories(tmp_path):
    sheet(tmp_path / "1.xlsx", [["x", "y"], [1.125, "1,5"], [2.375, "2,5"]])
    sheet(tmp_path / "2.xlsx", [["x", "y"], ["NA", "1,5"], [4.125, "2,5"]])
    assert read_table(tmp_path)["x"].to_pylist() == [1.125, 2.375, None, 4.125]
    assert read_table(tmp_path, types={"x": "text"})["x"].to_pylist()[2:] == ["NA", "4.125"]


def test_durations_of_any_length_are_durations(tmp_path):
    waits = [timedelta(hours=hours) for hours in (2, 24, 50)]
    table = read_table(sheet(tmp_path / "t.xlsx", [["wait"], *([w] for w in waits), ["NA"]]))
    assert table["wait"].to_pylist() == [7200, 86400, 180000, None]
    assert Schema.infer(table) == Schema.infer(pd.DataFrame({"wait": [*waits, None]}))


def test_merged_cells_get_a_note_only_among_the_data(tmp_path):
    rows = [["Sales"], ["region", "n"], ["north", 1], [None, 2], ["south", 3]]
    assert len(read_table(sheet(tmp_path / "t.xlsx", rows, ["A1:B1"]))) == 3
    with pytest.warns(InterplayWarning, match="row 3 has merged cells"):
        read_table(sheet(tmp_path / "t.xlsx", rows, ["A1:B1", "A3:A4"]))


def test_a_sheet_takes_the_layout_rules_and_options_of_text(tmp_path):
    rows = [["id", "a", "b"], [None, "Response", "Response"], [1, "x", "y"], [2, "y", "x"]]
    path = sheet(tmp_path / "t.xlsx", [*rows, [], ["Source: our books"]])
    with pytest.warns(InterplayWarning) as caught:
        table = read_table(path)
    assert (len(caught), table["id"].to_pylist()) == (2, [1, 2])
    assert read_table(path, header_rows=2, skip_footer=1) == table


def test_a_far_date_as_spark_writes_it(tmp_path):
    table = pa.table({"until": [datetime(9999, 12, 31), datetime(1500, 1, 1)]})
    pq.write_table(table, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(tmp_path / "t").to_pydict() == table.to_pydict()


@pytest.mark.parametrize("index", ["__null_dask_index__", "__index_level_0__"])
def test_an_unnamed_index_is_dropped(tmp_path, index):
    assert read_table(parquet(tmp_path / "t", a=[1], **{index: [7]})).column_names == ["a"]


def test_a_glob_skips_hidden_folders_unless_it_names_them(tmp_path):
    parquet(tmp_path / "_all/_k=1/a.parquet", n=[1])
    parquet(tmp_path / "_all/_temporary/0/a.parquet", n=[2])
    assert read_table(tmp_path / "_all/**/*.parquet").to_pydict() == {"n": [1], "_k": [1]}
    assert read_table(tmp_path / "_all/_temporary/*/*").to_pydict() == {"n": [2]}


@pytest.mark.parametrize("location", ["", "k=1", "**/*.parquet"])
@pytest.mark.parametrize(
    ("entry", "kind"),
    [("_delta_log/0.json", "Delta Lake.*_delta_log"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_table_with_a_log_is_refused_by_name(tmp_path, location, entry, kind):
    parquet(tmp_path / "k=1/a.parquet", n=[1])
    (tmp_path / entry).parent.mkdir()
    (tmp_path / entry).touch()
    with pytest.raises(InputError, match=kind):
        read_table(tmp_path / location)


def test_hive_files_need_no_suffix(tmp_path):
    parquet(tmp_path / "k=a/000000_0", n=[1])
    (tmp_path / "README").write_text("Made by Hive")
    assert read_table(tmp_path).to_pydict() == {"n": [1], "k": ["a"]}


def test_an_address_is_refused_with_the_way_round():
    with pytest.raises(InputError, match="pass the frame"):
        read_table("s3://bucket/table.parquet")


def test_uuids_and_periods_are_read_and_kept(tmp_path):
    ids = [uuid.UUID(int=1), uuid.UUID(int=2)]
    frame = pd.DataFrame({"month": pd.period_range("2008-01", periods=2, freq="M"), "x": [0, 1]})
    table = pa.table(frame).append_column("id", pa.array([i.bytes for i in ids], pa.uuid()))
    pq.write_table(table, path := tmp_path / "t")
    assert read_table(path).to_pydict()["month"] == [datetime(2008, 1, 1), datetime(2008, 2, 1)]
    [kept] = predict_file(AnDEClassifier().fit(frame[["x"]], [0, 1]), path, keep=["id", "month"])
    assert kept["id"].to_pylist() == list(map(str, ids))
    assert kept["month"].to_pylist() == [date(2008, 1, 1), date(2008, 2, 1)]


def test_a_period_is_known_before_pandas_has_told_arrow_of_it():
    marks = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "M"}'}
    column = plain_column(pa.chunked_array([[456, None]]), pa.field("m", pa.int64(), True, marks))
    assert column.to_pylist() == [date(2008, 1, 1), None]


@pytest.mark.parametrize("digits", [19, 25])
def test_long_whole_decimals_are_kept_apart(tmp_path, digits):
    codes = [Decimal(10 ** (digits - 1) + i) for i in range(3)]
    table = read_table(parquet(tmp_path / "t", code=codes))
    assert list(map(Decimal, table["code"].to_pylist())) == codes


@pytest.mark.parametrize("types", [{}, {"price": "category"}])
@pytest.mark.parametrize("form", [lambda t: t, lambda t: t.to_pandas()], ids=["arrow", "pandas"])
def test_decimals_have_the_same_values_in_a_file_and_in_a_frame(tmp_path, types, form):
    path = parquet(tmp_path / "t", price=[Decimal(cents).scaleb(-2) for cents in range(500)])
    schema = Schema.infer(read_table(path, types=types), categorical="all")
    assert schema.encode(form(pq.read_table(path))).dense()[0].tolist() == list(range(500))
