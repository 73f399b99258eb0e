"""The CPU seconds of gamrs's fits of y on x and smooths, in gamrs's own environment.

A job has `train`, `z`, and `family` or `quantile`. Each fit takes gamrs's quickest route.
"""

import json
import sys
import time
from pathlib import Path

import gamrs
import numpy as np


def run(job):
    stored = job["train"]
    values = np.fromfile(stored["path"]).reshape(-1, stored["rows"])
    columns = dict(zip(stored["names"], values, strict=True))
    matrix, y = np.column_stack([columns[name] for name in ["x", *job["z"]]]), columns["y"]
    terms = [gamrs.ParametricTerm(0), *(gamrs.CrTerm(1 + i, k=20) for i in range(len(job["z"])))]
    family, times = {"student": "scat"}.get(job["family"], job["family"]), []
    while len(times) < 3 and sum(times) < 1.5:
        start = time.process_time()
        if "quantile" in job:
            gamrs.fit_quantile(matrix, y, job["quantile"], terms=terms, preset="fast_oos")
        else:
            gamrs.Gam(terms=terms, family=family, method="fREML").fit(matrix, y)
        times.append(time.process_time() - start)
    return {"seconds": min(times)}


gamrs.set_blas_threads(1)
jobs = json.loads(Path(sys.argv[1]).read_text())
Path(sys.argv[2]).write_text(json.dumps([run(job) for job in jobs]))
