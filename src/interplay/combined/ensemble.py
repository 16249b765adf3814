"""The fitted default model as plain data, and the stages that fit it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from interplay.ande.counts.tally import Tally
from interplay.combined.additive import Additive
from interplay.combined.blend import blend
from interplay.combined.counted import Counted
from interplay.combined.grids import Grids, Limits
from interplay.combined.sample import Sample
from interplay.encoding.codes import Codes
from interplay.encoding.conditions import BooleanInputs, Conditions
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.losses import class_scores
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.errors import require
from interplay.runtime.records import Record
from interplay.spectral.learn.boosting import BoostSettings, boost
from interplay.spectral.model import TermModel
from interplay.spectral.terms import Term

_MAX_SAMPLE_ROWS = 200_000
_MAX_SAMPLE_SCORES = 3_000_000
_MAX_BLEND_ROWS = 6000
_USUAL_WEIGHTS = (0.05, 0.05, 0.15, 0.3, 0.5)  # Orders 0, 1 and 2; additive; grids.
_SEARCH = BoostSettings(max_terms=8)
_ROWS_PER_SECOND = 50_000  # How many the sample gets for each second of a time limit.


@dataclass(frozen=True, eq=False)
class Searched:
    """What was learned from the sample, under the schema and among the classes that it had.

    Every part is already scaled by its blend weight. `shares` holds each code's share of the rows.
    """

    schema: Schema
    shares: Floats
    additive: Additive
    grids: Grids
    conditions: Conditions
    terms: TermModel

    def inputs(self, codes: Codes) -> BooleanInputs:
        """Give the Boolean inputs of the terms."""
        return BooleanInputs(self.schema, self.conditions, codes)

    def with_singles_as_effects(self) -> Self:
        """Move each term of one input into its column's effects, so that terms are interactions."""
        effects, model = self.additive.effects.copy(), self.terms
        is_joint = np.array([term.order > 1 for term in model.terms], bool)
        for term in compress(model.terms, ~is_joint):
            holds = self.conditions.truth_table(self.schema, term.inputs[0]) != bool(term.negated)
            own = self.schema.part_of(effects, term.columns[0])
            own[holds] += class_scores(np.array(term.weights))
        joint = tuple(compress(model.terms, is_joint))
        terms = TermModel(joint, model.intercept, model.stand_ins[is_joint])
        return replace(self, additive=replace(self.additive, effects=effects), terms=terms)

    def scores(self, codes: Codes, threads: int) -> Floats:
        """Give the (rows, classes) scores."""
        scores = self.additive.scores(codes, self.schema)
        if scores.shape[1] > 1:
            scores += self.grids.scores(codes, threads)
            scores += class_scores(self.terms.decision(self.inputs(codes), threads))
        return scores

    def check(self) -> None:
        """Refuse parts that do not belong together."""
        k, n_codes = len(self.schema.classes), self.schema.encoder.first_code[-1]
        arrays = self.shares, self.additive.effects, self.additive.intercept
        fit = [array.shape for array in arrays] == [(n_codes,), (n_codes, k), (k,)]
        require(
            fit and all(np.isfinite(a).all() for a in arrays), "The effects do not fit the columns."
        )
        self.schema.check_shares(self.shares)
        self.grids.check_against(self.schema, k)
        self.conditions.check_against(self.schema)
        self.terms.check_against(len(self.conditions), len(self.schema.columns), k if k > 2 else 1)


@dataclass(frozen=True, eq=False)
class Ensemble(Record):
    """Scores are a weighted sum of the counts' log-probabilities, plus the searched part.

    The counts may know categories and classes that the sample lacked. The searched part reads such
    a category as missing, and scores such a class as its own rarest, scaled by their counts.
    """

    counted: Counted
    order_weights: Floats
    searched: Searched

    @classmethod
    def fit(
        cls, rows: Rows, schema: Schema, ordinal: Collection[int], limits: Limits, seed: int
    ) -> Self:
        """Count every row; fit effects and grids to a sample; blend; search the residual."""
        deadline, rng = limits.deadline, np.random.default_rng(seed)
        effort = min(1.0, deadline.remaining)
        counted, ranked = Counted.fit(rows, schema, limits.memory, effort, limits.threads)
        sample = _draw_sample(rows, schema, limits, rng)
        shares = schema.shares(sample.codes, sample.weights)
        few = sample.head(int(effort * _MAX_BLEND_ROWS) + 1000)
        by_order = _held_out_counts(counted, few, limits.threads)
        additive, by_effects = Additive.fit(sample, shares, ordinal, deadline.share(0.3))
        grid_limits = Limits(deadline.share(0.8), limits.memory // 4, limits.threads)
        grids, by_grids = Grids.fit(sample, shares, ranked, ordinal, grid_limits, rng)

        parts = np.array([*by_order, by_effects[: len(few)], by_grids[: len(few)]])
        weights = blend(parts, np.array(_USUAL_WEIGHTS), few)
        conditions = Conditions.choose(schema, few.codes, ordinal=ordinal, flag_missing=True)
        inputs = BooleanInputs(schema, conditions, few.codes)
        terms = _search_residual(inputs, few, np.tensordot(weights, parts, 1), limits, seed)

        *order_weights, effects_weight, grids_weight = weights
        intercept = effects_weight * additive.intercept + grids_weight * sample.log_prior
        searched = Searched(
            replace(schema, classes=tuple(schema.classes[y] for y in sample.all_classes)),
            shares,
            Additive(effects_weight * additive.effects, intercept),
            replace(grids, values=grids.values * np.float32(grids_weight)),
            conditions,
            terms,
        )
        return cls(counted, np.array(order_weights), searched.with_singles_as_effects())

    @property
    def schema(self) -> Schema:
        """Every category and class that was counted, with the fine bins."""
        return self.counted.fine

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms found in the residual."""
        return self.searched.terms.terms

    @property
    def shares(self) -> Floats:
        """Each code's share of the sample, laid out for `schema`; a later category has none."""
        sample, sizes = self.searched.schema, self.schema.encoder.n_values
        missing_places = np.repeat(
            sample.encoder.first_code[1:] - 1, sizes - sample.encoder.n_values
        )
        return np.insert(self.searched.shares, missing_places, 0)

    def recounted(self, tally: Tally) -> Self:
        """Swap in the counts of a larger table, of which the rows so far were a sample."""
        return replace(self, counted=Counted(self.schema.grown_like(tally.schema), tally))

    def scores(self, codes: Codes, threads: int) -> Floats:
        """Give (rows, classes) log-probabilities, each row up to a constant."""
        scores = self.counted.scores(Rows(self.counted.coarsen(codes)), self.order_weights, threads)
        searched = self.searched.scores(self.as_in_sample(codes), threads)
        scores += searched[:, self.class_sources] + self.class_shifts
        return scores

    def as_in_sample(self, codes: Codes) -> Codes:
        """Recode for the searched part, to which a later category is missing."""
        if self._sample_codes is None:
            return codes
        return codes.recoded(self._sample_codes, self.schema.encoder.first_code)

    @cached_property
    def class_sources(self) -> Integers:
        """For each class, the class of the searched part that speaks for it."""
        position = {label: y for y, label in enumerate(self.searched.schema.classes)}
        sources = np.array([position.get(label, -1) for label in self.schema.classes])
        rarest = self.counted.tally.counts.class_totals[sources >= 0].argmin()
        return np.where(sources < 0, rarest, sources)

    @cached_property
    def class_shifts(self) -> Floats:
        """What to add to the searched part's scores: zero, but for a class that it never saw."""
        logs = np.log(self.counted.tally.counts.class_totals + 0.5)
        in_sample = set(self.searched.schema.classes)
        own = logs[[label in in_sample for label in self.schema.classes]]
        return np.asarray((logs - own[self.class_sources]) * max(0, 1 - self.order_weights.sum()))

    def check(self) -> None:
        """Refuse parts that do not belong together."""
        weights, sample = self.order_weights, self.searched.schema
        require(weights.shape == (3,) and np.isfinite(weights).all(), "Malformed blend weights.")
        require(
            len(sample.columns) == len(self.schema.columns)
            and (sample.encoder.n_values <= self.schema.encoder.n_values).all()
            and set() < set(sample.classes) <= set(self.schema.classes),
            "The searched part does not fit the counts.",
        )

    @cached_property
    def _sample_codes(self) -> Array | None:
        sizes, known = self.schema.encoder.n_values, self.searched.schema.encoder
        if np.array_equal(sizes, known.n_values):
            return None
        codes = [
            np.arange(size + 1).clip(max=top)
            for size, top in zip(sizes, known.n_values, strict=True)
        ]
        return np.concatenate(codes).astype(known.dtype)


def _draw_sample(rows: Rows, schema: Schema, limits: Limits, rng: np.random.Generator) -> Sample:
    affordable = min(
        _MAX_SAMPLE_ROWS,
        _MAX_SAMPLE_SCORES / len(schema.classes),
        _ROWS_PER_SECOND * limits.deadline.remaining,
    )
    n_folds = 5 if rows.frequencies.sum() <= 1000 else 3
    return Sample.draw(rows, schema, max(1000, int(affordable)), n_folds, rng)


def _held_out_counts(counted: Counted, sample: Sample, threads: int) -> list[Floats]:
    classes = sample.all_classes[sample.classes]
    rows = Rows(counted.coarsen(sample.codes), classes, removed=sample.frequencies)
    scores = np.empty((3, len(rows), len(counted.fine.classes)))
    is_single = sample.frequencies == 1  # Those rows alone can be scored from slabs.
    for part in filter(len, (np.flatnonzero(is_single), np.flatnonzero(~is_single))):
        for order in range(3):
            scores[order, part] = counted.log_probabilities(rows.take(part), order, threads)
    return list(scores[:, :, sample.all_classes])


def _search_residual(
    inputs: BooleanInputs, sample: Sample, offset: Floats, limits: Limits, seed: int
) -> TermModel:
    """Look for what all the other parts missed, such as a parity that no single column hints at."""
    k = sample.n_classes
    if k > 1:
        settings = replace(_SEARCH, threads=limits.threads, seed=seed)
        model = boost(
            inputs,
            sample.classes,
            settings,
            n_classes=k,
            weights=sample.weights,
            offset=offset,
            deadline=limits.deadline,
        )
        if model.terms:
            return model
    return TermModel((), np.zeros(k if k > 2 else 1), np.zeros(0))
