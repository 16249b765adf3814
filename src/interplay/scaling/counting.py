"""How each kind of estimator learns from a sample and from further passes over every row."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeAlias

from sklearn.base import clone, is_classifier

from interplay.base.model import check_model
from interplay.base.protocols import Recountable
from interplay.combined.estimator import DefaultModel
from interplay.combined.large.table import Sampled, Table
from interplay.combined.updating.estimator import RowGatherer, keeps_rows
from interplay.runtime.errors import warn
from interplay.runtime.seeds import read_seed
from interplay.tables.labelled import LabelledRows

# Takes an unfitted counting model whose schema is fixed; gives a copy that has counted every row.
CountAll: TypeAlias = Callable[[Any], Any]


def fit_from_sample(
    estimator: Any, sample: LabelledRows, table: Table, count_all: CountAll
) -> None:
    """Fit an estimator to a table of which only a sample is in memory.

    The estimator changes only once all the work has succeeded.
    """
    if keeps_rows(estimator):
        estimator.fit(count_all(RowGatherer(has_classes=is_classifier(estimator))).rows_, None)
        return
    # Every worker must draw the same parent sets, so even random_state=None becomes one seed.
    fitted = with_settings(clone(estimator), random_state=seed_of(estimator))
    is_partial = len(sample) < table.n_rows
    boosts_on_all = is_partial and isinstance(fitted, DefaultModel)
    (replace(sample, X=Sampled(sample.X, table)) if boosts_on_all else sample).fit(fitted)
    if isinstance(fitted, Recountable):
        fitted.adopt_counts(count_all(fitted.make_counter()))
    elif is_partial and not boosts_on_all:
        warn(
            f"{type(estimator).__name__} cannot learn in batches, so it is fitted on a uniform "
            f"sample of {len(sample):,} of the {table.n_rows:,} rows."
        )
    estimator.adopt_fit(fitted)


def with_settings(estimator: Any, **settings: object) -> Any:
    """Give a shallow copy with those of the settings that apply to this kind of estimator."""
    known = estimator.get_params(deep=False)
    return copy.copy(estimator).set_params(**{k: v for k, v in settings.items() if k in known})


def count(counter: Any, batches: Iterable[LabelledRows]) -> Any | None:
    """Count batches into a fresh copy of an unfitted model; give None if they hold no rows."""
    counted = None
    for rows in batches:
        if rows.count_for_something:
            counted = clone(counter) if counted is None else counted
            grouping = {"groups": rows.split_by} if isinstance(counter, RowGatherer) else {}
            counted.partial_fit(rows.X, rows.y, sample_weight=rows.weights, **grouping)
    return counted


def add_counts(first: Any | None, second: Any | None) -> Any | None:
    """Merge two results of `count`, changing neither: a scheduler may need them again."""
    if first is None or second is None:
        return second if first is None else first
    return copy.deepcopy(first).merge(second)


def seed_of(estimator: Any) -> int:
    """Give the seed with which to sample for an estimator, refusing what is not one of ours."""
    check_model(estimator)
    return read_seed(estimator.get_params(deep=False).get("random_state", 0))
