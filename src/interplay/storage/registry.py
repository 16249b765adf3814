"""The classes that a model file may hold, under tags that outlive any renaming in the code."""

from importlib import import_module

from interplay.runtime.errors import require

# A tag is part of the file format: add freely, but never change or reuse one.
CLASSES = {
    "ande": "ande.classifier.AnDEClassifier",
    "binarizer": "transformers.binarizer.Binarizer",
    "blended_counts": "combined.parts.counts.BlendedCounts",
    "categorical_column": "encoding.columns.CategoricalColumn",
    "column_type": "tables.parsing.column_type.ColumnType",
    "conditions": "encoding.conditions.Conditions",
    "counts": "ande.counts.tables.Counts",
    "discretizer": "transformers.discretizer.Discretizer",
    "effects": "combined.parts.effects.Effects",
    "interplay": "combined.classifier.InterplayClassifier",
    "layout": "ande.counts.layout.Layout",
    "moments": "ande.counts.moments.Moments",
    "numeric_column": "encoding.columns.NumericColumn",
    "predictor": "base.predictor.Predictor",
    "recipe": "tables.labelled.Recipe",
    "recoding": "encoding.recoding.Recoding",
    "schema": "encoding.schema.Schema",
    "selection": "ande.extensions.selection.Selection",
    "spectral_classifier": "spectral.estimators.SpectralClassifier",
    "spectral_regressor": "spectral.estimators.SpectralRegressor",
    "structure": "ande.counts.structure.Structure",
    "tally": "ande.counts.tally.Tally",
    "tan": "ande.tan.TANClassifier",
    "term": "spectral.terms.Term",
    "term_model": "spectral.model.TermModel",
    "terms": "spectral.model.Terms",
    "trees": "combined.parts.trees.Trees",
}


def tag_of(cls: type) -> str | None:
    """Give the tag of a class, if it has one."""
    path = f"{cls.__module__}.{cls.__qualname__}"
    return next((tag for tag, home in CLASSES.items() if path == f"interplay.{home}"), None)


def class_of(tag: str) -> type:
    """Import the class behind a tag. Nothing else can be named by a file."""
    require(tag in CLASSES, f"it holds a {tag[:40]!r}, which may need a newer interplay")
    module, _, name = CLASSES[tag].rpartition(".")
    cls: type = getattr(import_module(f"interplay.{module}"), name)
    return cls
