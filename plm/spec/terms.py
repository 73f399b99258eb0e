"""The parts of a model: variables, the terms and smooths made of them, and the whole formula."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from plm.columns import Need
from plm.spec.declared import given
from plm.spec.expressions import (
    Expression,
    LabelTest,
    Learner,
    Name,
    Polynomial,
    Reading,
    escaped,
    number_text,
)
from plm.spec.options import ShapeOptions


@dataclass(frozen=True)
class Variable:
    """A column or an expression, and what its use allows it to be."""

    expression: Expression
    need: Need = "any"
    reference: str | None = field(default=None, compare=False)

    def __hash__(self) -> int:
        return hash(self.key)  # The usual one would walk the whole expression each time.

    @cached_property
    def key(self) -> str:
        """Names the variable's values in a frame. Two uses that read alike share a key."""
        return f"{self.need}:{self.expression}"

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.expression.columns()))

    @cached_property
    def leaves(self) -> list[Name | Reading]:
        """What it takes from the table."""
        parts = dict.fromkeys(each for each in self.expression.walk() if not each.operands)
        return [each for each in parts if isinstance(each, Name | Reading)]

    @cached_property
    def learners(self) -> list[Learner]:
        return [each for each in self.expression.walk() if isinstance(each, Learner)]

    @cached_property
    def tested(self) -> list["Variable"]:
        """The categories whose labels it compares."""
        return [column(e.name, "category") for e in self.leaves if isinstance(e, LabelTest)]

    @cached_property
    def quantities(self) -> list[str]:
        """The columns that it reads other than by comparing their labels."""
        return list(dict.fromkeys(e.name for e in self.leaves if not isinstance(e, LabelTest)))

    @property
    def width(self) -> int:
        return self.expression.degree if isinstance(self.expression, Polynomial) else 1

    @property
    def spread(self) -> list["Variable"]:
        """A polynomial's columns, or else the variable itself."""
        if not isinstance(first := self.expression, Polynomial):
            return [self]
        return [Variable(replace(first, power=k + 1), self.need) for k in range(first.degree)]

    @property
    def is_plain(self) -> bool:
        return isinstance(self.expression, Name)

    @property
    def name(self) -> str:
        """As it appears in results: a column's own name, without quotes."""
        return self.columns[0] if self.is_plain else str(self.expression)

    def __str__(self) -> str:
        if self.need != "category":
            return self.expression.written
        reference = "" if self.reference is None else ", ref=" + escaped(self.reference, '"')
        return f"C({self.expression}{reference})"


Term = tuple[Variable, ...]


def column(name: str, need: Need) -> Variable:
    return Variable(Name(name), need)


def columns_in(term: Term) -> set[str]:
    return {name for variable in term for name in variable.columns}


def term_name(term: Term) -> str:
    return ":".join(variable.name for variable in term)


@dataclass(frozen=True)
class Smooth:
    """`s(...)`: one to three variables, and the options written inside the brackets."""

    variables: tuple[Variable, ...]
    by: Variable | None
    period: float | tuple[float | None, ...] | None
    """For several variables: each one's, or `None` where it is not cyclic."""
    own: ShapeOptions
    monotone: str | None = None
    has_namesake: bool = field(default=False, compare=False)
    """Another smooth differs from it only in its period."""

    @property
    def periods(self) -> tuple[float | None, ...]:
        period = self.period
        return period if isinstance(period, tuple) else (period,) * len(self.variables)

    @property
    def margins(self) -> frozenset[tuple[Variable, float | None]]:
        """Each variable with its period."""
        return frozenset(zip(self.variables, self.periods, strict=True))

    @property
    def is_joint(self) -> bool:
        return len(self.variables) > 1

    @property
    def name(self) -> str:
        period = f", period={_literal(self.period)}" if self.has_namesake and self.period else ""
        return f"s({', '.join(variable.name for variable in self.variables)}{period})"

    def __str__(self) -> str:
        options = {"period": self.period, "monotone": self.monotone, **given(self.own)}
        arguments = [str(variable) for variable in self.variables]
        arguments += [f"by={self.by}"] if self.by else []
        arguments += [
            f"{key}={_literal(value)}" for key, value in options.items() if value is not None
        ]
        return f"s({', '.join(arguments)})"


def _literal(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return escaped(value, '"') if isinstance(value, str) else number_text(value)


@dataclass(frozen=True)
class Grouping:
    """An effect for each level of some categories taken together: a level, or a slope on `by`."""

    categories: Term
    by: Variable | None = None
    is_random: bool = False

    @property
    def variables(self) -> Term:
        return (*self.categories, self.by) if self.by else self.categories

    @property
    def name(self) -> str:
        return self._written(term_name(self.categories), self.by.name if self.by else None)

    def __str__(self) -> str:
        return self._written(":".join(str(each.expression) for each in self.categories), self.by)

    def _written(self, group: str, by: object) -> str:
        if not self.is_random:
            return group
        return f"re({group}, by={by})" if by else f"re({group})"


def _texts(terms: tuple[Term, ...]) -> list[str]:
    """The columns of a polynomial are written as one."""
    return list(dict.fromkeys(":".join(map(str, term)) for term in terms))


@dataclass(frozen=True)
class Formula:
    response: Variable
    terms: tuple[Term, ...]
    """The linear terms, with the endogenous ones last."""
    smooths: tuple[Smooth, ...]
    offsets: tuple[Variable, ...] = ()
    intercept: bool = True
    absorbed: tuple[Grouping, ...] = ()
    random: tuple[Grouping, ...] = ()
    endogenous: tuple[Term, ...] = ()
    instruments: tuple[Term, ...] = ()
    has_dot: bool = False
    """It has a `.`, and the table's columns are not yet known."""

    def __post_init__(self) -> None:
        names = Counter((smooth.variables, smooth.by) for smooth in self.smooths)
        named = (replace(s, has_namesake=names[s.variables, s.by] > 1) for s in self.smooths)
        object.__setattr__(self, "smooths", tuple(named))

    @property
    def groupings(self) -> tuple[Grouping, ...]:
        return (*self.absorbed, *self.random)

    @property
    def exogenous(self) -> tuple[Term, ...]:
        return tuple(term for term in self.terms if term not in self.endogenous)

    def __str__(self) -> str:
        parts = [*_texts(self.exogenous), *map(str, (*self.smooths, *self.random))]
        parts += [f"offset({offset})" for offset in self.offsets]
        text = f"{self.response} ~ {' + '.join(parts) or '1'}{'' if self.intercept else ' - 1'}"
        if self.absorbed:
            text += f" | {' + '.join(map(str, self.absorbed))}"
        if self.endogenous:
            sides = (self.endogenous, self.instruments)
            text += " | " + " ~ ".join(" + ".join(_texts(side)) for side in sides)
        return text
