"""A model's reported formula and options give it again, and what cannot be stored is refused."""

import numpy as np
import orjson
import pytest

import plm
from tests.core.support import numbers_in, refusal, rich

TABLE = rich(150)
SMOOTH = "y ~ x + s(z)"
CASES = [
    {"y": "y", "x": ["x", "kind"], "z": [{"name": "z", "k": 4}, "u"], "offset": "a"},
    {"y": "y", "z": {"name": "z", "period": 1, "by": "kind"}, "grid_size": 7},
    {"formula": "log(w) ~ 0 + C(kind, ref='q') + I(x^2) + x:a", "cov": "hc2"},
    {"formula": "y ~ s(z, u, k=6)", "extrapolation": "error"},
    {"formula": "count ~ x + s(z)", "family": "poisson", "offset": "u", "criterion": "bic"},
    {"formula": "grade ~ x", "family": "ordinal", "levels": [2, 1, 0]},
    {"formula": "grade ~ x", "family": "lda", "cv": 2},
    {"formula": "event ~ x + a", "family": "binomial", "penalty": "ridge", "alpha": 0.1},
    {"formula": "count ~ x", "family": "negbin"},
    {"formula": "y ~ x", "family": "quantile", "quantile": [0.2, 0.8]},
    {"formula": "y ~ s(x, monotone='increasing') + re(kind)"},
    {"formula": "y ~ z", "absorb": "kind", "cluster": ["firm", "kind"]},
    {"formula": "y ~ z", "endogenous": "x", "instruments": ["u", "count"]},
    {"formula": "y ~ x", "cov": "conley", "coordinates": ["u", "z"], "cutoff": 20},
    *(
        {"formula": SMOOTH} | options
        for options in [
            {"cov": "hac"},
            {"cov": "hac", "time": "t"},
            {"cov": "hac", "lags": 0},
            {"time": "t", "cv": 2},
            {"cluster": "firm", "weights": "w"},
            {"cov": "cluster", "cluster": "firm"},
            {"cov": "classical", "method": "reml", "basis": "bspline"},
            {"method": "paper", "m0": [0.5, 2]},
            {"centers": "random", "seed": 7, "k_min": 0, "k_max": 6},
            {"criterion": "cv", "z_range": [-1, 2], "sigma": 0.2},
            {"penalty": "elasticnet", "l1_ratio": 0, "scale": "minmax"},
            {"solver": "gd", "k": 2},
            {"missing": ["?", -9], "skip_rows": [0, 5], "label_case": "keep", "timezone": "UTC"},
        ]
    ),
]


@pytest.mark.parametrize("options", CASES, ids=str)
def test_a_model_is_reproduced_from_its_document(options):
    first = plm.fit(TABLE, **options).document
    again = plm.fit(TABLE, first.formula, **orjson.loads(orjson.dumps(first.options))).document
    assert (again.formula, again.options) == (first.formula, first.options)
    assert numbers_in(again) == numbers_in(first)


@pytest.mark.parametrize("scale", [1e-125, 1e-155, 1e-160, 1e-300])
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ kind:x", "y ~ s(z, by=x)", "y ~ a + x + s(z)"])
def test_a_column_too_small_to_compute_with_is_refused_by_name(formula, scale):
    assert "'x'" in refusal(plm.fit, TABLE | {"x": TABLE["x"] * scale}, formula).message


def test_so_is_a_response():
    assert "'y'" in refusal(plm.fit, TABLE | {"y": TABLE["y"] * 1e-300}, SMOOTH).message


def test_a_small_column_is_refused_only_where_its_coefficient_cannot_be_stored():
    small = TABLE | {"x": TABLE["x"] * 1e-100}
    assert plm.Model.from_state(plm.fit(small, "y ~ a + x").to_state()).coefficients[2].std_error
    assert "'x'" in refusal(plm.fit, small | {"y": TABLE["y"] * 1e50}, "y ~ a + x").message


@pytest.mark.parametrize(
    ("formula", "family"), [("count ~ 1", "poisson"), ("grade ~ s(z)", "ordinal"), (SMOOTH, None)]
)
def test_weights_too_small_to_compute_with_are_refused_by_name(formula, family):
    table = TABLE | {"w": TABLE["w"] * 1e-300}
    assert "'w'" in refusal(plm.fit, table, formula, family=family, weights="w").message


def test_half_of_a_surrogate_pair_is_refused():
    named = refusal(plm.fit, TABLE | {"a\ud800": TABLE["a"]}, y="y", x="a\ud800")
    level = refusal(plm.fit, TABLE | {"g": np.resize(["\ud800", "b"], 150).tolist()}, "y ~ g")
    assert "'a\\ud800'" in named.message and "'g'" in level.message
