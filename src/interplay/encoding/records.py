"""Rows given as dicts, which are matched to a model's columns by name."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from interplay.encoding.raw import RawColumn, from_numpy
from interplay.runtime.errors import InputError, listing, require

Records: TypeAlias = Sequence[Mapping[Any, Any]]

_NOT_CELLS = (list, tuple, dict, set, np.ndarray)


def as_records(X: object) -> Records | None:
    """Give a dict, or a list of dicts, as a list of rows; and any other table as None."""
    if isinstance(X, Mapping) and not sparse.issparse(X):  # A DOK matrix is a dict too.
        return [X]
    if not (isinstance(X, list | tuple) and X and isinstance(X[0], Mapping)):
        return None
    require(all(isinstance(row, Mapping) for row in X), "Some rows of X are dicts, and some not.")
    return X


def record_keys(records: Records) -> list[Any]:
    """List every key, in the order met."""
    return list(dict.fromkeys(key for record in records for key in record))


def record_column(records: Records, key: Any) -> RawColumn:
    """Read one key of every record as a column. A key that a record lacks is a blank."""
    cells = [record.get(key) for record in records]
    if any(issubclass(kind, _NOT_CELLS) for kind in set(map(type, cells))):
        raise InputError(
            f"A dict is one row, but {key!r} holds several values. Pass a list of dicts, one for "
            "each row, or a data frame."
        )
    if all(isinstance(cell, np.datetime64 | np.timedelta64 | None) for cell in cells):
        kinds = {cell.dtype for cell in cells if cell is not None}
        return from_numpy(np.array(cells, np.result_type(*kinds) if kinds else float))
    return from_numpy(np.fromiter(cells, object, len(cells)))


def matching_keys(records: Records, names: Sequence[str], labels: Sequence[str]) -> list[Any]:
    """Give each column's key: its name, or else a key that is written as its label is."""
    others = {str(key): key for key in records[0]}
    pairs = zip(names, labels, strict=True)
    return [name if name in records[0] else others.get(label, name) for name, label in pairs]


def check_keys(records: Records, keys: Sequence[Any]) -> None:
    """Refuse a record that lacks a key: a misspelt name must not pass for a blank."""
    wanted = set(keys)
    for number, record in enumerate(records):
        if not record.keys() >= wanted:
            absent = listing(repr(key) for key in keys if key not in record)
            which = f"Record {number}" if len(records) > 1 else "The record"
            raise InputError(f"{which} lacks {absent}. Give None for a blank cell.")
