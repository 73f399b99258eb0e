"""Judging a model on other rows, as it runs in the pool."""

import plm
from app.intake import Payload, TableForm
from app.models.schemas import ModelChoice
from app.models.visibility import visible_json
from app.replies import merged, to_json
from app.storage import Stores
from app.streaming import DatasetChoice, with_dataset
from plm.diagnostics.sample import without_rows

DIAGNOSE = TableForm(ModelChoice, DatasetChoice)


def diagnose(stores: Stores, payload: Payload) -> bytes:
    submission = with_dataset(stores, DIAGNOSE.parse(payload))
    stored = stores.models.load(submission.choices[ModelChoice].model_id)
    if submission.data is None:
        return with_id(stored.id, visible_json(stored, payload.full_key))
    submission.read_for(stored.model)
    with submission.rows(stored.model.needs, stored.model.optional_needs) as rows:
        found = plm.diagnose(stored.model, rows)
    report = to_json(found if payload.full_key else without_rows(found))
    return with_id(stored.id, merged(report, to_json({"read_as": submission.read_as})))


def with_id(model_id: str, diagnostics: bytes) -> bytes:
    return merged(to_json({"model_id": model_id}), diagnostics)
