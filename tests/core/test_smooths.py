"""Curves and surfaces recover a known truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import METHODS, base, codes, column, refusal, rich

RNG = np.random.default_rng(0)
N = 3000
X, Z, U = RNG.random((3, N))
NOISE = RNG.normal(0, 0.3, N)
KIND = RNG.choice(["a", "b"], N)


def recovered(formula, truth, method, **options):
    table = {"x": X, "z": Z, "u": U, "kind": KIND, "y": truth + NOISE}
    model = plm.fit(table, formula, method=method, **options)
    assert np.abs(model.predict(table).predictions - truth).mean() < 0.04
    return model


@METHODS
def test_each_of_several_smooths_gets_its_own_size(method):
    model = recovered("y ~ x + s(z) + s(u)", 2 * X + np.sin(25 * Z) + U, method)
    wiggly, straight = model.smooths
    assert wiggly.edf > 10 > 5 > straight.edf
    assert model.coefficients[1].ci_low < 2 < model.coefficients[1].ci_high


@METHODS
def test_a_surface_flags_rows_far_from_its_data(method):
    kept = (Z < 0.5) | (U < 0.5)
    truth = np.sin(4 * Z) * np.cos(4 * U)
    table = {"z": Z[kept], "u": U[kept], "y": (truth + NOISE)[kept]}
    model = plm.fit(table, "y ~ s(z, u)", method=method)
    assert np.abs(model.predict(table).predictions - truth[kept]).mean() < 0.04
    assert model.predict({"z": [0.2, 0.9], "u": [0.2, 0.9]}).extrapolated.tolist() == [1]
    assert np.shape(model.smooths[0].grid.z) == (900, 2)


@METHODS
def test_three_variables(method):
    recovered("y ~ s(z, u, x)", Z * U + X**2, method)


@METHODS
@pytest.mark.parametrize("formula", ["y ~ s(z, by=kind)", "y ~ kind + s(z) + s(z, by=kind)"])
def test_a_curve_for_each_category(method, formula):
    model = recovered(formula, np.where(KIND == "a", np.sin(6 * Z), 1 + Z**2), method)
    assert model.smooths[-1].name == "s(z):kind[b]"


@METHODS
def test_levels_that_each_cover_a_part_of_z(method):
    table = {"z": np.where(KIND == "a", Z / 3, Z), "kind": KIND}
    table["y"] = np.sin(6 * table["z"]) + NOISE
    model, report = plm.fit_and_diagnose(table, "y ~ s(z, by=kind)", method=method)
    assert model.metrics.rmse == pytest.approx(0.3, abs=0.01)
    assert report.findings == []


@METHODS
def test_a_varying_coefficient(method):
    model = recovered("y ~ s(z, by=x)", X * (1 + np.sin(6 * Z)), method)
    assert_allclose(model.curve(at=[0.25, 0.75]).g, 1 + np.sin([1.5, 4.5]), atol=0.1)


@METHODS
@pytest.mark.parametrize("basis", ["rbf", "bspline"])
def test_cyclic_smooth_beside_a_trend(method, basis):
    formula = "y ~ s(z, period=0.25) + s(u)"
    recovered(formula, np.cos(8 * np.pi * Z) + U**2, method, basis=basis)


@METHODS
def test_decades_of_daily_data_get_the_centres_that_they_need(method):
    days = np.arange(np.datetime64("1990-01-01"), np.datetime64("2025-01-01"))
    truth = np.sin(2 * np.pi * np.arange(len(days)) / 365.25)
    table = {"day": days, "y": truth + np.random.default_rng(0).normal(0, 0.5, len(days))}
    model = plm.fit(table, "y ~ s(day)", method=method)
    assert model.smooths[0].k > 70
    assert np.abs(model.predict(table).predictions - truth).mean() < 0.07
    assert model.smooths[0].grid.z[0].startswith("1990-01-01")
    assert model.predict({"day": ["1990-04-02"]}).predictions == pytest.approx([1], abs=0.2)


def test_dates_and_times_as_text():
    days = np.datetime_as_string(np.datetime64("2024-01-01") + np.arange(200))
    clock = [f"{hour % 24}:30" for hour in range(200)]
    y = 0.5 * np.arange(200) + np.arange(200) % 24
    model = plm.fit({"y": y, "day": days, "clock": clock}, "y ~ clock + s(day)")
    assert model.coefficients[1].estimate == pytest.approx(1)
    assert model.smooths[0].grid.derivative == pytest.approx([0.5] * 100)


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic", "gcv", "cv"])
def test_each_criterion(criterion):
    smooth = recovered("y ~ s(z)", np.sin(9 * Z), "select", criterion=criterion).smooths[0]
    assert min(smooth.selection, key=lambda trial: trial.score).k == smooth.k


def test_a_list_of_widths_is_searched():
    model = recovered("y ~ s(z)", np.sin(30 * Z), "paper", m0=[0.2, 3], k=20)
    assert model.smooths[0].sigma == pytest.approx(0.2 / 20**0.5)
    assert len(model.smooths[0].selection) == 2


@METHODS
def test_the_curve_averages_zero_and_terms_add_up(method):
    table = rich()
    model = plm.fit(table, "y ~ x * kind + s(z) + s(u, by=kind)", method=method)
    found = model.predict(table, terms=True)
    assert_allclose(sum(found.terms.values()), found.predictions)
    assert_allclose(found.terms["s(z)"], model.curve("s(z)", at=table["z"]).g, atol=1e-12)
    assert abs(found.terms["s(z)"].mean()) < 1e-12


@METHODS
def test_the_derivative_is_that_of_the_curve(method):
    table = base()
    table["z"] = np.exp(8 * table["z"])
    model, at = plm.fit(table, "y ~ x + s(z)", method=method), np.array([2.0, 30.0, 900.0])
    steps = np.subtract(model.curve(at=at + 1e-5).g, model.curve(at=at - 1e-5).g)
    grid = model.curve(at=at)
    assert_allclose(grid.derivative, steps / 2e-5, rtol=1e-5)
    assert (np.array(grid.simultaneous_upper) > grid.upper).all()


def test_reml_never_shrinks_beta():
    table = base()
    before = column(plm.fit(table, "y ~ x + s(z)", method="reml"))[1]
    after = plm.fit(table | {"y": table["y"] + 100 * table["x"]}, "y ~ x + s(z)", method="reml")
    assert column(after)[1] == pytest.approx(before + 100, abs=1e-8)


def test_a_k_beyond_the_data_is_capped_or_refused():
    table = base()
    model = plm.fit(table | {"z": np.floor(table["z"] * 6)}, "y ~ s(z, k=20)")
    assert "k_capped" in codes(model.document.warnings)
    assert refusal(plm.fit, table, "y ~ s(z, k=500)").code == "too_few_rows"


@pytest.mark.parametrize(
    ("family", "response"),
    [("binomial", "event"), ("poisson", "count"), ("ordinal", "grade")],
)
@METHODS
def test_other_families_recover_the_curve(family, response, method):
    table = rich(8000)
    model = plm.fit(table, f"{response} ~ x + s(z)", family=family, method=method)
    grid, slope = model.smooths[0].grid, next(c for c in model.coefficients if c.name == "x")
    assert np.abs(grid.g - np.sin(6 * np.array(grid.z))).mean() < 0.08
    assert abs(slope.estimate - 1) < 3 * slope.std_error


@pytest.mark.parametrize(
    "formula",
    ["y ~ s(x) + s(z, u, k=30)", "y ~ x + s(z, u, k=30, by=kind)", "y ~ kind + s(x, z, u, k=30)"],
)
def test_a_surface_fitted_to_many_rows_is_the_least_squares_fit(formula):
    """Many rows are summarised on a lattice, and predictions are made without it."""
    table = rich(40_000)
    table["y"] += np.sin(4 * table["z"]) * np.cos(3 * table["u"])
    model, report = plm.fit_and_diagnose(table, formula)
    found = model.predict(table)
    residuals = table["y"] - found.predictions
    assert found.metrics.rss == pytest.approx(model.metrics.rss, rel=1e-9)
    assert abs(residuals @ found.predictions) < 1e-8 * model.metrics.rss
    assert report.metrics.rmse == pytest.approx(0.5, abs=0.02)
