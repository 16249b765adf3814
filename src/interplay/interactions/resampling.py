"""Family-wise p-values from scans of targets drawn without the interaction.

Shuffling the target would also destroy the main effects, and with them the thin cells and unequal
variances that shape the null distribution. So targets are drawn from a fitted model instead.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from interplay.interactions.models.baseline import Baseline, indicators
from interplay.interactions.ranking import Settings, rank_sets, shortlists
from interplay.interactions.study import Study
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.budgets import Deadline
from interplay.runtime.errors import require
from interplay.runtime.progress import Progress

_MOST_CELLS = 2 * 10**9  # When rows are repeated by their weights.
_PAIRS_OFFERED = 20


def check_weights(study: Study) -> None:
    """Refuse weights that cannot be spelled out as rows, each to draw its own target."""
    require((study.weights % 1 == 0).all(), "permutations needs weights that are whole numbers.")
    require(
        (study.weights == 1).all() or study.weights.sum() * len(study.candidates) <= _MOST_CELLS,
        f"With permutations, the weights may stand for at most {_MOST_CELLS:,} cells.",
    )


def null_minima(study: Study, settings: Settings, count: int, deadline: Deadline) -> Floats:
    """Give the smallest log p-value of each of `count` scans, or of those that end in time."""
    if (study.weights != 1).any():
        study = study.take(np.repeat(np.arange(len(study.weights)), study.weights.astype(np.intp)))
        study = replace(study, weights=np.ones(len(study.weights)))
    null, rng = _fit_null(study, settings, deadline), np.random.default_rng(settings.seed)
    minima = []
    with Progress("resampling", count) as progress:
        for _ in range(count):
            target = replace(study.target, values=_draw(study, null, rng))
            drawn = replace(study, target=target.take(np.arange(len(study.weights))))
            leaders = []
            if np.ptp(target.values) > 0:
                baseline = Baseline.fit(drawn, deadline)
                leaders = rank_sets(drawn, baseline, replace(settings, top=1), deadline).leaders
            if deadline.expired:
                break
            minima.append(leaders[0][1].log_p if leaders else 0.0)
            progress.advance()
    return np.array(minima)


def _fit_null(study: Study, settings: Settings, deadline: Deadline) -> Baseline:
    """Add to the baseline the clear main effects and, above order 2, the clear pairs."""
    sets = [[index] for index in range(len(study.candidates))]
    if settings.order > 2:
        baseline, pairs = Baseline.fit(study, deadline), replace(settings, order=2)
        sets += next(shortlists(study, baseline, pairs, deadline, _PAIRS_OFFERED)).sets.tolist()
    return Baseline.fit(study, deadline, [partial(_cell_means, study, members) for members in sets])


def _cell_means(study: Study, members: list[int]) -> Iterator[Floats]:
    codes, levels = study.candidates.codes[members], study.candidates.levels[members]
    yield indicators(np.ravel_multi_index(tuple(codes), tuple(levels + 1)))


def _draw(study: Study, null: Baseline, rng: np.random.Generator) -> Array:
    """Draw classes by their chances; or flip residuals, so that each row keeps its variance."""
    n_rows = len(study.weights)
    if study.target.labels:
        return np.asarray((rng.random(n_rows) > null.fitted.cumsum(axis=0)[:-1]).sum(axis=0))
    return np.asarray(null.fitted[0] + rng.choice([-1, 1], n_rows) * null.residuals(study)[0])
