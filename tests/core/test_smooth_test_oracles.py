"""The tests of cycles, surfaces and clustered curves, beside their scores on the rows."""

from itertools import product

import numpy as np
import pytest
from scipy.linalg import orth
from scipy.spatial.distance import cdist

import plm
from tests.core.oracle import bumps
from tests.core.test_oracles import beyond, classical_p, robust_p, splines

N = 72
RNG = np.random.default_rng(0)
Z, ONE, FIRM = np.linspace(0, 1, N), np.ones(N), RNG.permutation(N) % 12
U, Y = RNG.permutation(Z), np.sin(9 * Z) / 2 + RNG.normal(size=N)


def checks(formula, y=Y, **options):
    table = {"y": y, "z": Z, "u": U, "firm": FIRM, "t": np.argsort(U)}
    model, report = plm.fit_and_diagnose(table, formula, **{"cov": "classical"} | options)
    return model, report.smooths[-1]


def independent_noise(y, design):
    frame = orth(design, 1e-10)
    squares, leverages = (y - frame @ (y @ frame)) ** 2, np.sum(frame**2, axis=1)
    variance = squares.sum() / (N - frame.shape[1])
    return np.diag(squares / (1 - leverages) + leverages * variance), variance


def finer_p(design, waves):
    """Of the waves' combinations that keep a thousandth of their variation beside the fit."""
    frame, waves = orth(design, 1e-10), waves - waves.mean(axis=0)
    waves /= np.linalg.norm(waves, axis=0)
    directions, strengths, _ = np.linalg.svd(waves - frame @ (frame.T @ waves), False)
    noise = independent_noise(Y, design)[0]
    return robust_p(Y, directions[:, strengths**2 > 1e-3], noise, N - frame.shape[1])


def test_a_cycle_is_checked_against_sines_and_cosines():
    smooth = checks("y ~ s(z, period=1, k=3)")[1]
    angles = 2 * np.pi * np.outer(Z, np.arange(1, 6))
    design = np.exp(
        -(((Z[:, None, None] - [[0], [1 / 3], [2 / 3]] - np.arange(-9, 9)) * 2) ** 2) / 2
    )
    expected = finer_p(design.sum(axis=2), np.c_[np.cos(angles), np.sin(angles)])
    assert smooth.k_check.p_value == pytest.approx(expected, rel=2e-3)


def test_a_curve_is_checked_against_cosines():
    smooth = checks("y ~ s(z, k=1, centers=equispaced)")[1]
    expected = finer_p(np.c_[ONE, Z, bumps(Z, 1, 1.5)], np.cos(np.pi * np.outer(Z, range(1, 11))))
    assert smooth.k_check.p_value == pytest.approx(expected, rel=2e-3)


def test_an_interaction_is_checked_against_products_of_cosines():
    """Twice its one parameter and six more make 8, so there are 3 on each side."""
    mains = "s(z, k=1, centers=equispaced) + s(u, k=1, centers=equispaced)"
    smooth = checks(f"y ~ {mains} + s(z, u, k=1)", method="select")[1]
    waves = [np.cos(np.pi * i * Z) * np.cos(np.pi * j * U) for i, j in product([1, 2, 3], repeat=2)]
    design = np.c_[ONE, Z, U, Z * U, bumps(Z, 1, 1.5), bumps(U, 1, 1.5)]
    assert smooth.k_check.p_value == pytest.approx(finer_p(design, np.transpose(waves)), rel=0.02)


def test_a_surface_is_tested_on_12_gaussians_and_checked_against_the_first_ones():
    (model, smooth), points = checks("y ~ s(z, u)"), np.c_[Z, U]
    centers = model.fitted.predictor.design.smooths[0].grid.centers
    gaussians = [
        np.exp(-((cdist(points, own) / np.sort(cdist(own, own))[:, 1:5].mean(axis=1)) ** 2) / 2)
        for own in np.split(centers, np.cumsum([3, 6, 12, 25]))[:4]
    ]
    plane = np.c_[ONE, points]
    assert smooth.linearity.p_value == pytest.approx(classical_p(Y, plane, gaussians[2]), rel=2e-3)
    assert model.smooths[0].k == 6
    first = np.hstack([points, *gaussians])[:, : 2 * ((N - 9) // 4)]
    expected = finer_p(np.c_[plane, gaussians[1]], first)
    assert smooth.k_check.p_value == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_with_clusters_a_test_must_hold_under_the_sandwich_and_under_the_noise_model(seed):
    rng, together = np.random.default_rng(seed), FIRM[:, None] == FIRM
    y = Y + 1.5 * rng.normal(size=12)[FIRM]
    model, smooth = checks("y ~ s(z, k=2, centers=equispaced)", y, cov="cluster", cluster="firm")
    design, share = np.c_[ONE, Z, bumps(Z, 2, 1.5)], model.document.noise.icc
    (alone, variance), residuals = (
        independent_noise(y, design),
        y - design @ np.linalg.lstsq(design, y)[0],
    )
    sandwich = np.outer(residuals, residuals) * together * 12 / 11 * (N - 1) / (N - 4)
    modelled = (1 - share) * alone + share * variance * together
    tested = beyond(ONE[:, None], splines(Z, 5))
    expected = max(robust_p(y, tested, noise, 11) for noise in (sandwich, modelled))
    assert smooth.no_effect.p_value == pytest.approx(expected, rel=2e-3)


def test_k_check_under_classical_errors_finds_the_noise_that_the_default_does():
    y = Y / 2 + np.convolve(np.random.default_rng(1).normal(size=N), np.ones(4))[np.argsort(U)]
    (model, default), (_, classical) = (
        checks("y ~ s(z, k=2, centers=equispaced)", y, cov=cov, time="t")
        for cov in ("auto", "classical")
    )
    assert model.document.noise.rho > 0.3
    assert classical.k_check.statistic == pytest.approx(default.k_check.statistic)


def test_a_robust_test_adds_the_bias_from_shrinking_the_other_curve():
    y = 5 * (Y + np.sin(6 * U))
    model, smooth = checks("y ~ s(u) + s(z)", y, method="reml", cov="hc0")
    predictor, residuals = model.fitted.predictor, y - model.predict({"z": Z, "u": U}).predictions
    grid, basis = predictor.design.smooths[0].grid, predictor.layouts[0].bases[0]
    prior = grid.block([U], None, 1).times(basis.columns[:, 1:])
    marginal = np.eye(N) + prior @ prior.T
    whitener = np.linalg.inv(np.linalg.cholesky(marginal))
    tested = whitener.T @ beyond(whitener @ np.c_[ONE, U], whitener @ splines(Z, 5))
    noise = np.diag(residuals**2) + residuals @ y / N * prior @ prior.T
    expected = robust_p(y, tested, noise, model.document.df_residual)
    assert smooth.no_effect.p_value == pytest.approx(expected, rel=0.005)
