"""Fayyad and Irani's discretisation, straight from its definition."""

from collections import Counter
from itertools import pairwise
from math import log2


def entropy(labels):
    return -sum(n / len(labels) * log2(n / len(labels)) for n in Counter(labels).values())


def mdl_edges(values, labels):
    rows = list(zip(values, labels, strict=True))
    best = None
    for low, high in pairwise(sorted(set(values))):
        left = [y for x, y in rows if x <= low]
        right = [y for x, y in rows if x > low]
        after = (len(left) * entropy(left) + len(right) * entropy(right)) / len(rows)
        if best is None or after < best[0] - 1e-10:
            best = after, (low + high) / 2, left, right
    if best is None:
        return []
    after, edge, left, right = best
    k, k1, k2 = (len(set(part)) for part in (labels, left, right))
    delta = log2(3**k - 2) - (k * entropy(labels) - k1 * entropy(left) - k2 * entropy(right))
    if entropy(labels) - after <= (log2(len(rows) - 1) + delta) / len(rows):
        return []
    below = mdl_edges([x for x in values if x <= edge], left)
    return [*below, edge, *mdl_edges([x for x in values if x > edge], right)]
