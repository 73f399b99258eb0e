"""The tools that we are measured against, each in an environment of its own under `.peers/`."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.page import ROOT
from plm import Text

HOME = ROOT / ".peers"
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
_SCRIPTS = Path(__file__).parent / "scripts"

Job = Mapping[str, Any]
"""Arguments for a peer's script. `train` and `test` hold tables, which are passed as files."""


def peer_python(name: str, requirements: Sequence[str]) -> Path:
    folder = HOME / name
    python, done = folder / "bin" / "python", folder / "requirements.txt"
    if not done.exists() or done.read_text() != "\n".join(requirements):
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--python", python]
        install.append("--compile-bytecode")
        subprocess.run([*install, *requirements], check=True)
        done.write_text("\n".join(requirements))
    return python


def rscript() -> Path:
    path = HOME / "r" / "bin" / "Rscript"
    if not path.exists():
        packages = [
            "r-mgcv=1.9",
            "r-jsonlite",
            "r-sandwich",
            "r-lmtest",
            "r-car",
            "r-nnet",
            "r-fixest",
            "r-scam",
            "r-qgam",
            "r-quantreg",
        ]
        create = ["micromamba", "create", "-y", "-q", "-p", str(HOME / "r"), "-c", "conda-forge"]
        subprocess.run([*create, *packages], check=True)
    return path


def mgcv(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    """See scripts/mgcv.R for what a job may hold, and what comes back."""
    return _run([rscript(), _SCRIPTS / "mgcv.R"], jobs)


def fixest(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    return _run([rscript(), _SCRIPTS / "time_fixest.R"], jobs)


def pyfixest(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    python = peer_python("pyfixest", ["pyfixest==0.60.*"])
    return _run([python, _SCRIPTS / "time_pyfixest.py"], jobs)


def gamrs(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    """See scripts/time_gamrs.py for what a job may hold, and what comes back."""
    return _run([peer_python("gamrs", ["gamrs==0.24.*"]), _SCRIPTS / "time_gamrs.py"], jobs)


def responses(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    """mgcv's other families, and qgam: see scripts/responses.R."""
    return _run([rscript(), _SCRIPTS / "responses.R"], jobs)


def gamrs_responses(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    """See scripts/time_gamrs_responses.py."""
    return _run(
        [peer_python("gamrs", ["gamrs==0.24.*"]), _SCRIPTS / "time_gamrs_responses.py"], jobs
    )


def gamrs_seconds(
    table: Mapping[str, Any], y: str, x: Sequence[str], z: Sequence[str], k: int = 10
) -> float:
    """The best time of gamrs's in-memory fit."""
    return float(
        gamrs([{"train": table, "y": y, "x": x, "z": z, "k": k, "repeats": 3}])[0]["seconds"]
    )


def _run(command: list[Path], jobs: Sequence[Job]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, written = Path(scratch), {}

        def stored(table: Mapping[str, Any]) -> dict[str, Any]:
            if id(table) not in written:
                written[id(table)] = _write(table, folder / f"{len(written)}.bin")
            return written[id(table)]

        listed = [
            {
                key: stored(value) if key in ("train", "test") else value
                for key, value in job.items()
            }
            for job in jobs
        ]
        (folder / "jobs.json").write_text(json.dumps(listed))
        subprocess.run(
            [*command, folder / "jobs.json", folder / "out.json"],
            check=True,
            env=os.environ | ONE_THREAD | {"SCRIPTS": str(_SCRIPTS)},
        )
        return list(json.loads((folder / "out.json").read_text()))


def _write(table: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Columns of doubles, one after another. A column of text goes as codes into its levels."""
    levels = {}
    with path.open("wb") as file:
        for name in table:
            values = table[name]
            if isinstance(values, Text):
                levels[name], values = list(values.labels), values.codes
            elif (values := np.asarray(values)).dtype.kind in "OU":
                labels, values = np.unique(values.astype(str), return_inverse=True)
                levels[name] = labels.tolist()
            values.astype(float).tofile(file)
    return {"path": str(path), "names": list(table), "rows": len(values), "levels": levels}
