"""The stages that fit the default models."""

from dataclasses import replace

import numpy as np

from interplay.base.predictor import Predictor
from interplay.base.stand_ins import StandIns
from interplay.combined.blend import Blend, Member
from interplay.combined.caution import tempered
from interplay.combined.constraints import Constraints
from interplay.combined.growth import recounted
from interplay.combined.large.table import Table
from interplay.combined.learners.additive import fit_additive
from interplay.combined.learners.boosting import Booster
from interplay.combined.learners.counting import count_rows, leave_out
from interplay.combined.learners.low_order import fit_tables
from interplay.combined.learners.residual import search_residual
from interplay.combined.learners.spread import fit_intervals
from interplay.combined.learners.trees import fit_trees
from interplay.combined.limits import Limits
from interplay.combined.sample import MakeLoss, Sample
from interplay.combined.standardising import Scaling
from interplay.combined.tabulation import tabulated, without_faint_pairs
from interplay.combined.training import Training
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.losses import log_loss
from interplay.storage.old_homes import old_names

__getattr__ = old_names(__name__)

_MAX_SEARCHED_ROWS = 6000


def fit_classes(
    rows: Rows,
    schema: Schema,
    constraints: Constraints,
    limits: Limits,
    seed: int,
    table: Table | None = None,
) -> Predictor:
    """Count every row; fit effects and trees; blend; search the residual.

    If the rows are only a sample, `table` gives the trees the rest.
    """
    rng, n_searched = np.random.default_rng(seed), _searched_rows(limits)
    counts = count_rows(rows, schema, limits)
    training = Training.of(rows, schema, log_loss, limits, rng, table)
    sample, held = training.sample, training.held_out(n_searched)
    if len(sample.schema.classes) == 1:
        parts = {"counts": counts} if constraints.are_none else {}
        certain = Predictor(sample.schema, "softmax", np.zeros(1), parts, sample.shares)
        return recounted(certain, counts.tally)
    # Counts mix all the columns, in no known direction.
    members = [leave_out(counts, rows, held, limits)] if constraints.are_none else []
    members += _fit_members(sample, training.booster(limits, Scaling()), constraints, limits, rng)
    blend, head = Blend.of(members, held.loss).head(n_searched), held.head(n_searched)
    blend = tempered(search_residual(blend, head, constraints, limits, seed), head, rng)
    return recounted(_predictor(blend, training, members, constraints), counts.tally)


def fit_numbers(
    rows: Rows,
    schema: Schema,
    make_loss: MakeLoss,
    constraints: Constraints,
    limits: Limits,
    seed: int,
    table: Table | None = None,
) -> Predictor:
    """Fit effects and trees; blend; search the residual; measure the errors."""
    rng, n_searched = np.random.default_rng(seed), _searched_rows(limits)
    training = Training.of(rows, schema, make_loss, limits, rng, table)
    sample, held = training.sample, training.held_out(len(training.sample))
    scaling = Scaling.of(sample.loss)
    target, weights = sample.loss.target[0].astype(float), sample.loss.weights.astype(float)
    standard = replace(sample, loss=make_loss(scaling.of_target(target)[None], weights))
    members = _fit_members(standard, training.booster(limits, scaling), constraints, limits, rng)
    blend = Blend.of(members, standard.loss.take(slice(len(held)))).rescaled(*scaling.to_scores)
    blend, head = blend.head(n_searched), held.head(n_searched)
    intervals, scales = fit_intervals(head, blend, limits.share(time=0.3), rng)
    searched = search_residual(blend, head, constraints, limits.share(time=0.7), seed, scales)
    if searched is not blend:
        intervals, _ = fit_intervals(head, searched, limits, rng)
    return replace(_predictor(searched, training, members, constraints), intervals=intervals)


def _fit_members(
    sample: Sample,
    booster: Booster,
    constraints: Constraints,
    limits: Limits,
    rng: np.random.Generator,
) -> list[Member]:
    additive = fit_additive(sample, constraints, limits.deadline.share(0.3))
    own = limits.share(0.8, memory=0.25)
    if constraints.max_order:
        return additive + fit_tables(sample, constraints, own, rng, booster)
    best = min(additive, key=lambda member: member.loss(sample))
    return additive + fit_trees(sample, best, constraints, own, rng, booster)


def _searched_rows(limits: Limits) -> int:
    return int(limits.effort * _MAX_SEARCHED_ROWS) + 1000


def _predictor(
    blend: Blend, training: Training, members: list[Member], constraints: Constraints
) -> Predictor:
    sample = training.sample
    if constraints.max_order:
        blend = without_faint_pairs(tabulated(blend, sample.schema, sample.shares), sample)
    return replace(
        blend.predictor(sample),
        stand_ins=StandIns.of(sample.schema, sample.rows, sample.shares),
        rows_seen=training.rows_seen(blend.parts, members, blend.held_out.shape[1]),
    )
