"""Missing values, labels, declared types and zones, in the tables that `plm.fit` takes."""

import datetime as dt
import json
import re
import time
from importlib import import_module
from pkgutil import iter_modules

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import plm
from app import tables
from plm import limits
from plm.errors import PlmError
from plm.storage.migrations import MIGRATIONS
from tests.servers import ROOT

X = np.random.default_rng(0).uniform(1, 9, 60).round(2)
Y = 2 * X + np.sin(np.arange(60)) / 10
GRADES = ["low", "mid", "high"]
LABELS = [GRADES[index] for index in np.digitize(Y + np.tile([-6, 0, 6], 20), [8, 13])]
HOURS = pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Berlin")


def refusal(data, formula="y ~ x", **options):
    with pytest.raises(PlmError) as caught:
        plm.fit({"y": Y} | data, formula, **options)
    return caught.value


def with_cells(*cells):
    return {"x": [*cells, *X[len(cells) :].tolist()]}


@pytest.mark.parametrize(
    "cells",
    [(-99.99,) * 2, (999,) * 2, (98, 98, 99, 99), (-9,) * 3, (-200,) * 2, (-9999,), (1e30,) * 2],
)
def test_a_code_is_in_doubt_until_missing_is_given(cells):
    assert refusal(with_cells(*cells)).code == "ambiguous_missing"
    data = with_cells(*cells) | {"y": Y}
    assert plm.fit(data, "y ~ x", missing=cells).document.n == 60 - len(cells)
    assert plm.fit(data, "y ~ x", missing="NA").document.n == 60


@pytest.mark.parametrize(
    "cells", [(250.37,) * 2, (1000,) * 3, (0,) * 9, (99,), (-1,) * 4, (9.99,) * 3]
)
def test_an_outlier_is_not(cells):
    assert plm.fit(with_cells(*cells) | {"y": Y}, "y ~ x").document.n == 60


@pytest.mark.parametrize("x", [[666] * 10 + [300, 330] * 25, [94, 95, 96, 97, 98, 99] * 10])
def test_real_values_that_are_spelt_like_codes(x):
    assert plm.fit({"x": x, "y": Y}, "y ~ x").document.n == 60


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ s(x)", "y ~ I(x^2)"])
def test_later_codes_are_judged_by_the_training_rows_alone(formula):
    wide = plm.fit({"x": [999, 999, *(100 * X[2:])], "y": Y}, formula)
    narrow = plm.Model.from_state(plm.fit({"x": X, "y": Y}, formula).to_state())
    for others in ([], X.tolist(), [-500.5, 2000.5, *X]):
        real = {"x": [999, 999, *others], "y": np.cos(np.arange(2 + len(others)))}
        assert not wide.predict(real).skipped
        assert plm.diagnose(wide, {"x": real["x"] * 9, "y": np.tile(real["y"], 9)}).drift.n
        single = np.float32([-99.99, *others])
        for cells in ([999, 999, *others], [-9999, *others], single):
            with pytest.raises(PlmError, match="that the model was fitted to"):
                narrow.predict({"x": cells})
    assert len(narrow.predict({"x": [-9999]}, missing="NA").predictions) == 1
    with pytest.raises(PlmError, match="`missing`"):
        plm.diagnose(narrow, {"x": X, "y": [-999, *Y[1:]]})
    assert narrow.predict({"x": X, "y": [-999, *Y[1:]]}).metrics is None


def test_days_that_run_on_past_the_training_range_are_real():
    model = plm.fit({"x": np.arange(60) // 3, "y": Y}, "y ~ x")
    assert not model.predict({"x": np.repeat(np.arange(20, 120), 3)}).skipped


def test_a_response_of_labels_points_to_the_family():
    assert "`family` to `multinomial`" in refusal({"x": X, "y": LABELS}).message
    assert "`family` to `binomial`" in refusal({"x": X, "y": ["no", "yes"] * 30}).message


@pytest.mark.parametrize("kind", [pa.Table, pa.RecordBatch])
def test_an_arrow_table_is_read_as_its_frame_is(kind):
    grade = pd.Categorical([None, *LABELS[1:]], GRADES, ordered=True)
    count = pd.array([1, None, *np.arange(58) % 7], "Int64")
    columns = {"x": X, "grade": grade, "t": HOURS, "count": count, "on": X > 5, "y": Y}
    frame, formula = pd.DataFrame(columns), "y ~ s(x) + grade + t + count + on"
    table = kind.from_pandas(frame)
    model, expected = plm.fit(table, formula), plm.fit(frame, formula)
    assert model.document.coefficients == expected.document.coefficients
    assert model.fitted.schema == expected.fitted.schema
    assert model.predict(table).metrics == expected.predict(frame).metrics
    assert plm.diagnose(model, table).metrics == plm.diagnose(expected, frame).metrics
    with pytest.raises(PlmError, match="Did you mean 'grade'"):
        plm.fit(table, "y ~ grades")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_missing_in_a_frame_is_remembered(frame):
    x = np.float32(np.where(np.arange(60) < 3, -99.99, X))
    data = frame({"x": x, "g": ["?", "a", "NA"] * 20, "y": Y})
    model = plm.Model.from_state(plm.fit(data, "y ~ x + g", missing=[-99.99, "?"]).to_state())
    assert model.document.n == 38
    assert [each.row for each in model.predict(data).skipped][:5] == [0, 1, 2, 3, 6]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": X, "grade": pd.Categorical(LABELS, GRADES, ordered=True)}),
        pl.DataFrame({"x": X, "grade": pl.Series(LABELS, dtype=pl.Enum(GRADES))}),
    ],
)
def test_an_ordered_category_in_a_frame(frame):
    assert plm.fit(frame, "grade ~ x", family="ordinal").document.levels == GRADES
    assert plm.fit(frame, "x ~ grade").document.reference_levels == {"grade": "low"}


@pytest.mark.parametrize(
    ("column", "name"),
    [
        (pd.Series(pd.Categorical([1, 2, 3] * 20)), "g[3]"),
        (pd.Series(pd.Categorical(np.float32([0.1, 0.2, 0.3] * 20))), "g[0.3]"),
        (pl.Series(["1", "2", "3"] * 20, dtype=pl.Categorical), "g[3]"),
        (pd.Series(["EU", "NA", None, np.nan, pd.NA] * 12, dtype=object), "g[NA]"),
    ],
)
def test_categories_in_a_frame(column, name):
    assert plm.fit({"g": column, "y": Y}, "y ~ g").coefficients[-1].name == name


@pytest.mark.parametrize("kind", [list, pl.Series, lambda cells: pd.Series(cells, dtype="Int64")])
def test_long_ids_with_gaps_keep_their_digits(kind):
    model = plm.fit({"g": kind([10**17, 10**17 + 1, None] * 20), "y": Y}, "y ~ C(g)")
    assert model.coefficients[-1].name == f"g[{10**17 + 1}]"


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (pd.Series(HOURS), {}),
        (pl.Series(HOURS.to_pydatetime().tolist()), {}),
        (HOURS.tz_localize(None), {"timezone": "Europe/Berlin"}),
    ],
)
def test_a_zone_holds_across_a_change_of_the_clocks(times, options):
    model = plm.fit({"t": times, "y": np.arange(60) + Y / 1e6}, "y ~ s(t)", **options)
    later = ["2024-03-30 12:00", "2024-03-31 12:00", "2024-03-31T10:00Z"]
    assert model.predict({"t": later}).predictions == pytest.approx([12, 35, 35], abs=0.01)
    grid = model.curve()
    assert grid.z[0] == "2024-03-29T23:00:00Z"
    assert model.curve(at=["2024-03-30 00:00"]).z == ["2024-03-29T23:00:00.000Z"]


def test_times_with_and_without_a_zone_need_timezone():
    bare = [dt.datetime(2024, 1, 1) + dt.timedelta(hours=hour) for hour in range(60)]
    assert refusal({"x": [*bare[:-1], "2024-01-03T11:00+01:00"]}).code == "ambiguous_time"
    with pytest.raises(PlmError, match="`timezone`"):
        plm.fit({"x": bare, "y": Y}, "y ~ x").predict({"x": ["2024-01-01T12:00+01:00"]})
    assert "Did you mean 'Europe/Berlin'" in refusal({"x": bare}, timezone="Europe/Berln").message


@pytest.mark.parametrize(
    "cells",
    [["?", "?", "?", "0", "1"] * 12, [f"{x} kg" for x in X], ["n.d."] * 40 + [1, 2, 3, 4] * 5],
)
def test_no_level_for_each_number(cells):
    assert refusal({"x": cells}).code == "ambiguous_missing"


def test_a_spreadsheets_serial_numbers_in_a_column_of_dates():
    days = np.arange(60)
    model = plm.fit({"date": 45_292 + days, "y": days + Y / 1e6}, "y ~ date")
    for cells in (["2024-01-11"], [45_302]):
        assert model.predict({"date": cells}).predictions == pytest.approx([10], abs=0.01)
    assert plm.fit({"cost_to_date": 45_292 + days, "y": Y}, "y ~ cost_to_date").needs == {
        "cost_to_date": "number"
    }


def test_skip_rows_in_a_frame():
    frame = pd.DataFrame({"x": [*X, X.sum()], "y": [*Y, Y.sum()]})
    assert plm.fit(frame, "y ~ x", skip_rows=["totals"]).document.n == 60
    assert plm.fit(frame, "y ~ x", skip_rows=[0, 60]).document.n == 59
    assert refusal({"x": X}, skip_rows=60).code == "invalid_option"


@pytest.mark.parametrize("kind", [list, lambda days: np.array(days, "M8[s]")])
def test_a_date_that_stands_for_none(kind):
    data = {"x": kind(["9999-12-31"] * 2 + [f"{each:%Y-%m-%d %H:%M}" for each in HOURS[2:]])}
    assert "'9999-12-31'" in refusal(data).message
    assert plm.fit(data | {"y": Y}, "y ~ x", missing="9999-12-31").document.n == 58


def test_a_new_label_in_another_case_names_the_option():
    model = plm.fit({"g": LABELS, "y": Y}, "y ~ g")
    assert "`label_case=ignore`" in model.predict({"g": ["LOW"]}).skipped[0].reason
    answers = model.predict({"g": ["LOW", "low", "low"]}, label_case="ignore", skip_rows=2)
    assert answers.predictions[0] == answers.predictions[1]
    assert answers.skipped[0].reason == "In `skip_rows`."


def test_a_model_of_format_1_reads_rows_as_it_did():
    g = [str(float(np.float32(0.1))), "1e+17", "a", "A"] * 15
    hours = HOURS.tz_convert(None)
    model = plm.fit({"g": g, "t": hours, "x": X, "y": Y}, "y ~ C(g) + t + x", label_case="keep")
    old = json.loads((ROOT / "tests/service/format_1/export.json").read_text("utf-8"))["state"]
    state = model.to_state()
    state["fitted"]["schema"]["conventions"] = MIGRATIONS[1](old)["fitted"]["schema"]["conventions"]
    predict = plm.Model.from_state(state).predict
    row = {"t": ["2024-03-30 11:00"], "x": [-99.99]}
    for cell, level in ((np.float32([0.1]), g[0]), ([10**17 + 1], g[1]), (["A"], "A")):
        expected = model.predict(row | {"g": [level]}, missing="NA").predictions
        zoned = row | {"g": cell, "t": ["2024-03-30T12:00+01:00"]}
        assert predict(zoned).predictions == pytest.approx(expected)
    assert not predict({"g": g, "t": hours} | with_cells(-99.99, -99.99)).skipped
    assert predict(row | {"g": ["NA"]}).skipped[0].reason == "'g' is missing."


def test_commas_in_missing():
    data = with_cells(-98, -99, 99) | {"y": Y}
    assert plm.fit(data, "y ~ x", missing="-98,-99").document.n == 58
    assert plm.fit(with_cells(-99.99, 99) | {"y": Y}, "y ~ x", missing="-99,99").document.n == 59
    assert refusal(data, missing="98,99").code == "invalid_option"


def test_a_long_cell_is_refused():
    error = refusal(with_cells(1.5, "1" * (limits.CELL_LENGTH + 1)))
    assert (error.code, error.message[:18]) == ("cell_too_long", "Column 'x', row 1:")


def test_no_pattern_backtracks():
    """Time in the square of the length would be minutes here."""
    names = [f"app.tables.{module.name}" for module in iter_modules(tables.__path__)]
    modules = map(import_module, [*names, "plm.columns", "plm.data.doubts", "plm.data.schema"])
    patterns = {
        each for module in modules for each in vars(module).values() if isinstance(each, re.Pattern)
    }
    assert len(patterns) > 20
    start = time.process_time()
    for pattern in patterns:
        for piece in ("1", "0", " ", "1,", "1.", "a", "1:11 ", ' t="s"', "<a", "9"):
            text = piece * 20_000 + "\0!"
            if isinstance(pattern.pattern, bytes):
                pattern.findall(text.encode())
            else:
                pattern.fullmatch(text)
    assert time.process_time() - start < 3
