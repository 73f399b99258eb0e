"""Predictions of y itself from a model of its logarithm or its root."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import refusal

INVERSES = {"log": np.exp, "log1p": np.expm1, "sqrt": np.square}


def draw(function, n, seed=0, skewed=False):
    """The transform's noise grows fourfold along z. Gives the table, and the mean of y."""
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, n))
    eta, sd, inverse = 5 + x + np.sin(6 * z), 0.2 + 0.6 * z, INVERSES[function]
    errors = 2 - rng.gamma(4, 0.5, n) if skewed else rng.normal(size=n)
    others = np.sort(errors)[n // 400 :: n // 200]
    truth = inverse(eta[:, None] + sd[:, None] * others).mean(axis=1)
    return {"y": inverse(eta + sd * errors), "x": x, "z": z}, truth


@pytest.mark.parametrize(
    ("function", "skewed"), [("log", False), ("log", True), ("log1p", False), ("sqrt", False)]
)
def test_the_mean_of_y_allows_for_unequal_variance(function, skewed):
    table, truth = draw(function, 6000, skewed=skewed)
    model = plm.fit(table, f"{function}(y) ~ x + s(z)")
    found = model.predict(table, "confidence", original_scale=True)
    for rows in (table["z"] < 0.3, table["z"] > 0.7):
        assert (found.predictions / truth)[rows].mean() == pytest.approx(1, abs=0.04)
    assert np.mean((found.lower < truth) & (truth < found.upper)) > 0.85
    assert found.metrics.mae == pytest.approx(np.abs(table["y"] - found.predictions).mean())
    new = model.predict(table, "prediction", original_scale=True)
    assert_allclose(new.upper, INVERSES[function](model.predict(table, "prediction").upper))
    one = model.predict({name: table[name][:1] for name in "xz"}, original_scale=True)
    assert one.predictions[0] == pytest.approx(found.predictions[0])


def test_classical_errors_give_the_lognormal_mean():
    table = draw("log", 200)[0]
    model = plm.fit(table, "log(y) ~ x", cov="classical")
    expected = np.exp(model.predict(table).predictions + model.metrics.sigma**2 / 2)
    assert_allclose(model.predict(table, original_scale=True).predictions, expected, rtol=1e-8)


def test_quantiles_are_transformed_back_as_they_are():
    table = draw("log", 200)[0]
    model = plm.fit(table, "log(y) ~ x", family="quantile", quantile=[0.1, 0.5, 0.9])
    logs, found = model.predict(table), model.predict(table, original_scale=True)
    assert_allclose(list(found.quantiles.values()), np.exp(list(logs.quantiles.values())))
    assert found.metrics.share_below == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("formula", "family"),
    [("y ~ x", "gaussian"), ("log(y + 1) ~ x", "gaussian"), ("log(y) ~ x", "student")],
)
def test_a_model_without_such_a_scale_is_refused(formula, family):
    table = draw("log", 200)[0]
    error = refusal(plm.fit(table, formula, family=family).predict, table, original_scale=True)
    assert (error.code, error.message[:16]) == ("conflicting_options", "`original_scale`")
