"""Covariates from a file of their own, joined to the samples by id."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa

from interplay.runtime.errors import listing, require
from interplay.tables.options import Kind, ReadOptions
from interplay.tables.reader import TableReader, read_table

_ID_NAMES = ("FID", "IID", "#FID", "#IID")
_RELATIVES = ("PAT", "MAT", "SID")


@dataclass(frozen=True)
class CovariateFile:
    """A table of covariates, and its `ids`: the columns FID and IID, or one column of any name."""

    path: Path
    ids: pa.Table
    values: pa.Table

    @classmethod
    def read(cls, path: Path, categorical: Sequence[str] = ()) -> Self:
        """Take PLINK's id columns if it has them, or else its first; with no header, its first two.

        Those of `categorical` that it has are read as categories.
        """
        with TableReader(path, ReadOptions(), _ID_NAMES) as reader:
            names, has_header = reader.names, reader.has_header
        ids = {name: name.upper().lstrip("#") for name in names if name.upper() in _ID_NAMES}
        if not has_header:
            ids = dict(zip(names, ("FID", "IID"), strict=False))
        elif "IID" not in ids.values():
            ids = {names[0]: names[0]}
        types: dict[str, Kind] = {name: "category" for name in categorical if name in names}
        table = read_table(path, header=has_header, types=types | dict.fromkeys(ids, "text"))
        values = [name for name in names if name not in ids and name.upper() not in _RELATIVES]
        require(values, f"{path} has no column besides its ids.")
        return cls(path, table.select(list(ids)).rename_columns(ids), table.select(values))

    def joined(self, samples: pa.Table) -> pa.Table:
        """Give a row for each sample, whose ids are in as many columns; missing if it has none."""
        ours, theirs = _keys(self.ids), _keys(samples)
        repeated = [key for key, count in Counter(ours).items() if count > 1 and key]
        require(not repeated, f"{self.path} has several rows for {listing(map(repr, repeated))}.")
        row_of = {key: row for row, key in enumerate(ours) if key}
        rows = [row_of.get(key) for key in theirs]
        require(
            any(row is not None for row in rows),
            f"No id of {self.path} matches a sample: it has {listing(map(repr, ours), 2)}, and "
            f"the samples are {listing(map(repr, theirs), 2)}.",
        )
        return self.values.take(pa.array(rows, pa.int64()))


def _keys(ids: pa.Table) -> list[str]:
    columns = (column.cast(pa.string()).fill_null("").to_pylist() for column in ids.columns)
    return [
        " ".join(part.strip() for part in parts).strip() for parts in zip(*columns, strict=True)
    ]
