"""The estimators, by scikit-learn's own checks and beside its own models."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import plm
from plm.sklearn import PLMClassifier, PLMRegressor

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=300), "t": rng.random(300), "y": ["u", "v", "w"] * 100})
Y = 2 * X["a"] + np.sin(7 * X["t"]) + (X["y"] == "v") + rng.normal(0, 0.3, 300)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        PLMRegressor(),
        PLMRegressor(z=0),
        PLMClassifier(),
        pytest.param(PLMClassifier(z=0), marks=pytest.mark.outside),
    ],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator)
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_it_is_the_model_that_fit_gives(kind):
    table = kind(X.assign(w=1 + X["t"]).to_dict("list"))
    estimator = PLMRegressor(z="t", weights="w", method="reml").fit(table, Y)
    model = plm.fit(X.assign(w=1 + X["t"], Y=Y), "Y ~ a + y + s(t)", weights="w", method="reml")
    assert estimator.model_.coefficients == model.coefficients
    assert estimator.predict(table) == pytest.approx(model.predict(X).predictions)


def test_a_curve_for_each_level_keeps_the_levels_means():
    estimator = PLMRegressor(z={"name": 1, "by": "y"}).fit(X, Y)
    assert estimator.score(X, Y) > 0.97


def test_with_no_curve_they_are_scikit_learns_own_models():
    numbers, labels = X[["a", "t"]].to_numpy(), np.digitize(Y, [-1, 1]) * 5 + 5
    expected = LinearRegression().fit(numbers, Y).predict(numbers)
    assert PLMRegressor().fit(numbers, Y).predict(numbers) == pytest.approx(expected)
    expected = LogisticRegression(C=np.inf, tol=1e-10).fit(numbers, labels).predict_proba(numbers)
    for levels in None, [15, 5, 10]:
        found = PLMClassifier(levels=levels).fit(numbers, labels).predict_proba(numbers)
        assert found == pytest.approx(expected, abs=1e-5)


def test_a_grid_search_over_a_pipeline_finds_the_curve():
    scaling = make_column_transformer(
        (StandardScaler(), ["a", "t"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(scaling.set_output(transform="pandas"), PLMRegressor())
    grid = {"plmregressor__z": [None, "a", "t"]}
    search = GridSearchCV(pipeline, grid, cv=KFold(3), error_score="raise").fit(X, Y)
    assert search.best_params_ == {"plmregressor__z": "t"}
    assert search.best_score_ > 0.97


def test_classes_that_do_not_overlap_still_get_a_classifier():
    features, species = load_iris(return_X_y=True)
    with pytest.warns(plm.PlmWarning, match="weak prior"):
        estimator = PLMClassifier().fit(features[::2], species[::2])
    peer = LogisticRegression(max_iter=500).fit(features[::2], species[::2])
    held_out = features[1::2], species[1::2]
    assert estimator.score(*held_out) >= peer.score(*held_out) - 0.03


def test_refusals_are_value_errors_that_name_the_cause():
    with pytest.raises(ValueError, match="no column 'time'"):
        PLMRegressor(z="time").fit(X, Y)
    with pytest.raises(ValueError, match=r"Row 0 .*'new'"):
        PLMRegressor().fit(X, Y).predict(X.assign(y="new"))
