"""The counting models as parts of a predictor: counts, and every setting that scores from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from interplay.ande.counts.moments import read_numbers
from interplay.ande.counts.tally import Tally
from interplay.ande.extensions.information import SetInformation, conditional_information, rank_sets
from interplay.ande.extensions.selection import Selection
from interplay.ande.formulas import CountsFormula
from interplay.ande.scoring.calibration import Calibration
from interplay.ande.scoring.estimates import Estimates, Smoothing
from interplay.ande.scoring.gaussian import GaussianChildren
from interplay.ande.scoring.scorer import COMBINATIONS, Scorer, Weigher
from interplay.ande.scoring.subsumption import Subsumptions
from interplay.encoding.frame import Frame
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells
from interplay.formulas.vectors import Vector
from interplay.runtime.arrays import Floats, Integers
from interplay.runtime.budgets import Deadline
from interplay.runtime.errors import check_choice, check_integer, check_number, require
from interplay.runtime.records import Record
from interplay.runtime.threads import run_tasks, spans

WEIGHTINGS = (None, "mutual_info", "maplmg", "learned")


@dataclass(frozen=True, eq=False)
class CountsPart(Record):
    """Scores are the log-probabilities that smoothed counts give, each row up to a constant."""

    tally: Tally
    smoothing: Smoothing
    reads_numbers: ClassVar[bool] = False  # Gaussian children `read` theirs from an origin.

    @property
    def scorer(self) -> Scorer:
        """Scores rows from any thread."""
        raise NotImplementedError

    @property
    def total_weight(self) -> float | None:
        """The sum of the weights, if the scores are a blend of the scorer's orders."""
        return None

    def read(self, frame: Frame, rows: Rows) -> Rows:
        """Add the numbers of the Gaussian children, if there are any."""
        if self.tally.moments is None:
            return rows
        return replace(rows, numbers=read_numbers(frame, self.tally.schema))

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give the (rows, classes) scores."""
        return self.scorer.log_scores(rows, threads)

    def formula(self, cells: Cells) -> Vector:
        """Give one row's scores as a formula."""
        return CountsFormula(self.scorer, cells.by_code, cells).log_scores()

    def check_against(self, schema: Schema) -> None:
        """Refuse counts that were made under another schema."""
        require(self.tally.schema == schema, "The counts do not fit the schema.")


@dataclass(frozen=True, eq=False)
class Averaged(CountsPart):
    """AnDE. The settings are those of `AnDEClassifier`.

    The `selection`, the parent sets' `log_weights` and the `calibration` were fitted on rows.
    """

    n: int
    combine: str
    weighting: str | None
    subsumption: float | None
    selection: Selection | None = None
    log_weights: Floats | None = None
    calibration: Calibration | None = None

    @property
    def total_weight(self) -> float | None:
        """The sum of the orders' weights, if there is a calibration."""
        return float(self.calibration.order_weights.sum()) if self.calibration else None

    @property
    def is_fitted_on_rows(self) -> bool:
        """Whether it holds anything that does not follow from the counts."""
        return (self.selection or self.calibration) is not None or self.log_weights is not None

    @cached_property
    def scorer(self) -> Scorer:
        """Scores rows from any thread."""
        moments, selection, encoder = self.tally.moments, self.selection, self.tally.schema.encoder
        in_use = np.ones(len(encoder.columns), bool) if selection is None else selection.children
        are_children = True if moments is None else ~encoder.is_binned
        estimates = Estimates(
            self.tally.counts, encoder.n_values, self.smoothing, in_use, are_children
        )
        numeric, least = np.flatnonzero(encoder.is_binned), self.subsumption
        gaussians = GaussianChildren(moments, estimates, numeric, in_use) if moments else None
        return Scorer(
            estimates,
            order=min(self.n, estimates.structure.order),
            are_parents=None if selection is None else selection.parents,
            weigher=self._weigher(estimates),
            combine=self.combine,
            subsumptions=None if least is None else Subsumptions(estimates, least),
            gaussians=gaussians,
        )

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give the (rows, classes) scores."""
        if self.calibration is None:
            return self.scorer.log_scores(rows, threads)
        return self.calibration.scores(self.scorer, rows, threads)

    def staged_scores(
        self, rows: Rows, threads: int, deadline: Deadline | None = None
    ) -> Iterator[Floats]:
        """Give naive Bayes, then the scores as ever more parent sets join, the best first."""
        stages = self.scorer.staged_log_scores(rows, self._ranked_sets, threads, deadline)
        if self.calibration is None:
            return stages
        return self.calibration.staged_scores(self.scorer, rows, stages, threads)

    def formula(self, cells: Cells) -> Vector:
        """Give one row's scores as a formula."""
        if self.calibration is None:
            return super().formula(cells)
        return CountsFormula(self.scorer, cells.by_code, cells).calibrated(self.calibration)

    def check(self) -> None:
        """Refuse settings, a selection or weights that no fit could have produced."""
        check_integer("n", self.n, 0)
        check_choice("combine", self.combine, COMBINATIONS)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_number("subsumption", self.subsumption, zero=True, optional=True)
        structure, weights = self.tally.structure, self.log_weights
        if self.selection is not None:
            masks = self.selection.parents, self.selection.children
            fits = all(mask.shape == (structure.n_columns,) for mask in masks)
            require(fits, "The selection does not fit the columns.")
        if weights is not None:
            fits = weights.shape == (len(structure.sets),) and weights.dtype == float
            require(fits and np.isfinite(weights).all(), "The weights do not fit the parent sets.")
        if self.calibration is not None:
            fits = len(self.calibration.order_weights) <= structure.order + 1
            require(fits, "The calibration does not fit the orders.")

    def _ranked_sets(self) -> Integers:
        """Order the top parent sets by their fitted weight, or else by their information."""
        sets = self.scorer.sets[-1]
        if self.log_weights is not None:
            return sets[np.argsort(-self.log_weights[sets], kind="stable")]
        return sets[rank_sets(self.scorer.estimates, sets)]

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

    def formula(self, cells: Cells) -> Vector:
        """Give one row's scores as a formula."""
        return CountsFormula(self.scorer, cells.by_code, cells).tree_scores(self.parents)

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
