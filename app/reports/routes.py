from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from app.http.bodies import query_options
from app.http.routing import Routes
from app.intake import Form
from app.models.derived import derived
from app.reports import rendering
from app.reports.rendering import HTML, IMAGES, TEXT, PlotOptions

routes = Routes("Reports")

_PLOT = Form(PlotOptions)
_CONTRACT: dict[str, Any] = {"replies": {200: None, 304: None}, "errors": [409]}


@routes("GET", "/models/{model_id}/summary", media_types=[TEXT], **_CONTRACT)
async def get_summary(request: Request) -> Response:
    """Read a model as a text table."""
    return await derived(request, rendering.summary)


@routes("GET", "/models/{model_id}/plot.png", query=_PLOT, media_types=[IMAGES["png"]], **_CONTRACT)
async def get_png(request: Request) -> Response:
    """Plot a model as PNG.

    Each ĝ with its bands and partial residuals, the residuals, and the course of the search.
    """
    options = query_options(request, _PLOT)[PlotOptions]
    return await derived(request, rendering.picture, "png", options)


@routes("GET", "/models/{model_id}/plot.svg", query=_PLOT, media_types=[IMAGES["svg"]], **_CONTRACT)
async def get_svg(request: Request) -> Response:
    """Plot a model as SVG."""
    options = query_options(request, _PLOT)[PlotOptions]
    return await derived(request, rendering.picture, "svg", options)


@routes("GET", "/models/{model_id}/report", media_types=[HTML], **_CONTRACT)
async def get_report(request: Request) -> Response:
    """Read a model as one HTML page.

    Findings come first. The page holds its own pictures, so it can be saved and sent.
    """
    return await derived(request, rendering.report)
