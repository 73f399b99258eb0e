"""Storing a dataset once for each `Idempotency-Key`, as it runs in the pool."""

from collections.abc import Callable

from app.datasets import making
from app.datasets.schemas import UPLOAD
from app.datasets.uploads import Received
from app.intake import Payload
from app.intake.fingerprint import fingerprint
from app.storage import Stores
from app.storage.datasets import Dataset

Outcome = tuple[Dataset, bool]
"""The dataset, and whether an earlier request made it."""


def from_upload(stores: Stores, upload: Received, query: bytes, key: str | None) -> Outcome:
    choices = UPLOAD.read(query, upload.texts)
    request = key and fingerprint(choices, making.file_sha256(upload.file))
    return _once(stores, key, request, lambda: making.from_upload(stores, upload, choices))


def from_json(stores: Stores, payload: Payload, key: str | None) -> Outcome:
    submission = UPLOAD.parse(payload)
    request = key and fingerprint(submission.choices, submission.data_sha256())
    return _once(stores, key, request, lambda: making.from_json(stores, submission))


def _once(
    stores: Stores, key: str | None, request: str | None, make: Callable[[], making.Made]
) -> Outcome:
    if key and (earlier := stores.datasets.replay(key, request)):
        return earlier, True
    dataset, files = make()
    stored = stores.datasets.add(dataset, files, key, request)
    return stored, stored.id != dataset.id
