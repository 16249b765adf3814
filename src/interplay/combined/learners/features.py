"""The features that the trees may split."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from interplay.combined.constraints import Constraints
from interplay.combined.learners.statistics import TargetStatistic
from interplay.combined.learners.tree_kernels import FeatureTable
from interplay.combined.parts.derived import BinnedFormula, Cross, Derived
from interplay.combined.parts.trees import Trees
from interplay.combined.sample import Sample
from interplay.encoding.columns import Column
from interplay.encoding.recoding import Recoding
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.losses import Point
from interplay.runtime.arrays import Array, Booleans, Floats, Integers

MAX_COLUMNS = 400
_MAX_BINS = 255
_MANY_VALUES = 8  # From here on, a categorical column is also seen as a target statistic,
_VERY_MANY_VALUES = 32  # and from here on as the logarithm of its values' counts too.
_MAX_CATEGORIES, _COMMONEST = 128, 16  # Of more values than the first, the second get own splits.
_MAIN_OUTPUTS = 3
_LARGEST_RESIDUAL = 4.0  # In root mean squares, when features are tried on a number.
_PAIR_LEVELS, _PAIR_CATEGORIES = 128, 32


@dataclass(frozen=True)
class Feature:
    """One way to see a column, or two.

    Attributes
    ----------
    form
        What the fitted trees keep: a bin for each code of the `column`, or a derived feature.
    statistic
        For a target statistic, what gives the training rows bins that do not know their targets.
    """

    column: int
    form: Array | Derived
    is_ordered: bool = True
    direction: int = 0
    statistic: TargetStatistic | None = None

    def bins(self, rows: Rows, schema: Schema) -> Array:
        """Give each row's bin."""
        if isinstance(self.form, np.ndarray):
            return self.form.astype(np.uint8).take(self.keys(rows))
        return self.form.bins(rows, schema)

    def keys(self, rows: Rows) -> Integers:
        """Give each row's code, or its place among the pairs of a cross."""
        if isinstance(self.form, Cross):
            return self.form.places(rows)
        return np.asarray(rows.codes.dense(np.array([self.column]))[0])

    @property
    def n_keys(self) -> int:
        """The number of keys that rows could have."""
        assert not isinstance(self.form, BinnedFormula)
        return len(self.form.keys) + 1 if isinstance(self.form, Cross) else len(self.form)

    @property
    def n_bins(self) -> int:
        """The number of bins that rows could have, and at least two."""
        if isinstance(self.form, np.ndarray):
            return max(1, int(self.form.max())) + 1
        return max(2, len(self.form.shares))


@dataclass(frozen=True)
class Features:
    """Features, and their (features, rows) bins for a sample."""

    sample: Sample
    features: tuple[Feature, ...]
    bins: Array
    are_paired: Booleans

    @classmethod
    def of_columns(cls, sample: Sample, constraints: Constraints) -> Self:
        """View each column that varies, or the most telling ones of a very wide table."""
        n_columns = len(sample.schema.columns) if constraints.max_order else 0
        empty = cls(
            sample, (), np.zeros((0, len(sample)), np.uint8), np.zeros((n_columns,) * 2, bool)
        )
        columns = _telling_columns(sample).tolist()
        return empty.plus(
            [f for j in columns for f in _views(sample, j, int(constraints.directions[j]))]
        )

    @property
    def columns(self) -> list[int]:
        """The columns that have a feature."""
        return list(dict.fromkeys(feature.column for feature in self.features))

    def coarse(self) -> Self:
        """Bound the levels of each column, and so the size of a pair's table."""
        schema, kept, seen = self.sample.schema, [], set()
        for feature in self.features:
            column, form = schema.columns[feature.column], feature.form
            assert isinstance(form, np.ndarray)
            most = _PAIR_LEVELS if column.ordered else _PAIR_CATEGORIES
            if column.n_values <= most or (column.ordered and not feature.is_ordered):
                kept.append(feature)
            elif column.ordered:
                kept.append(replace(feature, form=form * _PAIR_LEVELS // (form.max() + 1)))
            elif feature.statistic and feature.column not in seen:
                kept.append(feature)
                seen.add(feature.column)
        return self.only(kept)

    def only(self, features: Iterable[Feature]) -> Self:
        """Put some features in place of these."""
        return replace(self, features=(), bins=self.bins[:0]).plus(features)

    def plus(self, features: Iterable[Feature]) -> Self:
        """Add some features."""
        more = list(features)
        bins = [feature.bins(self.sample.rows, self.sample.schema) for feature in more]
        return replace(self, features=(*self.features, *more), bins=np.vstack([self.bins, *bins]))

    def table(self, trains: Integers, held: Integers, rng: np.random.Generator) -> FeatureTable:
        """Lay out the bins for one run of boosting, with its training rows first."""
        bins = self.bins.take(np.append(trains, held), axis=1)
        for own, feature in zip(bins, self.features, strict=True):
            if feature.statistic:
                own[:] = feature.statistic.held_out_bins(trains, held, rng)
        n_bins = bins.max(axis=1).astype(np.int64).clip(1) + 1
        return self.empty_table()._replace(bins=bins, n_bins=n_bins)

    def empty_table(self) -> FeatureTable:
        """Give a table of no rows, with room for the bins of any."""
        return FeatureTable(
            np.empty((len(self.features), 0), np.uint8),
            n_bins=np.array([feature.n_bins for feature in self.features], np.int64),
            is_ordered=np.array([feature.is_ordered for feature in self.features], bool),
            directions=np.array([feature.direction for feature in self.features], np.int64),
            columns=np.array([feature.column for feature in self.features], np.int64),
            are_paired=self.are_paired,
        )

    def trees(self, splits: Integers, cuts: Integers, values: Array) -> Trees:
        """Make the fitted part, with only those features that it splits."""
        is_derived = [not isinstance(feature.form, np.ndarray) for feature in self.features]
        used = sorted(np.unique(splits).tolist(), key=is_derived.__getitem__)
        places = np.zeros(len(self.features), np.int32)
        places[used] = np.arange(len(used))
        kept = [self.features[index] for index in used]
        return Trees(
            Recoding.of((f.column, f.form) for f in kept if isinstance(f.form, np.ndarray)),
            np.array([feature.is_ordered for feature in kept], bool),
            places[splits],
            cuts,
            values,
            tuple(f.form for f in kept if not isinstance(f.form, np.ndarray)),
        )


def main_outputs(sample: Sample) -> list[int]:
    """List the outputs for which features are made: all, or those of the commonest classes."""
    return list(np.argsort(-sample.base_scores, kind="stable")[:_MAIN_OUTPUTS].tolist())


def standardised(point: Point, sample: Sample, n_rows: int) -> tuple[Array, Array]:
    """Give the main outputs' first residuals and Hessians, scaled so that chance gains about 1."""
    outputs = main_outputs(sample)
    residual, hessian = point.residual[outputs, :n_rows], point.hessian[outputs, :n_rows]
    if not sample.schema.classes:
        bound = _LARGEST_RESIDUAL * np.sqrt(np.mean(residual**2))
        residual = residual.clip(-bound, bound)
    residual = residual / (np.sqrt((residual**2).sum() / hessian.sum()) + 1e-30)
    return np.ascontiguousarray(residual, np.float32), np.ascontiguousarray(hessian, np.float32)


def bin_shares(bins: Array, sample: Sample, n_bins: int) -> Floats:
    """Give each bin's share of the sample."""
    totals = np.bincount(bins, sample.rows.weights, n_bins)
    return np.asarray(totals / totals.sum())


def _telling_columns(sample: Sample) -> Integers:
    """List the columns that vary. Of too many, keep those whose codes best foretell the target."""
    first_code, loss = sample.schema.encoder.first_code, sample.loss
    varied = np.flatnonzero(np.add.reduceat(sample.shares > 0, first_code[:-1]) > 1)
    if len(varied) <= MAX_COLUMNS:
        return varied
    point = loss.at(np.repeat(sample.base_scores[:, None], len(sample), axis=1))
    indicators = sample.rows.codes.indicators(first_code)
    # The products of different rows' residuals that share a code; by chance they add up to zero.
    products = ((point.residual @ indicators) ** 2).sum(axis=0)
    products -= (point.residual**2).sum(axis=0) @ abs(indicators)
    gains = np.add.reduceat(products / (sample.shares * loss.total_weight + 5), first_code[:-1])
    return np.sort(varied[np.argsort(-gains[varied], kind="stable")[:MAX_COLUMNS]])


def _views(sample: Sample, index: int, direction: int) -> Iterator[Feature]:
    """An ordered column puts a missing cell in its median bin, and has a twin that flags it."""
    column, shares = sample.schema.columns[index], sample.schema.part_of(sample.shares, index)
    if column.ordered:
        if column.n_values > 1:
            yield Feature(index, _by_value(column, shares), direction=direction)
        if shares[-1]:
            yield Feature(index, np.arange(len(shares)) == column.n_values, is_ordered=False)
        return
    n_seen = int(np.count_nonzero(shares))
    yield Feature(index, _by_frequency(column, shares, n_seen), is_ordered=False)
    if n_seen >= _MANY_VALUES:
        codes = sample.rows.codes.dense(np.array([index]))[0]
        for output in main_outputs(sample):
            statistic = TargetStatistic.of(sample, output, codes, len(shares))
            yield Feature(index, statistic.key_bins[:-1], statistic=statistic)
    if n_seen >= _VERY_MANY_VALUES:
        counts = (shares * len(sample)).clip(1)
        yield Feature(index, np.round(3 * np.log2(counts)))


def _by_frequency(column: Column, shares: Floats, n_seen: int) -> Array:
    labels = [column.label(code) for code in range(len(shares))]  # Ties must not follow the file.
    ranks = np.argsort(np.lexsort((np.array(labels), -shares.round(12))))
    return ranks.clip(max=n_seen if n_seen < _MAX_CATEGORIES else _COMMONEST)


def _by_value(column: Column, shares: Floats) -> Array:
    n_values, order = column.n_values, column.ascending
    median = np.searchsorted(np.cumsum(shares[order]), shares[order].sum() / 2)
    return np.asarray(np.append(np.argsort(order), median) * min(n_values, _MAX_BINS) // n_values)
