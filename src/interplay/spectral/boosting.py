"""Boost a small additive model of terms: propose, choose, refit, prune, and stop unprompted.

The aim is the penalised loss plus a charge for each term, about the logarithm of the number of
candidates like it. At the full charge, pure noise seldom buys a term. Once the model has earned
well over its charges, the table is known to hold signal, and further terms pay a reduced rate.
"""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from interplay.encoding.conditions import BooleanInputs
from interplay.runtime.arrays import Array, Floats
from interplay.runtime.budgets import Deadline
from interplay.runtime.progress import Progress
from interplay.spectral.beam import Beam, Residual
from interplay.spectral.model import TermModel
from interplay.spectral.proposals import Searcher
from interplay.spectral.refitting import Fit, refit
from interplay.spectral.selection import choose
from interplay.spectral.training import BoostSettings, Candidate, Training
from interplay.spectral.wording import plainest

__all__ = ["BoostSettings", "boost"]

_LOWEST_RATE = 0.4
_SURPLUS_SCALE = 8.0  # Nats of surplus over which the rate falls most of the way.
_ROUGH, _FINE = 0.05, 1e-4  # Tolerances of a refit, in nats: between rounds, and at the end.
_PRUNE_MARGIN = 0.5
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
        offset = offset.reshape(len(target), -1)
        offset = offset[:, 1:] - offset[:, :1] if offset.shape[1] == 2 else offset
    outputs = as_outputs(target, n_classes, settings.loss)
    with one_blas_thread():
        return grow(Training(inputs, outputs, weights, offset, settings), deadline)


def as_outputs(target: Array, n_classes: int | None, loss: str) -> Array:
    """Give a (rows, outputs) target: 0 and 1 for the log loss, -1 and +1 for squared classes."""
    if n_classes is None:
        return target[:, None]
    flags = target[:, None] == (np.arange(n_classes) if n_classes > 2 else [1])
    return np.asarray(2.0 * flags - 1 if loss == "squared" else flags)


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep BLAS to one thread: these products are small, and `n_jobs` must not change results."""
    limiter: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limiter


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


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
    """The terms in the model, their full charges, and their fit."""

    members: list[Candidate]
    charges: list[float]
    fit: Fit


class _Booster:
    def __init__(self, training: Training, deadline: Deadline) -> None:
        self._training, self._settings, self._loss = training, training.settings, training.loss
        self._beam, self._searcher = Beam(training), Searcher(training, deadline)
        self._random = np.random.default_rng(self._settings.seed)
        n_outputs = len(training.base)
        start = self._loss.at(training.offset + np.zeros_like(self._loss.target))
        self._dispersion, self._rate = self._loss.dispersion(start, 0), 1.0
        ones = np.ones((1, training.n_rows), self._loss.dtype)
        self.state = _State([], [], self._refit(ones, np.zeros((n_outputs, 1))))
        self._surplus = 0.0
        self._rounds = self._failed_exchanges = 0
        self._untried = self._outputs_by_need()  # Outputs not searched since the last success.
        self._waiting: list[Candidate] = []
        self._refused = {training.split(training.every_row)}

    def run_round(self) -> bool:
        """Try to improve the model once, and say whether another round could help."""
        self._rounds += 1
        outputs, self._untried = (
            self._untried[:_OUTPUTS_PER_ROUND],
            self._untried[_OUTPUTS_PER_ROUND:],
        )
        was_full = len(self.state.members) >= self._settings.max_terms
        if self._improve([c for output in outputs for c in self._propose(output)], len(outputs)):
            self._untried += [o for o in self._outputs_by_need() if o not in self._untried]
        else:
            self._failed_exchanges += was_full
        is_stuck = not self._untried and not was_full
        if was_full and not self._untried:
            self._untried = self._outputs_by_need()
        if is_stuck or self._is_settled():
            if not self._improve(self._hidden_parities(), 1):
                return False
            self._untried = self._outputs_by_need()
        return self._rounds < 3 * self._settings.max_terms + len(self._training.base)

    def finish(self) -> TermModel:
        """Fit the weights closely, and word each term as plainly as the settings allow."""
        fit = self.state.fit
        weights = self._refit(fit.design, fit.weights, _FINE).weights.copy()
        weights[:, 0] += self._training.base
        return self._training.model(*plainest(self._training, self.state.members, weights))

    @property
    def _ridge(self) -> float:
        return self._settings.ridge * self._dispersion / self._loss.prior_variance

    def _is_settled(self) -> bool:
        is_full = len(self.state.members) >= self._settings.max_terms
        return is_full and self._failed_exchanges >= self._settings.exchanges

    def _outputs_by_need(self) -> list[int]:
        needs = np.abs(self.state.fit.point.residual).sum(axis=1)
        return list(np.argsort(-needs, kind="stable").tolist())

    def _residual(self, output: int, size: int) -> Residual:
        point, uniform = self.state.fit.point, self._random.random(self._training.n_rows)
        return Residual.sample(point.residual[output], point.curvature[output], size, uniform)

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
        return [c for r in residuals for c in self._searcher.hidden_parities(r, 1 / len(outputs))]

    def _improve(self, proposals: list[Candidate], n_outputs: int) -> bool:
        """Add the best of these and of the earlier runners-up, if the aim improves."""
        training, state = self._training, self.state
        known = self._refused | {training.split(member.cover) for member in state.members}
        by_split = {
            training.split(c.cover): c
            for c in sorted(proposals + self._waiting, key=training.charge, reverse=True)
        }
        candidates = [candidate for split, candidate in by_split.items() if split not in known]
        if not candidates:
            return False
        design, charges = training.design(candidates), [training.charge(c) for c in candidates]
        room = max(1, self._settings.max_terms - len(state.members))
        limit = min(room, n_outputs + int(self._settings.growth * len(state.members)))
        rated = [self._rate * charge for charge in charges]
        choice = choose(state.fit, design, rated, self._ridge, self._dispersion, limit)
        self._waiting = [candidates[index] for index in choice.others[:_KEPT_CANDIDATES]]
        if not choice.taken:
            return False
        added = [candidates[index] for index in choice.taken]
        weights = np.hstack([state.fit.weights, np.zeros((len(training.base), len(added)))])
        fit = self._refit(np.vstack([state.fit.design, design[choice.taken]]), weights)
        grown = _State(
            state.members + added, state.charges + [charges[i] for i in choice.taken], fit
        )
        grown = self._pruned(grown)
        if not self._aim(grown, self._rate) < self._aim(state, self._rate) - 2 * _ROUGH:
            self._refused.add(training.split(added[0].cover))
            return False
        self._accept(grown)
        return True

    def _pruned(self, state: _State) -> _State:
        """Drop terms while there are too many, or while the weakest no longer pays its charge."""
        while state.members:
            worth = state.fit.removal_costs() / self._dispersion - self._rate * np.array(
                state.charges
            )
            weakest, is_over = int(worth.argmin()), len(state.members) > self._settings.max_terms
            if worth[weakest] > -_PRUNE_MARGIN and not is_over:
                break
            smaller = _State(
                state.members[:weakest] + state.members[weakest + 1 :],
                state.charges[:weakest] + state.charges[weakest + 1 :],
                self._refit(
                    np.delete(state.fit.design, 1 + weakest, 0), state.fit.weights_without(weakest)
                ),
            )
            if not is_over and self._aim(smaller, self._rate) > self._aim(state, self._rate):
                break
            state = smaller
        return state

    def _accept(self, state: _State) -> None:
        self._surplus += self._aim(self.state, 1.0) - self._aim(state, 1.0)
        earned = _LOWEST_RATE + (1 - _LOWEST_RATE) * math.exp(
            -max(0.0, self._surplus) / _SURPLUS_SCALE
        )
        self.state, self._rate = state, min(self._rate, earned)
        self._dispersion = self._loss.dispersion(state.fit.point, len(state.members))

    def _aim(self, state: _State, rate: float) -> float:
        return state.fit.objective(self._ridge) / self._dispersion + rate * sum(state.charges)

    def _refit(self, design: Array, weights: Floats, tolerance: float = _ROUGH) -> Fit:
        offset = self._training.offset
        return refit(self._loss, offset, design, weights, self._ridge, tolerance * self._dispersion)
