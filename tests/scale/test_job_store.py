"""The records of jobs, on SQLite with a disk and on PostgreSQL with S3."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from app.errors import NotFound, Unavailable
from app.intake import Payload
from app.models import tasks as model_tasks
from app.storage.jobs import JobStore, NewJob, Superseded, body_name, finish
from app.storage.models import Filter
from app.storage.schema import new_id
from tests.servers import eventually
from tests.service.support import fit_request


def add(stores, key=None, jobs=None, dataset_id=None):
    new = NewJob(
        id=new_id(),
        kind="fit",
        request="{}",
        dataset_id=dataset_id,
        idempotency_key=key,
        fingerprint="",
    )
    stores.files.put(body_name(new.id), b"rows")
    return (jobs or stores.jobs).add(new)


def store_model(stores, attempt):
    new = model_tasks.fit(stores, Payload(fit_request(), "application/json"))
    succeed = partial(
        finish, job_id=attempt.id, status="succeeded", outcome="{}", attempt=attempt.attempts
    )
    stores.models.add(new, None, succeed)


def test_only_the_latest_attempt_of_an_open_job_stores_a_model(stores):
    job, cancelled = add(stores), stores.jobs.start(add(stores).id)
    first, second = stores.jobs.start(job.id), stores.jobs.start(job.id)
    stores.jobs.finish(cancelled.id, "cancelled")
    for attempt in (first, cancelled):
        with pytest.raises(Superseded):
            stores.jobs.report(attempt)
        with pytest.raises(Superseded):
            store_model(stores, attempt)
    store_model(stores, second)
    with pytest.raises(Superseded):
        store_model(stores, second)
    assert stores.jobs.start(job.id) is None
    assert len(stores.models.page(Filter(), None, 9)) == len(stores.files.names("models")) == 1


def test_requests_that_race_with_one_key_make_one_job(stores):
    stores.database.check()
    with ThreadPoolExecutor(4) as threads:
        made = {job.id for job in threads.map(lambda _: add(stores, "key"), range(4))}
    assert made == stores.jobs.heartbeats().seen_at.keys()
    assert stores.files.names("jobs") == [body_name(*made)]


def test_a_job_whose_dataset_was_just_deleted_is_refused(stores):
    with pytest.raises(NotFound, match="no dataset"):
        add(stores, dataset_id=new_id())
    assert stores.files.names("jobs") == []


def test_finished_jobs_expire_and_stray_bodies_are_swept(stores):
    brief = JobStore(stores.database, stores.files, retention_seconds=0.001)
    done, waiting = add(stores, "key"), add(stores)
    stray, now, arriving = new_id(), new_id(), new_id()
    for name in (stray, arriving):
        stores.files.put(body_name(name), b"rows")
    brief.finish(done.id, "failed")
    eventually(lambda: brief.with_key("key") is None)
    assert stores.jobs.get(done.id).status == "failed"
    brief.sweep(accepted_before=now)
    with pytest.raises(NotFound):
        stores.jobs.get(done.id)
    assert brief.get(waiting.id).status == "queued"
    assert sorted(stores.files.names("jobs")) == [body_name(waiting.id), body_name(arriving)]


@pytest.mark.outside
@pytest.mark.parametrize("back_end", ["shared"], indirect=True)
def test_a_machine_that_vanishes_within_a_transaction_does_not_lock_its_job(stores):
    job = add(stores)
    with pytest.raises(Unavailable), stores.database.transaction() as silent:
        finish(silent, job.id, "failed", None, None)
        assert stores.jobs.start(job.id).status == "running"
