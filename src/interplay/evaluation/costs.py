"""Decisions that weigh each mistake by what it costs."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from interplay.runtime.arrays import Array, Floats, Integers, TableLike
from interplay.runtime.errors import listing, require

# From (true label, predicted label) to what that outcome costs.
Costs: TypeAlias = Mapping[tuple[Any, Any], float]


def decide(model: Any, X: TableLike, costs: Costs) -> Array:
    """Give each row the class of least expected cost under the model's probabilities.

    `costs` maps ``(true, predicted)`` to a number. Any other mistake costs 1, and any other right
    answer nothing.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> model = DummyClassifier().fit([[0]] * 4, ["bad", "good", "good", "good"])
    >>> decide(model, [[0]], {("bad", "good"): 5}).tolist()
    ['bad']
    """
    require(hasattr(model, "predict_proba"), f"{type(model).__name__} gives no probabilities.")
    chances, classes = model.predict_proba(X), np.asarray(model.classes_)
    return classes[cheapest(chances, cost_matrix(classes.tolist(), costs))]


def cost_matrix(classes: Sequence[Any], costs: Costs) -> Floats:
    """Lay costs out as (true, predicted)."""
    require(isinstance(costs, Mapping), "costs must be a dict from (true, predicted) to a number.")
    matrix = 1 - np.eye(len(classes))
    for pair, cost in costs.items():
        require(
            isinstance(pair, tuple) and len(pair) == 2 and all(label in classes for label in pair),
            f"A cost needs a true and a predicted class, of {listing(classes, 10)}; got {pair!r}.",
        )
        require(
            isinstance(cost, Real) and math.isfinite(cost),
            f"The cost of {pair!r} must be a finite number; got {cost!r}.",
        )
        matrix[classes.index(pair[0]), classes.index(pair[1])] = cost
    return matrix


def cheapest(probabilities: Floats, matrix: Floats) -> Integers:
    """Give the index of each row's best decision."""
    return np.asarray((probabilities @ matrix).argmin(axis=1))
