"""What every kind of term must satisfy. A new kind needs only a line in `TERMS`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from plm.families import FAMILIES
from tests.core.support import METHODS, InParts, rich, rows
from tests.core.test_every_family import RESPONSES

TABLE = rich(400)
TERMS = {
    "number": ("a", lambda t: t["a"]),
    "product": ("a:u", lambda t: t["a"] * t["u"]),
    "category": ("kind", lambda t: 1.0 * (t["kind"] == "q")),
    "slopes by category": ("a:kind", lambda t: t["a"] * (t["kind"] == "q")),
    "curve": ("s(z)", lambda t: np.sin(6 * t["z"])),
    "B-spline": ('s(z, basis="bspline")', lambda t: np.sin(6 * t["z"])),
    "cycle": ("s(z, period=0.5)", lambda t: np.sin(4 * np.pi * t["z"])),
    "curves by category": ("s(z, by=kind)", lambda t: np.sin(6 * t["z"]) * (t["kind"] == "q")),
    "varying coefficient": ("s(z, by=a)", lambda t: np.sin(6 * t["z"]) * t["a"]),
    "surface": ("s(z, u)", lambda t: np.sin(4 * t["z"] * t["u"])),
    "interaction": ("s(z) + s(u) + s(z, u)", lambda t: np.sin(4 * t["z"] * t["u"])),
    "cyclic surface": ("s(z, u, period=[1, null])", lambda t: np.sin(2 * np.pi * t["z"]) * t["u"]),
    "trend and cycle": ("s(z) + s(z, period=0.2)", lambda t: t["z"] + np.sin(10 * np.pi * t["z"])),
    "monotone": ('s(z, monotone="increasing")', lambda t: np.tanh(8 * t["z"] - 4)),
}
"""Each term, and an effect that it can express."""
SHAPES = pytest.mark.parametrize("name", list(TERMS)[-4:])
OPTIONS = [
    {"weights": "w", "cov": "hc3"},
    {"cluster": "firm", "method": "reml"},
    {"cov": "hac", "time": "t"},
    {"criterion": "cv", "cov": "classical", "k_max": 7},
    {"cv": 2},
]


@METHODS
@pytest.mark.parametrize("name", TERMS)
def test_a_term(name, method):
    term, effect = TERMS[name]
    truth = TABLE["x"] + effect(TABLE)
    table = TABLE | {"y": truth + np.random.default_rng(0).normal(0, 0.1, len(truth))}
    model = plm.fit(table, f"y ~ x + {term}", method=method)
    found = model.predict(table, "confidence", terms=True)
    assert np.sqrt(np.mean((found.predictions - truth) ** 2)) < 0.04
    assert_allclose(sum(found.terms.values()), found.predictions, atol=1e-10)
    assert (found.lower < found.predictions).all()
    assert not len(found.extrapolated)

    one = {key: values[:1].tolist() for key, values in table.items() if key != "y"}
    assert_allclose(model.predict(one).predictions, found.predictions[:1], atol=1e-10)
    again = plm.Model.from_state(model.to_state()).predict(table, "confidence")
    assert_allclose(again.upper, found.upper, atol=1e-12)
    parts = InParts(rows(table, np.random.default_rng(1).permutation(len(truth))), 170)
    streamed = plm.fit(parts, model.document.formula, **model.document.options)
    assert_allclose(streamed.predict(table, "confidence").upper, found.upper, atol=1e-6)


def assert_follows(model, table, effect, least):
    smooth = [v for name, v in model.predict(table, terms=True).terms.items() if "s(" in name]
    first = sum(smooth[: len(model.spec.formula.smooths)])
    assert np.corrcoef(first, effect)[0, 1] > least


@SHAPES
@pytest.mark.parametrize("family", [name for name in FAMILIES if FAMILIES[name].has_likelihood])
def test_a_shape_in_every_family(name, family):
    term, effect = TERMS[name]
    table = rich(1000)
    eta = effect(table) - effect(table).mean()
    table |= {"y": RESPONSES[family](np.random.default_rng(5), eta / eta.std())}
    model = plm.fit(table, f"y ~ x + {term}", family=family)
    assert_follows(model, table, eta, 0.8)
    assert name != "monotone" or np.diff(model.smooths[0].grid.g).min() > -1e-10


@SHAPES
@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options))
def test_a_shape_with_other_options(name, options):
    term, effect = TERMS[name]
    table = TABLE | {"y": effect(TABLE) + np.random.default_rng(0).normal(0, 0.1, 400)}
    assert_follows(plm.fit(table, f"y ~ x + {term}", **options), table, effect(TABLE), 0.99)


@SHAPES
@pytest.mark.parametrize("by", ["kind", "a"])
def test_a_shape_by_a_category_or_a_number(name, by):
    term, effect = TERMS[name]
    truth = effect(TABLE) * (TABLE["a"] if by == "a" else 1 + (TABLE["kind"] == "q"))
    table = TABLE | {"y": truth + np.random.default_rng(0).normal(0, 0.1, 400)}
    model, report = plm.fit_and_diagnose(table, "y ~ x + " + term.replace(")", f", by={by})"))
    assert np.std(model.predict(table).predictions - truth) < 0.07
    assert report.smooths[-1].no_effect.p_value < 0.01
