from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import orjson

from app.http.problems import Problem
from app.storage.jobs import JobRecord, Kind, Status
from app.tables import ReadAs
from plm import results


@dataclass(frozen=True)
class Comparison(results.Comparison):
    """Candidates scored on the same folds."""

    read_as: ReadAs | None = None


@dataclass(frozen=True, kw_only=True)
class Job:
    """A fit or a comparison that runs in the background."""

    id: str
    kind: Kind
    status: Status
    progress: float = field(metadata={"description": "An estimate, from 0 to 1."})
    attempts: int = field(metadata={"description": "How many times the work was started."})
    created_at: datetime
    finished_at: datetime | None
    model_id: str | None = field(default=None, metadata={"description": "A fit's model."})
    result: Comparison | None = field(default=None, metadata={"description": "A comparison's."})
    error: Problem | None = field(
        default=None, metadata={"description": "Why it failed. Its `request_id` is the job's id."}
    )


def document(record: JobRecord) -> Job:
    outcome: dict[str, Any] = orjson.loads(record.outcome or "{}")
    return Job(
        id=record.id,
        kind=record.kind,
        status=record.status,
        progress=round(record.progress, 3),
        attempts=record.attempts,
        created_at=datetime.fromtimestamp(record.created_at, UTC),
        finished_at=datetime.fromtimestamp(record.finished_at, UTC) if record.finished_at else None,
        **outcome,
    )
