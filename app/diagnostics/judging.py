"""Judging a model on other rows, as it runs in the pool."""

import plm
from app.intake import Payload, TableForm
from app.models.schemas import ModelChoice
from app.replies import merged, to_json
from app.storage import Stores

DIAGNOSE = TableForm(ModelChoice)


def diagnose(stores: Stores, payload: Payload) -> bytes:
    submission = DIAGNOSE.parse(payload)
    stored = stores.models.load(submission.choices[ModelChoice].model_id)
    if submission.data is None:
        return with_id(stored.id, stored.diagnostics)
    table = submission.table(stored.model.needs, stored.model.optional_needs)
    return with_id(stored.id, to_json(plm.diagnose(stored.model, table)))


def with_id(model_id: str, diagnostics: bytes) -> bytes:
    return merged(to_json({"model_id": model_id}), diagnostics)
