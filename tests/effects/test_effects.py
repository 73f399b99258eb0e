"""Effects beside differences of predictions, and their errors beside a numerical delta method."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import InParts, codes, refusal, rich, rows
from tests.core.test_state import RELEASED

pytestmark = pytest.mark.filterwarnings("ignore::plm.PlmWarning")

TABLE = rich(300)
FEW = rows(TABLE, slice(60))
FITS = [
    ("y ~ I(exp(-x) / (1 + z)^2):kind + sqrt(x):a + I(2^x) + abs(x - 0.5) + log10(x)", {}),
    ("y ~ s(I(x^2), by=kind, k=4) + s(z, by=x, k=3) + s(log1p(u * x), k=3)", {}),
    ('y ~ poly(x, 3):I(kind == "p") + scale(log(x)):a + I((x > 0.5) * x) + I(x > 0.4)', {}),
    ("y ~ s(x, k=3) + s(z, k=3) + s(x, z, k=6)", {}),
    ("y ~ s(x, z, period=[1, null])", {}),
    ('y ~ s(x, monotone="increasing") + s(z, period=1)', {}),
    ("count ~ x:a:kind + s(x, k=3) + offset(log(1 + x))", {"family": "tweedie", "power": 1.5}),
    ("y ~ x * a", {"family": "student"}),
    ("y ~ x * a", {"family": "quantile", "quantile": 0.8}),
    ("grade ~ s(x, k=3) + x:a", {"family": "ordinal"}),
    ("kind ~ s(x, k=3) + x:a", {"family": "multinomial"}),
    ("kind ~ x + a", {"family": "lda"}),
    ("y ~ x * a + z", {"penalty": "ridge", "alpha": 0.1}),
    ("count ~ s(z, k=3) + x + re(firm, by=x)", {"family": "poisson"}),
]


def mean(model, table, **changed):
    found = model.predict(table | changed)
    if not found.probabilities:
        return found.predictions.mean(keepdims=True)
    shares = np.mean([*found.probabilities.values()], axis=1)
    return shares[len(shares) == 2 :]


def by_hand(model, table, name="x", values=(0.3, 0.6)):
    """The average slope and a contrast, from predictions alone."""
    x = np.array(table[name], dtype=float)
    slope = (mean(model, table, **{name: x + 1e-6}) - mean(model, table, **{name: x - 1e-6})) / 2e-6
    start, end = (mean(model, table, **{name: np.full(len(x), value)}) for value in values)
    return np.r_[slope, end - start]


def figures(effects, field="estimate"):
    return np.array([getattr(each, field) for each in effects], dtype=float)


def moved(model, step):
    predictor = model.fitted.predictor
    fitted = replace(model.fitted, predictor=replace(predictor, theta=predictor.theta + step))
    return plm.Model(model.spec, fitted, lambda: model.document)


def within(model, table):
    """Rows that stay clear of the ends, where differences of predictions meet a corner."""
    keep = (np.abs(table["x"] - 0.5) < 0.4) & (np.abs(table["z"] - 0.5) < 0.4)
    keep[model.predict(table).extrapolated] = False
    return rows(table, keep)


@pytest.mark.parametrize(("formula", "options"), FITS)
def test_effects_are_averaged_differences_of_predictions(formula, options):
    model = plm.fit(TABLE, formula, **options)
    table, known = within(model, FEW), model.fitted.uncertainty
    found = [*model.effects(table, "x"), *model.effects(table, "x", [0.3, 0.6])]
    assert_allclose(figures(found), by_hand(model, table), atol=1e-6)
    if "penalty" in options or not known:
        assert {each.std_error for each in found} == {None}
    elif not known.groups:
        steps = known.root.T * 0.01
        along = [by_hand(moved(model, s), table) - by_hand(moved(model, -s), table) for s in steps]
        unsearched = tuple(tuple(0 * each for each in own) for own in known.allowances)
        fitted = replace(model.fitted, uncertainty=replace(known, allowances=unsearched))
        bare = plm.Model(model.spec, fitted, lambda: model.document)
        plain = [*bare.effects(table, "x"), *bare.effects(table, "x", [0.3, 0.6])]
        assert_allclose(figures(plain, "std_error"), np.linalg.norm(along, axis=0) / 0.02, 1e-3)


@pytest.mark.parametrize("at", [0.4, 1.5])
@pytest.mark.parametrize("extrapolation", ["hold", "linear"])
def test_one_rows_slope_has_the_band_of_the_curves_derivative(at, extrapolation):
    model = plm.fit(TABLE, "y ~ x + s(z)", extrapolation=extrapolation)
    (found,), curve = model.effects({"x": [0], "z": [at]}, "z"), model.curve(at=[at])
    expected = [*curve.derivative, *curve.derivative_lower, *curve.derivative_upper]
    assert_allclose([found.estimate, found.ci_low, found.ci_high], expected, atol=1e-4)


def test_rows_at_the_end_of_a_curve_have_its_whole_slope():
    table = TABLE | {"z": TABLE["z"].round(1)}
    model = plm.fit(table, "y ~ s(z)")
    found = model.effects({"z": [0, 1]}, "z", by="z")
    assert_allclose(figures(found), model.curve(at=[0, 1]).derivative, rtol=1e-4)


def test_a_contrast_past_the_range_is_flagged_and_less_sure():
    model = plm.fit(TABLE, "y ~ s(z)")
    near, far = (model.effects(FEW, "z", ends) for ends in ([0.01, 0.99], [-1, 2]))
    assert far[0].std_error > 10 * near[0].std_error
    assert (codes(near.warnings), codes(far.warnings)) == ([], ["extrapolated"])
    strict = plm.fit(TABLE, "y ~ s(z)", extrapolation="error")
    assert refusal(strict.effects, FEW, "z", [0.5, 2]).code == "extrapolation"


@pytest.mark.parametrize("options", [{}, {"cluster": "firm"}, {"time": "t"}])
def test_a_linear_terms_effect_is_its_coefficient(options):
    model = plm.fit(TABLE, 'y ~ x + C(kind, ref="q") + s(z)', **options)
    found = model.effects(TABLE, ["x", "kind"])
    assert [each.name for each in found] == ["x", "kind[p] - kind[q]", "kind[r] - kind[q]"]
    for field in ("estimate", "std_error", "p_value", "ci_low"):
        assert_allclose(figures(found, field), figures(model.coefficients[1:], field), 1e-8)


def test_each_quantile_level_has_its_effect():
    model = plm.fit(TABLE, "y ~ x", family="quantile", quantile=[0.2, 0.8])
    found = model.effects(TABLE, "x")
    assert [(each.name, each.outcome) for each in found] == [("0.2: x", "0.2"), ("0.8: x", "0.8")]
    assert_allclose(figures(found, "std_error"), figures(model.coefficients[1::2], "std_error"))


def test_parts_give_what_the_whole_does():
    table = TABLE | {"a": np.where(TABLE["t"] < 9, np.nan, TABLE["a"])}
    model = plm.fit(table, "count ~ x * kind + a + s(z) | firm", family="poisson")
    question = {"variable": ["kind", "z"], "by": ["grade", "event"], "weights": "w"}
    whole, parts = (model.effects(each, **question) for each in (table, InParts(table, 70)))
    assert [(each.name, each.n) for each in whole] == [(each.name, each.n) for each in parts]
    assert_allclose(figures(whole, "ci_low"), figures(parts, "ci_low"), 1e-7)
    assert whole.n_dropped == parts.n_dropped == len(model.predict(table).skipped) >= 9


def test_among_very_many_levels_an_average_keeps_its_error(monkeypatch):
    def errors():
        model = plm.fit(TABLE, "count ~ x + kind + s(z) | firm", family="poisson", cov="classical")
        return figures([*model.effects(TABLE, "x"), *model.coefficients], "std_error")

    exact = errors()
    monkeypatch.setattr("plm.inference.projection._MOST_LOADINGS", 0)
    assert_allclose(errors(), exact, 1e-5)


def test_an_effect_whose_main_term_is_absorbed_says_so():
    table = TABLE | {"treated": TABLE["firm"] % 2}
    model = plm.fit(table, "y ~ treated * event | firm")
    found = model.effects(table, "treated", by="event")
    assert_allclose(figures(found), [0, model.coefficients[-1].estimate], atol=1e-12)
    assert codes(found.warnings) == ["partly_absorbed"]
    assert model.effects(table, "event").warnings == []


def test_a_groups_own_slope_is_less_sure_than_the_average():
    slopes = np.random.default_rng(0).normal(size=40)[TABLE["firm"]]
    table = TABLE | {"y": TABLE["y"] + slopes * TABLE["a"]}
    model = plm.fit(table, "y ~ a + re(firm, by=a)", cov="classical")
    (overall,), each = model.effects(table, "a"), model.effects(table, "a", by="firm")
    assert overall.std_error == pytest.approx(model.coefficients[1].std_error)
    assert np.median(figures(each, "std_error")) > 1.3 * overall.std_error
    assert refusal(model.effects, table, "firm").code == "conflicting_options"


def test_a_level_with_no_clustered_error_has_none_in_its_contrast():
    model = plm.fit(TABLE, "y ~ x + C(firm)", cov="cluster", cluster="firm")
    assert model.effects(TABLE, "firm", [0, 1])[0].std_error is None
    assert model.effects(TABLE, "x")[0].std_error > 0


def test_a_combination_without_rows_is_left_out_and_named():
    table = rows(TABLE, (TABLE["kind"] != "r") | (TABLE["event"] == 1))
    found = plm.fit(table, "y ~ kind:C(event)").effects(table, "kind", ["p", "r"])
    assert found[0].n == table["event"].sum()
    assert codes(found.warnings) == ["unseen_combination"]


def test_steps_have_contrasts_but_no_slope():
    model = plm.fit(TABLE, 'y ~ I(x > 0.5) + I(kind == "q") + z + I(z > 0.5) + event')
    step, label = (model.coefficients[at].estimate for at in (1, 2))
    assert refusal(model.effects, TABLE, "x").code == "missing_option"
    assert model.effects(TABLE, "x", [0, 1])[0].estimate == pytest.approx(step)
    assert_allclose(figures(model.effects(TABLE, "kind")), [label, 0], atol=1e-12)
    assert codes(model.effects(TABLE, "z").warnings) == ["jumps_left_out"]


def test_a_column_of_0_and_1_gets_a_contrast_but_a_share_does_not():
    model = plm.fit(TABLE | {"x": TABLE["x"].round(1)}, "y ~ x + event")
    found = model.effects({"x": [1], "event": [1]}, ["x", "event"])
    assert [each.name for each in found] == ["x", "event[1] - event[0]"]


def test_dates_move_by_days():
    days = np.datetime64("2024-01-01") + TABLE["t"].astype(int)
    frame = pd.DataFrame({"y": TABLE["y"] + TABLE["t"] / 10, "day": days, "kind": TABLE["kind"]})
    model = plm.fit(frame, "y ~ day")
    slope = model.coefficients[1].estimate
    assert model.effects(frame, "day")[0].estimate == pytest.approx(slope)
    found = model.effects(frame, "day", [dt.date(2024, 2, 1), "2024-02-11"], "kind").to_frame()
    assert list(found["group[kind]"]) == ["p", "q", "r"]
    assert_allclose(found.estimate, 10 * slope)
    for ends in (np.sort(days)[:2], frame.day.nsmallest(2)):
        assert model.effects(frame, "day", ends)[0].estimate == pytest.approx(slope)


@pytest.mark.parametrize("stored", RELEASED["models"], ids=lambda each: each["state"]["formula"])
def test_models_of_format_1(stored):
    model = plm.Model.from_state(stored["state"])
    table = {name: np.array(values) for name, values in RELEASED["rows"].items()}
    name = next(name for name, need in model.needs.items() if need == "number")
    found = model.effects(table, name, [0.3, 0.6])
    assert_allclose(figures(found), by_hand(model, table, name)[len(found) :], atol=1e-9)
    assert np.isfinite(figures(model.effects(table, name))).all()
    if model.coefficients and model.coefficients[0].std_error:
        errors = figures(model.coefficients, "std_error")
        assert_allclose(np.sqrt(model.covariance().matrix.diagonal()), errors)


@pytest.mark.parametrize(
    ("question", "code"),
    [
        ({"variable": "y"}, "unknown_variable"),
        ({"variable": []}, "invalid_option"),
        ({"variable": "kind", "values": ["p", "s"]}, "unknown_level"),
        ({"variable": "x", "values": [1]}, "invalid_option"),
        ({"variable": "x", "values": [0, 1]}, "not_finite"),
        ({"variable": "x", "values": ["low", 1]}, "invalid_cell"),
        ({"variable": "x", "values": ["", 1]}, "too_few_rows"),
        ({"variable": ["x", "u"], "values": [1, 2]}, "conflicting_options"),
        ({"variable": "x", "by": "nothing"}, "unknown_column"),
        ({"variable": "x", "by": ["t", "z"]}, "too_many_effects"),
        ({"variable": "x", "weights": "a"}, "negative_value"),
        ({"variable": "event", "level": 0.9}, "unknown_option"),
        ({"variable": "count"}, "not_finite"),
    ],
)
def test_refusals(question, code):
    model = plm.fit(TABLE, "y ~ log(x) + u + kind + event + sqrt(count)")
    assert refusal(model.effects, TABLE, **question).code == code


def test_the_effect_of_a_weak_curve_allows_for_its_estimated_smoothness():
    """Some draws shrink the wave nearly to a line, and their errors must not shrink with it."""
    rng, effects = np.random.default_rng(0), []
    z = np.linspace(0, 1, 600)
    chance = 1 / (1 + np.exp(-np.sin(2 * np.pi * z)))
    for _ in range(150):
        table = {"y": rng.binomial(1, chance), "z": z}
        effects += plm.fit(table, "y ~ s(z)", family="binomial", method="reml").effects(table, "z")
    error = np.sqrt(np.mean(figures(effects) ** 2))  # The true effect is 0.
    assert figures(effects, "std_error").mean() == pytest.approx(error, rel=0.1)
