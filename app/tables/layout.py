"""Finding the table among the rows of a sheet: titles lie above it, and notes and totals below."""

import re
from collections.abc import Collection, Sequence
from itertools import filterfalse
from statistics import median_low

from app.tables.names import loose
from plm.columns import MISSING

Row = Sequence[object]

HEAD_ROWS = 100
"""The header is looked for within this many rows."""

_SAMPLE_CELLS = 2_000
_NUMERIC = re.compile(r"[-+(]?[$€£]?[\d.,][-+\d.,:/eET %)]*")
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|gesamt|合计|总计) ?[:：]?")
_MEAN = re.compile(r"(average|mean|平均) ?[:：]?")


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


def find_end(tail: Sequence[Row], first_rows: Sequence[Row], width: int, every_row: bool) -> int:
    """How many of a file's last rows come before its totals and footnotes."""
    end = len(tail)
    for index in reversed(range(len(tail))):
        row, cells = tail[index], filled(tail[index])
        is_note = width > 1 and len(cells) == 1 and is_word(cells[0])
        if not cells:
            # An empty row at the very end is not ours to drop, but one above notes sets them off.
            if not all(map(is_blank, tail[index:end])):
                end = index
        elif (is_note and len(row) < width) or _is_summary(
            row, tail[:index], first_rows, every_row
        ):
            end = index
        elif not is_note:
            break
    return end


def _is_summary(row: Row, above: Sequence[Row], first_rows: Sequence[Row], every_row: bool) -> bool:
    """A row that opens with a word such as Total, where that word is no category of its column."""
    position, cell = next(item for item in enumerate(row) if not is_empty(item[1]))
    label = loose(cell) if isinstance(cell, str) else ""
    if not (above and (_TOTAL.fullmatch(label) or _MEAN.fullmatch(label))):
        return False
    others = [*above, *(other for other in first_rows if other != row)]
    column = [other[position] for other in others if position < len(other)]
    if not any(map(is_word, column)):
        return True
    # Among words it may be a rare category. Only a total would do harm as a row, and only in a fit.
    return not every_row and bool(_TOTAL.fullmatch(label)) and cell not in column
