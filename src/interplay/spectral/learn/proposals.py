"""Propose terms by coefficient search: for any basis, or for the parities that a beam misses."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from interplay.runtime.arrays import Floats, Words
from interplay.runtime.bitsets import pack, pack_sparse_columns, unpack
from interplay.runtime.budgets import Deadline
from interplay.spectral.learn.beam import Residual
from interplay.spectral.learn.training import Candidate, Training
from interplay.spectral.search.driver import solve
from interplay.spectral.search.methods.transform import MAX_INPUTS
from interplay.spectral.search.problem import Problem
from interplay.spectral.search.protocol import SearchSettings
from interplay.spectral.search.span import span_work

_WORK_PER_PAIR = 80
_HIDDEN_PARITIES = 3
_SLIGHT_WORK = 2e7


class Searcher:
    """Runs coefficient searches on one training set."""

    def __init__(self, training: Training, deadline: Deadline, work: float | None = None) -> None:
        self._training, self._deadline, settings = training, deadline, training.settings
        self._settings = SearchSettings(
            settings.method,
            beam_width=settings.beam_width,
            work=work or settings.work,
            threads=settings.threads,
            seed=settings.seed,
        )

    def strongest(
        self,
        values: Floats,
        top: int | None,
        floor: float | None = None,
        max_order: int | None = None,
    ) -> list[tuple[float, Candidate]]:
        """Give each basis's best terms by the magnitude of the sum of `values` times the term."""
        settings, found = self._training.settings, []
        max_order = max_order or settings.max_order
        bases = [
            b
            for b in settings.bases
            if b != "or" or not (settings.negations and "and" in settings.bases)
        ]
        for basis in bases if self._training.inputs.n_inputs else ():
            has_signs = settings.negations and basis != "xor"
            covers = self._literal_covers if has_signs else self._input_covers
            problem = Problem.of(basis, covers, values.astype(np.float64), 1, max_order)
            solution = solve(problem, replace(self._settings, top=top), self._deadline, floor=floor)
            for members, coefficient in zip(solution.sets, solution.coefficients, strict=True):
                literals = members if has_signs else [2 * index for index in members]
                if len({literal >> 1 for literal in literals}) == len(literals):
                    found.append((abs(coefficient), self._training.candidate(basis, literals)))
        return found

    def hidden_parities(self, residual: Residual, fraction: float) -> list[Candidate]:
        """Enumerate short parities and decode long ones, with this fraction of the work budget.

        No part of such a parity need correlate with the residual, so a beam has no way in.
        """
        training, literals = self._training, self._balanced_literals
        if len(literals) < 2 or training.settings.max_order == 1 or not residual.rows.any():
            return []
        covers = np.array([training.cover(literal) for literal in literals])
        if not residual.rows.all():
            covers = pack(unpack(covers, training.n_rows).compress(residual.rows, axis=1))
        problem = Problem.of(
            "xor", covers, residual.values[residual.rows], 1, training.settings.max_order
        )
        settings = replace(self._settings, work=fraction * self._settings.work / 2)
        return [
            training.candidate("xor", [literals[index] for index in members])
            for part, way in _parity_searches(problem, settings)
            for members in solve(part, way, self._deadline).sets
        ]

    @cached_property
    def _input_covers(self) -> Words:
        return pack_sparse_columns(self._training.inputs.matrix())

    @cached_property
    def _literal_covers(self) -> Words:
        both = np.repeat(self._input_covers, 2, axis=0)
        both[1::2] ^= self._training.every_row
        return both

    @cached_property
    def _balanced_literals(self) -> list[int]:
        """Each chain's most even input, for as many of the evenest as the budget can pair."""
        inputs = self._training.inputs
        continues = inputs.conditions.chain_continues()
        ends = np.flatnonzero(~continues)
        chains = np.searchsorted(ends, np.arange(inputs.n_inputs))
        totals = np.cumsum(np.bincount(inputs.chain_ends.indices, minlength=inputs.n_inputs))
        supports = (totals[ends[chains]] - np.append(0, totals[:-1])) / inputs.n_rows
        evenest = np.argsort(np.abs(supports - 0.5), kind="stable")
        evenest = evenest[np.abs(supports[evenest] - 0.5) < 0.48]
        leaders = evenest[np.sort(np.unique(chains[evenest], return_index=True)[1])]
        affordable = math.isqrt(int(min(self._settings.work, 1e12)) // _WORK_PER_PAIR)
        return sorted((2 * leaders[:affordable]).tolist())


def _parity_searches(
    problem: Problem, settings: SearchSettings
) -> Iterator[tuple[Problem, SearchSettings]]:
    """List the short parities apart, since the best of the far more long ones can outshine them."""
    whole_work = 2 ** min(problem.n_inputs, MAX_INPUTS)
    can_sweep = whole_work <= settings.work
    order = _affordable_order(problem.n_inputs, min(settings.work, whole_work + _SLIGHT_WORK))
    short = replace(problem, min_order=2, max_order=min(problem.max_order, order))
    yield short, replace(settings, method="enumerate", top=_HIDDEN_PARITIES)
    has_spare_rows = 4 * problem.n_inputs < problem.n_rows
    if order < problem.max_order and has_spare_rows and span_work(problem) < settings.work:
        yield problem, replace(settings, method="transform" if can_sweep else "decode")


def _affordable_order(n_inputs: int, work: float) -> int:
    """Give the highest order, from 2, up to which every set can be scored."""
    order = 2
    while order < n_inputs and math.comb(n_inputs, order + 1) * _WORK_PER_PAIR <= work:
        order += 1
    return order
