"""Boost a small additive model of terms: propose, choose, refit, prune, and stop unprompted.

A term's penalty is about the logarithm of the number of candidates like it, which is what the best
of them gains by luck. The more terms have already paid their way, the likelier the next is to be
real, so each gets a growing discount, as in control of the false discovery rate. It is larger in a
small table, where even a useful term cannot pay in full. A model whose terms together never beat
their full penalties by a clear margin keeps one term at most.
"""

import math
from dataclasses import dataclass

import numpy as np

from interplay.encoding.conditions import BooleanInputs
from interplay.losses import class_outputs, output_scores
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.blas import one_blas_thread
from interplay.runtime.budgets import Deadline
from interplay.runtime.progress import Progress
from interplay.spectral.learn.beam import Beam, Residual
from interplay.spectral.learn.proposals import Searcher
from interplay.spectral.learn.refitting import Fit, refit, ridge_diagonal
from interplay.spectral.learn.selection import choose
from interplay.spectral.learn.training import BoostSettings, Candidate, Training
from interplay.spectral.learn.wording import plainest
from interplay.spectral.model import TermModel

__all__ = ["BoostSettings", "boost"]

_CONVINCING = 7.0  # That margin, in nats.
# For a large table, and for a small one:
_DISCOUNT_RATES = (0.7, 2.5)  # A discount is this times the logarithm of the number of terms,
_DISCOUNT_LIMITS = (0.3, 0.85)  # up to this fraction of the penalty for a single input.
_SMALL_TABLE = 400  # Rows; up to this many, the second of each pair holds in full.
_ROUGH, _FINE = 0.05, 1e-3  # Tolerances of a refit, in nats: between rounds, and at the end.
_SLACK = 0.05  # A rough refit may also leave this fraction of a new term's gain.
_PRUNE_MARGIN = 0.5  # Nats by which a term must seem to fall short, to be worth a trial refit.
_POOR_FIT = 0.9  # With this fraction of a constant's loss left, the signal may all be in a parity.
_OUTPUTS_PER_ROUND = 3
_REFINED_PER_ROUND = 3
_KEPT_CANDIDATES = 8
_NEVER = Deadline()


def boost(
    inputs: BooleanInputs,
    target: Array,
    settings: BoostSettings,
    *,
    n_classes: int | None = None,
    weights: Floats | None = None,
    offset: Floats | None = None,
    deadline: Deadline = _NEVER,
) -> TermModel:
    """Learn terms that predict a target, on top of whatever an offset already does.

    Parameters
    ----------
    target : (rows,)
        Class codes below `n_classes`, or numbers if that is None (for the squared loss).
    weights : (rows,) or None
        Positive frequencies.
    offset : (rows, classes) or None
        Finite log-probabilities, up to a constant a row; (rows,) for numbers. The model's scores
        are to be added to these.
    deadline : Deadline
        Checked between rounds and within searches; the model so far is then returned.
    """
    if offset is not None:
        offset = output_scores(offset.reshape(len(target), -1))
    outputs = as_outputs(target, n_classes, settings.loss)
    with one_blas_thread():
        return grow(Training(inputs, outputs, weights, offset, settings), deadline)


def as_outputs(target: Array, n_classes: int | None, loss: str) -> Array:
    """Give a (rows, outputs) target: 0 and 1 for the log loss, -1 and +1 for squared classes."""
    if n_classes is None:
        return target[:, None]
    flags = class_outputs(target, n_classes).T
    return np.asarray(2.0 * flags - 1 if loss == "squared" else flags)


def grow(training: Training, deadline: Deadline) -> TermModel:
    """Run rounds until none helps, the model is full and settled, or the deadline passes."""
    booster = _Booster(training, deadline)
    with Progress("boosting", training.settings.max_terms) as progress:
        while training.inputs.n_inputs and not deadline.expired:
            before = len(booster.state.members)
            if not booster.run_round():
                break
            progress.advance(len(booster.state.members) - before)
    return booster.finish()


@dataclass(frozen=True)
class _State:
    """The terms in the model, their full penalties, and their fit."""

    members: list[Candidate]
    penalties: list[float]
    fit: Fit


class _Booster:
    """One run. The objective, in nats, is loss plus ridge plus penalties, less discounts."""

    def __init__(self, training: Training, deadline: Deadline) -> None:
        self._training, self._settings, self._loss = training, training.settings, training.loss
        self._beam, self._searcher = Beam(training), Searcher(training, deadline)
        self._last_resort = Searcher(training, deadline, self._settings.last_resort_work)
        self._random = np.random.default_rng(self._settings.seed)
        start = self._loss.at(training.offset + np.zeros_like(self._loss.target))
        self._dispersion = self._loss.dispersion(start, 0)
        self._tolerance = _ROUGH
        scarcity = _SMALL_TABLE / self._loss.total_weight
        self._discount_rate = self._settings.charge * float(
            np.interp(scarcity, (0, 1), _DISCOUNT_RATES)
        )
        self._max_discount = training.entry_penalty * float(
            np.interp(scarcity, (0, 1), _DISCOUNT_LIMITS)
        )
        ones: Array = np.ones((1, training.n_rows), self._loss.dtype)
        self.state = _State([], [], self._refit(ones, np.zeros((len(training.base), 1))))
        self._surplus = 0.0  # What the terms have gained beyond their full penalties.
        self._is_convinced = not self._settings.charge
        self._rounds = self._exchanges = 0
        self._untried = self._outputs_by_need()  # Outputs not searched since the last success.
        self._waiting: list[Candidate] = []
        self._refused = {training.split(training.every_row)}

    def run_round(self) -> bool:
        """Try to improve the model once, and say whether another round could help."""
        self._rounds += 1
        outputs = self._untried[:_OUTPUTS_PER_ROUND]
        del self._untried[:_OUTPUTS_PER_ROUND]
        was_full = len(self.state.members) >= self._settings.max_terms
        improved = self._improve([c for o in outputs for c in self._propose(o)], len(outputs))
        if was_full:
            self._exchanges += 1 if improved else 3
        is_hopeless = not self._is_convinced and self._surplus < -_CONVINCING
        is_full = len(self.state.members) >= self._settings.max_terms
        is_settled = is_full and self._exchanges >= self._settings.exchanges
        if is_hopeless or is_settled or not (improved or was_full or self._untried):
            if not self._improve(self._hidden_parities(), 1) or not self._is_convinced:
                return False
            improved = True
        if improved or not self._untried:
            self._untried += [o for o in self._outputs_by_need() if o not in self._untried]
        return self._rounds < 3 * self._settings.max_terms + len(self._training.base)

    def finish(self) -> TermModel:
        """Shrink and fit the weights closely, and word each term as plainly as allowed."""
        training = self._training
        state = self.state if self._is_convinced else self._pruned(self.state, max_terms=1)
        fit, assumed = state.fit, math.inf
        while self._dispersion < assumed / 2:  # A closer fit shows less noise, so needs less ridge.
            assumed = self._dispersion
            ridges = ridge_diagonal(self._ridge, len(fit.design))
            ridges[1:] += self._shrinkage(state)
            tolerance = _FINE * assumed * len(training.base) ** 2
            fit = refit(self._loss, training.offset, fit.design, fit.weights, ridges, tolerance)
            self._dispersion = self._loss.dispersion(fit.point, len(state.members))
        weights = np.column_stack([training.base + fit.weights[:, 0], fit.weights[:, 1:]])
        return training.model(*plainest(training, state.members, weights))

    @property
    def _ridge(self) -> float:
        return self._training.ridge * self._dispersion / self._loss.prior_variance

    def _outputs_by_need(self) -> list[int]:
        needs = np.abs(self.state.fit.point.residual).sum(axis=1)
        return list(np.argsort(-needs, kind="stable").tolist())

    def _residual(self, output: int, size: int) -> Residual:
        point, uniform = self.state.fit.point, self._random.random(self._training.n_rows)
        return Residual.sample(point.residual[output], point.hessian[output], size, uniform)

    def _propose(self, output: int) -> list[Candidate]:
        if self._settings.method != "auto":
            values = self.state.fit.point.residual[output]
            return [c for _, c in self._searcher.strongest(values, self._settings.beam_width)]
        members = self.state.members
        picks = self._random.permutation(len(members))[:_REFINED_PER_ROUND]
        size = self._settings.search_rows // min(2, len(self._training.base))
        residual = self._residual(output, size)
        return self._beam.propose(
            residual, self._ridge, self._dispersion, [members[i] for i in picks]
        )

    def _hidden_parities(self) -> list[Candidate]:
        if "xor" not in self._settings.bases or self._settings.method != "auto":
            return []
        outputs = self._outputs_by_need()[:2]
        residuals = [self._residual(output, self._settings.search_rows // 2) for output in outputs]
        base: Array = self._loss.base_scores()[:, None].astype(self._loss.dtype)
        constant = self._loss.at(np.repeat(base, self._training.n_rows, axis=1))
        is_poor = self.state.fit.point.value > _POOR_FIT * constant.value
        searcher = self._last_resort if is_poor else self._searcher
        return [c for r in residuals for c in searcher.hidden_parities(r, 1 / len(outputs))]

    def _improve(self, proposals: list[Candidate], n_outputs: int) -> bool:
        """Add the best of these and of the earlier runners-up, if the objective improves."""
        state, size = self.state, len(self.state.members)
        if not (priced := self._new_candidates(proposals + self._waiting)):
            return False
        penalties, candidates = zip(*priced, strict=True)
        design = self._training.design(candidates)
        limit = min(self._settings.max_terms - size, n_outputs + int(self._settings.growth * size))
        prices = np.array(penalties) - self._discount(size + 1)
        choice = choose(state.fit, design, prices, self._ridge, self._dispersion, max(1, limit))
        self._waiting = [candidates[index] for index in choice.others[:_KEPT_CANDIDATES]]
        if not choice.taken:
            return False
        self._tolerance = _ROUGH + _SLACK * choice.gain / len(choice.taken)
        weights = np.pad(state.fit.weights, ((0, 0), (0, len(choice.taken))))
        grown = _State(
            state.members + [candidates[index] for index in choice.taken],
            state.penalties + [penalties[index] for index in choice.taken],
            self._refit(np.vstack([state.fit.design, design[choice.taken]]), weights),
        )
        grown = self._pruned(grown, self._settings.max_terms)
        if not self._objective(grown) < self._objective(state) - 2 * _ROUGH:
            self._refused.add(self._training.split(candidates[choice.taken[0]].cover))
            return False
        self._accept(grown)
        return True

    def _new_candidates(self, proposals: list[Candidate]) -> list[tuple[float, Candidate]]:
        """Price the proposals, and keep the cheapest for each way to split the rows that is new."""
        training = self._training
        known = self._refused | {training.split(member.cover) for member in self.state.members}
        priced = sorted(((training.penalty(c), c) for c in proposals), key=lambda pair: -pair[0])
        by_split = {training.split(pair[1].cover): pair for pair in priced}
        return [pair for split, pair in by_split.items() if split not in known]

    def _pruned(self, state: _State, max_terms: int) -> _State:
        """Drop terms while there are too many, or while the weakest no longer pays its way."""
        while size := len(state.members):
            worth = state.fit.removal_costs() / self._dispersion - state.penalties
            weakest = int(worth.argmin())
            if size <= max_terms and worth[weakest] + self._discount(size) > -_PRUNE_MARGIN:
                break
            design = np.delete(state.fit.design, 1 + weakest, axis=0)
            smaller = _State(
                state.members[:weakest] + state.members[weakest + 1 :],
                state.penalties[:weakest] + state.penalties[weakest + 1 :],
                self._refit(design, state.fit.weights_without(weakest)),
            )
            if size <= max_terms and self._objective(smaller) > self._objective(state):
                break
            state = smaller
        return state

    def _accept(self, state: _State) -> None:
        before, size = self.state, len(state.members)
        gain = before.fit.objective(self._ridge) - state.fit.objective(self._ridge)
        dispersion = self._loss.dispersion(state.fit.point, size)
        # A strong term lowers the noise that it is judged by, so take the mean of both estimates.
        self._surplus += gain / math.sqrt(self._dispersion) / math.sqrt(dispersion)
        self._surplus -= sum(state.penalties) - sum(before.penalties)
        self.state, self._dispersion = state, dispersion
        # The penalties count each order in which the same few terms could have joined.
        self._is_convinced |= self._surplus + math.lgamma(min(size, 6) + 1) >= _CONVINCING

    def _shrinkage(self, state: _State) -> Floats:
        """Give each term the extra ridge that takes the luck of being chosen out of its weight.

        The best of many candidates is overrated by about its penalty, so a term keeps nearly all
        its weight if it gains far more than that, and half if it gains no more.
        """
        gains, luck = state.fit.removal_costs() / self._dispersion, np.array(state.penalties)
        variances = np.diagonal(state.fit.covariances, axis1=1, axis2=2)[:, 1:]
        return np.asarray((1 / variances).mean(axis=0) * luck / np.maximum(gains, luck + 1e-12))

    def _discount(self, position: int) -> float:
        """Give the discount for the term that makes the model this long."""
        return min(self._discount_rate * math.log(position), self._max_discount)

    def _penalised_loss(self, state: _State) -> float:
        return state.fit.objective(self._ridge) / self._dispersion + sum(state.penalties)

    def _objective(self, state: _State) -> float:
        return self._penalised_loss(state) - sum(
            map(self._discount, range(1, len(state.members) + 1))
        )

    def _refit(self, design: Array, weights: Floats) -> Fit:
        ridges = ridge_diagonal(self._ridge, len(design))
        tolerance = self._tolerance * self._dispersion
        return refit(self._loss, self._training.offset, design, weights, ridges, tolerance)
