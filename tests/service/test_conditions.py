"""`If-Match`, `If-None-Match` and `Idempotency-Key`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import orjson
import pytest

from app.intake import Payload
from app.intake.fingerprint import fingerprint
from app.models.tasks import FIT
from tests.service.support import BOSTON, CSV, FORMULA, fit, refusal, sample

JOB = {"prefer": "respond-async"}


def test_of_callers_who_make_an_alias_only_if_it_is_new_one_wins(client, model):
    def put(condition):
        target = {"model_id": model["id"]}
        return client.put("/aliases/first", json=target, headers={"if-none-match": condition})

    with ThreadPoolExecutor(4) as threads:
        won, *lost = sorted(threads.map(put, "****"), key=lambda reply: reply.status_code)
    assert won.status_code == 200
    for reply in (*lost, put(won.headers["etag"])):
        refusal(reply, 412, "alias_exists")
    assert put('"another"').status_code == 200
    refusal(client.delete("/aliases/first", headers={"if-none-match": "*"}), 412)
    assert client.delete("/aliases/first").status_code == 204


def test_a_delete_obeys_its_conditions(client):
    dataset = client.post("/datasets", json={"data": sample()})
    for path in (fit(client)["links"]["model"], dataset.headers["location"]):
        for condition in ({"if-match": '"other"'}, {"if-none-match": "*"}):
            refusal(client.delete(path, headers=condition), 412, "precondition_failed")
        tags = f'"other", {client.get(path).headers["etag"]}'
        assert client.delete(path, headers={"if-match": tags}).status_code == 204
        refusal(client.delete(path, headers={"if-match": "*"}), 404)


def test_a_repeated_upload_makes_one_dataset(service, client):
    def upload(key, headers=None, **way):
        return client.post("/datasets", headers={"idempotency-key": key, **(headers or {})}, **way)

    folder = Path(service.env["PLM_DATA_DIR"]) / "files/datasets"
    before = set(folder.glob("*"))
    with ThreadPoolExecutor(3) as threads:
        replies = list(threads.map(lambda _: upload("file", CSV, content=BOSTON), range(3)))
    replies.append(upload("file", files={"data": BOSTON}))
    assert len({reply.json()["id"] for reply in replies}) == len({*folder.glob("*")} - before) == 1
    assert sum("idempotent-replayed" in reply.headers for reply in replies) == 3
    for other in ({"content": BOSTON + b"\n"}, {"content": BOSTON, "params": {"decimal": "."}}):
        refusal(upload("file", CSV, **other), 422, "idempotency_key_reused")
    first, again = (upload("json", json={"data": sample()}).json()["id"] for _ in range(2))
    assert first == again
    client.delete(f"/datasets/{first}")
    assert upload("json", json={"data": sample()}).json()["id"] != first


def test_a_repeated_comparison_is_one_job(client):
    request = {"formula": FORMULA, "data": sample(40), "folds": 2, "candidates": [{"k": 3}]}
    headers = JOB | {"idempotency-key": "comparison"}
    first, again = (client.post("/compare", json=request, headers=headers) for _ in range(2))
    assert (again.json()["id"], again.headers["idempotent-replayed"]) == (
        first.json()["id"],
        "true",
    )
    other = client.post("/compare", json=request | {"folds": 3}, headers=headers)
    refusal(other, 422, "idempotency_key_reused")
    refusal(client.delete(first.headers["location"], headers={"if-match": '"other"'}), 412)
    assert client.delete(first.headers["location"], headers={"if-match": "*"}).is_success


@pytest.mark.parametrize(
    ("options", "released"),
    [
        ({"formula": FORMULA}, "7c8332d63b6dc053"),
        ({"y": "y", "z": [{"name": "z", "k": 4}], "tags": ["a"], "cov": "hc1"}, "6b7e98f86860c957"),
    ],
)
def test_a_request_has_the_fingerprint_that_the_first_release_gave_it(options, released):
    choices = FIT.parse(Payload(orjson.dumps(options), "application/json")).choices
    assert fingerprint(choices, "rows").startswith(released)
    assert not fingerprint(choices, "rows", added="later").startswith(released)
