"""`SpectralClassifier` and `SpectralRegressor`: small additive models of XOR, AND and OR terms."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from interplay.base.estimator import TableClassifier, TableEstimator, TableRegressor, atomic, noted
from interplay.base.predictor import Predictor, inverse_link, mean_scores
from interplay.base.profile import Profile
from interplay.base.stand_ins import StandIns
from interplay.encoding.columns import CategoricalColumn
from interplay.encoding.conditions import BooleanInputs
from interplay.encoding.cuts import Binning
from interplay.encoding.dependence.units import Units, find_units
from interplay.encoding.identifiers import is_identifier, text_identifiers, warn_of_serial
from interplay.encoding.inference import Categorical
from interplay.encoding.leaks import warn_of_leaks
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.encoding.targets import Examples, class_codes, warn_of_outlier
from interplay.losses import class_scores, output_scores
from interplay.runtime.arrays import Array, Floats, TableLike, VectorLike
from interplay.runtime.blas import one_blas_thread
from interplay.runtime.budgets import Deadline
from interplay.runtime.errors import (
    InputError,
    check_choice,
    check_integer,
    check_number,
    listing,
    require,
    warn,
)
from interplay.runtime.seeds import read_seed
from interplay.spectral.learn.boosting import as_outputs, grow
from interplay.spectral.learn.strategies import largest, reweight, stagewise
from interplay.spectral.learn.training import LAST_RESORT_WORK, BoostSettings, Training
from interplay.spectral.model import TermModel, Terms
from interplay.spectral.search.coefficients import check_method
from interplay.spectral.terms import BASES, Term

_STRATEGIES = ("boost", "reweight", "threshold", "low_order")
_LOSSES = ("auto", "log", "squared")
_GROWTH, _EXCHANGES = 0.15, 12  # A model that stands alone is worth more care than a booster's.
_NO_LIMIT = 10**6
_DEFAULT_LOW_ORDER = 2
_DEFAULT_THRESHOLD = 0.1  # In standard deviations of the target.
_WORK_PER_CELL, _LEAST_WORK, _MOST_WORK = 500, 5e7, 2e9


class _SpectralModel(TableEstimator):
    """What the classifier and the regressor share: all but the target."""

    _stored = ("predictor_",)
    predictor_: Predictor

    def __init__(
        self,
        *,
        basis: str | Sequence[str] = BASES,
        max_terms: int | None = 50,
        max_order: int | None = None,
        method: str = "auto",
        strategy: str = "boost",
        loss: str = "auto",
        refit: bool = True,
        ridge: float | None = None,
        charge: float = 1.0,
        threshold: float | None = None,
        negations: bool = True,
        max_thresholds: int = 15,
        beam_width: int = 8,
        categorical: Categorical = "auto",
        schema: Schema | None = None,
        time_limit: float | None = None,
        max_work: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.basis = basis
        self.max_terms = max_terms
        self.max_order = max_order
        self.method = method
        self.strategy = strategy
        self.loss = loss
        self.refit = refit
        self.ridge = ridge
        self.charge = charge
        self.threshold = threshold
        self.negations = negations
        self.max_thresholds = max_thresholds
        self.beam_width = beam_width
        self.categorical = categorical
        self.schema = schema
        self.time_limit = time_limit
        self.max_work = max_work
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def schema_(self) -> Schema:  # type: ignore[override]
        """The value sets, thresholds and classes."""
        return self.predictor_.schema

    @property
    def terms_(self) -> tuple[Term, ...]:
        """The terms, in the order in which they joined."""
        return self._terms.model.terms

    @property
    def intercept_(self) -> Floats:
        """Each output's score where no term holds."""
        return self._terms.model.intercept

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        is_single = len(self.intercept_) == 1
        return self._terms.model.table(
            ["weight"] if is_single else list(map(str, self.schema_.classes))
        )

    @property
    def _terms(self) -> Terms:
        terms = self.predictor_.parts.get("terms")
        if not isinstance(terms, Terms):
            raise InputError("The model has no terms.")
        return terms

    def _learn(
        self, examples: Examples, schema: Schema, target: Array, loss: str, deadline: Deadline
    ) -> None:
        """Binarise the rows and run the strategy."""
        units, weights = find_units(examples), examples.weights
        warn_of_leaks(examples, units)
        if units.inflation > 1:  # A term pays its penalty from independent evidence alone.
            weights = (np.ones(len(target)) if weights is None else weights) / units.inflation
        schema = self._without_identifiers(schema, examples, units)
        inputs = BooleanInputs.for_learning(schema, schema.encode(examples.frame, self._threads))
        n_classes = len(schema.classes)
        rows = examples.frame.shape[0] if weights is None else weights.sum()
        settings = self._settings(loss, rows * inputs.n_inputs)
        with one_blas_thread():
            outputs = as_outputs(target, n_classes or None, loss)
            training = Training(inputs, outputs, weights, None, settings)
            model = self._run_strategy(training, deadline)
        # Between -1 and +1, squared loss fits 2p - 1, and the log-odds are about twice that.
        scale = 2.0 if n_classes and loss == "squared" else 1.0
        shares = schema.shares(training.inputs.codes, training.weights)
        encoded = Rows(inputs.codes, weights=examples.weights)
        encoded = replace(encoded, classes=target) if n_classes else replace(encoded, target=target)
        self.predictor_ = Predictor(
            schema,
            link="softmax" if n_classes else "identity",
            intercept=np.zeros(n_classes or 1),
            parts={"terms": Terms.of(model, inputs.conditions, schema, scale)},
            shares=shares,
            stand_ins=StandIns.of(schema, encoded, shares),
            profile=Profile.of(schema, examples.frame, examples.weights, units.inflation),
        )
        for index in sorted({index for term in model.terms for index in term.columns}):
            if schema.columns[index].ordered and is_identifier(examples.frame.column(index), units):
                warn_of_serial(schema.names[index])

    def _without_identifiers(self, schema: Schema, examples: Examples, units: Units) -> Schema:
        """Leave them out unless a given schema decides; a term about one row fits only noise."""
        found = text_identifiers(examples.frame, units) if self.schema is None else []
        if not found:
            return schema
        columns = list(schema.columns)
        for index in found:
            columns[index] = CategoricalColumn(columns[index].name, (), pooled=True)
        warn(f"Left out {listing(repr(columns[j].name) for j in found)}: like an identifier.")
        return replace(schema, columns=tuple(columns))

    def _run_strategy(self, training: Training, deadline: Deadline) -> TermModel:
        if self.strategy == "boost":
            return (grow if self.refit else stagewise)(training, deadline)
        if self.strategy == "reweight":
            return reweight(training, deadline, bool(training.inputs.schema.classes), self.refit)
        if self.strategy == "low_order":
            return largest(
                training, deadline, None, self.max_order or _DEFAULT_LOW_ORDER, self.refit
            )
        usual = _DEFAULT_THRESHOLD * math.sqrt(training.loss.prior_variance)
        threshold = usual if self.threshold is None else self.threshold
        return largest(training, deadline, threshold, self.max_order, self.refit)

    def _binning(self) -> Binning:
        check_integer("max_thresholds", self.max_thresholds, 1)
        # A lone threshold had better be the best one; several serve better evenly spread.
        return Binning(
            "mdl" if self.max_thresholds == 1 else "quantile", self.max_thresholds + 1, 2
        )

    def _settings(self, loss: str, n_cells: float) -> BoostSettings:
        given = self.basis if isinstance(self.basis, list | tuple | set) else [self.basis]
        for basis in given or [None]:
            check_choice("basis", basis, BASES)
        bases = tuple(basis for basis in BASES if basis in given)
        check_method(self.method, bases)
        check_choice("strategy", self.strategy, _STRATEGIES)
        check_integer("max_terms", self.max_terms, 1, optional=True)
        check_integer("max_order", self.max_order, 1, optional=True)
        check_integer("beam_width", self.beam_width, 1)
        check_number("ridge", self.ridge, zero=True, optional=True)
        check_number("charge", self.charge, zero=True)
        check_number("threshold", self.threshold, zero=True, optional=True)
        check_number("max_work", self.max_work, optional=True)
        for name, flag in (("refit", self.refit), ("negations", self.negations)):
            require(
                isinstance(flag, bool | np.bool_), f"{name} must be True or False; got {flag!r}."
            )
        usual_work = min(max(_WORK_PER_CELL * n_cells, _LEAST_WORK), _MOST_WORK)
        is_beam = (self.strategy, self.refit, self.method) == ("boost", True, "auto")
        return BoostSettings(
            loss,
            int(self.max_terms or _NO_LIMIT),
            self.max_order and int(self.max_order),
            bases,
            bool(self.negations),
            self.ridge,
            float(self.charge),
            self.method,
            int(self.beam_width),
            self.max_work or (usual_work if is_beam else _MOST_WORK),
            self.max_work or LAST_RESORT_WORK,
            growth=_GROWTH,
            exchanges=_EXCHANGES,
            threads=self._threads,
            seed=read_seed(self.random_state),
        )

    def _read_rows(self, X: TableLike) -> Rows:
        frame = self._read_frame(X)
        return self.predictor_.read(frame, self._threads)

    def _staged_predictions(self, rows: Rows) -> Iterator[Floats]:
        """Give what the predictor does, as each term joins."""
        predictor, terms = self.predictor_, self._terms
        fillings = [(own, terms.staged_scores(filled)) for own, filled in predictor.fill_gaps(rows)]

        def widened(outputs: Floats) -> Floats:
            return class_scores(outputs) if len(predictor.intercept) == 2 else outputs

        for scores in map(widened, terms.staged_scores(rows)):
            for gapped, stages in fillings:
                scores[gapped] = mean_scores(predictor.link, widened(next(stages)), len(gapped))
            yield inverse_link(predictor.link, scores)

    def _check_state(self) -> None:
        require(isinstance(self.predictor_, Predictor), "The model has no fitted parts.")
        require(
            bool(self.schema_.classes) == isinstance(self, TableClassifier) and self._terms,
            "The classes do not fit the model.",
        )

    def __sklearn_is_fitted__(self) -> bool:
        return "predictor_" in vars(self)


class SpectralClassifier(TableClassifier, _SpectralModel):
    """A short, readable sum of XOR, AND and OR terms, for the log-odds of each class.

    Print a fitted model to see its terms, each with its weight and support.

    Parameters
    ----------
    basis : str or sequence of {"xor", "and", "or"}
        The kinds of term allowed.
    max_terms : int or None
        The most terms, single inputs included. Boosting stops sooner if no term pays its charge.
    max_order : int or None
        The most inputs in a term. None is 2 for "low_order", and no limit otherwise.
    method : str
        How to search. With the default strategy, "auto" is a beam on each candidate's gain, plus
        enumeration and decoding for parities; otherwise, see `find_coefficients`.
    strategy : {"boost", "reweight", "threshold", "low_order"}
        Add the best terms for the residual; add the best for rows reweighted by their errors;
        take the terms above `threshold`; or take those up to `max_order`.
    loss : {"auto", "log", "squared"}
        "log" is logistic or softmax; "squared" fits -1 and +1, as the paper does.
    refit : bool
        Fit all weights together, rather than keeping each term's first one.
    ridge : float or None
        The penalty in a refit: one over the prior variance of a weight. None is 0.3 for the log
        loss. For the squared loss, whose unit is the target's variance, it grows with the rows:
        2 for 30 of them, 18 for 500, and at most 40.
    charge : float
        Scales what a term must gain, about the logarithm of the number of terms of its order.
    threshold : float or None
        The magnitude to exceed under "threshold". None is 0.1; for a numeric target, 0.1 of its
        standard deviation.
    negations : bool
        Whether AND and OR terms may use negated inputs.
    max_thresholds : int
        The most thresholds for a numeric column.
    beam_width : int
        The terms of each order that a beam keeps.
    categorical : "auto", "all", list or dict
        Which numeric columns are categories; see `AnDEClassifier`.
    schema : Schema or None
        Use these column types and thresholds instead of learning them.
    time_limit : float or None
        Seconds after which to keep the model so far.
    max_work : float or None
        Operations for each coefficient search. None grows with the table, up to 2e9, and allows
        4e9 to look for a parity where little else is found.
    n_jobs : int or None
        Threads; None is one and -1 is every core.
    random_state : int, RandomState or None
        Seeds decoding, and the sampling of rows in large tables.

    Attributes
    ----------
    terms_ : tuple of Term
        Each has `weights`: what it adds, where it holds, to the log-odds of the second class, or
        to the score of each of three or more.
    intercept_ : array
        The scores where no term holds.
    schema_ : Schema
        The value sets, thresholds and classes.

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(0, 2, (400, 12))
    >>> model = SpectralClassifier().fit(X, X[:, 2] ^ X[:, 5] ^ X[:, 7])
    >>> print(*model.terms_)
    x2 = 1 XOR x5 = 1 XOR x7 = 1
    """

    @atomic
    @noted
    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike = None,
        groups: VectorLike = None,
    ) -> Self:
        """Learn the terms and their weights. Rows of one group count as less evidence."""
        deadline = Deadline.after(self.time_limit)
        check_choice("loss", self.loss, _LOSSES)
        examples = self._read_training(X, y, sample_weight, groups)
        labels = examples.labels()
        schema = self._learn_schema(examples, self._binning())
        loss = "squared" if self.loss == "squared" else "log"
        self._learn(examples, schema, class_codes(labels, schema.classes), loss, deadline)
        return self

    def decision_function(self, X: TableLike) -> Floats:
        """Give the scores: one a row for two classes, positive for the second; else one a class."""
        rows = self._read_rows(X)
        scores = output_scores(self.predictor_.scores(rows, self._threads)) / self._terms.scale
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: TableLike) -> Floats:
        """Give each class's probability, in the order of `classes_`."""
        return self._predict(X)

    def staged_predict_proba(self, X: TableLike) -> Iterator[Floats]:
        """Give the probabilities as each term joins."""
        return self._staged_predictions(self._read_rows(X))

    def staged_predict(self, X: TableLike) -> Iterator[Array]:
        """Give the most probable classes as each term joins."""
        return (self.classes_[stage.argmax(axis=1)] for stage in self.staged_predict_proba(X))

    def _check_state(self) -> None:
        super()._check_state()
        check_choice("loss", self.loss, _LOSSES)


class SpectralRegressor(TableRegressor, _SpectralModel):
    """A short, readable sum of XOR, AND and OR terms, for a number.

    The settings and attributes are those of `SpectralClassifier`. The loss is squared.

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(0, 2, (400, 12))
    >>> print(SpectralRegressor().fit(X, 5 + 3 * X[:, 0] * X[:, 4] - 2 * (X[:, 1] ^ X[:, 9])))
    weight  support  term
     +5.00           (intercept)
     +3.00    27.5%  x0 = 1 AND x4 = 1
     -2.00    51.5%  x1 = 1 XOR x9 = 1
    """

    @atomic
    @noted
    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike = None,
        groups: VectorLike = None,
    ) -> Self:
        """Learn the terms and their weights. Rows of one group count as less evidence."""
        deadline = Deadline.after(self.time_limit)
        check_choice("loss", self.loss, ("auto", "squared"))
        examples = self._read_training(X, y, sample_weight, groups)
        target = examples.numbers()
        # Whole numbers would pass for classes.
        schema = self._learn_schema(replace(examples, target=None), self._binning())
        schema = replace(schema, classes=()) if schema.classes else schema
        self._learn(examples.as_quantity(), schema, target, "squared", deadline)
        warn_of_outlier(target, examples.weights)
        return self

    def predict(self, X: TableLike) -> Floats:
        """Give the predicted numbers."""
        return self._predict(X)[:, 0]

    def staged_predict(self, X: TableLike) -> Iterator[Floats]:
        """Give the predictions as each term joins."""
        return (stage[:, 0] for stage in self._staged_predictions(self._read_rows(X)))
