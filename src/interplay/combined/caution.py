"""Temper a classifier that has few rows behind it.

Stopping and blending each choose what did best on held-out rows. With a dozen of those, luck alone
can make noise look like a law.
"""

import numpy as np
from scipy.special import expit, softmax

from interplay.combined.blend import Blend
from interplay.combined.sample import Sample
from interplay.encoding.codes import DenseCodes
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Floats

_LUCK = 3.0  # Nats that those choices tend to gain on pure noise.
_LEAST_BELIEF = 0.25  # So that even a hint still ranks the rows.
# No class gets log-odds above the first plus the second for each row: 91% from 8 rows, 99% from 30.
_LOG_ODDS, _LOG_ODDS_PER_ROW = 1.5, 0.1
_ENOUGH_ROWS = 150
_TRIAL_ROWS = 4000


def tempered(blend: Blend, sample: Sample, rng: np.random.Generator) -> Blend:
    """Shrink towards the base rate as far as the held-out gain may be luck, and cap the odds."""
    n_rows = sample.loss.total_weight
    if n_rows >= _ENOUGH_ROWS:
        return blend
    base = np.repeat(sample.base_scores[:, None], len(sample), axis=1)
    gain = sample.loss.at(base).value - sample.loss.at(blend.held_out).value
    belief = max(_LEAST_BELIEF, float(expit(gain - _LUCK)))
    blend = blend.rescaled(belief, (1 - belief) * sample.base_scores)
    scores, most = (
        _imagined_scores(blend, sample, rng),
        expit(_LOG_ODDS + _LOG_ODDS_PER_ROW * n_rows),
    )
    scale = 1.0
    while softmax(scale * scores, axis=1).max() > most:
        scale *= 0.9
    return blend.rescaled(scale, np.zeros(1))


def _imagined_scores(blend: Blend, sample: Sample, rng: np.random.Generator) -> Floats:
    """Score the sample's rows, and as many more as it takes to meet the extremes of their cells."""
    schema = sample.schema
    codes = sample.rows.codes.dense()
    n_rows = min(_TRIAL_ROWS, 2**22 // len(codes))
    picks, varies = np.zeros((len(codes), n_rows), int), np.ptp(codes, axis=1) > 0
    picks[varies] = rng.integers(len(sample), size=(varies.sum(), n_rows))
    mixed = np.take_along_axis(codes, picks, axis=1)
    codes = np.ascontiguousarray(np.hstack([codes, mixed]))
    rows = Rows(DenseCodes(codes), numbers=schema.centres(codes))
    return blend.predictor(sample).summed_parts(rows)
