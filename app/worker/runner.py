"""One attempt at a job: its work in a process, a heartbeat beside it, and then its outcome."""

import asyncio
import concurrent.futures
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import orjson

from app import logs
from app.comparisons import tasks as comparison_tasks
from app.errors import StorageFull, Unavailable
from app.http.problems import BUG, described
from app.jobs.intake import kept_request
from app.models import tasks as model_tasks
from app.pool import Pool
from app.replies import to_json
from app.services import Services
from app.storage import Stores
from app.storage.jobs import JobRecord, Status, Superseded, finish
from app.storage.models import NewModel, check_same_request
from app.storage.redaction import without_cells
from app.streaming import Progress
from plm.data.source import on_pass
from plm.errors import DataError, FitError, LimitError, PlmError, SpecError

Result = TypeVar("Result")

_PAUSE_SECONDS = 2


class ProcessDied(Exception):
    """For the engine, which tries again a few times."""


class Interrupted(BaseException):
    """The worker is stopping. This is no `Exception`, so that DBOS records nothing."""


class Runner:
    """Lives on the event loop. Jobs have their own pool, and never take a request's place."""

    def __init__(self, services: Services) -> None:
        self._services, self._jobs = services, services.stores.jobs
        self._settings = settings = services.settings
        # No smaller than the requests' pool, so that each process takes no more BLAS threads.
        size = max(settings.job_slots, settings.processes)
        self._pool = Pool(settings.model_copy(update={"pool_size": size}))
        self._loop = asyncio.get_running_loop()
        self._attempts: set[asyncio.Task[None]] = set()
        self._is_closed = False

    def run(self, job_id: str) -> None:
        """Called from the engine's threads. Returns when the job needs no more from this worker."""
        if self._is_closed:
            raise Interrupted
        try:
            asyncio.run_coroutine_threadsafe(self._attempt(job_id), self._loop).result()
        except concurrent.futures.CancelledError:
            raise Interrupted from None

    def give_up(self, job_id: str) -> None:
        error = LimitError(
            "worker_died",
            "The job's worker died each time that it was tried, perhaps for lack of memory. "
            "Upload the rows as a dataset, or ask for a smaller model.",
        )
        logs.request_id.set(job_id)
        self._jobs.finish(job_id, "failed", _json(error=described(error, 500)))
        logs.log("error", "job given up")
        logs.request_id.set(None)

    async def close(self) -> None:
        self._is_closed = True
        for attempt in self._attempts:
            attempt.cancel()
        await asyncio.gather(*self._attempts, return_exceptions=True)
        self._pool.close()

    async def _attempt(self, job_id: str) -> None:
        task = asyncio.current_task()
        assert task
        self._attempts.add(task)
        task.add_done_callback(self._attempts.discard)
        logs.request_id.set(job_id)
        if not (job := await _retried(self._jobs.start, job_id)):
            return
        logs.log("info", "job attempt started", kind=job.kind, attempt=job.attempts)
        work, heartbeat = map(
            asyncio.create_task, (self._run_and_record(job), self._heartbeat(job))
        )
        try:
            await asyncio.wait([work, heartbeat], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            with suppress(PlmError):
                await asyncio.to_thread(self._jobs.report, job, status="queued", progress=0)
            raise
        finally:
            work.cancel()  # This kills its process.
            heartbeat.cancel()
            await asyncio.wait([work, heartbeat])
            logs.log("info", "job attempt ended")
        if not work.cancelled():
            work.result()

    async def _heartbeat(self, job: JobRecord) -> None:
        """Ends once the job is cancelled or taken over."""
        with suppress(Superseded):
            while True:
                await asyncio.sleep(min(1, self._settings.job_lease_seconds / 5))
                with suppress(Unavailable, StorageFull):
                    await asyncio.to_thread(self._jobs.report, job)

    async def _run_and_record(self, job: JobRecord) -> None:
        try:
            made = await self._work(job)
            if isinstance(made, NewModel):
                await _retried(self._store, job, made)
            else:
                await self._finish(job, "succeeded", result=orjson.Fragment(made))
        except Superseded:
            pass
        except ProcessDied:
            raise
        except PlmError as error:
            logs.log("info", "job failed", code=error.code)
            await self._finish(job, "failed", error=described(error))
        except Exception as error:
            logs.log("error", "job failed", trace=logs.trace(error))
            await self._finish(job, "failed", error=described(BUG, 500))

    async def _work(self, job: JobRecord) -> NewModel | bytes:
        """An outage of a store or of Dask is waited out, within the job's time limit."""
        seconds = self._settings.job_time_limit_seconds
        try:
            async with asyncio.timeout(seconds):
                return await _until_available(
                    partial(self._pool.run, _perform, job, time_limit=2 * seconds)
                )
        except TimeoutError:
            raise LimitError(
                "time_limit",
                f"The job was stopped at its limit of {seconds:g} seconds. Ask for less, or raise "
                "PLM_JOB_TIME_LIMIT_SECONDS.",
            ) from None

    def _store(self, job: JobRecord, new: NewModel) -> None:
        """The model's row and the job's end are one transaction, so a job has one model at most."""
        succeed = partial(
            finish,
            job_id=job.id,
            status="succeeded",
            outcome=_json(model_id=new.id),
            attempt=job.attempts,
        )
        entry = self._services.stores.models.add(new, job.idempotency_key, succeed)
        if entry.id == new.id:
            self._services.metrics.count_fit(new)
            self._jobs.discard_body(job.id)
        else:
            check_same_request(entry.fingerprint, new.fingerprint)
            self._jobs.finish(job.id, "succeeded", _json(model_id=entry.id), job.attempts)

    async def _finish(self, job: JobRecord, status: Status, **outcome: object) -> None:
        await _retried(self._jobs.finish, job.id, status, _json(**outcome), job.attempts)


def _json(**outcome: object) -> str:
    return to_json(outcome).decode()


async def _until_available(action: Callable[[], Awaitable[Result]]) -> Result:
    while True:
        try:
            return await action()
        except Unavailable as error:
            if error.code == "process_died":
                raise ProcessDied from None
        await asyncio.sleep(_PAUSE_SECONDS)


async def _retried(call: Callable[..., Result], *arguments: object) -> Result:
    return await _until_available(partial(asyncio.to_thread, call, *arguments))


def _perform(stores: Stores, job: JobRecord) -> NewModel | bytes:
    """Runs in the pool."""

    def report(progress: float) -> None:
        with suppress(PlmError):
            stores.jobs.report(job, progress=progress)

    task = model_tasks.fit if job.kind == "fit" else comparison_tasks.compare
    progress = Progress(report)
    on_pass.set(partial(progress.advance, 1))
    try:
        return task(stores, kept_request(stores, job), progress)
    except (DataError, FitError, LimitError, SpecError) as error:
        raise type(error)(error.code, without_cells(error.message, progress.formulas)) from None
