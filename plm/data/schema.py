"""What each column is, and how any table is read as the training rows were."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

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
    in_units,
    meaning,
)
from plm.data import calendar, doubts
from plm.data.conventions import UNSAID, Conventions
from plm.data.zones import on_one_scale
from plm.errors import DataError, quoted, suggestion
from plm.spec.expressions import LabelTest, Name, Reading, Values
from plm.spec.terms import Variable

ABSENT, UNSEEN = -1, -2
"""Codes of a missing cell, and of a label that is not among the levels."""
LARGEST = 1e60
"""Beyond this, products of columns overflow."""

TRUTH = ("false", "true")

Positions = Sequence[int] | Array


@dataclass(frozen=True)
class Schema:
    """`kinds` is keyed by column, and `levels` by the key of each categorical variable."""

    kinds: dict[str, Kind]
    levels: dict[str, tuple[str, ...]]
    conventions: Conventions = field(default_factory=Conventions)
    zones: dict[str, str] = field(default_factory=dict)
    """For each column of dates that is counted in UTC, the zone of its bare times."""
    counts_successes: bool = False
    """The response is to be divided by `trials`."""
    constants: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """What each `scale()` and `poly()` found in the training rows."""
    open_ended: tuple[str, ...] = ()
    """The keys of categories whose unseen labels get one more code, after those of the levels."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The least and most that training took as real, in columns where codes are looked for."""

    def for_table(self, table: object) -> "Schema":
        """With any conventions that the table brings."""
        if (own := getattr(table, "conventions", UNSAID)) is UNSAID or not isinstance(
            own, Conventions
        ):
            return self
        conventions = self.conventions.then(own)
        return self if conventions == self.conventions else replace(self, conventions=conventions)

    def is_category(self, variable: Variable) -> bool:
        return variable.key in self.levels

    def kind_of(self, variable: Variable) -> Kind:
        return self.kinds[variable.name] if variable.is_plain else "number"

    def needs(self, variables: Sequence[Variable]) -> dict[str, Need]:
        labelled = {v.name for v in with_tested(variables) if v.is_plain and self.is_category(v)}
        names = (name for variable in variables for name in variable.columns)
        return {name: "category" if name in labelled else self.kinds[name] for name in names}

    def read(
        self, variable: Variable, columns: Mapping[str, Column], positions: Positions
    ) -> Array:
        """A variable's values: floats with NaN where missing, or codes into its levels."""
        if variable.key in self.levels and variable.is_plain:
            return self._codes(
                variable.key, as_text(self.conventions.apply(columns[variable.name]))
            )
        values = self.numbers(variable, columns, positions)
        return self.coded(variable, values) if variable.key in self.levels else values

    def numbers(
        self, variable: Variable, columns: Mapping[str, Column], positions: Positions
    ) -> Floats:
        leaves = self.leaves(variable, columns, positions)
        values: Floats = variable.expression.evaluate(leaves, self.constants)
        if not values.dot(values) < LARGEST**2:
            _check_finite(variable, values, leaves, columns, positions)
        return values

    def coded(self, variable: Variable, values: Floats) -> Ints:
        """A computed category's codes."""
        if variable.expression.is_logical:
            return self._codes(variable.key, Text(np.nan_to_num(values, nan=-1).astype(int), TRUTH))
        return self._codes(variable.key, as_text(values + 0.0))  # The sum turns −0 into 0.

    def leaves(
        self, variable: Variable, columns: Mapping[str, Column], positions: Positions
    ) -> Values:
        """What a variable's expression is evaluated on."""
        found: dict[Any, Floats] = {}
        for leaf in variable.leaves:
            if isinstance(leaf, Name):
                found[leaf.name] = self.quantity(leaf.name, columns[leaf.name], positions)
            elif isinstance(leaf, LabelTest):
                found[leaf] = self._tested(leaf, columns[leaf.name])
            else:
                found[leaf] = self._timed(leaf, columns[leaf.name], positions)
        return found

    def _tested(self, test: LabelTest, column: Column) -> Floats:
        """A label that no training row had is simply another label."""
        codes = self._codes(_key_of(test), as_text(self.conventions.apply(column)))
        is_among = np.isin(codes, [code for code in self._wanted(test) if code >= 0])
        return np.where(codes == ABSENT, np.nan, is_among != (test.operator == "!="))

    def _wanted(self, test: LabelTest) -> list[int]:
        return [self._code_of(_key_of(test), label) for label in test.labels]

    def _timed(self, leaf: Reading, column: Column, positions: Positions) -> Floats:
        name, kind = leaf.name, self.kinds[leaf.name]
        values = self.quantity(name, column, positions)
        if name in self.zones:
            zone = self.zones[name] or self.conventions.timezone
            values = calendar.on_clocks(
                name, self.conventions.apply(column), values, zone, positions
            )
        return calendar.read(leaf, values, kind)

    def check_readings(self, variables: Iterable[Variable]) -> None:
        """Whether each column is of the kind that its expressions take it for."""
        for leaf in dict.fromkeys(leaf for variable in variables for leaf in variable.leaves):
            if isinstance(leaf, LabelTest):
                for label, code in zip(leaf.labels, self._wanted(leaf), strict=True):
                    if code < 0:
                        raise DataError(
                            "unknown_level",
                            f"Column {quoted(leaf.name)} has no level {quoted(label)} to compare "
                            f"with. {suggestion(label, self.levels[_key_of(leaf)])}",
                        )
            elif isinstance(leaf, Reading):
                calendar.check_kind(leaf, self.kinds[leaf.name])

    def quantity(self, name: str, column: Column, positions: Positions) -> Floats:
        column, kind = self.conventions.apply(column), self.kinds[name]
        values = as_quantity(name, column, kind, positions)
        if kind != "date":
            return values
        home, timezone = self.zones.get(name), self.conventions.timezone
        return on_one_scale(name, column, values, home, timezone, positions)

    def check_codes(self, columns: Mapping[str, Column]) -> None:
        """Refuse a later table's values that may be codes for missing."""
        for name, column in columns.items() if self.conventions.missing is None else ():
            if ends := self.ranges.get(name):
                doubts.check_later_codes(name, column, ends, self.kinds[name] == "date")

    def in_units(self, variable: Variable, values: Floats) -> list[Any]:
        """Values as the caller knows them. Where a bare time is not UTC, a time says that it is."""
        zone = self.zones.get(variable.name, "UTC")
        return in_units(values, self.kind_of(variable), zone != "UTC")

    def read_points(self, variable: Variable, at: Column) -> Floats:
        """The reverse of `in_units`."""
        values, zone = (
            as_quantity("at", at, self.kind_of(variable), range(len(at))),
            self.conventions.timezone,
        )
        if self.kind_of(variable) != "date":
            return values
        return on_one_scale("at", at, values, self.zones.get(variable.name), zone, range(len(at)))

    def hint(self, variable: Variable, unseen: str) -> str:
        """Advice on a label that differs from a level only in case."""
        is_near = canonical(unseen).casefold() in self._folded[variable.key]
        return " Set `label_case=ignore` if case does not count." * is_near

    @cached_property
    def _folded(self) -> dict[str, set[str]]:
        return {key: set(map(str.casefold, levels)) for key, levels in self.levels.items()}

    def _codes(self, key: str, text: Text) -> Ints:
        known = self.codes_by_label[key]
        codes = [known.get(label) for label in text.labels]
        for index, code in enumerate(codes):
            if code is None:
                codes[index] = self._code_of(key, canonical(text.labels[index]))
        table = np.array([*codes, ABSENT], dtype=np.intp)
        if key in self.open_ended:
            table[table == UNSEEN] = len(self.levels[key])
        return table[text.codes]

    def _code_of(self, key: str, label: str) -> int:
        if (exact := self.codes_by_label[key].get(label)) is not None:
            return exact
        if not label or (self.conventions.missing is None and label in MISSING):
            return ABSENT
        near = self._codes_by_value[key]
        return next((near[value] for value in self._values_of(label) if value in near), UNSEEN)

    def _values_of(self, label: str) -> list[object]:
        """What a label shares with other spellings of its level."""
        kind, value = meaning(label)
        if kind not in ("number", "code", "date", "time"):
            return [label.casefold() if self.conventions.label_case == "ignore" else label]
        with np.errstate(over="ignore"):
            single = np.float32(value)
        return [value, float(str(single))] if float(single) == value and value % 1 else [value]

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
            for code, label in enumerate(levels):
                # Past 2⁵³ different identifiers share a float.
                is_long_id = label.lstrip("-").isdigit() and len(label) > 15
                for value in () if is_long_id else set(self._values_of(label)):
                    found[key][value] = UNSEEN if value in found[key] else code
        return found


def _key_of(test: LabelTest) -> str:
    return Variable(test).tested[0].key


def with_tested(variables: Iterable[Variable]) -> list[Variable]:
    """The variables, and the categories whose labels they compare."""
    return [each for variable in variables for each in (variable, *variable.tested)]


def _check_finite(
    variable: Variable,
    values: Floats,
    leaves: Values,
    columns: Mapping[str, Column],
    positions: Positions,
) -> None:
    wrong = ~(np.abs(values) < LARGEST)
    for leaf in leaves.values():
        wrong &= ~np.isnan(leaf)
    if wrong.any():
        row = int(wrong.argmax())
        cells = ", ".join(quoted(cell_text(columns[name], row)) for name in variable.columns)
        problem = (
            f"{cells} is" if variable.is_plain else f"with {cells}, {quoted(variable.name)} is"
        )
        raise DataError(
            "not_finite",
            f"Column {', '.join(map(quoted, variable.columns))}, row {positions[row]}: {problem} "
            f"not a finite number below {LARGEST:g}. Correct the cell, or leave it empty to drop "
            "the row.",
        )
