"""Rows at a byte a feature, dealt at random into shards that threads or workers take on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from interplay.runtime.arrays import Array
from interplay.runtime.threads import run_tasks

Result = TypeVar("Result")

N_FOLDS = 5  # For target statistics. One more, numbered last, holds the held-out rows.
HELD_OUT = N_FOLDS
_WAITING_SHARE = 0.25  # Pieces are joined this often, so that they never double the memory.


@dataclass(frozen=True)
class Shard:
    """Some rows, along the last axis of each array. It is replaced, never changed.

    Attributes
    ----------
    bins
        (features, rows).
    keys
        The (statistics, rows) categories whose target statistics are yet to be put in `bins`.
    folds
        The rows of a unit share a fold, in whatever shards they are.
    target, scores
        (outputs, rows), in single precision as the `weights` are.
    """

    bins: Array
    keys: Array
    folds: Array
    target: Array
    weights: Array
    scores: Array

    @classmethod
    def joined(cls, *pieces: Self) -> Self:
        """Lay pieces end to end."""
        arrays = zip(*(piece._arrays for piece in pieces), strict=True)
        return cls(*(np.concatenate(own, axis=-1) for own in arrays))

    def take(self, rows: Array) -> Self:
        """Keep the rows with these indices."""
        return type(self)(*(array.take(rows, axis=-1) for array in self._arrays))

    def __len__(self) -> int:
        return len(self.weights)

    def __sizeof__(self) -> int:
        """Dask goes by this, to bring a task to its shard rather than the reverse."""
        return sum(array.nbytes for array in self._arrays)

    @property
    def _arrays(self) -> list[Array]:
        return [getattr(self, field.name) for field in fields(self)]


class Shards(Protocol):
    """All the shards, wherever they live. Functions get a shard and an argument, and are pure."""

    def __len__(self) -> int: ...

    def map(
        self, function: Callable[[Shard, Any], Result], jobs: Iterable[tuple[int, Any]]
    ) -> list[Result]:
        """Give the results for some pairs of a shard's number and an argument."""

    def update(self, function: Callable[[Shard, Any], Shard], argument: Any) -> None:
        """Replace every shard with its result."""


def map_all(
    shards: Shards, function: Callable[[Shard, Any], Result], argument: Any = None
) -> list[Result]:
    """Give every shard's result for one argument."""
    return shards.map(function, [(index, argument) for index in range(len(shards))])


class LocalShards:
    """Shards in this process."""

    def __init__(self, shards: list[Shard], threads: int) -> None:
        self._shards, self._threads = shards, threads

    def __len__(self) -> int:
        return len(self._shards)

    def map(
        self, function: Callable[[Shard, Any], Result], jobs: Iterable[tuple[int, Any]]
    ) -> list[Result]:
        """Give the results for some pairs of a shard's number and an argument."""
        return run_tasks(lambda job: function(self._shards[job[0]], job[1]), jobs, self._threads)

    def update(self, function: Callable[[Shard, Any], Shard], argument: Any) -> None:
        """Replace every shard with its result, letting go of each old one at once."""

        def replace(index: int) -> None:
            self._shards[index] = function(self._shards[index], argument)

        run_tasks(replace, range(len(self)), self._threads)


def gathered(batches: Iterable[Sequence[Shard]], empty: Shard, n_shards: int) -> list[Shard]:
    """Join batches, each of which has a piece for every shard."""
    piles = [[empty] for _ in range(n_shards)]
    for pieces in batches:
        for pile, piece in zip(piles, pieces, strict=True):
            pile.append(piece)
            if sum(map(len, pile[1:])) > _WAITING_SHARE * len(pile[0]):
                pile[:] = [Shard.joined(*pile)]
    for pile in piles:
        pile[:] = [Shard.joined(*pile)]
    return [shard for [shard] in piles]
