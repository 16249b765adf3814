"""Near-copies: small clusters of alike rows that share their target, as their neighbours do not.

A few probes settle whether nearest neighbours give the target away at all, which is all that most
tables pay. If they do, those neighbours show how twins differ, and all rows that differ so are
linked. The links stand if they tell the target far better than the nearest unlinked rows do.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.encoding.dependence.kernels import find_nearest, join_links
from interplay.encoding.dependence.ranks import Ranks
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.threads import run_tasks, spans

_PROBES = (64, 300)  # A first few clear most tables.
_PROBE_WORK = 1 << 28  # Cells that one call of the kernel compares.
_MAX_NEIGHBOURS = 64
_STRANGERS = 4
_CLUSTERS_PER_CLASS = 8  # A cluster that is more of its class than one in so many is a subclass.
_SMOOTHNESS = 1.5  # Even among independent rows, the next nearest disagree this much more often.
_LEAST_REWARD = 0.3
_STANDARD_ERRORS = 3.0
_DISTANCES = np.array([0, 0.005, 0.02, 0.06, 0.2, 0.9], np.float32)  # Between places.
_SORTS = (4, 12)  # To learn from the first links, and then to find nearly all.
_WINDOW = 3
_PAIRS = 4096  # Enough to learn how far apart twins, or any two rows, tend to be.


@dataclass(frozen=True)
class Probes:
    """Some rows, the size of each one's class, and their (rows, k) nearest neighbours."""

    rows: Integers
    class_sizes: Integers
    neighbours: Integers

    @classmethod
    def of(cls, ranks: Ranks, count: int, threads: int) -> Self:
        """Take about as many from each class. A numeric target is taken for two classes."""
        target, n_rows = ranks.target, len(ranks)
        sizes = np.full(n_rows, n_rows // 2) if target.n_ordered else target.counts[target.codes]
        rows = np.argsort(np.arange(1, n_rows + 1) * sizes, kind="stable")[:count]
        shape = len(rows), min(n_rows // _CLUSTERS_PER_CLASS, _MAX_NEIGHBOURS)
        neighbours, chances = np.zeros(shape, int), np.full(shape, 2.0)

        def probe(some: slice) -> None:
            shares = ranks.shares(rows[some])
            find_nearest(ranks.places, rows[some], shares, neighbours[some], chances[some])

        run_tasks(probe, spans(len(rows), _PROBE_WORK // ranks.places.size + 1), threads)
        return cls(rows, sizes[rows], neighbours)


def link_twins(ranks: Ranks, threads: int) -> Integers | None:
    """Give each distinct row a label that its near-copies share, if memory of them would pay."""
    is_small = len(ranks) < _CLUSTERS_PER_CLASS * (_STRANGERS + 2)
    if is_small or len(ranks.columns) < 2 or not ranks.usual_disagreement:
        return None
    for count in _PROBES:
        probes = Probes.of(ranks, count, threads)
        by_rank = ranks.disagreement(probes.rows[:, None], probes.neighbours)
        far = by_rank[:, -_STRANGERS:].mean(axis=1)
        reward, error = _reward(ranks, by_rank[:, 0], far)
        if reward + error < _LEAST_REWARD:
            return None
    n_twins = 1 + int(np.argmax(by_rank.mean(axis=0)[1:] > 0.7 * far.mean()))
    labels = _link(ranks, probes, n_twins)
    if labels is None:
        return None
    own, mates = labels[probes.rows], next_of_kind(labels)[probes.rows]
    is_stranger = labels[probes.neighbours] != own[:, None]
    is_stranger &= is_stranger.cumsum(axis=1) <= _STRANGERS
    far = (by_rank * is_stranger).sum(axis=1) / _STRANGERS
    sizes = np.bincount(labels)[own]
    counts = (sizes > 1) & (sizes * _CLUSTERS_PER_CLASS <= probes.class_sizes)
    reward, error = _reward(ranks, ranks.disagreement(probes.rows, mates) * counts, far * counts)
    return labels if reward >= max(_LEAST_REWARD, _STANDARD_ERRORS * error) else None


def _reward(ranks: Ranks, near: Floats, far: Floats) -> tuple[float, float]:
    """Give what memory would earn, and its standard error.

    That is how much less twins disagree than strangers, as a share of what any two rows do.
    """
    rewards = (far - _SMOOTHNESS * near) / ranks.usual_disagreement
    return float(rewards.mean()), float(rewards.std() / np.sqrt(len(rewards)))


def next_of_kind(labels: Integers) -> Integers:
    """Pair each row with the next that has its label, and the last of them with the first."""
    order = np.argsort(labels, kind="stable")
    firsts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    following = np.arange(1, len(order) + 1)
    following[np.append(firsts[1:], len(order)) - 1] = firsts
    mates = np.empty_like(order)
    mates[order] = order[following]
    return mates


def _link(ranks: Ranks, probes: Probes, n_twins: int) -> Integers | None:
    """Link rows as the probes' nearest are linked; then again, as those first links show."""
    rng, nearest = np.random.default_rng(0), probes.neighbours[:, :n_twins]
    pairs = np.array([np.repeat(probes.rows, n_twins), nearest.ravel()])
    for n_sorts in _SORTS:
        agree = ranks.disagreement(*pairs) <= ranks.usual_disagreement / 2
        if not agree.any():
            return None
        matcher = _Matcher.learn(ranks.places, pairs[:, agree], n_twins, rng)
        found = [matcher.links(matcher.sorted_rows(rng)) for _ in range(n_sorts)]
        links, scores = map(np.concatenate, zip(*found, strict=True))
        # Chance alone brings some row as near as one in all the rows.
        if not len(scores) or np.median(scores) < np.log(len(ranks)):
            return None
        labels, sizes = np.arange(len(ranks)), np.ones(len(ranks), int)
        join_links(links[np.argsort(-scores, kind="stable")], 2 * n_twins + 2, labels, sizes)
        mates = next_of_kind(labels)
        linked = np.flatnonzero(mates != np.arange(len(mates)))[:_PAIRS]
        pairs = np.array([linked, mates[linked]])
    return labels


@dataclass(frozen=True)
class _Matcher:
    """Record linkage after Fellegi and Sunter, learned from pairs that are mostly twins.

    Attributes
    ----------
    evidence
        For each column and each band of distance, the log-odds of twins against any two rows.
    widths, costs
        For each column, a width of bin, and how often it parts twins for how well it parts others.
    threshold
        The sum of evidence that makes a link.
    """

    places: Array
    evidence: Floats
    widths: Floats
    costs: Floats
    threshold: float

    @classmethod
    def learn(cls, places: Array, pairs: Integers, n_twins: int, rng: np.random.Generator) -> Self:
        strangers = rng.integers(places.shape[1], size=(2, _PAIRS))
        near, far = (np.abs(places[:, own[0]] - places[:, own[1]]) for own in (pairs, strangers))
        evidence = np.log(_band_shares(near) / _band_shares(far))
        widths = (4 * np.quantile(near, 0.75, axis=1)).clip(1e-6, 1)
        kept_near, kept_far = ((1 - d / widths[:, None]).clip(0).mean(axis=1) for d in (near, far))
        costs = np.log(kept_near.clip(1e-3, 0.98)) / np.log(kept_far.clip(1e-4, 0.999))
        # Even odds, given how many of all rows are one row's twins.
        threshold = np.log(places.shape[1] / n_twins)
        return cls(places, evidence, widths, costs, float(threshold))

    def sorted_rows(self, rng: np.random.Generator) -> Integers:
        """Sort by shifted bins of the columns, mostly taking first those that keep twins close."""
        keys, room = np.zeros(self.places.shape[1], np.int64), 2**62
        for column in np.argsort(self.costs * rng.exponential(size=len(self.costs))):
            bins = (self.places[column] / self.widths[column] + rng.random()).astype(np.int64)
            size = int(bins.max()) + 1
            if size <= room:
                keys, room = keys * size + bins, room // size
        return np.argsort(keys, kind="stable")

    def links(self, order: Integers) -> tuple[Integers, Floats]:
        """Give the (links, 2) pairs that are near in an order and match, and their scores."""
        steps = range(1, _WINDOW + 1)
        scores = np.zeros(sum(len(order) - step for step in steps))
        for places, evidence in zip(self.places, self.evidence, strict=True):
            own = places[order]
            scores += evidence[_bands(np.concatenate([own[k:] - own[:-k] for k in steps]))]
        pairs = np.concatenate([np.c_[order[step:], order[:-step]] for step in steps])
        return pairs[scores > self.threshold], scores[scores > self.threshold]


def _bands(differences: Array) -> Integers:
    distances = np.abs(differences)
    return np.asarray(sum((distances > edge).view(np.uint8) for edge in _DISTANCES))


def _band_shares(distances: Array) -> Floats:
    counts = np.array(
        [np.bincount(own, minlength=len(_DISTANCES) + 1) for own in _bands(distances)]
    )
    return np.asarray((counts + 0.5) / distances.shape[1])
