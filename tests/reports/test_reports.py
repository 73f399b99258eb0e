"""The summary, the plots and the report, for every family and kind of smooth."""

import io
import subprocess
import sys
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure
from PIL import Image
from rich.cells import cell_len

import plm
from plm import reports
from plm.reports import figures, image
from plm.reports.checks import check_panels
from plm.reports.formatting import number
from plm.reports.layout import PANEL_INCHES
from plm.reports.terms import term_panels
from plm.reports.text import summary_text
from tests.reports.models import MODELS, table

RESIDUALS = ["Residuals against fitted", "Normal Q–Q"]
PANELS = {
    "curve": ["s(z)", "group mean", *RESIDUALS, "Choice of k for s(z)"],
    "sample": ["s(z)", "rows", *RESIDUALS],
    "reml": ["s(z)", "s(w)", "Choice of k for s(w)"],
    "paper": ["s(z)", "Choice of k for s(z)"],
    "dates and times": ["s(day)", "Jan", "2022", "s(clock)", "12:00"],
    "by": ["s(z):kind[new]", "s(z):kind[old]", "Effect of x on y"],
    "map": ["s(z, w)", "Effect on y"],
    "shapes": ["s(z)", "s(clock, w)", "12:00"],
    "interaction and cycles": ["s(day, period=7)", "s(day, z)"],
    "three variables": ["z", "day", "Effect on y"],
    "ols": RESIDUALS,
    "lasso": ["Penalty path", "Choice of α", "kind[old]"],
    "descent": ["Gradient descent"],
    "binomial": [
        "Effect on log odds of won = true",
        "Fitted probability of won = true",
        "Confusion matrix",
    ],
    "poisson": ["Effect on log of mean count", "Pearson residual"],
    "quantile": ["Effect on 0.9 quantile of y", "Score residual"],
    "ordinal": ["True grade", "Confusion matrix"],
    "multinomial": ["low: s(z)", "mid: s(z)", "Effect on log odds against high"],
    "lda": ["Confusion matrix", "high"],
    "constant": ["s(z)"],
    "large figures": ["95% pointwise", "95% overall", "1,000,000"],
    "odd names": ["$x^2$ <b>距离</b>", "Effect on 房价"],
}


@cache
def fitted(name):
    formula, options = MODELS[name]
    model, diagnostics = plm.fit_and_diagnose(table(), plm.specify(formula, **options))
    return model.document, diagnostics


def words_in(svg):
    return {text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")}


@pytest.mark.parametrize("name", MODELS)
def test_each_model_shows_its_own_plots_and_estimates(name):
    model, diagnostics = fitted(name)
    assert words_in(image(model, diagnostics, "svg")) >= set(PANELS[name])
    lines = summary_text(model, diagnostics).splitlines()
    for each in model.coefficients:
        assert any(line.startswith(each.name) and number(each.estimate) in line for line in lines)


def test_the_curve_and_its_dots_are_the_models_own():
    model, diagnostics = fitted("sample")
    (panel,), axes = term_panels(model, diagnostics), Figure().add_subplot()
    panel.draw(axes)
    grid, sample = model.smooths[0].grid, diagnostics.sample.partial["s(z)"]
    whole_band, band, dots = axes.collections
    assert axes.lines[0].get_xydata().T.tolist() == [grid.z, grid.g]
    assert dots.get_offsets().T.tolist() == [sample.z, sample.values]
    assert set(band.get_paths()[0].vertices[:, 1]) == {*grid.lower, *grid.upper}
    assert whole_band.get_paths()[0].vertices[:, 1].max() == max(grid.simultaneous_upper)


def test_without_a_sample_the_dots_are_the_bins():
    model, diagnostics = fitted("curve")
    (panel,), axes = term_panels(model, diagnostics), Figure().add_subplot()
    panel.draw(axes)
    bins = diagnostics.bins.partial["s(z)"]
    assert axes.collections[2].get_offsets().T.tolist() == [bins.at, bins.means]


def test_the_ring_marks_the_lowest_score():
    model, diagnostics = fitted("paper")
    axes = Figure().add_subplot()
    list(check_panels(model, diagnostics))[-1].draw(axes)
    best = min(model.smooths[0].selection, key=lambda trial: trial.score)
    assert axes.lines[-1].get_xydata().tolist() == [[best.k, best.score]]


def test_importing_the_reports_loads_no_drawing_library():
    check = "import sys, plm.reports; assert not {'matplotlib', 'jinja2'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("name", ["ordinal", "three variables", "lasso", "large figures"])
def test_no_label_leaves_its_panel(name):
    figure = reports.figure(*fitted(name))
    with figures.styled():
        boxes = [axes.get_tightbbox() for axes in figure.axes]
    width = PANEL_INCHES[0] * figure.dpi
    for index, box in enumerate(boxes):
        assert box.x0 // width == box.x1 // width
        assert box.y0 >= 0
        assert not any(box.overlaps(other) for other in boxes[:index])


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([1990, 2000], ["1990", "2000"]),
        ([-25_000, 0, 25_000], ["−25,000", "0", "25,000"]),
        ([2.9, 2.925], ["2.900", "2.925"]),
        ([-1e-17, 0.1], ["0.0", "0.1"]),
        ([0, 2e-9], ["0", "2e−09"]),
    ],
)
def test_ticks_read_in_full(values, texts):
    assert figures.PlainNumbers().format_ticks(values) == texts


def test_weights_and_clusters_are_named():
    rows = table() | {"firm": [f"f{row % 40}" for row in range(400)]}
    model = plm.fit(rows, "y ~ x", weights="w", cov="cluster", cluster="firm").document
    facts = [line.split() for line in reports.summary(model, None).splitlines()]
    assert ["Weights:", "w"] in facts
    assert ["Clusters:", "firm"] in facts
    assert "<dt>Clusters</dt><dd>firm</dd>" in reports.html(model, None)


def test_the_errors_used_and_the_noise_found_are_stated():
    chance, time = np.random.default_rng(0), np.arange(400)
    wander = np.convolve(chance.normal(size=420), 0.7 ** np.arange(21), "valid")
    rows = {"t": time, "firm": time % 40, "x": chance.normal(size=400), "serial": wander}
    rows["shared"] = chance.normal(size=40)[rows["firm"]] + chance.normal(size=400)
    serial = plm.fit(rows, "serial ~ x + s(t)").document
    shared = plm.fit(rows, "shared ~ x", cluster="firm").document
    for show in (reports.summary, reports.html):
        assert "robust to serial correlation" in show(serial, None)
        assert f"correlated along t (ρ = {serial.noise.rho:.2f})" in show(serial, None)
        assert "cluster-robust, 40 clusters (chosen by cov=auto)" in show(shared, None)
        assert f"same firm (ICC = {shared.noise.icc:.2f})" in show(shared, None)


def test_each_family_shows_what_is_its_own():
    model, diagnostics = fitted("quantile")
    assert "Pinball loss" in reports.summary(model, diagnostics)
    assert "Normal Q–Q" not in [panel.title for panel in check_panels(model, diagnostics)]
    counts = plm.fit(table(), "count ~ x", family="negbin", theta=2.5).document
    assert "theta = 2.50" in reports.summary(counts, None)


def test_a_model_without_diagnostics_does_not_pass_for_checked():
    model, _ = fitted("curve")
    for text in (reports.summary(model, None), reports.html(model, None)):
        assert "The checks were not run" in text


def test_only_some_plots():
    assert not words_in(image(*fitted("curve"), "svg", "smooths")) & set(RESIDUALS)
    assert "nothing" in words_in(image(*fitted("ols"), "svg", "smooths")).pop()


def test_png_draws_chinese_characters():
    if not set(figures._CJK_FONTS) & set(font_manager.get_font_names()):
        pytest.skip("needs a CJK font, which `.ci/run` installs")

    def pixels(text):
        png = figures.render(lambda figure: figure.text(0.1, 0.1, text), (1, 1), "png")
        return Image.open(io.BytesIO(png)).tobytes()

    # Without a font, both would be the same box.
    assert pixels("房") != pixels("价")


def test_the_summary_names_reference_levels_and_lags():
    spec = plm.specify("y ~ kind", cov="hac", lags=3)
    model, diagnostics = plm.fit_and_diagnose(table(), spec)
    text = summary_text(model.document, diagnostics)
    assert "Newey–West, 3 lags" in text
    assert "measured against kind[new]." in text


def test_the_summary_lines_up_and_cannot_steer_a_terminal():
    model, diagnostics = fitted("odd names")
    coefficients = summary_text(model, diagnostics).split("\n\n")[2].splitlines()[1:7]
    assert len(set(map(cell_len, coefficients))) == 1
    document = plm.fit(table(), "y ~ C(`城市`, ref='北京')").document
    assert r"\x1b[31m" in summary_text(document, diagnostics)


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, "–"), (0.99999, "1.000"), (-1234567.8, "-1,234,568"), (2e-7, "2.000e-07")],
)
def test_numbers(value, text):
    assert number(value) == text
