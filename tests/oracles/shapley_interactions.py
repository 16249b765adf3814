"""Shapley's interaction index, straight from its definition."""

from itertools import combinations
from math import factorial

import numpy as np


def subsets(items):
    return [part for size in range(len(items) + 1) for part in combinations(items, size)]


def interaction(function, n_inputs, members):
    """Average the set's discrete derivative over every coalition of the other inputs."""
    others = [index for index in range(n_inputs) if index not in members]
    total = 0.0
    for coalition in subsets(others):
        weight = factorial(len(coalition)) * factorial(len(others) - len(coalition))
        for part in subsets(members):
            mask = np.isin(np.arange(n_inputs), coalition + part).astype(int)
            total += weight * (-1) ** (len(members) - len(part)) * function(mask[None])[0]
    return total / factorial(len(others) + 1)
