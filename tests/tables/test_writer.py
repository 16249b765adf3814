import csv
import errno
import gzip
import io

import pyarrow as pa
import pyarrow.parquet
import pytest

from interplay import InputError
from interplay.runtime.atomic import replacing
from interplay.tables.writer import check_output, write_tables

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
HARMLESS = ["+", "-", "-5", "+1.5e3", "a=b", "<script>", 'a,"b"\nc', "x;=1"]


def written(tmp_path, table, **options):
    write_tables([table], tmp_path / "out.csv", **options)
    return list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text())))


def test_formulas_are_neutralised_and_nothing_else_is_altered(tmp_path):
    cells = FORMULAS + HARMLESS
    table = pa.table({"=name": pa.array(cells).dictionary_encode(), "n": [-1.5] * len(cells)})
    expected = ["'=name", *(f"'{cell}" for cell in FORMULAS), *HARMLESS]
    assert [row[0] for row in written(tmp_path, table)] == expected
    assert written(tmp_path, table)[1][1] == "-1.5"
    assert [row[0] for row in written(tmp_path, table, neutralise=False)] == ["=name", *cells]


def test_the_name_chooses_the_format(tmp_path):
    tables = [pa.table({"a": ["=x", None], "b": [1, 2]})] * 2
    write_tables(tables, tmp_path / "out.parquet")
    assert pa.parquet.read_table(tmp_path / "out.parquet") == pa.concat_tables(tables)
    write_tables(tables, tmp_path / "out.tsv.gz")
    assert (
        gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()) == b"a\tb\n" + b"'=x\t1\n\t2\n" * 2
    )
    with pytest.raises(InputError, match=r"name a \.csv"):
        write_tables(tables, tmp_path / "out.xlsx")


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_a_fault_leaves_the_old_file_and_no_other(tmp_path, fault):
    def tables():
        yield pa.table({"a": [1]})
        raise fault

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(type(fault)):
        write_tables(tables(), path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_replacing_follows_a_link_and_keeps_permissions(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_an_input_is_recognised_under_another_name(tmp_path):
    (data := tmp_path / "data").touch()
    (link := tmp_path / "link").symlink_to(data)
    with pytest.raises(InputError, match="also an input"):
        check_output(link, [data])
