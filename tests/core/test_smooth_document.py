"""A smooth's document is enough to recompute it, and to draw it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import NdBSpline, RegularGridInterpolator

import plm
from tests.core.support import METHODS, rich

TABLE = rich(500)
TABLE["skewed"] = np.exp(12 * TABLE["z"])


def recomputed(function, points):
    """As docs/methods.md describes it."""
    axes, weights = function.axes, np.array(function.coefficients)

    def bent(axis, v):
        return np.arcsinh(axis.strength * (v - axis.at)) if axis.strength else v

    def place(axis, z):
        v = ((z if axis.cyclic else np.clip(z, *axis.reach)) - axis.low) / (axis.high - axis.low)
        u = (bent(axis, v) - bent(axis, 0)) / (bent(axis, 1) - bent(axis, 0))
        return u % 1 if axis.cyclic else u

    def unit(axis, u):
        straight = bent(axis, 0) + u * (bent(axis, 1) - bent(axis, 0))
        return np.sinh(straight) / axis.strength + axis.at if axis.strength else u

    places = np.column_stack(list(map(place, axes, points)))
    if function.form == "spline":
        knots = tuple(np.arange(-3, axis.cells + 4) / axis.cells for axis in axes)
        return NdBSpline(knots, weights.reshape([axis.cells + 3 for axis in axes]), 3)(places)
    sides = [np.linspace(0, 1, axis.cells + 1) for axis in axes]
    nodes = np.meshgrid(*sides, indexing="ij", sparse=True)
    columns = [1, *map(unit, axes, nodes)]
    for center, width in zip(function.centers, function.widths, strict=True):
        squares = sum((u - c) ** 2 for u, c in zip(nodes, center, strict=True))
        columns.append(np.exp(-squares / (2 * width**2)))
    values = sum(weight * column for weight, column in zip(weights, columns, strict=True))
    return RegularGridInterpolator(sides, values)(places)


@METHODS
@pytest.mark.parametrize(
    "terms",
    [
        "s(z)",
        "s(skewed)",
        's(z, by=kind, basis="bspline")',
        "s(z, period=0.3)",
        "s(skewed, u, k=10)",
        "s(u) + s(z, u, period=[0.5, null])",
    ],
)
def test_the_function_gives_the_curve(terms, method):
    model = plm.fit(TABLE, f"y ~ x + {terms}", method=method)
    for smooth in model.smooths:
        points = np.array([1.05 * TABLE[name][:50] for name in smooth.variables])
        found = model.curve(smooth.name, at=points.T)
        assert_allclose(recomputed(smooth.function, points), found.g, atol=1e-10)


def test_the_default_grid_follows_a_detailed_surface():
    rng = np.random.default_rng(0)
    a, b = np.concatenate([rng.random((2, 500)), rng.normal(0.4, 0.03, (2, 1500))], axis=1)
    spike = np.exp(-((a - 0.4) ** 2 + (b - 0.4) ** 2) / 0.0008)
    model = plm.fit({"a": a, "b": b, "y": spike + rng.normal(0, 0.05, 2000)}, "y ~ s(a, b, k=50)")
    grid = model.smooths[0].grid
    sides = [np.unique(each) for each in np.transpose(grid.z)]
    picture = RegularGridInterpolator(sides, np.reshape(grid.g, (len(sides[0]), -1)))
    assert_allclose(picture((a, b)), model.curve(at=np.column_stack([a, b])).g, atol=0.07)


def test_the_default_grid_reaches_into_every_decade():
    z = plm.fit(TABLE, "y ~ s(skewed)").smooths[0].grid.z
    assert len(z) == 100
    assert np.histogram(np.log10(z), 5)[0].min() >= 5
