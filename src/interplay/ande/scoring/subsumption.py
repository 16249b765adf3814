"""Subsumption resolution (Zheng, Webb, Suraweera and Zhu, 2012).

If every training row with `pregnant` also has `female`, then `female` tells nothing more about a
pregnant patient, and scoring it would count the same evidence twice.
"""

import numpy as np

from interplay.ande.scoring.estimates import Estimates
from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.jit import kernel


class Subsumptions:
    """The pairs of values in which the specific one, met over `threshold` times, implies the other.

    They are read from the tables of two columns, so a pair without a table is never found. Each
    of the `pairs` is a column and a code, and then the column and code that they imply.
    """

    def __init__(self, estimates: Estimates, threshold: float) -> None:
        counts, structure = estimates.counts, estimates.structure
        pairs, supports = [np.empty((0, 4), np.int64)], [np.empty(0)]
        for cells in counts.cells(structure.tables_of_width(2)):
            firsts = np.flatnonzero(cells.is_first)
            together = np.add.reduceat(cells.counts, firsts)
            columns, codes = structure.tables[cells.tables[firsts], -2:].T, cells.codes[-2:, firsts]
            alone = counts.value_counts[counts.first_value[columns] + codes]
            implies = (alone - together <= counts.tolerance) & (together > threshold)
            implies &= (codes < estimates.n_values[columns]).all(axis=0)
            implies[1] &= ~implies[0]  # Of two equivalent values, the lower column stays.
            for specific, found in enumerate(implies):
                general = 1 - specific
                pair = np.c_[columns[specific], codes[specific], columns[general], codes[general]]
                pairs.append(pair[found])
                supports.append(together[found])
        self.pairs = np.concatenate(pairs)
        self._margins = np.concatenate(supports) - threshold
        self._skip_codes = estimates.skip_codes

    def resolve(self, codes: Array, removed: Floats | None) -> Array:
        """Give (columns, rows) codes in which each implied value is marked to be skipped."""
        removed = np.zeros(codes.shape[1]) if removed is None else removed
        return _resolve(codes, removed, self.pairs, self._margins, self._skip_codes)


@kernel
def _resolve(
    codes: Array, removed: Floats, pairs: Integers, margins: Floats, skip_codes: Integers
) -> Array:
    """Apply (pairs, 4) rules: a column and code, then the column and code that they imply."""
    resolved = codes.copy()
    for rule in range(len(pairs)):
        specific, general = codes[pairs[rule, 0]], codes[pairs[rule, 2]]
        out, skip, margin = resolved[pairs[rule, 2]], skip_codes[pairs[rule, 2]], margins[rule]
        for row in range(len(out)):
            matches = (specific[row] == pairs[rule, 1]) & (general[row] == pairs[rule, 3])
            if matches & (removed[row] < margin):
                out[row] = skip
    return resolved
