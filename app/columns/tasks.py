"""Describing a table's columns, as it runs in the pool."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.intake import Payload, Submission, TableForm
from app.storage import Stores
from app.tables import ReadAs, ReadOptions
from plm.columns import Column, Text, as_text, canonical
from plm.data.conventions import Conventions
from plm.data.loading import columns_of
from plm.data.surveys import survey
from plm.errors import DataError, SpecError, quoted

COLUMNS = TableForm()

_MOST_PROBLEMS = 10
"""Each costs another reading of the table."""
_EXAMPLES = 3
_EXAMPLE_LENGTH = 40


@dataclass(frozen=True)
class ColumnFacts:
    """A column as a fit would read it. One that cannot be read has only a `problem`."""

    name: str
    kind: Literal["number", "date", "time", "category"] | None = None
    missing: int | None = None
    distinct: int | None = None
    examples: tuple[str, ...] = ()
    problem: str | None = None


@dataclass(frozen=True)
class TableFacts:
    """A table's columns, in its own order."""

    rows: int
    columns: list[ColumnFacts]
    read_as: ReadAs | None


def describe(stores: Stores, payload: Payload) -> TableFacts:
    submission = COLUMNS.parse(payload)
    names = _names(submission)
    problems: dict[str, str] = {}
    while True:
        try:
            table = submission.table({name: "any" for name in names if name not in problems})
            columns = columns_of(table, table)
            break
        except DataError as error:
            # A fit reads only the columns that it uses, so a bad one must not hide the others.
            named = (name for name in names if quoted(name) in error.message)
            bad = next((name for name in named if name not in problems), None)
            if bad is None or len(problems) >= min(_MOST_PROBLEMS, len(names) - 1):
                raise
            problems[bad] = error.message
    conventions = Conventions.of(submission.choices[ReadOptions])
    return TableFacts(
        max(map(len, columns.values()), default=0),
        [
            _facts(name, columns[name], conventions)
            if name in columns
            else ColumnFacts(name, problem=problems[name])
            for name in names
        ],
        submission.read_as,
    )


def _names(submission: Submission) -> list[str]:
    if submission.data is None:
        raise SpecError("missing_data", "Send a table in `data`.")
    return list(dict.fromkeys(submission.names()))


def _facts(name: str, column: Column, conventions: Conventions) -> ColumnFacts:
    found = survey({name: column}, (), (), conventions)[name]
    column = conventions.apply(column)
    if isinstance(column, Text):
        is_missing = np.array([kind == "missing" for kind, _ in column.meanings])[column.codes]
        values = column.codes[~is_missing]
    else:
        values = column[~np.isnan(column)]
    distinct, first = np.unique(values, return_index=True)
    shown = values[np.sort(first)[:_EXAMPLES]]
    if shown.dtype.kind == "f":
        shown = np.array([float(f"{value:.7g}") if value % 1 else value for value in shown])
    text = Text(shown, column.labels) if isinstance(column, Text) else as_text(shown)
    examples = tuple(canonical(text.labels[code][:_EXAMPLE_LENGTH]) for code in text.codes)
    kind = "category" if found.is_coded or found.is_mostly_words else found.kind
    return ColumnFacts(name, kind, len(column) - len(values), len(distinct), examples)
