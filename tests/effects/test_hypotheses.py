"""Reading hypotheses, and what cannot be tested."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import plm
from tests.core.support import column, refusal, rich

TABLE = rich(200)
ODD = TABLE | {"kind": np.char.add(TABLE["kind"], " = -`1]"), "x-z": TABLE["u"], "2": TABLE["w"]}
MODEL = plm.fit(ODD, "y ~ x + z + `x-z` + `2` + I(x^2) + log(w) + a * kind")


def test_any_name_stands_as_it_is_printed():
    for each in MODEL.coefficients:
        found = MODEL.test(f"{each.name} = 0" if each.name != "2" else "`2` = 0")
        assert (found.statistic, found.p_value) == pytest.approx((each.statistic**2, each.p_value))
        assert MODEL.test(found.restrictions[0].name) == found


@pytest.mark.parametrize(
    ("text", "understood"),
    [
        ("x - z", ["x - z = 0"]),
        ("x-z", ["`x-z` = 0"]),
        ("2*`2`==-(x+1e-1)/2", ["0.5*x + 2*`2` = -0.05"]),
        ("x = z = +1", ["x - z = 0", "z = 1"]),
        ("(Intercept)-(I(x^2))*3", ["(Intercept) - 3*I(x^2) = 0"]),
    ],
)
def test_arithmetic(text, understood):
    assert [each.name for each in MODEL.test(text).restrictions] == understood


def test_a_restriction_that_follows_from_others_counts_once():
    once, again = MODEL.test("x = z = a"), MODEL.test(["x = z", "z = a", "2*x = 2*a"])
    assert again.df == once.df and again.statistic == pytest.approx(once.statistic)


@pytest.mark.parametrize(
    ("text", "code", "says"),
    [
        ("x * z = 0", "invalid_hypothesis", "not linear"),
        ("x / z = 1", "invalid_hypothesis", "divides by a coefficient"),
        ("x / 0", "invalid_hypothesis", "divides by 0"),
        ("x > 0", "invalid_hypothesis", "'>' cannot stand at character 3"),
        ("x z", "invalid_hypothesis", "'z' cannot stand at character 3"),
        ("x =", "invalid_hypothesis", "ends too soon"),
        ("", "invalid_hypothesis", "ends too soon"),
        ("x - x = 1", "invalid_hypothesis", "says nothing"),
        (["x = 1", "x = 2"], "invalid_hypothesis", "contradict"),
        ("(" * 999 + "x", "invalid_hypothesis", "nested"),
        ("x=" * 9999 + "x", "invalid_hypothesis", "at most"),
        ("x+" * 99999, "hypothesis_too_long", "limit"),
        ("kind[q] = 0", "unknown_coefficient", "Did you mean"),
        ("xz", "unknown_coefficient", "'xz'"),
        ("__import__('os')", "unknown_coefficient", "__import__"),
        ([], "invalid_option", "hypothesis"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_refusals(text, code, says):
    error = refusal(MODEL.test, text)
    assert error.code == code and says in error.message


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"xza+-*/=()`[]. \\0é", "1e308", "log(w)", "2"]), max_size=8))
def test_any_text_is_answered_or_refused(pieces):
    try:
        assert 0 <= MODEL.test("".join(pieces)).p_value <= 1
    except plm.SpecError as error:
        assert error.code in ("invalid_hypothesis", "unknown_coefficient")


def test_quantile_levels_have_no_joint_covariance():
    model = plm.fit(TABLE, "y ~ x", family="quantile", quantile=[0.25, 0.5])
    matrix = model.covariance().matrix
    assert_allclose(np.sqrt(matrix.diagonal()), column(model, "std_error"))
    assert np.isnan(matrix[:2, 2:]).all()
    assert model.test("0.25: x = 0").p_value == pytest.approx(model.coefficients[1].p_value)
    assert refusal(model.test, "0.25: x = 0.5: x").code == "untestable"


@pytest.mark.filterwarnings("ignore::plm.PlmWarning")
def test_what_clusters_cannot_tell():
    few = plm.fit(TABLE, "y ~ x + z + a + u + kind", cov="cluster", cluster="kind")
    assert "rank 2" in refusal(few.test, "x = z = a = u = 0").message
    assert refusal(few.test, "kind[q]").code == "untestable"
    assert np.isnan(few.covariance(["x", "kind[q]"]).matrix).tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("formula", "options"), [("y ~ x + a", {"penalty": "ridge"}), ("kind ~ x", {"family": "lda"})]
)
def test_models_without_errors(formula, options):
    model = plm.fit(TABLE, formula, **options)
    for error in (refusal(model.covariance), refusal(model.test, "x")):
        assert error.code == "no_covariance" and next(iter(options)) in error.message


def test_a_part_of_the_covariance_as_a_frame():
    frame = MODEL.covariance(["z", "x"]).to_frame("pandas")
    assert frame.loc["x", "z"] == pytest.approx(MODEL.covariance().matrix[1, 2])
