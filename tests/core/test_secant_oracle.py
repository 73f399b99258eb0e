"""The sandwich of `student` and `quantile`, from dense secants of each row's gradient."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh
from scipy.special import expit, logit

import plm

N = 200
RNG = np.random.default_rng(0)
X, W, ERRORS = RNG.normal(size=N), RNG.uniform(1, 3, N), RNG.standard_t(4, N)
DESIGN = np.c_[np.ones(N), X]


@pytest.mark.parametrize("growth", [0, 0.8])
@pytest.mark.parametrize("level", [None, 0.5, 0.85])
def test_the_bread_is_the_secant_across_each_row_s_own_interval(level, growth):
    """Where the noise grows with x, the intervals and the bread take several turns to agree."""
    table = {"x": X, "w": W, "y": X + ERRORS * np.exp(growth * X)}
    options = {"family": "quantile", "quantile": level} if level else {"family": "student"}
    model = plm.fit(table, "y ~ x", weights="w", cov="hc0", **options)
    family, residuals = model.fitted.family, table["y"] - model.predict(table).predictions

    def gradient(r):
        if level:
            return family.aim - expit(-r / family.bandwidth)
        return (family.nu + 3) * r / (family.nu + W * (r / family.sigma) ** 2)

    def variances(covariance):
        return np.sum(DESIGN @ covariance * DESIGN, axis=1)

    curvature, share = family.density if level else 1, level or 0.5
    information, odds = DESIGN.T * W * curvature @ DESIGN, share * (1 - share)
    leverage = W * curvature * variances(np.linalg.inv(information))
    pearson = gradient(residuals) * np.sqrt(W / curvature)
    reach, factor = min(3, 0.8 * np.sqrt(odds * N / 2)), 1
    if level:  # A logistic density at the level, over its mean across the step.
        step = reach * np.sqrt(leverage / odds)
        factor = odds * 2 * step / (expit(logit(level) + step) - expit(logit(level) - step))
        factor *= 1 + (reach * (2 * level - 1)) ** 2 * 2 / N / (6 * odds)

    bread = information
    for _ in range(4):
        errors = np.sqrt(variances(np.linalg.solve(bread, np.linalg.solve(bread, information).T)))
        step = reach * errors * np.sqrt(np.average(pearson**2, weights=W))
        left_out = residuals + pearson * errors * np.sqrt(leverage)
        rises = np.diff(gradient(left_out + np.outer([-1, 0, 1], step)), axis=0)
        secants = (1 - leverage**2) * factor * rises.mean(axis=0) / step + leverage**2 * curvature
        balance = max(np.prod(rises @ W) / np.mean(rises @ W) ** 2, 0.5)
        ratios, vectors = eigh(DESIGN.T * W * secants * balance @ DESIGN, bread)
        bread = bread @ vectors * np.maximum(ratios, 1 / 4) @ (bread @ vectors).T
        if np.abs(np.log(np.abs(ratios))).max() < np.log(1.5):
            break
    influences = np.linalg.solve(bread, DESIGN.T * W * gradient(residuals))
    assert_allclose(model.covariance().matrix, influences @ influences.T, rtol=1e-5)
