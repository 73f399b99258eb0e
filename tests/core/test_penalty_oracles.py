"""A penalty's path and degrees of freedom, and the rate of descent, beside their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import orth
from sklearn.linear_model import ElasticNet, PoissonRegressor
from sklearn.metrics import mean_poisson_deviance

import plm
from tests.core.oracle import bumps
from tests.core.support import column, refusal, rich

TABLE = rich(150) | {"c": np.arange(150) % 5, "z": np.linspace(0, 1, 150)}
W, COLUMNS = TABLE["w"], np.transpose([TABLE[name] for name in "xau"])
CENTRED = COLUMNS - np.average(COLUMNS, 0, W)
SCALED = CENTRED / np.sqrt(np.average(CENTRED**2, 0, W))
FOLDS = TABLE["c"] == np.arange(5)[:, None]


@pytest.mark.parametrize("ratio", [0.01, 0.6])
def test_a_penalised_fit_s_edf_is_the_trace_of_a_ridge_on_the_columns_that_it_keeps(ratio):
    options = {"penalty": "elasticnet", "l1_ratio": ratio, "alpha": 0.3, "weights": "w"}
    model = plm.fit(TABLE, "y ~ x + a + u", **options)
    kept = SCALED[:, column(model)[1:] != 0]
    strengths = np.linalg.eigvalsh(kept.T * W @ kept / W.sum())
    expected = 1 + np.sum(strengths / (strengths + 0.3 * (1 - ratio)))
    assert model.document.edf == pytest.approx(expected)


def test_a_path_starts_where_nothing_is_kept_and_partials_the_curve_out_on_all_rows():
    options = {"penalty": "elasticnet", "l1_ratio": 0.6, "cluster": "c", "weights": "w"}
    path = plm.fit(TABLE, "y ~ x + a + u + s(z, k=3, centers=equispaced)", **options).document.path
    curve = np.c_[TABLE["z"], bumps(TABLE["z"], 3, 1.5)]
    frame = orth((curve - np.average(curve, 0, W)) * W[:, None] ** 0.5) / W[:, None] ** 0.5
    x, y = (each - frame @ (frame.T * W @ each) for each in (SCALED, TABLE["y"]))
    assert path.alphas[0] == pytest.approx(np.abs(W * y @ x).max() / W.sum() / 0.6, rel=1e-6)
    for step in (10, 40):
        net, errors = ElasticNet(path.alphas[step], l1_ratio=0.6, tol=1e-10), np.zeros(150)
        for held in FOLDS:
            errors[held] = y[held] - net.fit(x[~held], y[~held], W[~held]).predict(x[held])
        assert path.cv_error[step] == pytest.approx(np.average(errors**2, weights=W), rel=1e-5)


def test_the_path_of_counts_has_the_deviance_of_fits_that_leave_each_cluster_out():
    options = {"penalty": "ridge", "family": "poisson", "cluster": "c", "weights": "w"}
    path, y = plm.fit(TABLE, "count ~ x + a + u", **options).document.path, TABLE["count"]
    step, means = int(np.argmin(path.cv_error)), np.zeros(150)
    for held in FOLDS:
        ridge = PoissonRegressor(alpha=path.alphas[step], tol=1e-8)
        means[held] = ridge.fit(SCALED[~held], y[~held], W[~held]).predict(SCALED[held])
    expected = mean_poisson_deviance(y, means, sample_weight=W)
    assert path.cv_error[step] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("scale", "columns"),
    [
        ("standard", stats.zscore(COLUMNS)),
        ("minmax", (COLUMNS - COLUMNS.min(axis=0)) / np.ptp(COLUMNS, axis=0)),
    ],
)
def test_the_default_rate_of_descent_is_one_over_the_largest_curvature(scale, columns):
    descent = plm.fit(TABLE, "y ~ x + a + u", solver="gd", scale=scale).document.descent
    design = np.c_[np.ones(150), columns]
    assert_allclose(descent.learning_rate, 150 / np.linalg.norm(design, 2) ** 2)


def test_descent_is_refused_just_where_it_must_diverge():
    stable = 2 * 150 / np.linalg.norm(np.c_[np.ones(150), stats.zscore(COLUMNS)], 2) ** 2
    plm.fit(TABLE, "y ~ x + a + u", solver="gd", learning_rate=0.98 * stable)
    error = refusal(plm.fit, TABLE, "y ~ x + a + u", solver="gd", learning_rate=1.02 * stable)
    assert error.code == "diverged"


def test_a_penalised_fit_s_curve_is_chosen_beside_the_columns_that_matter():
    """Beside all of them or, of too many, beside the strongest: here one with a negative slope."""
    rng = np.random.default_rng(0)
    table = {f"x{i}": each for i, each in enumerate(rng.normal(size=(60, 90)))}
    table |= {"z": np.linspace(0, 1, 90), "x0": np.sin(np.linspace(0, 9, 90)) + table["x0"] / 2}
    table["y"] = table["z"] - 5 * table["x0"] + rng.normal(0, 0.1, 90)
    options = {"y": "y", "z": "z", "penalty": "ridge", "alpha": 1e-3, "criterion": "bic"}
    for count in (5, 60):
        model = plm.fit(table, x=[f"x{i}" for i in range(count)], cov="classical", **options)
        assert model.smooths[0].selection[0].score < -2.5
