"""Plots of the residuals: of their bins, or of single rows where the model has a sample."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from plm.reports import glossary
from plm.reports.figures import BLUE, MUTED, RED, Panel, binned, dots, label, legend
from plm.results import Bins, Diagnostics, ModelDocument, ResidualSample


def has_spread(model: ModelDocument) -> bool:
    """Whether the spread and the shape of its residuals tell a reader anything."""
    return not (model.levels or glossary.has_scores(model))


def residual_panels(model: ModelDocument, diagnostics: Diagnostics) -> Iterator[Panel]:
    bins, sample = diagnostics.bins, diagnostics.sample
    if sample and sample.residuals:
        draw, quantiles = partial(_rows, sample, model), partial(_row_quantiles, sample, model)
        caption = "The line joins the means of groups of rows."
    elif bins and bins.fitted.means and bins.normal.means:
        draw, quantiles = (
            partial(_bins, bins.fitted, model),
            partial(_quantiles, bins.normal, model),
        )
        caption = "Dots are the means of groups of rows."
    else:
        return
    caption += " They should stay near zero: a bend calls for another curve or an interaction"
    caption += ", and a fan for a transformed response or `weights`." if has_spread(model) else "."
    yield Panel("Residuals against fitted", caption, draw)
    if has_spread(model):
        caption = "Normal errors lie along the line. Ends that turn away mean skew or heavy tails."
        yield Panel("Normal Q–Q", caption, quantiles)


def _bins(bins: Bins, model: ModelDocument, axes: Axes) -> None:
    axes.axhline(0, color=MUTED, linewidth=0.8)
    legend(axes, binned(axes, np.array(bins.at), bins, BLUE, has_spread(model)))
    label(axes, glossary.fitted(model), glossary.residual(model))


def _rows(sample: ResidualSample, model: ModelDocument, axes: Axes) -> None:
    fitted, residuals = np.array(sample.fitted), np.array(sample.residuals)
    axes.axhline(0, color=MUTED, linewidth=0.8)
    rows = dots(axes, fitted, residuals, BLUE)
    groups = np.array_split(np.argsort(fitted), int(np.clip(len(fitted) // 30, 1, 12)))
    means = [(fitted[group].mean(), residuals[group].mean()) for group in groups]
    (line,) = axes.plot(*zip(*means, strict=True), color=RED, marker="o", markersize=3)
    legend(axes, {"rows": rows, "means": line})
    label(axes, glossary.fitted(model), glossary.residual(model))


def _row_quantiles(sample: ResidualSample, model: ModelDocument, axes: Axes) -> None:
    n = len(sample.residuals)
    expected = ndtri((np.arange(n) + 0.5) / n).tolist()
    _quantiles(Bins(expected, [1] * n, sorted(sample.residuals)), model, axes)


def _quantiles(bins: Bins, model: ModelDocument, axes: Axes) -> None:
    expected, found, quartile = np.array(bins.at), np.array(bins.means), ndtri(0.75)
    low, high = np.interp([-quartile, quartile], expected, found)
    ends = expected[[0, -1]]
    marks = dots(axes, expected, found, BLUE, size=14)
    (line,) = axes.plot(ends, (low + high + ends * (high - low) / quartile) / 2, c=RED, lw=1.2)
    legend(axes, {_name_of(bins): marks, "normal errors": line})
    label(axes, "Normal quantile", glossary.residual(model))


def _name_of(bins: Bins) -> str:
    return "rows" if max(bins.rows) == 1 else "groups of rows"
