"""What a caller may say about a file."""

import codecs
from typing import Literal, Self

from pydantic import model_validator

from plm.columns import MISSING
from plm.data.conventions import Conventions
from plm.errors import SpecError, quoted
from plm.spec.declared import given, option
from plm.spec.options import CellOptions


class ReadOptions(CellOptions):
    """How to read a table. Each is needed only where the file itself does not settle it."""

    sheet: str | int | None = option(
        "A workbook's sheet, by name or counted from 1. By default the first that has the columns."
    )
    separator: Literal[",", ";", "|", "semicolon", "tab", "space"] | None = option(
        "What parts the cells of a CSV file."
    )
    decimal: Literal[".", ","] | None = option(
        "The decimal mark, which settles whether `1,234` is 1234 or 1.234."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = option(
        "The order of day, month and year, which settles dates such as `01/02/2024`."
    )
    encoding: str | None = option("A CSV file's text encoding, by any name that Python knows.")

    @model_validator(mode="after")
    def _check_encoding(self) -> Self:
        try:
            # The codecs for host names take time in the square of the length.
            if not self.encoding or codecs.lookup(self.encoding).name not in ("punycode", "idna"):
                "".encode(self.encoding or "ascii")
                return self
        except (LookupError, ValueError):
            pass
        problem = (
            f"`encoding` must be a text encoding such as `cp1252`, not {quoted(self.encoding)}."
        )
        raise SpecError("invalid_option", problem)

    @property
    def missing_texts(self) -> frozenset[str]:
        return MISSING if self.missing is None else Conventions.of(self).missing_texts


_ONLY_FOR = {"sheet": "xlsx", "separator": "CSV", "encoding": "CSV"}


def refuse_idle_options(options: ReadOptions, file_format: str) -> None:
    if options.sheet is None and not options.separator and not options.encoding:
        return
    for name in given(options):
        if _ONLY_FOR.get(name, file_format) != file_format:
            raise SpecError(
                "conflicting_options",
                f"`{name}` applies to {_ONLY_FOR[name]} files, and this table is {file_format}. "
                "Leave it out.",
            )
