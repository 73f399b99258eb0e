"""What the training rows hold, and the schema that is learnt from it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from plm import limits
from plm.columns import (
    MISSING,
    Column,
    Kind,
    Text,
    as_text,
    canonical,
    count_kinds,
    meaning,
)
from plm.data import doubts
from plm.data.conventions import Conventions
from plm.data.schema import LARGEST, TRUTH, Schema, with_tested
from plm.data.zones import home_zone, zones_in
from plm.errors import DataError, LimitError, listed, quoted
from plm.spec.expressions import DatePart, TimeTest
from plm.spec.terms import Variable

_DATE_NAME = re.compile(
    r"(?i:day|datum|fecha|日期|(?:.{0,60}(?<!to)[ _.])?date)|\w{0,60}(?<!To)Date"
)
_SERIALS = (30_000, 50_000)
"""A spreadsheet's numbers for the years 1982 to 2036. Other programs count days outside these."""
_MANY_CLASSES = "`multinomial`, or to `ordinal` if they have an order"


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
            levels[variable.key] = TRUTH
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
