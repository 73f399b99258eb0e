"""The catalog's tables, as the migrations leave them, and the forms of the names in them."""

import re
import secrets
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from plm.errors import SpecError

ID = re.compile(r"[0-9][0-9a-f]{27}")
ALIAS = re.compile(r"[A-Za-z][A-Za-z0-9._-]{0,99}")
"""An alias starts with a letter and an id with a digit, so either can name a model."""


def first_id_at(moment: datetime) -> str:
    elapsed = moment - datetime.fromtimestamp(0, UTC)
    return f"{max(0, elapsed // timedelta(microseconds=1)):016x}"


def new_id(moment: datetime | None = None) -> str:
    """Ids sort by time, so that the primary key also serves paging and filters by date."""
    return first_id_at(moment or datetime.now(UTC)) + secrets.token_hex(6)


def check_cursor(cursor: str) -> None:
    if not ID.fullmatch(cursor):
        raise SpecError("invalid_cursor", "`cursor` must be the `next` of an earlier page.")


metadata = sa.MetaData()

models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("sha256", sa.String, nullable=False),
    sa.Column("family", sa.String, nullable=False),
    sa.Column("method", sa.String, nullable=False),
    sa.Column("response", sa.String, nullable=False),
    sa.Column("idempotency_key", sa.String, unique=True),
    sa.Column("fingerprint", sa.String),
    sa.Column("listing", sa.Text, nullable=False),
    *(sa.Index(f"models_by_{name}", name, "id") for name in ("family", "method", "response")),
)

tags = sa.Table(
    "tags",
    metadata,
    sa.Column("tag", sa.String, primary_key=True),
    sa.Column(
        "model_id", sa.ForeignKey(models.c.id, ondelete="CASCADE"), primary_key=True, index=True
    ),
)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("model_id", sa.ForeignKey(models.c.id), nullable=False, index=True),
    sa.Column("previous_model_id", sa.String),
)

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("document", sa.Text, nullable=False),
    sa.Column("files", sa.Text, nullable=False),
    sa.Column("idempotency_key", sa.String, unique=True, index=True),
    sa.Column("fingerprint", sa.String),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("request", sa.Text, nullable=False),
    sa.Column("dataset_id", sa.ForeignKey(datasets.c.id), index=True),
    sa.Column("idempotency_key", sa.String, unique=True),
    sa.Column("fingerprint", sa.String),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("outcome", sa.Text),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("seen_at", sa.Double, nullable=False),
    sa.Column("finished_at", sa.Double, index=True),
)
