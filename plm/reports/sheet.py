"""A model's plots on one figure."""

from matplotlib.figure import Figure

from plm.reports import Only
from plm.reports.checks import check_panels
from plm.reports.layout import panel_figure
from plm.reports.terms import term_panels
from plm.results import Diagnostics, ModelDocument


def sheet(model: ModelDocument, diagnostics: Diagnostics | None, only: Only = None) -> Figure:
    panels = [
        *(term_panels(model, diagnostics) if only != "checks" else ()),
        *(check_panels(model, diagnostics) if only != "smooths" else ()),
    ]
    nothing = "This model has nothing of that kind to plot."
    return panel_figure(panels, model.formula if panels else nothing)
