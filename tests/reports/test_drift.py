"""Watching a model without labels."""

import numpy as np
import pytest
from scipy import stats

import plm
from plm import reports
from plm.diagnostics.two_sample import share_test
from tests.core.support import InParts, codes, refusal


def draw(n, seed):
    chance = np.random.default_rng(seed)
    z, income = chance.random(n), chance.lognormal(size=n)
    return {
        "y": np.sin(6 * z) + np.log(income) + chance.normal(0, 0.5, n),
        "z": z,
        "income": income,
        "rare": (chance.random(n) < 0.004) * 1.0,
        "day": np.datetime64("2024-01-01") + chance.integers(0, 300, n),
        "town": np.array(["a", "b", "c"])[chance.integers(0, 3, n)],
    }


def unlabelled(n=500, seed=1, **changes):
    return {name: values for name, values in draw(n, seed).items() if name != "y"} | changes


@pytest.fixture(scope="module")
def model():
    fitted = plm.fit(draw(1_000, 0), "y ~ log(income) + rare + day + town + s(z)")
    return plm.Model.from_state(fitted.to_state())


def test_fresh_rows_seldom_get_a_finding(model):
    samples = (unlabelled(n, seed) for n in (3, 40, 2_000) for seed in range(1, 51))
    assert sum(bool(plm.diagnose(model, rows).findings) for rows in samples) < 0.02 * 150


def test_the_distance_is_kuipers_statistic_up_to_the_bins(model):
    moved = unlabelled()["income"] * 2
    report = plm.diagnose(model, unlabelled(income=moved))
    before = draw(1_000, 0)["income"]
    sides = [stats.ks_2samp(before, moved, side, "asymp") for side in ("less", "greater")]
    kuiper = sum(side.statistic for side in sides)
    assert kuiper - 0.04 < report.drift.columns["income"].distance <= kuiper + 1e-12
    assert codes(report.findings) == ["drift", "prediction_drift"]
    assert (report.n, report.metrics.mae) == (500, None)
    assert "Drift" in reports.summary(model.document, report)


def test_the_distance_between_levels_is_the_total_variation(model):
    report = plm.diagnose(model, unlabelled(town=["b"] * 500))
    assert report.drift.columns["town"].distance == pytest.approx(
        np.mean(draw(1_000, 0)["town"] != "b")
    )
    assert "In 100% of the rows, 'town' is 'b'" in report.findings[0].message


def test_the_share_test_is_scipys():
    expected = stats.chi2_contingency([[30, 170], [21, 29]], False, "log-likelihood").pvalue
    assert share_test(30, 200, 21, 50) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        ({"rare": np.arange(500) % 2}, "drift", "'rare' is"),
        ({"day": ["2025-06-01"] * 500}, "drift", "'day' is after 2024-10"),
        ({"town": ["a", "b", "c", "new"] * 125}, "new_levels", "25.0% of the rows"),
        ({"town": ["new"] * 500}, "new_levels", "'new'"),
        ({"z": [None] * 500}, "missing_values", "100.0% of the rows, against 0.0%"),
    ],
)
def test_each_kind_of_change_is_named(model, changes, code, words):
    findings = plm.diagnose(model, unlabelled(**changes)).findings
    assert any(note.code == code and words in note.message for note in findings)


def test_a_small_change_in_many_rows_is_no_finding():
    model = plm.fit(draw(20_000, 0), "y ~ z")
    report = plm.diagnose(model, {"z": np.random.default_rng(1).random(50_000) ** 1.15})
    assert report.drift.columns["z"].p_value < 1e-6
    assert not report.findings


def test_parts_and_labels_change_nothing(model):
    rows = draw(500, 2) | {"town": np.array(["a", "b", "x", "c", "w"] * 100)}
    whole = plm.diagnose(model, rows)
    assert whole.metrics.mae
    assert whole.drift.columns["town"].new_levels == ["w", "x"]
    assert plm.diagnose(model, InParts(rows, 33)).drift == whole.drift
    assert plm.diagnose(model, rows | {"y": [None] * 500}).drift == whole.drift


@pytest.mark.parametrize(("family", "y"), [("binomial", [0, 1, 1]), ("multinomial", [0, 1, 2])])
def test_a_classifiers_predictions(family, y):
    z = np.random.default_rng(0).normal(size=600)
    model = plm.fit({"y": y * 200, "x": z + y * 200}, "y ~ x", family=family)
    assert "prediction_drift" in codes(plm.diagnose(model, {"x": z - 2}).findings)


def test_a_column_may_be_infinite_where_its_expression_is_not():
    rows = draw(100, 0)
    rows["income"][0] = np.inf
    assert (
        plm.diagnose(plm.fit(rows, "y ~ I(1 / income)"), rows).drift.columns["income"].distance == 0
    )


def test_damaged_bins_are_refused(model):
    state = model.to_state()
    state["fitted"]["histograms"]["columns"]["town"]["counts"] = {"shape": [1], "values": [5]}
    assert refusal(plm.Model.from_state, state).code == "invalid_model"
