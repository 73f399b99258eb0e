"""Real PostgreSQL, PgBouncer and S3, set up in the ways that operators have them."""

import shutil
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest

from tests.scale.support import ASYNC, finished, submit
from tests.servers import PgBouncer, Service, eventually
from tests.service.support import FORMULA, fit, predict, refusal, sample
from tests.service.test_upgraded_jobs import KEPT, RELEASED

pytestmark = pytest.mark.outside


def sql(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def set_read_only(url, value):
    """The change reaches new sessions only, so the open ones are ended."""
    name, other = url.rpartition("/")[2], url.rpartition("/")[0] + "/postgres"
    sql(other, f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")
    if value == "on":
        sql(other, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname=%s", name)


def test_a_read_only_database_serves_reads_and_refuses_writes(postgres, serve):
    url = postgres.new_database()
    service = serve(database_url=url)
    client, body = service.client, {"formula": FORMULA, "data": sample()}
    live, spare = fit(client, alias="live")["id"], fit(client)["id"]
    set_read_only(url, "on")
    for reply in (
        client.post("/fit", json=body),
        client.post("/fit", json=body, headers=ASYNC),
        client.post("/datasets", json={"data": sample()}),
        client.put("/aliases/live", json={"model_id": spare}),
        client.delete("/aliases/live"),
        client.delete(f"/models/{spare}"),
    ):
        refusal(reply, 503, "database_read_only")
    stored = [path for path in (service.folder / "data/files").rglob("*") if path.is_file()]
    assert {path.stem for path in stored} == {live, spare}
    assert predict(client, "live").json()["model_id"] == live
    assert client.get("/readyz").status_code == 200
    set_read_only(url, "off")
    eventually(lambda: client.post("/fit", json=body).is_success, 10)


@pytest.mark.parametrize("theirs", ["0001", "0000_first", "f3a9c1"])
def test_another_applications_migrations_are_left_alone(postgres, serve, theirs):
    url = postgres.new_database()
    sql(url, f"CREATE TABLE alembic_version AS SELECT '{theirs}' AS version_num")
    fit(serve(database_url=url).client)
    assert sql(url, "SELECT * FROM alembic_version") == [(theirs,)]


def test_another_applications_table_is_named_and_a_schema_avoids_it(postgres, serve):
    url = postgres.new_database()
    sql(url, "CREATE TABLE jobs (title text); CREATE SCHEMA own")
    reply = serve(database_url=url).client.get("/readyz")
    assert "'jobs'" in refusal(reply, 503, "database_conflict")
    client = serve(database_url=f"{url}?options=-csearch_path%3Down").client
    assert finished(client, submit(client, data=sample()))["status"] == "succeeded"


def test_the_first_releases_catalog_is_migrated(postgres, serve, tmp_path):
    url = postgres.new_database()
    with closing(sqlite3.connect(":memory:")) as catalog:
        catalog.executescript((KEPT / "catalog.sql").read_text("utf-8"))
        lines = list(catalog.iterdump())
    for table in ("alembic_version", "models", "tags", "aliases", "datasets", "jobs"):
        for line in lines:
            if line.startswith((f"CREATE TABLE {table} ", f'INSERT INTO "{table}"')):
                sql(url, line.replace(" DOUBLE", " DOUBLE PRECISION"))
    shutil.copytree(KEPT / "files", tmp_path / "files")
    limits = {"job_lease_seconds": 2, "job_retention_seconds": 1e10}
    client = serve(database_url=url, data_dir=tmp_path, **limits).client
    for job_id in RELEASED["unfinished"].values():
        assert finished(client, job_id)["status"] == "succeeded"
    assert client.get(f"/jobs/{RELEASED['jobs']['failed']}").json()["status"] == "failed"
    assert "Ada" not in str(sql(url, "SELECT * FROM jobs"))
    assert sql(url, "SELECT * FROM alembic_version") == [("0001",)]


def test_a_role_that_cannot_make_the_queue_is_not_ready(postgres, serve):
    url = postgres.new_database()
    sql(url, "CREATE ROLE limited LOGIN; GRANT CREATE ON SCHEMA public TO limited")
    client = serve(database_url=url.replace("//plm@", "//limited@")).client
    job_id = submit(client, data=sample())
    eventually(lambda: not client.get("/readyz").is_success, 20)
    refusal(client.get("/readyz"), 503, "jobs_unavailable")
    sql(url, f"GRANT CREATE ON DATABASE {url.rpartition('/')[2]} TO limited")
    assert finished(client, job_id)["status"] == "succeeded"
    assert client.get("/readyz").status_code == 200


def test_replicas_behind_pgbouncer_in_transaction_mode(postgres, program, tmp_path):
    program("pgbouncer")
    with PgBouncer(postgres) as bouncer, ExitStack() as stack:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{bouncer.port}/")
        shared = {"database_url": url, "data_dir": tmp_path / "data"}
        replicas = [Service(tmp_path / f"replica-{number}", **shared) for number in range(2)]
        for replica in replicas:
            stack.callback(replica.launch().stop)
        clients = [replica.wait_until_ready().client for replica in replicas]
        fit(clients[0], alias="live")
        jobs = [submit(client, data=sample()) for client in clients * 3]
        with ThreadPoolExecutor(8) as threads:
            reads = threads.map(lambda client: client.get("/models/live"), clients * 100)
            assert {reply.status_code for reply in reads} == {200}
        assert {finished(clients[0], job)["status"] for job in jobs} == {"succeeded"}
        assert sql(url, "SHOW idle_in_transaction_session_timeout") == [("0",)]
    for replica in replicas:
        assert [event for event in replica.events() if event["level"] != "info"] == []


def test_a_silent_object_store_is_reported_within_the_time_limit(s3, serve):
    service = serve(storage_url=s3.new_prefix(), env=s3.env, time_limit_seconds=6)
    client, body = service.client, {"formula": FORMULA, "data": sample()}
    model_id = fit(client)["id"]
    dataset_id = client.post("/datasets", json={"data": sample()}).json()["id"]
    s3.process.send_signal(signal.SIGSTOP)
    try:
        for ask in (
            lambda: predict(client, model_id),
            lambda: client.get(f"/models/{model_id}/export"),
            lambda: client.post("/fit", json=body),
            lambda: client.post("/fit", json={"formula": FORMULA, "dataset_id": dataset_id}),
            lambda: client.post("/datasets", json={"data": sample()}),
            lambda: client.get("/readyz"),
        ):
            start = time.monotonic()
            refusal(ask(), 503, "storage_unavailable")
            assert time.monotonic() - start < 6
    finally:
        s3.process.send_signal(signal.SIGCONT)
    assert predict(client, model_id).status_code == 200
