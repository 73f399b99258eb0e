"""The one-pass summary beside a plain least-squares solve on the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

import plm
from tests.core.support import BOSTON, base, column

SPREADS = {
    "uniform": lambda rng, n: rng.random(n),
    "skewed": lambda rng, n: rng.beta(1, 3, n),
    "tied": lambda rng, n: rng.integers(25, size=n).astype(float),
    "outlier": lambda rng, n: np.append(rng.random(n - 1), 2.0),
}


def unit(z):
    return (z - z.min()) / np.ptp(z)


def gaussians(z, centers, sigma):
    return np.exp(-((unit(z)[:, None] - centers) ** 2) / (2 * sigma**2))


def solve(design, y, weights=1.0):
    roots = np.sqrt(weights) * np.ones(len(y))
    theta = np.linalg.lstsq(design * roots[:, None], y * roots, rcond=1e-14)[0]
    return theta, design @ theta


def test_boston_gives_the_figures_computed_at_60_digits():
    model = plm.fit(pd.read_csv(BOSTON), "medv ~ rm + lstat + ptratio + s(dis)", method="paper")
    scores = {trial.k: trial.score for trial in model.smooths[0].selection}
    assert model.smooths[0].k == 10
    assert_allclose(column(model), [4.6793450439, -0.6377591115, -1.0160424595], rtol=1e-7)
    assert_allclose([model.metrics.rss, model.metrics.mae], [10891.651882, 3.4184052695], rtol=1e-7)
    assert_allclose([scores[2], scores[10]], [3.3007321203, 3.1205986223], rtol=1e-7)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("spread", SPREADS)
def test_fixed_basis(spread, seed):
    rng = np.random.default_rng(seed)
    n, k, p = int(rng.choice([60, 900, 40_000])), int(rng.integers(2, 7)), seed % 4
    z, x, w = SPREADS[spread](rng, n), rng.normal(size=(n, p)), rng.uniform(0.2, 5, n)
    y = x.sum(axis=1) + np.sin(5 * unit(z)) + rng.normal(0, 0.5, n)
    names = [f"x{i}" for i in range(p)]
    table = {"y": y, "z": z, "w": w, **dict(zip(names, x.T, strict=True))}
    model = plm.fit(table, y="y", x=names, z="z", k=k, sigma=1 / k, weights="w")
    design = np.column_stack([x, np.ones(n), z, gaussians(z, np.linspace(0, 1, k), 1 / k)])
    theta, fitted = solve(design, y, w)
    assert_allclose(column(model)[1:], theta[:p], rtol=1e-7)
    assert_allclose(model.predict(table).predictions, fitted, atol=1e-6)
    assert_allclose(model.metrics.rss, w @ (y - fitted) ** 2 / w.mean(), rtol=1e-8)


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic", "gcv"])
@pytest.mark.parametrize("seed", range(3))
def test_every_score_of_the_article_s_search(criterion, seed):
    table, n = base(seed=seed), 200
    smooth = plm.fit(table, "y ~ x + s(z)", method="paper", criterion=criterion).smooths[0]
    expected = {}
    for k in range(2, 11):
        design = np.column_stack([table["x"], gaussians(table["z"], np.linspace(0, 1, k), k**-0.5)])
        mse, count = np.mean((table["y"] - solve(design, table["y"])[1]) ** 2), 1 + k
        aic = np.log(mse) + 2 * count / n
        expected[k] = {
            "aic": aic,
            "aicc": aic + 2 * (count + 1) * (count + 2) / (n * (n - count - 2)),
            "bic": np.log(mse) + count * np.log(n) / n,
            "gcv": mse / (1 - count / n) ** 2,
        }[criterion]
    assert {trial.k: trial.score for trial in smooth.selection} == pytest.approx(expected, 1e-7)
    assert smooth.k == min(expected, key=expected.get)


@pytest.mark.parametrize("knots", [2, 5, 9])
def test_cubic_b_splines(knots):
    table = base()
    model = plm.fit(table, "y ~ x + s(z)", basis="bspline", k=knots, centers="equispaced")
    sequence = np.concatenate([[0] * 3, np.linspace(0, 1, knots + 2), [1] * 3])
    splines = BSpline.design_matrix(unit(table["z"]), sequence, 3).toarray()
    fitted = solve(np.column_stack([table["x"], splines]), table["y"])[1]
    assert_allclose(model.predict(table).predictions, fitted, atol=1e-5)


def test_a_spline_with_no_knots_is_a_cubic():
    table = base()
    options = {"method": "paper", "basis": "bspline", "k_min": 0}
    first = plm.fit(table, "y ~ x + s(z)", **options).smooths[0].selection[0]
    fitted = solve(np.column_stack([table["x"], np.vander(table["z"], 4)]), table["y"])[1]
    assert first.k == 0
    assert first.score == pytest.approx(np.log(np.mean((table["y"] - fitted) ** 2)) + 10 / 200)


@pytest.mark.parametrize("centers", ["equispaced", "quantile", "kmeans", "random"])
def test_the_document_gives_the_curve_s_formula(centers):
    table = base()
    smooth = plm.fit(table, "y ~ x + s(z)", centers=centers, k=5).smooths[0]
    z = np.array(smooth.grid.z)
    distances = (z[:, None] - smooth.centers) / np.ptp(z) / smooth.widths
    g = smooth.offset + smooth.slopes[0] * z + np.exp(-(distances**2) / 2) @ smooth.gamma
    assert smooth.placement == centers
    assert_allclose(smooth.grid.g, g, atol=1e-5)


def test_held_out_error_repeats_the_whole_fit_in_each_fold():
    table = pd.DataFrame(base())
    found = plm.compare(table, "y ~ x + s(z)", folds=4, shuffle=False)
    formulas = {
        "linear": ("y ~ x + z", {}),
        "rbf": ("y ~ x + s(z)", {}),
        "bspline": ("y ~ x + s(z)", {"basis": "bspline"}),
        "reml": ("y ~ x + s(z)", {"method": "reml"}),
    }
    assert [result.name for result in found.results] == list(formulas)
    for result, (formula, options) in zip(found.results, formulas.values(), strict=True):
        for fold, mae in enumerate(result.fold_mae):
            held = table.index // 50 == fold
            model = plm.fit(table[~held], formula, **options)
            assert mae == pytest.approx(model.predict(table[held]).metrics.mae, rel=1e-8)


def test_several_offsets_add_up():
    x, a, b, y = np.random.default_rng(0).normal(size=(4, 50))
    model = plm.fit({"x": x, "a": a, "b": b, "y": y}, "y ~ x + offset(a)", offset="b")
    assert_allclose(column(model, "estimate"), np.polyfit(x, y - a - b, 1)[::-1])


def test_an_offset_beside_nearly_collinear_columns():
    x, twin, known, noise = np.random.default_rng(0).normal(size=(4, 200))
    table = {"x": x, "twin": x + 1e-4 * twin, "known": known, "y": x + known + noise}
    expected = np.linalg.lstsq(np.column_stack([np.ones(200), x, table["twin"]]), x + noise)[0]
    model = plm.fit(table, "y ~ x + twin + offset(known)")
    assert [each.estimate for each in model.coefficients] == pytest.approx(expected, rel=1e-8)
