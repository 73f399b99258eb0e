"""Checking a JSON document, as against a set of options, by its declared type."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from plm.errors import SpecError, quoted

Document = TypeVar("Document")


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def validated(kind: type[Document], parsed: object, code: str) -> Document:
    try:
        document: Document = _adapter(kind).validate_python(parsed)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        place = quoted(".".join(map(str, first["loc"])))
        raise SpecError(code, f"The body is wrong at {place}. {first['msg']}.") from None
    return document
