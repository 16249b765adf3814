"""Which setting would bring a model within a form's limit."""

import numpy as np

from interplay.ande.parts import Averaged, TreeAugmented
from interplay.base.predictor import Predictor
from interplay.formulas.cells import table_cost
from interplay.runtime.arrays import Integers
from interplay.runtime.budgets import format_size

# The default model's parts hold no more than one number for this many bytes of `max_memory`.
_BYTES_PER_NUMBER = 2
_FEWER = "Fit it to fewer columns, or to columns with fewer categories."


def smaller_setting(predictor: Predictor, limit: int) -> str:
    """Say how to fit a model that takes at most `limit` numbers."""
    counts = predictor.parts.get("counts")
    if isinstance(counts, Averaged):
        return _fewer_parents(counts, limit)
    if isinstance(counts, TreeAugmented):
        return _FEWER
    if predictor.parts.keys() == {"terms"}:
        return f"Fit it with max_terms={int(limit / table_cost(1, 2 * len(predictor.intercept)))}."
    return f"Fit it with max_memory={format_size(_BYTES_PER_NUMBER * limit)!r}."


def _fewer_parents(part: Averaged, limit: int) -> str:
    sizes = np.sort(part.tally.schema.encoder.n_values + 2)[::-1]
    k, n = len(part.tally.schema.classes), part.scorer.top
    if _most_numbers(sizes, 0, 0, k) > limit:
        return _FEWER
    n_parents = 0
    while n_parents < len(sizes) and _most_numbers(sizes, n_parents + 1, n, k) <= limit:
        n_parents += 1
    return f"Fit it with max_parents={n_parents}." if n_parents else "Fit it with n=0."


def _most_numbers(sizes: Integers, n_parents: int, n: int, k: int) -> float:
    """Bound the tables of a model whose parents are the first, and so the largest, columns."""
    n_sets, n_contexts = np.zeros((2, n + 1))  # Of each order.
    n_sets[0] = n_contexts[0] = 1
    for size in sizes[:n_parents]:
        n_sets[1:] += n_sets[:-1].copy()
        n_contexts[1:] += size * n_contexts[:-1]
    by_tables = n_sets.sum() * (len(sizes) + 2) * table_cost(1, k)
    return float(by_tables + (n_contexts.sum() + 1) * (sizes.sum() + 2) * k)
