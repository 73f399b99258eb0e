import asyncio
from dataclasses import dataclass

from anyio.to_thread import run_sync
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import Response

from app.errors import Unavailable
from app.http.responses import json_response
from app.http.routing import Routes
from app.services import Services
from plm.errors import PlmError

routes = Routes("Health")

_PATIENCE = 4


@dataclass(frozen=True)
class Health:
    status: str


@routes("GET", "/healthz", replies={200: Health})
async def get_health(request: Request) -> Response:
    """Whether the process answers."""
    return json_response(Health("ok"))


@routes("GET", "/readyz", replies={200: Health}, errors=[503])
async def get_readiness(request: Request) -> Response:
    """Whether the database and the file store answer."""
    await check_ready(Services.of(request))
    return json_response(Health("ready"))


@routes("GET", "/metrics", replies={200: None}, media_types=["text/plain"])
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics, summed over all workers."""
    content = await run_sync(Services.of(request).metrics.render)
    return Response(content, media_type=CONTENT_TYPE_PLAIN_0_0_4)


async def check_ready(services: Services) -> None:
    stores = services.stores
    for name, check in (("database", stores.database.check), ("storage", stores.files.check)):
        try:
            async with asyncio.timeout(_PATIENCE):
                await run_sync(check, abandon_on_cancel=True)
        except TimeoutError:
            raise Unavailable(
                f"{name}_unavailable", f"The {name} gave no answer in {_PATIENCE} seconds."
            ) from None
        except PlmError as error:
            raise Unavailable(error.code, error.message) from None
