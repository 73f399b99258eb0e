"""A smooth of two or three variables, as maps."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from plm.arrays import Floats
from plm.reports.figures import INK, Panel, PlainNumbers, dots, label
from plm.reports.formatting import folded
from plm.reports.terms.scales import effect_label, positions, rows_of, set_ticks, value_text
from plm.results import Bins, Diagnostics, ModelDocument, SmoothDocument


def panels(model: ModelDocument, diagnostics: Diagnostics | None) -> Iterator[Panel]:
    for smooth in model.smooths:
        if len(smooth.variables) > 1:
            rows = rows_of(smooth, diagnostics)
            places = rows.at if isinstance(rows, Bins) else rows.z if rows else []
            yield from _maps(smooth, places, effect_label(model, smooth))


def _maps(smooth: SmoothDocument, places: Sequence[Any], effect: str) -> Iterator[Panel]:
    """One map, or for three variables a map at a low, a middle and a high value of the third."""
    coordinates = list(zip(*smooth.grid.z, strict=True))
    g = np.ma.masked_array(smooth.grid.g, smooth.grid.extrapolated)
    g = g if g.count() else np.ma.masked_array(g.data)
    # A few extreme cells, where rows are scarce, would wash out the rest of the map.
    low, high = np.quantile(g.compressed(), [0.02, 0.98])
    levels = MaxNLocator(16, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    caption = "Colour shows the effect. Blank parts are far from any row."
    if len(coordinates) == 2:
        draw = partial(_map, smooth, coordinates, g, levels, places, effect)
        yield Panel(
            smooth.name, caption + (" Dots show where the rows lie." if places else ""), draw
        )
        return
    thirds = sorted(set(coordinates[2]))
    for third in dict.fromkeys(thirds[len(thirds) * sixth // 6] for sixth in (1, 3, 5)):
        inside = np.array([value == third for value in coordinates[2]])
        plane = [np.array(values, dtype=object)[inside].tolist() for values in coordinates[:2]]
        where = f"{smooth.variables[2]} = {value_text(third, thirds)}"
        draw = partial(_map, smooth, plane, g[inside], levels, [], effect)
        yield Panel(f"{smooth.name} at {where}", caption, draw)


def _map(
    smooth: SmoothDocument,
    coordinates: Sequence[Sequence[Any]],
    g: Floats,
    levels: Any,
    places: Sequence[Any],
    effect: str,
    axes: Axes,
) -> None:
    (x, columns), (y, rows) = (np.unique(positions(c), return_inverse=True) for c in coordinates)
    surface = np.ma.masked_array(np.zeros((len(y), len(x))), mask=True)
    surface[rows, columns] = g
    # Zero is white, unless the surface lies wholly on one side of it.
    reach = np.abs(levels).max()
    colours: dict[str, Any] = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    colours = colours if levels[0] < 0 < levels[-1] else {"cmap": "viridis"}
    if not np.any(g):
        axes.text(0.5, 0.5, "No effect was found", ha="center", transform=axes.transAxes)
    elif min(surface.shape) > 1:
        filled = axes.contourf(x, y, surface, levels, extend="both", **colours)
        axes.contour(x, y, surface, levels, colors=INK, linewidths=0.3, alpha=0.4, linestyles="-")
        beside = axes.inset_axes((1.03, 0, 0.04, 1))
        bar = axes.figure.colorbar(filled, beside, label=folded(effect, 32), format=PlainNumbers())
        bar.ax.spines[:].set_visible(False)
    axes.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    if places:
        across, up = map(positions, zip(*places, strict=True))
        dots(axes, across, up, INK, size=2.5)
    sides = smooth.function.axes if smooth.function and smooth.name.endswith(")") else []
    if any(side.low < side.reach[0] for side in sides):  # A map, whose shorter axis was lengthened.
        axes.set_aspect((sides[0].high - sides[0].low) / (sides[1].high - sides[1].low))
    axes.grid(False)
    set_ticks(axes.xaxis, coordinates[0])
    set_ticks(axes.yaxis, coordinates[1])
    label(axes, *smooth.variables[:2])
