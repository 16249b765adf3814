"""Averaged n-Dependence Estimators (Webb, Boughton, Zheng, Ting and Salem, 2012)."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from interplay.ande.base import CountingClassifier
from interplay.ande.counts.layout import Demand
from interplay.ande.counts.structure import MAX_ORDER, Structure
from interplay.ande.counts.tally import Tally
from interplay.ande.extensions.calibrating import fit_calibration
from interplay.ande.extensions.held_out import HeldOut
from interplay.ande.extensions.information import rank_columns
from interplay.ande.extensions.learned_weights import learn_weights
from interplay.ande.extensions.maplmg import fit_log_weights
from interplay.ande.extensions.selection import select_columns
from interplay.ande.parts import WEIGHTINGS, Averaged
from interplay.ande.scoring.scorer import COMBINATIONS, Scorer, probabilities
from interplay.encoding.dependence.units import find_units
from interplay.encoding.inference import Categorical
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.encoding.targets import Examples
from interplay.runtime.arrays import Floats, TableLike, VectorLike
from interplay.runtime.budgets import Deadline
from interplay.runtime.errors import check_choice, check_integer, check_number, require, warn


class AnDEClassifier(CountingClassifier):
    """Average every model in which all columns depend on the class and on the same n parents.

    Training is one pass of counting, so it can be continued, undone and merged exactly.

    Parameters
    ----------
    n : int
        Parents per model: 0 is naive Bayes, 1 is AODE, 2 is A2DE. Memory and time grow with the
        number of columns to the power n + 1.
    calibrate : bool
        Blend the orders 0 to n with weights fitted to leave-one-out predictions. Without it, the
        probabilities are usually far too sure. The weights stay fixed when the counts change.
    smoothing : {"m", "laplace", "hierarchical"}
        "m" spreads `m` imagined rows evenly over a column's values; "hierarchical" spreads them
        as the estimates with one parent fewer do; "laplace" adds one to every count.
    m : float
        The weight of the imagined rows.
    min_parent_count : float
        A parent set scores a row only if its values occurred this often together. A row with no
        such set falls back to order n - 1.
    missing : {"skip", "value"}
        Leave a missing cell out, or treat it as one more category.
    weighting : {None, "mutual_info", "maplmg", "learned"}
        Weigh the parent sets by their information about the class, or by weights fitted to
        leave-one-out predictions. "learned" also fits how sure their mean should be: it gives
        weighted AnDE, or with ``combine="geometric"``, ALR.
    subsumption : float or None
        Skip a row's value when another of its values, met more often than this, always implied it.
    select : bool
        Keep only the best columns as parents and children, judged by leave-one-out.
    max_parents : int or None
        Only this many columns, the most informative, are parents; all stay children.
    max_parent_sets : int or None
        Average a random sample of this many parent sets.
    combine : {"joint", "posterior", "geometric"}
        Average the joint probabilities, or each set's posterior, or take the joints' geometric
        mean (AnJE).
    numeric : {"mdl", "quantile", "gaussian"}
        Bin numbers by entropy or by equal frequency; or bin them only as parents, and model them
        as Gaussians as children.
    max_bins : int or None
        The most bins a column gets. None means no limit for entropy cuts, and 5 quantiles.
    categorical : "auto", "all", list or dict
        Text and Booleans are always categories. Under "auto", so are numbers that are whole and
        take at most 10 values. A list names, or indexes, all the numeric columns that are; a dict
        such as ``{"zip": True, "stars": False}`` makes exceptions to "auto".
    schema : Schema or None
        Column types, bins and parents to use instead of inferring them. Shards to be merged need
        the same one.
    max_memory : str or int
        The most that the count tables may take. A larger model is refused before it is allocated.
    n_jobs : int or None
        Threads; None is one and -1 is every core.
    random_state : int, RandomState or None
        Seeds the sample of parent sets, and that of rows for whatever is fitted by leave-one-out.

    Attributes
    ----------
    schema_ : Schema
    classes_, class_count_ : ndarray

    Examples
    --------
    >>> X = [["sun", "calm"], ["sun", "wind"], ["rain", "calm"], ["rain", "wind"]] * 5
    >>> y = ["stay", "go", "go", "stay"] * 5
    >>> model = AnDEClassifier().fit(X, y)
    >>> model.predict_proba([["sun", "wind"]]).round(2)
    array([[0.92, 0.08]])
    >>> model.partial_fit([["snow", "calm"]], ["ski"]).classes_
    array(['go', 'ski', 'stay'], dtype='<U4')
    """

    _part_type = Averaged

    def __init__(
        self,
        n: int = 1,
        *,
        calibrate: bool = False,
        smoothing: str = "m",
        m: float = 1.0,
        min_parent_count: float = 1,
        missing: str = "skip",
        weighting: str | None = None,
        subsumption: float | None = None,
        select: bool = False,
        max_parents: int | None = None,
        max_parent_sets: int | None = None,
        combine: str = "joint",
        numeric: str = "mdl",
        max_bins: int | None = None,
        categorical: Categorical = "auto",
        schema: Schema | None = None,
        max_memory: str | int = "2GiB",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n = n
        self.calibrate = calibrate
        self.smoothing = smoothing
        self.m = m
        self.min_parent_count = min_parent_count
        self.missing = missing
        self.weighting = weighting
        self.subsumption = subsumption
        self.select = select
        self.max_parents = max_parents
        self.max_parent_sets = max_parent_sets
        self.combine = combine
        self.numeric = numeric
        self.max_bins = max_bins
        self.categorical = categorical
        self.schema = schema
        self.max_memory = max_memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_proba(self, X: TableLike, time_limit: float | None = None) -> Floats:
        """Give each row's class probabilities.

        With a `time_limit` in seconds, give the last stage of `staged_predict_proba` reached in
        that time, which is at least naive Bayes.
        """
        if time_limit is None:
            return self._predict(X)
        deadline, rows = Deadline.after(time_limit), self._read_rows(X)
        stages = self._averaged.staged_scores(rows, self._threads, deadline)
        return probabilities(deque(stages, maxlen=1)[0])

    def staged_predict_proba(self, X: TableLike) -> Iterator[Floats]:
        """Yield naive Bayes, then the average as each parent set joins, the most useful first.

        The last stage is `predict_proba`.
        """
        rows = self._read_rows(X)
        return map(probabilities, self._averaged.staged_scores(rows, self._threads))

    def loo_predict_proba(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None
    ) -> Floats:
        """Predict each training row as a model fitted without it would, but without refitting.

        The schema, the selection and any fitted weights are held fixed. A row of weight w is
        lessened by min(w, 1), as if it were one of w copies.
        """
        frame = self._read_frame(X)
        counted = self._read_counted(frame, y, sample_weight)
        once = counted.held_out()
        removed = None if counted.weights is None else once.removed
        self._tally.minus_rows(replace(counted, weights=removed), self._budget, self._threads)
        if len(counted) == frame.shape[0]:
            return self._predict_rows(once)
        answers = self.predict_proba(frame)  # A row of weight zero was never in the counts.
        answers[np.flatnonzero(sample_weight)] = self._predict_rows(once)
        return answers

    def make_counter(self) -> Self:
        """Give an unfitted model that counts as this one did, and fits nothing on the rows."""
        counter = super().make_counter()
        counter.set_params(calibrate=False, select=False, weighting=None)
        return counter

    def _check_settings(self) -> None:
        super()._check_settings()
        check_integer("n", self.n, 0)
        check_number("min_parent_count", self.min_parent_count, zero=True)
        check_choice("weighting", self.weighting, WEIGHTINGS)
        check_number("subsumption", self.subsumption, zero=True, optional=True)
        for name, flag in (("calibrate", self.calibrate), ("select", self.select)):
            require(flag in (True, False), f"{name} must be True or False; got {flag!r}.")
        check_integer("max_parents", self.max_parents, 1, optional=True)
        check_integer("max_parent_sets", self.max_parent_sets, 1, optional=True)
        check_choice("combine", self.combine, COMBINATIONS)

    def _choose_structure(
        self, schema: Schema, rows: Rows, demand: Demand
    ) -> tuple[Schema, Structure]:
        n_columns = len(schema.columns)
        parents = np.array(schema.parents or range(n_columns))
        if self.max_parents is not None and self.max_parents < len(parents):
            plain = replace(rows, numbers=None)
            counts = Tally.of(
                plain, schema, Structure.naive(n_columns), demand, self._threads
            ).counts
            ranked = rank_columns(counts, schema.encoder.n_values + (self.missing == "value"))
            parents = np.sort(ranked[np.isin(ranked, parents)][: self.max_parents])
            schema = replace(schema, parents=tuple(parents.tolist()))
        # Subsumption reads pairs of columns, which naive Bayes alone would not count.
        n = min(max(self.n, int(self.subsumption is not None)), len(parents))
        require(n <= MAX_ORDER, f"n may be at most {MAX_ORDER}; got {self.n}.")
        demand.check_index(len(parents), n, self.max_parent_sets)
        seed = self.random_state
        return schema, Structure.over(n_columns, parents, n, self.max_parent_sets, seed)

    def _scoring(self) -> dict[str, Any]:
        return {
            "smoothing": self._smoothing(self.min_parent_count),
            "n": self.n,
            "combine": self.combine,
            "weighting": self.weighting,
            "subsumption": self.subsumption,
        }

    def _fit_on_rows(self, part: Averaged, rows: Rows, examples: Examples) -> Averaged:
        if self.select or self.calibrate or self.weighting in ("maplmg", "learned"):
            rows = replace(rows, units=find_units(examples))
        if self.select:
            selection = select_columns(self._held_out(part, rows), self._threads)
            part = replace(part, selection=selection)
        if self.weighting == "maplmg":
            log_weights = fit_log_weights(self._held_out(part, rows), self._threads)
            part = replace(part, log_weights=log_weights)
        if self.weighting == "learned":
            log_weights, calibration = learn_weights(self._held_out(part, rows), self._threads)
            part = replace(part, log_weights=log_weights, calibration=calibration)
        if self.calibrate:
            calibration = fit_calibration(self._held_out(part, rows), self._threads)
            part = replace(part, calibration=calibration)
        return part

    def _held_out(self, part: Averaged, rows: Rows) -> HeldOut:
        def without(held: Rows) -> Scorer:
            tally = part.tally.minus_rows(held, self._budget, self._threads)
            return replace(part, tally=tally).scorer

        return HeldOut(part.scorer, rows, without, check_random_state(self.random_state))

    def _change(self, tally: Tally) -> Self:
        if self._part.is_fitted_on_rows:
            warn(
                "The counts changed, but the calibration, selected columns or weights were fitted "
                "on rows and stay as they were. Call fit to renew them."
            )
        return super()._change(tally)

    @property
    def _averaged(self) -> Averaged:
        part = self.predictor_.parts["counts"]
        assert isinstance(part, Averaged)
        return part
