"""Read labels, numeric targets and weights, and pair them with the rows of X by position."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from interplay.encoding.frame import ColumnFrame, Frame, read_frame, read_vector
from interplay.encoding.raw import Labels, Numbers, RawColumn, Value, sortable, value_order
from interplay.encoding.text import as_numbers
from interplay.runtime.arrays import Array, Floats, Integers, TableLike, VectorLike
from interplay.runtime.errors import InputError, require, warn

MAX_CLASSES = 10_000
_MOST_WHOLE_CLASSES = 20  # More whole numbers than this are a count or an amount, not codes.
_LIGHT, _HEAVY = 0.1, 20
_ROWS_TO_JUDGE = 50


@dataclass(frozen=True)
class Examples:
    """Training rows with their target, weights and groups. Rows of weight zero are already gone."""

    frame: Frame
    target: RawColumn | None
    weights: Floats | None
    groups: Integers | None = None

    @classmethod
    def read(
        cls,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike = None,
        threads: int = 1,
        groups: VectorLike = None,
    ) -> Self:
        """Read and check them all; `y` may be None."""
        frame = read_frame(X, threads)
        target = None if y is None else read_target(y, frame.shape[0])
        weights = read_weights(sample_weight, frame.shape[0])
        examples = cls(frame, target, weights, read_groups(groups, frame.shape[0]))
        if weights is None or weights.all():
            return examples
        return examples.take(np.flatnonzero(weights))

    def take(self, rows: Array) -> Self:
        """Keep the rows with these indices."""
        return type(self)(
            self.frame.take(rows),
            None if self.target is None else self.target.take(rows),
            None if self.weights is None else self.weights[rows],
            None if self.groups is None else self.groups[rows],
        )

    def as_quantity(self) -> Self:
        """Read the target as a number, even if it is whole and so would pass for classes."""
        return replace(self, target=Numbers(self.numbers()))

    def undeclared(self) -> Self:
        """Drop the frame's declarations, so that only the categories that rows have count."""
        if not isinstance(self.frame, ColumnFrame):
            return self
        columns = [
            replace(column, declared=False) if isinstance(column, Labels) else column
            for column in self.frame.columns
        ]
        return replace(self, frame=replace(self.frame, columns=columns))

    @property
    def has_classes(self) -> bool:
        """Whether the target can be read as class labels."""
        return isinstance(self.target, Labels)

    def labels(self) -> Labels:
        """Give the target as class labels, or refuse."""
        require(self.target is not None, _NO_TARGET)
        return as_classes(self.target)

    def numbers(self) -> Floats:
        """Give the target as real numbers, or refuse."""
        if self.target is None:
            raise InputError(_NO_TARGET)
        return as_quantities(self.target)


_NO_TARGET = "This estimator requires y to be passed, but the target y is None."


def read_target(y: VectorLike, n_rows: int | None = None) -> RawColumn:
    """Read y: as `Labels` if it is text, Booleans or whole numbers, and otherwise as `Numbers`."""
    if isinstance(y, list | tuple):
        y = np.array(y, dtype=object)
    if not isinstance(y, pa.Array | pa.ChunkedArray) and len(getattr(y, "shape", ())) != 1:
        from sklearn.utils.validation import column_or_1d  # Slow to import, and seldom needed.

        y = column_or_1d(np.asarray(y), warn=True)
    require(n_rows in (None, len(y)), f"X has {n_rows} rows, but y has {len(y)} values.")
    if isinstance(y, np.ndarray) and y.dtype.kind in "iu" and len(y):
        low, high = int(y.min()), int(y.max())
        if low >= 0 and high < 256:  # The usual labels need no sorting.
            return Labels(y.astype(np.intp, copy=False), list(range(high + 1)))
    target = read_vector(y)
    absent = target.indices < 0 if isinstance(target, Labels) else np.isnan(target.values)
    if absent.any():
        raise InputError(
            f"Input y contains NaN: {absent.sum():,} of {len(y):,} labels are missing, the first "
            f"at row index {absent.argmax()}. Drop those rows."
        )
    if isinstance(target, Numbers) and not target.is_moment:
        require(np.isfinite(target.values).all(), "Input y contains infinity.")
        if (target.values % 1 == 0).all():
            return target.as_labels()
    return target


def is_quantity(y: VectorLike) -> bool:
    """Tell whether a target is a number to regress on, wherever no estimator has been chosen.

    It is if it has fractions, or more whole numbers than could be codes for classes.

    >>> is_quantity([0, 1, 2]), is_quantity([0, 0.5]), is_quantity(range(30))
    (False, True, True)
    """
    target = read_vector(y)
    if isinstance(target, Labels):
        return False
    distinct = np.unique(target.values[~np.isnan(target.values)])
    most = min(_MOST_WHOLE_CLASSES, max(_MOST_WHOLE_CLASSES / 2, len(target.values) / 2))
    return target.unit != "number" or len(distinct) > most or bool((distinct % 1 != 0).any())


def as_classes(target: RawColumn | None) -> Labels:
    """Refuse a target that is not made of class labels."""
    if not isinstance(target, Labels):
        raise InputError(
            "Unknown label type: continuous. Classes must be text, Booleans or whole numbers; "
            "for a numeric target, use InterplayRegressor."
        )
    return target


def as_quantities(target: RawColumn) -> Floats:
    """Refuse a target that is not made of finite numbers. Dates and durations are seconds."""
    unit = target.unit if isinstance(target, Numbers) else "number"
    values = as_numbers(target, "y", unit).values.astype(np.float64)
    require(np.isfinite(values).all(), "Input y contains NaN or infinity.")
    return values


def read_weights(sample_weight: VectorLike, n_rows: int) -> Floats | None:
    """Read weights, which are frequencies: a weight of 3 stands for three equal rows."""
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, np.float64)
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers.") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    require(weights.shape == (n_rows,), f"X has {n_rows} rows; sample_weight has {weights.shape}.")
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        row = usable.argmin()
        raise InputError(
            f"sample_weight must be finite and not negative; row index {row} has {weights[row]}."
        )
    require(weights.any(), "Every sample weight is zero; at least one must be above zero.")
    _warn_of_scale(weights)
    return weights


def read_groups(groups: VectorLike, n_rows: int) -> Integers | None:
    """Read and number the groups, if there are any."""
    return None if groups is None else number_groups(read_group_labels(groups, n_rows))


def number_groups(labels: RawColumn) -> Integers:
    """Number the groups in the order of their labels."""
    return np.unique(sortable(labels), return_inverse=True)[1]


def read_group_labels(groups: VectorLike, n_rows: int) -> RawColumn:
    """Read a label for each row's group."""
    if isinstance(groups, list | tuple):
        groups = np.array(groups, dtype=object)
    is_vector = isinstance(groups, pa.Array | pa.ChunkedArray) or np.ndim(groups) == 1
    require(
        is_vector and len(groups) == n_rows,
        f"groups needs one value for each row, such as X['customer']; X has {n_rows} rows.",
    )
    labels = read_vector(groups)
    n_missing = np.isnan(sortable(labels)).sum()
    require(
        not n_missing,
        f"The group is missing in {n_missing:,} of {n_rows:,} rows. Fill or drop those.",
    )
    return labels


def _warn_of_scale(weights: Floats) -> None:
    """Point out weights that are unlikely to be frequencies; a long tally has small counts too."""
    if len(weights) > 10 and np.isclose(weights.sum(), 1):
        warn("Weights are frequencies, and these add up to one row. Scale them to average 1.")
    elif len(weights) > 10 and weights[weights > 0].mean() < _LIGHT:
        warn(
            f"Weights are frequencies, and these {len(weights):,} add up to {weights.sum():.3g} "
            "rows, which is little evidence. Scale them to average 1."
        )
    elif len(weights) > 100 and np.mean(weights > _HEAVY) > 0.9:
        warn(
            "Weights are frequencies, so in AnDE each of these rows counts as many cases. If they "
            "are survey or importance weights, scale them to average 1."
        )


def warn_of_outlier(target: Floats, weights: Floats | None) -> None:
    """Point out a single number that would dominate a squared loss."""
    weights = np.ones(len(target)) if weights is None else weights
    squares = (target - np.average(target, weights=weights)) ** 2
    if weights.sum() >= _ROWS_TO_JUDGE and 2 * squares.max() > squares @ weights.clip(1):
        warn(
            f"One target, {target[squares.argmax()]:g}, has most of the variance, and terms will "
            "chase it. Check it, or predict the logarithm.",
            note="One target has most of the variance.",
        )


def merge_classes(*groups: tuple[Value, ...] | list[Value]) -> tuple[Value, ...]:
    """Give the sorted union of several sets of class labels."""
    classes = sorted({label for group in groups for label in group}, key=value_order)
    require(
        len(classes) <= MAX_CLASSES,
        f"y has {len(classes):,} distinct labels; the limit is {MAX_CLASSES:,} classes. "
        "Is it an identifier, or a number to regress on?",
    )
    if classes and isinstance(classes[0], str) != isinstance(classes[-1], str):
        raise InputError(
            f"Class labels mix numbers and text, such as {classes[0]!r} and {classes[-1]!r}."
        )
    return tuple(classes)


def class_codes(labels: Labels, classes: tuple[Value, ...]) -> Integers:
    """Give each row's position in `classes` as int32, refusing a label that is not there."""
    position = {label: code for code, label in enumerate(classes)}
    codes = np.array([position.get(level, -1) for level in labels.levels], np.int32)
    if np.array_equal(codes, np.arange(len(codes))):
        return labels.indices.astype(np.int32)
    codes = codes.take(labels.indices)
    if codes.min() < 0:
        unknown = labels.levels[labels.indices[codes.argmin()]]
        raise InputError(f"The label {unknown!r} is not one of the model's classes.")
    return codes
