"""CSV and TSV. pyarrow reads regular stretches of rows, and the csv module untidy ones."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.tables.columns import is_text
from app.tables.content import Content, release
from app.tables.dialect import LINE, as_text, find_dialect
from app.tables.encoding import as_utf8, wrong_encoding
from app.tables.layout import HEAD_ROWS, filled
from app.tables.limits import check_unpacked
from app.tables.notation import POINT, proven_marks
from app.tables.options import ReadOptions
from app.tables.table import LeftOut, ReadAs
from app.tables.table_file import TableFile, table_of
from plm.columns import Need
from plm.errors import DataError, quoted

_STRETCH_BYTES = 2**23
_UNTIDY_BYTES = 2**17
_LAST_LINE_BYTES = 2**16
_LABELS = pa.dictionary(pa.int32(), pa.string())
_ISO_FORMS = {
    pa.date32(): re.compile(r"\d{4}-\d\d-\d\d"),
    pa.timestamp("us"): re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"),
}


class CsvFile(TableFile):
    def __init__(
        self, content: Content, wanted: Collection[str], options: ReadOptions, every_row: bool
    ) -> None:
        self._content, encoding = as_utf8(content, options.encoding)
        self._dialect = dialect = find_dialect(self._content, wanted, options)
        self._every_row, self._missing = every_row, options.missing_texts
        self.names = dialect.names
        self.first_rows, self.last_rows = dialect.first_rows, dialect.last_rows
        self.read_as = ReadAs("CSV", encoding, dialect.separator, left_out=dialect.left_out)
        if options.decimal:
            self.marks = frozenset(options.decimal)
        elif dialect.separator != ",":
            unproven = frozenset() if dialect.separator == ";" else POINT
            self.marks = proven_marks(dialect.first_rows) or unproven
        self.read_as.decimal = min(self.marks) if len(self.marks) == 1 else None

    def read(self, needs: Mapping[int, Need]) -> pa.Table:
        start, end = self._dialect.start, self._dialect.end
        # A cell takes a byte at least, so only a very large file has to be counted.
        if end - start > 2**26:
            check_unpacked(cells=self._count_lines(start, end) * len(needs))
        first = dict(enumerate(zip_longest(*self._dialect.first_rows, fillvalue="")))
        types = {at: self._type(first.get(at, ()), need) for at, need in needs.items()}
        table = self._regular(start, end, types)
        return super().read(needs) if table is None else table

    def batches(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        start, line = self._dialect.start, self._dialect.first_line
        types = dict.fromkeys(positions, pa.string())
        size = _STRETCH_BYTES
        while True:
            last = LINE.search(self._content, start + size, self._dialect.end)
            end = last.end() if last else self._dialect.end
            table = self._regular(start, end, types)
            if table is not None:
                size = min(2 * size, _STRETCH_BYTES)
            elif size > _UNTIDY_BYTES:
                # The csv module is twenty times slower, so close in on the rows that need it.
                size //= 8
                continue
            else:
                table, end = self._untidy(start, end, line, positions)
            yield table
            line += self._count_lines(start, end)
            release(self._content)
            if (start := end) >= self._dialect.end:
                return

    def _type(self, first_cells: Sequence[str], need: Need) -> pa.DataType:
        """The type that the first rows suggest. pyarrow refuses it if a later cell differs."""
        cells = set(map(str.strip, first_cells)) - self._missing
        if need in ("any", "quantity", "number") and self.marks:
            number = rf"-?(?:0|[1-9]\d*)(?:[{max(self.marks)}]\d+)?(?:[eE][-+]?\d+)?"
            # Digits of one width may be codes, with a leading zero further down.
            widths = set(map(len, cells)) if all(map(str.isdigit, cells)) else {1}
            may_be_codes = need == "any" and len(widths) <= 1 and widths != {1}
            if re.fullmatch(f"(?:{number}\n)*", "\n".join([*cells, ""]), re.ASCII):
                return pa.string() if may_be_codes else pa.float64()
        if need in ("any", "quantity", "date") and cells:
            for kind, form in _ISO_FORMS.items():
                if all(map(form.fullmatch, cells)):
                    return kind
        # A dictionary is no gain where the cells all differ.
        return pa.string() if need != "category" and len(cells) > 80 else _LABELS

    def _regular(self, start: int, end: int, types: Mapping[int, pa.DataType]) -> pa.Table | None:
        """The rows between two offsets, if each is one whole line with something in it."""
        if self._dialect.padded:
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(self._content)[start:end]),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(len(self.names)))),
                    use_threads=end - start > 2**20,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._dialect.separator, ignore_empty_lines=len(self.names) > 1
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=list(map(str, types)),
                    column_types={str(position): kind for position, kind in types.items()},
                    null_values=list(self._missing),
                    decimal_point=max(self.marks, default="."),
                ),
            )
        except pa.ArrowInvalid:
            return None
        if self._content.find(b'"', start, end) >= 0:
            last_line = self._content[max(start, end - _LAST_LINE_BYTES) : end].splitlines()[-1]
            if last_line.count(b'"') % 2 or table.num_rows != self._count_lines(start, end):
                return None
        if not self._every_row and _may_have_empty_rows(table):
            return None
        return table_of(table.columns)

    def _untidy(
        self, start: int, end: int, first_line: int, positions: Sequence[int]
    ) -> tuple[pa.Table, int]:
        """The rows from `start` to the first that reaches `end`, and the offset after them."""
        offset, line = start, first_line

        def lines() -> Iterator[str]:
            nonlocal offset
            for match in LINE.finditer(self._content, start, self._dialect.end):
                offset = match.end()
                yield as_text(match[0])

        reader = csv.reader(
            lines(), delimiter=self._dialect.separator, skipinitialspace=True, strict=True
        )
        rows = []
        try:
            for row in reader:
                if cells := self._aligned(row, line):
                    rows.append([cells[position] for position in positions])
                line = first_line + reader.line_num
                if offset >= end:
                    break
        except csv.Error:
            raise DataError(
                "malformed_csv",
                f"Line {line} opens a quote that is not closed at the end of its cell. "
                'Close it, and write a quote inside a quoted cell as "".',
            ) from None
        columns = zip(*rows, strict=True) if rows else [() for _ in positions]
        try:
            return table_of([pa.array(column, pa.string()) for column in columns]), offset
        except UnicodeEncodeError as error:
            raise wrong_encoding("utf-8", error) from None

    def _aligned(self, row: list[str], line: int) -> list[str] | None:
        """One cell for each name, or `None` for a line that is no row of the table."""
        width = len(self.names)
        if not "".join(row).strip():
            return [""] * width if self._every_row and (len(row) > 1 or width == 1) else None
        if len(row) == width:
            return row
        if row[0].startswith("#"):
            comment, left_out = LeftOut(None, f"A comment: line {line}."), self.read_as.left_out
            left_out += [comment] * (len(left_out) < HEAD_ROWS and comment not in left_out)
            return None
        if filled(row[width:]) or filled(self.names[len(row) :]):
            raise DataError(
                "ragged_rows",
                f"Line {line} has {len(row)} cells and the header has {width}: "
                f"{quoted(self._dialect.separator.join(row))}. Give every line the same number, "
                f"put quotes round a cell that holds {quoted(self._dialect.separator)}, "
                "or set `separator`.",
            )
        return row + [""] * (width - len(row))

    def _count_lines(self, start: int, end: int) -> int:
        if start == end:
            return 0
        newline = ord("\n" if self._content.find(b"\n", start, end) >= 0 else "\r")
        data = np.frombuffer(self._content, np.uint8, end - start, start)
        blocks = (data[at : at + 2**18] for at in range(0, len(data), 2**18))
        ends = sum(int(np.count_nonzero(block == newline)) for block in blocks)
        return ends + int(data[-1] != newline)


def _may_have_gaps(column: pa.ChunkedArray) -> bool:
    """An empty row's cells have a space or two at most, and lengths are quick to find."""
    if column.type == pa.string():
        return (pc.min(pc.binary_length(column)).as_py() or 0) < 4
    return bool(column.null_count) or is_text(column.type)


def _may_have_empty_rows(table: pa.Table) -> bool:
    if not all(map(_may_have_gaps, table.columns)):
        return False
    all_empty = pa.scalar(True)
    for column in table.columns:
        if is_text(column.type):
            is_empty = pc.equal(pc.ascii_trim_whitespace(column.cast(pa.string())), "")
        else:
            is_empty = column.is_null()
        if not pc.any(all_empty := pc.and_(all_empty, is_empty)).as_py():
            return False
    return True
