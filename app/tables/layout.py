"""Finding the table among the rows of a sheet: titles lie above it, and notes and totals below."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import filterfalse
from statistics import median_low

from app.tables.names import loose
from app.tables.options import ReadOptions
from app.tables.table import LeftOut
from plm.columns import MISSING, Column
from plm.data.totals import find_totals
from plm.errors import DataError, listed, quoted

Row = Sequence[object]

HEAD_ROWS = 100
"""The header is looked for within this many rows."""

WIDEST = 50
"""Totals are looked for within this many columns."""

_SAMPLE_CELLS = 2_000
_NUMERIC = re.compile(r"[-+(]?[$€£]?[\d.,][-+\d.,:/eET %)]*+|\W*+")
_UNIT = re.compile(r"[(\[].{1,30}[)\]]|(?:[^\W\d]|[%‰°$€£¥]).{0,20}", re.DOTALL)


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
        text = name_of(cell).strip()
        if is_empty(cell) or text in MISSING or text == "-":
            continue
        if (
            not (isinstance(cell, str) and _UNIT.fullmatch(text))
            or text[1:2].isdigit() > text[:1].isalpha()
        ):
            return False
        if cell in (below := _column(rows[1:], position)):
            return False
        units += [text] if below and not any(map(is_word, below)) else []
    # One bare word among other words may be a mistake in a row of data.
    return len(units) > 1 or any(
        len(cells) == 1 or "-" in cells or not unit.isalpha() for unit in units
    )


def find_end(tail: Sequence[Row], first_rows: Sequence[Row], width: int) -> int:
    """How many of a file's last rows come before its footnotes."""
    end = len(tail)
    for index in reversed(range(len(tail))):
        row, cells = tail[index], filled(tail[index])
        if not cells:
            # An empty row at the very end is not ours to drop, but one above notes sets them off.
            if not all(map(is_blank, tail[index:end])):
                end = index
            continue
        if len(row) == 1 < width and not any(map(str.isalnum, name_of(row[0]))):
            end = index  # A rule such as -----.
            continue
        # A note may have a mark of its own, such as `1)` or `Source:`, in the cell before it.
        has_mark = len(cells) == 2 and (is_word(cells[0]) or len(name_of(cells[0])) < 4)
        if not (width > 1 and is_word(cells[-1]) and (len(cells) == 1 or has_mark)):
            break
        above = _column(first_rows[:-1], row.index(cells[-1]))
        is_prose = str(cells[-1]).strip().count(" ") > 1 and above.count(cells[-1]) < 2
        is_misplaced = 2 * sum(map(is_word, above)) < len(above) and (not has_mark or is_prose)
        if (
            (len(row) < width and (is_prose or not has_mark))
            or is_misplaced
            or (is_prose and ":" in str(cells[0]) and not has_mark)
        ):
            end = index
        elif has_mark and (width == 2 or not is_prose):
            break
    return end


def outside(what: str, rows: Sequence[Row]) -> list[LeftOut]:
    """Without their text, since a model keeps this and must hold none of a table's cells."""
    count = sum(not is_blank(row) for row in rows)
    return [LeftOut(None, f"{what}: {count} line{'s' * (count > 1)}.")] if count else []


def _column(rows: Sequence[Row], position: int) -> list[object]:
    return filled([row[position] for row in rows if position < len(row)])


def oddities(rows: Sequence[Row]) -> tuple[bool, bool]:
    """Whether the last row is labelled, and whether it is odd, as `find_totals` means them."""
    *above, last = rows or [[]]
    is_labelled = is_odd = False
    for position, cell in enumerate(last[:WIDEST] if len(above) > 1 else ()):
        if not (is_empty(cell) or is_word(cell)):
            continue
        column = _column(above, position)
        if is_empty(cell):
            is_odd |= len(column) == len(above)
        elif cell not in column:
            is_odd |= len(set(column)) < len(column)
            is_first = is_blank(last[:position]) and not any(map(str.isdigit, str(cell)))
            is_labelled |= is_first and len(column) > 1 and not any(map(is_word, column))
    return is_labelled, is_odd


def rows_left_out(
    columns: Mapping[str, Column],
    count: int,
    options: ReadOptions,
    every_row: bool,
    cells_in: Callable[[int], Row],
    *hints: bool,
) -> list[LeftOut]:
    """The rows in `skip_rows`, and the totals. Subtotals may be wanted, so a fit asks first."""
    found = [LeftOut(row, "In `skip_rows`.") for row in options.skipped_rows(count)]
    if options.keeps_totals:
        return found
    rows, names, is_sure = find_totals(columns, options, *hints)
    if options.skips_totals or (
        is_sure and (every_row or len(rows) <= rows[-1] - rows[0] + 1 <= 2)
    ):
        return found + [LeftOut(row, "A total or mean of other rows.") for row in rows]
    if rows and not every_row and (is_sure or not found):
        label = "".join(
            f", {quoted(cell)}," for cell in list(filter(is_word, cells_in(rows[0])))[:1]
        )
        sign = f"sums up other rows in {listed(names)}" if names else "is unlike the rows above it"
        raise DataError(
            "totals_row",
            f"Row {rows[0]}{label} {sign}{f', as do {len(rows) - 1:,} more' * (len(rows) > 1)}. "
            "Leave totals out with `skip_rows=totals`, or keep them with `skip_rows=none`.",
        )
    return found
