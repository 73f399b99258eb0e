"""What each column is, learnt from the training rows and replayed on any later table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from plm import limits
from plm.arrays import Array, Floats, Ints
from plm.columns import (
    MISSING,
    Column,
    Kind,
    Need,
    Text,
    as_quantity,
    as_text,
    canonical,
    cell_text,
    count_kinds,
    meaning,
)
from plm.errors import DataError, LimitError, quoted
from plm.spec.terms import Variable

ABSENT, UNSEEN = -1, -2
"""Codes of a missing cell, and of a label that is not among the levels."""
LARGEST = 1e60
"""Beyond this, products of columns overflow."""

Positions = Sequence[int] | Array


@dataclass(frozen=True)
class Schema:
    """`kinds` is keyed by column, and `levels` by the key of each categorical variable."""

    kinds: dict[str, Kind]
    levels: dict[str, tuple[str, ...]]

    def is_category(self, variable: Variable) -> bool:
        return variable.key in self.levels

    def kind_of(self, variable: Variable) -> Kind:
        return self.kinds[variable.name] if variable.is_plain else "number"

    def needs(self, variables: Sequence[Variable]) -> dict[str, Need]:
        labelled = {variable.name for variable in variables if self.is_category(variable)}
        names = (name for variable in variables for name in variable.columns)
        return {name: "category" if name in labelled else self.kinds[name] for name in names}

    def read(
        self, variable: Variable, columns: Mapping[str, Column], positions: Positions
    ) -> Array:
        """A variable's values: floats with NaN where missing, or codes into its levels."""
        if variable.key in self.levels:
            return self._codes(variable.key, as_text(columns[variable.name]))
        leaves = {
            name: as_quantity(name, columns[name], self.kinds[name], positions)
            for name in variable.columns
        }
        values: Floats = variable.expression.evaluate(leaves)
        if not values.dot(values) < LARGEST**2:
            _check_finite(variable, values, leaves, columns, positions)
        return values

    def _codes(self, key: str, text: Text) -> Ints:
        known = self.codes_by_label[key]
        codes = [known.get(label) for label in text.labels]
        for index, code in enumerate(codes):
            if code is None:
                codes[index] = self._code_of(key, canonical(text.labels[index]))
        return np.array([*codes, ABSENT], dtype=np.intp)[text.codes]

    def _code_of(self, key: str, label: str) -> int:
        if label in MISSING:
            return ABSENT
        exact = self.codes_by_label[key].get(label)
        return self._codes_by_value[key].get(_value_of(label), UNSEEN) if exact is None else exact

    @cached_property
    def codes_by_label(self) -> dict[str, dict[str, int]]:
        return {
            key: {label: code for code, label in enumerate(levels)}
            for key, levels in self.levels.items()
        }

    @cached_property
    def _codes_by_value(self) -> dict[str, dict[object, int]]:
        """Lets the number 1 find the level `01`, where no other level has that value."""
        found: dict[str, dict[object, int]] = {key: {} for key in self.levels}
        for key, levels in self.levels.items():
            for code, value in enumerate(map(_value_of, levels)):
                found[key][value] = UNSEEN if value in found[key] else code
        return found


def _value_of(label: str) -> object:
    kind, value = meaning(label)
    # Past 2⁵³ different identifiers share a float.
    return label if kind in ("word", "flag") or abs(value) > 2**53 else value


def _check_finite(
    variable: Variable,
    values: Floats,
    leaves: Mapping[str, Floats],
    columns: Mapping[str, Column],
    positions: Positions,
) -> None:
    wrong = ~(np.abs(values) < LARGEST)
    for leaf in leaves.values():
        wrong &= ~np.isnan(leaf)
    if wrong.any():
        row = int(wrong.argmax())
        cells = ", ".join(quoted(cell_text(columns[name], row)) for name in leaves)
        problem = (
            f"{cells} is" if variable.is_plain else f"with {cells}, {quoted(variable.name)} is"
        )
        raise DataError(
            "not_finite",
            f"Column {', '.join(map(quoted, leaves))}, row {positions[row]}: {problem} not a "
            f"finite number below {LARGEST:g}. Correct the cell, or leave it empty to drop the "
            "row.",
        )


@dataclass(frozen=True)
class Survey:
    """What one column holds. Surveys of a table's parts add up."""

    kinds: Counter[str]
    labels: frozenset[str]
    most: int

    def __add__(self, other: "Survey") -> "Survey":
        # Past the limit it is enough to know that there are too many.
        labels = self.labels if len(self.labels) > self.most else self.labels | other.labels
        return Survey(self.kinds + other.kinds, labels, self.most)

    @property
    def kind(self) -> Kind:
        numbers = self.kinds["number"] + self.kinds["code"]
        counts: dict[Kind, int] = {
            "number": numbers,
            "date": self.kinds["date"],
            "time": self.kinds["time"],
        }
        return max(counts, key=counts.__getitem__)

    @property
    def is_category(self) -> bool:
        """Mostly words, or codes such as `01`. A few words among numbers are mistakes instead."""
        words = self.kinds["word"] + self.kinds["flag"]
        others = sum(self.kinds[kind] for kind in ("number", "code", "date", "time"))
        codes = self.kinds["code"] and all("." not in label for label in self.labels)
        return bool(self.kinds["declared"] or codes or words > others)


def survey(
    columns: Mapping[str, Column], variables: Iterable[Variable], ids: Iterable[Variable]
) -> dict[str, Survey]:
    """`ids` name clusters or groups, which may be as many as the rows."""
    unbounded = {variable.name for variable in ids}
    labelled = {variable.name for variable in variables if variable.need == "category"}
    surveys = {}
    for name, column in columns.items():
        most = limits.SUMMARY_CELLS if name in unbounded else limits.LEVELS
        labels: set[str] = set()
        kinds = count_kinds(column)
        if name in labelled or isinstance(column, Text):
            text = as_text(column)
            for label, count in zip(text.labels, text.counts, strict=True):
                if count and (level := canonical(label)) not in MISSING:
                    labels.add(level)
                    if len(labels) > most:
                        break
        surveys[name] = Survey(kinds, frozenset(labels), most)
    return surveys


def learn(
    surveys: Mapping[str, Survey], variables: Iterable[Variable], ids: Sequence[Variable]
) -> Schema:
    kinds: dict[str, Kind] = {}
    levels = {}
    for variable in variables:
        found = surveys[variable.columns[0]]
        if variable.need == "category" or (variable.need == "any" and found.is_category):
            if variable not in ids and len(found.labels) > limits.LEVELS:
                raise LimitError(
                    "too_many_levels",
                    f"Column {quoted(variable.name)} has more than {limits.LEVELS:,} different "
                    "values, too many for a category. If it is an id, leave it out of the terms, "
                    "or name it as `cluster`.",
                )
            levels[variable.key] = _in_order(found.labels)
        else:
            numeric = variable.need == "number" and variable.is_plain
            for name in variable.columns:
                kinds[name] = "number" if numeric else kinds.get(name) or surveys[name].kind
    return Schema(kinds, levels)


def _in_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Numbers in numeric order, anything else in the order of its characters."""
    ordered = sorted(labels)
    try:
        by_value: Any = sorted(ordered, key=float)
    except ValueError:
        return tuple(ordered)
    return tuple(by_value)
