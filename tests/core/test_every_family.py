"""What every family must satisfy. A new family needs only a line in `RESPONSES`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import plm
from plm.families import FAMILIES
from tests.core.support import InParts, column, rows

RESPONSES = {
    "gaussian": lambda rng, eta: eta + rng.normal(0, 0.5, len(eta)),
    "binomial": lambda rng, eta: rng.binomial(1, expit(eta)),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta + 2)),
    "gamma": lambda rng, eta: rng.gamma(25, np.exp(eta) / 25),
    "negbin": lambda rng, eta: rng.negative_binomial(4, 4 / (4 + np.exp(eta + 2))),
    "tweedie": lambda rng, eta: rng.gamma(rng.poisson(4 * np.exp(eta / 2)), np.exp(eta / 2)),
    "student": lambda rng, eta: eta + 0.4 * rng.standard_t(3, len(eta)),
    "quantile": lambda rng, eta: eta + rng.logistic(0, 0.3, len(eta)),
    "ordinal": lambda rng, eta: np.digitize(eta + rng.logistic(size=len(eta)), [-1, 0, 1]),
    "multinomial": lambda rng, eta: (
        np.outer([0, 1, -1], eta) + rng.gumbel(size=(3, len(eta)))
    ).argmax(axis=0),
    "lda": lambda rng, eta: rng.binomial(1, expit(eta)),
}
"""Draws of y, for which the first reported slope is that of eta."""


def families(having=lambda family: True):
    return pytest.mark.parametrize("name", [name for name in FAMILIES if having(FAMILIES[name])])


def draw(name, n, seed=0, curve=1.0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(0, 0.5, n), rng.random(n)
    return {"y": RESPONSES[name](rng, x + curve * np.sin(6 * z)), "x": x, "z": z}


def formula(name):
    return "y ~ x + s(z)" if FAMILIES[name].has_likelihood else "y ~ x + z"


@families(lambda family: family.has_likelihood)
def test_the_gradient_is_that_of_the_loss(name):
    table = draw(name, 200)
    fitted = plm.fit(table, "y ~ x", family=name).fitted
    family, extra, y = fitted.family, fitted.predictor.extra, table["y"]
    eta = np.random.default_rng(1).normal(size=(len(fitted.predictor.layouts), len(y)))
    for number, gradient in enumerate(family.derivatives(y, eta, extra, None).gradient):
        step = 1e-6 * (np.arange(len(eta)) == number)[:, None]
        fall = family.loss(y, eta - step, extra) - family.loss(y, eta + step, extra)
        assert_allclose(gradient, fall / 2e-6, atol=1e-5)


@families(lambda family: not family.is_canonical)
def test_the_observed_curvature_is_that_of_the_loss(name):
    table = draw(name, 200)
    family, y = plm.fit(table, "y ~ x + s(z, k=3)", family=name).fitted.family, table["y"]
    eta = family.link(y + 0.1)[None]
    above, below = (family.derivatives(y, eta + step, y[:0], None) for step in (1e-6, -1e-6))
    fall = (below.gradient - above.gradient)[0] / 2e-6
    assert_allclose(family.observed(y, eta[0], None), fall, rtol=1e-3)


@families(lambda family: family.has_likelihood)
def test_the_slope_is_found_and_its_classical_error_agrees_with_the_sandwich(name):
    table = draw(name, 6000, curve=0)
    classical, robust = (
        next(c for c in plm.fit(table, "y ~ x", family=name, cov=cov).coefficients if "x" in c.name)
        for cov in ("classical", "hc0")
    )
    assert abs(classical.estimate - 1) < 3.5 * classical.std_error
    assert classical.std_error == pytest.approx(robust.std_error, rel=0.08)


@families()
def test_the_order_of_the_rows_and_their_parts_are_of_no_account(name):
    table = draw(name, 400)
    whole = plm.fit(table, formula(name), family=name)
    shuffled = rows(table, np.random.default_rng(2).permutation(400))
    parts = plm.fit(InParts(shuffled, 150), formula(name), family=name)
    for field in ("estimate", "std_error"):
        assert_allclose(column(parts, field), column(whole, field), rtol=1e-6)


@families()
def test_it_is_diagnosed_compared_and_stored(name):
    table = draw(name, 300)
    model, report = plm.fit_and_diagnose(table, formula(name), family=name)
    again = plm.Model.from_state(model.to_state())
    assert again.document == model.document
    assert (again.predict(table).predictions == model.predict(table).predictions).all()
    assert plm.diagnose(again, table).metrics.deviance == pytest.approx(report.metrics.deviance)
    candidates = [{"name": "mean", "formula": "y ~ 1"}, {"name": "slope"}]
    assert plm.compare(table, "y ~ x", family=name, candidates=candidates, folds=3).best == "slope"


@families(lambda family: "prediction" in family.intervals)
def test_prediction_intervals_cover(name):
    model, new = plm.fit(draw(name, 1500), formula(name), family=name), draw(name, 4000, seed=1)
    found = model.predict(new, "prediction", level=0.9)
    assert 0.87 < np.mean((found.lower <= new["y"]) & (new["y"] <= found.upper)) < 0.95
