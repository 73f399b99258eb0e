"""The Open Inference Protocol, on the wire. `test_clients.py` tries the stock clients."""

import json
import struct

import numpy as np
import pytest

from tests.service.support import NEW_ROWS, fit, predict, refusal, sample

LENGTH = "inference-header-content-length"


def tensor(name, values, **changes):
    return {"name": name, "datatype": "FP64", "shape": [len(values)], "data": values} | changes


def binary_request(columns, **members):
    inputs = [
        {
            "name": name,
            "datatype": kind,
            "shape": [rows],
            "parameters": {"binary_data_size": len(raw)},
        }
        for name, (kind, rows, raw) in columns.items()
    ]
    head = json.dumps({"inputs": inputs, **members}).encode()
    content = head + b"".join(raw for _, _, raw in columns.values())
    return {"content": content, "headers": {LENGTH: str(len(head))}}


def test_json_tensors_give_what_predict_gives(client, model):
    inputs = [tensor("x", NEW_ROWS["x"]), tensor("z", [[z] for z in NEW_ROWS["z"]], shape=[2, 1])]
    body = {"id": "7", "inputs": inputs, "parameters": {"interval": "confidence"}}
    reply = client.post(f"/v2/models/{model['id']}/versions/1/infer", json=body).json()
    expected = predict(client, model["id"], interval="confidence").json()
    assert reply["id"] == "7"
    assert {item["name"]: item["data"] for item in reply["outputs"]} == {
        name: expected[name] for name in ("predictions", "lower", "upper")
    }


@pytest.mark.parametrize("rows", [2, 150_000])
def test_binary_tensors_in_and_out(client, rows):
    model_id = fit(client, formula="y ~ kind + s(z)", data=sample() | {"kind": ["北", "b"] * 100})[
        "id"
    ]
    texts = b"".join(struct.pack("<I", len(text)) + text for text in ("北".encode(), b"new"))
    columns = {
        "kind": ("BYTES", rows, texts * (rows // 2)),
        "z": ("FP32", rows, np.full(rows, 0.5, "<f4").tobytes()),
    }
    outputs = [{"name": "predictions"}, {"name": "skipped"}]
    request = binary_request(columns, outputs=outputs, parameters={"binary_data_output": True})
    reply = client.post(f"/v2/models/{model_id}/infer", **request).raise_for_status()
    raw = reply.content[int(reply.headers[LENGTH]) :]
    (expected,) = predict(client, model_id, {"kind": ["北"], "z": [0.5]}).json()["predictions"]
    np.testing.assert_allclose(np.frombuffer(raw[: 8 * rows]), [expected, np.nan] * (rows // 2))
    assert raw[8 * rows :] == b"\0\1" * (rows // 2)


def test_text_in_tensors_is_read_as_predict_reads_it(client, model):
    rows = {"x": ["1,200.5", "2,400.25"], "z": [0.25, 0.5]}
    inputs = [tensor("x", rows["x"]) | {"datatype": "BYTES"}, tensor("z", rows["z"])]
    reply = client.post(f"/v2/models/{model['id']}/infer", json={"inputs": inputs})
    expected = predict(client, model["id"], rows).json()["predictions"]
    assert reply.json()["outputs"][0]["data"] == expected


def test_metadata_names_one_input_for_each_column(client, model):
    described = client.get(f"/v2/models/{model['id']}").json()
    assert {item["name"]: item["datatype"] for item in described["inputs"]} == {
        "x": "FP64",
        "z": "FP64",
    }
    assert client.get(f"/v2/models/{model['id']}/ready").json()["ready"] is True
    refusal(client.get(f"/v2/models/{model['id']}/versions/2/ready"), 404)


X = tensor("x", [1.0])


@pytest.mark.parametrize(
    ("request_parts", "status", "words"),
    [
        ({"json": {}}, 422, "inputs"),
        ({"json": {"inputs": [X]}}, 422, "'z'"),
        ({"json": {"inputs": [X, X]}}, 422, "twice"),
        ({"json": {"inputs": [X | {"shape": [2]}]}}, 422, "shape"),
        ({"json": {"inputs": [X | {"shape": [1, 2]}]}}, 422, "one column"),
        ({"json": {"inputs": [X | {"datatype": "BF16"}]}}, 422, "FP64"),
        ({"json": {"inputs": [X, tensor("z", [1])], "outputs": [{"name": "y"}]}}, 422, "output"),
        (binary_request({"x": ("FP64", 1, b"123")}), 422, "whole"),
        (binary_request({"x": ("BYTES", 1, b"\xff\0\0\0a")}), 422, "whole"),
        ({"content": b"{}", "headers": {LENGTH: "3"}}, 400, "size"),
    ],
)
def test_a_bad_request_is_told_why_in_the_protocols_way(
    client, model, request_parts, status, words
):
    reply = client.post(f"/v2/models/{model['id']}/infer", **request_parts)
    assert words in refusal(reply, status)
    assert reply.json()["error"] == reply.json()["detail"]
