"""Small files that would unpack to gigabytes are refused, in a process with little memory."""

import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.tables import limits
from tests.tables.reading import (
    SHEET,
    arrow,
    parquet,
    read,
    refusal,
    saved,
    unzipped,
    workbook,
    written,
    zipped,
)

READER = """
import re, resource, sys
from pathlib import Path
from app.tables import ReadOptions, read_file
from plm.errors import PlmError

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        read_file(path.read_bytes(), None, None, {"a": "any"}, {}, ReadOptions())
        print(path.name, "read")
    except PlmError as error:
        print(path.name, error.code)
print("peak", re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def long_parquet():
    file, part = io.BytesIO(), pa.table({"a": pa.nulls(2**22, pa.float64())})
    with pq.ParquetWriter(file, part.schema) as writer:
        for _ in range(limits.CELLS // len(part) + 1):
            writer.write_table(part)
    return file.getvalue()


def repeated_text():
    return {"a": pa.DictionaryArray.from_arrays(np.zeros(10**5, np.int32), ["x" * 10**5])}


def packed_arrow():
    """One compressed batch, sent again and again."""
    table = pa.table({"a": np.zeros(2**22)})
    schema, batch = pa.ipc.MessageReader.open_stream(arrow(table, "zstd"))
    return b"".join([schema.serialize(), *[batch.serialize()] * 40])


def sparse_sheet(*places):
    book = workbook(data=[["a"], [1]])
    for place in places:
        book["data"][place] = "stray"
    return saved(book)


def shared_text_sheet():
    """A long text that the file holds once, and 100,000 cells point to."""
    parts = unzipped(saved(workbook(data=[["a"]])))
    rows = b'<row><c t="s"><v>0</v></c></row>' * 10**5 + b"</sheetData>"
    parts[SHEET] = parts[SHEET].replace(b"</sheetData>", rows)
    parts["xl/sharedStrings.xml"] = b"<sst><si><t>" + b"x" * 30_000 + b"</t></si></sst>"
    return zipped(parts)


def test_gzip_and_statas_shared_texts_count_as_unpacked(monkeypatch):
    frame = pd.DataFrame({"a": ["x" * 900] * 2_000})
    stata = written(frame.to_stata, version=118, convert_strl=["a"])
    for content in (stata, gzip.compress(frame.to_csv().encode())):
        assert len(content) < 2**16
        assert len(read(content, "a")["a"]) == 2_000
        with monkeypatch.context() as patch:
            patch.setattr(limits, "UNPACKED_BYTES", 2**20)
            assert refusal(content, "a").code == "table_too_large"


@pytest.mark.skipif(sys.platform != "linux", reason="measures memory through /proc")
def test_limits_refuse_before_the_memory_is_taken(tmp_path):
    too_large = {
        "long.parquet": long_parquet(),
        "many-nulls.arrow": arrow({"a": pa.nulls(10**9)}),
        "packed.arrow": packed_arrow(),
        "sparse.xlsx": sparse_sheet("CA1048576"),
        "two-corners.xlsx": sparse_sheet("ZZ1", "A600000"),
        "shared-text.xlsx": shared_text_sheet(),
        "wide.csv": b"a" + b",b" * 10**7 + b"\n1\n",
        "wide-under-a-title.csv": b"Title\na" + b",b" * 10**5 + b"\n1\n",
    }
    harmless = {
        "repeated.parquet": parquet(repeated_text(), store_schema=False),
        "repeated.arrow": arrow(repeated_text()),
    }
    for name, content in (too_large | harmless).items():
        (tmp_path / name).write_bytes(content)
    output = subprocess.check_output(
        [sys.executable, "-c", READER, tmp_path], text=True, timeout=60
    )
    outcomes = dict(line.split() for line in output.splitlines())
    assert int(outcomes.pop("peak")) < 400 * 1024
    assert outcomes == dict.fromkeys(too_large, "table_too_large") | dict.fromkeys(harmless, "read")
