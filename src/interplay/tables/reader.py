"""Read a file as one table of typed columns."""

import csv
import re
from os import PathLike

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_ATTRIBUTE = re.compile(r"@attribute\s+(?:'([^']*)'|(\S+))\s+(.*)", re.IGNORECASE)
_TEXT = pa.dictionary(pa.int32(), pa.string())


def read_table(path: str | PathLike[str]) -> pa.Table:
    """Read a CSV or ARFF file, gzipped or not; categories are dictionary columns."""
    content = pa.input_stream(str(path)).read()
    if ".arff" in str(path):
        return _read_arff(content)
    table = pa.csv.read_csv(pa.BufferReader(content))
    columns = [c.dictionary_encode() if c.type == pa.string() else c for c in table.columns]
    return pa.table(columns, names=table.column_names)


def _read_arff(content: bytes) -> pa.Table:
    header, rows = re.split(rb"(?im)^@data\s*", content, maxsplit=1)
    declared = {a or b: kind.strip() for a, b, kind in _ATTRIBUTE.findall(header.decode())}
    types = {name: _TEXT if kind[0] == "{" else pa.float64() for name, kind in declared.items()}
    table = pa.csv.read_csv(
        pa.BufferReader(rows),
        pa.csv.ReadOptions(column_names=list(declared)),
        pa.csv.ParseOptions(quote_char="'", escape_char="\\"),
        pa.csv.ConvertOptions(column_types=types, null_values=["?"], strings_can_be_null=True),
    )
    columns = {name: table[name].combine_chunks() for name in declared}
    for name, kind in declared.items():
        if kind[0] == "{":
            cells = csv.reader([kind[1:-1]], quotechar="'", escapechar="\\", skipinitialspace=True)
            values = pa.array(next(cells))
            codes = pc.index_in(columns[name].dictionary, values).take(columns[name].indices)
            columns[name] = pa.DictionaryArray.from_arrays(codes, values)
    return pa.table(columns)
