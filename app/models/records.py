"""From a fitted or imported model to what the store takes."""

import hashlib
from datetime import UTC, datetime

import plm
from app.models.schemas import Listing, Record, StoreOptions, as_tuple
from app.replies import merged, to_json
from app.storage.archive import Archive, pack
from app.storage.models import NewModel
from app.storage.schema import new_id
from app.tables import ReadAs
from plm.results import Diagnostics
from plm.storage.export import Provenance


def prepare(
    model: plm.Model,
    diagnostics: Diagnostics,
    provenance: Provenance,
    options: StoreOptions,
    fingerprint: str | None = None,
    read_as: ReadAs | None = None,
) -> NewModel:
    fitted, now = model.document, datetime.now(UTC)
    record = Record(new_id(now), now, as_tuple(options.tags), provenance)
    listing = Listing(
        **vars(record),
        formula=fitted.formula,
        method=fitted.method,
        family=fitted.family,
        n=fitted.n,
        metrics=fitted.metrics,
    )
    beside = {"read_as": read_as, "findings": diagnostics.findings}
    document = merged(to_json(record), to_json(fitted), to_json(beside))
    content = pack(Archive(model, document, to_json(diagnostics)))
    return NewModel(
        id=record.id,
        content=content,
        sha256=hashlib.sha256(content).hexdigest(),
        document=document,
        listing=to_json(listing).decode(),
        family=fitted.family,
        method=fitted.method,
        response=fitted.response,
        rows=fitted.n,
        tags=record.tags,
        alias=options.alias,
        fingerprint=fingerprint,
    )
