"""Any table to Boolean inputs, as a scikit-learn transformer."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from interplay.base.estimator import TableEstimator, atomic
from interplay.encoding.codes import SparseCodes
from interplay.encoding.conditions import BooleanInputs, Conditions
from interplay.encoding.cuts import Binning
from interplay.encoding.inference import Categorical
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Array, TableLike, VectorLike
from interplay.runtime.errors import check_choice, check_integer, require


class Binarizer(TransformerMixin, TableEstimator):
    """Turn every column into 0/1 inputs: thresholds for numbers, one for each value of a category.

    A two-valued column gives one input, and a constant column none. A missing cell or an unknown
    category is 0 in all of its column's inputs. Sparse input gives sparse output, in which no
    input holds at zero.

    Parameters
    ----------
    max_thresholds : int
        The most thresholds for a numeric column.
    method : {"quantile", "mdl"}
        "quantile" ignores y, as a permutation test requires. "mdl" takes Fayyad and Irani's
        entropy cuts, or the median where they make none; it needs class labels.
    flag_missing : bool
        Add an input such as ``age is missing`` for each column with missing cells in training.
    categorical : "auto", "all", list or dict
        Which numeric columns are categories; see `AnDEClassifier`.
    schema : Schema or None
        Use these column types and bin edges instead of learning them.
    n_jobs : int or None
        Threads; None is one and -1 is every core.

    Attributes
    ----------
    schema_ : Schema
        The value sets and thresholds.
    input_columns_ : array of int
        The column behind each input.

    Examples
    --------
    >>> X = [[1.5, "red"], [2.5, "green"], [6.5, "blue"], [7.5, "red"]]
    >>> binarizer = Binarizer(max_thresholds=1).fit(X)
    >>> binarizer.get_feature_names_out().tolist()
    ['x0 > 4.5', 'x1 = blue', 'x1 = green', 'x1 = red']
    >>> binarizer.transform([[5.0, "green"]])
    array([[1, 0, 1, 0]], dtype=uint8)
    """

    _stored = ("schema_", "conditions_")

    def __init__(
        self,
        *,
        max_thresholds: int = 3,
        method: str = "quantile",
        flag_missing: bool = False,
        categorical: Categorical = "auto",
        schema: Schema | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_thresholds = max_thresholds
        self.method = method
        self.flag_missing = flag_missing
        self.categorical = categorical
        self.schema = schema
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: TableLike, y: VectorLike = None, sample_weight: VectorLike = None) -> Self:
        """Learn the value sets and thresholds."""
        check_choice("method", self.method, ("quantile", "mdl"))
        check_integer("max_thresholds", self.max_thresholds, 1)
        by_entropy = self.method == "mdl"
        examples = self._read_training(X, y if by_entropy else None, sample_weight)
        if by_entropy:
            examples.labels()
        binning = Binning(self.method, self.max_thresholds + 1, min_bins=2)
        self.schema_ = self._learn_schema(examples, binning)
        codes = self.schema_.encode(examples.frame, self._threads)
        self.conditions_ = Conditions.choose(self.schema_, codes, flag_missing=self.flag_missing)
        return self

    def transform(self, X: TableLike) -> Any:
        """Give the inputs as bytes: an array, or a CSR array if X is sparse."""
        inputs = self._inputs(X)
        matrix = inputs.matrix()
        return matrix if isinstance(inputs.codes, SparseCodes) else matrix.toarray()

    @property
    def input_columns_(self) -> Array:
        """The index of the column behind each input."""
        return self.conditions_.columns

    def get_feature_names_out(self, input_features: VectorLike = None) -> Array:
        """Name each input by its condition."""
        self._check_fitted()
        schema = self.schema_ if input_features is None else self._renamed(list(input_features))
        texts = [self.conditions_.text(schema, index) for index in range(len(self.conditions_))]
        return np.array(texts, dtype=object)

    def _inputs(self, X: TableLike) -> BooleanInputs:
        frame = self._read_frame(X)
        codes = self.schema_.encode(frame, self._threads)
        return BooleanInputs(self.schema_, self.conditions_, codes)

    def _renamed(self, names: list[str]) -> Schema:
        columns = self.schema_.columns
        # scikit-learn's checks look for these phrases.
        require(
            len(names) == len(columns),
            f"input_features should have length equal to the {len(columns)} columns in training.",
        )
        require(
            not self.schema_.named or tuple(names) == self.schema_.names,
            "input_features is not equal to feature_names_in_.",
        )
        renamed = tuple(replace(c, name=name) for c, name in zip(columns, names, strict=True))
        return replace(self.schema_, columns=renamed)

    def _check_state(self) -> None:
        super()._check_state()
        require(isinstance(self.conditions_, Conditions), "The model has no Boolean inputs.")
        self.conditions_.check_against(self.schema_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.method == "mdl"
        tags.transformer_tags.preserves_dtype = ["uint8"]
        return tags
