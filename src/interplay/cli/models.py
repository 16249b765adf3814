"""Choose and set up the estimator that ``fit`` trains."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

import interplay
from interplay.cli.inputs import (
    check_classes,
    check_target,
    check_varies,
    point_out_scale,
)
from interplay.cli.terminal import note
from interplay.encoding.targets import is_quantity
from interplay.runtime.errors import check_integer, listing, require
from interplay.scaling.matching import Expectation
from interplay.scaling.streaming import Survey
from interplay.storage.model_file import read_model
from interplay.tables.labelled import Labeller
from interplay.tables.names import name_key
from interplay.tables.options import ReadOptions
from interplay.tables.reader import TableReader

# For each --model, the estimator for classes and the one for a quantity.
_ESTIMATORS = {
    "auto": ("InterplayClassifier", "InterplayRegressor"),
    "ande": ("AnDEClassifier", None),
    "spectral": ("SpectralClassifier", "SpectralRegressor"),
}
_FLAGS = {
    "n": "-n",
    "time_limit": "--time-limit",
    "schema": "--schema",
    "max_order": "--max-order",
    "updatable": "--updatable",
    "monotone": "--increasing or --decreasing",
}


@dataclass(frozen=True)
class Request:
    """The model that ``fit`` is asked for. With --schema, `donor` decides the columns."""

    family: str
    settings: Mapping[str, Any]
    donor: Expectation | None
    numeric: Sequence[str]

    @classmethod
    def of(
        cls, model: str, settings: Mapping[str, Any], schema: Path | None, numeric: Sequence[str]
    ) -> Self:
        """Read the options. An order, or bins to share for merging, implies --model ande."""
        shares_bins = schema is not None and not settings.get("updatable")
        family = "ande" if model == "auto" and ("n" in settings or shares_bins) else model
        if schema is None:
            return cls(family, settings, None, numeric)
        stored = read_model(schema)
        if not shares_bins:  # A model that keeps its rows bins them anew, and needs only the types.
            return cls(family, settings, Expectation.for_training(stored), numeric)
        shared = stored.estimator.schema_
        if family == "ande" and isinstance(stored.estimator, interplay.InterplayClassifier):
            # Its own bins are far too fine to count with.
            shared = replace(stored.estimator.make_counter().get_params()["schema"], parents=None)
        donor = Expectation(shared, stored.recipe)
        return cls(family, {**settings, "schema": donor.schema}, donor, numeric)

    def open(self, data: str, reading: ReadOptions, target: str) -> TableReader:
        """Open the training table."""
        return (
            self.donor.open(data, reading) if self.donor else TableReader(data, reading, [target])
        )

    def labeller(
        self,
        reader: TableReader,
        reading: ReadOptions,
        target: str,
        ignore: Sequence[str],
        weight: str | None,
    ) -> Labeller:
        """Give each column its role."""
        if self.donor:
            return self.donor.labeller(reader, reading, target, weight)
        return Labeller.choose(reader, reading, target, ignore=ignore, weight=weight)

    def fit(self, survey: Survey) -> Any:
        """Check the target, choose the estimator that suits it, and fit that."""
        y, target = survey.sample.y, survey.labeller.target
        numeric = survey.reader.find(self.numeric)
        if not self.donor:  # A shard may well hold one class only.
            check_target(y, target, target in numeric)
            if survey.is_whole:
                check_varies(y.unique()[:2].to_pylist(), target)
            else:
                settled = "Types" if self.settings.get("updatable") else "Types and bins"
                note(f"{settled} come from a uniform sample of {len(y):,} rows.")
        estimator = self.estimator(y, target, survey.labeller.inputs, numeric)
        survey.fit(estimator)
        if not self.donor:  # Only now are the classes known that a sample missed.
            check_varies(estimator.schema_.classes, target)
        return estimator

    def estimator(
        self, y: pa.ChunkedArray, target: str, inputs: Sequence[str], numeric: Sequence[str]
    ) -> Any:
        """Make the estimator of this family that suits the target. It uses every core."""
        (classifier, regressor), is_declared = _ESTIMATORS[self.family], target in numeric
        require(
            regressor or not is_declared, f"--model {self.family} predicts classes, not numbers."
        )
        name = regressor if regressor and (is_declared or is_quantity(y)) else classifier
        if name == classifier:
            check_classes(y, target)
            if regressor:
                point_out_scale(y, target)
        elif self.family == "auto" and _are_spectral(self.settings):
            name = "SpectralRegressor"
            note("These settings belong to --model spectral, so that is the model fitted.")
        estimator = getattr(interplay, name)(n_jobs=-1)
        known = estimator.get_params(deep=False)
        for setting in self.settings:
            require(
                setting in known,
                f"{_FLAGS.get(setting, setting)} does not apply to {name}. Choose another --model, "
                f"or one of its settings: {listing(known, 30)}.",
            )
        binned = {name: False for name in numeric if name in inputs}
        settings = {"categorical": binned or "auto", **self.settings}
        if isinstance(monotone := settings.get("monotone"), dict):
            spelled = {name_key(name): name for name in inputs}
            settings["monotone"] = {
                spelled.get(name_key(str(k)), k): v for k, v in monotone.items()
            }
        return estimator.set_params(**settings)


def read_settings(
    n: int | None, time_limit: float | None, seed: int, pairs: Sequence[str] | None
) -> dict[str, Any]:
    """Gather the estimator's settings from their own flags and from --set."""
    check_integer("--seed", seed, 0)
    flags = {"n": n, "time_limit": time_limit, "random_state": seed}
    return {k: v for k, v in flags.items() if v is not None} | _parse_settings(pairs or ())


def read_shape(
    max_order: int | None, increasing: Sequence[str] | None, decreasing: Sequence[str] | None
) -> dict[str, Any]:
    """Gather the settings that constrain the model's shape."""
    both = [repr(name) for name in increasing or () if name in (decreasing or ())]
    require(not both, f"{listing(both)} cannot be both --increasing and --decreasing.")
    monotone = dict.fromkeys(increasing or (), 1) | dict.fromkeys(decreasing or (), -1)
    flags = {"max_order": max_order, "monotone": monotone or None}
    return {name: value for name, value in flags.items() if value is not None}


def _are_spectral(settings: Mapping[str, Any]) -> bool:
    """Tell whether the small regressor takes these settings, and the default one does not."""
    small, default = (
        settings.keys() <= kind().get_params().keys()
        for kind in (interplay.SpectralRegressor, interplay.InterplayRegressor)
    )
    return small and not (default and settings.get("max_order") in (None, 1, 2))


def _parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    """Read NAME=VALUE pairs. A value is a Python literal, or else text.

    >>> _parse_settings(["m=0.5", "weighting=mutual_info", "select=true"])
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
