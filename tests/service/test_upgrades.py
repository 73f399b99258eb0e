"""What a release stored must open in every later one. Never regenerate a `format_*` folder."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.service.support import JSON, assert_holds

FORMATS = pytest.mark.parametrize("kept", [Path(__file__).with_name(f"format_{n}") for n in (1, 2)])


def cases_in(kept):
    return json.loads((kept / "predictions.json").read_bytes())


def check(client, case, **changes):
    reply = client.post("/predict", json=case["request"] | changes).json()
    for name, expected in case["columns"].items():
        assert reply.get("probabilities", reply)[name] == pytest.approx(expected, rel=1e-10)


@FORMATS
def test_a_data_folder_opens_and_its_models_predict(kept, serve, tmp_path):
    shutil.copytree(kept / "files", tmp_path / "files")
    with closing(sqlite3.connect(tmp_path / "catalog.db")) as catalog:
        catalog.executescript((kept / "catalog.sql").read_text("utf-8"))
    client, cases = serve(data_dir=tmp_path, job_retention_seconds=1e10).client, cases_in(kept)
    assert len(client.get("/models?tag=kept").json()["items"]) == len(cases)
    for name, case in cases.items():
        check(client, case)
        assert client.get(f"/models/{name}/summary").status_code == 200
    for replies in kept.glob("replies.json"):
        for path, released in json.loads(replies.read_bytes()).items():
            assert_holds(client.get(path).json(), released)


@FORMATS
def test_an_export_imports_and_predicts(kept, client):
    reply = client.post("/models/import", content=(kept / "export.json").read_bytes(), headers=JSON)
    check(client, cases_in(kept)["curve"], model_id=reply.json()["id"])
