from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

from app.diagnostics import judging
from app.http import examples
from app.http.bodies import Body, query_options
from app.http.responses import json_response, not_modified, validators
from app.http.routing import Routes
from app.intake import Form
from app.models.schemas import ModelChoice
from app.services import Services
from plm.results import Diagnostics

routes = Routes("Diagnostics")

_MODEL = Form(ModelChoice)


@dataclass(frozen=True)
class ModelDiagnostics(Diagnostics):
    """A model judged on its training rows, or on others."""

    model_id: str


@routes(
    "GET",
    "/diagnostics",
    query=_MODEL,
    example={"model_id": examples.ALIAS},
    replies={200: ModelDiagnostics, 304: None},
    errors=[404, 409],
)
async def get_diagnostics(request: Request) -> Response:
    """Read the diagnostics of the training fit."""
    name = query_options(request, _MODEL)[ModelChoice].model_id
    stored = await Services.of(request).recent.get(name)
    return not_modified(request, stored.id) or json_response(
        judging.with_id(stored.id, stored.diagnostics), headers=validators(stored.id)
    )


@routes(
    "POST",
    "/diagnostics",
    body=judging.DIAGNOSE,
    example={"model_id": examples.ALIAS, "data": examples.TABLE},
    replies={200: ModelDiagnostics},
    errors=[404, 409],
)
async def diagnose(request: Request) -> Response:
    """Judge a model on other rows.

    Without `data`, this gives the diagnostics of the training fit.
    """
    return json_response(await Body(request).in_pool(judging.diagnose))
