"""How a model and its reports show in Jupyter and at a prompt."""

from collections.abc import Iterable
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from plm.reports import glossary, tables
from plm.reports.formatting import printable
from plm.results import Diagnostics, ModelDocument

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 30
_MOST_METRICS = 4
_CELL = ' style="padding: 0.2em 0.6em; text-align: right"'


class Summary(str):
    """Text that a prompt shows as it is, without quotes and escapes."""

    def __repr__(self) -> str:
        return str(self)


class Report(str):
    """A page of HTML. A notebook shows it in a frame, which keeps its styles to itself."""

    def __repr__(self) -> str:
        return f"<plm report: {len(self):,} characters of HTML>"

    def _repr_html_(self) -> str:
        size = "width: 100%; height: 48em; border: 0"
        return f'<iframe sandbox title="Report" style="{size}" srcdoc="{escape(self)}"></iframe>'


def showing_itself(figure: "Figure") -> "Figure":
    """Jupyter learns how to show a figure only once pyplot is in use."""
    from plm.reports.figures import saved

    vars(figure)["_repr_png_"] = partial(saved, figure, "png")
    return figure


def overview(model: ModelDocument, diagnostics: Diagnostics) -> str:
    """The findings and estimates, in plain elements that take the notebook's own theme."""
    metrics = list(tables.metrics(model, diagnostics).items())[:_MOST_METRICS]
    facts = (f"{name}: {fact}" for name, fact in [*tables.facts(model).items(), *metrics])
    notes = (note.message for note in tables.notes(model, diagnostics))
    # Both classes keep MathJax from reading a name with dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p>{_each('b', [glossary.title(model)])} {_each('code', [model.formula])}</p>"
        f"{_each('p', [' · '.join(facts)])}<ul>{_each('li', notes)}</ul>"
        f"{''.join(map(_table, tables.estimates(model, diagnostics)))}</div>"
    )


def _table(table: tables.Table) -> str:
    rows = "".join(f"<tr>{_each('td', row, _CELL)}</tr>" for row in table.rows[:_MOST_ROWS])
    notes = list(table.notes)
    if len(table.rows) > _MOST_ROWS:
        notes.insert(0, f"These are {_MOST_ROWS} of {len(table.rows):,} rows. summary() has all.")
    head = f"<thead><tr>{_each('th', table.header, _CELL)}</tr></thead>"
    return f"<table>{_each('caption', [table.title])}{head}{rows}</table>{_each('p', notes)}"


def _each(tag: str, texts: Iterable[str], attributes: str = "") -> str:
    return "".join(f"<{tag}{attributes}>{escape(printable(text))}</{tag}>" for text in texts)
