"""Bands past the rows, and those of surfaces, beside least squares on the same columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.special import softmax

import plm
from tests.core.oracle import bumps

N = 100
RNG = np.random.default_rng(1)
Z, U, NOISE = np.linspace(0, 1, N), RNG.permutation(np.linspace(0, 1, N)), RNG.normal(0, 0.3, N)


def curve_of(y, basis, rows, points):
    """ĝ at the points, and then columns whose squares sum to its variance."""
    centre = basis(rows).mean(axis=0)
    inverse = np.linalg.pinv(basis(rows) - centre)
    variance = np.var(y - (basis(rows) - centre) @ inverse @ y) * N / (N - 1 - len(inverse))
    return (basis(points) - centre) @ np.c_[inverse @ y, inverse * variance**0.5]


def variances(model, upper, middle):
    return (np.subtract(upper, middle) / stats.t.ppf(0.975, model.document.df_residual)) ** 2


@pytest.mark.parametrize("rule", ["hold", "linear"])
def test_past_the_range_the_variance_grows_with_the_curve_s_squared_slopes(rule):
    y, options = np.exp(2 * Z) + NOISE, {"centers": "equispaced", "cov": "classical"}
    model = plm.fit({"y": y, "z": 5 * Z + 2}, "y ~ s(z, k=3)", extrapolation=rule, **options)

    def at(points):
        return curve_of(y, lambda z: np.c_[z, bumps(z, 3, 1.5)], Z, np.array(points))

    slopes, past = np.diff(at(np.linspace(0, 1, 11)), axis=0) / 0.5, np.array([[-3.0], [2.0]])
    ends, tangents = at([0.0, 1.0]), (at([1e-5, 1 + 1e-5]) - at([-1e-5, 1 - 1e-5])) / 1e-4
    if rule == "hold":
        squares = np.sum(slopes**2, axis=1)
        growth, tangents = (squares.mean() + squares[[0, -1]]) / 2, 0 * tangents
    else:
        growth, ends = slopes.var(axis=0).sum() / 2, ends + past * tangents
    found = model.curve(at=[-1, 9])
    assert_allclose(found.g, ends[:, 0], rtol=1e-4)
    expected = np.sum(ends[:, 1:] ** 2, axis=1) + growth * past[:, 0] ** 2
    assert_allclose(variances(model, found.upper, found.g), expected, rtol=1e-3)
    expected = np.sum(tangents[:, 1:] ** 2, axis=1) + growth
    assert_allclose(variances(model, found.derivative_upper, found.derivative), expected, 1e-3)


def gaussians(model):
    """The surface's columns, for each number of centres."""
    centers = model.fitted.predictor.design.smooths[0].grid.centers
    return {
        len(own): lambda points, own=own: np.c_[
            points,
            np.exp(
                -((cdist(points, own) / np.sort(cdist(own, own))[:, 1:5].mean(axis=1)) ** 2) / 2
            ),
        ]
        for own in np.split(centers, np.cumsum([3, 6, 12, 25]))
    }


def test_a_selected_surface_s_band_gives_the_next_size_some_weight():
    y, rows = np.sin(3 * Z) * np.cos(3 * U) + NOISE, np.c_[Z, U]
    model = plm.fit({"y": y, "z": Z, "u": U}, "y ~ s(z, u)", cov="classical")
    smooth = model.smooths[0]
    scores = {each.k: N * each.score for each in smooth.selection + smooth.rejected}
    assert scores[2 * smooth.k] > scores[smooth.k] + 3
    scores[2 * smooth.k] = scores[smooth.k] + 3
    near = [k for k in scores if scores[k] < scores[smooth.k] + 8]
    fits = {k: curve_of(y, gaussians(model)[k], rows, rows) for k in near}
    moves = np.array([fits[k][:, 0] - fits[smooth.k][:, 0] for k in near])
    disagreement = 1.5**2 * softmax([-scores[k] / 2 for k in near]) @ moves**2
    found = model.curve(at=rows)
    expected = np.sum(fits[smooth.k][:, 1:] ** 2, axis=1) + disagreement
    assert_allclose(variances(model, found.upper, found.g), expected, rtol=0.01)


def test_a_surface_by_a_number_multiplies_its_columns():
    x, rows = 1 + np.cos(40 * Z), np.c_[Z, U]
    table = {"y": x * np.sin(3 * Z) + NOISE, "x": x, "z": Z, "u": U}
    model = plm.fit(table, "y ~ s(z, u, by=x, k=3)", cov="classical")
    design = np.c_[Z**0, x, x[:, None] * gaussians(model)[3](rows)]
    expected = design @ np.linalg.lstsq(design, table["y"])[0]
    assert_allclose(model.predict(table).predictions, expected, atol=1e-4)


def test_off_its_rows_a_surface_s_variance_grows_by_its_mean_square():
    u = (Z + U / 10 - np.min(Z + U / 10)) / np.ptp(Z + U / 10)
    y, mesh = np.sin(6 * Z) + NOISE, np.indices((11, 11)).reshape(2, -1).T / 10
    model = plm.fit({"y": y, "z": Z, "u": u}, "y ~ s(z, u, k=3)", cov="classical")
    found, fit = model.curve(at=mesh), curve_of(y, gaussians(model)[3], np.c_[Z, u], mesh)
    off = np.array(found.extrapolated)
    expected = np.sum(fit[:, 1:] ** 2, axis=1) + off * np.sum(fit[~off] ** 2, axis=1).mean()
    assert off.any()
    assert_allclose(variances(model, found.upper, found.g), expected, rtol=0.005)


def test_an_averaged_surface_s_band_doubles_the_candidates_disagreement():
    y, rows = np.sin(3 * Z) * np.cos(3 * U) + NOISE, np.c_[Z, U]
    model = plm.fit({"y": y, "z": Z, "u": U}, "y ~ s(z, u)", cov="classical", method="reml")
    levels = {k: basis(rows)[:, 2:] for k, basis in gaussians(model).items()}
    free, ratios = np.c_[Z**0, rows], np.exp(np.arange(-1, 28, 0.75))[:, None] / N
    contrasts = null_space(free.T)

    def prior(trial):
        decay = float(trial.placement[-4:-1]) if "nested" in trial.placement else 0
        sizes = [k for k in levels if k == trial.k or (decay and k < trial.k)]
        columns = np.hstack([levels[k] * (decay or 1) ** np.log2(k / 3) for k in sizes])
        values, vectors = np.linalg.eigh(contrasts.T @ columns @ columns.T @ contrasts)
        spreads = 1 + ratios * np.maximum(values, 0)
        squares = np.sum((y @ contrasts @ vectors) ** 2 / spreads, axis=1)
        logs = -((N - 3) * np.log(squares) + np.log(spreads).sum(axis=1)) / 2
        return np.exp(softmax(logs) @ np.log(ratios)) * columns @ columns.T

    def hat(covariance):
        marginal = np.eye(N - 3) + contrasts.T @ covariance @ contrasts
        return np.eye(N) - contrasts @ np.linalg.solve(marginal, contrasts.T) - 1 / N

    weighted = [(each.weight, prior(each)) for each in model.smooths[0].selection if each.weight]
    average = sum(weight * own for weight, own in weighted)
    mean = hat(average)
    disagreement = sum(weight * ((hat(own) - mean) @ y) ** 2 for weight, own in weighted)
    found = model.curve(at=rows)
    # For the error in τ: ĝ's slope in log τ, and the bias's two leading directions once more.
    bends = np.linalg.eigvalsh(mean)[:-2]
    slope = (hat(average * np.exp(1e-4)) - mean) @ y / 1e-4
    values, vectors = np.linalg.eigh(mean - mean @ mean)
    bias = vectors[:, -2:] ** 2 @ values[-2:] / (bends.sum() + 0.5)
    expected = (mean.diagonal() + bias) * model.metrics.sigma**2 + 2**2 * disagreement
    expected += (1.5 * slope) ** 2 * 2 / (bends @ bends + 0.5)
    assert_allclose(found.g, mean @ y, atol=1e-3)
    assert_allclose(variances(model, found.upper, found.g), expected, rtol=0.01)


def test_the_document_s_grid_has_the_95_percent_bands():
    model = plm.fit({"y": np.sin(6 * Z) + NOISE, "z": Z}, "y ~ s(z)")
    assert model.smooths[0].grid == model.curve(level=0.95)


def test_a_band_widens_alike_wherever_a_cycle_s_gap_lies():
    """A turn by one of the spacings moves the gap across the end of the axis."""
    bands = []
    for turn in (0, 0.5):
        table = {"y": np.sin(9 * Z) + NOISE, "z": (0.7 + 0.6 * Z + turn) % 1}
        model = plm.fit(table, "y ~ s(z, period=1, k=4, centers=equispaced)", cov="classical")
        bands.append(model.curve(at=(Z + turn) % 1).upper)
    assert_allclose(*bands, atol=1e-3)
