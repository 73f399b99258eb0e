"""Jobs, when processes, machines and stores fail."""

import os
import shutil
import signal
from contextlib import ExitStack
from itertools import count

import pytest

from tests.scale.support import (
    ASYNC,
    FORMULA,
    SLOW,
    Worker,
    finished,
    job_when,
    long_table,
    submit,
    under_way,
    upload,
)
from tests.servers import ROOT, Service, eventually
from tests.service.support import pool_processes, predict, refusal, sample

pytestmark = pytest.mark.outside

LEASE = {"job_lease_seconds": 4}


@pytest.fixture
def worker(tmp_path):
    numbers = count()
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            Worker(tmp_path / f"worker-{next(numbers)}", **settings)
        )


def slow_job(client):
    return submit(client, dataset_id=upload(client, long_table()))


def assert_one_model_each(client, *job_ids):
    jobs = [finished(client, job_id) for job_id in job_ids]
    assert {job["status"] for job in jobs} == {"succeeded"}, jobs
    listed = [item["id"] for item in client.get("/models").json()["items"]]
    assert sorted(listed) == sorted(job["model_id"] for job in jobs)
    for job in jobs:
        assert predict(client, job["model_id"]).status_code == 200
    return jobs


def test_jobs_finish_after_kill_9_with_no_request_to_wake_them(back_end, serve):
    first = serve(**back_end, **LEASE, **SLOW)
    running = slow_job(first.client)
    under_way(first.client, running)
    just_accepted = slow_job(first.client)
    first.kill()
    second = serve(**back_end, **LEASE)
    eventually(lambda: second.log().count("job attempt ended") == 2, 120)
    assert_one_model_each(second.client, running, just_accepted)


def test_a_job_whose_worker_never_comes_back_goes_to_another(shared, serve, worker):
    client = serve(**shared, job_slots=0).client
    lost = worker(**shared, **LEASE, **SLOW)
    job_id = slow_job(client)
    under_way(client, job_id)
    worker(**shared, **LEASE)
    lost.kill()
    assert assert_one_model_each(client, job_id)[0]["attempts"] == 2


def test_a_worker_that_wakes_after_its_job_was_taken_stores_nothing(shared, serve, worker):
    client = serve(**shared, job_slots=0).client
    frozen = worker(**shared, **LEASE, chunk_bytes=100_000)
    job_id = slow_job(client)
    under_way(client, job_id)
    os.killpg(frozen.process.pid, signal.SIGSTOP)
    try:
        worker(**shared, **LEASE)
        finished(client, job_id)
    finally:
        os.killpg(frozen.process.pid, signal.SIGCONT)
    eventually(lambda: "job attempt ended" in frozen.log())
    assert_one_model_each(client, job_id)


def test_jobs_queued_before_an_upgrade_run_after_it(back_end, serve, tmp_path):
    old = serve(**back_end, **LEASE, **SLOW, job_slots=1)
    running = slow_job(old.client)
    queued = submit(old.client, data=sample())
    under_way(old.client, running)
    old.kill()

    # DBOS would take a change in a workflow's text for a new version, and leave its jobs alone.
    release = tmp_path / "release"
    shutil.copytree(ROOT / "app", release / "app")
    (release / "app/__init__.py").write_text('VERSION = "99.0"\n')
    engine = release / "app/worker/engine.py"
    changed = engine.read_text().replace("    _attempt(job_id)", "    _attempt(str(job_id))")
    assert changed != engine.read_text()
    engine.write_text(changed)
    env = back_end.get("env", {}) | {"PYTHONPATH": str(release)}
    client = serve(**back_end | {"env": env}, **LEASE).client
    for job in assert_one_model_each(client, running, queued):
        model = client.get(f"/models/{job['model_id']}").json()
        assert model["provenance"]["software_version"] == "99.0"


def assert_given_up(client, job_id):
    job = finished(client, job_id)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "worker_died")
    assert_one_model_each(client, submit(client, data=sample()))


def test_a_job_that_keeps_killing_its_worker_fails(back_end, serve, worker):
    client = serve(**back_end, job_slots=0).client
    job_id = slow_job(client)
    for attempt in (1, 2, 3):
        victim = worker(**back_end, **LEASE, **SLOW)
        job_when(client, job_id, lambda job, attempt=attempt: job["attempts"] == attempt)
        victim.kill()
    worker(**back_end, **LEASE)
    assert_given_up(client, job_id)


def test_a_job_that_keeps_killing_its_process_fails(shared, serve, worker):
    client = serve(**shared, job_slots=0).client
    survivor, job_id = worker(**shared, **SLOW), slow_job(client)
    for attempt in (1, 2, 3):
        under_way(client, job_id, attempt)
        pool_processes(survivor)[0].kill()
    assert_given_up(client, job_id)


def test_stopping_a_worker_hands_its_job_on_and_is_not_held_against_it(shared, serve, worker):
    client = serve(**shared, job_slots=0).client
    job_id, long_lease = slow_job(client), {"job_lease_seconds": 3600}
    for attempt in (1, 2, 3):
        leaving = worker(**shared, **long_lease, **SLOW)
        job_when(client, job_id, lambda job, attempt=attempt: job["attempts"] == attempt)
        leaving.stop()
        assert leaving.process.returncode == 0
        assert {event["level"] for event in leaving.events()} == {"info"}
        assert client.get(f"/jobs/{job_id}").json()["status"] == "queued"
    worker(**shared, **long_lease)
    assert_one_model_each(client, job_id)


@pytest.mark.parametrize(
    ("store", "code", "failures"), [("postgres", "database", 40), ("s3", "storage", 4)]
)
def test_a_job_outlasts_an_outage(request, shared, serve, store, code, failures):
    """The database is down for longer than the lease, and yet the job is not taken for lost."""
    service = serve(**shared, **LEASE, chunk_bytes=40_000)
    client, server = service.client, request.getfixturevalue(store)
    job_id = slow_job(client)
    under_way(client, job_id)
    server.stop()
    try:
        for reply in (
            client.post("/fit", json={"formula": FORMULA, "data": sample()}, headers=ASYNC),
            client.post("/datasets", json={"data": sample()}),
        ):
            refusal(reply, 503, f"{code}_unavailable")
        eventually(lambda: service.log().count(f"{code} failed") > failures)
    finally:
        server.start()
    assert assert_one_model_each(client, job_id)[0]["attempts"] == 1


def test_replicas_that_start_together_share_datasets_and_jobs(shared, tmp_path):
    replicas = [Service(tmp_path / f"replica-{number}", **shared) for number in range(2)]
    with ExitStack() as stack:
        for replica in replicas:
            stack.callback(replica.launch().stop)
        first, second = (replica.wait_until_ready().client for replica in replicas)
        dataset_id = upload(first, long_table())
        job_ids = [submit(second, dataset_id=dataset_id) for _ in range(6)]
        assert {job["attempts"] for job in assert_one_model_each(first, *job_ids)} == {1}
    for replica in replicas:
        assert {event["level"] for event in replica.events()} == {"info"}


def test_a_job_has_a_time_limit_and_expires(serve):
    service = serve(**SLOW, job_time_limit_seconds=2, job_retention_seconds=3)
    job_id = slow_job(service.client)
    assert finished(service.client, job_id)["error"]["code"] == "time_limit"
    eventually(lambda: service.client.get(f"/jobs/{job_id}").status_code == 404)
