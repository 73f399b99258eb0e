"""The parameters that routes share."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Self

from fastapi import Depends, Header, Path, Request
from pydantic import ModelWrapValidatorHandler, model_validator

from app.errors import PreconditionFailed
from app.http.examples import ALIAS
from app.http.responses import entity_tags
from app.intake.form import Form, from_texts
from app.services import Services
from plm.errors import SpecError
from plm.spec.declared import Declared

_IDEMPOTENCY_KEY = re.compile(r"[ -~]{1,255}")


def path(description: str, example: str) -> Any:
    return Path(description=description, examples=[example])


class QueryOptions(Declared):
    """Options that FastAPI takes from a query. Their text is read as a form's is."""

    # A `before` validator would run inside that of `Declared`, and so too late.
    @model_validator(mode="wrap")
    @classmethod
    def _from_texts(cls, values: dict[str, Any], handler: ModelWrapValidatorHandler[Self]) -> Self:
        converted = {
            name: from_texts(cls, name, [text] if isinstance(text, str) else text)
            for name, text in values.items()
            if name in cls.model_fields and isinstance(text, str | list)
        }
        return handler(values | converted)


async def refuse_repeated_options(request: Request) -> None:
    """FastAPI would keep the last value of an option that is given twice."""
    for parameter in request.scope["route"].dependant.query_params:
        kind = parameter.field_info.annotation
        if isinstance(kind, type) and issubclass(kind, QueryOptions):
            Form(kind).read(request.scope["query_string"])


async def _services(request: Request) -> Services:
    return Services.of(request)


@dataclass(frozen=True)
class _Preconditions:
    if_match: list[str] | None
    if_none_match: list[str]

    def check(self, *tags: str) -> None:
        """For something that exists, and that has these entity tags for as long as it does."""
        matching = {"*", *tags}
        if matching.isdisjoint(self.if_match or "*") or matching & {*self.if_none_match}:
            raise PreconditionFailed(
                "precondition_failed",
                "`If-Match` or `If-None-Match` does not hold, so nothing was changed.",
            )


async def _preconditions(
    if_match: Annotated[
        str, Header(alias="If-Match", description="Act only if this is still the `ETag`.")
    ] = "",
    if_none_match: Annotated[
        str, Header(alias="If-None-Match", description="With `*`, act only if nothing is there.")
    ] = "",
) -> _Preconditions:
    return _Preconditions(entity_tags(if_match) or None, entity_tags(if_none_match))


async def _idempotency_key(
    key: Annotated[
        str,
        Header(
            alias="Idempotency-Key",
            description="A repeat of the request with this key gives the first one's result.",
        ),
    ] = "",
) -> str | None:
    if key and not _IDEMPOTENCY_KEY.fullmatch(key):
        raise SpecError(
            "invalid_idempotency_key", "`Idempotency-Key` must be at most 255 ASCII characters."
        )
    return key or None


AppServices = Annotated[Services, Depends(_services)]
Preconditions = Annotated[_Preconditions, Depends(_preconditions)]
IdempotencyKey = Annotated[str | None, Depends(_idempotency_key)]
ModelName = Annotated[str, path("A model's id, or an alias.", ALIAS)]
Id = Annotated[str, path("The id that the service gave it.", "0" * 28)]
