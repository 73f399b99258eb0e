"""The report: one HTML page that needs nothing else to open."""

from base64 import b64encode
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from plm.reports import POLICY, glossary, tables
from plm.reports.checks import check_panels
from plm.reports.figures import Panel, saved
from plm.reports.formatting import printable
from plm.reports.layout import panel_figure
from plm.reports.terms import term_panels
from plm.results import Diagnostics, ModelDocument

_HEADINGS = {
    "k_capped": "Fewer centres than asked for",
    "k_too_small": "Too few centres",
    "non_normal": "Non-normal errors",
}


def report_html(
    model: ModelDocument, diagnostics: Diagnostics | None, record: Mapping[str, str]
) -> str:
    """`record` holds what identifies the model, for the foot of the page."""
    return _TEMPLATES.get_template("report.html").render(
        policy=POLICY,
        title=glossary.title(model),
        formula=model.formula,
        facts=tables.facts(model),
        notes=tables.notes(model, diagnostics),
        unchecked=None if diagnostics else tables.UNCHECKED,
        metrics=tables.metrics(model, diagnostics),
        hints=tables.metric_hints(model),
        estimates=tables.estimates(model, diagnostics),
        checks=[each for each in tables.checks(diagnostics) if each.title != "Confusion matrix"],
        term_panels=list(term_panels(model, diagnostics)),
        check_panels=list(check_panels(model, diagnostics)),
        plotted=_rows_plotted(diagnostics),
        rows=diagnostics.n if diagnostics else model.n,
        record=record,
    )


def _rows_plotted(diagnostics: Diagnostics | None) -> int:
    if diagnostics and diagnostics.sample:
        return len(diagnostics.sample.residuals)
    return diagnostics.bins.n if diagnostics and diagnostics.bins else 0


def _heading(code: str) -> str:
    return _HEADINGS.get(code, code.replace("_", " ").capitalize())


def _image(panel: Panel) -> str:
    svg = saved(panel_figure([panel]), "svg")
    return "data:image/svg+xml;base64," + b64encode(svg).decode()


def _with_code(message: str) -> Markup:
    """Messages put options between backticks."""
    parts = printable(message).split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(printable(message))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if i % 2 else part for i, part in enumerate(parts))


_TEMPLATES = Environment(
    loader=PackageLoader("plm.reports", "."),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=lambda value: printable(value) if type(value) is str else value,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"heading": _heading, "image": _image, "with_code": _with_code}
