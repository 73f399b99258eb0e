"""A file turned into Parquet, and read batch by batch, gives what it gives when read whole."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.tables import ReadOptions, delimited
from app.tables.conversion import convert_to_parquet
from app.tables.stored import batch_to_columns
from plm.errors import DataError
from tests.tables import test_delimited, test_formats
from tests.tables.reading import values


@pytest.fixture
def convert(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_STRETCH_BYTES", 1)

    def convert(content, **options):
        source, destination = tmp_path / "upload", tmp_path / "table.parquet"
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        convert_to_parquet(source, destination, None, None, ReadOptions(**options))
        return pq.ParquetFile(destination)

    return convert


def read_back(file, *names, need="any", rows=1000):
    table = {name: [] for name in names}
    for batch in file.iter_batches(rows):
        for name, column in batch_to_columns(batch, dict.fromkeys(names, need)).items():
            table[name] += values(name, column, need)
    return table


@pytest.mark.parametrize("text", test_delimited.SAME_TABLE.values(), ids=test_delimited.SAME_TABLE)
def test_csv_variants(convert, text):
    assert read_back(convert(text), *test_delimited.TABLE) == test_delimited.TABLE


@pytest.mark.parametrize("content", test_formats.FILES.values(), ids=test_formats.FILES)
def test_every_format(convert, content):
    assert read_back(convert(content), *test_formats.TABLE) == test_formats.TABLE


def test_the_last_row_settles_the_first(convert):
    text = 'n,day,size,late\n1,01/02/2024,"1,234",\n2.5,13/02/2024,1.5,7\n'
    assert read_back(convert(text.encode("utf-16")), "n", "day", "size", "late", rows=1) == {
        "n": [1, 2.5],
        "day": ["2024-02-01", "2024-02-13"],
        "size": [1234, 1.5],
        "late": [None, 7],
    }


def test_a_doubtful_column_fails_only_when_it_is_used(convert):
    text = 'a,size,twice,twice\n1,7,0,0\n2,"1,234",0,0\n'
    file = convert(text)
    assert read_back(file, "a", "size", need="category") == {
        "a": ["1", "2"],
        "size": ["7", "1,234"],
    }
    with pytest.raises(DataError, match=r"'1,234' in row 1.*`decimal`"):
        read_back(file, "size")
    with pytest.raises(DataError, match="More than one column"):
        read_back(file, "twice")
    assert read_back(convert(text, decimal="."), "size") == {"size": [7, 1234]}


@pytest.mark.parametrize("reading", ["{", '{"refusal": 1}', '{"notation": {"subject": "x"}}'])
def test_a_file_with_damaged_metadata_is_refused(reading):
    schema = pa.schema([pa.field("a", pa.string(), metadata={"plm.reading": reading})])
    with pytest.raises(DataError, match="metadata"):
        batch_to_columns(pa.table({"a": ["1"]}, schema), {"a": "any"})
