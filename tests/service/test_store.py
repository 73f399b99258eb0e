"""The store, on SQLite with a disk and on PostgreSQL with S3."""

import hashlib
import io
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import joblib
import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import plm
from app.errors import Conflict, NotFound, PreconditionFailed
from app.models.records import prepare
from app.models.schemas import StoreOptions
from app.settings import Settings
from app.storage import Stores, archive, schema
from app.storage.models import Filter
from app.storage.upgrade import VERSION_TABLE
from plm.errors import StateError
from plm.storage.export import Provenance
from tests.service.support import FORMULA, NEW_ROWS, sample


@pytest.fixture(scope="module")
def fitted():
    return plm.fit_and_diagnose(sample(), plm.specify(FORMULA))


@pytest.fixture
def new(fitted):
    return lambda **options: prepare(*fitted, Provenance("", 0, "0"), StoreOptions(**options))


@pytest.fixture(params=["embedded", pytest.param("shared", marks=pytest.mark.outside)])
def stores(request, tmp_path, monkeypatch):
    settings = {"data_dir": tmp_path, "cache_bytes": 10**6}
    if request.param == "shared":
        postgres, s3 = request.getfixturevalue("postgres"), request.getfixturevalue("s3")
        for name, value in s3.env.items():
            monkeypatch.setenv(name, value)
        settings |= {"database_url": postgres.new_database(), "storage_url": s3.new_prefix()}
    opened = Stores(Settings(**settings))
    yield opened
    opened.database.close()


def files(stores):
    return [item["path"] for item in stores.files.store.list("models").collect()]


def test_the_migrations_make_the_declared_schema(stores):
    with stores.database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []


def test_a_stored_model_comes_back_bit_for_bit(stores, new, fitted):
    model_id = stores.models.add(new(alias="a")).id
    stored = stores.models.load("a")
    assert stored.id == model_id
    np.testing.assert_array_equal(
        stored.model.predict(NEW_ROWS).predictions, fitted[0].predict(NEW_ROWS).predictions
    )


def test_deleting_removes_the_row_the_tags_and_the_file(stores, new):
    model_id = stores.models.add(new(tags="t", alias="a")).id
    with pytest.raises(Conflict):
        stores.models.delete(model_id)
    stores.aliases.delete("a")
    stores.models.delete(model_id)
    with pytest.raises(NotFound):
        stores.models.load(model_id)
    with pytest.raises(NotFound):
        stores.aliases.put("a", model_id)
    assert stores.models.page(Filter(tags=("t",)), None, 9) == files(stores) == []


def test_pages_and_filters_take_any_text(stores, new):
    odd = "'; --\0" + "房" * 5000
    made = [stores.models.add(replace(new(tags=("a", "%")), response=odd)).id for _ in range(3)]
    stores.models.add(new(tags="a"))
    wanted = Filter(tags=("a", "%"), response=odd, created_before=datetime.now(UTC))
    assert [model_id for model_id, _ in stores.models.page(wanted, made[2], 9)] == made[1::-1]


def test_one_of_several_racing_additions_keeps_a_key(stores, new):
    with ThreadPoolExecutor(4) as threads:
        entries = set(threads.map(stores.models.add, [new() for _ in range(4)], ["key"] * 4))
    assert [f"models/{entry.id}.joblib" for entry in entries] == files(stores)


def test_one_of_several_racing_moves_wins(stores, new):
    start = stores.models.add(new(alias="a")).id
    targets = [stores.models.add(new()).id for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        moves = [threads.submit(stores.aliases.put, "a", target, [start]) for target in targets]
    (winner,) = (move for move in moves if not isinstance(move.exception(), PreconditionFailed))
    assert stores.aliases.page(None, 9) == [winner.result()]
    assert winner.result().previous_model_id == start


def test_the_cache_stays_within_its_bytes(stores, new):
    model = new()
    count = 10**6 // len(model.content)
    ids = [stores.models.add(replace(model, id=schema.new_id())).id for _ in range(count)]
    for model_id in ids:
        stores.models.load(model_id)
    assert stores.models.cached(ids[0]) is None
    assert stores.models.cached(ids[-1]) is not None


def test_a_file_and_its_folders_are_synced_before_its_row_is_written(tmp_path, new, monkeypatch):
    stores, synced = Stores(Settings(data_dir=tmp_path)), {}

    def note(descriptor):
        synced[os.fstat(descriptor).st_ino] = stores.models.page(Filter(), None, 9)

    monkeypatch.setattr(os, "fsync", note)
    file = tmp_path / f"files/models/{stores.models.add(new()).id}.joblib"
    assert synced == {path.stat().st_ino: [] for path in (file, *file.parents[:2])}


def test_a_file_holds_no_more_for_more_rows(new):
    def size(rows):
        fitted = plm.fit_and_diagnose(sample(rows), plm.specify(FORMULA, k=8))
        return len(prepare(*fitted, Provenance("", 0, "0"), StoreOptions()).content)

    assert size(200_000) < 1.1 * size(20_000)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("wrap", [lambda trap: trap, lambda trap: np.array([trap], dtype=object)])
def test_a_file_cannot_run_code_even_with_a_matching_checksum(tmp_path, wrap):
    file = io.BytesIO()
    joblib.dump({"format": 1, "state": wrap(Trap(tmp_path / "ran"))}, file)
    with pytest.raises(StateError, match="plain values"):
        archive.unpack(file.getvalue(), hashlib.sha256(file.getvalue()).hexdigest())
    assert not (tmp_path / "ran").exists()


def test_a_file_from_a_later_release_says_so(new, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(archive, "FORMAT", archive.FORMAT + 1)
        model = new()
    with pytest.raises(StateError, match="later release"):
        archive.unpack(model.content, model.sha256)
