"""The examples of the API's description. The first gives its model the alias that the rest use."""

import json
import math
from pathlib import Path

ALIAS = "example"

_HOURS = [row * 7 % 24 for row in range(30)]
_PRICES = [1 + row * 3 % 5 for row in range(30)]
TABLE = {
    "sales": [
        round(50 - 3 * price + 8 * math.sin(hour / 4) + math.sin(row * row), 1)
        for row, (price, hour) in enumerate(zip(_PRICES, _HOURS, strict=True))
    ],
    "price": _PRICES,
    "hour": _HOURS,
}
NEW_ROWS = {"price": [2, 4], "hour": [9, 17]}
FORMULA = "sales ~ price + s(hour)"
EXPORT = json.loads(Path(__file__).with_name("example_export.json").read_bytes())
"""`sales ~ price`, as the first release exported it. Every later one must import it."""
