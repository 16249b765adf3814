"""The classes that a model file or a pickle may hold, under tags that outlive any renaming."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module

# A tag is part of the file format: add freely, but never change or reuse one.
CLASSES = {
    "ande": "ande.classifier.AnDEClassifier",
    "averaged": "ande.parts.Averaged",
    "binarizer": "transformers.binarizer.Binarizer",
    "binned_formula": "combined.parts.derived.BinnedFormula",
    "blended_counts": "combined.parts.counts.BlendedCounts",
    "calibration": "ande.scoring.calibration.Calibration",
    "categorical_column": "encoding.columns.CategoricalColumn",
    "column_type": "tables.parsing.column_type.ColumnType",
    "conditions": "encoding.conditions.Conditions",
    "counts": "ande.counts.tables.Counts",
    "cross": "combined.parts.derived.Cross",
    "discretizer": "transformers.discretizer.Discretizer",
    "effects": "combined.parts.effects.Effects",
    "feating": "feating.classifier.FeatingClassifier",
    "feating_inputs": "feating.leaf_inputs.LeafInputs",
    "feating_node": "feating.classifier.Node",
    "feating_split": "feating.classifier.Split",
    "formula": "combined.parts.derived.Formula",
    "interplay": "combined.classifier.InterplayClassifier",
    "interplay_regressor": "combined.regressor.InterplayRegressor",
    "intervals": "base.intervals.Intervals",
    "kept_cases": "combined.updating.cases.Cases",
    "kept_column": "combined.updating.columns.KeptColumn",
    "kept_matrix": "combined.updating.tables.KeptMatrix",
    "kept_rows": "combined.updating.kept.KeptRows",
    "kept_table": "combined.updating.tables.KeptTable",
    "layout": "ande.counts.layout.Layout",
    "moments": "ande.counts.moments.Moments",
    "numeric_column": "encoding.columns.NumericColumn",
    "pairs": "combined.parts.pairs.Pairs",
    "predictor": "base.predictor.Predictor",
    "profile": "base.profile.Profile",
    "recipe": "tables.labelled.Recipe",
    "recoding": "encoding.recoding.Recoding",
    "schema": "encoding.schema.Schema",
    "search_result": "spectral.search.coefficients.SearchResult",
    "selection": "ande.extensions.selection.Selection",
    "smoothing": "ande.scoring.estimates.Smoothing",
    "slopes": "combined.parts.slopes.Slopes",
    "spectral_classifier": "spectral.estimators.SpectralClassifier",
    "spectral_regressor": "spectral.estimators.SpectralRegressor",
    "stand_ins": "base.stand_ins.StandIns",
    "structure": "ande.counts.structure.Structure",
    "tally": "ande.counts.tally.Tally",
    "tan": "ande.tan.TANClassifier",
    "term": "spectral.terms.Term",
    "term_model": "spectral.model.TermModel",
    "terms": "spectral.model.Terms",
    "tree_augmented": "ande.parts.TreeAugmented",
    "trees": "combined.parts.trees.Trees",
}
_TAGS = {f"interplay.{home}": tag for tag, home in CLASSES.items()}


@dataclass(eq=False)
class Retired:
    """Stands in for a class that only an old pickle has, until the upgrade replaces it."""


def tag_of(cls: type) -> str | None:
    """Give the tag of a class, if it has one."""
    if issubclass(cls, Retired):
        return cls.__name__
    return _TAGS.get(f"{cls.__module__}.{cls.__qualname__}")


@cache
def class_of(tag: str) -> type:
    """Import the class behind a tag. Nothing else can be named by a file."""
    if tag not in CLASSES:
        return type(tag, (Retired,), {})
    module, _, name = CLASSES[tag].rpartition(".")
    cls: type = getattr(import_module(f"interplay.{module}"), name)
    return cls


def name_of(tag: str) -> str:
    """Give the name of a tag's class without importing it."""
    return CLASSES[tag].rpartition(".")[2]
