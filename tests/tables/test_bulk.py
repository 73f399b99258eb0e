"""Long columns read in bulk give what reading each cell gives."""

import datetime as dt
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.tables import ReadOptions, bulk
from app.tables.conversion import convert_to_parquet
from app.tables.notation import Survey
from app.tables.stored import batch_to_columns
from tests.tables.reading import read, refusal, values

AMOUNTS = np.random.default_rng(0).normal(0, 10**6, 2_100).round(2).tolist()
MOMENTS = [dt.datetime(2024, 1, 1) + dt.timedelta(minutes=97 * row) for row in range(2_100)]
ISO = [each.isoformat() for each in MOMENTS]
GERMAN = str.maketrans(",.", ".,")

FORMS = {
    "thousands": ([f"{each:,.2f}" for each in AMOUNTS], AMOUNTS),
    "dollars": ([f"${each:,.2f}".replace("$-", "-$") for each in AMOUNTS], AMOUNTS),
    "euros": ([f"{each:,.2f} €".translate(GERMAN) for each in AMOUNTS], AMOUNTS),
    "yuan": ([f"{each}元" for each in AMOUNTS], AMOUNTS),
    "month first": ([f"{each:%m/%d/%Y %I:%M %p}" for each in MOMENTS], ISO),
    "day first": ([f"{each:%d.%m.%Y %H:%M:%S}" for each in MOMENTS], ISO),
}


def file_of(cells):
    return json.dumps({"a": cells})


@pytest.mark.parametrize(("cells", "expected"), FORMS.values(), ids=FORMS)
def test_each_form(cells, expected, tmp_path, monkeypatch):
    content, expected = file_of(["NA", None, *cells]), {"a": [None, None, *expected]}
    assert bulk.read_local(pa.chunked_array([cells]), "any", Survey("a", ReadOptions())) is not None
    assert read(content, "a") == expected

    (tmp_path / "upload").write_text(content)
    convert_to_parquet(tmp_path / "upload", tmp_path / "stored", None, None, ReadOptions())
    stored = batch_to_columns(pq.read_table(tmp_path / "stored"), {"a": "any"})
    assert values("a", stored["a"]) == expected["a"]

    monkeypatch.setattr(bulk, "_MANY", 10**9)
    assert read(content, "a") == expected


@pytest.mark.parametrize(
    ("form", "odd_cell", "code"),
    [
        ("thousands", "1.234,5", "mixed_notation"),
        ("thousands", "12x", "invalid_cell"),
        ("dollars", "€5.25", "mixed_notation"),
        ("month first", "31/01/2024 10:00", "mixed_notation"),
        ("month first", "02/30/2024 10:00", "invalid_cell"),
        ("day first", "01.01.2024 25:00", "invalid_cell"),
    ],
)
def test_one_odd_cell_is_still_named(form, odd_cell, code):
    error = refusal(file_of([*FORMS[form][0], odd_cell]), "a")
    assert error.code == code
    assert odd_cell in error.message
    assert "row 2100" in error.message


def test_many_cells_do_not_settle_what_none_does():
    assert refusal(file_of([f"{n:,}" for n in range(5_000)]), "a").code == "ambiguous_number"
    minutes = [dt.datetime(2024, 1, 1) + dt.timedelta(minutes=n) for n in range(5_000)]
    cells = [f"{each:%d/%m/%Y %H:%M}" for each in minutes]
    assert refusal(file_of(cells), "a").code == "ambiguous_date"
