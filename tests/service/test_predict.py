"""`/predict`, curves and `/diagnostics`."""

import io

import pandas as pd
import pyarrow as pa
import pytest

import plm
from tests.service.support import CSV, FORMULA, NEW_ROWS, as_csv, fit, predict, refusal, sample

ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"


@pytest.fixture(scope="module")
def local():
    return plm.fit(sample(), FORMULA)


def test_predictions_intervals_and_terms_are_the_cores(client, model, local):
    plain = predict(client, model["id"]).json()
    full = predict(client, model["id"], interval="prediction", level=0.8, terms=True).json()
    expected = local.predict(NEW_ROWS, "prediction", 0.8, True)
    assert list(plain) == ["model_id", "predictions", "extrapolated", "skipped"]
    for name in ("predictions", "lower", "upper"):
        assert full[name] == pytest.approx(getattr(expected, name))
    assert full["terms"]["s(z)"] == pytest.approx(expected.terms["s(z)"])


def test_rows_that_are_skipped_or_extrapolated_are_marked(client, model):
    reply = predict(client, model["id"], {"x": [0.5, None, 0.5], "z": [0.5, 0.5, 9]}).json()
    assert [value is None for value in reply["predictions"]] == [False, True, False]
    assert reply["extrapolated"] == [2]
    assert [item["row"] for item in reply["skipped"]] == [1]


def test_the_response_column_adds_metrics(client, model):
    metrics = predict(client, model["id"], sample()).json()["metrics"]
    assert metrics["mae"] == pytest.approx(model["metrics"]["mae"])


def test_the_pool_answers_as_the_server_does(client, model):
    rows = sample(30_000)
    in_pool = predict(client, model["id"], rows).json()["predictions"]
    inline = predict(client, model["id"], {name: rows[name][:50] for name in rows}).json()
    assert len(in_pool) == 30_000
    assert in_pool[:50] == pytest.approx(inline["predictions"], rel=1e-12)


@pytest.mark.parametrize(
    ("accept", "read"),
    [
        ("application/json;q=0.5, text/csv", lambda file: pd.read_csv(file, dtype={"id": str})),
        (f"*/*, {ARROW}", lambda file: pa.ipc.open_stream(file).read_pandas()),
        (PARQUET, pd.read_parquet),
    ],
)
def test_accept_chooses_the_format_and_keys_pass_through(client, model, local, accept, read):
    reply = client.post(
        "/predict",
        params={"model_id": model["id"], "keys": "id"},
        content=as_csv({"id": ["007", "8"], **NEW_ROWS}),
        headers=CSV | {"accept": accept},
    )
    table = read(io.BytesIO(reply.content))
    assert reply.headers["x-model-id"] == model["id"]
    assert list(table["id"]) == ["007", "8"]
    assert list(table["predictions"]) == pytest.approx(local.predict(NEW_ROWS).predictions)


def test_keys_pass_through_in_json(client, model):
    reply = predict(client, model["id"], {"id": [7, "b"], **NEW_ROWS}, keys=["id", "x"])
    assert reply.json()["keys"] == {"id": [7, "b"], "x": NEW_ROWS["x"]}


def test_a_category_fitted_from_csv_is_the_same_in_json(client):
    table = sample() | {"kind": ["01", "1", "true", "b"] * 50}
    fitted = client.post("/fit?formula=y~C(kind)", content=as_csv(table), headers=CSV).json()
    reply = predict(client, fitted["id"], {"kind": ["01", 1, True, "new"]}).json()
    means = pd.DataFrame(table).groupby("kind")["y"].mean()
    assert reply["predictions"][:3] == pytest.approx(list(means[["01", "1", "true"]]))
    assert "new" in reply["skipped"][0]["reason"]


def test_a_classifier_gives_labels_and_probabilities(client):
    table = sample()
    table["y"] = ["high" if value > 1 else "low" for value in table["y"]]
    fitted = fit(client, data=table, family="binomial")
    reply = predict(client, fitted["id"], {"x": [1, 0, None], "z": [0.25, 0.8, 0.5]}).json()
    assert reply["predictions"] == ["high", "low", None]
    assert reply["probabilities"]["high"][0] > 0.9


def test_a_bad_prediction_request_is_told_why(client, model):
    refusal(predict(client, "nothing"), 404, "model_not_found")
    refusal(predict(client, "../\0"), 404, "model_not_found")
    refusal(predict(client, None), 422, "missing_option")
    refusal(predict(client, ["a"]), 422, "invalid_option")
    assert "'z'" in refusal(predict(client, model["id"], {"x": [1]}), 422, "unknown_column")
    assert "'id'" in refusal(predict(client, model["id"], keys="id"), 422, "unknown_column")
    refusal(predict(client, model["id"], {"id": [1], **NEW_ROWS}, keys="id"), 422)
    body = {"model_id": model["id"], "data": NEW_ROWS}
    refusal(client.post("/predict", json=body, headers={"accept": "image/png"}), 406)


def test_a_curve_at_the_callers_points(client, model, local):
    reply = client.post(f"/models/{model['id']}/curve", json={"at": [0.25, 2], "level": 0.9}).json()
    expected = local.curve(at=[0.25, 2], level=0.9)
    assert reply["g"] == pytest.approx(expected.g)
    assert reply["lower"] == pytest.approx(expected.lower)
    assert reply["extrapolated"] == [False, True]


def test_diagnostics_of_the_training_fit_and_of_other_rows(client, model):
    stored = client.get(model["links"]["diagnostics"]).json()
    anova = stored["anova"]
    assert anova["sst"] == pytest.approx(anova["ssr"] + anova["sse"])
    assert 1.5 < stored["tests"]["durbin_watson"]["statistic"] < 2.5
    assert client.post("/diagnostics", json={"model_id": model["id"]}).json() == stored

    other = sample(300, seed=1)
    judged = client.post("/diagnostics", json={"model_id": model["id"], "data": other}).json()
    scored = predict(client, model["id"], other).json()
    assert judged["n"] == 300
    assert judged["metrics"]["mae"] == pytest.approx(scored["metrics"]["mae"])


def test_a_model_of_the_mean_alone_answers_every_row(client):
    model_id = client.post("/fit", json={"formula": "y ~ 1", "data": {"y": [1, 2, 6]}}).json()["id"]
    for data in ([{"id": "a"}, {"id": "b"}], {"id": [1.5, None]}):
        reply = client.post("/predict", json={"model_id": model_id, "data": data})
        assert reply.json()["predictions"] == pytest.approx([3, 3])
