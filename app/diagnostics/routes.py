from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

import plm
from app.http import examples
from app.http.bodies import Body, query_options
from app.http.responses import json_response, not_modified, validators
from app.http.routing import Routes
from app.intake import Form, Payload, TableForm
from app.models.schemas import ModelChoice
from app.replies import merged, to_json
from app.services import Services
from app.storage import Stores
from plm.results import Diagnostics

routes = Routes("Diagnostics")

_MODEL = Form(ModelChoice)
_DIAGNOSE = TableForm(ModelChoice)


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
        _with_id(stored.id, stored.diagnostics), headers=validators(stored.id)
    )


@routes(
    "POST",
    "/diagnostics",
    body=_DIAGNOSE,
    example={"model_id": examples.ALIAS, "data": examples.TABLE},
    replies={200: ModelDiagnostics},
    errors=[404, 409],
)
async def diagnose(request: Request) -> Response:
    """Judge a model on other rows.

    Without `data`, this gives the diagnostics of the training fit.
    """
    return json_response(await Body(request).in_pool(_diagnose))


def _diagnose(stores: Stores, payload: Payload) -> bytes:
    submission = _DIAGNOSE.parse(payload)
    stored = stores.models.load(submission.choices[ModelChoice].model_id)
    if submission.data is None:
        return _with_id(stored.id, stored.diagnostics)
    table = submission.table(stored.model.needs, stored.model.optional_needs)
    return _with_id(stored.id, to_json(plm.diagnose(stored.model, table)))


def _with_id(model_id: str, diagnostics: bytes) -> bytes:
    return merged(to_json({"model_id": model_id}), diagnostics)
