"""The data folder: its permissions, a full disk, and what is kept of a model."""

import os
import stat
import subprocess
from contextlib import suppress
from dataclasses import replace

import pytest

import plm
from app.errors import NotFound
from app.intake import Payload
from app.models import tasks
from app.settings import Settings
from app.storage import Stores, archive
from app.storage.schema import new_id
from plm.errors import FitError
from tests.scale.support import ASYNC, finished, submit
from tests.servers import eventually
from tests.service.support import FORMULA, JSON, fit, fit_request, predict, refusal, sample


def open_to_others(folder):
    return {path.name for path in (folder, *folder.iterdir()) if path.stat().st_mode & 0o077}


def test_a_new_folder_is_private(tmp_path):
    stores = Stores(Settings(data_dir=tmp_path / "data"))
    stores.database.check()
    assert (tmp_path / "data/catalog.db-wal").exists()
    assert not open_to_others(tmp_path / "data")


def test_a_folder_that_holds_other_things_keeps_its_permissions(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "notes.txt").touch(0o644)
    Stores(Settings(data_dir=tmp_path)).database.check()
    assert open_to_others(tmp_path) == {tmp_path.name, "notes.txt"}


def test_a_folder_that_was_opened_to_a_group_stays_so(tmp_path):
    tmp_path.chmod(0o750)
    Stores(Settings(data_dir=tmp_path))
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o750


def test_stores_that_are_named_by_url_are_private(tmp_path):
    urls = {
        "database_url": f"sqlite:///{tmp_path}/own.db",
        "storage_url": (tmp_path / "own files").as_uri(),
    }
    Stores(Settings(data_dir=tmp_path / "unused", **urls)).database.check()
    assert (tmp_path / "own files").is_dir()
    assert not open_to_others(tmp_path)


def test_models_larger_than_the_cache_are_read_once(tmp_path):
    stores = Stores(Settings(data_dir=tmp_path, cache_bytes=1))
    new = tasks.fit(stores, Payload(fit_request(), "application/json"))
    first, second, third = (stores.models.add(replace(new, id=new_id())).id for _ in range(3))
    loaded = {name: stores.models.load(name) for name in (first, second, third)}
    assert stores.models.cached(first) is None
    assert all(stores.models.load(name) is loaded[name] for name in (second, third))
    stores.models.delete(third)
    assert stores.models.cached(third) is None
    with pytest.raises(NotFound):
        stores.models.load(third)


def test_a_model_that_would_not_load_is_not_stored(monkeypatch):
    model = plm.fit(sample(), FORMULA)
    state = model.to_state()
    monkeypatch.setattr(plm.Model, "to_state", lambda _: {"format": state["format"]})
    with pytest.raises(FitError, match="nothing was stored"):
        archive.pack(archive.Archive(model, b"{}", b"{}"))


@pytest.mark.parametrize("scale", [1e-150, 1e-160])
def test_a_fit_on_an_extreme_scale_is_refused_or_loads(client, scale):
    data = sample() | {"x": [scale * value for value in sample()["x"]]}
    reply = client.post("/fit", json={"formula": "y ~ x", "data": data, "alias": "extreme"})
    loaded = client.get("/models/extreme/summary")
    assert (reply.status_code, loaded.status_code) in [(201, 200), (422, 404)]
    if reply.is_success:
        client.delete("/aliases/extreme")


@pytest.fixture
def disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(2**16))
    return disk / "filler"


def test_a_full_disk_gives_a_clear_error_and_no_half_model(disk, serve):
    service = serve(data_dir=disk, env={"TMPDIR": str(disk)})
    client, kept = service.client, fit(service.client)["id"]
    (file,) = (disk / "files/models").iterdir()
    filler = fill(disk)
    full = filler.stat().st_size

    refusal(client.post("/fit", content=fit_request(25_000), headers=JSON), 507, "storage_full")
    # No room for the file; room for part of it; room for the file but not for its row.
    for room in (0, 8192, file.stat().st_size + 8192):
        os.truncate(filler, full - room)
        refusal(client.post("/fit", content=fit_request(), headers=JSON), 507, "storage_full")
        assert list(file.parent.iterdir()) == [file]
    assert [item["id"] for item in client.get("/models").json()["items"]] == [kept]
    assert predict(client, kept).status_code == 200

    filler.unlink()
    fit(client)


@pytest.mark.outside
@pytest.mark.parametrize("ending", [None, "stop", "kill"])
def test_room_can_be_freed_on_a_full_disk(disk, serve, ending):
    settings = {"data_dir": disk / "data", "env": {"TMPDIR": str(disk)}}
    service = serve(**settings, job_slots=0)
    client, body = service.client, {"formula": FORMULA, "data": sample()}
    models = [fit(client, alias="live")["id"], *(fit(client, k=4)["id"] for _ in range(60))]
    large = client.post("/datasets", json={"data": sample(100_000)}).json()["id"]
    job_id = submit(client, dataset_id=large)
    if ending:
        getattr(service, ending)()
    fill(disk)
    if ending:
        service = serve(**settings, workers=2)
        client = service.client

    assert predict(client, "live").status_code == 200
    assert client.get("/readyz").status_code == 200
    for path in (f"/jobs/{job_id}", "/aliases/live", *(f"/models/{each}" for each in models)):
        fill(disk)  # As a log on the same disk would.
        assert client.delete(path).is_success
    refusal(client.post("/fit", json=body), 507, "storage_full")
    refusal(client.post("/fit", json=body, headers=ASYNC), 507, "storage_full")
    refusal(client.post("/datasets", json={"data": sample()}), 507, "storage_full")
    assert len([path for path in (disk / "data/files").rglob("*") if path.is_file()]) == 1
    assert client.delete(f"/datasets/{large}").is_success
    fit(client)
    if ending:
        assert finished(client, submit(client, data=sample()))["status"] == "succeeded"


@pytest.mark.outside
def test_a_job_engine_that_cannot_start_is_not_ready(serve, tmp_path):
    (queue := tmp_path / "catalog.db.queue").write_bytes(b"not a database" * 100)
    client = serve(data_dir=tmp_path).client
    job_id = submit(client, data=sample())
    eventually(lambda: not client.get("/readyz").is_success, 20)
    refusal(client.get("/readyz"), 503, "jobs_unavailable")
    queue.write_bytes(b"")
    assert finished(client, job_id)["status"] == "succeeded"
    assert client.get("/readyz").status_code == 200
