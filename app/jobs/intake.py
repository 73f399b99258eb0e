"""Turning a request into a job. It is stored as it came, so any later release can run it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import orjson
from anyio.to_thread import run_sync
from fastapi import Depends, Header, Request, Response

from app.errors import Conflict, Unavailable
from app.http.bodies import Body
from app.http.responses import json_response, link
from app.intake import Payload
from app.jobs.schemas import document
from app.services import Services
from app.storage import Stores
from app.storage.jobs import JobRecord, Kind, NewJob, body_name
from app.storage.schema import new_id


@dataclass(frozen=True)
class RequestSummary:
    """What was learnt from a request's options. Its rows are read when the job runs."""

    dataset_id: str | None
    fingerprint: str


Check = Callable[[Stores, Payload], RequestSummary]


async def _prefers_job(
    request: Request,
    _: Annotated[
        str,
        Header(alias="Prefer", description="With `respond-async`, the work runs as a durable job."),
    ] = "",
) -> bool:
    preferences = ",".join(request.headers.getlist("prefer")).lower().split(",")
    return any(item.partition(";")[0].strip() == "respond-async" for item in preferences)


PrefersJob = Annotated[bool, Depends(_prefers_job)]


async def accept(request: Request, kind: Kind, check: Check, key: str | None) -> Response:
    """The 202, once the request would survive a power cut."""
    services = Services.of(request)
    store = services.stores.jobs
    is_repeat = await run_sync(store.with_key, key) if key else None
    if not is_repeat and await run_sync(store.count_unfinished) >= services.settings.max_jobs:
        raise Unavailable("overloaded", "The queue of jobs is full. Try again shortly.")
    new = await Body(request).in_pool(_keep, kind, check, key)
    job = await run_sync(store.add, new)
    headers = {"Location": link(request, f"/jobs/{job.id}"), "Preference-Applied": "respond-async"}
    if job.id != new.id:
        headers["Idempotent-Replayed"] = "true"
    return json_response(document(job), 202, headers)


def _keep(stores: Stores, payload: Payload, kind: Kind, check: Check, key: str | None) -> NewJob:
    checked, job_id = check(stores, payload), new_id()
    stores.files.put(body_name(job_id), payload.content)
    request = {"content_type": payload.content_type, "query": payload.query.decode("latin-1")}
    return NewJob(
        id=job_id,
        kind=kind,
        request=orjson.dumps(request).decode(),
        idempotency_key=key,
        **vars(checked),
    )


def kept_request(stores: Stores, job: JobRecord) -> Payload:
    try:
        body = stores.files.get(body_name(job.id))
    except FileNotFoundError:
        stores.files.check()
        raise Conflict("request_lost", "The job's stored request is gone. Send it again.") from None
    request = orjson.loads(job.request)
    return Payload(body, request["content_type"], request["query"].encode("latin-1"))
