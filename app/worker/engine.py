"""DBOS: its queue hands each job to one worker, counts the attempts, and hands it on if asked."""

import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from time import monotonic, sleep

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, SetWorkflowID, WorkflowStatus

from app.settings import Settings
from app.storage.database import database_url, postgres_engine, queue_file
from app.storage.jobs import Heartbeats

ATTEMPTS = 3
"""How often a job's process may die, and likewise its whole worker, before the job fails."""

_APPLICATION, _QUEUE = "plm", "jobs"
_VERSION = "1"
"""DBOS runs a job only under the version that queued it, so this is not the release's."""
_MIGRATION_LOCK = int.from_bytes(b"plm jobs")
_GIVEN_UP = ("ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED")

_run: Callable[[str], None]


@DBOS.step(name="attempt", retries_allowed=True, max_attempts=ATTEMPTS, interval_seconds=0.1)
def _attempt(job_id: str) -> None:
    _run(job_id)


@DBOS.workflow(name="job", max_recovery_attempts=ATTEMPTS - 1)
def _job(job_id: str) -> None:
    _attempt(job_id)


class Engine:
    """A job's workflow has the job's id. There is one engine in a process."""

    def __init__(self, settings: Settings, run: Callable[[str], None]) -> None:
        global _run
        _run = run
        self._url, self._postgres = _system_database(settings)
        self._executor = secrets.token_hex(8)
        self._unwanted_since: dict[str, float] = {}
        # Given a handler DBOS adds none of its own, and its lines become JSON like the rest.
        logging.getLogger("dbos").addHandler(logging.NullHandler())
        try:
            DBOS(
                config={
                    "name": _APPLICATION,
                    "system_database_url": self._url,
                    "system_database_engine": self._postgres,
                    "application_version": _VERSION,
                    "executor_id": self._executor,
                    "serializer": DBOSPortableJSONSerializer(),
                    "use_listen_notify": False,
                    "sys_db_pool_size": 5,
                    "log_level": "WARNING",
                }
            )
            with _migration_lock(self._postgres) if self._postgres else nullcontext():
                DBOS.launch()
            DBOS.register_queue(
                _QUEUE, worker_concurrency=settings.job_slots, polling_interval_sec=0.5
            )
        except Exception:
            DBOS.destroy()
            self._disconnect()
            raise

    def reconcile(
        self,
        read_heartbeats: Callable[[], Heartbeats],
        lease: float,
        give_up: Callable[[str], None],
    ) -> None:
        """Bring the queue into line with the catalog. Any number of workers may do so at once."""
        # In this order, a workflow whose job has no heartbeat is over, and not just new.
        workflows = DBOS.list_workflows(name="job", load_input=False, load_output=False)
        heartbeats = read_heartbeats()
        known = {workflow.workflow_id for workflow in workflows}
        for job_id in heartbeats.seen_at:
            if job_id not in known:
                with SetWorkflowID(job_id):
                    DBOS.enqueue_workflow(_QUEUE, _job, job_id)
        lost, unwanted, ended = set(), [], []
        for workflow in workflows:
            job_id = workflow.workflow_id
            if workflow.status not in ("ENQUEUED", "PENDING"):
                if workflow.status in _GIVEN_UP:
                    give_up(job_id)
                ended.append(job_id)
            elif job_id not in heartbeats.seen_at:
                unwanted.append(workflow)
            elif workflow.status == "PENDING":
                heard = max(heartbeats.seen_at[job_id], (workflow.dequeued_at or 0) / 1000)
                if heartbeats.now - heard > lease:
                    lost.add(workflow.executor_id or "")
        if lost:
            DBOS.recover_workflows(list(lost))
        self._cancel(unwanted, lease)
        if ended:
            DBOS.delete_workflows(ended)

    def _cancel(self, unwanted: list[WorkflowStatus], lease: float) -> None:
        """One that is running gets a lease to end by itself, which it does if its worker lives."""
        now, earlier = monotonic(), self._unwanted_since
        since = {each.workflow_id: earlier.get(each.workflow_id, now) for each in unwanted}
        self._unwanted_since = since
        due = [
            each.workflow_id
            for each in unwanted
            if each.status == "ENQUEUED" or now - since[each.workflow_id] > lease
        ]
        if due:
            DBOS.cancel_workflows(due)

    def close(self) -> None:
        """Stop taking jobs, and put back those in hand. That does not count as a death."""
        DBOS.destroy()
        client = DBOSClient(
            system_database_url=self._url,
            system_database_engine=self._postgres,
            application_name=_APPLICATION,
            retry_connection_errors=False,
        )
        try:
            held = client.list_workflows(
                executor_id=self._executor, status="PENDING", load_input=False, load_output=False
            )
            client.resume_workflows([each.workflow_id for each in held], queue_name=_QUEUE)
        finally:
            client.destroy()
            self._disconnect()

    def _disconnect(self) -> None:
        if self._postgres:
            self._postgres.dispose()


def _system_database(settings: Settings) -> tuple[str, sa.Engine | None]:
    """On PostgreSQL, DBOS has the schema `dbos`, and connects as the catalog does."""
    url = database_url(settings)
    if url.get_backend_name() == "sqlite":
        return f"sqlite:///{queue_file(url)}", None
    return url.render_as_string(hide_password=False), postgres_engine(url)


@contextmanager
def _migration_lock(postgres: sa.Engine) -> Iterator[None]:
    """DBOS's own lock belongs to a session, so behind PgBouncer two workers can both hold it."""
    # Waiting within the statement would hold a snapshot, which DBOS's new indexes wait for.
    take = f"SELECT pg_try_advisory_xact_lock({_MIGRATION_LOCK})"
    while True:
        with postgres.begin() as connection:
            if connection.exec_driver_sql(take).scalar():
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '2min'")
                yield
                return
        sleep(0.2)
