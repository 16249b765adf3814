"""A fitted additive model of terms: plain data, with no training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from interplay.encoding.conditions import BooleanInputs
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

    def holds(self, inputs: BooleanInputs) -> Booleans:
        """Say where each term holds, as (terms, rows)."""
        used = {index: inputs.flags(index) for index in {i for t in self.terms for i in t.inputs}}
        holds = np.ones((len(self.terms), inputs.n_rows), bool)
        for term, row in zip(self.terms, holds, strict=True):
            conditions = [~used[i] if i in term.negated else used[i] for i in term.inputs]
            row[:] = combine(term.basis, np.array(conditions, bool).reshape(-1, len(row)), row)
        return holds

    def decision(self, inputs: BooleanInputs, threads: int = 1) -> Floats:
        """Give the (rows, outputs) scores; add the offset, if the model was boosted on one."""
        weights, scores = self.weights, np.empty((inputs.n_rows, len(self.intercept)))
        blocks = spans(inputs.n_rows, _BLOCK_CELLS // max(64, len(self.terms)))

        def score(rows: slice) -> None:
            holds = self.holds(inputs.take(rows) if len(blocks) > 1 else inputs)
            scores[rows] = self.intercept + (weights.T @ holds.astype(np.float64)).T

        run_tasks(score, blocks, threads)
        return scores

    def staged_decisions(self, inputs: BooleanInputs) -> Iterator[Floats]:
        """Give the scores as each term joins; a model without terms has one stage."""
        scores = np.tile(self.intercept + self.stand_ins @ self.weights, (inputs.n_rows, 1))
        if not self.terms:
            yield scores
        for holds, stand_in, weights in zip(
            self.holds(inputs), self.stand_ins, self.weights, strict=True
        ):
            scores = scores + np.outer(holds - stand_in, weights)
            yield scores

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

    def check_against(self, n_inputs: int, n_columns: int, n_outputs: int) -> None:
        """Refuse a model that does not fit the inputs and classes stored beside it."""
        require(len(self.intercept) == n_outputs, "The model's outputs do not fit its classes.")
        for term in self.terms:
            require(
                all(0 <= index < n_inputs for index in term.inputs)
                and all(0 <= index < n_columns for index in term.columns),
                "A term uses an input that the model does not have.",
            )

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
