"""Default errors, intervals and instruments' tests on a panel, with every effect as a dummy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline
from scipy.linalg import eigh, orth
from scipy.optimize import brentq, minimize_scalar

import plm
from plm.data.loading import load
from plm.estimators.design_effect import clustering
from tests.core.oracle import bumps
from tests.core.support import column
from tests.core.test_noise_oracles import estimated, larger_of
from tests.panels.tables import panel

N = 192
TABLE = panel(24) | {"z": np.random.default_rng(0).permutation(np.linspace(0, 1, N))}
X, Z, D, W, FIRM, YEAR = (TABLE[name] for name in ("x", "z", "d", "w", "firm", "year"))
FIRMS, YEARS, ONE = np.eye(24)[FIRM], np.eye(8)[YEAR], np.ones(N)
SPLINES = BSpline.design_matrix(Z, np.r_[0, 0, 0, np.linspace(0, 1, 7), 1, 1, 1], 3).toarray()


def net(columns, *others):
    frame = orth(np.column_stack(others))
    return columns - frame @ (frame.T @ columns)


def jackknife(design, residuals, clusters):
    moves = [
        np.linalg.lstsq(design[clusters != g], residuals[clusters != g])[0] for g in {*clusters}
    ]
    return np.transpose(moves) @ moves * (1 - 1 / len(moves))


@pytest.mark.parametrize("crossed", [False, True])
def test_a_cluster_is_left_out_with_its_absorbed_effects(crossed):
    model = plm.fit(TABLE, "y ~ x + d | firm" + " + year" * crossed, cluster="state")
    effects = np.c_[FIRMS, YEARS[:, : 8 * crossed]]
    design, df = net(np.c_[X, D], effects), N - 26 - 7 * crossed
    residuals = net(TABLE["y"], effects, X, D)
    floor = 0.7 * residuals @ residuals / df * np.linalg.inv(design.T @ design)
    left_out = jackknife(design, residuals, TABLE["state"]) * (1 + 7 * crossed / df)
    assert_allclose(model.covariance().matrix, larger_of(left_out, floor), rtol=2e-3)


def test_two_kinds_of_cluster_give_at_least_each_one_s_jackknife():
    default, plain = (
        plm.fit(TABLE, "y ~ x + d + w", cluster=["state", "year"], cov=cov).covariance().matrix
        for cov in ("auto", "cluster")
    )
    design = np.c_[ONE, X, D, W]
    floors = [jackknife(design, net(TABLE["y"], design), TABLE[name]) for name in ("state", "year")]
    largest = [eigh(floor, default, eigvals_only=True)[-1] for floor in (plain, *floors)]
    assert max(largest) == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("formula", ["y ~ x | firm", "y ~ x + s(z, k=2) | firm + kind"])
@pytest.mark.parametrize("time", [None, "year"])
def test_without_evidence_20_levels_are_the_default_clusters_and_19_are_not(formula, time):
    y = net(np.random.default_rng(0).normal(size=N), FIRMS * X[:, None], FIRMS * Z[:, None])
    for firms, along in ((19, None), (20, "firm")):
        table = {name: values[: 8 * firms] for name, values in (TABLE | {"y": y}).items()}
        assert plm.fit(table, formula, time=time).document.noise.along == along


def mixed(model, fixed, random):
    """Henderson's equations, with the priors as more rows: their design and residuals, and σ²."""
    variance, sds = model.metrics.sigma**2, [each.sd for each in model.document.random_effects]
    roots = np.repeat(variance**0.5 / np.array(sds), [each.shape[1] for each in random])
    design = np.block([[fixed, *random], [np.zeros((len(roots), fixed.shape[1])), np.diag(roots)]])
    return design, net(np.r_[TABLE["y"], 0 * roots], design), variance


def test_a_random_group_is_left_out_with_its_prior():
    model = plm.fit(TABLE, "y ~ x + d + re(firm)")
    design, residuals, variance = mixed(model, np.c_[ONE, X, D], [FIRMS])
    floor = 0.7 * variance * np.linalg.inv(design.T @ design)[:3, :3]
    left_out = jackknife(design, residuals, np.r_[FIRM, :24])[:3, :3]
    assert_allclose(model.covariance().matrix, larger_of(left_out, floor), rtol=5e-3, atol=1e-6)


def test_a_slope_between_a_few_groups_has_satterthwaite_s_degrees_of_freedom():
    group = FIRM // 6
    table = TABLE | {"g": group, "b": group + X / 4, "y": TABLE["y"] + 2 * (group % 2)}
    model = plm.fit(table, "y ~ b + re(g)")
    root = model.metrics.sigma / model.document.random_effects[0].sd
    design = np.block(
        [[np.c_[ONE, table["b"]], np.eye(4)[group]], [np.zeros((4, 2)), root * np.eye(4)]]
    )
    influence, hat = np.linalg.pinv(design)[1], design @ np.linalg.pinv(design)
    share, edf = np.sum(influence[N:] ** 2) / np.sum(influence**2), hat[:N, :N].trace()
    df = 1 / (1 / (N - edf) + share / (edf - 2))
    slope = model.coefficients[1]
    assert model.document.edf == pytest.approx(edf)
    assert slope.ci_high - slope.estimate == pytest.approx(stats.t.ppf(0.975, df) * slope.std_error)


def test_a_mixed_model_s_intervals_are_henderson_s():
    model = plm.fit(TABLE, "y ~ x + re(firm) + re(firm, by=x) + re(firm, by=z)", cov="classical")
    design, _, variance = mixed(model, np.c_[ONE, X], [FIRMS * v[:, None] for v in (ONE, X, Z)])
    leverages = np.sum(orth(design)[:N] ** 2, axis=1)
    found = model.predict(TABLE, "confidence")
    margins = stats.t.ppf(0.975, N - leverages.sum()) * np.sqrt(variance * leverages)
    assert_allclose(found.upper - found.predictions, margins, rtol=1e-4)


def test_on_a_balanced_panel_absorbed_effects_give_the_intervals_and_effects_of_dummies():
    absorbed, listed = (
        plm.fit(TABLE, formula, cov="classical")
        for formula in ("y ~ x | firm + year", "y ~ x + C(firm) + C(year)")
    )
    assert_allclose(*(each.predict(TABLE, "confidence").upper for each in (absorbed, listed)))
    # Counts with equal totals in every row and column keep the working weights nearly balanced.
    table = TABLE | {"count": 20 + 5 * ((FIRM + YEAR) % 4), "x": (FIRM + YEAR) % 4 + X / 100}
    absorbed, listed = (
        plm.fit(table, formula, cov="classical", family="poisson").effects(table, "x")[0]
        for formula in ("count ~ x | firm + year", "count ~ x + C(firm) + C(year)")
    )
    assert absorbed.std_error == pytest.approx(listed.std_error, rel=1e-4)


def test_overdispersed_counts_with_weights_get_the_errors_of_their_dummies():
    options = {"family": "poisson", "weights": "w", "cov": "hc2"}
    absorbed, listed = (
        plm.fit(TABLE, f"count ~ x {f}", **options) for f in ("| firm", "+ C(firm)")
    )
    assert absorbed.coefficients[0].std_error == pytest.approx(listed.coefficients[1].std_error)
    # A row's own effect has the variance of its level's mean, with the counts' dispersion.
    found, mean = absorbed.predict(TABLE, "confidence"), absorbed.predict(TABLE).predictions
    totals = FIRMS @ (FIRMS.T @ (W * mean))
    centred = X - FIRMS @ (FIRMS.T @ (W * mean * X)) / totals
    pearson = W @ ((TABLE["count"] - mean) ** 2 / mean) / (N - 25)
    variances = pearson / totals + (centred * absorbed.coefficients[0].std_error) ** 2
    assert_allclose(np.log(found.upper / mean), stats.norm.ppf(0.975) * variances**0.5, rtol=0.03)


def test_the_search_divides_its_evidence_by_the_clusters_design_effect():
    y = np.sin(6 * Z) + X + np.cos(7 * Z + FIRM) + TABLE["i"] / 3
    formula, table = "y ~ x + s(z, k=4, centers=equispaced) | firm", TABLE | {"y": y}
    score = plm.fit(table, formula, cluster="firm", method="select").smooths[0].selection[0].score
    residuals = net(y, FIRMS, X, Z, bumps(Z, 4, 1.5))
    scores = orth(net(SPLINES, FIRMS, X, Z), 1e-8) * residuals[:, None]
    effect = (1 - 23 / N) * np.sum((FIRMS.T @ scores) ** 2) / np.sum(scores**2)
    misfit = np.log(residuals @ residuals / (N - 23))
    assert effect > 1.1 and score == pytest.approx(misfit / effect + 2 * 7 / (N - 23), rel=1e-3)


@pytest.mark.parametrize("along", ["slope", "time"])
def test_a_few_units_are_the_default_clusters_once_their_design_effect_is_clear(along):
    """The effect is on the slope, or on slow waves in time. It has a variance of 2/G."""
    rng, (unit, time) = np.random.default_rng(1), np.divmod(np.arange(N), 16)
    effects, waves = np.c_[np.eye(12)[unit], np.eye(16)[time]], np.arange(1, 5)
    waves = np.cos(np.pi * np.outer(time + 0.5, waves) / 16)
    own, signs = rng.normal(size=N), (-1.0) ** unit
    shared = signs * (X if along == "slope" else waves[:, 1])

    def evidence(size):
        residuals = net(own + size * shared, effects, X)[:, None]
        scores = net(X, effects)[:, None] * residuals, waves * residuals
        effect = max(np.sum((effects[:, :12].T @ s) ** 2) / np.sum(s**2) for s in scores)
        return effect * (1 - 26 / N) / (1 + 2 * np.sqrt(2 / 12)) - 1

    least = brentq(evidence, 0, 3)
    for share in (0.99, 1.01):
        table = {"y": own + share * least * shared, "x": X, "unit": unit, "time": time}
        noise = plm.fit(table, "y ~ x | unit + time").document.noise
        assert noise.along == ("unit" if share > 1 else None)


def test_beside_random_effects_the_design_effect_is_that_of_generalised_least_squares():
    y = np.sin(6 * Z) + X + np.cos(7 * Z + FIRM) + TABLE["i"] / 3 + np.sin(FIRM) / 3
    problem, found = estimated(TABLE | {"y": y}, "y ~ x + s(z, k=4) + re(firm)", method="select")
    (precision,), spec = problem.likelihood.precisions, plm.specify("y ~ x + s(z) + re(firm)")
    effects = np.r_[FIRMS, precision**0.5 * np.eye(24)]
    fixed, bends = (np.pad(each, ((0, 24), (0, 0))) for each in (np.c_[ONE, X, Z], SPLINES))
    rows = next(iter(problem.rows.map(lambda part: part)))
    scores = orth(net(bends, fixed, effects), 1e-8)[:N] * (y - found.predictor.eta(rows)).T
    left = 1 - np.sum(orth(effects)[:N] ** 2) / N
    expected = left * np.sum((FIRMS.T @ scores) ** 2) / np.sum(scores**2)
    schema = load(TABLE, [spec], spec.variables)[0]
    assert clustering(problem, found, spec, schema).inflation == pytest.approx(expected, rel=1e-3)


def test_a_gamma_s_random_effect_has_the_restricted_likelihood_of_its_working_model():
    model = plm.fit(TABLE, "cost ~ x + re(firm)", family="gamma", cov="classical")
    mean, fixed = model.predict(TABLE).predictions, np.c_[ONE, X]
    frame = orth(net(np.eye(N), fixed), 1e-8)
    values, vectors = np.linalg.eigh(frame.T @ FIRMS @ FIRMS.T @ frame)
    squares = ((np.log(mean) + TABLE["cost"] / mean - 1) @ frame @ vectors) ** 2
    ratio = minimize_scalar(
        lambda r: (N - 2) * np.log(squares @ (1 / (1 + r * values))) + np.log1p(r * values).sum(),
        bounds=(0, 10),
    ).x
    scale = np.sum((TABLE["cost"] / mean - 1) ** 2) / model.document.df_residual
    assert model.document.random_effects[0].sd == pytest.approx(np.sqrt(ratio * scale), rel=1e-3)


def test_a_count_s_random_effect_beside_a_curve_maximises_laplace_s_approximation():
    formula, y = "count ~ x + s(z, k=6) + re(firm)", TABLE["count"]
    model = plm.fit(TABLE, formula, family="poisson", cov="classical")
    predictor = model.fitted.predictor
    grid, (basis,) = predictor.design.smooths[0].grid, predictor.layouts[0].bases
    design = np.c_[ONE, X, grid.block([Z], None, 1).times(basis.columns), FIRMS]

    def deviance(sd):
        ridge, eta = np.r_[predictor.layouts[0].ridge, np.full(24, sd**-2)], np.log(y + 1)
        for _ in range(8):
            hessian = design.T * np.exp(eta) @ design + np.diag(ridge)
            theta = np.linalg.solve(hessian, (np.exp(eta) * (eta - 1) + y) @ design)
            eta = design @ theta
        misfit = ridge @ theta**2 - 2 * stats.poisson.logpmf(y, np.exp(eta)).sum()
        return misfit + np.linalg.slogdet(hessian)[1] + 48 * np.log(sd)

    expected = minimize_scalar(deviance, bounds=(0.05, 1)).x
    assert model.document.random_effects[0].sd == pytest.approx(expected, rel=5e-4)


def test_absorbed_effects_average_zero_over_the_rows():
    terms = plm.fit(TABLE, "y ~ x | firm + year", weights="w").predict(TABLE, terms=True).terms
    assert_allclose([W @ terms["firm"], W @ terms["year"]], 0, atol=1e-8)


def test_dummies_nested_in_clusters_count_alike_without_an_intercept():
    absorbed, listed = (
        plm.fit(TABLE, formula, cov="cluster", cluster="state").coefficients[0]
        for formula in ("y ~ x | firm", "y ~ 0 + x + C(firm)")
    )
    assert listed.std_error == pytest.approx(absorbed.std_error)


INSTRUMENTS = np.c_[TABLE["i"], W, TABLE["shift"]]


@pytest.mark.parametrize("cov", ["hc1", "cluster"])
def test_robust_tests_of_instruments(cov):
    options = {"cov": cov} | ({"cluster": "firm"} if cov == "cluster" else {})
    model = plm.fit(TABLE, "outcome ~ x | d ~ i + w + shift", **options)
    found, (y, d) = model.document.instruments, net(np.c_[TABLE["outcome"], D], ONE, X).T
    frame, adder = orth(net(INSTRUMENTS, ONE, X)), FIRMS if cov == "cluster" else np.eye(N)

    def meat(residuals, count):
        sums = adder.T @ (frame * residuals[:, None])
        return sums.T @ sums * len(sums) / (len(sums) - 1) * (N - 1) / (N - count)

    def wald(values):
        return values @ frame @ np.linalg.solve(meat(net(values, frame), 5), values @ frame) / 3

    df, (stage,) = 23 if cov == "cluster" else N - 5, found.first_stage
    assert (stage.f.statistic, *stage.f.df) == pytest.approx((wald(d), 3, df))
    effective = np.sum((d @ frame) ** 2) / meat(net(d, frame), 5).trace()
    assert stage.effective_f == pytest.approx(effective)
    assert_allclose(
        [wald(y - end * d) for end in found.anderson_rubin[0]], stats.f.isf(0.05, 3, df)
    )

    added = orth(net(net(d, frame), d)[:, None])
    sums = adder.T @ (added[:, 0] * net(y, d, added))
    variance = sums @ sums * len(sums) / (len(sums) - 1) * (N - 1) / (N - 4)
    expected = (y @ added)[0] ** 2 / variance, 1, 23 if cov == "cluster" else N - 4
    assert (found.endogeneity.statistic, *found.endogeneity.df) == pytest.approx(expected)

    # Hansen's J: the least value of the two-step objective, whose weights count no parameters.
    weights = np.linalg.inv(meat(y - column(model)[2] * d, 0))
    least = minimize_scalar(lambda b: (y - b * d) @ frame @ weights @ frame.T @ (y - b * d)).fun
    test = found.overidentification
    assert (test.statistic, test.p_value) == pytest.approx((least, stats.chi2.sf(least, 2)))


def test_with_two_endogenous_columns_the_effective_f_is_sanderson_and_windmeijer_s():
    table = TABLE | {"e": W + D / 3 + TABLE["y"] / 5}
    model = plm.fit(table, "outcome ~ x | d + e ~ i + w + shift", cov="classical")
    frame, (d, e) = orth(net(INSTRUMENTS, ONE, X)), net(np.c_[D, table["e"]], ONE, X).T
    rest = d - e * np.linalg.lstsq((e @ frame)[:, None], d @ frame)[0]
    expected = np.sum((rest @ frame) ** 2) / 2 / (np.sum(net(rest, frame) ** 2) / (N - 5))
    assert model.document.instruments.first_stage[0].effective_f == pytest.approx(expected)


def test_a_curve_beside_instruments_is_tested_in_the_second_stage():
    table = {name: values[:60] for name, values in TABLE.items()} | {"z": np.linspace(0, 1, 60)}
    formula = "outcome ~ x + s(z, k=3, centers=equispaced) | d ~ i + w"
    model, report = plm.fit_and_diagnose(table, formula, cov="classical")
    z, exogenous = table["z"], np.c_[ONE, X][:60]
    errors = net(table["d"], exogenous, z, bumps(z, 3, 1.5), table["i"], table["w"])
    y, fitted = table["outcome"] - column(model)[2] * errors, table["d"] - errors
    splines = BSpline.design_matrix(z, np.r_[0, 0, 0, np.linspace(0, 1, 7), 1, 1, 1], 3).toarray()
    null, full = (np.sum(net(y, exogenous, fitted, more) ** 2) for more in (z**0, splines))
    expected = (null - full) / 8 / (full / (60 - 11))
    assert report.smooths[0].no_effect.statistic == pytest.approx(expected, rel=1e-3)


def test_the_overall_test_of_a_curve_counts_the_absorbed_effects():
    table = {name: values[:64] for name, values in TABLE.items()} | {"z": np.argsort(Z[:64]) / 63}
    model = plm.fit(table, "y ~ x + s(z) | firm", cov="classical")
    knots = np.r_[0, 0, 0, np.linspace(0, 1, 7), 1, 1, 1]
    terms = np.c_[table["x"], BSpline.design_matrix(table["z"], knots, 3).toarray()]
    null, full = (np.sum(net(table["y"], FIRMS[:64], *more) ** 2) for more in ([], [terms]))
    assert model.metrics.f_statistic == pytest.approx((null - full) / 9 / (full / 47), rel=1e-3)


def test_a_count_s_random_effect_does_not_depend_on_the_covariance():
    default, classical = (
        plm.fit(TABLE, "count ~ x + re(firm)", family="poisson", cov=cov).document
        for cov in ("auto", "classical")
    )
    assert default.random_effects[0].sd == pytest.approx(classical.random_effects[0].sd, rel=1e-3)
