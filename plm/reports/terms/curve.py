"""A smooth of one variable, as a curve with its bands."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from plm.arrays import Floats
from plm.reports.figures import BLUE, INK, MUTED, Panel, dots, label, legend
from plm.reports.terms.scales import effect_label, positions, set_ticks
from plm.results import Diagnostics, ModelDocument, PartialResiduals, SmoothDocument

_BANDS = {"95% whole curve": (BLUE, 0.13), "95% each point": (BLUE, 0.28)}
_CURVE = (
    "The dark band is a 95% interval at each point; the light one holds the whole curve with 95% "
    "confidence."
)


def panels(model: ModelDocument, diagnostics: Diagnostics | None) -> Iterator[Panel]:
    for smooth in model.smooths:
        if len(smooth.variables) == 1:
            sample = (
                diagnostics.sample.partial.get(smooth.name)
                if diagnostics and diagnostics.sample
                else None
            )
            # A class's partial residuals are two streaks that say nothing and flatten the curve.
            as_rug = bool(model.levels)
            marks = " Ticks mark sampled rows." if as_rug else " Dots are partial residuals."
            draw = partial(_curve, smooth, sample, as_rug, effect_label(model, smooth))
            yield Panel(smooth.name, _CURVE + (marks if sample else ""), draw)


def _curve(
    smooth: SmoothDocument, sample: PartialResiduals | None, as_rug: bool, effect: str, axes: Axes
) -> None:
    grid = smooth.grid
    z = positions(grid.z)
    bands = ((grid.simultaneous_lower, grid.simultaneous_upper), (grid.lower, grid.upper))
    shown = {}
    for (lower, upper), (name, colour) in zip(bands, _BANDS.items(), strict=True):
        if lower[0] is not None:
            edges = np.array([lower, upper], dtype=float)
            shown[name] = axes.fill_between(z, *edges, color=colour, linewidth=0, zorder=1.5)
    axes.plot(z, grid.g, color=BLUE, linewidth=2.2)
    if sample and as_rug:
        foot = axes.get_xaxis_transform()
        axes.vlines(positions(sample.z), 0, 0.03, INK, alpha=0.25, lw=0.6, transform=foot)
    elif sample:
        shown["rows"] = dots(axes, positions(sample.z), sample.values)
        _keep_curve_in_view(axes, np.array(sample.values), np.array(grid.g))
    legend(axes, dict(reversed(shown.items())))
    axes.margins(x=0.02)
    set_ticks(axes.xaxis, grid.z)
    label(axes, smooth.variables[0], effect)


def _keep_curve_in_view(axes: Axes, values: Floats, g: Floats) -> None:
    """A wild residual or band would flatten the curve, so the plot cuts them off."""
    low, high = np.quantile(values, [0.02, 0.98]) if len(values) else (0, 0)
    low, high = min(low, g.min()), max(high, g.max())
    if high == low:
        return
    bottom, top = axes.get_ylim()
    bottom, top = axes.set_ylim(max(bottom, 1.5 * low - high / 2), min(top, 1.5 * high - low / 2))
    if hidden := np.count_nonzero((values < bottom) | (values > top)):
        note = f"{hidden} dot{'s' if hidden > 1 else ''} out of view"
        axes.text(1, 0.99, note, transform=axes.transAxes, ha="right", va="top", size=8, c=MUTED)
