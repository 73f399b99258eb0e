"""Quantile regression, beside quantreg's figures from r/responses.R and a known truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr, ndtri
from scipy.stats import norm

import plm
from tests.core.support import column, refusal
from tests.core.test_responses import TABLE, R


@pytest.mark.parametrize("name", R["quantiles"])
def test_it_matches_rq(name):
    options = (
        {"quantile": 0.75, "weights": "w"} if name == "weighted" else {"quantile": float(name)}
    )
    model, expected = (
        plm.fit(TABLE, "wild ~ a + b", family="quantile", **options),
        R["quantiles"][name],
    )
    assert (
        np.abs(column(model) - expected["estimates"]) < 0.01 * np.array(expected["errors"])
    ).all()
    assert_allclose(column(model, "std_error"), expected["errors"], rtol=0.15)
    weight = TABLE.w.sum() if name == "weighted" else len(TABLE)
    assert model.metrics.pinball_loss * weight == pytest.approx(expected["loss"], rel=1e-5)
    if name != "weighted":
        assert model.metrics.log_likelihood == pytest.approx(expected["log_likelihood"], rel=1e-5)


def fanning(n, seed=0):
    """The noise grows fivefold along z. Gives the table, and each row's mean and sd."""
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, n))
    mean, sd = x + np.sin(6 * z), 0.1 + 0.4 * z
    return {"y": rng.normal(mean, sd), "x": x, "z": z}, mean, sd


@pytest.mark.parametrize("level", [0.05, 0.5, 0.9])
def test_the_curve_is_found_and_calibrated(level):
    model = plm.fit(fanning(3000)[0], "y ~ x + s(z)", family="quantile", quantile=level)
    new, mean, sd = fanning(2000, seed=1)
    found = model.predict(new)
    assert ndtr((found.predictions - mean) / sd).mean() == pytest.approx(level, abs=0.01)
    assert np.abs(found.predictions - mean - sd * ndtri(level)).mean() < 0.04
    assert found.metrics.share_below == pytest.approx(level, abs=0.03)


@pytest.mark.parametrize("levels", [0, 1.5, [], [0.5, 0.5], list(np.arange(1, 30) / 30)])
def test_wrong_levels_are_refused(levels):
    error = refusal(plm.fit, TABLE, "wild ~ a", family="quantile", quantile=levels)
    assert (error.code, error.message[:10]) == ("invalid_option", "`quantile`")


def test_several_levels_are_the_single_ones_and_never_cross():
    table, levels = fanning(150)[0], [0.55, 0.1, 0.5, 0.45, 0.9]
    model, report = plm.fit_and_diagnose(table, "y ~ x + s(z)", family="quantile", quantile=levels)
    model = plm.Model.from_state(model.to_state())
    far = {"x": np.linspace(-30, 30, 200), "z": np.linspace(0, 1, 200)}
    found = model.predict(far, "confidence")
    assert list(found.quantiles) == ["0.1", "0.45", "0.5", "0.55", "0.9"]
    gaps = np.diff(list(found.quantiles.values()), axis=0)
    assert gaps.min() == 0 < gaps.max()
    assert (found.predictions == found.quantiles["0.5"]).all()
    assert report.metrics.share_below == pytest.approx(0.5, abs=0.03)

    single = plm.fit(table, "y ~ x + s(z)", family="quantile", quantile=0.9)
    assert [each.name for each in model.coefficients[-2:]] == ["0.9: (Intercept)", "0.9: x"]
    assert_allclose(column(model, "std_error")[-2:], column(single, "std_error"))
    assert model.curve("0.9: s(z)") == single.curve()
    assert_allclose(model.predict(table).quantiles["0.9"], single.predict(table).predictions)


def test_a_comparison_averages_the_levels_losses():
    def compared(levels):
        options = {"family": "quantile", "quantile": levels, "folds": 2, "candidates": [{}]}
        return plm.compare(TABLE, "wild ~ a", **options)

    low, high, both = map(compared, (0.2, 0.7, [0.2, 0.7]))
    assert (both.metric, both.n) == ("pinball_loss", len(TABLE))
    losses = [each.results[0].pinball_loss for each in (low, high, both)]
    assert losses[2] == pytest.approx((losses[0] + losses[1]) / 2)
    mixed = [{"quantile": 0.2}, {"quantile": 0.7}]
    error = refusal(plm.compare, TABLE, "wild ~ a", family="quantile", candidates=mixed)
    assert "`quantile`" in error.message


@pytest.mark.parametrize("family", ["quantile", "student"])
def test_default_errors_hold_when_the_noise_grows_with_x(family):
    def slope(seed):
        rng = np.random.default_rng(seed)
        x = rng.exponential(size=400)
        table = {"y": x + (0.1 + x * x) * rng.standard_t(3, 400), "x": x}
        return plm.fit(table, "y ~ x", family=family).coefficients[1]

    slopes = list(map(slope, range(40)))
    spread = np.std([each.estimate for each in slopes])
    assert np.median([each.std_error for each in slopes]) == pytest.approx(spread, rel=0.3)


def slopes(formula, draw, count, **options):
    rng = np.random.default_rng(0)
    return [plm.fit(draw(rng), formula, **options).coefficients[1] for _ in range(count)]


@pytest.mark.parametrize("family", ["quantile", "student"])
def test_far_off_noisy_rows_do_not_narrow_the_interval(family):
    def draw(rng):
        x = rng.exponential(size=400)
        return {"y": rng.normal(x, 0.1 + x * x), "x": x}

    found = slopes("y ~ x", draw, 200, family=family)
    assert 0.92 <= np.mean([each.ci_low < 1 < each.ci_high for each in found]) <= 0.98


def test_errors_in_a_tail_follow_the_density_of_each_row():
    """Koenker's τ(1 − τ)·B⁻¹X'XB⁻¹, for B = Σ fxx' with the true densities f."""
    x, level = np.linspace(0, 1, 600), 0.95
    sd, design = 0.05 + x, np.c_[np.ones(600), x]
    inverse = np.linalg.inv(design.T * norm.pdf(ndtri(level)) / sd @ design)
    exact = np.sqrt(level * (1 - level) * (inverse @ design.T @ design @ inverse)[1, 1])
    options = {"family": "quantile", "quantile": level}
    found = slopes("y ~ x", lambda rng: {"y": rng.normal(x, sd), "x": x}, 60, **options)
    assert np.median([each.std_error for each in found]) == pytest.approx(exact, rel=0.2)


def test_the_rounded_corner_does_not_tilt_a_slope():
    def draw(rng):
        x, z = rng.random((2, 1000))
        return {"y": rng.normal(np.sin(6 * z), 0.1 + x), "x": x, "z": z}

    found = slopes("y ~ x + s(z)", draw, 40, family="quantile", quantile=0.95)
    assert np.mean([each.estimate for each in found]) == pytest.approx(ndtri(0.95), abs=0.05)


def test_a_level_with_few_rows_past_it_does_not_wrap_the_curve_round_them():
    (new, mean, sd), options = fanning(1000), {"family": "quantile", "quantile": 0.98}
    models = (plm.fit(fanning(100, seed)[0], "y ~ x + s(z)", **options) for seed in range(1, 21))
    below = [ndtr((model.predict(new).predictions - mean) / sd) for model in models]
    assert np.mean(below) == pytest.approx(0.98, abs=0.02)
