"""Search for what all the other parts missed, such as a parity that no single column hints at."""

from dataclasses import replace
from itertools import compress

import numpy as np

from interplay.combined.blend import Blend
from interplay.combined.limits import Limits
from interplay.combined.parts.effects import Effects
from interplay.combined.sample import Sample
from interplay.encoding.conditions import BooleanInputs
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.spectral.learn.boosting import BoostSettings, boost
from interplay.spectral.model import TermModel, Terms

_SEARCH = BoostSettings(max_terms=8)


def search_residual(blend: Blend, sample: Sample, limits: Limits, seed: int) -> Blend:
    """Add the terms that improve on the blend's held-out scores for the sample."""
    inputs = BooleanInputs.for_learning(sample.schema, sample.rows.codes)
    model = boost(
        inputs,
        sample.rows.classes,
        replace(_SEARCH, threads=limits.threads, seed=seed),
        n_classes=len(sample.schema.classes),
        weights=sample.loss.weights.astype(float),
        offset=blend.held_out.T,
        deadline=limits.deadline,
    )
    return with_terms(blend, model, inputs) if model.terms else blend


def with_terms(blend: Blend, model: TermModel, inputs: BooleanInputs) -> Blend:
    """Add a model's terms. Those of one input join the effects, so that terms are interactions."""
    schema, parts = inputs.schema, dict(blend.parts)
    terms = Terms.of(model, inputs.conditions, schema)
    is_joint = np.array([term.order > 1 for term in model.terms], bool)
    if not is_joint.all():
        parts["effects"] = _with_singles(parts.get("effects"), terms, schema)
    if is_joint.any():
        kept = tuple(compress(model.terms, is_joint))
        joint = TermModel(kept, np.zeros_like(model.intercept), model.stand_ins[is_joint])
        parts["terms"] = Terms.of(joint, inputs.conditions, schema)
    held_out = blend.held_out + terms.scores(Rows(inputs.codes), schema, threads=1).T
    return Blend(parts, blend.intercept + model.intercept, held_out)


def _with_singles(effects: object, terms: Terms, schema: Schema) -> Effects:
    table = np.zeros((schema.encoder.first_code[-1], len(terms.model.intercept)))
    for term in terms.model.terms:
        if term.order == 1:
            [(column, meets)] = terms.literals(term)
            schema.part_of(table, column)[meets] += term.weights
    return Effects(table + effects.table if isinstance(effects, Effects) else table)
