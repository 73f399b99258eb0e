"""The routes give what the library does, to the keys that may have it."""

import json
from dataclasses import asdict

import pandas as pd
import pytest

import plm
from tests.core.support import rich
from tests.servers import Service

FULL, READ = ({"authorization": f"Bearer {key * 32}"} for key in "fr")
FRAME = pd.DataFrame(rich(400)).assign(firm=lambda each: "unit-" + each.firm.astype(str))
CSV, FORMULA = FRAME.to_csv(index=False), "y ~ x * kind + a | firm"
MODEL = plm.fit(FRAME, FORMULA)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = {"api_keys": "f" * 32, "read_keys": "r" * 32}
    with Service(tmp_path_factory.mktemp("keyed"), **keys) as running:
        fields = {"formula": FORMULA, "alias": "fe"}
        assert running.client.post(
            "/fit", data=fields, files={"data": CSV}, headers=FULL
        ).is_success
        yield running.client


def test_effects_however_the_table_is_sent(keyed):
    path, question = "/models/fe/effects", {"variable": "x", "values": [0, 0.5], "by": "grade"}
    as_csv = {"content": CSV, "headers": FULL | {"content-type": "text/csv"}}
    stored = question | {"dataset_id": keyed.post("/datasets", **as_csv).json()["id"]}
    replies = [
        keyed.post(path, json=question | {"data": FRAME.to_dict("list")}, headers=READ),
        keyed.post(path, data=question, files={"data": CSV}, headers=READ),
        keyed.post(path, params=question | {"values": json.dumps([0, 0.5])}, **as_csv),
        keyed.post(path, params=question | {"values": "0,0.5"}, **as_csv),
        keyed.post(path, json=stored, headers=FULL),
    ]
    for reply in replies:
        for found, own in zip(
            reply.json()["effects"], MODEL.effects(FRAME, **question), strict=True
        ):
            assert (found.pop("group"), found.pop("values")) == (own.group, own.values)
            assert found == pytest.approx({key: asdict(own)[key] for key in found})
    assert keyed.post(path, json=stored, headers=READ).status_code == 403


def test_hypotheses_however_they_are_sent(keyed):
    body = {"hypothesis": ["kind[q] = kind[r]", "x + x:kind[q] = 2"]}
    form = [("hypothesis", (None, text)) for text in body["hypothesis"]]
    for sent in ({"json": body}, {"params": body}, {"files": form}):
        reply = keyed.post("/models/fe/test", headers=READ, **sent).json()
        assert reply["p_value"] == pytest.approx(MODEL.test(**body).p_value)
    assert keyed.post("/models/fe/test", headers=READ).json()["code"] == "missing_option"


def test_covariance_and_table(keyed):
    reply = keyed.get("/models/fe/covariance?name=a&name=kind[q]", headers=READ).json()
    assert reply["names"] == ["a", "kind[q]"]
    assert reply["matrix"] == pytest.approx(MODEL.covariance(reply["names"]).matrix)
    path = f"/models/table?id=fe&id={reply['model_id']}&format=latex"
    table = keyed.get(path, headers=READ)
    assert table.text == plm.table([MODEL, MODEL], label=["fe", "(2)"], format="latex")
    cached = READ | {"if-none-match": table.headers["etag"]}
    assert keyed.get(path, headers=cached).status_code == 304
    assert keyed.get("/models/table?id=fe&id=none", headers=READ).status_code == 404
    assert keyed.get("/models/table", headers=READ).json()["code"] == "missing_option"
    keyed.put("/aliases/table", json={"model_id": "fe"}, headers=FULL)
    assert keyed.get("/models/table", headers=READ).json()["id"] == reply["model_id"]
    assert keyed.get(path, headers=READ).text == table.text


def test_no_reply_names_a_unit(keyed):
    data = {"x": [1], "a": [0], "kind": ["p"], "firm": ["unit-1"]}
    for values in (None, ["unit-1", "unit-2"], ["unit", "unit"]):
        body = {"variable": "firm", "values": values, "data": data}
        reply = keyed.post("/models/fe/effects", json=body, headers=READ)
        assert reply.status_code == 422 and "unit-" not in reply.text
    for path in ("/models/fe/covariance", "/models/table?id=fe&format=csv"):
        assert "unit-" not in keyed.get(path, headers=READ).text
    reply = keyed.post("/models/fe/test", json={"hypothesis": "firm[unit-1]"}, headers=READ)
    assert reply.json()["code"] == "unknown_coefficient"


def test_each_groups_own_slope_needs_a_full_key(keyed):
    fields, files = {"formula": "y ~ x + re(firm, by=x)", "alias": "re"}, {"data": CSV}
    keyed.post("/fit", data=fields, files=files, headers=FULL)
    for by, key, status in (("firm", FULL, 200), ("firm", READ, 403), ("kind", READ, 200)):
        question = {"variable": "x", "by": by}
        reply = keyed.post("/models/re/effects", data=question, files=files, headers=key)
        assert reply.status_code == status
