"""Matching the columns that a model asks for to the names in a file."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence

from app.tables.limits import check_columns
from plm.columns import unknown_column
from plm.errors import DataError, quoted
from plm.limits import CELL_LENGTH


def tidy(name: str) -> str:
    """A name without what the eye cannot see: spaces round it, line breaks, split accents."""
    return " ".join(unicodedata.normalize("NFC", name[:CELL_LENGTH]).replace("\ufeff", "").split())


def loose(name: str) -> str:
    return tidy(name).casefold()


def locate(
    names: Sequence[str], required: Collection[str], optional: Collection[str]
) -> dict[str, int]:
    """The position of each wanted column. Spacing and case matter only to tell columns apart."""
    check_columns(len(names))
    wanted = dict.fromkeys([*required, *optional])
    positions: dict[str, int] = {}
    for spelling in (str, tidy, loose):
        free = defaultdict(list)
        taken = set(positions.values())
        for position, name in enumerate(names):
            if position not in taken:
                free[spelling(name)].append(position)
        for name in wanted:
            if name not in positions and (found := free.pop(spelling(name), None)):
                if len(found) > 1:
                    raise duplicate_column(name)
                positions[name] = found[0]
        if len(positions) in (len(wanted), len(names)):
            break
    for name in required:
        if name not in positions:
            raise _absent(name, names)
    return {name: positions[name] for name in wanted if name in positions}


def _absent(name: str, names: Sequence[str]) -> DataError:
    error = unknown_column(name, [tidy(other) for other in names if other])
    if name.isascii() or "".join(names).isascii():
        return error
    return DataError(error.code, f"{error.message} If a CSV's names look garbled, set `encoding`.")


def duplicate_column(name: str) -> DataError:
    return DataError(
        "duplicate_column", f"More than one column is named {quoted(name)}. Rename all but one."
    )
