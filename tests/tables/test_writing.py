"""Predictions as files."""

import csv
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.tables import to_list, write_predictions
from app.tables.formats import ARROW, CSV, PARQUET
from plm.columns import Text
from plm.errors import SpecError
from plm.results import Prediction, Skipped

VALUES = np.array([-1.5, np.nan, 1 / 3])
PREDICTION = Prediction(
    VALUES, np.array([2]), [Skipped(1, "a is missing")], VALUES - 1, VALUES + 1, {"s(z)": VALUES}
)
PARSERS = {
    ARROW: lambda content: pa.ipc.open_stream(content).read_all(),
    PARQUET: lambda content: pq.read_table(io.BytesIO(content)),
}


def csv_rows(prediction, keys):
    return list(csv.reader(io.StringIO(write_predictions(prediction, keys, CSV).decode(), None)))


@pytest.mark.parametrize("media_type", PARSERS)
def test_rows_are_marked_and_keys_pass_through(media_type):
    keys = {"id": Text(np.array([1, -1, 0]), ["=1+1", "007"]), "n": [1, None, 2**62]}
    assert PARSERS[media_type](write_predictions(PREDICTION, keys, media_type)).to_pydict() == {
        "id": ["007", None, "=1+1"],
        "n": [1, None, 2**62],
        "predictions": [-1.5, None, 1 / 3],
        "lower": [-2.5, None, 1 / 3 - 1],
        "upper": [-0.5, None, 1 / 3 + 1],
        "terms[s(z)]": [-1.5, None, 1 / 3],
        "extrapolated": [False, False, True],
        "skipped": [None, "a is missing", None],
    }


def test_csv_keeps_every_digit():
    header, *rows = csv_rows(PREDICTION, {})
    assert header[0] == "predictions"
    assert [row[0] for row in rows] == ["-1.5", "", repr(1 / 3)]
    assert rows[1][-2:] == ["false", "a is missing"]


def test_csv_holds_no_formula():
    labels = np.array(["=1+1", None, "-5"], dtype=object)
    prediction = Prediction(labels, np.array([], int), [], probabilities={"=1+1": VALUES})
    rows = csv_rows(prediction, {"@id": ["+A1", " =A1", "-1+A1"]})
    assert [row[:2] for row in rows] == [
        ["'@id", "predictions"],
        ["'+A1", "'=1+1"],
        ["' =A1", ""],
        ["'-1+A1", "-5"],
    ]


def test_a_key_cannot_hide_a_column_of_the_answer():
    with pytest.raises(SpecError, match="'lower'"):
        write_predictions(PREDICTION, {"lower": [1, 2, 3]}, CSV)


def test_keys_as_json_values():
    assert to_list(VALUES) == [-1.5, None, 1 / 3]
    assert to_list(Text(np.array([0, -1]), ["01"])) == ["01", None]
    assert to_list(np.array(["NaT", "2024-01-31"], "datetime64[D]")) == [None, "2024-01-31"]
