"""The default model for classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from interplay.ande.classifier import AnDEClassifier
from interplay.base.estimator import TableClassifier, atomic, noted
from interplay.base.protocols import Counter
from interplay.combined.constraints import Constraints, Monotone
from interplay.combined.ensemble import fit_classes
from interplay.combined.estimator import DefaultModel
from interplay.combined.growth import recounted
from interplay.combined.large.table import sample_and_table
from interplay.combined.learners.counting import thinned
from interplay.combined.parts.counts import BlendedCounts
from interplay.combined.updating.estimator import if_updatable
from interplay.encoding.inference import Categorical
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.encoding.targets import as_classes, class_codes, read_target
from interplay.losses import output_scores
from interplay.runtime.arrays import Floats, TableLike, VectorLike
from interplay.runtime.blas import one_blas_thread
from interplay.runtime.errors import check_number, listing, require
from interplay.runtime.seeds import read_seed


class InterplayClassifier(TableClassifier, DefaultModel):
    """Calibrated probabilities from a raw table, with nothing to tune.

    It boosts oblivious trees, fits the columns' additive effects, and counts as AnDE of orders 0,
    1 and 2 does. Weights fitted to held-out predictions blend these parts, and a search of the
    residual adds any XOR, AND or OR term that they all missed. Columns that look like identifiers
    are left out or pooled, with a warning.

    Parameters
    ----------
    max_order : {None, 1, 2}
        With 1, the score is exactly an intercept plus a curve for each column. With 2, it also has
        a table for each of some pairs. `explanation.effects` gives them.
    monotone : dict or None
        From a column's name or index to 1, if the prediction may only rise with it, or -1. For two
        classes, that is the probability of the second.
    class_weight : "balanced", dict or None
        Predict as if each class were this many times as common; "balanced" makes them equal. The
        probabilities then no longer hold for rows like those of training.
    updatable : bool
        Keep the training rows, and so have `partial_fit`, `forget` and `merge`, each of which fits
        again. It learns from at most a million distinct rows and 50 million cells. A file or a
        pickle of the model then holds the rows; `without_rows()` gives a copy that has none.
    categorical : "auto", "all", list or dict
        Which numeric columns are categories; see `AnDEClassifier`.
    schema : Schema or None
        Use these column types and bins instead of inferring them.
    time_limit : float or None
        Seconds to aim for. The table is always encoded and counted; the rest shrinks to fit.
    max_memory : str or int
        The most that the fitted model may take; it uses fewer parents and trees to fit. It also
        bounds the rows of a long table that the trees learn from, at about a byte a cell.
    n_jobs : int or None
        Threads; None is one and -1 is every core.
    random_state : int, RandomState or None
        Seeds the sample, the folds and the searches.

    Attributes
    ----------
    schema_ : Schema
        How each column is treated; print it to see.
    terms_ : tuple of Term
        The interactions found in the residual. On most tables the other parts leave none to find.
    left_out_ : tuple of str
        The columns left out as identifiers.
    rows_seen_ : dict
        For each part of the model, the number of rows that it learned from.

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(0, 2, (1000, 20))
    >>> y = X[:, 3] ^ X[:, 5] ^ X[:, 8] ^ X[:, 13] ^ X[:, 19]
    >>> model = InterplayClassifier().fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:])
    1.0
    >>> print(*model.terms_)
    x3 = 1 XOR x5 = 1 XOR x8 = 1 XOR x13 = 1 XOR x19 = 1
    """

    def __init__(
        self,
        *,
        max_order: int | None = None,
        monotone: Monotone = None,
        class_weight: str | Mapping[Any, float] | None = None,
        updatable: bool = False,
        categorical: Categorical = "auto",
        schema: Schema | None = None,
        time_limit: float | None = None,
        max_memory: str | int = "2GiB",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.max_order = max_order
        self.monotone = monotone
        self.class_weight = class_weight
        self.updatable = updatable
        self.categorical = categorical
        self.schema = schema
        self.time_limit = time_limit
        self.max_memory = max_memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    @atomic
    @noted
    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike = None,
        groups: VectorLike = None,
    ) -> Self:
        """Learn from a table and its class labels.

        `groups` names each row's person or site, whose rows are then always held out together.
        """
        limits, seed = self._limits(), read_seed(self.random_state)
        X, table = sample_and_table(X)
        examples = self._take_training(X, y, sample_weight, groups)
        labels = examples.labels()
        schema, rows = self._encode(examples)
        rows = replace(rows, classes=class_codes(labels, schema.classes))
        constraints = Constraints.read(self.max_order, self.monotone, schema)
        shifts = self._log_class_weights(schema, rows)
        schema, rows = self._screen(schema, rows, examples)
        rows = self._with_numbers(rows, schema, examples)
        with one_blas_thread():
            predictor = fit_classes(rows, schema, constraints, limits, seed, table)
        predictor = replace(predictor, intercept=predictor.intercept + shifts)
        self.predictor_ = self._finished(predictor, rows, examples)
        return self

    @if_updatable
    def partial_fit(
        self,
        X: TableLike,
        y: VectorLike,
        classes: VectorLike = None,
        sample_weight: VectorLike = None,
        groups: VectorLike = None,
    ) -> Self:
        """Fit again with these rows added, exactly as if they had been there from the start.

        `classes` is never required, and only limits the labels: the model's are those of its rows.
        """
        if classes is not None:
            allowed, met = (as_classes(read_target(labels)).met() for labels in (classes, y))
            strays = [repr(label) for label in met if label not in allowed]
            require(not strays, f"y has {listing(strays)}, which classes does not list.")
        return self._add(X, y, sample_weight, groups)

    def predict_proba(self, X: TableLike) -> Floats:
        """Give each row's class probabilities."""
        return self._predict(X)

    def decision_function(self, X: TableLike) -> Floats:
        """Give the log-odds of the second of two classes, or else a score for each class."""
        rows = self._read_rows(X)
        scores = output_scores(self.predictor_.scores(rows, self._threads))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def make_counter(self) -> AnDEClassifier:
        """Give an unfitted model that counts as this one does, for a table too large to load.

        A model without counts still needs to learn the table's categories and classes.
        """
        order, schema = 0, thinned(self.schema_)
        if isinstance(counts := self.predictor_.parts.get("counts"), BlendedCounts):
            order, schema = counts.tally.structure.order, counts.tally.schema
        return AnDEClassifier(order, schema=schema, max_memory=self.max_memory, n_jobs=self.n_jobs)

    def adopt_counts(self, counter: Counter) -> None:
        """Take the counts of the whole table in place of those of its sample."""
        assert isinstance(counter, AnDEClassifier)
        self.predictor_ = recounted(self.predictor_, counter._tally)

    def _log_class_weights(self, schema: Schema, rows: Rows) -> Floats:
        """Weighing a class multiplies its odds, so that is done exactly, on the intercept."""
        classes, given = schema.classes, self.class_weight
        if isinstance(given, str) and given == "balanced":
            totals = rows.class_totals(len(classes))
            return np.asarray(-np.log(np.where(totals > 0, totals, totals.sum()) / totals.sum()))
        require(
            isinstance(given, Mapping | None),
            f"class_weight must be None, 'balanced' or a dict from labels; got {given!r}.",
        )
        weights = given if isinstance(given, Mapping) else {}
        for weight in weights.values():
            check_number("A class_weight", weight, zero=True)
        # A fold may lack a class; but with another left unweighted, a stray label is a slip.
        strays = [repr(label) for label in weights if label not in classes]
        require(
            not strays or all(label in weights for label in classes),
            f"class_weight names {listing(strays)}; the classes are {listing(map(repr, classes))}.",
        )
        return np.log([max(weights.get(label, 1.0), 1e-300) for label in classes])

    def _check_state(self) -> None:
        super()._check_state()
        require(self.schema_.classes, "The classes do not fit the model.")
