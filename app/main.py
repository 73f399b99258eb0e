"""Wiring: the application, from its settings."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from operator import attrgetter

from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, FastAPI
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from threadpoolctl import threadpool_limits

from app.aliases.routes import router as aliases
from app.columns.routes import router as columns
from app.comparisons.routes import router as comparisons
from app.datasets.routes import router as datasets
from app.diagnostics.routes import router as diagnostics
from app.effects.routes import router as effects
from app.health.routes import router as health
from app.http import openapi
from app.http.access import Access
from app.http.dependencies import refuse_repeated_options
from app.http.problems import HANDLERS
from app.http.shortcut import Shortcut
from app.http.telemetry import Telemetry
from app.jobs.routes import router as jobs
from app.logs import capture_library_logs
from app.models.routes import router as models
from app.oip.routes import router as oip
from app.page.routes import routes as page
from app.predictions.routes import router as predictions
from app.preload import preload
from app.reports.routes import router as reports
from app.services import Services
from app.settings import MIB, Settings
from app.worker import running_jobs
from plm.errors import PlmError

API = APIRouter(
    dependencies=[Depends(refuse_repeated_options)], generate_unique_id_function=attrgetter("name")
)
for router in (
    models,
    columns,
    predictions,
    diagnostics,
    effects,
    reports,
    comparisons,
    aliases,
    datasets,
    jobs,
    oip,
    health,
):
    API.include_router(router)

_PREDICTING = [
    route
    for route in (*predictions.routes, *oip.routes)
    if isinstance(route, APIRoute)
    and route.name in ("predict", "infer")
    and route.include_in_schema
]
_SWAGGER_UI = {
    "tryItOutEnabled": True,
    "validatorUrl": None,
    "defaultModelsExpandDepth": 0,
    # Colouring a model's thousands of numbers would freeze the page for seconds.
    "syntaxHighlight": False,
}


def create_app(services: Services) -> FastAPI:
    settings = services.settings

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # Migrate now if the database is up. If not, `/readyz` says so until it is.
        with suppress(PlmError):
            await run_sync(services.stores.database.check)
        if settings.pool_spare:
            services.pool.keep_spare(preload)
        async with running_jobs(services):
            yield
        services.close()

    app = FastAPIOffline(
        title=openapi.TITLE,
        redirect_slashes=False,
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters=_SWAGGER_UI,
        lifespan=lifespan,
        exception_handlers=HANDLERS,
        # Its logs would quote exceptions' messages, which may hold data.
        telemetry={
            "auto_configure": settings.tracing,
            "tracing": settings.tracing,
            "metrics": False,
            "logs": False,
        },
    )
    app.state.services = services
    app.openapi = cache(lambda: openapi.describe(API))  # type: ignore[method-assign]
    app.include_router(API)
    app.router.routes.extend(page)
    # A span gets its name from FastAPI's routing.
    app.add_middleware(Shortcut, routes=[] if settings.tracing else _PREDICTING)
    app.add_middleware(Access, settings=settings)
    app.add_middleware(Telemetry, metrics=services.metrics, access_log=settings.access_log)
    return app


def from_environment() -> FastAPI:
    """What each of `plm serve`'s workers runs."""
    capture_library_logs()
    # The server itself does only small sums, where BLAS threads cost more than they give.
    threadpool_limits(1)
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. It would otherwise
    # ask the kernel for every batch's memory anew, which takes longer than predicting it.
    bytes(16 * MIB)
    app = create_app(Services.open(Settings()))
    # Full collections would otherwise pause the server to walk every imported module.
    gc.freeze()
    return app
