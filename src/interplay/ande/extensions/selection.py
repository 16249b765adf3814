"""Selective AnDE (Chen, Martinez and Webb): choose parents and children by leave-one-out."""

from dataclasses import dataclass

import numpy as np

from interplay.ande.extensions.held_out import HeldOut
from interplay.ande.extensions.information import rank_columns
from interplay.ande.scoring.scorer import Scorer, probabilities
from interplay.encoding.rows import Rows
from interplay.runtime.arrays import Booleans, Floats, Integers
from interplay.runtime.threads import run_tasks, spans

_MAX_ROWS = 10_000
_MAX_ESTIMATES = 1 << 29
_BLOCK_FLOATS = 1 << 17


@dataclass(frozen=True, eq=False)
class Selection:
    """Masks of the columns kept as parents and as children; every parent is a child."""

    parents: Booleans
    children: Booleans


def select_columns(held_out: HeldOut, threads: int) -> Selection:
    """Keep the first r ranked columns as parents and the first c as children.

    One pass scores every r <= c, and the lowest held-out squared error wins.
    """
    scorer, estimates = held_out.scorer, held_out.scorer.estimates
    ranked = rank_columns(estimates.counts, estimates.n_codes)
    per_row = len(scorer.sets[-1]) * len(ranked) * estimates.lanes
    needs = np.unique(_set_needs(scorer, ranked))
    errors, total = np.zeros((len(needs), len(ranked))), 0.0
    for own, rows in held_out.parts(min(_MAX_ROWS, max(200, _MAX_ESTIMATES // per_row))):
        errors += selection_errors(own, ranked, rows, threads, needs)[1]
        total += rows.frequencies.sum()
    # Of models that tie but for rounding, the smallest wins.
    best = np.argmax(errors <= errors.min() + 1e-9 * total)
    step, last_child = np.unravel_index(best, errors.shape)
    rank = np.argsort(ranked)
    return Selection(rank < needs[step], rank <= last_child)


def selection_errors(
    scorer: Scorer, ranked: Integers, rows: Rows, threads: int, needs: Integers | None = None
) -> tuple[Integers, Floats]:
    """Give the values of r at which parent sets join, and the error for each and each c - 1.

    A row with no eligible set is scored by naive Bayes here, not by the orders between.
    """
    estimates, sets = scorer.estimates, scorer.sets[-1]
    set_needs = _set_needs(scorer, ranked)
    needs = np.unique(set_needs) if needs is None else needs

    def block_errors(block: slice) -> Floats:
        part, k = scorer.masked(rows.take(block).densified()), estimates.n_classes
        running = _RunningJoints(scorer, ranked, part)
        naive, truth = running.of(0)[:, :k], np.eye(k)[part.classes]
        average, errors = scorer.new_mean(len(naive)), []
        for need in needs:
            for parent_set in sets[set_needs == need]:
                average.add(running.of(parent_set)[None], running.log_weights(parent_set))
            scores = average.logs(k)
            scores = probabilities(np.where(np.isneginf(scores[:, :1]), naive, scores))
            misses = (scores.reshape(len(ranked), -1) - truth.ravel()) ** 2
            errors.append(misses @ np.repeat(part.frequencies, k))
        return np.array(errors)

    blocks = spans(len(rows), _BLOCK_FLOATS // (len(ranked) * estimates.lanes) + 1)
    errors = np.zeros((len(needs), len(ranked)))
    for wave in spans(len(blocks), threads):
        for part in run_tasks(block_errors, blocks[wave], threads):
            errors += part
    errors[needs[:, None] > np.arange(1, len(ranked) + 1)] = np.inf
    return needs, errors


def _set_needs(scorer: Scorer, ranked: Integers) -> Integers:
    """Give, for each parent set, how many of the ranked columns it takes to include it."""
    ranks = np.append(np.argsort(ranked) + 1, 0)[scorer.estimates.structure.sets[scorer.sets[-1]]]
    return np.asarray(ranks.max(axis=1, initial=0))


class _RunningJoints:
    """A set's log joints with the first 1, 2, ... ranked children, for one block of rows."""

    def __init__(self, scorer: Scorer, ranked: Integers, rows: Rows) -> None:
        self.scorer, self.ranked, self.rows = scorer, ranked, rows
        self.gaussians = scorer.gaussians and scorer.gaussians.for_rows(rows)

    def of(self, parent_set: int) -> Floats:
        """Give (children * rows, lanes) log joints, normalised as in scoring."""
        scorer, k, sets = self.scorer, self.scorer.estimates.n_classes, np.array([parent_set])
        terms = scorer.estimates.terms(sets, self.ranked, self.rows)[0]
        if scorer.gaussians and self.gaussians:
            places = 1 + np.argsort(self.ranked)[scorer.gaussians.columns]
            terms[places, :, :k] = self.gaussians(parent_set).transpose(2, 0, 1)
        joints = np.cumsum(terms, axis=0)[1:]
        scorer.adjust(joints)
        return joints.reshape(-1, joints.shape[2])

    def log_weights(self, parent_set: int) -> Floats | None:
        """Give the (1, children * rows) log weights that go with those joints."""
        found = self.scorer.log_weights(np.array([parent_set]), self.rows)
        shape = len(self.ranked), len(self.rows)
        return None if found is None else np.broadcast_to(found, shape).reshape(1, -1)
