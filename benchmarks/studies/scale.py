"""Fits of datasets far larger than their memory, on one process and on Dask workers."""

import os
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.page import Section
from benchmarks.traffic import FORMULA, draw, sampling
from tests.scale.support import ASYNC, dask_cluster
from tests.servers import Service

MILLION = 10**6
SIZES = (10, 30, 100)
"""Millions of rows, each million in a file of its own."""
DASK_SIZE = 30
UPLOAD_SIZES = (3, 30)
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def run() -> list[Section]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_lake(folder / "lake")
        return [_streamed(folder), _spread(folder), _uploaded(folder)]


def _write_lake(lake: Path) -> None:
    for size in SIZES:
        (lake / str(size)).mkdir(parents=True)
    for number in range(max(SIZES)):
        path = lake / f"{number:03}.parquet"
        rows = pa.table(draw(MILLION, seed=number))
        pyarrow.parquet.write_table(rows, path, row_group_size=MILLION // 2, use_dictionary=False)
        for size in SIZES:
            if number < size:
                os.link(path, lake / str(size) / path.name)


def _service(folder: Path, name: str, **settings: object) -> Service:
    prefix = (folder / "lake").as_uri()
    return Service(folder / name, ONE_THREAD, dataset_prefixes=prefix, **settings)


def _job(service: Service, source: Path, **options: object) -> tuple[float, dict]:
    """Seconds from the request to the job's end, and the model."""
    client = service.client
    dataset = client.post("/datasets", json={"source": source.as_uri()}).raise_for_status().json()
    body = {"formula": FORMULA, "dataset_id": dataset["id"], **options}
    started = time.perf_counter()
    path = client.post("/fit", json=body, headers=ASYNC).raise_for_status().headers["location"]
    while not (job := client.get(path).json())["finished_at"]:
        time.sleep(0.2)
    seconds = time.perf_counter() - started
    assert job["status"] == "succeeded", job
    model = client.get(f"/models/{job['model_id']}").json()
    assert model["n"] == dataset["rows"]
    return seconds, model


def _resident_mib(service: Service) -> float:
    """Of the server and all its processes. Shared pages are counted in each."""
    total = 0
    for process in service.processes():
        try:
            total += process.memory_info().rss
        except psutil.NoSuchProcess:
            continue
    return total / 2**20


def _streamed(folder: Path) -> Section:
    lake, rows = folder / "lake", []
    with _service(folder, "streamed") as service:
        _job(service, lake / "000.parquet")
        for size in SIZES:
            with sampling(lambda: _resident_mib(service), pause=0.05) as memory:
                seconds, model = _job(service, lake / str(size))
            slope = next(item for item in model["coefficients"] if item["name"] == "a")
            error = f"{slope['estimate'] - 2:+.5f} ± {slope['std_error']:.5f}"
            rows.append([size * MILLION, seconds, seconds / size, round(max(memory)), error])
    return Section(
        "Fitting a dataset in chunks",
        f"`{FORMULA}` with its diagnostics, as a job, from Parquet files on a local disk, with "
        "default settings and one BLAS thread. Memory is the peak of the resident memory of the "
        "server and all its processes together. The last column is the error in a's coefficient.",
        ["Rows", "Seconds", "Seconds per 10⁶ rows", "Memory, MiB", "Error ± standard error"],
        rows,
    )


def _spread(folder: Path) -> Section:
    lake, seconds = folder / "lake", {}
    for workers in (1, 2):
        with (
            dask_cluster(folder / f"dask-{workers}", workers) as (scheduler, *_),
            _service(folder, f"spread-{workers}", dask_scheduler=scheduler.address) as service,
        ):
            _job(service, lake / "000.parquet")
            seconds[workers] = min(_job(service, lake / str(DASK_SIZE))[0] for _ in range(2))
    return Section(
        "One fit on Dask workers",
        f"The same job on {DASK_SIZE * MILLION:,} rows, best of two. Each worker has one thread. "
        f"They share {os.cpu_count()} cores with the scheduler and the service.",
        ["Workers", "Seconds", "Speed-up"],
        [[workers, taken, seconds[1] / taken] for workers, taken in seconds.items()],
    )


def _uploaded(folder: Path) -> Section:
    sink, rows = pa.BufferOutputStream(), []
    pyarrow.csv.write_csv(pa.table(draw(MILLION // 10)), sink)
    header, _, lines = sink.getvalue().to_pybytes().partition(b"\n")
    with _service(folder, "uploaded") as service:
        service.client.post("/datasets", files={"data": header + b"\n" + lines}).raise_for_status()
        for size in UPLOAD_SIZES:
            body = iter([header + b"\n", *[lines] * (10 * size)])
            with sampling(lambda: _resident_mib(service), pause=0.05) as memory:
                started = time.perf_counter()
                reply = service.client.post(
                    "/datasets", content=body, headers={"content-type": "text/csv"}, timeout=600
                )
                seconds = time.perf_counter() - started
            assert reply.json()["rows"] == size * MILLION
            megabytes = round(10 * size * len(lines) / 2**20)
            rows.append([size * MILLION, megabytes, seconds, round(max(memory))])
    return Section(
        "Uploading a dataset",
        "Five columns of CSV, from the first byte sent to the Parquet file on disk.",
        ["Rows", "CSV, MiB", "Seconds", "Memory, MiB"],
        rows,
    )
