"""Of the equivalent ways to write a fitted term, choose the one that reads best."""

from collections.abc import Sequence

import numpy as np

from interplay.encoding.conditions import EQUALS
from interplay.runtime.arrays import Floats
from interplay.spectral.learn.training import Candidate, Training


def plainest(
    training: Training, members: Sequence[Candidate], weights: Floats
) -> tuple[list[Candidate], Floats]:
    """Reword each term within the allowed bases, and adjust (outputs, 1 + terms) weights to match.

    By De Morgan's law, a conjunction's complement is the disjunction of its negated literals.
    Using it flips the weight's sign and moves the intercept.
    """
    worded, weights = [], weights.copy()
    for row, member in enumerate(members, 1):
        member = _without_implied(training, member)
        if member.basis != "xor" or len(member.literals) == 1:
            flipped = [literal ^ 1 for literal in member.literals]
            other = training.candidate("or" if member.basis == "and" else "and", flipped)
            if _awkwardness(training, other) < _awkwardness(training, member):
                weights[:, 0] += weights[:, row]
                member, weights[:, row] = other, -weights[:, row]
        bases = training.settings.bases
        if len(member.literals) == 1:
            member = member._replace(basis="and" if "and" in bases else bases[0])
        worded.append(member)
    return worded, weights


def _without_implied(training: Training, member: Candidate) -> Candidate:
    for literal in member.literals if member.basis != "xor" else ():
        rest = training.candidate(
            member.basis, [other for other in member.literals if other != literal]
        )
        if rest.literals and (rest.cover == member.cover).all():
            member = rest
    return member


def _awkwardness(training: Training, candidate: Candidate) -> tuple[bool, int, int]:
    """Rank by what the settings forbid, then by "!=" signs, then by rows covered."""
    settings, conditions = training.settings, training.inputs.conditions
    negated = [literal >> 1 for literal in candidate.literals if literal & 1]
    is_single = len(candidate.literals) == 1
    is_forbidden = (candidate.basis not in settings.bases and not is_single) or bool(
        negated and not settings.negations
    )
    n_values = training.inputs.schema.encoder.n_values[conditions.columns[negated]]
    inequalities = int(((conditions.relations[negated] == EQUALS) & (n_values > 2)).sum())
    rows = int(np.bitwise_count(candidate.cover).sum())
    return is_forbidden, inequalities, rows
