"""What the calls, operators and literals of a formula's syntax tree mean."""

import math
from typing import Any

from plm import limits
from plm.columns import canonical, meaning
from plm.errors import SpecError, quoted, suggestion
from plm.spec.expressions import (
    DATE_PARTS,
    FUNCTIONS,
    Among,
    Call,
    Chain,
    DatePart,
    Expression,
    LabelTest,
    Name,
    Number,
    OrthogonalPolynomial,
    Polynomial,
    Scale,
    TimeTest,
)
from plm.spec.syntax import (
    Node,
    chain_of,
    children_of,
    error_at,
    function_of,
    kind_of,
    position_of,
    unquoted,
)

_SIGNS = {"group": "", "negative": "-", "not": "!"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_BOOLEANS = {"TRUE": True, "FALSE": False, "true": True, "false": False}
_SWITCHES = _BOOLEANS | {"T": True, "F": False}
_TERM_FUNCTIONS = ("poly", "C", "factor", "s", "re", "offset")


class ExpressionReader:
    def __init__(self, text: str) -> None:
        self.text = text

    def error(self, node: Node, problem: str) -> SpecError:
        return error_at(self.text, position_of(node), problem)

    def arguments(self, call: Node) -> tuple[list[Node], dict[str, Node]]:
        arguments, keywords = [], {}
        for argument in children_of(call)[1:]:
            if kind_of(argument) != "keyword":
                arguments.append(argument)
            elif (key := str(argument.children[0])) in keywords:
                raise self.error(argument, f"{quoted(key)} is given twice.")
            else:
                keywords[key] = argument.children[1]
        return arguments, keywords

    def only_argument(self, call: Node) -> Node:
        arguments, keywords = self.arguments(call)
        if keywords or len(arguments) != 1:
            raise self.error(call, f"{function_of(call)}() takes exactly one argument.")
        return arguments[0]

    def literal(self, node: Node) -> Any:
        kind = kind_of(node)
        if kind == "NUMBER":
            return (
                int(str(node)) if str(node).isdigit() and len(str(node)) < 19 else float(str(node))
            )
        if kind == "negative" and kind_of(number := children_of(node)[1]) == "NUMBER":
            return -self.literal(number)
        if kind == "list":
            return [None if item == "null" else self.literal(item) for item in children_of(node)]
        if kind in ("STRING", "NAME"):
            return unquoted(node) if kind == "STRING" else str(node)
        raise self.error(node, "A number, a quoted word or a list is expected here.")

    def switch(self, node: Node | None, default: bool) -> bool:
        if node is not None and not (kind_of(node) == "NAME" and node in _SWITCHES):
            raise self.error(node, "TRUE or FALSE is expected here.")
        return default if node is None else _SWITCHES[str(node)]

    def on_columns(self, node: Node) -> Expression:
        expression = self.expression(node)
        if not expression.columns():
            raise self.error(node, "This expression uses no column.")
        return expression

    def expression(self, node: Node) -> Expression:
        kind = kind_of(node)
        if kind in ("NAME", "QUOTED"):
            return Name(str(node) if kind == "NAME" else unquoted(node))
        if kind == "NUMBER" and math.isfinite(value := float(str(node))):
            return Number(value)
        if kind in _SIGNS:
            return Call(_SIGNS[kind], self.expression(children_of(node)[-1]))
        if kind in ("sum", "product", "power", "either", "both"):
            (_, first), *rest = ((sign, self.expression(item)) for sign, item in chain_of(node))
            return Chain(first, tuple(rest))
        if kind == "comparison":
            return self.comparison(*children_of(node))
        if (function := function_of(node)) is None:
            raise self.error(node, "A column or a finite number is expected here.")
        if function == "scale":
            return self.scale(node)
        if function in DATE_PARTS:
            return DatePart(self.column(self.only_argument(node), f"{function}() takes"), function)
        if function in _TERM_FUNCTIONS:
            raise self.error(node, f"{function}() makes a term, so it cannot stand here.")
        if function not in FUNCTIONS:
            hint = suggestion(function, [*FUNCTIONS, *DATE_PARTS, "scale", *_TERM_FUNCTIONS])
            raise self.error(
                node, f"{quoted(function)} is not a function that can stand here. {hint}"
            )
        return Call(function, self.expression(self.only_argument(node)))

    def column(self, node: Node, subject: str) -> str:
        if kind_of(node) not in ("NAME", "QUOTED"):
            raise self.error(node, f"{subject} a plain column.")
        return self.expression(node).columns()[0]

    def scale(self, node: Node) -> Scale:
        arguments, keywords = self.arguments(node)
        if len(arguments) != 1 or {*keywords} - {"center", "scale"}:
            raise self.error(
                node, "Write scale(x), with `center=FALSE` or `scale=FALSE` if need be."
            )
        switches = (self.switch(keywords.get(key), True) for key in ("center", "scale"))
        return Scale(self.on_columns(arguments[0]), *switches)

    def polynomial(self, node: Node) -> Polynomial:
        """Its first column."""
        arguments, keywords = self.arguments(node)
        degrees = arguments[1:] + ([keywords.pop("degree")] if "degree" in keywords else [])
        if not arguments or len(degrees) > 1 or {*keywords} - {"raw"}:
            raise self.error(node, "Write poly(x, 2), or poly(x, 2, raw=TRUE) for plain powers.")
        kind = Polynomial if self.switch(keywords.get("raw"), False) else OrthogonalPolynomial
        return kind(self.on_columns(arguments[0]), self.degree(degrees[0]) if degrees else 1)

    def degree(self, node: Node) -> int:
        if kind_of(node) != "NUMBER" or float(str(node)) not in range(1, limits.DEGREE + 1):
            raise self.error(node, f"A whole number from 1 to {limits.DEGREE} is expected here.")
        return int(float(str(node)))

    def comparison(self, left: Node, sign: Node, right: Node) -> Expression:
        operator = str(sign)
        if operator == "%in%":
            return self.among(left, right)
        if kind_of(left) == "STRING":
            left, operator, right = right, _MIRRORED.get(operator, operator), left
        if kind_of(right) != "STRING":
            return Chain(self.compared(left), ((operator, self.compared(right)),))
        name, label = self.column(left, "A quoted word is compared with"), unquoted(right).strip()
        kind = meaning(label)[0]
        if kind == "date" and any(mark in label[11:] for mark in "Z+-"):
            raise self.error(right, "Write the time with no zone, as the column's own clocks read.")
        if kind == "date" or (kind == "time" and operator in _MIRRORED):
            return TimeTest(name, operator, label)
        if operator in _MIRRORED:
            raise self.error(
                right,
                f'Labels have no order. `{operator}` takes a number, "2024-01-31" or "13:45".',
            )
        return LabelTest(name, operator, (canonical(label),))

    def compared(self, node: Node) -> Expression:
        if kind_of(node) == "NAME" and node in _BOOLEANS:
            return Number(float(_BOOLEANS[str(node)]))
        found = self.expression(node)
        # Or the formula's text, which has no backticks round such a name, would read as a boolean.
        return Call("", found) if str(found) in _BOOLEANS else found

    def among(self, left: Node, right: Node) -> Expression:
        items = children_of(right)[1:] if function_of(right) == "c" else [right]
        if items and all(kind_of(item) == "STRING" for item in items):
            labels = tuple(canonical(unquoted(item)) for item in items)
            return LabelTest(self.column(left, "Quoted words are compared with"), "%in%", labels)
        if items and all(kind_of(item) in ("NUMBER", "negative") for item in items):
            numbers = tuple(float(self.literal(item)) for item in items)
            if all(map(math.isfinite, numbers)):
                return Among(self.expression(left), numbers)
        raise self.error(right, 'Write c(1, 2) or c("a", "b") after %in%.')
