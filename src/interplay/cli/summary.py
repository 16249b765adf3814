"""A fitted model in words, for ``fit`` and ``show``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from interplay.base.predictor import Predictor
from interplay.cli.terminal import say, say_json, say_table
from interplay.explanation.makeup import derived_inputs, describe_parts, guarantee
from interplay.runtime.errors import listing
from interplay.runtime.text import signed_format
from interplay.spectral.model import Terms
from interplay.storage.model_file import Contents

if TYPE_CHECKING:
    from interplay.explanation.strengths import Strengths

# What there is to say, in the form that --json prints.
Summary: TypeAlias = dict[str, Any]

_NOT_WORTH_SHOWING = ("categorical", "n_jobs", "schema")
_MOST_WEIGHTS = 6


def summarise(contents: Contents) -> Summary:
    """Gather the settings, the target, the treatment of each column, and the terms."""
    predictor: Predictor = contents.state["predictor_"]
    schema, part = predictor.schema, predictor.parts.get("terms")
    settings = {k: v for k, v in contents.settings.items() if k not in _NOT_WORTH_SHOWING}
    chosen = (f"{k}={v!r}" for k, v in settings.items() if k == "n" or k in contents.chosen)
    model = part.model if isinstance(part, Terms) else None
    return {
        "model": contents.kind,
        "call": f"{contents.kind}({', '.join(chosen)})",
        "settings": settings,
        "target": contents.recipe.target if contents.recipe else None,
        "classes": list(schema.classes) or None,
        "guarantee": guarantee(settings.get("monotone"), schema),
        "left_out": list(schema.left_out),
        "kept_rows": contents.n_kept_rows,
        "rows_seen": dict(predictor.rows_seen or {}),
        "columns": [{"name": c.name, "treatment": c.describe()} for c in schema.columns],
        "parts": describe_parts(predictor),
        "derived_inputs": derived_inputs(predictor),
        "notes": list(predictor.notes),
        "intercept": model.intercept.tolist() if model and len(predictor.parts) == 1 else None,
        "terms": [
            {"term": str(term), "weights": list(term.weights), "support": term.support}
            for term in (model.terms if model else ())
        ],
    }


def with_strengths(summary: Summary, found: "Strengths") -> Summary:
    """Put the strongest columns first, and add the pairs that interact."""
    columns = [c | {"strength": found.columns.get(c["name"], 0.0)} for c in summary["columns"]]
    return summary | {
        "columns": sorted(columns, key=lambda column: -column["strength"]),
        "interactions": [{"columns": pair, "strength": size} for pair, size in found.pairs.items()],
    }


def print_summary(summary: Summary, as_json: bool, most_lines: int | None) -> None:
    """Print a headline, and then tables of at most this many lines each."""
    if as_json:
        say_json(summary)
        return
    classes = summary["classes"]
    outcome = "a number" if classes is None else f"{len(classes):,} classes: {listing(classes, 8)}"
    target = "" if summary["target"] is None else f"{summary['target']!r}, "
    say(f"{summary['call']} predicts {target}{outcome}")
    if summary["guarantee"]:
        say(summary["guarantee"])
    if summary["kept_rows"]:
        say(f"It holds {summary['kept_rows']:,} training rows; `interplay strip` saves it without.")
    if summary["rows_seen"]:
        say(f"Rows learned from: {_describe_rows(summary['rows_seen'])}")
    if summary["left_out"]:
        say(f"Left out as identifiers: {listing(summary['left_out'], 8)}")
    columns = [[column["name"], column["treatment"]] for column in summary["columns"]]
    if "interactions" in summary:
        _print_strengths(summary, columns, most_lines)
        _print_makeup(summary, most_lines)
    else:
        _print_table(["column", "treatment"], columns, 0, most_lines)
    _print_terms(summary, classes or (), most_lines)
    if summary["terms"] and not summary["intercept"]:
        say("These terms add only what the rest of the model missed.")


def _describe_rows(seen: dict[str, int]) -> str:
    counts = sorted(set(seen.values()), reverse=True)
    if len(counts) == 1:
        return f"{counts[0]:,}"
    parts = ([name for name in seen if seen[name] == count] for count in counts)
    return "; ".join(f"{n:,} ({', '.join(own)})" for n, own in zip(counts, parts, strict=True))


def _print_strengths(summary: Summary, columns: list[list[str]], most_lines: int | None) -> None:
    style = ".2f" if summary["classes"] else ".3g"
    sizes = [format(column["strength"], style) for column in summary["columns"]]
    rows = [[size, *row] for size, row in zip(sizes, columns, strict=True)]
    _print_table(["strength", "column", "treatment"], rows, 1, most_lines)
    pairs = [
        [format(pair["strength"], style), " and ".join(pair["columns"])]
        for pair in summary["interactions"][: most_lines and most_lines // 3]
    ]
    _print_table(["strength", "interaction"], pairs, 1, None)
    unit = "log-odds" if summary["classes"] else "prediction"
    say(f"A strength is the mean change in the {unit} when cells come from another row.")


def _print_makeup(summary: Summary, most_lines: int | None) -> None:
    _print_table(["part", "what it is"], list(map(list, summary["parts"].items())), 0, None)
    if derived := summary["derived_inputs"]:
        say(f"The trees also split on {listing(derived, 4 if most_lines else len(derived))}.")
    for note in summary["notes"]:
        say(f"Noted in fitting: {note}")


def _print_terms(summary: Summary, classes: Sequence[object], most_lines: int | None) -> None:
    heads = list(map(str, classes)) if len(classes) > 2 else ["weight"]
    if len(classes) == 2:
        heads = [f"log-odds of {classes[1]}"]
    terms = summary["terms"]
    style = signed_format(weight for term in terms for weight in term["weights"])
    if summary["intercept"]:
        terms = [{"term": "(intercept)", "weights": summary["intercept"], "support": 1}, *terms]
    weights = [[format(weight, style) for weight in term["weights"]] for term in terms]
    if len(heads) > _MOST_WEIGHTS:
        largest = [
            max(zip(t["weights"], heads, strict=True), key=lambda p: abs(p[0])) for t in terms
        ]
        heads, weights = ["largest weight"], [[f"{name} {size:{style}}"] for size, name in largest]
    rows = [[*own, f"{t['support']:.1%}", t["term"]] for own, t in zip(weights, terms, strict=True)]
    _print_table([*heads, "support", "term"], rows, len(heads) + 1, most_lines)


def _print_table(
    header: list[str], rows: list[list[str]], n_numbers: int, most: int | None
) -> None:
    if rows:
        say()
        say_table(header, rows[:most], right=header[:n_numbers])
    if rest := len(rows) - len(rows[:most]):
        say(f"... and {rest:,} more, which `interplay show --all` lists")
