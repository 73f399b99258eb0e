"""Making datasets, and using them on every route."""

import hashlib
import io
import select
import socket
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.scale.support import FORMULA, PARQUET, as_parquet, assert_agree, table, upload
from tests.service.support import BOSTON, CSV, refusal

ROWS = table(200)
TEXT = ROWS.select(["y", "x", "z", "kind"]).to_pandas()


def fit(client, **body):
    reply = client.post("/fit", json={"formula": FORMULA, **body})
    assert reply.status_code == 201, reply.text
    return reply.json()


def stored_files(service):
    return sorted(Path(service.env["PLM_DATA_DIR"]).glob("files/datasets/*"))


@pytest.fixture(scope="module")
def direct(chunked):
    """The model of the same rows sent with the request."""
    reply = chunked.client.post(
        "/fit", content=as_parquet(ROWS), headers=PARQUET, params={"formula": FORMULA}
    )
    return reply.json()


def as_xlsx():
    content = io.BytesIO()
    TEXT.to_excel(content, index=False)
    return content.getvalue()


WAYS = {
    "body": lambda: {"content": TEXT.to_csv(index=False), "headers": CSV},
    "body of unknown length": lambda: {"content": iter([as_parquet(ROWS)]), "headers": PARQUET},
    "form": lambda: {
        "files": {"data": ("t.csv", TEXT.to_csv(index=False, sep="|", decimal=","))},
        "data": {"separator": "|", "decimal": ","},
    },
    "workbook": lambda: {"files": {"data": ("t.xlsx", as_xlsx())}},
    "json": lambda: {"json": {"data": ROWS.select(["y", "x", "z"]).to_pydict()}},
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_uploading_gives_the_same_model(client, direct, way):
    made = client.post("/datasets", **WAYS[way]())
    assert made.status_code == 201, made.text
    assert_agree(fit(client, dataset_id=made.json()["id"]), direct)


def test_a_dataset_is_described_listed_and_deleted(chunked, client):
    older = upload(client, ROWS)
    made = client.post("/datasets", files={"data": ("boston.csv", BOSTON)})
    dataset, path = made.json(), made.headers["location"]
    assert (dataset["rows"], dataset["columns"][0]) == (506, "medv")
    assert dataset["sha256"] == hashlib.sha256(BOSTON).hexdigest()
    assert pq.read_metadata(stored_files(chunked)[-1]).num_rows == 506
    assert client.get(path).json() == dataset
    page = client.get("/datasets?limit=1").json()
    assert page["items"] == [dataset]
    assert client.get(f"/datasets?cursor={page['next']}").json()["items"][0]["id"] == older

    model = fit(client, formula="MEDV ~ rm", dataset_id=dataset["id"])
    assert model["provenance"]["dataset_id"] == dataset["id"]
    assert model["provenance"]["data_sha256"] == dataset["sha256"]
    assert client.delete(path).status_code == 204
    assert stored_files(chunked)[-1].stem == older
    refusal(client.get(path), 404, "dataset_not_found")
    assert client.get(f"/models/{model['id']}").status_code == 200


@pytest.mark.parametrize("route", ["/predict", "/diagnostics", "/compare"])
def test_a_dataset_stands_for_the_table(client, direct, route):
    options = {
        "/predict": {"model_id": direct["id"], "interval": "prediction", "keys": "kind"},
        "/diagnostics": {"model_id": direct["id"]},
        "/compare": {"formula": FORMULA, "folds": 2, "candidates": '[{"k": 3}, {"k": 6}]'},
    }[route]
    sent = client.post(route, content=as_parquet(ROWS), headers=PARQUET, params=options)
    named = client.post(route, params=options | {"dataset_id": upload(client, ROWS)})
    assert (sent.status_code, named.status_code) == (200, 200), named.text
    assert_agree(named.content, sent.content)


def test_an_upload_has_its_own_limit(chunked, client):
    large = b"y,x\n" + b"1.5,2\n" * 500_000
    refusal(client.post("/fit?y=y", content=large, headers=CSV), 413)
    assert client.post("/datasets", files={"data": ("t.csv", large)}).json()["rows"] == 500_000
    before = stored_files(chunked)
    refusal(client.post("/datasets", content=iter([large] * 7), headers=CSV), 413)
    assert stored_files(chunked) == before


CUT_FORM = b'--b\r\nContent-Disposition: form-data; name="data"; filename="t"\r\n\r\ny,x\n1,2\n'


@pytest.mark.parametrize(
    ("request_", "status", "code"),
    [
        ({"content": b"", "headers": CSV}, 422, "empty_table"),
        ({"content": b"y,x\n", "headers": CSV}, 422, "empty_table"),
        ({"content": b"y,x\n1,2\n1,2,3,4\n3,4\n", "headers": CSV}, 422, "ragged_rows"),
        ({"content": as_parquet(ROWS)[:-99], "headers": PARQUET}, 422, "unreadable_table"),
        ({"content": BOSTON}, 415, "unsupported_media_type"),
        ({"content": BOSTON, "headers": CSV, "params": {"shet": 1}}, 422, "unknown_option"),
        ({"files": {"file": BOSTON}}, 422, "missing_data"),
        ({"files": [("data", BOSTON), ("data", BOSTON)]}, 400, "malformed_form"),
        (
            {"content": CUT_FORM, "headers": {"content-type": "multipart/form-data; boundary=b"}},
            400,
            "malformed_form",
        ),
        ({"json": {}}, 422, "missing_data"),
        ({"json": {"data": 3}}, 422, None),
        ({"json": {"data": {"y": [1]}, "source": "a"}}, 422, "conflicting_options"),
    ],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(chunked, client, request_, status, code):
    before = stored_files(chunked)
    refusal(client.post("/datasets", **request_), status, code)
    assert stored_files(chunked) == before


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"dataset_id": "../catalog"}, 404, "There is no dataset"),
        ({"data": {"y": [1]}}, 422, "not both"),
        ({"decimal": ","}, 422, "POST /datasets"),
        ({"formula": "y ~ knd"}, 422, "Did you mean 'kind'"),
        ({"formula": "y ~ log(step)"}, 422, "row 0"),
    ],
)
def test_a_bad_use_is_refused(client, options, status, words):
    body = {"formula": FORMULA, "dataset_id": upload(client, ROWS), **options}
    assert words in refusal(client.post("/fit", json=body), status)


def test_a_bad_cell_is_named_by_its_row_in_the_dataset(client):
    text = TEXT.astype({"z": object})
    text.loc[150, "z"] = "oops"
    made = client.post("/datasets", content=text.to_csv(index=False), headers=CSV).json()
    reply = client.post("/fit", json={"formula": FORMULA, "dataset_id": made["id"]})
    assert "row 150: 'oops'" in refusal(reply, 422, "invalid_cell")


@pytest.fixture
def folder(lake, request):
    """`ROWS` in three files, as Spark would leave them."""
    made = lake / request.node.originalname
    (made / "_temporary").mkdir(parents=True, exist_ok=True)
    for name, rows in {"a": ROWS[:70], "b": ROWS[:0], "c": ROWS[70:], "_temporary/d": ROWS}.items():
        pq.write_table(rows, made / f"{name}.parquet", row_group_size=16)
    (made / "_SUCCESS").touch()
    return made


def name(client, source):
    return client.post("/datasets", json={"source": source})


def test_a_source_is_read_in_place_and_never_deleted(client, direct, folder):
    made = name(client, folder.as_uri() + "/")
    assert made.json()["rows"] == 200
    assert_agree(fit(client, dataset_id=made.json()["id"]), direct)
    assert name(client, (folder / "a.parquet").as_uri()).json()["rows"] == 70
    client.delete(made.headers["location"]).raise_for_status()
    assert len(list(folder.glob("*.parquet"))) == 3


@pytest.mark.parametrize("change", [Path.unlink, lambda path: pq.write_table(ROWS[1:71], path)])
def test_a_changed_source_is_noticed(client, folder, change):
    body = {"formula": FORMULA, "dataset_id": name(client, folder.as_uri()).json()["id"]}
    change(folder / "a.parquet")
    assert "a.parquet" in refusal(client.post("/fit", json=body), 409, "dataset_changed")


def test_files_that_do_not_belong_together_are_refused(client, folder):
    pq.write_table(ROWS.set_column(0, "y", pa.array(["a"] * 200)), folder / "e.parquet")
    assert "column 'y'" in refusal(name(client, folder.as_uri()), 422, "mixed_files")
    (folder / "e.parquet").write_bytes(BOSTON)
    assert "e.parquet" in refusal(name(client, folder.as_uri()), 422, "unreadable_table")
    refusal(name(client, folder.as_uri() + "/none"), 404, "source_not_found")


def test_nothing_outside_the_allowed_prefix_is_opened(client, lake):
    beside = lake.with_name(lake.name + "-private")
    beside.mkdir()
    pq.write_table(ROWS, beside / "t.parquet")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/t.parquet"
        for source in (url, beside.as_uri(), str(beside), ""):
            refusal(name(client, source), 403, "source_not_allowed")
        assert not select.select([listener], [], [], 0)[0]
    for path in (f"../{beside.name}", f"/{beside}", "a\0b"):
        refusal(name(client, f"{lake.as_uri()}/{path}"), 422, "invalid_option")
    refusal(name(client, f"{lake.as_uri()}/%2e%2e/{beside.name}"), 404, "source_not_found")


@pytest.mark.outside
def test_a_source_on_s3_needs_its_prefix_to_stay_allowed(shared, s3, serve, direct, monkeypatch):
    from app.storage.files import open_store

    for variable, value in s3.env.items():
        monkeypatch.setenv(variable, value)
    prefix = s3.new_prefix()
    store = open_store(prefix, 10)
    store.put("t/1.parquet", as_parquet(ROWS[:120]))
    store.put("t/2.parquet", as_parquet(ROWS[120:]))
    client = serve(**shared, dataset_prefixes=prefix, chunk_bytes=2048).client
    body = {"formula": FORMULA, "dataset_id": name(client, f"{prefix}/t").json()["id"]}
    assert_agree(fit(client, **body), direct)
    refusal(serve(**shared).client.post("/fit", json=body), 403, "source_not_allowed")
    store.put("t/2.parquet", as_parquet(ROWS[:80]))
    refusal(client.post("/fit", json=body), 409, "dataset_changed")


def test_odd_names_and_encodings_in_a_source(client, lake):
    rows = ROWS.select(["y", "x", "z", "kind", "firm"]).rename_columns(["y", "a.b", "z", "a", "f"])
    rows = rows.set_column(
        4, "f", pa.array(rows["f"].to_numpy() % 3).cast(pa.string()).dictionary_encode()
    )
    folder = lake / "year=2024 é#%41*"
    folder.mkdir()
    deltas = {"use_dictionary": False, "column_encoding": {"a": "DELTA_BYTE_ARRAY"}}
    pq.write_table(rows[:99], folder / "1 [a].parquet", **deltas)
    pq.write_table(rows[99:].select([4, 3, 2, 1, 0]), folder / "2.parquet")
    dataset_id = name(client, f"{lake.as_uri()}/{folder.name}").json()["id"]
    options = {"formula": "y ~ `a.b` + a + f", "cov": "hac", "time": "z"}
    sent = client.post("/fit", content=as_parquet(rows), headers=PARQUET, params=options)
    assert len(sent.json()["coefficients"]) == 6
    assert_agree(fit(client, dataset_id=dataset_id, **options), sent.json())
    for path in ("2.parquet/more", "n" * 300):
        refusal(name(client, f"{lake.as_uri()}/{folder.name}/{path}"), 404, "source_not_found")


def test_a_model_of_no_columns_predicts_every_row(client):
    dataset_id = upload(client, ROWS.select(["x"]))
    model_id = fit(client, formula="y ~ 1", data={"y": [1, 2, 6]})["id"]
    sent = client.post("/predict", json={"model_id": model_id, "data": {"x": [0] * 200}})
    named = client.post("/predict", json={"model_id": model_id, "dataset_id": dataset_id})
    assert named.json() == sent.json()
