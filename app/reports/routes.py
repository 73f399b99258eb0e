from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.http.access import has_full_key
from app.http.dependencies import ModelName, QueryOptions
from app.http.openapi import errors, formats
from app.models.derived import derived
from app.reports import rendering
from app.reports.rendering import HTML, IMAGES, TEXT
from plm.reports import Only
from plm.spec.declared import option

router = APIRouter(tags=["Reports"])


class PlotQuery(QueryOptions):
    only: Only = option("Only the fitted curves, or only the plots of residuals and of the search.")


def _rendered(media_type: str) -> dict[str, Any]:
    return {
        "response_class": Response,
        "responses": {**formats(media_type), 304: {}, **errors(409)},
    }


@router.get("/models/{model_id}/summary", **_rendered(TEXT))
async def get_summary(request: Request, model_id: ModelName) -> Response:
    """Read a model as a text table."""
    return await derived(request, model_id, rendering.summary, has_full_key(request))


@router.get("/models/{model_id}/plot.png", **_rendered(IMAGES["png"]))
async def get_png(
    request: Request, model_id: ModelName, query: Annotated[PlotQuery, Query()]
) -> Response:
    """Plot a model as PNG.

    Each ĝ with its bands and partial residuals, the residuals, and the course of the search.
    """
    return await derived(
        request, model_id, rendering.picture, has_full_key(request), "png", query.only
    )


@router.get("/models/{model_id}/plot.svg", **_rendered(IMAGES["svg"]))
async def get_svg(
    request: Request, model_id: ModelName, query: Annotated[PlotQuery, Query()]
) -> Response:
    """Plot a model as SVG."""
    return await derived(
        request, model_id, rendering.picture, has_full_key(request), "svg", query.only
    )


@router.get("/models/{model_id}/report", **_rendered(HTML))
async def get_report(request: Request, model_id: ModelName) -> Response:
    """Read a model as one HTML page.

    Findings come first. The page holds its own pictures, so it can be saved and sent.
    """
    return await derived(request, model_id, rendering.report, has_full_key(request))
