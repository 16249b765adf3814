"""Lay out what was learned from a sample for the whole table, whose categories the counts know.

A category that the sample lacked acts as a missing cell. A class that it lacked scores as the
sample's rarest class does, scaled by their counts.
"""

from dataclasses import dataclass, replace

import numpy as np

from interplay.ande.counts.tally import Tally
from interplay.base.part import Part
from interplay.base.predictor import Predictor
from interplay.combined.parts.counts import BlendedCounts
from interplay.combined.parts.derived import Cross, Derived, pair_keys
from interplay.combined.parts.effects import Effects
from interplay.combined.parts.trees import Trees
from interplay.encoding.schema import Schema
from interplay.losses import class_scores, output_scores
from interplay.runtime.arrays import Array, Integers
from interplay.spectral.model import Terms


def recounted(predictor: Predictor, tally: Tally) -> Predictor:
    """Put in the counts of a table of which the predictor's other parts saw only a sample."""
    old, counts = predictor.schema, predictor.parts.get("counts")
    new = old.grown_like(tally.schema)
    parts, counts_weight = dict(predictor.parts), 0.0
    if isinstance(counts, BlendedCounts):
        counts_weight = counts.weights.sum()
        if tally is not counts.tally:
            parts["counts"] = replace(counts, tally=tally, coarse_codes=new.codes_in(tally.schema))
            seen = {**(predictor.rows_seen or {}), "counts": tally.counts.n_rows}
            predictor = replace(predictor, rows_seen=seen)
    if new is old:
        return replace(predictor, parts=parts)
    position = {label: y for y, label in enumerate(old.classes)}
    sources = np.array([position.get(label, -1) for label in new.classes])
    log_totals = np.log(tally.counts.class_totals + 0.5)
    known_totals = log_totals[sources >= 0]
    sources[sources < 0] = known_totals.argmin()
    shifts = (log_totals - known_totals[sources]) * max(0, 1 - counts_weight)
    growth = _Growth(old, new, sources)
    return replace(
        predictor,
        schema=new,
        intercept=predictor.intercept[sources] + shifts,
        parts={name: growth.of_part(part) for name, part in parts.items()},
        stand_ins=predictor.stand_ins and predictor.stand_ins.grown(old, new),
        shares=np.insert(predictor.shares, growth.missing_places, 0),
    )


@dataclass(frozen=True)
class _Growth:
    """From one schema to a larger. `sources` gives the old class that speaks for each new one."""

    old: Schema
    new: Schema
    sources: Integers

    @property
    def missing_places(self) -> Integers:
        """For each new category, where its column's missing code lies in the old tables."""
        old, new = self.old.encoder, self.new.encoder
        return np.repeat(old.first_code[1:] - 1, new.n_values - old.n_values)

    def of_outputs(self, scores: Array) -> Array:
        """Give a last axis of outputs for the new classes."""
        return np.ascontiguousarray(output_scores(class_scores(scores)[..., self.sources]))

    def _of_derived(self, feature: Derived) -> Derived:
        if not isinstance(feature, Cross):
            return feature
        codes = [feature.keys >> 32, feature.keys & 0xFFFF_FFFF]
        for own, index in zip(codes, feature.columns, strict=True):
            own[own == self.old.columns[index].n_values] = self.new.columns[index].n_values
        return replace(feature, keys=pair_keys(*codes))

    def of_part(self, part: Part) -> Part:
        if isinstance(part, Effects):
            places = self.missing_places
            return Effects(self.of_outputs(np.insert(part.table, places, part.table[places], 0)))
        if isinstance(part, Trees):
            values = self.of_outputs(part.values.transpose(0, 2, 1)).transpose(0, 2, 1).copy()
            return replace(
                part,
                features=part.features.grown(self.new),
                values=values,
                derived=tuple(map(self._of_derived, part.derived)),
            )
        if isinstance(part, Terms):
            pairs = zip(part.model.terms, self.of_outputs(part.model.weights).tolist(), strict=True)
            terms = tuple(replace(term, weights=tuple(weights)) for term, weights in pairs)
            model = replace(
                part.model, terms=terms, intercept=self.of_outputs(part.model.intercept)
            )
            return replace(part, model=model, flags=part.flags.grown(self.new))
        return part
