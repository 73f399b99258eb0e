"""A quantile's rounded loss and density, from the sorted residuals in place of a histogram."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import plm
from plm.families.parameters import FittedRows
from plm.families.quantile import Quantile
from tests.core.support import base


@pytest.mark.parametrize(
    ("level", "leverage"), [(0.5, 0.002), (0.8, 0.02), (0.9, 0.02), (0.15, 0.01), (0.1, 0.02)]
)
def test_the_widths_the_aim_and_the_density(level, leverage):
    noise = stats.gumbel_r(scale=3)
    residuals = noise.ppf((np.arange(5000) + 0.5) / 5000) - noise.ppf(level) + 0.2
    weights, variance = np.full(5000, 2.0), level * (1 - level)
    rows = FittedRows(
        lambda each: each(residuals + 1, np.ones(5000), weights), 5000, True, 2, leverage, 0, 0, 1
    )
    refit = Quantile(level, bandwidth=0.3, window=2.0).refitted((), rows)
    found, reach = refit.family, 2.4 * variance * (leverage / variance) ** (1 / 3)
    reach = min(reach, 0.9 * level, 0.9 * (1 - level))

    low, centre, high = np.quantile(residuals, [level - reach, level, level + reach])
    corner = max(leverage / min(level, 1 - level), 1 / 27) ** (1 / 3)
    assert found.window == pytest.approx((high - low) / 6, rel=0.005)
    assert found.bandwidth == pytest.approx(corner * min(high - centre, centre - low), rel=0.005)
    assert found.attraction == pytest.approx(leverage / found.density, rel=0.03)

    # The moved residuals are at the rounded loss's minimum, and τ of the left-out ones below 0.
    moved = residuals - refit.shift
    pulls = found.aim - expit(-moved / found.bandwidth)
    left_out = moved + found.attraction * pulls
    assert abs(pulls.mean()) < 1e-4
    assert np.mean(left_out < 0) == pytest.approx(level, abs=1e-3)

    kernel = stats.logistic.pdf(left_out, scale=found.window).mean()
    spacing = 2 * reach / (high - low + found.attraction)
    assert found.density == pytest.approx(np.sqrt(kernel * min(kernel, spacing)), rel=0.003)
    assert found.loss_scale * found.density == pytest.approx(found.aim * (1 - found.aim))
    assert refit.moved == pytest.approx(
        max(abs(np.log(found.window / 2)), abs(refit.shift) / found.window)
    )


@pytest.mark.parametrize("leverage", [0.002, 0.05, 0.3])
def test_a_level_and_its_mirror_image_get_the_same_widths(leverage):
    """Also where so few rows lie past the level that the limits on the widths decide."""

    def refit(level, residuals):
        rows = FittedRows(lambda each: each(residuals, 0, None), 999, False, 1, leverage, 0, 0, 1)
        return Quantile(level, bandwidth=0.3, window=1.0).refitted((), rows)

    residuals = stats.gumbel_r.ppf(np.arange(1, 1000) / 1000)
    upper, lower = refit(0.95, residuals), refit(0.05, -residuals)
    assert (upper.shift, upper.moved) == pytest.approx((-lower.shift, lower.moved))
    assert upper.family.aim == pytest.approx(1 - lower.family.aim) and upper.family.aim <= 0.975
    for name in ("bandwidth", "window", "density", "attraction"):
        assert getattr(upper.family, name) == pytest.approx(getattr(lower.family, name))


def test_the_log_likelihood_is_the_asymmetric_laplace_s():
    table = base(300)
    model = plm.fit(table, "y ~ x + z", family="quantile", quantile=0.7)
    residuals = table["y"] - model.predict(table).predictions
    scale = np.mean(residuals * (0.7 - (residuals < 0))) / np.sqrt(0.7 * 0.3)
    logs = stats.laplace_asymmetric.logpdf(residuals, np.sqrt(0.7 / 0.3), scale=scale)
    assert model.metrics.log_likelihood == pytest.approx(logs.sum())


@pytest.mark.parametrize(
    ("levels", "middle"),
    [
        ([0.1, 0.3, 0.6, 0.9], 0.6),
        ([0.4, 0.6], 0.4),
        ([0.1, 0.2, 0.5], 0.2),
        ([0.5, 0.8, 0.9], 0.8),
    ],
)
def test_the_middle_level_is_the_middle_one_nearest_to_a_half_or_else_the_lower(levels, middle):
    assert plm.specify("y ~ x", family="quantile", quantile=levels).family.level == middle
