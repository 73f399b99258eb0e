"""Beside a shrunk curve, everything else is generalised least squares under that curve's prior."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space, orth
from scipy.optimize import minimize_scalar
from sklearn.linear_model import Ridge

import plm
from tests.core.support import column
from tests.core.test_noise_oracles import estimated

N = 100
RNG = np.random.default_rng(0)
Z, FIRM, (A, B, V, NOISE) = np.linspace(0, 1, N), np.arange(N) % 10, RNG.normal(size=(4, N))
U, X, ONE = (Z + RNG.random(N)) / 2, A + np.sin(8 * Z) / 5, np.ones(N)
TABLE = {"z": Z, "u": U, "x": X, "b": B, "d": B + V, "firm": FIRM, "c": FIRM % 5}
TABLE["y"] = X + np.sin(6 * Z) + np.cos(7 * U) + np.cos(FIRM) / 2 + (NOISE + V) / 3
OPTIONS = {"method": "reml", "cov": "classical"}


def curve(predictor, index, z):
    """Its free columns and its shrunk ones, on the rows."""
    basis = predictor.layouts[0].bases[index]
    columns = predictor.design.smooths[index].grid.block([z], None, 1).times(basis.columns)
    return np.hsplit(columns, [basis.size - basis.shrunk])


def hat(free, shrunk):
    design = np.block(
        [[free, shrunk], [np.zeros((shrunk.shape[1], free.shape[1])), np.eye(shrunk.shape[1])]]
    )
    frame = orth(design)[:N]
    return frame @ frame.T


def test_concurvity_and_stability():
    model, report = plm.fit_and_diagnose(TABLE, "y ~ x + s(z) + s(u)", **OPTIONS)
    found, moves = estimated(TABLE, "y ~ x + s(z) + s(u)", **OPTIONS)[1], [0]
    for index, z, other in ((0, Z, U), (1, U, Z)):
        free, shrunk = curve(found.predictor, 1 - index, other)
        g = np.array(model.curve(model.smooths[index].name, z).g)
        share = g @ hat(np.c_[ONE, X, free], shrunk) @ g / (g @ g)
        assert report.smooths[index].concurvity == pytest.approx(share)
        grid, rest = (
            found.predictor.design.smooths[index].grid,
            X - hat(np.c_[ONE, free], shrunk) @ X,
        )
        rivals = grid.block([z], None, 1).times(found.choices[0][index].rivals)
        moves += [*(-rest @ rivals / (rest @ X))]
    stability, slope = report.stability["x"], column(model)[1]
    assert_allclose([stability.low - slope, stability.high - slope], [min(moves), max(moves)], 1e-6)


def test_two_stage_least_squares():
    model = plm.fit(TABLE, "y ~ x + s(z) | d ~ b", **OPTIONS)
    free, shrunk = curve(model.fitted.predictor, 0, Z)
    rest = B - hat(np.c_[ONE, X, free], shrunk) @ B
    assert column(model)[2] == pytest.approx(rest @ TABLE["y"] / (rest @ TABLE["d"]), rel=1e-8)


def test_a_random_effect_s_variance():
    model = plm.fit(TABLE, "y ~ x + s(z) + re(firm)", **OPTIONS)
    free, shrunk = curve(model.fitted.predictor, 0, Z)
    contrasts = null_space(np.c_[ONE, X, free].T)

    def deviance(ratio):
        matrix = np.eye(N) + shrunk @ shrunk.T + ratio * (FIRM[:, None] == FIRM)
        matrix, y = contrasts.T @ matrix @ contrasts, TABLE["y"] @ contrasts
        return len(y) * np.log(y @ np.linalg.solve(matrix, y)) + np.linalg.slogdet(matrix)[1]

    ratio = (model.document.random_effects[0].sd / model.metrics.sigma) ** 2
    assert ratio == pytest.approx(minimize_scalar(deviance, bounds=(0, 5)).x, rel=1e-3)


def test_a_penalty_s_path():
    options = {"penalty": "ridge", "scale": "none", "cluster": "c", "method": "reml"}
    model = plm.fit(TABLE, "y ~ x + b + s(z)", **options)
    path, rest = model.document.path, np.eye(N) - hat(*curve(model.fitted.predictor, 0, Z))
    x, y, errors = rest @ np.c_[X, B], rest @ TABLE["y"], np.zeros(N)
    for held in TABLE["c"] == np.arange(5)[:, None]:
        errors[held] = y[held] - Ridge(80 * path.alphas[60]).fit(x[~held], y[~held]).predict(
            x[held]
        )
    assert path.cv_error[60] == pytest.approx(np.mean(errors**2), rel=1e-6)
