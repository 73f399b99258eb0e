"""Running jobs, within `plm serve` or alone as `plm worker`."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from app.logs import log
from app.services import Services
from app.worker.runner import Runner
from app.worker.supervisor import Supervisor


@asynccontextmanager
async def running_jobs(services: Services) -> AsyncIterator[None]:
    """On leaving, unfinished jobs go back to the queue."""
    runner = Runner(services)
    supervisor = Supervisor(services.stores, runner, services.engine_status)
    supervisor.start()
    try:
        yield
    finally:
        await asyncio.to_thread(supervisor.stop)
        await runner.close()


async def work(services: Services) -> None:
    """Run jobs until SIGTERM or SIGINT."""
    ended = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, ended.set)
    async with running_jobs(services):
        log("info", "worker started")
        await ended.wait()
    services.close()
