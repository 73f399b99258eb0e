"""Findings on data with a known fault, and the rates of tests and intervals on clean data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import plm
from plm.inference.covariances import Scores
from tests.core.support import METHODS, base, numbers_in, rich, rows

N = 500
TABLE = rich(N)
X, Z, U, NOISE = (TABLE[name] for name in "xzua")
SIGNAL = 2 * X + np.sin(6 * Z)
FORMULA = "y ~ x + s(z)"
ALLOWED = "The standard errors allow for it."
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


def found_in(table, formula=FORMULA, **options):
    report = plm.fit_and_diagnose(table, formula, **options)[1]
    return {note.code: note.message for note in report.findings}


@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_is_found_and_its_remedy_deals_with_it(code):
    columns, formula, remedy = FAULTS[code]
    message = found_in(TABLE | columns, formula, cov="classical")[code]
    assert "`" in message, "a finding names an option"
    assert code in found_in(TABLE | columns, formula)
    for name, value in (remedy or {}).items():
        assert f"{name}={value}" in message
        after = found_in(TABLE | columns, formula, **remedy)
        assert after[code].endswith(ALLOWED) if name == "cov" else code not in after


def test_overdispersion():
    table = TABLE | {"y": np.random.default_rng(0).poisson(np.exp(1 + X + NOISE))}
    _, report = plm.fit_and_diagnose(table, FORMULA, family="poisson", cov="classical")
    assert (
        "`cov=auto`" in report.findings[0].message and report.findings[0].code == "overdispersion"
    )
    assert "does not apply" in report.tests["jarque_bera"].reason
    assert found_in(table, family="poisson")["overdispersion"].endswith(ALLOWED)


@pytest.mark.parametrize(
    ("options", "is_allowed_for"),
    [
        ({}, True),
        ({"cov": "classical"}, False),
        ({"cov": "hc3"}, False),
        ({"cov": "hac", "time": "z"}, True),
        ({"method": "paper"}, False),
    ],
)
def test_correlated_noise_is_found_under_every_cov_and_buys_no_centres(options, is_allowed_for):
    series = {"z": np.sort(Z), "y": np.sort(Z) + lfilter([1], [1, -0.8], NOISE)}
    found = found_in(rows(series, np.argsort(U)), "y ~ s(z, k=4)", **options)
    assert "along 'z'" in found["autocorrelation"]
    assert found["autocorrelation"].endswith(ALLOWED) == is_allowed_for
    assert ("`" in found["autocorrelation"]) != is_allowed_for
    assert "k_too_small" not in found


def test_clusters_and_overdispersion_buy_no_centres():
    firm = TABLE["firm"]
    found = found_in(
        TABLE | {"z": Z[firm], "y": NOISE + 4 * U[firm]}, "y ~ s(z, k=3)", cluster="firm"
    )
    assert list(found) == ["shared_noise"]
    counts = TABLE | {"y": np.random.default_rng(0).poisson(np.exp(3 + NOISE))}
    assert "k_too_small" not in found_in(counts, "y ~ s(z, k=3)", family="poisson", cov="classical")


@pytest.mark.parametrize(
    "options", [{"time": "z"}, {"cov": "hac", "time": "z"}, {"cluster": "firm"}]
)
def test_too_few_centres_are_found_beside_correlated_noise(options):
    z = np.sort(Z)
    table = TABLE | {"z": z, "y": np.sin(20 * z) + lfilter([1], [1, -0.5], NOISE / 3)}
    assert "k_too_small" in found_in(table, "y ~ s(z, k=2)", **options)


def test_weights_that_count_rows_give_the_checks_of_the_long_table():
    rng = np.random.default_rng(9)
    x = rng.integers(0, 8, 3000)
    event, count = rng.binomial(1, 1 / (1 + np.exp(2 - x / 2))), rng.poisson(1 + x / 2)

    def reports(y, family):
        cells, w = np.unique([x, y], axis=1, return_counts=True)
        short = {"x": cells[0], "y": cells[1], "w": w}
        return (
            plm.fit_and_diagnose({"x": x, "y": y}, "y ~ x", family=family)[1],
            plm.fit_and_diagnose(short, "y ~ x", family=family, weights="w")[1],
        )

    long, short = reports(event, "binomial")
    assert short.classification.confusion == long.classification.confusion
    assert short.classification.auc == pytest.approx(long.classification.auc)
    long, short = (each.tests["overdispersion"] for each in reports(count, "poisson"))
    assert_allclose(numbers_in(short), numbers_in(long), rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_neither_survey_weights_nor_exposures_look_like_overdispersion(scale):
    w = TABLE["w"] * scale
    rates = np.random.default_rng(0).poisson(TABLE["w"] * 3) / w
    for y in (TABLE["count"], rates):
        report = plm.fit_and_diagnose(
            TABLE | {"w": w, "y": y}, FORMULA, family="poisson", weights="w"
        )[1]
        assert report.tests["overdispersion"].statistic == pytest.approx(1, abs=0.15)


def test_concurvity_is_not_the_curve_s_level():
    table = TABLE | {"y": np.random.default_rng(0).poisson(np.exp(X + 5 * np.sin(6 * Z)))}
    model, report = plm.fit_and_diagnose(table, FORMULA, family="poisson")
    assert report.smooths[0].concurvity < 0.1
    assert plm.diagnose(model, rows(table, (Z > 0.2) & (Z < 0.3))).smooths[0].concurvity < 0.2


def test_a_curve_of_many_turns_is_found_to_matter():
    model, report = plm.fit_and_diagnose(TABLE | {"y": 0.6 * np.cos(88 * Z) + NOISE}, "y ~ s(z)")
    smooth = report.smooths[0]
    assert max(smooth.no_effect.p_value, smooth.linearity.p_value, model.metrics.f_p_value) < 1e-3


@pytest.mark.parametrize(
    "options", [{}, {"cov": "classical"}, {"cov": "hc1"}, {"cluster": "firm"}, {"time": "t"}]
)
def test_the_overall_test_of_one_term_beside_an_offset_is_its_t_test(options):
    model = plm.fit(TABLE | {"y": 30 * U + NOISE, "o": 30 * U}, "y ~ x + offset(o)", **options)
    assert model.metrics.f_p_value == pytest.approx(model.coefficients[1].p_value, rel=1e-6)


def test_the_overall_test_does_not_depend_on_how_the_level_is_coded():
    for smooth in ("", " + s(z, k=3)"):
        one, other = (
            plm.fit(TABLE | {"y": NOISE + 9}, f"y ~ {level} + kind + x{smooth}").metrics.f_p_value
            for level in "01"
        )
        assert 0.01 < one == pytest.approx(other, rel=1e-4)


@pytest.mark.parametrize("options", [{"cov": "hc1"}, {"cov": "hc3"}, {"cluster": "firm"}])
def test_summing_the_blocks_first_gives_the_same_tests(monkeypatch, options):
    table, formula = rich(8000), "count ~ x + kind + s(u)"
    quick = plm.fit_and_diagnose(table, formula, family="poisson", weights="w", **options)[1]
    monkeypatch.setattr(Scores, "is_wide", lambda *_: False)
    slow = plm.fit_and_diagnose(table, formula, family="poisson", weights="w", **options)[1]
    assert_allclose(numbers_in(quick.smooths), numbers_in(slow.smooths), rtol=1e-5)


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


def test_breusch_godfrey_with_weights_is_that_of_the_whitened_rows():
    table = TABLE | {"y": X + lfilter([1], [1, -0.3], NOISE)}
    model, report = plm.fit_and_diagnose(table, "y ~ x", weights="w")
    root = np.sqrt(table["w"])
    residuals = (table["y"] - model.predict(table).predictions) * root
    columns = np.column_stack([root, X * root, np.append(0, residuals[:-1])])
    explained = columns @ np.linalg.lstsq(columns, residuals)[0]
    expected = N * (explained @ explained) / (residuals @ residuals)
    assert report.tests["breusch_godfrey"].statistic == pytest.approx(expected)
