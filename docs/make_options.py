"""Prints options.md from the description of the API. `make openapi` runs it."""

import json
import sys
from pathlib import Path

DESCRIPTION = Path(__file__).parent.parent / "openapi/openapi.json"
SECTIONS = {
    "FitRequest": "`POST /fit`",
    "SmoothOptions": "A smooth's own options, beside the shape options of `/fit`",
    "CompareRequest": "`POST /compare`, beside the model's options",
    "PredictRequest": "`POST /predict`",
    "GetCurveRequest": "`POST /models/{id}/curve`",
    "GetEffectsRequest": "`POST /models/{id}/effects`",
    "TestHypothesisRequest": "`POST /models/{id}/test`",
    "CreateDatasetRequest": "`POST /datasets`",
}
QUERIES = (
    "/models",
    "/models/table",
    "/models/{model_id}/covariance",
    "/models/{model_id}/plot.png",
)
WORDS = {"string": "text", "integer": "whole number", "array": "list", "boolean": "true, false"}


def values(schema: dict) -> str:
    if "anyOf" in schema:
        return " or ".join(values(item) for item in schema["anyOf"] if item.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    kind = schema.get("type", "object")
    return WORDS.get(kind, kind)


def row(name: str, schema: dict) -> str:
    default = json.dumps(schema["default"]).strip('"') if "default" in schema else None
    meaning = schema["description"] + (f" By default `{default}`." if default else "")
    return (
        "| "
        + " | ".join(cell.replace("|", r"\|") for cell in (f"`{name}`", values(schema), meaning))
        + " |"
    )


def page() -> str:
    whole = json.loads(DESCRIPTION.read_text(encoding="utf-8"))
    schemas = whole["components"]["schemas"]
    sections = {title: schemas[name]["properties"] for name, title in SECTIONS.items()}
    for path in QUERIES:
        sections[f"`GET {path.replace('model_id', 'id')}`"] = {
            each["name"]: each["schema"] | {"description": each["description"]}
            for each in whole["paths"][path]["get"]["parameters"]
            if each["in"] == "query"
        }
    lines = [
        "# Options",
        "",
        "`make openapi` writes this page. Each option is listed once, under its first route.",
    ]
    seen = set()
    for title, options in sections.items():
        rows = [row(*option) for option in options.items()]
        lines += ["", f"## {title}", "", "| Option | Values | Meaning |", "| --- | --- | --- |"]
        lines += [line for line in rows if line not in seen]
        seen.update(rows)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
