"""Datasets: a row in the catalog that lists Parquet files, the service's own or the operator's."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from pydantic import Field, TypeAdapter

from app.errors import Conflict, NotFound, ReadOnly, StorageFull, Unavailable
from app.storage.database import Database
from app.storage.files import Files
from app.storage.models import check_same_request
from app.storage.schema import ID, check_cursor, datasets, jobs
from app.tables import ReadAs
from plm.errors import listed, quoted


@dataclass(frozen=True)
class Dataset:
    """A stored table. It never changes."""

    id: str
    created_at: datetime
    rows: int
    columns: list[str]
    size: Annotated[int, Field(description="Bytes, as Parquet.")]
    sha256: Annotated[
        str,
        Field(description="Of the file as it was sent, or of a `source`'s names, sizes and ETags."),
    ]
    source: str | None
    read_as: ReadAs | None = None


@dataclass(frozen=True)
class DataFile:
    """`prefix` is the allowed prefix that `path` lies under, or `None` for an upload."""

    prefix: str | None
    path: str
    size: int
    e_tag: str | None
    row_groups: tuple[int, ...]
    """The number of rows in each."""


_DATASET, _FILES = TypeAdapter(Dataset), TypeAdapter(list[DataFile])


def upload_name(dataset_id: str) -> str:
    return f"datasets/{dataset_id}.parquet"


def no_dataset(dataset_id: str) -> NotFound:
    return NotFound(
        "dataset_not_found",
        f"There is no dataset {quoted(dataset_id)}. `GET /datasets` lists the datasets.",
    )


class DatasetStore:
    def __init__(self, database: Database, files: Files) -> None:
        self._database = database
        self._files = files

    def add(
        self,
        dataset: Dataset,
        files: list[DataFile],
        idempotency_key: str | None = None,
        fingerprint: str | None = None,
    ) -> Dataset:
        """Commit a dataset whose files are in place. If the key is taken, give the one with it."""
        row = {
            "id": dataset.id,
            "document": _DATASET.dump_json(dataset).decode(),
            "files": _FILES.dump_json(files).decode(),
            "idempotency_key": idempotency_key,
            "fingerprint": fingerprint,
        }
        try:
            with self._database.insertion() as connection:
                connection.execute(datasets.insert(), row)
        except (StorageFull, ReadOnly):
            self._files.delete(upload_name(dataset.id))
            raise
        except sa.exc.IntegrityError:
            self._files.delete(upload_name(dataset.id))
            if idempotency_key and (earlier := self.replay(idempotency_key, fingerprint)):
                return earlier
            raise
        return dataset

    def replay(self, idempotency_key: str, fingerprint: str | None) -> Dataset | None:
        """The dataset that has this key, provided that the same request made it."""
        query = sa.select(datasets.c.document, datasets.c.fingerprint)
        with self._database.transaction() as connection:
            row = connection.execute(
                query.where(datasets.c.idempotency_key == idempotency_key)
            ).first()
        if row is None:
            return None
        check_same_request(row.fingerprint, fingerprint)
        return _DATASET.validate_json(row.document)

    def get(self, dataset_id: str) -> Dataset:
        return _DATASET.validate_json(self._cell(dataset_id, datasets.c.document))

    def files(self, dataset_id: str) -> list[DataFile]:
        return _FILES.validate_json(self._cell(dataset_id, datasets.c.files))

    def page(self, before: str | None, limit: int) -> list[Dataset]:
        query = sa.select(datasets.c.document).order_by(datasets.c.id.desc()).limit(limit)
        if before is not None:
            check_cursor(before)
            query = query.where(datasets.c.id < before)
        with self._database.transaction() as connection:
            return list(map(_DATASET.validate_json, connection.scalars(query)))

    def delete(self, dataset_id: str) -> None:
        """An upload's file goes too. Files under an allowed prefix are never touched."""
        self.get(dataset_id)
        users = sa.select(jobs.c.id).where(jobs.c.dataset_id == dataset_id)
        if (names := self._database.delete_unless_used(datasets, dataset_id, users)) is not None:
            raise Conflict(
                "dataset_in_use",
                f"Dataset {dataset_id} is needed by job {listed(names)}. Wait for it, or "
                "cancel it.",
            )
        with suppress(Unavailable):
            self._files.delete(upload_name(dataset_id))

    def _cell(self, dataset_id: str, column: sa.Column[str]) -> str:
        if ID.fullmatch(dataset_id):
            with self._database.transaction() as connection:
                if found := connection.scalar(sa.select(column).where(datasets.c.id == dataset_id)):
                    return found
        raise no_dataset(dataset_id)
