"""Heavy work runs in other processes, so that it can be stopped and never holds up the server."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

import plm
from app import pickles
from app.errors import Stalled, Unavailable
from app.logs import Crash, capture_library_logs, trace
from app.replies import Reply
from app.settings import Settings
from app.storage import Stores
from plm.errors import LimitError, PlmError

Result = TypeVar("Result")
Abandoned = Callable[[], Awaitable[bool]]

_CHECK_SECONDS = 0.25
"""How often a task's caller is looked for. A quicker task ends by itself, and keeps its process."""
_PREPARE_AFTER = 2
"""Seconds. A task that comes sooner need not wait for libraries that it may not use."""


class Pool:
    """Processes start when needed and end when idle. Each runs one task at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turns = asyncio.Semaphore(settings.processes)
        self._idle: list[_Process] = []
        self._busy = 0
        self._prepare_spare: Callable[[], None] | None = None
        self._admitted = 0
        self._admitted_bytes = 0

    def keep_spare(self, prepare: Callable[[], None]) -> None:
        """From now on, start a process whenever there is none, and have it `prepare` for work."""
        self._prepare_spare = prepare
        self._replenish()

    @contextmanager
    def place(self, size: int = 0) -> Iterator[Callable[[int], None]]:
        """Hold a place in the queue, from upload to result, for a request of `size` bytes.

        Gives a function that raises the size, for a body whose length was not declared.
        """
        settings, booked = self._settings, 0
        full = Unavailable("overloaded", "The queue for heavy work is full. Try again shortly.")

        def book(size: int) -> None:
            nonlocal booked
            more = max(0, size - booked)
            if more and self._admitted > 1 and self._admitted_bytes + more > settings.queue_bytes:
                raise full
            booked += more
            self._admitted_bytes += more

        if self._admitted >= settings.processes + settings.queue_size:
            raise full
        self._admitted += 1
        try:
            book(size)
            yield book
        finally:
            self._admitted -= 1
            self._admitted_bytes -= booked

    async def run(
        self,
        task: Callable[..., Result],
        *arguments: object,
        time_limit: float | None = None,
        abandoned: Abandoned | None = None,
    ) -> Result:
        """Call `task(stores, *arguments)` in a process.

        Cancelling this kills the process, and so does a caller who has `abandoned` the request.
        """
        time_limit = time_limit or self._settings.time_limit_seconds
        async with self._turns:
            await _check_caller(abandoned)
            process = self._take()
            self._busy += 1
            try:
                result: Result = await process.run(task, arguments, time_limit, abandoned)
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
                self._busy -= 1
                self._give_back(process)
            await _check_caller(abandoned)
            return result

    def close(self) -> None:
        self._prepare_spare = None
        while self._idle:
            self._retire(self._idle[0], wait=True)

    def _take(self) -> "_Process":
        # The most recently used goes first, so that the others can reach their idle limit.
        while self._idle:
            process = self._idle.pop()
            process.stop_idling()
            if process.is_alive():
                return process
            process.end()
        return _Process(self._settings)

    def _give_back(self, process: "_Process") -> None:
        if not process.is_free:
            process.end()
            self._replenish()
            return
        self._idle.append(process)
        process.after_idling(self._settings.pool_idle_seconds, self._retire, process)

    def _retire(self, process: "_Process", wait: bool = False) -> None:
        self._idle.remove(process)
        process.stop_idling()
        process.end(wait)
        self._replenish()

    def _replenish(self) -> None:
        """A new process, and not the last used one, which may still hold a large fit's memory."""
        if self._prepare_spare and not (self._idle or self._busy):
            self._idle.append(spare := _Process(self._settings))
            spare.after_idling(_PREPARE_AFTER, spare.submit, self._prepare_spare)


async def _check_caller(abandoned: Abandoned | None) -> None:
    if abandoned and await abandoned():
        raise Stalled("disconnected", "The caller hung up, so the work was stopped.")


class _Process:
    """An executor of its own for each process: an executor that loses one fails all its tasks."""

    def __init__(self, settings: Settings) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("spawn")
        self._executor = ProcessPoolExecutor(1, context, _connect, (theirs,))
        others = multiprocessing.active_children()
        self._started = self._executor.submit(_start, settings)
        # An executor does not show its process, which must be killed to stop a task.
        (self._process,) = {*multiprocessing.active_children()}.difference(others)
        theirs.close()
        self._timer: asyncio.TimerHandle | None = None
        self.is_free = False

    async def run(
        self,
        task: Callable[..., Any],
        arguments: tuple[object, ...],
        time_limit: float,
        abandoned: Abandoned | None,
    ) -> Any:
        self.is_free = False
        await asyncio.wrap_future(self._started)
        try:
            call = pickles.dumps((task, arguments), self._pipe)
        except BrokenPipeError:
            raise BrokenProcessPool from None
        running = asyncio.wrap_future(self._executor.submit(_call, call))
        try:
            async with asyncio.timeout(time_limit):
                while not (await asyncio.wait([running], timeout=_CHECK_SECONDS))[0]:
                    await _check_caller(abandoned)
        finally:
            running.cancel()
        outcome = pickles.loads(running.result(), self._pipe)
        self.is_free = True
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def after_idling(self, seconds: float, action: Callable[[Any], None], argument: object) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, action, argument)

    def stop_idling(self) -> None:
        if self._timer:
            self._timer.cancel()

    def submit(self, chore: Callable[[], None]) -> None:
        with suppress(BrokenProcessPool):
            self._executor.submit(chore)

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def end(self, wait: bool = False) -> None:
        if not self.is_free:
            self._process.kill()
        self._executor.shutdown(wait, cancel_futures=True)
        self._pipe.close()


# What follows runs in the pool's processes.

_stores: Stores
_pipe: Connection


def _connect(pipe: Connection) -> None:
    global _pipe
    _pipe = pipe


def _start(settings: Settings) -> None:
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


def _exit_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server
    server.join()
    os._exit(1)


def _call(call: bytes) -> bytes:
    return pickles.dumps(_outcome(*pickles.loads(call, _pipe)), _pipe)


def _outcome(task: Callable[..., object], arguments: tuple[object, ...]) -> object:
    try:
        result = task(_stores, *arguments)
        return result.spooled() if isinstance(result, Reply) else result
    except PlmError as error:
        return error.with_traceback(None)
    except MemoryError:
        return LimitError(
            "out_of_memory", "The request needs more memory than there is. Send it as a dataset."
        )
    except Exception as error:
        return Crash(trace(error))
