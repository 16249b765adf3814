"""Names for the array types that cross module borders."""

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
