"""Fitting, as it runs in the pool."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import orjson

import plm
from app import VERSION
from app.intake import Payload, Submission, TableForm
from app.models.filing import prepare
from app.models.schemas import Provenance, StoreOptions
from app.storage import Stores
from app.storage.models import NewModel

FIT = TableForm(plm.Options, StoreOptions)


def fit(stores: Stores, payload: Payload) -> NewModel:
    submission = FIT.parse(payload)
    filing = submission.choices[StoreOptions]
    spec = plm.specify(**submission.choices.plain(plm.Options))
    with ThreadPoolExecutor(1) as beside:
        hashing = beside.submit(submission.data_sha256)
        model, diagnostics = plm.fit_and_diagnose(submission.table(spec.needs), spec)
    provenance = Provenance(hashing.result(), spec.options.seed, VERSION)
    fingerprint = _fingerprint(submission, provenance.data_sha256)
    return prepare(model, diagnostics, provenance, filing, fingerprint)


def fingerprint(stores: Stores, payload: Payload) -> str:
    """The same for a repeated request, though a form's boundary differs each time."""
    submission = FIT.parse(payload)
    return _fingerprint(submission, submission.data_sha256())


def _fingerprint(submission: Submission, data_sha256: str) -> str:
    options: list[object] = [submission.choices[kind] for kind in FIT.kinds]
    return hashlib.sha256(orjson.dumps([data_sha256, options])).hexdigest()
