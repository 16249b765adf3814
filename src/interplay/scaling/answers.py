"""The columns that are written for each scored row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

import interplay
from interplay.base.model import fitted_schema
from interplay.evaluation.costs import Costs, cheapest, cost_matrix
from interplay.runtime.arrays import TableLike
from interplay.runtime.errors import check_integer, listing, require


class Answers:
    """A model's ``prediction``, ``p_<label>`` for each class, and ``reason_1`` and on.

    With a `coverage`, a number's ``lower`` and ``upper`` bounds follow its prediction.
    `labels` are other spellings of the model's classes, to be used in the output and in `costs`.
    """

    def __init__(
        self,
        model: Any,
        reasons: int = 0,
        costs: Costs | None = None,
        labels: Sequence[Any] = (),
        coverage: float | None = None,
    ) -> None:
        self._schema = fitted_schema(model)
        check_integer("reasons", reasons, 0)
        self._model, self._classes = model, labels or self._schema.classes
        require(self._classes or not costs, "Costs are for classes; this model predicts a number.")
        self._costs = cost_matrix(self._classes, costs) if costs else None
        self._n_reasons = min(reasons, len(self._schema.columns))
        self._names = ["prediction", *(f"p_{label}" for label in self._classes)]
        self._coverage = coverage
        if coverage is not None:
            model.predictor_.checked_intervals(coverage)
            self._names += ["lower", "upper"]
        self._names += [f"reason_{rank + 1}" for rank in range(self._n_reasons)]

    @property
    def width(self) -> int:
        """About how many numbers are held for each row."""
        n_values = len(self._schema.columns) * max(1, len(self._classes))
        return len(self._names) + (n_values if self._n_reasons else 0)

    def check_kept(self, keep: Sequence[str]) -> None:
        """Refuse kept columns that have the names of these."""
        clashes = [repr(name) for name in keep if name in self._names]
        require(not clashes, f"The output has its own {listing(clashes)}; rename it to keep it.")

    def of(self, X: TableLike) -> dict[str, pa.Array]:
        """Give the columns for any number of rows, none included."""
        columns = self._classify(X) if self._classes else self._regress(X)
        return dict(zip(self._names, columns + self._reasons(X, columns[0]), strict=True))

    def _regress(self, X: TableLike) -> list[pa.Array]:
        columns = [self._model.predict(X) if X.shape[0] else []]
        if self._coverage is not None:
            columns += (
                [*self._model.predict_interval(X, self._coverage).T] if X.shape[0] else [[], []]
            )
        return [pa.array(column, pa.float64()) for column in columns]

    def _classify(self, X: TableLike) -> list[pa.Array]:
        labels = pa.array(self._classes)
        chances = self._model.predict_proba(X) if X.shape[0] else np.empty((0, len(labels)))
        chosen = chances.argmax(axis=1) if self._costs is None else cheapest(chances, self._costs)
        return [labels.take(chosen), *map(pa.array, chances.T)]

    def _reasons(self, X: TableLike, predicted: pa.Array) -> list[pa.Array]:
        rows, style = [], "+.2f" if self._classes else "+.4g"
        if self._n_reasons and len(predicted):
            chosen = None
            if self._classes:
                own = dict(zip(self._classes, self._schema.classes, strict=True))
                chosen = [own[label] for label in predicted.to_pylist()]
            rows = interplay.explain(self._model, X).reasons(self._n_reasons, chosen)
        return [
            pa.array([f"{row[rank][0]} ({row[rank][1]:{style}})" for row in rows], pa.string())
            for rank in range(self._n_reasons)
        ]
