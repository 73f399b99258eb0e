"""Options as keywords that editors complete and `help` lists, taken from their one declaration."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

from pydantic.fields import FieldInfo

from plm.spec.declared import Declared, describe_type

Keywords = ParamSpec("Keywords")
Result = TypeVar("Result", covariant=True)


class TakesOptions(Protocol[Keywords, Result]):
    """What an editor sees. It completes from the first form; the second lets lists pass too."""

    @overload
    def __call__(
        self, data: Any, formula: str, /, *none: Keywords.args, **options: Keywords.kwargs
    ) -> Result:
        """Takes a data frame or a mapping of columns, and a formula such as `y ~ a + s(t)`."""

    @overload
    def __call__(self, data: Any, formula: Any = None, **options: Any) -> Result: ...


def takes_options(
    kind: Callable[Keywords, Declared],
) -> Callable[[Callable[..., Result]], TakesOptions[Keywords, Result]]:
    """For a function whose `**options` are the fields of the class `kind`."""

    def declare(function: Callable[..., Result]) -> TakesOptions[Keywords, Result]:
        fields = cast(type[Declared], kind).model_fields
        add_keywords(function, fields)
        add_descriptions(function, fields)
        return cast(TakesOptions[Keywords, Result], function)

    return declare


def add_keywords(function: Any, fields: Mapping[str, FieldInfo]) -> None:
    """Put the fields in place of `**options` in the signature that `inspect` gives."""
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for name, field in fields.items()
        if name not in signature.parameters
    ]
    function.__signature__ = signature.replace(parameters=[*own, *keywords])


def add_descriptions(documented: Any, fields: Mapping[str, FieldInfo]) -> None:
    lines = [inspect.getdoc(documented) or "", "", "Parameters", "----------"]
    for name, field in fields.items():
        lines.append(f"{name} : {describe_type(field.annotation)}")
        lines.append(textwrap.indent(field.description or "", "    "))
    documented.__doc__ = "\n".join(lines)
