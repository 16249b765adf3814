"""Average joint probabilities as plain products, in the models where none can underflow.

That spares an exponential for each row, class and parent set, which is half the work of scoring.
Every partial product is itself the joint probability of some row, so one bound covers them all.
"""

import numpy as np

from interplay.ande.scoring.estimates import Estimates, Slabs
from interplay.ande.scoring.sum_kernels import multiply_slabs
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Floats

# Joints are scaled up by the exponential of this, which puts both halves of float64's range to use.
_LOG_SCALE = 650.0
_LOG_SMALLEST = -690.0


def can_multiply(estimates: Estimates, order: int) -> bool:
    """Tell whether the least joint that the smoothing allows, and each factor, stays in range."""
    model, n_rows = estimates.model, estimates.counts.class_totals.sum()
    steps = order + 1 if model.hierarchical else 1
    in_use = np.flatnonzero(estimates.n_values)
    strength, n_values = model.strength[in_use], model.n_values[in_use]
    children = steps * (np.log(strength) - np.log(n_rows + strength)) - np.log(n_values)
    prior = np.log(model.joint_strength[0]) - np.log(n_rows + model.joint_strength.max())
    prior -= np.log(estimates.n_contexts.max() * estimates.n_classes)
    least = prior + children.sum() + _LOG_SCALE
    return bool(min(least, children.min(initial=0)) > _LOG_SMALLEST)


def to_factors(slabs: Slabs, lanes: int) -> None:
    """In slabs tabulated as ratios, turn each context's log joint into a factor too."""
    joints = slabs.values.reshape(-1, slabs.context_size)[:, -lanes:]
    with np.errstate(under="ignore"):
        joints[:] = np.exp(joints + _LOG_SCALE)


def log_sum(estimates: Estimates, factors: list[Slabs], rows: Rows) -> Floats:
    """Give the (rows, classes) log of the sum of all sets' joints; -inf if none is eligible."""
    items, totals = estimates.list_items(rows), np.zeros((len(rows), estimates.lanes))
    for slabs in factors:
        multiply_slabs(*estimates.operands(slabs, items), totals)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(totals[:, : estimates.n_classes]) - _LOG_SCALE)
