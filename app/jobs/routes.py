from anyio.to_thread import run_sync
from fastapi import APIRouter, Response

from app.http.dependencies import AppServices, Id, Preconditions
from app.http.openapi import errors
from app.http.responses import json_response
from app.jobs.schemas import Job, document

router = APIRouter(tags=["Jobs"])


@router.get("/jobs/{job_id}", response_model=Job)
async def get_job(services: AppServices, job_id: Id) -> Response:
    """Read a job's status, progress and outcome."""
    job = document(await run_sync(services.stores.jobs.get, job_id))
    if job.model_id:
        # The job may have moved an alias, which this caller now expects to find moved.
        services.recent.forget()
    return json_response(job, headers={"Cache-Control": "no-store"})


@router.delete("/jobs/{job_id}", response_model=Job, responses=errors(412, 507))
async def cancel_job(services: AppServices, job_id: Id, only: Preconditions) -> Response:
    """Cancel a job.

    A cancelled job never stores a model. One that has already finished stays as it is, and the
    reply says how it ended.
    """
    store = services.stores.jobs
    job = await run_sync(store.get, job_id)
    only.check()
    await run_sync(store.finish, job.id, "cancelled")
    return await get_job(services, job_id)
