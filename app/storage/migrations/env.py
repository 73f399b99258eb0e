"""Alembic's entry point. `app.storage.database` hands it a connection that holds the lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
