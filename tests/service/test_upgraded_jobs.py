"""Datasets, aliases and jobs that the first release stored. Never regenerate `format_1_jobs/`."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.scale.support import finished
from tests.servers import Service
from tests.service.support import assert_holds, refusal

KEPT = Path(__file__).with_name("format_1_jobs")
RELEASED = json.loads((KEPT / "replies.json").read_bytes())


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """A service on the folder of one that was killed with a job running and three queued."""
    folder = tmp_path_factory.mktemp("upgraded")
    shutil.copytree(KEPT / "files", folder / "data/files")
    for name, dump in (("catalog.db", "catalog.sql"), ("catalog.db.queue", "queue.sql")):
        with closing(sqlite3.connect(folder / "data" / name)) as database:
            database.executescript((KEPT / dump).read_text("utf-8"))
    with Service(folder, job_lease_seconds=2, job_retention_seconds=1e10, job_slots=1) as service:
        yield service


def test_datasets_aliases_and_finished_jobs_read_as_they_did(upgraded):
    for path, released in RELEASED["replies"].items():
        if path == "/aliases":  # The unfinished jobs add to the list.
            path, released = "/aliases/moved", released["items"][0]
        found = upgraded.client.get(path).json()
        if error := found.get("error"):
            assert error["detail"].startswith(released["error"]["detail"].replace("Ada Byron", "…"))
            error["detail"] = released["error"]["detail"]
        assert_holds(found, released)


def test_the_folder_becomes_private(upgraded):
    folder = upgraded.folder / "data"
    assert [path for path in (folder, *folder.iterdir()) if path.stat().st_mode & 0o077] == []


def test_the_cells_of_datasets_mean_what_they_did(upgraded):
    for request, released in RELEASED["predictions"]:
        assert_holds(upgraded.client.post("/predict", json=request).json(), released)
    sales = RELEASED["predictions"][0][0]["dataset_id"]
    mixed = upgraded.client.post("/fit", json={"formula": "price ~ mixed", "dataset_id": sales})
    assert "'mixed'" in refusal(mixed, 422)


def test_unfinished_jobs_run_to_the_results_of_the_release(upgraded):
    client = upgraded.client
    jobs = {name: finished(client, job_id) for name, job_id in RELEASED["unfinished"].items()}
    assert {job["status"] for job in jobs.values()} == {"succeeded"}, jobs
    assert [job["attempts"] for job in jobs.values()] == [2, 1, 1, 1]
    compared = RELEASED["replies"][f"/jobs/{RELEASED['jobs']['compared']}"]
    request, released = RELEASED["predictions"][0]
    # Rows are now dealt to other folds, so the scores are those that the request would get today.
    comparison = jobs.pop("comparison")["result"]
    assert comparison | {"results": None} == comparison | compared["result"] | {"results": None}
    again = {"formula": "price ~ area + town + sold", "folds": 2, "candidates": [{}]}
    again = client.post("/compare", json=again | {"dataset_id": request["dataset_id"]}).json()
    assert_holds(comparison["results"], again["results"])
    for alias, job in jobs.items():
        reply = client.post("/predict", json=request | {"model_id": alias}).json()
        assert reply["model_id"] == job["model_id"]
        assert_holds(reply["predictions"], released["predictions"])
    assert {event["level"] for event in upgraded.events()} == {"info"}
