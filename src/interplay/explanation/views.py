"""Each kind of model behind the one interface that explanations need."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from interplay.ande.base import CountingClassifier
from interplay.ande.counts.tally import Tally
from interplay.ande.extensions.information import rank_columns
from interplay.combined.classifier import InterplayClassifier
from interplay.encoding.codes import Codes, DenseCodes
from interplay.encoding.conditions import BooleanInputs
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.explanation import ranges, shares
from interplay.explanation.coalitions import Game
from interplay.losses import class_scores
from interplay.runtime.arrays import Floats, Integers, TableLike
from interplay.runtime.errors import InputError
from interplay.spectral.estimators import SpectralClassifier, SpectralRegressor
from interplay.spectral.terms import Term


class View(ABC):
    """A fitted model. Its scores are log-probabilities, up to a constant a row, or one number.

    Attributes
    ----------
    shares
        Each code's share of the training rows, laid out by ``schema.encoder.first_code``.
    is_exact
        Whether `add_values` needs no sampling.
    cost
        About how many numbers scoring adds up for one row.
    """

    shares: Floats
    is_exact = True
    cost = 1.0

    def __init__(self, model: Any) -> None:
        self.model, self.threads = model, model._threads
        self.schema: Schema = model.schema_
        self.terms: tuple[Term, ...] = getattr(model, "terms_", ())

    def read(self, X: TableLike) -> Rows:
        """Encode rows as predicting does."""
        return Rows(self.schema.encode(self.model._read_frame(X), self.threads))

    def imagine(self, n_rows: int, rng: np.random.Generator) -> Rows:
        """Draw rows whose columns are independent, each spread as it was in training."""
        codes = np.empty((len(self.schema.columns), n_rows), self.schema.encoder.dtype)
        for index, row in enumerate(codes):
            ends = np.cumsum(self.schema.part_of(self.shares, index))
            row[:] = np.searchsorted(ends, rng.random(n_rows) * ends[-1])
        return Rows(DenseCodes(codes))

    def was_trained_on(self, rows: Rows) -> bool:
        """Tell whether every column of these rows is spread exactly as it was in training."""
        return _are_equal(self.schema.shares(rows.codes, rows.weights), self.shares)

    def likely_columns(self) -> Integers:
        """List the columns that may matter, the likeliest first, without scoring any row."""
        return np.array(list(dict.fromkeys(j for term in self.terms for j in term.columns)), int)

    def worded(self) -> Schema:
        """Give the schema in whose ranges reasons are put, each a run of the model's bins."""
        return self.schema

    @abstractmethod
    def scores(self, rows: Rows) -> Floats:
        """Give the (rows, outputs) scores."""

    @abstractmethod
    def add_values(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        """Add Shapley values to a (rows, columns, outputs) array, and give the base."""


def view_of(model: Any) -> View:
    """Wrap a fitted model, refusing a kind that cannot be explained."""
    kinds: dict[Any, Callable[[Any], View]] = {
        CountingClassifier: _Counts,
        InterplayClassifier: _Ensemble,
        SpectralClassifier: _Terms,
        SpectralRegressor: _Terms,
    }
    for kind, view in kinds.items():
        if isinstance(model, kind):
            model._check_fitted()
            return view(model)
    raise InputError(
        "Only interplay's default, AnDE, TAN and spectral models can be explained; "
        f"got a {type(model).__name__}."
    )


class _Terms(View):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.shares = model._shares

    def worded(self) -> Schema:
        used = ranges.thresholds(self.schema, self.model.conditions_, self.terms)
        return ranges.cut_only_at(self.schema, used)

    def scores(self, rows: Rows) -> Floats:
        inputs = BooleanInputs(self.schema, self.model.conditions_, rows.codes)
        return self._as_scores(self.model.model_.decision(inputs, self.threads))

    def add_values(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        terms, conditions = self.model.model_, self.model.conditions_
        own = np.zeros((*values.shape[:2], len(terms.intercept)))
        base = shares.add_terms(terms, conditions, self.schema, self.shares, rows.codes, own)
        values += self._as_scores(own)
        return self._as_scores(base)

    def _as_scores(self, outputs: Floats) -> Floats:
        return self.model._log_scores(outputs) if self.schema.classes else outputs


class _Counts(View):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._game = Game(model._scorer(), model._log_scores)
        self.shares, self.is_exact = _shares_of(model._tally), self._game.is_exact
        self.cost = _cost_of(model._tally)

    def read(self, X: TableLike) -> Rows:
        rows: Rows = self.model._read_rows(X)
        return rows

    def imagine(self, n_rows: int, rng: np.random.Generator) -> Rows:
        rows, moments = super().imagine(n_rows, rng), self.model._tally.moments
        return rows if moments is None else moments.imagine(self.schema, rows.codes.dense(), rng)

    def likely_columns(self) -> Integers:
        return _by_information(self._game)

    def scores(self, rows: Rows) -> Floats:
        return self._game.scores(rows)

    def add_values(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        return self._game.add_values(rows, values, permutations, seed)


class _Ensemble(View):
    def __init__(self, model: InterplayClassifier) -> None:
        super().__init__(model)
        self._ensemble = ensemble = model._ensemble
        counted, weights = ensemble.counted, ensemble.order_weights
        self._game = Game(
            counted.scorer, lambda rows: counted.scores(rows, weights, self.threads), weights.sum()
        )
        self.is_exact = self._game.is_exact or not weights.any()
        self.cost = _cost_of(counted.tally)
        self.shares = ensemble.shares

    def was_trained_on(self, rows: Rows) -> bool:
        counted = self._ensemble.counted  # Unlike the sample, the counts cover every row.
        found = counted.tally.schema.shares(counted.coarsen(rows.codes), rows.weights)
        return _are_equal(found, _shares_of(counted.tally))

    def likely_columns(self) -> Integers:
        columns = [*super().likely_columns().tolist(), *_by_information(self._game).tolist()]
        return np.array(list(dict.fromkeys(columns)), int)

    def worded(self) -> Schema:
        schema, ensemble = self.schema, self._ensemble
        edges = chain(
            ranges.deciles(schema, self.shares),
            ranges.all_edges(ensemble.counted.tally.schema),
            ranges.thresholds(schema, ensemble.searched.conditions, self.terms),
        )
        return ranges.cut_only_at(schema, edges)

    def scores(self, rows: Rows) -> Floats:
        return self._ensemble.scores(rows.codes, self.threads)

    def add_values(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        ensemble = self._ensemble
        searched, base = self._explain_searched(ensemble.as_in_sample(rows.codes))
        values += searched[:, :, ensemble.class_sources]
        base = base[ensemble.class_sources] + ensemble.class_shifts
        if not ensemble.order_weights.any():
            return base
        coarse = replace(rows, codes=ensemble.counted.coarsen(rows.codes))
        return base + self._game.add_values(coarse, values, permutations, seed)

    def _explain_searched(self, codes: Codes) -> tuple[Floats, Floats]:
        part = self._ensemble.searched
        given, shape = (part.schema, part.shares, codes), (codes.n_rows, len(part.schema.columns))
        values = np.zeros((*shape, len(part.schema.classes)))
        base = part.additive.intercept + shares.add_effects(part.additive.effects, *given, values)
        if values.shape[2] > 1:
            outputs = np.zeros((*shape, len(part.terms.intercept)))
            mean = shares.add_grids(part.grids, *given, outputs)
            mean += shares.add_terms(part.terms, part.conditions, *given, outputs)
            values += class_scores(outputs)
            base += class_scores(mean)
        return values, base


def _shares_of(tally: Tally) -> Floats:
    counts, first_code = tally.counts, tally.schema.encoder.first_code
    shifts = np.repeat(first_code[:-1] - counts.first_value[:-1], counts.layout.sizes)
    found = np.zeros(first_code[-1])
    found[shifts + np.arange(len(shifts))] = counts.value_counts
    return found / (counts.class_totals.sum() or 1)


def _cost_of(tally: Tally) -> float:
    return float(
        len(tally.structure.top_sets) * tally.structure.n_columns * len(tally.schema.classes)
    )


def _by_information(game: Game) -> Integers:
    return rank_columns(game.scorer.estimates.counts, game.scorer.estimates.n_codes)


def _are_equal(first: Floats, second: Floats) -> bool:
    return bool(np.allclose(first, second, rtol=0, atol=1e-10))
