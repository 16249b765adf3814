from datetime import datetime

import pytest
from scipy.io import arff

from interplay import InputError, read_table

HEADER = "@relation r\n@attribute a {x,'y z','?'}\n@attribute b numeric\n@data\n"


@pytest.mark.parametrize("comment", ["", "% so that rows are tokenized one by one\n"])
def test_both_parsers_keep_declared_values_and_tell_a_quoted_question_mark(tmp_path, comment):
    path = tmp_path / "t.arff"
    path.write_text(HEADER + comment + "'y z',1.5\n?,?\n'?',-2e1\n")
    table = read_table(path)
    assert table.to_pydict() == {"a": ["y z", None, "?"], "b": [1.5, None, -20.0]}
    assert table["a"].chunk(0).dictionary.to_pylist() == ["x", "y z", "?"]


def test_quotes_escapes_comments_dates_and_weights(read):
    content = r"""% a comment
        @RELATION 'a b'
        @ATTRIBUTE 'the note' STRING % another
        @attribute "when" date "dd/MM/yyyy 'at' HH:mm"
        @attribute iso date
        @attribute c { p ,
           'q,%' }
        @data
        'it\'s\ta {', '03/04/2025 at 10:30', 2001-04-03T12:12:12, 'q,%', {2.5}
        "say \"hi\""  ?  ?  p % spaces separate too
    """
    assert read(content) == {
        "the note": ["it's\ta {", 'say "hi"'],
        "when": [datetime(2025, 4, 3, 10, 30), None],
        "iso": [datetime(2001, 4, 3, 12, 12, 12), None],
        "c": ["q,%", "p"],
        "row_weight": [2.5, 1.0],
    }


def test_what_a_sparse_row_omits_is_zero_not_missing(read):
    assert read(HEADER + "{1 4}\n{0 'y z', 1 ?}, {3}\n{}\n") == {
        "a": ["x", "y z", "x"],
        "b": [4.0, None, 0.0],
        "row_weight": [1.0, 3.0, 1.0],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "x,1\nw,2\n", "line 6, has 'w' in column 'a', which is not one of its declared"),
        (HEADER + "x,one\n", "line 5, has 'one' in column 'b', which is not a number"),
        (HEADER + "x\n", "line 5, has 1 values where 2"),
        (HEADER + "x,\n", "line 5, has 1 values where 2"),
        (HEADER + "x,1,2\n", "line 5, has 3 values where 2"),
        (HEADER + "'y z,1\n", "line 5, opens a quote"),
        (HEADER + "{2 1}\n", "line 5, needs distinct column indices from 0 to 1"),
        (HEADER + "{1 1, 1 2}\n", "line 5, needs distinct"),
        (HEADER + "x,1,{-1}\n", "line 5, has a weight"),
        (HEADER.replace("numeric", "relational"), "line 3, declares a relational"),
        (HEADER.replace("b numeric", "a real"), "declares 'a' 2 times"),
        (HEADER.replace("@data", ""), "no @data line"),
    ],
)
def test_a_fault_is_located(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["heart", "voting", "wbc1"])
def test_real_files_agree_with_scipy(shared, name):
    path = shared / "data" / "spectral" / f"{name}.arff"
    expected, _ = arff.loadarff(path)
    for ours, theirs in zip(read_table(path).columns, expected.dtype.names, strict=True):
        cells = [c.decode() if isinstance(c, bytes) else c for c in expected[theirs].tolist()]
        assert ours.to_pylist() == [None if c == "?" or c != c else c for c in cells]
