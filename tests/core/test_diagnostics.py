"""Findings on data with a known fault, and the rates of tests and intervals on clean data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import plm
from tests.core.support import METHODS, base, codes, numbers_in, rich

N = 500
TABLE = rich(N)
X, Z, U, NOISE = (TABLE[name] for name in "xzua")
SIGNAL = 2 * X + np.sin(6 * Z)
FORMULA = "y ~ x + s(z)"
FAULTS = {
    "autocorrelation": ({"y": SIGNAL + lfilter([1], [1, -0.6], NOISE)}, FORMULA, {"cov": "hac"}),
    "heteroscedasticity": ({"y": SIGNAL + NOISE * X}, FORMULA, {"cov": "hc3"}),
    "non_normal": ({"y": SIGNAL + np.exp(NOISE)}, FORMULA, None),
    "misspecified": ({"y": np.exp(SIGNAL) + NOISE}, FORMULA, None),
    "influential_rows": ({"x": np.append(60, X[1:])}, FORMULA, None),
    "collinearity": ({"u": X + NOISE / 50}, "y ~ x + u + s(z)", {"penalty": "ridge"}),
    "k_too_small": ({"y": np.sin(20 * Z) + NOISE / 2}, "y ~ x + s(z, k=2)", None),
    "concurvity": ({"u": Z + NOISE / 50}, "y ~ x + s(z) + s(u, k=3)", None),
}


@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_is_found_and_its_remedy_clears_it(code):
    columns, formula, remedy = FAULTS[code]
    report = plm.fit_and_diagnose(TABLE | columns, formula, cov="classical")[1]
    found = {note.code: note.message for note in report.findings}
    assert "`" in found[code], "a finding names an option"
    for name, value in (remedy or {}).items():
        assert f"{name}={value}" in found[code]
        report = plm.fit_and_diagnose(TABLE | columns, formula, **remedy)[1]
        assert code not in codes(report.findings)


def test_overdispersion():
    counts = np.random.default_rng(0).poisson(np.exp(1 + X + NOISE))
    _, report = plm.fit_and_diagnose(
        TABLE | {"y": counts}, FORMULA, family="poisson", cov="classical"
    )
    assert "overdispersion" in codes(report.findings)
    assert "does not apply" in report.tests["jarque_bera"].reason


def test_influential_rows_are_named_by_their_place_in_the_input():
    table = TABLE | {"x": X.copy()}
    table["x"][[3, 77]] = np.nan, 60
    assert plm.fit_and_diagnose(table, FORMULA, time="t")[1].influence.rows[0].row == 77


@METHODS
def test_rates_on_clean_data_with_no_curve(method):
    """Bounds are three standard errors of 200 draws from 95%, 5% and 10%."""
    covered, rejected, troubled = 0, 0, 0
    for seed in range(200):
        table = base(seed=seed)
        table["y"] -= np.sin(6 * table["z"])
        model, report = plm.fit_and_diagnose(table, FORMULA, method=method)
        covered += model.coefficients[1].ci_low < 2 < model.coefficients[1].ci_high
        rejected += report.smooths[0].no_effect.p_value < 0.05
        troubled += bool(report.findings)
    assert covered > 180
    assert 1 <= rejected < 20
    assert troubled <= 20


def test_linearity_is_rejected_only_for_a_bent_curve():
    bent = plm.fit_and_diagnose(TABLE, FORMULA)[1].smooths[0]
    straight = plm.fit_and_diagnose(TABLE | {"y": 3 * Z + NOISE}, FORMULA)[1].smooths[0]
    assert max(bent.linearity.p_value, straight.no_effect.p_value) < 1e-10
    assert straight.linearity.p_value > 0.05


def test_the_training_rows_judged_again_give_the_same_figures():
    model, report = plm.fit_and_diagnose(TABLE, FORMULA)
    again = plm.diagnose(model, TABLE)
    assert_allclose(numbers_in(again.tests), numbers_in(report.tests), rtol=1e-7)
    assert again.metrics.mae == pytest.approx(model.metrics.mae)
    assert again.anova.sst == pytest.approx(np.var(TABLE["y"]) * N)


def test_the_sample_of_residuals_is_bounded():
    sample = plm.fit_and_diagnose(base(20_000), FORMULA, keep_sample=True)[1].sample
    assert 900 < len(sample.residuals) == len(sample.partial["s(z)"].z) <= 1000
    assert np.std(sample.residuals) == pytest.approx(0.5, abs=0.05)


def test_prediction_intervals_for_counts():
    table = rich(4000)
    found = plm.fit(table, "count ~ x + s(z)", family="poisson").predict(table, "prediction", 0.9)
    assert 0.9 < np.mean((found.lower <= table["count"]) & (table["count"] <= found.upper)) < 0.99


def test_influence_among_many_rows_equals_a_plain_computation():
    table = rich(50_000)
    unit = (table["z"] - table["z"].min()) / np.ptp(table["z"])
    bumps = np.exp(-((unit[:, None] - [0, 0.5, 1]) ** 2) / (2 * 0.3**2))
    design = np.column_stack([table["a"], table["kind"][:, None] == ["p", "q", "r"], unit, bumps])
    frame = np.linalg.qr(design)[0]
    leverage, residuals = (frame**2).sum(axis=1), table["y"] - frame @ (frame.T @ table["y"])
    found = plm.fit_and_diagnose(table, "y ~ a + kind + s(z, k=3, sigma=0.3)")[1].influence
    expected = np.argsort(-(residuals**2) * leverage / (1 - leverage) ** 2)[:10]
    assert [each.row for each in found.rows] == expected.tolist()
    assert found.max_leverage == pytest.approx(leverage.max())
