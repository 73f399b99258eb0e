from dataclasses import dataclass
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Request, Response

from app.http import examples
from app.http.bodies import Body
from app.http.dependencies import AppServices, Preconditions, path
from app.http.openapi import errors, form_body
from app.http.responses import json_response, not_modified, validators
from app.intake import Form, json_object
from app.models.schemas import ModelChoice, PageOptions
from app.storage.aliases import Alias

router = APIRouter(tags=["Aliases"])

_TARGET = Form(ModelChoice)
_MOST_BYTES = 16 * 1024
AliasName = Annotated[str, path("The alias.", "staging")]


@dataclass(frozen=True)
class AliasPage:
    """In order of name. `next` is the `cursor` of the following page, and null on the last."""

    items: list[Alias]
    next: str | None


@router.put(
    "/aliases/{alias}",
    response_model=Alias,
    responses=errors(409, 412),
    openapi_extra=form_body("PutAlias", _TARGET, {"model_id": examples.ALIAS}),
)
async def put_alias(
    request: Request, services: AppServices, alias: AliasName, only: Preconditions
) -> Response:
    """Make or move an alias.

    The move is atomic, and every worker follows within a second. To roll back, put the reply's
    `previous_model_id`.
    """
    payload = await Body(request, _MOST_BYTES).small()
    assert payload
    target = _TARGET.read(payload.query, values=json_object(payload))[ModelChoice].model_id
    # Loaded, and not just found, so that a damaged model is never promoted.
    stored = await run_sync(services.stores.models.load, target)
    moved = await run_sync(
        services.stores.aliases.put, alias, stored.id, only.if_match, only.if_none_match
    )
    services.recent.forget()
    return json_response(moved, headers=validators(moved.model_id))


@router.get("/aliases/{alias}", response_model=Alias, responses={304: {}})
def get_alias(request: Request, services: AppServices, alias: AliasName) -> Response:
    """Read an alias."""
    found = services.stores.aliases.get(alias)
    tag = found.model_id
    return not_modified(request, tag) or json_response(found, headers=validators(tag))


@router.delete("/aliases/{alias}", status_code=204, responses=errors(412, 507))
async def delete_alias(services: AppServices, alias: AliasName, only: Preconditions) -> None:
    """Delete an alias, and keep its model."""
    await run_sync(services.stores.aliases.delete, alias, only.if_match, only.if_none_match)
    services.recent.forget()


@router.get("/aliases")
def list_aliases(services: AppServices, page: Annotated[PageOptions, Query()]) -> AliasPage:
    """List aliases."""
    found = services.stores.aliases.page(page.cursor, page.limit + 1)
    return AliasPage(found[: page.limit], page.next([item.name for item in found]))
