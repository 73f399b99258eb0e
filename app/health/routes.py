import asyncio
from dataclasses import dataclass

from anyio.to_thread import run_sync
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.errors import Unavailable
from app.http.dependencies import AppServices
from app.http.openapi import errors, formats
from app.services import Services
from plm.errors import PlmError

router = APIRouter(tags=["Health"])

_TIMEOUT_SECONDS = 4


@dataclass(frozen=True)
class Health:
    status: str


@router.get("/healthz")
async def get_health() -> Health:
    """Whether the process answers."""
    return Health("ok")


@router.get("/readyz", responses=errors(503))
async def get_readiness(services: AppServices) -> Health:
    """Whether the database, the file store and the job engine work."""
    await check_ready(services)
    return Health("ready")


@router.get("/metrics", response_class=Response, responses=formats("text/plain"))
def get_metrics(services: AppServices) -> Response:
    """Prometheus metrics, summed over all workers."""
    return Response(services.metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


async def check_ready(services: Services) -> None:
    stores = services.stores
    for name, check in (("database", stores.database.check), ("storage", stores.files.check)):
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await run_sync(check, abandon_on_cancel=True)
        except TimeoutError:
            raise Unavailable(
                f"{name}_unavailable", f"The {name} gave no answer in {_TIMEOUT_SECONDS} seconds."
            ) from None
        except PlmError as error:
            raise Unavailable(error.code, error.message) from None
    # A full or read-only database stops jobs too, but callers must still predict and delete.
    if services.engine_status.has_failed and await run_sync(stores.database.takes_writes):
        raise Unavailable(
            "jobs_unavailable", "The job engine has failed, so no job runs here. The log has why."
        )
