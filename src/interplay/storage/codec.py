"""Objects to JSON and back. Numeric arrays stay outside, and the JSON holds their numbers.

None, Booleans, text and ordinary numbers are themselves, and a tuple is a list. Anything else is
an object whose first key says what it is.
"""

import copy
import dataclasses
import math
from collections.abc import Callable, KeysView, Mapping
from typing import Any

import numpy as np

from interplay.runtime.arrays import Array
from interplay.runtime.errors import InputError, require
from interplay.runtime.seeds import read_seed
from interplay.storage.annotations import annotations_of, conforms
from interplay.storage.registry import class_of, tag_of


class Encoder:
    """Builds the JSON, and gathers the arrays that go beside it."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        """Give the JSON form of a value, or refuse one that a model file cannot hold."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if isinstance(value, int) and value.bit_length() > 64:
            return {"int": hex(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, tuple | range):
            return [self.encode(item) for item in value]
        if isinstance(value, list | set | frozenset):
            return {"list": self.encode(tuple(value))}
        if isinstance(value, Mapping):
            return {"dict": self.encode(tuple(value.items()))}
        return self._instance(value)

    def _array(self, array: Array) -> Any:
        if array.dtype.hasobject:
            return {"objects": self.encode(tuple(array.flat)), "shape": list(array.shape)}
        if id(array) not in self._numbers:
            self._numbers[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return {"array": self._numbers[id(array)]}

    def _instance(self, value: Any) -> Any:
        tag = tag_of(type(value))
        require(
            tag,
            f"A model file cannot hold a {type(value).__name__}, since loading it would have to "
            "run foreign code. Save this model with pickle instead.",
        )
        if dataclasses.is_dataclass(value):
            fields = {name: getattr(value, name) for name in _field_names(type(value))}
            return {"record": tag, "fields": self._each(fields)}
        settings = self._each({k: _plain(v) for k, v in value.get_params(deep=False).items()})
        require(value.__sklearn_is_fitted__(), f"This {type(value).__name__} is not fitted yet.")
        state = {name: getattr(value, name) for name in value._stored}
        return {"estimator": tag, "settings": settings, "state": self._each(state)}

    def _each(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.encode(value) for name, value in values.items()}


class Decoder:
    """Rebuilds objects, checking each before the one that holds it is made."""

    def __init__(self, read_array: Callable[[int], Array]) -> None:
        self._read_array = read_array

    def decode(self, node: Any) -> Any:
        """Give the value that a JSON node stands for."""
        match node:
            case None | bool() | int() | float() | str():
                return node
            case list():
                return tuple(map(self.decode, node))
            case {"float": str(text)}:
                return float(text)
            case {"int": str(text)}:
                return int(text, 16)
            case {"list": list(items)}:
                return list(self.decode(items))
            case {"dict": list(pairs)}:
                return dict(self.decode(pairs))
            case {"array": int(number)}:
                return self._read_array(number)
            case {"objects": list(items), "shape": list(shape)}:
                return np.fromiter(self.decode(items), object, len(items)).reshape(shape)
            case {"record": str(tag), "fields": dict(fields)}:
                return self._record(class_of(tag), self._each(fields))
            case {"estimator": str(tag), "settings": dict(settings), "state": dict(state)}:
                return self._estimator(class_of(tag), self._each(settings), self._each(state))
        raise InputError("its manifest has an entry of no known kind")

    def _each(self, nodes: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.decode(node) for name, node in nodes.items()}

    def _record(self, cls: Any, fields: dict[str, Any]) -> Any:
        require(set(fields) == set(_field_names(cls)), f"a {cls.__name__} has the wrong fields")
        _check_types(cls, fields)
        record = cls(**fields)
        if hasattr(record, "check"):
            record.check()
        return record

    def _estimator(self, cls: Any, settings: dict[str, Any], state: dict[str, Any]) -> Any:
        require(set(state) == set(cls._stored), f"its {cls.__name__} has the wrong attributes")
        _check_types(cls, state)
        estimator = cls(**settings)
        vars(estimator).update(state)
        estimator._check_state()
        return estimator


def _plain(setting: Any) -> Any:
    """Stand in for a setting's foreign type: a list for a pandas index, a seed for a generator."""
    if isinstance(setting, np.random.RandomState | np.random.Generator):
        return read_seed(copy.deepcopy(setting))
    is_index = hasattr(setting, "tolist") and not isinstance(setting, np.ndarray | np.generic)
    return list(setting) if is_index or isinstance(setting, KeysView) else setting


def _field_names(cls: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(cls) if field.init]


def _check_types(cls: type, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        fits = conforms(value, annotations_of(cls).get(name, Any))
        require(fits, f"{cls.__name__}.{name} is of the wrong type")
