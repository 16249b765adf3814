"""Fit a sparse spectrum to answered queries: propose terms, keep the significant, and refit.

A term is proposed in one of three ways. Most of a trained model's are a known term with one more
input. A short term with no such parent is found by enumeration, and a long one by hashing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from interplay.runtime.arrays import Booleans, Floats, Words
from interplay.runtime.bitsets import unpack
from interplay.runtime.progress import Progress
from interplay.runtime.threads import spans
from interplay.spectral.queries.hashing import Hash
from interplay.spectral.queries.parities import (
    correlate,
    gram,
    input_covers,
    parity_covers,
    weighted_sum,
)
from interplay.spectral.queries.selection import Heredity, significant
from interplay.spectral.search.driver import solve
from interplay.spectral.search.problem import Inputs, Problem
from interplay.spectral.search.protocol import SearchSettings

MAX_TERMS = 1024  # A refit takes time cubic in the number of terms.
ROUNDING = 1e-7  # Noise is taken to be at least this, where the values have unit variance.
_ROWS_PER_TERM = 3  # With fewer, least squares fits the noise.
_MAX_ROUNDS = 40
_MIN_GROWTH = 32  # A round may add this many terms, or double them.
_MAX_PARENTS = 256  # The strongest; weaker terms seldom have children that can be detected.
_REAL_GAIN = 0.1  # A round stalls unless the noise falls, or the terms grow, by this fraction.
_ENUMERATION = SearchSettings("enumerate", top=_MIN_GROWTH, work=5e7)  # Triples of 100 inputs.
_LEAST_Z = 4.0  # Of an enumerated term; among so many, a weaker one could not be significant.
_CONFIRMING_Z = 3.0  # A decoded term must show this clearly in the queries of other hashes.
_BLOCK_ROWS = 2048  # A multiple of 64, whose signs for every parent fit the cache.


@dataclass(frozen=True)
class Fit:
    """Least squares on some sets, of which the first is empty.

    `noise` estimates the variance that they leave, and `errors` are the standard errors of their
    coefficients.
    """

    sets: list[Inputs]
    covers: Words
    coefficients: Floats
    errors: Floats
    residual: Floats
    noise: float

    @property
    def degrees_of_freedom(self) -> int:
        """The number of queries less the number of coefficients."""
        return len(self.residual) - len(self.sets)

    @property
    def noise_norm(self) -> float:
        """The standard deviation of a parity's sum of products with a residual of noise."""
        return math.sqrt(self.noise * self.degrees_of_freedom)

    def z_scores(self, candidates: Words) -> Floats:
        """Give the root of the likelihood ratio statistic for each term, then for each candidate.

        A candidate's is close if it overlaps the terms no more than a random parity would.
        """
        freedom = self.degrees_of_freedom
        if_dropped = 1 + (self.coefficients[1:] / self.errors[1:]) ** 2 / freedom
        if_added = 1 - (correlate(candidates, self.residual) / self.noise_norm) ** 2 / freedom
        ratios = np.append(if_dropped, 1 / np.maximum(if_added, ROUNDING**2))
        return np.asarray(np.sqrt(freedom * np.log(ratios)))

    def improves_on(self, other: Self) -> bool:
        """Say whether this fit is closer, by much or by many new terms."""
        has_grown = len(self.sets) > (1 + _REAL_GAIN) * len(other.sets)
        return self.noise < other.noise * (1 if has_grown else 1 - _REAL_GAIN)


class Pursuit:
    """One recovery, from masks that begin with those of the hashes, and values of unit variance."""

    def __init__(self, masks: Booleans, values: Floats, hashes: Sequence[Hash]) -> None:
        self._masks, self._values, self._hashes = masks, values, hashes
        self._inputs = input_covers(masks)
        self._max_terms = min(MAX_TERMS, len(values) // _ROWS_PER_TERM)

    def run(self) -> Fit:
        """Extend known terms while that helps, and then look for others, until neither does."""
        fit = best = self._refit([()])
        has_stalled = False
        with Progress("recovering") as progress:
            for _ in range(_MAX_ROUNDS):
                prior = Heredity(fit.sets, fit.coefficients, len(self._inputs))
                candidates = self._children(fit, prior)
                if has_stalled:
                    candidates += self._short_terms(fit) + self._hashed_terms(fit)
                fit = self._revise(fit, candidates, prior)
                has_gained = fit.improves_on(best)
                best = fit if fit.noise <= best.noise else best
                if has_stalled and not has_gained:
                    break
                has_stalled = not has_gained
                progress.advance(note=f"{len(fit.sets) - 1} terms")
        return self._pruned(best)

    def _refit(self, sets: list[Inputs]) -> Fit:
        n_rows, covers = len(self._values), parity_covers(self._inputs, sets)
        products = gram(covers, n_rows)
        # Two parities that agree on every query then get huge errors, rather than no solution.
        products[np.diag_indices(len(sets))] *= 1 + 1e-12
        lower = linalg.cholesky(products.T, lower=True, overwrite_a=True, check_finite=False)
        inverse, _ = linalg.lapack.dtrtri(lower, lower=True, overwrite_c=True)
        coefficients = inverse @ correlate(covers, self._values) @ inverse
        residual = self._values - weighted_sum(covers, coefficients, n_rows)
        noise = max(float(residual @ residual) / (n_rows - len(sets)), ROUNDING**2)
        errors = np.sqrt(noise * np.einsum("ij,ij->j", inverse, inverse))
        return Fit(sets, covers, coefficients, errors, residual, noise)

    def _revise(self, fit: Fit, candidates: list[Inputs], prior: Heredity) -> Fit:
        """Judge the known terms and the candidates together, and refit those that pass."""
        known = set(fit.sets)
        new = [members for members in dict.fromkeys(candidates) if members not in known]
        sets, z_scores = fit.sets[1:] + new, fit.z_scores(parity_covers(self._inputs, new))
        log_priors = prior.log_priors(sets)
        ranked = np.argsort(-(z_scores**2 / 2 + log_priors), kind="stable")
        passed = ranked[significant(z_scores, log_priors)[ranked]]
        limit = min(len(fit.sets) + max(len(fit.sets), _MIN_GROWTH), self._max_terms)
        kept = [(), *(sets[index] for index in passed[:limit])]
        return fit if set(kept) == known else self._refit(kept)

    def _pruned(self, fit: Fit) -> Fit:
        """Drop the terms that the last to join have made needless."""
        return self._revise(fit, [], Heredity(fit.sets, fit.coefficients, len(self._inputs)))

    def _children(self, fit: Fit, prior: Heredity) -> list[Inputs]:
        """Add an input to a known term, or take one away: one matrix product scores them all."""
        parents = np.argsort(-prior.of_parents, kind="stable")[:_MAX_PARENTS]
        covers = fit.covers[parents]
        scaled = (fit.residual / fit.noise_norm).astype(np.float32)
        z_scores = np.zeros((len(parents), len(self._inputs)), np.float32)
        for rows in spans(len(scaled), _BLOCK_ROWS):
            holds = unpack(covers[:, rows.start // 64 :][:, : _BLOCK_ROWS // 64], len(scaled[rows]))
            products = (1 - 2 * self._masks[rows].astype(np.float32)) * scaled[rows, None]
            z_scores += products.sum(axis=0) - 2 * (holds.astype(np.float32) @ products)
        scores = z_scores**2 / 2 + np.log(np.outer(prior.of_parents[parents], prior.of_inputs))
        # A set is reached from several parents, so the list is longer than a round can add.
        shortlist = np.argsort(-scores, axis=None)[: 3 * max(len(fit.sets), _MIN_GROWTH)]
        return [
            tuple(sorted({added}.symmetric_difference(fit.sets[parents[parent]])))
            for parent, added in (divmod(at, len(self._inputs)) for at in shortlist.tolist())
        ]

    def _short_terms(self, fit: Fit) -> list[Inputs]:
        """Try every set, shortest first, until the work is spent."""
        problem = Problem.of("xor", self._inputs, fit.residual)
        return list(solve(problem, _ENUMERATION, floor=_LEAST_Z * fit.noise_norm).sets)

    def _hashed_terms(self, fit: Fit) -> list[Inputs]:
        """Decode each hash of the residual; the known terms are thus peeled from their bins."""
        confirmed: list[Inputs] = []
        for hash_ in self._hashes if fit.noise > ROUNDING**2 else ():
            sets = list(hash_.lone_terms(self._masks, fit.residual))
            elsewhere = fit.residual.copy()
            elsewhere[hash_.rows] = 0
            sums = correlate(parity_covers(self._inputs, sets), elsewhere)
            is_clear = np.abs(sums) > _CONFIRMING_Z * np.linalg.norm(elsewhere)
            confirmed += [sets[index] for index in np.flatnonzero(is_clear)]
        return confirmed
