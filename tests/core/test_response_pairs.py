"""Each kind of response with each other feature: the pair works, or is refused by name."""

import json
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import plm
from tests.core.support import InParts, column, refusal, rich
from tests.core.test_every_family import RESPONSES

KINDS = {
    **{name: {"family": name} for name in ("negbin", "gamma", "tweedie", "student")},
    "quantile": {"family": "quantile", "quantile": 0.7},
    "quantiles": {"family": "quantile", "quantile": [0.25, 0.6]},
    "trials": {"family": "binomial", "trials": "m"},
}
CURVED = "y ~ x + s(z, k=5)"
FEATURES = {
    "categories": {"formula": "y ~ x + kind + s(z, by=kind, k=3)"},
    "select": {"formula": CURVED, "method": "select"},
    "weights": {"weights": "w"},
    "offset": {"formula": "y ~ x", "offset": "wave"},
    **{cov: {"cov": cov} for cov in ("classical", "hc1", "hc3")},
    "cluster": {"cov": "cluster", "cluster": "firm"},
    "hac": {"cov": "hac", "time": "t"},
    "conley": {"cov": "conley", "coordinates": ["z", "u"], "cutoff": 10},
    "absorb": {"absorb": "firm"},
    "random": {"formula": "y ~ x + wave + re(firm)"},
    "monotone": {"formula": "y ~ x + s(wave, monotone='increasing', k=4)"},
    "instruments": {"formula": "y ~ wave | x ~ a + u"},
    "lasso": {"penalty": "lasso", "alpha": 1e-3},
    "ridge": {"formula": CURVED, "penalty": "ridge", "alpha": 1e-3},
    "cv": {"cv": 2},
    "paper": {"formula": CURVED, "method": "paper"},
    "criterion": {"formula": CURVED, "criterion": "cv"},
    "solver": {"solver": "gd"},
    "levels": {"levels": [0, 1]},
}
REFUSED = {
    *((kind, name) for kind in KINDS for name in ("paper", "criterion", "solver", "levels")),
    *((kind, "instruments") for kind in KINDS),
    *(
        (kind, name)
        for kind in ("student", "quantile", "quantiles")
        for name in ("absorb", "random")
    ),
    ("trials", "weights"),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def table(kind):
    """The slope of x is 1."""
    rng, found = np.random.default_rng(3), rich(400)
    found |= {"x": 3 * found["x"] - 1.5, "wave": np.sin(6 * found["z"]), "m": found["firm"] + 1}
    eta = found["x"] + found["wave"]
    if kind == "trials":
        return found | {"y": rng.binomial(found["m"], expit(eta))}
    return found | {"y": RESPONSES[KINDS[kind]["family"]](rng, eta)}


@every_kind
@pytest.mark.parametrize("feature", FEATURES)
def test_the_pair_works_or_is_refused(kind, feature):
    options = {"formula": "y ~ x + wave"} | KINDS[kind] | FEATURES[feature]
    if (kind, feature) in REFUSED:
        error = refusal(plm.fit, table(kind), **options)
        assert (error.code, feature in error.message) == ("conflicting_options", True)
        return
    model = plm.fit(table(kind), **options)
    slope = next(each for each in model.coefficients if each.name.endswith("x"))
    assert slope.estimate == pytest.approx(1, abs=0.15)
    assert slope.std_error is None if "penalty" in options else 0.005 < slope.std_error < 0.07
    scored = [name for name, value in vars(model.metrics).items() if "cv_" in name and value]
    assert len(scored) == ("cv" in options)


@every_kind
def test_it_is_fitted_in_parts_exported_diagnosed_and_drawn(kind):
    rows, options = table(kind), KINDS[kind]
    model, report = plm.fit_and_diagnose(InParts(rows, 150), CURVED, **options)
    assert_allclose(column(model), column(plm.fit(rows, CURVED, **options)), rtol=1e-5)
    again = plm.Model.from_state(
        json.loads(json.dumps(model.to_state(), default=np.ndarray.tolist))
    )
    assert again.document == model.document
    found = again.predict(rows, "confidence", terms=True)
    assert ((found.lower < found.predictions) & (found.predictions < found.upper)).all()
    assert_allclose(again.fitted.family.link(found.predictions), sum(found.terms.values()))
    assert report.smooths[0].no_effect.p_value < 1e-6
    assert plm.diagnose(again, rows).metrics.mae == pytest.approx(model.metrics.mae)
    assert "Log-likelihood" in again.summary()
    if kind in ("quantiles", "trials"):  # Drawing is slow, and only these have documents of a kind.
        assert len(model.plot().axes) >= len(model.smooths)
    if "prediction" not in again.fitted.family.intervals:
        assert options["family"] in refusal(again.predict, rows, "prediction").message


@pytest.mark.parametrize("kind", ["negbin", "quantile"])
def test_a_cross_validated_lasso_drops_what_is_idle(kind):
    model = plm.fit(table(kind), "y ~ x + wave + a", penalty="lasso", **KINDS[kind])
    assert_allclose(column(model)[1:], [1, 1, 0], atol=0.12)


def test_one_loss_judges_candidates_of_several_families():
    candidates = [{"name": name, "family": name} for name in ("tweedie", "poisson", "gaussian")]
    found = plm.compare(table("tweedie"), "y ~ x + wave", candidates=candidates, folds=2)
    own, poisson, line = (each.deviance for each in found.results)
    assert found.metric == "deviance"
    assert poisson == pytest.approx(own, rel=0.05)
    assert line > 1.2 * own


def test_a_stored_parameter_is_checked():
    state = plm.fit(table("negbin"), "y ~ x", family="negbin").to_state()
    for wrong in ({"theta": -1.0}, {"theta": None}, {}, {"theta": 1.0, "other": 1.0}):
        state["fitted"]["family"]["parameters"] = wrong
        assert refusal(plm.Model.from_state, state).code == "invalid_model"
