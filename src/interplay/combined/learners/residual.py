"""Search for what all the other parts missed, such as a parity that no single column hints at."""

from dataclasses import replace
from itertools import compress

import numpy as np

from interplay.combined.blend import Blend, joined
from interplay.combined.constraints import Constraints
from interplay.combined.limits import Limits
from interplay.combined.parts.effects import Effects
from interplay.combined.sample import Sample
from interplay.encoding.conditions import BooleanInputs, Conditions
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Floats
from interplay.spectral.learn.boosting import BoostSettings, boost
from interplay.spectral.model import TermModel, Terms

_SEARCH = BoostSettings(max_terms=8)
_LARGEST_ERROR = 4.0  # In a row's usual errors.


def search_residual(
    blend: Blend,
    sample: Sample,
    constraints: Constraints,
    limits: Limits,
    seed: int,
    scales: Floats | None = None,
) -> Blend:
    """Add the terms that improve on the blend's held-out scores for the sample.

    For a number, `scales` gives each row's usual error. Rows are weighed by it and their errors are
    capped, or terms would be spent on a few outliers.
    """
    if constraints.max_order or limits.deadline.expired:
        return blend
    inputs, weights = _free_inputs(sample, constraints), sample.loss.weights.astype(float)
    settings = replace(_SEARCH, threads=limits.threads, seed=seed)
    target = sample.rows.classes if sample.rows.target is None else sample.rows.target
    if scales is not None:
        is_poisson = sample.loss.link == "log"
        settings = replace(settings, loss="poisson" if is_poisson else "squared")
        means = np.exp(blend.held_out[0]) if is_poisson else blend.held_out[0]
        target = means + (target - means).clip(-_LARGEST_ERROR * scales, _LARGEST_ERROR * scales)
        precisions = (means if is_poisson else 1) / (scales / np.median(scales)).clip(1) ** 2
        weights = weights * precisions / np.average(precisions, weights=weights)
    model = boost(
        inputs,
        target,
        settings,
        n_classes=len(sample.schema.classes) or None,
        weights=weights,
        offset=blend.held_out.T,
        deadline=limits.deadline,
    )
    return with_terms(blend, model, inputs) if model.terms else blend


def with_terms(blend: Blend, model: TermModel, inputs: BooleanInputs) -> Blend:
    """Add a model's terms. Those of one input join the effects, so that terms are interactions."""
    schema, parts = inputs.schema, blend.parts
    terms = Terms.of(model, inputs.conditions, schema)
    is_joint = np.array([term.order > 1 for term in model.terms], bool)
    if not is_joint.all():
        table = np.zeros((schema.encoder.first_code[-1], len(model.intercept)))
        for term in compress(model.terms, ~is_joint):
            [(column, meets)] = terms.literals(term)
            schema.part_of(table, column)[meets] += term.weights
        parts = joined(parts, {"effects": Effects(table)})
    if is_joint.any():
        kept = tuple(compress(model.terms, is_joint))
        joint = TermModel(kept, np.zeros_like(model.intercept), model.stand_ins[is_joint])
        parts = joined(parts, {"terms": Terms.of(joint, inputs.conditions, schema)})
    held_out = blend.held_out + terms.scores(Rows(inputs.codes), schema, threads=1).T
    return Blend(parts, blend.intercept + model.intercept, held_out)


def _free_inputs(sample: Sample, constraints: Constraints) -> BooleanInputs:
    """Leave out the columns that have a direction, which a term could break."""
    inputs = BooleanInputs.for_learning(sample.schema, sample.rows.codes)
    own = inputs.conditions
    is_free = constraints.directions[own.columns] == 0
    free = Conditions(own.columns[is_free], own.relations[is_free], own.codes[is_free])
    return replace(inputs, conditions=free)
