"""Choose queries that hash the spectrum into bins, and read off the terms that are alone in one.

The Walsh transform of a function on a subspace of 2**b masks adds its coefficients into 2**b bins.
Shifting the subspace by a mask multiplies each coefficient by its parity there. So, over many
shifts, a bin with one term is a noisy record of that parity, and decoding gives its inputs,
whatever their number. Shifts are drawn at random, which makes every query a uniform mask that
serves least squares as well.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard

from interplay.runtime.arrays import Booleans, Floats
from interplay.spectral.queries.parities import input_covers
from interplay.spectral.search.driver import solve
from interplay.spectral.search.problem import Inputs, Problem
from interplay.spectral.search.protocol import SearchSettings

_SPARE_SHIFTS = 12  # Beyond one an input, so that the shifts all but surely span every mask.
_MIN_SHIFTS = 64  # With fewer, terms in one bin are too alike for least squares.
_MIN_HASHES = 3  # Peeling frees the most terms a bin with three.
_MAX_BINS = 1024  # About as many as the terms that a fit may have.
# A bin's squared mean magnitude over its mean square is 1 for a lone term, and 0.64 for noise.
_LONE_TERM = 0.74
_BINS_PER_HASH = 48  # The most to decode at once; the rest wait for a later round.
_DECODING = SearchSettings("decode", work=2e6)  # A few information sets.


@dataclass(frozen=True)
class Hash:
    """The queries from `start` on, which are `n_shifts` shifts of a subspace of `n_bins` masks."""

    start: int
    n_shifts: int
    n_bins: int

    @property
    def rows(self) -> slice:
        """Where its queries lie among all."""
        return slice(self.start, self.start + self.n_shifts * self.n_bins)

    def draw(self, n_inputs: int, rng: np.random.Generator) -> Booleans:
        """Give the masks, shift by shift. Bit i of a mask's place says if it has generator i."""
        masks = random_masks(self.n_shifts, n_inputs, rng)[:, None]
        for generator in random_masks(self.n_bins.bit_length() - 1, n_inputs, rng):
            masks = np.concatenate([masks, masks ^ generator], axis=1)
        return masks.reshape(-1, n_inputs)

    def lone_terms(self, masks: Booleans, residual: Floats) -> Iterator[Inputs]:
        """Decode the bins of the residual that seem to hold one term, the strongest first."""
        by_shift = residual[self.rows].reshape(self.n_shifts, self.n_bins)
        bins = hadamard(self.n_bins, np.float64) @ by_shift.T
        energies = np.mean(bins**2, axis=1)
        lone = np.flatnonzero(np.abs(bins).mean(axis=1) ** 2 > _LONE_TERM * energies)
        shifts = input_covers(masks[self.rows][:: self.n_bins])
        for index in lone[np.argsort(-energies[lone])[:_BINS_PER_HASH]]:
            yield from solve(Problem.of("xor", shifts, bins[index]), _DECODING).sets


def plan_hashes(n_queries: int, n_inputs: int) -> list[Hash]:
    """Divide queries among hashes, as large as can be while there are at least three."""
    n_shifts = max(n_inputs + _SPARE_SHIFTS, _MIN_SHIFTS)
    bins_left = n_queries // n_shifts
    most_bins = min(bins_left // _MIN_HASHES, _MAX_BINS)
    hashes: list[Hash] = []
    while (affordable := min(bins_left, most_bins)) > 1:
        start = hashes[-1].rows.stop if hashes else 0
        hashes.append(Hash(start, n_shifts, n_bins=1 << affordable.bit_length() - 1))
        bins_left -= hashes[-1].n_bins
    return hashes


def random_masks(n_masks: int, n_inputs: int, rng: np.random.Generator) -> Booleans:
    """Draw masks in which each input is present with probability one half."""
    return rng.integers(0, 2, (n_masks, n_inputs), dtype=bool)
