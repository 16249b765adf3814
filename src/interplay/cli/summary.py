"""A fitted model in words, for ``fit`` and ``show``."""

from typing import Any

from sklearn.base import is_classifier

from interplay.cli.terminal import say, say_json, say_table
from interplay.runtime.errors import listing
from interplay.storage.model_file import StoredModel

_NOT_WORTH_SHOWING = ("categorical", "n_jobs", "schema")


def summarise(model: StoredModel) -> dict[str, Any]:
    """Gather what there is to say, in the form that --json prints."""
    estimator, schema = model.estimator, model.estimator.schema_
    settings = estimator.get_params(deep=False)
    return {
        "model": type(estimator).__name__,
        "settings": {k: v for k, v in settings.items() if k not in _NOT_WORTH_SHOWING},
        "target": model.recipe.target if model.recipe else None,
        "classes": list(schema.classes) if is_classifier(estimator) else None,
        "columns": [{"name": c.name, "treatment": c.describe()} for c in schema.columns],
        "terms": [
            {"term": str(term), "coefficient": term.coefficient}
            for term in getattr(estimator, "terms_", ())
        ],
    }


def print_summary(model: StoredModel, as_json: bool, most_columns: int | None = None) -> None:
    """Print the model, its target, the treatment of each column, and its terms if it has any."""
    summary = summarise(model)
    if as_json:
        say_json(summary)
        return
    say(_headline(summary, type(model.estimator)().get_params(deep=False)))
    say()
    columns = summary["columns"][:most_columns]
    say_table(["column", "treatment"], [(each["name"], each["treatment"]) for each in columns])
    if rest := len(summary["columns"]) - len(columns):
        say(f"... and {rest:,} more columns, which `interplay show` lists")
    if summary["terms"]:
        say()
        terms = [(f"{each['coefficient']:+.4g}", each["term"]) for each in summary["terms"]]
        say_table(["coefficient", "term"], terms, right=["coefficient"])


def _headline(summary: dict[str, Any], defaults: dict[str, Any]) -> str:
    settings = summary["settings"].items()
    chosen = ", ".join(
        f"{k}={v!r}" for k, v in settings if k == "n" or repr(v) != repr(defaults[k])
    )
    classes = summary["classes"]
    outcome = "a number" if classes is None else f"{len(classes):,} classes: {listing(classes, 8)}"
    target = "" if summary["target"] is None else f"{summary['target']!r}, "
    return f"{summary['model']}({chosen}) predicts {target}{outcome}"
