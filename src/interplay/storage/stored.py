"""A model taken apart into tags and plain values: what files and pickles hold, and upgrades change.

It names no module, so the code is free to move.
"""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from interplay.runtime.errors import InputError, require
from interplay.storage.annotations import annotations_of, conforms
from interplay.storage.registry import CLASSES, class_of, tag_of

UPGRADE = "Upgrade interplay to open it: pip install --upgrade interplay"

_SCALARS = {type(None), bool, int, float, str}


class TooNewError(InputError):
    """Something stored has a tag or a field that only a later release knows."""


@dataclass(frozen=True, eq=False)
class StoredRecord:
    """A dataclass of the registry."""

    tag: str
    fields: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]


@dataclass(frozen=True, eq=False)
class StoredEstimator:
    """An estimator of the registry. `chosen` names the settings that differ from its defaults."""

    tag: str
    settings: dict[str, Any]
    state: dict[str, Any]
    chosen: tuple[str, ...] = ()


def field_values(record: Any) -> dict[str, Any]:
    """Give the fields from which a dataclass can be made again."""
    return {each.name: getattr(record, each.name) for each in _fields(type(record))}


def take_apart(value: Any, fields_of: Callable[[Any], dict[str, Any]] = field_values) -> Any:
    """Replace every registered dataclass within a value by a `StoredRecord`."""

    def convert(item: Any, walk: Callable[[Any], Any]) -> Any:
        tag = dataclasses.is_dataclass(item) and tag_of(type(item))
        return StoredRecord(tag, walk(fields_of(item))) if tag else item

    return _rewrite(value, convert)


def rebuild(value: Any, *, trusted: bool = False) -> Any:
    """Undo `take_apart`. Unless `trusted`, each record is checked before its holder is made."""

    def convert(item: Any, walk: Callable[[Any], Any]) -> Any:
        if not isinstance(item, StoredRecord):
            return item
        cls = known_class(item.tag)
        refuse_unknown(cls, item.fields, [each.name for each in _fields(cls)])
        fields = walk(item.fields)
        if trusted:
            return cls(**fields)
        _check_types(cls, fields)
        record = cls(**fields)
        if hasattr(record, "check"):
            record.check()
        return record

    return _rewrite(value, convert)


def rebuild_estimator(tag: str, settings: Mapping[str, Any], state: Mapping[str, Any]) -> Any:
    """Make an estimator of rebuilt settings and state, and check that they belong together."""
    cls = known_class(tag)
    require(not dataclasses.is_dataclass(cls), "it holds no estimator")
    refuse_unknown(cls, settings, inspect.signature(cls).parameters)
    refuse_unknown(cls, state, cls._stored)
    _check_types(cls, state)
    estimator = cls(**settings)
    for name, value in state.items():
        setattr(estimator, name, value)
    estimator._check_state()
    return estimator


def default_settings(cls: type) -> dict[str, Any]:
    """Give those of an estimator's settings that have a default."""
    parameters = inspect.signature(cls).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def known_class(tag: str) -> Any:
    """Give the class behind a tag, which only a later release can have added if there is none."""
    if tag not in CLASSES:
        raise TooNewError(f"it holds a {tag[:40]!r}")
    return class_of(tag)


def refuse_unknown(cls: type, names: Mapping[str, Any], known: Any) -> None:
    """Refuse names that a class lacks: to ignore one could change a prediction."""
    if unknown := [name for name in names if name not in known]:
        raise TooNewError(f"its {cls.__name__} has {unknown[0][:40]!r}")


def _rewrite(value: Any, convert: Callable[[Any, Callable[[Any], Any]], Any]) -> Any:
    """Convert the items within tuples, lists and dicts; one met twice is converted once."""
    done: dict[int, Any] = {}

    def walk(item: Any) -> Any:
        kind = type(item)
        if kind in _SCALARS or (kind is tuple and set(map(type, item)) <= _SCALARS):
            return item
        if kind in (tuple, list):
            return kind(map(walk, item))
        if kind is dict:
            return {key: walk(each) for key, each in item.items()}
        if id(item) not in done:
            done[id(item)] = convert(item, walk)
        return done[id(item)]

    try:
        return walk(value)
    finally:
        done.clear()  # `walk` refers to itself, and would keep the arrays until a collection.


def _fields(cls: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(cls) if field.init]


def _check_types(cls: type, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if not conforms(value, annotations_of(cls).get(name, Any)):
            raise InputError(f"{cls.__name__}.{name} is of the wrong type")
