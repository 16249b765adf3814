"""Lay a report out as one page, which loads nothing and runs no script."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from interplay import __version__
from interplay.evaluation.metrics import SCORE_FORMATS, format_score
from interplay.explanation import makeup
from interplay.explanation.effects import Effects
from interplay.explanation.plots.canvas import Drawing, as_address
from interplay.explanation.report.formats import header
from interplay.explanation.report.performance import Classified
from interplay.explanation.shapes import PairTable
from interplay.runtime.display import Field
from interplay.runtime.extras import import_extra
from interplay.runtime.tabular import Table
from interplay.runtime.text import printable, signed_format

if TYPE_CHECKING:
    from interplay.explanation.report.report import Report

_WIDE, _NARROW = (5.0, 3.4), (3.7, 2.8)  # Inches; on a phone, text in either stays legible.
_MOST_LISTED, _MOST_CURVES, _MOST_PAIRS = 200, 100, 12
# A pair is drawn if it has this share of all the tables' variance. In trials, pairs that a model
# had only from noise stayed under it.
_STRONG_PAIR = 0.005
_NOT_WORTH_SHOWING = ("n_jobs", "schema", "random_state")


def render(report: "Report", title: str) -> str:
    """Fill in the template."""
    jinja = import_extra("jinja2", "plot")
    environment = jinja.Environment(autoescape=True, finalize=_plain, trim_blocks=True)
    environment.filters["fields"] = _fields
    source = files(__package__).joinpath("page.html").read_text("utf-8")
    page: str = environment.from_string(source).render(
        title=title,
        report=report,
        most_listed=_MOST_LISTED,
        version=__version__,
        **_performance(report),
        **_workings(report),
        **_makeup(report),
    )
    return page


def _performance(report: "Report") -> dict[str, Any]:
    drawings: dict[str, Drawing] = {"Reliability": report.plot_reliability}
    if not isinstance(performance := report._performance, Classified):
        drawings["Residuals"] = report.plot_residuals
    else:
        if performance.is_positive.any() and not performance.is_positive.all():
            drawings["ROC"] = report.plot_roc
            drawings["Precision and recall"] = report.plot_precision_recall
            drawings["Lift"] = report.plot_lift
        drawings["Confusion matrix"] = report.plot_confusion
    return {
        "n_rows": len(report._rows),
        "scores": {SCORE_FORMATS[k][0]: format_score(k, v) for k, v in report.scores.items()},
        "quality": _pictures(drawings, _NARROW),
        "costs": report._costs,
        "segment_name": report._segments and report._segments.name,
    }


def _workings(report: "Report") -> dict[str, Any]:
    found = report.effects
    strengths: dict[str, Any] = {
        "Strongest columns": report.plot_columns,
        "Interactions": report.plot_interactions,
    }
    used = [name for name, curve in found.curves.items() if curve.strength]
    curves = {
        f"Effect of {name}": partial(report.plot_effect, name) for name in used[:_MOST_CURVES]
    }
    shares = _variance_shares(found)
    strong = [table for table, share in shares.items() if share >= _STRONG_PAIR][:_MOST_PAIRS]
    weak = [table for table in shares if table not in strong]
    return {
        "strengths": _pictures(strengths, _WIDE),
        "curves": _pictures(curves, _NARROW),
        "n_undrawn": len(report._view.schema.columns) - len(curves),
        "pairs": [(table.title, shares[table], _pair_pictures(table)) for table in strong],
        "weak_pairs": Table(
            {"weaker pair": [own.title for own in weak], "share": [shares[own] for own in weak]},
            {"share": ".2%"},
        ),
    }


def _variance_shares(found: Effects) -> dict[PairTable, float]:
    total = sum(shape.strength**2 for shape in (*found.curves.values(), *found.pairs.values()))
    return {table: table.strength**2 / (total or 1) for table in found.pairs.values()}


def _pair_pictures(table: PairTable) -> dict[str, str]:
    drawings: dict[str, Any] = {
        f"Joint effect of {table.title}": partial(table.plot, with_curves=True),
        f"Pair table of {table.title}": table.plot,
    }
    return _pictures(drawings, _WIDE)


def _makeup(report: "Report") -> dict[str, Any]:
    model, predictor = report._view.fitted.model, report._view.predictor
    parts, derived = makeup.describe_parts(predictor), makeup.derived_inputs(predictor)
    columns = predictor.schema.columns
    return {
        "kind": type(model).__name__,
        "settings": _chosen_settings(model),
        "guarantee": makeup.guarantee(getattr(model, "monotone", None), predictor.schema),
        "notes": predictor.notes,
        "classes": predictor.schema.classes,
        "parts": Table({"part": list(parts), "what it is": list(parts.values())}),
        "derived": Table(
            {"derived input": list(derived), "share of the splits": list(derived.values())},
            {"share of the splits": ".1%"},
        ),
        "terms": _terms(report),
        "has_only_terms": list(parts) == ["terms"],
        "columns": Table(
            {"column": [c.name for c in columns], "treatment": [c.describe() for c in columns]}
        ),
    }


def _chosen_settings(model: Any) -> str:
    return ", ".join(
        f"{name}={getattr(model, name)!r}"
        for name, own in inspect.signature(type(model)).parameters.items()
        if name not in _NOT_WORTH_SHOWING and repr(getattr(model, name)) != repr(own.default)
    )


def _terms(report: "Report") -> list[Field]:
    terms, classes = makeup.terms_of(report._view.predictor), report._view.schema.classes
    style = signed_format(weight for term in terms for weight in term.weights)
    lines = [(term.weights, f"{term.support:.1%}", str(term)) for term in terms]
    if not lines:
        return []
    if (intercept := getattr(report._view.fitted.model, "intercept_", None)) is not None:
        lines.insert(0, (intercept, "", "(intercept)"))
    weights, supports, texts = zip(*lines, strict=True)
    outputs = classes if len(classes) > 2 else ["weight"]
    return [
        *(Field(str(y), [format(own[k], style) for own in weights]) for k, y in enumerate(outputs)),
        Field("support", supports),
        Field("term", texts, is_number=False),
    ]


def _fields(table: Table, *hidden: str) -> list[Field]:
    return [replace(f, header=header(f.header)) for f in table.fields() if f.header not in hidden]


def _pictures(drawings: Mapping[str, Drawing], inches: tuple[float, float]) -> dict[str, str]:
    return {name: as_address(drawing, inches) for name, drawing in drawings.items()}


def _plain(value: object) -> object:
    """Spell out control characters in plain text; the template's own markup is a subclass."""
    return printable(value) if type(value) is str else value
