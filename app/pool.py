"""Heavy work runs in other processes, so that it can be stopped and never holds up the server."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

import plm
from app.errors import Stalled, Unavailable
from app.logs import Crash, capture_library_logs, trace
from app.settings import Settings
from app.storage import Stores
from plm.errors import LimitError, PlmError

Result = TypeVar("Result")


class Pool:
    """Processes start when needed and end when idle. Each runs one task at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turns = asyncio.Semaphore(settings.processes)
        self._idle: list[_Process] = []
        self._admitted = 0
        self._admitted_bytes = 0

    @contextmanager
    def place(self, size: int = 0) -> Iterator[None]:
        """Hold a place in the queue for a request of `size` bytes, from upload to result."""
        settings = self._settings
        if self._admitted >= settings.processes + settings.queue_size or (
            self._admitted and self._admitted_bytes + size > settings.queue_bytes
        ):
            raise Unavailable("overloaded", "The queue for heavy work is full. Try again shortly.")
        self._admitted += 1
        self._admitted_bytes += size
        try:
            yield
        finally:
            self._admitted -= 1
            self._admitted_bytes -= size

    async def run(
        self,
        task: Callable[..., Result],
        *arguments: object,
        time_limit: float | None = None,
        abandoned: Callable[[], Awaitable[bool]] | None = None,
    ) -> Result:
        """Call `task(stores, *arguments)` in a process. Cancelling this kills the process."""
        time_limit = time_limit or self._settings.time_limit_seconds
        async with self._turns:
            if abandoned and await abandoned():
                raise Stalled("disconnected", "The caller hung up while waiting in the queue.")
            process = self._take()
            try:
                result: Result = await process.run(task, arguments, time_limit)
            except BrokenProcessPool:
                raise Unavailable(
                    "process_died",
                    "The process at work on this request died, perhaps for lack of memory. "
                    "Try again. If it dies again, upload the rows as a dataset.",
                ) from None
            except TimeoutError:
                raise LimitError(
                    "time_limit",
                    f"The work was stopped at its limit of {time_limit:g} seconds. "
                    "Ask for less, or run a fit as a job with `Prefer: respond-async`.",
                ) from None
            finally:
                self._give_back(process)
            return result

    def close(self) -> None:
        while self._idle:
            self._retire(self._idle[0], wait=True)

    def _take(self) -> "_Process":
        # The most recently used goes first, so that the others can reach their idle limit.
        while self._idle:
            process = self._idle.pop()
            process.retirement.cancel()
            if process.living():
                return process
            process.end()
        return _Process(self._settings)

    def _give_back(self, process: "_Process") -> None:
        if not process.is_free:
            process.end()
            return
        self._idle.append(process)
        process.retirement = asyncio.get_running_loop().call_later(
            self._settings.pool_idle_seconds, self._retire, process
        )

    def _retire(self, process: "_Process", wait: bool = False) -> None:
        self._idle.remove(process)
        process.retirement.cancel()
        process.end(wait)


class _Process:
    """An executor of its own for each process: an executor that loses one fails all its tasks."""

    retirement: asyncio.TimerHandle

    def __init__(self, settings: Settings) -> None:
        self._executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._started = self._executor.submit(_start, settings)
        self._pid: int | None = None
        self.is_free = False

    async def run(
        self, task: Callable[..., Any], arguments: tuple[object, ...], time_limit: float
    ) -> Any:
        self.is_free = False
        self._pid = self._pid or await asyncio.wrap_future(self._started)
        async with asyncio.timeout(time_limit):
            outcome = await asyncio.wrap_future(self._executor.submit(_call, task, arguments))
        self.is_free = True
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def living(self) -> BaseProcess | None:
        children = multiprocessing.active_children()
        return next((child for child in children if child.pid == self._pid), None)

    def end(self, wait: bool = False) -> None:
        if not self.is_free and (process := self.living()):
            process.kill()
        self._executor.shutdown(wait, cancel_futures=True)


# What follows runs in the pool's processes.

_stores: Stores


def _start(settings: Settings) -> int:
    global _stores
    # A signal to the whole group asks the server to finish what is in flight, which is done here.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_server, daemon=True).start()
    capture_library_logs()
    # Arrow sizes its threads from this when it is imported, and by the host's cores otherwise.
    os.environ["OMP_NUM_THREADS"] = str(settings.cpus)
    threadpool_limits(max(1, settings.cpus // settings.processes))
    plm.warm_up()
    # Beside heavy work a load costs little, so a process keeps only its last few models.
    _stores = Stores(settings.model_copy(update={"cache_bytes": settings.cache_bytes // 32}))
    return os.getpid()


def _exit_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server
    server.join()
    os._exit(1)


def _call(task: Callable[..., Result], arguments: tuple[object, ...]) -> Result | Exception:
    try:
        return task(_stores, *arguments)
    except PlmError as error:
        return error.with_traceback(None)
    except MemoryError:
        return LimitError(
            "out_of_memory", "The request needs more memory than there is. Send it as a dataset."
        )
    except Exception as error:
        return Crash(trace(error))
