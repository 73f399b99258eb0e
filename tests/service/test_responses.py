"""Families' own options and replies, in each of the service's formats."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import plm
from tests.service.support import CSV, FORMULA, NEW_ROWS, as_csv, fit, predict, refusal, sample

LEVELS = [0.1, 0.5, 0.9]
COLUMNS = [f"quantiles[{level}]" for level in LEVELS]
READERS = {
    "text/csv": lambda content: pd.read_csv(io.BytesIO(content)),
    "application/vnd.apache.parquet": lambda content: pd.read_parquet(io.BytesIO(content)),
    "application/vnd.apache.arrow.stream": lambda content: pa.ipc.open_stream(
        content
    ).read_pandas(),
}


@pytest.fixture
def quantiles(client):
    """The model's id, and the levels' predictions in Python."""
    local = plm.fit(sample(), FORMULA, family="quantile", quantile=LEVELS)
    found = np.array(list(local.predict(NEW_ROWS).quantiles.values()))
    return fit(client, family="quantile", quantile=LEVELS)["id"], found


def test_quantiles_come_in_every_format(client, quantiles):
    model_id, expected = quantiles
    reply = predict(client, model_id).json()
    assert list(reply["quantiles"]) == ["0.1", "0.5", "0.9"]
    assert np.allclose(list(reply["quantiles"].values()), expected)
    for media_type, read in READERS.items():
        body = {"model_id": model_id, "data": NEW_ROWS}
        reply = client.post("/predict", json=body, headers={"accept": media_type})
        assert np.allclose(read(reply.content)[COLUMNS].T, expected)


def test_quantiles_are_outputs_of_the_inference_protocol(client, quantiles):
    model_id, expected = quantiles
    assert set(COLUMNS) < {
        each["name"] for each in client.get(f"/v2/models/{model_id}").json()["outputs"]
    }
    inputs = [{"name": k, "datatype": "FP64", "shape": [2], "data": v} for k, v in NEW_ROWS.items()]
    reply = client.post(f"/v2/models/{model_id}/infer", json={"inputs": inputs}).json()
    outputs = {each["name"]: each["data"] for each in reply["outputs"]}
    assert np.allclose([outputs[name] for name in COLUMNS], expected)


def test_quantiles_survive_an_export(client, quantiles, tmp_path):
    model_id, expected = quantiles
    (tmp_path / "model.json").write_bytes(client.get(f"/models/{model_id}/export").content)
    again = plm.load(tmp_path / "model.json").predict(NEW_ROWS)
    assert np.allclose(list(again.quantiles.values()), expected)


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("y=y&family=quantile&quantile=0.9", {"quantile": [0.9]}),
        ("y=y&family=quantile&quantile=0.2&quantile=0.9", {"quantile": [0.2, 0.9]}),
        ("y=hits&family=negbin&theta=3", {"theta": 3}),
        ("y=hits&family=binomial&trials=tries", {"trials": "tries"}),
    ],
)
def test_a_query_gives_a_familys_options(client, query, options):
    table = sample() | {"hits": np.arange(200) % 4, "tries": np.arange(200) % 3 + 3}
    reply = client.post(f"/fit?x=x&{query}", content=as_csv(table), headers=CSV)
    assert options.items() <= reply.json()["options"].items()


def test_the_original_scale_is_an_option_of_predict(client, model):
    table = sample() | {"y": np.exp(sample()["y"]).tolist()}
    made = client.post("/fit", json={"formula": "log(y) ~ x", "data": table}).json()
    expected = plm.fit(table, "log(y) ~ x").predict(NEW_ROWS, original_scale=True).predictions
    reply = predict(client, made["id"], original_scale=True).json()
    assert reply["predictions"] == pytest.approx(expected)
    refusal(predict(client, model["id"], original_scale=True), 422, "conflicting_options")
