"""Which rows are held out together, in `cv`, in a comparison and within a fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import plm
from plm.data import dealing
from tests.core.support import InParts, column, refusal, rich, rows

TABLE = rich(300)
FIRM = np.repeat(np.arange(30), 12)
RNG = np.random.default_rng(8)
PANEL = {"firm": FIRM, "z": RNG.random(30)[FIRM], "x": RNG.normal(size=360)}
PANEL["y"] = RNG.normal(size=30)[FIRM] + RNG.normal(0, 0.1, 360)


def figures(table, formula, **options):
    model = plm.fit(table, formula, **options)
    return [*column(model), model.metrics.cv_mae or model.metrics.cv_log_loss or 0]


@pytest.mark.parametrize("most_ranked", [50_000, 0], ids=["by rank", "by hash"])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + s(z)", {"cv": 3, "criterion": "cv"}),
        ("y ~ x + a + u", {"cv": 3, "penalty": "lasso"}),
        ("event ~ kind", {"cv": 4, "family": "binomial"}),
        ("y ~ x + a + u", {"cv": 3, "penalty": "ridge", "cluster": "firm"}),
        ("y ~ x + a + u", {"cv": 3, "penalty": "ridge", "time": "t"}),
    ],
)
def test_neither_the_order_nor_the_parts_of_a_table_matter(
    monkeypatch, most_ranked, formula, options
):
    monkeypatch.setattr(dealing, "_MOST_RANKED", most_ranked)
    expected = figures(TABLE, formula, **options)
    mixed = rows(TABLE, np.random.default_rng(0).permutation(300))
    assert_allclose(figures(mixed, formula, **options), expected, rtol=1e-6, atol=1e-9)
    assert_allclose(figures(InParts(mixed, 170), formula, **options), expected, 1e-6, 1e-9)


def test_units_do_not_change_the_folds_and_the_seed_does():
    plain = figures(TABLE, "y ~ x", cv=5)[-1]
    assert figures(TABLE | {"y": 3 * TABLE["y"] + 1}, "y ~ x", cv=5)[-1] == pytest.approx(3 * plain)
    assert figures(TABLE, "y ~ x", cv=5, seed=1)[-1] != pytest.approx(plain, rel=1e-5)


def test_equal_rows_are_spread_over_the_folds(monkeypatch):
    monkeypatch.setattr(dealing, "_MOST_RANKED", 0)
    metrics = plm.fit(TABLE, "event ~ kind", family="binomial", cv=5).metrics
    assert metrics.cv_log_loss == pytest.approx(metrics.log_loss, rel=0.01)


def test_clusters_stay_whole():
    options = {"formula": "y ~ s(z, k=20)", "candidates": [{}], "folds": 5}
    grouped, by_row = (
        plm.compare(PANEL, **options, group=g).results[0].mae for g in ("firm", None)
    )
    assert grouped > 1.5 * by_row
    assert plm.fit(PANEL, "y ~ s(z, k=20)", cluster="firm", cv=5).metrics.cv_mae == grouped
    options["candidates"] = [{"cov": "hc1"}, {"cluster": "firm"}]
    assert plm.compare(PANEL, **options).results[0].mae == pytest.approx(grouped)
    assert plm.compare(PANEL, **options, shuffle=False).results[0].mae > 1.5 * by_row


def test_each_of_a_few_clusters_is_a_fold():
    assert plm.compare(TABLE, "y ~ x", cluster="kind").folds == 3


@pytest.mark.parametrize("option", ["cluster", "time"])
def test_a_model_that_cannot_predict_a_new_group_is_scored_within_groups(option):
    assert plm.fit(PANEL, "y ~ x + C(firm)", cv=5, **{option: "firm"}).metrics.cv_mae < 0.12


def test_time_gives_blocks_unless_shuffling_is_asked_for():
    blocks, asked, mixed = (
        plm.compare(TABLE, "y ~ x", time="t", folds=3, shuffle=shuffle).results[0]
        for shuffle in (None, False, True)
    )
    first = TABLE["t"] < 100
    model = plm.fit(rows(TABLE, ~first), "y ~ x")
    assert blocks.fold_mae[0] == pytest.approx(model.predict(rows(TABLE, first)).metrics.mae)
    assert blocks == asked != mixed
    assert plm.fit(TABLE, "y ~ x", time="t", cv=3).metrics.cv_mae == pytest.approx(blocks.mae)


def test_a_choice_within_a_fit_does_not_reward_the_noise_of_clusters():
    wide = PANEL | {f"x{i}": RNG.normal(size=30)[FIRM] for i in range(25)}
    columns = {"y": "y", "x": [f"x{i}" for i in range(25)], "penalty": "lasso"}
    told, untold = (plm.fit(wide, **columns, cluster=c).document.edf for c in ("firm", None))
    assert told < 10 and untold > 20
    told, untold = (
        plm.fit(PANEL, "y ~ s(z)", criterion="cv", cluster=c).smooths[0].k for c in ("firm", None)
    )
    assert told < 5 < untold


def test_a_choice_within_a_fit_does_not_reward_runs_of_noise():
    t = np.arange(500.0)
    series = {"t": t, "y": lfilter([1], [1, -0.7], np.random.default_rng(1).normal(size=500))}
    told, untold = (
        plm.fit(series, "y ~ s(t)", criterion="cv", time=time).smooths[0].k for time in ("t", None)
    )
    assert told < 10 < untold


def test_each_candidate_has_its_own_levels():
    table = TABLE | {"grade": np.array(["low", "mid", "high"])[TABLE["grade"]]}
    right, wrong = {"levels": ["low", "mid", "high"]}, {"levels": ["mid", "low", "high"]}

    def losses(*candidates):
        found = plm.compare(
            table, "grade ~ x + z", family="ordinal", folds=3, candidates=candidates
        )
        return [each.log_loss for each in found.results]

    forth, back = losses(right, wrong), losses(wrong, right)
    assert forth[0] < forth[1] - 0.01 and back[1] < back[0] - 0.01
    assert forth[0] == losses(right)[0]
    assert losses({"family": "multinomial"}, right)[1] == pytest.approx(forth[0], abs=0.02)
    assert "`levels`" in refusal(losses, right, {}).message


def test_no_candidate_is_dropped():
    def names(formula, **options):
        return [each.name for each in plm.compare(TABLE, formula, folds=2, **options).results]

    assert len(set(names("y ~ x", candidates=[{"name": "default (3)"}, {}, {}]))) == 3
    assert names("y ~ x", candidates=[{}, {"name": "default"}]) == ["default (1)", "default"]
    usual = ["linear", "rbf", "bspline", "reml"]
    assert names("y ~ s(z, sigma=0.2)") == names("y ~ x + s(z, k=3)", solver="gd") == usual
    own = plm.compare(TABLE, "y ~ s(z, basis='rbf')", folds=2).results
    assert own[1].mae != own[2].mae
