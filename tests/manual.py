"""Running the manual's examples as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


class Reader:
    """Works in `folder`, with the `python` and `plm` of `programs`."""

    def __init__(self, service, folder, programs=None):
        self.service, self.folder = service, folder
        programs = programs or Path(sys.executable).parent
        self.env = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
        (folder / "examples").symlink_to(ROOT / "examples")

    def run(self, script, language="sh", folder=None):
        command = ["python", "-c", script]
        if language == "sh":
            curl = 'curl() { command curl -sS --noproxy "*" --fail-with-body "$@"; }\n'
            script = script.replace("localhost:8000", f"localhost:{self.service.port}")
            command = ["bash", "-ec", curl + script]
        done = subprocess.run(
            command, cwd=folder or self.folder, env=self.env, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stdout[-1000:] + done.stderr
        return done.stdout

    def follow_the_guide(self):
        for language, script in blocks("docs/guide.md", "(sh|python)"):
            self.run(script, language)
        # The tables are made up, so the true coefficients are known.
        for alias, truth in {
            "wages": 0.08,
            "demand": 30,
            "prices": 0.8,
            "notebook": 0.08,
            "rides": -0.69,
        }.items():
            coefficients = self.service.client.get(f"/models/{alias}").json()["coefficients"]
            assert coefficients[1]["estimate"] == pytest.approx(truth, rel=0.1)
        (training,) = self.service.client.get("/models/granted").json()["coefficients"]
        assert training["estimate"] == pytest.approx(0.3, rel=0.1)
        for name, rows in {"scored.csv": 730, "wages-scored.csv": 1500}.items():
            assert len((self.folder / name).read_text().splitlines()) == rows + 1
