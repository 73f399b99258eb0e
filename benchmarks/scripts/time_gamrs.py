"""Times a list of gamrs fits, in gamrs's own environment.

A job has `train`, `y`, `x`, `z`, `k` and `repeats`, and may have `family`. The best time of
gamrs's two fitting methods is returned, on the clock and on the CPU.
"""

import json
import sys
import time
from pathlib import Path

import gamrs
import numpy as np


def run(job):
    stored = job["train"]
    columns = dict(
        zip(stored["names"], np.fromfile(stored["path"]).reshape(-1, stored["rows"]), strict=True)
    )
    matrix = np.column_stack([columns[name] for name in [*job["x"], *job["z"]]])
    count = len(job["x"])
    terms = [gamrs.ParametricTerm(index) for index in range(count)]
    terms += [gamrs.CrTerm(count + index, k=job["k"]) for index in range(len(job["z"]))]
    family = job.get("family", "gaussian")
    best = cpu = float("inf")
    for method in ("fREML", "REML") if family == "gaussian" else ("fREML",):
        for _ in range(job["repeats"]):
            start, used = time.perf_counter(), time.process_time()
            gamrs.Gam(terms=terms, family=family, method=method).fit(matrix, columns[job["y"]])
            seconds = time.perf_counter() - start
            best, cpu = min(best, seconds), min(cpu, time.process_time() - used)
            if seconds > 2 * best + 0.1:
                break
    return {"seconds": best, "cpu": cpu}


gamrs.set_blas_threads(1)
jobs = json.loads(Path(sys.argv[1]).read_text())
Path(sys.argv[2]).write_text(json.dumps([run(job) for job in jobs]))
