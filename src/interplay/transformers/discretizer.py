"""The encoding of the counting models, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from interplay.base.estimator import TableEstimator, atomic
from interplay.encoding.inference import Categorical
from interplay.encoding.schema import read_binning
from interplay.runtime.arrays import Floats, TableLike, VectorLike
from interplay.runtime.errors import check_choice


class Discretizer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Turn every column into codes 0, 1, 2, ...: numbers by bin and categories by value.

    Parameters
    ----------
    method : {"auto", "mdl", "quantile"}
        "mdl" makes Fayyad and Irani's entropy cuts and needs class labels; "quantile" makes bins
        of equal frequency; "auto" is "mdl" when `y` holds classes.
    max_bins : int or None
        The most bins a column gets. None means no limit for "mdl", and 5 for "quantile".
    categorical : "auto", "all", list or dict
        Which numeric columns are categories; see `AnDEClassifier`.
    n_jobs : int or None
        Threads; None is one and -1 is every core.

    Attributes
    ----------
    schema_ : Schema
        The value sets and bin edges.

    Examples
    --------
    >>> X = [[0.1], [0.4], [float("nan")], [0.7], [0.9]]
    >>> Discretizer(method="quantile", max_bins=2).fit_transform(X).ravel()
    array([ 0.,  0., nan,  1.,  1.])
    """

    def __init__(
        self,
        *,
        method: str = "auto",
        max_bins: int | None = None,
        categorical: Categorical = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.max_bins = max_bins
        self.categorical = categorical
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: TableLike, y: VectorLike = None, sample_weight: VectorLike = None) -> Self:
        """Learn the value sets and bin edges."""
        check_choice("method", self.method, ("auto", "mdl", "quantile"))
        by_quantile = self.method == "quantile"
        examples = self._read_training(X, None if by_quantile else y, sample_weight)
        if self.method == "mdl":
            examples.labels()
        binning = read_binning("quantile" if by_quantile else "mdl", self.max_bins)
        self.schema_ = self._learn_schema(examples, binning)
        return self

    def transform(self, X: TableLike) -> Floats:
        """Give the codes as floats, with NaN for a missing cell or an unknown category."""
        frame = self._read_frame(X)
        codes = self.schema_.encode(frame, self._threads).dense().T
        return np.where(codes == self.schema_.encoder.n_values, np.nan, codes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.method == "mdl"
        return tags
