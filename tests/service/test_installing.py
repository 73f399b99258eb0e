"""The wheel, a git URL and the image, each away from the checkout."""

import json
import sys
from pathlib import Path

import pytest

from tests.manual import Reader, blocks
from tests.servers import ROOT, Service
from tests.service.support import BOSTON, output_of

pytestmark = pytest.mark.outside

UV = Path(sys.executable).with_name("uv")
LOCK = ROOT / "requirements.lock"


def fit_boston(service, **options):
    form = {"formula": "medv ~ rm + lstat + ptratio + s(dis)"}
    reply = service.client.post("/fit", files={"data": BOSTON}, data=form, **options)
    assert reply.json()["n"] == 506
    for path in reply.json()["links"].values():
        assert service.client.get(path, **options).status_code == 200, path


def installed(folder, *requirements):
    """The programs of a new environment."""
    environment = folder / "environment"
    output_of(UV, "venv", "--python", sys.executable, environment)
    output_of(UV, "pip", "install", "--python", environment, *requirements)
    return environment / "bin"


def test_a_copy_from_git_serves_a_fit(serve, tmp_path):
    fit_boston(serve(command=[installed(tmp_path, f"git+{ROOT.as_uri()}") / "plm", "serve"]))


def test_the_wheel_serves_the_page_and_runs_the_manual(serve, tmp_path):
    output_of(UV, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    programs = installed(tmp_path, f"{wheel}[sklearn]", "pandas", "pip")
    service = serve(command=[programs / "plm", "serve"])
    fit_boston(service)
    for path in "/", "/page/main.js":
        assert service.client.get(path).status_code == 200

    reader = Reader(service, tmp_path, programs)
    assert reader.run("import plm; print(plm.__file__)", "python").startswith(str(tmp_path))
    reader.follow_the_guide()
    (with_pip,) = (block for block in blocks("README.md", "sh") if block.startswith("pip"))
    assert "s(dis)" in reader.run(with_pip, folder=ROOT)


@pytest.fixture
def buildah(program, tmp_path):
    """The start of a buildah command that needs no container engine, with its own storage."""
    if not (ROOT / ".peers/base/usr/bin/python3").exists():
        pytest.skip("needs the base system that `.ci/run` makes")
    storage = ["--root", tmp_path / "images", "--runroot", tmp_path / "run"]
    command = [program("buildah"), *storage, "--storage-driver", "vfs"]
    yield command
    output_of(*command, "rm", "--all")
    output_of(*command, "rmi", "--all", "--force")


@pytest.fixture
def image(buildah, tmp_path):
    """The Dockerfile, built on a local base and from a folder of wheels."""
    base = output_of(*buildah, "from", "scratch").strip()
    output_of(*buildah, "add", base, ROOT / ".peers/base", "/")
    output_of(*buildah, "commit", "--rm", base, "plm-base")
    wheels, configuration = tmp_path / "wheels", tmp_path / "pip.conf"
    output_of(
        *(sys.executable, "-m", "pip", "download", "--dest", wheels, "--constraint", LOCK),
        *("--python-version=3.11", "--only-binary=:all:", "hatchling", f"{ROOT}[tracing]"),
    )
    configuration.write_text("[global]\nno-index = true\nfind-links = /wheels\n")
    output_of(
        *(*buildah, "build", "--isolation=chroot", "--format=docker", "--tag=plm-service"),
        *("-v", f"{wheels}:/wheels:ro", "-v", f"{configuration}:/etc/pip.conf:ro"),
        *("--build-arg", "BASE=localhost/plm-base", ROOT),
    )
    return json.loads(output_of(*buildah, "inspect", "plm-service"))["Docker"]["config"]


def test_the_images_command_serves_a_fit_as_its_user(buildah, image, tmp_path):
    container = output_of(*buildah, "from", "plm-service").strip()
    service = Service(tmp_path / "service")
    settings = {"PLM_PORT": service.env["PLM_PORT"], "PLM_HOST": "127.0.0.1", "PLM_API_KEYS": "k"}
    variables = [f"--env={name}={value}" for name, value in settings.items()]
    inside = [*buildah, "run", "--isolation=chroot", *variables, container, "--"]
    service.command = [*inside, *image["Cmd"]]
    with service:
        fit_boston(service, headers={"authorization": "Bearer k"})
        output_of(*inside, *image["Healthcheck"]["Test"][1:])
        servers = [item for item in service.processes() if "/opt/plm/bin/plm" in item.cmdline()]
        assert {item.uids().effective for item in servers} == {10001}
        servers[-1].terminate()
        service.process.wait(30)
    assert list(image["Volumes"]) == ["/data"]


@pytest.mark.parametrize(
    ("profile", "names"),
    [
        ("", {"plm"}),
        ("gateway", {"plm", "gateway"}),
        ("replicas", {"plm", "balancer", "replica", "worker", "postgres", "s3"}),
    ],
)
def test_compose_publishes_on_loopback_alone(program, profile, names):
    command = (program("docker-compose"), "--profile", profile, "config", "--format", "json")
    services = json.loads(output_of(*command, cwd=ROOT))["services"]
    assert set(services) == names
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
