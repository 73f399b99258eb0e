"""Bringing the catalog's schema up to date."""

from pathlib import Path

import sqlalchemy as sa

from app.errors import Unavailable
from app.storage.schema import metadata
from plm.errors import listed

VERSION_TABLE = "plm_schema_version"
"""Not Alembic's default, which another application in the same database may use."""

_VERSIONS = Path(__file__).with_name("migrations") / "versions"
_LOCK = int.from_bytes(b"plm")


def upgrade(connection: sa.Connection) -> None:
    """A later schema, from a replica that was upgraded first, is left alone."""
    newest = max(path.name[:4] for path in _VERSIONS.glob("[0-9]*.py"))
    if _revision(connection) >= newest:
        return
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))

    from alembic import command, config

    setup = config.Config(attributes={"connection": connection})
    setup.set_main_option("script_location", "app.storage:migrations")
    if not _revision(connection) and _has_first_schema(connection):
        # Its `alembic_version` stays, because replicas of that release still read it.
        command.stamp(setup, "0001")
    command.upgrade(setup, "head")


def _revision(connection: sa.Connection) -> str:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return ""
    return connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}")) or ""


def _has_first_schema(connection: sa.Connection) -> bool:
    """Whether release 0.1 made the tables. `alembic_version` cannot tell: it may be another's."""
    inspector = sa.inspect(connection)
    taken = sorted(metadata.tables.keys() & inspector.get_table_names())
    columns = inspector.get_columns("models") if "models" in taken else []
    if {"sha256", "fingerprint", "listing"} <= {column["name"] for column in columns}:
        return True
    if taken:
        raise Unavailable(
            "database_conflict",
            f"Another application's table {listed(taken)} is in the way. Give the service a "
            "database or a schema of its own.",
        )
    return False
