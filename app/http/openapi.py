"""What FastAPI cannot see in a route's signature, and the last touches to its description."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter
from fastapi.openapi.constants import REF_PREFIX, REF_TEMPLATE
from fastapi.openapi.utils import get_openapi
from pydantic import ConfigDict, Field, RootModel, TypeAdapter, create_model

from app import VERSION, tables
from app.http import examples, problems
from app.http.access import HEALTH
from app.intake import Form, TableForm
from app.intake.payload import JSON, MULTIPART

Schema = dict[str, Any]
Responses = dict[int | str, Schema]
Cell = float | str | bool | None

TITLE = "plm-service"
_INTRODUCTION = f"""\
Fits and serves partially linear models, y = x'β + g(z) + ε.

Start with **POST /fit**. Its example gives the model the alias `{examples.ALIAS}`, which the other
examples use. A table goes in JSON under `data`, in a form as the file `data`, or as the whole body
with the options in the query string.
"""
_BINARY = {"type": "string", "format": "binary"}
_EMPTY: Schema = {"string": "", "array": [], "object": {}}


class Columns(RootModel[dict[str, list[Cell]]]):
    pass


class Row(RootModel[dict[str, Cell]]):
    pass


_TABLE = Columns | list[Row], Field(None, description="An object of columns, or an array of rows.")


def errors(*statuses: int) -> Responses:
    """A route's own failures. Those that follow from a key, a body or a parameter are added."""
    content = {problems.MEDIA_TYPE: {"schema": {"$ref": f"{REF_PREFIX}Problem"}}}
    return {status: {"content": content} for status in statuses}


def formats(*media_types: str) -> Responses:
    """The formats of a 200 other than JSON."""
    text = {"type": "string"}
    content = {each: {"schema": text if "text/" in each else _BINARY} for each in media_types}
    return {200: {"content": content}}


def json_body(kind: Any, example: Mapping[str, Any]) -> Schema:
    """`openapi_extra` for a body that the route reads itself, to keep a large one off the loop."""
    # The example travels as text, because FastAPI would drop its nulls.
    reference = {"$ref": REF_PREFIX + kind.__name__}
    content = {JSON: {"schema": reference, "example": json.dumps(example)}}
    schema = TypeAdapter(kind).json_schema(ref_template=REF_TEMPLATE)
    return {
        "requestBody": {"required": True, "content": content},
        "x-schemas": schema.pop("$defs", {}) | {kind.__name__: schema},
    }


def form_body(name: str, form: Form, example: Mapping[str, Any]) -> Schema:
    """Likewise, for options in JSON. With a table they may also come in a form or the query."""
    fields: Schema = {"data": _TABLE} if isinstance(form, TableForm) else {}
    # A form on `/docs` shows its boxes in this order, and most fits need only these.
    names = sorted(form.fields, key=lambda key: key not in ("formula", "y", "x", "z"))
    fields |= {key: (form.fields[key].annotation, form.fields[key]) for key in names}
    config = ConfigDict(extra="forbid")
    extra = json_body(create_model(f"{name}Request", __config__=config, **fields), example)
    if isinstance(form, TableForm):
        whole = extra["x-schemas"][f"{name}Request"]
        texts = {key: _as_text(whole["properties"][key]) for key in names}
        lists = [key for key, schema in texts.items() if schema.get("type") == "array"]
        # Swagger UI invents a value for each box that has no example.
        boxes = {key: {"examples": [[] if key in lists else ""]} | texts[key] for key in texts}
        parts = {"title": f"{name}Form", "properties": {"data": _BINARY} | boxes}
        extra["x-schemas"][f"{name}Form"] = whole | parts
        content = extra["requestBody"]["content"]
        content[MULTIPART] = {"schema": {"$ref": f"{REF_PREFIX}{name}Form"}}
        content[MULTIPART]["encoding"] = {key: {"style": "form", "explode": True} for key in lists}
        content |= {media_type: {"schema": _BINARY} for media_type in tables.MEDIA_TYPES}
        # One object, not a parameter each: Postman would fill every one with a made-up value.
        options = {"name": "options", "in": "query", "style": "form", "explode": True}
        meaning = "The options, when the body is a file. Each is a query key."
        schema = {"type": "object", "properties": texts, "additionalProperties": False}
        extra["parameters"] = [options | {"description": meaning, "schema": schema}]
    return extra


def describe(api: APIRouter) -> Schema:
    whole = get_openapi(
        title=TITLE,
        version=VERSION,
        description=_INTRODUCTION,
        routes=api.routes,
        separate_input_output_schemas=False,
    )
    schemas = whole["components"]["schemas"]
    for path, operations in whole["paths"].items():
        for operation in operations.values():
            schemas = operation.pop("x-schemas", {}) | schemas
            _finish(path, operation)
    # Client generators would name a class after each title, and the names would clash.
    for schema in schemas.values():
        for each in schema.get("properties", {}).values():
            each.pop("title", None)
    return whole | {
        "security": [{"key": []}, {}],
        "components": {
            "schemas": {key: schemas[key] for key in sorted(schemas) if "ValidationE" not in key},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def as_file(description: Schema) -> str:
    """The text of `openapi/openapi.json`. Tools that import a file need to be told a server."""
    servers = [{"url": "http://localhost:8000"}]
    return json.dumps({**description, "servers": servers}, indent=1, ensure_ascii=False) + "\n"


def _finish(path: str, operation: Schema) -> None:
    summary, _, operation["description"] = operation["description"].partition("\n\n")
    operation["summary"] = summary.removesuffix(".")
    statuses = [] if path in HEALTH else [401, 403, 503]
    statuses += [404] if "{" in path else []
    statuses += [422] if "parameters" in operation else []
    if "requestBody" in operation:
        statuses += [400, 408, 413, 415, 422, 507]
        body = operation["requestBody"]["content"][JSON]
        body["example"] = json.loads(body["example"])
    responses = operation["responses"] | {str(key): item for key, item in errors(*statuses).items()}
    operation["responses"] = {
        key: responses[key] | {"description": problems.title(int(key))} for key in sorted(responses)
    }
    if path in HEALTH:
        operation["security"] = [{}]
    for parameter in operation.get("parameters", ()):
        schema = parameter["schema"] = _as_text(parameter["schema"])
        schema.pop("description", None)
        # Postman makes up a value where there is no example.
        if "enum" not in schema and schema["type"] in _EMPTY:
            parameter["example"] = schema.pop("examples", [_EMPTY[schema["type"]]])[0]


def _as_text(schema: Schema) -> Schema:
    """An option in a query or a form: never null, and repeated where it may be a list."""
    rest = {
        key: value for key, value in schema.items() if key not in ("anyOf", "title") and value != ""
    }
    shapes = [shape for shape in schema.get("anyOf", [{}]) if shape.get("type") != "null"]
    shape: Schema = next((shape for shape in shapes if shape.get("type") == "array"), shapes[0])
    if "anyOf" in shape.get("items", ()):
        shape = shape | {"items": {"type": "string"}}
    return rest | shape
