"""A failed job keeps no cell."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.storage.redaction import without_cells
from plm.errors import quoted
from tests.scale.support import finished, submit
from tests.service.support import sample


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("'\"\\`, =1rowclumn", min_size=1))
def test_any_quoted_cell_goes(cell):
    message = "Column 'pay', row 12: {} is not a number. The model's `k=3` needs at least 4 rows."
    assert without_cells(message.format(quoted(cell))).startswith(message.format("'…'"))


def test_a_message_without_cells_stays_whole():
    message = "'log(x)' cannot be told apart from 's(z)' in 1,200 rows; the limit is 60."
    message = f"Candidate 'rbf': {message}"
    assert without_cells(message, ["y ~ log(x) + s(z)"]) == message


@pytest.mark.parametrize(
    ("change", "options", "cell"),
    [
        ({"z": ["Byron", *range(199)]}, {}, "Byron"),
        ({"x": ["Byron"] * 200}, {}, "Byron"),
        ({"x": [73519.0] * 200}, {}, "73519"),
        ({"z": [73519.0, *range(199)]}, {"z_range": [0, 200]}, "73519"),
        ({"y": ["Byron", "Shelley", "Keats", "Keats"] * 50}, {"family": "binomial"}, "Byron"),
        ({"w": [-73519, *[1] * 199]}, {"weights": "w"}, "73519"),
        ({"x": ["Byron", "Keats"] * 100}, {"formula": "y ~ C(x, ref='Byran')"}, "Byron"),
    ],
)
def test_a_failed_job_names_the_column_but_not_the_cell(client, change, options, cell):
    body = {"formula": "y ~ x + s(z)", "data": sample() | change, **options}
    plain = client.post("/fit", json=body).json()
    assert cell in plain["detail"]
    error = finished(client, submit(client, **body))["error"]
    assert error["code"] == plain["code"]
    assert cell not in error["detail"]
    assert quoted(*change) in error["detail"]
