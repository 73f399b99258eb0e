"""Each ĝ: a curve with its bands, or a map."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from app.reports import contents
from app.reports.canvas import BLUE, INK, MUTED, Panel, dots, label
from app.reports.wording import folded, number
from plm.arrays import Floats
from plm.columns import meaning
from plm.results import Diagnostics, ModelDocument, PartialResiduals, SmoothDocument

_CURVE = (
    "The dark band is a 95% interval at each point; the light one holds the whole curve with 95% "
    "confidence."
)


def smooth_panels(model: ModelDocument, diagnostics: Diagnostics) -> Iterator[Panel]:
    for smooth in model.smooths:
        by = smooth.name.partition(f"s({', '.join(smooth.variables)}):")[2]
        is_slope = by and not by.endswith("]")
        effect = f"Effect {f'of {by} ' if is_slope else ''}on {contents.scale(model)}"
        sample = diagnostics.sample.partial.get(smooth.name) if diagnostics.sample else None
        if len(smooth.variables) == 1:
            # A class's partial residuals are two streaks that say nothing and flatten the curve.
            as_rug = bool(model.levels)
            marks = " Ticks mark sampled rows." if as_rug else " Dots are partial residuals."
            draw = partial(_curve, smooth, sample, as_rug, effect)
            yield Panel(smooth.name, _CURVE + (marks if sample else ""), draw)
        else:
            yield from _maps(smooth, sample, effect)


def _curve(
    smooth: SmoothDocument, sample: PartialResiduals | None, as_rug: bool, effect: str, axes: Axes
) -> None:
    grid = smooth.grid
    z = _positions(grid.z)
    bands = ((grid.simultaneous_lower, grid.simultaneous_upper), (grid.lower, grid.upper))
    for (lower, upper), alpha in zip(bands, (0.13, 0.24), strict=True):
        edges = np.array([lower, upper], dtype=float)
        axes.fill_between(z, *edges, color=BLUE, alpha=alpha, linewidth=0, zorder=1.5)
    axes.plot(z, grid.g, color=BLUE, linewidth=2.2)
    if sample and as_rug:
        foot = axes.get_xaxis_transform()
        axes.vlines(_positions(sample.z), 0, 0.03, INK, alpha=0.25, lw=0.6, transform=foot)
    elif sample:
        dots(axes, _positions(sample.z), sample.values)
        _keep_curve_in_view(axes, np.array(sample.values), np.array(grid.g))
    axes.margins(x=0.02)
    _format(axes.xaxis, grid.z)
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
        axes.text(1, 1, note, transform=axes.transAxes, ha="right", va="top", size=8.5, c=MUTED)


def _maps(smooth: SmoothDocument, sample: PartialResiduals | None, effect: str) -> Iterator[Panel]:
    """One map, or for three variables a map at a low, a middle and a high value of the third."""
    coordinates = list(zip(*smooth.grid.z, strict=True))
    g = np.ma.masked_array(smooth.grid.g, smooth.grid.extrapolated)
    g = g if g.count() else np.ma.masked_array(g.data)
    # A few extreme cells, where rows are scarce, would wash out the rest of the map.
    low, high = np.quantile(g.compressed(), [0.02, 0.98])
    levels = MaxNLocator(16, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    caption = "Blank parts are far from any row."
    if len(coordinates) == 2:
        draw = partial(_map, smooth, coordinates, g, levels, sample, effect)
        yield Panel(smooth.name, caption + (" Dots are sampled rows." if sample else ""), draw)
        return
    thirds = sorted(set(coordinates[2]))
    for third in dict.fromkeys(thirds[len(thirds) * sixth // 6] for sixth in (1, 3, 5)):
        inside = np.array([value == third for value in coordinates[2]])
        plane = [np.array(values, dtype=object)[inside].tolist() for values in coordinates[:2]]
        where = f"{smooth.variables[2]} = {third if isinstance(third, str) else number(third, 3)}"
        draw = partial(_map, smooth, plane, g[inside], levels, None, effect)
        yield Panel(f"{smooth.name} at {where}", caption, draw)


def _map(
    smooth: SmoothDocument,
    coordinates: Sequence[Sequence[Any]],
    g: Floats,
    levels: Any,
    sample: PartialResiduals | None,
    effect: str,
    axes: Axes,
) -> None:
    (x, columns), (y, rows) = (np.unique(_positions(c), return_inverse=True) for c in coordinates)
    surface = np.ma.masked_array(np.zeros((len(y), len(x))), mask=True)
    surface[rows, columns] = g
    # Zero is white, unless the surface lies wholly on one side of it.
    reach = np.abs(levels).max()
    colours: dict[str, Any] = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    colours = colours if levels[0] < 0 < levels[-1] else {"cmap": "viridis"}
    if min(surface.shape) > 1:
        filled = axes.contourf(x, y, surface, levels, extend="both", **colours)
        axes.contour(x, y, surface, levels, colors=INK, linewidths=0.3, alpha=0.4, linestyles="-")
        bar = axes.figure.colorbar(filled, ax=axes, label=folded(effect, 38), pad=0.03)
        bar.ax.spines[:].set_visible(False)
    if sample and sample.z:
        across, up = map(_positions, zip(*sample.z, strict=True))
        dots(axes, across, up, INK, size=2.5)
    axes.grid(False)
    _format(axes.xaxis, coordinates[0])
    _format(axes.yaxis, coordinates[1])
    label(axes, *smooth.variables[:2])


def _positions(points: Sequence[Any]) -> Floats:
    """Dates in days since 1970, which is matplotlib's count too, and times of day in hours."""
    return np.array([meaning(each)[1] if isinstance(each, str) else each for each in points], float)


def _format(axis: Axis, points: Sequence[Any]) -> None:
    kind = meaning(points[0])[0] if isinstance(points[0], str) else "number"
    if kind == "date":
        locator = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif kind == "time":
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 3, 4, 6, 10]))
        axis.set_major_formatter(
            lambda hours, _: "{:02}:{:02}".format(*divmod(round(hours * 60), 60))
        )
    else:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
