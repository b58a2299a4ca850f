"""Checks a message from another machine against the types that its class declares.

Types must match exactly. pydantic's strict mode is not enough, since it takes an array of one number for a float.
"""

import functools
import types
import typing
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.transport.codec import DTYPES, MalformedMessage
from league.transport.message import Message

_ARRAYS = {NDArray[Any]: DTYPES} | {NDArray[np.dtype(name).type]: {name} for name in DTYPES}  # type: ignore[misc]
_declared: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def check_types(message: Message) -> None:
    """Raise MalformedMessage, naming the field, if any field's value does not match its annotation."""
    for name, annotation in _declared(type(message)).items():
        if not _conforms(getattr(message, name), annotation):
            raise MalformedMessage(f"{type(message).__name__}: {name} has the wrong type")


def _conforms(value: Any, annotation: Any) -> bool:
    if type(value) is annotation:
        return True
    if annotation in _ARRAYS:
        return type(value) is np.ndarray and value.dtype.str in _ARRAYS[annotation]
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is list:
        return type(value) is list and all(_conforms(each, parts[0]) for each in value)
    if origin is dict:
        return type(value) is dict and all(_conforms(k, parts[0]) and _conforms(v, parts[1]) for k, v in value.items())
    if origin in (types.UnionType, typing.Union):
        return any(_conforms(value, part) for part in parts)
    return annotation is float and type(value) is int
