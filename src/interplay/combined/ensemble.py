"""The stages that fit the default model."""

import numpy as np

from interplay.base.predictor import Predictor
from interplay.combined.blend import Blend
from interplay.combined.growth import recounted
from interplay.combined.learners.additive import fit_additive
from interplay.combined.learners.boosting import fit_trees
from interplay.combined.learners.counting import count_rows, leave_out
from interplay.combined.learners.residual import search_residual
from interplay.combined.limits import Limits
from interplay.combined.sample import MakeLoss, Sample
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.losses import class_scores
from interplay.storage.old_homes import old_names

__getattr__ = old_names(__name__)

_MAX_SAMPLE_ROWS = 200_000
_MAX_SAMPLE_SCORES = 3_000_000
_MAX_BLEND_ROWS = 6000
_ROWS_PER_SECOND = 50_000  # How many the sample gets for each second of a time limit.


def fit_ensemble(
    rows: Rows, schema: Schema, make_loss: MakeLoss, limits: Limits, seed: int
) -> Predictor:
    """Count every row; fit effects and trees to a sample; blend; search the residual."""
    rng, n_blended = np.random.default_rng(seed), int(limits.effort * _MAX_BLEND_ROWS) + 1000
    counts, ranked = count_rows(rows, schema, limits)
    sample = _draw_sample(rows, schema, make_loss, limits, rng)
    if len(sample.schema.classes) == 1:
        predictor = Predictor(
            sample.schema, "softmax", np.zeros(1), {"counts": counts}, sample.shares
        )
        return recounted(predictor, counts.tally)
    head = sample.head(n_blended)
    members = [
        leave_out(counts, head, limits.threads),
        fit_additive(sample, limits.deadline.share(0.3)),
        fit_trees(sample, ranked, limits.share(time=0.8, memory=0.25), rng),
    ]
    blend = search_residual(Blend.of(members, head.loss), head, limits, seed)
    intercept = class_scores(blend.intercept)
    predictor = Predictor(sample.schema, sample.loss.link, intercept, blend.parts, sample.shares)
    return recounted(predictor, counts.tally)


def _draw_sample(
    rows: Rows, schema: Schema, make_loss: MakeLoss, limits: Limits, rng: np.random.Generator
) -> Sample:
    affordable = min(
        _MAX_SAMPLE_ROWS,
        _MAX_SAMPLE_SCORES / len(schema.classes),
        _ROWS_PER_SECOND * limits.deadline.remaining,
    )
    n_folds = 5 if rows.frequencies.sum() <= 1000 else 3
    return Sample.draw(rows, schema, make_loss, max(1000, int(affordable)), n_folds, rng)
