"""One row alone takes a short cut, and must get what it gets among others."""

import numpy as np
import pytest

import plm
from plm.errors import DataError
from plm.model.row import OneRow

rng = np.random.default_rng(0)
x, w, z = rng.random((3, 400)) + 0.1
signal = 2 * x + np.sin(6 * z) + rng.normal(0, 0.5, 400)
TABLE = {
    "x": x.tolist(),
    "w": w.tolist(),
    "z": z.tolist(),
    "skewed": np.exp(rng.normal(0, 2, 400)).tolist(),
    "hour": rng.integers(0, 24, 400).tolist(),
    "kind": rng.choice(["a", "b", "c"], 400).tolist(),
}
RESPONSES = {"y": signal, "count": rng.poisson(np.exp(x)), "grade": np.digitize(signal, [0.5, 1.5])}


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ x + s(z)", "gaussian"),
        ("y ~ log(x) + x:w + I(w^2) + kind*x + s(skewed) + s(hour, period=24)", "gaussian"),
        ("y ~ kind - 1", "gaussian"),
        ("y ~ kind:x:w + offset(x) + offset(log(w))", "gaussian"),
        ("count ~ x + offset(log(w)) + s(z)", "poisson"),
        ("grade ~ x + s(z)", "multinomial"),
        ("grade ~ x + s(z)", "ordinal"),
    ],
)
def test_a_row_alone_gets_what_it_gets_in_a_batch(formula, family):
    model = plm.fit(TABLE | RESPONSES, formula=formula, family=family)
    batch, short_cut = model.predict(TABLE), OneRow(model.spec, model.fitted)
    for row in range(400):
        cells = {name: column[row : row + 1] for name, column in TABLE.items()}
        assert short_cut.eta(cells) is not None or row in batch.extrapolated
        alone = model.predict(cells)
        assert alone.predictions[0] == pytest.approx(batch.predictions[row], rel=1e-12, abs=1e-13)
        for label, values in (batch.probabilities or {}).items():
            assert alone.probabilities[label][0] == pytest.approx(values[row], rel=1e-11)


def test_an_unusual_row_alone_meets_the_usual_rules():
    model = plm.fit(TABLE | RESPONSES, formula="y ~ log(x) + kind + s(z)")
    usual = {"x": [0.5], "kind": ["a"], "z": [0.5]}
    assert model.predict(usual | {"z": [9]}).extrapolated.tolist() == [0]
    assert model.predict(usual | {"y": [1.0]}).metrics.mae > 0
    for change in ({"x": [None]}, {"z": [np.nan]}, {"kind": ["new"]}):
        assert model.predict(usual | change).skipped[0].row == 0
    for change in ({"x": [0]}, {"z": [np.inf]}, {"x": [10**400]}, {"kind": "a"}, {"z": [0.1, 0.2]}):
        with pytest.raises(DataError):
            model.predict(usual | change)
