"""A fitted model for people: a text summary, plots and one HTML page.

Each is made from the model's document and its diagnostics; without those, it has no checks.
matplotlib, Jinja and rich are slow to import, so they are loaded on first use.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from plm.results import Diagnostics, ModelDocument
from plm.spec.questions import TableOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ImageFormat = Literal["png", "svg"]
Only = Literal["smooths", "checks"] | None

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
"""Nothing runs and nothing is fetched. The report states it too, so it holds for a saved copy."""
SPREADSHEET_FORMULA = r"^\s*[-+=@]|^[\t\r]"
"""Text in a CSV that a spreadsheet would run."""


def summary(model: ModelDocument, diagnostics: Diagnostics | None) -> str:
    """The estimates, checks and findings as plain text."""
    from plm.reports.text import summary_text

    return summary_text(model, diagnostics)


def table(models: Sequence[ModelDocument], names: list[str | None], options: TableOptions) -> str:
    """Models side by side. One that has no name, and no `label`, is numbered."""
    from plm.reports.side_by_side import SideBySide
    from plm.reports.typesetting import typeset

    return typeset(SideBySide.of(models, options.headings(names)), options)


def figure(model: ModelDocument, diagnostics: Diagnostics | None, only: Only = None) -> "Figure":
    """The plots on one matplotlib figure, which pyplot does not manage."""
    from plm.reports.checks import check_panels
    from plm.reports.layout import panel_figure
    from plm.reports.terms import term_panels

    panels = [
        *(term_panels(model, diagnostics) if only != "checks" else ()),
        *(check_panels(model, diagnostics) if only != "smooths" else ()),
    ]
    nothing = "This model has nothing of that kind to plot."
    return panel_figure(panels, model.formula if panels else nothing)


def image(
    model: ModelDocument,
    diagnostics: Diagnostics | None,
    image_format: ImageFormat,
    only: Only = None,
) -> bytes:
    """`figure` as a file."""
    from plm.reports.figures import saved

    return saved(figure(model, diagnostics, only), image_format)


def html(
    model: ModelDocument, diagnostics: Diagnostics | None, record: Mapping[str, str] | None = None
) -> str:
    """One page that holds its own pictures. `record` identifies the model, at the page's foot."""
    from plm.reports.page import report_html

    return report_html(model, diagnostics, record or {})
