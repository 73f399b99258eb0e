"""One table, in every format and way of sending, on every route that takes a table."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from app.tables.formats import ARROW, CSV, PARQUET, XLSX
from tests.tables.reading import arrow, parquet, saved, workbook

FORMULA = "`房价` ~ `floor area` + city + garden + code + clock + s(sold, k=4)"


def houses(rows=60):
    chance = np.random.default_rng(0)
    area = chance.normal(90, 20, rows).round(2).tolist()
    return {
        "房价": chance.normal(250_000, 40_000, rows).round(2).tolist(),
        "floor area": [None, *area[1:]],
        "city": [*chance.choice(["北京", "Zürich", "St. Louis, MO"], rows - 1).tolist(), None],
        "garden": (chance.random(rows) < 0.5).tolist(),
        "code": chance.choice(["01", "02", "10"], rows).tolist(),
        "clock": [dt.time(*divmod(each, 60)) for each in chance.integers(0, 1440, rows).tolist()],
        "sold": [dt.date(2023, 1, 1) + dt.timedelta(7 * row) for row in range(rows)],
    }


def requests():
    """By name: a request's body, and where its options go."""
    table = houses()
    frame = pd.DataFrame(table)
    files = {
        "csv": (frame.to_csv(index=False).encode(), CSV),
        "tsv": (frame.to_csv(sep="\t").encode("utf-16"), "text/tab-separated-values"),
        "german csv": (frame.to_csv(sep=";", decimal=",").encode("utf-8-sig"), CSV),
        "xlsx": (saved(workbook(data=[list(table), *zip(*table.values(), strict=True)])), XLSX),
        "parquet": (parquet(table), PARQUET),
        "arrow": (arrow(table), ARROW),
    }
    for name, (content, media_type) in files.items():
        yield f"{name} as the body", {"content": content, "headers": {"content-type": media_type}}
        yield f"{name} in a form", {"files": {"data": content}}
    for name, data in (("columns", table), ("rows", pa.table(table).to_pylist())):
        text = json.dumps(data, default=str)
        yield f"json {name}", {"json": {"data": json.loads(text)}}
        yield f"json {name} in a form", {"files": {"data": text.encode()}}


REQUESTS = dict(requests())


def send(client, way, route, **options):
    request = REQUESTS[way]
    if "json" in request:
        reply = client.post(route, json=request["json"] | options)
    else:
        reply = client.post(
            route, **request, **{"data" if "files" in request else "params": options}
        )
    assert reply.is_success, reply.text
    return reply.json()


def answers(client, way, model_id):
    model = send(client, way, "/fit", formula=FORMULA)
    predicted = send(client, way, "/predict", model_id=model_id)
    judged = send(client, way, "/diagnostics", model_id=model_id)
    compared = send(client, way, "/compare", formula="`房价` ~ city + sold", folds=2)
    assert model["n_dropped"] == 2
    assert model["smooths"][0]["grid"]["z"][0].startswith("2023-01-08")
    assert [each["row"] for each in predicted["skipped"]] == [0, 59]
    return {
        **{each["name"]: each["estimate"] for each in model["coefficients"]},
        **dict(enumerate(predicted["predictions"][1:-1])),
        "judged": judged["metrics"]["mae"],
        "compared": compared["results"][0]["mae"],
    }


@pytest.fixture(scope="module")
def reference(service):
    model_id = send(service.client, "json columns", "/fit", formula=FORMULA)["id"]
    found = answers(service.client, "json columns", model_id)
    assert {"city[北京]", "garden[true]", "code[02]", "clock"} <= found.keys()
    return model_id, found


@pytest.mark.parametrize("way", REQUESTS)
def test_the_same_table_gives_the_same_answers(client, reference, way):
    model_id, expected = reference
    assert answers(client, way, model_id) == pytest.approx(expected, rel=1e-9)
