"""Propose terms for a residual by a beam search on histograms, as tree learners find splits.

One pass over a term's rows gives the sums for every input within them. From those follow the
gains of adding any input by AND, negated or not, or by XOR. An OR is the complement of an AND of
negations, and a model with an intercept cannot tell the two apart.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from interplay.runtime.arrays import Array, Booleans, Floats, Integers, Words
from interplay.runtime.bitsets import pack
from interplay.runtime.intrinsics.bits import lowest_bit, popcount
from interplay.runtime.jit import inline, kernel
from interplay.spectral.learn.training import Candidate, Training

_AND, _AND_NOT, _XOR = 1, 2, 4  # Ways to add an input, as bits.
_MAX_ORDER = 8
_PENALTY_WEIGHT = 0.5  # The fraction of the penalty by which the beam ranks its nodes.
_PATIENCE = 2.0  # Nats by which a level may fall short of the best so far, and the beam go on.


@dataclass(frozen=True)
class Residual:
    """One output's residual and hessian on a sample of rows, scaled to stand for them all.

    Each row's pair is packed into one integer, 32 bits each, so a histogram needs a single add
    for both and is exact in any order. `units` converts them back.
    """

    rows: Booleans
    values: Floats
    packed: Integers
    units: tuple[float, float]

    @classmethod
    def sample(cls, residual: Array, hessian: Array, size: int, uniform: Floats) -> Self:
        """Keep about `size` rows, each with a chance that grows with how badly it is fitted."""
        values, hessian = residual.astype(np.float64), hessian.astype(np.float64)
        rows = np.ones(len(values), bool)
        if len(values) > size:
            importance = np.abs(values) + hessian * (np.abs(values).sum() / (hessian.sum() or 1))
            chances = np.clip(importance * (size / (importance.sum() or 1)), 1e-12, 1)
            rows = uniform < chances
            values, hessian = values * (rows / chances), hessian * (rows / chances)
        units = float(np.abs(values).sum() or 1) / 2**30, float(hessian.sum() or 1) / 2**30
        packed = (np.rint(values / units[0]).astype(int) << 32) + np.rint(
            hessian / units[1]
        ).astype(int)
        return cls(rows, values, packed, units)


class _Table(NamedTuple):
    """`BooleanInputs.chain_ends` as CSR arrays, the chains, and each input's penalty."""

    pointers: Integers
    ends: Integers
    continues: Booleans
    penalties: Floats


class Beam:
    """Proposes candidates for one training set, round after round."""

    def __init__(self, training: Training) -> None:
        self._training, settings = training, training.settings
        matrix = training.inputs.chain_ends
        self._table = _Table(
            matrix.indptr.astype(np.uint64),
            matrix.indices.astype(np.uint32),
            training.inputs.conditions.chain_continues(),
            settings.charge * _PENALTY_WEIGHT * training.input_penalties,
        )
        has_and, has_or = "and" in settings.bases, "or" in settings.bases
        either = settings.negations and (has_and or has_or)
        self._conjoin = (_AND if has_and or either else 0) | (_AND_NOT if has_or or either else 0)
        self._xor = _XOR if "xor" in settings.bases else 0

    def propose(
        self, residual: Residual, ridge: float, dispersion: float, members: list[Candidate]
    ) -> list[Candidate]:
        """Give the best few terms of each order, and refinements of some `members` of the model."""
        training, settings = self._training, self._training.settings
        sampled, root = pack(residual.rows), np.zeros(training.inputs.n_inputs + 1, int)
        parents = [Candidate("and", (), training.every_row)]
        proposals: list[Candidate] = []
        seen, best = {training.split(training.every_row)}, -math.inf
        for order in range(1, (settings.max_order or _MAX_ORDER) + 1):
            refined = members if order == 2 else []
            parents = [*parents, *refined]
            gains = np.empty((len(parents), training.inputs.n_inputs))
            moves = np.empty(gains.shape, np.uint8)
            _score_moves(
                self._table,
                residual.packed,
                *residual.units,
                ridge=ridge,
                dispersion=dispersion,
                sampled=sampled,
                root=root,
                covers=np.array([parent.cover for parent in parents]),
                allowed=np.array([self._moves(parent) for parent in parents]),
                first_member=len(parents) - len(refined),
                gains=gains,
                moves=moves,
            )
            gains -= np.array([[_PENALTY_WEIGHT * training.penalty(parent)] for parent in parents])
            children = self._best_children(parents, gains, moves, seen)
            proposals += children
            level_best = float(gains.max())
            if not children or (order > 1 and level_best < best - _PATIENCE):
                break
            best = max(best, level_best)
            parents = children if order > 1 else self._both_signs(children)
        return proposals

    def _moves(self, parent: Candidate) -> int:
        literals, settings = parent.literals, self._training.settings
        if not literals:
            return _AND
        if len(literals) >= (settings.max_order or _MAX_ORDER):
            return 0
        if parent.basis == "xor" and len(literals) > 1:
            return self._xor
        own_sign = _AND_NOT if literals[0] & 1 else _AND
        conjoin = self._conjoin if settings.negations else self._conjoin & own_sign
        return conjoin | (self._xor if len(literals) == 1 and own_sign == _AND else 0)

    def _both_signs(self, singles: list[Candidate]) -> list[Candidate]:
        negated = [single.literals[0] | 1 for single in singles]
        return singles + [Candidate("and", (n,), self._training.cover(n)) for n in negated]

    def _best_children(
        self, parents: list[Candidate], gains: Floats, moves: Array, seen: set[bytes]
    ) -> list[Candidate]:
        training, width = self._training, self._training.settings.beam_width
        flat = gains.ravel()
        shortlist = np.argpartition(-flat, min(3 * width, flat.size) - 1)[: 3 * width]
        children: list[Candidate] = []
        for at in sorted(shortlist.tolist(), key=lambda at: (-flat[at], at)):
            if len(children) == width or flat[at] == -math.inf:
                break
            which, added = divmod(at, gains.shape[1])
            parent, move = parents[which], int(moves[which, added])
            if any(literal >> 1 == added for literal in parent.literals):
                continue
            literal = 2 * added + (move == _AND_NOT)
            other = training.cover(literal)
            basis, cover = (
                ("xor", parent.cover ^ other) if move == _XOR else ("and", parent.cover & other)
            )
            if (key := training.split(cover)) not in seen:
                seen.add(key)
                children.append(Candidate(basis, tuple(sorted((*parent.literals, literal))), cover))
        return children


@kernel
def _score_moves(
    table: _Table,
    packed: Integers,
    residual_unit: float,
    hessian_unit: float,
    ridge: float,
    dispersion: float,
    sampled: Words,
    root: Integers,
    covers: Words,
    allowed: Integers,
    first_member: int,
    gains: Floats,
    moves: Array,
) -> None:
    """Fill (parents, inputs) `gains`, net of penalty, and the `moves` that make them.

    Only the best input of a chain has a finite gain. A histogram has the packed sum for each
    input, and then for the whole cover. The parent without inputs comes in a call of its own and
    leaves its histogram in `root`, so that a large cover can be had by subtraction. Parents from
    `first_member` on are in the model already, so a child is worth only its contrast with them.
    """
    n_inputs = len(table.continues)
    sums = np.empty(n_inputs + 1, np.int64)
    for parent in range(len(covers)):
        surplus = 0
        for word in range(len(sampled)):
            surplus += 2 * popcount(covers[parent, word] & sampled[word]) - popcount(sampled[word])
        is_root = root[n_inputs] == 0
        flip = ~np.uint64(0) if surplus > 0 and not is_root else np.uint64(0)
        for index in range(n_inputs + 1):
            sums[index] = 0
        for word in range(len(sampled)):
            if not allowed[parent]:
                break
            bits = (covers[parent, word] ^ flip) & sampled[word]
            while bits:
                row = np.uint64(64 * word + lowest_bit(bits))
                bits &= bits - np.uint64(1)
                pair = packed[row]
                sums[n_inputs] += pair
                for entry in range(table.pointers[row], table.pointers[row + np.uint64(1)]):
                    sums[table.ends[entry]] += pair
        for index in range(n_inputs - 2, -1, -1):
            sums[index] += sums[index + 1] * table.continues[index]
        for index in range(n_inputs + 1):
            sums[index] = root[index] - sums[index] if flip else sums[index]
            root[index] = sums[index] if is_root else root[index]

        own, leader = sums[n_inputs], -1
        for index in range(n_inputs):
            gain, inside = -np.inf, sums[index]
            for move in (_AND, _AND_NOT, _XOR):
                child, whole = inside, own if parent >= first_member else root[n_inputs]
                if move == _AND_NOT:
                    child = own - inside
                elif move == _XOR:
                    child, whole = own + root[index] - 2 * inside, root[n_inputs]
                if allowed[parent] & move and child != own and child != 0:
                    value = _gain(child, whole, residual_unit, hessian_unit, ridge)
                    if value > gain:
                        gain, moves[parent, index] = value, move
            gains[parent, index] = gain / dispersion - table.penalties[index]
            if leader < 0:
                leader = index
            elif gains[parent, index] > gains[parent, leader]:
                gains[parent, leader], leader = -np.inf, index
            else:
                gains[parent, index] = -np.inf
            leader = leader if table.continues[index] else -1


@inline
def _gain(part: int, whole: int, residual_unit: float, hessian_unit: float, ridge: float) -> float:
    """Give the fall in loss from a weight for `part`, centred within `whole`; both are packed."""
    fraction = (part & 0xFFFFFFFF) / max(whole & 0xFFFFFFFF, 1)
    contrast = ((part >> 32) - fraction * (whole >> 32)) * residual_unit
    variance = (part & 0xFFFFFFFF) * (1 - fraction) * hessian_unit
    return contrast * contrast / (2 * (variance + ridge) + hessian_unit)
