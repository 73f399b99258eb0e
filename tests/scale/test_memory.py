"""Memory does not depend on the number of rows, and an idle server pays nothing for scale."""

import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from tests.scale.support import table
from tests.service.support import pool_processes


def test_the_server_starts_without_the_heavy_libraries():
    code = "import sys, app.main; assert not {'dbos', 'distributed', 'pyarrow'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def peak_mib(process):
    with open(f"/proc/{process.pid}/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


@pytest.mark.outside
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("route", "options"),
    [
        ("/fit", {"formula": "y ~ x + u + kind + s(z)", "cov": "hac", "time": "day"}),
        ("/fit", {"formula": "event ~ x + u + w + s(z)", "family": "binomial"}),
        ("/compare", {"formula": "y ~ x + u + w + s(z)", "folds": 3, "candidates": [{"k": 5}]}),
    ],
    ids=["sorted", "binomial", "compare"],
)
def test_ten_times_the_rows_take_no_more_memory(serve, tmp_path, route, options):
    """The larger table's columns are 150 MiB, and each is in a single row group."""
    service = serve(dataset_prefixes=tmp_path.as_uri(), chunk_bytes=2**22, pool_size=1)
    peaks = []
    for rows in (400_000, 4_000_000):
        path = tmp_path / f"{rows}.parquet"
        pq.write_table(table(rows), path, row_group_size=rows)
        made = service.client.post("/datasets", json={"source": path.as_uri()})
        reply = service.client.post(route, json={"dataset_id": made.json()["id"], **options})
        assert reply.is_success, reply.text
        peaks.append(peak_mib(*pool_processes(service)))
    assert peaks[1] < peaks[0] + 50, peaks


def test_starting_the_job_engine_changes_nothing_that_queries_use():
    """sqlalchemy.orm hooks into every query as it loads, which must be over before any request."""
    script = "import sys, app.main; assert 'sqlalchemy.orm' in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
