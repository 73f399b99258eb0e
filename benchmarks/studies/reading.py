"""Reading a file into the core's columns, beside the library's own read of the same bytes."""

import io
import time
from collections.abc import Callable

import numpy as np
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
        "CSV, 300 columns, a tenth of the rows": (_csv(wide), wide.column_names, plain),
        "Parquet, numbers, gaps, a category and a date": (
            parquet.getvalue(),
            mixed.column_names,
            pyarrow.parquet.read_table,
        ),
    }


def _milliseconds(case: Case) -> tuple[float, float]:
    """Our best time and pyarrow's, taken in turns."""
    content, names, peer = case
    needs = dict.fromkeys(names, "any")
    readers = (
        lambda: read_file(content, None, None, needs, {}, ReadOptions()),
        lambda: peer(pa.BufferReader(content)),
    )
    best = [np.inf, np.inf]
    for _ in range(REPEATS):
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
        )
    ]
