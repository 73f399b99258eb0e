"""How well the model fits, and how the search or the solver got there."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from plm.reports import glossary
from plm.reports.figures import BLUE, COLOURS, GREY, INK, MUTED, RED, Panel, label, legend
from plm.reports.formatting import folded, shortened
from plm.reports.residuals import residual_panels
from plm.results import (
    Classification,
    Descent,
    Diagnostics,
    ModelDocument,
    PenaltyPath,
    SmoothDocument,
)

_MOST_PATHS = 200
_SEARCH = "Lower is better. Each line is one way of placing the centres. Give `k` to fix the size."
_PASSED_OVER = (
    " Crosses are curves that the data do not pin down, or that gain little for their size."
)


def check_panels(model: ModelDocument, diagnostics: Diagnostics | None) -> Iterator[Panel]:
    if diagnostics:
        yield from residual_panels(model, diagnostics)
    if diagnostics and diagnostics.classification:
        caption = "Rows by true and predicted class. Those on the diagonal were predicted rightly."
        yield Panel(
            "Confusion matrix",
            caption,
            partial(_confusion, diagnostics.classification, model.response),
        )
    yield from _searches(model)
    if (path := model.path) and path.alphas:
        caption = "Coefficients shrink as α grows. The dashed line marks the chosen α."
        yield Panel("Penalty path", caption, partial(_path, path))
        caption = "Lower is better. The dashed line marks the chosen α; give `alpha` for another."
        yield Panel("Choice of α", caption, partial(_path_error, path))
    if model.descent:
        caption = "The cost at each step. It levels off as the descent converges."
        yield Panel("Gradient descent", caption, partial(_cost, model.descent))


def _searches(model: ModelDocument) -> Iterator[Panel]:
    """One panel for each search, which the curves of a `by` may share."""
    shown = []
    for smooth in model.smooths:
        scored = {trial.k for trial in smooth.selection if trial.score is not None}
        if len(scored) > 1 and smooth.selection not in shown:
            shown.append(smooth.selection)
            yield Panel(
                f"Choice of k for {smooth.name}",
                _SEARCH + (_PASSED_OVER if smooth.rejected else ""),
                partial(_selection, smooth, glossary.criterion(model)),
            )


def _confusion(found: Classification, response: str, axes: Axes) -> None:
    counts = np.array(found.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    places = np.arange(len(counts))
    axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), count in np.ndenumerate(counts if len(counts) <= 8 else counts[:0]):
        colour = "white" if shares[row, column] > 0.55 else INK
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, size=9.5)
    names = [(folded if len(counts) <= 6 else shortened)(name, 14) for name in found.labels]
    is_crowded = len(names) * max(map(len, "\n".join(names).split("\n"))) > 40
    size = min(9.5, 140 / len(names))
    axes.set_xticks(places, names, size=size, ha="right" if is_crowded else "center")
    if is_crowded:
        axes.tick_params("x", labelrotation=45, labelrotation_mode="anchor")
    axes.set_yticks(places, names, size=size)
    axes.invert_yaxis()
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    label(axes, f"Predicted {response}", f"True {response}")


def _selection(smooth: SmoothDocument, criterion: str, axes: Axes) -> None:
    trials = [(t.placement, t.k, t.score) for t in smooth.selection if t.score is not None]
    lines: dict[str, dict[int, float]] = {}
    # From worst to best, so that each k keeps the best of its widths.
    for placement, k, score in sorted(trials, key=lambda trial: -trial[2]):
        lines.setdefault(placement, {})[k] = score
    shown = {}
    for placement, line in sorted(lines.items(), key=lambda item: item[0] != smooth.placement):
        is_chosen = placement == smooth.placement
        look: dict[str, Any] = {"c": BLUE, "zorder": 3} if is_chosen else {"c": GREY, "lw": 1}
        (drawn,) = axes.plot(*zip(*sorted(line.items()), strict=True), "o-", markersize=3, **look)
        if placement != "none":
            shown["chosen placement" if is_chosen else "others"] = drawn
    if rejected := [(t.k, t.score) for t in smooth.rejected if t.score is not None]:
        crosses = axes.plot(*zip(*rejected, strict=True), "x", c=MUTED, markersize=4)
        shown["passed over"] = crosses[0]
    if (best := lines.get(smooth.placement, {}).get(smooth.k)) is not None:
        (ring,) = axes.plot(smooth.k, best, "o", markersize=9, mfc="none", mec=RED, mew=1.6)
        shown[f"k = {smooth.k}"] = ring
    legend(axes, shown)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    label(axes, f"{glossary.basis(smooth.basis)[1]}, k", criterion)


def _path(path: PenaltyPath, axes: Axes) -> None:
    chosen = int(np.abs(np.array(path.alphas) - path.alpha).argmin())
    ranked = sorted(path.coefficients.items(), key=lambda item: -abs(item[1][chosen]))
    named = [axes.plot(path.alphas, values)[0] for _, values in ranked[: len(COLOURS)]]
    for _, values in ranked[len(named) : _MOST_PATHS]:
        axes.plot(path.alphas, values, color=MUTED, linewidth=0.6, alpha=0.5, zorder=1.5)
    legend(
        axes, {shortened(name, 11): line for (name, _), line in zip(ranked, named, strict=False)}
    )
    _mark_alpha(path, "Coefficient", axes)


def _path_error(path: PenaltyPath, axes: Axes) -> None:
    axes.plot(path.alphas, path.cv_error)
    _mark_alpha(path, "Cross-validated error", axes)


def _mark_alpha(path: PenaltyPath, subject: str, axes: Axes) -> None:
    axes.axvline(path.alpha, color=INK, linestyle="--", linewidth=1)
    axes.set_xscale("log")
    # matplotlib's own labels for powers are mathematical text, which is switched off.
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    label(axes, "Strength of the penalty, α", subject)


def _cost(descent: Descent, axes: Axes) -> None:
    axes.plot(descent.steps, descent.cost_history)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    label(axes, "Step", "Cost, RSS/2n")
