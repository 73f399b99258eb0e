"""The record of each job. DBOS decides when and where a job runs; callers see only this.

Times are seconds by the database's clock, so that replicas' clocks need not agree.
"""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import sqlalchemy as sa

from app.errors import Conflict, NotFound, ReadOnly, StorageFull, Unavailable
from app.storage.database import Database
from app.storage.datasets import no_dataset
from app.storage.files import Files
from app.storage.models import check_same_request
from app.storage.schema import ID, jobs
from plm.errors import quoted

Kind = Literal["fit", "compare"]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

_NOW = sa.cast(sa.extract("epoch", sa.func.now()), sa.Double)
_IS_OPEN = jobs.c.finished_at.is_(None)
_COUNT = sa.select(sa.func.count()).where(_IS_OPEN)
_FOLDER = "jobs"


@dataclass(frozen=True, kw_only=True)
class NewJob:
    """A request whose body is in the file store. `request` holds the rest of it, as JSON."""

    id: str
    kind: Kind
    request: str
    dataset_id: str | None
    idempotency_key: str | None
    fingerprint: str | None


@dataclass(frozen=True, kw_only=True)
class JobRecord(NewJob):
    """`outcome` is JSON: the `model_id`, `result` or `error` of a finished job."""

    status: Status
    progress: float
    attempts: int
    outcome: str | None
    created_at: float
    seen_at: float
    finished_at: float | None


@dataclass(frozen=True)
class Heartbeats:
    """When each unfinished job was last heard of, oldest job first, and the time now."""

    seen_at: dict[str, float]
    now: float


class Superseded(Conflict):
    def __init__(self) -> None:
        super().__init__("superseded", "The job is over, or a later attempt has taken it on.")


def body_name(job_id: str) -> str:
    return f"{_FOLDER}/{job_id}"


class JobStore:
    def __init__(self, database: Database, files: Files, retention_seconds: float) -> None:
        self._database = database
        self._files = files
        self._is_expired = jobs.c.finished_at < _NOW - retention_seconds
        self._kept = jobs.select().where(_IS_OPEN | ~self._is_expired)
        self.arrival = threading.Event()
        """Set when this process adds a job, so that it need not wait to be polled for."""

    def add(self, new: NewJob) -> JobRecord:
        """Commit a job's row. If its key is taken, give the job that has it."""
        times = {"created_at": _NOW, "seen_at": _NOW}
        insert = jobs.insert().values(**vars(new), **times, status="queued", progress=0, attempts=0)
        key = new.idempotency_key
        try:
            with self._database.insertion() as connection:
                if key:
                    connection.execute(
                        jobs.delete().where(jobs.c.idempotency_key == key, self._is_expired)
                    )
                added = JobRecord(**connection.execute(insert.returning(jobs)).one()._asdict())
        except (StorageFull, ReadOnly):
            self.discard_body(new.id)
            raise
        except sa.exc.IntegrityError:
            self.discard_body(new.id)
            if not (key and (earlier := self.with_key(key))):
                raise no_dataset(new.dataset_id or "") from None
            check_same_request(earlier.fingerprint, new.fingerprint)
            return earlier
        self.arrival.set()
        return added

    def get(self, job_id: str) -> JobRecord:
        if ID.fullmatch(job_id) and (job := self._one(self._kept.where(jobs.c.id == job_id))):
            return job
        raise NotFound(
            "job_not_found", f"There is no job {quoted(job_id)}. A finished job expires in time."
        )

    def with_key(self, idempotency_key: str) -> JobRecord | None:
        return self._one(self._kept.where(jobs.c.idempotency_key == idempotency_key))

    def count_unfinished(self) -> int:
        with self._database.transaction() as connection:
            return connection.execute(_COUNT).scalar_one()

    def heartbeats(self) -> Heartbeats:
        query = sa.select(jobs.c.id, jobs.c.seen_at, _NOW).where(_IS_OPEN)
        with self._database.transaction() as connection:
            rows = sorted(connection.execute(query))
        return Heartbeats({row.id: row.seen_at for row in rows}, rows[0][2] if rows else 0)

    def start(self, job_id: str) -> JobRecord | None:
        """Begin an attempt, which supersedes any earlier one. `None` if the job is over."""
        start = _change(job_id).values(
            status="running", progress=0, attempts=jobs.c.attempts + 1, seen_at=_NOW
        )
        return self._database.even_if_full(partial(_first, start.returning(jobs)))

    def report(self, attempt: JobRecord, **changes: Any) -> None:
        """Say that an attempt is alive, and perhaps its `progress` or `status`."""
        update = _change(attempt.id, attempt.attempts).values(seen_at=_NOW, **changes)
        with self._database.transaction() as connection:
            if not connection.execute(update).rowcount:
                raise Superseded

    def finish(
        self, job_id: str, status: Status, outcome: str | None = None, attempt: int | None = None
    ) -> None:
        """End a job, unless it is over or has passed to another attempt."""
        with suppress(Superseded):
            self._database.even_if_full(
                lambda connection: finish(connection, job_id, status, outcome, attempt)
            )
            self.discard_body(job_id)

    def discard_body(self, job_id: str) -> None:
        with suppress(Unavailable):  # `sweep` gets it later.
            self._files.delete(body_name(job_id))

    def sweep(self, accepted_before: str) -> None:
        """Delete expired jobs, and any body that an outage or a crash left behind."""
        self._database.delete(jobs.delete().where(self._is_expired))
        stored = {name.rpartition("/")[2] for name in self._files.names(_FOLDER)}
        for job_id in stored - self.heartbeats().seen_at.keys():
            if job_id < accepted_before:
                self.discard_body(job_id)

    def _one(self, statement: sa.Executable) -> JobRecord | None:
        with self._database.transaction() as connection:
            return _first(statement, connection)


def _first(statement: sa.Executable, connection: sa.Connection) -> JobRecord | None:
    row = connection.execute(statement).first()
    return None if row is None else JobRecord(**row._asdict())


def finish(
    connection: sa.Connection, job_id: str, status: Status, outcome: str | None, attempt: int | None
) -> None:
    """End a job within a transaction, which `Superseded` rolls back with all else that is in it."""
    update = _change(job_id, attempt).values(
        status=status,
        outcome=outcome,
        progress=1 if status == "succeeded" else jobs.c.progress,
        request="",
        dataset_id=None,
        finished_at=_NOW,
    )
    if not connection.execute(update).rowcount:
        raise Superseded


def _change(job_id: str, attempt: int | None = None) -> sa.Update:
    update = jobs.update().where(jobs.c.id == job_id, _IS_OPEN)
    return update if attempt is None else update.where(jobs.c.attempts == attempt)
