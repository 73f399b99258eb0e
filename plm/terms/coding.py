"""Which linear columns get a coefficient, and what each is called."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from plm import limits
from plm.arrays import Bools, Ints
from plm.data.rows import Rows
from plm.data.schema import Schema
from plm.errors import DataError, FitError, LimitError, quoted, suggestion
from plm.spec.spec import Spec
from plm.spec.terms import Term, Variable, term_name
from plm.terms.extents import Extent, extent, extent_by_cell, level_counts
from plm.terms.linear import Factor, Linear, Values

INTERCEPT = "(Intercept)"
_FAR = 0.5
"""A number is far out of range when it is past an end by this share of the range."""


@dataclass(frozen=True)
class Seen:
    """An absorbed factor, with a 1 for each level that has an effect."""

    factor: Factor
    flags: Ints

    def on(self, values: Values) -> Bools:
        return np.asarray(self.flags[self.factor.cells(values)] > 0)


@dataclass(frozen=True)
class Coding:
    kept: Ints
    """The linear columns with a coefficient, in the formula's order."""
    names: tuple[str, ...]
    terms: tuple[str, ...]
    """The name of the term that each of the linear blocks' products, then factors, comes from."""
    seen: Ints
    """For each linear column, 1 if some training row falls in it."""
    spans_constant: bool
    references: dict[str, str]
    """For each category with contrasts, the level that the others are measured against."""
    ranges: dict[str, tuple[float, float]]
    """For each number that enters linearly, the values past which a row is far out of range."""
    absorbed: tuple[Seen, ...] = ()

    def owners(self, linear: Linear) -> list[str]:
        """The name of the term of each column in `kept`."""
        sizes = [1] * linear.numeric.stop + [factor.size for factor in linear.factors]
        terms = (INTERCEPT, *self.terms)
        return [terms[at] for at in np.cumsum(sizes).searchsorted(self.kept, "right")]

    def unseen(self, linear: Linear, values: Values) -> Bools | None:
        """The rows that fall where no training row did, or `None` if that cannot happen."""
        if self._is_complete:
            return None
        starts = accumulate((factor.size for factor in linear.factors), initial=linear.numeric.stop)
        seen = [
            self.seen[start + factor.cells(values)]
            for factor, start in zip(linear.factors, starts, strict=False)
        ]
        return np.asarray(~np.all([*seen, *(each.on(values) for each in self.absorbed)], axis=0))

    @cached_property
    def _is_complete(self) -> bool:
        return bool(self.seen.all()) and all(each.flags.all() for each in self.absorbed)

    @property
    def has_intercept(self) -> bool:
        return len(self.kept) > 0 and self.kept[0] == 0


def linear_terms(spec: Spec, schema: Schema) -> list[Term]:
    """The formula's terms. Curves by a category each average zero, so its levels come in too."""
    terms = list(spec.formula.terms)
    for smooth in spec.formula.smooths:
        if smooth.by and schema.is_category(smooth.by) and not has_term(terms, smooth.by):
            terms.append((smooth.by,))
    return terms


def has_term(terms: list[Term], variable: Variable) -> bool:
    return any(len(term) == 1 and term[0].expression == variable.expression for term in terms)


def split_terms(
    terms: list[Term], schema: Schema
) -> tuple[tuple[tuple[str, ...], ...], tuple[Factor, ...]]:
    """Terms of numbers alone become products; the others become factors."""
    products, factors = [], []
    for term in terms:
        numbers = tuple(variable.key for variable in term if not schema.is_category(variable))
        categories = tuple(variable.key for variable in term if schema.is_category(variable))
        if categories:
            factors.append(
                Factor(categories, tuple(len(schema.levels[key]) for key in categories), numbers)
            )
        else:
            products.append(numbers)
    if (count := len(products) + sum(factor.size for factor in factors)) > limits.PARAMETERS:
        raise LimitError(
            "too_many_parameters",
            f"The terms make {count:,} columns; the limit is {limits.PARAMETERS:,}. "
            "Drop an interaction, or a category with many levels.",
        )
    return tuple(products), tuple(factors)


def reference_level(variable: Variable, schema: Schema, rows: Rows) -> int:
    """The level that `ref` names, or else the first one that has rows."""
    levels = schema.levels[variable.key]
    counts = level_counts(rows, variable.key, len(levels))
    present = [level for level, count in zip(levels, counts, strict=True) if count]
    if len(present) > max(20, 0.9 * counts.sum()):
        raise DataError(
            "id_column",
            f"Column {quoted(variable.name)} has {len(present):,} different values in "
            f"{counts.sum():,} rows, so it looks like an id, not a category. Leave it out.",
        )
    if not rows.is_fold and len(present) == 1:
        raise _constant(variable.name, quoted(present[0]))
    if not rows.is_fold and variable.reference not in (None, *present):
        raise DataError(
            "unknown_level",
            f"Column {quoted(variable.name)} has no level {quoted(variable.reference)} to use as "
            f"`ref`. {suggestion(str(variable.reference), present)}",
        )
    return levels.index(variable.reference if variable.reference in present else present[0])


def _constant(name: str, value: str) -> FitError:
    return FitError(
        "collinear",
        f"Column {quoted(name)} is always {value}, so it cannot be told apart from the intercept. "
        "Leave it out.",
    )


def code(
    terms: list[Term], linear: Linear, numbers: Extent, spec: Spec, schema: Schema, rows: Rows
) -> Coding:
    """Treatment contrasts by R's rule: drop a reference level if the term without it is present."""
    kept, names = ([0], [INTERCEPT]) if spec.has_intercept else ([], [])
    present = {frozenset(term) for term in terms}
    if spec.has_intercept or spec.curve_holds_level:
        present.add(frozenset())
    seen = np.ones(linear.size, dtype=np.intp)
    numeric: list[str] = []
    categorical: list[str] = []
    references: dict[str, str] = {}
    start = linear.numeric.stop
    crossed: list[frozenset[Variable]] = []
    for term in terms:
        if not any(map(schema.is_category, term)):
            index = len(numeric)
            numeric.append(term_name(term))
            if numbers.low[index] == numbers.high[index] and (
                frozenset() in present or not numbers.low[index]
            ):
                if not rows.is_fold:
                    raise _constant(term_name(term), f"{numbers.low[index]:g}")
                continue  # Constant only within a training fold, as a rare indicator can be.
            kept.append(1 + index)
            names.append(term_name(term))
            continue
        factor = linear.factors[len(categorical)]
        categorical.append(term_name(term))
        used = extent_by_cell(rows, factor).total > 0
        seen[start : start + factor.size] = used
        wanted = np.ones(factor.sizes, dtype=bool)
        for axis, variable in enumerate(filter(schema.is_category, term)):
            reference = reference_level(variable, schema, rows)
            rest = frozenset(term) - {variable}
            if rest in present or any(_spans(other, rest, schema) for other in crossed):
                np.moveaxis(wanted, axis, 0)[reference] = False
                references[variable.name] = schema.levels[variable.key][reference]
        cells = np.flatnonzero(used & wanted.ravel())
        if len(cells) == used.sum():
            # Without contrasts the cells add up to 1, or to the term's numbers. Only one term may.
            total = frozenset(variable for variable in term if not schema.is_category(variable))
            spanned = total in present or any(_spans(other, total, schema) for other in crossed)
            cells = cells[int(spanned) :]
            present.add(total)
        crossed.append(frozenset(term))
        kept += (start + cells).tolist()
        names += _cell_names(term, factor, cells, schema)
        start += factor.size
    spans_constant = frozenset() in present and not spec.curve_holds_level
    ranges = _ranges(linear, numbers, spec, schema, rows)
    columns, labels = np.array(kept, dtype=np.intp), (*numeric, *categorical)
    return Coding(columns, tuple(names), labels, seen, spans_constant, references, ranges)


def _ranges(
    linear: Linear, numbers: Extent, spec: Spec, schema: Schema, rows: Rows
) -> dict[str, tuple[float, float]]:
    used = [variable for term in spec.formula.terms for variable in term]
    used += [smooth.by for smooth in spec.formula.smooths if smooth.by]
    wanted = dict.fromkeys((v.key,) for v in used if not schema.is_category(v))
    ends = dict(zip(linear.products, zip(numbers.low, numbers.high, strict=True), strict=False))
    if others := tuple(keys for keys in wanted if keys not in ends):
        found = extent(rows, others)[1]
        ends |= zip(others, zip(found.low, found.high, strict=True), strict=True)
    return {
        keys[0]: (float(low - _FAR * (high - low)), float(high + _FAR * (high - low)))
        for keys, (low, high) in ends.items()
        if keys in wanted
    }


def _spans(term: frozenset[Variable], part: frozenset[Variable], schema: Schema) -> bool:
    """Whether summing a term's columns over some of its categories gives those of `part`."""
    return part <= term and all(map(schema.is_category, term - part))


def _cell_names(term: Term, factor: Factor, cells: Ints, schema: Schema) -> list[str]:
    codes = dict(zip(factor.categories, np.unravel_index(cells, factor.sizes), strict=True))
    return [
        ":".join(
            f"{v.name}[{schema.levels[v.key][codes[v.key][i]]}]" if v.key in codes else v.name
            for v in term
        )
        for i in range(len(cells))
    ]
