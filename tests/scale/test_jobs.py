"""Jobs, when nothing goes wrong with the machine."""

from pathlib import Path

import pytest

from tests.scale.support import (
    ASYNC,
    FORMULA,
    assert_agree,
    finished,
    job_when,
    long_table,
    submit,
    under_way,
    upload,
)
from tests.servers import eventually
from tests.service.support import BOSTON, CSV, refusal, sample


@pytest.fixture(scope="module")
def slow(chunked):
    return upload(chunked.client, long_table())


def kept_requests(service):
    return list(Path(service.env["PLM_DATA_DIR"]).glob("files/jobs/*"))


@pytest.mark.parametrize(
    "request_",
    [
        {"files": {"data": BOSTON}, "data": {"formula": "medv ~ rm + s(dis)", "alias": "job"}},
        {"content": BOSTON, "headers": CSV, "params": {"y": "medv", "x": "rm", "alias": "job"}},
    ],
    ids=["form", "body"],
)
def test_a_job_gives_the_model_of_the_plain_request(chunked, client, request_):
    plain = client.post("/fit", **request_).json()
    headers = request_.get("headers", {}) | {"prefer": "wait=1, Respond-Async"}
    reply = client.post("/fit", **request_ | {"headers": headers})
    assert (reply.status_code, reply.json()["status"]) == (202, "queued")
    assert reply.headers["location"] == f"/jobs/{reply.json()['id']}"
    assert reply.headers["preference-applied"] == "respond-async"
    job = finished(client, reply.json()["id"])
    assert (job["status"], job["progress"], job["attempts"]) == ("succeeded", 1, 1)
    model = client.get("/models/job").json()
    assert model["id"] == job["model_id"] != plain["id"]
    assert_agree(model, plain)
    eventually(lambda: not kept_requests(chunked))


def test_a_comparison_is_the_result_of_its_job(client):
    body = {"formula": FORMULA, "data": sample(), "folds": 3}
    job = finished(client, submit(client, "/compare", **body))
    assert_agree(job["result"], client.post("/compare", json=body).json())


@pytest.mark.parametrize("route", ["/fit", "/compare"])
def test_a_wrong_request_is_refused_at_once(chunked, client, slow, route):
    for body, status, code in [
        ({"formula": FORMULA, "data": {}, "metod": "reml"}, 422, "unknown_option"),
        ({"formula": FORMULA}, 422, "missing_data"),
        ({"formula": "y ~ nothing", "dataset_id": slow}, 422, "unknown_column"),
        ({"formula": FORMULA, "dataset_id": "0" * 28}, 404, "dataset_not_found"),
    ]:
        refusal(client.post(route, json=body, headers=ASYNC), status, code)
    assert not kept_requests(chunked)


def test_wrong_rows_fail_the_job_with_the_plain_requests_problem(chunked, client):
    body = {"formula": FORMULA, "data": sample() | {"z": ["secret", *range(199)]}}
    job = finished(client, submit(client, **body))
    assert (job["status"], job["model_id"]) == ("failed", None)
    plain = client.post("/fit", json=body).json()
    assert job["error"] == plain | {"request_id": job["id"], "detail": job["error"]["detail"]}
    assert job["error"]["detail"].startswith("Column 'z', row 0: '…' is not a number.")
    assert "secret" not in chunked.log()


def test_a_repeated_key_gives_the_same_job_and_model(client):
    key, body = {"idempotency-key": "nightly"}, {"formula": FORMULA, "data": sample()}
    job_id = submit(client, headers=key, **body)
    assert submit(client, headers=key, **body) == job_id
    model_id = finished(client, job_id)["model_id"]
    assert submit(client, headers=key, **body) == job_id
    assert client.post("/fit", json=body, headers=key).json()["id"] == model_id
    other = client.post("/fit", json=body | {"k": 4}, headers=key | ASYNC)
    refusal(other, 422, "idempotency_key_reused")
    assert client.delete(f"/jobs/{job_id}").json()["status"] == "succeeded"


def test_jobs_wait_their_turn_show_progress_and_can_be_cancelled(chunked, client, slow):
    running = submit(client, dataset_id=slow, tags="cancelled")
    first_seen = under_way(client, running)
    dropped, waiting = (submit(client, data=sample(), tags=tag) for tag in ("cancelled", "kept"))
    full = client.post("/fit", json={"formula": FORMULA, "data": sample()}, headers=ASYNC)
    refusal(full, 503, "overloaded")
    assert running in refusal(client.delete(f"/datasets/{slow}"), 409, "dataset_in_use")
    assert client.post("/fit", json={"formula": FORMULA, "data": sample()}).status_code == 201
    job_when(client, running, lambda job: first_seen["progress"] < job["progress"] < 1)
    assert client.get(f"/jobs/{waiting}").json()["status"] == "queued"

    for job_id in (dropped, running):
        assert client.delete(f"/jobs/{job_id}").json()["status"] == "cancelled"
    # There is one slot, so this also shows that the running job's work was stopped.
    assert finished(client, waiting)["status"] == "succeeded"
    assert client.get(f"/jobs/{dropped}").json()["attempts"] == 0
    assert client.get("/models?tag=cancelled").json()["items"] == []
    assert {event["level"] for event in chunked.events()} == {"info"}, chunked.log()


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_an_unknown_job(client, method):
    for name in ("0" * 28, "%00"):
        refusal(client.request(method, f"/jobs/{name}"), 404, "job_not_found")


def test_a_table_sent_with_the_request_shows_progress_too(client):
    body = {"formula": FORMULA, "data": sample(), "folds": 100, "candidates": [{"k": 5}] * 20}
    job_id = submit(client, "/compare", **body)
    assert under_way(client, job_id)["status"] == "running"
    client.delete(f"/jobs/{job_id}")
