"""The connection to SQLite or PostgreSQL."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from app.errors import ReadOnly, StorageFull, Unavailable, storage_full
from app.logs import log
from app.settings import Settings
from app.storage.disk import Reserve, prepare_data_folder, private_database
from app.storage.schema import jobs
from app.storage.upgrade import upgrade

Result = TypeVar("Result")

_FULL = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100")
_READ_ONLY = ("SQLITE_READONLY", "25006", "42501")
"""The last is a role without the privilege."""
_SESSION_ENDED = ("25P03",)
_OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        prepare_data_folder(settings.data_dir)
        return sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / "catalog.db"))
    url = sa.make_url(settings.database_url.get_secret_value())
    is_postgres = url.get_backend_name() in ("postgres", "postgresql")
    return url.set(drivername="postgresql+psycopg") if is_postgres else url


def queue_file(url: sa.URL) -> Path:
    """On SQLite the queue of jobs has a file of its own, so as not to share a lock."""
    return Path(f"{url.database}.queue")


class Database:
    def __init__(self, settings: Settings) -> None:
        url = database_url(settings)
        self._reserve: Reserve | None = None
        if url.get_backend_name() == "sqlite":
            private_database(Path(f"{url.database}"))
            private_database(queue_file(url))
            self._reserve = Reserve(Path(f"{url.database}.reserve"))
            self._engine = _sqlite_engine(url)
        else:
            self._engine = postgres_engine(url)
        self._opening = threading.Lock()
        self._is_open = False

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """The first one migrates, so a server that starts before its database catches up alone."""
        if not self._is_open:
            self._with_reserve(self._open)
        with self._errors(), self._engine.begin() as connection:
            yield connection

    @contextmanager
    def insertion(self) -> Iterator[sa.Connection]:
        """A transaction that stores something new, and so must leave the reserve whole."""
        with self.transaction() as connection:
            if self._reserve:
                self._reserve.refill()
            yield connection

    def even_if_full(self, action: Callable[[sa.Connection], Result]) -> Result:
        """A transaction that frees room or ends a job, and so may draw on the reserve."""

        def attempt() -> Result:
            with self.transaction() as connection:
                return action(connection)

        return self._with_reserve(attempt)

    def delete(self, statement: sa.Delete) -> int:
        return self.even_if_full(lambda connection: connection.execute(statement).rowcount)

    def delete_unless_used(
        self, table: sa.Table, row_id: str, users: sa.Select[str]
    ) -> list[str] | None:
        """Delete a row. If a foreign key holds it, give the names that `users` selects."""
        try:
            self.delete(table.delete().where(table.c.id == row_id))
        except sa.exc.IntegrityError:
            with self.transaction() as connection:
                return list(connection.scalars(users))
        return None

    def check(self) -> None:
        with self.transaction() as connection:
            connection.execute(sa.select(1))

    def takes_writes(self) -> bool:
        with suppress(ReadOnly), self.transaction() as connection:
            connection.execute(jobs.delete().where(sa.false()))
            return not (self._reserve and self._reserve.is_disk_full())
        return False

    def close(self) -> None:
        self._engine.dispose()

    def _open(self) -> None:
        with self._errors(), self._engine.connect() as connection, self._opening:
            if self._is_open:
                return
            with connection.begin():
                upgrade(connection)
            self._is_open = True
            if self._reserve and not self._reserve.is_disk_full():
                self._reserve.refill()

    def _with_reserve(self, action: Callable[[], Result]) -> Result:
        while self._reserve:
            with suppress(StorageFull):
                return action()
            # After a checkpoint, SQLite writes over its log from the start, and needs no room.
            with suppress(sa.exc.OperationalError), self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(RESTART)")
            with suppress(StorageFull):
                return action()
            if not self._reserve.release():
                break
        return action()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = getattr(error, "orig", error)
            state = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", "") or ""
            if not (isinstance(error, _OUTAGES) or state in _READ_ONLY + _SESSION_ENDED):
                raise
            log("error", "database failed", cause=state or type(cause).__name__)
            if state in _FULL:
                raise storage_full() from None
            if state.startswith(_READ_ONLY):
                # After a failover, new connections reach the new primary.
                self._engine.dispose()
                raise ReadOnly(
                    "database_read_only",
                    "The database is read-only, or the service's role may not write to it. "
                    "Nothing was changed. Try again later.",
                ) from None
            raise Unavailable(
                "database_unavailable", "The database does not answer. Try again shortly."
            ) from None


def postgres_engine(url: sa.URL) -> sa.Engine:
    """It keeps no state in a session, which PgBouncer may change between two transactions."""
    options = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "prepare_threshold": None}
    engine = sa.create_engine(url, connect_args=options, pool_pre_ping=True, pool_timeout=5)

    @sa.event.listens_for(engine, "begin")
    def limit_idle_locks(connection: sa.Connection) -> None:
        # A machine that vanishes within a transaction would otherwise lock its rows for hours.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '20s'")

    return engine


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(url, connect_args={"timeout": 15})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # The log is kept short, so that the reserve has room for its checkpoint.
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON;"
            "PRAGMA wal_autocheckpoint=100; PRAGMA secure_delete=ON"
        )

    return engine
