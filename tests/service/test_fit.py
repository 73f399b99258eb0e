"""`/fit`, and the three ways of sending a table."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import plm
from tests.service.support import (
    BOSTON,
    CSV,
    FORMULA,
    JSON,
    as_csv,
    fit,
    fit_request,
    refusal,
    sample,
)


def estimates(document):
    return [item["estimate"] for item in document["coefficients"]]


def test_a_fit_is_the_cores_and_is_stored(client):
    reply = client.post("/fit", content=fit_request(), headers=JSON)
    document = reply.json()
    expected = plm.fit(sample(), FORMULA).document
    assert reply.status_code == 201
    assert reply.headers["location"] == f"/models/{document['id']}"
    assert estimates(document) == pytest.approx([item.estimate for item in expected.coefficients])
    assert document["metrics"]["mae"] == pytest.approx(expected.metrics.mae)
    assert client.get(reply.headers["location"]).json() == document


def test_findings_come_with_the_reply(client):
    formula = "medv ~ rm + lstat + s(dis)"
    document = client.post("/fit", params={"formula": formula}, content=BOSTON, headers=CSV).json()
    assert "heteroscedasticity" in [note["code"] for note in document["findings"]]
    assert document["findings"] == client.get(document["links"]["diagnostics"]).json()["findings"]


def test_every_way_of_sending_gives_the_same_model(client):
    table, terms = sample(), {"y": "y", "x": ["x"], "z": "z", "k": 6, "m0": [0.5, 1]}
    frame = pd.DataFrame(table)
    parquet = {"content-type": "application/vnd.apache.parquet"}
    replies = [
        client.post("/fit", json={"data": table, **terms}),
        client.post("/fit", json={"data": frame.to_dict("records"), **terms}),
        client.post("/fit", json={"data": table}, params=terms),
        client.post("/fit", files={"data": ("t.csv", as_csv(table))}, data=terms),
        client.post("/fit", files={"data": ("t.json", json.dumps(table).encode())}, data=terms),
        client.post("/fit", files={"data": frame.to_parquet()}, params=terms),
        client.post("/fit", content=as_csv(table), headers=CSV, params=terms),
        client.post("/fit", content=iter([as_csv(table)]), headers=CSV, params=terms),
        client.post("/fit", content=frame.to_parquet(), headers=parquet, params=terms),
    ]
    first, *others = (reply.raise_for_status().json() for reply in replies)
    for other in others:
        assert estimates(other) == pytest.approx(estimates(first), rel=1e-9)
        assert other["options"] == first["options"]


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_too_large_for_memory_arrives_whole(client, is_chunked):
    content = as_csv(sample(60_000))
    assert len(content) > 3 * 2**20
    body = iter([content]) if is_chunked else content
    document = client.post("/fit", content=body, headers=CSV, params={"formula": FORMULA}).json()
    assert document["n"] == 60_000
    assert document["provenance"]["data_sha256"] == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize(
    ("query", "same_as"),
    [
        ('z={"name": "z", "k": 4}', {"z": {"name": "z", "k": 4}}),
        ('x=["x"]&z=z&z_range=0,1', {"x": ["x"], "z": "z", "z_range": [0, 1]}),
        ("z=z&k=&seed=7", {"z": "z", "seed": 7}),
    ],
)
def test_text_options_mean_what_json_ones_do(client, query, same_as):
    from_text = client.post(f"/fit?y=y&{query}", json={"data": sample()}).raise_for_status()
    from_json = client.post("/fit", json={"y": "y", "data": sample(), **same_as})
    assert from_text.json()["smooths"] == from_json.json()["smooths"]


@pytest.mark.parametrize("name", ["房价", "x 1", "a.b", "class", "<b>", "=1+1", "[kg]", "a,b", "7"])
def test_odd_column_names_survive_a_form(client, name):
    table = sample()
    table[name] = table.pop("x")
    reply = client.post("/fit", files={"data": as_csv(table)}, data={"y": "y", "x": name})
    assert name in reply.json()["coefficients"][1]["name"]


def test_nan_in_json_is_a_missing_value(client):
    table = sample()
    table["x"][3], table["y"][5] = float("nan"), None
    reply = client.post(
        "/fit", content=json.dumps({"formula": FORMULA, "data": table}), headers=JSON
    )
    assert (reply.json()["n"], reply.json()["n_dropped"]) == (198, 2)


def test_provenance_says_how_to_repeat_the_fit(client):
    formula = "medv ~ rm + s(dis)"
    reply = client.post("/fit", files={"data": BOSTON}, data={"formula": formula, "seed": "5"})
    provenance = reply.json()["provenance"]
    assert provenance["data_sha256"] == hashlib.sha256(BOSTON).hexdigest()
    assert provenance["seed"] == 5
    assert provenance["software_version"] == client.get("/v2").json()["version"]


FORM = {"content-type": "multipart/form-data; boundary=b"}
CUT_FORM = b'--b\r\nContent-Disposition: form-data; name="data"; filename="t"\r\n\r\ny\n1\n2'


@pytest.mark.parametrize(
    ("request_parts", "status", "code", "words"),
    [
        ({"data": {'{"y": "y"}': ""}}, 415, "unsupported_media_type", "--json"),
        ({"content": b"y\n1"}, 415, "unsupported_media_type", "-F data=@"),
        ({"content": b"x", "headers": CSV | {"content-encoding": "gzip"}}, 415, None, "Encoding"),
        ({"content": b'{"y": ', "headers": JSON}, 400, "malformed_json", "line 1"),
        ({"content": b'{"y": "\xff"}', "headers": JSON}, 400, "malformed_json", "JSON"),
        ({"content": b"[" * 100_000, "headers": JSON}, 400, "malformed_json", "JSON"),
        ({"content": CUT_FORM, "headers": FORM}, 400, "malformed_form", "cut short"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400, None, "form"),
        ({"json": [1]}, 422, "invalid_body", "object"),
        ({"json": {"formula": FORMULA}}, 422, "missing_data", "`data`"),
        ({"files": {"file": BOSTON}}, 422, "unknown_option", "`data`"),
        ({"json": {"fromula": FORMULA}}, 422, "unknown_option", "'formula'"),
        ({"json": {"y": "y", "k": "many"}}, 422, "invalid_option", "`k`"),
        ({"json": {"y": "y"}, "params": {"k": "1.5"}}, 422, "invalid_option", "`k`"),
        ({"json": {"y": "y"}, "params": {"y": "y"}}, 422, "repeated_option", "'y'"),
        ({"json": {"y": "y"}, "params": {"k": [1, 2]}}, 422, "repeated_option", "'k'"),
        ({"json": {"y": "y", "tags": ["a\0"]}}, 422, "invalid_option", "tag"),
        ({"json": {"y": "y", "alias": "1st"}}, 422, "invalid_alias", "letter"),
        ({"json": {"formula": "y ~ __import__('os')", "data": sample()}}, 422, None, "__import__"),
        ({"json": {"formula": "y ~ xx", "data": sample()}}, 422, "unknown_column", "'x'"),
    ],
)
def test_a_bad_request_is_told_why(client, request_parts, status, code, words):
    assert words in refusal(client.post("/fit", **request_parts), status, code)


def test_an_unknown_route_or_method_gets_a_problem_document(client):
    refusal(client.get("/fits"), 404, "not_found")
    reply = client.post("/aliases/a")
    refusal(reply, 405, "method_not_allowed")
    assert reply.headers["allow"] == "GET, PUT, DELETE, HEAD"


def test_an_idempotency_key_gives_one_model(client):
    def send(_):
        options = {"formula": "medv ~ s(dis)", "tags": "once"}
        key = {"idempotency-key": "nightly-1"}
        return client.post("/fit", files={"data": BOSTON}, data=options, headers=key)

    with ThreadPoolExecutor(3) as threads:
        replies = [*threads.map(send, range(3)), send(0)]
    assert {(reply.status_code, reply.text) for reply in replies} == {(201, replies[0].text)}
    assert sum("idempotent-replayed" in reply.headers for reply in replies) == 3
    assert len(client.get("/models?tag=once").json()["items"]) == 1


@pytest.mark.parametrize("change", [{"seed": 1}, {"k": 5}])
def test_an_idempotency_key_is_not_reused_for_another_request(client, change):
    key = {"idempotency-key": "nightly-2"}
    fit(client, key)
    reply = client.post("/fit", content=fit_request(**change), headers=JSON | key)
    refusal(reply, 422, "idempotency_key_reused")


def test_compare_scores_candidates_in_the_order_given(client):
    candidates = [{"name": "few", "k": 2}, {"name": "enough", "k": 8}]
    options = {"formula": FORMULA, "folds": 4, "shuffle": False}
    from_json = client.post(
        "/compare", json={"data": sample(), "candidates": candidates, **options}
    )
    from_form = client.post(
        "/compare",
        files={"data": as_csv(sample())},
        data={"candidates": json.dumps(candidates), **options},
    )
    expected = plm.compare(sample(), candidates=candidates, **options)
    for reply in (from_json, from_form):
        results = reply.raise_for_status().json()["results"]
        assert [item["name"] for item in results] == ["few", "enough"]
        assert results[0]["fold_mae"] == pytest.approx(expected.results[0].fold_mae)
    refusal(client.post("/compare", json={"candidates": [1], **options}), 422, "invalid_option")
