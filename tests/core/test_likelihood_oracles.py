"""Weighted fits of each family, beside scipy's densities and their finite differences."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, log_softmax, logsumexp
from statsmodels.tools.numdiff import approx_fprime, approx_hess3

import plm
from tests.core.support import column

N = 150
RNG = np.random.default_rng(5)
X, W = RNG.normal(0.3, 0.6, N), RNG.uniform(0.5, 3, N)
DESIGN, MEAN = np.column_stack([np.ones(N), X]), np.exp(1.5 + X)
GRADES = np.digitize(X + RNG.logistic(size=N), [-1, 0, 0.7, 1.5])
Y = {
    "poisson": RNG.poisson(MEAN * RNG.gamma(3, 1 / 3, N)),
    "negbin": RNG.poisson(MEAN * RNG.gamma(3, 1 / 3, N)),
    "gamma": RNG.gamma(3 * W, MEAN / 3 / W),
    "tweedie": RNG.gamma(2 * RNG.poisson(W * MEAN**0.7 / 3), 2 * MEAN**0.3 / W),
    "student": X + 0.4 * RNG.standard_t(3, N) / W**0.5,
    "ordinal": GRADES,
    "multinomial": GRADES // 2,
}
VARIANCES = {
    "poisson": lambda mean: mean,
    "negbin": lambda mean, theta: mean + mean**2 / theta,
    "gamma": lambda mean, shape: mean**2,
    "tweedie": lambda mean, power, dispersion: mean**power,
}


def tweedie(y, mean, power, dispersion):
    """A Poisson number of gamma parts."""
    rate, parts = mean ** (2 - power) / (2 - power) / dispersion, np.arange(1, 60)[:, None]
    size = dispersion * (power - 1) * mean ** (power - 1)
    amounts = stats.gamma.logpdf(y + (y == 0), parts * (2 - power) / (power - 1), scale=size)
    return np.where(y > 0, logsumexp(stats.poisson.logpmf(parts, rate) + amounts, axis=0), -rate)


def log_densities(name, beta, own=(), eta=None):
    """Of each row, with its weight as docs/responses.md says."""
    y, rows = Y[name], np.arange(N)
    if name == "ordinal":
        below = expit(np.r_[-np.inf, beta[1:], np.inf] - beta[0] * X[:, None])
        return W * np.log(np.diff(below)[rows, y])
    if name == "multinomial":
        return W * log_softmax(DESIGN @ np.r_[0, 0, beta].reshape(3, 2).T, axis=1)[rows, y]
    eta = DESIGN @ beta if eta is None else eta
    if name == "student":
        return stats.t.logpdf(y, own[0], eta, own[1] / W**0.5)
    mean = np.exp(eta)
    if name == "poisson":
        return W * stats.poisson.logpmf(y, mean)
    if name == "negbin":
        return W * stats.nbinom.logpmf(y, own[0], own[0] / (own[0] + mean))
    if name == "gamma":
        return stats.gamma.logpdf(y, own[0] * W, scale=mean / own[0] / W)
    return tweedie(y, mean, own[0], own[1] / W)


@cache
def fit(name, cov="classical"):
    model = plm.fit({"y": Y[name], "x": X, "w": W}, "y ~ x", family=name, weights="w", cov=cov)
    return model, column(model), np.array([*model.document.family_parameters.values()])


@pytest.mark.parametrize("name", Y)
def test_the_estimates_maximise_the_likelihood_that_is_reported(name):
    model, beta, own = fit(name)
    count, metrics = len(beta), model.metrics

    def objective(point):
        total = log_densities(name, point[:count], point[count:]).sum()
        if name == "student":  # Restricted: less half the log of the two coefficients' information.
            nu, sigma = point[count:]
            total -= np.log((nu + 1) / (nu + 3) / sigma**2)
        return total

    point = np.r_[beta, own]
    slope, bend = approx_fprime(point, objective, centered=True), approx_hess3(point, objective)
    assert slope @ np.linalg.solve(-bend, slope) < 1e-5
    total = log_densities(name, beta, own).sum()
    assert metrics.log_likelihood == pytest.approx(total, abs=1e-4)
    aic = (2 * count - 2 * total) / N
    assert metrics.aic == pytest.approx(aic)
    assert metrics.bic == pytest.approx((np.log(N) * count - 2 * total) / N)
    assert metrics.aicc == pytest.approx(aic + 2 * (count + 1) * (count + 2) / N / (N - count - 2))


@pytest.mark.parametrize("name", ["poisson", "ordinal", "multinomial"])
def test_the_sandwich_is_that_of_the_likelihood_s_own_derivatives(name):
    model, beta, own = fit(name, "hc0")
    scores = approx_fprime(beta, lambda at: log_densities(name, at, own), centered=True)
    bread = np.linalg.inv(approx_hess3(beta, lambda at: log_densities(name, at, own).sum()))
    assert_allclose(model.covariance().matrix, bread @ scores.T @ scores @ bread, 1e-3, 1e-6)


@pytest.mark.parametrize("name", VARIANCES)
def test_the_deviance_is_the_distance_from_a_perfect_fit(name):
    model, beta, own = fit(name)
    scale = {"gamma": 1 / own[:1], "tweedie": own[1:]}.get(name, np.ones(1))[0]
    perfect = log_densities(name, beta, own, np.log(np.maximum(Y[name], 1e-30)))
    null = log_densities(name, [np.log(np.average(Y[name], weights=W)), 0], own)
    deviance = 2 * scale * (perfect - log_densities(name, beta, own)).sum()
    assert model.metrics.deviance == pytest.approx(deviance, rel=1e-5)
    assert model.metrics.null_deviance == pytest.approx(2 * scale * (perfect - null).sum(), 1e-5)
    assert model.metrics.gcv == pytest.approx(deviance / N / (1 - 2 / N) ** 2, rel=1e-5)


def test_student_s_loss_in_its_own_unit_is_minus_the_log_density():
    (model, beta, own), etas = fit("student"), [X, 2 * X]
    family = model.fitted.family
    losses = [family.total_loss(Y["student"], eta[None], X[:0], W) for eta in etas]
    logs = [log_densities("student", beta, own, eta).sum() for eta in etas]
    assert np.diff(losses) / family.loss_scale == pytest.approx(-np.diff(logs))


def predicted(name, cov):
    """The 80% intervals, and for each row η, its variance, and Pearson's dispersion."""
    model, beta, own = fit(name, cov)
    found = model.predict({"x": X, "w": W}, "prediction", 0.8)
    eta, variance = DESIGN @ beta, np.sum(DESIGN @ model.covariance().matrix * DESIGN, axis=1)
    if name == "student":
        return [found.lower, found.upper], eta, variance, None
    squares = (Y[name] - np.exp(eta)) ** 2 / VARIANCES[name](np.exp(eta), *own)
    return [found.lower, found.upper], eta, variance, W @ squares / (N - 2)


@pytest.mark.parametrize(("name", "cov"), [("poisson", "hc1"), ("negbin", "classical")])
def test_a_count_s_interval_is_a_negative_binomial_s_with_all_its_variance(name, cov):
    (ends, eta, doubt, pearson), (model, _, own) = predicted(name, cov), fit(name, cov)
    mean, dispersion = np.exp(eta), 1 if cov == "classical" else pearson / W.mean()
    variance = dispersion * VARIANCES[name](mean, *own) + mean**2 * doubt
    assert (model.document.noise.dispersion or 1) == pytest.approx(dispersion)
    variance += (model.fitted.uncertainty.variance_function({"any:x": X}, eta) - 1) * (
        dispersion * mean
    )
    assert_allclose(ends, stats.nbinom.interval(0.8, mean**2 / (variance - mean), mean / variance))


@pytest.mark.parametrize("name", ["gamma", "tweedie"])
def test_an_amount_s_interval_is_a_gamma_s_with_its_moments_beside_any_zeros(name):
    (ends, eta, doubt, pearson), own = predicted(name, "classical"), fit(name)[2]
    mean, scale = np.exp(eta), pearson / W
    square = (mean**2 + scale * VARIANCES[name](mean, *own)) * (1 + doubt)
    zero = np.exp(-(mean ** (2 - own[0])) / (2 - own[0]) / scale) if name == "tweedie" else 0
    first, second = mean / (1 - zero), square / (1 - zero)
    shape, shares = first**2 / (second - first**2), np.maximum([[0.1], [0.9]] - zero * X**0, 0)
    assert_allclose(ends, stats.gamma.ppf(shares / (1 - zero), shape, scale=first / shape), 1e-6)


def test_student_s_interval_adds_its_own_margin_and_the_mean_s_in_quadrature():
    ends, eta, doubt, _ = predicted("student", "classical")
    (nu, sigma), residuals = fit("student")[2], Y["student"] - eta
    # The scores' mean square estimates the information, which is (ν + 1)/(ν + 3)σ².
    scores = (nu + 1) * W**0.5 * residuals / (nu * sigma**2 + W * residuals**2)
    scale = sigma**2 * (scores @ scores / (N - 2)) / ((nu + 1) / (nu + 3) / sigma**2)
    own, mean = stats.t.ppf(0.9, nu) * np.sqrt(scale / W), stats.t.ppf(0.9, N - 2) * doubt**0.5
    assert_allclose(ends, eta + [[-1], [1]] * np.hypot(own, mean), rtol=1e-6)
