"""What the noise changes in a search, beside generalised least squares on the rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import null_space, orth
from scipy.optimize import brentq, minimize_scalar
from scipy.sparse import csr_array
from scipy.special import softmax

import plm
from plm.data.loading import load
from plm.estimators.estimate import estimate
from plm.estimators.reweighting import predicts_as_well
from plm.inference.infer import infer
from plm.smoothing.partial_residuals import ErrorScale, PartialResidualProblem
from tests.core.oracle import bumps
from tests.core.support import column

N = 200
RNG = np.random.default_rng(4)
Z, FIRM, T = np.linspace(0, 1, N), RNG.permutation(N) % 20, RNG.permutation(N)
X, OWN, SHARED, W = *RNG.normal(size=(3, N)), np.exp(RNG.normal(1, 0.7, N))
TABLE = {"x": X, "z": Z, "firm": FIRM, "t": T, "w": W}
SIGNAL, FREE = X + np.sin(6 * Z), np.c_[Z**0, X, Z]
RUNS = np.convolve(SHARED, 0.7 ** np.arange(20))[T]


def inferred(y, formula="y ~ x + s(z)", **options):
    spec = plm.specify(formula, **options)
    schema, rows = load(TABLE | {"y": y}, [spec], spec.variables)
    problem, found = estimate(spec, schema, rows)
    return problem, found, infer(problem, found, spec, schema)


def precision_beyond(covariance, columns):
    """P, for y'Py the RSS of generalised least squares on the columns."""
    contrasts = null_space(columns.T)
    return contrasts @ np.linalg.solve(contrasts.T @ covariance @ contrasts, contrasts.T)


@pytest.mark.parametrize(
    ("errors", "options"),
    [
        (OWN, {"weights": "w"}),
        (OWN * np.exp(2.5 * Z) / W**0.5, {"weights": "w"}),
        ((OWN + SHARED[FIRM]) * np.exp(2.5 * Z), {"cluster": "firm", "weights": "w"}),
        ((OWN / 2 + RUNS) * np.exp(2.5 * Z) / W**0.5, {"time": "t", "weights": "w"}),
    ],
    ids=["survey", "unequal", "clusters", "serial"],
)
def test_candidates_are_scored_by_generalised_least_squares_and_kish_s_effect(errors, options):
    y = SIGNAL + errors / 4
    problem, found, _ = inferred(y, k_max=6, centers="equispaced", **options)
    noise, (choice,) = found.noise, found.choices[0]
    pilot = noise.pilot.eta(next(iter(problem.rows.map(lambda part: part))))[0]
    pilot = pilot[T] if "time" in options else pilot
    relative = noise.variance({"any:x": X, "quantity:z": Z}, pilot)
    assert noise.is_unequal == (errors is not OWN) == (np.mean(1 / relative) > 1.25)
    squares = W * (y - pilot) ** 2 / relative
    kish = np.average(squares, weights=W) / squares.mean()

    share, together = noise.correlation.share if noise.correlation else 0, 0
    assert (share > 0) == (len(options) > 1)
    if "cluster" in options:
        together = (FIRM[:, None] == FIRM) / W.mean()
    if "time" in options:
        together = noise.correlation.rho ** np.abs(T[:, None] - T) / np.outer(W, W) ** 0.5
        # The level of the noise is left to the intercept.
        apart = noise.correlation.rho ** np.abs(T[:, None] - T)
        together -= 1 / np.linalg.inv(apart).sum() / np.outer(W, W) ** 0.5
    covariance = (np.diag((1 - share) / W) + share * together) * np.outer(relative, relative) ** 0.5
    for candidate, score in zip(choice.candidates[::2], choice.scores[::2], strict=True):
        rss = y @ precision_beyond(covariance, np.c_[FREE, bumps(Z, candidate.k, 1.5)]) @ y
        misfit = np.log(rss / W.sum()) / (kish if kish > 1.1 else 1)
        assert score == pytest.approx(misfit + 2 * (3 + candidate.k) / N, abs=1e-5)


def test_reml_shrinks_least_squares_as_it_would_shrink_the_fit_under_the_noise():
    y = SIGNAL + (OWN + 2 * SHARED[FIRM]) / 2
    options = {"method": "reml", "k": 6, "centers": "equispaced", "cluster": "firm"}
    _, found, inference = inferred(y, **options)
    share = found.noise.correlation.share
    noisy = precision_beyond((1 - share) * np.eye(N) + share * (FIRM[:, None] == FIRM), FREE)
    plain, columns = precision_beyond(np.eye(N), FREE), bumps(Z, 6, 1, 2)
    columns /= np.sqrt(np.mean(np.sum(columns**2, axis=1)))
    values, vectors = np.linalg.eigh(columns.T @ noisy @ columns)
    columns, ratios = columns @ vectors, np.exp(np.arange(-1, 28, 0.75))[:, None] / N

    def rss(ratio):
        return y @ noisy @ y - np.sum((y @ noisy @ columns) ** 2 / (1 / ratio + values), axis=-1)

    deviances = (N - 3) * np.log(rss(ratios)) + np.log1p(ratios * values).sum(axis=1)
    ratio = np.exp(softmax(-deviances / 2) @ np.log(ratios))
    information = columns.T @ plain @ columns
    ridge = information.diagonal() / (ratio * values)
    smoother = np.linalg.solve(information + np.diag(ridge), columns.T @ plain)
    edf = np.trace(smoother @ columns)
    assert inference.scores.information.edf == pytest.approx(3 + edf, abs=0.01)
    assert inference.metrics.rss == pytest.approx(
        np.sum((plain @ (y - columns @ smoother @ y)) ** 2), rel=1e-3
    )
    # The smoothing bias keeps the prior that was found, and counts 1 + 4/(edf + ½) times.
    priors = np.sort(inference.scores.prior_variances[3:])
    expected = np.sort((rss(ratio) / N * ratio * ridge)[values * ratio > 0.05])
    nearest = priors[np.abs(priors / (1 + 4 / (edf + 0.5)) - expected[:, None]).argmin(axis=1)]
    assert_allclose(nearest, expected * (1 + 4 / (edf + 0.5)), rtol=0.02)


@pytest.mark.parametrize("slopes", ["x", "x + z + w + t + I(x^2)"])
def test_weights_may_raise_rss_by_a_multiple_of_the_noise_that_least_squares_fits(slopes):
    y = X + OWN * np.exp(X / 2)
    problem, found, _ = inferred(y, f"y ~ {slopes}", weights="w")
    fit = smf.wls(
        f"y ~ {slopes.replace('^', '**')}", pd.DataFrame(TABLE).assign(y=y), weights=W
    ).fit()
    noise = np.sum(orth(fit.model.wexog) ** 2, axis=1) @ fit.wresid**2
    allowed = np.clip(0.03 * fit.ssr, 1.5 * noise, 3 * noise)
    for share in (0.99, 1.01):
        theta = found.predictor.theta.copy()
        theta[0] += np.sqrt(share * allowed / W.sum())
        moved = replace(found.solution, predictor=replace(found.predictor, theta=theta))
        assert predicts_as_well(problem, found, replace(found, solution=moved)) == (share < 1)


@pytest.mark.parametrize(("least", "is_known"), [(0, False), (2.5, False), (2.5, True)])
def test_the_misfit_is_a_normal_deviance_at_the_likeliest_scale_allowed(least, is_known):
    scale, sums = ErrorScale(50, 0.0, 3.0, least, is_known, 1.7), np.array([30.0, 100, 140, 900])
    bounds = least + 1e-9, least + 1e-9 if is_known else 100
    best = [minimize_scalar(lambda v, s=s: 45 * np.log(v) + s / v, bounds=bounds) for s in sums]
    assert_allclose(np.diff(scale.misfit(sums, 45)), np.diff([b.fun for b in best]) / 1.7, 1e-5)
    assert scale.variance(900) == pytest.approx(1.7 * (least if is_known else 900 / 50))


@pytest.mark.parametrize("form", [csr_array, np.asarray])
def test_the_roughness_of_white_noise_has_mean_0_and_variance_1(form):
    """It is a quadratic form in the errors, whose moments follow from its matrix."""
    basis = np.abs(np.random.default_rng(0).normal(size=(12, 5))) * [1, 2, 3, 0, 1]
    own, fitted = basis.T @ basis, np.arange(5.0)

    def roughness(errors):
        score = (basis @ fitted + errors) @ basis
        problem = PartialResidualProblem(form(own), csr_array(own), np.zeros((0, 5)), score, 0, 0)
        return problem.roughness(fitted, 4.0)

    units, level = 2 * np.eye(12), roughness(np.zeros(12))
    matrix = np.array([[roughness(a + b) - roughness(a - b) for a in units] for b in units]) / 4
    assert (level + matrix.trace(), 2 * np.sum(matrix**2)) == pytest.approx((0, 1))


def followed(x, others, curve):
    """E[x | z] by a ridge on cosines, beyond the curve, and its gain in −2·log-likelihood."""
    order, frame = np.arange(1, N // 5 + 1), orth(np.c_[others, curve])
    x = x - frame @ (x @ frame)
    waves = np.cos(np.pi * np.outer(Z, order)) / order**1.5
    waves -= orth(curve) @ (orth(curve).T @ waves)
    found = []
    for ratio in np.exp(np.arange(-1, 22)) / N:
        matrix = np.eye(len(order)) + ratio * waves.T @ waves
        mean = waves @ np.linalg.solve(matrix, ratio * x @ waves)
        fall = -(N - frame.shape[1] - 1) * np.log1p(-(mean @ x) / (x @ x))
        found.append((fall - np.linalg.slogdet(matrix)[1], mean))
    return max(found, key=lambda pair: pair[0])


def test_a_curve_gains_the_mean_of_an_x_that_clearly_follows_z():
    """y is straight in z, so the search leaves all that x's waves could stand in for."""
    line, wave, frame = FREE[:, ::2], np.sin(9 * Z), orth(np.c_[FREE, W, bumps(Z, 20, 1.5)])
    errors = OWN - frame @ (OWN @ frame) + 0.02 * wave
    least = brentq(lambda a: followed(X + a * wave, W, line)[0] - 5 - 2 * np.log(2), 0, 2)
    for share in (0.98, 1.02, 4):
        x = X + share * least * wave
        model = plm.fit(TABLE | {"x": x, "y": x + errors}, "y ~ x + w + s(z)", cov="classical")
        design = np.c_[x, W, line, followed(x, W, line)[1]][:, : 4 + (share > 1)]
        assert (model.smooths[0].k, round(model.document.edf)) == (0, design.shape[1])
        variances = np.linalg.inv(design.T @ design).diagonal() * model.metrics.sigma**2
        assert_allclose(column(model, "std_error")[1:], variances[:2] ** 0.5, rtol=1e-3)
        assert_allclose(column(model)[1:], np.linalg.lstsq(design, x + errors)[0][:2], atol=5e-5)


def test_each_curve_s_search_counts_the_other_s_warp():
    y = np.sin(7 * np.log1p(10 * Z) / np.log(11)) + np.sin(T / 40) + OWN / 20
    model = plm.fit(TABLE | {"y": y}, "y ~ s(z) + s(t)", cov="classical")
    assert "log" in model.smooths[0].placement
    for smooth in model.smooths:
        best = min(each.score for each in smooth.selection)
        assert best == pytest.approx(model.metrics.aic, abs=1e-6)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_the_scores_of_labels_and_counts_are_those_of_the_working_model(family):
    rng, mean = np.random.default_rng(0), np.exp(SIGNAL / 2)
    y = rng.poisson(mean) if family == "poisson" else rng.binomial(1, mean / (1 + mean))
    options = {"family": family, "cov": "classical", "method": "select", "centers": "equispaced"}
    model = plm.fit(TABLE | {"y": y}, "y ~ x + s(z, k=3)", **options)
    found = model.predict(TABLE)
    mean = found.probabilities["1"] if found.probabilities else found.predictions
    variance = (stats.poisson if family == "poisson" else stats.bernoulli).var(mean)
    pearson = np.mean((y - mean) ** 2 / variance)
    assert model.smooths[0].selection[0].score == pytest.approx(pearson + 2 * 6 / N, rel=0.02)


def test_columns_that_together_are_a_function_of_z_get_no_column_for_it():
    """Each has noise to spare, but their sum has none."""
    wave = np.sin(14 * Z)
    table = TABLE | {"a": wave + X, "b": wave - X + OWN / 100, "y": Z + SHARED}
    model = plm.fit(table, "y ~ a + b + s(z)", cov="classical")
    plain = plm.fit(table, "y ~ a + b + z", cov="classical")
    assert model.smooths[0].k == 0
    assert_allclose(column(model, "std_error")[1:], column(plain, "std_error")[1:3], rtol=0.05)
