"""Fitting, as it runs in the pool."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import orjson

import plm
from app import VERSION
from app.intake import Payload, Submission, TableForm
from app.jobs.intake import RequestSummary
from app.models.records import prepare
from app.models.schemas import Provenance, StoreOptions
from app.storage import Stores
from app.storage.models import NewModel
from app.streaming import DatasetChoice, Progress, with_dataset

FIT = TableForm(plm.Options, StoreOptions, DatasetChoice)


def fit(stores: Stores, payload: Payload, progress: Progress | None = None) -> NewModel:
    progress = progress or Progress()
    submission = with_dataset(stores, FIT.parse(payload), progress)
    filing = submission.choices[StoreOptions]
    spec = plm.specify(**submission.choices.plain(plm.Options))
    progress.expect(spec)
    with ThreadPoolExecutor(1) as beside:
        hashing = beside.submit(submission.data_sha256)
        with submission.rows(spec.needs) as rows:
            model, diagnostics = plm.fit_and_diagnose(rows, spec)
    dataset_id = submission.choices[DatasetChoice].dataset_id
    provenance = Provenance(hashing.result(), spec.options.seed, VERSION, dataset_id)
    fingerprint = _fingerprint(submission, provenance.data_sha256)
    return prepare(model, diagnostics, provenance, filing, fingerprint)


def check(stores: Stores, payload: Payload) -> RequestSummary:
    """What can be checked before the fit becomes a job."""
    submission = with_dataset(stores, FIT.parse(payload))
    submission.check(plm.specify(**submission.choices.plain(plm.Options)).needs)
    dataset_id = submission.choices[DatasetChoice].dataset_id
    return RequestSummary(dataset_id, _fingerprint(submission, submission.data_sha256()))


def fingerprint(stores: Stores, payload: Payload) -> str:
    """The same for a repeated request, though a form's boundary differs each time."""
    submission = with_dataset(stores, FIT.parse(payload))
    return _fingerprint(submission, submission.data_sha256())


def _fingerprint(submission: Submission, data_sha256: str) -> str:
    options = [submission.choices[kind].model_dump() for kind in FIT.kinds]
    return hashlib.sha256(orjson.dumps([data_sha256, options])).hexdigest()
