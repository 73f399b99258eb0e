"""Where a CSV file's table starts and ends, and what parts its cells."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import mode

from app.tables.content import Content
from app.tables.encoding import wrong_encoding
from app.tables.formats import empty_table
from app.tables.layout import (
    HEAD_ROWS,
    filled,
    find_end,
    find_header,
    has_units,
    is_blank,
    is_word,
    outside,
)
from app.tables.limits import check_columns
from app.tables.options import ReadOptions
from app.tables.table import LeftOut
from plm.errors import DataError, quoted

LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SEPARATORS = ",;\t| "
_SEPARATOR_NAMES = {"semicolon": ";", "tab": "\t", "space": " "}
_BOM = b"\xef\xbb\xbf"
_HEAD_BYTES = 2**21
_TAIL_BYTES = 2**16

# The request's own limit bounds a cell; the module's default of 128 KiB would refuse long notes.
csv.field_size_limit(2**30)


@dataclass(frozen=True)
class Dialect:
    """The rows of data lie between the bytes `start` and `end`, each with a cell for each name."""

    separator: str
    names: list[str]
    start: int
    end: int
    first_line: int
    first_rows: list[list[str]]
    last_rows: list[list[str]]
    left_out: list[LeftOut]
    padded: bool
    """Spaces stand between a separator and a quote, which pyarrow does not allow for."""


@dataclass(frozen=True)
class _Trial:
    """The first lines under one separator."""

    separator: str
    rows: Sequence[list[str]]
    line_counts: Sequence[int]
    """How many lines there are up to the end of each row."""
    header: int
    rank: tuple[int, bool, int, int]


def find_dialect(content: Content, wanted: Collection[str], options: ReadOptions) -> Dialect:
    opening = len(_BOM) if content[: len(_BOM)] == _BOM else 0
    found = LINE.finditer(content, opening, opening + _HEAD_BYTES)
    ends = [opening, *(line.end() for line in islice(found, HEAD_ROWS))]
    lines = list(map(as_text, content[opening : ends[-1]].splitlines(True)))
    head = "".join(lines)
    if not head.strip():
        raise empty_table()
    if len(lines) == 1 and ends[-1] == len(content) and not head.endswith(("\n", "\r")):
        raise DataError(
            "empty_table",
            f"The table is one line, {quoted(head)}, and needs a header and rows. With curl, put @ "
            "before the file's name, and use --data-binary in place of -d, which joins the lines.",
        )
    if options.separator:
        separators = [_SEPARATOR_NAMES.get(options.separator, options.separator)]
    else:
        # A lone column of decimal commas needs a separator that is not in the file.
        separators = [each for each in _SEPARATORS if each in head or each in ",;"]
    best = _try(separators[0], lines, wanted)
    # A table in which every name is found leaves the other separators nothing to add.
    if best.rank[:2] != (len(wanted) or -1, True):
        others = (_try(each, lines, wanted) for each in separators[1:])
        best = max([best, *others], key=lambda trial: trial.rank)
    header, top = best.rows[best.header], best.header
    left_out, below = outside("Above the header", best.rows[:top]), best.rows[top + 1 :]
    if has_units(below):
        left_out, below, top = left_out + outside("Units", below[:1]), below[1:], top + 1
    rows, skipped = [row for row in below if not is_blank(row)], best.line_counts[top]
    try:
        "".join(header).encode()
    except UnicodeError as error:
        raise wrong_encoding("utf-8", error) from None
    names = _names(header, rows, lines[skipped:])
    end, last_rows, notes = _find_end(content, ends[skipped], best.separator, rows, len(names))
    padded = best.separator != " " and f'{best.separator} "' in head
    left_out += outside("Below the table", notes)
    return Dialect(
        best.separator, names, ends[skipped], end, skipped + 1, rows, last_rows, left_out, padded
    )


def as_text(line: bytes) -> str:
    """A byte that is not UTF-8 is kept, and refused only if its cell is used."""
    return line.decode(errors="surrogateescape")


def _try(separator: str, lines: list[str], wanted: Collection[str]) -> _Trial:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line_counts = zip(*((row, reader.line_num) for row in reader), strict=True)
    if separator != " ":
        check_columns(len(rows[0]))
    index, found = find_header(rows, wanted)
    header, below = rows[index], [row for row in rows[index + 1 :] if not is_blank(row)]
    aligned = sum(len(row) == len(header) for row in below)
    nearly_aligned = sum(len(row) > 1 and abs(len(row) - len(header)) <= 1 for row in below)
    is_table = len(header) > 1 and 2 * nearly_aligned >= len(below)
    # Spaces part the words of any text, so they need quoted names to rank with the others.
    is_likely = is_table and (separator != " " or '" "' in lines[line_counts[index] - 1])
    rank = (found, is_likely, aligned, len(header) if is_table else 0)
    return _Trial(separator, rows, line_counts, index, rank)


def _names(header: list[str], rows: list[list[str]], lines: list[str]) -> list[str]:
    """The header, widened or narrowed to the rows where the cells in question have no name."""
    width = mode(map(len, rows)) if rows else len(header)
    if width <= len(header):
        return header if filled(header[width:]) else header[:width]
    if all(is_blank(row[len(header) :]) for row in rows):
        return header + [""] * (width - len(header))
    # R's write.table gives its row names no heading.
    labels = [row[0] for row in rows]
    is_counted = len(rows) > 2 and labels == [str(row + 1) for row in range(len(rows))]
    is_quoted = lines[0].startswith('"') and len(set(labels)) == len(labels)
    is_row_names = is_counted or (is_quoted and all(map(is_word, header)))
    return ["", *header] if width == len(header) + 1 and is_row_names else header


def _find_end(
    content: Content, start: int, separator: str, first_rows: list[list[str]], width: int
) -> tuple[int, list[list[str]], list[list[str]]]:
    """The offset after the table, its last rows, and the notes below them."""
    first = max(start, len(content) - _TAIL_BYTES)
    lines = content[first:].splitlines(keepends=True)[int(first > start) :][-HEAD_ROWS:]
    # A line with an odd quote belongs to a cell of several lines.
    lines = lines[max((i + 1 for i, line in enumerate(lines) if line.count(b'"') % 2), default=0) :]
    rows = [next(csv.reader([as_text(line)], delimiter=separator)) for line in lines]
    kept = find_end(rows, first_rows, width)
    while kept and not lines[kept - 1].strip(b" \r\n\x1a"):
        kept -= 1
    return (
        len(content) - sum(map(len, lines[kept:])),
        list(filter(filled, rows[:kept])),
        rows[kept:],
    )
