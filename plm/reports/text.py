"""A model's summary, for a terminal."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from plm.reports import glossary, tables
from plm.reports.formatting import printable
from plm.results import Diagnostics, ModelDocument

_WIDTH = 80


def summary_text(model: ModelDocument, diagnostics: Diagnostics | None) -> str:
    figures = tables.metrics(model, diagnostics)
    notes = [note.message for note in tables.notes(model, diagnostics)]
    blocks = [
        [glossary.title(model), _wrapped(model.formula)],
        _facts(tables.facts(model)),
        *map(table_lines, tables.estimates(model, diagnostics)),
        ["Fit", *_ruled(aligned(list(figures.items()), 1))],
        *map(table_lines, tables.checks(diagnostics)),
        [
            "Findings",
            *(
                [_wrapped(note, "- ") for note in notes]
                or ["None." if diagnostics else tables.UNCHECKED]
            ),
        ],
    ]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def table_lines(table: tables.Table) -> list[str]:
    header, *rows = aligned([table.header, *table.rows], table.text_columns)
    return [table.title, header, *_ruled(rows, header), *map(_wrapped, table.notes)]


def _facts(facts: dict[str, str]) -> list[str]:
    width = max(map(len, facts)) + 3
    return [_wrapped(fact, f"{name}:".ljust(width)) for name, fact in facts.items()]


def _ruled(lines: list[str], header: str = "") -> list[str]:
    return ["-" * max(map(cell_len, [header, *lines])), *lines]


def aligned(rows: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    """Words to the left and figures to the right. A Chinese character takes two cells."""
    columns = []
    for index, column in enumerate(zip(*rows, strict=True)):
        cells = list(map(printable, column))
        width = max(map(cell_len, cells))
        pad = str.ljust if index < text_columns else str.rjust
        columns.append([pad(cell, width + len(cell) - cell_len(cell)) for cell in cells])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def _wrapped(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
