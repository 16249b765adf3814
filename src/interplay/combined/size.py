"""Keep a model small where its tables are many or wide, and say so if it is still too large."""

import pickle

import numpy as np

from interplay.base.predictor import Predictor
from interplay.encoding.schema import Schema
from interplay.losses import n_outputs
from interplay.runtime.budgets import format_size
from interplay.runtime.errors import warn

_MOST_BINS = 254  # With the missing code and one to spare, a code is a byte.
_LEAST_BINS = 8
# A code costs about ten microseconds that no deadline can cut short; this allows them a quarter.
_CODES_PER_SECOND, _FREE_CODES = 25_000, 16_384
_FREE_SCORES = 8192  # As in a tree of 256 leaves for 32 classes.
_EFFECTS_MEMORY = 0.25
_BYTES_PER_CODE, _BYTES_PER_SCORE = 40, 8  # A code has an edge, a share, and bins in other parts.


def most_cells(n_rows: float, n_outputs: int) -> int:
    """Bound a tree's leaves or a column's bins, lest their scores far outnumber the rows."""
    return max(1, int(max(_FREE_SCORES, n_rows) / n_outputs))


def timely_bins(n_columns: int, time_limit: float | None) -> int:
    """Give the most bins that a column may have, which are fewer for a wide table in a hurry."""
    if time_limit is None:
        return _MOST_BINS
    n_codes = max(_FREE_CODES, _CODES_PER_SECOND * time_limit)
    return int(np.clip(n_codes / max(1, n_columns), _LEAST_BINS, _MOST_BINS))


def affordable_bins(schema: Schema, n_rows: float, memory: int) -> int:
    """Give the most bins that a column may have, for a table of effects that fits in memory."""
    encoder, width = schema.encoder, n_outputs(len(schema.classes))
    n_codes = _EFFECTS_MEMORY * memory / (_BYTES_PER_CODE + _BYTES_PER_SCORE * width)
    sizes = encoder.n_values[encoder.is_binned]
    # For each bound b, the columns with more than b bins; and so the codes under each bound.
    n_larger = len(sizes) - np.cumsum(np.bincount(sizes.clip(max=_MOST_BINS), minlength=_MOST_BINS))
    totals = encoder.first_code[-1] - sizes.sum() + np.cumsum(n_larger[:_MOST_BINS])
    by_memory = int(np.searchsorted(totals, n_codes, "right"))
    return max(_LEAST_BINS, min(by_memory, 2 * most_cells(n_rows, width)))


def warn_if_too_large(predictor: Predictor, memory: int) -> None:
    """Say so if what cannot shrink, such as a score for each category and class, is too much."""
    buffers: list[pickle.PickleBuffer] = []  # The arrays are measured where they lie.
    rest = pickle.dumps(predictor, protocol=5, buffer_callback=buffers.append)
    if (size := len(rest) + sum(memoryview(buffer).nbytes for buffer in buffers)) > memory:
        warn(
            f"The model takes {format_size(size)}, over max_memory={format_size(memory)!r}, as "
            "every column, category and class needs a place. Raise max_memory, or use fewer."
        )
