from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.diagnostics import judging
from app.http import examples
from app.http.bodies import Body
from app.http.dependencies import AppServices, QueryOptions
from app.http.openapi import errors, form_body
from app.http.responses import json_response, not_modified, validators
from app.models.schemas import ModelChoice
from plm.results import Diagnostics

router = APIRouter(tags=["Diagnostics"])


class ModelQuery(QueryOptions, ModelChoice):
    pass


@dataclass(frozen=True)
class ModelDiagnostics(Diagnostics):
    """A model judged on its training rows, or on others."""

    model_id: str


@router.get(
    "/diagnostics", response_model=ModelDiagnostics, responses={304: {}, **errors(404, 409)}
)
async def get_diagnostics(
    request: Request, services: AppServices, query: Annotated[ModelQuery, Query()]
) -> Response:
    """Read the diagnostics of the training fit."""
    stored = await services.recent.get(query.model_id)
    return not_modified(request, stored.id) or json_response(
        judging.with_id(stored.id, stored.diagnostics), headers=validators(stored.id)
    )


@router.post(
    "/diagnostics",
    response_model=ModelDiagnostics,
    responses=errors(404, 409),
    openapi_extra=form_body(
        "Diagnose", judging.DIAGNOSE, {"model_id": examples.ALIAS, "data": examples.TABLE}
    ),
)
async def diagnose(request: Request) -> Response:
    """Judge a model on other rows.

    Without `data`, this gives the diagnostics of the training fit.
    """
    return json_response(await Body(request).in_pool(judging.diagnose))
