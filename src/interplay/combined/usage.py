"""How much a predictor leans on each column, judged from its parts and from made-up rows."""

import numpy as np

from interplay.ande.extensions.information import rank_columns
from interplay.ande.parts import CountsPart
from interplay.base.made_up import draw_codes, with_cells, with_centres
from interplay.base.part import Part
from interplay.base.predictor import Predictor
from interplay.combined.parts.counts import BlendedCounts
from interplay.combined.parts.effects import Effects
from interplay.combined.parts.pairs import Pairs
from interplay.combined.parts.slopes import Slopes
from interplay.combined.parts.trees import Trees
from interplay.encoding.schema import Schema
from interplay.runtime.arrays import Floats, Integers
from interplay.spectral.model import Terms

_MOST_COLUMNS = 500
_FEWEST_ROWS, _MOST_ROWS = 50, 2000
_WORK = 1e9  # Rows scored, times what one costs: about a second.


def importances(predictor: Predictor, threads: int) -> Floats:
    """Give each column's share of the mean change in the scores when one cell is redrawn."""
    columns, rng = likely_columns(predictor)[:_MOST_COLUMNS], np.random.default_rng(0)
    affordable = _WORK / (scoring_cost(predictor) * (len(columns) + 1))
    n_rows, schema = int(np.clip(affordable, _FEWEST_ROWS, _MOST_ROWS)), predictor.schema
    rows, donors = (with_centres(predictor, draw_codes(predictor, n_rows, rng)) for _ in range(2))
    scores, sizes = predictor.summed_parts(rows, threads), np.zeros(len(schema.columns))
    for column in columns.tolist():
        changes = predictor.summed_parts(with_cells(schema, rows, donors, [column]), threads)
        changes -= scores
        if schema.classes:
            changes -= changes.mean(axis=1, keepdims=True)
        sizes[column] = np.abs(changes).mean()
    return sizes / (sizes.sum() or 1)


def likely_columns(predictor: Predictor) -> Integers:
    """List the columns that may matter, the likeliest first, without scoring any row."""
    sizes = np.zeros(len(predictor.schema.columns))
    in_terms: list[int] = []
    in_counts: list[int] = []
    for part in predictor.parts.values():
        if isinstance(part, Terms):
            in_terms += (column for term in part.model.terms for column in term.columns)
        elif isinstance(part, BlendedCounts | CountsPart):
            estimates = part.scorer.estimates
            in_counts += rank_columns(estimates.counts, estimates.n_codes).tolist()
        else:
            sizes += _rough_sizes(part, predictor.schema, predictor.shares)
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    return np.array(list(dict.fromkeys([*in_terms, *by_size, *in_counts])), int)


def scoring_cost(predictor: Predictor) -> float:
    """Guess how many numbers scoring adds up for one row."""
    cost = len(predictor.schema.columns)
    for part in predictor.parts.values():
        if isinstance(part, Trees):
            cost += len(part.splits) * part.values.shape[1]
        elif isinstance(part, BlendedCounts | CountsPart):
            structure = part.tally.structure
            cost += len(structure.top_sets) * structure.n_columns * len(predictor.schema.classes)
    return float(cost)


def _rough_sizes(part: Part, schema: Schema, shares: Floats) -> Floats:
    """Guess how far each column moves a part's scores."""
    sizes = np.zeros(len(schema.columns))
    if isinstance(part, Effects):
        sizes += np.add.reduceat(
            shares * np.abs(part.table).max(axis=1), schema.encoder.first_code[:-1]
        )
    elif isinstance(part, Slopes):
        sizes[part.columns] = np.abs(part.slopes) * (part.highs - part.lows) / 10
    elif isinstance(part, Pairs):
        np.add.at(sizes, part.levels.columns, np.repeat([np.abs(t).mean() for t in part.tables], 2))
    elif isinstance(part, Trees):
        by_split = np.repeat(np.abs(part.values).mean(axis=(1, 2)), part.splits.shape[1])
        by_feature = np.bincount(part.splits.ravel(), by_split, len(part.is_ordered))
        sources = [*part.features.columns.tolist(), *(list(f.columns) for f in part.derived)]
        for columns, size in zip(sources, by_feature / part.splits.shape[1], strict=True):
            sizes[columns] += size
    return sizes
