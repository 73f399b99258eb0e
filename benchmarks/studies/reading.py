"""Reading a file into the core's columns, beside the library's own read of the same bytes."""

import io
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from app.tables import ReadOptions, read_file
from benchmarks.page import Section

ROWS = 1_000_000
REPEATS = 9

Case = tuple[bytes, list[str], Callable[[pa.BufferReader], object]]


def _numbers(rows: int, width: int = 5) -> pa.Table:
    generator = np.random.default_rng(0)
    return pa.table({f"v{i}": generator.normal(50, 20, rows).round(6) for i in range(width)})


def _mixed(rows: int) -> pa.Table:
    generator = np.random.default_rng(1)
    gaps = generator.random(rows) < 0.01
    return pa.table(
        {
            "demand": pa.array(generator.normal(500, 50, rows).round(3), mask=gaps),
            "temperature": generator.normal(15, 8, rows).round(1),
            "hour": generator.integers(0, 24, rows),
            "region": generator.choice(["north", "south", "east", "west"], rows),
            "day": np.datetime64("2015-01-01") + generator.integers(0, 3650, rows),
        }
    )


def _csv(table: pa.Table, quoting: str = "none") -> bytes:
    sink = io.BytesIO()
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(quoting_style=quoting))
    return sink.getvalue().replace(b'"', b"", 2 * table.num_columns * (quoting == "none"))


def _cases(rows: int) -> dict[str, Case]:
    numbers, mixed, wide = _numbers(rows), _mixed(rows), _numbers(rows // 10, 300)
    parquet = io.BytesIO()
    pyarrow.parquet.write_table(mixed, parquet)

    def german(source: pa.BufferReader) -> object:
        return pyarrow.csv.read_csv(
            source,
            parse_options=pyarrow.csv.ParseOptions(delimiter=";"),
            convert_options=pyarrow.csv.ConvertOptions(decimal_point=","),
        )

    plain = pyarrow.csv.read_csv
    return {
        "CSV, 5 columns of numbers": (_csv(numbers), numbers.column_names, plain),
        "CSV, semicolons and decimal commas": (
            _csv(numbers).translate(bytes.maketrans(b",.", b";,")),
            numbers.column_names,
            german,
        ),
        "CSV, numbers, gaps, a category and a date": (_csv(mixed), mixed.column_names, plain),
        "The same with quoted text, as R saves it": (
            _csv(mixed, "needed"),
            mixed.column_names,
            plain,
        ),
        "The same with Chinese labels": (
            _csv(mixed).replace(b"north", "北方".encode()),
            mixed.column_names,
            plain,
        ),
        "CSV, 300 columns, a tenth of the rows": (_csv(wide), wide.column_names, plain),
        "Parquet, numbers, gaps, a category and a date": (
            parquet.getvalue(),
            mixed.column_names,
            pyarrow.parquet.read_table,
        ),
    }


def _spreadsheet_cases(rows: int) -> dict[str, Case]:
    amounts = np.random.default_rng(2).normal(50_000, 10_000, rows).round(2)
    table = pd.DataFrame({"at": pd.date_range("2020-01-01", periods=rows, freq="min")})
    table["amount"], form = amounts, "%m/%d/%Y %H:%M"
    text = table.to_csv(index=False, date_format=form, float_format="{:,.2f}".format).encode()
    workbook = io.BytesIO()
    table.head(rows // 10).to_excel(workbook, index=False)
    return {
        "CSV, thousands separators": (
            text,
            ["amount"],
            partial(pd.read_csv, usecols=["amount"], thousands=","),
        ),
        "CSV, moments such as 01/31/2020 06:30": (
            text,
            ["at"],
            partial(pd.read_csv, usecols=["at"], parse_dates=["at"], date_format=form),
        ),
        "xlsx, a moment and a number, a tenth of the rows": (
            workbook.getvalue(),
            ["at", "amount"],
            partial(pd.read_excel, engine="calamine"),
        ),
    }


def _milliseconds(case: Case, repeats: int = REPEATS) -> tuple[float, float]:
    """Our best time and the peer's, taken in turns."""
    content, names, peer = case
    needs = dict.fromkeys(names, "any")
    readers = (
        lambda: read_file(content, None, None, needs, {}, ReadOptions()),
        lambda: peer(pa.BufferReader(content)),
    )
    best = [np.inf, np.inf]
    for _ in range(repeats):
        for index, reader in enumerate(readers):
            start = time.perf_counter()
            reader()
            best[index] = min(best[index], 1000 * (time.perf_counter() - start))
    return best[0], best[1]


def run() -> list[Section]:
    threads = pa.cpu_count()
    pa.set_cpu_count(1)
    try:
        small = {name: _milliseconds(case)[0] for name, case in _cases(ROWS // 10).items()}
        large = {name: _milliseconds(case) for name, case in _cases(ROWS).items()}
        local = {name: _milliseconds(case, 3) for name, case in _spreadsheet_cases(ROWS).items()}
    finally:
        pa.set_cpu_count(threads)
    return [
        Section(
            "Reading tables",
            f"10⁶ rows from bytes in memory, one thread, best of {REPEATS}. Our time includes "
            "finding the encoding, separator, header and notation, and making numpy columns. "
            "pyarrow is told the dialect, and stops at its own table.",
            ["File", "Ours, ms", "pyarrow, ms", "Ratio", "Time for 10 times the rows"],
            [
                [name, ours, theirs, ours / theirs, f"{ours / small[name]:.1f}×"]
                for name, (ours, theirs) in large.items()
            ],
        ),
        Section(
            "Reading what spreadsheets save",
            "10⁶ rows that pyarrow cannot read by itself, best of 3. pandas is told the notation, "
            "and we settle it from the column.",
            ["File", "Ours, ms", "pandas, ms", "Ratio"],
            [[name, ours, theirs, ours / theirs] for name, (ours, theirs) in local.items()],
        ),
    ]
