"""The one tree of errors. Each carries a stable `code` and a message that says what to do."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

Checks = Iterator[tuple[str, object]]
"""Names of a stored model's parts, each with something that is true if the part is sound."""


class PlmError(Exception):
    """Something in the caller's request or data stands in the way."""

    def __init__(self, code: str, message: str) -> None:
        # Both go to Exception, so that the error can cross a process boundary.
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class SpecError(PlmError):
    """A formula or an option is wrong, whatever the data."""


class DataError(PlmError):
    """A column or a cell cannot be used as the model asks."""


class LimitError(PlmError):
    """The request is past one of the limits in `plm.limits`."""


class FitError(PlmError):
    """The data do not determine the model."""


class StateError(PlmError):
    """A stored or imported model is damaged, or comes from a later release."""


class PlmWarning(UserWarning):
    """A model was fitted, but there is something about it that its user should know."""


def quoted(text: object, most: int = 80) -> str:
    """A caller's text as it appears in a message: in quotes, escaped, and never long."""
    whole = str(text)
    return repr(whole if len(whole) <= most else whole[:most] + "…")


def listed(names: Iterable[object], most: int = 8) -> str:
    shown = [quoted(name) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the known ones."""
    by_lower_case = {other.lower(): other for other in known}
    word = name.lower()[:200]
    nearest = get_close_matches(word, _neighbours(word, sorted(by_lower_case)), n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean {quoted(by_lower_case[nearest[0]])}?"
    return (
        f"There are: {listed(by_lower_case.values(), 20)}." if by_lower_case else "There are none."
    )


def _neighbours(word: str, names: list[str]) -> Iterator[str]:
    """Names outwards from the word's place in the alphabet, as many as can be compared quickly."""
    place, budget = bisect(names, word), 500_000
    for index in sorted(range(len(names)), key=lambda index: abs(index - place)):
        # difflib's time grows with the product of the two lengths.
        budget -= (len(word) + 10) * (min(len(names[index]), 3 * len(word)) + 10)
        if budget < 0:
            return
        yield names[index]
