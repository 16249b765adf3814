"""Find rows' nearest neighbours, and join linked rows into clusters."""

import numpy as np

from interplay.runtime.arrays import Array, Floats, Integers
from interplay.runtime.jit import inline, kernel

_BLOCK = 512


@kernel
def find_nearest(
    places: Array, probes: Integers, shares: Array, neighbours: Integers, chances: Floats
) -> None:
    """Fill the (probes, k) rows that are least likely to be so near each probe by chance.

    `places` is (columns, rows), and `shares` (columns, probes). In one column, the chance is the
    share of rows at least as near: those with the probe's value, and those within the distance on
    either side. `chances` gets the products over the columns, rising; it must come filled with 2.
    """
    n_rows, last = places.shape[1], chances.shape[1] - 1
    products = np.empty(_BLOCK)
    for start in range(0, n_rows, _BLOCK):
        size = min(_BLOCK, n_rows - start)
        for probe in range(len(probes)):
            for row in range(size):
                products[row] = 1.0
            for column in range(len(places)):
                own, share = places[column, probes[probe]], shares[column, probe]
                others = places[column, start : start + size]
                for row in range(size):
                    distance = abs(others[row] - own)
                    products[row] *= min(distance + distance + share, np.float32(1))
            for row in range(size):
                if products[row] < chances[probe, last] and start + row != probes[probe]:
                    at = last
                    while at and chances[probe, at - 1] > products[row]:
                        chances[probe, at] = chances[probe, at - 1]
                        neighbours[probe, at] = neighbours[probe, at - 1]
                        at -= 1
                    chances[probe, at], neighbours[probe, at] = products[row], start + row


@inline
def _root(parents: Integers, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def join_links(links: Integers, max_size: int, parents: Integers, sizes: Integers) -> None:
    """Follow (links, 2) pairs of rows in order, but for any that would overfill a cluster.

    `parents` comes as each row's own number, and `sizes` as ones. The rows of a cluster leave
    with the same parent.
    """
    for link in range(len(links)):
        ours, theirs = _root(parents, links[link, 0]), _root(parents, links[link, 1])
        if ours != theirs and sizes[ours] + sizes[theirs] <= max_size:
            parents[theirs] = ours
            sizes[ours] += sizes[theirs]
    for row in range(len(parents)):
        parents[row] = _root(parents, row)
