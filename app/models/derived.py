"""Replies that the pool makes from a stored model alone: exports, plots and reports."""

from collections.abc import Callable

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import Response

from app import VERSION
from app.http.access import has_full_key
from app.http.responses import not_modified, respond, validators
from app.models.visibility import visible_tag
from app.replies import Reply
from app.services import Services


def derived_tag(model_id: str) -> str:
    """A model never changes, but a later release may show it differently."""
    return f"{model_id}-{VERSION}"


async def derived(
    request: Request, name: str, task: Callable[..., Reply], *arguments: object
) -> Response:
    """Run `task(stores, model_id, *arguments)`, unless the caller has the result already."""
    services = Services.of(request)
    model_id = (await run_sync(services.stores.models.find, name)).id
    tag = visible_tag(derived_tag(model_id), has_full_key(request))
    if unchanged := not_modified(request, tag):
        return unchanged
    with services.pool.place():
        gone = request.is_disconnected
        response = respond(await services.pool.run(task, model_id, *arguments, abandoned=gone))
    response.headers.update(validators(tag))
    return response
