"""Inputs that break other tools of this kind."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import METHODS, base, codes, numbers_in, refusal, rows

FORMULA = "y ~ x + s(z)"
DATA = base()
X, Y, Z = DATA["x"], DATA["y"], DATA["z"]
NOISE = np.random.default_rng(1).normal(size=200)


def fit(method="select", formula=FORMULA, options=None, **columns):
    return plm.fit(DATA | columns, formula, method=method, **options or {})


def assert_same_fit(model, other, slope=1.0, tolerance=1e-6):
    ours, theirs = model.coefficients[1], other.coefficients[1]
    assert model.smooths[0].k == other.smooths[0].k
    assert_allclose(ours.estimate * slope, theirs.estimate, rtol=tolerance)
    assert_allclose(ours.statistic, theirs.statistic, rtol=tolerance)
    assert_allclose(model.smooths[0].grid.g, other.smooths[0].grid.g, atol=tolerance)
    assert_allclose(model.smooths[0].grid.upper, other.smooths[0].grid.upper, atol=tolerance)


@METHODS
def test_units_do_not_matter(method):
    plain = fit(method)
    assert_same_fit(fit(method, x=X * 1e-8), plain, slope=1e-8)
    assert_same_fit(fit(method, x=X + 1e9), plain)
    assert_same_fit(fit(method, y=Y + 1e6), plain)
    assert_same_fit(fit(method, z=1.7e9 + Z * 3e7), plain)


@METHODS
def test_order_and_extra_columns_do_not_matter(method):
    shuffled = rows({"junk": ["?"] * 200, "z": Z, "x": X, "y": Y}, np.argsort(NOISE))
    assert_same_fit(plm.fit(shuffled, FORMULA, method=method), fit(method), tolerance=1e-9)


@METHODS
@pytest.mark.parametrize(
    ("other", "named"),
    [(2 * X, ["'x'", "'x2'"]), (X * 0 + 3, ["'x2'"]), (Z, ["'x2'", "z"]), (Z**2, ["'x2'", "z"])],
)
def test_columns_that_cannot_be_told_apart_are_named(method, other, named):
    error = refusal(fit, method, "y ~ x + x2 + s(z)", x2=other)
    assert error.code == "collinear"
    assert all(name in error.message for name in named)


@METHODS
def test_x_that_nearly_follows_z_gets_a_wide_interval_and_a_finding(method):
    x = Z**2 + 0.01 * NOISE
    table = {"x": x, "z": Z, "y": Y + 2 * (x - X)}
    model, report = plm.fit_and_diagnose(table, FORMULA, method=method)
    slope = model.coefficients[1]
    assert slope.ci_low < 2 < slope.ci_high
    assert slope.std_error > 10 * fit().coefficients[1].std_error
    assert "little_left_after_smooth" in codes(report.findings)


def test_constant_z_is_named():
    assert "'z'" in refusal(fit, z=Z * 0 + 1).message


@METHODS
@pytest.mark.parametrize("basis", ["rbf", "bspline"])
@pytest.mark.parametrize("centers", ["auto", "quantile", "kmeans", "random"])
@pytest.mark.parametrize(
    "z", [(Z > 0.5) * 1.0, np.floor(Z * 5) / 5, np.maximum(Z, 0.6)], ids=["2", "5", "60%"]
)
def test_few_or_tied_values_of_z(method, basis, centers, z):
    truth = 2 * X + np.sin(6 * z)
    model = fit(method, options={"basis": basis, "centers": centers}, z=z, y=truth + NOISE / 2)
    smooth = model.smooths[0]
    assert smooth.edf < len(np.unique(z)) - 1 + 1e-6
    assert len(set(smooth.centers)) == len(smooth.centers)
    assert np.abs(smooth.grid.g).max() < 2.5
    assert np.abs(model.predict({"x": X, "z": z}).predictions - truth).mean() < 0.2


@METHODS
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("spread", ["log-normal", "clusters"])
def test_gaps_in_z_keep_the_curve_in_reason_and_widen_its_band(method, spread, seed):
    rng = np.random.default_rng(seed)
    z = rng.lognormal(0, 1.2, 200) if spread == "log-normal" else Z + 20 * (rng.random(200) > 0.5)
    model = fit(method, z=z, y=2 * X + np.sin(3 * z) * (z < 3) + rng.normal(0, 0.5, 200))
    ordered = np.sort(z)
    widest = np.diff(ordered).argmax()
    band = model.curve(at=[ordered[50], ordered[widest : widest + 2].mean()])
    among_rows, in_gap = np.subtract(band.upper, band.lower)
    assert np.abs(model.smooths[0].grid.g).max() < 2.5
    assert in_gap > 1.5 * among_rows


def test_nearly_identical_basis_functions_are_fitted_at_their_rank():
    model = fit(options={"k": 30, "sigma": 5})
    assert "rank_deficient" in codes(model.document.warnings)
    assert np.abs(model.predict(DATA).predictions - 2 * X - np.sin(6 * Z)).mean() < 0.12


@METHODS
@pytest.mark.parametrize(("y", "slope"), [(1 + 2 * X + 3 * Z, 2), (X * 0 + 7, 0)])
def test_exact_fits(method, y, slope):
    model, report = plm.fit_and_diagnose(DATA | {"y": y}, FORMULA, method=method)
    assert model.coefficients[1].estimate == pytest.approx(slope, abs=1e-9)
    assert model.coefficients[1].p_value is None
    assert model.metrics.aic is None
    assert report.tests["durbin_watson"].reason
    assert np.isfinite(numbers_in([model.document, report])).all()
    assert_allclose(model.predict(DATA).predictions, y, atol=1e-9)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (rows(DATA, slice(2)), "has 2 rows; the model needs at least 3"),
        (rows(DATA, slice(0)), "has 0 rows; the model needs at least 3"),
        (DATA | {"x": [None] * 200}, "0 of the 200 rows are complete ('x' is missing in 200)"),
        (DATA | {"x": X[:150]}, "'x' has 150 values, but"),
    ],
)
def test_too_few_rows_are_counted(table, words):
    assert words in refusal(plm.fit, table, FORMULA).message


@METHODS
@pytest.mark.parametrize("n", range(3, 13))
def test_tiny_tables_give_finite_results(method, n):
    model, report = plm.fit_and_diagnose(rows(DATA, slice(n)), FORMULA, method=method)
    assert np.isfinite(numbers_in([model.document, report])).all()
    assert np.abs(model.predict(DATA).predictions).max() < 50


@pytest.mark.parametrize("gap", [None, "", "NA", "NaN", float("nan")])
@pytest.mark.parametrize("name", ["y", "x", "z", "w", "firm", "t"])
def test_a_missing_cell_drops_its_row(name, gap):
    table = DATA | {"w": 1 + X, "firm": np.arange(200) % 25, "t": NOISE}
    options = {"weights": "w", "cov": "cluster", "cluster": "firm", "time": "t"}
    model = plm.fit(table | {name: [gap, *table[name][1:].tolist()]}, FORMULA, **options)
    assert (model.document.n, model.document.n_dropped) == (199, 1)
    assert_same_fit(model, plm.fit(rows(table, slice(1, None)), FORMULA, **options), tolerance=1e-9)


def test_rows_that_cannot_be_predicted_are_skipped_with_a_reason():
    model = fit(formula="y ~ x + kind + s(z)", kind=["a", "b"] * 100)
    found = model.predict({"x": [0.5, None, 0.5], "z": [0.5] * 3, "kind": ["a", "a", "c"]})
    assert np.isfinite(found.predictions).tolist() == [True, False, False]
    assert [(each.row, each.reason[:6]) for each in found.skipped] == [(1, "'x' is"), (2, "'kind'")]


@pytest.mark.parametrize(
    ("formula", "cell"), [(FORMULA, np.inf), ("y ~ log(x) + s(z)", 0.0), (FORMULA, "12x")]
)
def test_a_bad_cell_is_named(formula, cell):
    error = refusal(fit, formula=formula, x=[*X[:7].tolist(), cell, *X[8:].tolist()])
    assert "Column 'x', row 7" in error.message


@pytest.mark.parametrize(
    ("fitted", "asked"),
    [
        (["01", "02"], [1, 2]),
        (["1", "2"], [1.0, 2]),
        (["a b", "c"], ["a\u00a0b", " c"]),
        (["FALSE", "true"], [False, True]),
    ],
)
def test_a_category_is_the_same_in_any_spelling(fitted, asked):
    model = fit(formula="y ~ C(kind)", kind=fitted * 100)
    expected = [Y[::2].mean(), Y[1::2].mean()]
    assert_allclose(model.predict({"kind": asked}).predictions, expected)


@pytest.mark.parametrize("name", ["房价", "x 1", "a.b", "class", "<b>", "=1+1", "s", "a`b"])
def test_odd_names(name):
    model = plm.fit({name: X, "y": Y, "z": Z}, y="y", x=[name], z="z")
    assert model.coefficients[1].name == name
    assert_same_fit(plm.fit({name: X, "y": Y, "z": Z}, model.document.formula), fit())


@METHODS
def test_each_rule_past_the_range_of_z(method):
    points = {"x": [0.0] * 3, "z": [Z.max(), Z.max() + 0.01, 1e9]}
    held = fit(method).predict(points)
    assert held.extrapolated.tolist() == [1, 2]
    assert_allclose(held.predictions, held.predictions[0])
    model = fit(method, options={"extrapolation": "linear"})
    slopes = np.diff(model.predict(points).predictions) / np.diff(points["z"])
    assert_allclose(slopes, model.smooths[0].grid.derivative[-1])
    assert (
        "Row 1" in refusal(fit(method, options={"extrapolation": "error"}).predict, points).message
    )


@METHODS
def test_weights_matter_only_by_their_ratios(method):
    options = {"weights": "w"}
    for weight in (1.0, 1000.0):
        assert_same_fit(fit(method, options=options, w=np.full(200, weight)), fit(method))
    ignored = fit(method, options=options, w=np.append(0, np.ones(199)), y=np.append(1e6, Y[1:]))
    assert_same_fit(ignored, plm.fit(rows(DATA, slice(1, None)), FORMULA, method=method))


@METHODS
def test_hours_wrap_round(method):
    hour = np.arange(480) % 24
    y = np.sin(np.pi * hour / 12) + np.random.default_rng(0).normal(0, 0.1, 480)
    model = plm.fit({"y": y, "hour": hour}, "y ~ s(hour, period=24)", method=method)
    assert_allclose(model.curve(at=[0, 24, 23, -1]).g, [0, 0, -0.26, -0.26], atol=0.04)
    assert model.curve(at=[0]).g == pytest.approx(model.curve(at=[24]).g, abs=1e-9)


def test_autocorrelation_follows_time_not_the_order_of_rows():
    errors = pd.Series(NOISE).ewm(alpha=0.3).mean().to_numpy()
    table = DATA | {"y": 2 * X + errors, "t": np.arange(200)}
    model, report = plm.fit_and_diagnose(table, FORMULA, cov="hac")
    shuffled = rows(table, np.argsort(X))
    other, other_report = plm.fit_and_diagnose(shuffled, FORMULA, cov="hac", time="t")
    assert_same_fit(model, other, tolerance=1e-9)
    assert report.tests["durbin_watson"].statistic < 1
    assert_allclose(numbers_in(other_report.tests), numbers_in(report.tests), rtol=1e-7)


@pytest.mark.parametrize("formula", ["y ~ x", FORMULA])
@pytest.mark.parametrize("family", ["binomial", "ordinal", "multinomial"])
def test_separation_is_named(formula, family):
    table = DATA | {"y": np.digitize(X, [0.5] if family == "binomial" else [0.3, 0.7])}
    error = refusal(plm.fit, table, formula, family=family)
    assert (error.code, error.message[:3]) == ("separation", "'x'")
    if family == "binomial":
        assert "penalty=ridge" in error.message
        assert plm.fit(table, formula, family=family, penalty="ridge").metrics.accuracy > 0.95
