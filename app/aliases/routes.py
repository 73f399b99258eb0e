from dataclasses import dataclass

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import Response

from app.http import examples
from app.http.bodies import json_options, query_options
from app.http.responses import entity_tags, json_response, not_modified, validators
from app.http.routing import Routes
from app.intake import Form
from app.models.schemas import ModelChoice, PageOptions
from app.services import Services
from app.storage.aliases import Alias

routes = Routes("Aliases")

_TARGET = Form(ModelChoice)
_LIST = Form(PageOptions)
_IF_MATCH = {"If-Match": "Act only if the alias still points at this model id, its `ETag`."}


@dataclass(frozen=True)
class AliasPage:
    """In order of name. `next` is the `cursor` of the following page, and null on the last."""

    items: list[Alias]
    next: str | None


@routes(
    "PUT",
    "/aliases/{alias}",
    body=_TARGET,
    example={"model_id": examples.ALIAS},
    headers=_IF_MATCH,
    replies={200: Alias},
    errors=[409, 412],
)
async def put_alias(request: Request) -> Response:
    """Make or move an alias.

    The move is atomic, and every worker follows within a second. To roll back, put the reply's
    `previous_model_id`.
    """
    services, name = Services.of(request), request.path_params["alias"]
    target = (await json_options(request, _TARGET))[ModelChoice].model_id
    # Loaded, and not just found, so that a damaged model is never promoted.
    stored = await run_sync(services.stores.models.load, target)
    alias = await run_sync(services.stores.aliases.put, name, stored.id, _only_from(request))
    services.recent.forget()
    return json_response(alias, headers=validators(alias.model_id))


@routes("GET", "/aliases/{alias}", replies={200: Alias, 304: None})
async def get_alias(request: Request) -> Response:
    """Read an alias."""
    alias = await run_sync(Services.of(request).stores.aliases.get, request.path_params["alias"])
    return not_modified(request, alias.model_id) or json_response(
        alias, headers=validators(alias.model_id)
    )


@routes("DELETE", "/aliases/{alias}", headers=_IF_MATCH, replies={204: None}, errors=[412, 507])
async def delete_alias(request: Request) -> Response:
    """Delete an alias, and keep its model."""
    services, name = Services.of(request), request.path_params["alias"]
    await run_sync(services.stores.aliases.delete, name, _only_from(request))
    services.recent.forget()
    return Response(status_code=204)


@routes("GET", "/aliases", query=_LIST, replies={200: AliasPage})
async def list_aliases(request: Request) -> Response:
    """List aliases."""
    page = query_options(request, _LIST)[PageOptions]
    found = await run_sync(Services.of(request).stores.aliases.page, page.cursor, page.limit + 1)
    return json_response(AliasPage(found[: page.limit], page.next([item.name for item in found])))


def _only_from(request: Request) -> list[str] | None:
    return entity_tags(request, b"if-match") or None
