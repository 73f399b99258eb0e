"""Formulas, options and limits."""

import random

import numpy as np
import pytest

import plm
from plm import limits
from tests.core.support import numbers_in, refusal, rich

TABLE = rich(120)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("y ~ 1", "(Intercept)"),
        ("y ~ x * a", "(Intercept) x a x:a"),
        ("y ~ x + x + a - 1", "x a"),
        ("y ~ kind - 1", "kind[p] kind[q] kind[r]"),
        ('y ~ C(kind, ref="q")', "(Intercept) kind[p] kind[r]"),
        ("y ~ x:kind", "(Intercept) x:kind[p] x:kind[q] x:kind[r]"),
        ("log(w) ~ sqrt(x) + I(a^2) + `u`", "(Intercept) sqrt(x) I(a^2) u"),
    ],
)
def test_terms(formula, names):
    assert [each.name for each in plm.fit(TABLE, formula).coefficients] == names.split()


def test_the_reference_level_is_reported():
    assert plm.fit(TABLE, 'y ~ C(kind, ref="q")').document.reference_levels == {"kind": "q"}
    assert plm.fit(TABLE, "y ~ kind - 1").document.reference_levels == {}


def test_names_and_a_formula_are_one_specification():
    named = plm.specify(y="y", x=["x", "kind"], z=["u", {"name": "z", "k": 8, "period": 1}])
    assert named.formula == plm.specify("y ~ x + kind + s(u) + s(z, k=8, period=1)").formula


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ __import__('os').system('id')",
        "y ~ x + (lambda: 1)()",
        "y ~ x +",
        "y ~ s(z",
        "y ~ eval(x)",
    ],
)
def test_a_bad_formula_is_pointed_at(formula):
    error = refusal(plm.specify, formula)
    assert isinstance(error, plm.SpecError)
    assert "character" in error.message


def test_a_mistyped_name_gets_the_nearest():
    assert "Did you mean 'kind'?" in refusal(plm.fit, TABLE, "y ~ knid").message
    assert "Did you mean 'method'?" in refusal(plm.fit, TABLE, "y ~ x", methd="reml").message


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x", {"k": 5}),
        ("y ~ x", {"cluster": "firm", "cov": "hc1"}),
        ("y ~ x", {"lags": 2}),
        ("y ~ x", {"alpha": 1}),
        ("y ~ x", {"penalty": "lasso", "l1_ratio": 0.3}),
        ("y ~ x", {"penalty": "lasso", "cov": "hc1"}),
        ("y ~ x", {"learning_rate": 0.1}),
        ("y ~ x", {"y": "y"}),
        ("y ~ y", {}),
        ("y ~ s(z)", {"k": 5, "k_max": 9}),
        ("y ~ s(z)", {"m0": 1, "sigma": 1}),
        ("y ~ s(z)", {"basis": "bspline", "sigma": 1}),
        ("y ~ s(z)", {"method": "reml", "criterion": "bic"}),
        ("y ~ s(z) + s(u)", {"method": "paper"}),
        ("y ~ s(z, u, period=1)", {}),
        ("grade ~ s(z)", {"family": "lda"}),
    ],
)
def test_options_that_make_no_sense_together_are_refused(formula, options):
    assert refusal(plm.specify, formula, **options).code == "conflicting_options"


@pytest.mark.parametrize(
    ("formula", "limit"),
    [
        ("y ~ " + "x + " * limits.FORMULA_LENGTH + "x", limits.FORMULA_LENGTH),
        ("y ~ " + "log(" * 100 + "x" + ")" * 100, limits.FORMULA_NESTING),
        ("y ~ " + " * ".join(f"x{i}" for i in range(40)), limits.TERMS),
        ("y ~ s(z, k=7777)", limits.CENTERS),
    ],
    ids=["length", "nesting", "terms", "k"],
)
def test_limits_on_a_formula_are_stated(formula, limit):
    assert str(limit) in refusal(plm.specify, formula).message.replace(",", "")


@pytest.mark.parametrize("n", [120, 100_000])
def test_an_id_used_as_a_category_is_explained(n):
    table = {"y": np.arange(n) % 7, "name": [f"row {i}" for i in range(n)]}
    assert "an id" in refusal(plm.fit, table, "y ~ name").message


PIECES = (
    "x z u a kind firm w + + + + : * - 1 0 ( ) s( s( log( sqrt( exp( I( C( offset( ^ 2 , = ` ' ~ "
    "s(z) s(u,by=kind) s(z,period=0.3) s(a,by=x) s(z,u) k=3 by=kind ref='q' / 1e999"
)


def test_random_formulas_give_a_model_or_a_refusal():
    rng, fitted = random.Random(0), 0
    for _ in range(4000):
        formula = "y ~ " + " ".join(rng.choices(PIECES.split(), k=rng.randint(1, 7)))
        try:
            model = plm.fit(TABLE, formula)
        except plm.PlmError:
            continue
        fitted += 1
        assert plm.specify(model.document.formula).formula == model.spec.formula
        assert np.isfinite(numbers_in(model.document)).all()
    assert fitted > 100
