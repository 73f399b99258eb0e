"""What the first release stored must open in every later one. Never regenerate `format_1/`."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.service.support import JSON

KEPT = Path(__file__).with_name("format_1")
CASES = json.loads((KEPT / "predictions.json").read_bytes())


def check(client, case, **changes):
    reply = client.post("/predict", json=case["request"] | changes).json()
    for name, expected in case["columns"].items():
        assert reply.get("probabilities", reply)[name] == pytest.approx(expected, rel=1e-10)


def test_a_data_folder_opens_and_its_models_predict(serve, tmp_path):
    shutil.copytree(KEPT / "files", tmp_path / "files")
    with closing(sqlite3.connect(tmp_path / "catalog.db")) as catalog:
        catalog.executescript((KEPT / "catalog.sql").read_text("utf-8"))
    client = serve(data_dir=tmp_path).client
    assert len(client.get("/models?tag=kept").json()["items"]) == len(CASES)
    for name, case in CASES.items():
        check(client, case)
        assert client.get(f"/models/{name}/summary").status_code == 200


def test_an_export_imports_and_predicts(client):
    reply = client.post("/models/import", content=(KEPT / "export.json").read_bytes(), headers=JSON)
    check(client, CASES["curve"], model_id=reply.json()["id"])
