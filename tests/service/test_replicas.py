"""Replicas on real PostgreSQL and S3."""

from contextlib import ExitStack

import pytest

from tests.servers import Service, eventually
from tests.service.support import JSON, fit, fit_request, predict, refusal

pytestmark = pytest.mark.outside


@pytest.fixture(scope="module")
def replicas(postgres, s3, tmp_path_factory):
    """Three replicas that start together on an empty database."""
    shared = {"database_url": postgres.new_database(), "storage_url": s3.new_prefix()}
    with ExitStack() as stack:
        started = [Service(tmp_path_factory.mktemp("replica"), s3.env, **shared) for _ in range(3)]
        for replica in started:
            stack.callback(replica.launch().stop)
        yield [replica.wait_until_ready() for replica in started]


def test_replicas_that_start_together_migrate_without_a_fault(replicas):
    for replica in replicas:
        assert replica.client.get("/readyz").status_code == 200
        assert {event["level"] for event in replica.events()} == {"info"}


def test_a_model_fitted_on_one_replica_is_served_by_the_others(replicas):
    first, *others = (replica.client for replica in replicas)
    document = fit(first, alias="shared")
    for other in others:
        assert other.get("/models/shared").json() == document
        assert predict(other, "shared").text == predict(first, "shared").text


@pytest.mark.parametrize(("back_end", "code"), [("postgres", "database"), ("s3", "storage")])
def test_an_outage_gives_503_and_ends_by_itself(request, replicas, back_end, code):
    server, client = request.getfixturevalue(back_end), replicas[0].client
    model_id = fit(replicas[1].client)["id"]
    server.stop()
    try:
        assert client.get("/healthz").status_code == 200
        for reply in (
            client.get("/readyz"),
            predict(client, model_id),
            client.post("/fit", content=fit_request(), headers=JSON),
        ):
            refusal(reply, 503, f"{code}_unavailable")
            assert "retry-after" in reply.headers
    finally:
        server.start()
    eventually(lambda: client.get("/readyz").is_success and predict(client, model_id).is_success)
    fit(client)


def test_a_replica_that_starts_before_its_database_catches_up(postgres, serve):
    database_url = postgres.new_database()
    postgres.stop()
    try:
        client = serve(database_url=database_url).client
        refusal(client.get("/readyz"), 503, "database_unavailable")
    finally:
        postgres.start()
    assert client.get("/models").json() == {"items": [], "next": None}


def test_a_missing_bucket_is_not_ready(s3, serve):
    client = serve(storage_url="s3://missing", env=s3.env).client
    refusal(client.get("/readyz"), 503, "storage_unavailable")
