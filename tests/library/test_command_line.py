"""`plm fit`, `plm predict` and `plm --version`."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import plm
from app import VERSION
from app.cli import cli
from tests.servers import ROOT

BOSTON = ROOT / "examples/boston.csv"
FORMULA = "medv ~ rm + s(dis)"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words, status=0, **options):
    result = CliRunner().invoke(cli, list(map(str, words)), **options)
    assert result.exit_code == status, result.output or result.exception
    return result


def test_the_version_needs_no_numpy():
    command = [sys.executable, "-Ximporttime", "-c", "from app.cli import cli; cli()", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == f"plm-service {VERSION}\n"
    assert "numpy" not in done.stderr


def test_the_commands_give_what_the_service_gives(client, tmp_path):
    pd.read_csv(BOSTON).to_csv(file := tmp_path / "houses.csv", sep=";", decimal=",", index=False)
    fitted = run("fit", file, FORMULA, "-o", "model", "--cov", "hc3", "--k-max", 6, "--k_min=4")
    files = {"data": file.read_bytes()}
    form = {"formula": FORMULA, "cov": "hc3", "k_max": 6, "k_min": 4}
    served = client.post("/fit", files=files, data=form).json()
    assert fitted.stdout.strip() == client.get(served["links"]["summary"]).text.strip()

    saved = json.loads((tmp_path / "model").read_bytes())
    imported = client.post("/models/import", json=saved).json()
    assert imported | {key: served[key] for key in ("id", "created_at", "links")} == served

    flags = ["--interval", "prediction", "--terms", "--keys", "rm", "--keys", "lstat"]
    form = {
        "model_id": served["id"],
        "interval": "prediction",
        "terms": True,
        "keys": ["rm", "lstat"],
    }
    expected = client.post("/predict", files=files, data=form, headers={"accept": "text/csv"})
    assert run("predict", "model", file, *flags).stdout_bytes == expected.content


def test_pipes_parquet_and_rows_that_get_no_answer():
    run("fit", "-", "--y", "medv", "--x", "rm", "--z", "dis", "-o", "m", input=BOSTON.read_bytes())
    result = run("predict", "m", "-", "-o", "out.parquet", input="rm,dis\n6,3\n,3\n6,99\n")
    assert result.stdout == ""
    assert "1 of 3 rows are marked as skipped" in result.stderr
    assert "1 of 3 rows are marked as extrapolated" in result.stderr
    expected = plm.load("m").predict({"rm": [6], "dis": [3]}).predictions[0]
    assert pd.read_parquet("out.parquet")["predictions"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", BOSTON, "medv ~ rmm"], "Did you mean 'rm'?"),
        (["fit", BOSTON, FORMULA, "--cov", "robust"], "`cov` must be one of"),
        (["fit", BOSTON, FORMULA, "--k", 3, "--k", 4], "given twice"),
        (["fit", BOSTON, FORMULA, "-o", "nowhere/model"], "no folder 'nowhere'"),
        (["fit", "table.csv", FORMULA, "-o", "table.csv"], "named twice"),
        (["fit", "absent.csv", FORMULA], "absent.csv"),
        (["predict", "table.csv", BOSTON], "not a saved or exported model"),
    ],
)
def test_a_refusal_names_its_cause(words, message, tmp_path):
    (tmp_path / "table.csv").write_bytes(BOSTON.read_bytes())
    result = run(*words, status=2)
    assert message in result.stderr and result.stdout == ""
    assert (tmp_path / "table.csv").read_bytes() == BOSTON.read_bytes()


def test_only_a_terminal_gets_a_progress_bar():
    assert run("fit", BOSTON, FORMULA).stderr == ""
    shown = run("fit", BOSTON, FORMULA, env={"TTY_COMPATIBLE": "1", "TERM": "xterm"}).stderr
    assert "Fitting" in shown and "%" in shown


def test_help_lists_every_option():
    text = run("fit", "--help", env={"COLUMNS": "200"}).stdout
    assert [name for name in plm.Options.model_fields if f"--{name}" not in text] == ["formula"]
