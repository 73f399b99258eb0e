from collections.abc import Callable
from typing import Any

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import Response

from app import VERSION
from app.http.bodies import query_options
from app.http.responses import not_modified, respond, validators
from app.http.routing import Routes
from app.intake import Form
from app.replies import Reply
from app.reports import rendering
from app.reports.rendering import HTML, IMAGES, TEXT, PlotOptions
from app.services import Services

routes = Routes("Reports")

_PLOT = Form(PlotOptions)
_CONTRACT: dict[str, Any] = {"replies": {200: None, 304: None}, "errors": [409]}


@routes("GET", "/models/{model_id}/summary", media_types=[TEXT], **_CONTRACT)
async def get_summary(request: Request) -> Response:
    """Read a model as a text table."""
    return await _rendered(request, rendering.summary)


@routes("GET", "/models/{model_id}/plot.png", query=_PLOT, media_types=[IMAGES["png"]], **_CONTRACT)
async def get_png(request: Request) -> Response:
    """Plot a model as PNG.

    Each ĝ with its bands and partial residuals, the residuals, and the course of the search.
    """
    options = query_options(request, _PLOT)[PlotOptions]
    return await _rendered(request, rendering.picture, "png", options)


@routes("GET", "/models/{model_id}/plot.svg", query=_PLOT, media_types=[IMAGES["svg"]], **_CONTRACT)
async def get_svg(request: Request) -> Response:
    """Plot a model as SVG."""
    options = query_options(request, _PLOT)[PlotOptions]
    return await _rendered(request, rendering.picture, "svg", options)


@routes("GET", "/models/{model_id}/report", media_types=[HTML], **_CONTRACT)
async def get_report(request: Request) -> Response:
    """Read a model as one HTML page.

    Findings come first. The page holds its own pictures, so it can be saved and sent.
    """
    return await _rendered(request, rendering.report)


async def _rendered(request: Request, task: Callable[..., Reply], *arguments: object) -> Response:
    services = Services.of(request)
    model_id = (await run_sync(services.stores.models.find, request.path_params["model_id"])).id
    # A model never changes, but a later release may draw it differently.
    tag = f"{model_id}-{VERSION}"
    if unchanged := not_modified(request, tag):
        return unchanged
    with services.pool.place():
        response = respond(await services.pool.run(task, model_id, *arguments))
    response.headers.update(validators(tag))
    return response
