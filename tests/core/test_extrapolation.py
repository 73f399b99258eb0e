"""Rows unlike the training rows are flagged, and their intervals say how little is known."""

import numpy as np
import pytest

import plm
from tests.core.support import METHODS, rich

TABLE = rich(400)
USUAL = {"x": 0.5, "a": 0.0, "u": 0.5, "z": 0.5, "kind": "p"}


def flagged(model, **change):
    """Alone, which takes a short cut, and among others."""
    row = USUAL | change
    alone = model.predict({name: [value] for name, value in row.items()}).extrapolated.tolist()
    among = model.predict({name: [USUAL[name], row[name]] for name in row}).extrapolated.tolist()
    assert among == [1] * len(alone)
    return bool(alone)


def widths(model, **columns):
    count = max(map(len, columns.values()))
    found = model.predict({name: [USUAL[name]] * count for name in USUAL} | columns, "confidence")
    return found.upper - found.lower


@pytest.mark.parametrize("term", ["x", "x:kind", "x:a", "s(z, by=x)"])
def test_a_number_far_out_of_range_is_flagged(term):
    model = plm.fit(TABLE, f"y ~ {term}")
    assert [flagged(model, x=x) for x in (-3.0, -0.2, 1.2, 2.0)] == [True, False, False, True]


@METHODS
def test_the_unseen_part_of_a_cycle_is_flagged_and_has_wide_bands(method):
    table = TABLE | {"z": TABLE["z"] + 0.25 + 2 * (TABLE["kind"] == "q")}
    model = plm.fit(table, "y ~ x + s(z, period=2)", method=method)
    assert [flagged(model, z=z) for z in (0.1, 0.7, 1.6, 4.7)] == [True, False, True, False]
    assert not len(model.predict(table).extrapolated)
    seen, unseen = widths(model, z=[0.7, 1.7])
    assert unseen > 5 * seen


def test_each_level_has_its_own_part_of_a_cycle():
    table = TABLE | {"z": np.where(TABLE["kind"] == "q", TABLE["z"] / 2, TABLE["z"])}
    model = plm.fit(table, "y ~ x + s(z, period=1, by=kind)")
    assert flagged(model, z=0.8, kind="q")
    assert not flagged(model, z=0.8, kind="r")


@METHODS
@pytest.mark.parametrize(
    "term", ["s(z)", 's(z, extrapolation="linear")', "s(z, by=kind)", "s(z, by=x)", "s(z, u)"]
)
def test_intervals_widen_past_the_range_and_hold_a_curve_that_goes_on(term, method):
    model = plm.fit(TABLE, f"y ~ x + {term}", method=method)
    for side in ([0.99, 1.1, 1.3, 2], [0.01, -0.1, -0.3, -1]):
        assert (np.diff(widths(model, z=side)) > 0).all()
    z = np.array([-0.3, -0.1, 1.1, 1.3])
    found = model.predict({name: [USUAL[name]] * 4 for name in USUAL} | {"z": z}, "confidence")
    assert (found.lower < 1 + np.sin(6 * z)).all()
    assert (found.upper > 1 + np.sin(6 * z)).all()


def test_a_varying_coefficient_s_interval_is_its_band_times_the_number():
    model = plm.fit(TABLE, "y ~ 0 + s(z, by=x)")
    grid = model.curve(at=[2.0])
    expected = (grid.upper[0] - grid.lower[0]) * np.array([0.2, 0.8])
    assert widths(model, z=[2.0, 2.0], x=[0.2, 0.8]) == pytest.approx(expected)


def test_bands_widen_as_intervals_do():
    model = plm.fit(TABLE, "y ~ s(z)")
    grid = model.curve(at=[2.0])
    assert grid.upper[0] - grid.lower[0] == pytest.approx(widths(model, z=[2.0])[0], rel=0.01)
    assert grid.derivative_upper[0] > 1


@pytest.mark.parametrize(
    "smooth",
    ["s(z)", "s(z, period=0.7)", 's(z, extrapolation="linear")', "s(z, by=x)", "s(z) + s(x, z)"],
)
def test_plain_predictions_are_those_that_come_with_terms(smooth):
    x, z, noise = np.random.default_rng(0).random((3, 200))
    model = plm.fit({"x": x, "z": z, "y": np.sin(9 * z) + x + noise}, f"y ~ {smooth}")
    for new in ({"x": x, "z": z}, {"x": x, "z": 3 * z - 1}):
        plain, full = model.predict(new), model.predict(new, terms=True)
        assert plain.predictions == pytest.approx(sum(full.terms.values()))
