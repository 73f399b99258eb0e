"""What each column is, learnt from the training rows and replayed on any later table."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
    in_units,
    meaning,
)
from plm.data import calendar, doubts
from plm.data.conventions import UNSAID, Conventions
from plm.data.zones import home_zone, on_one_scale, zones_in
from plm.errors import DataError, LimitError, listed, quoted, suggestion
from plm.spec.expressions import DatePart, LabelTest, Name, Reading, TimeTest, Values
from plm.spec.terms import Variable

ABSENT, UNSEEN = -1, -2
"""Codes of a missing cell, and of a label that is not among the levels."""
LARGEST = 1e60
"""Beyond this, products of columns overflow."""

_DATE_NAME = re.compile(
    r"(?i:day|datum|fecha|日期|(?:.{0,60}(?<!to)[ _.])?date)|\w{0,60}(?<!To)Date"
)
_SERIALS = (30_000, 50_000)
"""A spreadsheet's numbers for the years 1982 to 2036. Other programs count days outside these."""
_MANY_CLASSES = "`multinomial`, or to `ordinal` if they have an order"

_TRUTH = ("false", "true")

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
            return self._codes(
                variable.key, Text(np.nan_to_num(values, nan=-1).astype(int), _TRUTH)
            )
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


@dataclass(frozen=True)
class Survey:
    """What one column holds. Surveys of a table's parts add up."""

    kinds: Counter[str]
    labels: Counter[str]
    most: int
    extremes: doubts.Extremes
    zones: frozenset[str]
    order: tuple[str, ...] = ()
    """The levels that the table declares, in their order."""

    def __add__(self, other: "Survey") -> "Survey":
        # Past the limit it is enough to know that there are too many.
        labels = self.labels if len(self.labels) > self.most else self.labels + other.labels
        return Survey(
            self.kinds + other.kinds,
            labels,
            self.most,
            self.extremes + other.extremes,
            self.zones | other.zones,
            tuple(dict.fromkeys(self.order + other.order)),
        )

    @property
    def kind(self) -> Kind:
        numbers = self.kinds["number"] + self.kinds["code"] + self.kinds["annotated"]
        counts: dict[Kind, int] = {
            "number": numbers,
            "date": self.kinds["date"],
            "time": self.kinds["time"],
        }
        return max(counts, key=counts.__getitem__)

    @property
    def is_coded(self) -> bool:
        """Declared a category, or made of codes such as `01`."""
        codes = self.kinds["code"] and all(
            "." not in label for label in self.labels.keys() - MISSING
        )
        return bool(self.kinds["declared"] or codes)

    @property
    def is_mostly_words(self) -> bool:
        """A few words among numbers are mistakes, and so are no sign of a category."""
        others = sum(self.kinds[kind] for kind in ("number", "code", "date", "time"))
        words, annotated = self.kinds["word"] + self.kinds["flag"], self.kinds["annotated"]
        # A few labels such as `5 b` and `5 c`, with no plain number among them, are names.
        if self.kinds["number"] or len(self.labels) > 12:
            return words > others + annotated
        return words + annotated > others


def survey(
    columns: Mapping[str, Column],
    variables: Iterable[Variable],
    ids: Iterable[Variable],
    conventions: Conventions,
) -> dict[str, Survey]:
    """`ids` name clusters or groups, which may be as many as the rows."""
    unbounded = {variable.name for variable in ids}
    labelled = {v.name for v in with_tested(variables) if v.need == "category"}
    surveys = {}
    for name, given in columns.items():
        column = conventions.apply(given)
        most = limits.SUMMARY_CELLS if name in unbounded else limits.LEVELS
        labels: Counter[str] = Counter()
        kinds, order = count_kinds(column), tuple[str, ...]()
        if name in labelled or isinstance(column, Text):
            text = as_text(column)
            order = tuple(map(canonical, text.levels[:most]))
            kinds.update(ranked=int(text.ranked), without_null=int(not text.has_null))
            for label, count in zip(text.labels, text.counts, strict=True):
                if count and (level := canonical(label)):
                    labels[level] += count
                    if len(labels) > most + len(MISSING):
                        break
        extremes = doubts.extremes_of(column)
        surveys[name] = Survey(
            kinds, labels, most + len(MISSING), extremes, zones_in(column), order
        )
    return surveys


def learn(
    surveys: Mapping[str, Survey],
    variables: Sequence[Variable],
    ids: Sequence[Variable],
    conventions: Conventions,
) -> Schema:
    """The first of `variables` is the response."""
    kinds: dict[str, Kind] = {}
    levels: dict[str, tuple[str, ...]] = {}
    for variable in with_tested(variables):
        found = surveys[variable.columns[0]]
        is_stated = variable.need == "category" or (variable.need == "any" and found.is_coded)
        if variable.expression.is_logical and variable.need in ("any", "category"):
            levels[variable.key] = _TRUTH
        if variable.is_plain and (is_stated or (variable.need == "any" and found.is_mostly_words)):
            labels = _labels(variable.name, found, conventions)
            if not is_stated:
                doubts.check_not_numbers(variable.name, labels)
            if variable not in ids and len(labels) > limits.LEVELS:
                raise LimitError(
                    "too_many_levels",
                    f"Column {quoted(variable.name)} has more than {limits.LEVELS:,} different "
                    "values, too many for a category. If it is an id, leave it out of the terms, "
                    "absorb it after `|`, or name it as `cluster`.",
                )
            levels[variable.key] = _in_order(labels, found.order)
            continue
        if variable == variables[0] and variable.is_plain:
            _check_response(variable.name, found)
        dated = {leaf.name for leaf in variable.leaves if isinstance(leaf, DatePart | TimeTest)}
        for name in variable.quantities:
            may_be_date = name in dated or (variable.is_plain and variable != variables[0])
            if variable.need == "number" and variable.is_plain:
                kinds[name] = "number"
            elif may_be_date and _holds_serials(name, surveys[name]):
                kinds.setdefault(name, "date")
            else:
                kinds.setdefault(name, surveys[name].kind)
            if conventions.missing is None:
                doubts.check_codes(name, surveys[name].extremes)
    homes = {name: home_zone(surveys[name].zones, conventions.timezone) for name in kinds}
    zones = {name: zone for name, zone in homes.items() if zone is not None}
    schema = Schema(kinds, levels, conventions, zones)
    schema.check_readings(variables)
    return schema


def ranges_of(
    surveys: Mapping[str, Survey], schema: Schema, names: Iterable[str]
) -> dict[str, tuple[float, float]]:
    """`Schema.ranges`, for those of the named columns that hold numbers or dates as such."""
    found = {name: surveys[name].extremes for name in names if schema.conventions.missing is None}
    return {
        name: own.ends
        for name, own in found.items()
        if schema.kinds.get(name) == ("date" if own.are_dates else "number")
        and -LARGEST < own.ends[0] <= own.ends[1] < LARGEST
    }


def _check_response(name: str, found: Survey) -> None:
    words = [label for label in found.labels if meaning(label)[0] == "word"]
    if found.kinds["word"] > found.kinds["number"] and any(map(str.isalpha, "".join(words))):
        family = "`binomial`" if len(found.labels.keys() - MISSING) == 2 else _MANY_CLASSES
        raise DataError(
            "invalid_cell",
            f"Column {quoted(name)} holds text such as {listed(words, 2)}, and this family needs "
            f"a response of numbers. To predict labels, set `family` to {family}. If the text "
            "means missing, list it in `missing`.",
        )


def _holds_serials(name: str, found: Survey) -> bool:
    """A column that is named as a date, and whose spreadsheet has lost the format of its cells."""
    low, high = found.extremes.low, found.extremes.high
    return _SERIALS[0] <= low <= high <= _SERIALS[1] and bool(_DATE_NAME.fullmatch(name))


def _labels(name: str, found: Survey, conventions: Conventions) -> list[str]:
    """A category's labels, without those that mean missing or are another's in another case."""
    labels = list(found.labels)
    has_words, has_null = found.kinds["word"] > 0, not found.kinds["without_null"]
    if conventions.missing is None and not (found.kinds["declared"] or (has_words and has_null)):
        labels = [label for label in labels if label not in MISSING]
        if has_words:
            doubts.check_na(name, labels, found.labels)
    if conventions.label_case == "ignore":
        commonest_last = sorted(labels, key=lambda label: (found.labels[label], label))
        return list({label.casefold(): label for label in commonest_last}.values())
    if conventions.label_case is None and found.kinds["word"] and not found.kinds["declared"]:
        doubts.check_case(name, labels)
    return labels


def _in_order(labels: Iterable[str], declared: Sequence[str]) -> tuple[str, ...]:
    """As declared or else numbers in numeric order, and the rest in that of their characters."""
    ordered = sorted(labels)
    with suppress(ValueError):
        ordered = sorted(ordered, key=float)
    if not declared:
        return tuple(ordered)
    ranks = {label: rank for rank, label in enumerate(declared)}
    return tuple(sorted(ordered, key=lambda label: ranks.get(label, len(ranks))))
