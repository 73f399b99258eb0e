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
    model_id = (await run_sync(Services.of(request).stores.models.find, name)).id
    tag = visible_tag(derived_tag(model_id), has_full_key(request))
    return await unless_cached(request, tag, task, model_id, *arguments)


async def unless_cached(
    request: Request, tag: str, task: Callable[..., Reply], *arguments: object
) -> Response:
    if unchanged := not_modified(request, tag):
        return unchanged
    pool = Services.of(request).pool
    with pool.place():
        response = respond(await pool.run(task, *arguments, abandoned=request.is_disconnected))
    response.headers.update(validators(tag))
    return response
