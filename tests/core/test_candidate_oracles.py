"""The score of every kind of candidate, from its basis as docs/methods.md gives it, on the rows."""

import re
from itertools import product

import numpy as np
import pytest
from scipy.interpolate import BSpline, PchipInterpolator
from scipy.linalg import null_space, orth
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import plm
from tests.core.oracle import bumps

N = 90
RNG = np.random.default_rng(3)
Z = np.r_[0, np.sort(RNG.random(N - 2)), 1]
U, NOISE = RNG.permutation(Z), RNG.normal(0, 0.2, N)
LINE, EVEN = np.column_stack([Z**0, Z]), np.linspace(0, 1, 259)


def trials(y, formula="y ~ s(z)", z=Z, u=U, **options):
    model = plm.fit({"y": y, "z": z, "u": u}, formula, cov="classical", **options)
    return model, model.smooths[-1].selection + model.smooths[-1].rejected


def aic(y, free, columns, charge=0):
    frame = orth(np.hstack([free, columns]), 1e-11)
    return np.log(np.mean((y - frame @ (y @ frame)) ** 2)) + 2 * (frame.shape[1] + charge) / N


def reml(y, free, columns, k, charge=0):
    """−2·log of the restricted likelihood, summed over the prior's sizes, with the charges."""
    contrasts = null_space(free.T)
    values, vectors = np.linalg.eigh(contrasts.T @ columns @ columns.T @ contrasts)
    variances = 1 + np.exp(np.arange(-1, 28, 0.75))[:, None] / N * np.maximum(values, 0)
    squares = ((y @ contrasts @ vectors) ** 2 / variances).mean(axis=1)
    logs = -(len(values) * np.log(squares) + np.log(variances).sum(axis=1)) / 2
    return (-2 * logsumexp(logs) + 4 * charge + 1.5 * np.log(k)) / N


def prior(basis, z=Z):
    """Scaled to a variance of 1 on average along the axis."""
    return basis(z) / np.sqrt(np.mean(np.sum(basis(EVEN) ** 2, axis=1)))


def log_warp(name):
    strength = float(re.search(r"\d+", name)[0])
    if "mirrored" in name:
        return lambda z: 1 - np.log1p(strength * (1 - z)) / np.log1p(strength)
    return lambda z: np.log1p(strength * z) / np.log1p(strength)


def gaussian_prior(name, k):
    """The columns and the charge of a candidate of `reml`."""
    if "nested" in name:
        parts = [(j, lambda z, j=j: bumps(z, j, 1, 2)) for j in (2, 3, 5, 9, 16)]
        return prior(lambda z: np.hstack([prior(own, z) / (j - 1) ** 1.5 for j, own in parts])), -2
    if "log" in name:
        return prior(lambda z: bumps(log_warp(name)(z), k, 1, 2)), 1
    if "zoom" in name:
        at, taper = map(float, name[5:-1].split(","))
        at, width = round(at * 70) / 70, 0.02 if taper == 1 else 0.04

        def zoomed(z):
            places = np.arcsinh((np.r_[0, 1, z] - at) / width)
            places = (places[2:] - places[0]) / (places[1] - places[0])
            return bumps(places, k, 1, 2) * np.hypot(width, z - at)[:, None] ** taper

        return prior(zoomed), 2.5
    return prior(lambda z: bumps(z, k, 1, 2)), 0


@pytest.mark.parametrize(
    ("g", "at"), [(2.0 * (Z > 0.4), 0.4), (9 * np.abs(Z - 0.6), 0.6), (Z, None)]
)
def test_reml_s_warped_zoomed_and_nested_gaussians(g, at):
    """Where the curve is straight, the weakest priors count, and so does their scale."""
    found = trials(g + NOISE, method="reml")[1]
    kinds = {re.sub(r"\(.*", "", each.placement) for each in found}
    assert kinds - {"zoom"} == {"equispaced", "equispaced, nested", "log", "mirrored log"}
    places = {float(each.placement[5:].split(",")[0]) for each in found if "zoom" in each.placement}
    assert (len(places) == 5 and max(abs(each - at) for each in places) < 0.1) if at else not places
    assert sum(each.weight for each in found) == pytest.approx(1)
    for each in (each for each in found if each.k <= 16):
        columns, charge = gaussian_prior(each.placement, each.k)
        expected = reml(g + NOISE, LINE, columns, each.k, charge)
        assert each.score == pytest.approx(expected, abs=2e-3), each


def test_select_s_warped_gaussians():
    y = np.sin(7 * Z**0.5) + NOISE
    model, found = trials(y)
    warped = [each for each in found if "log" in each.placement and each.k <= 8]
    assert len(warped) > 8
    for each in warped:
        columns = bumps(log_warp(each.placement)(Z), each.k, 1.5)
        assert each.score == pytest.approx(aic(y, LINE, columns, 1), abs=1e-3), each
    smooth = model.smooths[0]
    places = log_warp(smooth.placement)(np.array(smooth.centers))
    assert places == pytest.approx(np.linspace(0, 1, smooth.k), abs=1e-3)


def splines(z, k):
    return BSpline.design_matrix(z, np.arange(-3, k + 5) / (k + 1), 3, extrapolate=True).toarray()


def cyclic_splines(z, k):
    return splines(z, k - 1) @ np.eye(k)[np.arange(k + 3) % k]


def cyclic_bumps(z, k, spacings):
    distances = z[:, None, None] - np.arange(k)[:, None] / k - np.arange(-9, 10)
    return np.exp(-((distances * k / spacings) ** 2) / 2).sum(axis=2)


def p_splines(z, k):
    """Second differences are independent. The line that they leave free has a column."""
    bends = np.linalg.pinv(np.diff(np.eye(k + 4), 2, axis=0))
    return splines(z, k) @ np.c_[bends, np.linspace(-1, 1, k + 4) * np.abs(bends).max()]


def cyclic_p_splines(z, k):
    step = np.eye(k) - np.roll(np.eye(k), 1, axis=0)
    return cyclic_splines(z, k) @ np.linalg.pinv(step.T @ step, 1e-10)


@pytest.mark.parametrize(
    ("smooth", "method", "basis"),
    [
        ("s(z, basis=bspline, centers=equispaced)", "reml", p_splines),
        ("s(z, basis=bspline, period=1)", "reml", cyclic_p_splines),
        ("s(z, period=1)", "reml", lambda z, k: cyclic_bumps(z, k, 1)),
        ("s(z, basis=bspline, period=1)", "select", cyclic_splines),
        ("s(z, period=1)", "select", lambda z, k: cyclic_bumps(z, k, 1.5)),
    ],
)
@pytest.mark.parametrize("size", [0, 1])
def test_splines_and_cycles(smooth, method, basis, size):
    y, free = (
        size * np.exp(np.sin(2 * np.pi * Z)) + NOISE,
        LINE[:, : 1 if "period" in smooth else 2],
    )
    found = [each for each in trials(y, f"y ~ {smooth}", method=method)[1] if 4 <= each.k <= 11]
    assert len(found) >= 4
    for each in found:
        if method == "select":
            expected = aic(y, free, basis(Z, each.k))
        else:
            expected = reml(y, free, prior(lambda z, k=each.k: basis(z, k)), each.k)
        assert each.score == pytest.approx(expected, abs=1e-3), each


@pytest.mark.parametrize("basis", ["rbf", "bspline"])
def test_centres_at_quantiles(basis):
    z, y = Z**2, np.sin(6 * Z) + NOISE
    smooth = trials(y, z=z, k=5, centers="quantile", basis=basis)[0].smooths[0]
    shares = np.linspace(0, 1, 5) if basis == "rbf" else np.arange(1, 6) / 6
    centers = np.array(smooth.centers)
    assert centers == pytest.approx(np.quantile(z, shares, method="inverted_cdf"), abs=1.3e-4)
    if basis == "rbf":
        columns = np.exp(-(((z[:, None] - centers) / (1.5 * np.gradient(centers))) ** 2) / 2)
    else:
        columns = BSpline.design_matrix(z, np.r_[[0] * 4, centers, [1] * 4], 3).toarray()
    assert smooth.selection[0].score == pytest.approx(aic(y, np.c_[z**0, z], columns), abs=1e-3)


def test_a_few_uneven_values_are_tried_at_their_ranks():
    values = np.array([0, 0.04, 0.2, 0.25, 0.5, 0.55, 0.6, 0.9, 1])
    ranks = np.arange(N) % 9
    z, y = values[ranks], np.sin(ranks) + NOISE
    found = [each for each in trials(y, z=z)[1] if each.placement == "ranks"]
    assert len(found) > 4
    for each in found:
        expected = aic(y, np.c_[z**0, z], bumps(ranks / 8, each.k, 1.5), 1)
        assert each.score == pytest.approx(expected, abs=3e-3), each
    smooth = trials(y, z=z, method="reml", k=4)[0].smooths[0]
    places = PchipInterpolator(values, np.arange(9) / 8)(smooth.centers[2:-2])
    assert smooth.placement == "ranks" and places == pytest.approx(np.arange(4) / 3, abs=0.01)


def beam_modes(z, count):
    """A line, and the eigenfunctions of ∫g″² with their frequencies, each averaging zero."""
    guesses = np.pi * (np.arange(1, count) + 0.5)
    omega = np.array([brentq(lambda w: np.cos(w) - 1 / np.cosh(w), g - 1, g + 1) for g in guesses])
    ratio, angles = (np.cosh(omega) - np.cos(omega)) / (np.sinh(omega) - np.sin(omega)), omega * z
    modes = np.cosh(angles) + np.cos(angles) - ratio * (np.sinh(angles) + np.sin(angles))
    modes = np.hstack([12**0.5 * z, modes])
    return list(zip(np.r_[2, guesses], (modes - modes.mean(axis=0)).T, strict=True))


def harmonics(z, count):
    waves = [
        (2 * np.pi * j, 2**0.5 * wave(2 * np.pi * j * z[:, 0]))
        for j in range(1, count)
        for wave in (np.cos, np.sin)
    ]
    return [(omega, wave - wave.mean()) for omega, wave in waves]


@pytest.mark.parametrize(
    ("is_cyclic", "method"), [(False, "select"), (True, "select"), (True, "reml")]
)
def test_a_tensor_s_products_of_waves(is_cyclic, method):
    y, one = 3 * np.sin(2 * np.pi * Z) * (U - 0.5) ** 2 + NOISE, np.ones(N)
    across, up = (harmonics if is_cyclic else beam_modes)(Z[:, None], 9), beam_modes(U[:, None], 9)
    if is_cyclic:  # It holds its main effects too, of which the line in u is free.
        formula, free = "y ~ s(z, u, period=[1, null])", np.c_[one, U]
        pairs = [*product([(0, one), *across], [(0, one), *up])][2:]
    else:
        formula = "y ~ s(z, k=1, centers=equispaced) + s(u, k=1, centers=equispaced) + s(z, u)"
        pairs = [*product(across, up)]
        free = np.c_[LINE, U, bumps(Z, 1, 1.5), bumps(U, 1, 1.5)]
    found = [each for each in trials(y, formula, method=method)[1] if 1 <= each.k <= 6]
    assert len({each.placement for each in found}) >= 4
    for each in found:
        s, t = map(float, each.placement[7:-1].split(","))
        roughness = np.array([(s * a) ** 4 + (t * b) ** 4 for (a, _), (b, _) in pairs])
        used = roughness <= np.sort(roughness)[each.k - 1] * (1 + 1e-9)
        columns, charge = np.array([a * b for (_, a), (_, b) in pairs])[used].T, 0.5 * (s != t)
        if method == "select":
            expected = aic(y, free, columns, charge)
        else:
            shares = 1 / roughness[used] / (1 / roughness[used]).sum()
            expected = reml(y, free, columns * shares**0.5, each.k, charge)
        assert each.score == pytest.approx(expected, abs=3e-3), each


@pytest.mark.parametrize("size", [0, 1])
def test_a_surface_s_gaussians_alone_and_nested(size):
    y, points = size * np.sin(4 * Z) * np.cos(3 * U) + NOISE, np.c_[Z, U]
    model, found = trials(y, "y ~ s(z, u)", method="reml")
    centers = model.fitted.predictor.design.smooths[0].grid.centers
    levels = {}
    for own in np.split(centers, np.cumsum([3, 6, 12, 25]))[:4]:
        widths = np.sort(cdist(own, own))[:, 1:5].mean(axis=1)
        levels[len(own)] = np.exp(-((cdist(points, own) / widths) ** 2) / 2)
        nearest = cdist(points, own).argmin(axis=1)
        means = [points[nearest == j].mean(axis=0) for j in range(len(own))]
        assert np.abs(own - means).mean() < 0.01
    assert len(found) == 10
    for each in found:
        columns = levels[each.k]
        if decay := re.search(r"0\.\d", each.placement):
            coarser = (k for k in levels if k <= each.k)
            columns = np.hstack([levels[k] * float(decay[0]) ** np.log2(k / 3) for k in coarser])
        assert each.score == pytest.approx(reml(y, np.c_[LINE, U], columns, each.k), abs=1e-3)
