"""How many centres a search may try, as docs/methods.md limits them."""

import numpy as np
import pytest

import plm


def largest(table, formula, **options):
    smooth = plm.fit(table, formula, cov="classical", **options).smooths[-1]
    return max(each.k for each in smooth.selection + smooth.rejected)


def drawn(n, slopes=0):
    rng = np.random.default_rng(0)
    names = ["y", *(f"x{i}" for i in range(slopes))]
    table = dict(zip(names, rng.normal(size=(1 + slopes, n)), strict=True))
    return table | {"z": np.linspace(0, 1, n)}, " + ".join(["y ~ s(z)", *names[1:]])


@pytest.mark.parametrize(
    ("n", "method", "k"), [(37, "select", 8), (36, "select", 7), (37, "reml", 16), (36, "reml", 11)]
)
def test_k_is_at_most_a_quarter_of_the_spare_rows_or_half_under_a_ridge(n, method, k):
    assert largest(*drawn(n, slopes=5), method=method) == k


@pytest.mark.parametrize(
    ("options", "k"), [({}, 7), ({"basis": "bspline"}, 5), ({"method": "reml"}, 9)]
)
def test_without_a_ridge_a_curve_has_no_more_parameters_than_z_has_values(options, k):
    table, formula = drawn(180)
    assert largest(table | {"z": np.arange(180) % 9}, formula, **options) == k


@pytest.mark.parametrize(("side", "k"), [(7, 6), (5, 12)])
def test_nor_has_a_surface(side, k):
    """2 × 7 places leave 11 parameters beside a plane, and 3 × 5 leave 12."""
    cells = np.arange(210) % (14 if side == 7 else 15)
    assert largest(drawn(210)[0] | {"z": cells % side, "u": cells // side}, "y ~ s(z, u)") == k


@pytest.mark.parametrize(("method", "top", "many"), [("select", 50, 17), ("reml", 64, 28)])
def test_the_ladder_grows_while_the_best_k_is_near_its_top(method, top, many):
    table = drawn(800)[0]
    for turns in (8, many):
        y = (table["y"] + np.sin(2 * np.pi * turns * table["z"])) / 100
        assert (largest(table | {"y": y}, "y ~ s(z)", method=method) > top) == (turns == many)


def test_a_candidate_that_takes_over_half_of_the_spare_rows_is_passed_over():
    table = drawn(24)[0]
    table["y"] = table["y"] / 1e3 + np.sin(30 * table["z"])
    smooth = plm.fit(table, "y ~ s(z)", method="paper", k_max=20, sigma=0.05).smooths[0]
    assert smooth.k == 12 < smooth.rejected[-1].k


@pytest.mark.parametrize(("n", "is_finer"), [(81, False), (82, True)])
def test_a_finer_basis_is_tested_where_there_are_four_spare_rows_for_each_column(n, is_finer):
    table, formula = drawn(n, slopes=5)
    table["y"] = table["y"] + 3 * np.sin(35 * table["z"])
    test = plm.fit_and_diagnose(table, formula, cov="classical")[1].smooths[0].no_effect
    assert test.df[0] == (18 if is_finer else 8)


def test_centres_that_tie_are_merged():
    table = drawn(200)[0] | {"z": np.clip(np.linspace(0, 1, 200), 0, 0.6)}
    smooth = plm.fit(table, "y ~ s(z, k=5, centers=quantile)").smooths[0]
    assert smooth.centers == pytest.approx([0, 0.25, 0.5, 0.6], abs=0.005)


@pytest.mark.parametrize("smooth", ["s(z, k=5)", "s(z, k=5, period=1)"])
def test_a_basis_of_full_rank_gets_no_warning(smooth):
    assert plm.fit(drawn(100)[0], f"y ~ {smooth}").warnings == []
