"""The noise of a new row and its intervals, beside plain computations on the residuals."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import brentq, minimize

import plm
from plm.noise.shape import quantile_at, residual_quantiles
from plm.noise.variance import FITTED, variance_function
from tests.core.test_noise_oracles import estimated

SIDES = np.array([[-1], [1]])


def hats(values, knots):
    return np.transpose([np.interp(values, knots, each) for each in np.eye(len(knots))])


def knots_of(values):
    """One for each 80 rows, from 3 to 6, at even ranks that leave a few rows at each end."""
    n, ordered = len(values), np.sort(values)
    ranks = np.linspace(2 + n // 400, n - 4 - n // 400, np.clip(n // 80, 3, 6)).astype(int)
    return (ordered[ranks] + ordered[ranks + 1]) / 2


@pytest.mark.parametrize(("power", "n"), [(1, 400), (2, 900)])
def test_the_variance_function_is_a_gamma_regression_on_linear_splines(power, n):
    rng = np.random.default_rng(3)
    (z, idle), kind = rng.random((2, n)), rng.integers(3, size=n)
    residuals = rng.normal(size=n) * np.exp(1.5 * z + 0.5 * kind)
    found = variance_function(residuals, {FITTED: idle, "z": z, "kind": kind}, power)
    assert {each.key for each in found.factors} == {"z", "kind"}

    sizes, knots = np.abs(residuals) ** power / np.mean(np.abs(residuals) ** power), knots_of(z)
    design = np.c_[hats(z, knots), np.eye(3)[kind]]
    logs = minimize(
        lambda b: np.sum(design @ b + sizes * np.exp(-design @ b)) + b @ b / 2, 0 * design[0]
    ).x * (2 / power)

    def variance(z, kind):
        """It goes on rising for half a step past the last knot, and is level where it falls."""
        further = np.clip((z - knots[-1]) / (knots[-1] - knots[-2]), 0, 0.5) * (logs[-4] - logs[-5])
        return np.exp(np.interp(z, knots, logs[:-3]) + further + logs[-3:][kind])

    new = {"z": np.linspace(-0.5, 1.5, 90), "kind": np.arange(90) % 3}
    expected = variance(**new) / variance(z, kind).mean()
    assert_allclose(found(new, new["z"]), expected, rtol=0.01)
    mirrored = variance_function(residuals, {FITTED: idle, "z": -z, "kind": kind}, power)
    assert_allclose(mirrored(new | {"z": -new["z"]}, new["z"]), expected, rtol=0.03)


@pytest.mark.parametrize(("power", "n"), [(1, 300), (2, 300), (1, 9000), (2, 9000)])
def test_a_column_enters_the_variance_once_it_is_significant_and_changes_it_by_6_percent(power, n):
    rng = np.random.default_rng(1)
    z, errors = rng.random(n), rng.normal(size=n)

    def margin(slope):
        sizes = np.abs(errors * np.exp(slope * z)) ** power
        fit = sm.OLS(sizes, hats(z, knots_of(z))).fit()
        change = fit.fittedvalues.std() / sizes.mean() / power
        return min(n * fit.rsquared / stats.chi2.isf(0.002, fit.df_model), change / 0.06) - 1

    least = brentq(margin, 0, 3, rtol=1e-3)
    for share in (0.97, 1.03):
        found = variance_function(errors * np.exp(share * least * z), {FITTED: z}, power)
        assert found.follows(FITTED) == (share > 1)


def test_the_search_heeds_a_variance_once_weights_would_make_a_mean_a_quarter_more_precise():
    """For two halves whose deviations are as 1 to r, they do so by (r + 1/r)²/4."""
    kind, errors = np.arange(400) % 2, np.repeat(np.random.default_rng(0).normal(size=200), 2)
    for ratio in (1.58, 1.66):
        table = {"kind": kind, "y": errors * ratio**kind}
        noise = estimated(table, "y ~ C(kind)")[1].noise
        assert noise.variance.factors and noise.is_unequal == ((ratio + 1 / ratio) ** 2 / 4 > 1.25)


def test_residuals_keep_their_own_quantiles_once_jarque_and_bera_reject_at_1_percent():
    normal = stats.norm.ppf((np.arange(300) + 0.5) / 300)
    for bend in (normal**2 - np.mean(normal**2), normal**3):
        least = brentq(lambda a, b=bend: stats.jarque_bera(normal + a * b).pvalue - 0.01, 0, 1)
        assert residual_quantiles(normal + 0.98 * least * bend) is None
        assert residual_quantiles(normal + 1.02 * least * bend) is not None


def shape_at(residuals, scores):
    """Blom's quantiles at steps of ¼ while four rows lie beyond, and a straight tail after."""
    last = np.floor(4 * stats.norm.isf(4 / len(residuals))) / 4
    steps, units = np.arange(-last, last + 0.1, 0.25), residuals / np.mean(residuals**2) ** 0.5
    own = np.quantile(units, stats.norm.cdf(steps), method="normal_unbiased")
    tails = own[[0, -1]] + 10 * (own[[0, -1]] - own[[4, -5]])
    return np.interp(scores, np.r_[-last - 10, steps, last + 10], np.r_[tails[0], own, tails[1]])


def test_the_quantiles_of_skewed_residuals():
    residuals, scores = np.random.default_rng(0).gamma(2, size=200) - 2, np.linspace(-4, 4, 30)
    found = [quantile_at(residual_quantiles(residuals), score) for score in scores]
    assert_allclose(found, shape_at(residuals, scores))


def skewed_fit(response="y", inverse=lambda y: y):
    """The model, its rows, their residuals, and each row's standard deviation."""
    rng = np.random.default_rng(2)
    x, w = rng.random(400), rng.uniform(2, 3, 400)
    y = 4 + x + (rng.gamma(3, size=400) - 3) * np.exp(1.5 * x) / 6 / w**0.5
    table = {"x": x, "w": w, "y": inverse(y)}
    model = plm.fit(table, f"{response} ~ x", weights="w")
    eta = model.predict(table).predictions
    relative = model.fitted.uncertainty.variance_function({"any:x": x}, eta)
    assert np.ptp(relative) > 1
    return model, table, y - eta, np.sqrt(w @ (y - eta) ** 2 / 398 * relative / w)


def test_a_prediction_interval_has_the_row_s_variance_and_the_residuals_shape():
    model, table, residuals, sd = skewed_fit()
    mean, found = (model.predict(table, kind, 0.9) for kind in ("confidence", "prediction"))
    low, median, high = np.outer(
        shape_at(residuals / sd, [*stats.t.ppf([0.05, 0.5, 0.95], 398)]), sd
    )
    margins = np.hypot([low - median, high - median], mean.upper - mean.predictions)
    assert_allclose([found.lower, found.upper], mean.predictions + median + SIDES * margins)


def test_only_the_correlated_share_of_the_noise_has_the_clusters_few_degrees_of_freedom():
    rng, firm = np.random.default_rng(0), np.arange(60) % 5
    table = {"x": rng.random(60), "firm": firm, "y": rng.normal(size=60) + firm / 2}
    model = plm.fit(table, "y ~ x", cluster="firm")
    mean, found = (model.predict(table, kind) for kind in ("confidence", "prediction"))
    share = model.document.noise.icc
    own = model.metrics.sigma * stats.t.ppf(0.975, 1 / (share**2 / 4 + (1 - share) ** 2 / 58))
    assert_allclose(found.upper - mean.predictions, np.hypot(own, mean.upper - mean.predictions))


@pytest.mark.parametrize(
    ("function", "inverse"),
    [("log", np.exp), ("log1p", np.expm1), ("log10", lambda y: 10**y), ("sqrt", np.square)],
)
def test_the_mean_on_the_original_scale_and_its_interval(function, inverse):
    """The interval adds the variance of each row's influence on the noise's part of the mean."""
    model, table, residuals, sd = skewed_fit(f"{function}(y)", inverse)
    plain, found = (model.predict(table, "confidence", original_scale=way) for way in (False, True))
    scores = np.linspace(-7, 7, 57)
    chances = stats.norm.pdf(scores) / stats.norm.pdf(scores).sum()
    errors, eta = np.outer(sd, shape_at(residuals / sd, scores)), plain.predictions
    knots = len(model.fitted.uncertainty.variance_function.factors[0].knots)
    reach = stats.t.ppf(0.975, 398) / np.sqrt(398 / knots)
    if function == "sqrt":
        mean, own = eta**2 + sd**2, reach * np.sqrt(errors**4 @ chances - sd**4)
        ends = mean + SIDES * np.hypot(np.square([plain.lower, plain.upper]) - eta**2, own)
    else:
        unit = np.log(10) if function == "log10" else 1
        factor = np.exp(unit * errors) @ chances
        influence = np.exp(unit * errors) / factor[:, None] - 1 - unit * errors
        margin = np.hypot(plain.upper - eta, reach * np.sqrt(influence**2 @ chances) / unit)
        centre = eta + np.log(factor) / unit
        mean, ends = inverse(centre), inverse(centre + SIDES * margin)
    assert_allclose(found.predictions, mean)
    assert_allclose([found.lower, found.upper], ends, rtol=1e-7 if function == "sqrt" else 1e-3)
