"""Damaged and odd files give columns or a refusal, and nothing else."""

import gzip
import os
import random
from collections import Counter
from datetime import datetime

import pytest

from app.tables import ReadOptions, cheap_to_read, read_file
from app.tables.conversion import convert_to_parquet
from plm.columns import as_column
from plm.errors import PlmError
from tests.tables import test_delimited, test_formats, test_misreads
from tests.tables.reading import SHEET, unzipped, written, zipped

ROUNDS = int(os.environ.get("PLM_FUZZ_ROUNDS", 400))
NEEDS = ["any", "any", "quantity", "number", "date", "time", "category"]
PIECES = [
    *(bytes([byte]) for byte in b'"\n\r,;\t .-/:%e0179#[]{}\0\xff\x80'),
    *(
        b"\xff\xff\xff\x7f",
        b"NA",
        b"Total",
        b"1,234",
        b"31/01/24",
        b"9" * 400,
        b"\\ud800",
        b"1e999",
    ),
]
OPTIONS = [{}, {}, {}, {"decimal": ","}, {"date_order": "ymd"}, {"encoding": "utf-16"}]
SEEDS = {name: ([content], test_formats.TABLE) for name, content in test_formats.FILES.items()}
SEEDS["stata"] = (
    [
        written(
            test_misreads.table().astype({"g": "category"}).to_stata,
            time_stamp=datetime(2024, 1, 1),
            version=v,
        )
        for v in (114, 118)
    ],
    "gxy",
)
SEEDS["untidy csv"] = (
    [text.encode() for text in test_delimited.SAME_TABLE.values()],
    test_delimited.TABLE,
)


def mutated(content, chance):
    if content.startswith(b"PK") and chance.random() < 0.8:
        parts = unzipped(content)
        return zipped(parts | {SHEET: mutated(parts[SHEET], chance)})
    if content.startswith(b"\x1f\x8b") and chance.random() < 0.8:
        return gzip.compress(mutated(gzip.decompress(content), chance))
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 6])):
        at, piece = chance.randrange(len(content) + 1), chance.choice(PIECES)
        content[at : at + chance.choice([0, len(piece), len(piece), len(piece), 9])] = piece
    return bytes(content[: chance.choice([None] * 9 + [chance.randrange(200)])])


@pytest.mark.parametrize("name", SEEDS)
def test_mutated_files(name, tmp_path):
    contents, table = SEEDS[name]
    chance, outcomes = random.Random(name), Counter()
    for turn in range(ROUNDS):
        content = mutated(chance.choice(contents), chance)
        needs = {column: chance.choice(NEEDS) for column in chance.sample(list(table), 2)}
        options = ReadOptions(**chance.choice(OPTIONS))
        cheap_to_read(content, None, None)
        try:
            if turn % 5 == 0:
                (tmp_path / "upload").write_bytes(content)
                convert_to_parquet(tmp_path / "upload", tmp_path / "out", None, None, options)
            columns = read_file(content, None, None, needs, {}, options, every_row=turn % 3 == 0)
            assert {
                column: as_column(column, columns[column]) for column in columns
            }.keys() == needs.keys()
            outcomes["read"] += 1
        except PlmError:
            outcomes["refused"] += 1
    assert outcomes["read"] and outcomes["refused"]
