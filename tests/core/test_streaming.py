"""A table read in parts gives the fit of the table in memory."""

import pytest
from numpy.testing import assert_allclose

import plm
from tests.core.support import InParts, numbers_in, refusal, rich

TABLE = rich(900)
TABLE["x"][[0, 250, 899]] = float("nan")
TABLE["kind"][:300] = "q"  # So that the first part lacks two levels.
FITS = [
    ("y ~ x + kind + s(z)", {}),
    ("y ~ x + s(z) + s(u)", {"method": "reml", "weights": "w", "cov": "hc3"}),
    ("y ~ x + s(z, by=kind)", {"cov": "cluster", "cluster": "firm"}),
    ("y ~ x + s(z, centers='kmeans')", {"cov": "hac", "time": "t"}),
    ("y ~ x + s(z, u)", {"cv": 3}),
    ("y ~ x + s(z)", {"criterion": "cv", "cov": "hac"}),
    ("y ~ x + a + u + kind", {"penalty": "lasso", "scale": "minmax"}),
    ("y ~ x + a", {"solver": "gd"}),
    ("event ~ x + s(z)", {"family": "binomial"}),
    ("count ~ x + s(z)", {"family": "poisson", "offset": "u", "cov": "hc1"}),
    ("grade ~ x + s(z)", {"family": "ordinal", "cov": "hc0"}),
    ("grade ~ x + s(z)", {"family": "multinomial"}),
    ("grade ~ x + kind", {"family": "lda"}),
]


def assert_agree(streamed, whole):
    assert_allclose(numbers_in(streamed), numbers_in(whole), rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(("formula", "options"), FITS)
def test_fit_and_diagnostics(formula, options):
    model, report = plm.fit_and_diagnose(TABLE, formula, **options)
    streamed, streamed_report = plm.fit_and_diagnose(InParts(TABLE, 250), formula, **options)
    assert_agree([streamed.coefficients, streamed.metrics], [model.coefficients, model.metrics])
    assert_agree([each.grid for each in streamed.smooths], [each.grid for each in model.smooths])
    assert_agree(streamed_report, report)
    assert_agree(plm.diagnose(model, InParts(TABLE, 250)), plm.diagnose(model, TABLE))


@pytest.mark.parametrize(
    "folds", [{}, {"shuffle": False}, {"group": "firm"}, {"rolling": True, "time": "t"}]
)
def test_comparison(folds):
    options = {"formula": "y ~ x + kind + s(z)", "folds": 3, **folds}
    assert_agree(plm.compare(InParts(TABLE, 250), **options), plm.compare(TABLE, **options))


def test_a_bad_cell_is_named_by_its_row_in_the_whole_table():
    table = TABLE | {"a": TABLE["a"].copy()}
    table["a"][700] = float("inf")
    assert "row 700" in refusal(plm.fit, InParts(table, 250), "y ~ a").message
