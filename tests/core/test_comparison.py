"""Candidates on shared folds."""

import numpy as np
import pandas as pd
import pytest

import plm
from tests.core.support import BOSTON, refusal, rich, rows

TABLE = rich(300)
FORMULA = "y ~ x + s(z)"


def test_boston_gives_the_article_s_errors():
    table = pd.read_csv(BOSTON)
    found = plm.compare(
        (table - table.min()) / (table.max() - table.min()),
        "medv ~ rm + lstat + ptratio + s(dis)",
        shuffle=False,
        candidates=[
            {"method": "paper"},
            {"method": "paper", "basis": "bspline"},
            {"method": "reml"},
        ],
    )
    rbf, bspline, reml = (result.mae for result in found.results)
    assert rbf == pytest.approx(0.086, abs=0.002)
    assert bspline == pytest.approx(0.087, abs=0.003)
    assert reml <= min(rbf, bspline)


def test_differences_are_paired_with_the_best():
    found = plm.compare(TABLE, FORMULA, folds=5)
    linear, best = found.results[0], next(r for r in found.results if r.name == found.best)
    differences = np.subtract(linear.fold_mae, best.fold_mae)
    assert linear.difference == pytest.approx(differences.mean())
    assert linear.difference_std_error == pytest.approx(
        differences.std(ddof=1) * (1 / 5 + 60 / 240) ** 0.5
    )
    assert linear.difference > 0 == best.difference
    assert plm.fit(TABLE, FORMULA, cv=5).metrics.cv_mae == pytest.approx(found.results[1].mae)


def test_rolling_folds_see_only_the_past():
    found = plm.compare(TABLE, "y ~ x", rolling=True, time="t", folds=2).results[0]
    for fold, mae in enumerate(found.fold_mae, start=1):
        model = plm.fit(rows(TABLE, TABLE["t"] < 100 * fold), "y ~ x")
        assert mae == pytest.approx(
            model.predict(rows(TABLE, TABLE["t"] // 100 == fold)).metrics.mae
        )


def test_groups_stay_whole():
    table = TABLE | {"y": np.random.default_rng(0).normal(size=40)[TABLE["firm"]]}
    options = {"formula": "y ~ s(firm, k=38, basis='bspline')", "candidates": [{"method": "reml"}]}
    within, between = (plm.compare(table, **options, group=group) for group in (None, "firm"))
    assert between.results[0].mae > 2 * within.results[0].mae


@pytest.mark.parametrize("formula", ["y ~ kind + s(z)", "y ~ s(z, by=kind)", "y ~ rare + s(z)"])
def test_a_rare_category_does_not_fail_the_run(formula):
    table = TABLE | {"kind": np.append(["a", "a"], TABLE["kind"][2:]), "rare": np.eye(300)[0]}
    found = plm.compare(table, formula, folds=5, shuffle=False)
    assert found.n_skipped == (0 if "rare" in formula else 2)
    assert all(result.mae < 0.9 for result in found.results)


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_classifiers_are_scored_by_log_loss(family):
    found = plm.compare(TABLE, "grade ~ x + s(z)", family=family, folds=3)
    assert found.metric == "log_loss"
    assert all(0.8 < result.log_loss < 1.2 and result.mae is None for result in found.results)


def test_candidates_must_be_comparable():
    candidates = [{}, {"formula": "log(w) ~ x"}]
    assert (
        "share the response" in refusal(plm.compare, TABLE, FORMULA, candidates=candidates).message
    )


@pytest.mark.parametrize(
    ("formula", "line"),
    [
        ("y ~ event + s(z, by=C(event))", "y ~ event + z:C(event)"),
        ("y ~ grade + s(z, by=C(grade))", "y ~ grade + z:C(grade)"),
        ("y ~ poly(t, 2) + s(t, period=7) + s(z)", "y ~ poly(t, 2) + z"),
        ("y ~ z + s(z, period=0.5, by=kind)", "y ~ z * kind"),
        ("y ~ s(z, u, period=[1, null])", "y ~ z + u"),
        ("y ~ s(z, period=1) | x ~ z + near", "y ~ 1 | x ~ z + near"),
        ("y ~ s(padded)", "y ~ firm"),
    ],
)
def test_whatever_fits_has_the_usual_candidates(formula, line):
    table = TABLE | {"near": TABLE["x"] + TABLE["u"], "padded": [f"{n:02}" for n in TABLE["firm"]]}
    plm.fit(table, formula)
    options = {"folds": 3, "shuffle": False}
    linear, *curves = plm.compare(table, formula, **options).results
    assert linear.mae == pytest.approx(plm.compare(table, line, **options).results[0].mae)
    assert curves[-1].name == "reml"


def test_a_candidate_that_the_table_cannot_fit_is_named():
    error = refusal(plm.compare, TABLE, "y ~ x + I(2 * x) + s(z)")
    assert error.code == "collinear"
    assert error.message.startswith("Candidate 'linear': ")
