"""Arithmetic on columns, as a tree of a few known operations. No caller's text is ever run."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

NAME = r"[^\W\d][\w.]*"
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "log": np.log,
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
    "I": np.positive,
}
DATE_PARTS = ("hour", "weekday", "month", "year")

Values = Mapping[Any, Any]
"""Each column's numbers by its name, and each `Reading`'s under the reading itself."""
Constants = Mapping[str, tuple[float, ...]]
"""What each `Learner` found in the training rows, by its `key`."""


def _truth(test: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """A test that gives 1 or 0, and NaN where either side is NaN."""
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))


TESTS = {
    "==": _truth(np.equal),
    "!=": _truth(np.not_equal),
    "<": _truth(np.less),
    "<=": _truth(np.less_equal),
    ">": _truth(np.greater),
    ">=": _truth(np.greater_equal),
    "&": _truth(np.logical_and),
    "|": _truth(np.logical_or),
}
_UNARY: dict[str, Callable[[Any], Any]] = {
    **FUNCTIONS,
    "": np.positive,
    "-": np.negative,
    "!": lambda value: TESTS["=="](value, 0.0),
}
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    **TESTS,
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
}


def escaped(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote


def number_text(value: float) -> str:
    return repr(value).removesuffix(".0")


class Expression:
    @property
    def operands(self) -> tuple["Expression", ...]:
        return ()

    @property
    def is_logical(self) -> bool:
        """Its values are 1 for true and 0 for false."""
        return False

    @property
    def written(self) -> str:
        """As it stands in a formula."""
        return str(self)

    def walk(self) -> Iterator["Expression"]:
        """All its parts, each after its own operands."""
        for operand in self.operands:
            yield from operand.walk()
        yield self

    def columns(self) -> list[str]:
        return [part.name for part in self.walk() if isinstance(part, Name | Reading)]

    def evaluate(self, values: Values, constants: Constants) -> Any:
        raise NotImplementedError


class Unary(Expression):
    argument: Expression

    @property
    def operands(self) -> tuple[Expression, ...]:
        return (self.argument,)


@dataclass(frozen=True)
class Name(Expression):
    name: str

    def __str__(self) -> str:
        return self.name if re.fullmatch(NAME, self.name) else escaped(self.name, "`")

    def evaluate(self, values: Values, constants: Constants) -> Any:
        return values[self.name]


@dataclass(frozen=True)
class Number(Expression):
    value: float

    def __str__(self) -> str:
        return number_text(self.value)

    def evaluate(self, values: Values, constants: Constants) -> Any:
        return self.value


@dataclass(frozen=True)
class Call(Unary):
    """A function of one argument. Plain brackets are the function "", and signs are "-" and "!"."""

    function: str
    argument: Expression

    def __str__(self) -> str:
        is_sign = self.function in ("-", "!")
        return f"{self.function}{self.argument}" if is_sign else f"{self.function}({self.argument})"

    @property
    def is_logical(self) -> bool:
        return self.function == "!" or (self.function in ("", "I") and self.argument.is_logical)

    def evaluate(self, values: Values, constants: Constants) -> Any:
        return _UNARY[self.function](self.argument.evaluate(values, constants))


@dataclass(frozen=True)
class Chain(Expression):
    """Operators of one precedence, applied from the left."""

    first: Expression
    rest: tuple[tuple[str, Expression], ...]

    def __str__(self) -> str:
        return str(self.first) + "".join(f"{operator}{operand}" for operator, operand in self.rest)

    @property
    def operands(self) -> tuple[Expression, ...]:
        return self.first, *(operand for _, operand in self.rest)

    @property
    def is_logical(self) -> bool:
        return self.rest[0][0] in TESTS

    def evaluate(self, values: Values, constants: Constants) -> Any:
        value = self.first.evaluate(values, constants)
        for operator, operand in self.rest:
            value = _BINARY[operator](value, operand.evaluate(values, constants))
        return value


@dataclass(frozen=True)
class Among(Unary):
    """`a %in% c(1, 2)`."""

    argument: Expression
    numbers: tuple[float, ...]
    is_logical = True

    def __str__(self) -> str:
        return f"{self.argument} %in% c({', '.join(map(number_text, self.numbers))})"

    def evaluate(self, values: Values, constants: Constants) -> Any:
        value = self.argument.evaluate(values, constants)
        return np.where(np.isnan(value), np.nan, np.isin(value, self.numbers))


@dataclass(frozen=True)
class Reading(Expression):
    """Numbers that come from a column's labels or its clock, which only the schema can read."""

    name: str

    def evaluate(self, values: Values, constants: Constants) -> Any:
        return values[self]


@dataclass(frozen=True)
class LabelTest(Reading):
    """`kind == "a"`, `kind != "a"` or `kind %in% c("a", "b")`."""

    operator: str
    labels: tuple[str, ...]
    is_logical = True

    def __str__(self) -> str:
        labels = ", ".join(escaped(label, '"') for label in self.labels)
        test = f" %in% c({labels})" if self.operator == "%in%" else self.operator + labels
        return f"{Name(self.name)}{test}"


@dataclass(frozen=True)
class TimeTest(Reading):
    """`t >= "2024-03-01"`, or the same with a time of day."""

    operator: str
    moment: str
    is_logical = True

    def __str__(self) -> str:
        return f"{Name(self.name)}{self.operator}" + escaped(self.moment, '"')


@dataclass(frozen=True)
class DatePart(Reading):
    part: str

    def __str__(self) -> str:
        return f"{self.part}({Name(self.name)})"


@dataclass(frozen=True)
class Learner(Unary):
    """A function whose constants come from the values of its argument in the training rows."""

    argument: Expression

    @property
    def key(self) -> str:
        return self.written

    @property
    def order(self) -> int:
        """The highest degree of the orthogonal polynomials that it needs."""
        return 1

    def constants(self, n: float, centers: list[float], spreads: list[float]) -> tuple[float, ...]:
        """From the recurrence of the polynomials that are orthonormal on the n training values."""
        raise NotImplementedError

    def accepts(self, constants: tuple[float, ...]) -> bool:
        """Whether stored constants could be its own: centres, and then positive numbers."""
        count = len(self.constants(2, [0.0] * self.order, [1.0] * self.order))
        return len(constants) == count and min(constants[self.order :]) > 0


@dataclass(frozen=True)
class Scale(Learner):
    """(x − c) / s, for c the mean and s² = Σ(x − c)² / (n − 1)."""

    centers: bool = True
    divides: bool = True

    def __str__(self) -> str:
        options = ", center=FALSE" * (not self.centers) + ", scale=FALSE" * (not self.divides)
        return f"scale({self.argument}{options})"

    def constants(self, n: float, centers: list[float], spreads: list[float]) -> tuple[float, ...]:
        center = centers[0] if self.centers else 0.0
        spread = float(np.hypot(spreads[0], centers[0] - center) * np.sqrt(n / (n - 1)))
        return center, spread if self.divides else 1.0

    def evaluate(self, values: Values, constants: Constants) -> Any:
        center, spread = constants[self.key]
        return (self.argument.evaluate(values, constants) - center) / spread


@dataclass(frozen=True)
class Polynomial(Unary):
    """Column `power` of `poly(x, degree, raw=TRUE)`."""

    argument: Expression
    degree: int
    power: int = 1

    def __str__(self) -> str:
        return self.written + str(self.power) * (self.degree > 1)

    @property
    def written(self) -> str:
        return f"poly({self.argument}, {self.degree}, raw=TRUE)"

    def evaluate(self, values: Values, constants: Constants) -> Any:
        return np.power(self.argument.evaluate(values, constants), self.power)


class OrthogonalPolynomial(Polynomial, Learner):
    """Column `power` of `poly(x, degree)`, whose columns are orthonormal on the training rows.

    With p₀ = 1/√n, they follow from bₖ₊₁ pₖ₊₁ = (x − aₖ) pₖ − bₖ pₖ₋₁.
    """

    @property
    def written(self) -> str:
        return f"poly({self.argument}, {self.degree})"

    @property
    def order(self) -> int:
        return self.degree

    def constants(self, n: float, centers: list[float], spreads: list[float]) -> tuple[float, ...]:
        return (*centers, *spreads, n)

    def evaluate(self, values: Values, constants: Constants) -> Any:
        x, known = self.argument.evaluate(values, constants), constants[self.key]
        before, now, last = 0.0, known[-1] ** -0.5, 0.0
        for center, spread in zip(known[: self.power], known[self.degree :], strict=False):
            before, now, last = now, ((x - center) * now - last * before) / spread, spread
        return now
