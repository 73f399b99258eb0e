"""A model's plots on one figure."""

from matplotlib.figure import Figure

from plm.reports import Only
from plm.reports.checks import check_panels
from plm.reports.figures import MUTED, PANEL_INCHES, styled
from plm.reports.formatting import shortened
from plm.reports.terms import term_panels
from plm.results import Diagnostics, ModelDocument


def sheet(model: ModelDocument, diagnostics: Diagnostics, only: Only = None) -> Figure:
    panels = [
        *(term_panels(model, diagnostics) if only != "checks" else ()),
        *(check_panels(model, diagnostics) if only != "smooths" else ()),
    ]
    count = max(1, len(panels))
    columns = 2 if count in (2, 4) else min(count, 3) if count <= 12 else 4
    rows = -(-count // columns)
    heading = model.formula if panels else "This model has nothing of that kind to plot."
    width, height = PANEL_INCHES
    with styled():
        figure = Figure((width * columns, height * rows + 0.3), layout="constrained")
        figure.suptitle(shortened(heading, 52 * columns), x=0.01, ha="left", color=MUTED)
        grid = figure.add_gridspec(rows, columns, wspace=0.05, hspace=0.12 / rows)
        for index, panel in enumerate(panels):
            axes = figure.add_subplot(grid[index])
            axes.set_title(shortened(panel.title, 46))
            panel.draw(axes)
    return figure
