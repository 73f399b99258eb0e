"""The examples of the README and the guide run."""

import json
import re
import subprocess
import sys

import pytest

from tests.servers import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def shell(service, program, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")

    def run(script):
        curl = f'curl() {{ {program("curl")} -sS --noproxy "*" --fail-with-body "$@"; }}\n'
        script = curl + script.replace("localhost:8000", f"localhost:{service.port}")
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-1000:] + done.stderr
        return done.stdout

    return run


def assert_shows_part_of(shown, whole):
    if isinstance(shown, dict):
        for key, value in shown.items():
            assert_shows_part_of(value, whole[key])
    elif isinstance(shown, list):
        for value, other in zip(shown, whole[: len(shown)], strict=True):
            assert_shows_part_of(value, other)
    elif isinstance(shown, str):
        assert shown in ("…", whole)
    else:
        assert shown == pytest.approx(whole, rel=5e-3)


def test_the_readme_shows_true_replies(shell):
    commands = [block for block in blocks("README.md", "sh") if block.startswith("curl")]
    for command, reply in zip(commands, blocks("README.md", "json"), strict=True):
        assert_shows_part_of(json.loads(reply), json.loads(shell(command)))


def test_the_guide(shell, client, tmp_path):
    shell("".join(blocks("docs/guide.md", "sh")))
    for alias, truth in {"wages": 0.08, "demand": 30, "prices": 0.8}.items():
        coefficients = client.get(f"/models/{alias}").json()["coefficients"]
        assert coefficients[1]["estimate"] == pytest.approx(truth, rel=0.1)
    assert len((tmp_path / "scored.csv").read_text().splitlines()) == 731
    (script,) = blocks("docs/guide.md", "python")
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
