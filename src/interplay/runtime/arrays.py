"""Names for the array types that cross module borders, and a fixed choice of rows."""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Booleans: TypeAlias = NDArray[np.bool_]
Words: TypeAlias = NDArray[np.uint64]

# What a user may pass as X: an array, a pandas, Polars or Arrow frame, or a sparse matrix.
TableLike: TypeAlias = Any
# What a user may pass as y or sample_weight: a list, an array or a series.
VectorLike: TypeAlias = Any


@lru_cache(maxsize=8)
def scattered(n_rows: int, limit: int) -> Integers:
    """Choose up to `limit` rows, in no order, and the same ones every time. Do not change them."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, limit), replace=False)
