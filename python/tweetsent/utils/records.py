"""Converts parsed JSON to dataclasses and checks its types.

msgspec does this too, but scoring with a CNN must need only NumPy, and start as fast.
"""

from dataclasses import is_dataclass
from enum import Enum
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints


def convert_json(value: Any, annotation: Any, path: str = "$") -> Any:
    """Return `value` as the type `annotation`, or raise an error that names its JSON `path`."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Any or (value is None and NoneType in arguments):
        return value
    if origin is get_origin(int | None):
        return convert_json(value, arguments[0], path)
    if is_dataclass(origin) and isinstance(origin, type):
        hints = get_type_hints(origin)
        fields = convert_json(value, dict[str, Any], path)
        if unknown_names := fields.keys() - hints.keys():
            raise ValueError(f"{path} has the unknown entries {sorted(unknown_names)}.")
        return origin(**{k: convert_json(v, hints[k], f"{path}.{k}") for k, v in fields.items()})
    if origin is dict and isinstance(value, dict):
        return {k: convert_json(v, arguments[1], f"{path}.{k}") for k, v in value.items()}
    if origin is tuple and isinstance(value, list):
        if arguments[-1] is ... or len(value) == len(arguments):
            return tuple(convert_json(item, arguments[0], path) for item in value)
    elif issubclass(origin, Enum):
        if value in list(origin):
            return origin(value)
    elif type(value) is origin or (origin is float and type(value) is int):
        return origin(value)
    raise TypeError(f"{value!r:.80} is not a valid {origin.__name__}, at {path}.")
