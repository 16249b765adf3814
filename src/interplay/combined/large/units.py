"""Hold out the sample's first units, and know their rows again anywhere in the table."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from interplay.combined.large.shards import HELD_OUT, N_FOLDS
from interplay.combined.sample import Sample
from interplay.encoding.distinct import mixed, odd_words, scrambled
from interplay.encoding.frame import read_vector
from interplay.encoding.rows import Rows
from interplay.encoding.targets import read_groups
from interplay.runtime.arrays import Array, VectorLike, Words

_TABLE_SHARE = 0.08  # At most; the rows left to choose the splits matter more than a finer stop.
_SAMPLE_SHARE = 0.4
_GROUPED_SHARE = 0.2  # Of the sample. Large groups take as great a share of the table with them.


@dataclass(frozen=True)
class Holdout:
    """The first `n_rows` of a `sample`, and the sorted `keys` of their units."""

    sample: Sample
    n_rows: int
    keys: Words

    @classmethod
    def of(cls, sample: Sample, keys: Words, n_table_rows: int, is_grouped: bool) -> Self:
        """Move whole units to the front of a sample whose rows have these keys.

        A key that several units share is a pattern that recurs by nature. Its other cases stay in
        training, as they will have for a new row.
        """
        share = _GROUPED_SHARE if is_grouped else _SAMPLE_SHARE
        wanted = min(share * len(sample), _TABLE_SHARE * n_table_rows)
        n_units = max(1, int(np.searchsorted(np.cumsum(np.bincount(sample.units)), wanted)))
        is_held = sample.units < n_units
        one_of_each = np.unique(sample.units, return_index=True)[1]
        known, n_cases = np.unique(keys[one_of_each], return_counts=True)
        lone = np.setdiff1d(keys[is_held], known[n_cases > 1])
        return cls(sample.take(np.argsort(~is_held, kind="stable")), int(is_held.sum()), lone)


def folds_of(keys: Words, held_keys: Words) -> Array:
    """Give each row its unit's fold."""
    folds = (keys >> 32).astype(np.uint32) % N_FOLDS
    if len(held_keys):
        places = np.searchsorted(held_keys, keys).clip(max=len(held_keys) - 1)
        folds[held_keys[places] == keys] = HELD_OUT
    return np.asarray(folds.astype(np.uint8))


def input_keys(rows: Rows) -> Words:
    """Hash each row's inputs, alike in whatever batch it comes, so that copies are one unit."""
    codes, rng = rows.codes.dense(), np.random.default_rng(0)
    keys = np.einsum("c,cr->r", odd_words(len(codes), rng), codes, dtype=np.uint64)
    if rows.numbers is not None:
        for numbers in rows.numbers.T:
            keys += mixed(np.where(np.isnan(numbers), 0, numbers), odd_words(1, rng))
    return scrambled(keys)


def group_keys(groups: VectorLike) -> Words:
    """Hash the label of each group, in the order in which `read_groups` numbers them."""
    labels = read_vector(groups).as_labels()
    firsts = np.unique(np.asarray(read_groups(groups, len(groups))), return_index=True)[1]
    texts = (str(labels.levels[index]) for index in labels.indices[firsts].tolist())
    return scrambled(np.array([zlib.crc32(text.encode(errors="replace")) for text in texts]))
