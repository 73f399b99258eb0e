"""The Gamma family, beside the figures that r/gamma.R wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import plm
from tests.core.support import column, refusal

FOLDER = Path(__file__).parent / "r"
R = json.loads((FOLDER / "gamma.json").read_text())
TABLE = pd.read_csv(FOLDER / "table.csv").assign(cost=lambda rows: np.exp(rows.y / 2))
GLMS = {
    "plain": ("cost ~ a + b + s(z, k=4, sigma=0.25)", {"method": "select"}),
    "weighted": ("cost ~ a + b + offset(log(exposure))", {"weights": "w"}),
}


def errors_of_eta(model):
    found = model.predict(TABLE[:6], "confidence")
    critical = stats.t.ppf(0.975, model.document.df_residual)
    return np.log(found.predictions), np.log(found.upper / found.lower) / (2 * critical)


@pytest.mark.parametrize("name", GLMS)
def test_it_matches_glm(name):
    formula, options = GLMS[name]
    model, expected = plm.fit(TABLE, formula, family="gamma", cov="classical", **options), R[name]
    assert_allclose(column(model), expected["estimates"], atol=1e-7)
    assert_allclose(column(model, "std_error"), expected["errors"], rtol=1e-6)
    assert_allclose(errors_of_eta(model), [expected["eta"], expected["eta_errors"]], atol=1e-7)
    for metric in ("deviance", "null_deviance"):
        assert getattr(model.metrics, metric) == pytest.approx(expected[metric], rel=1e-7)
    if name == "plain":  # R counts the shape as a parameter, and estimates it only roughly.
        assert -0.5 < model.metrics.aic * len(TABLE) + 2 - expected["aic"] < 0


def test_it_is_close_to_mgcv():
    """The two shrink the curve by different priors, so agree only within its uncertainty."""
    model, expected = (
        plm.fit(TABLE, "cost ~ a + b + s(z)", family="gamma", cov="classical"),
        R["mgcv"],
    )
    eta, errors = errors_of_eta(model)
    assert (
        np.abs(column(model) - expected["estimates"]) < 0.1 * np.array(expected["errors"])
    ).all()
    assert_allclose(column(model, "std_error"), expected["errors"], rtol=0.02)
    assert (np.abs(eta - expected["eta"]) < 0.4 * errors).all()
    assert_allclose(errors, expected["eta_errors"], rtol=0.05)


def test_zero_is_refused_by_row():
    error = refusal(plm.fit, {"y": [1, 0, 2, 3], "x": [1, 2, 3, 4]}, "y ~ x", family="gamma")
    assert error.code == "invalid_response"
    assert "row 1" in error.message
