"""Shapley values of a counting model, for which a column is left out by skipping it.

Naive Bayes is a sum over columns, so its values are exact. What the model adds to that sum is
shared out over every coalition of a few columns, or else along some orders of the columns and
their reverses, which is still exact for interactions of two. Either way the values add up.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from interplay.ande.scoring.scorer import Scorer
from interplay.encoding.codes import DenseCodes
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Booleans, Floats, Integers
from interplay.runtime.threads import spans

MAX_EXACT_COLUMNS = 8
_MAX_STEPS = 64  # In a wider table, columns join in groups, and split what a group adds.
_BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class Game:
    """The (rows, classes) `scores` that a model makes from one scorer's counts.

    A model that blends and clips the scorer's orders gives their `total_weight`.
    """

    scorer: Scorer
    scores: Callable[[Rows], Floats]
    total_weight: float | None = None

    @property
    def is_exact(self) -> bool:
        """Whether the values need no sampling."""
        return self._is_additive or int(self._is_player.sum()) <= MAX_EXACT_COLUMNS

    def add_values(self, rows: Rows, values: Floats, permutations: int, seed: int) -> Floats:
        """Add to (rows, columns, classes) `values`, and give the (rows, classes) base."""
        rows = rows.densified()
        naive = self.scorer.naive_terms(rows) * (self.total_weight or 1)
        values += naive.transpose(1, 0, 2)
        for coalitions, credits in self._plans(permutations, seed):
            for block in spans(len(rows), _BLOCK_CELLS // (len(coalitions) * values[0].size) + 1):
                extra = self._scores_within(coalitions, rows.take(block))
                extra -= np.tensordot(coalitions, naive[:, block], 1)
                values[block] += np.tensordot(credits, extra, 1).transpose(1, 0, 2)
        return np.asarray(self._scores_within(np.zeros((1, len(naive)), bool), rows)[0])

    def _plans(self, permutations: int, seed: int) -> Iterator[tuple[Booleans, Floats]]:
        """Give (coalitions, columns) members, and each score's (columns, coalitions) credits."""
        is_player = self._is_player
        if self._is_additive or not is_player.any():
            return
        if is_player.sum() <= MAX_EXACT_COLUMNS:
            yield _every_coalition(is_player)
            return
        rng, n_pairs = np.random.default_rng(seed), -(-permutations // 2)
        for _ in range(n_pairs):
            order = rng.permutation(np.flatnonzero(is_player))
            groups = np.array_split(order, min(len(order), _MAX_STEPS))
            for path in (groups, groups[::-1]):
                coalitions, credits = _along(path, len(is_player))
                yield coalitions, credits / (2 * n_pairs)

    @property
    def _is_additive(self) -> bool:
        return not self.scorer.top and not self.scorer.subsumptions and self.total_weight is None

    @cached_property
    def _is_player(self) -> Booleans:
        """Flag the columns that the model reads; the others get exactly nothing."""
        is_player = self.scorer.estimates.n_values > 0
        if self.scorer.gaussians:
            is_player[self.scorer.gaussians.columns] = True
        return is_player

    def _scores_within(self, coalitions: Booleans, rows: Rows) -> Floats:
        """Give (coalitions, rows, classes) scores."""
        codes = rows.codes.dense()
        skipped = self.scorer.estimates.skip_codes.astype(codes.dtype)[:, None, None]
        is_kept = coalitions.T[:, :, None] | ~self._is_player[:, None, None]
        masked = np.where(is_kept, codes[:, None], skipped).reshape(len(codes), -1)
        numbers = None if rows.numbers is None else np.tile(rows.numbers, (len(coalitions), 1))
        repeated = replace(rows, codes=DenseCodes(np.ascontiguousarray(masked)), numbers=numbers)
        return self.scores(repeated).reshape(len(coalitions), len(rows), -1)


def _every_coalition(is_player: Booleans) -> tuple[Booleans, Floats]:
    n = int(is_player.sum())
    coalitions = np.zeros((2**n, len(is_player)), bool)
    coalitions[:, is_player] = list(product((False, True), repeat=n))
    weights = np.array([1 / (n * math.comb(n - 1, others)) for others in range(n)] + [0])
    sizes = coalitions.sum(axis=1)
    credits = np.where(coalitions.T, weights[sizes - 1], -weights[sizes])
    return coalitions, credits * is_player[:, None]


def _along(path: list[Integers], n_columns: int) -> tuple[Booleans, Floats]:
    coalitions = np.zeros((len(path) + 1, n_columns), bool)
    credits = np.zeros(coalitions.T.shape)
    for step, group in enumerate(path):
        coalitions[step + 1 :, group] = True
        credits[group, step], credits[group, step + 1] = -1 / len(group), 1 / len(group)
    return coalitions, credits
