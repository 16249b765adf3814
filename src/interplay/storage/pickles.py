"""Estimators in pickles, which hold tags and a format version as model files do.

Pickles name `blank_estimator`, and `stored.StoredRecord`. Those two must never move.
"""

import inspect
from typing import Any

from interplay.runtime.errors import InputError
from interplay.storage.registry import tag_of
from interplay.storage.stored import (
    UPGRADE,
    StoredEstimator,
    TooNewError,
    default_settings,
    known_class,
    rebuild,
    take_apart,
)
from interplay.storage.upgrades import FORMAT_VERSION, upgraded

_VERSION = "_interplay_format"


def blank_estimator(tag: str) -> Any:
    """Make an estimator that awaits its state."""
    try:
        return object.__new__(known_class(tag))
    except TooNewError as error:
        raise _too_new(error) from None


def pickled_state(attributes: dict[str, Any]) -> dict[str, Any]:
    """Give an estimator's attributes as a pickle should hold them."""
    state: dict[str, Any] = take_apart(attributes)
    return state | {_VERSION: FORMAT_VERSION}


def unpickled_state(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """Give the attributes for a pickled state of any format; new settings get their defaults."""
    version, state = state.get(_VERSION, 1), {k: v for k, v in state.items() if k != _VERSION}
    if version > FORMAT_VERSION:
        raise _too_new(f"it has format version {version}")
    if version == 1:  # Pickle has already made its records, and given them their old attributes.
        state = take_apart(state, _public_attributes)
    ours = next((base for base in cls.__mro__ if tag_of(base)), cls)
    settings = default_settings(ours) | default_settings(cls)
    settings |= {name: state.pop(name) for name in _settings_of(ours, cls) if name in state}
    stored = upgraded(StoredEstimator(tag_of(ours) or "", settings, state), version)
    try:
        return dict(rebuild(stored.settings | stored.state, trusted=True))
    except TooNewError as error:
        raise _too_new(error) from None


def _settings_of(*classes: type) -> dict[str, None]:
    return {name: None for cls in classes for name in inspect.signature(cls).parameters}


def _public_attributes(record: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if not name.startswith("_")}


def _too_new(reason: object) -> InputError:
    return InputError(f"This pickle comes from a later release ({reason}). {UPGRADE}")
