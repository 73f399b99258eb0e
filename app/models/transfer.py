"""Models to and from plain JSON, as it runs in the pool."""

from dataclasses import fields, replace

import orjson

import plm
from app.intake import Payload, json_object, validated
from app.models.records import prepare
from app.models.schemas import Export, Record, StoreOptions, as_tuple
from app.models.visibility import visible_json
from app.replies import Reply, to_json
from app.storage import Stores
from app.storage.models import NewModel


def export_model(stores: Stores, model_id: str, full_key: bool) -> Reply:
    stored = stores.models.load(model_id)
    document = orjson.loads(stored.document)
    export = {
        "format": 2,
        **{item.name: document[item.name] for item in fields(Record)},
        "read_as": document.get("read_as"),
        "state": stored.model.to_state(),
        "diagnostics": orjson.Fragment(visible_json(stored, full_key)),
    }
    return Reply(to_json(export))


def import_model(stores: Stores, payload: Payload, filing: StoreOptions) -> NewModel:
    export = validated(Export, json_object(payload), "invalid_export")
    return prepare(
        plm.Model.from_state(export.state),
        export.diagnostics,
        replace(export.provenance, imported_from=export.id),
        StoreOptions(tags=export.tags + as_tuple(filing.tags), alias=filing.alias),
        read_as=export.read_as,
    )
