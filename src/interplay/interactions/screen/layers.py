"""A target as layers of bits, so that its sums over any set of rows come from popcounts.

Each row's number is rounded to a multiple of a step and written in binary. A layer holds the rows
that have one digit, and a sum is the total, over the layers, of a count times the digit's value.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from interplay.runtime.arrays import Array, Floats, Integers, Words
from interplay.runtime.bitsets import pack


class Layers(NamedTuple):
    """What the screen sums over each cell of a table, each sum in a slot of its own.

    For a number, slot 0 is the weight and slot 1 the standardised residual. With K classes, slot
    k is the weight of class k. The classes are compared in K - 1 contrasts, each class against all
    later ones, and slot K + k is by how much covariates raise the expected weight of class k.

    Attributes
    ----------
    masks : (layers, words)
    spans : (layers, 2)
        The words outside which a mask is empty. Sorting the rows makes these short.
    slots, values : (layers,)
        The sum that each row of the layer adds to, and what it adds.
    n_slots : int
    rates : (contrasts,)
        The mean chance of the class in each contrast; empty for a number.
    unexplained : (contrasts,)
        The share of a contrast's variance that the covariates leave.
    empty : float
        A cell with no more weight than this has no rows.
    """

    masks: Words
    spans: Integers
    slots: Integers
    values: Array
    n_slots: int
    rates: Array
    unexplained: Array
    empty: float


def class_layers(
    classes: Integers, weights: Floats, fitted: Floats | None = None
) -> tuple[Layers, Integers]:
    """Give the layers of class codes, and their order of rows. Every class must have a row.

    `fitted` holds the (rows, classes) probabilities that covariates give, if there are any.
    """
    rows = np.lexsort([classes] if fitted is None else [fitted[:, 0], classes])
    classes, weights, n_classes = classes[rows], weights[rows], int(classes.max()) + 1
    sums = [(weights * (classes == k), _weight_step(weights)) for k in range(n_classes)]
    totals = np.bincount(classes, weights)
    rates = (totals / np.cumsum(totals[::-1])[::-1])[:-1]
    unexplained = np.ones(n_classes - 1)
    if fitted is not None:
        for k, rate in enumerate(rates):
            taking_part, variance = weights * (classes >= k), rate * (1 - rate)
            chances = fitted[rows, k] / fitted[rows, k:].sum(axis=1).clip(1e-300)
            unexplained[k] = np.average(chances * (1 - chances), weights=taking_part) / variance
            sums.append((taking_part * (chances - rate), math.sqrt(variance) * _step(weights)))
    return _layers(sums, 2 * n_classes - 1, rates, unexplained.clip(1e-3)), rows


def number_layers(residuals: Floats, weights: Floats) -> tuple[Layers, Integers]:
    """Give the layers of a numeric target, and their order of rows."""
    rows = np.argsort(residuals, kind="stable")
    residuals, weights = residuals[rows] - np.average(residuals, weights=weights), weights[rows]
    residuals /= math.sqrt(np.average(residuals**2, weights=weights)) or 1.0
    sums = [(weights, _weight_step(weights)), (weights * residuals, _step(weights))]
    return _layers(sums, 2, np.empty(0), np.empty(0)), rows


def _step(weights: Floats) -> float:
    """Give a step, in standard deviations, whose rounding errors are small beside the noise.

    Errors can follow a covariate and so add up, which matters more the more rows there are.
    """
    return math.sqrt(weights.mean()) * min(1 / 16, 4 / math.sqrt(len(weights)))


def _weight_step(weights: Floats) -> float:
    """Keep whole weights exact. For others, a power of two keeps float32 sums exact."""
    if (weights % 1 == 0).all():
        return 1.0
    return float(2.0 ** math.floor(math.log2(min(_step(weights), weights.mean() / 16))))


def _layers(
    sums: list[tuple[Floats, float]], n_slots: int, rates: Floats, unexplained: Floats
) -> Layers:
    digits = [(slot, *digit) for slot, pair in enumerate(sums) for digit in _digits(*pair)]
    slots, values, masks = zip(*digits, strict=True)
    used = [np.flatnonzero(mask) for mask in masks]
    return Layers(
        masks=np.array(masks),
        spans=np.array([(words[0], words[-1] + 1) for words in used]),
        slots=np.array(slots),
        values=np.array(values, np.float32),
        n_slots=n_slots,
        rates=rates.astype(np.float32),
        unexplained=unexplained.astype(np.float32),
        empty=sums[0][1] / 2,
    )


def _digits(numbers: Floats, step: float) -> Iterator[tuple[float, Words]]:
    """Give the value and the rows of each binary digit in use, the two signs apart."""
    for unit in step, -step:
        multiples = np.rint(numbers / unit).clip(0).astype(np.int64)
        for digit in range(int(multiples.max()).bit_length()):
            if (flags := (multiples >> digit & 1).astype(bool)).any():
                yield unit * 2**digit, pack(flags)
