"""Several workers act as one service, in their answers, metrics and logs."""

import time

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import Service, eventually
from tests.service.support import fit, predict, refusal, sample


@pytest.fixture(scope="module")
def pair(service, tmp_path_factory):
    """Two more workers on the shared service's data."""
    folder, data_dir = tmp_path_factory.mktemp("pair"), service.env["PLM_DATA_DIR"]
    with Service(folder, workers=2, data_dir=data_dir, auth="gateway") as running:
        eventually(lambda: running.log().count("startup complete") == 2)
        yield running


@pytest.fixture(scope="module")
def connections(pair):
    """A client connected to each worker."""
    workers = [
        child for child in pair.processes()[0].children() if "spawn_main" in str(child.cmdline())
    ]
    clients = []
    for other in workers:
        other.suspend()
        clients.append(httpx.Client(base_url=pair.url, trust_env=False, timeout=60))
        clients[-1].get("/healthz")
        other.resume()
    return clients


def total(service, name, **labels):
    families = text_string_to_metric_families(service.client.get("/metrics").text)
    return sum(
        item.value
        for family in families
        for item in family.samples
        if item.name == name and labels.items() <= item.labels.items()
    )


def test_every_worker_follows_an_alias_or_a_deletion_within_a_second(client, connections):
    old = fit(client, alias="moving")["id"]
    for worker in connections:
        assert predict(worker, "moving").json()["model_id"] == old
        assert predict(worker, old).status_code == 200
    new = fit(client, alias="moving")["id"]
    client.delete(f"/models/{old}").raise_for_status()
    time.sleep(1)
    for worker in connections:
        assert predict(worker, "moving").json()["model_id"] == new
        refusal(predict(worker, old), 404)


def test_metrics_add_up_across_workers(pair, connections, model):
    names = [f"plm_{kind}_rows_total" for kind in ("predicted", "extrapolated", "skipped")]
    before = [total(pair, name) for name in names]
    for worker in connections:
        predict(worker, model["id"], {"x": [0, 0, None, 0], "z": [5, 6, 0.5, 0.5]})
    assert [total(pair, name) - was for name, was in zip(names, before, strict=True)] == [8, 4, 2]


def test_behind_a_gateway_any_host_is_answered(pair):
    assert pair.client.get("/models", headers={"host": "models.example"}).status_code == 200


def test_metrics_count_fits_and_keep_their_labels_bounded(service, client, model):
    fits = total(service, "plm_fits_total", family="gaussian", method="select")
    fit(client)
    client.get(f"/models/{model['id']}")
    client.request("PATCH", "/made-up-path")
    assert total(service, "plm_fits_total", family="gaussian", method="select") == fits + 1
    assert total(service, "plm_request_duration_seconds_count", route="/models/{model_id}")
    text = client.get("/metrics").text
    assert not any(word in text for word in (model["id"], "made-up", "PATCH"))


def test_logs_are_json_with_a_request_id_and_nothing_of_the_callers(service, client):
    table = sample() | {"private_name": ["private_cell"] + [1] * 199}
    reply = client.post(
        "/fit?formula=y~s(private_name)", json={"data": table}, headers={"x-request-id": "trace-7"}
    )
    assert "private_cell" in refusal(reply, 422)
    assert reply.headers["x-request-id"] == reply.json()["request_id"] == "trace-7"
    forged = client.get("/models/private_alias", headers={"x-request-id": '"} private {"'})
    eventually(lambda: forged.headers["x-request-id"] in service.log())
    (event,) = (event for event in service.events() if event["request_id"] == "trace-7")
    assert (event["route"], event["status"]) == ("/fit", 422)
    assert "private" not in service.log()
