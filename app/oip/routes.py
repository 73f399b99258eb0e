from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from app import VERSION
from app.errors import NotFound
from app.health.routes import check_ready
from app.http import examples
from app.http.bodies import Body, header
from app.http.responses import json_response, respond
from app.http.routing import Routes
from app.oip import protocol, tasks
from app.oip.protocol import TensorMetadata
from app.replies import NeedsPool
from app.services import Services
from app.storage.models import StoredModel

routes = Routes("Open Inference Protocol")

_PLATFORM = "plm-service"
_MODEL = "/v2/models/{model_id}"
_VERSION = _MODEL + "/versions/{version}"
_EXAMPLE = {
    "inputs": [
        {"name": name, "shape": [len(values)], "datatype": "FP64", "data": values}
        for name, values in examples.NEW_ROWS.items()
    ]
}


@routes("GET", "/v2", replies={200: protocol.ServerMetadata})
async def get_server_metadata(request: Request) -> Response:
    """The server's name, version and extensions."""
    return json_response(protocol.ServerMetadata(_PLATFORM, VERSION, ["binary_tensor_data"]))


@routes("GET", "/v2/health/live", replies={200: protocol.Live})
async def get_server_live(request: Request) -> Response:
    """Whether the process answers."""
    return json_response(protocol.Live(True))


@routes("GET", "/v2/health/ready", replies={200: protocol.Ready}, errors=[503])
async def get_server_ready(request: Request) -> Response:
    """Whether the database and the file store answer."""
    await check_ready(Services.of(request))
    return json_response(protocol.Ready(True))


@routes("GET", _MODEL, also_at=_VERSION, replies={200: protocol.ModelMetadata}, errors=[409])
async def get_model_metadata(request: Request) -> Response:
    """A model's inputs, one for each column, and its outputs."""
    model = (await _stored(request)).model
    inputs = [
        TensorMetadata(name, "FP64" if need == "number" else "BYTES")
        for name, need in model.needs.items()
    ]
    labels = model.document.levels
    outputs = [
        TensorMetadata("predictions", "BYTES" if labels else "FP64"),
        *(TensorMetadata(f"probabilities[{label}]", "FP64") for label in labels or ()),
        TensorMetadata("extrapolated", "BOOL"),
        TensorMetadata("skipped", "BOOL"),
    ]
    name = request.path_params["model_id"]
    return json_response(protocol.ModelMetadata(name, _PLATFORM, ["1"], inputs, outputs))


@routes(
    "GET",
    f"{_MODEL}/ready",
    also_at=f"{_VERSION}/ready",
    replies={200: protocol.ModelReady},
    errors=[409],
)
async def get_model_ready(request: Request) -> Response:
    """Whether a model can be loaded."""
    await _stored(request)
    return json_response(protocol.ModelReady(True, request.path_params["model_id"]))


@routes(
    "POST",
    f"{_MODEL}/infer",
    also_at=f"{_VERSION}/infer",
    body=protocol.InferenceRequest,
    example=_EXAMPLE,
    replies={200: protocol.InferenceResponse},
    media_types=["application/octet-stream"],
    errors=[409],
)
async def infer(request: Request) -> Response:
    """Predict from one input tensor for each column.

    Tensors may be binary, with `Inference-Header-Content-Length`.
    """
    body, stored, reply = Body(request), await _stored(request), None
    name = request.path_params["model_id"]
    length = header(request, tasks.HEADER_LENGTH.lower().encode())
    if payload := await body.small():
        with suppress(NeedsPool):
            reply = tasks.answer(stored, payload, name, length, inline=True)
    reply = reply or await body.in_pool(tasks.infer, name, length)
    Services.of(request).metrics.count_predictions(reply)
    return respond(reply)


async def _stored(request: Request) -> StoredModel:
    if request.path_params.get("version", "1") != "1":
        raise NotFound("model_not_found", "A model never changes, so its only version is 1.")
    return await Services.of(request).recent.get(request.path_params["model_id"])
