"""The best terms so far, one for each distinct function of the rows."""

import heapq
import math
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from interplay.runtime.errors import require
from interplay.spectral.search.problem import Inputs, Problem

# Magnitudes are at most 1. Those closer than this differ only by rounding, and count as tied.
TIE = 1e-12
# A floor that every term is above, and a bound that says no term is left.
NO_FLOOR = -1.0
NOTHING_LEFT = -2.0


class Find(NamedTuple):
    """A set of inputs and the magnitude of its coefficient."""

    magnitude: float
    inputs: Inputs


class Leaders:
    """Keeps the `top` strongest finds above a floor, which rises once there are that many.

    Terms are equivalent if they hold on the same rows or, for parities, on opposite rows. Of
    equivalent terms, the shortest one offered stays. With `top` None, more than `capacity` finds
    are an error.
    """

    def __init__(self, problem: Problem, top: int | None, floor: float, capacity: int) -> None:
        self.floor = floor
        # A kernel may raise its own floor to a find plus this, but only if one term is wanted.
        self.margin = TIE if top == 1 else -math.inf
        self.problem, self._top, self._capacity = problem, top, capacity
        self._finds: dict[bytes, Find] = {}
        self._weakest_first: list[tuple[float, int, bytes]] = []

    def offer(self, finds: Iterable[Find]) -> None:
        """Keep those of the finds that earn a place."""
        for find in sorted(finds, key=_rank):
            if find.magnitude <= self.floor:
                return
            if self._top == 1:
                self._finds, self.floor = {b"": find}, find.magnitude + TIE
                return
            key = self._fingerprint(find.inputs)
            if key not in self._finds:
                self._admit(key, find)
            elif len(find.inputs) < len(self._finds[key].inputs):
                self._finds[key] = find

    def ranked(self) -> list[Find]:
        """List the finds, the strongest first."""
        return sorted(self._finds.values(), key=_rank)

    def _admit(self, key: bytes, find: Find) -> None:
        self._finds[key] = find
        if self._top is None:
            require(
                len(self._finds) <= self._capacity,
                "Too many terms exceed the threshold to fit in max_memory; raise it, or set top.",
            )
            return
        heapq.heappush(self._weakest_first, (find.magnitude, -len(find.inputs), key))
        if len(self._finds) > self._top:
            del self._finds[heapq.heappop(self._weakest_first)[2]]
        if len(self._finds) == self._top:
            self.floor = self._weakest_first[0][0] + TIE

    def _fingerprint(self, inputs: Inputs) -> bytes:
        cover = self.problem.cover(inputs)
        if self.problem.is_parity and cover[0] & np.uint64(1):
            cover = cover ^ self.problem.every_row
        return blake2b(cover.tobytes(), digest_size=16).digest()


def _rank(find: Find) -> tuple[int, int, Inputs]:
    return -round(find.magnitude / TIE), len(find.inputs), find.inputs
