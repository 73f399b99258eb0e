"""The thread that watches the catalog: it queues new jobs, rescues lost ones and expires old ones.

DBOS is imported and started when there is first a job, so a service that has none pays nothing.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from time import monotonic
from typing import TYPE_CHECKING

# DBOS imports this on the supervisor's thread. While it is half imported, any other thread that
# builds a query fails.
import sqlalchemy.orm  # noqa: F401

from app.logs import log, trace
from app.services import EngineStatus
from app.storage import Stores
from app.storage.schema import first_id_at
from app.worker.runner import Runner
from plm.errors import PlmError

if TYPE_CHECKING:
    from app.worker.engine import Engine

_ROUND_SECONDS = 1
_SWEEP_SECONDS = 600
_STOP_SECONDS = 10
_FAILED_SECONDS = 60
"""An engine that completes no round in this long has failed."""
_ACCEPTING = timedelta(hours=1)
"""A job's body is stored before its row, though never by this long."""


class Supervisor(threading.Thread):
    def __init__(self, stores: Stores, runner: Runner, status: EngineStatus) -> None:
        # DBOS waits for ever for a database that is down, which must not hold up the exit.
        super().__init__(name="job supervisor", daemon=True)
        self._jobs, self._settings, self._runner = stores.jobs, stores.settings, runner
        self._status = status
        self._engine: Engine | None = None
        self._needs_engine = False
        self._is_stopping = False
        self._last_round = monotonic()
        self._rescue_after = 0.0
        self._last_sweep = monotonic()

    def run(self) -> None:
        while not self._is_stopping:
            with _logged():
                self._round()
            self._jobs.arrival.wait(_ROUND_SECONDS)
            self._jobs.arrival.clear()
        if self._engine:
            with _logged():
                self._engine.close()

    def stop(self) -> None:
        self._is_stopping = True
        self._jobs.arrival.set()
        self.join(_STOP_SECONDS)

    def _round(self) -> None:
        if self._settings.job_slots:
            self._reconcile()
        interval = min(self._settings.job_retention_seconds, _SWEEP_SECONDS)
        if monotonic() - self._last_sweep > interval:
            self._last_sweep = monotonic()
            self._jobs.sweep(first_id_at(datetime.now(UTC) - _ACCEPTING))

    def _reconcile(self) -> None:
        self._needs_engine |= bool(self._jobs.count_unfinished())
        lease = self._settings.job_lease_seconds
        # After an outage every worker seems to have been silent, and gets time to speak.
        if monotonic() - self._last_round > _ROUND_SECONDS + lease / 2:
            self._rescue_after = monotonic() + lease
        self._last_round = monotonic()
        if self._needs_engine:
            self._status.deadline = min(self._status.deadline, monotonic() + _FAILED_SECONDS)
            self._engine = self._engine or self._start_engine()
            timeout = lease if monotonic() > self._rescue_after else math.inf
            self._engine.reconcile(self._jobs.heartbeats, timeout, self._runner.give_up)
            self._status.deadline = math.inf

    def _start_engine(self) -> "Engine":
        try:
            from app.worker.engine import Engine

            return Engine(self._settings, self._runner.run)
        except Exception:
            self._status.deadline = monotonic()
            raise
        finally:
            self._last_round = monotonic()


@contextmanager
def _logged() -> Iterator[None]:
    """The next round tries again. The stores log their own failures."""
    try:
        yield
    except PlmError:
        pass
    except Exception as error:
        log("error", "job supervision failed", trace=trace(error))
