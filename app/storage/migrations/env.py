"""Alembic's entry point. `app.storage.upgrade` hands it a connection that holds the lock."""

from alembic import context

from app.storage.upgrade import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
