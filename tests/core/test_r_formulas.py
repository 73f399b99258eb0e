"""The formulas that R users type. r/formulas.R made the figures."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import plm
from plm.data.quadrature import Quadrature
from tests.core.support import InParts, column, refusal, rich, rows

pytestmark = pytest.mark.filterwarnings("ignore::plm.PlmWarning")

HERE = Path(__file__).parent / "r"
TIMED = pd.read_csv(HERE / "formulas.csv")
TIMED["t"] = pd.to_datetime(TIMED["t"]).dt.tz_convert("America/New_York")
FIGURES = json.loads((HERE / "formulas.json").read_text())
TABLE = rich(150)


def names(formula, table=TABLE, **options):
    return [each.name for each in plm.fit(table, formula, **options).coefficients]


def bare(name):
    """A coefficient's name, without what R spells differently."""
    return re.sub(r"""factor|degree|[][() '"=]""", "", name).lower()


@pytest.mark.parametrize("figures", FIGURES, ids=lambda figures: figures["formula"])
def test_fits_match_lm(figures):
    table = TIMED if "(t)" in figures["formula"] else TIMED.drop(columns="t")
    model = plm.fit(table, figures["formula"], cov="classical")
    ours = [bare(each.name) for each in model.coefficients]
    order = [ours.index(bare(name)) for name in figures["names"]]
    assert len(order) == len(ours)
    assert_allclose(column(model)[order], figures["estimates"], rtol=1e-7)
    assert_allclose(column(model, "std_error")[order], figures["errors"], rtol=1e-7)
    again = plm.Model.from_state(model.to_state())
    assert_allclose(again.predict(table.iloc[[0, 1, 3]]).predictions, figures["predictions"])
    one = {name: table[name][:1].tolist() for name in model.needs}
    assert_allclose(again.predict(one).predictions, figures["predictions"][:1])


@pytest.mark.parametrize("size", [1, 7, 149])
def test_parts_learn_what_the_whole_table_does(size):
    table = TABLE | {"far": 1e9 + np.exp(2 * TABLE["a"]), "few": np.arange(150) // 40}
    formula = "y ~ poly(far, 6) + poly(few, 3) + scale(x) + C(abs(firm - 20) > 5) + C(abs(grade))"
    whole, parted = plm.fit(table, formula), plm.fit(InParts(table, size), formula)
    assert_allclose(column(parted), column(whole), rtol=1e-4)
    assert_allclose(parted.predict(table).predictions, whole.predict(table).predictions, atol=1e-5)


def test_a_quadrature_keeps_the_moments():
    x = np.random.default_rng(0).lognormal(size=500)
    rule = Quadrature.of(x[:3], 5) + Quadrature.of(x[3:200], 5) + Quadrature.of(x[200:], 5)
    for power in range(10):
        assert rule.weights @ rule.points**power == pytest.approx((x**power).sum(), rel=1e-10)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ scale(x):a + I(scale(u) > 0) - 1", {}),
        ("y ~ poly(x, 3) + scale(u)", {"penalty": "ridge", "alpha": 0.5}),
        ("y ~ I(exp(scale(x))) + s(scale(z), k=6)", {}),
    ],
)
def test_a_fold_learns_nothing_from_its_held_out_rows(formula, options):
    table = rows(TABLE, np.argsort(TABLE["x"]))
    found = plm.compare(table, formula, candidates=[{}], folds=3, shuffle=False, **options)
    for number, error in enumerate(found.results[0].fold_mae):
        held = np.arange(150) // 50 == number
        model = plm.fit(rows(table, ~held), formula, **options)
        tolerance = 0.02 if model.smooths else 1e-8  # Folds share one grid.
        assert error == pytest.approx(model.predict(rows(table, held)).metrics.mae, rel=tolerance)


def test_the_dot_leaves_out_columns_with_another_role():
    table = {name: TABLE[name] for name in ("x", "y", "z", "w", "firm", "t", "u", "a")}
    options = {"weights": "w", "cluster": "firm", "time": "t", "offset": "u"}
    model = plm.fit(table, "y ~ . + s(z) - w", **options)
    assert model.document.formula == "y ~ x + a + s(z) + offset(u)"
    assert names("y ~ . - z - w - firm - t", InParts(table, 40)) == ["(Intercept)", "x", "u", "a"]
    assert "Did you mean 'firm'?" in refusal(plm.fit, table, "y ~ . - frim").message
    plan = plm.plan_comparison("y ~ . + s(z)", group="firm").for_columns(lambda: table)
    assert str(plan.candidates["linear"].formula) == "y ~ x + w + t + u + a + z"
    assert plm.compare(table, "y ~ .", folds=3).n == 150


def test_groups_and_instruments_take_the_new_terms():
    days = np.datetime64("2020-01-01") + (TABLE["t"] * 2).astype("m8[D]")
    table = {name: TABLE[name] for name in ("y", "x", "a", "u", "z")} | {"day": days}
    absorbed = plm.fit(table, "y ~ . - x - z + poly(x, 2) | month(day)")
    listed = plm.fit(table, "y ~ a + u + poly(x, 2) + factor(month(day))")
    assert_allclose(column(absorbed), column(listed)[1:5])
    assert_allclose(absorbed.predict(table).predictions, listed.predict(table).predictions)
    ours = plm.fit(table, "y ~ . - day | poly(x, 2) ~ poly(z, 3)")
    plain = plm.fit(table, "y ~ a + u | x + I(x^2) ~ z + I(z^2) + I(z^3)")
    again = plm.Model.from_state(ours.to_state())
    assert_allclose(again.predict(table).predictions, plain.predict(table).predictions)


def test_a_tested_label_follows_the_rules_of_labels():
    model = plm.fit(TABLE, 'y ~ I(kind == "q")', label_case="ignore")
    found = model.predict({"kind": [" Q", "p", "new", None]})
    base, step = column(model)
    assert_allclose(found.predictions, [base + step, base, base, np.nan])
    assert "Did you mean 'q'?" in refusal(plm.fit, TABLE, 'y ~ I(kind == "qq")').message


def test_a_comparison_is_a_binomial_response():
    table = TABLE | {"high": TABLE["y"] > 1}
    ours, plain = (plm.fit(table, f"{y} ~ x", family="binomial") for y in ("I(y > 1)", "high"))
    assert_allclose(column(ours), column(plain))
    assert names("y ~ I(high == TRUE)", table)[1] == "I(high==1)[true]"


def parts(times, later=None, **options):
    """The hour, weekday, month and year that a model reads from each time."""
    table = {"t": times, "y": np.arange(len(times)) % 3}
    found = []
    for part in ("hour", "weekday", "month", "year"):
        model = plm.fit(table, f"y ~ offset({part}(t))", **options)
        found.append(model.predict({"t": later or times}, terms=True).terms["(Offset)"])
    return np.array(found).T.tolist()


LOCAL = ["2023-12-31T23:59:59", "2024-03-31T03:00:00", "1969-07-01T00:00:00"]
WITH_OFFSETS = [
    time + offset for time, offset in zip(LOCAL, ["+01", "+02:00", "+0100"], strict=True)
]
IN_UTC = ["2023-12-31T22:59:59Z", "2024-03-31T01:00:00Z", "1969-06-30T23:00:00Z"]
CLOCKS = [[23, 7, 12, 2023], [3, 7, 3, 2024], [0, 2, 7, 1969]]


def test_date_parts_are_those_of_the_columns_own_clocks():
    berlin = pd.Series(pd.to_datetime(LOCAL)).dt.tz_localize("Europe/Berlin")
    fixed = pd.Series(pd.to_datetime([time + "-05:30" for time in LOCAL]))
    for times in (LOCAL, np.array(LOCAL, "M8[s]"), WITH_OFFSETS, berlin, fixed):
        assert parts(times) == CLOCKS
    assert parts(berlin, IN_UTC) == parts(berlin, LOCAL) == CLOCKS
    assert parts(IN_UTC, timezone="Europe/Berlin") == CLOCKS
    assert refusal(parts, WITH_OFFSETS, IN_UTC).code == "ambiguous_time"


def test_date_parts_make_cycles_categories_and_drift():
    hours = np.arange(24 * 21)
    t = np.datetime64("2024-01-01T00") + hours.astype("m8[h]")
    y = np.sin(hours * np.pi / 12) + (hours // 24 % 7 > 4) + (hours >= 240)
    table = {"t": t, "y": y + np.random.default_rng(0).normal(0, 0.05, len(t))}
    formula = 'y ~ s(hour(t), period=24) + C(weekday(t), ref=6) + I("2024-01-11" <= t)'
    model = plm.fit(table, formula)
    assert_allclose(model.predict(table).predictions, y, atol=0.05)
    assert model.document.reference_levels["weekday(t)"] == "6"
    assert plm.diagnose(model, rows(table, hours > 400)).drift.columns["t"].distance > 0.5
    by_day = plm.fit(rows(table, hours < 72), "y ~ factor(weekday(t))")
    (skipped,) = by_day.predict({"t": ["2024-01-02", "2024-01-06"]}).skipped
    assert (skipped.row, "2024-01-06" in skipped.reason) == (1, True)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x^2", "I(a^2)"),
        ("y ~ (x)^2", "I(a^2)"),
        ("y ~ x + (1 + x | firm)", "re(g, by=x)"),
        ("y ~ (x - a)", "I(a - b)"),
        ("y ~ (x + a)^0.5", "whole number"),
        ("y ~ poly(x, 21)", "1 to 20"),
        ("y ~ poly(grade, 3)", "at least 4 different values"),
        ("y ~ scale(x - x)", "at least 2 different values"),
        ("y ~ s(poly(x, 2))", "makes a term"),
        ("y ~ hour(x)", "must hold dates"),
        ('y ~ I(kind > "p")', "no order"),
        ("y ~ I(log(a) > 0)", "not a finite number"),
        ("y ~ log(.)", "A column or"),
        ("y ~ (" + "+".join(f"x{i}" for i in range(200)) + ")^2", "5,000"),
        ("y ~ " + ":".join(f"poly(x{i}, 20)" for i in range(19)), "5,000"),
        ("y ~ poly(a, 20):poly(" + "+".join(["x"] * 1000) + ", 20)", "500,000"),
    ],
    ids=lambda text: text[:25],
)
def test_what_cannot_be_meant_is_refused(formula, words):
    assert words in refusal(plm.fit, TABLE, formula).message


@pytest.mark.parametrize("constants", [{}, {"scale(x)": [0.5]}, {"scale(x)": [0.5, 0.0]}])
def test_damaged_constants_are_refused(constants):
    state = plm.fit(TABLE, "y ~ scale(x)").to_state()
    state["fitted"]["schema"]["constants"] = constants
    assert refusal(plm.Model.from_state, state).code == "invalid_model"


def test_random_formulas_read_back_from_their_own_text():
    rng, fitted = random.Random(0), 0
    table = {name: TABLE[name] for name in ("y", "x", "a", "kind")} | {"TRUE": TABLE["u"]}
    inner = ["x", "a", "-x", "1", "TRUE", "`TRUE`", "scale(a)", "(x>0.5)", "!a<0", "abs(a)"]
    inner += ["kind=='p'", "a%in%c(-1,2)"]
    signs = ["+", "*", "^", ">", "==", "&", "|"]
    outer = ["I({})", "poly({}, 2)", "scale({})", "factor({})", "(. + I({}))^2", "kind:I({})"]
    for _ in range(250):
        text = "".join(rng.choice(signs) + rng.choice(inner) for _ in range(rng.randint(1, 3)))
        try:
            model = plm.fit(table, "y ~ " + rng.choice(outer).format(text.lstrip("+*^>=&|")))
        except plm.PlmError:
            continue
        fitted += 1
        again = plm.Model.from_state(model.to_state())
        assert again.spec.formula == model.spec.formula
        assert_allclose(again.predict(table).predictions, model.predict(table).predictions)
    assert fitted > 50
