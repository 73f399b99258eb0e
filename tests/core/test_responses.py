"""Counts, amounts, heavy tails and shares, beside the figures that r/responses.R wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import plm
from plm.estimators.newton import MANY_ROWS
from tests.core.support import column, refusal
from tests.core.test_every_family import RESPONSES

FOLDER = Path(__file__).parent / "r"
R = json.loads((FOLDER / "responses.json").read_text())
TABLE = pd.concat([pd.read_csv(FOLDER / name) for name in ("table.csv", "responses.csv")], axis=1)
TERMS = " ~ a + b + kind"
GLMS = {
    "negbin": ("visits" + TERMS + " + offset(log(exposure))", "negbin", {}),
    "negbin_weighted": ("visits" + TERMS, "negbin", {"weights": "w"}),
    "negbin_given": ("visits" + TERMS, "negbin", {"theta": 4}),
    "gamma": ("cost" + TERMS, "gamma", {"weights": "w"}),
    "gamma_given": ("cost" + TERMS, "gamma", {"weights": "w", "shape": 5}),
    "tweedie": ("claim" + TERMS, "tweedie", {}),
    "tweedie_weighted": ("claim" + TERMS, "tweedie", {"weights": "w"}),
    "tweedie_given": ("claim" + TERMS, "tweedie", {"power": 1.7}),
    "trials": ("hits" + TERMS, "binomial", {"trials": "tries"}),
}


@pytest.mark.parametrize("name", GLMS)
def test_it_matches_glm(name):
    (formula, family, options), expected = GLMS[name], R[name]
    for cov, errors in {"classical": "errors", "hc0": "hc0"}.items():
        model = plm.fit(TABLE, formula, family=family, cov=cov, **options)
        assert_allclose(column(model), expected["estimates"], atol=1e-6)
        assert_allclose(column(model, "std_error"), expected[errors], rtol=1e-5)
    found = vars(model.metrics) | model.document.family_parameters
    for key in expected.keys() & found.keys():
        assert found[key] == pytest.approx(expected[key], rel=1e-5), key
    assert all(found[key] == options[key] for key in options.keys() - {"weights", "trials"})


def test_student_matches_an_optimiser_and_is_close_to_scat():
    model, expected = (
        plm.fit(TABLE, "wild" + TERMS, family="student", cov="classical"),
        R["student"],
    )
    assert_allclose(column(model), expected["estimates"], atol=5e-4)
    found = vars(model.metrics) | model.document.family_parameters
    for key in ("nu", "sigma", "log_likelihood"):
        assert found[key] == pytest.approx(expected[key], rel=1e-3)
    assert_allclose(column(model), expected["scat_estimates"], atol=2e-3)
    assert_allclose(column(model, "std_error"), expected["scat_errors"], rtol=0.03)


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("gaussian", "y ~ a + b", {}),
        ("weighted", "y ~ a + b", {"weights": "w"}),
        ("poisson", "count ~ a + b", {"family": "poisson"}),
        ("binomial", "event ~ a + b", {"family": "binomial"}),
        ("ordinal", "few ~ a + b", {"family": "ordinal"}),
        ("multinomial", "kind ~ a + b", {"family": "multinomial"}),
    ],
)
def test_the_log_likelihood_has_its_constants(name, formula, options):
    model = plm.fit(TABLE.assign(few=np.minimum(TABLE["count"], 2)), formula, **options)
    assert model.metrics.log_likelihood == pytest.approx(R["log_likelihoods"][name], rel=1e-8)


def test_counts_that_are_poisson_get_poissons_fit():
    rng = np.random.default_rng(0)
    x = rng.random(500)
    table = {"y": rng.binomial(40, 0.1 + 0.2 * x), "x": x}
    negbin, poisson = (plm.fit(table, "y ~ x", family=name) for name in ("negbin", "poisson"))
    assert negbin.document.family_parameters["theta"] > 1000
    assert_allclose(column(negbin), column(poisson), rtol=1e-4)


def test_outliers_do_not_move_a_student_curve():
    rng = np.random.default_rng(0)
    z = rng.random(400)
    y = np.sin(6 * z) + rng.normal(0, 0.1, 400) + 1e4 * (rng.random(400) < 0.05)
    found = plm.fit({"y": y, "z": z}, "y ~ s(z)", family="student").predict({"z": z})
    assert np.abs(found.predictions - np.sin(6 * z)).mean() < 0.025


@pytest.mark.parametrize("family", ["gamma", "tweedie", "student", "quantile"])
def test_the_units_of_the_response_are_of_no_account(family):
    def predictions(unit):
        model = plm.fit(TABLE.assign(cost=TABLE.cost * unit), "cost ~ a + s(b)", family=family)
        return model.predict(TABLE[:20]).predictions / unit

    assert_allclose([predictions(1e-9), predictions(1e9)], [predictions(1)] * 2, rtol=1e-3)


@pytest.mark.parametrize("option", ["theta", "shape", "power", "nu"])
def test_a_parameter_of_another_family_is_refused(option):
    error = refusal(plm.fit, TABLE, "count ~ a", family="poisson", **{option: 1.5})
    assert (error.code, option in error.message) == ("conflicting_options", True)


@pytest.mark.parametrize("method", ["select", "reml"])
def test_a_histogram_with_empty_tails_is_fitted(method):
    for seed in range(3):
        counts, edges = np.histogram(np.random.default_rng(seed).normal(size=2000), 80, (-8, 8))
        table = {"count": counts, "mid": edges[:-1] + 0.1}
        model = plm.fit(table, "count ~ s(mid)", family="poisson", method=method)
        assert_allclose(model.predict({"mid": [0, -6, 6]}).predictions, [160, 0, 0], 0.1, 0.1)


def test_counts_in_the_millions_are_fitted():
    rng = np.random.default_rng(1)
    a, b = rng.random((2, 200))
    eta = 2 * np.sin(3 * a) + np.exp(2 * b) + 10
    table = {"y": rng.poisson(np.exp(eta)), "a": a, "b": b}
    found = plm.fit(table, "y ~ s(a) + s(b)", family="poisson").predict(table)
    assert_allclose(np.log(found.predictions), eta, atol=0.01)


def test_shares_and_counts_of_successes_give_one_model():
    table = TABLE.assign(share=TABLE.hits / TABLE.tries)
    table.loc[0, ["hits", "tries"]] = 0
    counts, shares = (
        plm.fit(table, f"{y} ~ a + s(b)", family="binomial", trials="tries")
        for y in ("hits", "share")
    )
    assert (counts.document.n, counts.document.levels) == (len(table) - 1, None)
    assert_allclose(column(counts), column(shares))
    stored = plm.Model.from_state(counts.to_state())
    assert stored.predict(table).metrics.deviance == pytest.approx(shares.metrics.deviance)
    untried = stored.predict(table[["a", "b", "hits"]])
    assert untried.metrics is None
    assert_allclose(untried.predictions, shares.predict(table).predictions)


def test_trials_give_the_curve_of_their_single_rows():
    rng = np.random.default_rng(0)
    z = np.linspace(0, 1, 60)
    hits = rng.binomial(50, 0.5 + 0.15 * np.sin(12 * z))
    single = {"y": (np.arange(50) < hits[:, None]).ravel(), "z": z.repeat(50)}
    grouped = {"y": hits, "m": np.full(60, 50), "z": z}
    assert_allclose(
        plm.fit(grouped, "y ~ s(z)", family="binomial", trials="m").predict({"z": z}).predictions,
        plm.fit(single, "y ~ s(z)", family="binomial").predict({"z": z}).probabilities["true"],
        atol=0.02,
    )


@pytest.mark.parametrize(
    ("y", "tries", "code", "words"),
    [
        ([1, 5, 2, 0], [4, 4, 4, 4], "invalid_response", "'y', row 1"),
        ([1, 1, 2, 0], [4, 0, 4, 4], "invalid_response", "'y', row 1"),
        ([0.5, 0.2, 2, 0], [4, 4, 4, 4], "invalid_response", "'y', row 2"),
        ([1, 1, 2, 0], [4, -4, 4, 4], "negative_value", "'m', row 1"),
        ([0, 0, 0, 0], [4, 4, 4, 4], "invalid_response", "no success"),
    ],
)
def test_impossible_successes_are_refused(y, tries, code, words):
    table = {"y": y, "m": tries, "x": [1, 2, 3, 4]}
    error = refusal(plm.fit, table, "y ~ x", family="binomial", trials="m")
    assert (error.code, words in error.message) == (code, True)


@pytest.mark.parametrize("family", ["student", "quantile"])
@pytest.mark.parametrize("noise", [0, 1e-6])
def test_a_curve_with_almost_no_noise_is_followed(family, noise):
    rng = np.random.default_rng(0)
    x, z = rng.random((2, 200))
    table = {"y": x + np.sin(6 * z) + noise * rng.normal(size=200), "x": x, "z": z}
    found = plm.fit(table, "y ~ x + s(z)", family=family).predict(table)
    assert found.metrics.mae < 1e-5


def test_a_level_without_claims_is_named():
    table = TABLE.assign(claim=TABLE.claim * (TABLE.kind != "q"))
    error = refusal(plm.fit, table, "claim ~ a + kind", family="tweedie")
    assert (error.code, error.message[:9]) == ("separation", "'kind[q]'")


def test_gammas_shape_is_the_same_with_weights_of_one():
    plain, weighted = (
        plm.fit(TABLE.assign(one=1), "cost ~ a", family="gamma", weights=weights).document
        for weights in (None, "one")
    )
    assert plain.family_parameters == pytest.approx(weighted.family_parameters, rel=1e-6)


@pytest.mark.parametrize("family", ["negbin", "quantile"])
def test_a_head_start_on_a_sample_finds_the_same_curve(family, monkeypatch):
    """The curve is too fine for the sample's fixed basis, so the search has to be repeated."""
    rng = np.random.default_rng(0)
    x, z = rng.random((2, MANY_ROWS))
    table = {"y": RESPONSES[family](rng, x + np.sin(70 * z**2)), "x": x, "z": z}
    quick = plm.fit(table, "y ~ x + s(z)", family=family)
    monkeypatch.setattr("plm.estimators.head_start.MANY_ROWS", np.inf)
    slow = plm.fit(table, "y ~ x + s(z)", family=family)
    assert (np.abs(column(quick) - column(slow)) < 0.2 * column(slow, "std_error")).all()
    band = slow.curve()
    assert (
        np.abs(np.subtract(quick.curve().g, band.g)).mean()
        < np.subtract(band.upper, band.g).mean() / 8
    )


def test_the_scale_of_t_errors_leaves_out_the_curve_s_degrees_of_freedom():
    """The restricted likelihood is level in σ where Σ (ν + 1)u/(1 + u) = n − edf."""
    rng = np.random.default_rng(0)
    z = rng.random(150)
    table = {"z": z, "y": np.sin(12 * z) + 0.3 * rng.standard_t(4, 150)}
    model = plm.fit(table, "y ~ s(z)", family="student", nu=4, cov="classical")
    sigma = model.document.family_parameters["sigma"]
    squares = ((table["y"] - model.predict(table).predictions) / sigma) ** 2 / 4
    assert np.sum(5 * squares / (1 + squares)) == pytest.approx(150 - model.document.edf, abs=0.3)
