"""The API's description, derived from the same declarations that check a request."""

import json
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from app import VERSION, tables
from app.http import examples, problems
from app.http.access import HEALTH
from app.http.routing import Contract, Operation
from app.intake import Form, TableForm
from app.intake.payload import JSON, MULTIPART

Schema = dict[str, Any]

TITLE = "plm-service"
_INTRODUCTION = f"""\
Fits and serves partially linear models, y = x'β + g(z) + ε.

Start with **POST /fit**. Its example gives the model the alias `{examples.ALIAS}`, which the other
examples use. A table goes in JSON under `data`, in a form as the file `data`, or as the whole body
with the options in the query string.
"""

_REFERENCE = "#/components/schemas/{model}"
_BINARY = {"type": "string", "format": "binary"}
_CELL = {"type": ["number", "string", "boolean", "null"]}
_TABLE_SHAPES = {
    "Columns": {"type": "object", "additionalProperties": {"type": "array", "items": _CELL}},
    "Row": {"type": "object", "additionalProperties": _CELL},
}
_TABLE = {
    "description": "An object of columns, or an array of row objects.",
    "anyOf": [
        {"$ref": _REFERENCE.format(model="Columns")},
        {"type": "array", "items": {"$ref": _REFERENCE.format(model="Row")}},
    ],
}
_PATH_PARAMETERS = {
    "model_id": ("A model's id, or an alias.", examples.ALIAS),
    "alias": ("The alias.", "staging"),
}
_EMPTY: Schema = {"string": "", "array": [], "object": {}}
_OTHER_ID = ("The id that the service gave it.", "0" * 28)


def describe(operations: Iterable[Operation]) -> Schema:
    components = _Components()
    paths: dict[str, Schema] = {}
    for operation in operations:
        if operation.include_in_schema:
            methods = paths.setdefault(operation.path, {})
            methods[operation.method.lower()] = components.operation(operation)
    return {
        "openapi": "3.1.0",
        "info": {"title": TITLE, "version": VERSION, "description": _INTRODUCTION},
        "security": [{"key": []}, {}],
        "paths": paths,
        "components": {
            "schemas": dict(sorted(components.schemas.items())),
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def as_file(description: Schema) -> str:
    """The text of `openapi/openapi.json`. Tools that import a file need to be told a server."""
    servers = [{"url": "http://localhost:8000"}]
    return json.dumps({**description, "servers": servers}, indent=1, ensure_ascii=False) + "\n"


class _Plain(GenerateJsonSchema):
    """Without the titles and null defaults that say nothing, and with fields in their own order."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().default_schema(schema)
        return {key: item for key, item in described.items() if (key, item) != ("default", None)}

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


class _Components:
    """Describes operations, and gathers the named schemas that they refer to."""

    def __init__(self) -> None:
        self.schemas: dict[str, Schema] = dict(_TABLE_SHAPES)

    def operation(self, operation: Operation) -> Schema:
        contract = operation.contract
        summary, _, description = operation.description.partition("\n\n")
        described: Schema = {
            "tags": operation.tags,
            "operationId": operation.name,
            "summary": summary.removesuffix("."),
            "description": description,
            "parameters": self._parameters(operation),
            "requestBody": contract.body and self._body(operation),
            "responses": self._successes(contract) | self._failures(operation),
            "security": [{}] if operation.path in HEALTH else None,
        }
        return {key: value for key, value in described.items() if value}

    def _inline(self, kind: Any) -> Schema:
        schema = TypeAdapter(kind).json_schema(ref_template=_REFERENCE, schema_generator=_Plain)
        for name, definition in schema.pop("$defs", {}).items():
            self._named(name, definition)
        return schema

    def _named(self, name: str, schema: Schema) -> Schema:
        if self.schemas.setdefault(name, schema) != schema:
            raise TypeError(f"two different schemas are named {name}")
        return {"$ref": _REFERENCE.format(model=name)}

    def _reference(self, kind: Any) -> Schema:
        return self._named(kind.__name__, self._inline(kind))

    def _options(self, form: Form) -> dict[str, Schema]:
        return {
            name: schema
            for kind in form.kinds
            for name, schema in self._inline(kind)["properties"].items()
        }

    def _text_options(self, form: Form) -> dict[str, Schema]:
        return {name: _as_text(schema) for name, schema in self._options(form).items()}

    def _parameters(self, operation: Operation) -> list[Schema]:
        contract, text = operation.contract, {"type": "string"}
        parameters = []
        for name in operation.param_convertors:
            meaning, example = _PATH_PARAMETERS.get(name, _OTHER_ID)
            parameters.append(_parameter(name, "path", text | {"description": meaning}, example))
        for name, meaning in contract.headers.items():
            parameters.append(_parameter(name, "header", text | {"description": meaning}))
        if contract.query:
            values = {} if contract.body else contract.example
            for name, schema in self._text_options(contract.query).items():
                parameters.append(_parameter(name, "query", schema, values.get(name)))
        if isinstance(contract.body, TableForm):
            # One object, not a parameter each: Postman would fill every one with a made-up value.
            options = _object(self._text_options(contract.body))
            options["description"] = "The options, when the body is a file. Each is a query key."
            parameter = _parameter("options", "query", options)
            parameters.append(parameter | {"style": "form", "explode": True})
        return parameters

    def _body(self, operation: Operation) -> Schema:
        form, name = operation.contract.body, operation.name.title().replace("_", "")
        content: dict[str, Schema] = {JSON: {"example": operation.contract.example}}
        if isinstance(form, TableForm):
            whole = _object(
                {"data": _TABLE} | self._options(form),
                form.required,
            )
            parts = _object(
                {"data": _BINARY} | self._text_options(form),
                form.required,
            )
            content[JSON]["schema"] = self._named(f"{name}Request", whole)
            content[MULTIPART] = {"schema": self._named(f"{name}Form", parts)}
            content |= {media_type: {"schema": _BINARY} for media_type in tables.MEDIA_TYPES}
        elif isinstance(form, Form):
            whole = _object(
                self._options(form),
                form.required,
            )
            content[JSON]["schema"] = self._named(f"{name}Request", whole)
        else:
            content[JSON]["schema"] = self._reference(form)
        return {"required": True, "content": content}

    def _successes(self, contract: Contract) -> Schema:
        responses: Schema = {}
        for status, kind in contract.replies.items():
            content = {JSON: {"schema": self._reference(kind)}} if kind else {}
            for media_type in contract.media_types if status == HTTPStatus.OK else ():
                is_text = media_type.startswith("text/")
                content[media_type] = {"schema": {"type": "string"} if is_text else _BINARY}
            responses[str(status)] = _response(status, content)
        return responses

    def _failures(self, operation: Operation) -> Schema:
        contract = operation.contract
        statuses = set(contract.errors)
        if operation.path not in HEALTH:
            statuses |= {401, 403, 503}
        if operation.param_convertors:
            statuses |= {404, 422}
        if contract.query:
            statuses |= {422}
        if contract.body:
            statuses |= {400, 408, 413, 415, 422, 507}
        content = {problems.MEDIA_TYPE: {"schema": self._reference(problems.Problem)}}
        return {str(status): _response(status, content) for status in sorted(statuses)}


def _object(properties: dict[str, Schema], required: Iterable[str] = ()) -> Schema:
    needed = {"required": list(required)} if required else {}
    return {"type": "object", "properties": properties, "additionalProperties": False, **needed}


def _response(status: int, content: Schema) -> Schema:
    return {"description": problems.title(status)} | ({"content": content} if content else {})


def _parameter(name: str, place: str, schema: Schema, example: object = None) -> Schema:
    """Optional parameters get an empty example: Postman makes up a value where there is none."""
    schema = dict(schema)
    parameter = {"name": name, "in": place, "description": schema.pop("description", "")}
    if example is not None:
        parameter |= {"required": True, "example": example}
    elif schema["type"] in _EMPTY and "enum" not in schema:
        parameter["example"] = _EMPTY[schema["type"]]
    return parameter | {"schema": schema}


def _as_text(schema: Schema) -> Schema:
    """An option in a query or a form: never null, and repeated where it may be a list."""
    rest = {key: value for key, value in schema.items() if key != "anyOf"}
    shapes = [shape for shape in schema.get("anyOf", [{}]) if shape.get("type") != "null"]
    shape: Schema = next((shape for shape in shapes if shape.get("type") == "array"), shapes[0])
    if "anyOf" in shape.get("items", ()):
        shape = shape | {"items": {"type": "string"}}
    return rest | shape
