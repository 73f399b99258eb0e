"""Absorbed and random effects beside curves, and with the rest of the library."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from plm import limits
from plm.cross_products import levels
from tests.core.support import METHODS, InParts, codes, column, numbers_in, refusal, rows
from tests.panels.tables import panel

TABLE = panel()
FIXED = "x + s(z, k=5, sigma=0.2)"


def slope(model):
    return next(each for each in model.coefficients if each.name == "x")


@pytest.mark.parametrize(
    ("response", "family"),
    [("y", "gaussian"), ("count", "poisson"), ("cost", "gamma"), ("count", "negbin")],
)
def test_absorbing_equals_dummies(response, family):
    options = {"family": family, "method": "select", "cov": "hc1", "weights": "w"}
    absorbed = plm.fit(TABLE, f"{response} ~ {FIXED} | firm + year", **options)
    dummies = plm.fit(TABLE, f"{response} ~ {FIXED} + C(firm) + C(year)", **options)
    assert absorbed.document.df_residual == pytest.approx(dummies.document.df_residual)
    assert numbers_in(slope(absorbed)) == pytest.approx(numbers_in(slope(dummies)), rel=1e-5)
    assert_allclose(absorbed.curve().upper, dummies.curve().upper, atol=1e-5)
    assert_allclose(*(m.predict(TABLE).predictions for m in (absorbed, dummies)), rtol=1e-5)
    assert absorbed.metrics.aic == pytest.approx(dummies.metrics.aic)


@METHODS
def test_the_search_sees_the_absorbed_model(method):
    """Between firms z has another curve, which only their effects can take away."""
    means = np.bincount(TABLE["firm"], TABLE["z"]) / np.bincount(TABLE["firm"])
    table = TABLE | {"y": TABLE["y"] + 1e3 * np.cos(40 * means)[TABLE["firm"]]}
    plain, shifted = (
        plm.fit(t, "y ~ x + s(z) | firm + year", method=method) for t in (TABLE, table)
    )
    assert_allclose(shifted.curve().g, plain.curve().g, atol=1e-4)
    assert np.std(plain.curve().g - np.sin(6 * np.array(plain.curve().z))) < 0.12


def test_sparse_sums_and_conjugate_gradients_give_the_same_fit(monkeypatch):
    formula = "y ~ x + kind + s(z, k=5) | firm + year + state:shift"
    direct = plm.fit(TABLE, formula)
    monkeypatch.setattr(limits, "CROSSED_LEVELS", 0)
    monkeypatch.setattr(levels, "_MOST_DENSE", 0)
    iterated = plm.fit(TABLE, formula)
    assert_allclose(numbers_in(iterated.coefficients), numbers_in(direct.coefficients), atol=1e-6)
    assert_allclose(*(m.predict(TABLE).predictions for m in (iterated, direct)), atol=1e-6)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + s(z) | firm + year", {"cluster": ["state", "year"]}),
        ("count ~ x + s(z) | firm", {"family": "poisson"}),
        ("y ~ x + s(z) + re(firm) + re(firm, by=x) + re(year)", {}),
        ("y ~ x + s(z) | firm | d ~ i", {"cov": "hac", "time": "year"}),
        ("y ~ x + re(firm)", {"cov": "conley", "coordinates": ["lat", "lon"], "cutoff": 100}),
    ],
)
def test_parts_order_and_export_change_nothing(formula, options):
    table = rows(TABLE, np.r_[0, 8 : len(TABLE["y"])])  # The first firm is left with one row.
    whole = plm.fit(table, formula, **options)
    shuffled = rows(table, np.random.default_rng(0).permutation(len(table["y"])))
    parts = plm.fit(InParts(shuffled, 130), formula, **options)
    assert_allclose(numbers_in(parts.coefficients), numbers_in(whole.coefficients), atol=1e-5)
    again = plm.Model.from_state(
        json.loads(json.dumps(whole.to_state(), default=np.ndarray.tolist))
    )
    assert again.document == whole.document
    assert_allclose(*(model.predict(table, "prediction").upper for model in (again, whole)))


def test_options_say_the_same_as_the_formula():
    named = plm.specify(
        y="y", x=["x", "d"], z="z", absorb=["f", "t"], endogenous="d", instruments="i"
    )
    assert named.formula == plm.specify("y ~ x + s(z) | f + t | d ~ i").formula
    assert not named.settings


def test_an_unseen_level_is_skipped_with_its_reason():
    model = plm.fit(rows(TABLE, np.r_[0, 8:320]), "y ~ x | firm")
    assert (model.document.n_dropped, codes(model.document.warnings)) == (1, ["singletons_dropped"])
    found = model.predict({"x": [0, 0, 0], "firm": [1, 0, 99]}, terms=True)
    assert [each.row for each in found.skipped] == [1, 2]
    assert all("'firm'" in each.reason for each in found.skipped)
    assert sum(term[0] for term in found.terms.values()) == pytest.approx(found.predictions[0])


def test_a_dropped_level_is_skipped_beside_a_known_one_of_another_factor():
    model = plm.fit(rows(TABLE, np.r_[0, 8:320]), "y ~ x | firm + year")
    found = model.predict({"x": [0, 0], "firm": [1, 0], "year": TABLE["year"][8:10]})
    assert [each.row for each in found.skipped] == [1]
    assert np.isnan(found.predictions).tolist() == [False, True]


@pytest.mark.parametrize("formula", ["y ~ x + s(z) | firm", "y ~ x + re(firm) + re(firm, by=x)"])
def test_one_row_is_predicted_as_in_a_table(formula):
    model, row = plm.fit(TABLE, formula), {"x": [0.5], "z": [0.5], "firm": ["3"]}
    twice = {name: values * 2 for name, values in row.items()}
    assert model.predict(row).predictions[0] == pytest.approx(model.predict(twice).predictions[0])


def test_an_unseen_group_gets_the_population_and_a_wider_interval():
    model = plm.fit(TABLE, "y ~ x + re(firm)", cov="classical")
    found = model.predict({"x": [0, 0, 0], "firm": [3, "new", None]}, "confidence")
    intercept, (effect,) = model.coefficients[0], model.document.random_effects
    assert [each.row for each in found.skipped] == [2]
    assert found.predictions[1] == pytest.approx(intercept.estimate)
    errors = (found.upper - found.predictions) / 1.967
    assert errors[1] == pytest.approx(np.hypot(effect.sd, intercept.std_error), rel=0.01)
    assert errors[0] < errors[1] / 2


def test_groups_that_do_not_differ_have_no_variance():
    y = TABLE["y"] - (np.bincount(TABLE["firm"], TABLE["y"]) / 8)[TABLE["firm"]]
    mixed, plain = (
        plm.fit(TABLE | {"y": y}, f, cov="classical") for f in ("y ~ re(firm)", "y ~ 1")
    )
    assert mixed.document.random_effects[0].sd < 1e-5
    assert_allclose(column(mixed, "std_error"), column(plain, "std_error"), rtol=1e-6)


def test_clustered_errors_of_a_mixed_model_are_those_of_generalised_least_squares():
    model = plm.fit(TABLE, "y ~ x + re(firm)", cov="cluster", cluster="state")
    ratio = (model.document.random_effects[0].sd / model.metrics.sigma) ** 2
    design, n = np.column_stack([np.ones(320), TABLE["x"]]), 320
    solved = np.linalg.solve(np.eye(n) + ratio * np.equal.outer(*[TABLE["firm"]] * 2), design)
    scores = solved * (TABLE["y"] - design @ column(model))[:, None]
    moves = scores.reshape(10, 32, 2).sum(axis=1) @ np.linalg.inv(design.T @ solved)
    expected = np.sqrt((moves**2).sum(axis=0) * 10 / 9 * (n - 1) / (n - 2))
    assert_allclose(column(model, "std_error"), expected, rtol=1e-5)


def test_the_default_errors_are_clustered_by_the_units():
    default, stated = (
        plm.fit(TABLE, "y ~ x | year + firm", **o) for o in ({}, {"cluster": "firm"})
    )
    assert default.coefficients == stated.coefficients
    assert (default.document.noise.cov, default.document.noise.along) == ("cluster", "firm")


def test_the_units_are_told_from_the_periods_by_the_residuals():
    table = panel(12, 60)
    table["x"], noise = np.random.default_rng(0).normal(size=(2, 12, 60)).cumsum(2).reshape(2, -1)
    model = plm.fit(table | {"y": noise}, "y ~ x | year + firm")
    assert (model.document.noise.along, model.document.noise.clusters) == ("firm", 12)


def test_an_event_study_loses_only_its_absorbed_columns():
    model = plm.fit(TABLE, "y ~ C(year, ref=2) * treated | firm + year")
    assert [each.name for each in model.coefficients] == [
        f"year[{year}]:treated" for year in range(8) if year != 2
    ]
    assert "absorbed_columns" in codes(model.document.warnings)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x + treated | firm", {}, "'treated' is absorbed"),
        ("y ~ x + C(state) | firm", {}, "'state' is absorbed"),
        ("y ~ x + s(lat) | firm", {}, "'s(lat)' is absorbed"),
        ("y ~ I(year + lat) | firm + year", {}, "'I(year+lat)' is absorbed"),
        ("y ~ x + re(state) | firm", {}, "'re(state)' is absorbed"),
        ("y ~ x | firm:year", {}, "every row exactly"),
        ("y ~ x + re(firm:year)", {}, "one row in each group"),
        ("y ~ x + re(firm) | firm", {}, "same groups"),
        ("y ~ x - 1 | firm", {}, "hold the intercept"),
        ("y ~ x | firm", {"penalty": "lasso"}, "`penalty=lasso` does not work with absorbed"),
        ("y ~ x | firm", {"solver": "gd"}, "`solver=gd`"),
        ("y ~ s(z) | firm", {"method": "paper"}, "`method=paper`"),
        ("y ~ s(z) + re(firm)", {"criterion": "cv"}, "`criterion=cv` does not work with random"),
        ("kind ~ x + re(firm)", {"family": "multinomial"}, "`family=multinomial`"),
        ("y ~ x | firm + year", {"cov": "hc3"}, "`cov=hc3`"),
        ("y ~ x | firm", {"absorb": "year"}, "not both"),
        ("y ~ x | firm | year", {}, "in this order"),
        ("y ~ x", {"cov": "conley", "cutoff": 5}, "needs `coordinates`"),
        ("y ~ x", {"cutoff": 5}, "needs `cov=conley`"),
        ("y ~ x", {"cov": "conley", "cutoff": 1e4, "coordinates": ["lat", "lon"]}, "All places"),
        ("y ~ x", {"cluster": ["firm", "firm"]}, "twice"),
    ],
)
def test_refusals(formula, options, words):
    assert words in refusal(plm.fit, TABLE, formula, **options).message


def test_more_levels_than_a_category_may_have():
    rng = np.random.default_rng(0)
    unit, x = np.arange(15_000) // 3, rng.normal(size=15_000)
    table = {"unit": unit, "x": x, "y": x + rng.normal(size=5_000)[unit] + rng.normal(size=15_000)}
    assert plm.fit(table, "y ~ x | unit").document.absorbed[0].levels == 5_000
    assert plm.fit(table, "y ~ x + re(unit)").document.random_effects[0].sd == pytest.approx(
        1, 0.05
    )
    assert refusal(plm.fit, table, "y ~ x:C(unit) | unit").code == "too_many_levels"


def test_comparison_and_diagnostics():
    candidates = [{"name": f, "formula": f"y ~ x + s(z) {f}"} for f in ("", "+ re(firm)", "| firm")]
    plain, *grouped = plm.compare(TABLE, "y ~ x", candidates=candidates, folds=3).results
    assert max(each.mae for each in grouped) < 0.8 * plain.mae
    model, report = plm.fit_and_diagnose(TABLE, "y ~ x + s(z) | firm + year")
    assert report.smooths[0].linearity.p_value < 1e-6
    assert not report.findings
    others = TABLE | {"firm": TABLE["firm"] + 20}
    assert plm.diagnose(model, others).n == 160
    assert plm.diagnose(plm.fit(TABLE, "y ~ x + re(firm)"), others).n == 320


@pytest.mark.parametrize(
    "damage",
    [
        lambda fitted: fitted["predictor"].update(groups=[]),
        lambda fitted: fitted["predictor"]["groups"][0]["values"].update(shape=[1], values=[0]),
        lambda fitted: fitted["coding"]["absorbed"][0]["flags"].update(shape=[1], values=[1]),
        lambda fitted: fitted["uncertainty"].update(groups=None),
        lambda fitted: fitted["schema"].update(open_ended=["category:firm"]),
    ],
)
def test_damaged_effects_are_refused(damage):
    state = plm.fit(TABLE, "y ~ x | firm").to_state()
    damage(state["fitted"])
    assert refusal(plm.Model.from_state, state).code == "invalid_model"
