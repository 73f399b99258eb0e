"""The formula's grammar, and errors that point at a place in it."""

from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from plm import limits
from plm.errors import LimitError, SpecError
from plm.spec.expressions import NAME

Node = Tree[Token] | Token

_GRAMMAR = rf"""
    start: sum "~" sum ("|" part)*
    ?part: sum | sum "~" sum -> first_stage
    ?sum: product ((PLUS | MINUS) product)*
    ?product: interaction ((STAR | SLASH) interaction)*
    ?interaction: signed (COLON signed)*
    ?signed: power | MINUS signed -> negative
    ?power: atom (CARET signed)?
    ?atom: NAME | QUOTED | NUMBER | STRING
        | NAME "(" (argument ("," argument)*)? ")" -> call
        | "(" sum ")" -> group
        | "[" sum ("," sum)* "]" -> list
    ?argument: sum | NAME "=" sum -> keyword

    PLUS: "+"
    MINUS: "-"
    STAR: "*"
    SLASH: "/"
    COLON: ":"
    CARET: "^"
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
        depth += node.data in ("call", "group", "list", "negative", "power")
        if depth > limits.FORMULA_NESTING:
            raise LimitError(
                "formula_too_deep",
                f"The formula is nested more than {limits.FORMULA_NESTING} deep. Simplify it.",
            )
        pending += [(child, depth) for child in node.children if isinstance(child, Tree)]


def position_of(node: Node) -> int:
    return (node.start_pos if isinstance(node, Token) else node.meta.start_pos) or 0


def error_at(text: str, position: int, problem: str) -> SpecError:
    start = max(0, position - 40)
    excerpt = "".join(c if c.isprintable() else " " for c in text[start : position + 40])
    return SpecError(
        "invalid_formula",
        f"At character {position + 1}: {problem}\n{excerpt}\n{' ' * (position - start)}^",
    )
