"""The servers that the service is measured against."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks import traffic
from benchmarks.peers import peer_python
from benchmarks.traffic import Call, Table, as_json, connect
from tests.servers import Server, free_port

_HERE = Path(__file__).parent
_MLSERVER = ["mlserver==1.7.1", "mlserver-sklearn==1.7.1"]


class Rival(Server):
    """A server on `port` that is ready once it answers `probe`."""

    def __init__(self, command: list, folder: Path, port: int, probe: Call) -> None:
        self.port = port

        def is_ready() -> bool:
            with suppress(OSError):
                return probe.send(connect(port))[0] == 200
            return False

        super().__init__(command, folder, is_ready)


def bare_route(folder: Path) -> Rival:
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "bare_route:app", "--app-dir", _HERE]
    command += ["--port", port, "--no-access-log"]
    return Rival(command, folder, port, traffic.predict_call(1))


def mlserver(folder: Path, tuned: bool = False, training: Table | None = None) -> Rival:
    """One process with default settings. Tuned, it takes a matrix and keeps no access log."""
    python, port = peer_python("mlserver", _MLSERVER), free_port()
    folder.mkdir()
    np.savez(folder / "rows.npz", **(training or traffic.draw(5_000)))
    takes = "matrix" if tuned else "columns"
    subprocess.run([python, _HERE / "spline_pipeline.py", takes], cwd=folder, check=True)
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": not tuned, "http_port": port}
    settings |= {"grpc_port": free_port(), "metrics_port": free_port()}
    (folder / "settings.json").write_text(json.dumps(settings))
    probe = Call("/v2/models/spline/ready", method="GET")
    return Rival([python, python.with_name("mlserver"), "start", "."], folder, port, probe)


def mlserver_call(columns: Table, tuned: bool = False) -> Call:
    """Columns by name, as we take them, or else one matrix, which MLServer decodes faster."""
    if tuned:
        columns = {"rows": np.column_stack(list(columns.values()))}
    request = {
        "parameters": {"content_type": "np" if tuned else "pd"},
        "inputs": traffic.tensors(columns),
    }
    return Call("/v2/models/spline/infer", as_json(request))
