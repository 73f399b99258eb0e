"""A stored model's diagnostics, as a caller may see them: single rows need a full key."""

import orjson

from app.replies import to_json
from app.storage.models import StoredModel
from plm.diagnostics.sample import without_rows
from plm.results import Diagnostics
from plm.spec.declared import validated


def visible(stored: StoredModel, full_key: bool) -> Diagnostics:
    diagnostics = validated(
        Diagnostics, orjson.loads(stored.diagnostics), "model_damaged", "The model"
    )
    return diagnostics if full_key else without_rows(diagnostics)


def visible_json(stored: StoredModel, full_key: bool) -> bytes:
    return stored.diagnostics if full_key else to_json(visible(stored, full_key))


def visible_tag(tag: str, full_key: bool) -> str:
    """The two views differ, so a cache must not give one for the other."""
    return tag if full_key else f"{tag}-read"
