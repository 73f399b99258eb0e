"""A model as a person meets it in Python."""

import gc
import inspect
import json
import pickle
import pydoc
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import plm
from tests.servers import ROOT

BOSTON = pd.read_csv(ROOT / "examples/boston.csv")
FORMULA = "medv ~ rm + lstat + s(dis)"


@pytest.fixture(scope="module")
def model():
    return plm.fit(BOSTON, FORMULA)


def test_diagnostics_on_first_use_are_those_of_the_fit(model):
    expected = plm.fit_and_diagnose(BOSTON, FORMULA)[1]
    assert model.diagnostics == expected
    assert model.findings == expected.findings != []
    assert pickle.loads(pickle.dumps(plm.fit(BOSTON, FORMULA))).diagnostics == expected


def test_the_rows_are_let_go_and_are_never_pickled():
    columns = {name: BOSTON[name].to_numpy(copy=True) for name in BOSTON}
    model, row_values = plm.fit(columns, FORMULA), weakref.ref(columns["rm"])
    assert columns["rm"][:4].tobytes() not in pickle.dumps(model)
    del columns
    findings = model.findings
    gc.collect()
    assert row_values() is None
    assert pickle.loads(pickle.dumps(model)).findings == findings


def test_a_frame_that_changes_after_the_fit_does_not_change_the_diagnostics(model):
    frame = BOSTON.copy()
    early = plm.fit(frame, FORMULA)
    frame["medv"] = np.log(frame["medv"])
    assert early.diagnostics == model.diagnostics


def test_arrays_that_were_overwritten_give_no_false_diagnostics(monkeypatch, tmp_path, client):
    monkeypatch.setattr(plm.api, "_LONG_FIT_SECONDS", np.inf)
    columns = {name: BOSTON[name].to_numpy(copy=True) for name in BOSTON}
    model = plm.fit(columns, FORMULA)
    columns["medv"][:5] += 1
    assert [finding.code for finding in model.findings] == ["unchecked"]
    model.save(tmp_path / "model.json")
    links = imported(client, tmp_path / "model.json")["links"]
    assert "The checks were not run" in client.get(links["summary"]).text


def test_a_fit_warns_at_the_callers_line():
    with pytest.warns(plm.PlmWarning, match="1 of 506 rows were dropped") as caught:
        model = plm.fit(BOSTON.assign(rm=BOSTON["rm"].shift()), FORMULA)
    assert caught[0].filename == __file__
    assert [note.message for note in model.warnings] == [str(each.message) for each in caught]


def imported(client, path):
    reply = client.post("/models/import", json=json.loads(path.read_text("utf-8")))
    assert reply.status_code == 201, reply.text
    return reply.json()


def test_a_model_goes_to_the_service_and_comes_back(model, client, tmp_path):
    model.save(path := tmp_path / "model.json")
    document = imported(client, path)
    assert client.get(document["links"]["summary"]).text == model.summary()
    rows = BOSTON[:5].to_dict("list")
    served = client.post("/predict", json={"model_id": document["id"], "data": rows}).json()
    assert served["predictions"] == pytest.approx(model.predict(rows).predictions, rel=1e-12)

    path.write_bytes(exported := client.get(document["links"]["export"]).content)
    back = plm.load(path)
    assert (back.document, back.diagnostics) == (model.document, model.diagnostics)
    back.save(path)
    assert path.read_bytes() == exported


def test_the_first_releases_export_loads():
    model = plm.load(ROOT / "tests/service/format_1/export.json")
    assert model.document.formula in model.summary()


@pytest.mark.parametrize("content", [pickle.dumps([1]), b"[]", b'{"format": 2}'])
def test_another_file_is_refused(content, tmp_path):
    (path := tmp_path / "model").write_bytes(content)
    with pytest.raises(plm.StateError) as caught:
        plm.load(path)
    assert caught.value.code == "invalid_export"


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_frames_come_back_in_the_callers_kind(kind):
    columns = BOSTON.assign(dear=BOSTON["medv"] > 25).to_dict("list")
    model = plm.fit(table := kind(columns), "dear ~ rm + lstat", family="binomial")
    new = kind({"rm": [8.0, None, 5.0], "lstat": [3.0, 4.0, 20.0]})
    tidy, scored = model.tidy(), model.predict(new).to_frame()
    assert type(tidy) is type(scored) is type(table)
    assert pa.table(tidy).to_pylist() == [vars(each) for each in model.coefficients]
    scored = pa.table(scored).to_pydict()
    assert scored["predictions"] == [True, None, False]
    assert scored["probabilities[true]"][1] is None
    assert scored["skipped"] == [None, "'rm' is missing.", None]


def test_predictions_keep_the_index(model):
    new = BOSTON.set_index(["ptratio", "medv"], drop=False)[::-50]
    prediction = model.predict(new, interval="prediction", terms=True)
    frame = prediction.to_frame()
    pd.testing.assert_index_equal(frame.index, new.index)
    assert frame["lower"].tolist() == prediction.lower.tolist()
    assert "terms[s(dis)]" in frame
    assert isinstance(prediction.to_frame("polars"), pl.DataFrame)
    assert isinstance(model.predict(BOSTON[:2].to_dict("list")).to_frame(), pd.DataFrame)


def test_jupyter_shows_the_model_and_its_reports(tmp_path):
    from IPython.core.formatters import DisplayFormatter

    def shown(value):
        return DisplayFormatter().format(value)[0]

    odd = BOSTON.rename(columns={"rm": "<script>"})
    model = plm.fit(odd, "medv ~ `<script>` + s(dis)")
    overview = shown(model)["text/html"]
    assert "&lt;script&gt;" in overview and "<script>" not in overview
    assert f"{model.coefficients[1].estimate:.3f}" in overview
    assert overview.count("<li>") == len(model.findings) > 0
    assert shown(model.summary())["text/plain"].strip() == model.summary().strip()
    figure = model.plot(only="smooths")
    assert [axes.get_xlabel() for axes in figure.axes] == ["dis"]
    assert shown(figure)["image/png"].startswith(b"\x89PNG")
    report = model.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == report
    assert shown(report)["text/html"].startswith("<iframe sandbox ")


@pytest.mark.parametrize("function", [plm.fit, plm.fit_and_diagnose])
def test_every_option_is_in_the_signature_and_in_help(function):
    parameters, text = inspect.signature(function).parameters, pydoc.render_doc(function)
    for name, field in plm.Options.model_fields.items():
        assert parameters[name].default == field.default
        assert field.description in text


def test_importing_and_fitting_load_nothing_heavy():
    script = (
        "import plm, sys; plm.fit({'y': [1, 3, 4], 'a': [0, 1, 2]}, 'y ~ a'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {"app", "fastapi", "matplotlib", "narwhals", "pandas", "pyarrow", "rich", "sklearn"}
    assert heavy.isdisjoint(loaded) and "plm" in loaded
