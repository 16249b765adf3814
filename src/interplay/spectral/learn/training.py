"""What every learning strategy starts from: settings, distinct rows, a loss, and candidates."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from interplay.encoding.conditions import BooleanInputs
from interplay.encoding.distinct import distinct_rows
from interplay.losses import Loss, Poisson, Squared, log_loss
from interplay.runtime.arrays import Array, Floats, Integers, Words
from interplay.runtime.bitsets import all_bits, pack, unpack
from interplay.spectral.model import TermModel
from interplay.spectral.terms import BASES, Term, combine

_PENALTY_PER_TERM = 1.0  # Nats, whatever its inputs.
LAST_RESORT_WORK = 4e9
_LOSSES: dict[str, Callable[[Array, Floats], Loss]] = {
    "log": log_loss,
    "squared": Squared,
    "poisson": Poisson,
}


@dataclass(frozen=True)
class BoostSettings:
    """How to learn terms; `SpectralClassifier` documents the settings that it shares.

    Attributes
    ----------
    loss : {"log", "squared", "poisson"}
        "log" is logistic for two classes and softmax for more.
    work : float
        Operations for each search beyond the beam: for parities, or by an exact `method`.
    last_resort_work : float
        Operations for a parity search while the model is little better than a constant.
    search_rows : int
        About the most rows, drawn by their residuals, on which candidates are proposed. They are
        always judged and fitted on every row.
    growth : float
        A round may add this fraction of the terms already there, besides one.
    exchanges : int
        Rounds in which a full model may trade a term for a better one; a failure counts thrice.
    """

    loss: str = "log"
    max_terms: int = 50
    max_order: int | None = None
    bases: tuple[str, ...] = BASES
    negations: bool = True
    ridge: float | None = None
    charge: float = 1.0
    method: str = "auto"
    beam_width: int = 6
    work: float = 2e7
    last_resort_work: float = LAST_RESORT_WORK
    search_rows: int = 4096
    growth: float = 0.3
    exchanges: int = 0
    threads: int = 1
    seed: int = 0


class Candidate(NamedTuple):
    """A term and the rows where it holds. A literal is twice an input, plus one if negated."""

    basis: str
    literals: tuple[int, ...]
    cover: Words


class Training:
    """The distinct training rows in a canonical order, and the making of terms on them.

    Equal rows merge and their weights add up, so neither the order of the rows nor the use of
    weights in place of repeats can change a result.
    """

    def __init__(
        self,
        inputs: BooleanInputs,
        target: Array,
        weights: Floats | None,
        offset: Floats | None,
        settings: BoostSettings,
    ) -> None:
        """Take `target` and `offset` as (rows, outputs)."""
        extras = target if offset is None else np.hstack([target, offset])
        rows, weights = distinct_rows(inputs.codes, extras, weights)
        self.settings, self.inputs, self.weights = settings, inputs.take(rows), weights
        self.loss: Loss = _LOSSES[settings.loss](target[rows].T, weights)
        self.ridge = _usual_ridge(self.loss) if settings.ridge is None else settings.ridge
        self.base = self.loss.base_scores() if offset is None else np.zeros(target.shape[1])
        start = self.base[:, None] if offset is None else offset[rows].T
        self.offset: Array = np.ascontiguousarray(start, self.loss.dtype)
        self.every_row = all_bits(len(rows))
        self.input_penalties = _input_penalties(
            inputs.conditions.columns, inputs.conditions.chain_continues()
        )
        self._input_penalties: list[float] = self.input_penalties.tolist()
        typical = float(np.median(self.input_penalties)) if inputs.n_inputs else 0.0
        self.entry_penalty = settings.charge * (_PENALTY_PER_TERM + typical)
        self._covers: dict[int, Words] = {}

    @property
    def n_rows(self) -> int:
        """The number of distinct rows."""
        return len(self.weights)

    def cover(self, literal: int) -> Words:
        """Give the rows where a literal holds."""
        if literal not in self._covers:
            cover = pack(self.inputs.flags(literal >> 1))
            self._covers |= {literal & ~1: cover, literal | 1: cover ^ self.every_row}
        return self._covers[literal]

    def candidate(self, basis: str, literals: Sequence[int]) -> Candidate:
        """Make a candidate from its literals."""
        covers = np.array([self.cover(literal) for literal in literals], np.uint64)
        cover = combine(basis, covers.reshape(-1, len(self.every_row)), self.every_row)
        return Candidate(basis, tuple(sorted(literals)), cover)

    def split(self, cover: Words) -> bytes:
        """Give a key that a cover shares with its complement, which adds the same to a model."""
        return (cover ^ self.every_row if int(cover[0]) & 1 else cover).tobytes()

    def design(self, candidates: Sequence[Candidate]) -> Array:
        """Give the (candidates, rows) matrix of 0 and 1."""
        covers = np.array([c.cover for c in candidates], np.uint64).reshape(-1, len(self.every_row))
        return unpack(covers, self.n_rows).astype(self.loss.dtype)

    def penalty(self, candidate: Candidate) -> float:
        """Give about the logarithm of the number of candidates like this one, in nats."""
        order = len(candidate.literals)
        if not order:
            return 0.0
        choices = sum([self._input_penalties[literal >> 1] for literal in candidate.literals])
        has_signs = candidate.basis != "xor" and self.settings.negations and order > 1
        log_count = max(math.log(order), choices - math.lgamma(order + 1))
        if has_signs:
            log_count += order * math.log(2)
        return self.settings.charge * (_PENALTY_PER_TERM + log_count)

    def model(
        self, candidates: Sequence[Candidate], weights: Floats, stand_in: float | None = None
    ) -> TermModel:
        """Describe candidates with (outputs, 1 + terms) weights; a support stands in by default."""
        supports = self.design(candidates) @ self.weights / self.weights.sum()
        terms = tuple(map(self._term, candidates, weights.T[1:], supports))
        stand_ins = supports if stand_in is None else np.full(len(terms), stand_in)
        return TermModel(terms, weights[:, 0].copy(), stand_ins)

    def _term(self, candidate: Candidate, weights: Floats, support: float) -> Term:
        conditions, literals = self.inputs.conditions, candidate.literals
        inputs = tuple(literal >> 1 for literal in literals)
        return Term(
            candidate.basis,
            inputs,
            tuple(literal >> 1 for literal in literals if literal & 1),
            coefficient=float(-max(weights, key=abs) / 2),
            columns=tuple(sorted({int(conditions.columns[index]) for index in inputs})),
            conditions=tuple(
                conditions.text(self.inputs.schema, i >> 1, bool(i & 1)) for i in literals
            ),
            support=float(support),
            weights=tuple(weights.tolist()),
        )


def _usual_ridge(loss: Loss) -> float:
    """Under the squared loss a ridge acts as so many rows of no effect, so few rows get less."""
    n_rows = loss.total_weight
    return min(n_rows / 15, 0.8 * math.sqrt(n_rows), 40.0) if isinstance(loss, Squared) else 0.3


def _input_penalties(columns: Integers, continues: Array) -> Floats:
    """Penalise the choice of a column, then of its input; a chain's thresholds are much alike."""
    sizes = np.bincount(columns)
    in_chain = continues | np.roll(continues, 1)
    within = np.log(sizes[columns]) * np.where(in_chain, 0.6, 1.0)
    return np.asarray(math.log(max(1, int(np.count_nonzero(sizes)))) + within)
