"""The connection to SQLite or PostgreSQL, and the upkeep of its schema."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from app.errors import Unavailable, storage_full
from app.logs import log
from app.settings import Settings

MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = int.from_bytes(b"plm")


def database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        return sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / "catalog.db"))
    url = sa.make_url(settings.database_url.get_secret_value())
    is_postgres = url.get_backend_name() in ("postgres", "postgresql")
    return url.set(drivername="postgresql+psycopg") if is_postgres else url


class Database:
    def __init__(self, settings: Settings) -> None:
        self._engine = _engine(database_url(settings))
        self._migrating = threading.Lock()
        self._is_migrated = False

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """The first one migrates, so a server that starts before its database catches up alone."""
        try:
            with self._engine.connect() as connection:
                if not self._is_migrated:
                    with self._migrating, connection.begin():
                        _migrate(connection)
                    self._is_migrated = True
                with connection.begin():
                    yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
            cause = getattr(error, "orig", error)
            state = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
            log("error", "database failed", cause=state or type(cause).__name__)
            if state in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100"):
                raise storage_full() from None
            raise Unavailable(
                "database_unavailable", "The database does not answer. Try again shortly."
            ) from None

    def delete_unless_used(
        self, table: sa.Table, row_id: str, users: sa.Select[str]
    ) -> list[str] | None:
        """Delete a row. If a foreign key holds it, give the names that `users` selects."""
        try:
            with self.transaction() as connection:
                connection.execute(table.delete().where(table.c.id == row_id))
        except sa.exc.IntegrityError:
            with self.transaction() as connection:
                return list(connection.scalars(users))
        return None

    def check(self) -> None:
        with self.transaction() as connection:
            connection.execute(sa.select(1))

    def close(self) -> None:
        self._engine.dispose()


def _engine(url: sa.URL) -> sa.Engine:
    if url.get_backend_name() != "sqlite":
        patience = {"connect_timeout": 3, "tcp_user_timeout": 10_000}
        engine = sa.create_engine(url, connect_args=patience, pool_pre_ping=True, pool_timeout=5)
        sa.event.listen(engine, "connect", _limit_idle_locks)
        return engine
    engine = sa.create_engine(url, connect_args={"timeout": 15})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON"
        )

    return engine


def _limit_idle_locks(connection: Any, _: object) -> None:
    """A machine that vanishes within a transaction would otherwise lock its rows for hours."""
    connection.execute("SET idle_in_transaction_session_timeout = '20s'")
    connection.commit()


def _migrate(connection: sa.Connection) -> None:
    """Bring the schema up to date. A later one, from a replica upgraded first, is left alone."""
    newest = max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
    if _revision(connection) >= newest:
        return
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))

    from alembic import command, config

    setup = config.Config(attributes={"connection": connection})
    setup.set_main_option("script_location", "app.storage:migrations")
    command.upgrade(setup, "head")


def _revision(connection: sa.Connection) -> str:
    if not sa.inspect(connection).has_table("alembic_version"):
        return ""
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version")) or ""
