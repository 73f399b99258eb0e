"""Fixed designs, beside the figures that r/figures.R wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import plm
from tests.core.support import column

FOLDER = Path(__file__).parent / "r"
R = json.loads((FOLDER / "figures.json").read_text())
TABLE = pd.read_csv(FOLDER / "table.csv")
SHOWN = TABLE[:6]
TERMS = "a + b + kind + s(z, k=4, sigma=0.25)"
GRADES = ["poor", "fair", "good", "top"]
MODELS = {
    "plain": (f"y ~ {TERMS}", {}),
    "weighted": (f"y ~ {TERMS}", {"weights": "w"}),
    "binomial": (f"event ~ {TERMS}", {"family": "binomial"}),
    "poisson": (f"count ~ {TERMS} + offset(log(exposure))", {"family": "poisson"}),
}
COVARIANCES = {name: {} for name in ("classical", "hc0", "hc1", "hc2", "hc3")}
COVARIANCES |= {"cluster": {"cluster": "firm"}, "hac": {"lags": 3}}


def same(ours, theirs, tolerance=1e-8):
    assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance / 10)


def fitted(name, cov="classical", **more):
    formula, options = MODELS[name]
    return plm.fit_and_diagnose(TABLE, formula, method="select", cov=cov, **options, **more)


@pytest.mark.parametrize("name", MODELS)
def test_coefficients(name):
    model, _ = fitted(name)
    fields = ("estimate", "std_error", "statistic", "p_value")
    same(np.transpose([column(model, field) for field in fields]), R[name]["coefficients"])


@pytest.mark.parametrize("cov", COVARIANCES)
@pytest.mark.parametrize("name", MODELS)
def test_covariance_reaches_coefficients_curves_and_predictions(name, cov):
    model, _ = fitted(name, cov=cov, **COVARIANCES[cov])
    expected = R[name]["errors"][cov]
    link = {"binomial": stats.logistic.ppf, "poisson": np.log}.get(name, np.asarray)
    df = 29 if cov == "cluster" else 230
    critical = stats.t.ppf(0.975, df) if link is np.asarray else stats.norm.ppf(0.975)
    found, curve = model.predict(SHOWN, "confidence"), model.curve(at=list(SHOWN["z"]))
    same(column(model, "std_error"), expected["beta"])
    same((link(found.upper) - link(found.lower)) / (2 * critical), expected["fit"])
    same(np.subtract(curve.upper, curve.g) / critical, expected["g"])


@pytest.mark.parametrize("name", ["plain", "weighted"])
def test_summary_and_intervals_of_least_squares(name):
    (model, report), expected = fitted(name), R[name]
    metrics = model.metrics
    same([metrics.r2, metrics.adj_r2], [expected["r2"], expected["adj_r2"]])
    same([metrics.f_statistic, report.anova.f.statistic], expected["f"])
    same(report.anova.ssr / report.anova.sst, expected["r2"])
    same(np.transpose([column(model, "ci_low"), column(model, "ci_high")]), expected["intervals"])
    for interval in ("confidence", "prediction"):
        found = model.predict(SHOWN, interval)
        same(np.transpose([found.predictions, found.lower, found.upper]), expected[interval])
    same(report.influence.max_leverage, max(expected["leverage"]))


@pytest.mark.parametrize("name", MODELS)
def test_influential_rows(name):
    rows, distances = fitted(name)[1].influence.rows, np.array(R[name]["cooks_distance"])
    assert [each.row for each in rows] == np.argsort(-distances)[:10].tolist()
    same([each.cooks_distance for each in rows], np.sort(distances)[::-1][:10])


def test_tests_of_the_assumptions():
    model, report = fitted("plain")
    same(report.tests["durbin_watson"].statistic, R["tests"]["durbin_watson"])
    for name in ("breusch_godfrey", "breusch_pagan", "reset"):
        same([report.tests[name].statistic, report.tests[name].p_value], R["tests"][name])
    normality = report.tests["jarque_bera"]
    residuals = TABLE["y"] - model.predict(TABLE).predictions
    same([normality.statistic, normality.p_value], stats.jarque_bera(residuals))


def test_collinearity():
    _, report = plm.fit_and_diagnose(TABLE, "y ~ a + b + z")
    same(list(report.vif.values()), R["vif"])
    same(report.condition_number, R["condition_number"])


def test_interactions_and_transforms():
    model = plm.fit(TABLE, "y ~ a * kind + log(exposure) + I(b^2)")
    found = {c.name.replace("[", "").replace("]", ""): c.estimate for c in model.coefficients}
    assert found == pytest.approx(R["interaction"], rel=1e-8)


@pytest.mark.parametrize("name", ["binomial", "poisson"])
def test_deviances_and_means(name):
    (model, report), expected = fitted(name), R[name]
    for metric in ("deviance", "null_deviance", "aic"):
        same(getattr(model.metrics, metric), expected[metric])
    found = model.predict(SHOWN)
    same(found.probabilities["1"] if name == "binomial" else found.predictions, expected["fitted"])
    if name == "poisson":
        same(report.tests["overdispersion"].statistic, expected["pearson"])


@pytest.mark.parametrize(
    ("family", "terms"), [("ordinal", "a + b + kind"), ("multinomial", "a + b")]
)
def test_ordinal_and_multinomial(family, terms):
    """R's optimiser stops at about 1e-6, and polr takes its Hessian by finite differences."""
    model, expected = plm.fit(TABLE, f"grade ~ {terms}", family=family, levels=GRADES), R[family]
    estimates, errors = np.transpose(expected["coefficients"])
    assert_allclose(column(model), estimates, atol=1e-6)
    assert_allclose(column(model, "std_error"), errors, atol=1e-6)
    same(model.metrics.deviance, expected["deviance"])
    shares = np.transpose(list(model.predict(SHOWN).probabilities.values()))
    assert_allclose(shares, expected["probabilities"], atol=1e-6)


def test_discriminant_analysis():
    model = plm.fit(TABLE, "grade ~ a + b + kind", family="lda", levels=GRADES)
    same(np.transpose(list(model.predict(SHOWN).probabilities.values())), R["lda"]["probabilities"])
    same(
        model.metrics.null_deviance,
        plm.fit(TABLE, "grade ~ 1", family="multinomial").metrics.deviance,
    )
