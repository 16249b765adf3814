"""Open saved models for the commands."""

from dataclasses import dataclass
from pathlib import Path

from interplay.base.model import BareModel
from interplay.base.predictor import Predictor
from interplay.base.protocols import Predicts
from interplay.runtime.errors import InputError, require
from interplay.storage.model_file import Contents, StoredModel, read_contents, read_model

_EVERY_CORE = -1


@dataclass(frozen=True)
class Opened:
    """A model that can predict and be explained, and the rest of what its file holds."""

    model: BareModel
    contents: Contents


def open_predictor(path: Path) -> Opened:
    """Load a model without its estimator, and so without scikit-learn."""
    contents = read_contents(path)
    if not isinstance(predictor := contents.state.get("predictor_"), Predictor):
        read_model(path)  # It may be damaged, rather than a transformer.
        raise InputError(f"{path} holds a {contents.kind}, which does not predict.")
    return Opened(BareModel(predictor, _EVERY_CORE), contents)


def open_model(path: Path) -> StoredModel:
    """Load an estimator that predicts, and let it use every core."""
    model = read_model(path)
    name = type(model.estimator).__name__
    require(
        isinstance(model.estimator, Predicts), f"{path} holds a {name}, which does not predict."
    )
    model.estimator.set_params(n_jobs=_EVERY_CORE)
    return model


def open_updatable(path: Path, command: str) -> StoredModel:
    """Load a model whose rows can be added and removed exactly."""
    model = open_model(path)
    require(
        hasattr(model.estimator, "merge"),  # isinstance may not see that a setting hides a method.
        f"{path} holds a {type(model.estimator).__name__}, for which {command} cannot be exact. "
        "Fit it again, with --updatable or --model ande.",
    )
    return model
