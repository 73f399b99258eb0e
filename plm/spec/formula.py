"""What a formula's syntax tree means."""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import product

from plm import limits
from plm.columns import Need, canonical
from plm.errors import LimitError, SpecError, quoted, suggestion
from plm.spec.arithmetic import ExpressionReader
from plm.spec.declared import given
from plm.spec.expressions import DATE_PARTS
from plm.spec.options import SHAPE_OPTIONS, ShapeOptions, SmoothOptions
from plm.spec.syntax import Node, chain_of, children_of, function_of, kind_of, parse_tree, unquoted
from plm.spec.terms import Formula, Grouping, Smooth, Term, Variable, column

_CATEGORY = ("C", "factor", "as.factor")
_MOST_PRODUCTS = 40 * limits.TERMS
"""That `^` and `.` may work through in one formula."""
_LONGEST_NAMES = 10 * limits.FORMULA_LENGTH


@lru_cache(maxsize=64)
def parse(text: str, dot: tuple[str, ...] | None = None, names: tuple[str, ...] = ()) -> Formula:
    """`dot` holds the columns that `.` stands for, and `names` all those of the table."""
    return _Reader(text, dot, names).formula()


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


def _summands(node: Node) -> list[tuple[str, Node]]:
    return chain_of(node) if kind_of(node) == "sum" else [("+", node)]


def _distinct(terms: list[Term]) -> dict[frozenset[Variable], Term]:
    """a:b and b:a are one term."""
    found: dict[frozenset[Variable], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
    return found


def _by_column(terms: list[Term]) -> tuple[Term, ...]:
    """A term for each column of a polynomial. As in R, the first variable changes fastest."""
    counts = [math.prod(variable.width for variable in term) for term in terms]
    check_term_count(sum(counts))
    length = sum(n * len(v.key) for n, term in zip(counts, terms, strict=True) for v in term)
    if length > _LONGEST_NAMES:
        raise LimitError(
            "formula_too_long",
            f"The names of the formula's columns have {length:,} characters in all; the limit is "
            f"{_LONGEST_NAMES:,}.",
        )
    return tuple(
        each[::-1] for term in terms for each in product(*(v.spread for v in reversed(term)))
    )


class _Reader(ExpressionReader):
    def __init__(self, text: str, dot: tuple[str, ...] | None, names: tuple[str, ...]) -> None:
        super().__init__(text)
        self.dot, self.names = dot, frozenset(names)
        self.has_dot, self.products = False, 0

    def formula(self) -> Formula:
        left, right, *rest = children_of(parse_tree(self.text))
        formula, parts = self.regression(left, right), rest[1::2]
        if parts and kind_of(parts[0]) != "first_stage":
            formula = replace(formula, absorbed=self.absorbed(parts.pop(0)))
        if parts and kind_of(parts[0]) == "first_stage":
            stage = parts.pop(0)
            for dot in stage.scan_values(lambda token: token.type == "DOT"):
                raise self.error(dot, "Name the endogenous terms and the instruments, without `.`.")
            endogenous, instruments = (_by_column(self.terms(side)) for side in stage.children)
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
            if kind_of(node) == "negative":
                added, part = not added, children_of(node)[1]
            if kind_of(part) == "NUMBER" and float(str(part)) in (0, 1):
                intercept = added == bool(float(str(part)))
            elif not added:
                self.remove(terms, part, "This term cannot be removed: it was not added.")
            elif function_of(part) == "s":
                smooths.append(self.smooth(part))
            elif function_of(part) == "re":
                random.append(self.random(part))
            elif function_of(part) == "offset":
                offsets.append(Variable(self.on_columns(self.only_argument(part)), "number"))
            else:
                for key, term in _distinct(self.terms(part)).items():
                    terms.setdefault(key, term)
                check_term_count(len(terms))
        ordered = _by_column(sorted(terms.values(), key=len))
        formula = Formula(response, ordered, tuple(smooths), tuple(offsets), intercept)
        return replace(formula, random=tuple(random), has_dot=self.has_dot and self.dot is None)

    def remove(self, terms: dict[frozenset[Variable], Term], node: Node, problem: str) -> None:
        for removed in _distinct(self.terms(node)):
            if terms.pop(removed, None) is not None or (self.has_dot and self.dot is None):
                continue
            if not (self.has_dot and all(variable.is_plain for variable in removed)):
                raise self.error(node, problem)
            # Any column of the table may be taken from `.`, even one that it had left out.
            for name in sorted({variable.name for variable in removed} - self.names):
                hint = suggestion(name, self.names)
                raise self.error(node, f"The data has no column {quoted(name)}. {hint}")

    def absorbed(self, node: Node) -> tuple[Grouping, ...]:
        if kind_of(node) == "NUMBER" and float(str(node)) == 0:  # fixest's way to absorb nothing.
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
        if kind_of(node) in ("interaction", "power"):
            joined = (each for _, part in chain_of(node) for each in self.group(part))
            return tuple(dict.fromkeys(joined))
        if function_of(node) in _CATEGORY:
            node = self.only_argument(node)
        if kind_of(node) not in ("NAME", "QUOTED") and function_of(node) not in DATE_PARTS:
            raise self.error(node, "A group is a column, or columns joined as in `state:year`.")
        return (Variable(self.expression(node), "category"),)

    def terms(self, node: Node) -> list[Term]:
        kind = kind_of(node)
        if kind == "group":
            return self.terms(children_of(node)[0])
        if kind == "DOT":
            self.has_dot = True
            names = (".",) if self.dot is None else self.dot
            check_term_count(len(names))
            self.spend(len(names))
            return [(column(name, "any"),) for name in names]
        if kind == "power":
            return self.crossed(node)
        if function_of(node) == "poly":
            return [(Variable(self.polynomial(node), "number"),)]
        if kind not in ("sum", "product", "interaction"):
            return [(self.variable(node),)]
        terms: list[Term] = []
        for operator, operand in chain_of(node):
            if operator == "/":
                raise self.error(operand, "For arithmetic, write I(a / b).")
            if operator == "-":
                self.spend(len(terms))
                self.remove(left := _distinct(terms), operand, "For arithmetic, write I(a - b).")
                terms = list(left.values())
                continue
            others = self.terms(operand)
            kept = [] if operator == ":" else terms + others
            pairs = 0 if operator == "+" else len(terms) * len(others)
            check_term_count(len(kept) + pairs)
            crossed = [tuple(dict.fromkeys(a + b)) for a in terms for b in others] if pairs else []
            terms = kept + crossed
            self.check_joined(crossed, operand)
        return list(_distinct(terms).values())

    def crossed(self, node: Node) -> list[Term]:
        """`(a + b + c)^2`: the terms, and their products of up to so many."""
        base, _, power = children_of(node)
        if kind_of(base) not in ("group", "DOT"):
            raise self.error(node, "For a power, write I(a^2) or poly(a, 2).")
        terms = newest = self.terms(base)
        if len(terms) == 1 and not self.has_dot:
            raise self.error(node, "`^` crosses several terms. For a power, write I(a^2).")
        found = _distinct(terms)
        for _ in range(1, self.degree(power)):
            self.spend(len(newest) * len(terms))
            products = _distinct([tuple(dict.fromkeys(a + b)) for a in newest for b in terms])
            newest = [found.setdefault(key, t) for key, t in products.items() if key not in found]
            check_term_count(len(found))
            self.check_joined(newest, node)
        return list(found.values())

    def spend(self, products: int) -> None:
        self.products += products
        if self.products > _MOST_PRODUCTS:
            raise LimitError(
                "too_many_terms",
                f"The formula's `^` and `.` make too many terms; the limit is {limits.TERMS:,}.",
            )

    def check_joined(self, terms: list[Term], node: Node) -> None:
        if any(len(term) > limits.FORMULA_NESTING for term in terms):
            raise self.error(node, f"A term joins at most {limits.FORMULA_NESTING} variables.")

    def variable(self, node: Node, need: Need = "any") -> Variable:
        if kind_of(node) in ("NAME", "QUOTED"):
            return Variable(self.expression(node), need)
        if function_of(node) in _CATEGORY and need == "any":
            return self.category(node)
        if function_of(node) in ("s", "offset"):
            raise self.error(
                node,
                f"{function_of(node)}() stands alone on the right. For curves by group, use `by=`.",
            )
        if function_of(node) == "re":
            raise self.error(node, "re() stands alone on the right. For a slope, use `by=`.")
        if kind_of(node) == "either":
            raise self.error(node, "For (1 | g) write re(g), and for a slope on x, re(g, by=x).")
        if function_of(node) is None:
            raise self.error(node, "A column is expected here. Arithmetic goes inside I(...).")
        expression = self.on_columns(node)
        # As in R, true and false are two levels wherever a category may stand.
        return Variable(expression, "any" if expression.is_logical and need == "any" else "number")

    def category(self, node: Node) -> Variable:
        arguments, keywords = self.arguments(node)
        if len(arguments) != 1 or {*keywords} - {"ref"}:
            raise self.error(node, 'Write C(column) or C(column, ref="level").')
        reference = None
        if "ref" in keywords:
            level = keywords["ref"]
            reference = canonical(str(level if kind_of(level) == "NUMBER" else self.literal(level)))
        return Variable(self.on_columns(arguments[0]), "category", reference)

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
        return column(unquoted(node), "any") if kind_of(node) == "STRING" else self.variable(node)
