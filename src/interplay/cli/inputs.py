"""Labelled rows for the commands that learn, and what their target calls for."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from interplay.cli.terminal import note
from interplay.encoding.targets import MAX_CLASSES
from interplay.runtime.errors import InputError, listing, require, warn
from interplay.tables.labelled import LabelledRows, Labeller
from interplay.tables.options import Kind, ReadOptions
from interplay.tables.reader import TableReader

_FEW_CLASSES = 5
_FEW_ROWS = 20
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|key|index|uuid))$|[a-z](Id|ID)$")


def read_examples(
    data: str,
    target: str,
    reading: ReadOptions,
    *,
    ignore: list[str] | None = None,
    categorical: list[str] | None = None,
    numeric: list[str] | None = None,
    weight: str | None = None,
    split_by: str | None = None,
) -> LabelledRows:
    """Read DATA whole, say what was detected, and skip the rows that have no target.

    `X` is an Arrow table whose categories are dictionary columns. `y` is a NumPy array of text
    or numbers, and `weights` one of floats, or None.
    """
    reading = with_types(reading, categorical, numeric)
    with TableReader(data, reading, [target]) as reader:
        aside = reader.find([] if split_by is None else [split_by])
        ignore = [name for name in reader.find(ignore or ()) if name not in aside]
        labeller = Labeller.choose(reader, reading, target, ignore=ignore, weight=weight)
        require(
            set(aside) < set(labeller.inputs),
            f"To split by {split_by!r}, it must not be the target, the weight or the only input.",
        )
        rows = read_labelled(reader, labeller)
        check_varies(rows.y.unique()[:2].to_pylist(), labeller.target)
        check_target(rows.y, labeller.target, labeller.target in reader.find(numeric or ()))
    held_by = rows.X[aside[0]] if aside else None
    return replace(rows, X=rows.X.drop_columns(aside), y=rows.y.to_numpy(), split_by=held_by)


def read_labelled(reader: TableReader, labeller: Labeller) -> LabelledRows:
    """Read every row that has a target, and say what was detected."""
    batch = reader.read(labeller.names)
    rows = labeller.label(batch)
    note(reader.describe(len(batch), labeller.converter))
    labeller.report_unlabelled(len(batch), len(rows), reader.name)
    return rows


def with_types(
    reading: ReadOptions, categorical: Sequence[str] | None, numeric: Sequence[str] | None
) -> ReadOptions:
    """Add --categorical and --numeric to the reading options."""
    both = set(categorical or ()) & set(numeric or ())
    require(not both, f"{listing(map(repr, sorted(both)))} cannot be both categorical and numeric.")
    types: dict[str, Kind] = dict.fromkeys(categorical or (), "category")
    return replace(reading, types=types | dict.fromkeys(numeric or (), "number"))


def point_out_scale(y: pa.ChunkedArray, name: str) -> None:
    """Say that whole numbers are taken for classes, where they could well be a quantity."""
    if _is_number(y) and (distinct := _distinct(y)) > _FEW_CLASSES:
        warn(
            f"{name!r} is read as {distinct} classes. To predict a number, pass --numeric {name!r}"
        )


def check_varies(values: Sequence[object], name: str) -> None:
    """Refuse a target that has only one of these distinct values."""
    if len(values) == 1:
        raise InputError(
            f"Column {name!r} has only the value {values[0]!r}, so there is nothing to learn."
        )


def check_target(y: pa.ChunkedArray, name: str, declared_numeric: bool = False) -> None:
    """Refuse a target that tells rows apart instead of grouping them."""
    distinct = _distinct(y)
    if not _is_number(y):
        check_classes(y, name)
    elif pc.any(pc.is_inf(y)).as_py():
        raise InputError(f"Column {name!r} holds infinity. Correct it, or pass --missing inf")
    elif not declared_numeric and distinct == len(y) >= _FEW_ROWS and _is_whole(y):
        is_serial = pc.max(y).as_py() - pc.min(y).as_py() < len(y) or _IDENTIFIER.search(name)
        require(
            not is_serial,
            f"Column {name!r} looks like an identifier: each row has its own number. "
            f"Choose another --target, or pass --numeric {name!r} if it is a quantity.",
        )


def check_classes(y: pa.ChunkedArray, name: str) -> None:
    """Refuse a target that cannot be read as classes."""
    if _is_number(y) and not _is_whole(y):
        raise InputError(
            f"Column {name!r} holds fractions, not classes. Use --model spectral to predict a "
            f"number, or --categorical {name!r} if they are labels."
        )
    distinct = _distinct(y)
    likeness, remedy = "an identifier", "Choose another --target"
    if _is_number(y):
        likeness, remedy = "a quantity", "Use --model spectral to predict a number"
    require(
        len(y) < _FEW_ROWS or distinct <= max(len(y) / 2, _FEW_ROWS - 1),
        f"Column {name!r} looks like {likeness}, not a class: it has {distinct:,} values in "
        f"{len(y):,} rows. {remedy}.",
    )
    require(
        distinct <= MAX_CLASSES,
        f"Column {name!r} has {distinct:,} values, and the limit is {MAX_CLASSES:,} classes. "
        "If it is an identifier, choose another --target.",
    )


def _is_number(y: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(y.type) or pa.types.is_floating(y.type))


def _is_whole(y: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(y.type) or pc.all(pc.equal(pc.floor(y), y)).as_py())


def _distinct(y: pa.ChunkedArray) -> int:
    return len(y.unique())
