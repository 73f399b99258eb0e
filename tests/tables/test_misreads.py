"""A file gives the clean file's result, or a refusal that names the option that settles it.

Each kind is tried in every format that can carry it: in a fit, a prediction and a dataset.
"""

import gzip

import numpy as np
import pandas as pd
import pytest

from tests.tables.reading import written

WRITERS = {
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "gzip": lambda frame: gzip.compress(frame.to_csv(index=False).encode()),
    "xlsx": lambda frame: written(frame.to_excel, index=False),
    "json": lambda frame: frame.to_json(orient="records").encode(),
    "jsonl": lambda frame: frame.to_json(orient="records", lines=True).encode(),
    "parquet": lambda frame: written(frame.to_parquet),
    "feather": lambda frame: written(frame.to_feather),
    "stata": lambda frame: written(frame.to_stata, write_index=False, version=118),
}
SHEETS, TYPED = ("csv", "gzip", "xlsx"), ("parquet", "feather", "stata")
GAPS = [5, 17, 40]


def table():
    chance = np.random.default_rng(0)
    x, g = chance.uniform(1, 9, 60).round(2), np.repeat(["east", "north", "west"], 20)
    y = (2 * x + (g == "west") + chance.normal(0, 0.1, 60)).round(2)
    return pd.DataFrame({"g": g, "x": x, "y": y})


class Sender:
    def __init__(self, client, kind):
        self.client, self.kind = client, kind

    def post(self, route, frame, **options):
        content = WRITERS[self.kind](frame.reset_index(drop=True))
        return self.client.post(route, files={"data": content}, data=options)

    def fits(self, frame, formula="y ~ x + g", **options):
        """The replies to a fit of the file, and to a fit of a dataset made of it."""
        yield self.post("/fit", frame, formula=formula, **options)
        reading = {name: value for name, value in options.items() if name != "family"}
        reply = self.post("/datasets", frame, **reading)
        if reply.is_success:
            request = {"dataset_id": reply.json()["id"], "family": options.get("family")}
            reply = self.client.post("/fit", json={"formula": formula, **request})
        yield reply

    def refuses(self, frame, *words, **options):
        for reply in self.fits(frame, **options):
            assert reply.status_code == 422, reply.text
            assert all(word in reply.json()["detail"] for word in words), reply.text

    def reads(self, frame, clean, dropped=0, **options):
        """Both fits are those of `clean` by least squares, and so are their predictions."""
        design = np.column_stack([clean.x, pd.get_dummies(clean.g, dtype=float)])
        beta = np.linalg.lstsq(design, clean.y)[0]
        for reply in self.fits(frame, **options):
            assert reply.status_code == 201, reply.text
            model = reply.json()
            assert (model["n"], model["n_dropped"]) == (len(clean), dropped)
            answers = self.post("/predict", frame, model_id=model["id"]).json()["predictions"]
            assert [each for each in answers if each is not None] == pytest.approx(design @ beta)
        return model


@pytest.fixture(params=WRITERS)
def send(client, request):
    return Sender(client, request.param)


def sums(rows, label):
    return pd.DataFrame([{"g": label, "x": rows.x.sum().round(2), "y": rows.y.sum().round(2)}])


def test_a_total_is_left_out_whatever_it_is_called(send):
    rows = pd.concat([table(), sums(table(), "Razem")])
    send.reads(rows, table())
    for route, options in (("/fit", {"formula": "y ~ x"}), ("/datasets", {})):
        read_as = send.post(route, rows, **options).json()["read_as"]
        assert [each["row"] for each in read_as["left_out"]] == [60]
    assert send.post("/fit", rows, formula="y ~ x", skip_rows="none").json()["n"] == 61


def test_subtotals(send):
    parts = [(part, sums(part, f"All {g}")) for g, part in table().groupby("g")]
    rows = pd.concat([each for part in parts for each in part])
    send.refuses(rows, "Row 20, 'All east'", "`skip_rows=totals`", formula="y ~ x")
    send.reads(rows, table(), skip_rows="totals")


def test_a_code_for_missing(send):
    rows = table()
    clean = send.post("/fit", rows, formula="y ~ x").json()["id"]
    rows.loc[GAPS, "x"] = -99.99
    send.refuses(rows, "'-99.99' in 3 of its rows", "`missing`")
    assert "'-99.99'" in send.post("/predict", rows, model_id=clean).json()["detail"]
    model = send.reads(rows, table().drop(GAPS), dropped=3, missing="-99.99")
    row = {"model_id": model["id"], "data": {"x": [-99.99], "g": ["east"]}}
    assert send.client.post("/predict", json=row).json()["predictions"] == [None]


def test_signs_and_flags_of_a_statistical_office(send):
    rows, kept = table(), table().index % 3 == 0
    flagged = rows.x.astype(str) + np.where(rows.index % 2, " p", "")
    rows["x"] = flagged.where(kept, np.where(rows.index % 2, ":", ": c"))
    send.refuses(rows, "`missing`")
    send.reads(rows, table()[kept], dropped=40, missing=":")


def test_the_label_na(send):
    rows = table().replace({"north": "NA", "east": "EU", "west": "AS"})
    if send.kind in SHEETS:
        send.refuses(rows, "'NA'", "`missing`")
    send.reads(rows, rows, **{"missing": "null"} if send.kind in SHEETS else {})


def test_labels_that_differ_only_in_case(send):
    rows = table()
    rows.loc[[23, 24], "g"] = "NORTH"
    send.refuses(rows, "'NORTH' and 'north'", "`label_case`")
    assert "g[north]" in str(send.reads(rows, table(), label_case="ignore")["coefficients"])


@pytest.mark.parametrize("kind", TYPED)
def test_a_declared_order(client, kind):
    send, rows = Sender(client, kind), table()
    noisy = rows.y + np.tile([-6, 0, 6], 20)
    rows["grade"] = pd.cut(noisy, [-99, 8, 13, 99], labels=["low", "mid", "high"])
    rows["g"] = pd.Categorical(np.repeat(["1", "2", "3"] if kind == "stata" else [1, 2, 3], 20))
    for reply in send.fits(rows, "grade ~ x + g", family="ordinal"):
        assert reply.json()["levels"] == ["low", "mid", "high"]
        assert reply.json()["reference_levels"] == {"g": "1"}
    for reply in send.fits(rows, "y ~ grade"):
        assert reply.json()["reference_levels"] == {"grade": "low"}


@pytest.mark.parametrize("kind", TYPED)
def test_levels_in_single_precision(client, kind):
    rows = table().assign(g=np.repeat(np.float32([0.1, 0.2, 0.3]), 20))
    for reply in Sender(client, kind).fits(rows, "y ~ x + C(g)"):
        assert "g[0.3]" in [each["name"] for each in reply.json()["coefficients"]]


@pytest.mark.parametrize("kind", ["csv", "xlsx", "json", "parquet", "feather"])
def test_a_bare_time_after_times_with_a_zone(client, kind):
    times = pd.date_range("2024-01-01", periods=96, freq="h", tz="Europe/Berlin")
    rows = pd.DataFrame({"t": times, "y": np.arange(96) + np.sin(np.arange(96)) / 99})
    if kind not in TYPED:
        rows["t"] = [each.isoformat() for each in times]
    for reply in Sender(client, kind).fits(rows, "y ~ t"):
        request = {"model_id": reply.json()["id"], "data": {"t": ["2024-01-01 12:00"]}}
        if kind not in TYPED:
            assert "`timezone`" in client.post("/predict", json=request).json()["detail"]
            request["timezone"] = "Europe/Berlin"
        answer = client.post("/predict", json=request).json()["predictions"]
        assert answer == pytest.approx([12], abs=0.01)


def test_skip_rows_keeps_the_numbers_of_the_other_rows(send):
    rows = table().astype({"x": str})
    rows.loc[[3, 9], "x"] = ["12x", "13x"]
    assert "row 9: '13x'" in send.post("/fit", rows, formula="y ~ x", skip_rows="3").text
    for reply in send.fits(rows, skip_rows="3,9"):
        assert (reply.json()["n"], reply.json()["n_dropped"]) == (58, 0)


def test_a_dataset_takes_the_options_later_too(client):
    rows = table()
    rows.loc[GAPS, "x"] = -99.99
    dataset = Sender(client, "csv").post("/datasets", rows).json()["id"]
    request = {"dataset_id": dataset, "formula": "y ~ x", "missing": [-99.99], "skip_rows": [0]}
    model = client.post("/fit", json=request).json()
    assert (model["n"], model["n_dropped"]) == (56, 3)


def test_read_as(client):
    text = "Läden\nday;shop;y\n;;(€)\n13.01.2024;Köln;1,5\n14.01.2024;München;2,5\n"
    text += "15.01.2024;Köln;4,25\nQuelle: die Kasse\n"
    files = {"data": text.encode("cp1252")}
    read_as = client.post("/fit", files=files, data={"formula": "y ~ day"}).json()["read_as"]
    assert [each["reason"] for each in read_as.pop("left_out")] == [
        "Above the header: 1 line.",
        "Units: 1 line.",
        "Below the table: 1 line.",
    ]
    assert read_as == {
        "format": "CSV",
        "encoding": "cp1252",
        "separator": ";",
        "sheet": None,
        "decimal": ",",
        "date_order": "dmy",
    }
