"""Listing, deleting, aliases, entity tags, export and import."""

import pytest

from tests.service.support import fit, predict, refusal


def ids(client, **query):
    return [item["id"] for item in client.get("/models", params=query).json()["items"]]


def test_pages_run_newest_first_and_miss_nothing_as_models_come_and_go(client):
    made = [fit(client, tags="paged")["id"] for _ in range(5)]
    first = client.get("/models?tag=paged&limit=2").json()
    fit(client, tags="paged")
    client.delete(f"/models/{first['next']}")
    rest = client.get(
        "/models", params={"tag": "paged", "limit": 3, "cursor": first["next"]}
    ).json()
    assert [item["id"] for item in first["items"] + rest["items"]] == made[::-1]
    assert rest["next"] is None


def test_filters_combine(client):
    older = fit(client, tags=["filtered", "50%"], method="reml")
    newer = fit(client, tags=["filtered"], formula="x ~ s(z)")
    assert ids(client, tag=["filtered", "50%"]) == [older["id"]]
    assert ids(client, tag="filtered", method="select", family="gaussian") == [newer["id"]]
    assert ids(client, tag="filtered", response="x") == [newer["id"]]
    assert ids(client, tag="filtered", created_after=older["created_at"]) == [newer["id"]]
    assert ids(client, tag="filtered", created_before=newer["created_at"]) == [older["id"]]
    assert ids(client, tag="filtered", created_before="0001-01-01") == []


@pytest.mark.parametrize("query", ["limit=0", "cursor=x", "created_after=soon", "tags=a"])
def test_a_bad_list_option_is_named(client, query):
    assert query.partition("=")[0] in refusal(client.get(f"/models?{query}"), 422)


def test_a_deleted_model_is_gone_at_once_with_its_file(service, client):
    model_id = fit(client)["id"]
    assert predict(client, model_id).status_code == 200
    assert len(list(service.folder.rglob(f"{model_id}*"))) == 1
    assert client.delete(f"/models/{model_id}").status_code == 204
    refusal(predict(client, model_id), 404, "model_not_found")
    refusal(client.delete(f"/models/{model_id}"), 404, "model_not_found")
    assert not list(service.folder.rglob(f"{model_id}*"))


def test_promote_and_roll_back(client):
    old, new = fit(client, alias="prod")["id"], fit(client, seed=1)["id"]
    assert predict(client, "prod").json()["model_id"] == old
    for _ in range(2):
        moved = client.put("/aliases/prod", json={"model_id": new}).json()
        assert moved == {"name": "prod", "model_id": new, "previous_model_id": old}
    assert predict(client, "prod").json()["model_id"] == new
    client.put("/aliases/prod", json={"model_id": moved["previous_model_id"]})
    assert predict(client, "prod").json()["model_id"] == old
    assert client.get("/aliases/prod").json() in client.get("/aliases").json()["items"]


def test_a_model_under_an_alias_cannot_be_deleted(client):
    model_id = fit(client, alias="held")["id"]
    assert "'held'" in refusal(client.delete(f"/models/{model_id}"), 409, "model_in_use")
    assert client.delete("/aliases/held").status_code == 204
    refusal(predict(client, "held"), 404)
    refusal(client.get("/aliases/held"), 404, "alias_not_found")
    assert client.delete(f"/models/{model_id}").status_code == 204


def test_if_match_stops_a_move_from_a_stale_reading(client, model):
    fit(client, alias="contested")
    read = {"if-match": client.get("/aliases/contested").headers["etag"]}
    move = {"json": {"model_id": model["id"]}, "headers": read}
    assert client.put("/aliases/contested", **move).status_code == 200
    refusal(client.put("/aliases/contested", **move), 412, "alias_moved")
    refusal(client.delete("/aliases/contested", headers=read), 412, "alias_moved")


def test_an_alias_needs_a_name_and_a_model(client, model):
    refusal(client.put("/aliases/new", json={"model_id": "nothing"}), 404, "model_not_found")
    refusal(client.put(f"/aliases/{model['id']}", json={"model_id": model["id"]}), 422)


@pytest.mark.parametrize("link", ["model", "diagnostics", "export"])
def test_an_unchanged_resource_is_not_sent_again(client, model, link):
    path = model["links"][link]
    tag = client.get(path).headers["etag"]
    assert client.get(path, headers={"if-none-match": f'"other", W/{tag}'}).status_code == 304
    assert client.get(path, headers={"if-none-match": '"other"'}).status_code == 200


@pytest.mark.parametrize("method", ["select", "reml"])
def test_an_imported_model_predicts_bit_for_bit(client, method):
    original = fit(client, method=method, tags="moved")
    export = client.get(original["links"]["export"]).json()
    copy = client.post("/models/import?tags=arrived", json=export).raise_for_status().json()
    assert copy["tags"] == ["moved", "arrived"]
    assert copy["provenance"] == original["provenance"] | {"imported_from": original["id"]}
    assert copy["smooths"] == original["smooths"]
    for ask in (
        lambda model: predict(client, model["id"], interval="prediction"),
        lambda model: client.get(model["links"]["diagnostics"]),
    ):
        assert ask(copy).json() | {"model_id": ""} == ask(original).json() | {"model_id": ""}


@pytest.mark.parametrize(
    "damage",
    [{"format": 3}, {"state": {}}, {"state": {"format": 1}}, {"diagnostics": {}}, {"tags": [""]}],
)
def test_a_damaged_export_is_refused(client, model, damage):
    export = client.get(model["links"]["export"]).json()
    refusal(client.post("/models/import", json=export | damage), 422)


def test_a_joblib_file_is_never_taken(service, client, model):
    (file,) = service.folder.rglob(f"{model['id']}.joblib")
    refusal(client.post("/models/import", content=file.read_bytes()), 415)


@pytest.mark.parametrize("damage", [lambda file: file.write_bytes(b"junk"), lambda f: f.unlink()])
def test_a_damaged_file_fails_its_own_model_alone(service, client, model, damage):
    model_id = fit(client)["id"]
    damage(next(service.folder.rglob(f"{model_id}.joblib")))
    assert model_id in refusal(predict(client, model_id), 409, "model_damaged")
    refusal(client.put("/aliases/broken", json={"model_id": model_id}), 409, "model_damaged")
    assert predict(client, model["id"]).status_code == 200
    assert model_id in ids(client)
    assert client.delete(f"/models/{model_id}").status_code == 204
