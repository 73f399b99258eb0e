"""The options that a route takes, from JSON values or from the text of a query or a form."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from plm.errors import SpecError, quoted
from plm.spec.declared import Declared, check_names

Kind = TypeVar("Kind", bound=Declared)


class Choices:
    """The options of one request, by the class that declares them."""

    __slots__ = ("by_kind",)

    def __init__(self, by_kind: dict[type, dict[str, Any]]) -> None:
        self.by_kind = by_kind

    def __getitem__(self, kind: type[Kind]) -> Kind:
        values = self.by_kind.get(kind)
        declared: Kind = kind.model_validate(values) if values else _defaults(kind)
        return declared

    def plain(self, kind: type) -> dict[str, Any]:
        """The values unchecked, for a function of the core that checks them itself."""
        return self.by_kind.get(kind, {})


_defaults: Callable[[Any], Any] = cache(lambda kind: kind())


class Form:
    """A route's options: the fields of some classes declared like `plm.Options`."""

    def __init__(self, *kinds: type[Declared]) -> None:
        self.kinds = kinds
        self.fields = {name: field for kind in kinds for name, field in kind.model_fields.items()}
        self._kinds_of = {
            name: [kind for kind in kinds if name in kind.model_fields] for name in self.fields
        }

    def read(
        self,
        query: bytes,
        texts: Iterable[tuple[str, str]] = (),
        values: Mapping[str, Any] | None = None,
    ) -> Choices:
        """Join the options of a query string, a form's fields and a JSON object."""
        values = values or {}
        if query or texts:
            pairs = [*parse_qsl(query.decode(errors="replace"), keep_blank_values=True), *texts]
            values = self._joined(pairs, values)
        check_names(values, self.fields)
        by_kind: dict[type, dict[str, Any]] = {}
        for name, value in values.items():
            for kind in () if value is None else self._kinds_of[name]:
                by_kind.setdefault(kind, {})[name] = value
        return Choices(by_kind)

    def _joined(self, pairs: list[tuple[str, str]], values: Mapping[str, Any]) -> dict[str, Any]:
        grouped: dict[str, list[str]] = {}
        for name, text in pairs:
            grouped.setdefault(name, []).append(text)
        check_names(grouped, self.fields)
        joined = dict(values)
        for name, texts in grouped.items():
            if name in values:
                raise _repeated(name)
            joined[name] = from_texts(self._kinds_of[name][0], name, texts)
        return joined


@cache
def _reader(kind: type[Declared], name: str) -> tuple[TypeAdapter[Any], bool]:
    """What converts an option's text, and whether the option takes a list."""
    field = kind.model_fields[name]
    # A list's least length counts too: where two items are needed, `lat,lon` is not one.
    lengths = [bound for bound in field.metadata if hasattr(bound, "min_length")]
    annotation: Any = Annotated[field.annotation, None, *lengths]
    adapter = TypeAdapter(annotation)
    schema = adapter.json_schema()
    return adapter, any(shape.get("type") == "array" for shape in schema.get("anyOf", [schema]))


def from_texts(kind: type[Declared], name: str, texts: list[str]) -> Any:
    """What JSON would have held. Text that does not convert is left for the checks to refuse."""
    if texts == [""]:  # A form's empty box.
        return None
    adapter, takes_list = _reader(kind, name)
    if len(texts) > 1 and not takes_list:
        raise _repeated(name)
    whole = [item for text in texts for item in _items(text)] if takes_list else texts[0]
    with suppress(ValidationError):
        return adapter.validate_python(whole)
    # Commas part items only where the text as a whole is no item, so a name may hold one.
    with suppress(ValidationError):
        return adapter.validate_python(re.split(", *", ",".join(texts).strip("[]")))
    return whole


def _repeated(name: str) -> SpecError:
    return SpecError("repeated_option", f"{quoted(name)} is given twice. Give it once.")


def _items(text: str) -> list[Any]:
    """The items of a JSON list, one JSON object, or the text: `[kg]` and the like are names."""
    if text.startswith(("[", "{")):
        with suppress(ValueError):
            value = from_json(text)
            return value if isinstance(value, list) else [value]
    return [text]
