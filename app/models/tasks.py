"""Fitting, as it runs in the pool."""

from concurrent.futures import ThreadPoolExecutor

import plm
from app import VERSION
from app.intake import Payload, Submission, TableForm
from app.intake.fingerprint import fingerprint
from app.jobs.intake import RequestSummary
from app.models.records import prepare
from app.models.schemas import StoreOptions
from app.storage import Stores
from app.storage.models import NewModel
from app.streaming import DatasetChoice, Progress, with_dataset
from plm.results import Diagnostics
from plm.storage.export import Provenance

FIT = TableForm(plm.Options, StoreOptions, DatasetChoice)


def fit(stores: Stores, payload: Payload, progress: Progress | None = None) -> NewModel:
    progress = progress or Progress()
    submission = with_dataset(stores, FIT.parse(payload), progress)
    filing = submission.choices[StoreOptions]
    model, diagnostics, data_sha256 = fit_table(submission, progress)
    dataset_id = submission.choices[DatasetChoice].dataset_id
    provenance = Provenance(data_sha256, model.spec.options.seed, VERSION, dataset_id)
    request_hash = fingerprint(submission.choices, data_sha256)
    return prepare(model, diagnostics, provenance, filing, request_hash, submission.read_as)


def fit_table(submission: Submission, progress: Progress) -> tuple[plm.Model, Diagnostics, str]:
    """The model, its diagnostics and the SHA-256 of the table."""
    spec = _spec(submission)
    progress.expect(spec)
    with ThreadPoolExecutor(1) as beside:
        hashing = beside.submit(submission.data_sha256)
        with submission.rows(spec.needs) as rows:
            model, diagnostics = plm.fit_and_diagnose(rows, spec)
    return model, diagnostics, hashing.result()


def _spec(submission: Submission) -> plm.Spec:
    return plm.specify(**submission.choices.plain(plm.Options)).for_columns(submission.names)


def check(stores: Stores, payload: Payload) -> RequestSummary:
    """What can be checked before the fit becomes a job."""
    submission = with_dataset(stores, FIT.parse(payload))
    submission.check(_spec(submission).needs)
    dataset_id = submission.choices[DatasetChoice].dataset_id
    return RequestSummary(dataset_id, fingerprint(submission.choices, submission.data_sha256()))


def identify(stores: Stores, payload: Payload) -> str:
    """The request's fingerprint, with no fit."""
    submission = with_dataset(stores, FIT.parse(payload))
    return fingerprint(submission.choices, submission.data_sha256())
