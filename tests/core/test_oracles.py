"""The searches, the bands and the smooths' tests, beside dense computations on the rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline
from scipy.linalg import orth

import plm
from tests.core import oracle
from tests.core.support import numbers_in

FORMULA = "y ~ x + s(z)"
PLAIN = {"centers": "equispaced", "cov": "classical"}


def drawn(seed, n=90, turns=1.0, noise=0.5, power=1.0):
    """With a `power` above 1, the rows thin out towards z = 1."""
    rng = np.random.default_rng([seed, 13])
    z = 1 - np.linspace(1, 0, n) ** (1 / power)
    x = rng.normal(size=n)
    return {"x": x, "z": z, "y": x + np.sin(2 * np.pi * turns * z) + rng.normal(0, noise, n)}


def standard_errors(model, n, edf):
    curve = model.curve(at=oracle.GRID)
    return np.subtract(curve.upper, curve.g) / stats.t.ppf(0.975, n - edf)


def agrees(table, method, expected, tolerance, band=True):
    model, fit, n = plm.fit(table, FORMULA, method=method, **PLAIN), expected.fit, len(table["y"])
    smooth = model.smooths[0]
    trials = smooth.selection + smooth.rejected
    weights = {trial.k: trial.weight for trial in trials if trial.weight}
    assert smooth.k == fit.k
    assert {t.k: t.score for t in trials} == pytest.approx(expected.scores, abs=tolerance)
    assert weights == pytest.approx(expected.weights, abs=10 * tolerance)
    assert model.document.edf == pytest.approx(fit.edf, abs=30 * tolerance)
    assert_allclose(model.curve(at=oracle.GRID).g, fit.g, atol=5 * tolerance)
    if band:
        variances = fit.covariance.diagonal() * fit.rss / (n - fit.edf) + expected.disagreement
        assert_allclose(standard_errors(model, n, fit.edf), variances**0.5, rtol=20 * tolerance)
    return smooth


@pytest.mark.parametrize(
    ("seed", "turns", "noise"), [(0, 1, 0.5), (1, 3, 0.3), (2, 0, 1), (3, 2, 1)]
)
def test_the_reml_average_and_its_band(seed, turns, noise):
    table = drawn(seed, 60, turns, noise)
    agrees(table, "reml", oracle.reml(table), 4e-4)


@pytest.mark.parametrize("turns", range(4))
def test_select_and_its_band(turns):
    table = drawn(1, turns=turns)
    agrees(table, "select", oracle.select(table), 1e-4)


@pytest.mark.parametrize("seed", [3, 8, 10, 39])
def test_a_large_candidate_must_win_by_a_margin(seed):
    table = drawn(seed)
    expected, greedy = oracle.select(table), oracle.select(table, margin=False)
    smooth = agrees(table, "select", expected, 1e-4)
    assert greedy.fit.k > smooth.k and greedy.fit.k in [trial.k for trial in smooth.rejected]


@pytest.mark.parametrize("seed", [4, 9])
def test_a_large_candidate_that_just_has_the_margin_wins(seed):
    table = drawn(seed, turns=5, noise=1.2)
    assert agrees(table, "select", oracle.select(table), 1e-4).k > 8


@pytest.mark.parametrize(
    ("seed", "noise", "is_over"), [(0, 0.1, True), (0, 0.4, True), (1, 0.4, False), (0, 1, False)]
)
def test_the_variance_guard(seed, noise, is_over):
    """It yields where `is_over`: the fit's variance is then above σ² somewhere."""
    table = drawn(seed, turns=4, noise=noise, power=2.5)
    expected, free = oracle.select(table), oracle.select(table, guard=False)
    smooth = agrees(table, "select", expected, 1e-4, band=False)
    assert smooth.k < free.fit.k
    assert (oracle.least_squares(table, smooth.k, ()).covariance.diagonal().max() > 1) == is_over


@pytest.mark.parametrize(("low", "high"), [(0.25, 0.75), (0.5, 0.7)])
def test_a_band_widens_in_a_gap(low, high):
    table = drawn(0, n=400)
    table = {name: each[(table["z"] < low) | (table["z"] > high)] for name, each in table.items()}
    model, fit, n = (
        plm.fit(table, FORMULA, k=4, **PLAIN),
        oracle.least_squares(table, 4),
        len(table["z"]),
    )
    variance = fit.rss / (n - fit.edf)
    spread = np.mean(np.interp(table["z"], oracle.GRID, fit.g) ** 2) + variance / 4
    arch = np.sin(np.pi * np.clip((oracle.GRID - low) / (high - low), 0, 1)) ** 2
    added = spread * (arch * min((high - low) / 0.4, 1)) ** 2
    expected = np.sqrt(fit.covariance.diagonal() * variance + added)
    assert_allclose(standard_errors(model, n, fit.edf), expected, atol=0.012 * spread**0.5)


@pytest.mark.parametrize(("level", "df"), [(0.8, 20), (0.95, 20), (0.95, 5)])
def test_the_simultaneous_band(level, df):
    """The band comes from 4,000 draws, so its width has a standard error of nearly 1%."""
    table = drawn(0, n=10 + df)
    fit, model = oracle.least_squares(table, 7), plm.fit(table, FORMULA, k=7, **PLAIN)
    errors, rng = np.sqrt(fit.covariance.diagonal()), np.random.default_rng(0)
    draws = rng.multivariate_normal(0 * errors, fit.covariance, 50_000)
    largest = np.abs(draws / errors).max(axis=1) / np.sqrt(rng.chisquare(df, 50_000) / df)
    half = np.quantile(largest, level) * errors * np.sqrt(fit.rss / df)
    curve = model.curve(at=oracle.GRID, level=level)
    assert_allclose(np.subtract(curve.simultaneous_upper, curve.g), half, rtol=0.025)
    assert_allclose(np.subtract(curve.g, curve.simultaneous_lower), half, rtol=0.025)


def splines(z, knots):
    return BSpline.design_matrix(
        z, np.r_[0, 0, 0, np.linspace(0, 1, knots + 2), 1, 1, 1], 3
    ).toarray()


def beyond(null, columns):
    """An orthonormal basis of what the null model's columns leave of the others."""
    frame = orth(null)
    return orth(columns - frame @ (frame.T @ columns), 1e-8)


def classical_p(y, null, columns):
    frame, tested = orth(null), beyond(null, columns)
    gain, df = np.sum((y @ tested) ** 2), len(y) - frame.shape[1] - tested.shape[1]
    rss = y @ y - np.sum((y @ frame) ** 2) - gain
    return stats.f.sf(gain / tested.shape[1] / (rss / df), tested.shape[1], df)


def robust_p(y, tested, noise, df):
    """Rao and Scott's test, for the rows' covariance `noise`."""
    values = np.linalg.eigvalsh(tested.T @ noise @ tested)
    return stats.f.sf(
        np.sum((y @ tested) ** 2) / values.sum(), values.sum() ** 2 / (values @ values), df
    )


def combined(p_values):
    return stats.cauchy.sf(np.mean(stats.cauchy.isf(np.minimum(p_values, 0.99))))


@pytest.mark.parametrize(("n", "knots"), [(60, (5,)), (120, (5, 15)), (240, (5, 15, 45))])
@pytest.mark.parametrize("cov", ["classical", "hc1"])
def test_no_effect_linearity_and_the_overall_test(cov, n, knots):
    table = drawn(1, n, turns=5, noise=2)
    x, z, y = table["x"], table["z"], table["y"] - 0.8 * table["x"]
    model, report = plm.fit_and_diagnose(table | {"y": y}, FORMULA, cov=cov)
    df = model.document.df_residual
    noise = np.diag((y - model.predict(table).predictions) ** 2) * n / df

    def expected(*null, also=()):
        null, bases = np.array(null).T, [np.column_stack([splines(z, k), *also]) for k in knots]
        if cov == "classical":
            return combined([classical_p(y, null, basis) for basis in bases])
        return combined([robust_p(y, beyond(null, basis), noise, df) for basis in bases])

    one, smooth = np.ones(n), report.smooths[0]
    assert smooth.no_effect.p_value == pytest.approx(expected(one, x), rel=2e-3)
    assert smooth.linearity.p_value == pytest.approx(expected(one, x, z), rel=2e-3)
    assert model.metrics.f_p_value == pytest.approx(expected(one, also=[x]), rel=2e-3)


def test_the_tests_of_counts_are_those_of_the_working_model():
    table = drawn(2, 120)
    x, z, y = table["x"], table["z"], np.random.default_rng(0).poisson(np.exp(1 + table["x"] / 2))
    model, report = plm.fit_and_diagnose(
        table | {"y": y}, FORMULA, family="poisson", cov="classical"
    )
    mean = model.predict(table).predictions
    roots, working = np.sqrt(mean)[:, None], np.sqrt(mean) * (np.log(mean) + y / mean - 1)
    tested = [beyond(roots * np.c_[x**0, x], roots * splines(z, k)) for k in (5, 15)]
    p_values = [stats.chi2.sf(np.sum((working @ each) ** 2), each.shape[1]) for each in tested]
    assert report.smooths[0].no_effect.p_value == pytest.approx(combined(p_values), rel=5e-3)


def test_k_check_is_robust_even_under_classical_errors():
    table = drawn(3, 120, turns=2.5, noise=2)
    y, z, report = table["y"], table["z"], plm.fit_and_diagnose(table, FORMULA, k=2, **PLAIN)[1]
    frame = orth(np.column_stack([z**0, table["x"], z, oracle.bumps(z, 2, 1.5)]))
    waves = np.cos(np.pi * z[:, None] * np.arange(1, 2 * 3 + 6 + 1))
    waves = (waves - waves.mean(axis=0)) / waves.std(axis=0) / np.sqrt(120)
    directions, strengths, _ = np.linalg.svd(waves - frame @ (frame.T @ waves), False)
    squares, leverages = (y - frame @ (y @ frame)) ** 2, np.sum(frame**2, axis=1)
    noise = np.diag(squares / (1 - leverages) + leverages * squares.sum() / 115)
    expected = robust_p(y, directions[:, strengths**2 > 1e-3], noise, 115)
    assert report.smooths[0].k_check.p_value == pytest.approx(expected, rel=1e-3)


def test_a_robust_band_adds_the_smoothing_bias():
    table = drawn(0, 60)
    fit = oracle.reml(table)
    model = plm.fit(table, FORMULA, method="reml", centers="equispaced", cov="hc0")
    smoother, residuals = fit.fit.smoother, table["y"] - model.predict(table).predictions
    bias = (fit.fit.covariance - smoother @ smoother.T).diagonal() * (residuals @ table["y"]) / 60
    variances = smoother**2 @ residuals**2 + bias + fit.disagreement
    assert_allclose(standard_errors(model, 60, fit.fit.edf), variances**0.5, rtol=0.01)


def test_stability_is_the_range_of_beta_over_the_plausible_candidates():
    table = drawn(1, turns=1)
    model, report = plm.fit_and_diagnose(table, FORMULA, **PLAIN)
    x, z, beta = table["x"], table["z"], model.coefficients[1]
    designs = (np.c_[x, z**0, z, oracle.bumps(z, k, 1.5)] for k in oracle.select(table).weights)
    slopes = np.array([np.linalg.lstsq(design, table["y"])[0][0] for design in designs])
    moved = np.abs(slopes - beta.estimate).max() / beta.std_error
    assert_allclose(numbers_in(report.stability["x"]), [min(slopes), max(slopes), moved], rtol=1e-4)


def test_concurvity_and_the_share_of_x_that_is_left():
    table = drawn(0)
    table["x"] = x = table["x"] + 2 * np.sin(6 * table["z"])
    model, report = plm.fit_and_diagnose(table, FORMULA, k=5, **PLAIN)
    g, frame = model.curve(at=table["z"]).g, orth(splines(table["z"], 5))
    assert report.smooths[0].concurvity == pytest.approx(np.corrcoef(x, g)[0, 1] ** 2)
    assert report.share_left["x"] == pytest.approx(np.var(x - frame @ (x @ frame)) / x.var(), 1e-4)
