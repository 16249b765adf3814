"""The counting models as formulas: every estimate is worked out, and then only looked up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from interplay.ande.counts.moments import LARGEST_NUMBER, origin_of
from interplay.ande.scoring.calibration import Calibration, log_prior
from interplay.ande.scoring.estimates import Estimates
from interplay.ande.scoring.gaussian import MOST_DISTANCE
from interplay.ande.scoring.scorer import Scorer
from interplay.encoding.codes import DenseCodes
from interplay.encoding.rows import Rows
from interplay.formulas.cells import Cells, TooLargeError, table_cost
from interplay.formulas.functions import log_softmax, log_sum_exp, table_sum, total
from interplay.formulas.vectors import Vector, constant, index, join, look_up, where
from interplay.runtime.arrays import Array, Floats, Integers

_IMPOSSIBLE = -1e30  # Stands for the logarithm of zero.
_MOST_CONTEXTS = 2**22  # Each is tried, to find the few that are eligible.


@dataclass(frozen=True)
class _Contexts:
    """The combinations of a parent set's values that may score a row.

    `numbers` has an axis for each parent, with a last place for a skipped cell. It numbers those
    contexts from one, and is zero for all others. `codes` is (parents, contexts), and `priors`
    (contexts, classes).
    """

    parent_set: int
    parents: Integers
    numbers: Integers
    codes: Integers
    priors: Floats

    @classmethod
    def of(cls, estimates: Estimates, parent_set: int) -> "_Contexts":
        parents = estimates.structure.sets[parent_set]
        parents = parents[parents >= 0]
        shape = estimates.n_values[parents] + 1
        if shape.prod(dtype=float) > _MOST_CONTEXTS:
            raise TooLargeError
        codes = np.indices(shape).reshape(len(shape), shape.prod())
        priors = _terms(estimates, parent_set, parents, codes, parents[:0], 1)[0, :, 0]
        is_eligible = np.isfinite(priors[:, 0])
        numbers = (np.cumsum(is_eligible) * is_eligible).reshape(shape)
        return cls(parent_set, parents, numbers, codes[:, is_eligible], priors[is_eligible])

    def tables(self, estimates: Estimates, children: Integers) -> list[Floats]:
        """Give each child's (1 + contexts, values + 1, classes) logarithms; context 0 has zeros."""
        sizes, found = estimates.n_values[children] + 1, dict[int, Floats]()
        for size in np.unique(sizes).tolist():
            alike = children[sizes == size]
            terms = _terms(estimates, self.parent_set, self.parents, self.codes, alike, size)[1:]
            found |= dict(zip(alike, np.insert(terms, 0, 0, axis=1), strict=True))
        return [found[child] for child in children]


class CountsFormula:
    """Scores from one scorer. `codes` has a vector of width one for each column of its counts."""

    def __init__(self, scorer: Scorer, codes: Sequence[Vector], cells: Cells) -> None:
        self._scorer, self._estimates, self._cells = scorer, scorer.estimates, cells
        self._codes, self._k = list(codes), scorer.estimates.n_classes
        self._orders: dict[int, Vector] = {}
        self._cost, self._any_row = 0.0, _rows(np.zeros((len(self._codes), 1)))

    def log_scores(self, order: int | None = None) -> Vector:
        """Do as `Scorer.log_scores`."""
        order = self._scorer.top if order is None else min(order, self._scorer.top)
        if order not in self._orders:
            self._orders[order] = self._averaged(order)
        return self._orders[order]

    def blended_orders(self, weights: Floats, floor: float) -> Vector:
        """Do as `blend_orders`."""
        addends = [
            log_softmax(self.log_scores(order)).clip(low=floor) * weights[order]
            for order in np.flatnonzero(weights).tolist()
        ]
        return total(addends) if addends else constant(np.zeros(self._k))

    def calibrated(self, calibration: Calibration) -> Vector:
        """Do as `Calibration.scores`."""
        prior = log_prior(self._scorer, self._any_row, calibration.floor)[0]
        blended = self.blended_orders(calibration.order_weights, calibration.floor)
        return blended + constant(calibration.prior_weight * prior)

    def tree_scores(self, parents: Integers) -> Vector:
        """Give TAN's scores. Where a parent is skipped, its children have their naive terms."""
        estimates, everyone = self._estimates, self._estimates.children
        naive = _Contexts.of(estimates, 0)
        alone = dict(zip(everyone, naive.tables(estimates, everyone), strict=True))
        addends = [constant(naive.priors[0])]
        for parent in np.unique(parents[everyone]).tolist():
            contexts = _Contexts.of(estimates, 1 + parent)
            children = everyone[parents[everyone] == parent]
            self._spend(contexts, children)
            tables = contexts.tables(estimates, children)
            for child, table in zip(children, tables, strict=True):
                table[0] = alone[child][1]
            addends.append(self._sum(self._context(contexts), children, tables))
        return total(addends)

    def _averaged(self, order: int) -> Vector:
        """Average the eligible sets of one order, or fall back on the order below."""
        scorer, sets = self._scorer, self._scorer.sets[order]
        log_weights = np.zeros(len(sets))
        if scorer.weigher and 0 < order == scorer.top:
            log_weights += scorer.weigher(sets, self._any_row)[:, 0]
        joints, are_eligible, own_weights = [], [], []
        for parent_set, log_weight in zip(sets.tolist(), log_weights, strict=True):
            contexts = _Contexts.of(self._estimates, parent_set)
            if len(contexts.priors):
                context = self._context(contexts)
                joints.append(self._joint(contexts, context))
                are_eligible.append(context > 0)
                own_weights.append(log_weight)
        if not order:
            return joints[0]
        if not joints:
            return self.log_scores(order - 1)
        mean = _MEANS[scorer.combine](joints, are_eligible, np.array(own_weights))
        return where(join(are_eligible).max(), mean, self.log_scores(order - 1))

    def _joint(self, contexts: _Contexts, context: Vector) -> Vector:
        children = np.setdiff1d(self._estimates.children, contexts.parents)
        self._spend(contexts, children)
        addends = [look_up([np.insert(contexts.priors, 0, 0, axis=0)], context, are_scores=True)]
        if len(children):
            addends.append(self._sum(context, children, contexts.tables(self._estimates, children)))
        if self._scorer.gaussians and len(self._scorer.gaussians.columns):
            addends.append(self._densities(contexts, context))
        return total(addends)

    def _context(self, contexts: _Contexts) -> Vector:
        """Give the number of the row's context."""
        if not len(contexts.parents):
            return constant(1)
        strides = np.array(contexts.numbers.strides) // contexts.numbers.itemsize
        place = index(self._values, contexts.parents[None], strides[None])
        return look_up([contexts.numbers.ravel()], place)

    def _sum(self, context: Vector, children: Integers, tables: list[Floats]) -> Vector:
        places = np.c_[np.zeros_like(children), 1 + np.arange(len(children))]
        strides = np.array([(table.shape[1], 1) for table in tables])
        flat = [table.reshape(-1, self._k) for table in tables]
        return table_sum(flat, join([context, self._values[children]]), places, strides)

    def _densities(self, contexts: _Contexts, context: Vector) -> Vector:
        """Add up the log densities of the Gaussian children."""
        gaussians, schema = self._scorer.gaussians, self._cells.schema
        assert gaussians is not None
        codes = np.zeros((len(self._codes), len(contexts.priors)), np.uint32)
        codes[contexts.parents] = contexts.codes
        means, variances = gaussians.parameters(contexts.parent_set, _rows(codes))
        origins = [float(origin_of(schema.columns[j])) for j in gaussians.columns]
        columns, each = gaussians.columns, np.repeat(np.arange(len(gaussians.columns)), self._k)
        numbers = self._cells.numbers(columns) - origins
        is_known = self._resolved[columns] < schema.encoder.n_values[columns]
        is_known *= (numbers < LARGEST_NUMBER) * (numbers > -LARGEST_NUMBER) * gaussians.are_scored

        def of_context(table: Floats) -> Vector:
            return look_up(list(np.insert(table, 0, 1, axis=0).transpose(2, 0, 1)), context)

        variances = np.where(gaussians.are_scored, variances.clip(1e-300), 1)
        spreads = of_context(np.sqrt(variances))
        reach = spreads * np.sqrt(MOST_DISTANCE)
        distances = (numbers[each] - of_context(means)).clip(0 - reach, reach) / spreads
        densities = (distances * distances + of_context(np.log(variances))) * -0.5
        return where(is_known[each], densities, 0.0).sum(self._k)

    @cached_property
    def _values(self) -> Vector:
        """Each column's code, with all those that are skipped made one."""
        return self._resolved.clip(high=self._estimates.n_values)

    @cached_property
    def _resolved(self) -> Vector:
        """Each column's code, or its skip code where another of the row's values implies it."""
        subsumptions, skip_codes = self._scorer.subsumptions, self._estimates.skip_codes
        codes = list(self._codes)
        rules = np.zeros((0, 4), np.int64) if subsumptions is None else subsumptions.pairs
        for general in np.unique(rules[:, 2]).tolist():
            own = rules[rules[:, 2] == general]
            implied = {j: np.full(skip_codes[j], -1) for j in np.unique(own[:, 0]).tolist()}
            for specific, code, _, implied_code in own.tolist():
                implied[specific][code] = implied_code
            found = look_up(list(implied.values()), join([self._codes[j] for j in implied]))
            is_implied = found.equals(self._codes[general]).max()
            codes[general] = where(is_implied, skip_codes[general], self._codes[general])
        return join(codes)

    def _spend(self, contexts: _Contexts, children: Integers) -> None:
        """Refuse, before they are made, tables that are past the limit."""
        lines = (len(contexts.priors) + 1) * (self._estimates.n_values[children] + 1)
        self._cost += table_cost(lines, self._k) + contexts.numbers.size
        if self._cost > self._cells.limit:
            raise TooLargeError


def _arithmetic(joints: list[Vector], are_eligible: list[Vector], log_weights: Floats) -> Vector:
    each = zip(joints, are_eligible, log_weights, strict=True)
    return log_sum_exp([joint + where(flag, weight, _IMPOSSIBLE) for joint, flag, weight in each])


def _of_posteriors(joints: list[Vector], are_eligible: list[Vector], log_weights: Floats) -> Vector:
    return _arithmetic([log_softmax(joint) for joint in joints], are_eligible, log_weights)


def _geometric(joints: list[Vector], are_eligible: list[Vector], log_weights: Floats) -> Vector:
    weights = [flag * own for flag, own in zip(are_eligible, np.exp(log_weights), strict=True)]
    weighted = [joint * weight for joint, weight in zip(joints, weights, strict=True)]
    whole = total(weights)
    return total(weighted) / where(whole > 0.0, whole, 1.0)


_MEANS = {"joint": _arithmetic, "posterior": _of_posteriors, "geometric": _geometric}


def _terms(
    estimates: Estimates,
    parent_set: int,
    parents: Integers,
    contexts: Integers,
    children: Integers,
    n_codes: int,
) -> Floats:
    """Give (1 + children, contexts, codes, classes) logarithms: the prior, then each child's."""
    codes = np.zeros((len(estimates.n_values), contexts.shape[1], n_codes), np.uint32)
    codes[parents], codes[children] = contexts[:, :, None], np.arange(n_codes)
    terms = estimates.terms(np.array([parent_set]), children, _rows(codes.reshape(len(codes), -1)))
    return terms[0, :, :, : estimates.n_classes].reshape(1 + len(children), *codes.shape[1:], -1)


def _rows(codes: Array) -> Rows:
    return Rows(DenseCodes(codes.astype(np.uint32, copy=False)))
