"""Correlated noise: its estimate, its checks and its errors, beside dense covariance matrices."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import null_space
from scipy.optimize import bisect, brentq, minimize, minimize_scalar

import plm
from plm.data.loading import load
from plm.diagnostics.noise import NoiseFacts
from plm.estimators.dependence import correlation_in
from plm.estimators.estimate import estimate
from plm.inference.covariances.modelled import Modelled
from plm.inference.covariances.newey_west import usual_lags
from plm.inference.infer import infer
from plm.noise.correlation import Correlation, Groups, RestrictedLikelihood, could_be_time
from plm.noise.model import NoiseModel
from plm.smoothing.partial_residuals import ErrorScale
from tests.core.oracle import bumps
from tests.core.support import InParts, column
from tests.core.test_noise_oracles import estimated, larger_of

N = 120
RNG = np.random.default_rng(7)
X, OWN, SHARED = RNG.normal(size=(3, N))
T, DESIGN = np.arange(N), np.c_[np.ones(N), X]
RUNS, CONTRASTS = np.convolve(SHARED, 0.7 ** np.arange(20))[:N], null_space(DESIGN.T)


def correlation(times, share, rho):
    return (1 - share) * np.eye(len(times)) + share * rho ** np.abs(times[:, None] - times)


def deviance(y, matrix):
    matrix, y = CONTRASTS.T @ matrix @ CONTRASTS, y @ CONTRASTS
    return (N - 2) * np.log(y @ np.linalg.solve(matrix, y)) + np.linalg.slogdet(matrix)[1]


def test_the_serial_correlation_maximises_the_restricted_likelihood_and_sets_the_lags():
    times, y = T // 2, X + 1.6 * OWN + RUNS[T // 2]
    model = plm.fit({"x": X, "y": y, "t": times}, "y ~ x", time="t")
    noise, slope = model.document.noise, model.coefficients[1]
    found = noise.icc, noise.rho / noise.icc
    best = minimize(lambda p: deviance(y, correlation(times, *p)), found, bounds=[(0, 0.99)] * 2)
    assert deviance(y, correlation(times, *found)) < best.fun + 0.08
    assert noise.lags == usual_lags(60, noise.rho)
    critical = stats.t.ppf(0.975, 3 * 60 / 2 / (noise.lags + 1))
    assert slope.ci_high - slope.estimate == pytest.approx(critical * slope.std_error)


@pytest.mark.parametrize("each", [1, 2])
def test_newey_and_west_s_lags_follow_the_residuals_and_set_the_degrees_of_freedom(each):
    times, y = T // each, X + OWN / 3 + RUNS[T // each]
    table, count = {"x": X, "y": y, "t": times}, N // each
    chosen, stated = (plm.fit(table, "y ~ x", cov="hac", time="t", lags=n) for n in (None, 2))
    sums = np.bincount(times, CONTRASTS @ (y @ CONTRASTS))
    lags = usual_lags(count, sums[1:] @ sums[:-1] / (sums @ sums))
    assert chosen.document.noise.lags == lags > 4
    in_parts = plm.fit(InParts(table | {"y": y / 1000}, 7), "y ~ x", cov="hac", time="t")
    assert in_parts.document.noise.lags == lags
    # Weights whiten the rows: scaled rows with those weights have the same lags.
    root = np.exp(OWN[::-1])
    scaled = {"x": X / root, "one": 1 / root, "y": y / root, "t": times, "w": root**2}
    weighted = plm.fit(scaled, "y ~ 0 + one + x", cov="hac", time="t", weights="w")
    assert weighted.document.noise.lags == lags
    assert chosen.test("x = 0").df[1] == pytest.approx(3 * count / 2 / (lags + 1))
    assert stated.test("x = 0").df[1] == (N - 2 if each == 1 else count - 1)


@pytest.mark.parametrize("cov", ["auto", "hac"])
def test_beside_a_curve_the_slopes_and_the_curve_each_get_their_own_floor(cov):
    """By default β has at least Newey and West's variance. Under `hac` it has just that, and the
    level and the curve have at least the noise model's."""
    z = np.random.default_rng(0).permutation(T) / (N - 1)
    table = {"x": np.sin(T / 3), "z": z, "t": T, "y": np.sin(6 * z) + RUNS * np.abs(np.sin(T / 3))}
    options = {"cov": cov, "time": "t", "centers": "equispaced", "k_max": 5}
    model, spec = plm.fit(table, "y ~ x + s(z)", **options), plm.specify("y ~ x + s(z)", **options)
    scores = infer(*estimated(table, "y ~ x + s(z)", **options), spec, model.fitted.schema).scores
    modelled = Modelled(scores, spec, model.fitted.schema).root()
    predictor, lags = model.fitted.predictor, model.document.noise.lags
    curve = predictor.design.smooths[0].grid.block([z], None, 1)
    design = np.c_[
        z**0, table["x"] - table["x"].mean(), curve.times(predictor.layouts[0].bases[0].columns)
    ]
    moves = np.linalg.pinv(design) * (table["y"] - model.predict(table).predictions)
    observed = moves @ np.maximum(1 - np.abs(T[:, None] - T) / (lags + 1), 0) @ moves.T
    observed *= N / (N - len(moves)) * (N / (N - 1) if cov == "auto" else 1)
    found = model.fitted.uncertainty.root @ model.fitted.uncertainty.root.T
    among = np.ix_(*[[0, 1] if cov == "auto" else np.r_[0, 2 : len(found)]] * 2)
    assert_allclose(found[among], larger_of(observed[among], (modelled @ modelled.T)[among]), 1e-6)
    assert cov == "auto" or found[1, 1] == pytest.approx(observed[1, 1])


@pytest.mark.parametrize(
    ("values", "heaped", "is_time"), [(40, 0, True), (39, 0, False), (40, 1, False)]
)
def test_a_time_has_40_values_whose_counts_vary_little_more_than_chance(values, heaped, is_time):
    counts = 100 + np.resize([-1, 1], values) * (13 if heaped else 12)
    assert could_be_time(np.repeat(np.arange(values), counts)) == is_time


def test_clusters_share_noise_once_that_lowers_the_deviance_by_4():
    firm = T % 15

    def gain(size):
        y = OWN + size * SHARED[firm]
        best = minimize_scalar(lambda c: deviance(y, correlation(firm, c, 0.0)), bounds=(0, 0.9))
        return deviance(y, np.eye(N)) - best.fun

    least = brentq(lambda size: gain(size) - 4, 0.1, 1, rtol=1e-3)
    for share in (0.98, 1.02):
        table = {"x": X, "y": OWN + share * least * SHARED[firm], "firm": firm}
        assert bool(plm.fit(table, "y ~ x", cluster="firm").document.noise.icc) == (share > 1)


@pytest.mark.parametrize("slowness", [6, 50])
def test_a_serial_correlation_s_evidence_is_its_gain_beside_each_side_s_best_curve(slowness):
    """A curve is charged 3·log edf, from 5 degrees of freedom on."""
    times, formula = np.random.default_rng(0).permutation(T), "y ~ s(z)"
    table = {"y": 3 * np.sin(T / slowness) + RUNS[times] / 2, "t": times, "z": T}
    spec = plm.specify(formula, method="reml", time="t")
    problem, pilot = estimated(table, formula, method="reml", time="t", cov="classical")
    schema = plm.fit(table, formula, k=1, time="t").fitted.schema
    evidence = correlation_in(problem, pilot, NoiseModel(), spec, schema)

    def cost(choice, matrix):
        columns = (
            problem.design.smooths[0].grid.block([T * 1.0], None, 1).times(choice.basis.columns)
        )
        contrasts = null_space(np.array([T**0, T]))
        prior, y = contrasts.T @ columns[:, 1:], table["y"] @ contrasts
        matrix = contrasts.T @ matrix @ contrasts + prior @ prior.T
        edf = np.trace(prior.T @ np.linalg.solve(matrix, prior))
        misfit = (N - 2) * np.log(y @ np.linalg.solve(matrix, y)) + np.linalg.slogdet(matrix)[1]
        return misfit + 3 * np.log(max(edf, 5))

    found = correlation(table["t"], evidence.correlation.share, evidence.correlation.rho)
    expected = cost(pilot.choices[0][0], np.eye(N)) - cost(evidence.choices[0], found)
    assert evidence.gain == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("time", [None, "z"])
@pytest.mark.parametrize("seed", range(2))
def test_serial_correlation_beside_a_curve_is_found_from_a_gain_of_8_on(seed, time):
    """So the screens that come before the search pass over no clear case."""
    shared = np.random.default_rng(seed).normal(size=300)
    z, spec = np.arange(300), plm.specify("y ~ s(z)", method="reml", time=time)

    def evidence(rho):
        table = {"z": z, "y": 3 * np.sin(z / 50) + np.convolve(shared, rho ** np.arange(20))[:300]}
        schema, rows = load(table, [spec], spec.variables)
        classical = plm.specify("y ~ s(z)", method="reml", time=time, cov="classical")
        return correlation_in(*estimate(classical, schema, rows), NoiseModel(), spec, schema)

    least = bisect(lambda rho: 1 if evidence(rho) else -1, 0, 0.6, xtol=0.004)
    assert 8 < evidence(least + 0.004).gain < 9


def test_the_design_effect_is_the_variance_of_a_long_mean():
    shared = Correlation(Groups("t", "t", 400), 0.4, 0.6)
    facts = NoiseFacts(*[True] * 6, correlation=shared)
    expected = correlation(np.arange(1200) // 3, 0.4, 0.6)[600].sum()
    assert facts.design_effect(1200) == pytest.approx(expected)


def explains(boosts, spike=0.0):
    """For residuals whose periodogram is the spectrum of the noise times the `boosts`."""
    lags, times = np.arange(-99, 100), np.arange(2 * 257) // 2
    angles = 2 * np.pi * np.outer(np.arange(1, 129), lags) / 257
    spectrum = 0.4 + 2 * 0.6 * np.cos(angles) @ 0.7 ** np.abs(lags)
    phases = np.exp(1j * np.pi * np.arange(128) ** 2 / 128)
    series = np.fft.irfft(np.r_[0, np.sqrt(spectrum * boosts) * phases], 257)
    series[100] += spike * series.std()
    table = {"y": series[times], "t": times, "w": np.full(514, 3.0)}
    problem, found = estimated(table, "y ~ 1", cov="hac", time="t", weights="w")
    groups = Groups.of_times(plm.specify("y ~ 1", time="t").time.key, "t", problem.sample(), 514)
    at = problem.residuals(found.predictor)
    sums = NoiseModel().grouped(problem.rows, 514, at, problem.design, 0, groups)
    likelihood = RestrictedLikelihood(sums, found.predictor.layouts[0], ErrorScale(514, 0.0, 3.0))
    return likelihood.explains_residuals(Correlation(groups, 0.6, 0.7))


@pytest.mark.parametrize("band", [slice(2, 3), slice(40, 41), slice(120, 121), slice(16, 32)])
def test_a_correlation_does_not_explain_a_cycle_or_a_band_that_stands_out(band):
    """Exponentials have a largest value of about log n, and a mean of 1 ± 1/√n."""
    width = band.stop - band.start
    most = np.log(257) + 3.5 if width == 1 else 1 + 3.5 / np.sqrt(width)
    for share in (0.98, 1.02):
        boosts = np.full(128, (128 - width * share * most) / (128 - width))
        boosts[band] = share * most
        assert explains(boosts) == (share < 1)


def test_a_correlation_does_not_explain_a_spike():
    assert explains(1, spike=2.5) and not explains(1, spike=6.5)


@pytest.mark.parametrize(
    ("family", "each"), [("gaussian", 1), ("gaussian", 4), ("poisson", 4), ("poisson", 1)]
)
def test_the_noise_model_s_covariance_under_weights_and_unequal_variance(family, each):
    rng = np.random.default_rng(0)
    times, (x, own, shared), w = np.arange(400) // each, rng.normal(size=(3, 400)), rng.random(400)
    w, errors = 3 + w, own / 2 + np.convolve(shared, 0.7 ** np.arange(20))[times]
    y = (
        x + errors * np.exp(x / 2)
        if family == "gaussian"
        else rng.poisson(np.exp(2 + x + errors / 3))
    )
    options = {"family": family, "time": "t", "weights": "w"}
    table, spec = {"x": x, "y": y, "t": times, "w": w}, plm.specify("y ~ x", **options)
    model, (problem, found) = (
        plm.fit(table, "y ~ x", **options),
        estimated(table, "y ~ x", **options),
    )
    scores = infer(problem, found, spec, model.fitted.schema).scores
    root = Modelled(scores, spec, model.fitted.schema).root()

    design, mean = np.c_[x**0, x - x.mean()], model.predict(table).predictions
    eta, curvature = (mean, 1) if family == "gaussian" else (np.log(mean), mean)
    relative, noise = found.noise.variance({"any:x": x}, eta), found.noise.correlation
    assert found.noise.is_unequal
    rows, pearson = design.T * np.sqrt(w * curvature), (y - mean) * np.sqrt(w / curvature)
    influence, variance = np.linalg.pinv(rows.T), pearson @ pearson / 398
    leverage = np.sum(rows * influence, axis=0)
    alone = np.diag(pearson**2 / (1 - leverage) + leverage * variance * relative)
    # A shared effect moves rates alike. Otherwise it is in step with the row's own spread.
    if each == 1:
        loadings = np.sqrt(relative)
    else:
        loadings = np.sqrt(w * (relative if family == "gaussian" else mean))
        loadings /= np.sqrt(np.mean(loadings**2 / relative))
    together = variance * np.outer(loadings, loadings) * correlation(times, 1, noise.rho)
    expected = influence @ ((1 - noise.share) * alone + noise.share * together) @ influence.T
    assert_allclose(root @ root.T, expected, rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-4, 1e3])
def test_the_default_errors_of_many_rows_are_nearly_those_of_each_row_s_own_leverage(unit):
    rng, n = np.random.default_rng(0), 70_000
    z, x, w = np.linspace(0, 1, n), rng.normal(size=n), unit * rng.uniform(1, 2, n)
    rare = (np.arange(n) % 20_000 == 9) * 1.0
    table = {"z": z, "x": x, "w": w, "rare": rare, "y": x + rng.normal(size=n) / w**0.5}
    formula = "y ~ x + rare + s(z, k=12, centers=equispaced)"
    model = plm.fit(table, formula, weights="w")

    curve, points = np.c_[z, bumps(z, 12, 1.5)], np.linspace(0.1, 0.9, 9)
    centre = np.average(curve, 0, w)
    frame, triangle = np.linalg.qr(np.c_[z**0, x, rare, curve - centre] * w[:, None] ** 0.5)
    residuals = table["y"] * w**0.5 - frame @ (table["y"] * w**0.5 @ frame)
    leverage = np.sum(frame**2, axis=1)
    meat = frame.T * (residuals**2 / (1 - leverage) + leverage * residuals.var()) @ frame
    root = np.linalg.solve(triangle, np.linalg.cholesky(meat))
    assert_allclose(column(model, "std_error"), np.linalg.norm(root[:3], axis=1), rtol=3e-3)
    found, rows = model.curve(at=points), np.c_[points, bumps(points, 12, 1.5)] - centre
    margins = stats.norm.ppf(0.975) * np.linalg.norm(rows @ root[3:], axis=1)
    assert_allclose(np.subtract(found.upper, found.g), margins, rtol=1e-3)


def test_a_wide_weighted_table_has_statsmodels_clustered_errors():
    rng, firm = np.random.default_rng(0), np.arange(4200) % 40
    x, w = rng.normal(size=(36, 4200)), rng.uniform(1, 5, 4200)
    table = {f"x{i}": each for i, each in enumerate(x[1:])}
    options = {"y": "y", "x": list(table), "weights": "w", "cov": "cluster", "cluster": "firm"}
    ours = plm.fit(table | {"y": x[0], "w": w, "firm": firm}, **options)
    theirs = sm.WLS(x[0], sm.add_constant(x[1:].T), w).fit(
        cov_type="cluster", cov_kwds={"groups": firm}
    )
    assert_allclose(column(ours, "std_error"), theirs.bse)
