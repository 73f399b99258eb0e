"""What a caller may say about a file."""

from typing import Literal

from plm.errors import SpecError
from plm.spec.options import Declared, given, option


class ReadOptions(Declared):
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
    encoding: Literal["utf-8", "utf-16", "gb18030", "cp1252"] | None = option(
        "The text encoding of a CSV file."
    )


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
