"""Run the screen over every pair or triple, a block at a time, and keep the strongest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from threading import Lock
from typing import Self

import numpy as np

from interplay.interactions.screen.kernels import score_sets, workspace
from interplay.interactions.screen.layers import Layers, class_layers, number_layers
from interplay.interactions.screen.panels import Panels, pack_panels
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.budgets import Deadline
from interplay.runtime.intrinsics.lanes import LANES
from interplay.runtime.progress import Progress
from interplay.runtime.threads import run_tasks

_CACHED_BYTES = 2**19  # A block's panels are read once for each prefix, so should stay in cache.
_MOST_PANELS = 32
_BLOCK_WORDS = 10**8  # Some ten milliseconds of popcounts, after which the clock is read.
_WORDS_PER_CELL = 16  # Scoring a cell takes about as long as counting this many words.


@dataclass(frozen=True)
class Shortlist:
    """The sets that scored highest, strongest first, out of `n_screened`.

    `sets` is (sets, order), with each set's columns in rising order. A score is the root of an
    approximate chi-squared statistic less the root of its degrees of freedom.
    """

    size: int
    sets: Integers
    scores: Floats
    dfs: Floats
    n_screened: int = 0

    @property
    def statistics(self) -> Floats:
        """The approximate chi-squared statistics."""
        return np.asarray((self.scores + np.sqrt(self.dfs)) ** 2)

    @property
    def floor(self) -> float:
        """A score that a set has to exceed to earn a place, or to tie for one."""
        return -math.inf if len(self.scores) < self.size else float(self.scores[-1]) - 1e-3

    def merged(self, *others: Self) -> Self:
        """Keep the best of several lists. Ties go to the earlier columns, whatever the order."""
        parts = self, *others
        sets = np.concatenate([part.sets for part in parts])
        scores = np.concatenate([part.scores for part in parts])
        dfs = np.concatenate([part.dfs for part in parts])
        best = np.lexsort([*sets.T[::-1], -scores])[: self.size]
        n_screened = sum(part.n_screened for part in parts)
        return type(self)(self.size, sets[best], scores[best], dfs[best], n_screened)


@dataclass(frozen=True)
class Block:
    """Some prefixes, by their rank, each to be joined with the later columns of some panels."""

    prefixes: range
    panels: range


@dataclass(frozen=True)
class Scan:
    """All that is needed to screen the sets of one order, here or in another process.

    `columns` gives the caller's index of each packed column, and `size` is the shortlist's.
    """

    panels: Panels
    layers: Layers
    columns: Integers
    order: int
    size: int

    @classmethod
    def of(
        cls,
        codes: Array,
        levels: Integers,
        target: tuple[Layers, Integers],
        *,
        order: int,
        size: int,
        threads: int,
    ) -> Self:
        """Pack (columns, rows) codes for a target's layers, with like columns side by side."""
        layers, rows = target
        columns = np.lexsort([codes.max(axis=1) >= levels, -levels])
        return cls(pack_panels(codes, levels, columns, rows, threads), layers, columns, order, size)

    def run(
        self, deadline: Deadline, threads: int = 1, share: int = 0, n_shares: int = 1
    ) -> Shortlist:
        """Screen one of several disjoint shares of the sets, until done or out of time."""
        blocks: Iterator[Block] = islice(self._blocks(), share, None, n_shares)
        found, lock = self._nothing(), Lock()

        def take() -> Block | None:
            # The first block is screened however late it is, so that there is something to show.
            with lock:
                return None if found.n_screened and deadline.expired else next(blocks, None)

        def work(progress: Progress) -> None:
            nonlocal found, blocks
            try:
                while block := take():
                    part = self._screen(block, found.floor)
                    with lock:
                        found = found.merged(part)
                        progress.advance(part.n_screened)
            finally:  # After an error or Ctrl-C, the other threads stop too.
                blocks = iter(())

        with Progress("scanning", math.comb(len(self.columns), self.order) / n_shares) as progress:
            run_tasks(work, [progress] * threads, threads)
        return found

    def _blocks(self) -> Iterator[Block]:
        """Cut the sets into blocks of like cost, as they are needed: there may be trillions."""
        levels = float(self.panels.levels.flat[: len(self.columns)].mean())
        n_words = self.layers.masks.shape[1]
        width = int(np.clip(_CACHED_BYTES // (8 * LANES * levels * n_words), 1, _MOST_PANELS))
        words = np.diff(self.layers.spans).sum() + _WORDS_PER_CELL * self.layers.n_slots
        n_panels, start = len(self.panels.levels), 0
        while start < n_panels:
            # The first blocks are narrow, since they are scored in full for want of a floor.
            panels = range(start, min(start + min(width, start + 1), n_panels))
            height = max(4, int(_BLOCK_WORDS / (len(panels) * LANES * levels**self.order * words)))
            last_column = min(panels.stop * LANES, len(self.columns)) - 1
            n_prefixes = math.comb(last_column, self.order - 1)
            for first in range(0, n_prefixes, height):
                yield Block(range(first, min(first + height, n_prefixes)), panels)
            start = panels.stop

    def _screen(self, block: Block, floor: float) -> Shortlist:
        prefixes = _unrank(block.prefixes, self.order - 1)
        task = self.panels, self.layers, prefixes, block.panels.start, block.panels.stop
        work = workspace(*task)
        score_sets(*task, floor, work)

        first, end = block.panels.start * LANES, min(block.panels.stop * LANES, len(self.columns))
        scores, dfs = work.scores.ravel(), work.dfs.ravel()
        places = np.flatnonzero(scores > floor)
        prefix, lane = np.divmod(places, len(block.panels) * LANES)
        kept = (prefixes[prefix, -1] < first + lane) & (first + lane < end)
        if kept.sum() > self.size:
            kept &= scores[places] >= np.partition(scores[places[kept]], -self.size)[-self.size]
        sets = np.sort(self.columns[np.column_stack([prefixes[prefix[kept]], first + lane[kept]])])
        n_screened = int((end - np.maximum(prefixes[:, -1] + 1, first)).sum())
        return Shortlist(self.size, sets, scores[places[kept]], dfs[places[kept]], n_screened)

    def _nothing(self) -> Shortlist:
        return Shortlist(self.size, np.empty((0, self.order), np.intp), np.empty(0), np.empty(0))


def _unrank(ranks: range, length: int) -> Integers:
    """Give single columns, or pairs in the order (0, 1), (0, 2), (1, 2), (0, 3) and so on."""
    rank = np.arange(ranks.start, ranks.stop)
    if length == 1:
        return rank[:, None]
    last = ((1 + np.sqrt(1 + 8 * rank)) // 2).astype(np.int64)
    return np.column_stack([rank - last * (last - 1) // 2, last])


def rank_pairs(
    codes: Array, target: Array, weights: Floats | None = None, *, top: int, threads: int = 1
) -> Shortlist:
    """Rank pairs of columns by their effect beyond their main effects, with no exact tests.

    `codes` is (columns, rows), and each code is a level, a missing one too. The time grows with
    the square of the levels, so up to a dozen or so suit it, and 255 is the limit. An integer
    `target` holds classes, and a float one numbers, such as a model's residuals. A score above 3
    is seldom chance.

    >>> codes = np.random.default_rng(0).integers(0, 3, (40, 500))
    >>> rank_pairs(codes, (codes[4] + codes[35]) % 2, top=1).sets.tolist()
    [[4, 35]]
    """
    weights = np.ones(len(target)) if weights is None else weights
    if not weights.all():
        codes, target, weights = codes[:, weights > 0], target[weights > 0], weights[weights > 0]
    if target.dtype.kind == "f" or target.min() == target.max():
        layers = number_layers(target.astype(np.float64), weights)
    else:
        layers = class_layers(np.unique(target, return_inverse=True)[1], weights)
    levels = codes.max(axis=1).astype(np.int64) + 1
    scan = Scan.of(codes, levels, layers, order=2, size=top, threads=threads)
    return scan.run(Deadline(), threads)
