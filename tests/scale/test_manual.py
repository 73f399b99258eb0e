"""The commands of the page on scaling run."""

import pyarrow.parquet as pq

from tests.scale.support import table
from tests.servers import ROOT
from tests.service.support import output_of
from tests.service.test_manual import commands


def test_the_commands_run(chunked, lake, program):
    (lake / "sales").mkdir()
    pq.write_table(table(), lake / "sales/2024.parquet")
    strict = f'curl() {{ {program("curl")} -sS --noproxy "*" --fail-with-body "$@"; }}\n'
    script = commands("scaling.md").replace("localhost:8000", f"localhost:{chunked.port}")
    script = script.replace("file:///srv/tables", lake.as_uri())
    assert "s(lstat)" in output_of("bash", "-euo", "pipefail", "-c", strict + script, cwd=ROOT)
