"""Arithmetic on columns, as a tree of a few known operations. No caller's text is ever run."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Floats

NAME = r"[^\W\d][\w.]*"
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "log": np.log,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "I": np.positive,
}
_UNARY: dict[str, Callable[[Any], Any]] = {**FUNCTIONS, "": np.positive, "-": np.negative}
_BINARY = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}


def escaped(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote


def number_text(value: float) -> str:
    return repr(value).removesuffix(".0")


@dataclass(frozen=True)
class Name:
    name: str

    def __str__(self) -> str:
        return self.name if re.fullmatch(NAME, self.name) else escaped(self.name, "`")

    def columns(self) -> list[str]:
        return [self.name]

    def evaluate(self, columns: Mapping[str, Floats]) -> Any:
        return columns[self.name]


@dataclass(frozen=True)
class Number:
    value: float

    def __str__(self) -> str:
        return number_text(self.value)

    def columns(self) -> list[str]:
        return []

    def evaluate(self, columns: Mapping[str, Floats]) -> Any:
        return self.value


@dataclass(frozen=True)
class Call:
    """A function of one argument. Plain brackets are the function "", and negation is "-"."""

    function: str
    argument: "Expression"

    def __str__(self) -> str:
        return f"-{self.argument}" if self.function == "-" else f"{self.function}({self.argument})"

    def columns(self) -> list[str]:
        return self.argument.columns()

    def evaluate(self, columns: Mapping[str, Floats]) -> Any:
        return _UNARY[self.function](self.argument.evaluate(columns))


@dataclass(frozen=True)
class Chain:
    """Operators of one precedence, applied from the left."""

    first: "Expression"
    rest: tuple[tuple[str, "Expression"], ...]

    def __str__(self) -> str:
        return str(self.first) + "".join(f"{operator}{operand}" for operator, operand in self.rest)

    def columns(self) -> list[str]:
        return self.first.columns() + [name for _, item in self.rest for name in item.columns()]

    def evaluate(self, columns: Mapping[str, Floats]) -> Any:
        value = self.first.evaluate(columns)
        for operator, operand in self.rest:
            value = _BINARY[operator](value, operand.evaluate(columns))
        return value


Expression = Name | Number | Call | Chain
