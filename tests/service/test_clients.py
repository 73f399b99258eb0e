"""Other people's clients and tools, unchanged, against the running service."""

import json
import sys
from pathlib import Path

import pytest

from benchmarks.peers import peer_python
from tests.servers import ROOT
from tests.service.support import fit, output_of, predict, sample

pytestmark = pytest.mark.outside

SUCCESSES = range(200, 300)
SCRIPTS = Path(__file__).with_name("clients")
DESCRIPTION = ROOT / "openapi/openapi.json"


@pytest.fixture(scope="module")
def python():
    tools = ["tritonclient[http]==2.76.0", "kserve==0.21.0", "openapi-python-client==0.29.1"]
    return peer_python("clients", tools)


def test_tritonclient_and_kserve_with_their_defaults(service, client, python):
    table = sample() | {"kind": ["a", "北"] * 100}
    fit(client, formula="y ~ x + kind + s(z)", data=table, alias="stock")
    rows = {"kind": ["a", "北"], "x": [0.2, 0.7], "z": [0.25, 0.5]}
    got = json.loads(output_of(python, SCRIPTS / "stock.py", service.url, "stock"))
    assert got["triton"] == pytest.approx(predict(client, "stock", rows).json()["predictions"])
    assert got["kserve"] == got["triton"]
    assert "no column" in got["refusal"]


def test_a_generated_client(service, client, python, tmp_path):
    (tmp_path / "config.yml").write_text("post_hooks: []")
    report = output_of(
        *(python, "-m", "openapi_python_client", "generate", "--path", DESCRIPTION),
        *("--meta=none", "--output-path=generated_client", "--config=config.yml"),
        cwd=tmp_path,
    )
    assert "will not be generated" not in report
    arguments = (SCRIPTS / "generated.py", service.url, ROOT / "examples/boston.csv")
    got = json.loads(output_of(python, *arguments, env={"PYTHONPATH": tmp_path}))
    expected = predict(client, got["id"], {"rm": [6], "lstat": [9], "dis": [4]}).json()
    assert got["predictions"] == expected["predictions"]
    assert (got["newest"], got["n"], got["refusal"]) == (got["id"], 506, "model_not_found")


def test_the_postman_collection_runs_as_it_stands(serve, program, tmp_path):
    collection, results = tmp_path / "collection.json", tmp_path / "results.json"
    output_of(
        *(program("openapi2postmanv2"), "--spec", DESCRIPTION, "--output", collection),
        *("--options", "parametersResolution=Example"),
    )
    output_of(
        *(program("newman"), "run", collection, "--env-var", f"baseUrl={serve().url}"),
        *("--reporters", "json", "--reporter-json-export", results),
    )
    executions = json.loads(results.read_text())["run"]["executions"]
    assert len(executions) == sum(map(len, json.loads(DESCRIPTION.read_text())["paths"].values()))
    for execution in executions:
        name, path = execution["item"]["name"], execution["request"]["url"]["path"]
        # An id comes only from the service, and the example's alias keeps its model for the rest.
        expected = [404] if "0" * 28 in path else [409] if name == "Delete a model" else SUCCESSES
        assert execution["response"]["code"] in expected, name


def test_schemathesis_finds_no_500_and_no_reply_outside_the_schema(serve, tmp_path):
    service = serve()
    fit(service.client, alias="example")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    report = output_of(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"),
        *("--checks", f"{checks},response_schema_conformance", "--max-examples=30", "--seed=1"),
        "--suppress-health-check=all",
        cwd=tmp_path,
    )
    assert "passed" in report
    assert "request failed" not in service.log()
