from dataclasses import dataclass
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Request, Response

from app.diagnostics import tasks
from app.http import examples
from app.http.access import has_full_key
from app.http.bodies import Body
from app.http.dependencies import AppServices, QueryOptions
from app.http.openapi import errors, form_body
from app.http.responses import json_response, not_modified, validators
from app.models.schemas import ModelChoice
from app.models.visibility import visible_json, visible_tag
from app.tables import ReadAs
from plm.results import Diagnostics

router = APIRouter(tags=["Diagnostics"])


class ModelQuery(QueryOptions, ModelChoice):
    pass


@dataclass(frozen=True, kw_only=True)
class ModelDiagnostics(Diagnostics):
    """A model judged on its training rows, or on others."""

    model_id: str
    read_as: ReadAs | None = None


@router.get(
    "/diagnostics", response_model=ModelDiagnostics, responses={304: {}, **errors(404, 409)}
)
async def get_diagnostics(
    request: Request, services: AppServices, query: Annotated[ModelQuery, Query()]
) -> Response:
    """Read the diagnostics of the training fit."""
    stored = await services.recent.get(query.model_id)
    full_key = has_full_key(request)
    tag = visible_tag(stored.id, full_key)
    if unchanged := not_modified(request, tag):
        return unchanged
    found = stored.diagnostics if full_key else await run_sync(visible_json, stored, full_key)
    return json_response(tasks.with_id(stored.id, found), headers=validators(tag))


@router.post(
    "/diagnostics",
    response_model=ModelDiagnostics,
    responses=errors(404, 409),
    openapi_extra=form_body(
        "Diagnose", tasks.DIAGNOSE, {"model_id": examples.ALIAS, "data": examples.TABLE}
    ),
)
async def diagnose(request: Request) -> Response:
    """Judge a model on other rows.

    `drift` says how far they have moved from the training rows, and needs no response.
    Without `data`, this gives the diagnostics of the training fit.
    """
    return json_response(await Body(request).in_pool(tasks.diagnose))
