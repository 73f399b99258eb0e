"""Curves where z covers part of a cycle, or takes a few values far apart."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import METHODS, InParts, column, rich

RNG = np.random.default_rng(0)
SHARE, NOISE = RNG.random(600), RNG.normal(0, 0.2, 600)


def error(model, table, truth):
    return np.sqrt(np.mean((model.predict(table).predictions - truth) ** 2))


@METHODS
@pytest.mark.parametrize("opens", [8, 20])
@pytest.mark.parametrize("rounded", [False, True])
def test_part_of_a_cycle(method, opens, rounded):
    since = np.round(10 * SHARE) if rounded else 10 * SHARE
    truth = np.exp(-((since - 4) ** 2) / 2)
    table = {"hour": (opens + since) % 24, "y": truth + NOISE}
    model = plm.fit(table, "y ~ s(hour, period=24)", method=method)
    assert error(model, table, truth) < 0.04
    assert np.abs(model.smooths[0].grid.g).max() < 1.5
    assert_allclose(*model.curve(at=[-1e-9, 1e-9]).g, atol=1e-6)


@METHODS
@pytest.mark.parametrize(
    "values",
    [
        [0, 0.01, 0.1, 1, 10, 100, 1000],
        [-1000, -10, -0.1, 0, 0.1, 10, 1000],
        [1, 2, 3, 4, 100, 101, 102, 500, 1000],
        np.logspace(0, 6, 600),
    ],
)
def test_values_over_several_decades(method, values):
    ranks = (SHARE * len(values)).astype(int)
    truth = np.sin(2 * np.pi * ranks / (len(values) - 1))
    table = {"dose": np.take(values, ranks), "y": truth + NOISE}
    model = plm.fit(table, "y ~ s(dose)", method=method)
    assert error(model, table, truth) < 0.035
    streamed = plm.fit(InParts(table, 70), "y ~ s(dose)", method=method)
    assert streamed.metrics.rss == pytest.approx(model.metrics.rss)


@pytest.mark.parametrize(
    ("formula", "count"),
    [("x:kind + x:event", 5), ("x + x:kind:event", 7), ("kind:event + kind:grade", 12)],
)
def test_terms_that_share_a_margin_get_contrasts(formula, count):
    table = rich()
    table |= {name: [f"level {each}" for each in table[name]] for name in ("event", "grade")}
    assert len(column(plm.fit(table, f"y ~ {formula}"))) == count
