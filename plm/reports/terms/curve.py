"""A smooth of one variable, as a curve with its bands."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from plm.arrays import Floats
from plm.reports.figures import BLUE, INK, MUTED, Panel, binned, dots, label, legend
from plm.reports.residuals import has_spread
from plm.reports.terms.scales import effect_label, positions, rows_of, set_ticks
from plm.results import Bins, Diagnostics, ModelDocument, PartialResiduals, SmoothDocument

_BANDS = {"95% overall": (BLUE, 0.13), "95% pointwise": (BLUE, 0.28)}
_BINS = " Dots are the mean partial residuals of groups of rows, which the curve should follow."
_CURVE = (
    "The dark band is a 95% interval at each point; the light one holds the whole curve with 95% "
    "confidence."
)


def panels(model: ModelDocument, diagnostics: Diagnostics | None) -> Iterator[Panel]:
    for smooth in model.smooths:
        if len(smooth.variables) == 1:
            rows, spread = rows_of(smooth, diagnostics), has_spread(model)
            caption = "" if smooth.grid.lower[0] is None else _CURVE
            if isinstance(rows, Bins):
                caption += _BINS
            elif rows:
                caption += " Dots are partial residuals." if spread else " Ticks mark rows."
            draw = partial(_curve, smooth, rows, spread, effect_label(model, smooth))
            yield Panel(smooth.name, caption.strip(), draw)


def _curve(
    smooth: SmoothDocument,
    rows: PartialResiduals | Bins | None,
    spread: bool,
    effect: str,
    axes: Axes,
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
    marks = _mark_rows(rows, spread, np.array(grid.g), axes) if rows else {}
    legend(axes, dict(reversed(shown.items())) | marks)
    axes.margins(x=0.02)
    set_ticks(axes.xaxis, grid.z)
    label(axes, smooth.variables[0], effect)


def _mark_rows(
    rows: PartialResiduals | Bins, spread: bool, g: Floats, axes: Axes
) -> dict[str, Any]:
    if isinstance(rows, Bins):
        shown = binned(axes, positions(rows.at), rows, INK, spread)
        means, reach = (
            np.array(rows.means or []),
            np.median(rows.deviations or 0) * spread,
        )
        _keep_curve_in_view(axes, means, np.concatenate([g - reach, g + reach]))
        return shown
    if not spread:
        # A class's partial residuals are two streaks that say nothing and flatten the curve.
        foot = axes.get_xaxis_transform()
        axes.vlines(positions(rows.z), 0, 0.03, INK, alpha=0.25, lw=0.6, transform=foot)
        return {}
    shown = {"rows": dots(axes, positions(rows.z), rows.values)}
    _keep_curve_in_view(axes, np.array(rows.values), g)
    return shown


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
