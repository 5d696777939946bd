"""Checks JSON against the TypedDicts of an SDK. A field that they do not declare is an error."""

import collections.abc
import functools
import types
import typing
from typing import Any


def faults(value: Any, shape: Any, path: str = "body") -> list[str]:
    """Each way in which `value` does not fit the type `shape`."""
    origin, args = typing.get_origin(shape), typing.get_args(shape)
    if shape in (Any, object):
        return []
    if hasattr(shape, "__value__"):  # A type alias.
        return faults(value, shape.__value__[args] if args else shape.__value__, path)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return faults(value, args[0], path)
    if origin in (typing.Union, types.UnionType):
        return min((faults(value, choice, path) for choice in args), key=len)
    if origin is typing.Literal:
        return [] if value in args else [f"{path} is none of {args}"]
    if hasattr(shape, "__required_keys__") and isinstance(value, dict):
        return object_faults(value, shape, path)
    if origin in (dict, collections.abc.Mapping) and isinstance(value, dict):
        return [it for key in value for it in faults(value[key], args[1], f"{path}.{key}")]
    if origin not in (None, dict, collections.abc.Mapping) and isinstance(value, list):
        items = enumerate(value)
        return [it for at, item in items for it in faults(item, args[0], f"{path}[{at}]")]
    fits = type(value) is shape or (shape is float and type(value) is int)
    return [] if fits else [f"{path} is not {shape}"]


@functools.cache
def fields_of(shape: Any) -> dict[str, Any]:
    return typing.get_type_hints(shape, include_extras=True)


def object_faults(value: dict[str, Any], shape: Any, path: str) -> list[str]:
    fields = fields_of(shape)
    found = [f"{path}.{key} is unknown" for key in value if key not in fields]
    for key, field in fields.items():
        if key in value:
            found += faults(value[key], field, f"{path}.{key}")
        elif typing.get_origin(field) is typing.Required:
            found.append(f"{path}.{key} is missing")
    return found
