"""Finding the table among the rows of a sheet: titles lie above it, and notes and totals below."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from itertools import filterfalse, takewhile
from statistics import median_low

from app.tables.names import loose
from app.tables.options import ReadOptions
from app.tables.table import LeftOut
from plm.columns import MISSING, Column
from plm.data.totals import FOOT_ROWS, find_totals
from plm.errors import DataError, listed, quoted

Row = Sequence[object]

HEAD_ROWS = 100
"""The header is looked for within this many rows."""

WIDEST = 50
"""Totals are looked for within this many columns."""

_SAMPLE_CELLS = 2_000
_NUMERIC = re.compile(r"[-+(]?[$€£]?[\d.,][-+\d.,:/eET %)]*+|\W*+")
_UNIT = re.compile(r"[(\[].{1,30}[)\]]|(?:[^\W\d]|[%‰°$€£¥](?!\d)).{0,20}", re.DOTALL)
_MARK = re.compile(r"[(\[]?[\d*†]{1,3}[.)\]]?|[(\[]?[a-z][.)\]]|.{1,30}:")
"""What stands in the cell before a footnote, such as `1)` or `Source:`."""


def is_empty(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_word(cell: object) -> bool:
    if not isinstance(cell, str):
        return False
    return (text := cell.strip()) not in MISSING and not _NUMERIC.fullmatch(text)


def filled(row: Row) -> list[object]:
    return list(filterfalse(is_empty, row))


def is_blank(row: Row) -> bool:
    return all(map(is_empty, row))


def find_header(head: Sequence[Row], wanted: Collection[str]) -> tuple[int, int]:
    """The header's index, and how many of the wanted names it holds.

    It is the first row with the most wanted names or, failing those, the most words.
    """
    names = set(map(loose, wanted))
    sample = head[:: sum(map(len, head)) // _SAMPLE_CELLS + 1]
    usual_width = median_low([len(cells) for row in sample if (cells := filled(row))] or [0])
    best, best_rank = 0, (-1, False, -1)
    for index, row in enumerate(head):
        cells = filled(row)
        found = len(names.intersection(loose(name_of(cell)) for cell in cells))
        is_wide = 2 * len(cells) > usual_width
        if names and found == len(names) and is_wide:
            return index, found
        rank = (found, is_wide, sum(map(is_word, cells)))
        if rank > best_rank:
            best, best_rank = index, rank
    return best, max(best_rank[0], 0)


def name_of(cell: object) -> str:
    """A header cell as text: a sheet holds the year 2024 as 2024.0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


def has_units(rows: Sequence[Row]) -> bool:
    """Whether the first row has units, such as `kg` or `(m)`, where the others have numbers."""
    if len(rows) < 3 or not (cells := filled(rows[0])):
        return False
    units = []
    for position, cell in enumerate(rows[0]):
        if (text := name_of(cell).strip()) in MISSING or text == "-":
            continue
        below = _column(rows[1:], position)
        if cell in below or not (isinstance(cell, str) and _UNIT.fullmatch(text)):
            return False
        if below and not any(map(is_word, below)):
            units.append(text)
    # One bare word among other words may be a mistake in a row of data.
    is_bare = all(map(str.isalnum, units)) and len(cells) > 1 and "-" not in cells
    return len(units) > is_bare


def find_end(tail: Sequence[Row], first_rows: Sequence[Row], width: int) -> int:
    """How many of a file's last rows come before its footnotes."""
    end = len(tail)
    for index, row in reversed(list(enumerate(tail))):
        cells = filled(row)
        if not cells:
            # An empty row at the very end is not ours to drop, but one above notes sets them off.
            end = end if all(map(is_blank, tail[index:end])) else index
            continue
        *marks, text = (name_of(cell).strip() for cell in cells)
        is_rule = len(row) == 1 and not any(map(str.isalnum, text))
        is_prose = text.count(" ") > 1
        is_marked = is_prose and len(marks) == 1 and _MARK.fullmatch(marks[0])
        if width == 1 or not (is_rule or is_word(cells[-1])) or (marks and not is_marked):
            break
        above = _column(first_rows[:-1], row.index(cells[-1]))
        is_among_numbers = 2 * sum(map(is_word, above)) < len(above)
        if len(row) < width or is_among_numbers or (is_prose and ":" in name_of(cells[0])):
            end = index
    return end


def outside(what: str, rows: Sequence[Row]) -> list[LeftOut]:
    """Without their text, since a model keeps this and must hold none of a table's cells."""
    count = sum(not is_blank(row) for row in rows)
    return [LeftOut(None, f"{what}: {count} line{'s' * (count > 1)}.")] if count else []


def _column(rows: Sequence[Row], position: int) -> list[object]:
    return filled([row[position] for row in rows if position < len(row)])


def oddities(rows: Sequence[Row]) -> tuple[int, bool]:
    """How many last rows are labelled, and whether the last is odd, as `find_totals` means them."""
    if len(rows) < 3:
        return 0, False
    *above, last = rows
    is_odd = False
    for position, cell in enumerate(last[:WIDEST]):
        if is_empty(cell):
            is_odd |= len(_column(above, position)) == len(above)
        elif is_word(cell) and cell not in (column := _column(above, position)):
            is_odd |= len(set(column)) < len(column)
    column = _column(rows, last.index(filled(last)[0]))
    labels = list(takewhile(_is_label, reversed(column)))
    rest = column[: len(column) - len(labels)]
    is_foot = len(labels) <= FOOT_ROWS and len(rest) > max(1, len(labels))
    return len(labels) * (is_foot and not any(map(is_word, rest))), is_odd


def _is_label(cell: object) -> bool:
    return is_word(cell) and not any(map(str.isdigit, str(cell)))


def may_need_totals(found: Sized, needs: Sized, options: ReadOptions, every_row: bool) -> bool:
    """A prediction for a total does no harm, unless a response is there to score it against."""
    return options.skip_rows is not None or not every_row or len(found) > len(needs)


def rows_left_out(
    columns: Mapping[str, Column],
    count: int,
    options: ReadOptions,
    every_row: bool,
    cells_in: Callable[[int], Row],
    last_rows: Sequence[Row] = (),
) -> list[LeftOut]:
    """The rows in `skip_rows`, and the totals. Subtotals may be wanted, so a fit asks first."""
    found = [LeftOut(row, "In `skip_rows`.") for row in options.skipped_rows(count)]
    if options.keeps_totals:
        return found
    rows, names, is_sure = find_totals(columns, options, *oddities(last_rows))
    is_one_place = bool(rows) and rows[-1] - rows[0] < 2
    if options.skips_totals or (is_sure and (every_row or is_one_place)):
        return found + [LeftOut(row, "A total or mean of other rows.") for row in rows]
    if rows and not every_row and (is_sure or not found):
        label = next(filter(is_word, cells_in(rows[0])), None)
        subject = f"Row {rows[0]}, {quoted(label)}," if label else f"Row {rows[0]}"
        sign = f"sums up other rows in {listed(names)}" if names else "is unlike the rows above it"
        others = f" There are {len(rows):,} such rows." if len(rows) > 1 else ""
        raise DataError(
            "totals_row",
            f"{subject} {sign}.{others} "
            "Leave totals out with `skip_rows=totals`, or keep them with `skip_rows=none`.",
        )
    return found
