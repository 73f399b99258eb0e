"""A table as it was read: its columns, and what was settled on the way."""

from plm.data.conventions import Columns
from plm.storage.export import LeftOut as LeftOut
from plm.storage.export import ReadAs as ReadAs


class Table(Columns):
    read_as: ReadAs

    def leave_out(self, rows: list[LeftOut]) -> None:
        self.read_as.left_out += rows
        self.left_out = {each.row: each.reason for each in rows if each.row is not None}
