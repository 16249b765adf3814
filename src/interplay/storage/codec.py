"""A model that is taken apart, to JSON and back. Arrays stay outside; the JSON has their numbers.

None, Booleans, text and ordinary numbers are themselves, and a tuple is a list. Anything else is
an object whose first key says what it is.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from interplay.runtime.arrays import Array
from interplay.runtime.errors import InputError
from interplay.storage.stored import StoredEstimator, StoredRecord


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
        if isinstance(value, StoredRecord):
            return {"record": value.tag, "fields": self._each(value.fields)}
        if isinstance(value, StoredEstimator):
            settings, state = self._each(value.settings), self._each(value.state)
            chosen = list(value.chosen)
            return {"estimator": value.tag, "settings": settings, "chosen": chosen, "state": state}
        raise InputError(
            f"A model file cannot hold a {type(value).__name__}, since loading it would have to "
            "run foreign code. Save this model with pickle instead."
        )

    def _each(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.encode(value) for name, value in values.items()}


class Decoder:
    """Reads the JSON back. It imports no class that the JSON names."""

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
                return StoredRecord(tag, self._each(fields))
            case {"estimator": str(tag), "settings": dict(settings), "state": dict(state)}:
                chosen = tuple(map(str, node.get("chosen", ())))
                return StoredEstimator(tag, self._each(settings), self._each(state), chosen)
        raise InputError("its manifest has an entry of no known kind")

    def _each(self, nodes: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.decode(node) for name, node in nodes.items()}
