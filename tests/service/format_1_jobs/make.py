"""How this folder was made: run in a checkout of 3a07760, with PYTHONPATH set to that checkout."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from tests.scale.support import ASYNC, finished, submit, upload
from tests.servers import Service, eventually

HERE = Path(__file__).parent
LINEAR = "price ~ area + town + sold"
TOWNS = ("Köln", "Bonn", "007")
SALES = "price;area;town;sold;mixed\n" + "".join(
    f"{1 + i // 8}.{(i * 37) % 900 + 100},5;{40 + (i * 7) % 31},25;{TOWNS[i % 3]};"
    f"{1 + (i * 5) % 28:02}.{1 + i % 12:02}.2024;{'1,5' if i % 2 else '2.5'}\n"
    for i in range(40)
)
CSV = {"content-type": "text/csv"}


def fill(client):
    """Datasets, a moved alias, and a job that ended in each way."""
    sales = client.post("/datasets", content=SALES, headers=CSV).json()["id"]
    typed = {
        "y": [1.0, 2.5, 2.0, 4.5, 5.0, 7.5],
        "x": [1, 2, None, 4, 5, 6],
        "on": [True, False] * 3,
    }
    datasets = {"sales": sales, "typed": upload(client, pa.table(typed))}
    first = {"formula": "y ~ x + on", "dataset_id": datasets["typed"], "alias": "moved"}
    client.post("/fit", json=first).raise_for_status()
    on_sales = {"formula": LINEAR, "dataset_id": sales}
    wrong = {"y": list(range(30)), "x": [i % 7 for i in range(30)], "z": ["Ada Byron", *range(29)]}
    jobs = {
        "fitted": submit(client, headers={"idempotency-key": "kept"}, alias="moved", **on_sales),
        "compared": submit(client, "/compare", folds=2, candidates=[{}], **on_sales),
        "failed": submit(client, data=wrong),
    }
    for job_id in jobs.values():
        finished(client, job_id)
    return datasets, jobs


def leave_unfinished(client, sales):
    """The first runs, and the others wait: one for each way of sending a request."""
    on_sales = {"formula": LINEAR, "dataset_id": sales}
    form = {"files": {"data": ("sales.csv", SALES)}, "data": {"formula": LINEAR, "alias": "form"}}
    body = {"content": SALES, "params": {"formula": LINEAR, "alias": "body"}}
    return {
        "running": submit(client, alias="running", **on_sales),
        "form": client.post("/fit", headers=ASYNC, **form).json()["id"],
        "body": client.post("/fit", headers=ASYNC | CSV, **body).json()["id"],
        "comparison": submit(client, "/compare", folds=2, candidates=[{}], **on_sales),
    }


def main(folder):
    data = folder / "data"
    with Service(folder, job_slots=1) as service:
        datasets, jobs = fill(service.client)
    with Service(folder, job_slots=0) as service:
        client = service.client
        jobs["cancelled"] = submit(client, formula=LINEAR, dataset_id=datasets["sales"])
        client.delete(f"/jobs/{jobs['cancelled']}")
        paths = ["/aliases", "/datasets", *(f"/jobs/{job_id}" for job_id in jobs.values())]
        replies = {path: client.get(path).json() for path in paths}
        alias = client.get("/aliases/moved").json()
        requests = [
            {"model_id": "moved", "dataset_id": datasets["sales"], "keys": ["town", "mixed"]},
            {"model_id": alias["previous_model_id"], "dataset_id": datasets["typed"]},
        ]
        predictions = [(each, client.post("/predict", json=each).json()) for each in requests]
        unfinished = leave_unfinished(client, datasets["sales"])
    with Service(folder, job_slots=1) as service:
        eventually(lambda: "job attempt started" in service.log().rpartition("Started server")[2])
        service.kill()

    for name, database in (("catalog", "catalog.db"), ("queue", "catalog.db.queue")):
        with closing(sqlite3.connect(data / database)) as opened:
            dump = "\n".join(opened.iterdump())
        (HERE / f"{name}.sql").write_text(dump + "\n", "utf-8")
    shutil.copytree(data / "files", HERE / "files")
    kept = {"jobs": jobs, "unfinished": unfinished, "replies": replies, "predictions": predictions}
    (HERE / "replies.json").write_text(json.dumps(kept) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
