"""A fitted additive model of terms: plain data, with no training rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import ClassVar, Self

import numpy as np

from interplay.encoding.conditions import Conditions
from interplay.encoding.recoding import Recoding
from interplay.encoding.rows import Rows
from interplay.encoding.schema import Schema
from interplay.formulas.cells import Cells
from interplay.formulas.functions import table_sum
from interplay.formulas.vectors import Vector, constant
from interplay.losses import n_outputs
from interplay.runtime.arrays import Booleans, Floats
from interplay.runtime.errors import require
from interplay.runtime.text import signed_format
from interplay.runtime.threads import run_tasks, spans
from interplay.spectral.terms import BASES, Term, combine

_BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class TermModel:
    """Scores are the intercept plus the `weights` of every term that holds.

    There is one output for a number or for two classes (the log-odds of the second), and
    otherwise one for each class. `stand_ins` has, for each term, the value between 0 and 1 that
    takes its place in the stages before it joins.
    """

    terms: tuple[Term, ...]
    intercept: Floats
    stand_ins: Floats

    @property
    def weights(self) -> Floats:
        """The (terms, outputs) weights."""
        return np.array([term.weights for term in self.terms]).reshape(-1, len(self.intercept))

    @property
    def inputs(self) -> list[int]:
        """The Boolean inputs that some term uses, in order."""
        return sorted({index for term in self.terms for index in term.inputs})

    def check(self) -> None:
        """Refuse a model that no fit could have produced."""
        require(
            self.intercept.ndim == 1
            and self.intercept.size
            and self.stand_ins.shape == (len(self.terms),)
            and all(len(term.weights) == self.intercept.size for term in self.terms)
            and all(np.isfinite(a).all() for a in (self.intercept, self.stand_ins, self.weights)),
            "The terms' weights do not fit the intercept.",
        )
        require(all(term.basis in BASES for term in self.terms), "A term has an unknown basis.")

    def table(self, outputs: Sequence[str] = ("weight",)) -> str:
        """Lay out each term's weights and support, under these names for the outputs."""
        lines = [[*outputs, "support", "term"]]
        style = signed_format(weight for term in self.terms for weight in term.weights)
        lines.append([*(format(weight, style) for weight in self.intercept), "", "(intercept)"])
        for term in self.terms:
            weights = (format(weight, style) for weight in term.weights)
            lines.append([*weights, f"{term.support:.1%}", str(term)])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)][:-1]
        return "\n".join("  ".join([*map(str.rjust, line, widths), line[-1]]) for line in lines)


@dataclass(frozen=True, eq=False)
class Terms:
    """A term model as a part of a predictor, whose scores are `scale` times the model's.

    `flags` has a feature of 0 and 1 for each of the model's `inputs`.
    """

    model: TermModel
    flags: Recoding
    scale: float = 1.0
    reads_numbers: ClassVar[bool] = False

    @classmethod
    def of(
        cls, model: TermModel, conditions: Conditions, schema: Schema, scale: float = 1.0
    ) -> Self:
        """Tabulate the conditions that a model uses."""
        tables = (
            (int(conditions.columns[index]), conditions.truth_table(schema, index))
            for index in model.inputs
        )
        return cls(model, Recoding.of(tables), scale)

    @cached_property
    def features(self) -> Mapping[int, int]:
        """For each input in use, its feature in `flags`."""
        return {index: feature for feature, index in enumerate(self.model.inputs)}

    def literals(self, term: Term) -> Iterator[tuple[int, Booleans]]:
        """Give each condition of a term as its column, and whether each code meets it."""
        for index in term.inputs:
            feature = self.features[index]
            meets = self.flags.table_of(feature) != (index in term.negated)
            yield int(self.flags.columns[feature]), meets

    def holds(self, rows: Rows) -> Booleans:
        """Say where each term holds, as (terms, rows)."""
        flags = self.flags.apply(rows.codes).view(bool)
        holds = np.ones((len(self.model.terms), len(rows)), bool)
        for term, row in zip(self.model.terms, holds, strict=True):
            met = [flags[self.features[i]] ^ (i in term.negated) for i in term.inputs]
            row[:] = combine(term.basis, np.array(met, bool).reshape(-1, len(row)), row)
        return holds

    def scores(self, rows: Rows, schema: Schema, threads: int) -> Floats:
        """Give the (rows, outputs) scores."""
        intercept, weights = self.model.intercept, self.model.weights
        scores = np.empty((len(rows), len(intercept)))
        blocks = spans(len(rows), _BLOCK_CELLS // max(64, len(weights)))

        def score(block: slice) -> None:
            holds = self.holds(rows.take(block) if len(blocks) > 1 else rows)
            scores[block] = self.scale * (intercept + (weights.T @ holds.astype(np.float64)).T)

        run_tasks(score, blocks, threads)
        return scores

    def scaled(self, weights: Floats) -> Self:
        """Multiply the terms' own weights, and the intercept, by one number."""
        factor, model = weights.item(), self.model
        terms = tuple(
            replace(
                term,
                coefficient=term.coefficient * factor,
                weights=tuple(w * factor for w in term.weights),
            )
            for term in model.terms
        )
        return replace(self, model=replace(model, terms=terms, intercept=model.intercept * factor))

    def staged_scores(self, rows: Rows) -> Iterator[Floats]:
        """Give the scores as each term joins; without terms there is one stage."""
        model = self.model
        scores = np.tile(model.intercept + model.stand_ins @ model.weights, (len(rows), 1))
        if not model.terms:
            yield self.scale * scores
        for holds, stand_in, weights in zip(
            self.holds(rows), model.stand_ins, model.weights, strict=True
        ):
            scores = scores + np.outer(holds - stand_in, weights)
            yield self.scale * scores

    def formula(self, cells: Cells) -> Vector:
        """Give one row's scores as a formula, in which a term goes by how many conditions hold."""
        intercept, terms = constant(self.scale * self.model.intercept), self.model.terms
        if not len(self.flags):
            always = [_holds_by_count(term)[0] for term in terms]
            return intercept + constant(self.scale * self.model.weights[always].sum(axis=0))
        literals = [list(self.literals(term)) for term in terms]
        conditions = cells.recoded(Recoding.of(chain.from_iterable(literals)))
        orders = np.array([term.order for term in terms])
        is_own = np.arange(orders.max()) < orders[:, None]
        places = (np.cumsum(is_own).reshape(is_own.shape) - 1).clip(0)
        tables = [self.scale * np.outer(_holds_by_count(term), term.weights) for term in terms]
        return intercept + table_sum(tables, conditions, places, is_own)

    def check_against(self, schema: Schema) -> None:
        """Refuse terms that do not fit the columns and classes."""
        self.flags.check_against(schema)
        require(
            len(self.model.intercept) == n_outputs(len(schema.classes)) and np.isfinite(self.scale),
            "The model's outputs do not fit its classes.",
        )
        require(
            len(self.flags) == len(self.features)
            and (self.flags.table <= 1).all()
            and all(0 <= j < len(schema.columns) for t in self.model.terms for j in t.columns),
            "A term uses an input that the model does not have.",
        )


def _holds_by_count(term: Term) -> Booleans:
    """Say whether a term holds when 0, 1, 2, ... of its conditions do."""
    met = np.arange(term.order)[:, None] < np.arange(term.order + 1)
    return combine(term.basis, met, np.ones(term.order + 1, bool))
