"""The schema: everything about a table that has to be fixed before its rows can be encoded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from interplay.encoding.cells import conform
from interplay.encoding.codes import Codes, SparseCodes
from interplay.encoding.columns import CategoricalColumn, Column, NumericColumn
from interplay.encoding.cuts import Binning
from interplay.encoding.encoder import Encoder
from interplay.encoding.frame import (
    ColumnFrame,
    Frame,
    MatrixFrame,
    SparseFrame,
    is_numbering,
    read_frame,
)
from interplay.encoding.inference import Categorical, extend_columns, infer_columns
from interplay.encoding.raw import Labels, Value
from interplay.encoding.records import as_records, check_keys, matching_keys, record_column
from interplay.encoding.targets import Examples, class_codes, merge_classes
from interplay.encoding.text import as_numbers
from interplay.runtime.arrays import Array, Floats, Integers, TableLike, VectorLike
from interplay.runtime.errors import InputError, check_choice, check_integer, listing, require
from interplay.runtime.records import Record
from interplay.runtime.threads import spans, thread_count


@dataclass(frozen=True, repr=False)
class Schema(Record):
    """Column types, value sets, bin edges and classes.

    Pass one schema to several estimators and they encode alike, so their counts can be merged.

    Attributes
    ----------
    columns : tuple
        Each has `name`, `n_values` and `describe()`; categories have `values`, numbers `edges`.
    classes : tuple
        The sorted class labels; empty for a numeric target.
    parents : tuple of int or None
        The columns that a model with `max_parents` chose as parents.
    named : bool
        Whether the table's columns were named by text.
    sparse : bool
        Whether the table was a sparse matrix.
    labels : tuple of str
        The table's names, spelled out, if they were not all text.

    Examples
    --------
    >>> schema = Schema.infer([["red", 1.5], ["blue", 2.5], ["red", 9.5]], ["no", "no", "yes"])
    >>> print(schema)
    x0: 2 categories: blue, red
    x1: number, 2 bins cut at 6
    classes: no, yes
    """

    columns: tuple[Column, ...]
    classes: tuple[Value, ...] = ()
    parents: tuple[int, ...] | None = None
    named: bool = field(default=True, compare=False)
    sparse: bool = field(default=False, compare=False)
    labels: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def infer(
        cls,
        X: TableLike,
        y: VectorLike = None,
        *,
        sample_weight: VectorLike = None,
        categorical: Categorical = "auto",
        numeric: str = "mdl",
        max_bins: int | None = None,
        n_jobs: int | None = None,
    ) -> Self:
        """Learn a schema from a table. Without class labels in `y`, bins are quantiles.

        The settings mean what they do for `AnDEClassifier`.
        """
        threads = thread_count(n_jobs)
        examples = Examples.read(X, y, sample_weight, threads)
        return cls.from_examples(examples, categorical, read_binning(numeric, max_bins), threads)

    @classmethod
    def from_examples(
        cls, examples: Examples, categorical: Categorical, binning: Binning, threads: int = 1
    ) -> Self:
        """Do as `infer` for rows that are already read."""
        frame, classes, codes = examples.frame, merge_classes(), None
        if examples.has_classes:
            classes = merge_classes(examples.labels().met())
            codes = class_codes(examples.labels(), classes)
        columns = infer_columns(frame, codes, examples.weights, categorical, binning, threads)
        is_sparse = isinstance(frame, SparseFrame)
        return cls(columns, classes, named=bool(frame.names), sparse=is_sparse, labels=frame.labels)

    @property
    def names(self) -> tuple[str, ...]:
        """The column names, in order."""
        return tuple(column.name for column in self.columns)

    @property
    def given_names(self) -> tuple[str, ...]:
        """The names that the table itself had, of whatever type, or none."""
        return self.names if self.named else self.labels

    @cached_property
    def encoder(self) -> Encoder:
        """The look-up tables behind `encode`."""
        return Encoder(self.columns)

    def encode(self, X: TableLike, threads: int = 1, *, quiet: bool = False) -> Codes:
        """Turn cells into codes; unknown categories become missing, with a warning."""
        frame = self.conform(self.read_frame(X, threads), quiet=quiet)
        return self.encoder.encode(frame, threads, quiet=quiet)

    def read_frame(self, X: TableLike, threads: int = 1) -> Frame:
        """Wrap a table. Of dicts, take these columns by name, in whatever order they come."""
        if (records := as_records(X)) is None:
            return read_frame(X, threads)
        labels = self.given_names or tuple(map(str, range(len(self.columns))))
        keys, unused = matching_keys(records, self.names, labels), set(self.left_out)
        check_keys(
            records, [key for key, name in zip(keys, self.names, strict=True) if name not in unused]
        )
        columns, shape = [record_column(records, key) for key in keys], (len(records), len(keys))
        return ColumnFrame(columns, shape, self.names if self.named else None, self.labels)

    def conform(self, frame: Frame, *, quiet: bool = False) -> Frame:
        """Check a table's columns, and read its text as that of training was."""
        self.check_columns(frame)
        return conform(frame, self.columns, quiet=quiet)

    def check_columns(self, frame: Frame) -> None:
        """Refuse a table whose columns are not these, in this order."""
        self._check_names(frame.names or frame.labels, frame.shape[1])

    def numbers(self, frame: Frame, index: int) -> Floats:
        """Give a column of numbers or numeric categories as floats, with NaN for missing."""
        column, alone = self.columns[index], ColumnFrame([frame.column(index)], (frame.shape[0], 1))
        raw = conform(alone, [column], quiet=True).column(0)
        if isinstance(column, CategoricalColumn) and isinstance(raw, Labels):
            values = np.array([*column.values, np.nan], float)
            return np.asarray(values[[*map(column.code_of, raw.levels), -1]][raw.indices])
        unit = column.unit if isinstance(column, NumericColumn) else "number"
        return as_numbers(raw, column.name, unit).values.astype(float)

    def binned_numbers(self, frame: Frame) -> Floats:
        """Give the (rows, binned columns) numbers behind the bins."""
        binned = np.flatnonzero(self.encoder.is_binned).tolist()
        if isinstance(frame, MatrixFrame):
            return np.asarray(frame.matrix.T[binned], float).T
        numbers = np.empty((len(binned), frame.shape[0]))
        for own, index in zip(numbers, binned, strict=True):
            own[:] = self.numbers(frame, index)
        return numbers.T

    def centres(self, codes: Array) -> Floats:
        """Make up `binned_numbers` for (columns, rows) codes, from the centres of their bins."""
        centres = [
            np.append(column.centres(), np.nan)[own]
            for column, own in zip(self.columns, codes, strict=True)
            if isinstance(column, NumericColumn)
        ]
        return np.array(centres).reshape(-1, codes.shape[1]).T.copy()

    def number_places(self, columns: Integers | Sequence[int]) -> Integers:
        """Say where some binned columns are in `binned_numbers`."""
        return np.asarray(self.encoder.number_places[list(columns)])

    def are_binned(self, columns: Iterable[int]) -> bool:
        """Tell whether these are all indices of binned columns."""
        return all(0 <= j < len(self.columns) and self.encoder.is_binned[j] for j in columns)

    def extended(self, examples: Examples, threads: int = 1) -> Self:
        """Add the categories and classes that these rows bring."""
        columns = extend_columns(self.columns, self.conform(examples.frame, quiet=True), threads)
        met = examples.labels().met() if examples.has_classes else []
        return self._with(columns, merge_classes(self.classes, met))

    def merged(self, other: "Schema") -> Self:
        """Add another schema's categories and classes, refusing columns that cannot be aligned."""
        self._check_names(other.given_names, len(other.columns))
        pairs = list(zip(self.columns, other.columns, strict=True))
        if unlike := [repr(ours.name) for ours, theirs in pairs if not _alike(ours, theirs)]:
            raise InputError(
                f"The models bin or type these columns differently: {listing(unlike)}. "
                "Fit both with the same schema=."
            )
        require(
            self.parents == other.parents,
            "The models chose different parents. Fit both with schema= set to one's schema_.",
        )
        columns = tuple(
            ours.with_values(theirs.values)
            if isinstance(ours, CategoricalColumn) and isinstance(theirs, CategoricalColumn)
            else ours
            for ours, theirs in pairs
        )
        return self._with(columns, merge_classes(self.classes, other.classes))

    def grown_like(self, coarse: "Schema") -> Self:
        """Take the categories and classes of a schema that differs from this one only in bins."""
        pairs = zip(self.columns, coarse.columns, strict=True)
        columns = tuple(
            ours if isinstance(ours, NumericColumn) else theirs for ours, theirs in pairs
        )
        return self._with(columns, coarse.classes)

    def codes_in(self, coarse: "Schema") -> Array:
        """Map every code, as ``encoder.first_code`` lays them out, to a coarser schema."""
        codes: list[int] = []
        for ours, theirs in zip(self.columns, coarse.columns, strict=True):
            if isinstance(ours, NumericColumn) and isinstance(theirs, NumericColumn):
                kept = set(theirs.edges)
                codes += accumulate((edge in kept for edge in ours.edges), initial=0)
                codes.append(theirs.n_values)
            elif isinstance(theirs, CategoricalColumn) and theirs.n_values < ours.n_values:
                values = ours.values if isinstance(ours, CategoricalColumn) else ()
                position = {value: code for code, value in enumerate(theirs.values)}
                codes += (position.get(value, theirs.n_values) for value in values)
                codes += [theirs.n_values] * (ours.n_values + 1 - len(values))
            else:
                codes += range(ours.n_values + 1)
        return np.array(codes, coarse.encoder.dtype)

    def shares(self, codes: Codes, weights: Floats | None) -> Floats:
        """Give each code's share of the rows, laid out by ``encoder.first_code``."""
        weights = np.ones(codes.n_rows) if weights is None else weights
        first_code = self.encoder.first_code
        totals = np.zeros(first_code[-1])
        for block in spans(codes.n_rows, 2**24 // len(self.columns) + 1):
            totals += weights[block] @ codes.take(block).indicators(first_code)
        if isinstance(codes, SparseCodes):
            totals[first_code[:-1] + codes.zero_codes] += weights.sum()
        return np.where(totals > 1e-12 * weights.sum(), totals / weights.sum(), 0)

    @property
    def left_out(self) -> tuple[str, ...]:
        """The names of the columns that were left out as identifiers."""
        return tuple(c.name for c in self.columns if getattr(c, "is_left_out", False))

    def summed(self, by_code: Floats, codes: Codes) -> Floats:
        """Add up, for each row, the lines of a (codes, any) array that its cells index."""
        sums = np.empty((codes.n_rows, by_code.shape[1]))
        step = codes.n_rows if isinstance(codes, SparseCodes) else 2**20 // len(self.columns) + 1
        for block in spans(codes.n_rows, step):
            sums[block] = codes.take(block).indicators(self.encoder.first_code) @ by_code
        sums += self.at_zero(by_code, codes)
        return sums

    def at_zero(self, by_code: Floats, codes: Codes) -> Floats:
        """Give the part of that sum which the indicators of sparse codes leave out."""
        if not isinstance(codes, SparseCodes):
            return np.zeros(by_code.shape[1])
        return np.asarray(by_code[self.encoder.first_code[:-1] + codes.zero_codes].sum(axis=0))

    def part_of(self, by_code: Floats, index: int) -> Floats:
        """View one column's part of an array laid out as `shares` is, the missing code last."""
        return by_code[slice(*self.encoder.first_code[index : index + 2])]

    def check_shares(self, shares: Floats) -> None:
        """Refuse loaded shares that are not a distribution for each column."""
        first_code = self.encoder.first_code
        fits = shares.shape == (first_code[-1],) and (shares >= 0).all()
        require(
            fits and np.allclose(np.add.reduceat(shares, first_code[:-1]), 1), "Malformed shares."
        )

    def check(self) -> None:
        """Refuse a schema that no fit could have produced."""
        require(self.columns, "The schema has no columns.")
        require(len(self.labels) in (0, len(self.columns)), "The labels do not fit the columns.")
        require(self.classes == merge_classes(self.classes), "The classes are not sorted.")
        if self.parents is not None:
            valid = sorted(set(self.parents) & set(range(len(self.columns))))
            require(valid and list(self.parents) == valid, "The schema's parents are not columns.")

    def _with(self, columns: tuple[Column, ...], classes: tuple[Value, ...]) -> Self:
        """Keep this object, and so its look-up tables, unless something changed."""
        unchanged = (columns, classes) == (self.columns, self.classes)
        return self if unchanged else replace(self, columns=columns, classes=classes)

    def _check_names(self, names: tuple[str, ...], n_columns: int) -> None:
        if n_columns != len(self.columns):
            raise InputError(f"The schema has {len(self.columns)} columns; got {n_columns}.")
        ours = self.given_names
        if not (ours and names) or names == ours:
            return
        # 0, 1, 2 stand for no names at all, unless the other side has them in another order.
        if set(ours) == set(names) or not (is_numbering(ours) or is_numbering(names)):
            wanted, got = next((a, b) for a, b in zip(ours, names, strict=True) if a != b)
            raise InputError(f"The schema expects column {wanted!r} where {got!r} stands.")

    def __repr__(self) -> str:
        return f"Schema({len(self.columns)} columns, {len(self.classes)} classes)"

    def __str__(self) -> str:
        lines = [f"{column.name}: {column.describe()}" for column in self.columns]
        return "\n".join(lines + [f"classes: {listing(self.classes, 10)}"] * bool(self.classes))


def read_binning(numeric: str, max_bins: int | None) -> Binning:
    """Check the two public settings and say how they cut."""
    check_choice("numeric", numeric, ("mdl", "quantile", "gaussian"))
    check_integer("max_bins", max_bins, 2, optional=True)
    # A Gaussian child needs no bins, so its column must not be lost as a parent for want of a cut.
    return Binning("mdl", max_bins, 2) if numeric == "gaussian" else Binning(numeric, max_bins)


def _alike(ours: Column, theirs: Column) -> bool:
    if isinstance(ours, NumericColumn) and isinstance(theirs, NumericColumn):
        return (ours.edges, ours.unit) == (theirs.edges, theirs.unit)
    return type(ours) is type(theirs)
