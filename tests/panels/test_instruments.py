"""Instruments beside curves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import METHODS, codes, numbers_in, refusal
from tests.panels.tables import panel

TABLE = panel()


@METHODS
def test_the_instrument_removes_the_bias_beside_a_searched_curve(method):
    table = panel(250)
    model = plm.fit(table, "outcome ~ x + s(z) | firm + year | d ~ i", method=method)
    biased = plm.fit(table, "outcome ~ x + d + s(z) | firm + year", method=method)
    assert model.coefficients[1].name == "d"
    assert model.coefficients[1].estimate == pytest.approx(1, abs=0.03)
    assert biased.coefficients[1].ci_low > 1.1
    assert np.std(model.curve().g - np.sin(6 * np.array(model.curve().z))) < 0.05
    assert model.document.instruments.endogeneity.p_value < 1e-6
    assert "i" not in model.needs


def test_a_fixed_basis_is_two_stage_least_squares_on_its_columns():
    model = plm.fit(TABLE, 'outcome ~ s(z, k=1, basis="bspline") | firm | d ~ i + kind', cov="hc1")
    table = TABLE | {"bend": np.maximum(TABLE["z"] - model.smooths[0].centers[0], 0) ** 3}
    plain = plm.fit(table, "outcome ~ z + I(z^2) + I(z^3) + bend | firm | d ~ i + kind", cov="hc1")
    assert_allclose(*(numbers_in(m.coefficients[-1]) for m in (model, plain)), rtol=1e-4, atol=1e-9)
    assert_allclose(*(numbers_in(m.document.instruments) for m in (model, plain)), 1e-3, 1e-9)


def test_a_category_may_be_endogenous():
    table = TABLE | {"number": (TABLE["d"] > 0) * 1.0, "word": np.where(TABLE["d"] > 0, "b", "a")}
    number, word = (plm.fit(table, f"outcome ~ x | {name} ~ i") for name in ("number", "word"))
    assert_allclose(numbers_in(word.coefficients), numbers_in(number.coefficients), atol=1e-9)


def test_nearly_collinear_terms_leave_the_first_stages_as_they_are():
    table = TABLE | {"far": TABLE["x"] + 300}
    near, far = (
        plm.fit(table, f"outcome ~ {x} + I({x}^2) | d + d:w ~ i + i:w", cov="hc1").document
        for x in ("x", "far")
    )
    assert_allclose(numbers_in(far.instruments), numbers_in(near.instruments), rtol=1e-6)


def test_an_instrument_that_says_nothing_leaves_every_value_possible():
    idle = TABLE["w"] - np.polyval(np.polyfit(TABLE["d"], TABLE["w"], 1), TABLE["d"])
    model, report = plm.fit_and_diagnose(TABLE | {"idle": idle}, "outcome ~ x | d ~ idle")
    assert model.document.instruments.anderson_rubin[0][0] is None
    assert "weak_instruments" in codes(report.findings)
    assert "Anderson–Rubin" in model.summary()


def test_an_invalid_instrument_is_found():
    _, report = plm.fit_and_diagnose(panel(100), "outcome ~ s(z) | firm | d ~ i + x")
    assert "invalid_instruments" in codes(report.findings)


@pytest.mark.parametrize("cov", ["classical", "auto"])
def test_the_test_of_a_curve_does_not_take_the_endogenous_part_for_one(cov):
    """d follows z, so least squares' bias in β shows as a curve."""
    table = panel(250)
    table["outcome"] -= np.sin(6 * table["z"])
    right, wrong = (
        plm.fit_and_diagnose(table, f"outcome ~ x + s(z) {rest}", cov=cov)[1].smooths[0].no_effect
        for rest in ("| firm + year | d ~ i", "+ d | firm + year")
    )
    assert wrong.p_value < 1e-6 and right.p_value > 0.05


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ s(d) | d ~ i", {}, "'d' is endogenous, so it cannot be in s(d)"),
        ("y ~ s(z, by=d) | log(d) ~ i", {}, "cannot be in s(z)"),
        ("y ~ x:d | d ~ i", {}, "'x:d' is too"),
        ("y ~ x | d ~ x", {}, "both a term and an instrument"),
        ("y ~ x | d + w ~ i", {}, "needs an instrument"),
        ("y ~ x | firm | d ~ lat", {}, "'lat' is absorbed"),
        ("y ~ s(z) | d ~ z", {}, "cannot be told apart"),
        ("y ~ x + re(firm) | d ~ i", {}, "random effects"),
        ("count ~ x | d ~ i", {"family": "poisson"}, "`family=poisson` does not work with instr"),
        ("y ~ x", {"endogenous": "d"}, "needs `instruments`"),
    ],
)
def test_refusals(formula, options, words):
    assert words in refusal(plm.fit, TABLE, formula, **options).message


def test_a_response_with_next_to_no_noise():
    x, i, error, noise = np.random.default_rng(0).normal(size=(4, 200))
    table = {"x": x, "i": i, "d": i + error, "y": 2 * (i + error) + x + 1e-5 * noise}
    assert plm.fit(table, "y ~ x | d ~ i").coefficients[-1].estimate == pytest.approx(2, abs=1e-5)
