"""A failed job's message without the cells that it quotes, since the job outlives its rows.

A quoted text or a number is kept only where it is known not to be a cell.
"""

import re
from collections.abc import Collection

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)+'|"(?:[^"\\]|\\.)+")"""
_NUMBER = r"(?<![\w.])-?\d(?:[\d,.:/T+-]*\d)?(?:e[+-]?\d+)?"
_BEFORE_COUNT = (
    r"rows?|lines?|at least|at most|more than|limit is|limit of|header has|there are|none of the"
)
_AFTER_COUNT = (
    r"rows?|cells?|values|columns|levels|different|clusters?|parameters|folds|passes|steps|"
    r"curves|bytes|characters|or more"
)
_PARTS = re.compile(
    rf"(?P<safe>\b(?:columns?|candidate) {_QUOTED}(?:, {_QUOTED})*"
    rf"|\b(?:{_BEFORE_COUNT}) \d[\d,]*(?![.:/-]?\d)|(?<![\w.])\d[\d,]* (?:{_AFTER_COUNT})\b"
    r"|`(?!missing=)\w+=[\w.]+`|\bUTF-\d+)"
    rf"|(?P<quoted>{_QUOTED})|(?<=`missing=)[^`]+|{_NUMBER}",
    re.IGNORECASE,
)
_ADVICE = " A job keeps no cell. Send the request without `Prefer` to see the whole message."


def without_cells(message: str, formulas: Collection[str] = ()) -> str:
    """Keeps the names of columns and candidates, the terms of `formulas`, counts and rows."""

    def redacted(part: re.Match[str]) -> str:
        if part["safe"]:
            return part[0]
        if not part["quoted"]:
            return "…"
        term = re.compile(rf"(?<!\w){re.escape(part[0][1:-1])}(?!\w)")
        return part[0] if any(map(term.search, formulas)) else "'…'"

    result = _PARTS.sub(redacted, message)
    return result if result == message else result + _ADVICE
