"""How a set of options is declared and checked, and the words in which a value is refused."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, Union, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator
from pydantic import ModelWrapValidatorHandler as Handler

from plm.errors import PlmError, SpecError, listed, quoted, suggestion

Item = TypeVar("Item")
Items = Annotated[tuple[Item, ...], Field(fail_fast=True)]
"""A list. Only its first wrong item is reported, so that refusing a long one costs nothing."""


def option(description: str, default: object = None, **bounds: Any) -> Any:
    """A field. `bounds` are pydantic's: ge, gt, le, lt, min_length and max_length."""
    return Field(default, description=description, **bounds)


class Declared(BaseModel):
    """A set of options. Building one checks it, and a wrong value raises `SpecError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)
    missing_code: ClassVar[str] = "missing_option"
    """Of the refusal when a required option is not given."""
    described: ClassVar[str] = "an object"
    """In the refusal of an option whose value is such a set."""

    @model_validator(mode="wrap")
    @classmethod
    def _validate(cls, values: Any, handler: Handler[Self]) -> Self:
        if not isinstance(values, Mapping):
            return handler(values)
        known = _defaults(cls)
        check_names(values, known)
        try:
            return handler({key: _plain(item) for key, item in values.items() if item is not None})
        except ValidationError as error:
            raise _refusal(cls, values, error) from None


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def validated(
    kind: type[Item], parsed: object, code: str, subject: str, refusal: type[PlmError] = SpecError
) -> Item:
    """A JSON document, as against a set of options, checked by its declared type."""
    try:
        document: Item = _adapter(kind).validate_python(parsed)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        place = quoted(".".join(map(str, first["loc"])))
        raise refusal(code, f"{subject} is wrong at {place}. {first['msg']}.") from None
    return document


def as_list(value: Any) -> list[Any]:
    """The items of an option that takes one or several."""
    return list(value) if isinstance(value, tuple) else [] if value is None else [value]


def given(options: Declared) -> dict[str, Any]:
    """The options that differ from their defaults."""
    defaults = _defaults(type(options))
    return {name: value for name, value in vars(options).items() if value != defaults[name]}


def check_names(names: Iterable[str], known: Mapping[str, object]) -> None:
    for name in names:
        if name not in known:
            message = f"Unknown option {quoted(name)}. {suggestion(str(name), known)}"
            raise SpecError("unknown_option", message)


@cache
def _defaults(kind: type[Declared]) -> dict[str, Any]:
    return {name: field.default for name, field in kind.model_fields.items()}


def _plain(value: Any) -> Any:
    """numpy's scalars as Python's, and any list, array or index as a tuple."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | Mapping | Declared) or not np.iterable(value):
        return value
    return tuple(map(_plain, value))


_BOUNDS = {
    "greater_than_equal": "be at least {ge}",
    "greater_than": "be above {gt}",
    "less_than_equal": "be at most {le}",
    "less_than": "be below {lt}",
    "too_short": "have at least {min_length} items",
    "too_long": "have at most {max_length} items",
    "string_too_long": "have at most {max_length} characters",
}
_KINDS = {int: "a whole number", float: "a finite number", str: "text", bool: "true or false"}


def _refusal(kind: type[Declared], values: Mapping[str, Any], error: ValidationError) -> SpecError:
    """pydantic's first complaint, with our code and in our words."""
    errors = error.errors(include_url=False)
    name = str(errors[0]["loc"][0])
    field = kind.model_fields[name]
    if values.get(name) is None:
        return SpecError(kind.missing_code, f"`{name}` is required. {field.description}")
    # A union has an error for each of its members, and a broken bound is the one that tells most.
    bounds = (
        _BOUNDS[each["type"]].format_map(each["ctx"]).removesuffix(".0")
        for each in errors
        if each["loc"][0] == name and each["type"] in _BOUNDS
        # pydantic also calls a list too short when it has left a wrong item out of the count.
        if each["type"] != "too_short" or len(each["input"]) < each["ctx"]["min_length"]
    )
    wanted = next(bounds, f"be {describe_type(field.annotation)}")
    return SpecError("invalid_option", f"`{name}` must {wanted}, not {quoted(values[name])}.")


def describe_type(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(describe_type(item) for item in arguments if item is not NoneType)
    if origin is Annotated:
        return describe_type(arguments[0])
    if origin is Literal:
        return f"one of {listed(arguments, 20)}"
    if origin is tuple:
        return f"a list, each item {describe_type(arguments[0])}"
    return _KINDS.get(annotation) or getattr(annotation, "described", Declared.described)
