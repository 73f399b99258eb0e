"""Linear restrictions on coefficients, read from text such as `a - 2*kind[b] = 0`.

A coefficient's name may hold any character, so the names are looked for first, the longest
winning, and the grammar sees only what is left.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from lark import Lark, Token, Transformer, UnexpectedToken, v_args

from plm import limits
from plm.arrays import Floats
from plm.errors import LimitError, SpecError, quoted
from plm.spec.expressions import escaped, number_text

_GRAMMAR = """
    start: sum (_EQUALS sum)*
    ?sum: product | sum _PLUS product -> plus | sum _MINUS product -> minus
    ?product: signed | product _TIMES signed -> times | product _OVER signed -> over
    ?signed: VALUE -> value | _OPEN sum _CLOSE | _MINUS signed -> negative | _PLUS signed
    %declare VALUE _EQUALS _PLUS _MINUS _TIMES _OVER _OPEN _CLOSE
"""
_SIGNS = {"=": "_EQUALS", "==": "_EQUALS", "+": "_PLUS", "-": "_MINUS", "*": "_TIMES"}
_SIGNS |= {"/": "_OVER", "(": "_OPEN", ")": "_CLOSE"}
_PIECE = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<sign>==?|[-+*/()])"
    r"|`(?P<quoted>(?:\\.|[^`\\])*)`"
    r"|(?P<word>[^\W\d](?:[\w.:|]|\[[^][]*]|\([^()]*\))*)"
    r"|\S",
    re.DOTALL,
)
_WITHIN_WORD = re.compile(r"\w[\w.:[(]")
_EXAMPLE = "Write it like `a - 2*b = 0`."


class _Invalid(Exception):
    pass


@v_args(inline=True)
class _Combination(Transformer[Token, list[Floats]]):
    """Each value holds a weight for every coefficient, and then a constant."""

    def value(self, token: Token) -> Floats:
        return token.value  # type: ignore[no-any-return]

    def plus(self, left: Floats, right: Floats) -> Floats:
        return left + right

    def minus(self, left: Floats, right: Floats) -> Floats:
        return left - right

    def negative(self, value: Floats) -> Floats:
        return -value

    def times(self, left: Floats, right: Floats) -> Floats:
        if left[:-1].any() and right[:-1].any():
            raise _Invalid("It multiplies coefficients, so it is not linear.")
        return left * right[-1] if left[:-1].any() else right * left[-1]  # type: ignore[no-any-return]

    def over(self, left: Floats, right: Floats) -> Floats:
        if right[:-1].any():
            raise _Invalid("It divides by a coefficient. Write `a/b = 2` as `a = 2*b`.")
        return left / right[-1]  # type: ignore[no-any-return]

    def start(self, *sides: Floats) -> list[Floats]:
        """`a = b = c` is two restrictions, and `a` alone is `a = 0`."""
        return [left - right for left, right in pairwise(sides)] or [sides[0]]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_Combination())


class Hypotheses:
    """`place` gives a name's position among `names`, or raises."""

    def __init__(self, names: Sequence[str], place: Callable[[str], int]) -> None:
        self._names, self._known, self._place = names, set(names), place
        self._lengths = sorted(set(map(len, names)), reverse=True)

    @np.errstate(all="ignore")
    def read(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """R and r, for Rβ = r."""
        if (length := sum(map(len, texts))) > limits.FORMULA_LENGTH:
            raise LimitError(
                "hypothesis_too_long",
                f"`hypothesis` has {length:,} characters; the limit is {limits.FORMULA_LENGTH:,}.",
            )
        rows: list[Floats] = []
        for text in texts:
            try:
                rows += self._restrictions(text, len(rows))
            except _Invalid as error:
                message = f"In the hypothesis {quoted(text)}: {error}"
                raise SpecError("invalid_hypothesis", message) from None
        table = np.array(rows)
        return table[:, :-1], 0.0 - table[:, -1]

    def written(self, weights: Floats, value: float) -> str:
        """One restriction as it was understood."""
        text = ""
        for place in np.flatnonzero(weights).tolist():
            name, size = self._names[place], abs(float(weights[place]))
            name = escaped(name, "`") if re.search(r"^[\d.]|[-+*/=`\s]", name) else name
            text += " - " if weights[place] < 0 else " + "
            text += name if size == 1 else f"{number_text(size)}*{name}"
        return f"{text.removeprefix(' + ').strip()} = {number_text(value)}"

    def _restrictions(self, text: str, before: int) -> list[Floats]:
        parser, depth, count = _parser().parse_interactive(), 0, before
        try:
            for token in self._tokens(text):
                depth += (token.type == "_OPEN") - (token.type == "_CLOSE")
                count += token.type == "_EQUALS"
                if depth > limits.FORMULA_NESTING:
                    raise _Invalid(f"It is nested more than {limits.FORMULA_NESTING} deep.")
                if count > limits.RESTRICTIONS:
                    raise _Invalid(f"A test takes at most {limits.RESTRICTIONS:,} restrictions.")
                parser.feed_token(token)
            rows: list[Floats] = parser.feed_token(Token("$END", ""))
        except UnexpectedToken as error:
            problem = (
                "It ends too soon."
                if error.token.type == "$END"
                else f"{quoted(error.token)} cannot stand at character {error.pos_in_stream}."
            )
            raise _Invalid(f"{problem} {_EXAMPLE}") from None
        if not (np.abs(rows) < 1e100).all():
            raise _Invalid("It divides by 0, or has a number that is too large.")
        if not all(row[:-1].any() for row in rows):
            raise _Invalid(f"It says nothing of any coefficient. {_EXAMPLE}")
        return rows

    def _tokens(self, text: str) -> Iterator[Token]:
        end = 0
        while piece := _PIECE.search(text, end):
            start, name = piece.start(), self._name_at(text, piece.start())
            is_name = len(name) > len(piece[0]) or (name == piece[0] and not piece["number"])
            is_name |= bool(name) and piece.lastgroup in ("word", None)
            end = start + len(name) if is_name else piece.end()
            kind = None if is_name else _SIGNS.get(piece[0])
            token = Token(kind or "VALUE", text[start:end], start + 1)
            if not kind:
                token.value = self._value(piece, name if is_name else None)
            yield token

    def _name_at(self, text: str, start: int) -> str:
        """The longest name that starts here, and does not end in the middle of a word."""
        for length in self._lengths:
            name = text[start : start + length]
            if name in self._known and not _WITHIN_WORD.match(text, start + len(name) - 1):
                return name
        return ""

    def _value(self, piece: re.Match[str], name: str | None) -> Floats:
        value = np.zeros(len(self._names) + 1)
        if name or piece["word"]:
            value[self._place(name or piece["word"])] = 1.0
        elif piece["quoted"] is not None:
            value[self._place(re.sub(r"(?s)\\(.)", r"\1", piece["quoted"]))] = 1.0
        elif piece["number"]:
            value[-1] = float(piece["number"])
        else:
            place = piece.start() + 1
            raise _Invalid(f"{quoted(piece[0])} cannot stand at character {place}. {_EXAMPLE}")
        return value
