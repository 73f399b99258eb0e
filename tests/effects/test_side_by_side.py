"""The table of several models."""

import csv
import io
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt

import plm
from tests.core.support import refusal, rich

TABLE = rich(300)
NAMES = [
    "=HYPERLINK(1)",
    r"\input{x} 5% $a_b$ & #1 ~^^5c",
    "[a](b) <i>c</i> | *d* `e` &amp; www.f.org",
    "*one\nline\x1b",
]
MODELS = {
    "OLS": plm.fit(TABLE, "y ~ x", cov="classical"),
    "FE": plm.fit(TABLE, "y ~ x + a + s(z) | firm", cluster="firm"),
    "IV": plm.fit(TABLE | {"d": TABLE["a"] + TABLE["u"]}, "y ~ x | d ~ a"),
    "Mixed": plm.fit(TABLE, "count ~ x + re(firm)", family="poisson"),
}
HOSTILE = plm.fit(
    dict(zip(NAMES, (TABLE[key] for key in "yxaz"), strict=True)), y=NAMES[0], x=NAMES[1:]
)
SHOWN = [name.replace("\n", r"\n").replace("\x1b", r"\x1b") for name in NAMES]


def sheet(models, **options):
    text = plm.table(models, format="csv", **options)
    return {(row[0], row[1]): row[2:] for row in csv.reader(io.StringIO(text))}


def test_csv_holds_each_models_own_figures():
    rows = sheet(MODELS)
    assert rows["term", "statistic"] == list(MODELS)
    for field in ("estimate", "std_error", "p_value"):
        own = [next(c for c in each.coefficients if c.name == "x") for each in MODELS.values()]
        assert list(map(float, rows["x", field])) == [getattr(each, field) for each in own]
    assert rows["firm fixed effects", ""] == ["", "Yes", "", ""]
    assert rows["Std. errors", ""][:3] == ["classical", "by firm", "robust"]
    for place, name in enumerate(["s(z), edf", "d, first-stage F", "re(firm), sd"], 1):
        assert np.flatnonzero(rows[name, ""]).tolist() == [place]


def test_text_has_errors_below_estimates_and_stars():
    x = MODELS["OLS"].coefficients[1]
    text = plm.table([MODELS["OLS"]])
    assert re.search(rf"\nx +{x.estimate:.2f}\*\*\*\n +\({x.std_error:.3f}\)\n", text)
    assert "*" not in plm.table([MODELS["OLS"]], stars=False)
    assert f"{x.estimate:.5f}" in plm.table([MODELS["OLS"]], digits=6)


def test_names_stay_text_in_a_terminal_and_a_spreadsheet():
    assert all(name in plm.table([HOSTILE]) for name in SHOWN)
    rows = sheet([HOSTILE], label="@SUM(1)")
    assert rows["Response", ""] == ["'=HYPERLINK(1)"]
    assert rows["term", "statistic"] == ["'@SUM(1)"]


def test_names_stay_text_in_markdown():
    tokens = MarkdownIt("js-default").parse(plm.table([HOSTILE], format="markdown", label=NAMES[2]))
    pieces = [piece for token in tokens for piece in token.children or ()]
    assert {piece.type for piece in pieces} == {"text"}
    assert {piece.content for piece in pieces} >= set(SHOWN)


def test_names_stay_text_in_latex():
    text = plm.table([HOSTILE], format="latex", label=NAMES[1])
    assert r"\textbackslash{}input\{x\} 5\% \$a\_b\$ \& \#1 \textasciitilde{}" in text
    assert not re.search(r"\\input|\^\^|^[*[]|(?<!\\)[%#_]", text, re.MULTILINE)
    rows = [line for line in text.splitlines()[:-2] if line.endswith(r"\\")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {1}


@pytest.mark.parametrize(
    ("count", "options"), [(0, {}), (21, {}), (2, {"label": "a"}), (1, {"format": "pdf"})]
)
def test_refusals(count, options):
    assert refusal(plm.table, [HOSTILE] * count, **options).code == "invalid_option"
