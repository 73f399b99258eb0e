"""R's formulas through the routes."""

import numpy as np
import pandas as pd
import pytest

import plm
from tests.service.support import as_csv, predict, refusal, sample

CSV = {"content-type": "text/csv"}
TABLE = sample(90) | {
    "zip": ["01", "02", "10"] * 30,
    "t": [f"2024-03-{day % 28 + 1:02}T{day % 24:02}:30:00+01:00" for day in range(90)],
}
FORMULA = 'y ~ . - x - t - zip + poly(x, 2) + I(zip == "01") + s(hour(t), period=24, k=5)'


@pytest.mark.filterwarnings("ignore::plm.PlmWarning")
def test_a_file_and_json_give_the_librarys_model(service):
    client, expected = service.client, plm.fit(TABLE, FORMULA).predict(TABLE).predictions
    for reply in (
        client.post("/fit", json={"formula": FORMULA, "data": TABLE}),
        client.post("/fit", params={"formula": FORMULA}, content=as_csv(TABLE), headers=CSV),
    ):
        assert reply.json()["formula"].startswith('y ~ z + poly(x, 2) + I(zip=="01") + s(hour(t)')
        model_id = reply.json()["id"]
        assert predict(client, model_id, TABLE).json()["predictions"] == pytest.approx(expected)
    one = pd.DataFrame(TABLE)[:1].drop(columns="y").to_dict("records")
    assert predict(client, model_id, one).json()["predictions"] == pytest.approx(expected[:1])
    moved = {**TABLE, "zip": ["02"] * 90, "x": np.add(TABLE["x"], 1).tolist()}
    drift = client.post("/diagnostics", json={"model_id": model_id, "data": moved}).json()["drift"]
    assert [name for name, each in drift["columns"].items() if each["distance"] > 0.3] == [
        "x",
        "zip",
    ]


def test_a_comparison_takes_a_dot(service):
    body = {"formula": "y ~ . + s(z)", "folds": 2}
    reply = service.client.post("/compare", json=body | {"data": sample()})
    assert [each["name"] for each in reply.json()["results"]][:2] == ["linear", "rbf"]
    refusal(service.client.post("/compare", json=body), 422, "missing_data")
