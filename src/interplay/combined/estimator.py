"""What the default classifier and regressor share: all but the target."""

from dataclasses import replace
from typing import ClassVar

from interplay.base.predictor import Predictor
from interplay.base.profile import Profile
from interplay.combined.constraints import with_orders
from interplay.combined.limits import Limits
from interplay.combined.screening import screen
from interplay.combined.size import affordable_bins, timely_bins, warn_if_too_large
from interplay.combined.updating.estimator import RowKeepingModel
from interplay.combined.usage import importances
from interplay.encoding.cuts import Binning
from interplay.encoding.dependence.units import find_units
from interplay.encoding.leaks import warn_of_leaks
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.encoding.targets import Examples
from interplay.runtime.arrays import Floats, TableLike
from interplay.runtime.budgets import Deadline, parse_size
from interplay.runtime.errors import require
from interplay.spectral.model import Terms
from interplay.spectral.terms import Term


class DefaultModel(RowKeepingModel):
    """Base of the two default estimators, whose state is a `Predictor` and any kept rows."""

    _stored: ClassVar[tuple[str, ...]] = ("predictor_", "kept_rows_")
    predictor_: Predictor

    @property
    def schema_(self) -> Schema:  # type: ignore[override]
        """The column types, value sets, bins and classes."""
        return self.predictor_.schema

    @property
    def terms_(self) -> tuple[Term, ...]:
        """The terms found in the residual."""
        terms = self.predictor_.parts.get("terms")
        return terms.model.terms if isinstance(terms, Terms) else ()

    @property
    def left_out_(self) -> tuple[str, ...]:
        """The columns left out as identifiers."""
        return self.schema_.left_out

    @property
    def rows_seen_(self) -> dict[str, int]:
        """For each part of the model, the number of rows that it learned from."""
        return dict(self.predictor_.rows_seen or {})

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of how far the scores move when one cell is redrawn; they sum to 1.

        In a very wide table, only the 500 columns that are likeliest to matter get a share.
        """
        self._check_fitted()
        return importances(self.predictor_, self._threads)

    def _limits(self) -> Limits:
        return Limits(Deadline.after(self.time_limit), parse_size(self.max_memory), self._threads)

    def _encode(self, examples: Examples) -> tuple[Schema, Rows]:
        """Learn the schema, and encode the rows but for their target."""
        n_bins = timely_bins(examples.frame.shape[1], self.time_limit)
        schema = self._learn_schema(examples, Binning("quantile", n_bins))
        n_rows = examples.frame.shape[0] if examples.weights is None else examples.weights.sum()
        n_bins = affordable_bins(schema, n_rows, parse_size(self.max_memory))
        if (schema.encoder.n_values[schema.encoder.is_binned] > n_bins).any():
            schema = self._learn_schema(examples, Binning("quantile", n_bins))
        schema = with_orders(schema, self.monotone)
        return schema, Rows(schema.encode(examples.frame, self._threads), weights=examples.weights)

    def _screen(self, schema: Schema, rows: Rows, examples: Examples) -> tuple[Schema, Rows]:
        """Find what would flatter held-out scores: dependent rows, identifiers and leaks."""
        units = find_units(examples, self._threads)
        warn_of_leaks(examples, units)
        return screen(schema, examples.frame, replace(rows, units=units))

    def _finished(self, predictor: Predictor, rows: Rows, examples: Examples) -> Predictor:
        profile = Profile.of(predictor.schema, examples.frame, rows.weights, rows.inflation)
        predictor = replace(predictor, profile=profile)
        warn_if_too_large(predictor, parse_size(self.max_memory))
        return predictor

    def _with_numbers(self, rows: Rows, schema: Schema, examples: Examples) -> Rows:
        """Add the numbers behind the bins, unless the model is to be tables or the input sparse."""
        if self.max_order or schema.sparse:
            return rows
        return replace(rows, numbers=schema.binned_numbers(examples.frame))

    def _read_rows(self, X: TableLike) -> Rows:
        frame = self._read_frame(X)
        return self.predictor_.read(frame, self._threads)

    def _check_state(self) -> None:
        require(isinstance(self.predictor_, Predictor), "The model has no fitted parts.")

    def __sklearn_is_fitted__(self) -> bool:
        return "predictor_" in vars(self)
