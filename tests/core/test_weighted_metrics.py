"""Metrics and held-out scores under weights, beside scikit-learn's."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import plm
from tests.core.support import rich, rows

TABLE = rich(200) | {"half": np.arange(200) % 2}
TABLE["count"] = TABLE["count"] + 2
JUDGES = {
    "mae": metrics.mean_absolute_error,
    "rmse": metrics.root_mean_squared_error,
    "r2": metrics.r2_score,
    "log_loss": metrics.log_loss,
    "pinball_loss": partial(metrics.mean_pinball_loss, alpha=0.7),
    "share_below": lambda y, fitted, sample_weight: np.average(y <= fitted, weights=sample_weight),
    "deviance": metrics.mean_poisson_deviance,
}
QUANTILE = {"family": "quantile", "quantile": 0.7}


def judged(name, model, table):
    found = model.predict(table)
    fitted = np.transpose([*found.probabilities.values()]) if found.probabilities else None
    y = table[model.document.response]
    return JUDGES[name](
        y, found.predictions if fitted is None else fitted, sample_weight=table["w"]
    )


@pytest.mark.parametrize(
    ("response", "options", "names"),
    [
        ("y", {}, ["mae", "rmse", "r2"]),
        ("count", {"family": "poisson"}, ["mae", "rmse", "r2"]),
        ("grade", {"family": "ordinal"}, ["log_loss"]),
        ("y", QUANTILE, ["mae", "pinball_loss", "share_below"]),
    ],
)
def test_the_metrics_are_weighted_means(response, options, names):
    model, new = plm.fit(TABLE, f"{response} ~ x + z", weights="w", **options), rich(100, seed=1)
    for name in names:
        found = getattr(model.predict(new).metrics, name)
        assert found == pytest.approx(judged(name, model, new))
        assert getattr(model.metrics, name) == pytest.approx(judged(name, model, TABLE), abs=1e-6)


def test_the_criteria_take_the_weighted_mean_loss():
    mean, level = (plm.fit(TABLE, "y ~ x", weights="w", **own).metrics for own in ({}, QUANTILE))
    assert mean.gcv == pytest.approx(mean.rmse**2 / (1 - 2 / 200) ** 2)
    assert mean.aic == pytest.approx(np.log(mean.rmse**2) + 4 / 200)
    assert level.log_likelihood == pytest.approx(200 * (np.log(0.21 / level.pinball_loss) - 1))


@pytest.mark.parametrize(
    ("response", "candidates"),
    [
        ("y", [{}]),
        ("y", [QUANTILE]),
        ("event", [{"family": "binomial"}]),
        ("count", [{"family": "gaussian"}, {"family": "poisson"}]),
        ("count", [{"family": "negbin", "theta": 1e7}, {"family": "gaussian"}]),
    ],
)
def test_a_fold_s_score_is_the_weighted_loss_of_a_fit_on_the_others(response, candidates):
    formula, halves = f"{response} ~ x", [rows(TABLE, TABLE["half"] == each) for each in (0, 1)]
    found = plm.compare(TABLE, formula, weights="w", group="half", folds=2, candidates=candidates)
    for options, result in zip(candidates, found.results, strict=True):
        expected = [
            judged(found.metric, plm.fit(train, formula, weights="w", **options), test)
            for train, test in (halves, halves[::-1])
        ]
        assert_allclose(sorted(getattr(result, f"fold_{found.metric}")), sorted(expected), 1e-4)


def test_the_plots_of_a_weighted_fit_show_pearson_s_residuals():
    model, report = plm.fit_and_diagnose(TABLE, "count ~ x", family="gamma", weights="w")
    mean = model.predict(TABLE).predictions
    pearson = (TABLE["count"] / mean - 1) * np.sqrt(TABLE["w"] / TABLE["w"].mean())
    for bins, ordered in (
        (report.bins.normal, np.sort(pearson)),
        (report.bins.fitted, pearson[np.argsort(mean)]),
    ):
        expected = np.add.reduceat(ordered, np.cumsum([0, *bins.rows[:-1]])) / bins.rows
        step = np.divide(bins.deviations or 0, np.sqrt(bins.rows)) / 3
        assert (np.abs(bins.means - expected) < step / 2 + 2e-3).all()
