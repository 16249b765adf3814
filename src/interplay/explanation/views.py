"""Each kind of model behind the one interface that explanations need."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import exprel

from interplay.ande.counts.tally import Tally
from interplay.ande.extensions.information import rank_columns
from interplay.ande.parts import CountsPart
from interplay.base.model import TableModel
from interplay.base.part import Part
from interplay.base.predictor import Predictor
from interplay.base.protocols import HasPredictor
from interplay.combined.parts.counts import BlendedCounts
from interplay.combined.parts.effects import Effects
from interplay.combined.parts.pairs import Pairs
from interplay.combined.parts.slopes import Slopes
from interplay.combined.parts.trees import Trees
from interplay.encoding.codes import DenseCodes
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.explanation import ranges, shares
from interplay.explanation.coalitions import Game
from interplay.losses import n_outputs
from interplay.runtime.arrays import Floats, Integers, TableLike
from interplay.runtime.errors import InputError
from interplay.spectral.model import Terms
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

    is_exact = True
    cost = 1.0

    def __init__(self, model: Any) -> None:
        self.model, self.threads = model, model._threads
        self._predictor: Predictor = model.predictor_
        self.schema: Schema = self._predictor.schema
        self.shares: Floats = self._predictor.shares
        terms = self._predictor.parts.get("terms")
        self.terms: tuple[Term, ...] = terms.model.terms if isinstance(terms, Terms) else ()

    def read(self, X: TableLike) -> Rows:
        """Encode rows as predicting does."""
        return self._predictor.read(self.model._read_frame(X), self.threads)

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
    if isinstance(model, TableModel):
        model._check_fitted()
        if isinstance(model, HasPredictor):
            counts = model.predictor_.parts.get("counts")
            return _Counts(model, counts) if isinstance(counts, CountsPart) else _Parts(model)
    raise InputError(
        "Only interplay's default, AnDE, TAN and spectral models can be explained; "
        f"got a {type(model).__name__}."
    )


class _Counts(View):
    def __init__(self, model: Any, part: CountsPart) -> None:
        super().__init__(model)
        self._tally = part.tally
        scores = partial(part.scores, schema=self.schema, threads=self.threads)
        self._game = Game(part.scorer, scores, part.total_weight)
        self.is_exact, self.cost = self._game.is_exact, _cost_of(part.tally)

    def imagine(self, n_rows: int, rng: np.random.Generator) -> Rows:
        rows, moments = super().imagine(n_rows, rng), self._tally.moments
        return rows if moments is None else moments.imagine(self.schema, rows.codes.dense(), rng)

    def likely_columns(self) -> Integers:
        return _by_information(self._game)

    def scores(self, rows: Rows) -> Floats:
        return self._game.scores(rows)

    def add_values(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        return self._game.add_values(rows, values, permutations, seed)


class _Parts(View):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        parts = self._predictor.parts.values()
        self._counts = next((part for part in parts if isinstance(part, BlendedCounts)), None)
        if counts := self._counts:
            scores = partial(counts.coarse_scores, threads=self.threads)
            self._game = Game(counts.scorer, scores, counts.weights.sum())
            self.is_exact = self._game.is_exact or not counts.weights.any()
            self.cost = _cost_of(counts.tally)
        all_trees = [part for part in parts if isinstance(part, Trees)]
        self.cost += sum(len(trees.splits) for trees in all_trees)
        self.is_exact &= self._predictor.link != "log" and not any(t.derived for t in all_trees)

    def was_trained_on(self, rows: Rows) -> bool:
        if not (counts := self._counts):
            return super().was_trained_on(rows)
        # Unlike the sample, the counts cover every row.
        found = counts.tally.schema.shares(counts.coarsen(rows, self.schema).codes, rows.weights)
        return _are_equal(found, counts.tally.shares())

    def imagine(self, n_rows: int, rng: np.random.Generator) -> Rows:
        rows = super().imagine(n_rows, rng)
        if not self._predictor.reads_numbers:
            return rows
        return replace(rows, numbers=self.schema.centres(rows.codes.dense()))

    def likely_columns(self) -> Integers:
        sizes = np.zeros(len(self.schema.columns))
        for part in self._predictor.parts.values():
            sizes += _rough_sizes(part, self.schema, self.shares)
        columns = super().likely_columns().tolist()
        columns += np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
        if self._counts:
            columns += _by_information(self._game).tolist()
        return np.array(list(dict.fromkeys(columns)), int)

    def worded(self) -> Schema:
        edges: list[ranges.Edge] = []
        for part in self._predictor.parts.values():
            if isinstance(part, Terms):
                edges += ranges.thresholds(self.schema, part.flags)
            elif isinstance(part, BlendedCounts):
                edges += ranges.all_edges(part.tally.schema)
            else:
                edges += ranges.deciles(self.schema, self.shares)
        return ranges.cut_only_at(self.schema, edges)

    def scores(self, rows: Rows) -> Floats:
        score = self._predictor.scores if self.schema.classes else self._predictor.predict
        return score(rows, self.threads)

    def add_values(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        predictor = self._predictor
        base = self._add_summed(rows, values, permutations, seed)
        for gapped, filled in predictor.fill_gaps(rows):
            assert predictor.stand_ins is not None
            copies = np.zeros((len(filled), *values.shape[1:]))
            self._add_summed(filled, copies, permutations, seed)
            mean, own = (
                copies.reshape(-1, len(gapped), *values.shape[1:]).mean(axis=0),
                rows.take(gapped),
            )
            # The score of a mean is not the mean of the scores; the gaps answer for the difference.
            rest = predictor.scores(own, self.threads) - base[gapped] - mean.sum(axis=1)
            gaps = predictor.stand_ins.gaps(own, self.schema).T
            values[gapped] = mean + (gaps / gaps.sum(axis=1)[:, None])[:, :, None] * rest[:, None]
        if (
            predictor.link == "log"
        ):  # Share out the change in the mean as that in its log is shared.
            values *= (np.exp(base) * exprel(values.sum(axis=1)))[:, None]
            return np.asarray(np.exp(base))
        return base

    def _add_summed(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        base = np.tile(self._predictor.intercept, (len(rows), 1))
        outputs = slice(-n_outputs(len(self.schema.classes)), None)
        for part in self._predictor.parts.values():
            if not isinstance(part, BlendedCounts):
                base[:, outputs] += self._add_exactly(part, rows, values[:, :, outputs])
            elif part.weights.any():
                base += self._game.add_values(
                    part.coarsen(rows, self.schema), values, permutations, seed
                )
        return base

    def _add_exactly(self, part: Part, rows: Rows, values: Floats) -> Floats:
        given = self.schema, self.shares, rows.codes, values
        if isinstance(part, Effects):
            return shares.add_effects(part.table, *given)
        if isinstance(part, Trees):
            return shares.add_trees(part, self.schema, self.shares, rows, values)
        if isinstance(part, Pairs):
            return shares.add_pairs(part, rows.codes, values)
        if isinstance(part, Slopes):
            values[:, part.columns, 0] += part.addends(rows, self.schema)
            return np.zeros(1)
        assert isinstance(part, Terms)
        return shares.add_terms(part, *given)


def _rough_sizes(part: Part, schema: Schema, shares: Floats) -> Floats:
    """Guess how far each column moves a part's scores."""
    sizes = np.zeros(len(schema.columns))
    if isinstance(part, Effects):
        sizes += np.add.reduceat(
            shares * np.abs(part.table).max(axis=1), schema.encoder.first_code[:-1]
        )
    elif isinstance(part, Slopes):
        sizes[part.columns] = np.abs(part.slopes) * (part.highs - part.lows) / 10
    elif isinstance(part, Pairs):
        np.add.at(sizes, part.levels.columns, np.repeat([np.abs(t).mean() for t in part.tables], 2))
    elif isinstance(part, Trees):
        by_split = np.repeat(np.abs(part.values).mean(axis=(1, 2)), part.splits.shape[1])
        by_feature = np.bincount(part.splits.ravel(), by_split, len(part.is_ordered))
        sources = [*part.features.columns.tolist(), *(list(f.columns) for f in part.derived)]
        for columns, size in zip(sources, by_feature / part.splits.shape[1], strict=True):
            sizes[columns] += size
    return sizes


def _cost_of(tally: Tally) -> float:
    return float(
        len(tally.structure.top_sets) * tally.structure.n_columns * len(tally.schema.classes)
    )


def _by_information(game: Game) -> Integers:
    return rank_columns(game.scorer.estimates.counts, game.scorer.estimates.n_codes)


def _are_equal(first: Floats, second: Floats) -> bool:
    return bool(np.allclose(first, second, rtol=0, atol=1e-10))
