"""How the training rows were spread, so that later rows can be compared with them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from plm.arrays import Array, Floats, Ints
from plm.data.binning import LEAST_ROWS, bin_starts
from plm.data.rows import Frame, Rows
from plm.data.schema import LARGEST, Schema
from plm.errors import Checks
from plm.families import Family
from plm.spec.expressions import Constants, Name, Values
from plm.spec.spec import Spec
from plm.spec.terms import Variable
from plm.terms.layout import Predictor

_BINS = 20


@dataclass(frozen=True)
class Histogram:
    """Rows between each two `edges`, with open ends. Without edges, the rows at each level."""

    edges: Floats | None
    counts: Ints

    def count(self, values: Array) -> Ints:
        """Other rows in the same bins."""
        bins = values if self.edges is None else self.edges.searchsorted(values)
        return np.bincount(bins, minlength=len(self.counts))

    def suits(self, levels: int) -> bool:
        """Whether a stored one could be of a category with so many levels, or for 0 of numbers."""
        edges, counts = self.edges, self.counts
        if (edges is None) != (levels > 0) or not 0 <= counts.min() <= counts.max() < 2**31:
            return False
        if edges is None:
            return counts.shape == (levels,) and bool(counts.any())
        is_sorted = edges.ndim == 1 and len(edges) <= 2 * _BINS and (np.diff(edges) >= 0).all()
        return bool(is_sorted and counts.shape == (len(edges) + 1,) and counts.any())


@dataclass(frozen=True)
class Histograms:
    """`missing` counts each column's empty cells among all `n_input` rows."""

    columns: dict[str, Histogram]
    predictions: Histogram
    missing: dict[str, int]
    n_input: int

    def checks(self, spec: Spec, schema: Schema) -> Checks:
        used = used_columns(spec)
        yield "bins", self.columns.keys() == self.missing.keys() == used.keys() and self.n_input
        yield "bins", all(count <= self.n_input for count in self.missing.values())
        for name, variable in used.items():
            yield "bins", self.columns[name].suits(len(schema.levels.get(variable.key, ())))
        classes = len(schema.levels.get(spec.response.key, ()))
        yield "bins", self.predictions.suits(classes if classes > 2 else 0)


class _Unchecked(Name):
    """A column that only expressions use. It may be infinite, as long as they are not."""

    def evaluate(self, values: Values, constants: Constants) -> Any:
        return np.clip(values[self.name], -LARGEST / 2, LARGEST / 2)


def used_columns(spec: Spec) -> dict[str, Variable]:
    """A variable for each column that a prediction reads, in the column's own units."""
    plain = {variable.name: variable for variable in spec.predictors if variable.is_plain}
    plain = {each.name: each for variable in spec.predictors for each in variable.tested} | plain
    names = (name for variable in spec.predictors for name in variable.columns)
    return {name: plain.get(name) or Variable(_Unchecked(name), "quantity") for name in names}


def predicted(predictor: Predictor, family: Family, frame: Frame) -> Array:
    """One figure for each row: the mean, the event's probability, or the likeliest class."""
    mean = family.mean(predictor.eta(frame, predictor.design.blocks(frame)), predictor.extra)
    return mean if mean.ndim == 1 else mean[1] if len(mean) == 2 else mean.argmax(axis=0)


def histograms(
    spec: Spec, schema: Schema, rows: Rows, n: int, sample: Frame, predict: Callable[[Frame], Array]
) -> Histograms:
    """Of the `sample` of the n `rows`. Empty cells are counted in all rows."""

    def histogram(values: Array, key: str) -> Histogram:
        if values.dtype.kind == "f":
            return _of_numbers(values)
        return Histogram(None, np.bincount(values, minlength=len(schema.levels[key])))

    used = used_columns(spec)
    missing = rows.missing() if n < rows.n_input else {}
    predictions = np.concatenate([predict(chunk) for chunk in sample.chunks(rows.chunk_size)])
    return Histograms(
        {name: histogram(sample.values[each.key], each.key) for name, each in used.items()},
        histogram(predictions, spec.response.key),
        {name: missing.get(name, 0) for name in used},
        rows.n_input,
    )


def _of_numbers(values: Floats) -> Histogram:
    ordered = np.sort(values)
    low, high = ordered[0], ordered[-1]
    is_code = (
        high - low < min(_BINS, len(ordered) / LEAST_ROWS) and (ordered == np.floor(ordered)).all()
    )
    if is_code and abs(high) < 1e15:
        # Flags and scores count as levels do, so that a rare value keeps a bin of its own.
        edges = np.arange(low - 0.5, high + 1)
    else:
        starts = bin_starts(ordered, _BINS)[1:]
        below, above = ordered[starts - 1], ordered[starts]
        # A round number inside each gap, so that no edge is a row's own value.
        scale = 10.0 ** np.ceil(np.log10(2 / np.maximum(above - below, 1e-300)))
        edges = np.round((below + above) / 2 * scale) / scale
    places = ordered.searchsorted(edges, "right")
    return Histogram(edges, np.diff(places, prepend=0, append=len(ordered)))
