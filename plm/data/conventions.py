"""What the caller has said about cells: which are missing, and what case and bare times mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from plm.columns import FLAG, MISSING, Column, Text, emptied, meaning
from plm.errors import SpecError
from plm.spec.options import CellOptions


@dataclass(frozen=True)
class Conventions:
    """A model keeps these, and reads every later table by them. `None` means "not said"."""

    missing: tuple[str, ...] | None = None
    label_case: Literal["ignore", "keep"] | None = None
    timezone: str | None = None

    @classmethod
    def of(cls, options: CellOptions) -> "Conventions":
        if options.missing is None and not options.label_case and not options.timezone:
            return UNSAID
        missing = None if options.missing is None else tuple(options.missing_cells)
        return cls(missing, options.label_case, options.timezone)

    def then(self, later: "Conventions") -> "Conventions":
        """The later word counts, except that both lists of missing values do."""
        missing = self.missing if later.missing is None else (*(self.missing or ()), *later.missing)
        return Conventions(
            missing and tuple(dict.fromkeys(missing)),
            later.label_case or self.label_case,
            later.timezone or self.timezone,
        )

    @cached_property
    def missing_texts(self) -> frozenset[str]:
        return frozenset(("", *(self.missing or ())))

    @cached_property
    def own_missing(self) -> tuple[str, ...]:
        """`missing`, unless it only spells out the default."""
        return () if self.missing_texts == MISSING else self.missing or ()

    @cached_property
    def _missing_values(self) -> set[tuple[str, float]]:
        found = (meaning(text.replace(",", ".")) for text in self.missing or ())
        return {each for each in found if each[0] in ("number", "date")}

    @cached_property
    def missing_numbers(self) -> frozenset[float]:
        return frozenset(value for kind, value in self._missing_values if kind == "number")

    def apply(self, column: Column) -> Column:
        """The column with nothing where a cell is listed in `missing`."""
        if self.missing is None:
            return column
        if isinstance(column, Text):
            labels = ["" if self._is_missing(label) else label for label in column.labels]
            return replace(column, labels=labels, missing=self.missing_texts)
        listed = np.zeros(len(column), dtype=bool)
        for kind, value in self._missing_values:
            if kind == "number" and column.dtype.kind in "fiu":
                listed |= column == value
            elif kind == "date" and column.dtype.kind == "M":
                listed |= column == np.datetime64(round(value * 86_400), "s")
        return emptied(column, listed) if listed.any() else column

    def _is_missing(self, label: str) -> bool:
        if (label := label.strip()) in self.missing_texts:
            return True
        value, space, note = label.rpartition(" ")
        if space and FLAG.fullmatch(note):
            label = value
        return label in self.missing_texts or (
            bool(self._missing_values) and meaning(label) in self._missing_values
        )


UNSAID = Conventions()


class Columns(dict[str, Any]):
    """A table that brings conventions of its own, and rows that are not data."""

    conventions = UNSAID
    left_out: Mapping[int, str] = MappingProxyType({})
    """Rows that count as empty, and why. They stay in place, so the others keep their numbers."""


def conventions_of(table: Any, options: Sequence[CellOptions]) -> Conventions:
    """Those that a table brings, and then those of the models that are fitted to it."""
    if len({(Conventions.of(each), each.skip_rows) for each in options}) > 1:
        raise SpecError(
            "conflicting_options",
            "Models that are compared share their rows, and so their `missing`, `skip_rows`, "
            "`label_case` and `timezone`.",
        )
    # A data frame gives any of its columns as an attribute.
    own = getattr(table, "conventions", None)
    return (own if isinstance(own, Conventions) else UNSAID).then(Conventions.of(options[0]))


def left_out_of(table: Any) -> Mapping[int, str]:
    rows = getattr(table, "left_out", None)
    return rows if isinstance(rows, dict) else {}


def names_of(table: Any) -> list[str]:
    """A polars frame has no `keys`, and the `columns` of an Arrow table are not its names."""
    if hasattr(table, "keys"):
        return list(table.keys())
    return list(table.column_names if hasattr(table, "column_names") else table.columns)


def has_column(table: Any, name: str) -> bool:
    return name in (
        table if isinstance(table, dict) or hasattr(table, "__contains__") else names_of(table)
    )
