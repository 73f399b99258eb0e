"""The description of the API is current, and its examples run."""

import json

from jsonschema_rs import Draft202012Validator

from app.http.openapi import as_file, describe
from app.main import API
from tests.servers import ROOT

COMMITTED = (ROOT / "openapi/openapi.json").read_text(encoding="utf-8")


def test_the_committed_file_is_current(client):
    assert as_file(describe(API)) == COMMITTED, "run `make openapi`"
    assert as_file(client.get("/openapi.json").json()) == COMMITTED


def test_no_two_schemas_share_a_name():
    """pydantic would call each after its module, and generated clients their classes."""
    assert [name for name in json.loads(COMMITTED)["components"]["schemas"] if "__" in name] == []


def test_every_example_runs_and_its_reply_fits_the_schema(client):
    description = json.loads(COMMITTED)

    def check(value, schema):
        Draft202012Validator(schema | {"components": description["components"]}).validate(value)

    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            examples = {"path": {}, "query": {}}
            for parameter in operation.get("parameters", ()):
                if parameter.get("required"):
                    examples[parameter["in"]][parameter["name"]] = parameter["example"]
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            if body:
                check(body["example"], body["schema"])
            reply = client.request(
                method,
                path.format(**examples["path"]),
                params=examples["query"],
                json=body and body["example"],
            )
            # These need an id that only the service can give.
            if "0" * 28 in examples["path"].values():
                assert reply.status_code == 404
            elif operation["operationId"] == "delete_model":
                assert reply.json()["code"] == "model_in_use"
            else:
                assert reply.is_success, (path, reply.text)
            content = operation["responses"][str(reply.status_code)].get("content")
            if content:
                media_type = reply.headers["content-type"].partition(";")[0]
                schema = content[media_type]["schema"]
                if media_type.endswith("json"):
                    check(reply.json(), schema)


def test_the_docs_page_needs_no_other_host(client):
    page = client.get("/docs")
    assert "swagger-ui-bundle.js" in page.text
    assert "://" not in page.text
