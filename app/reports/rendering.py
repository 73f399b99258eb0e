"""A stored model's summary, plots and report, as they run in the pool."""

from datetime import datetime

import orjson

from app import VERSION
from app.models.visibility import visible
from app.replies import Reply
from app.storage import Stores
from app.storage.models import StoredModel
from plm import reports
from plm.results import Diagnostics, ModelDocument

TEXT, HTML = "text/plain", "text/html"
IMAGES = {"png": "image/png", "svg": "image/svg+xml"}

_HEADERS = {"Content-Security-Policy": reports.POLICY}


def summary(stores: Stores, model_id: str, full_key: bool) -> Reply:
    text = reports.summary(*_results(stores.models.load(model_id), full_key))
    return Reply(text.encode(), TEXT, _HEADERS)


def picture(
    stores: Stores, model_id: str, full_key: bool, kind: reports.ImageFormat, only: reports.Only
) -> Reply:
    image = reports.image(*_results(stores.models.load(model_id), full_key), kind, only)
    return Reply(image, IMAGES[kind], _HEADERS)


def report(stores: Stores, model_id: str, full_key: bool) -> Reply:
    stored = stores.models.load(model_id)
    created_at = datetime.fromisoformat(orjson.loads(stored.document)["created_at"])
    record = {
        "Model": model_id,
        "Created": f"{created_at.day} {created_at:%B %Y, %H:%M} UTC",
        "Report by": f"plm-service {VERSION}",
    }
    return Reply(reports.html(*_results(stored, full_key), record).encode(), HTML, _HEADERS)


def _results(stored: StoredModel, full_key: bool) -> tuple[ModelDocument, Diagnostics]:
    return stored.model.document, visible(stored, full_key)
