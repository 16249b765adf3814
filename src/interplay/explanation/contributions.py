"""`explain`: what each column adds to each prediction."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from interplay.encoding.columns import NumericColumn
from interplay.encoding.frame import Frame
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.explanation.scales import Scale
from interplay.explanation.views import View, view_of
from interplay.runtime.arrays import Array, Floats, Integers, TableLike
from interplay.runtime.budgets import format_size
from interplay.runtime.errors import InputError, check_integer, require
from interplay.runtime.extras import import_extra
from interplay.runtime.progress import Progress
from interplay.runtime.seeds import read_seed
from interplay.runtime.tabular import Table, Tabular
from interplay.runtime.threads import spans

BLOCK_VALUES = 2**22
_MAX_VALUES = 2**29


@dataclass(frozen=True, eq=False)
class Explanation(Tabular):
    """Contributions that add up to the predictions.

    ``softmax(base_values + values.sum(axis=1))`` is `predict_proba`. For a regressor there is no
    class axis, and the sum is `predict`.

    Attributes
    ----------
    values : array of (rows, columns, classes)
        Shapley values on the log scale, centred over the classes. With two classes, a column adds
        twice ``values[..., 1]`` to the log-odds of the second.
    base_values : array of (rows, classes)
        The scores with no column known.
    exact : bool
        Whether these are exact Shapley values. If not, part of each is a sampled estimate.
    """

    values: Floats = field(repr=False)
    base_values: Floats = field(repr=False)
    exact: bool
    _schema: Schema = field(repr=False)
    _codes: Array = field(repr=False)
    _frame: Frame | None = field(default=None, repr=False)
    _worded: Schema | None = field(default=None, repr=False)

    @property
    def feature_names(self) -> list[str]:
        """The column names."""
        return list(self._schema.names)

    def reasons(self, k: int = 3, classes: Any = None) -> list[list[tuple[str, float]]]:
        """Give each row's `k` strongest reasons, as a cell in words and its contribution.

        A contribution is in log-odds of the row's most probable class, or of its label in
        `classes`, against the others; the most favourable come first. For a regressor it is in
        the target's units, and the largest in size come first.
        """
        check_integer("k", k, 1)
        support = self._support(classes)
        merit = support if self._schema.classes else np.abs(support)
        is_idle = np.abs(support) < 1e-12  # Such a column is no reason, even in a thin field.
        best = np.lexsort((-merit, is_idle))[:, :k]
        worded, rows = self._worded or self._schema, np.arange(len(best))[:, None]
        places = self._schema.encoder.first_code[best] + self._codes[rows, best]
        codes = self._schema.codes_in(worded)[places]
        picked = best.tolist(), codes.tolist(), support[rows, best].tolist()
        return [
            [(worded.columns[j].statement(c), size) for j, c, size in zip(*row, strict=True)]
            for row in zip(*picked, strict=True)
        ]

    def to_frame(self, *, positive: Any = None) -> Any:
        """Give the contributions as a pandas frame, with a column for each of the model's.

        For two classes they are log-odds, of the second unless `positive` names the first. For
        more, there is a line for each row and class, unless `positive` picks one.
        """
        pandas, scale = import_extra("pandas", "pandas"), self._scale(positive)
        values = scale(self._by_output)
        if not scale.classes:
            return pandas.DataFrame(values, columns=self.feature_names)
        lines = [range(len(values)), scale.classes]
        return pandas.DataFrame(
            values.transpose(0, 2, 1).reshape(-1, values.shape[1]),
            index=pandas.MultiIndex.from_product(lines, names=["row", "class"]),
            columns=self.feature_names,
        )

    def to_shap(self, *, positive: Any = None) -> Any:
        """Give a `shap.Explanation`, for shap's plots. Categories are shown by their labels.

        Name one of two classes as `positive` for the usual single value a cell, in log-odds of
        that class. Otherwise a classifier's values have a last axis of classes, as `values` has.
        """
        values, base, outputs = self.values, self.base_values, self._schema.classes
        if positive is not None:
            scale = self._scale(positive)
            values, base, outputs = scale(values), scale(base), ()
        try:
            import shap
        except ImportError:
            raise InputError("This needs shap: pip install shap") from None
        columns = self._schema.columns
        data = np.where(self._codes == self._schema.encoder.n_values, np.nan, self._codes)
        shown = np.empty(data.shape, object)
        for index, column in enumerate(columns):
            if self._frame and isinstance(column, NumericColumn) and column.unit == "number":
                shown[:, index] = data[:, index] = self._schema.numbers(self._frame, index)
            else:
                shown[:, index] = [_no_formula(column.label(c)) for c in self._codes[:, index]]
        return shap.Explanation(
            values,
            base,
            data=data,
            display_data=shown,
            feature_names=list(map(_no_formula, self.feature_names)),
            output_names=[str(label) for label in outputs] or None,
        )

    @property
    def _by_output(self) -> Floats:
        return self.values.reshape(*self.values.shape[:2], -1)

    def _scale(self, positive: Any = None) -> Scale:
        return Scale.of(self._schema.classes, "identity", positive)

    def _table(self) -> Table:
        """List one row's reasons, or each column's mean size over several rows."""
        if len(self.values) == 1:
            cells, sizes = zip(*self.reasons(len(self.feature_names))[0], strict=True)
            unit = "log-odds of the likeliest class" if self._schema.classes else "target's units"
            return Table({"cell": cells, "contribution": sizes}, notes=[f"In the {unit}."])
        scale = self._scale()
        means = np.abs(self._by_output @ scale.matrix).mean(axis=(0, 2))
        order = np.argsort(-means, kind="stable")
        return Table(
            {"column": [self._schema.columns[j].name for j in order], "mean size": means[order]},
            notes=[f"Contributions to the {scale.name}, over {len(self.values):,} rows."],
        )

    def _support(self, classes: Any) -> Floats:
        if not self._schema.classes:
            return self.values
        scores = self.base_values + self.values.sum(axis=1)
        chosen = scores.argmax(axis=1)
        if classes is not None:
            position = {label: y for y, label in enumerate(self._schema.classes)}
            is_one_each = np.shape(classes) in ((), chosen.shape)
            require(is_one_each, "classes must be one label, or one for each row.")
            labels = np.broadcast_to(np.asarray(classes), chosen.shape).tolist()
            require(position.keys() >= set(labels), "classes holds a label that the model lacks.")
            chosen = np.array([position[label] for label in labels])
        return np.asarray(np.einsum("rjy,ry->rj", self.values, contrast(scores, chosen)))


def _no_formula(text: str) -> str:
    """Keep matplotlib from reading text between two dollar signs as mathematics."""
    return text.replace("$", r"\$")


def contrast(scores: Floats, chosen: Integers) -> Floats:
    """Give the (rows, classes) slope of the log-odds of each row's chosen class, by score."""
    if scores.shape[1] == 1:
        return np.ones_like(scores)
    is_chosen = chosen[:, None] == np.arange(scores.shape[1])
    return np.asarray(is_chosen - softmax(np.where(is_chosen, -np.inf, scores), axis=1))


def explain(
    model: Any, X: TableLike, *, permutations: int = 8, random_state: Any = 0
) -> Explanation:
    """Share each prediction out among the columns, as Shapley values.

    They are exact for spectral models, for naive Bayes, and for any model of at most 8 columns.
    Otherwise the part that comes from counts is sampled; the values still add up exactly.

    Parameters
    ----------
    model : a fitted default, AnDE, TAN or spectral model
        Or a pipeline that ends in one, whose earlier steps then give the columns.
    X : table
    permutations : int
        The orders of the columns to sample. Time grows in proportion; error falls with the root.
    random_state : int, RandomState or None
        Seeds those orders. Every row gets the same ones, so its values do not depend on the rest.

    Examples
    --------
    >>> from interplay import AnDEClassifier
    >>> X = [["sun", "calm"], ["sun", "wind"], ["rain", "calm"], ["rain", "wind"]] * 5
    >>> model = AnDEClassifier().fit(X, ["go", "go", "stay", "stay"] * 5)
    >>> [(cell, round(size, 1)) for cell, size in explain(model, X[:1]).reasons(1)[0]]
    [('x0 = sun', 3.3)]
    """
    check_integer("permutations", permutations, 1)
    view = view_of(model)
    frame = view.fitted.frame(X)
    found = explain_rows(view, view.encode(frame), permutations, read_seed(random_state))
    return replace(found, _frame=frame, _worded=view.worded())


def explain_rows(view: View, rows: Rows, permutations: int = 8, seed: int = 0) -> Explanation:
    """Do as `explain`, for rows that are already encoded."""
    schema = view.schema
    shape = len(rows), len(schema.columns), len(schema.classes) or 1
    per_row = shape[1] * shape[2]
    require(
        len(rows) * per_row <= max(_MAX_VALUES, per_row),
        f"The values for {len(rows):,} rows would take {format_size(8 * len(rows) * per_row)}. "
        f"Explain at most {max(1, _MAX_VALUES // per_row):,} rows at a time.",
    )
    values, base = np.zeros(shape), np.empty(shape[::2])
    with Progress("explaining", len(rows)) as progress:
        for block in spans(len(rows), min(BLOCK_VALUES // per_row + 1, 10_000)):
            base[block] = view.add_values(rows.take(block), values[block], permutations, seed)
            progress.advance(block.stop - block.start)
    if schema.classes:
        values -= values.mean(axis=2, keepdims=True)
        base -= base.mean(axis=1, keepdims=True)
    else:
        values, base = values[:, :, 0], base[:, 0]
    return Explanation(values, base, view.is_exact, schema, rows.codes.dense().T)
