"""The stages that fit the default models."""

from dataclasses import replace

import numpy as np

from interplay.base.predictor import Predictor
from interplay.base.stand_ins import StandIns
from interplay.combined.blend import Blend, Member
from interplay.combined.caution import tempered
from interplay.combined.constraints import Constraints
from interplay.combined.growth import recounted
from interplay.combined.learners.additive import fit_additive
from interplay.combined.learners.counting import count_rows, leave_out
from interplay.combined.learners.low_order import fit_tables
from interplay.combined.learners.residual import search_residual
from interplay.combined.learners.spread import fit_intervals
from interplay.combined.learners.trees import fit_trees
from interplay.combined.limits import Limits
from interplay.combined.sample import MakeLoss, Sample
from interplay.combined.tabulation import tabulated
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.losses import log_loss
from interplay.runtime.arrays import Floats
from interplay.storage.old_homes import old_names

__getattr__ = old_names(__name__)

_MAX_SAMPLE_ROWS = 200_000
_MAX_SAMPLE_SCORES = 3_000_000
_MAX_BLEND_ROWS = 6000
_FEW_ROWS = 3000  # Up to here, five folds are worth their time.
_ROWS_PER_SECOND = 50_000  # How many the sample gets for each second of a time limit.


def fit_classes(
    rows: Rows, schema: Schema, constraints: Constraints, limits: Limits, seed: int
) -> Predictor:
    """Count every row; fit effects and trees to a sample; blend; search the residual."""
    rng, n_blended = np.random.default_rng(seed), _blended_rows(limits)
    counts = count_rows(rows, schema, limits)
    sample = _draw_sample(rows, schema, log_loss, limits, rng)
    if len(sample.schema.classes) == 1:
        parts = {"counts": counts} if constraints.are_none else {}
        certain = Predictor(sample.schema, "softmax", np.zeros(1), parts, sample.shares)
        return recounted(certain, counts.tally)
    head = sample.head(n_blended)
    # Counts mix all the columns, in no known direction.
    members = [leave_out(counts, rows, head, limits)] if constraints.are_none else []
    blend = Blend.of(members + _fit_members(sample, constraints, limits, rng), head.loss)
    blend = tempered(search_residual(blend, head, constraints, limits, seed), head, rng)
    return recounted(_predictor(blend, sample, constraints), counts.tally)


def fit_numbers(
    rows: Rows,
    schema: Schema,
    make_loss: MakeLoss,
    constraints: Constraints,
    limits: Limits,
    seed: int,
) -> Predictor:
    """Fit effects and trees to a sample; blend; search the residual; measure the errors."""
    rng, n_blended = np.random.default_rng(seed), _blended_rows(limits)
    sample = _draw_sample(rows, schema, make_loss, limits, rng)
    standard, scale, shift = _standardised(sample, make_loss)
    members, head = _fit_members(standard, constraints, limits, rng), sample.head(n_blended)
    blend = Blend.of(members, standard.loss).rescaled(scale, shift)
    blend = replace(blend, held_out=blend.held_out[:, :n_blended])
    intervals, scales = fit_intervals(head, blend, limits.share(time=0.3), rng)
    searched = search_residual(blend, head, constraints, limits.share(time=0.7), seed, scales)
    if searched is not blend:
        intervals, _ = fit_intervals(head, searched, limits, rng)
    return replace(_predictor(searched, sample, constraints), intervals=intervals)


def _fit_members(
    sample: Sample, constraints: Constraints, limits: Limits, rng: np.random.Generator
) -> list[Member]:
    additive = fit_additive(sample, constraints, limits.deadline.share(0.3))
    best = min(additive, key=lambda member: member.loss(sample))
    learn = fit_tables if constraints.max_order else fit_trees
    return additive + learn(sample, best, constraints, limits.share(time=0.8, memory=0.25), rng)


def _standardised(sample: Sample, make_loss: MakeLoss) -> tuple[Sample, float, Floats]:
    """Put a numeric target in units for which the defaults suit; give the way back for scores."""
    target, weights = sample.loss.target.astype(float), sample.loss.weights.astype(float)
    shift = sample.loss.base_scores()
    if sample.loss.link == "log":
        return replace(sample, loss=make_loss(target / np.exp(shift), weights)), 1.0, shift
    scale = float(np.sqrt(sample.loss.prior_variance))
    return replace(sample, loss=make_loss((target - shift) / scale, weights)), scale, shift


def _blended_rows(limits: Limits) -> int:
    return int(limits.effort * _MAX_BLEND_ROWS) + 1000


def _predictor(blend: Blend, sample: Sample, constraints: Constraints) -> Predictor:
    if constraints.max_order:
        blend = tabulated(blend, sample.schema, sample.shares)
    stand_ins = StandIns.of(sample.schema, sample.rows, sample.shares)
    return replace(blend.predictor(sample), stand_ins=stand_ins)


def _draw_sample(
    rows: Rows, schema: Schema, make_loss: MakeLoss, limits: Limits, rng: np.random.Generator
) -> Sample:
    affordable = min(
        _MAX_SAMPLE_ROWS,
        _MAX_SAMPLE_SCORES / max(1, len(schema.classes)),
        _ROWS_PER_SECOND * limits.deadline.remaining,
    )
    n_folds = 5 if rows.evidence <= _FEW_ROWS else 3
    return Sample.draw(rows, schema, make_loss, max(1000, int(affordable)), n_folds, rng)
