"""From a request and its model to the reply. Runs in the server if small, and else in the pool."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import orjson
import pydantic_core

import plm
from app import tables
from app.intake import Form, Payload, Submission, TableForm, json_object
from app.intake.payload import JSON
from app.models.schemas import CurveOptions, ModelChoice, as_tuple
from app.replies import IN_SERVER, NeedsPool, Reply, negotiate, to_json
from app.settings import MIB
from app.storage import Stores
from app.streaming import DatasetChoice, with_dataset
from plm.columns import Need
from plm.errors import DataError, LimitError, quoted
from plm.results import Prediction
from plm.spec.declared import Declared, Items, option

_FORMATS = (JSON, *tables.ANSWER_TYPES)
_AS_SENT = tables.ReadAs("JSON")

_INLINE_ROWS = 25_000
_INLINE_WORK = 2_000_000
"""Cells of the design matrix that the server may work through itself: some tens of milliseconds."""
_INLINE_CELLS = 200_000
_INLINE_CONTAINERS = 12_000
_INLINE_OPTION_BYTES = 4096
_NUMBER_BYTES = 20
_KEY_BYTES = 512 * MIB


class KeyOptions(Declared):
    keys: str | Items[str] | None = option("Columns to give back beside the predictions.")


PREDICT = TableForm(ModelChoice, plm.PredictOptions, KeyOptions, DatasetChoice)
CURVE = Form(CurveOptions)


def predict(stores: Stores, payload: Payload) -> Reply:
    submission = with_dataset(stores, PREDICT.parse(payload))
    stored = stores.models.load(submission.choices[ModelChoice].model_id)
    return score(stored.model, stored.id, submission, payload.accept)


def score(
    model: plm.Model, model_id: str, submission: Submission, accept: str, inline: bool = False
) -> Reply:
    media_type = negotiate(accept, _FORMATS)
    names = as_tuple(submission.choices[KeyOptions].keys)
    # A row may leave its cells out, so a short array of rows can stand for a large table.
    rows = len(submission.data) if isinstance(submission.data, list) else 0
    if inline and rows > 1 and rows * (len(model.needs) + len(names)) > _INLINE_CELLS:
        raise NeedsPool
    # A key that the model does not use keeps its text, so that `007` comes back as `007`.
    key_needs: dict[str, Need] = {key: model.optional_needs.get(key, "category") for key in names}
    submission.read_for(model)
    # A model of the mean alone needs no column, but any one says how many rows there are.
    needs = model.needs or {
        name: model.optional_needs.get(name, "category") for name in submission.names()[:1]
    }
    table = submission.table(key_needs | needs, model.optional_needs, every_row=True)
    prediction = evaluate(model, table, submission.choices[plm.PredictOptions], inline)
    keys = {name: table[name] for name in names}
    for name, column in keys.items():
        if len(column) != len(prediction.predictions):
            raise DataError(
                "ragged_columns",
                f"Key column {quoted(name)} has {len(column):,} values, and the other columns "
                f"have {len(prediction.predictions):,}.",
            )
    if keys:
        _check_key_size(keys, inline)
    if media_type != JSON:
        content = tables.write_predictions(prediction, keys, media_type)
        return counted(prediction, Reply(content, media_type, {"X-Model-Id": model_id}))
    parts = {name: part for name, part in vars(prediction).items() if part is not None}
    if submission.read_as not in (None, _AS_SENT):
        parts["read_as"] = submission.read_as
    if keys:
        # orjson refuses whole numbers past 64 bits, and an id may be one.
        lists = {name: tables.to_list(column) for name, column in keys.items()}
        parts["keys"] = orjson.Fragment(pydantic_core.to_json(lists, inf_nan_mode="null"))
    return counted(prediction, Reply(to_json({"model_id": model_id, **parts})))


def evaluate(
    model: plm.Model, table: dict[str, Any], options: plm.PredictOptions, inline: bool
) -> Prediction:
    if inline:
        rows = max(map(len, table.values()), default=0)
        # An interval multiplies each row by the covariance matrix, which BLAS does quickly.
        per_row = model.width * (1 + model.width // 50 if options.interval else 1)
        if rows > _INLINE_ROWS or rows * per_row > _INLINE_WORK:
            raise NeedsPool
    prediction = model.predict(
        table, options.interval, options.level, options.terms, options.original_scale
    )
    groups = (prediction.terms, prediction.probabilities, prediction.quantiles)
    if inline and any(groups):
        columns = sum(len(group or ()) for group in groups)
        label = max(map(len, prediction.probabilities or [""]))
        if rows * (columns * _NUMBER_BYTES + label) > IN_SERVER:
            raise NeedsPool
    return prediction


def check_json_is_simple(content: bytes) -> None:
    """Arrays and objects are the costly part of JSON, and a mebibyte can hold 300,000 of them."""
    if len(content) > 2 * _INLINE_CONTAINERS:
        # `[` and `{` differ in one bit.
        openings = (np.frombuffer(content, np.uint8) | 0x20) == ord("{")
        if np.count_nonzero(openings) > _INLINE_CONTAINERS:
            raise NeedsPool


def check_options_are_short(payload: Payload, options: Iterable[object]) -> None:
    """Long lists of options take too long to check in the server."""
    most = _INLINE_OPTION_BYTES
    if len(payload.content) > most and len(pydantic_core.to_json(list(options))) > most:
        raise NeedsPool


def _check_key_size(keys: dict[str, Any], inline: bool) -> None:
    """A file may hold a long label once, and the reply repeats it for each of its rows."""
    size = 0
    for column in keys.values():
        if isinstance(column, plm.Text):
            lengths = [*map(len, map(orjson.dumps, column.labels)), len("null")]
            size += int(np.array(lengths)[column.codes].sum())
        else:
            size += _NUMBER_BYTES * len(column)
    if size > _KEY_BYTES:
        raise LimitError(
            "reply_too_large",
            f"`keys` would add {size:,} bytes to the reply, and the limit is {_KEY_BYTES:,}. "
            "Name fewer or shorter columns, or send fewer rows.",
        )
    if inline and size > IN_SERVER:
        raise NeedsPool


def counted(prediction: Prediction, reply: Reply) -> Reply:
    reply.rows = len(prediction.predictions)
    reply.extrapolated, reply.skipped = len(prediction.extrapolated), len(prediction.skipped)
    return reply


def curve(stores: Stores, payload: Payload, name: str) -> Reply:
    options = CURVE.read(payload.query, values=json_object(payload))[CurveOptions]
    stored = stores.models.load(name)
    grid = stored.model.curve(options.smooth, options.at, options.level)
    return Reply(to_json({"model_id": stored.id, **vars(grid)}))
