"""Mutual information, read from the counts."""

import numpy as np
from scipy.special import xlogy

from interplay.ande.counts.tables import Counts
from interplay.ande.scoring.estimates import Estimates
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Array, Floats, Integers

_NEGLIGIBLE = 1e-6  # Cells rarer than this are left out of a set's information, as in Weka.
_LEAST_WEIGHT = 1e-12


def rank_columns(counts: Counts, limits: Integers) -> Integers:
    """Order the columns by their information about the class; codes from `limits` are missing."""
    return _rank_tables(counts, counts.layout.structure.tables_of_width(1), limits)


def rank_sets(estimates: Estimates, sets: Integers) -> Integers:
    """Give the positions of ascending parent sets in order of their information about the class."""
    return _rank_tables(estimates.counts, estimates.structure.own_tables[sets], estimates.n_codes)


def _rank_tables(counts: Counts, tables: Integers, limits: Integers) -> Integers:
    """Rank best first. A table pays for its parameters (Akaike), or identifiers would lead."""
    k, limits = counts.layout.n_classes, np.append(limits, 1)
    merit = np.full(len(tables), -np.inf)
    n_classes = np.count_nonzero(counts.class_totals)
    for cells in counts.cells(tables):
        is_known = (cells.codes < limits[counts.layout.structure.tables[cells.tables].T]).all(
            axis=0
        )
        owners, weights = np.searchsorted(tables, cells.tables[is_known]), cells.counts[is_known]
        is_first = cells.is_first[is_known]
        by_class = owners * k + cells.classes[is_known]
        gain = _information(owners, np.cumsum(is_first), by_class, owners, weights)
        n_seen = np.bincount(owners, is_first)
        varied = np.flatnonzero(n_seen > 1)
        merit[varied] = (gain - (n_seen - 1) * (n_classes - 1))[varied]
    return np.argsort(-merit.astype(np.float32), kind="stable")  # Rounding must not break ties.


def conditional_information(estimates: Estimates) -> Floats:
    """Give I(X_i; X_j | Y) for every pair of columns, over the rows where both are known."""
    counts, structure, k = estimates.counts, estimates.structure, estimates.n_classes
    matrix = np.zeros((structure.n_columns,) * 2)
    for cells in counts.cells(structure.tables_of_width(2)):
        limits = estimates.n_values[structure.tables[cells.tables, -2:].T]
        is_known = (cells.codes[-2:] < limits).all(axis=0)
        tables, pairs = np.unique(cells.tables[is_known], return_inverse=True)
        strata, weights = pairs * k + cells.classes[is_known], cells.counts[is_known]
        first, second = strata * counts.layout.sizes.max() + cells.codes[-2:, is_known]
        information = _information(pairs, first, second, strata, weights)
        matrix[tuple(structure.tables[tables, -2:].T)] = information / np.bincount(pairs, weights)
    return matrix + matrix.T


def _information(
    owners: Integers, first: Integers, second: Integers, strata: Integers, weights: Floats
) -> Array:
    """Sum N log(N N(stratum) / (N(first) N(second))) over each owner's cells."""

    def totals(groups: Integers) -> Array:
        inverse = np.unique(groups, return_inverse=True)[1]
        return np.bincount(inverse, weights)[inverse]

    ratio = weights * totals(strata) / (totals(first) * totals(second))
    return np.bincount(owners, weights * np.log(ratio))


class SetInformation:
    """I(X_s; Y) for each parent set, from m-estimates. Called as a weigher, it gives logarithms."""

    def __init__(self, estimates: Estimates) -> None:
        self._estimates = estimates
        self._values: dict[int, float] = {}

    def of(self, sets: Integers) -> Floats:
        """Give the information of some sets."""
        for parent_set in sets.tolist():
            if parent_set not in self._values:
                counts = self._known_cells(parent_set)[1]
                rest, by_context = self._terms(parent_set, counts, np.zeros(counts.shape[1]))
                self._values[parent_set] = max(rest + by_context.sum(), _LEAST_WEIGHT)
        return np.array([self._values[parent_set] for parent_set in sets.tolist()])

    def __call__(self, sets: Integers, rows: Rows) -> Floats:
        """Give log weights; a held-out row gets those of the counts without it."""
        if rows.removed is None:
            return np.log(self.of(sets))[:, None]
        removals = np.zeros((len(rows), self._estimates.n_classes))
        removals[np.arange(len(rows)), rows.classes] = rows.removed
        kinds, kind_of_row = np.unique(removals, axis=0, return_inverse=True)
        groups = [np.flatnonzero(kind_of_row == kind) for kind in range(len(kinds))]
        values = np.zeros((len(sets), len(rows)))
        for index, parent_set in enumerate(sets):
            contexts, counts = self._known_cells(parent_set)
            parents = self._estimates.structure.sets[parent_set]
            own = self._index(parent_set, rows.codes.dense(parents[parents >= 0]))
            # A row whose context is not found has a missing parent, so its weight is never used.
            places = np.minimum(np.searchsorted(contexts, own), len(contexts) - 1)
            for removed, group in zip(kinds, groups if len(contexts) else [], strict=False):
                rest, kept = self._terms(parent_set, counts, removed)
                lessened = self._terms(parent_set, (counts - removed).clip(0), removed)[1]
                values[index, group] = rest + kept.sum() + (lessened - kept)[places[group]]
        return np.asarray(np.log(values.clip(_LEAST_WEIGHT)))

    def _known_cells(self, parent_set: int) -> tuple[Integers, Floats]:
        """Give the occupied contexts without a missing parent, and their class counts."""
        estimates, parents = self._estimates, self._estimates.structure.sets[parent_set]
        parents = parents[parents >= 0]
        codes, counts = estimates.counts.occupied(estimates.structure.own_tables[parent_set])
        codes = codes[len(codes) - len(parents) :]
        is_known = (codes < estimates.n_values[parents, None]).all(axis=0)
        return self._index(parent_set, codes[:, is_known]), counts[is_known]

    def _index(self, parent_set: int, codes: Array) -> Integers:
        parents = self._estimates.structure.sets[parent_set]
        contexts = np.zeros(codes.shape[1], np.int64)
        for size, values in zip(
            self._estimates.n_values[parents[parents >= 0]], codes, strict=True
        ):
            contexts = contexts * size + values
        return contexts

    def _terms(self, parent_set: int, counts: Floats, removed: Floats) -> tuple[float, Floats]:
        """Give the information in all empty contexts together, and in each occupied one."""
        estimates, m, k = self._estimates, self._estimates.smoothing.m, len(removed)
        n_contexts, classes = (
            estimates.n_contexts[parent_set],
            estimates.counts.class_totals - removed,
        )
        known = estimates.model.known[parent_set] - removed.sum()
        # Weka's conventions are kept so that its results are reproduced: a single parent's
        # marginal is taken over all rows, even those in which it is missing.
        marginal_rows = classes.sum() if estimates.structure.set_sizes[parent_set] == 1 else known
        counts = np.vstack([counts, np.zeros(k)])
        joint = (counts + m / (k * n_contexts)) / (max(known, 0) + m)
        marginal = (counts.sum(axis=1) + m / n_contexts) / (max(marginal_rows, 0) + m)
        independent = np.outer(marginal, (classes + m / k) / (classes.sum() + m))
        counted = (joint >= _NEGLIGIBLE) & (independent >= _NEGLIGIBLE)
        terms = (xlogy(joint, joint / independent) * counted).sum(axis=1)
        return terms[-1] * (n_contexts - len(counts) + 1), terms[:-1]
