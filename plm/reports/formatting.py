"""Figures and callers' names as people read them."""

import textwrap
import unicodedata

from rich.cells import cell_len, set_cell_size

ABSENT = "–"


def number(value: float | None, digits: int = 4) -> str:
    """At least `digits` significant digits, with an exponent only where it is shorter."""
    if value is None:
        return ABSENT
    if value == 0:
        return "0"
    scientific = f"{value:.{digits - 1}e}"
    if not 1e-4 <= abs(value) < 1e9:
        return scientific
    power = int(scientific.partition("e")[2])
    return f"{value:,.{max(0, digits - 1 - power)}f}"


def p_value(value: float | None) -> str:
    if value is None:
        return ABSENT
    return "<0.0001" if value < 1e-4 else f"{value:.4f}"


def share(value: float | None) -> str:
    return ABSENT if value is None else f"{value:.1%}"


def printable(text: str) -> str:
    """Without what would steer a terminal, break XML, or reverse the text around it."""
    if text.isprintable():
        return text
    return "".join(ascii(each)[1:-1] if _is_control(each) else each for each in text)


def shortened(text: str, width: int) -> str:
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def folded(text: str, width: int) -> str:
    """On two lines at most."""
    first, *rest = textwrap.wrap(printable(text), width, break_long_words=False) or [""]
    return "\n".join(shortened(line, width) for line in (first, " ".join(rest)) if line)


def _is_control(character: str) -> bool:
    is_bidi = unicodedata.bidirectional(character) in ("LRE", "RLE", "LRO", "RLO", "LRI", "RLI")
    return is_bidi or unicodedata.category(character) in ("Cc", "Cs", "Cn", "Zl", "Zp")
