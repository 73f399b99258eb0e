"""What is done to a column: a small rise, or one value in place of another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from plm.arrays import Array, Floats
from plm.columns import Column, Text, canonical, label_of
from plm.data.schema import LARGEST, Positions, Schema, with_tested
from plm.errors import DataError, SpecError, quoted, suggestion
from plm.inference.fitted import Fitted
from plm.model.effects.dual import Dual
from plm.spec.expressions import Name, Reading
from plm.spec.spec import Spec
from plm.spec.terms import Variable

Columns = Mapping[str, Column]
_ZERO_TO_ONE = (-0.5, 1.5)
"""The `ranges` of a number that ran from 0 to 1 in the training rows."""


@dataclass(frozen=True)
class Change:
    column: str
    variables: tuple[Variable, ...]
    """The model's that are made from the column."""
    labels: tuple[str, str] | None = None
    """From and to. Without them it is a slope."""

    @property
    def name(self) -> str:
        ends = (f"{self.column}[{each}]" for each in reversed(self.labels or ()))
        return " - ".join(ends) or self.column

    @property
    def has_jumps(self) -> bool:
        """The column also enters through a comparison, a category or a part of a date."""
        parts = (part for each in self.variables for part in each.expression.walk())
        return any(each.need == "category" for each in self.variables) or any(
            (part.is_logical or isinstance(part, Reading)) and self.column in part.columns()
            for part in parts
        )

    def set_to(
        self, label: str, schema: Schema, columns: Columns, positions: Positions
    ) -> dict[str, Array]:
        """The variables, were every row to have this value."""
        changed = {**columns, self.column: Text(np.zeros(len(positions), np.intp), [label])}
        try:
            return {each.key: schema.read(each, changed, positions) for each in self.variables}
        except DataError as error:
            reason = error.message.partition(": ")[2].partition(". ")[0]
            problem = f"`values` cannot set {quoted(self.column)} to {quoted(label)}: {reason}."
            raise DataError(error.code, problem) from None

    def slopes(self, schema: Schema, columns: Columns, positions: Positions) -> dict[str, Floats]:
        """Of the variables that move smoothly with the column."""
        found = {}
        for variable in self.variables:
            if schema.is_category(variable) or Name(self.column) not in variable.leaves:
                continue
            leaves = schema.leaves(variable, columns, positions)
            moving = {self.column: Dual(leaves[self.column], np.ones(len(positions)))}
            result = variable.expression.evaluate({**leaves, **moving}, schema.constants)
            if not isinstance(result, Dual):
                continue
            if (steep := ~(np.abs(result.slope) < LARGEST) & np.isfinite(result.value)).any():
                raise DataError(
                    "not_finite",
                    f"Row {positions[int(steep.argmax())]}: {quoted(variable.name)} has no finite "
                    f"slope in {quoted(self.column)}. Give `values` for a contrast.",
                )
            found[variable.key] = result.slope
        if not found:
            raise SpecError(
                "missing_option",
                f"The model changes with {quoted(self.column)} only in steps, so it has no slope. "
                "Give `values=[from, to]`.",
            )
        return found


def uses_of(spec: Spec, column: str) -> tuple[Variable, ...]:
    if not (found := tuple(each for each in spec.predictors if column in each.columns)):
        known = dict.fromkeys(name for each in spec.predictors for name in each.columns)
        raise SpecError(
            "unknown_variable",
            f"`variable` must be a column that the model predicts from, not {quoted(column)}. "
            f"{suggestion(column, known)}",
        )
    for grouping in spec.formula.groupings:
        if any(column in each.columns for each in grouping.categories):
            raise SpecError(
                "conflicting_options",
                f"`variable` cannot be {quoted(column)}, whose effects are absorbed or random. "
                "`/predict` gives them with `terms=true`.",
            )
    return found


def changes_of(
    spec: Spec,
    fitted: Fitted,
    schema: Schema,
    column: str,
    values: tuple[object, ...] | None,
    seen: set[float],
) -> Iterator[Change]:
    """`seen` holds a few of the table's numbers in that column, and all if they are 0 and 1."""
    uses = uses_of(spec, column)
    plain = (each for each in with_tested(uses) if each.is_plain and each.name == column)
    category = next(filter(schema.is_category, plain), None)
    if values:
        start, end = (_checked(schema, category, column, value) for value in values)
        yield Change(column, uses, (start, end))
    elif category:
        levels = schema.levels[category.key]
        reference = fitted.coding.references.get(column, levels[0])
        yield from (Change(column, uses, (reference, to)) for to in levels if to != reference)
    else:
        is_binary = _is_binary(spec, fitted, uses, column, seen)
        yield Change(column, uses, ("0", "1") if is_binary else None)


def _is_binary(
    spec: Spec, fitted: Fitted, uses: tuple[Variable, ...], column: str, seen: set[float]
) -> bool:
    """The column is 0 or 1 in the table and, as far as the model knows, in the training rows."""
    if seen - {0, 1} or any({*smooth.variables} & {*uses} for smooth in spec.formula.smooths):
        return False
    ranges = [fitted.coding.ranges.get(each.key) for each in uses if each.is_plain]
    if not (fitted.histograms and any(ranges)):
        return seen == {0, 1}
    histogram = fitted.histograms.columns[column]
    elsewhere = histogram.counts[histogram.count(np.array([0.0, 1.0])) == 0]
    return _ZERO_TO_ONE in ranges and not elsewhere.any()


def _checked(schema: Schema, category: Variable | None, column: str, value: object) -> str:
    label = canonical(label_of(value))
    if not category:
        return label
    levels = schema.levels[category.key]
    (code,) = schema.read(category, {column: Text(np.zeros(1, np.intp), [label])}, range(1))
    if code < 0:
        raise DataError(
            "unknown_level",
            f"Column {quoted(column)} had no level {quoted(label)}. {suggestion(label, levels)}",
        )
    return levels[int(code)]
