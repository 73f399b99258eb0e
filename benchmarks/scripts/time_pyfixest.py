"""As time_fixest.R, in pyfixest's own environment."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyfixest


def run(job):
    stored, times = job["train"], []
    values = np.fromfile(stored["path"]).reshape(-1, stored["rows"])
    table = pd.DataFrame(values.T, columns=stored["names"]).astype(dict.fromkeys(job["ids"], int))
    for _ in range(job["repeats"]):
        start = time.process_time()
        pyfixest.feols(job["formula"], table, {"CRV1": job["cluster"]}, copy_data=False, lean=True)
        times.append(time.process_time() - start)
    return {"seconds": min(times)}


jobs = json.loads(Path(sys.argv[1]).read_text())
Path(sys.argv[2]).write_text(json.dumps([run(job) for job in jobs]))
