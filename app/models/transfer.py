"""Models to and from plain JSON, as it runs in the pool."""

from dataclasses import replace

import orjson

import plm
from app.errors import Forbidden
from app.intake import Payload, json_object
from app.models.records import prepare
from app.models.schemas import StoreOptions, as_tuple
from app.models.visibility import visible
from app.replies import Reply
from app.storage import Stores
from app.storage.models import NewModel
from plm.spec.declared import validated
from plm.storage.export import Origin, read_export, write_export


def export_model(stores: Stores, model_id: str, full_key: bool) -> Reply:
    stored = stores.models.load(model_id)
    if stored.model.spec.formula.groupings and not full_key:
        raise Forbidden(
            "read_only_key", "The export holds each group's own effect, so it needs a full key."
        )
    origin = validated(Origin, orjson.loads(stored.document), "model_damaged", "The model")
    return Reply(write_export(origin, stored.model.to_state(), visible(stored, full_key)))


def import_model(stores: Stores, payload: Payload, filing: StoreOptions) -> NewModel:
    origin, state, diagnostics = read_export(json_object(payload))
    return prepare(
        plm.Model.from_state(state),
        diagnostics,
        replace(origin.provenance, imported_from=origin.id),
        StoreOptions(tags=origin.tags + as_tuple(filing.tags), alias=filing.alias),
        read_as=origin.read_as,
    )
