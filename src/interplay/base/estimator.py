"""What every estimator shares: reading raw tables, a schema, and calls that fail cleanly."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Concatenate, ParamSpec, Self, SupportsIndex, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from interplay.base.model import TableModel
from interplay.base.predictor import Predictor
from interplay.encoding.cuts import Binning
from interplay.encoding.frame import Frame
from interplay.encoding.inference import typed_frame
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.encoding.targets import (
    Examples,
    as_classes,
    as_quantities,
    merge_classes,
    read_target,
    read_weights,
)
from interplay.runtime.arrays import Array, Floats, TableLike, VectorLike
from interplay.runtime.errors import InputError, require, taking_notes
from interplay.storage.pickles import blank_estimator, pickled_state, unpickled_state
from interplay.storage.registry import tag_of

Estimator = TypeVar("Estimator", bound=BaseEstimator)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def atomic(
    method: Callable[Concatenate[Estimator, Arguments], Result],
) -> Callable[Concatenate[Estimator, Arguments], Result]:
    """Put an estimator's attributes back if the method fails or is interrupted."""

    @functools.wraps(method)
    def guarded(self: Estimator, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        before = dict(vars(self))
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return guarded


def noted(
    fit: Callable[Concatenate[Estimator, Arguments], Result],
) -> Callable[Concatenate[Estimator, Arguments], Result]:
    """Keep the warnings of a fit in the predictor that it makes."""

    @functools.wraps(fit)
    def noting(self: Estimator, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with taking_notes() as notes:
            result = fit(self, *args, **kwargs)
        self.predictor_ = replace(self.predictor_, notes=tuple(dict.fromkeys(notes)))
        return result

    return noting


class TableEstimator(TableModel, BaseEstimator):
    """Base of estimators that take raw tables.

    `_stored` names the fitted attributes that a model file keeps, and `_check_state` refuses
    loaded ones that disagree with each other.
    """

    _stored: ClassVar[tuple[str, ...]] = ("schema_",)

    @property
    def n_features_in_(self) -> int:
        """The number of columns in training."""
        return len(self.schema_.columns)

    @property
    def feature_names_in_(self) -> Array:
        """The column names in training, if the table had any."""
        if not self.schema_.named:
            raise AttributeError("The training table had no column names.")
        return np.array(self.schema_.names, dtype=object)

    def adopt_fit(self, other: Self) -> None:
        """Take over what a clone has learned, and keep these settings."""
        settings = self.get_params(deep=False)
        self.__dict__.update({k: v for k, v in vars(other).items() if k not in settings})

    def _read_training(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike, groups: VectorLike = None
    ) -> Examples:
        """Read the rows to fit to, and their text."""
        return self._typed(Examples.read(X, y, sample_weight, self._threads, groups))

    def _typed(self, examples: Examples) -> Examples:
        """Read the text of training rows: by the schema if one is given, else by guess."""
        if isinstance(given := getattr(self, "schema", None), Schema):
            return replace(examples, frame=given.conform(examples.frame))
        return replace(examples, frame=typed_frame(examples.frame, self.categorical))

    def _learn_schema(self, examples: Examples, binning: Binning) -> Schema:
        """Infer a schema, or extend the one given as a setting."""
        given = getattr(self, "schema", None)
        if given is None:
            return Schema.from_examples(examples, self.categorical, binning, self._threads)
        require(isinstance(given, Schema), f"schema must be a Schema or None; got {given!r}.")
        schema: Schema = given.extended(examples, self._threads)
        return schema

    def _read_frame(self, X: TableLike) -> Frame:
        """Read rows for a fitted model, and their text as that of training was."""
        frame = self._read_untyped(X)
        return self.schema_.conform(frame)

    def _read_untyped(self, X: TableLike) -> Frame:
        """Wrap rows for a fitted model, refusing columns unlike those of training."""
        self._check_fitted()
        frame = self.schema_.read_frame(X, self._threads)
        names, known = frame.names or frame.labels, self.schema_.given_names
        has_no_text = not (frame.names or self.schema_.named)
        is_alike = (has_no_text or names == known) and frame.shape[1] == self.n_features_in_
        if not is_alike and not isinstance(X, Frame):
            try:
                validate_data(self, X, reset=False, skip_check_array=True)
            except ValueError as error:
                raise InputError(str(error)) from None
        return frame

    def _predict(self, X: TableLike) -> Floats:
        """Give the (rows, classes) probabilities or (rows, 1) numbers of a model's predictor."""
        self._check_fitted()
        predictor: Predictor = self.predictor_
        if (answers := predictor.predict_records(X)) is not None:
            return answers
        return self._predict_rows(predictor.read(self._read_frame(X), self._threads))

    def _predict_rows(self, rows: Rows) -> Floats:
        predictor: Predictor = self.predictor_
        return predictor.predict(rows, self._threads)

    def _read_examples(self, X: TableLike, y: VectorLike, sample_weight: VectorLike) -> Examples:
        """Read further training rows for a fitted model."""
        return Examples.read(self._read_frame(X), y, sample_weight)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _check_state(self) -> None:
        require(isinstance(self.schema_, Schema), "The model has no schema.")

    def __getstate__(self) -> dict[str, Any]:
        return pickled_state(dict(vars(self)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(unpickled_state(type(self), state))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if (tag := tag_of(type(self))) is None:  # A user's subclass is found by its own name.
            return super().__reduce_ex__(protocol)
        return blank_estimator, (tag,), self.__getstate__()

    def __sklearn_is_fitted__(self) -> bool:
        return "schema_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


class TableClassifier(ClassifierMixin, TableEstimator):
    """Base of classifiers, which supply `predict_proba`."""

    @property
    def classes_(self) -> Array:
        """The class labels, in the order of the columns of `predict_proba`."""
        return np.array(self.schema_.classes)

    def predict(self, X: TableLike) -> Array:
        """Give the most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_log_proba(self, X: TableLike) -> Floats:
        """Give the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    def score(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None) -> float:
        """Give the share of rows that are predicted right. `y` is read as in `fit`."""
        predicted = self.predict(X)
        labels = as_classes(read_target(y, len(predicted)))
        merge_classes(self.schema_.classes[:1], labels.levels[:1])  # Refuses text for numbers.
        is_right = np.array(labels.levels, object)[labels.indices] == predicted.astype(object)
        return float(np.average(is_right, weights=read_weights(sample_weight, len(predicted))))


class TableRegressor(RegressorMixin, TableEstimator):
    """Base of regressors, which supply `predict`."""

    def score(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None) -> float:
        """Give R², the share of the variance that is predicted. `y` is read as in `fit`."""
        return float(super().score(X, as_quantities(read_target(y)), sample_weight))
