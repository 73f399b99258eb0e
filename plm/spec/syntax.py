"""The formula's grammar, and errors that point at a place in it."""

import re
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from plm import limits
from plm.errors import LimitError, SpecError
from plm.spec.expressions import NAME

Node = Tree[Token] | Token

_GRAMMAR = rf"""
    start: sum "~" sum (OR part)*
    ?part: sum | sum "~" sum -> first_stage
    ?sum: product ((PLUS | MINUS) product)*
    ?product: interaction ((STAR | SLASH) interaction)*
    ?interaction: signed (COLON signed)*
    ?signed: power | MINUS signed -> negative
    ?power: atom (CARET signed)?
    ?atom: NAME | QUOTED | NUMBER | STRING | DOT
        | NAME "(" (argument ("," argument)*)? ")" -> call
        | "(" either ")" -> group
        | "[" sum ("," sum)* "]" -> list
    ?argument: either | NAME "=" sum -> keyword
    ?either: both (OR both)*
    ?both: denial (AND denial)*
    ?denial: comparison | NOT denial -> not
    ?comparison: sum (COMPARE sum)?

    PLUS: "+"
    MINUS: "-"
    STAR: "*"
    SLASH: "/"
    COLON: ":"
    CARET: "^"
    OR: "|"
    AND: "&"
    NOT: "!"
    COMPARE: /[=!]=|[<>]=?|%in%/
    DOT: /\.(?![0-9])/
    NAME: /{NAME}/
    QUOTED: /`(\\.|[^`\\])*`/s
    STRING: /"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/s
    NUMBER: /([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?/
    %ignore /\s+/
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True)


def check_length(text: str) -> None:
    if len(text) > limits.FORMULA_LENGTH:
        raise LimitError(
            "formula_too_long",
            f"The formula has {len(text):,} characters; the limit is {limits.FORMULA_LENGTH:,}.",
        )


def parse_tree(text: str) -> Tree[Token]:
    check_length(text)
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        problem = "The formula ends too soon" if ended else "This is not part of a formula"
        raise error_at(
            text,
            len(text) if ended else error.pos_in_stream or 0,
            f"{problem}. Write it like `y ~ a + s(t)`, with backticks round unusual names.",
        ) from None
    _check_nesting(tree)
    return tree


def _check_nesting(tree: Tree[Token]) -> None:
    pending = [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        depth += node.data in ("call", "group", "list", "negative", "not", "power")
        if depth > limits.FORMULA_NESTING:
            raise LimitError(
                "formula_too_deep",
                f"The formula is nested more than {limits.FORMULA_NESTING} deep. Simplify it.",
            )
        pending += [(child, depth) for child in node.children if isinstance(child, Tree)]


def kind_of(node: Node) -> str:
    return str(node.type if isinstance(node, Token) else node.data)


def children_of(node: Node) -> list[Any]:
    return node.children if isinstance(node, Tree) else []


def function_of(node: Node) -> str | None:
    return str(children_of(node)[0]) if kind_of(node) == "call" else None


def chain_of(node: Node) -> list[tuple[str, Node]]:
    """The operands of a sum or a product, each with the operator before it."""
    children = children_of(node)
    return list(zip(["+", *map(str, children[1::2])], children[::2], strict=True))


def unquoted(token: Node) -> str:
    return re.sub(r"\\(.)", r"\1", str(token)[1:-1], flags=re.DOTALL)


def position_of(node: Node) -> int:
    return (node.start_pos if isinstance(node, Token) else node.meta.start_pos) or 0


def error_at(text: str, position: int, problem: str) -> SpecError:
    start = max(0, position - 40)
    excerpt = "".join(c if c.isprintable() else " " for c in text[start : position + 40])
    return SpecError(
        "invalid_formula",
        f"At character {position + 1}: {problem}\n{excerpt}\n{' ' * (position - start)}^",
    )
