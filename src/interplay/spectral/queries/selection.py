"""Decide which coefficients are more than noise, allowing for how many sets could have been tried.

Each set has a prior weight, and the weights sum to at most one. A p-value divided by its weight is
then fit for Bonferroni's and for Benjamini and Hochberg's rule (Genovese, Roeder and Wasserman).
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from interplay.runtime.arrays import Booleans, Floats, Integers
from interplay.spectral.search.problem import Inputs

_FAMILY_ERROR = 0.002  # The chance that an exactly sparse function gets a term of noise.
_FALSE_DISCOVERIES = 0.5  # A term as likely real as not does no harm to predictions.
_MIN_DISCOVERIES = 24  # At that rate, noise alone makes this many less than once in 500 times.


def significant(z_scores: Floats, log_priors: Floats) -> Booleans:
    """Flag the terms that are sure, and the weaker ones too if they are too many to be chance."""
    log_ratios = math.log(2) + special.log_ndtr(-np.abs(z_scores)) - log_priors
    is_sure = log_ratios < math.log(_FAMILY_ERROR)
    weak = np.sort(log_ratios[~is_sure])
    ranks = np.arange(1, len(weak) + 1)
    n_discoveries = ranks[weak <= np.log(_FALSE_DISCOVERIES * ranks)].max(initial=0)
    if n_discoveries < _MIN_DISCOVERIES:
        return np.asarray(is_sure)
    return np.asarray(log_ratios <= weak[n_discoveries - 1])


def log_prior_by_order(orders: Integers, n_inputs: int) -> Floats:
    """Give order k the weight 1 / (k (k + 1)), and divide it evenly among its sets."""
    log_counts = -math.log(n_inputs + 1) - special.betaln(orders + 1, n_inputs - orders + 1)
    return np.asarray(-np.log(orders * (orders + 1)) - log_counts)


class Heredity:
    """Prior weights that expect a term where a strong one meets an influential input.

    Half the weight goes by order alone. The other half is the chance of drawing a set as a known
    term, its parent, and one more input.

    Attributes
    ----------
    of_parents, of_inputs
        The chances of those two draws.
    """

    def __init__(self, sets: Sequence[Inputs], coefficients: Floats, n_inputs: int) -> None:
        """Take the known terms, the constant first."""
        sizes = np.abs(coefficients)
        sizes[0] = sizes[1:].max(initial=0) or 1.0  # Any input may matter alone.
        influences = np.zeros(n_inputs)
        for members, size in zip(sets[1:], sizes[1:], strict=True):
            influences[list(members)] += size**2
        influences = np.sqrt(influences) + 1e-3 * sizes[0]
        self.of_parents: Floats = sizes / sizes.sum()
        self.of_inputs: Floats = influences / influences.sum()
        self._parents = dict(zip(sets, self.of_parents.tolist(), strict=True))

    def log_priors(self, sets: Sequence[Inputs]) -> Floats:
        """Give the logarithm of each set's weight."""
        of_inputs = self.of_inputs.tolist()
        inherited = [
            sum(
                self._parents.get(members[:place] + members[place + 1 :], 0.0) * of_inputs[added]
                for place, added in enumerate(members)
            )
            for members in sets
        ]
        by_order = log_prior_by_order(np.array([*map(len, sets)]), len(of_inputs))
        with np.errstate(divide="ignore"):
            return np.asarray(np.logaddexp(np.log(inherited), by_order) - math.log(2))
