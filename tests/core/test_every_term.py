"""What every kind of term must satisfy. A new kind needs only a line in `TERMS`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import METHODS, InParts, rich, rows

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
}
"""Each term, and an effect that it can express."""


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
