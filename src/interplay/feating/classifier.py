"""Feating: feature-subspace aggregating (Ting, Wells, Tan, Teng and Webb, 2011)."""

import math
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.special import xlogy
from sklearn.base import MetaEstimatorMixin
from sklearn.utils.validation import has_fit_parameter

from interplay.base.estimator import TableClassifier, atomic
from interplay.base.profile import Monitor, Profile
from interplay.encoding.columns import NumericColumn
from interplay.encoding.cuts import Binning
from interplay.encoding.frame import take_rows
from interplay.encoding.inference import Categorical
from interplay.encoding.leaks import warn_of_leaks
from interplay.encoding.targets import class_codes
from interplay.feating.leaf_inputs import LeafInputs
from interplay.runtime.arrays import Array, Floats, Integers, TableLike, VectorLike
from interplay.runtime.errors import check_integer, require
from interplay.runtime.threads import run_tasks

MAX_TREES = 100_000
_MIN_LEAF_WEIGHT = 4
_CANDIDATE_CUTS = Binning("quantile", max_bins=1024)


@dataclass(frozen=True)
class Split:
    """A test on one column: by category, or at a `cut` between bins. Missing has its own branch."""

    column: int
    missing_code: int
    cut: int | None

    def branches(self, codes: Array) -> Integers:
        """Give the branch of each code of the column."""
        if self.cut is None:
            return codes.astype(int)
        return np.where(codes == self.missing_code, 2, codes > self.cut)


@dataclass(frozen=True)
class Node:
    """Predicts by its children, by its own model, or else its majority class."""

    majority: int
    model: Any = None
    split: Split | None = None
    children: dict[int, "Node"] = field(default_factory=dict)


class FeatingClassifier(MetaEstimatorMixin, TableClassifier):
    """Let local models vote: a tree for each subset of `level` columns, with models as leaves.

    A tree splits on its columns in order of information gain, a numeric one at its best cut.
    Unlike bagging, this improves stable learners such as support vector machines.

    Parameters
    ----------
    estimator : classifier
        Cloned for each leaf that has at least 4 rows and more than one class. Text reaches it
        one-hot encoded, unless it is one of interplay's or a pipeline given a data frame.
    level : int
        Columns per tree.
    categorical, n_jobs
        As for `AnDEClassifier`.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, [0, 1, 1, 0] * 5
    >>> FeatingClassifier(LogisticRegression()).fit(X, y).score(X, y)
    1.0
    """

    _stored = ()  # Its leaves are foreign estimators, which only a pickle can hold.

    def __init__(
        self,
        estimator: Any,
        *,
        level: int = 1,
        categorical: Categorical = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.level = level
        self.categorical = categorical
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None) -> Self:
        """Grow the trees and fit their leaves."""
        check_integer("level", self.level, 1)
        require(hasattr(self.estimator, "fit"), f"{self.estimator!r} is not an estimator.")
        examples = self._read_training(X, y, sample_weight)
        labels, frame = examples.labels(), examples.frame
        self.schema_ = schema = self._learn_schema(examples, _CANDIDATE_CUTS)
        weights = np.ones(frame.shape[0]) if examples.weights is None else examples.weights
        self._inputs = LeafInputs.of(self.estimator, schema, frame, weights)
        if sample_weight is not None and frame.names and len(weights) < len(sample_weight):
            X = take_rows(X, np.flatnonzero(sample_weight))
        encoded = schema.encode(frame)
        codes, shares = encoded.dense(), schema.shares(encoded, weights)
        self._watch = Monitor(schema, shares, Profile.of(schema, frame, weights))
        warn_of_leaks(examples)
        prepared = self._inputs.prepare(X, frame, codes)
        grower = _Grower(
            self._inputs, prepared, codes, class_codes(labels, schema.classes), weights
        )
        self._trees = run_tasks(grower.grow, grower.subsets(self.level), self._threads)
        return self

    @property
    def _monitor(self) -> Monitor:
        return self._watch if "_watch" in vars(self) else super()._monitor

    def predict_proba(self, X: TableLike) -> Floats:
        """Give each class's share of the trees' votes."""
        frame = self._read_frame(X)
        encoded = self.schema_.encode(frame)
        if "_watch" in vars(self):
            self._watch.warn_of_drift(frame, encoded)
        codes, everyone = encoded.dense(), np.arange(frame.shape[0])
        prepared = self._inputs.prepare(X, frame, codes)

        def vote(node: Node, rows: Integers) -> Integers:
            if node.model is not None:
                return np.asarray(node.model.predict(take_rows(prepared, rows)), int)
            votes = np.full(len(rows), node.majority)
            if node.split is not None:
                for branch, members in _groups(node.split.branches(codes[node.split.column, rows])):
                    if branch in node.children:
                        votes[members] = vote(node.children[branch], rows[members])
            return votes

        totals = np.zeros((len(everyone), len(self.schema_.classes)))
        for tree in self._trees:
            totals[everyone, vote(tree, everyone)] += 1
        return totals / len(self._trees)


@dataclass(frozen=True, eq=False)
class _Grower:
    inputs: LeafInputs
    prepared: Any
    codes: Array
    classes: Integers
    weights: Floats

    def subsets(self, level: int) -> list[tuple[int, ...]]:
        """List each tree's columns, most informative first. A constant column gets no tree."""
        everyone = np.arange(len(self.classes))
        varied = [j for j, column in enumerate(self.inputs.schema.columns) if column.n_values > 1]
        ranked = sorted(varied, key=lambda column: self._best_split(column, everyone)[0])
        level = min(level, len(ranked))
        n_trees = math.comb(len(ranked), level)
        require(
            n_trees <= MAX_TREES, f"level={level} needs {n_trees:,} trees; at most {MAX_TREES:,}."
        )
        return list(combinations(ranked, level))

    def grow(self, columns: tuple[int, ...], rows: Integers | None = None) -> Node:
        """Split on each column in turn, then fit the leaves."""
        rows = np.arange(len(self.classes)) if rows is None else rows
        totals = np.bincount(self.classes[rows], self.weights[rows])
        majority = int(totals.argmax())
        if totals.sum() < _MIN_LEAF_WEIGHT or np.count_nonzero(totals) == 1:
            return Node(majority)
        if not columns:
            return Node(majority, self._fit_leaf(rows))
        split = self._best_split(columns[0], rows)[1]
        groups = _groups(split.branches(self.codes[split.column, rows]))
        children = {branch: self.grow(columns[1:], rows[members]) for branch, members in groups}
        return Node(majority, None, split, children)

    def _best_split(self, index: int, rows: Integers) -> tuple[float, Split]:
        """Give the class entropy left after the column's best split, and that split."""
        column, k = self.inputs.schema.columns[index], len(self.inputs.schema.classes)
        cells = self.codes[index, rows].astype(int) * k + self.classes[rows]
        table = np.bincount(cells, self.weights[rows], (column.n_values + 1) * k).reshape(-1, k)
        if not isinstance(column, NumericColumn):
            return _entropy(table).sum().round(9), Split(index, column.n_values, None)
        below = np.cumsum(table[:-1], axis=0)
        left = np.round(
            np.add(_entropy(below), _entropy(below[-1] - below)) + _entropy(table[-1:]), 9
        )
        best = np.flatnonzero(left == left.min())
        # Empty bins tie; the cut goes in the middle of that gap.
        gap = best[below[best].sum(axis=1) == below[best[0]].sum()]
        return left.min(), Split(index, column.n_values, int(gap[len(gap) // 2]))

    def _fit_leaf(self, rows: Integers) -> Any:
        model, weights, options = self.inputs.new_estimator(), self.weights[rows], {}
        if (weights != 1).any() and has_fit_parameter(model, "sample_weight"):
            options["sample_weight"] = weights
        elif (weights != 1).any():
            require((weights % 1 == 0).all(), f"{model!r} takes no weights, so they must be whole.")
            rows = np.repeat(rows, weights.astype(int))
        return model.fit(take_rows(self.prepared, rows), self.classes[rows], **options)


def _entropy(counts: Array) -> Floats:
    """Give each row's total times its entropy."""
    totals = counts.sum(axis=1)
    return np.asarray(xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1))


def _groups(branches: Integers) -> list[tuple[int, Integers]]:
    order = np.argsort(branches, kind="stable")
    found, starts = np.unique(branches[order], return_index=True)
    return list(zip(found.tolist(), np.split(order, starts[1:]), strict=True))
