"""From an inference request to its reply. Runs in the server if small, and else in the pool."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

import plm
from app.errors import Malformed
from app.intake import Payload
from app.intake.submission import parse_json
from app.oip.protocol import InferenceRequest, WantedOutput
from app.oip.tensors import read_columns, write_column
from app.predictions.tasks import check_json_is_simple, check_options_are_short, counted, evaluate
from app.replies import Reply, to_json
from app.storage import Stores
from app.storage.models import StoredModel
from app.tables import ReadOptions, read_json
from plm.errors import SpecError, quoted, suggestion
from plm.results import Prediction
from plm.spec.declared import validated

HEADER_LENGTH = "Inference-Header-Content-Length"

_OPTIONS = list(plm.PredictOptions.model_fields)
_FLAGS = ("extrapolated", "skipped")
"""Outputs that come only when asked for by name."""


def infer(stores: Stores, payload: Payload, name: str, header_length: str) -> Reply:
    return answer(stores.models.load(name), payload, name, header_length)


def answer(
    stored: StoredModel, payload: Payload, name: str, header_length: str, inline: bool = False
) -> Reply:
    request, binary = _split(payload.content, header_length, inline)
    parameters = request.parameters or {}
    if inline:
        check_options_are_short(payload, parameters.values())
    options = plm.PredictOptions.model_validate({key: parameters.get(key) for key in _OPTIONS})
    prediction = evaluate(stored.model, _table(stored.model, request, binary), options, inline)

    columns = _outputs(prediction)
    wanted = request.outputs or [WantedOutput(key) for key in columns if key not in _FLAGS]
    all_binary = parameters.get("binary_data_output") is True
    tensors, contents = zip(*_written(wanted, columns, all_binary), strict=True)
    document = to_json(
        {
            "model_name": name,
            "model_version": "1",
            "id": request.id or "",
            "parameters": {"model_id": stored.id},
            "outputs": tensors,
        }
    )
    if all("data" in tensor for tensor in tensors):
        return counted(prediction, Reply(document))
    content, headers = b"".join([document, *contents]), {HEADER_LENGTH: str(len(document))}
    return counted(prediction, Reply(content, "application/octet-stream", headers))


def _split(body: bytes, header_length: str, inline: bool) -> tuple[InferenceRequest, memoryview]:
    """The content type is ignored, because clients send none, or one that does not fit."""
    length = len(body)
    if header_length:
        if not re.fullmatch(r"[0-9]{1,18}", header_length) or int(header_length) > length:
            raise Malformed(
                "malformed_json", f"`{HEADER_LENGTH}` must be the size of the body's JSON part."
            )
        length = int(header_length)
    if inline:
        check_json_is_simple(body[:length])
    parsed = parse_json(body[:length])
    request = validated(InferenceRequest, parsed, "invalid_inference_request", "The body")
    return request, memoryview(body)[length:]


def _table(model: plm.Model, request: InferenceRequest, binary: memoryview) -> dict[str, Any]:
    """Lists are read as `/predict` reads them. Binary numbers are arrays already."""
    columns = read_columns(request.inputs, binary)
    lists = {name: column for name, column in columns.items() if isinstance(column, list)}
    return columns | read_json(lists, {}, model.optional_needs | model.needs, ReadOptions())


def _outputs(prediction: Prediction) -> dict[str, np.ndarray]:
    skipped = np.zeros(len(prediction.predictions), bool)
    skipped[[item.row for item in prediction.skipped]] = True
    return prediction.columns() | {"skipped": skipped}


def _written(
    wanted: list[WantedOutput], columns: dict[str, np.ndarray], all_binary: bool
) -> Iterable[tuple[dict[str, object], bytes]]:
    for name, output in {output.name: output for output in wanted}.items():
        if name not in columns:
            raise SpecError(
                "unknown_output", f"There is no output {quoted(name)}. {suggestion(name, columns)}"
            )
        choice = output.parameters.binary_data if output.parameters else None
        yield write_column(name, columns[name], all_binary if choice is None else choice)
