"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from app.tables.cells import to_array
from app.tables.content import Content
from app.tables.formats import empty_table, unreadable, unsupported
from app.tables.layout import (
    HEAD_ROWS,
    find_end,
    find_header,
    has_units,
    is_blank,
    name_of,
    outside,
)
from app.tables.limits import SHEET_CELLS, UNPACKED_BYTES, check_size, check_unpacked
from app.tables.notation import POINT, proven_marks
from app.tables.options import ReadOptions
from app.tables.table import ReadAs
from app.tables.table_file import TableFile, table_of
from plm.errors import DataError, quoted, suggestion

_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_BLOCK_BYTES = 2**22
_PLACE = re.compile(rb""" r=["']([A-Za-z]{0,8})(\d{1,12})""")
_OUTSIDE = [
    r""" r=["']([A-Za-z]{2}|[A-Za-z]?(\d{7}|[7-9]\d{5}))""",
    r""" r=["']([A-Za-z]{3}|[A-Za-z]{0,2}\d{5})""",
]
"""A cell outside 26 × 699,999, and one outside 702 × 9,999. Either box is within the limit."""
_SHARED_CELL = re.compile(rb"""<(?>[^<>]*?t=["']s["'])[^<>]*+>\s*+<(?:\w++:)?v>(\d{1,12})""")
_SHARED_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")


class Workbook(TableFile):
    def __init__(
        self, content: Content, wanted: Collection[str], options: ReadOptions, every_row: bool
    ) -> None:
        self._options, self._every_row = options, every_row
        try:
            _check_unpacked_size(zipfile.ZipFile(io.BytesIO(content)))
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            self._sheet, head, self._header = _choose_sheet(book, wanted, options.sheet)
        except _DAMAGE as error:
            raise unreadable("xlsx", error) from None
        self.names = [name_of(cell) for cell in head[self._header]]
        left_out = outside("Above the header", head[: self._header])
        if has_units(head[self._header + 1 :]):
            self._header += 1
            left_out += outside("Units", [head[self._header]])
        self.first_rows = head[self._header + 1 :]
        self.marks = proven_marks(self.first_rows) or POINT
        self.read_as, self._notes = (
            ReadAs("xlsx", sheet=self._sheet.name, left_out=left_out),
            len(left_out),
        )

    def batches(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        rows, tail, pick = [], deque[list[Any]](maxlen=HEAD_ROWS), itemgetter(*positions, 0)
        for row in islice(_rows(self._sheet), self._header + 1, None):
            if self._every_row or float in map(type, row) or not is_blank(row):
                rows.append(pick(row))
            tail.append(row)
        end = find_end(last := list(tail), self.first_rows, len(self.names))
        self.last_rows = [row for row in last[:end] if not is_blank(row)]
        self.read_as.left_out[self._notes :] = outside("Below the table", last[end:])
        del rows[len(rows) - sum(self._every_row or not is_blank(row) for row in last[end:]) :]
        columns = ([row[index] for row in rows] for index in range(len(positions)))
        yield table_of([to_array(column, self._options) for column in columns])


def _choose_sheet(
    book: CalamineWorkbook, wanted: Collection[str], choice: str | int | None
) -> tuple[CalamineSheet, list[list[Any]], int]:
    """The first sheet with the most wanted columns, its first rows, and its header's index."""
    best, best_rank = None, (-1, False)
    for name in _candidates(book, choice):
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        if not sheet.width:
            continue
        head = list(islice(_rows(sheet), HEAD_ROWS))
        header, found = find_header(head, wanted)
        rank = (found, sheet.width > 1 and sheet.height > 1)
        if rank > best_rank:
            best, best_rank = (sheet, head, header), rank
        if rank == (len(wanted), True):
            break
    if best is None:
        raise empty_table()
    return best


def _candidates(book: CalamineWorkbook, choice: str | int | None) -> list[str]:
    names = book.sheet_names
    if choice is None:
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        return [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    known = {str(number): name for number, name in enumerate(names, 1)} | {n: n for n in names}
    if str(choice) not in known:
        raise DataError(
            "unknown_sheet",
            f"The workbook has no sheet {quoted(choice)}. {suggestion(str(choice), names)}",
        )
    return [known[str(choice)]]


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """Rows from the top of the sheet. A cell merged downwards counts in each of its rows."""
    left = (sheet.start or (0, 0))[1]
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, right) in sheet.merged_cell_ranges:
        if column == right and 0 <= column - left < sheet.width:
            merges.setdefault(top, []).append((column - left, bottom))
    carried: dict[int, tuple[int, Any]] = {}
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
    for index, row in enumerate(rows):
        for column, bottom in merges.get(index, ()):
            carried[column] = (bottom, row[column])
        for column, (bottom, value) in carried.items():
            if index <= bottom:
                row[column] = value
        yield row


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    """calamine fills the whole rectangle round a sheet's cells, with a copy of each text."""
    parts = archive.infolist()
    if not any(part.filename.lower() == "xl/workbook.xml" for part in parts):
        raise unsupported("a zip archive, but no xlsx workbook")
    check_size(sum(part.file_size for part in parts), UNPACKED_BYTES // 2, "bytes when unpacked")
    text_sizes = [
        len(text)
        for part in parts
        if part.filename.lower().endswith("sharedstrings.xml")
        for text in _SHARED_END.split(archive.read(part))
    ]
    longest = max(text_sizes, default=0)
    for part in parts:
        if "worksheets/" not in part.filename.lower():
            continue
        blocks, height, width, size = partial(_blocks, archive, part), 0, 0, 0
        may_be_large = all(
            any(pc.match_substring_regex(pa.scalar(block), form).as_py() for block in blocks())
            for form in _OUTSIDE
        )
        for block in blocks() if may_be_large else ():
            letters, numbers = zip(*_PLACE.findall(block), (b"", b"0"), strict=True)
            height = max(height, *map(int, numbers))
            width = max(width, *map(_column_number, set(letters)))
            check_size(height * width, SHEET_CELLS, "cells in the rectangle round a sheet")
        # A cell takes at least 20 bytes of XML.
        for block in blocks() if longest * part.file_size // 20 > UNPACKED_BYTES else ():
            indices = map(int, _SHARED_CELL.findall(block))
            size += sum(text_sizes[index] for index in indices if index < len(text_sizes))
            check_unpacked(size=size)


def _blocks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """Each overlaps the last, so that no cell's place is cut in two."""
    with archive.open(part) as file:
        last = b""
        while block := file.read(_BLOCK_BYTES):
            yield (last := last[-32:] + block)


def _column_number(letters: bytes) -> int:
    digits = reversed(letters.upper())
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(digits))
