"""Give a foreign estimator the rows of a raw table in a form that it accepts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from interplay.base.estimator import TableEstimator
from interplay.encoding.columns import CategoricalColumn
from interplay.encoding.frame import ColumnFrame, Frame, SparseFrame
from interplay.encoding.raw import Labels
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, Floats, TableLike


@dataclass(frozen=True, eq=False)
class LeafInputs:
    """The form in which one estimator gets its rows.

    Our own estimators get typed columns, so that every leaf knows every category. A pipeline,
    which does its own preparation, gets a data frame as it came. Any other gets numbers: text is
    one-hot, and a missing number becomes its column's mean unless the estimator accepts NaN.
    """

    estimator: Any
    schema: Schema
    means: Floats

    @classmethod
    def of(cls, estimator: Any, schema: Schema, frame: Frame, weights: Floats) -> Self:
        """Learn the means from the training rows."""
        means = np.zeros(len(schema.columns))
        for index in np.flatnonzero(schema.encoder.takes_numbers).tolist():
            values = schema.numbers(frame, index)
            if (is_known := np.isfinite(values)).any():
                means[index] = np.average(values[is_known], weights=weights[is_known])
        return cls(estimator, schema, means)

    def new_estimator(self) -> Any:
        """Clone the estimator; ours are told the column types, which a leaf would misjudge."""
        leaf = clone(self.estimator)
        if isinstance(leaf, TableEstimator) and str(getattr(leaf, "categorical", "")) == "auto":
            leaf.set_params(categorical=np.flatnonzero(~self.schema.encoder.is_binned).tolist())
        return leaf

    def prepare(self, X: TableLike, frame: Frame, codes: Array) -> Any:
        """Convert a whole table, to be cut up by `take_rows`."""
        if isinstance(self.estimator, TableEstimator):
            return self._typed(frame, codes)
        if isinstance(self.estimator, Pipeline) and frame.names is not None:
            return X
        accepts = get_tags(self.estimator).input_tags
        if (
            isinstance(frame, SparseFrame)
            and accepts.sparse
            and np.isfinite(frame.matrix.data).all()
        ):
            return sparse.csr_array(frame.matrix.tocoo(), copy=True)
        parts = []
        for index, column in enumerate(self.schema.columns):
            if self.schema.encoder.takes_numbers[index]:
                values = self.schema.numbers(frame, index)
                fill = np.nan if accepts.allow_nan else self.means[index]
                parts.append(np.where(np.isfinite(values), values, fill))
            else:
                parts.extend(codes[index] == np.arange(column.n_values)[:, None])
        return np.array(parts, float).T

    def _typed(self, frame: Frame, codes: Array) -> Frame:
        columns = [
            Labels(np.where(own < column.n_values, own.astype(int), -1), list(column.values), True)
            if isinstance(column, CategoricalColumn)
            else frame.column(index)
            for index, (column, own) in enumerate(zip(self.schema.columns, codes, strict=True))
        ]
        return ColumnFrame(columns, frame.shape, self.schema.names if self.schema.named else None)
