"""Workbooks, Parquet, Arrow and JSON, and telling them apart."""

import datetime as dt
import gzip
import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from app.tables import ReadOptions, UnsupportedFormat, cheap_to_read, read_file, read_json
from plm.errors import DataError
from tests.tables.reading import arrow, parquet, read, refusal, saved, workbook, written

CELLS = {
    "amount": [1.5, None, -3.0],
    "count": [1, 2, None],
    "kind": ["a", None, "房"],
    "flag": [True, False, None],
    "day": [dt.date(2024, 1, 31), None, dt.date(1969, 2, 1)],
    "moment": [dt.datetime(2024, 1, 31, 6, 30), dt.datetime(2024, 2, 1), None],
    "clock": [dt.time(6, 30), None, dt.time(23, 59, 59)],
}
TABLE = CELLS | {
    "flag": ["true", "false", None],
    "day": ["2024-01-31", None, "1969-02-01"],
    "moment": ["2024-01-31T06:30:00", "2024-02-01T00:00:00", None],
    "clock": ["06:30:00", None, "23:59:59"],
}
ROWS = list(zip(*CELLS.values(), strict=True))
FILES = {
    "csv": pd.DataFrame(CELLS).to_csv().encode(),
    "xlsx": saved(workbook(data=[list(CELLS), *ROWS])),
    "parquet": parquet(CELLS, row_group_size=2),
    "arrow": arrow(CELLS, rows=2),
    "feather": arrow(CELLS, "lz4", pa.ipc.new_file),
    "json columns": json.dumps(CELLS, default=str).encode(),
    "json rows": json.dumps(pa.table(CELLS).to_pylist(), default=str).encode("utf-16"),
    "json lines": "\n".join(
        json.dumps(row, default=str) for row in pa.table(CELLS).to_pylist()
    ).encode(),
    "polars feather": written(pl.DataFrame(CELLS).write_ipc, compression="zstd"),
}
FILES["gzipped csv"] = gzip.compress(FILES["csv"], mtime=0)


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_every_format_gives_the_same_columns(content):
    assert read(content, *TABLE, media_type="application/octet-stream") == TABLE


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_optional_columns_are_read_if_present(content):
    optional = {"count": "number", "absent": "number"}
    table = read_file(content, None, None, {"amount": "number"}, optional, ReadOptions())
    assert set(table) == {"amount", "count"}
    assert "Did you mean 'amount'?" in refusal(content, "amuont").message


def test_only_unpacked_formats_are_cheap_to_read():
    cheap = {name for name, content in FILES.items() if cheap_to_read(content, None, None)}
    assert cheap == {"csv", "arrow", "json columns", "json rows", "json lines"}


@pytest.mark.parametrize(
    ("content", "media_type"),
    [
        (gzip.compress(gzip.compress(b"a\n1\n", mtime=0), mtime=0), "text/csv"),
        (b"<a/>", "text/xml"),
        (b"\xd0\xcf\x11\xe0", None),
    ],
    ids=["gzip twice", "xml", "xls"],
)
def test_other_formats_are_unsupported(content, media_type):
    assert isinstance(refusal(content, "a", media_type=media_type), UnsupportedFormat)


@pytest.mark.parametrize(
    "name", ["xlsx", "parquet", "arrow", "feather", "json columns", "gzipped csv"]
)
def test_a_truncated_file_is_unreadable(name):
    assert refusal(FILES[name][:-30], "amount").code == "unreadable_table"


def test_an_option_for_another_format_is_refused():
    assert refusal(FILES["csv"], "amount", sheet="data").code == "conflicting_options"
    assert refusal(FILES["json rows"], "amount", separator=";").code == "conflicting_options"


def test_the_sheet_is_the_first_with_the_columns_unless_one_is_named():
    book = workbook(notes=[["About a"]], old=[["a"], [0]], first=[["a"], [1]], second=[["a"], [2]])
    book["old"].sheet_state = "hidden"
    content = saved(book)
    assert read(content, "a") == {"a": [1]}
    assert read(content, "a", sheet="second") == read(content, "a", sheet=4) == {"a": [2]}
    assert "Did you mean 'second'?" in refusal(content, "a", sheet="secnod").message


def test_a_sheet_laid_out_for_people():
    rows = [
        [],
        [None, "Sales"],
        [None, "region", 2024, "unused"],
        [None, "north", 1.234, "#DIV/0!"],
        [None, None, "2.5"],
        [],
        [None, "south", "#N/A"],
        [None, "Total", 3.734],
        [],
        [None, "Source: the ledger"],
    ]
    book = workbook(data=rows)
    book["data"].merge_cells("B4:B5")
    assert read(saved(book), "region", "2024") == {
        "region": ["north", "north", "south"],
        "2024": [1.234, 2.5, None],
    }


def test_true_numbers_among_text_keep_their_value():
    for content in (
        json.dumps({"a": [1.234, "1.234"]}),
        saved(workbook(s=[["a"], [1.234], ["1.234"]])),
    ):
        assert read(content, "a", decimal=",") == {"a": [1.234, 1234]}


@pytest.mark.parametrize("file_of", [parquet, arrow])
def test_arrow_types(file_of):
    noon = dt.datetime(2024, 1, 1, 12, tzinfo=dt.UTC)
    content = file_of(
        {
            "decimal": [Decimal("0.10"), None],
            "zoned": pa.array([noon, noon + dt.timedelta(1)], pa.timestamp("s", "Asia/Shanghai")),
            "factor": pa.array(["1", "2"]).dictionary_encode(),
            "id": [2**62 + 1, None],
            "nested": [[1], [2]],
            "bytes": [b"\xff", b"\xfe"],
        }
    )
    assert read(content, "decimal", "zoned", "factor") == {
        "decimal": [0.1, None],
        "zoned": ["2024-01-01T12:00:00", "2024-01-02T12:00:00"],
        "factor": ["1", "2"],
    }
    assert read(content, "id", need="category") == {"id": [str(2**62 + 1), None]}
    assert "'nested'" in refusal(content, "nested").message


def test_long_ids_in_decimals_and_old_times_from_spark():
    ids = pa.array([10**17, 10**17 + 1]).cast(pa.decimal128(20, 0))
    times = [dt.datetime(1500, 1, 1), dt.datetime(9000, 1, 1)]
    content = parquet(
        {"id": ids, "t": times}, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read(content, "id", need="category") == {"id": [str(10**17), str(10**17 + 1)]}
    assert read(content, "t") == {"t": ["1500-01-01", "9000-01-01"]}


@pytest.mark.parametrize("version", [114, 118])
def test_stata(version):
    frame = pd.DataFrame(
        {
            "sex": [2, 1],
            "pay": [310, 999],
            "gap": [np.nan, 1.5],
            "day": pd.to_datetime(["2024-01-31", None]),
        }
    )
    labels = {"sex": {1: "male", 2: "female"}, "pay": {999: "refused"}}
    content = written(
        frame.to_stata, version=version, value_labels=labels, convert_dates={"day": "td"}
    )
    assert read(content, "sex", "gap", "day") == {
        "sex": ["female", "male"],
        "gap": [None, 1.5],
        "day": ["2024-01-31", None],
    }
    assert read(content, "sex", need="quantity") == {"sex": [2, 1]}
    assert read(content, "pay", missing="refused") == {"pay": [310, None]}
    assert refusal(content[:600], "sex").code == "unreadable_table"


def test_parquet_in_a_delta_encoding():
    encoding = {"use_dictionary": False, "column_encoding": {"a": "DELTA_BYTE_ARRAY"}}
    assert read(parquet({"a": ["x", "xy"]}, **encoding), "a") == {"a": ["x", "xy"]}


def test_half_a_character_is_refused_and_a_pair_is_read():
    assert refusal(r'{"a": ["\ud800"]}', "a").code == "unreadable_table"
    assert read(r'{"a": ["\ud83d\ude00"]}', "a") == {"a": ["😀"]}


def test_rows_can_be_skipped_in_polars_text():
    content = written(pl.DataFrame({"a": ["1,5", "$2", "2,5"]}).write_ipc)
    assert read(content, "a", skip_rows=1) == {"a": [1.5, 2.5]}


def test_json_rows_may_leave_cells_out():
    table = read_json(
        [{"a": 1}, {"b": 2, "y": 3}], {"a": "any", "b": "any"}, {"y": "any"}, ReadOptions()
    )
    assert table == {"a": [1, None], "b": [None, 2], "y": [None, 3]}


@pytest.mark.parametrize("data", [None, "a", [1], [{"a": 1}, ["a"]], {"a": 1}, {"a": "12"}])
def test_json_of_another_shape_is_refused(data):
    with pytest.raises(DataError, match="must be"):
        read_json(data, {"a": "number"}, {}, ReadOptions())


def test_plain_json_loads_no_file_library():
    program = """
import sys
from app.tables import ReadOptions, read_json
data = {"a": [1.5, None], "day": ["2024-01-31", "NA"], "kind": ["north", "south"]}
read_json(data, dict.fromkeys(data, "any"), {}, ReadOptions())
assert not {"pyarrow", "python_calamine"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
