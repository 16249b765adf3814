"""Each kind of model behind the one interface that explanations need."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np
from scipy.special import exprel

from interplay.ande.parts import CountsPart
from interplay.base.made_up import draw_codes, with_centres
from interplay.base.part import Part
from interplay.base.predictor import Predictor
from interplay.combined.parts.counts import BlendedCounts
from interplay.combined.parts.effects import Effects
from interplay.combined.parts.pairs import Pairs
from interplay.combined.parts.slopes import Slopes
from interplay.combined.parts.trees import Trees
from interplay.combined.usage import scoring_cost
from interplay.encoding.frame import Frame
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.explanation import ranges, shares
from interplay.explanation.coalitions import Game
from interplay.explanation.fitted import Fitted
from interplay.explanation.tree_shares import add_trees
from interplay.losses import n_outputs
from interplay.runtime.arrays import Array, Floats, TableLike
from interplay.spectral.model import Terms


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

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.threads = fitted, fitted.model._threads
        self.predictor: Predictor = fitted.predictor
        self.schema: Schema = self.predictor.schema
        self.shares: Floats = self.predictor.shares
        self.cost = scoring_cost(self.predictor)

    def read(self, X: TableLike) -> Rows:
        """Encode rows as predicting does."""
        return self.encode(self.fitted.frame(X))

    def encode(self, frame: Frame) -> Rows:
        """Encode rows that have been read for the model."""
        whole: Predictor = self.fitted.model.predictor_
        return whole.read(frame, self.threads)

    def rows_of(self, codes: Array) -> Rows:
        """Make rows of (columns, rows) codes. A number is the centre of its bin."""
        return with_centres(self.predictor, codes)

    def imagine(self, n_rows: int, rng: np.random.Generator) -> Rows:
        """Draw rows whose columns are independent, each spread as it was in training."""
        return self.rows_of(draw_codes(self.predictor, n_rows, rng))

    def was_trained_on(self, rows: Rows) -> bool:
        """Tell whether every column of these rows is spread exactly as it was in training."""
        return _are_equal(self.schema.shares(rows.codes, rows.weights), self.shares)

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
    """Wrap a fitted model, or a pipeline that ends in one."""
    fitted = Fitted.of(model)
    counts = fitted.predictor.parts.get("counts")
    return _Counts(fitted, counts) if isinstance(counts, CountsPart) else _Parts(fitted)


class _Counts(View):
    def __init__(self, fitted: Fitted, part: CountsPart) -> None:
        super().__init__(fitted)
        self._tally = part.tally
        scores = partial(part.scores, schema=self.schema, threads=self.threads)
        self._game = Game(part.scorer, scores, part.total_weight)
        self.is_exact = self._game.is_exact

    def rows_of(self, codes: Array) -> Rows:
        moments = self._tally.moments
        return super().rows_of(codes) if moments is None else moments.at_centres(self.schema, codes)

    def imagine(self, n_rows: int, rng: np.random.Generator) -> Rows:
        rows, moments = super().imagine(n_rows, rng), self._tally.moments
        return rows if moments is None else moments.imagine(self.schema, rows.codes.dense(), rng)

    def scores(self, rows: Rows) -> Floats:
        return self._game.scores(rows)

    def add_values(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        return self._game.add_values(rows, values, permutations, seed)


class _Parts(View):
    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        parts = self.predictor.parts.values()
        self._counts = next((part for part in parts if isinstance(part, BlendedCounts)), None)
        if counts := self._counts:
            scores = partial(counts.coarse_scores, threads=self.threads)
            self._game = Game(counts.scorer, scores, counts.weights.sum())
            self.is_exact = self._game.is_exact or not counts.weights.any()
        all_trees = [part for part in parts if isinstance(part, Trees)]
        self.is_exact &= self.predictor.link != "log" and not any(t.derived for t in all_trees)

    def was_trained_on(self, rows: Rows) -> bool:
        if not (counts := self._counts):
            return super().was_trained_on(rows)
        # Unlike the sample, the counts cover every row.
        found = counts.tally.schema.shares(counts.coarsen(rows, self.schema).codes, rows.weights)
        return _are_equal(found, counts.tally.shares())

    def worded(self) -> Schema:
        edges: list[ranges.Edge] = []
        for part in self.predictor.parts.values():
            if isinstance(part, Terms):
                edges += ranges.thresholds(self.schema, part.flags)
            elif isinstance(part, BlendedCounts):
                edges += ranges.all_edges(part.tally.schema)
            else:
                edges += ranges.deciles(self.schema, self.shares)
        return ranges.cut_only_at(self.schema, edges)

    def scores(self, rows: Rows) -> Floats:
        score = self.predictor.scores if self.schema.classes else self.predictor.predict
        return score(rows, self.threads)

    def add_values(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        predictor = self.predictor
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
        if predictor.link == "log":
            # Share out the change in the mean as that in its log is shared.
            values *= (np.exp(base) * exprel(values.sum(axis=1)))[:, None]
            return np.asarray(np.exp(base))
        return base

    def _add_summed(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        base = np.tile(self.predictor.intercept, (len(rows), 1))
        outputs = slice(-n_outputs(len(self.schema.classes)), None)
        for part in self.predictor.parts.values():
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
            return add_trees(part, self.schema, self.shares, rows, values, self.threads)
        if isinstance(part, Pairs):
            return shares.add_pairs(part, rows.codes, values)
        if isinstance(part, Slopes):
            values[:, part.columns, 0] += part.addends(rows, self.schema)
            return np.zeros(1)
        assert isinstance(part, Terms)
        return shares.add_terms(part, *given)


def _are_equal(first: Floats, second: Floats) -> bool:
    return bool(np.allclose(first, second, rtol=0, atol=1e-10))
