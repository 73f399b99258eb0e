"""Making a dataset, as it runs in the pool, which alone imports pyarrow for it."""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pydantic_core import to_json

from app.datasets.schemas import SourceOptions
from app.datasets.uploads import Received
from app.errors import disk_errors
from app.intake import Choices, Submission
from app.intake.payload import JSON
from app.storage import Stores
from app.storage.datasets import DataFile, Dataset, upload_name
from app.storage.schema import new_id
from app.tables import ReadOptions
from app.tables.limits import check_columns
from plm.errors import DataError, SpecError, listed, quoted
from plm.spec.declared import given

if TYPE_CHECKING:
    from app.streaming.parquet import Location

Made = tuple[Dataset, list[DataFile]]
"""A dataset whose files are in place, and which the catalog does not yet have."""


def from_upload(stores: Stores, upload: Received, choices: Choices) -> Made:
    with upload.file, disk_errors():
        return _store(stores, upload, choices)


def from_json(stores: Stores, submission: Submission) -> Made:
    choices = submission.choices
    if submission.data is not None:
        with disk_errors(), tempfile.TemporaryFile() as file:
            file.write(to_json(submission.data))
            file.flush()
            return _store(stores, Received(file, JSON), choices)
    if (source := choices[SourceOptions].source) is None:
        raise SpecError("missing_data", "Give a table in `data`, or Parquet files in `source`.")
    for name in given(choices[ReadOptions]):
        raise SpecError("conflicting_options", f"`{name}` applies to uploads, not to `source`.")
    return _register(stores, source)


def _store(stores: Stores, upload: Received, choices: Choices) -> Made:
    import pyarrow.parquet as pq

    from app.tables.conversion import convert_to_parquet

    if choices[SourceOptions].source is not None:
        raise SpecError("conflicting_options", "Give a table or `source`, not both.")
    with tempfile.TemporaryFile() as converted, ThreadPoolExecutor(1) as beside:
        hashing, parquet = beside.submit(file_sha256, upload.file), _path(converted)
        read_as = convert_to_parquet(
            _path(upload.file), parquet, upload.media_type, upload.filename, choices[ReadOptions]
        )
        footer, now = pq.read_metadata(parquet), datetime.now(UTC)
        _check_rows(footer.num_rows)
        names, size = footer.schema.to_arrow_schema().names, parquet.stat().st_size
        dataset = Dataset(
            new_id(now), now, footer.num_rows, names, size, hashing.result(), None, read_as
        )
        converted.seek(0)
        stores.files.put(upload_name(dataset.id), parquet)
    # With no ETag, which a backup and restore would change.
    file = DataFile(None, upload_name(dataset.id), size, None, _row_groups(footer))
    return dataset, [file]


def _register(stores: Stores, source: str) -> Made:
    from app.datasets.sources import find_files

    locations = find_files(source, stores.settings.dataset_prefixes)
    files, first = [], None
    with ThreadPoolExecutor(8) as threads:
        for file, columns in threads.map(_describe, locations):
            first = first or columns
            if differing := sorted({name for name, _ in set(columns) ^ set(first)}):
                raise DataError(
                    "mixed_files",
                    f"{quoted(file.path, 200)} differs from {quoted(locations[0].path, 200)} in "
                    f"column {listed(differing)}. All files must have the same columns and types.",
                )
            files.append(file)
    rows, now = sum(sum(file.row_groups) for file in files), datetime.now(UTC)
    _check_rows(rows)
    names, size = [name for name, _ in first or ()], sum(file.size for file in files)
    digest = hashlib.sha256(to_json(locations)).hexdigest()
    dataset = Dataset(new_id(now), now, rows, names, size, digest, source)
    return dataset, files


def _describe(at: "Location") -> tuple[DataFile, Sequence[tuple[str, Any]]]:
    """A file's entry in the catalog, and its columns' names and types."""
    from app.streaming.parquet import opened

    try:
        with opened(at) as file:
            schema, groups = file.schema_arrow, _row_groups(file.metadata)
    except DataError as error:
        raise DataError(error.code, f"{quoted(at.path, 200)}: {error.message}") from None
    check_columns(len(schema))
    columns = list(zip(schema.names, schema.types, strict=True))
    return DataFile(at.store_url, at.path, at.size, at.e_tag, groups), columns


def _row_groups(footer: Any) -> tuple[int, ...]:
    return tuple(footer.row_group(index).num_rows for index in range(footer.num_row_groups))


def _check_rows(rows: int) -> None:
    if not rows:
        raise DataError("empty_table", "The table has no rows.")


def _path(file: IO[bytes]) -> Path:
    """The path of a file with no name. Such a file leaves nothing behind if the process dies."""
    return Path(f"/dev/fd/{file.fileno()}")


def file_sha256(file: IO[bytes]) -> str:
    digest, offset = hashlib.sha256(), 0
    while block := os.pread(file.fileno(), 2**20, offset):
        digest.update(block)
        offset += len(block)
    return digest.hexdigest()
