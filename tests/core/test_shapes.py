"""Monotone curves, cyclic surfaces, and a trend beside cycles of the same column."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import isotonic_regression

import plm
from tests.core.support import METHODS, refusal, rich

RNG = np.random.default_rng(0)
Z, U = RNG.random((2, 600))
NOISE = RNG.normal(0, 0.2, 600)
KIND = np.where(U < 0.5, "p", "q")


@METHODS
@pytest.mark.parametrize("basis", ["rbf", "bspline"])
@pytest.mark.parametrize(("direction", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_a_monotone_curve_keeps_its_direction_everywhere(direction, sign, basis, method):
    """Even where the rows go the other way, in a gap, and on the tangents past the ends."""
    z = np.exp(5 * np.where(Z > 0.5, Z + 0.3, Z))
    table = {"z": z, "kind": KIND, "y": sign * np.sin(7 * Z - 2) + NOISE}
    formula = f'y ~ s(z, by=kind, monotone="{direction}", extrapolation="linear")'
    model = plm.fit(table, formula, method=method, basis=basis)
    for smooth in model.smooths:
        g = sign * np.array(model.curve(smooth.name, at=np.linspace(-200, 900, 3000)).g)
        assert np.diff(g).min() > -1e-10
        assert np.ptp(g) > 0.5


def test_a_monotone_curve_fits_nearly_as_well_as_isotonic_regression():
    z = np.arange(600) % 6
    y = np.array([0, 1, 0.4, 0.6, 2, 1.5])[z] + NOISE
    least = np.sum((y - isotonic_regression(np.bincount(z, y) / 100).x[z]) ** 2)
    found = plm.fit({"z": z, "y": y}, 'y ~ s(z, monotone="increasing")').metrics.rss
    assert least - 1e-8 <= found < 1.05 * least


def test_a_constraint_that_does_not_bind_changes_nothing():
    table = {"z": Z, "u": U, "y": U + 4 * Z + Z**2 + NOISE}
    free, held = (
        plm.fit(table, f"y ~ u + s(z{own})", method="reml").predict(table, "confidence")
        for own in ("", ', monotone="increasing"')
    )
    assert_allclose([held.lower, held.upper], [free.lower, free.upper], atol=1e-10)


@METHODS
def test_a_cyclic_surface_joins_up(method):
    truth = np.sin(2 * np.pi * Z) * (1 + U) + 2 * U
    table = {"hour": 24 * Z + 48 * (U > 0.3), "u": U, "y": truth + NOISE}
    model = plm.fit(table, "y ~ s(hour, u, period=[24, null])", method=method)
    assert np.abs(model.predict(table).predictions - truth).mean() < 0.03
    grid = model.curve(at=[[-1e-7, 0.4], [240, 0.4], [5, 3]])
    assert grid.g[0] == pytest.approx(grid.g[1], abs=1e-6)
    assert grid.extrapolated == [False, False, True]


@METHODS
def test_a_trend_leaves_the_cycles_of_its_column_to_them(method):
    """The trend swings faster than the seasons, so it has enough centres to follow them too."""
    t = np.arange(1461.0)
    parts = {
        "s(t)": t / 700 + 0.5 * np.sin(2 * np.pi * t / 230),
        "s(t, period=7)": 0.5 * (t % 7 > 4),
        "s(t, period=365.25)": np.sin(2 * np.pi * t / 365.25),
    }
    table = {"t": t, "y": sum(parts.values()) + np.random.default_rng(1).normal(0, 0.2, len(t))}
    found = plm.fit(table, "y ~ " + " + ".join(parts), method=method).predict(table, terms=True)
    assert np.abs(found.predictions - sum(parts.values())).mean() < 0.04
    for name, truth in parts.items():
        assert np.std(found.terms[name] - truth) < 0.1


@pytest.mark.parametrize(
    ("term", "options", "named"),
    [
        ('s(z, u, monotone="increasing")', {}, "monotone"),
        ('s(z, period=1, monotone="increasing")', {}, "monotone"),
        ('s(z, monotone="increasing")', {"method": "paper"}, "monotone"),
        ('s(z, monotone="increasing")', {"penalty": "ridge"}, "monotone"),
        ('s(z, monotone="increasing")', {"solver": "gd"}, "monotone"),
        ('s(z, monotone="up")', {}, "increasing"),
        ("s(z, u, period=[1, null, 2])", {}, "period"),
        ("s(z, u, period=[0, null])", {}, "period"),
        ("s(z, u, period=[1, null])", {"sigma": 0.1}, "cyclic surface"),
        ("s(z, period=1) + s(z, period=1, k=5)", {}, "twice"),
    ],
)
def test_what_cannot_work_is_refused_by_name(term, options, named):
    assert named in refusal(plm.specify, f"y ~ x + {term}", **options).message


def test_a_trend_cannot_be_told_from_a_cycle_that_was_not_seen_whole():
    assert refusal(plm.fit, rich(), "y ~ s(z) + s(z, period=5)").code == "collinear"


@pytest.mark.parametrize(
    ("terms", "options", "method"),
    [
        ('s(z, monotone="increasing")', {}, "reml"),
        ("s(z) + s(z, u)", {}, "reml"),
        ("s(z) + s(z, u)", {"criterion": "bic"}, "select"),
        ("s(z) + s(z, u)", {"solver": "gd"}, "select"),
        ("s(x) + s(z, u)", {}, "select"),
    ],
)
def test_the_default_method(terms, options, method):
    assert plm.specify(f"y ~ {terms}", **options).method == method


def test_shapes_as_objects_give_the_formula():
    z = [{"name": "x", "monotone": "increasing"}, {"name": ["z", "u"], "period": [1, None]}]
    formula = plm.fit(rich(200), y="y", z=z).document.formula
    assert formula == 'y ~ s(x, monotone="increasing") + s(z, u, period=[1, null])'


def test_a_band_allows_for_the_bend_that_the_constraint_forces():
    """A few Gaussians cannot lie flat, so a ramp that must not fall is biased."""
    mean, rng, covered = np.clip(5 * Z - 1, 0, 1.5), np.random.default_rng(1), []
    for _ in range(20):
        table = {"z": Z, "y": rng.normal(mean, 0.3)}
        model = plm.fit(table, 'y ~ s(z, monotone="increasing")', method="select")
        found = model.predict(table, "confidence")
        covered.append((found.lower < mean) & (mean < found.upper))
    assert np.mean(covered) > 0.92
