"""The units of the weights and of the response change no curve, band or test."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import column, numbers_in, rich

TABLE = rich(200) | {"gapped": np.r_[np.linspace(0, 0.3, 100), np.linspace(0.7, 1, 100)]}
TABLE["y"] = TABLE["y"] + np.sin(TABLE["firm"]) / 2
TABLE["spread"] = np.sin(6 * TABLE["z"]) + TABLE["a"] * np.exp(3 * TABLE["z"]) / 9
TABLE["cost"], TABLE["d"] = np.exp(TABLE["y"] / 2), TABLE["a"] + TABLE["y"] / 4
TABLE["claim"] = TABLE["cost"] * (TABLE["count"] > 0)
TABLE["follower"] = TABLE["a"] / 2 + np.sin(15 * TABLE["z"]) / 2
MODELS = [
    ("y ~ x + s(gapped)", {}),
    ("y ~ x + follower + s(z) + s(u)", {}),
    ("y ~ x + s(z) + s(u)", {"method": "reml", "cov": "hc3"}),
    ("y ~ x + s(z, u)", {"method": "reml", "cluster": "firm"}),
    ("y ~ x + s(z)", {"method": "reml", "time": "firm"}),
    ("y ~ x + s(z)", {"criterion": "gcv", "cov": "cluster", "cluster": "firm"}),
    ("y ~ x + s(z) + re(firm)", {}),
    ("y ~ x + s(z) | firm | d ~ a + u", {}),
    ("spread ~ x + s(z)", {"method": "reml"}),
    ("y ~ x + s(z)", {"family": "student"}),
    ("y ~ x + s(z)", {"family": "quantile", "quantile": 0.7}),
    ("cost ~ x + s(gapped)", {"family": "gamma"}),
    ("claim ~ x + s(z)", {"family": "tweedie"}),
    ("count ~ x + s(gapped)", {"family": "poisson", "method": "select"}),
    ("count ~ x + s(z)", {"family": "negbin", "cluster": "firm"}),
    ("count ~ x + s(z) | kind", {"family": "poisson"}),
    ("event ~ x + s(z)", {"family": "binomial"}),
    ("grade ~ x + s(z)", {"family": "ordinal"}),
]


def figures(table, formula, options, unit):
    """Those in units of η, and those without units."""
    model, report = plm.fit_and_diagnose(table, formula, weights="w", **options)
    bands = [[*each.grid.g, *each.grid.upper] for each in model.smooths]
    sized = np.r_[column(model, "std_error"), *bands] / unit
    if "prediction" in model.fitted.family.intervals and "count" not in formula:
        found = model.predict(table, "prediction")
        sized = np.r_[sized, found.upper / table[model.document.response].mean()]
    tests = [each.p_value for each in report.tests.values() if each.p_value]
    cook = [each.cooks_distance for each in report.influence.rows]
    return np.r_[sized, model.document.edf, tests, cook, numbers_in(report.smooths)]


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_they_are_of_no_account(formula, options):
    response, family = formula.split()[0], options.get("family")
    unit = 1 if response in ("count", "event", "grade") else 300
    changed = TABLE | {"w": TABLE["w"] / 70, response: TABLE[response] * unit}
    found = figures(changed, formula, options, 1 if family in ("gamma", "tweedie") else unit)
    assert_allclose(found, figures(TABLE, formula, options, 1), rtol=2e-3, atol=2e-4)
