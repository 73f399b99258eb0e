"""How this folder was made: `python -m tests.service.format_2.make`, in release 0.2.0."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from tests.core.support import rich
from tests.scale.support import finished, submit
from tests.servers import Service

KEPT = Path(__file__).parent
SMALL = {"grid_size": 5}
FITS = {
    "curve": ("spread ~ x + kind + s(z)", {"method": "reml", "keep_sample": True} | SMALL),
    "serial": ("drift ~ poly(x, 2) + scale(a) + s(t)", SMALL),
    "shapes": ('y ~ s(z, monotone="decreasing", k=4) + s(x, period=0.5, k=3)', SMALL),
    "interaction": ("y ~ s(z) + s(u) + s(z, u)", {"k": 3} | SMALL),
    "negbin": ("count ~ x + I(a > 0)", {"family": "negbin", "cluster": "firm"}),
    "tweedie": ("count ~ x", {"family": "tweedie", "missing": ["-99"]}),
    "student": ("y ~ x", {"family": "student"}),
    "quantiles": ("y ~ x + z", {"family": "quantile", "quantile": [0.1, 0.5, 0.9]}),
    "absorbed": ("y ~ x + z | firm + kind", {}),
    "random": ("y ~ x + re(firm)", {}),
    "instrumented": ("y ~ z | x ~ instrument", {}),
}


def table():
    found = rich(300)
    return found | {
        "spread": found["y"] + (0.1 + 3 * found["z"] ** 2) * np.exp(found["a"] / 2),
        "drift": found["y"] + np.sin(found["t"] ** 1.5 / 40),
        "instrument": found["x"] + found["u"],
    }


def main(folder):
    data = {name: values.tolist() for name, values in table().items()}
    rows, cases = {name: values[:6] for name, values in data.items()}, {}
    with Service(folder) as service:
        client = service.client
        for name, (formula, options) in FITS.items():
            request = {"formula": formula, "data": data, "alias": name, "tags": "kept"} | options
            client.post("/fit", json=request).raise_for_status()
            request = {"model_id": name, "data": rows}
            request |= {} if name == "quantiles" else {"interval": "prediction"}
            reply = client.post("/predict", json=request).raise_for_status().json()
            columns = {
                key: reply[key] for key in ("predictions", "lower", "upper") if reply.get(key)
            }
            cases[name] = {"request": request, "columns": columns}
        text = "y,x\n" + "".join(f"{i % 5},{i}\n" for i in range(20))
        dataset = client.post(
            "/datasets", content=text, headers={"content-type": "text/csv"}
        ).json()
        job = submit(client, formula="y ~ x", dataset_id=dataset["id"])
        finished(client, job)
        paths = (f"/jobs/{job}", f"/datasets/{dataset['id']}", "/models/absorbed", "/models/curve")
        replies = {path: client.get(path).json() for path in paths}
        export = client.get("/models/curve/export").content
    shutil.copytree(folder / "data/files", KEPT / "files")
    with closing(sqlite3.connect(folder / "data/catalog.db")) as catalog:
        (KEPT / "catalog.sql").write_text("\n".join(catalog.iterdump()) + "\n", "utf-8")
    (KEPT / "export.json").write_bytes(export)
    (KEPT / "predictions.json").write_text(json.dumps(cases) + "\n")
    (KEPT / "replies.json").write_text(json.dumps(replies) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
