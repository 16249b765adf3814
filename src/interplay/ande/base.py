"""What AnDE and TAN share: one tally that can be fitted, updated, reduced and merged."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from interplay.ande.counts.layout import Demand
from interplay.ande.counts.moments import read_numbers
from interplay.ande.counts.structure import Structure
from interplay.ande.counts.tally import Tally, demand_of
from interplay.ande.parts import CountsPart
from interplay.ande.scoring.estimates import Smoothing
from interplay.ande.scoring.scorer import probabilities
from interplay.base.estimator import TableClassifier, atomic, noted
from interplay.base.predictor import Predictor
from interplay.base.profile import Profile
from interplay.base.protocols import Counter
from interplay.encoding.leaks import warn_of_leaks
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema, read_binning
from interplay.encoding.targets import Examples, as_classes, class_codes, merge_classes, read_target
from interplay.runtime.arrays import Floats, TableLike, VectorLike
from interplay.runtime.budgets import parse_size
from interplay.runtime.errors import InputError, check_choice, check_number, listing, require, warn


class CountingClassifier(TableClassifier):
    """Base of the classifiers whose predictor has one part, which holds a `Tally`.

    A subclass chooses the structure and the kind of part.
    """

    _stored: ClassVar[tuple[str, ...]] = ("predictor_",)
    _part_type: ClassVar[type[CountsPart]]

    @property
    def predictor_(self) -> Predictor:
        """The counts under the present settings for scoring, which may change after `fit`."""
        part, scoring = self._part, self._scoring()
        if any(getattr(part, name) != value for name, value in scoring.items()):
            self._check_settings()
            self._put(replace(part, **scoring))
        predictor: Predictor = vars(self)["predictor_"]
        return predictor

    @predictor_.setter
    def predictor_(self, predictor: Predictor) -> None:
        self.__dict__["predictor_"] = predictor

    @property
    def schema_(self) -> Schema:  # type: ignore[override]
        """The column types, value sets, bins, classes and chosen parents."""
        return self._tally.schema

    @property
    def class_count_(self) -> Any:
        """The weight of each class, over the rows counted and not forgotten."""
        return self._tally.counts.class_totals

    @atomic
    @noted
    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike = None,
        groups: VectorLike = None,
    ) -> Self:
        """Count the rows, replacing whatever was learned before.

        `groups` names each row's person or site. It governs the steps that hold rows out, such as
        `select`; the counts themselves take every row at its weight.
        """
        examples = self._read_training(X, y, sample_weight, groups)
        self._start(examples, ())
        warn_of_leaks(examples)
        if self.missing == "skip":
            _warn_of_tick_boxes(self.predictor_)
        return self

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
        self._widen(Profile.of(schema, examples.frame, examples.weights))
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
        tally = self._tally.plus(other._tally, self._budget)
        self._widen(other.predictor_.profile)
        return self._change(tally)

    def make_counter(self) -> Self:
        """Give an unfitted model that counts as this one did."""
        counter: Self = clone(self).set_params(schema=self.schema_)
        return counter

    def adopt_counts(self, counter: Counter) -> None:
        """Take the counts of a whole table. What was fitted on its sample's rows stays."""
        assert isinstance(counter, CountingClassifier)
        self._widen(counter.predictor_.profile)
        self._put(replace(self._part, tally=counter._tally))

    def _start(self, examples: Examples, classes: tuple[Any, ...]) -> Self:
        self._check_settings()
        examples.labels()
        schema = self._learn_schema(examples, read_binning(self.numeric, self.max_bins))
        schema = _with_classes(schema, classes)
        rows = self._encode_examples(examples, schema, self.numeric == "gaussian")
        demand = demand_of(rows, schema, self._budget)
        schema, structure = self._choose_structure(schema, rows, demand)
        tally = Tally.of(rows, schema, structure, demand, self._threads)
        part = self._fit_on_rows(self._part_type(tally, **self._scoring()), rows, examples)
        intercept = np.zeros(len(schema.classes))
        profile = Profile.of(schema, examples.frame, examples.weights)
        self.predictor_ = Predictor(
            schema, "softmax", intercept, {"counts": part}, tally.shares(), profile=profile
        )
        return self

    def _choose_structure(
        self, schema: Schema, rows: Rows, demand: Demand
    ) -> tuple[Schema, Structure]:
        raise NotImplementedError

    def _scoring(self) -> dict[str, Any]:
        """Give the fields of the part that the settings decide."""
        raise NotImplementedError

    def _fit_on_rows(self, part: Any, rows: Rows, examples: Examples) -> CountsPart:
        """Add to the part whatever needs the rows themselves and not just their counts."""
        fitted: CountsPart = part
        return fitted

    @property
    def _part(self) -> Any:
        """The part as it was last stored."""
        self._check_fitted()
        return vars(self)["predictor_"].parts["counts"]

    @property
    def _tally(self) -> Tally:
        tally: Tally = self._part.tally
        return tally

    def _put(self, part: CountsPart) -> None:
        tally, profile = part.tally, vars(self)["predictor_"].profile
        n_rows = max(0.0, float(tally.counts.class_totals.sum()))
        self.predictor_ = replace(
            vars(self)["predictor_"],
            schema=tally.schema,
            intercept=np.zeros(len(tally.schema.classes)),
            parts={"counts": part},
            shares=tally.shares(),
            profile=profile and replace(profile, n_rows=n_rows),
        )

    def _widen(self, more: Profile | None) -> None:
        """Take in the ranges of more rows. Without those of either side, neither is known."""
        ours = self.predictor_.profile
        self.predictor_ = replace(self.predictor_, profile=ours and more and ours.plus(more))

    def _change(self, tally: Tally) -> Self:
        self._put(replace(self._part, tally=tally))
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

    def _encode_examples(self, examples: Examples, schema: Schema, is_gaussian: bool) -> Rows:
        classes = class_codes(examples.labels(), schema.classes)
        numbers = read_numbers(examples.frame, schema) if is_gaussian else None
        codes = schema.encode(examples.frame, self._threads)
        return Rows(codes, classes, examples.weights, numbers)

    def _read_rows(self, X: TableLike) -> Rows:
        frame = self._read_frame(X)
        return self.predictor_.read(frame, self._threads)

    def _predict_rows(self, rows: Rows) -> Floats:
        """Do as the predictor, but in place: its copies would take as long as naive Bayes does."""
        scores = self.predictor_.parts["counts"].scores(rows, self.schema_, self._threads)
        return probabilities(scores, self._threads)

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
        require(type(self._part) is self._part_type, "The model has no counts.")
        self._check_settings()

    def __sklearn_is_fitted__(self) -> bool:
        return "predictor_" in vars(self)


def _with_classes(schema: Schema, classes: tuple[Any, ...]) -> Schema:
    merged = merge_classes(schema.classes, classes)
    return schema if merged == schema.classes else replace(schema, classes=merged)


def _warn_of_tick_boxes(predictor: Predictor) -> None:
    """Point out columns that say something only by being blank."""
    encoder = predictor.schema.encoder
    blanks = predictor.shares[encoder.first_code[1:] - 1]
    are_boxes = (encoder.n_values == 1) & ~encoder.is_binned & (blanks > 0) & (blanks < 1)
    if are_boxes.any():
        names = (repr(predictor.schema.names[j]) for j in np.flatnonzero(are_boxes))
        warn(
            f"Unused, though one value or blank, as a tick box is: {listing(names)}. To count "
            'blanks as a value, pass missing="value" (--set missing=value).'
        )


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
