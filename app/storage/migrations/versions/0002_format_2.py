"""Datasets take an `Idempotency-Key`, and failed jobs no longer quote cells."""

import json

import sqlalchemy as sa
from alembic import op

from app.storage.redaction import without_cells

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("idempotency_key", sa.String))
    op.add_column("datasets", sa.Column("fingerprint", sa.String))
    op.create_index("ix_datasets_idempotency_key", "datasets", ["idempotency_key"], unique=True)
    connection = op.get_bind()
    jobs = sa.table("jobs", sa.column("id"), sa.column("status"), sa.column("outcome"))
    failed = sa.select(jobs.c.id, jobs.c.outcome).where(jobs.c.status == "failed")
    for job_id, stored in connection.execute(failed).all():
        outcome = json.loads(stored)
        if (error := outcome["error"])["status"] == 422:
            error["detail"] = without_cells(error["detail"])
            connection.execute(
                jobs.update().where(jobs.c.id == job_id).values(outcome=json.dumps(outcome))
            )
