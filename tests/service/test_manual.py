"""The manual's commands run, and its tables are complete."""

import os
import re
import sys

from app.settings import Settings
from tests.servers import ROOT
from tests.service.support import output_of, predict

DOCS = ROOT / "docs"


def commands(page):
    return "".join(re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL))


def test_the_commands_of_the_api_page_run(service, program):
    strict = f'curl() {{ {program("curl")} -sS --noproxy "*" --fail-with-body "$@"; }}\n'
    script = commands("api.md").replace("localhost:8000", f"localhost:{service.port}")
    output_of("bash", "-euo", "pipefail", "-c", strict + script, cwd=ROOT)
    assert service.client.get("/aliases/copy").status_code == 200


def test_a_backup_of_a_running_service_restores(service, client, model, serve, tmp_path):
    env = os.environ | {"PLM_DATA_DIR": service.env["PLM_DATA_DIR"]}
    output_of("bash", "-ec", commands("operations.md"), cwd=tmp_path, env=env)
    restored = serve(data_dir=tmp_path / "backup").client
    assert restored.get("/models").json() == client.get("/models").json()
    assert predict(restored, model["id"]).text == predict(client, model["id"]).text


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    assert [name for name in Settings.model_fields if f"PLM_{name.upper()}" not in manual] == []


def test_the_page_of_options_is_current():
    current = output_of(sys.executable, DOCS / "make_options.py", encoding="utf-8")
    assert (DOCS / "options.md").read_text("utf-8") == current, "run `make openapi`"
