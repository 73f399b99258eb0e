"""Panels on a figure.

matplotlib's own layouts measure every text, which takes longer than drawing it. Here the margins
come from the number of characters in the labels.
"""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from plm.reports.figures import MUTED, Panel, PlainNumbers, styled
from plm.reports.formatting import shortened

PANEL_INCHES = (4.8, 3.5)

# In inches.
_CHARACTER, _LINE, _GAP, _HEADING = 0.085, 0.18, 0.14, 0.3


def panel_figure(panels: Sequence[Panel], heading: str | None = None) -> Figure:
    """With no `heading` the panels have no titles either, as a page gives those itself."""
    count = max(1, len(panels))
    columns = 2 if count in (2, 4) else min(count, 3) if count <= 12 else 4
    rows = -(-count // columns)
    width, height = PANEL_INCHES
    title = 0 if heading is None else _HEADING
    with styled():
        figure = Figure((width * columns, (height + title) * rows + title))
        if heading is not None:
            text, top = shortened(heading, 52 * columns), figure.get_figheight()
            figure.text(_GAP, top - 0.22, text, color=MUTED, transform=figure.dpi_scale_trans)
        for index, panel in enumerate(panels):
            axes = figure.add_axes((0, 0, 1, 1))
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
                axis.set_major_formatter(PlainNumbers())
            panel.draw(axes)
            # A given `y` saves matplotlib from measuring what lies under the title.
            name = shortened(panel.title, 40) if title else ""
            axes.set_title(name, y=1, pad=9 + 11 * _legend_rows(axes))
            row, column = divmod(index, columns)
            _place(figure, axes, column * width, (rows - 1 - row) * (height + title))
    return figure


def _place(figure: Figure, axes: Axes, x: float, y: float) -> None:
    """Fit the axes, their labels and any colour bar into the panel whose corner is at x, y."""
    ticks = _tick_width(axes.yaxis)
    slant = axes.xaxis.get_tick_params().get("rotation", 0)
    below = _GAP + (0.75 * _tick_width(axes.xaxis) if slant else _LINE * _tick_lines(axes.xaxis))
    left, bottom = _GAP + ticks + _label_width(axes.yaxis), below + _LINE + _GAP
    bars = [_tick_width(bar.yaxis) + _label_width(bar.yaxis) + _GAP for bar in axes.child_axes]
    width = PANEL_INCHES[0] - left - 2 * _GAP - sum(bars)
    height = PANEL_INCHES[1] - bottom - 0.08 - 0.16 * _legend_rows(axes)
    across, up = figure.get_size_inches()
    axes.set_position(((x + left) / across, (y + bottom) / up, width / across, height / up))
    axes.xaxis.set_label_coords(0.5, -below / height)
    axes.yaxis.set_label_coords(-ticks / width, 0.5)
    if legend := axes.get_legend():
        lengths = [0.36 + 0.7 * _CHARACTER * cell_len(each.get_text()) for each in legend.texts]
        needed = 4 * max(lengths) if len(lengths) > 4 else sum(lengths)
        legend.set_bbox_to_anchor((min(0, 1 - (needed - _GAP) / width), 1))


def _ticks(axis: Axis) -> list[str]:
    return axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))


def _tick_width(axis: Axis) -> float:
    lines = "\n".join(_ticks(axis)).split("\n")
    return _GAP + _CHARACTER * max(map(cell_len, lines))


def _tick_lines(axis: Axis) -> int:
    return 1 + max((text.count("\n") for text in _ticks(axis)), default=0)


def _label_width(axis: Axis) -> float:
    return _LINE * len(axis.get_label_text().splitlines())


def _legend_rows(axes: Axes) -> int:
    legend = axes.get_legend()
    return -(-len(legend.texts) // 4) if legend else 0
