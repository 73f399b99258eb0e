"""Surfaces: their order and scale, and what they hold beside their main effects."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import METHODS, refusal, rich

RNG = np.random.default_rng(0)
A, B, C = RNG.random((3, 800))
NOISE = RNG.normal(0, 0.1, 800)


def fitted(terms, truth, **options):
    table = {"a": A, "b": B, "c": C, "y": truth + NOISE}
    return plm.fit(table, f"y ~ {terms}", **options).predict(table, terms=True)


@METHODS
@pytest.mark.parametrize("beside", ["", "s(a) + s(b) +"])
def test_the_order_of_the_variables_is_of_no_account(beside, method):
    one, other = (
        fitted(f"{beside} s({names})", np.sin(4 * A * B), method=method).predictions
        for names in ("a, b", "b, a")
    )
    assert_allclose(one, other, atol=1e-7)


def test_nor_is_the_order_of_three():
    orders = ("a, b, c", "b, c, a", "c, a, b", "b, a, c")
    first, *others = (fitted(f"s({names})", np.sin(4 * A * B) + C**2) for names in orders)
    for other in others:
        assert_allclose(other.predictions, first.predictions, atol=1e-7)


@pytest.mark.parametrize(
    ("names", "aspect"), [(("lon", "lat"), 2), (("x_km", "y_km"), 1), (("a", "b"), 3)]
)
def test_coordinates_keep_their_distances(names, aspect):
    """At 60° north a degree of longitude is half as long as one of latitude."""
    table = dict(zip(names, (6 * A, 59 + 2 * B), strict=True)) | {"y": A * B + NOISE}
    across, up = plm.fit(table, f"y ~ s({', '.join(names)})").smooths[0].function.axes
    assert (across.high - across.low) / (up.high - up.low) == pytest.approx(aspect, rel=0.01)


@METHODS
def test_beside_its_main_effects_a_surface_is_their_interaction(method):
    wave, bend = np.sin(6 * A) - np.sin(6 * A).mean(), B**2 - np.mean(B**2)
    found = fitted("s(a) + s(b) + s(a, b)", wave + bend + 2 * wave * bend, method=method).terms
    for name, truth in (("s(a)", wave), ("s(b)", bend), ("s(a, b)", 2 * wave * bend)):
        assert np.abs(found[name] - truth).mean() < 0.025


@pytest.mark.parametrize(
    ("terms", "truth"),
    [
        ("s(a) + s(a, b)", np.sin(5 * B) + A * B),
        ("s(a, b) + s(a, c)", np.sin(3 * A * B) + A * C + np.cos(4 * C)),
        ("s(a) + s(b) + s(c) + s(a, b, c)", 2 * A * B * C + np.sin(4 * A)),
        ("s(a, by=c) + s(b, by=c) + s(a, b, by=c)", C * np.sin(3 * A * B)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_surface_holds_what_no_other_term_does(terms, truth):
    assert np.abs(fitted(terms, truth).predictions - truth).mean() < 0.025


def test_an_interaction_has_no_centres_to_place():
    error = refusal(plm.fit, rich(), "y ~ s(z) + s(z, u, sigma=0.1)")
    assert error.code == "conflicting_options"
    assert "sigma" in error.message


def test_a_curve_beside_a_tabulated_surface_of_three_variables():
    table = rich(34_000)
    model = plm.fit(table, "y ~ s(z, k=6) + s(x, u, w, k=4)")
    assert model.metrics.rmse == pytest.approx(0.5, abs=0.01)
