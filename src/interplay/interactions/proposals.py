"""Sets too large to enumerate, proposed by the search for parities."""

import math
from collections.abc import Iterator

import numpy as np

from interplay.interactions.models.tails import chi2_tail
from interplay.interactions.study import Study
from interplay.runtime.arrays import Booleans, Floats, Integers
from interplay.runtime.budgets import Deadline
from interplay.spectral.search.coefficients import find_coefficients

_ROUNDS = 8
_WORK = 10**11  # Operations in all, shared among the searches: some ten seconds.
_TERMS_PER_SET = 4  # Terms tend to come as several recodings of one set.
_RAREST = 0.05  # A rarer level hardly changes a parity, so it would only echo shorter terms.


def propose_sets(
    study: Study,
    residuals: Floats,
    *,
    order: int,
    count: int,
    deadline: Deadline,
    threads: int,
    seed: int,
) -> Integers:
    """Give (sets, order) candidates whose levels have a parity that follows the residuals.

    While the best term is more than chance, its columns' cell means are taken out and the search
    is repeated. Otherwise one strong effect, of any order, would fill the list with its echoes.
    """
    inputs, owners = _level_flags(study)
    if len(set(owners.tolist())) < order:
        return np.empty((0, order), np.intp)
    n_terms = sum(math.comb(len(owners), size) for size in range(1, order + 1))
    weights, sets = study.weights, set[tuple[int, ...]]()
    for turn, residual in enumerate(residuals):
        limit = deadline.share(1 / (len(residuals) - turn))
        for round_ in range(_ROUNDS):
            is_timed = math.isfinite(limit.remaining)
            terms = find_coefficients(
                inputs,
                residual,
                top=_TERMS_PER_SET * count,
                max_order=order,
                center=True,
                sample_weight=None if (weights == 1).all() else weights,
                time_limit=limit.remaining / 2 if is_timed else None,
                max_work=None if is_timed else _WORK / len(residuals) / min(2 + round_, 4) ** 1.5,
                n_jobs=threads,
                random_state=seed,
            ).terms
            spans = [tuple(np.unique(owners[list(term.inputs)]).tolist()) for term in terms]
            sets.update(list(dict.fromkeys(span for span in spans if len(span) == order))[:count])
            variance = np.average(residual**2, weights=weights)
            if not terms or variance == 0 or limit.expired:
                break
            statistic = weights.sum() * terms[0].coefficient ** 2 / variance
            if chi2_tail(statistic, 1) > math.log(0.05) - math.log(n_terms):
                break
            residual = _without_cell_means(study, spans[0], residual)
    return np.array(sorted(sets), np.intp).reshape(-1, order)


def _level_flags(study: Study) -> tuple[Booleans, Integers]:
    """Give (rows, inputs) flags for the common levels, and each input's column."""

    def flags() -> Iterator[tuple[Booleans, int]]:
        candidates = study.candidates
        for index, codes in enumerate(candidates.codes):
            shares = np.bincount(codes, study.weights, candidates.levels[index] + 1)[:-1]
            common = np.flatnonzero(shares >= _RAREST * shares.sum())
            # Of two levels, either says as much as both.
            for level in common[:1] if len(common) <= 2 else common:
                yield codes == level, index

    inputs, owners = zip(*flags(), strict=True)
    return np.array(inputs).T, np.array(owners)


def _without_cell_means(study: Study, members: tuple[int, ...], residual: Floats) -> Floats:
    cells = np.unique(study.candidates.codes[list(members)], axis=1, return_inverse=True)[1]
    means = np.bincount(cells, study.weights * residual) / np.bincount(cells, study.weights)
    return np.asarray(residual - means[cells])
