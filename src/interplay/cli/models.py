"""Choose and set up the estimator that ``fit`` trains, and open models for the other commands."""

import ast
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

import interplay
from interplay.cli.inputs import check_classes, is_quantity
from interplay.runtime.errors import listing, require
from interplay.scaling.counting import counts_rows
from interplay.storage.model_file import StoredModel, read_model

# For each --model, the estimator for classes and the one for a quantity.
_ESTIMATORS = {
    "auto": ("AnDEClassifier", "SpectralRegressor"),
    "ande": ("AnDEClassifier", None),
    "spectral": ("SpectralClassifier", "SpectralRegressor"),
}
_FLAGS = {"n": "-n", "time_limit": "--time-limit", "schema": "--schema"}


def choose_estimator(
    family: str,
    y: pa.ChunkedArray,
    target: str,
    declared_numeric: bool,
    settings: Mapping[str, Any],
) -> Any:
    """Make the estimator of a family that suits the target. It uses every core."""
    classifier, regressor = _ESTIMATORS[family]
    require(regressor or not declared_numeric, f"--model {family} predicts classes, not numbers.")
    name = regressor if regressor and (declared_numeric or is_quantity(y)) else classifier
    if name == classifier:
        check_classes(y, target)
    estimator = getattr(interplay, name)(n_jobs=-1)
    known = estimator.get_params(deep=False)
    for setting in settings:
        require(
            setting in known,
            f"{_FLAGS.get(setting, setting)} does not apply to {name}. Choose another --model, "
            f"or one of its settings: {listing(known, 30)}.",
        )
    return estimator.set_params(**settings)


def parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    """Read NAME=VALUE pairs. A value is a Python literal, or else text.

    >>> parse_settings(["m=0.5", "weighting=mutual_info", "select=true"])
    {'m': 0.5, 'weighting': 'mutual_info', 'select': True}
    """
    settings = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        require(equals, f"--set takes NAME=VALUE; got {pair!r}.")
        text = text.capitalize() if text.lower() in ("true", "false", "none") else text
        try:
            value = ast.literal_eval(text)
        except (SyntaxError, TypeError, ValueError):
            value = text
        settings[name.strip().replace("-", "_")] = value
    return settings


def open_model(path: Path) -> StoredModel:
    """Load a model that predicts, and let it use every core."""
    model = read_model(path)
    name = type(model.estimator).__name__
    require(hasattr(model.estimator, "predict"), f"{path} holds a {name}, which does not predict.")
    if hasattr(model.estimator, "n_jobs"):
        model.estimator.n_jobs = -1
    return model


def open_counts(path: Path, command: str) -> StoredModel:
    """Load a model whose rows can be added and removed exactly."""
    model = open_model(path)
    require(
        counts_rows(model.estimator),
        f"{path} holds a {type(model.estimator).__name__}, for which {command} cannot be exact. "
        "Fit it again, or fit with --model ande.",
    )
    return model
