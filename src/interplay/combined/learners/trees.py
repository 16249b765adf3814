"""Plan the trees: a quick pilot finds derived features and sets the pace, for two full runs."""

import math
from dataclasses import replace

import numpy as np

from interplay.combined.blend import Member
from interplay.combined.constraints import Constraints
from interplay.combined.learners.boosting import Booster, Schedule, boost
from interplay.combined.learners.crosses import crossed_features
from interplay.combined.learners.features import Feature, Features
from interplay.combined.learners.formulas import arithmetic_features, calendar_features
from interplay.combined.limits import Limits
from interplay.combined.parts.trees import MAX_DEPTH, Trees
from interplay.combined.sample import Sample
from interplay.combined.size import most_cells
from interplay.runtime.arrays import Floats

# Each was chosen on the tuning tables; docs/methods.md says what it is worth.
_PILOT = Schedule(depth=5, rate=0.25, max_rounds=100, real_gain=2e-3, patience=0, refits=False)
_AIMED_ROUNDS = 150  # The deep run's rate is such as to cover the pilot's distance in so many.
_RATES = (0.03, 0.1)  # Smaller steps gain nothing, and larger ones lose accuracy.
_MAX_ROUNDS = 1000
_SHALLOWER = 3  # Levels fewer in the shallow run, which also goes twice as fast for half as long.
_USUAL_WEIGHT = 0.3


def fit_trees(
    sample: Sample,
    additive: Member,
    constraints: Constraints,
    limits: Limits,
    rng: np.random.Generator,
    booster: Booster = boost,
) -> list[Member]:
    """Boost deep trees on many derived features, and shallow ones on only the proven ones.

    Tables differ in which they reward, and the blend weighs the two. The shallow trees build on
    the additive model if that alone beats the pilot. The `booster` is for the deep ones.
    """
    features, constant = Features.of_columns(sample, constraints), Member.constant(sample)
    free = [index for index in features.columns if not constraints.directions[index]]
    features = features.plus(calendar_features(sample, free))
    depth = depth_for(sample)
    schedule = replace(_PILOT, depth=min(depth - 1, _PILOT.depth))
    pilot = boost("trees", features, constant, schedule, limits.share(time=0.2), rng, halves=True)
    uses, distance = _read_pilot(pilot, len(sample.schema.columns))
    proven: list[Feature] = []
    hopeful: list[Feature] = []
    if not limits.deadline.expired:
        point, ranked = sample.loss.at(pilot.held_out[0]), sorted(free, key=lambda j: -uses[j])
        proven, hopeful = arithmetic_features(sample, point, ranked)
        proven += crossed_features(sample, point, ranked)
    features = features.plus(proven)
    rate = float(np.clip(distance / _AIMED_ROUNDS, *_RATES))
    deep = Schedule(depth, rate, _MAX_ROUNDS)
    shallow = Schedule(max(2, depth - _SHALLOWER), 2 * rate, _MAX_ROUNDS // 2)
    start = min(constant, additive, key=lambda m: (pilot if m is constant else m).loss(sample))
    members = [
        boost("shallow trees", features, start, shallow, limits.share(0.3, memory=0.1), rng),
        booster("trees", features.plus(hopeful), constant, deep, limits.share(memory=0.9), rng),
    ]
    return [replace(member, usual_weights=(_USUAL_WEIGHT,)) for member in members]


def depth_for(sample: Sample) -> int:
    """Give the deep trees about a leaf for every dozen rows, or fewer for very many classes."""
    n_rows = max(1, sample.loss.total_weight)
    n_leaves = min(n_rows / 8, most_cells(n_rows, sample.n_outputs))
    return int(np.clip(math.log2(n_leaves), 4, MAX_DEPTH))


def _read_pilot(pilot: Member, n_columns: int) -> tuple[Floats, float]:
    """Say how much the pilot used each column, early splits counting most, and how far it went."""
    trees = pilot.parts.get("trees")
    if not isinstance(trees, Trees):
        return np.zeros(n_columns), 0.0
    columns = np.array([*trees.features.columns, *(f.columns[0] for f in trees.derived)])
    levels = np.arange(1, trees.splits.shape[1] + 1)
    sizes = np.abs(trees.values).mean(axis=(1, 2))[:, None] / levels
    uses = np.bincount(columns[trees.splits].ravel(), sizes.ravel(), n_columns)
    return uses.astype(float), _PILOT.rate * len(trees.splits) / 2
