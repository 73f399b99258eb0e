"""The options that a route takes, from JSON values or from the text of a query or a form."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import MISSING, fields
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl

from pydantic_core import from_json

from plm.errors import SpecError, quoted, suggestion
from plm.spec.options import declare

Declared = TypeVar("Declared")

_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Choices:
    """The options of one request, by the dataclass that declares them."""

    __slots__ = ("by_kind",)

    def __init__(self, by_kind: dict[type, dict[str, Any]]) -> None:
        self.by_kind = by_kind

    def __getitem__(self, kind: type[Declared]) -> Declared:
        values = self.by_kind.get(kind)
        declared: Declared = declare(kind, values) if values else _defaults(kind)
        return declared

    def plain(self, kind: type) -> dict[str, Any]:
        """The values unchecked, for a function of the core that checks them itself."""
        return self.by_kind.get(kind, {})


_defaults: Callable[[Any], Any] = cache(lambda kind: kind())


class Form:
    """A route's options: the fields of some dataclasses declared like `plm.Options`."""

    def __init__(self, *kinds: type) -> None:
        self.kinds = kinds
        self.fields = {item.name: item for kind in kinds for item in fields(kind)}
        self.hints = {name: hint for kind in kinds for name, hint in get_type_hints(kind).items()}
        self.required = [name for name, item in self.fields.items() if item.default is MISSING]
        self._kind_of = {item.name: kind for kind in kinds for item in fields(kind)}

    def read(
        self,
        query: bytes,
        texts: Iterable[tuple[str, str]] = (),
        values: Mapping[str, Any] | None = None,
    ) -> Choices:
        """Join the options of a query string, a form's fields and a JSON object."""
        if query or texts:
            pairs = [*parse_qsl(query.decode(errors="replace"), keep_blank_values=True), *texts]
            values = self._joined(pairs, values or {})
        by_kind: dict[type, dict[str, Any]] = {}
        for name, value in (values or {}).items():
            kind = self._kind_of.get(name)
            if kind is None:
                raise SpecError(
                    "unknown_option",
                    f"Unknown option {quoted(name)}. {suggestion(name, self.fields)}",
                )
            if value is not None:
                by_kind.setdefault(kind, {})[name] = value
        for name in self.required:
            if name not in by_kind.get(self._kind_of[name], ()):
                meaning = self.fields[name].metadata["description"]
                raise SpecError("missing_option", f"`{name}` is required. {meaning}")
        return Choices(by_kind)

    def _joined(self, pairs: list[tuple[str, str]], values: Mapping[str, Any]) -> dict[str, Any]:
        grouped: dict[str, list[str]] = {}
        for name, text in pairs:
            grouped.setdefault(name, []).append(text)
        joined = dict(values)
        for name, texts in grouped.items():
            parts = _parts(self.hints.get(name, list))
            if name in values or (len(texts) > 1 and not parts & {tuple, list}):
                raise SpecError("repeated_option", f"{quoted(name)} is given twice. Give it once.")
            joined[name] = _from_texts(texts, parts)
        return joined


@cache
def _parts(hint: Any) -> frozenset[Any]:
    """Every type and container that an annotation mentions."""
    origin = get_origin(hint)
    if origin is Literal:
        return frozenset({str})
    if origin is dict:
        return frozenset({dict})
    return frozenset({origin or hint}).union(*map(_parts, get_args(hint)))


def _from_texts(texts: list[str], parts: frozenset[Any]) -> Any:
    """What JSON would have held. Text that does not convert is left for the checks to refuse."""
    if texts == [""]:  # A form's empty box.
        return None
    if tuple not in parts:
        return _from_text(texts[0], parts)
    items: list[Any] = []
    for text in texts:
        if (structure := _structure(text)) is not None:
            items.extend(structure)
        else:
            items.extend(_from_text(item, parts) for item in _split(text, parts))
    return items


def _structure(text: str) -> list[Any] | None:
    """The items of a JSON list, or one JSON object. `[kg]` and the like are names."""
    if text.startswith(("[", "{")):
        with suppress(ValueError):
            value = from_json(text)
            return value if isinstance(value, list) else [value]
    return None


def _split(text: str, parts: frozenset[Any]) -> list[str]:
    return [text] if str in parts else text.split(",")


def _from_text(text: str, parts: frozenset[Any]) -> Any:
    if str in parts:
        return text
    if bool in parts:
        return _TRUTH.get(text.lower(), text)
    with suppress(ValueError):
        return int(text) if int in parts else float(text)
    return text
