"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997)."""

from dataclasses import replace

import numpy as np

from interplay.ande.base import CountingClassifier
from interplay.ande.counts.layout import Demand
from interplay.ande.counts.structure import Structure
from interplay.ande.extensions.information import conditional_information
from interplay.ande.scoring.estimates import Estimates
from interplay.ande.scoring.scorer import Scorer, probabilities
from interplay.encoding.inference import Categorical
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats, Integers, TableLike
from interplay.runtime.errors import check_choice, require
from interplay.runtime.threads import run_tasks, spans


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
        return self._tree()[1].copy()

    def predict_proba(self, X: TableLike) -> Floats:
        """Give each row's class probabilities."""
        return probabilities(self._log_scores(self._read_rows(X)))

    def _scorer(self) -> Scorer:
        return Scorer(self._tree()[0], order=1)

    def _log_scores(self, rows: Rows) -> Floats:
        estimates, parents = self._tree()
        families = [(p, np.flatnonzero(parents == p)) for p in np.unique(parents[parents >= 0])]

        def score(block: slice) -> Floats:
            part = rows.take(block).densified()
            terms = estimates.terms(np.array([0]), np.arange(len(parents)), part)[0]
            for parent, children in families:
                given = estimates.terms(np.array([1 + parent]), children, part)[0]
                is_known = np.isfinite(given[0, :, :1])
                terms[1 + children] = np.where(is_known, given[1:], terms[1 + children])
            return np.asarray(terms.sum(axis=0)[:, : estimates.n_classes])

        blocks = spans(len(rows), 2**19 // (len(parents) * estimates.lanes) + 1)
        return np.concatenate(run_tasks(score, blocks, self._threads))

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

    def _tree(self) -> tuple[Estimates, Integers]:
        smoothing = self._smoothing(min_parent_count=0)
        if smoothing not in self._cache:
            self._check_settings()
            estimates = Estimates(self._tally.counts, self.schema_.encoder.n_values, smoothing)
            parents = _spanning_tree(conditional_information(estimates), estimates.children)
            self._cache[smoothing] = estimates, parents
        tree: tuple[Estimates, Integers] = self._cache[smoothing]
        return tree

    def _check_state(self) -> None:
        super()._check_state()
        shape = self._tally.structure.top_sets.shape
        require(shape == (self.n_features_in_, 1), "The counts are not those of a TAN.")


def _spanning_tree(weights: Floats, nodes: Integers) -> Integers:
    """Grow a maximum spanning tree from the first node (Prim), giving each node's parent."""
    weights = weights.round(12)  # Rounding must not break ties.
    parents, best = np.full(len(weights), -1), np.full(len(weights), -np.inf)
    joined, outside = nodes[:1], nodes[1:]
    while len(outside):
        closer = outside[weights[joined[0], outside] > best[outside]]
        parents[closer], best[closer] = joined[0], weights[joined[0], closer]
        joined = outside[[best[outside].argmax()]]
        outside = outside[outside != joined[0]]
    return parents
