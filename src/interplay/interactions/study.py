"""What is tested: candidate columns, covariates, a target and weights, on the same rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np

from interplay.encoding.columns import CategoricalColumn, Column, NumericColumn
from interplay.encoding.frame import Frame, MatrixFrame, column_names, read_frame
from interplay.encoding.inference import MAX_WHOLE_CATEGORIES, Categorical
from interplay.encoding.raw import Labels
from interplay.encoding.schema import Schema
from interplay.encoding.targets import class_codes, is_quantity, merge_classes, read_target
from interplay.encoding.text import as_numbers
from interplay.interactions.small_codes import OTHER, small_codes
from interplay.runtime.arrays import Array, Floats, Integers, TableLike, VectorLike
from interplay.runtime.errors import InputError, listing, require, warn

MAX_CLASSES = 20
MAX_COVARIATE_LEVELS = 200
_MOST_PARAMETERS = 1024  # Of a set's full model. A fit of this size takes about a second.
_LAST_ORDER_OF_GENOTYPES = 7  # Up to this order three levels are kept, however slow that is.
_MOST_BINS = {2: 4, 3: 3}  # By order; beyond these, two. More would thin the cells for little.
_ROWS_PER_CELL = 20
_FIRST_ROWS = 256  # Most columns show all their levels within these, which saves counting them.


@dataclass(frozen=True)
class Columns:
    """Columns with their (columns, rows) codes, and by position the values of the numeric ones."""

    columns: tuple[Column, ...]
    codes: Array
    numbers: Mapping[int, Floats] = field(default_factory=dict)

    @classmethod
    def read(
        cls,
        X: TableLike,
        weights: Floats | None,
        *,
        order: int,
        categorical: Categorical = "auto",
        threads: int = 1,
    ) -> Self:
        """Type and encode a table. Numbers are cut at quantiles, so the target has no say."""
        frame = read_frame(X, threads)
        is_guessed = isinstance(categorical, str) and categorical in ("auto", "all")
        if not (is_guessed and isinstance(frame, MatrixFrame)):
            return cls._inferred(frame, weights, order, categorical, threads)
        # Typing thousands of variants one by one would take as long as scanning their pairs.
        codes, levels = small_codes(frame.matrix, MAX_WHOLE_CATEGORIES, threads)
        names = column_names(frame)
        columns: list[Column] = [
            CategoricalColumn(name, tuple(range(n_levels)))
            for name, n_levels in zip(names, levels.tolist(), strict=True)
        ]
        if not (others := np.flatnonzero(levels == OTHER).tolist()):
            return cls(tuple(columns), codes)
        frame = MatrixFrame(frame.matrix.take(others, axis=1), tuple(names[j] for j in others))
        rest = cls._inferred(frame, weights, order, categorical, threads)
        codes = codes.astype(rest.codes.dtype, copy=False)
        codes[others] = rest.codes
        for index, column in zip(others, rest.columns, strict=True):
            columns[index] = column
        return cls(tuple(columns), codes, {others[j]: x for j, x in rest.numbers.items()})

    @classmethod
    def _inferred(
        cls,
        frame: Frame,
        weights: Floats | None,
        order: int,
        categorical: Categorical,
        threads: int,
    ) -> Self:
        n_rows = frame.shape[0] if weights is None else weights.sum()
        n_bins = np.clip((n_rows / _ROWS_PER_CELL) ** (1 / order), 2, _MOST_BINS.get(order, 2))
        schema = Schema.infer(
            frame,
            sample_weight=weights,
            categorical=categorical,
            numeric="quantile",
            max_bins=int(n_bins),
            n_jobs=threads,
        )
        numbers = {
            index: schema.numbers(frame, index)
            for index, column in enumerate(schema.columns)
            if isinstance(column, NumericColumn)
        }
        return cls(schema.columns, schema.encode(frame, threads, quiet=True).dense(), numbers)

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def levels(self) -> Integers:
        """Each column's number of levels, which is also its code for a missing cell."""
        return np.array([column.n_values for column in self.columns], np.int64)

    def select(self, indices: Sequence[int]) -> Self:
        """Keep some columns."""
        if list(indices) == list(range(len(self))):
            return self
        numbers = {new: self.numbers[old] for new, old in enumerate(indices) if old in self.numbers}
        return type(self)(
            tuple(self.columns[j] for j in indices), self.codes[list(indices)], numbers
        )

    def take(self, rows: Integers) -> Self:
        """Keep some rows."""
        numbers = {index: values[rows] for index, values in self.numbers.items()}
        return type(self)(self.columns, self.codes.take(rows, axis=1), numbers)

    def joined(self, other: Self) -> Self:
        """Add other columns of the same rows."""
        numbers = {len(self) + index: values for index, values in other.numbers.items()}
        codes = np.concatenate([self.codes, other.codes])
        return type(self)(self.columns + other.columns, codes, {**self.numbers, **numbers})

    def split(self, adjust: Iterable[str | int] | str | None) -> tuple[Self, Self]:
        """Part the candidates from the covariates, which are given by name or position."""
        keys = [adjust] if isinstance(adjust, str | Integral) else () if adjust is None else adjust
        chosen = {self._position(key) for key in keys}
        others = [index for index in range(len(self)) if index not in chosen]
        return self.select(others), self.select(sorted(chosen))

    def _position(self, key: object) -> int:
        names = [column.name for column in self.columns]
        if str(key) in names:
            return names.index(str(key))
        if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < len(names):
            return int(key)
        raise InputError(f"adjust names {key!r}, which is not a column of X: {listing(names)}.")


@dataclass(frozen=True)
class Target:
    """Class codes with their `labels`, or else numbers."""

    values: Array
    labels: tuple[str, ...] = ()
    name: str = "y"

    @classmethod
    def read(cls, y: VectorLike, n_rows: int, name: str, *, is_number: bool = False) -> Self:
        """Read y as numbers if told to, or if it looks like a quantity."""
        require(y is not None, "y is required: a class or a number for each row of X.")
        raw = read_target(y, n_rows)
        if not isinstance(raw, Labels):
            return cls(raw.values.astype(np.float64), name=name)
        classes = raw.met()
        is_text = any(isinstance(label, str | bool) for label in classes)
        if is_number or (not is_text and is_quantity(as_numbers(raw, name).values)):
            return cls(as_numbers(raw, name).values, name=name)
        require(
            len(classes) <= MAX_CLASSES,
            f"{name!r} has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "Group the rare ones, or test one class against the rest.",
        )
        return cls(class_codes(raw, merge_classes(classes)), tuple(map(str, classes)), name)

    def take(self, rows: Integers) -> Self:
        """Keep some rows, and the classes that they have."""
        if not self.labels:
            return replace(self, values=self.values[rows])
        met, codes = np.unique(self.values[rows], return_inverse=True)
        return replace(self, values=codes, labels=tuple(self.labels[code] for code in met))


@dataclass(frozen=True)
class Study:
    """Rows with every covariate and a positive weight; candidates with a few levels, all met."""

    candidates: Columns
    covariates: Columns
    target: Target
    weights: Floats

    @classmethod
    def of(
        cls,
        candidates: Columns,
        covariates: Columns,
        target: Target,
        weights: Floats | None,
        *,
        order: int,
    ) -> Self:
        """Leave out the rows and the columns that cannot take part, and say which."""
        study = cls(
            candidates,
            covariates,
            target,
            np.ones(len(target.values)) if weights is None else weights,
        )
        usable = _has_covariates(covariates) & (study.weights > 0)
        require(usable.any(), "No row has a value for every covariate.")
        if not usable.all():
            study = study.take(np.flatnonzero(usable))
        require(
            np.ptp(study.target.values) > 0,
            f"{target.name!r} has only one value, so there is nothing to test.",
        )
        n_contrasts = max(1, len(study.target.labels) - 1)
        most_levels = max(
            int((_MOST_PARAMETERS / n_contrasts) ** (1 / order) + 1e-9),
            3 if order <= _LAST_ORDER_OF_GENOTYPES else 2,
        )
        candidates = _testable(study.candidates, study.weights, most_levels)
        require(
            len(candidates) >= order,
            f"Order {order} needs {order} columns that vary, besides the covariates; "
            f"there are {len(candidates)}.",
        )
        return replace(study, candidates=candidates)

    def take(self, rows: Integers) -> Self:
        """Keep, or repeat, some rows."""
        parts = self.candidates.take(rows), self.covariates.take(rows), self.target.take(rows)
        return type(self)(*parts, self.weights[rows])


def _has_covariates(covariates: Columns) -> Array:
    """Mark the rows that have every covariate, and refuse covariates that cannot be fitted."""
    for index, column in enumerate(covariates.columns):
        require(
            column.n_values <= MAX_COVARIATE_LEVELS and not getattr(column, "pooled", False),
            f"The covariate {column.name!r} has too many categories; the limit is "
            f"{MAX_COVARIATE_LEVELS}.",
        )
        require(
            not np.isinf(covariates.numbers.get(index, 0)).any(),
            f"The covariate {column.name!r} holds infinity. Correct it, or make it missing.",
        )
    missing = covariates.codes >= covariates.levels[:, None]
    if n_rows := int(missing.any(axis=0).sum()):
        names = (repr(covariates.columns[j].name) for j in np.flatnonzero(missing.any(axis=1)))
        warn(f"Skipped {n_rows:,} row{'s' * (n_rows > 1)} with no value for {listing(names)}.")
    return np.asarray(~missing.any(axis=0))


def _testable(table: Columns, weights: Floats, most_levels: int) -> Columns:
    """Keep each column's commonest levels, and the columns that then still vary.

    Rarer levels become missing. Were they pooled, the main effects within the pool would be left
    out of the null model, and could pass for an interaction.
    """
    head = table.codes[:, :_FIRST_ROWS]
    levels = range(min(most_levels, table.levels.max(initial=0)))
    n_seen = sum((head == level).any(axis=1) & (level < table.levels) for level in levels)
    columns, codes = list(table.columns), table.codes
    trimmed, left_out = [], {index for index, n in enumerate(table.levels) if n < 2}
    for index in np.flatnonzero(n_seen != table.levels).tolist():
        column = columns[index]
        totals = np.bincount(codes[index], weights, column.n_values + 1)[:-1]
        n_met = np.count_nonzero(totals)
        kept = np.sort(np.argsort(-totals, kind="stable")[: min(n_met, most_levels)])
        if n_met < 2 or 2 * totals[kept].sum() < totals.sum():
            left_out.add(index)
        elif len(kept) < column.n_values:
            if len(kept) < n_met:
                trimmed.append(repr(column.name))
            recoded = np.full(column.n_values + 1, len(kept), codes.dtype)
            recoded[kept] = np.arange(len(kept))
            codes = codes.copy() if codes is table.codes else codes
            codes[index] = recoded[codes[index]]
            columns[index] = CategoricalColumn(column.name, tuple(map(column.label, kept)))
    if trimmed:
        warn(
            f"Only the {most_levels} commonest values of {listing(trimmed)} are tested; "
            "the others count as missing."
        )
    if left_out:
        names = (repr(columns[index].name) for index in sorted(left_out))
        warn(f"Left out {listing(names)}: constant, or with mostly rare values.")
    tidy = Columns(tuple(columns), codes, table.numbers)
    tidy = tidy.select([index for index in range(len(table)) if index not in left_out])
    return replace(tidy, codes=tidy.codes.astype(np.uint8, copy=False))
