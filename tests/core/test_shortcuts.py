"""Work that is skipped for speed must leave the results as they were."""

import numpy as np
import pytest
from scipy.special import gammaln

import plm
from plm.diagnostics import influence
from plm.families.poisson import Poisson
from plm.noise.lengths import SquaredLengths
from plm.smoothing.standings import Standings


def table_of(n, seed=0):
    rng = np.random.default_rng(seed)
    z, u, x = rng.random(n), rng.random(n), rng.standard_t(3, n)
    signal = 2 * np.sin(6 * z) + 0.4 * np.sin(70 * u)
    return {
        "z": z,
        "u": u,
        "x": x,
        "kind": rng.choice(list("abc"), n),
        "y": signal + x + 0.3 * rng.normal(size=n),
        "count": rng.poisson(np.exp(signal / 2)),
    }


@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ x + s(u) + s(z)", {"method": "reml"}), ("count ~ s(u) + s(z)", {"family": "poisson"})],
)
def test_a_search_of_the_contenders_finds_what_a_full_one_does(monkeypatch, formula, options):
    table, verdicts, hold_in = table_of(800), [], Standings.hold_in

    def recorded(*arguments):
        verdicts.append(hold_in(*arguments))
        return verdicts[-1]

    monkeypatch.setattr(Standings, "hold_in", recorded)
    quick = plm.fit(table, formula, **options)
    monkeypatch.setattr(Standings, "hold_in", lambda *_: False)
    full = plm.fit(table, formula, **options)
    assert any(verdicts) and not all(verdicts)
    expected = full.predict(table).predictions
    np.testing.assert_allclose(quick.predict(table).predictions, expected, atol=1e-6)


def test_a_fast_curve_is_found_once_another_no_longer_hides_it():
    rng = np.random.default_rng(0)
    u, z = rng.random((2, 3_000))
    truth = 0.3 * np.sin(350 * u) + 3 * np.sin(30 * u) + 4 * np.sin(9 * z)
    table = {"u": u, "z": z, "y": truth + 0.3 * rng.normal(size=3_000)}
    model = plm.fit(table, "y ~ s(u, k_max=180) + s(z)", method="reml", cov="classical")
    assert np.std(model.predict(table).predictions - truth) < 0.12


def test_the_most_influential_rows_are_those_of_a_full_scan(monkeypatch):
    table = table_of(9_000)
    quick = plm.fit(table, "y ~ x + kind + s(z)").diagnostics.influence
    monkeypatch.setattr(influence, "_FIRST", 10**6)
    full = plm.fit(table, "y ~ x + kind + s(z)").diagnostics.influence
    assert [each.row for each in quick.rows] == [each.row for each in full.rows]
    assert quick.max_leverage == pytest.approx(full.max_leverage)


def test_the_ceiling_is_above_every_length():
    table = table_of(300)
    model = plm.fit(table, "y ~ x + kind + s(z)")
    predictor = model.fitted.predictor
    columns = table | {"kind": np.unique(table["kind"], return_inverse=True)[1]}
    values = {each.key: columns[each.name] for each in model.spec.predictors}
    design = predictor.design
    blocks = [*design.linear.blocks(values, 300), design.smooths[0].block(values)]
    lengths = SquaredLengths(design, predictor.tables_of(model.fitted.uncertainty.root)[0])
    assert lengths.ceiling(blocks) >= lengths.bound(blocks).max() >= lengths(blocks).max()


def test_coefficients_are_read_without_the_smooths():
    model = plm.fit(table_of(200), "y ~ x + s(z)")
    early = model.coefficients, model.metrics
    assert "document" not in vars(model)
    assert early == (model.document.coefficients, model.document.metrics)


@pytest.mark.parametrize("counts", [[0, 1, 7, 4095], [0, 4096], [0.5, 3]])
def test_the_table_of_log_factorials(counts):
    y = np.array(counts, dtype=float)
    expected = -(1 + gammaln(y + 1)).sum()
    assert Poisson().log_density(y, np.zeros(len(y)), None) == pytest.approx(expected)
