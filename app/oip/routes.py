from contextlib import suppress

from fastapi import APIRouter, Request, Response

from app import VERSION
from app.errors import NotFound
from app.health.routes import check_ready
from app.http import examples
from app.http.bodies import Body, header
from app.http.dependencies import AppServices, ModelName
from app.http.openapi import errors, formats, json_body
from app.http.responses import respond
from app.oip import protocol, tasks
from app.oip.protocol import TensorMetadata
from app.replies import NeedsPool
from app.services import Services
from app.storage.models import StoredModel

router = APIRouter(tags=["Open Inference Protocol"])

_PLATFORM = "plm-service"
_MODEL = "/v2/models/{model_id}"
_VERSION = _MODEL + "/versions/{version}"
_EXAMPLE = {
    "inputs": [
        {"name": name, "shape": [len(values)], "datatype": "FP64", "data": values}
        for name, values in examples.NEW_ROWS.items()
    ]
}


@router.get("/v2")
async def get_server_metadata() -> protocol.ServerMetadata:
    """The server's name, version and extensions."""
    return protocol.ServerMetadata(_PLATFORM, VERSION, ["binary_tensor_data"])


@router.get("/v2/health/live")
async def get_server_live() -> protocol.Live:
    """Whether the process answers."""
    return protocol.Live(True)


@router.get("/v2/health/ready", responses=errors(503))
async def get_server_ready(services: AppServices) -> protocol.Ready:
    """Whether the database and the file store answer."""
    await check_ready(services)
    return protocol.Ready(True)


@router.get(_MODEL, responses=errors(409))
@router.get(_VERSION, include_in_schema=False)
async def get_model_metadata(request: Request, model_id: ModelName) -> protocol.ModelMetadata:
    """A model's inputs, one for each column, and its outputs."""
    model = (await _stored(request, model_id)).model
    inputs = [
        TensorMetadata(name, "FP64" if need == "number" else "BYTES")
        for name, need in model.needs.items()
    ]
    labels = model.document.levels
    outputs = [
        TensorMetadata("predictions", "BYTES" if labels else "FP64"),
        *(TensorMetadata(f"probabilities[{label}]", "FP64") for label in labels or ()),
        *(TensorMetadata(f"quantiles[{level}]", "FP64") for level in model.spec.family.members),
        TensorMetadata("extrapolated", "BOOL"),
        TensorMetadata("skipped", "BOOL"),
    ]
    return protocol.ModelMetadata(model_id, _PLATFORM, ["1"], inputs, outputs)


@router.get(f"{_MODEL}/ready", responses=errors(409))
@router.get(f"{_VERSION}/ready", include_in_schema=False)
async def get_model_ready(request: Request, model_id: ModelName) -> protocol.ModelReady:
    """Whether a model can be loaded."""
    await _stored(request, model_id)
    return protocol.ModelReady(True, model_id)


@router.post(
    f"{_MODEL}/infer",
    response_model=protocol.InferenceResponse,
    responses=formats("application/octet-stream") | errors(409),
    openapi_extra=json_body(protocol.InferenceRequest, _EXAMPLE),
)
@router.post(f"{_VERSION}/infer", include_in_schema=False)
async def infer(request: Request, model_id: ModelName) -> Response:
    """Predict from one input tensor for each column.

    Tensors may be binary, with `Inference-Header-Content-Length`.
    """
    body, stored, reply = Body(request), await _stored(request, model_id), None
    length = header(request, tasks.HEADER_LENGTH.lower().encode())
    if payload := await body.small():
        with suppress(NeedsPool):
            reply = tasks.answer(stored, payload, model_id, length, inline=True)
    reply = reply or await body.in_pool(tasks.infer, model_id, length)
    Services.of(request).metrics.count_predictions(reply)
    return respond(reply)


async def _stored(request: Request, model_id: str) -> StoredModel:
    if request.path_params.get("version", "1") != "1":
        raise NotFound("model_not_found", "A model never changes, so its only version is 1.")
    return await Services.of(request).recent.get(model_id)
