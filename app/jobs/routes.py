from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import Response

from app.http.responses import json_response
from app.http.routing import Routes
from app.jobs.schemas import Job, document
from app.services import Services

routes = Routes("Jobs")


@routes("GET", "/jobs/{job_id}", replies={200: Job})
async def get_job(request: Request) -> Response:
    """Read a job's status, progress and outcome."""
    services = Services.of(request)
    job = document(await run_sync(services.stores.jobs.get, request.path_params["job_id"]))
    if job.model_id:
        # The job may have moved an alias, which this caller now expects to find moved.
        services.recent.forget()
    return json_response(job, headers={"Cache-Control": "no-store"})


@routes("DELETE", "/jobs/{job_id}", replies={200: Job}, errors=[507])
async def cancel_job(request: Request) -> Response:
    """Cancel a job.

    A cancelled job never stores a model. One that has already finished stays as it is, and the
    reply says how it ended.
    """
    store = Services.of(request).stores.jobs
    job = await run_sync(store.get, request.path_params["job_id"])
    await run_sync(store.finish, job.id, "cancelled")
    return await get_job(request)
