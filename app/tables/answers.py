"""Predictions and key columns in the forms that every kind of reply shares."""

import math
from typing import Any

import numpy as np

from plm.arrays import Array
from plm.columns import Text, as_text
from plm.results import Prediction


def answer_columns(prediction: Prediction) -> dict[str, Array]:
    """A prediction as flat, named columns, each with a value for every input row."""
    columns = {"predictions": prediction.predictions}
    if prediction.lower is not None and prediction.upper is not None:
        columns |= {"lower": prediction.lower, "upper": prediction.upper}
    for label, values in (prediction.probabilities or {}).items():
        columns[f"probabilities[{label}]"] = values
    for term, values in (prediction.terms or {}).items():
        columns[f"terms[{term}]"] = values
    columns["extrapolated"] = np.zeros(len(prediction.predictions), dtype=bool)
    columns["extrapolated"][prediction.extrapolated] = True
    return columns


def to_list(column: Any) -> list[Any]:
    """A column as JSON values: `None` where a cell is missing, and dates in ISO 8601."""
    if isinstance(column, list):
        return column
    if isinstance(column, Text) or column.dtype.kind in "Mm":
        text = as_text(column)
        labels = [*(label or None for label in text.labels), None]
        return [labels[code] for code in text.codes.tolist()]
    return [number if math.isfinite(number) else None for number in column.tolist()]
