"""The pictures of a model's terms. A new kind of term is a file here and an entry below."""

from collections.abc import Iterator

from plm.reports.figures import Panel
from plm.reports.terms import curve, surface
from plm.results import Diagnostics, ModelDocument

_KINDS = (curve.panels, surface.panels)
"""Each finds its own terms in the document."""


def term_panels(model: ModelDocument, diagnostics: Diagnostics | None) -> Iterator[Panel]:
    for panels in _KINDS:
        yield from panels(model, diagnostics)
