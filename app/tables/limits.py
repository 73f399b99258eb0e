"""How large a table may be."""

from plm.errors import LimitError

COLUMNS = 20_000
CELLS = 100_000_000
"""Rows times the columns that the model uses."""
UNPACKED_BYTES = 2**30
"""Size after decompression."""
SHEET_CELLS = 20_000_000
"""The rectangle round a sheet's cells, used or not."""
WHOLE_FILE_BYTES = 2**28
"""A dataset or gzipped file in JSON, xlsx or Stata, which are held in memory."""
SUBTOTAL_ROWS = 2**20
"""A longer dataset is not held in memory to look for subtotals. No sheet is longer."""


def check_size(count: int, limit: int, what: str) -> None:
    _check(count, limit, what, "Send less, or upload a long table to /datasets as CSV or Parquet.")


def check_columns(count: int) -> None:
    _check(count, COLUMNS, "columns", "Leave out those that the model does not use.")


def check_unpacked(*, cells: int = 0, size: int = 0) -> None:
    check_size(cells, CELLS, "cells in the columns used")
    check_size(size, UNPACKED_BYTES, "bytes when unpacked")


def _check(count: int, limit: int, what: str, advice: str) -> None:
    if count > limit:
        raise LimitError(
            "table_too_large",
            f"The table has at least {count:,} {what}, and the limit is {limit:,}. {advice}",
        )
