"""The counting models as parts of a predictor: counts, and every setting that scores from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from interplay.ande.counts.moments import read_numbers
from interplay.ande.counts.tally import Tally
from interplay.ande.extensions.information import SetInformation, conditional_information
from interplay.ande.extensions.selection import Selection
from interplay.ande.scoring.estimates import Estimates, Smoothing
from interplay.ande.scoring.gaussian import GaussianChildren
from interplay.ande.scoring.scorer import Scorer, Weigher
from interplay.ande.scoring.subsumption import Subsumptions
from interplay.encoding.frame import Frame
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats, Integers
from interplay.runtime.errors import check_choice, check_integer, check_number, require
from interplay.runtime.records import Record
from interplay.runtime.threads import run_tasks, spans


@dataclass(frozen=True, eq=False)
class CountsPart(Record):
    """Scores are the log-probabilities that smoothed counts give, each row up to a constant."""

    tally: Tally
    smoothing: Smoothing

    @property
    def scorer(self) -> Scorer:
        """Scores rows from any thread."""
        raise NotImplementedError

    def read(self, frame: Frame, rows: Rows) -> Rows:
        """Add the numbers of the Gaussian children, if there are any."""
        if self.tally.moments is None:
            return rows
        return replace(rows, numbers=read_numbers(frame, self.tally.schema))

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give the (rows, classes) scores."""
        return self.scorer.log_scores(rows, threads)

    def check_against(self, schema: Schema) -> None:
        """Refuse counts that were made under another schema."""
        require(self.tally.schema == schema, "The counts do not fit the schema.")


@dataclass(frozen=True, eq=False)
class Averaged(CountsPart):
    """AnDE. The settings are those of `AnDEClassifier`.

    The `selection`, and the parent sets' `log_weights`, were fitted on rows.
    """

    n: int
    combine: str
    weighting: str | None
    subsumption: float | None
    selection: Selection | None = None
    log_weights: Floats | None = None

    @cached_property
    def scorer(self) -> Scorer:
        """Scores rows from any thread."""
        moments, selection, encoder = self.tally.moments, self.selection, self.tally.schema.encoder
        in_use = np.ones(len(encoder.columns), bool) if selection is None else selection.children
        are_children = True if moments is None else ~encoder.is_binned
        estimates = Estimates(
            self.tally.counts, encoder.n_values, self.smoothing, in_use, are_children
        )
        numeric = np.flatnonzero(encoder.is_binned)
        return Scorer(
            estimates,
            min(self.n, estimates.structure.order),
            None if selection is None else selection.parents,
            self._weigher(estimates),
            self.combine == "posterior",
            None if self.subsumption is None else Subsumptions(estimates, self.subsumption),
            None if moments is None else GaussianChildren(moments, estimates, numeric, in_use),
        )

    def check(self) -> None:
        """Refuse settings, a selection or weights that no fit could have produced."""
        check_integer("n", self.n, 0)
        check_choice("combine", self.combine, ("joint", "posterior"))
        check_choice("weighting", self.weighting, (None, "mutual_info", "maplmg"))
        check_number("subsumption", self.subsumption, zero=True, optional=True)
        structure, weights = self.tally.structure, self.log_weights
        if self.selection is not None:
            masks = self.selection.parents, self.selection.children
            fits = all(mask.shape == (structure.n_columns,) for mask in masks)
            require(fits, "The selection does not fit the columns.")
        if weights is not None:
            fits = weights.shape == (len(structure.sets),) and weights.dtype == float
            require(fits and np.isfinite(weights).all(), "The weights do not fit the parent sets.")

    def _weigher(self, estimates: Estimates) -> Weigher | None:
        if self.weighting == "mutual_info":
            return SetInformation(estimates)
        log_weights = self.log_weights
        if self.weighting is None or log_weights is None:
            return None
        return lambda sets, rows: log_weights[sets, None]


@dataclass(frozen=True, eq=False)
class TreeAugmented(CountsPart):
    """TAN. The tree is read from the counts of pairs."""

    @cached_property
    def scorer(self) -> Scorer:
        """Holds the estimates, and gives the terms of naive Bayes."""
        n_values = self.tally.schema.encoder.n_values
        return Scorer(Estimates(self.tally.counts, n_values, self.smoothing), order=1)

    @cached_property
    def parents(self) -> Integers:
        """Each column's parent; -1 for the root and for columns that do not vary."""
        estimates = self.scorer.estimates
        return _spanning_tree(conditional_information(estimates), estimates.children)

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give the (rows, classes) scores."""
        estimates, parents = self.scorer.estimates, self.parents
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
        return np.concatenate(run_tasks(score, blocks, threads))

    def check(self) -> None:
        """Refuse counts that lack some pair, or have Gaussian sums."""
        structure = self.tally.structure
        fits = structure.top_sets.shape == (structure.n_columns, 1) and self.tally.moments is None
        require(fits, "The counts are not those of a TAN.")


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
