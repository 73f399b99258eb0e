"""Stretched axes, closed gaps and the reach of a surface's rows, by what each must achieve."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist

import plm
from plm.smoothing.bases.warps import find_gaps, gaps_closed, uneven_ranks
from plm.terms.axis import Axis, Focus
from plm.terms.spline_grid import nodes, tabulate

MIDDLES = (np.arange(1000) + 0.5) / 1000


def counts_without(*gaps):
    return np.prod([(low > MIDDLES) | (high < MIDDLES) for low, high in gaps], axis=0)


def test_a_closed_gap_keeps_a_twentieth_of_the_length_that_has_rows_and_its_soft_edges():
    warp = gaps_closed(counts_without((0.02, 0.32), (0.6, 0.8)), False, 256)
    steps = np.diff(warp(np.array([0, 0.02, 0.32, 0.6, 0.8, 1])))
    gaps = np.array([0.3, 0.2])
    kept = 0.5 / 20 + (1 - 0.5 / 20 / gaps) * 2 * gaps / 50
    slope = np.diff(warp(np.array([0.45, 0.46])))[0] / 0.01
    assert_allclose(warp(np.array([0.0, 1.0])), [0, 1], atol=1e-12)
    assert slope == pytest.approx(1 / (0.5 + kept.sum()), rel=1e-3)
    assert_allclose(steps[[1, 3]] / slope, kept, rtol=0.11)


def test_a_gap_is_a_tenth_of_the_axis_and_no_mere_step_between_a_few_values():
    assert find_gaps(counts_without((0.1, 0.195), (0.5, 0.605))) == ((0.5, 0.605),)
    assert find_gaps(np.arange(1001) % 200 == 0) == ()


def test_a_few_values_are_uneven_where_one_step_is_over_three_times_another():
    for last, is_uneven in ((590, False), (610, True)):
        counts = 5 * np.bincount([0, 100, 200, 300, last])
        assert (uneven_ranks(counts) is not None) == is_uneven


def test_a_cycle_is_opened_at_its_longest_gap_and_a_smooth_ramp_joins_its_ends():
    arc = gaps_closed(counts_without((0.3, 0.6), (0.8, 0.95)), True, 200)
    start, end = 0.6 - 2 / 200, 1.3 + 2 / 200
    assert_allclose(arc(np.array([start + 1e-12, end])), [0, 1], atol=1e-9)
    assert_allclose(arc.inner.gaps, (np.array([[0.8, 0.95]]) - start) / (end - start))
    seen = np.array([0.05, 0.25, 0.65, 0.75, 0.99])
    assert_allclose(arc.inverse(arc(seen)), seen, atol=1e-4)
    across = np.linspace(0, 0.999, 20)
    assert_allclose(arc.ramp(seen), 0)
    ramp = arc.ramp(end + across * (1 + start - end))
    assert_allclose(ramp, (1 - np.cos(np.pi * across)) / 2, atol=1e-9)


@pytest.mark.parametrize("method", ["select", "reml"])
@pytest.mark.parametrize("formula", ["y ~ s(z, period=1)", "y ~ s(z, u, period=[1, null])"])
def test_a_fit_on_part_of_a_cycle_does_not_jump_in_the_rest(formula, method):
    rng = np.random.default_rng(0)
    z, u = rng.uniform(0.1, 0.5, 150), rng.random(150)
    table = {"z": z, "u": u, "y": 40 * (z - 0.1) ** 2 + np.sin(30 * z) + rng.normal(0, 0.1, 150)}
    model = plm.fit(table, formula, method=method, cov="classical")
    rest = model.predict({"z": np.linspace(0.5, 1.1, 61), "u": np.full(61, 0.5)}).predictions
    assert np.abs(np.diff(rest)).max() < np.ptp(rest) / 8


def test_a_tabulated_polynomial_of_degree_5_is_interpolated_at_the_knots():
    knots = np.arange(9) / 8
    spline = BSpline(np.arange(-3, 12) / 8, tabulate((nodes(8) - 0.3) ** 5), 3)
    assert_allclose(spline(knots), (knots - 0.3) ** 5, atol=1e-12)


def test_a_stretched_axis_its_inverse_and_its_slope():
    axis, z = Axis(2, 7, Focus(16, 0.3)), np.linspace(2, 7, 11)
    places = np.arcsinh(16 * ((z - 2) / 5 - 0.3))
    assert_allclose(axis.place(z), (places - places[0]) / np.ptp(places), atol=1e-12)
    assert_allclose(axis.value(axis.place(z)), z)
    assert_allclose(axis.slope(z), (axis.place(z + 1e-6) - axis.place(z - 1e-6)) / 2e-6, rtol=1e-6)
    points = axis.points(2, 7, 11)  # They are halfway between evenly spaced and evenly placed.
    assert_allclose((axis.unit(points) + axis.place(points)) / 2, np.linspace(0, 1, 11), atol=1e-4)


def axis_of(z):
    y = np.random.default_rng(0).normal(size=len(z))
    return plm.fit({"y": y, "z": z}, "y ~ s(z)", cov="classical").smooths[0].function.axes[0]


@pytest.mark.parametrize(("below", "above"), [(-20, 30), (-3e3, 1e4), (-0.5, 5), (-0.5, 6.2)])
def test_an_axis_is_stretched_round_a_crowd_in_an_eighth_of_its_range(below, above):
    z = np.r_[below, np.linspace(0, 1, 300), above]
    axis, (low, middle, high) = axis_of(z), np.quantile((z - below) / np.ptp(z), [0.1, 0.5, 0.9])
    assert (axis.strength is not None) == (high - low < 1 / 8)
    if axis.strength:
        assert axis.strength == 2 ** round(np.log2(2 / (high - low)))
        assert abs(axis.at - middle) * axis.strength < 0.13


@pytest.mark.parametrize("doses", [[0, 1, 3, 10, 30, 100, 300, 1000], np.geomspace(1, 1e5, 240)])
def test_an_axis_of_several_decades_is_stretched_so_that_its_steps_are_most_even(doses):
    z = np.resize(doses, 240)
    axis, units = axis_of(z), (z - z.min()) / np.ptp(z)
    units = np.unique(np.quantile(units, np.arange(21) / 20, method="nearest"))

    def unevenness(octaves):
        steps = np.diff(np.arcsinh(2**octaves * units))
        return -np.log(steps / steps.sum()).mean()

    assert axis.at == 0
    assert abs(np.log2(axis.strength) - minimize_scalar(unevenness, bounds=(1, 40)).x) < 0.8


def test_a_map_s_longitude_is_shortened_by_the_cosine_of_its_latitude():
    rng = np.random.default_rng(0)
    for width in (4, 40):
        east, north = np.linspace(10, 10 + width, 60), rng.permutation(np.linspace(55, 65, 60))
        table = {"lon": east, "lat": north, "y": rng.normal(size=60)}
        lon, lat = plm.fit(table, "y ~ s(lon, lat, k=3)").smooths[0].function.axes
        assert (lon.high - lon.low) / 2 == pytest.approx(lat.high - lat.low)
        assert (lon.low + lon.high, lat.low + lat.high) == pytest.approx((20 + width, 120))


def test_a_point_is_off_a_surface_when_no_row_is_in_its_cell_or_the_next():
    """With 400 rows there are 10 cells a side: one for each four rows."""
    rng = np.random.default_rng(0)
    z, u = rng.permutation(np.linspace(0, 1, 400)), rng.random(400)
    u = (z + u / 10 - (z + u / 10).min()) / np.ptp(z + u / 10)
    model = plm.fit({"z": z, "u": u, "y": rng.normal(size=400)}, "y ~ s(z, u, k=3)")
    cells = np.indices((10, 10)).reshape(2, -1).T
    apart = cdist(cells, np.minimum(np.c_[z, u] * 10, 9).astype(int), "chebyshev").min(axis=1)
    assert model.curve(at=(cells + 0.5) / 10).extrapolated == list(apart > 1)


def test_the_steps_between_a_variable_s_few_values_are_not_off_a_surface():
    z, u = np.linspace(0, 1, 900), np.arange(900) % 3
    model = plm.fit({"z": z, "u": u, "y": np.cos(99 * z)}, "y ~ s(z, u, k=3)")
    assert not any(model.curve(at=np.c_[z, 2 * z]).extrapolated)


def test_a_monotone_curve_for_each_level_is_held_from_its_first_row_to_its_last():
    z = np.linspace(0, 1, 200)
    table = {"z": z, "late": z > 0.5, "y": z - np.sin(4 * np.pi * z) + np.cos(99 * z) / 20}
    model = plm.fit(table, "y ~ s(z, by=late, monotone=increasing)", cov="classical")
    assert np.diff(model.predict(table).predictions.reshape(2, 100)).min() > -1e-8
