"""Single rows go only to full keys, on every route that shows a model."""

import json
from pathlib import Path

import pytest

from tests.reports.models import table
from tests.servers import Service

FULL, READ = ({"authorization": f"Bearer {key * 32}"} for key in "fr")
EXPORT = Path(__file__).parents[1] / "service" / "format_1" / "export.json"
ROWS = table(127)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = {"api_keys": "f" * 32, "read_keys": "r" * 32}
    with Service(tmp_path_factory.mktemp("keyed"), **keys) as running:
        yield running.client


@pytest.fixture(scope="module", params=["keep_sample", "format 1"])
def model(keyed, request):
    if request.param == "keep_sample":
        body = {"formula": "y ~ s(z)", "data": ROWS, "keep_sample": True}
        return keyed.post("/fit", json=body, headers=FULL).json()["id"]
    headers = FULL | {"content-type": "application/json"}
    return keyed.post("/models/import", content=EXPORT.read_bytes(), headers=headers).json()["id"]


def test_diagnostics_and_exports(keyed, model):
    def views(key):
        yield keyed.get(f"/diagnostics?model_id={model}", headers=key).json()
        yield keyed.post("/diagnostics", json={"model_id": model}, headers=key).json()
        yield keyed.get(f"/models/{model}/export", headers=key).json()["diagnostics"]

    for full, read in zip(views(FULL), views(READ), strict=True):
        assert full["sample"]["residuals"] and full["influence"]["rows"]
        assert (read["sample"], read["influence"]["rows"]) == (None, [])
        assert min(read["bins"]["fitted"]["rows"]) >= 5


def test_pictures_and_pages(keyed, model):
    for view, sign in {"plot.svg": ">rows<", "summary": "Cook's", "report": "Cook"}.items():
        full = keyed.get(f"/models/{model}/{view}", headers=FULL)
        cached = READ | {"if-none-match": full.headers["etag"]}
        read = keyed.get(f"/models/{model}/{view}", headers=cached)
        assert sign in full.text
        assert read.status_code == 200 and sign not in read.text


def test_drift_of_a_dataset_without_its_response(keyed):
    body = {"formula": "y ~ s(z)", "data": ROWS}
    model = keyed.post("/fit", json=body, headers=FULL).json()["id"]
    upload = {"content": "z\n" + "0.99\n" * 50, "headers": FULL | {"content-type": "text/csv"}}
    body = {"model_id": model, "dataset_id": keyed.post("/datasets", **upload).json()["id"]}
    reply = keyed.post("/diagnostics", json=body, headers=FULL).json()
    assert reply["drift"]["columns"]["z"]["distance"] > 0.9
    assert reply["findings"][0]["code"] == "drift"


def test_an_older_model_says_that_it_has_no_bins(keyed):
    headers = FULL | {"content-type": "application/json"}
    model = keyed.post("/models/import", content=EXPORT.read_bytes(), headers=headers).json()
    request = json.loads(EXPORT.with_name("predictions.json").read_bytes())["curve"]["request"]
    body = {"model_id": model["id"], "data": request["data"]}
    drift = keyed.post("/diagnostics", json=body, headers=READ).json()["drift"]
    assert "no bins" in drift["reason"]
    assert drift["predictions"]["distance"] is None
