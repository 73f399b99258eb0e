"""The pictures of a model's terms. A new kind of term is a file here and a line below."""

from collections.abc import Iterator

from plm.reports.figures import Panel
from plm.reports.terms import curve, surface
from plm.results import Diagnostics, ModelDocument


def term_panels(model: ModelDocument, diagnostics: Diagnostics | None) -> Iterator[Panel]:
    yield from curve.panels(model, diagnostics)
    yield from surface.panels(model, diagnostics)
