"""Linear terms alone, beside the figures that r/figures.R wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import codes, column

FOLDER = Path(__file__).parent / "r"
R = json.loads((FOLDER / "figures.json").read_text())
TABLE = pd.read_csv(FOLDER / "table.csv")
ABSORBED = {
    "none": ("y ~ x + a", {}),
    "one": ("y ~ x + a | firm", {}),
    "two": ("y ~ x + a | firm + year", {"weights": "w"}),
    "three": ("y ~ x + a | firm + year + shift", {}),
    "joined": ("y ~ x + a | firm + state^year", {}),
    "poisson": ("count ~ x + a + offset(log(w)) | firm + year", {"family": "poisson"}),
    "binomial": ("event ~ x + a | state + year", {"family": "binomial"}),
    "instrumented": ("y ~ x | firm + year | d ~ i1 + i2", {}),
}
ERRORS = {
    "classical": {"cov": "classical"},
    "hc1": {"cov": "hc1"},
    "conley": {"cov": "conley", "coordinates": ["lat", "lon"], "cutoff": 80},
} | {
    name: {"cov": "cluster", "cluster": name.split("_")}
    for name in ("firm", "state", "shift", "firm_year")
}


def agrees(model, field, expected, tolerance):
    ours = {each.name: getattr(each, field) for each in model.coefficients}
    assert ours == pytest.approx(expected, rel=tolerance, abs=tolerance / 100)


@pytest.mark.parametrize("name", ABSORBED)
def test_fixest(name):
    (formula, options), expected = ABSORBED[name], R["fixest"][name]
    for kind, errors in ERRORS.items():
        model = plm.fit(TABLE, formula, **options, **errors)
        theirs, document = expected["errors"][kind], model.document
        if kind == "classical" and "family" in options:
            # fixest multiplies even these variances by (n − 1)/(n − K). R's glm does not.
            factor = np.sqrt(document.df_residual / (document.n - 1))
            theirs = {name: error * factor for name, error in theirs.items()}
        agrees(model, "std_error", theirs, 1e-6)
    assert model.document.n == expected["n"]
    agrees(model, "estimate", expected["estimates"], 1e-8)
    found = model.predict(TABLE[:5])
    means = found.probabilities["1"] if found.probabilities else found.predictions
    assert_allclose(means, expected["predictions"], rtol=1e-6)


def test_one_absorbed_factor_has_the_leverages_and_intervals_of_its_dummies():
    for cov in ("hc2", "hc3"):
        model = plm.fit(TABLE, "y ~ x + a | firm", cov=cov)
        assert_allclose(column(model, "std_error"), R["leverage"][cov], rtol=1e-8)
    found = plm.fit(TABLE, "y ~ x + a | firm", cov="classical").predict(TABLE[:5], "prediction")
    assert_allclose(np.transpose([found.lower, found.upper]), R["leverage"]["interval"], rtol=1e-8)


def test_dummies_nested_in_clusters_count_as_absorbed_ones_do():
    model = plm.fit(TABLE[TABLE.firm != 51], "y ~ x + a + C(firm)", cov="cluster", cluster="state")
    intercept, x, a, *firms = model.coefficients
    expected = R["fixest"]["one"]["errors"]["state"]
    assert {"x": x.std_error, "a": a.std_error} == pytest.approx(expected, rel=1e-8)
    assert {(each.std_error, each.p_value) for each in (intercept, *firms)} == {(None, None)}
    assert "nested_in_clusters" in codes(model.document.warnings)


@pytest.mark.parametrize(
    ("name", "terms", "options"),
    [
        ("intercept", "re(firm)", {}),
        ("slope", "re(firm) + re(firm, by=a)", {"weights": "w"}),
        ("crossed", "re(firm) + re(year)", {}),
        ("beside_absorbed", "re(firm) | year", {}),
    ],
)
def test_lme4(name, terms, options):
    model = plm.fit(TABLE, f"y ~ x + a + {terms}", cov="classical", **options)
    expected, shown = R["lme4"][name], slice(3 - len(model.coefficients), 3)
    assert_allclose(column(model), list(expected["estimates"].values())[shown], rtol=1e-6)
    assert_allclose(column(model, "std_error"), expected["errors"][shown], rtol=1e-5)
    sds = sorted(each.sd for each in model.document.random_effects)
    assert_allclose(sds, np.ravel(expected["sds"]), rtol=1e-5)
    assert_allclose(model.predict(TABLE[:5]).predictions, expected["predictions"], atol=1e-5)


@pytest.mark.parametrize(("family", "response"), [("poisson", "count"), ("binomial", "event")])
def test_random_effects_in_other_families_are_those_of_mgcv(family, response):
    model = plm.fit(TABLE, f"{response} ~ x + a + re(firm)", family=family, cov="classical")
    expected = R["mgcv"][family]
    assert model.document.random_effects[0].sd == pytest.approx(expected["sd"], rel=1e-3)
    assert_allclose(column(model), expected["estimates"], atol=1e-4)
    assert_allclose(column(model, "std_error"), expected["errors"], rtol=1e-3)


@pytest.mark.parametrize("cov", ["classical", "hc1"])
@pytest.mark.parametrize(
    ("name", "first_stage", "options"),
    [
        ("exact", "d ~ i1", {}),
        ("over", "d ~ i1 + i2", {}),
        ("two", "d + e ~ i1 + i2 + shift", {}),
        ("weighted", "d ~ i1 + i2", {"weights": "w"}),
    ],
)
def test_ivreg(name, first_stage, options, cov):
    model, expected = plm.fit(TABLE, f"y ~ x | {first_stage}", cov=cov, **options), R["ivreg"][name]
    agrees(model, "estimate", expected["estimates"], 1e-9)
    agrees(model, "std_error", expected[cov], 1e-9)
    *statistics, sargan = expected["tests" if cov == "classical" else "hc1_tests"]
    found = model.document.instruments
    ours = [*(stage.f.statistic for stage in found.first_stage), found.endogeneity.statistic]
    assert_allclose(ours, statistics, rtol=1e-8)
    if name == "exact":
        assert "more instruments" in found.overidentification.reason
    elif cov == "classical":  # ivreg has no robust form of it.
        assert found.overidentification.statistic == pytest.approx(sargan, rel=1e-7)


def test_a_weak_instrument_gets_a_finding_and_the_anderson_rubin_interval():
    model, report = plm.fit_and_diagnose(TABLE, "y ~ x | slow ~ i1", cov="classical")
    assert_allclose(model.document.instruments.anderson_rubin, [R["anderson_rubin"]], rtol=1e-8)
    assert "weak_instruments" in codes(report.findings)
    assert "weak_instruments" not in codes(
        plm.fit_and_diagnose(TABLE, "y ~ x | d ~ i1")[1].findings
    )
