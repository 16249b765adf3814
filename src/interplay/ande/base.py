"""What AnDE and TAN share: one tally that can be fitted, updated, reduced and merged."""

from dataclasses import replace
from typing import Any, ClassVar, Self

from interplay.ande.counts.layout import Demand
from interplay.ande.counts.moments import read_numbers
from interplay.ande.counts.structure import Structure
from interplay.ande.counts.tally import Tally, demand_of
from interplay.ande.scoring.estimates import Smoothing
from interplay.ande.scoring.scorer import Scorer
from interplay.base.estimator import TableClassifier, atomic
from interplay.encoding.frame import Frame
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema, read_binning
from interplay.encoding.targets import Examples, as_classes, class_codes, merge_classes, read_target
from interplay.runtime.arrays import Floats, TableLike, VectorLike
from interplay.runtime.budgets import parse_size
from interplay.runtime.errors import InputError, check_choice, check_number, listing, require, warn


class CountingClassifier(TableClassifier):
    """Base of the classifiers whose whole state is a `Tally`.

    A subclass chooses the structure. `_cache` holds what it derives from the counts.
    """

    _stored: ClassVar[tuple[str, ...]] = ("_tally",)
    _tally: Tally

    @property
    def schema_(self) -> Schema:  # type: ignore[override]
        """The column types, value sets, bins, classes and chosen parents."""
        return self._tally.schema

    @property
    def class_count_(self) -> Any:
        """The weight of each class, over the rows counted and not forgotten."""
        return self._tally.counts.class_totals

    @atomic
    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None) -> Self:
        """Count the rows, replacing whatever was learned before."""
        return self._start(self._read_training(X, y, sample_weight), ())

    @atomic
    def partial_fit(
        self,
        X: TableLike,
        y: VectorLike,
        classes: VectorLike = None,
        sample_weight: VectorLike = None,
    ) -> Self:
        """Count more rows, exactly as if they had been there from the start.

        New categories and classes may arrive in any batch, so `classes` is never required. Column
        types and bins are fixed by `schema`, or else by the first batch.
        """
        declared = () if classes is None else tuple(as_classes(read_target(classes)).met())
        if not self.__sklearn_is_fitted__():
            self._start(self._read_training(X, y, sample_weight), declared)
            if self.schema is None and self.schema_.encoder.is_binned.any():
                warn("Numeric bins are now fixed, from this first batch. Pass schema= to set them.")
            return self
        examples = self._read_examples(X, y, sample_weight)
        schema = _with_classes(self.schema_.extended(examples, self._threads), declared)
        _warn_of_fractions(self.schema_, schema)
        rows = self._encode_examples(examples, schema, self._tally.moments is not None)
        return self._change(self._tally.plus_rows(rows, schema, self._budget, self._threads))

    @atomic
    def forget(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None) -> Self:
        """Subtract rows that were counted, with the labels and weights that they had.

        A batch that holds more than was counted is refused. Bins and value sets stay as they are.
        """
        rows = self._read_counted(X, y, sample_weight)
        return self._change(self._tally.minus_rows(rows, self._budget, self._threads))

    @atomic
    def merge(self, other: Self) -> Self:
        """Add another model's counts to this one's, aligning categories and classes by label."""
        require(
            type(other) is type(self),
            f"{type(self).__name__} cannot merge with {type(other).__name__}.",
        )
        self._check_fitted()
        other._check_fitted()
        require(
            (self._tally.moments is None) == (other._tally.moments is None),
            "Only one of the models has numeric='gaussian'.",
        )
        return self._change(self._tally.plus(other._tally, self._budget))

    def _start(self, examples: Examples, classes: tuple[Any, ...]) -> Self:
        self._check_settings()
        examples.labels()
        schema = self._learn_schema(examples, read_binning(self.numeric, self.max_bins))
        schema = _with_classes(schema, classes)
        rows = self._encode_examples(examples, schema, self.numeric == "gaussian")
        demand = demand_of(rows, schema, self._budget)
        schema, structure = self._choose_structure(schema, rows, demand)
        self._tally = Tally.of(rows, schema, structure, demand, self._threads)
        self._cache: dict[object, Any] = {}
        self._fit_on_rows(rows)
        return self

    def _choose_structure(
        self, schema: Schema, rows: Rows, demand: Demand
    ) -> tuple[Schema, Structure]:
        raise NotImplementedError

    def _scorer(self) -> Scorer:
        """Give the scorer for the present counts and settings, which may change after `fit`."""
        raise NotImplementedError

    def _log_scores(self, rows: Rows) -> Floats:
        """Give (rows, classes) log-probabilities, each row up to a constant."""
        return self._scorer().log_scores(rows, self._threads)

    def _fit_on_rows(self, rows: Rows) -> None:
        """Learn whatever needs the rows themselves and not just their counts."""

    def _change(self, tally: Tally) -> Self:
        self._tally, self._cache = tally, {}
        return self

    def _check_settings(self) -> None:
        check_choice("smoothing", self.smoothing, ("m", "laplace", "hierarchical"))
        check_choice("missing", self.missing, ("skip", "value"))
        check_number("m", self.m)

    def _smoothing(self, min_parent_count: float) -> Smoothing:
        return Smoothing(self.smoothing, self.m, min_parent_count, self.missing == "value")

    @property
    def _budget(self) -> int:
        return parse_size(self.max_memory)

    def _encode(self, frame: Frame, schema: Schema, is_gaussian: bool) -> Rows:
        numbers = read_numbers(frame, schema) if is_gaussian else None
        return Rows(schema.encode(frame, self._threads), numbers=numbers)

    def _encode_examples(self, examples: Examples, schema: Schema, is_gaussian: bool) -> Rows:
        classes = class_codes(examples.labels(), schema.classes)
        rows = self._encode(examples.frame, schema, is_gaussian)
        return replace(rows, classes=classes, weights=examples.weights)

    def _read_rows(self, X: TableLike) -> Rows:
        return self._encode(self._read_frame(X), self.schema_, self._tally.moments is not None)

    def _read_counted(self, X: TableLike, y: VectorLike, sample_weight: VectorLike) -> Rows:
        """Read rows that should have been in training, so can hold no unknown category."""
        examples = self._read_examples(X, y, sample_weight)
        met = self.schema_.extended(examples.undeclared(), self._threads)
        pairs = zip(self.schema_.columns, met.columns, strict=True)
        if grown := [repr(old.name) for old, new in pairs if old.n_values != new.n_values]:
            raise InputError(
                f"These rows have values that were never counted, in {listing(grown)}."
            )
        return self._encode_examples(examples, self.schema_, self._tally.moments is not None)

    def _check_state(self) -> None:
        require(isinstance(self._tally, Tally), "The model has no counts.")
        self._check_settings()
        self._cache = {}

    def __sklearn_is_fitted__(self) -> bool:
        return "_tally" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_cache": {}} if "_cache" in state else state


def _with_classes(schema: Schema, classes: tuple[Any, ...]) -> Schema:
    merged = merge_classes(schema.classes, classes)
    return schema if merged == schema.classes else replace(schema, classes=merged)


def _warn_of_fractions(old: Schema, new: Schema) -> None:
    """Point out a column that looked like codes at first and now looks like measurements."""
    if new is old:
        return
    names = [
        repr(after.name)
        for before, after in zip(old.columns, new.columns, strict=True)
        if before.n_values < after.n_values
        and _has_fractions(getattr(after, "values", ()))
        > _has_fractions(getattr(before, "values", ()))
    ]
    if names:
        warn(
            f"Fractions in {listing(names)} are counted as categories, because earlier rows made "
            "the column categorical. To bin it, refit with schema= or categorical=."
        )


def _has_fractions(values: tuple[Any, ...]) -> bool:
    return any(isinstance(value, float) for value in values)
