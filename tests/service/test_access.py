"""Keys, the guards against browsers, and path prefixes."""

import re
import subprocess

import httpx
import pytest

from tests.servers import PLM, Nginx, Service
from tests.service.support import BOSTON, NEW_ROWS, refusal, sample

FULL, READ = ({"authorization": f"Bearer {key}"} for key in ("secret-two", "secret-read"))


@pytest.fixture(scope="module")
def keyed(service, tmp_path_factory):
    """A second server on the shared one's data, with keys and a prefix."""
    with Service(
        tmp_path_factory.mktemp("keyed"),
        data_dir=service.env["PLM_DATA_DIR"],
        api_keys="secret-one, secret-two",
        read_keys="secret-read",
        root_path="/api/",
    ) as running:
        yield running


@pytest.mark.parametrize(
    "value", [None, "Bearer", "Bearer secret", "Basic secret-one", b"\xff \xff"]
)
def test_a_request_without_a_valid_key_is_refused(keyed, value):
    for path in ("/models", "/api/models", "/metrics", "/nothing", "/v2"):
        reply = keyed.client.get(path, headers={"authorization": value} if value else {})
        refusal(reply, 401, "unauthenticated")
        assert reply.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/v2/health/ready", "/docs"])
def test_probes_and_docs_need_no_key(keyed, path):
    assert keyed.client.get(path).status_code == 200


@pytest.mark.parametrize("formula", ["y ~ x | firm", "y ~ x + re(firm)"])
def test_a_read_key_gets_the_effects_of_groups_only_through_predictions(keyed, formula):
    client = keyed.client
    rows = [{"y": i % 7 + i % 5, "x": i % 11, "firm": f"acme{i % 5}"} for i in range(60)]
    fitted = client.post("/fit", json={"formula": formula, "data": rows}, headers=FULL).json()
    path, asked = f"/models/{fitted['id']}", {"model_id": fitted["id"], "data": rows[:2]}
    refusal(client.get(f"{path}/export", headers=READ), 403, "read_only_key")
    assert "acme3" in client.get(f"{path}/export", headers=FULL).text
    for shown in (
        path,
        f"{path}/summary",
        f"{path}/report",
        f"/diagnostics?model_id={fitted['id']}",
    ):
        reply = client.get(shown, headers=READ)
        assert reply.status_code == 200 and "acme" not in reply.text
    assert len(client.post("/predict", json=asked, headers=READ).json()["predictions"]) == 2


def test_a_read_key_reads_and_predicts_and_no_more(keyed, model):
    client, path = keyed.client, f"/models/{model['id']}"
    rows = {"model_id": model["id"], "data": NEW_ROWS}
    assert client.get(path, headers=READ).status_code == 200
    assert client.post("/predict", json=rows, headers=READ).status_code == 200
    for method, target in [
        ("POST", "/fit"),
        ("POST", "/compare"),
        ("POST", "/models/import"),
        ("PUT", "/aliases/a"),
        ("DELETE", path),
    ]:
        refusal(client.request(method, target, headers=READ), 403, "read_only_key")
    assert client.put("/aliases/a", json={"model_id": model["id"]}, headers=FULL).is_success
    assert "secret" not in keyed.log()


@pytest.mark.parametrize("prefix", ["", "/api"])
def test_links_have_the_prefix_whether_or_not_the_gateway_strips_it(keyed, model, prefix):
    client = keyed.client
    links = client.get(f"{prefix}/models/{model['id']}", headers=FULL).json()["links"]
    assert links == {name: f"/api{path}" for name, path in model["links"].items()}
    assert "page/main.js" in client.get(f"{prefix}/").text
    assert client.get(f"{prefix}/openapi.json").json()["servers"] == [{"url": "/api"}]
    assert client.get(f"{prefix}/docs/static/swagger-ui.css").status_code == 200


def test_a_forwarded_prefix_cannot_lead_to_another_site(client):
    for prefix in ("//other.example", "/\\other.example", "https://other.example", '/"><b>'):
        assert "'/openapi.json'" in client.get("/docs", headers={"x-forwarded-prefix": prefix}).text


def test_the_service_will_not_listen_to_other_machines_unguarded(tmp_path):
    command = [PLM, "serve", "--host", "0.0.0.0"]
    ended = subprocess.run(
        command, env={}, cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 2
    assert "PLM_API_KEYS" in ended.stderr
    assert "PLM_AUTH=gateway" in ended.stderr


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example:8000", "[x"])
def test_without_keys_a_foreign_host_is_refused(client, host):
    refusal(client.get("/models", headers={"host": host}), 403, "foreign_host")
    assert client.get("/healthz", headers={"host": host}).status_code == 200


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "[::1]:8000"])
def test_without_keys_this_machine_is_answered(client, host):
    assert client.get("/models", headers={"host": host}).status_code == 200


def test_without_keys_other_sites_cannot_write(service, client):
    for headers in (
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ):
        refusal(client.delete("/models/none", headers=headers), 403, "cross_site_request")
    own = {"origin": service.url, "sec-fetch-site": "same-origin"}
    refusal(client.delete("/models/none", headers=own), 404)


def test_through_nginx_under_a_prefix(service, program, tmp_path):
    program("nginx")
    gateway = Nginx(tmp_path, service)
    origin = f"http://localhost:{gateway.port}"
    with gateway, httpx.Client(base_url=origin, timeout=60, trust_env=False) as client:
        fitted = client.post(
            "/plm/fit",
            files={"data": BOSTON},
            data={"formula": "medv ~ rm + s(dis)"},
            headers={"origin": origin},
        )
        for path in (fitted.headers["location"], *fitted.json()["links"].values()):
            assert client.get(path).status_code == 200, path
        page = client.get("/plm/docs")
        addresses = re.findall(r"""(?:href="|src="|url: ')([^"']+)""", page.text)
        assert len(addresses) == 4
        for address in addresses:
            assert address.startswith("/plm/")
            assert client.get(address).status_code == 200
        assert client.get("/plm/openapi.json").json()["servers"] == [{"url": "/plm"}]


def test_a_read_key_reaches_no_dataset(keyed, client, model):
    dataset = client.post("/datasets", json={"data": sample()}).json()["id"]
    options = {"model_id": model["id"], "dataset_id": dataset}
    for path in ("/datasets", f"/datasets/{dataset}", f"/api/datasets/{dataset}"):
        refusal(keyed.client.get(path, headers=READ), 403, "read_only_key")
        assert keyed.client.get(path, headers=FULL).status_code == 200
    form = {name: (None, value) for name, value in options.items()}
    for path in ("/predict", "/diagnostics"):
        for way in ({"json": options}, {"params": options}, {"files": form}):
            refusal(keyed.client.post(path, headers=READ, **way), 403, "read_only_key")
        assert keyed.client.post(path, headers=FULL, json=options).status_code == 200
