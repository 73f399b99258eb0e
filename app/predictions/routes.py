from contextlib import suppress
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from app.http import examples
from app.http.bodies import IN_MEMORY, Body, header
from app.http.dependencies import ModelName
from app.http.openapi import errors, form_body, formats
from app.http.responses import respond
from app.intake import Payload
from app.intake.payload import JSON
from app.models.schemas import ModelChoice
from app.predictions import tasks
from app.replies import NeedsPool, Reply
from app.services import Services
from app.streaming import DatasetChoice
from app.tables import ANSWER_TYPES, ReadAs
from plm.results import Figure, Grid, Metrics, Skipped

router = APIRouter(tags=["Predictions"])

_EXAMPLE = {"model_id": examples.ALIAS, "interval": "prediction", "data": examples.NEW_ROWS}
_QUICK_FORMATS = (JSON, "application/vnd.apache.arrow")
_SMALL_FILE = 64 * 1024
"""Forms and text files are slower to read, and only this much of one is read in the server."""


@dataclass(frozen=True)
class Predictions:
    """One prediction for each input row, in order. Rows are counted from 0."""

    model_id: str
    predictions: list[float | str | None]
    extrapolated: list[int]
    skipped: list[Skipped]
    lower: list[Figure] | None = None
    upper: list[Figure] | None = None
    terms: dict[str, list[Figure]] | None = None
    probabilities: dict[str, list[Figure]] | None = None
    quantiles: dict[str, list[Figure]] | None = None
    metrics: Metrics | None = None
    keys: dict[str, list[float | str | bool | None]] | None = None
    read_as: ReadAs | None = None


@dataclass(frozen=True, kw_only=True)
class Curve(Grid):
    """ĝ at a list of points, with its bands and its derivative."""

    model_id: str


@router.post(
    "/predict",
    response_model=Predictions,
    responses=formats(*ANSWER_TYPES) | errors(404, 406, 409),
    openapi_extra=form_body("Predict", tasks.PREDICT, _EXAMPLE),
)
async def predict(request: Request) -> Response:
    """Predict.

    A row that cannot be predicted gets null and a reason, and the others are answered. `Accept`
    can ask for CSV, Arrow or Parquet.
    """
    services, body, reply = Services.of(request), Body(request), None
    is_quick = header(request, b"content-type").startswith(_QUICK_FORMATS)
    if payload := await body.small(IN_MEMORY if is_quick else _SMALL_FILE):
        with suppress(NeedsPool):
            reply = await _predict_inline(services, payload)
    reply = reply or await body.in_pool(tasks.predict)
    services.metrics.count_predictions(reply)
    return respond(reply)


async def _predict_inline(services: Services, payload: Payload) -> Reply:
    if payload.content_type.startswith(JSON):
        tasks.check_json_is_simple(payload.content)
    submission = tasks.PREDICT.parse(payload)
    if submission.choices.plain(DatasetChoice) or not submission.is_cheap_to_read():
        raise NeedsPool
    tasks.check_options_are_short(payload, submission.choices.by_kind.values())
    stored = await services.recent.get(submission.choices[ModelChoice].model_id)
    return tasks.score(stored.model, stored.id, submission, payload.accept, inline=True)


@router.post(
    "/models/{model_id}/curve",
    response_model=Curve,
    responses=errors(409),
    openapi_extra=form_body("GetCurve", tasks.CURVE, {"at": [6, 12, 18]}),
)
async def get_curve(request: Request, model_id: ModelName) -> Response:
    """Evaluate a smooth at your own points."""
    return respond(await Body(request).in_pool(tasks.curve, model_id))
