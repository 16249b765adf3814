"""Shapley values by their definition."""

from itertools import permutations, product

import numpy as np


def shapley_values(worth, n_players):
    """Average what each player adds, over every order. `worth` takes a set and gives an array."""
    known = {}

    def of(members):
        if (key := frozenset(members)) not in known:
            known[key] = worth(key)
        return known[key]

    gains = [[] for _ in range(n_players)]
    for order in permutations(range(n_players)):
        for turn, player in enumerate(order):
            gains[player].append(of(order[: turn + 1]) - of(order[:turn]))
    return np.array([np.mean(own, axis=0) for own in gains]), of(())


def redrawing(score, X, row):
    """Give the game in which each column left out is redrawn, by itself, from that column of X."""
    spreads = [np.unique(column, return_counts=True) for column in X.T]
    grid = np.array(list(product(*(values for values, _ in spreads))))
    chances = np.prod(list(product(*(counts / len(X) for _, counts in spreads))), axis=1)

    def worth(members):
        rows = grid.copy()
        rows[:, list(members)] = row[list(members)]
        return chances @ score(rows)

    return worth


def skipping(score, row):
    """Give the game in which each column left out is missing."""
    return lambda members: score([[x if j in members else np.nan for j, x in enumerate(row)]])[0]
