"""What a formula's syntax tree means."""

import math
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from lark import Token, Tree

from plm import limits
from plm.columns import Need, canonical
from plm.errors import LimitError, SpecError, quoted, suggestion
from plm.spec.expressions import FUNCTIONS, Call, Chain, Expression, Name, Number
from plm.spec.options import SHAPE_OPTIONS, ShapeOptions, SmoothOptions, given
from plm.spec.syntax import Node, error_at, parse_tree, position_of
from plm.spec.terms import Formula, Grouping, Smooth, Term, Variable, column


@lru_cache(maxsize=64)
def parse(text: str) -> Formula:
    return _Reader(text).formula()


def smooth_from(options: SmoothOptions, variables: tuple[Variable, ...]) -> Smooth:
    if not 1 <= len(variables) <= 3 or len(set(variables)) < len(variables):
        raise SpecError("invalid_option", "A smooth takes one, two or three different variables.")
    own = {key: value for key, value in given(options).items() if key in SHAPE_OPTIONS}
    by = None if options.by is None else column(options.by, "any")
    period = options.period
    if isinstance(period, tuple) and len(period) != len(variables):
        raise SpecError("invalid_option", "`period` takes one number, or null, for each variable.")
    if isinstance(period, tuple) and (len(period) == 1 or not any(period)):
        period = period[0]
    return Smooth(variables, by, period, ShapeOptions(**own), options.monotone)


def check_term_count(count: int) -> None:
    if count > limits.TERMS:
        raise LimitError(
            "too_many_terms", f"The model has {count:,} terms; the limit is {limits.TERMS:,}."
        )


def _kind(node: Node) -> str:
    return str(node.type if isinstance(node, Token) else node.data)


def _children(node: Node) -> list[Any]:
    return node.children if isinstance(node, Tree) else []


def _function(node: Node) -> str | None:
    return str(_children(node)[0]) if _kind(node) == "call" else None


def _chain(node: Node) -> list[tuple[str, Node]]:
    """The operands of a sum or a product, each with the operator before it."""
    children = _children(node)
    return list(zip(["+", *map(str, children[1::2])], children[::2], strict=True))


def _summands(node: Node) -> list[tuple[str, Node]]:
    return _chain(node) if _kind(node) == "sum" else [("+", node)]


def _unquoted(token: Node) -> str:
    return re.sub(r"\\(.)", r"\1", str(token)[1:-1], flags=re.DOTALL)


def _distinct(terms: list[Term]) -> dict[frozenset[Variable], Term]:
    """a:b and b:a are one term."""
    found: dict[frozenset[Variable], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
    return found


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text

    def error(self, node: Node, problem: str) -> SpecError:
        return error_at(self.text, position_of(node), problem)

    def formula(self) -> Formula:
        left, right, *parts = _children(parse_tree(self.text))
        formula = self.regression(left, right)
        if parts and _kind(parts[0]) != "first_stage":
            formula = replace(formula, absorbed=self.absorbed(parts.pop(0)))
        if parts and _kind(parts[0]) == "first_stage":
            endogenous, instruments = (tuple(self.terms(side)) for side in parts.pop(0).children)
            terms = formula.terms + endogenous
            formula = replace(formula, terms=terms, endogenous=endogenous, instruments=instruments)
        if parts:
            raise self.error(
                parts[0], "The parts stand in this order: y ~ terms | absorbed | d ~ instruments."
            )
        return formula

    def regression(self, left: Node, right: Node) -> Formula:
        response = self.variable(left)
        terms: dict[frozenset[Variable], Term] = {}
        smooths, offsets, random, intercept = [], [], [], True
        for sign, node in _summands(right):
            added, part = sign == "+", node
            if _kind(node) == "negative":
                added, part = not added, _children(node)[1]
            if _kind(part) == "NUMBER" and float(str(part)) in (0, 1):
                intercept = added == bool(float(str(part)))
            elif not added:
                for removed in _distinct(self.terms(part)):
                    if terms.pop(removed, None) is None:
                        raise self.error(part, "This term cannot be removed: it was not added.")
            elif _function(part) == "s":
                smooths.append(self.smooth(part))
            elif _function(part) == "re":
                random.append(self.random(part))
            elif _function(part) == "offset":
                offsets.append(Variable(self.on_columns(self.only_argument(part)), "number"))
            else:
                for key, term in _distinct(self.terms(part)).items():
                    terms.setdefault(key, term)
                check_term_count(len(terms))
        ordered = tuple(sorted(terms.values(), key=len))
        return Formula(
            response, ordered, tuple(smooths), tuple(offsets), intercept, random=tuple(random)
        )

    def absorbed(self, node: Node) -> tuple[Grouping, ...]:
        if _kind(node) == "NUMBER" and float(str(node)) == 0:  # fixest's way to absorb nothing.
            return ()
        for sign, part in _summands(node):
            if sign != "+":
                raise self.error(part, "Absorbed effects are joined by `+`.")
        return tuple(Grouping(self.group(part)) for _, part in _summands(node))

    def random(self, node: Node) -> Grouping:
        arguments, keywords = self.arguments(node)
        if len(arguments) != 1 or {*keywords} - {"by"}:
            raise self.error(node, "Write re(group), or re(group, by=x) for a slope.")
        by = self.by(keywords["by"]) if keywords else None
        if by and by.need == "category":
            raise self.error(node, "A random slope needs a number. Try re(group:category).")
        slope = replace(by, need="number") if by else None
        return Grouping(self.group(arguments[0]), slope, is_random=True)

    def group(self, node: Node) -> Term:
        """A column of labels, or several joined by `:` or, as in fixest, by `^`."""
        if _kind(node) in ("interaction", "power"):
            joined = (each for _, part in _chain(node) for each in self.group(part))
            return tuple(dict.fromkeys(joined))
        if _function(node) == "C":
            node = self.only_argument(node)
        if _kind(node) not in ("NAME", "QUOTED"):
            raise self.error(node, "A group is a column, or columns joined as in `state:year`.")
        return (Variable(self.expression(node), "category"),)

    def terms(self, node: Node) -> list[Term]:
        kind = _kind(node)
        if kind == "group":
            return self.terms(_children(node)[0])
        if kind not in ("sum", "product", "interaction"):
            return [(self.variable(node),)]
        terms: list[Term] = []
        for operator, operand in _chain(node):
            if operator in "-/":
                raise self.error(operand, f"For arithmetic, write I(a {operator} b).")
            others = self.terms(operand)
            kept = [] if operator == ":" else terms + others
            pairs = 0 if operator == "+" else len(terms) * len(others)
            check_term_count(len(kept) + pairs)
            crossed = [tuple(dict.fromkeys(a + b)) for a in terms for b in others] if pairs else []
            terms = kept + crossed
            if any(len(term) > limits.FORMULA_NESTING for term in crossed):
                raise self.error(
                    operand, f"A term joins at most {limits.FORMULA_NESTING} variables."
                )
        return list(_distinct(terms).values())

    def variable(self, node: Node, need: Need = "any") -> Variable:
        if _kind(node) in ("NAME", "QUOTED"):
            return Variable(self.expression(node), need)
        if _function(node) == "C" and need == "any":
            return self.category(node)
        if _function(node) in ("s", "offset"):
            raise self.error(
                node,
                f"{_function(node)}() stands alone on the right. For curves by group, use `by=`.",
            )
        if _function(node) == "re":
            raise self.error(node, "re() stands alone on the right. For a slope, use `by=`.")
        if _function(node) is None:
            raise self.error(node, "A column is expected here. Arithmetic goes inside I(...).")
        return Variable(self.on_columns(node), "number")

    def category(self, node: Node) -> Variable:
        arguments, keywords = self.arguments(node)
        if (
            len(arguments) != 1
            or _kind(arguments[0]) not in ("NAME", "QUOTED")
            or {*keywords} - {"ref"}
        ):
            raise self.error(node, 'Write C(column) or C(column, ref="level").')
        reference = None
        if "ref" in keywords:
            level = keywords["ref"]
            reference = canonical(str(level if _kind(level) == "NUMBER" else self.literal(level)))
        return Variable(self.expression(arguments[0]), "category", reference)

    def smooth(self, node: Node) -> Smooth:
        arguments, keywords = self.arguments(node)
        variables = tuple(self.variable(argument, "quantity") for argument in arguments)
        by = self.by(keywords.pop("by")) if "by" in keywords else None
        if "name" in keywords:
            raise self.error(keywords["name"], "Give the column first, as in s(z, k=8).")
        values = {key: self.literal(value) for key, value in keywords.items()}
        try:
            return replace(smooth_from(SmoothOptions(name="", **values), variables), by=by)
        except SpecError as error:
            raise self.error(node, error.message) from None

    def by(self, node: Node) -> Variable:
        return column(_unquoted(node), "any") if _kind(node) == "STRING" else self.variable(node)

    def arguments(self, call: Node) -> tuple[list[Node], dict[str, Node]]:
        arguments, keywords = [], {}
        for argument in _children(call)[1:]:
            if _kind(argument) != "keyword":
                arguments.append(argument)
            elif (key := str(argument.children[0])) in keywords:
                raise self.error(argument, f"{quoted(key)} is given twice.")
            else:
                keywords[key] = argument.children[1]
        return arguments, keywords

    def only_argument(self, call: Node) -> Node:
        arguments, keywords = self.arguments(call)
        if keywords or len(arguments) != 1:
            raise self.error(call, f"{_function(call)}() takes exactly one argument.")
        return arguments[0]

    def literal(self, node: Node) -> Any:
        kind = _kind(node)
        if kind == "NUMBER":
            return (
                int(str(node)) if str(node).isdigit() and len(str(node)) < 19 else float(str(node))
            )
        if kind == "negative" and _kind(number := _children(node)[1]) == "NUMBER":
            return -self.literal(number)
        if kind == "list":
            return [None if child == "null" else self.literal(child) for child in _children(node)]
        if kind in ("STRING", "NAME"):
            return _unquoted(node) if kind == "STRING" else str(node)
        raise self.error(node, "A number, a quoted word or a list is expected here.")

    def on_columns(self, node: Node) -> Expression:
        expression = self.expression(node)
        if not expression.columns():
            raise self.error(node, "This expression uses no column.")
        return expression

    def expression(self, node: Node) -> Expression:
        kind = _kind(node)
        if kind in ("NAME", "QUOTED"):
            return Name(str(node) if kind == "NAME" else _unquoted(node))
        if kind == "NUMBER" and math.isfinite(value := float(str(node))):
            return Number(value)
        if kind in ("group", "negative"):
            return Call("-" if kind == "negative" else "", self.expression(_children(node)[-1]))
        if kind in ("sum", "product", "power"):
            (_, first), *rest = ((sign, self.expression(item)) for sign, item in _chain(node))
            return Chain(first, tuple(rest))
        if (function := _function(node)) is None:
            raise self.error(node, "A column or a finite number is expected here.")
        if function not in FUNCTIONS:
            hint = suggestion(function, [*FUNCTIONS, "C", "s", "re", "offset"])
            raise self.error(
                node, f"{quoted(function)} is not a function that can stand here. {hint}"
            )
        return Call(function, self.expression(self.only_argument(node)))
