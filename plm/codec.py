"""Dataclasses to and from built-ins and flat numeric arrays, checked against their annotations."""

import math
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from plm.arrays import Floats, Ints

_SCALARS = frozenset({float, int, str, bool, NoneType})


def encode(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: encode(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return {"shape": list(value.shape), "values": value.ravel()}
    if isinstance(value, list | tuple):
        return (
            list(value) if set(map(type, value)) <= _SCALARS else [encode(item) for item in value]
        )
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


@cache
def _annotations(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def decode(kind: Any, value: Any) -> Any:
    """Raises `ValueError` or `TypeError` where the value is not of that kind."""
    if kind is float and type(value) in (float, int) and math.isfinite(value):
        return float(value)
    if kind is Any or (kind is not float and type(value) is kind):
        return value
    if kind in (Floats, Ints):
        return _array(value, kind == Ints)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        for alternative in (
            arguments if value is not None else (NoneType,) * (NoneType in arguments)
        ):
            try:
                return decode(alternative, value)
            except (ValueError, TypeError):
                if alternative is [each for each in arguments if each is not NoneType][-1]:
                    raise
    elif origin is Literal and value in arguments:
        return value
    elif origin in (list, tuple) and isinstance(value, list):
        floats = (
            float in (arguments[0], *get_args(arguments[0]))
            and get_origin(arguments[0]) is not list
        )
        if floats and set(map(type, value)) == {float} and math.isfinite(sum(value)):
            return origin(value)
        return origin(decode(arguments[0], item) for item in value)
    elif origin is dict and isinstance(value, dict):
        return {decode(str, key): decode(arguments[1], item) for key, item in value.items()}
    elif isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        annotations = _annotations(kind)
        if value.keys() == annotations.keys():
            return kind(**{name: decode(annotations[name], item) for name, item in value.items()})
    raise ValueError(
        f"a {type(value).__name__} does not fit where "
        f"{getattr(kind, '__name__', 'another value')} belongs"
    )


def _array(value: Any, whole: bool) -> Any:
    if not isinstance(value, dict) or value.keys() != {"shape", "values"}:
        raise ValueError("an array needs `shape` and `values`")
    values = np.asarray(value["values"])
    if values.size and (
        values.dtype.kind not in ("i" if whole else "if") or not np.isfinite(values).all()
    ):
        raise ValueError("an array holds something other than finite numbers")
    return values.astype(np.intp if whole else np.float64).reshape(
        decode(list[int], value["shape"])
    )
