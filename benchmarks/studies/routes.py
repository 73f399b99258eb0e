"""Every route in every format, on short and long, narrow and wide tables."""

import io
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
from threadpoolctl import threadpool_limits

import plm
from app.tables.formats import CSV, XLSX
from benchmarks import rivals, traffic
from benchmarks.page import Section
from benchmarks.traffic import ARROW, JSON, PARQUET, Call, Table, as_json, connect
from tests.servers import Service

SIZES = (500, 100_000, 1_000_000)
NARROW, CATEGORY, WIDE = "Narrow", "1,000 levels", "300 columns"
FORMATS = ("Arrow", "Parquet", "CSV", "CSV in a form", "JSON", "JSON rows", "xlsx")
MOST_CELLS = {"JSON rows": 10_000_000, "xlsx": 600_000}
"""More rows of JSON would pass the body limit, and a larger workbook takes too long to make."""
TRAINING_ROWS = 20_000

Lines = dict[str, list[list[object]]]


def run() -> list[Section]:
    lines: Lines = defaultdict(list)
    with tempfile.TemporaryDirectory() as name, Service(Path(name, "plm")) as ours:
        for shape in (NARROW, CATEGORY, WIDE):
            training = _draw(shape, TRAINING_ROWS)
            with rivals.mlserver(Path(name, shape), training=training) as theirs:
                for rows in SIZES[:2] if shape == WIDE else SIZES:
                    for route, times in _with_table(ours, theirs, training, shape, rows).items():
                        lines[route].append([shape, rows, *times])
            for route, taken in _with_model(ours).items():
                lines[route].append([taken])
    return _sections(lines)


def _draw(shape: str, rows: int) -> Table:
    generator = np.random.default_rng(rows)
    x = generator.normal(0, 1, (298 if shape == WIDE else 3, rows)).round(3)
    z = generator.gamma(4, 1, rows).round(3)
    y = x.mean(axis=0) + np.log1p(z) * np.cos(z) + generator.standard_t(5, rows)
    table = {f"x{number}": column for number, column in enumerate(x)} | {"z": z}
    if shape == CATEGORY:
        # Short tables get as many levels as they can estimate.
        shops = generator.permutation(rows) % min(1_000, rows // 5)
        table["shop"], y = np.char.add("shop ", shops.astype(str)), y + np.sin(shops)
    return table | {"y": y.round(3)}


def milliseconds(work: Callable[[], object]) -> float:
    """The best of as many turns as start within half a second, and of at least one."""
    times, deadline = [], time.perf_counter() + 0.5
    while len(times) < 20 and (started := time.perf_counter()) < deadline:
        work()
        times.append(time.perf_counter() - started)
    return 1e3 * min(times)


def over_http(server: Service | rivals.Rival, call: Call | None) -> float | None:
    return call and milliseconds(partial(call.timed, connect(server.port)))


def _with_table(
    ours: Service, theirs: rivals.Rival, training: Table, shape: str, rows: int
) -> dict[str, list[float | None]]:
    table = _draw(shape, rows)
    features = {name: column for name, column in table.items() if name != "y"}
    terms = {"y": "y", "x": [name for name in features if name != "z"], "z": "z"}
    live = {"model_id": "live"}
    parquet = Encoded("Parquet", training)
    parquet.call("/fit", terms | {"alias": "live"}).timed(connect(ours.port))

    in_memory = {name: as_column(values) for name, values in table.items()}
    unlabelled = {name: in_memory[name] for name in features}
    with threadpool_limits(1):
        model, spec = plm.fit(training, **terms), plm.specify(**terms)
        times = {
            "fit": [milliseconds(lambda: plm.fit_and_diagnose(in_memory, spec)[0].document)],
            "predict": [milliseconds(lambda: model.predict(unlabelled))],
            "diagnostics": [milliseconds(lambda: plm.diagnose(model, in_memory))],
        }
        folds = {"folds": 5, "candidates": [{"name": "default"}, {"method": "reml"}]}
        plan = plm.plan_comparison(**folds, **terms)
        comparing = milliseconds(lambda: plm.compare(in_memory, plan))

    for name in FORMATS:
        whole, new = Encoded(name, table), Encoded(name, features)
        times["fit"].append(over_http(ours, whole.call("/fit", terms)))
        times["predict"].append(over_http(ours, new.call("/predict", live)))
        times["diagnostics"].append(over_http(ours, whole.call("/diagnostics", live)))
    as_text = folds | {"candidates": json.dumps(folds["candidates"])}
    compare = Encoded("Parquet", table).call("/compare", terms | as_text)
    times["compare"] = [comparing, over_http(ours, compare)]

    in_json = rivals.mlserver_call(features)
    infer = "/v2/models/live/infer"
    own, peer = over_http(ours, Call(infer, in_json.body)), over_http(theirs, in_json)
    times["infer"] = [over_http(ours, _binary_tensors(infer, features)), own, peer, peer / own]
    return times


def as_column(values: np.ndarray) -> np.ndarray | plm.Text:
    if values.dtype.kind != "U":
        return values
    labels, codes = np.unique(values, return_inverse=True)
    return plm.Text(codes, labels.tolist())


def _as_csv(columns: Table) -> bytes:
    sink = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns), sink)
    return sink.getvalue()


def _as_xlsx(columns: Table) -> bytes:
    workbook, sink = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = workbook.create_sheet()
    for row in [list(columns), *zip(*map(np.ndarray.tolist, columns.values()), strict=True)]:
        sheet.append(row)
    workbook.save(sink)
    return sink.getvalue()


class Encoded:
    """A table in one format, encoded once for several routes."""

    def __init__(self, name: str, table: Table) -> None:
        self._media_type, encode = {
            "Arrow": (ARROW, traffic.as_arrow),
            "Parquet": (PARQUET, traffic.as_parquet),
            "CSV": (CSV, _as_csv),
            "CSV in a form": ("multipart/form-data; boundary=cut", _as_form),
            "JSON": (JSON, as_json),
            "JSON rows": (JSON, lambda table: as_json(pa.table(table).to_pylist())),
            "xlsx": (XLSX, _as_xlsx),
        }[name]
        fits = len(table) * len(table["z"]) <= MOST_CELLS.get(name, np.inf)
        self._content = encode(table) if fits else None

    def call(self, path: str, options: dict[str, object]) -> Call | None:
        if self._content is None:
            return None
        kind = self._media_type
        body = b'{"data":%b}' % self._content if kind == JSON else self._content
        accept = kind if kind in (ARROW, PARQUET, CSV) else JSON
        return Call(f"{path}?{urlencode(options, doseq=True)}", body, kind, accept)


def _as_form(columns: Table) -> bytes:
    heading = b'Content-Disposition: form-data; name="data"; filename="table.csv"'
    return b"--cut\r\n%b\r\n\r\n%b\r\n--cut--\r\n" % (heading, _as_csv(columns))


def _binary_tensors(path: str, columns: Table) -> Call:
    inputs, contents = traffic.tensors(columns), []
    for tensor in inputs:
        values = tensor.pop("data")
        if tensor["datatype"] == "BYTES":
            texts = map(str.encode, values.tolist())
            contents.append(b"".join(len(text).to_bytes(4, "little") + text for text in texts))
        else:
            contents.append(values.tobytes())
        tensor["parameters"] = {"binary_data_size": len(contents[-1])}
    request = as_json({"inputs": inputs, "parameters": {"binary_data_output": True}})
    headers = {"Inference-Header-Content-Length": str(len(request))}
    return Call(path, b"".join([request, *contents]), headers=headers)


def _with_model(ours: Service) -> dict[str, float | None]:
    parts = ("", "/summary", "/plot.png", "/plot.svg", "/report", "/export")
    paths = ["/models", "/diagnostics?model_id=live", *(f"/models/live{part}" for part in parts)]
    calls = [
        *(Call(path, method="GET") for path in paths),
        Call("/models/import", ours.client.get("/models/live/export").content),
        Call("/models/live/curve", b"{}"),
        Call("/aliases/other", b'{"model_id": "live"}', method="PUT"),
    ]
    for call in calls:
        call.timed(connect(ours.port))
    return {f"`{call.method} {call.path}`": over_http(ours, call) for call in calls}


def _sections(lines: Lines) -> list[Section]:
    table = ["Table", "Rows"]
    formats = [*table, "Core", *FORMATS]
    return [
        Section(
            "`/fit` by format",
            "Milliseconds for one request, the best of a few. Narrow is three numbers and a "
            "smooth; the next adds a category (of 100 levels at 500 rows); the last uses all of "
            "its columns, and at 10⁶ rows is past the body limit. Core is the same work on columns "
            "in memory, with no reading, HTTP or storing. A dash is a body too large to make or "
            "to send.",
            formats,
            lines.pop("fit"),
        ),
        Section(
            "`/predict` by format",
            "Likewise. Arrow, Parquet and CSV bodies are answered in kind, and the others in JSON.",
            formats,
            lines.pop("predict"),
        ),
        Section("`POST /diagnostics` by format", "Likewise.", formats, lines.pop("diagnostics")),
        Section(
            "`/compare`",
            "Milliseconds for the default fit against `reml`, in five folds.",
            [*table, "Core", "Parquet"],
            lines.pop("compare"),
        ),
        Section(
            "The Open Inference Protocol",
            "Milliseconds for one request. MLServer gets the same JSON, for a scikit-learn "
            "pipeline with the same terms.",
            [*table, "Binary tensors", "JSON", "MLServer, JSON", "Times faster in JSON"],
            lines.pop("infer"),
        ),
        Section(
            "Routes that take no table",
            f"Milliseconds, for models of {TRAINING_ROWS:,} rows.",
            ["Request", NARROW, CATEGORY, WIDE],
            [[route, *(cell for (cell,) in cells)] for route, cells in lines.items()],
        ),
    ]
