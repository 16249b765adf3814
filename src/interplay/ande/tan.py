"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997)."""

from dataclasses import replace
from typing import Any

import numpy as np

from interplay.ande.base import CountingClassifier
from interplay.ande.counts.layout import Demand
from interplay.ande.counts.structure import Structure
from interplay.ande.parts import TreeAugmented
from interplay.encoding.inference import Categorical
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats, Integers, TableLike
from interplay.runtime.errors import check_choice


class TANClassifier(CountingClassifier):
    """Naive Bayes in which each column also depends on one other, chosen to form a tree.

    The tree is the maximum spanning tree of I(X_i; X_j | Y), rooted at the first column that
    varies. It is read from the pair counts, so it follows `partial_fit`, `forget` and `merge`.
    A column whose parent is missing in a row depends on the class alone there.

    Parameters
    ----------
    smoothing, m, missing, max_bins, categorical, schema, max_memory, n_jobs
        As for `AnDEClassifier`.
    numeric : {"mdl", "quantile"}
        Bin numbers by entropy or by equal frequency.

    Examples
    --------
    >>> X = [[0, 0, 0], [0, 1, 1], [1, 0, 0], [1, 1, 1]] * 5
    >>> TANClassifier().fit(X, [0, 0, 1, 1] * 5).parents_
    array([-1,  0,  1])
    """

    _part_type = TreeAugmented

    def __init__(
        self,
        *,
        smoothing: str = "m",
        m: float = 1.0,
        missing: str = "skip",
        numeric: str = "mdl",
        max_bins: int | None = None,
        categorical: Categorical = "auto",
        schema: Schema | None = None,
        max_memory: str | int = "2GiB",
        n_jobs: int | None = None,
    ) -> None:
        self.smoothing = smoothing
        self.m = m
        self.missing = missing
        self.numeric = numeric
        self.max_bins = max_bins
        self.categorical = categorical
        self.schema = schema
        self.max_memory = max_memory
        self.n_jobs = n_jobs

    @property
    def parents_(self) -> Integers:
        """Each column's parent in the tree; -1 for the root and for columns that do not vary."""
        return self._tree().parents.copy()

    def predict_proba(self, X: TableLike) -> Floats:
        """Give each row's class probabilities."""
        return self._predict(X)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("numeric", self.numeric, ("mdl", "quantile"))

    def _choose_structure(
        self, schema: Schema, rows: Rows, demand: Demand
    ) -> tuple[Schema, Structure]:
        n_columns = len(schema.columns)
        demand.check_index(n_columns, 1, None)
        structure = Structure.over(n_columns, np.arange(n_columns), 1, None, None)
        return replace(schema, parents=None), structure

    def _scoring(self) -> dict[str, Any]:
        return {"smoothing": self._smoothing(min_parent_count=0)}

    def _tree(self) -> TreeAugmented:
        part = self.predictor_.parts["counts"]
        assert isinstance(part, TreeAugmented)
        return part
