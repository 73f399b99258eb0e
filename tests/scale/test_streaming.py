"""A dataset read in chunks, here or by Dask workers, gives the result of the table in memory."""

from functools import cache

import numpy as np
import orjson
import pyarrow.parquet as pq
import pytest

from app.comparisons import tasks as comparison_tasks
from app.datasets import tasks as dataset_tasks
from app.effects import tasks as effect_tasks
from app.intake import Payload
from app.models import tasks as model_tasks
from app.settings import Settings
from app.storage import Stores
from app.storage.archive import unpack
from app.streaming.parquet import split
from tests.scale.support import (
    FORMULA,
    PARQUET,
    SLOW,
    as_parquet,
    assert_agree,
    dask_cluster,
    finished,
    long_table,
    submit,
    table,
    under_way,
    upload,
)
from tests.servers import free_port
from tests.service.support import refusal

ROWS = table()
FITS = {
    "select": {"formula": "y ~ x + kind + s(z)"},
    "paper": {"formula": "y ~ x + s(z)", "method": "paper"},
    "reml": {"formula": "y ~ x + s(z) + s(u)", "method": "reml", "weights": "w", "cov": "hc3"},
    "clusters": {"formula": "y ~ x + s(z, by=kind)", "cov": "cluster", "cluster": "firm"},
    "unsorted time": {"formula": "y ~ x + kind + s(z)", "cov": "hac", "time": "day"},
    "sorted time": {"formula": "y ~ x + s(day)", "cov": "hac", "time": "step"},
    "surface": {"formula": "y ~ x + s(z, u)", "cv": 2},
    "shapes": {"formula": "y ~ s(x, monotone='increasing') + s(z) + s(z, u, period=[null, 1])"},
    "cycles": {"formula": "y ~ x + s(z) + s(z, period=0.25)"},
    "learnt": {"formula": "y ~ poly(x, 3) + scale(u):I(kind=='p') + C(weekday(day))", "cv": 2},
    "dot": {"formula": "y ~ (. - day - step - event - grade - count)^2", "weights": "w"},
    "absorbed": {"formula": "count ~ x + s(z) | firm + day", "family": "poisson"},
    "random": {"formula": "y ~ x + s(z) + re(firm) + re(firm, by=x)", "cv": 2},
    "instruments": {"formula": "y ~ s(z) | firm | x ~ count + grade"},
    "multiway": {"formula": "y ~ x + u | firm", "cov": "cluster", "cluster": ["firm", "day"]},
    "conley": {"formula": "y ~ x", "cov": "conley", "coordinates": ["z", "u"], "cutoff": 9},
    "lasso": {"formula": "y ~ x + u + kind", "penalty": "lasso"},
    "descent": {"formula": "y ~ x + u", "solver": "gd"},
    "binomial": {"formula": "event ~ x + s(z)", "family": "binomial"},
    "poisson": {"formula": "count ~ x + s(z)", "family": "poisson", "offset": "u"},
    "negbin": {"formula": "count ~ x + s(z)", "family": "negbin"},
    "gamma": {"formula": "w ~ x + s(z)", "family": "gamma"},
    "tweedie": {"formula": "count ~ x", "family": "tweedie", "power": 1.5},
    "student": {"formula": "y ~ x + s(z)", "family": "student"},
    "quantiles": {"formula": "y ~ x + s(z)", "family": "quantile", "quantile": [0.2, 0.7]},
    "trials": {"formula": "u ~ x", "family": "binomial", "trials": "w"},
    "ordinal": {"formula": "grade ~ x + s(z)", "family": "ordinal"},
    "multinomial": {"formula": "grade ~ x + s(z)", "family": "multinomial"},
    "lda": {"formula": "grade ~ x + kind", "family": "lda"},
}
FOLDS = [{}, {"group": "firm"}, {"rolling": True, "time": "day"}]


def as_json(**body):
    return Payload(orjson.dumps(body), "application/json")


def as_file(**options):
    texts = {k: orjson.dumps(v).decode() if isinstance(v, list) else v for k, v in options.items()}
    query = "&".join(f"{name}={value}" for name, value in texts.items()).replace("+", "%2B")
    return Payload(as_parquet(ROWS), PARQUET["content-type"], query.encode())


def fit(stores, payload):
    new = model_tasks.fit(stores, payload)
    stored = unpack(new.content, new.sha256)
    return {"model": orjson.loads(stored.document), "checks": orjson.loads(stored.diagnostics)}


@cache
def in_memory(case):
    return fit(None, as_file(**FITS[case]))


@pytest.fixture(scope="module", params=["here", pytest.param("dask", marks=pytest.mark.outside)])
def streamed(request, tmp_path_factory):
    """Stores, and the id of `ROWS` in two files. Dask's workers read them from S3."""
    folder = tmp_path_factory.mktemp("streamed")
    files = {"1.parquet": ROWS[:500], "2.parquet": ROWS[500:]}

    def opened(prefix, **settings):
        stores = Stores(
            Settings(data_dir=folder, dataset_prefixes=prefix, chunk_bytes=8192, **settings)
        )
        return stores, dataset_tasks.from_json(stores, as_json(source=prefix), None)[0].id

    if request.param == "here":
        for name, rows in files.items():
            pq.write_table(rows, folder / name, row_group_size=450)
        yield opened(folder.as_uri())
        return
    from app.storage.files import open_store

    s3, postgres = map(request.getfixturevalue, ("s3", "postgres"))
    with pytest.MonkeyPatch.context() as patch, dask_cluster(folder, 2, s3.env) as cluster:
        for name, value in s3.env.items():
            patch.setenv(name, value)
        prefix = s3.new_prefix()
        for name, rows in files.items():
            open_store(prefix, 10).put(name, as_parquet(rows, row_group_size=150))
        yield opened(
            prefix, dask_scheduler=cluster[0].address, database_url=postgres.new_database()
        )


@pytest.mark.parametrize("case", FITS)
def test_a_fit_and_its_diagnostics_agree(streamed, case):
    stores, dataset_id = streamed
    # A quantile's bandwidth and its curve are found in turn, which compounds their rounding.
    tolerance = 1e-8 if case == "quantiles" else 1e-9
    found = fit(stores, as_json(dataset_id=dataset_id, **FITS[case]))
    assert_agree(found, in_memory(case), tolerance)


@pytest.mark.parametrize("folds", FOLDS, ids=str)
def test_a_comparison_agrees(streamed, folds):
    stores, dataset_id = streamed
    options = {"formula": FORMULA, "folds": 2, **folds}
    assert_agree(
        comparison_tasks.compare(stores, as_json(dataset_id=dataset_id, **options)),
        comparison_tasks.compare(None, as_file(**options)),
    )


def test_effects_agree(streamed):
    stores, dataset_id = streamed
    new = model_tasks.fit(None, as_file(formula="event ~ x * kind + s(z)", family="binomial"))
    stores.models.add(new, None)
    question = {"variable": "z", "by": "kind", "weights": "w"}
    payloads = as_json(dataset_id=dataset_id, **question), as_file(**question)
    replies = (effect_tasks.effects(stores, each, new.id).content for each in payloads)
    assert_agree(*(orjson.loads(each)["effects"] for each in replies))


def test_pieces_cover_every_row_once():
    rng = np.random.default_rng(0)
    files = [(number, rng.choice([0, 3, 9, 40], rng.integers(8)).tolist()) for number in range(50)]
    row = 0
    for piece in split(files, 20):
        sizes = [files[piece.location][1][group] for group in piece.groups]
        assert (piece.first_row, piece.rows) == (row, sum(sizes))
        assert piece.rows <= 20 or np.count_nonzero(sizes) == 1
        row += piece.rows
    assert row == sum(sum(sizes) for _, sizes in files)


@pytest.mark.outside
def test_a_job_outlives_a_dask_worker(serve, tmp_path):
    pq.write_table(long_table()[:30_000], tmp_path / "t.parquet", row_group_size=500)
    with dask_cluster(tmp_path, 2) as (scheduler, first, second):
        settings = {"dataset_prefixes": tmp_path.as_uri(), "chunk_bytes": 12_000}
        service = serve(dask_scheduler=scheduler.address, **settings)
        client = service.client
        source = {"source": (tmp_path / "t.parquet").as_uri()}
        dataset_id = client.post("/datasets", json=source).json()["id"]
        job_id = submit(client, dataset_id=dataset_id)
        under_way(client, job_id)
        first.kill()
        job = finished(client, job_id)
        assert (job["status"], job["attempts"]) == ("succeeded", 1)
        assert client.get(f"/models/{job['model_id']}").json()["n"] == 30_000 - 310

        bad = client.post("/fit", json={"formula": "z ~ log(y)", "dataset_id": dataset_id})
        cell = refusal(bad, 422, "not_finite").split("'")[3]
        assert not any(cell in server.log() for server in (service, scheduler, second))
        assert {event["level"] for event in service.events()} <= {"info", "warning"}


@pytest.mark.outside
def test_without_its_scheduler_only_large_fits_are_refused(serve):
    client = serve(dask_scheduler=f"tcp://127.0.0.1:{free_port()}", **SLOW).client
    large, small = ({"formula": FORMULA, "dataset_id": upload(client, ROWS[:n])} for n in (99, 40))
    refusal(client.post("/fit", json=large), 503, "dask_unavailable")
    assert client.post("/fit", json=small).status_code == 201
