"""The noise model and `cov=auto`, beside short, dense computations of what the manual says."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh

import plm
from plm.data.loading import load
from plm.estimators.estimate import estimate
from plm.inference.covariances.modelled import raised
from plm.noise.correlation import Correlation, Groups, RestrictedLikelihood
from plm.noise.model import NoiseModel
from plm.smoothing.partial_residuals import ErrorScale
from plm.terms.layout import combine
from tests.core.support import column, rich


def estimated(table, formula, **options):
    spec = plm.specify(formula, **options)
    schema, rows = load(table, [spec], spec.variables)
    return estimate(spec, schema, rows)


def design_of(table):
    return np.column_stack([np.ones(len(table["x"])), table["x"], table["a"]])


def ols(table):
    design = design_of(table)
    bread = np.linalg.inv(design.T @ design)
    return design, bread, table["y"] - design @ (bread @ (design.T @ table["y"]))


def independent_meat(design, bread, residuals):
    leverage = np.einsum("ij,jk,ik->i", design, bread, design)
    variance = residuals @ residuals / (len(design) - design.shape[1])
    return design.T * (residuals**2 / (1 - leverage) + leverage * variance) @ design, variance


def larger_of(one, other):
    values, vectors = eigh(other, one)
    back = one @ vectors
    return back * np.maximum(values, 1) @ back.T


@pytest.mark.parametrize(("share", "rho"), [(0.3, 0.0), (0.6, 0.7), (0.99, -0.4)])
def test_the_restricted_likelihood_of_a_correlation(share, rho):
    table = rich(120)
    problem, found = estimated(table, "y ~ x + s(z)", method="reml", weights="w", time="firm")
    (frame,), (layout,) = problem.rows.map(lambda part: part), found.predictor.layouts
    groups = Groups.of_times("quantity:firm", "firm", frame, 120)
    at = problem.residuals(found.predictor)
    sums = NoiseModel().grouped(problem.rows, 120, at, problem.design, 0, groups)
    likelihood = RestrictedLikelihood(sums, layout, ErrorScale(120, 0.0, 1.0))

    columns = combine(
        problem.design.blocks(frame), layout.tables(problem.design, np.eye(layout.size))
    )
    fixed, random = columns[:, layout.ridge == 0], columns[:, layout.ridge > 0]
    y, w, ranks = frame.values["number:y"], frame.values["number:w"], groups(frame)

    def deviance(share):
        together = rho ** np.abs(ranks[:, None] - ranks)
        marginal = np.diag((1 - share) / w) + share * together / w.mean() + random @ random.T
        precision = np.linalg.inv(marginal)
        information = fixed.T @ precision @ fixed
        rest = y - fixed @ np.linalg.solve(information, fixed.T @ precision @ y)
        volumes = np.linalg.slogdet(marginal)[1] + np.linalg.slogdet(information)[1]
        return (120 - fixed.shape[1]) * np.log(rest @ precision @ rest) + volumes

    change = likelihood.deviance(Correlation(groups, share, rho)) - likelihood.deviance(None)
    assert change == pytest.approx(deviance(share) - deviance(0), abs=1e-6)


def test_the_default_errors_of_independent_rows():
    table = rich(60)
    design, bread, residuals = ols(table)
    expected = bread @ independent_meat(design, bread, residuals)[0] @ bread
    assert_allclose(column(plm.fit(table, "y ~ x + a"), "std_error"), np.sqrt(expected.diagonal()))


def test_a_large_table_still_knows_a_level_with_one_row():
    rng = np.random.default_rng(0)
    table = {
        "x": np.arange(400_000) == 7,
        "a": rng.normal(size=400_000),
        "y": rng.normal(size=400_000),
    }
    errors = column(plm.fit(table, "y ~ x + a"), "std_error")
    assert_allclose(errors, [400_000**-0.5, 1, 400_000**-0.5], rtol=0.02)


def test_the_cluster_jackknife_and_its_floor():
    rng, firm = np.random.default_rng(0), np.repeat(np.arange(12), [60, 30] + [6] * 10)
    table = {"firm": firm, "x": rng.normal(size=12)[firm], "a": rng.normal(size=150)}
    table["y"] = rng.normal(size=12)[firm] + rng.normal(size=150)
    model = plm.fit(table, "y ~ x + a", cluster="firm")
    design, bread, residuals = ols(table)
    moves = [np.linalg.lstsq(design[firm != g], residuals[firm != g])[0] for g in range(12)]
    jackknife = np.transpose(moves) @ moves * 11 / 12

    meat, variance = independent_meat(design, bread, residuals)
    icc = model.document.noise.icc
    meat = (1 - icc) * meat + icc * variance * design.T @ (firm[:, None] == firm) @ design
    expected = larger_of(jackknife, 0.7 * bread @ meat @ bread)
    assert_allclose(column(model, "std_error"), np.sqrt(expected.diagonal()), rtol=1e-3)
    assert model.fitted.uncertainty.df == 11


def test_serial_errors_are_the_larger_of_the_model_s_and_newey_and_west_s():
    rng, t = np.random.default_rng(1), np.repeat(np.arange(60), 3)
    table = {"t": t, "x": np.sin(t / 5) + rng.normal(size=180), "a": rng.normal(size=180)}
    table["y"] = np.convolve(rng.normal(size=64), np.ones(5), "valid")[t] + rng.normal(size=180)
    model = plm.fit(table, "y ~ x + a", time="t")
    noise, (design, bread, residuals) = model.document.noise, ols(table)
    apart = np.abs(t[:, None] - t)

    meat, variance = independent_meat(design, bread, residuals)
    together = design.T @ (noise.rho / noise.icc) ** apart @ design
    modelled = bread @ ((1 - noise.icc) * meat + noise.icc * variance * together) @ bread
    scores = design * residuals[:, None]
    observed = scores.T @ np.maximum(1 - apart / (noise.lags + 1), 0) @ scores * 180 / 177 * 60 / 59
    expected = larger_of(modelled, bread @ observed @ bread)
    assert_allclose(column(model, "std_error"), np.sqrt(expected.diagonal()), rtol=1e-6)


def test_hac_on_a_panel_is_driscoll_and_kraay_s():
    sm = pytest.importorskip("statsmodels.api")
    table = rich(400)
    order = {"time": table["firm"], "maxlags": 2, "use_correction": "hac"}
    theirs = sm.OLS(table["y"], design_of(table)).fit(cov_type="hac-groupsum", cov_kwds=order)
    ours = plm.fit(table, "y ~ x + a", cov="hac", time="firm", lags=2)
    assert_allclose(column(ours, "std_error"), theirs.bse)


def test_a_floor_without_lift_leaves_the_other_parameters_alone():
    root, floor = np.random.default_rng(2).normal(size=(2, 5, 5))
    among, found = np.array([0, 3, 4]), raised(root, floor, np.array([0, 3, 4]), lift=False)
    expected = larger_of(root[among] @ root[among].T, floor[among] @ floor[among].T)
    assert_allclose(found[among] @ found[among].T, expected)
    assert_allclose(found[1:3] @ found[1:3].T, root[1:3] @ root[1:3].T)
