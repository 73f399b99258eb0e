"""Beside marginaleffects and car, whose figures r/figures.R wrote."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.test_against_r import GRADES
from tests.core.test_against_r import TABLE as PLAIN

R = json.loads((Path(__file__).parent / "r/figures.json").read_text())
TABLE = PLAIN.assign(
    half=np.where(PLAIN.firm > 15, "late", "early"),
    treated=(PLAIN.exposure > 2.5) * 1.0,
    share=np.minimum(PLAIN["count"], 6) / 6,
    trials=6,
    varied=PLAIN.y + np.sin(PLAIN.firm) + 0.6 * PLAIN.a * np.cos(2 * PLAIN.firm),
)
CURVE = "s(z, k=4, sigma=0.25)"
RICH = f"y ~ a * kind + I(a^2) + a:b + log(w) * treated + {CURVE}"
COUNTS = "count ~ a * kind + b + offset(log(exposure))"
MODELS = {
    "rich": (RICH, {"method": "select"}),
    "robust": (RICH, {"method": "select", "cov": "hc3"}),
    "logit": (f"event ~ a * b + kind + {CURVE}", {"family": "binomial", "method": "select"}),
    "poisson": (COUNTS, {"family": "poisson", "cov": "cluster", "cluster": "firm"}),
    "negbin": ("count ~ a * kind + b", {"family": "negbin"}),
    "gamma": ("w ~ a * kind + b", {"family": "gamma"}),
    "shares": ("share ~ a * kind + b", {"family": "binomial", "trials": "trials"}),
    "ordinal": ("grade ~ a * b + kind", {"family": "ordinal", "levels": GRADES}),
    "multinomial": ("grade ~ a * b + kind", {"family": "multinomial", "levels": GRADES}),
    "absorbed": ("y ~ a * kind + b | firm", {"cov": "cluster", "cluster": "firm"}),
    "absorbed_poisson": ("count ~ a * kind + b | firm", {"family": "poisson"}),
    "instruments": ("y ~ a * kind | b ~ z + w", {}),
    "random": ("varied ~ a * kind + b + re(firm) + re(firm, by=a)", {}),
}
QUESTIONS = {
    "by": {"variable": "a", "by": "half"},
    "weighted": {"variable": "a", "weights": "w"},
    "kind_by": {"variable": "kind", "by": "half"},
    "values": {"variable": "a", "values": [-0.5, 1]},
}


def fitted(name):
    formula, options = MODELS[name]
    return plm.fit(TABLE, formula, **{"cov": "classical"} | options)


def paired(name):
    """Each effect here, with R's."""
    model = fitted(name)
    for question, rows in R["effects"][name].items():
        found = model.effects(TABLE, **QUESTIONS.get(question, {"variable": question}))
        theirs = {}
        for row in rows:
            level = row["contrast"][0] if question.startswith("kind") else None
            theirs[row.get("group"), row.get("half"), level] = row
        assert len(found) == len(theirs)
        for each in found:
            outcome = each.outcome if "group" in rows[0] else None
            level = each.values[1] if each.variable == "kind" else None
            yield each, theirs[outcome, each.group.get("half"), level]


@pytest.mark.parametrize("name", MODELS)
def test_effects(name):
    for ours, theirs in paired(name):
        assert ours.estimate == pytest.approx(theirs["estimate"], abs=1e-6), ours.name
        assert ours.std_error == pytest.approx(theirs["std.error"], rel=1e-5), ours.name


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("classical", "y ~ a * kind + b", {"cov": "classical"}),
        ("cluster", "y ~ a * kind + b", {"cov": "cluster", "cluster": "firm"}),
        ("ordinal", MODELS["ordinal"][0], MODELS["ordinal"][1] | {"cov": "classical"}),
        ("multinomial", MODELS["ordinal"][0], MODELS["multinomial"][1] | {"cov": "classical"}),
    ],
)
def test_covariance(name, formula, options):
    assert_allclose(
        plm.fit(TABLE, formula, **options).covariance().matrix, R["covariance"][name], atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "options", "hypothesis", "df"),
    [
        ("one", {"cov": "classical"}, "a - 2*b = 1", [1, 233]),
        ("joint", {"cov": "hc3"}, ["kind[q] = kind[r]", "a:kind[q]"], [2, 233]),
        ("counts", {"cov": "classical", "family": "poisson"}, ["a + a:kind[q] = .5", "b = 0"], [2]),
    ],
)
def test_hypotheses(name, options, hypothesis, df):
    model = plm.fit(TABLE, COUNTS if "family" in options else "y ~ a * kind + b", **options)
    found = model.test(hypothesis)
    assert found.df == pytest.approx(df)
    assert_allclose([found.statistic, found.p_value], list(R["tests"][name].values()), rtol=1e-7)
