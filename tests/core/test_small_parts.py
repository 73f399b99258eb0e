"""Figures that no larger comparison pins down, each beside a plain computation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline

import plm
from plm.inference.covariances.newey_west import usual_lags
from plm.smoothing.bases.warps import Log
from tests.core.support import column, refusal, rich, rows

TABLE = rich(200)


@pytest.mark.parametrize(
    ("smooth", "n", "df"),
    [("s(z)", 60, 8), ("s(z)", 20, 5), ("s(z, period=1)", 56, 7), ("s(z, period=1)", 20, 4)],
)
def test_the_coarse_basis_of_a_test_leaves_four_rows_for_each_column(smooth, n, df):
    table = {"y": TABLE["y"][:n], "z": np.arange(n) / n}
    report = plm.fit_and_diagnose(table, f"y ~ {smooth}", cov="classical")[1]
    assert report.smooths[0].no_effect.df == [df, n - 1 - df]


def test_a_bent_surface_is_found_with_few_rows():
    table = rows(TABLE, slice(80))
    table["y"] = 8 * (table["z"] - 0.5) * (table["u"] - 0.5) + table["a"] / 5
    smooth = plm.fit_and_diagnose(table, "y ~ s(z, u)")[1].smooths[0]
    assert smooth.linearity.p_value < 1e-6


def test_only_the_columns_that_make_up_a_combination_are_named():
    error = refusal(plm.fit, TABLE | {"sum": TABLE["x"] + TABLE["u"]}, "y ~ a + x + u + sum + w")
    assert error.message.startswith("'x', 'u', 'sum' cannot")


def test_absorbed_effects_count_as_parameters():
    absorbed, listed = (plm.fit(TABLE, f).document for f in ("y ~ x | kind", "y ~ x + kind"))
    assert (absorbed.edf, absorbed.df_residual) == (listed.edf, listed.df_residual) == (4, 196)


@pytest.mark.parametrize(("response", "family"), [("event", "binomial"), ("grade", "multinomial")])
def test_accuracy_is_the_weighted_share_of_right_labels(response, family):
    model = plm.fit(TABLE, f"{response} ~ x + z", family=family, weights="w")
    right = model.predict(TABLE).predictions.astype(int) == TABLE[response]
    assert model.metrics.accuracy == pytest.approx(np.average(right, weights=TABLE["w"]))


@pytest.mark.parametrize("mean", [0.02, 2, 40])
def test_a_count_s_prediction_interval_is_a_poisson_s_where_the_mean_is_known(mean):
    counts = {"y": np.random.default_rng(0).poisson(mean, 20_000), "x": np.zeros(20_000)}
    model = plm.fit(counts, "y ~ 1", family="poisson", cov="classical")
    found = model.predict(rows(counts, [0]), "prediction", 0.9)
    assert (found.lower[0], found.upper[0]) == stats.poisson.interval(0.9, counts["y"].mean())


@pytest.mark.parametrize(
    ("times", "rho", "lags"),
    [(100, 0, 4), (5000, 0, 9), (1000, 0.6, 17), (1000, -0.6, 17), (40, 0.9, 10)],
)
def test_the_usual_number_of_lags(times, rho, lags):
    assert usual_lags(times, rho) == lags


def test_gradient_descent_takes_the_textbook_s_steps():
    model = plm.fit(TABLE, "y ~ x + a", solver="gd", learning_rate=0.3)
    design = np.c_[np.ones(200), stats.zscore(np.c_[TABLE["x"], TABLE["a"]])]
    theta, costs = np.zeros(3), []
    for _ in range(6):
        residuals = TABLE["y"] - design @ theta
        theta, costs = theta + 0.3 * residuals @ design / 200, [*costs, np.mean(residuals**2) / 2]
    assert_allclose(model.document.descent.cost_history[:6], costs)


def test_a_ridge_s_path_has_the_errors_of_fits_that_leave_each_cluster_out():
    table = TABLE | {"c": TABLE["firm"] % 5}
    path = plm.fit(table, "y ~ x + a", penalty="ridge", scale="none", cluster="c").document.path
    alpha, total = path.alphas[60], 0
    for left in range(5):
        model = plm.fit(
            rows(table, table["c"] != left), "y ~ x + a", penalty="ridge", scale="none", alpha=alpha
        )
        total += model.predict(rows(table, table["c"] == left)).metrics.rss
    assert path.cv_error[60] == pytest.approx(total / 200)


def test_criterion_cv_scores_fits_that_leave_each_cluster_out():
    table, options = (
        TABLE | {"c": np.arange(200) % 4},
        {"basis": "bspline", "centers": "equispaced"},
    )
    smooth = plm.fit(table, "y ~ s(z, k=2)", criterion="cv", cluster="c", **options).smooths[0]
    z = (table["z"] - table["z"].min()) / np.ptp(table["z"])
    design = BSpline.design_matrix(z, np.r_[0, 0, 0, np.arange(4) / 3, 1, 1, 1], 3).toarray()
    errors = np.zeros(200)
    for held in table["c"] == np.arange(4)[:, None]:
        errors[held] = (
            table["y"][held] - design[held] @ np.linalg.lstsq(design[~held], table["y"][~held])[0]
        )
    assert smooth.selection[0].score == pytest.approx(np.mean(errors**2), rel=1e-4)


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_log_warp(mirrored):
    z = np.linspace(0, 1, 9)
    expected = np.log1p(10 * z) / np.log(11)
    assert_allclose(Log(10, mirrored)(z), 1 - expected[::-1] if mirrored else expected, atol=1e-12)


def test_a_warp_is_chosen_for_a_curve_that_is_steep_at_one_end_and_costs_a_parameter():
    table = TABLE | {"y": np.sin(7 * np.log1p(10 * TABLE["z"]) / np.log(11)) + TABLE["a"] / 20}
    model = plm.fit(table, "y ~ s(z)", cov="classical")
    metrics, count = model.metrics, model.document.edf + 1
    assert "log" in model.smooths[0].placement
    assert metrics.aic == pytest.approx(np.log(metrics.rss / 200) + 2 * count / 200)


def test_weights_of_a_discriminant_count_rows():
    twice = np.r_[:200, :100]
    long = plm.fit(rows(TABLE, twice), "grade ~ x + z", family="lda")
    short = plm.fit(TABLE | {"w": np.bincount(twice)}, "grade ~ x + z", family="lda", weights="w")
    assert_allclose(column(short), column(long), rtol=0.02, atol=0.01)


def test_minmax_scales_a_slope_by_category_by_the_range_of_its_column():
    slopes = {f"a{level}": TABLE["a"] * (TABLE["kind"] == level) for level in "pqr"}
    options = {"penalty": "ridge", "alpha": 0.1, "scale": "minmax"}
    crossed, written = (
        plm.fit(TABLE | slopes, f, **options) for f in ("y ~ kind:a", "y ~ ap + aq + ar")
    )
    assert_allclose(column(crossed), column(written))


def test_other_rows_are_tested_on_the_degrees_of_freedom_that_the_model_leaves():
    model = plm.fit(TABLE, "y ~ x + s(z)", method="reml")
    reset = plm.diagnose(model, rich(100, seed=1)).tests["reset"]
    assert reset.df == pytest.approx([2, 100 - model.document.edf - 2])


def test_a_lasso_on_nearly_equal_columns_meets_the_conditions_for_a_minimum():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 30)) + rng.normal(0, 0.05, (40, 30))
    table = {f"x{i}": each for i, each in enumerate(x.T)} | {"y": x[:, 0] + rng.normal(size=40)}
    model = plm.fit(table, y="y", x=list(table)[:-1], penalty="lasso", alpha=0.002, scale="none")
    pulls, slopes = (table["y"] - model.predict(table).predictions) @ x / 40, column(model)[1:]
    assert_allclose(pulls[slopes != 0], 0.002 * np.sign(slopes[slopes != 0]), rtol=1e-5)
    assert np.abs(pulls).max() < 0.002 * (1 + 1e-5) and 3 < np.count_nonzero(slopes) < 30


@pytest.mark.parametrize("unit", [0.01, 1000])
@pytest.mark.parametrize(("length", "aspect"), [(8, 1), (20, 20)])
def test_a_map_keeps_its_distances_unless_it_is_a_strip(unit, length, aspect):
    table = TABLE | {"easting": TABLE["z"] * unit * length, "northing": TABLE["u"] * unit}
    across, up = plm.fit(table, "y ~ s(easting, northing, k=6)").smooths[0].function.axes
    assert (across.high - across.low) / (up.high - up.low) == pytest.approx(aspect, rel=0.03)
