"""``interplay search``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from interplay.cli import options
from interplay.cli.terminal import note, say, say_json, say_table
from interplay.runtime.errors import check_integer, listing, require
from interplay.tables.names import name_key
from interplay.tables.options import ReadOptions

if TYPE_CHECKING:
    from interplay.runtime.arrays import Floats
    from interplay.spectral.search.coefficients import SearchResult
    from interplay.spectral.terms import Term
    from interplay.tables.labelled import LabelledRows
    from interplay.transformers.binarizer import Binarizer

_Method = Literal[
    "auto", "best_first", "branch_and_bound", "beam", "transform", "enumerate", "decode"
]
_MOST_CLASSES = 20
_CAVEAT = "a p-value tests any association; to test for interaction, use `interplay interactions`"


@dataclass(frozen=True)
class _Target:
    """A number, or a class as +1 and the rest as -1."""

    name: str
    y: "Floats"
    is_class: bool = True


@options.reads_tables
def search(
    data: options.Data,
    target: options.Target,
    reading: ReadOptions,
    basis: Annotated[Literal["xor", "and", "or"], Option(help="The kind of term.")] = "xor",
    top: Annotated[
        int | None, Option(metavar="K", help="How many terms to give. [default: 1]")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Give the terms whose magnitude exceeds this.")
    ] = None,
    min_order: Annotated[int, Option(metavar="K", help="The fewest inputs in a term.")] = 1,
    max_order: Annotated[int | None, Option(metavar="K", help="The most inputs in a term.")] = None,
    permutations: Annotated[
        int, Option(metavar="N", help="Shuffles, for family-wise p-values of any association.")
    ] = 0,
    time_limit: Annotated[float | None, Option(metavar="S", help="Seconds for searching.")] = None,
    method: Annotated[_Method, Option(help="How to search.")] = "auto",
    thresholds: Annotated[
        int, Option(metavar="K", help="Inputs for each numeric column, cut at quantiles.")
    ] = 1,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="Search for this class against the rest.")
    ] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    weight: options.Weight = None,
    max_memory: Annotated[str, Option(metavar="SIZE", help="Memory for the search.")] = "2GiB",
    seed: Annotated[int, Option(metavar="N", help="Seeds decoding and the shuffles.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Find the XOR, AND or OR terms that correlate best with a target, and say if that is proven.

    A coefficient is the mean of the centred target times the term, which is -1 where it holds and
    +1 elsewhere. A class counts as +1 and the rest as -1; of three or more, each has its turn.
    "If true" and "if false" give the target's mean, or the class's share, on either side.

    A p-value tests any association: one column's own effect makes many terms significant. To ask
    whether columns interact, use `interplay interactions`.
    """
    from interplay.cli.inputs import read_examples
    from interplay.runtime.budgets import Deadline
    from interplay.spectral.search.coefficients import find_coefficients

    check_integer("--thresholds", thresholds, 1)
    Deadline.after(time_limit)
    examples = read_examples(
        data,
        target,
        reading,
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        weight=weight,
    )
    declared = set(map(name_key, numeric or ()))
    examples = _without_identifiers(examples, categorical or ())
    targets = _targets(examples, target, positive, is_numeric=name_key(target) in declared)
    binarizer, inputs = _binarise(examples, thresholds, declared)
    note(f"Searching {inputs.shape[1]:,} Boolean inputs from {examples.X.num_columns:,} columns.")
    reports = []
    for goal in targets:
        result = find_coefficients(
            inputs, goal.y, basis=basis, top=top, threshold=threshold, center=True,
            min_order=min_order, max_order=max_order, method=method, sample_weight=examples.weights,
            permutations=permutations, time_limit=time_limit and time_limit / len(targets),
            max_memory=max_memory, n_jobs=-1, random_state=seed,
        )  # fmt: skip
        terms = [_describe(term, binarizer) | _means(term, goal, examples) for term in result.terms]
        reports.append(_report(goal.name, result, terms, max_order))
        if not as_json:
            _print_report(reports[-1], goal, is_first=len(reports) == 1)
    if as_json:
        say_json({"basis": basis, "inputs": inputs.shape[1], "searches": reports})


def _without_identifiers(examples: "LabelledRows", kept: Sequence[str]) -> "LabelledRows":
    """Leave them out, since a long enough XOR of row names fits any target."""
    from interplay.encoding.dependence.units import Units
    from interplay.encoding.frame import read_frame
    from interplay.encoding.identifiers import text_identifiers

    found = text_identifiers(read_frame(examples.X), Units.apart(len(examples)))
    names = [examples.X.column_names[j] for j in found]
    if names := [name for name in names if name_key(name) not in map(name_key, kept)]:
        require(len(names) < examples.X.num_columns, "Every input looks like an identifier.")
        note(f"note: Left out {listing(map(repr, names))}: like an identifier. See --categorical.")
    return replace(examples, X=examples.X.drop_columns(names))


def _targets(
    examples: "LabelledRows", name: str, positive: str | None, is_numeric: bool
) -> list[_Target]:
    """Give the number, or else each class to set against the rest."""
    import numpy as np

    from interplay.encoding.targets import is_quantity

    y = examples.y
    is_number = y.dtype.kind in "iuf"
    if positive is None and (is_numeric or is_quantity(y)):
        return [_Target(name, y.astype(np.float64), is_class=False)]
    labels = {
        f"{label:.15g}" if is_number else str(label): label for label in np.unique(y).tolist()
    }
    if positive is not None:
        positive = positive.capitalize() if y.dtype == bool else positive
        require(
            positive in labels,
            f"--positive must be one of {listing(labels, 10)}; got {positive!r}.",
        )
        labels = {positive: labels[positive]}
    require(
        len(labels) <= _MOST_CLASSES,
        f"Column {name!r} has {len(labels):,} classes. Name one with --positive.",
    )
    searched = list(labels.items())[len(labels) == 2 :]
    return [_Target(f"{name} = {text}", 2.0 * (y == label) - 1) for text, label in searched]


def _binarise(
    examples: "LabelledRows", thresholds: int, numeric: set[str]
) -> tuple["Binarizer", Any]:
    """Cut at quantiles: cuts chosen by the target would make the p-values too small."""
    from interplay.transformers.binarizer import Binarizer

    binned: dict[str | int, bool] = {
        name: False for name in examples.X.column_names if name_key(name) in numeric
    }
    binarizer = Binarizer(max_thresholds=thresholds, categorical=binned)
    inputs = binarizer.fit(examples.X, sample_weight=examples.weights)._inputs(examples.X)
    require(
        inputs.n_inputs, "Every column but the target is constant, so there is nothing to search."
    )
    return binarizer, inputs.matrix()


def _report(
    target: str, result: "SearchResult", terms: list[dict[str, Any]], max_order: int | None
) -> dict[str, Any]:
    limit = f" up to order {max_order}" if max_order and result.optimal else ""
    has_p_values = any(term["p_value"] is not None for term in terms)
    return {
        "target": target,
        "terms": terms,
        "optimal": result.optimal,
        "upper_bound": result.upper_bound,
        "verdict": result.verdict + limit,
    } | ({"note": _CAVEAT} if has_p_values else {})


def _describe(term: "Term", binarizer: "Binarizer") -> dict[str, Any]:
    schema, conditions = binarizer.schema_, binarizer.conditions_
    texts = tuple(conditions.text(schema, index) for index in term.inputs)
    return {
        "term": str(replace(term, conditions=texts)),
        "columns": [schema.names[c] for c in sorted(set(conditions.columns[list(term.inputs)]))],
        "coefficient": term.coefficient,
        "support": term.support,
        "p_value": term.p_value,
    }


def _means(term: "Term", target: _Target, examples: "LabelledRows") -> dict[str, float | None]:
    """Give the target's mean where the term holds and where it does not, from its coefficient."""
    import numpy as np

    mean, excess = np.average(target.y, weights=examples.weights), -term.coefficient / 2
    if target.is_class:
        mean, excess = (mean + 1) / 2, excess / 2
    sides = {"if_true": (excess, term.support), "if_false": (-excess, 1 - term.support)}
    return {
        side: float(mean + total / share) if share > 1e-12 else None
        for side, (total, share) in sides.items()
    }


def _print_report(report: dict[str, Any], target: _Target, is_first: bool) -> None:
    if not is_first:
        say()
    say(f"target: {report['target']}" + (f" ({report['note']})" if "note" in report else ""))
    means = dict.fromkeys(("if_true", "if_false"), "z.1%" if target.is_class else ".4g")
    formats = {"coefficient": "+.4g", "support": ".1%", **means, "p_value": ".3g", "term": ""}
    if terms := report["terms"]:
        shown = [key for key in formats if any(term[key] is not None for term in terms)]
        rows = [["-" if t[k] is None else format(t[k], formats[k]) for k in shown] for t in terms]
        header = [key.replace("p_", "p-").replace("_", " ") for key in shown]
        say_table(header, rows, right=header[:-1])
    say(report["verdict"] if terms or not report["optimal"] else "proven: no term qualifies")
