"""Diagnostics and comparisons that R does not have, beside their definitions on the rows."""

from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline
from scipy.linalg import orth
from sklearn.metrics import roc_auc_score

import plm
from plm.diagnostics import bins
from plm.diagnostics.two_sample import over_levels, over_ranges
from tests.core.support import codes, rich

TABLE = rich(200)
W = TABLE["w"]
BEFORE = np.array([50, 80, 120, 90, 60])


def g_test(members, after):
    table = [[each[members].sum(), each.sum() - each[members].sum()] for each in (BEFORE, after)]
    return stats.chi2_contingency(table, correction=False, lambda_=0).pvalue


@pytest.mark.parametrize(
    "after",
    [[36, 60, 84, 36, 24], [38, 58, 71, 44, 29], [30, 50, 25, 70, 45], [25, 25, 115, 30, 35]],
)
def test_drift_allows_for_every_range_or_set_that_was_tried(after):
    """Half the level goes to each of two tests."""
    after = np.array(after)
    gains, size = after / after.sum() - BEFORE / 400, 1 / (1 / 400 + 1 / after.sum())
    ranges = [np.arange(*ends) for ends in combinations(range(5), 2)]
    smirnov = 2 * np.exp(-2 * size * np.abs(gains.cumsum()).max() ** 2)
    least = min(smirnov, *(len(ranges) * g_test(each, after) for each in ranges))
    found = over_ranges(BEFORE, after)
    assert found.p_values.min() == pytest.approx(2 * least, rel=1e-6, abs=0)
    assert_allclose(found.sizes, [abs(gains[found.bins(i)].sum()) for i in range(15)], atol=1e-12)
    expected = [5 * g_test([level], after) for level in range(5)] + [16 * g_test(gains > 0, after)]
    assert_allclose(over_levels(BEFORE, after).p_values, np.minimum(2 * np.array(expected), 1))


def test_weighted_bins_are_weighted_means_to_a_third_of_their_error():
    rng = np.random.default_rng(0)
    z, weights = np.sort(rng.random(2000)), rng.uniform(2, 8, 2000)
    residuals = np.sin(9 * z) + rng.uniform(-2, 2, 2000) / weights**0.5
    found = bins.by_variable(z, residuals, weights, 5, lambda at: 3 * at)
    for at, mean, deviation, own in zip(
        found.at,
        found.means,
        found.deviations,
        np.split(np.arange(2000), np.cumsum(found.rows)[:-1]),
        strict=True,
    ):
        r, w = residuals[own], weights[own]
        sd = np.sqrt(np.cov(r, aweights=w, ddof=0) * len(r) / (len(r) - 1))
        assert abs(np.log(deviation / sd)) < 0.052 and at == pytest.approx(z[own].mean(), abs=1e-3)
        steps = (mean - 3 * z[own].mean(), np.average(r, weights=w)) / (
            deviation * np.linalg.norm(w) / w.sum() / 3
        )
        assert steps[0] == pytest.approx(steps[1], abs=0.53)
        assert steps[0] == pytest.approx(round(steps[0]), abs=0.2)


def test_a_normal_sample_s_bins_lie_on_the_diagonal():
    found = bins.by_normal_quantile(stats.norm.ppf((np.arange(300) + 0.5) / 300)[::-1])
    assert found.at == found.means and sum(found.rows) == 300
    edges = stats.norm.ppf(np.cumsum([0, *found.rows]) / 300)
    assert_allclose(found.at, -np.diff(stats.norm.pdf(edges)) * 300 / found.rows, atol=0.03)


def test_a_sample_has_each_row_s_residual_and_partial_residual():
    model, report = plm.fit_and_diagnose(TABLE, "y ~ x + s(z)", weights="w", keep_sample=True)
    found = model.predict(TABLE, terms=True)
    order, residuals = np.argsort(found.predictions), TABLE["y"] - found.predictions
    assert_allclose(report.sample.residuals, (residuals * np.sqrt(W / W.mean()))[order], atol=1e-3)
    partial = (found.terms["s(z)"] + residuals)[order]
    assert_allclose(report.sample.partial["s(z)"].values, partial, atol=1e-3)


@pytest.mark.parametrize("kind", ["frequencies", "survey", "rates"])
def test_overdispersion_with_each_kind_of_weight(kind):
    w = np.ceil(3 * W) if kind == "frequencies" else 3 * W
    y = TABLE["count"] / (w if kind == "rates" else 1)
    model, report = plm.fit_and_diagnose(
        TABLE | {"y": y, "w": w},
        "y ~ x + s(z, k=4)",
        family="poisson",
        weights="w",
        method="select",
    )
    mean = model.predict(TABLE).predictions
    pearson, df = w @ ((y - mean) ** 2 / mean), (w.sum() if kind == "frequencies" else 200) - 7
    statistic = pearson / df / (w.mean() if kind == "survey" else 1)
    df /= np.mean(w**2) / w.mean() ** 2 if kind == "survey" else 1
    test = report.tests["overdispersion"]
    assert_allclose([test.statistic, test.p_value], [statistic, stats.chi2.sf(statistic * df, df)])


def test_the_auc_of_many_rows_is_within_its_ties_of_the_exact_one():
    model, new = plm.fit(TABLE, "event ~ x + z", family="binomial", weights="w"), rich(21_000, 1)
    chances = model.predict(new).probabilities["1"]
    expected = roc_auc_score(new["event"], chances, sample_weight=new["w"])
    assert plm.diagnose(model, new).classification.auc == pytest.approx(expected, abs=2e-6)


def test_weighted_sums_of_squares_through_the_origin():
    model, report = plm.fit_and_diagnose(TABLE, "y ~ 0 + x + a", weights="w", cov="classical")
    theirs, ours = sm.WLS(TABLE["y"], np.c_[TABLE["x"], TABLE["a"]], W).fit(), model.metrics
    assert_allclose(
        [ours.r2, ours.adj_r2, ours.f_statistic, ours.log_likelihood, report.anova.sst * W.mean()],
        [theirs.rsquared, theirs.rsquared_adj, theirs.fvalue, theirs.llf, theirs.uncentered_tss],
    )


def test_the_shape_of_other_rows_residuals_is_taken_about_their_own_mean():
    model, new = plm.fit(TABLE, "y ~ x"), rich(150, seed=2)
    new["y"] += 1 + new["u"] ** 3
    expected = stats.jarque_bera(new["y"] - model.predict(new).predictions)
    report = plm.diagnose(model, {name: np.append(new[name], np.nan) for name in "xy"})
    test = report.tests["jarque_bera"]
    assert (report.n, report.n_dropped) == (150, 1)
    assert (test.statistic, test.p_value) == pytest.approx(tuple(expected))


def test_the_concurvity_of_a_curve_that_carries_the_level_includes_it():
    model, report = plm.fit_and_diagnose(TABLE, "y ~ 0 + x + s(z, k=4)")
    g, x = model.curve(at=TABLE["z"]).g, TABLE["x"]
    assert report.smooths[0].concurvity == pytest.approx((g @ x) ** 2 / (x @ x) / np.dot(g, g))


@pytest.mark.parametrize(("n", "knots"), [(40, [5]), (78, [5]), (82, [5, 15])])
def test_the_overall_test_of_two_curves_leaves_half_of_the_rows_over(n, knots):
    rng = np.random.default_rng(2)
    z, y = np.linspace(0, 1, n), rng.normal(size=n)
    table = {"z": z, "u": rng.permutation(z), "y": y + np.sin(25 * z)}
    p_values = []
    for k in knots:
        edges = np.r_[0, 0, 0, np.linspace(0, 1, k + 2), 1, 1, 1]
        frame = orth(np.hstack([BSpline.design_matrix(table[v], edges, 3).toarray() for v in "zu"]))
        centred, df = table["y"] - table["y"].mean(), frame.shape[1] - 1
        share = np.sum((centred @ frame) ** 2) / (centred @ centred)
        p_values.append(stats.beta.sf(share, df / 2, (n - 1 - df) / 2))
    expected = stats.cauchy.sf(np.mean(stats.cauchy.isf(p_values)))
    found = plm.fit(table, "y ~ s(z) + s(u)", cov="classical").metrics.f_p_value
    assert found == pytest.approx(expected, rel=2e-3)


def test_a_curve_is_tested_beside_the_prior_of_a_shrunk_one():
    """The other curve is then a random effect, and the test one of generalised least squares."""
    z, u = np.linspace(0, 1, 60), np.random.default_rng(0).permutation(np.linspace(0, 1, 60))
    y = np.sin(6 * u) + z**2 + TABLE["a"][:60] / 2
    model, report = plm.fit_and_diagnose(
        {"y": y, "z": z, "u": u}, "y ~ s(z) + s(u)", method="reml", cov="classical"
    )
    predictor = model.fitted.predictor
    grid, basis = predictor.design.smooths[1].grid, predictor.layouts[0].bases[1]
    prior = grid.block([u], None, 1).times(basis.columns[:, 1:])
    whitener = np.linalg.inv(np.linalg.cholesky(np.eye(60) + prior @ prior.T))
    splines = BSpline.design_matrix(z, np.r_[0, 0, 0, np.linspace(0, 1, 7), 1, 1, 1], 3).toarray()
    null, full = (
        np.linalg.lstsq(whitener @ np.c_[u, more], whitener @ y)[1][0] for more in (z**0, splines)
    )
    test = report.smooths[0].no_effect
    assert (test.statistic, *test.df) == pytest.approx(
        ((null - full) / 8 / (full / 50), 8, 50), 1e-3
    )


def test_rolling_folds_allow_for_the_rows_that_their_fits_share():
    """Each fold scores one block, and is fitted on 2.5 on average."""
    candidates = [{"name": "flat", "formula": "y ~ 1"}, {"name": "line"}]
    found = plm.compare(TABLE, "y ~ x", time="t", rolling=True, folds=4, candidates=candidates)
    differences = np.subtract(*(each.fold_mae for each in found.results))
    expected = differences.std(ddof=1) * np.sqrt(1 / 4 + 1 / 2.5)
    assert found.results[0].difference_std_error == pytest.approx(expected)


def test_breusch_godfrey_for_counts_is_that_of_the_working_model():
    model, report = plm.fit_and_diagnose(TABLE, "count ~ x + z", family="poisson", weights="w")
    root = np.sqrt(W * model.predict(TABLE).predictions)
    pearson = W * TABLE["count"] / root - root
    design = np.c_[root, root * TABLE["x"], root * TABLE["z"], np.r_[0, pearson[:-1]]]
    expected = 200 * np.sum((pearson @ orth(design)) ** 2) / (pearson @ pearson)
    assert report.tests["breusch_godfrey"].statistic == pytest.approx(expected, rel=1e-5)


def test_a_cycle_s_partial_residuals_lie_within_one_turn():
    table = TABLE | {"z": 7.3 + 5 * TABLE["z"]}
    model, report = plm.fit_and_diagnose(table, "y ~ x + s(z, period=1.5)", keep_sample=True)
    order = np.argsort(model.predict(table).predictions)
    places = report.sample.partial[model.smooths[0].name].z
    assert_allclose(places, 6 + table["z"][order] % 1.5, atol=1e-3)


def test_drift_shares_its_level_of_1_percent_among_the_columns_and_the_predictions():
    """Gaps get a quarter of a column's."""
    flags = np.arange(200) % 2
    model = plm.fit({"y": TABLE["y"], "kind": np.array(["p", "q"])[flags]}, "y ~ kind")
    for count in range(66, 76):
        report = plm.diagnose(model, {"kind": ["p"] * count + ["q"] * (100 - count)})
        assert ("drift" in codes(report.findings)) == (report.drift.columns["kind"].p_value < 0.005)
    for count in range(2, 9):
        report = plm.diagnose(model, {"kind": [None] * count + ["p", "q"] * 50})
        assert report.drift.columns["kind"].missing == count / (count + 100)
        assert (report.n, report.n_dropped) == (100, count)
        strange = plm.diagnose(model, {"kind": ["r"] * count + ["p", "q"] * 50})
        assert strange.drift.columns["kind"].unseen == count / (count + 100)
        assert ("new_levels" in codes(strange.findings)) == (
            "missing_values" in codes(report.findings)
        )
        test = stats.chi2_contingency([[1e-12, 200], [count, 100]], correction=False, lambda_=0)
        assert ("missing_values" in codes(report.findings)) == (test.pvalue < 0.005 / 4)


def test_a_map_s_bins_hold_every_row_and_a_classifier_s_at_least_a_tenth_or_30():
    centres, counts = bins.by_place(TABLE["z"], TABLE["u"])
    assert_allclose(np.average(centres, 1, counts), np.mean([TABLE["z"], TABLE["u"]], 1), atol=1e-3)
    for n, least in ((200, 20), (900, 30)):
        report = plm.fit_and_diagnose(rich(n), "event ~ x", family="binomial")[1]
        assert least <= min(report.bins.fitted.rows) < 1.5 * least


def test_weighted_inflation_factors_of_numbers_and_indicators():
    report = plm.fit_and_diagnose(TABLE, "y ~ x + kind + x:u", weights="w")[1]
    columns = {"x": TABLE["x"], "x:u": TABLE["x"] * TABLE["u"]}
    columns |= {f"kind[{level}]": TABLE["kind"] == level for level in "qr"}
    covariance = np.cov([*columns.values()], aweights=W)
    matrix = covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    assert report.vif == pytest.approx(
        dict(zip(columns, np.linalg.inv(matrix).diagonal(), strict=True))
    )
    assert report.condition_number == pytest.approx(np.linalg.cond(matrix) ** 0.5)


def test_a_wild_residual_is_drawn_in_to_four_interquartile_ranges_on_its_weight_s_scale():
    z, weights = np.arange(401.0), np.full(401, 9.0)
    weights[[100, 300]] = 4
    pearson = np.resize([-1.0, 1], 401)
    wild, edge = (np.where(weights == 4, size * np.sign(z - 200), pearson) for size in (1e3, 9))
    found = [
        bins.by_variable(z, r / weights**0.5, weights, 5, np.sin)
        for r in (wild, edge, edge * np.where(weights == 4, 0.7, 1))
    ]
    assert found[0] == found[1] != found[2]
