"""A table as it was read: its columns, and what was settled on the way."""

from dataclasses import dataclass, field

from plm.data.conventions import Columns


@dataclass(frozen=True)
class LeftOut:
    row: int | None
    """Counted from 0 as in messages, or null for a title, units, a comment or a footnote."""
    reason: str


@dataclass
class ReadAs:
    """How a table was read. `decimal` and `date_order` are by column where the columns differ."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    decimal: str | dict[str, str] | None = None
    date_order: str | dict[str, str] | None = None
    left_out: list[LeftOut] = field(default_factory=list)


class Table(Columns):
    read_as: ReadAs

    def leave_out(self, rows: list[LeftOut]) -> None:
        self.read_as.left_out += rows
        self.left_out = {each.row: each.reason for each in rows if each.row is not None}
