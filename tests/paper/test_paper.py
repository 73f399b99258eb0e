"""The article's experiments."""

import csv
import subprocess

import numpy as np
import pytest

import plm
from app.paper import boston, simulation
from app.paper.estimators import ARTICLES_OWN, estimators
from tests.servers import PLM, ROOT


def test_boston_gives_the_articles_errors():
    folds = boston.fold_mae(boston.load(), estimators(), shuffle=False)
    rbf, bspline, _, reml = (each.mean() for each in folds.values())
    assert rbf == pytest.approx(0.086, abs=0.002)
    assert bspline == pytest.approx(0.087, abs=0.003)
    assert reml <= min(rbf, bspline)


def test_a_draw_is_scored_as_the_article_describes():
    seed = np.random.SeedSequence(1)
    chance = np.random.default_rng(seed)
    x, z = chance.random((2, 100))
    y = 2 * x + z + chance.normal(0, 0.5, 100)
    slopes = np.linalg.lstsq(np.column_stack([np.ones(100), x, z]), y)[0]
    t = np.linspace(0, 1, 100)
    expected = np.abs(slopes[0] + (slopes[1] + slopes[2]) * t - 3 * t).mean()
    errors = simulation.one_draw({"line": plm.specify("y ~ x + z")}, seed)
    assert errors["line"][0, 0] == pytest.approx(expected)


def test_the_command_writes_every_table_and_figure(tmp_path):
    command = [PLM, "paper", "--draws", "3", "--extra-draws", "2", "--count-end-knots"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)

    def rows(name):
        text = (tmp_path / "paper" / f"{name}.csv").read_text(encoding="utf-8-sig")
        return list(csv.DictReader(text.splitlines()))

    by_size = rows("simulation_by_size")
    assert len(by_size) == 25
    assert 0.04 < np.mean([float(row["RBF"]) for row in by_size]) < 0.09
    assert "RBF 3, B-spline 3, select 2, reml 2" in printed
    for row in [*rows("simulation_by_curve"), *rows("boston_ten_fold")]:
        lead = float(row["B-spline"]) - float(row["RBF"])
        assert float(row["RBF's lead"]) == pytest.approx(lead, abs=2e-4)
    assert [row["g"] for row in rows("simulation_spread")] == list(simulation.CURVES)
    assert {row["Column"]: row["dis"] for row in rows("boston_correlations")}["medv"] == "0.250"
    assert rows("boston_ten_fold")[0]["reml"] in printed
    assert len(list(tmp_path.glob("paper/*.png"))) == 2


def test_the_manual_shows_bostons_real_figures():
    page = (ROOT / "docs" / "paper.md").read_text("utf-8")
    for count_end_knots in (False, True):
        articles = {name: estimators(count_end_knots)[name] for name in ARTICLES_OWN}
        for shuffle in (False, True):
            folds = boston.fold_mae(boston.load(), articles, shuffle)
            assert " | ".join(f"{each.mean():.4f}" for each in folds.values()) in page
