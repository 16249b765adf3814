"""Test a loaded value against the annotation of the field that it is meant for."""

from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np


@cache
def annotations_of(cls: type) -> dict[str, Any]:
    """Give the resolved annotations of a class and its bases."""
    return get_type_hints(cls)


def conforms(value: object, annotation: Any) -> bool:
    """Tell whether a value is of the annotated type, down to its items and its dtype.

    >>> conforms((1, 2), tuple[int, ...]), conforms((1, "2"), tuple[int, ...] | None)
    (True, False)
    """
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if hasattr(origin, "__value__"):  # An alias made by the `type` statement.
        return conforms(value, origin.__value__[arguments] if arguments else origin.__value__)
    if origin is Any:
        return True
    if origin in (Union, UnionType):
        return any(conforms(value, choice) for choice in arguments)
    if origin is Literal:
        return any(type(value) is type(choice) and value == choice for choice in arguments)
    if origin in (int, float):
        return isinstance(value, int | origin) and not isinstance(value, bool)
    return isinstance(value, origin) and (not arguments or _items_conform(value, arguments))


def _items_conform(container: Any, arguments: tuple[Any, ...]) -> bool:
    if isinstance(container, np.ndarray):
        [scalar] = get_args(arguments[1])
        return _dtype_conforms(container.dtype, scalar)
    if isinstance(container, Mapping):
        return all(_items_conform(pair, arguments) for pair in container.items())
    if isinstance(container, tuple) and len(arguments) > 1 and arguments[1] is not Ellipsis:
        return len(container) == len(arguments) and all(map(conforms, container, arguments))
    return all(conforms(item, arguments[0]) for item in container)


def _dtype_conforms(dtype: np.dtype[Any], scalar: Any) -> bool:
    if get_origin(scalar) in (Union, UnionType):
        return any(_dtype_conforms(dtype, choice) for choice in get_args(scalar))
    return scalar is Any or np.issubdtype(dtype, get_origin(scalar) or scalar)
