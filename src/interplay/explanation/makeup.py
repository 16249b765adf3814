"""What a model is made of, in the table's own names."""

from collections import Counter

from interplay.ande.parts import CountsPart
from interplay.base.part import Part
from interplay.base.predictor import Predictor
from interplay.combined.constraints import read_directions
from interplay.combined.parts.counts import BlendedCounts
from interplay.combined.parts.effects import Effects
from interplay.combined.parts.pairs import Pairs
from interplay.combined.parts.slopes import Slopes
from interplay.combined.parts.trees import Trees
from interplay.encoding.schema import Schema
from interplay.runtime.errors import listing
from interplay.spectral.model import Terms
from interplay.spectral.terms import Term


def describe_parts(predictor: Predictor) -> dict[str, str]:
    """Say in a line what each part is."""
    return {name: _describe(part, predictor.schema) for name, part in predictor.parts.items()}


def derived_inputs(predictor: Predictor) -> dict[str, float]:
    """Give each input made from the columns its share of all the trees' splits, largest first."""
    uses: Counter[str] = Counter()
    all_trees = [part for part in predictor.parts.values() if isinstance(part, Trees)]
    for trees in all_trees:
        for feature, derived in enumerate(trees.derived, len(trees.features)):
            uses[derived.text(predictor.schema)] += int((trees.splits == feature).sum())
    n_splits = sum(trees.splits.size for trees in all_trees)
    return {text: count / n_splits for text, count in uses.most_common() if count}


def guarantee(monotone: object, schema: Schema) -> str:
    """Say which way a monotone model may move, and for classes, whose probability that is."""
    directions = read_directions(monotone, schema)
    moves = [
        f"never {verb} with {listing(names, len(names))}"
        for sign, verb in ((1, "falls"), (-1, "rises"))
        if (names := [n for n, own in zip(schema.names, directions, strict=True) if own == sign])
    ]
    subject = f"probability of {schema.classes[-1]}" if schema.classes else "prediction"
    return f"The {subject} {', and '.join(moves)}." if moves else ""


def terms_of(predictor: Predictor) -> tuple[Term, ...]:
    """Give the searched terms."""
    part = predictor.parts.get("terms")
    return part.model.terms if isinstance(part, Terms) else ()


def _describe(part: Part, schema: Schema) -> str:
    match part:
        case Effects():
            return "a curve for each column"
        case Slopes():
            names = (schema.columns[index].name for index in part.columns)
            return f"a straight line in {listing(names, 3)}"
        case Pairs():
            return f"{_counted(len(part.tables), 'table')}, each of two columns"
        case Trees():
            return f"{_counted(len(part.splits), 'oblivious tree')} of depth {part.splits.shape[1]}"
        case Terms():
            return f"{_counted(len(part.model.terms), 'term')}, each a XOR, AND or OR of conditions"
        case BlendedCounts() | CountsPart():
            most = _counted(part.tally.structure.order + 1, "column")
            return f"how often each class met the values of up to {most}"
    raise TypeError(type(part))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
