"""How `plm serve` runs uvicorn."""

import os
import resource
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from app.logs import capture_library_logs
from app.server.connections import KEEP_ALIVE_SECONDS, SPARE_FILES, LimitedConnection
from app.settings import Settings

_SHARED_MEMORY = Path("/dev/shm")


def run(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT. Workers read their settings from the environment."""
    capture_library_logs()
    _allow_open_files(settings.max_connections + SPARE_FILES)
    # uvicorn raises the signal again once it has finished, which would skip all tidying up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        if settings.workers > 1:
            # The files are mapped into memory, so on a full disk a new counter would be a SIGBUS.
            parent = _SHARED_MEMORY if _SHARED_MEMORY.is_dir() else None
            folder = stack.enter_context(TemporaryDirectory(prefix="plm-metrics-", dir=parent))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            "app.server.worker:application",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            http=LimitedConnection,
            ws="none",
            log_config=None,
            access_log=False,
            # Links have no scheme or host, and addresses are not logged, so nothing needs these.
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
        )


def _allow_open_files(count: int) -> None:
    """The usual soft limit of 1,024 is far below the hard one."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(max(soft, count), hard), hard))
