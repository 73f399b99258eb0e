"""Key columns as a JSON reply gives them."""

import math
from typing import Any

from plm.columns import Text, as_text


def to_list(column: Any) -> list[Any]:
    """A column as JSON values: `None` where a cell is missing, and dates in ISO 8601."""
    if isinstance(column, list):
        return column
    if isinstance(column, Text) or column.dtype.kind in "Mm":
        text = as_text(column)
        labels = [*(label or None for label in text.labels), None]
        return [labels[code] for code in text.codes.tolist()]
    return [number if math.isfinite(number) else None for number in column.tolist()]
