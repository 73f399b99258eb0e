"""How far new rows have moved from the training rows. It needs no response.

A finding needs a change large enough to matter, and a p-value that is small even among all the
columns. Rows from the training population get one in at most about 1% of calls.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plm.arrays import Bools, Ints
from plm.columns import Column, as_text, canonical, in_units
from plm.data.conventions import names_of
from plm.data.loading import gaps, parts_of
from plm.data.rows import Frame, merged
from plm.data.schema import ABSENT, UNSEEN
from plm.data.source import Source, Table
from plm.diagnostics.two_sample import Changes, over_levels, over_ranges, share_test
from plm.errors import listed, quoted
from plm.inference.fitted import Fitted
from plm.inference.histograms import Histogram, predicted, used_columns
from plm.results import Drift, Note, Shift
from plm.spec.spec import Spec

_LEVEL = 0.01
"""For the distances together. Gaps and new levels get a quarter as much each."""
_LEAST_DISTANCE = 0.1
_LEAST_LOST = 0.01
"""Of the rows, that gaps or new levels must cost."""
_LISTED, _LABEL_LENGTH = 20, 100
_NO_BINS = (
    "This model was stored by an earlier release, and has no bins of its training rows. "
    "Fit it again to get distances."
)


@dataclass(frozen=True)
class _Tally:
    """One column's new rows. Tallies of a table's parts add up."""

    counts: Ints
    missing: int = 0
    unseen: int = 0
    new_levels: tuple[str, ...] = ()

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(
            self.counts + other.counts,
            self.missing + other.missing,
            self.unseen + other.unseen,
            _first({*self.new_levels, *other.new_levels}),
        )


@dataclass(frozen=True)
class DriftReport:
    drift: Drift
    findings: list[Note]
    n_scored: int
    """The rows that the model can predict."""


def drift(spec: Spec, fitted: Fitted, data: Table | Source) -> DriftReport:
    """Distances compare complete rows, as the training rows were."""
    fitted = replace(fitted, schema=fitted.schema.for_table(data))
    stored, schema, used = fitted.histograms, fitted.schema, used_columns(spec)
    names = list(used) or list(data.names if isinstance(data, Source) else names_of(data))[:1]
    found = merged(parts_of(data, names)(lambda *part: _tally(spec, fitted, *part)))
    n, n_scored, tallies, predictions = found or (0, 0, {}, None)
    level = _LEVEL / (len(used) + 1)
    shifts, notes = {}, list[Note]()
    for name, tally in tallies.items():
        histogram = stored.columns[name] if stored else None
        changes = _changes(histogram, tally.counts)
        levels = schema.levels.get(used[name].key)
        shifts[name] = Shift(
            *_distance(changes),
            missing=tally.missing / n,
            training_missing=stored.missing[name] / stored.n_input if stored else None,
            unseen=tally.unseen / n if levels else None,
            new_levels=list(tally.new_levels),
        )
        if stored and histogram:
            subject = _Subject(quoted(name), histogram, levels, schema.kinds.get(name, "number"))
            notes += subject.moved(changes, level)
            notes += _on_new_levels(name, tally, n, histogram, level / 4)
            notes += _on_gaps(name, tally, n, stored.missing[name], stored.n_input, level / 4)
    changes = _changes(stored.predictions, predictions) if stored else None
    if stored:
        classes = fitted.classes(spec)
        what = f"probability of {quoted(classes[1])}" if len(classes) == 2 else None
        what = what or quoted(spec.response.name)
        subject = _Subject(f"the predicted {what}", stored.predictions, classes, "number")
        notes += subject.moved(changes, level, "prediction_drift")
    result = Drift(n, shifts, Shift(*_distance(changes)), None if stored else _NO_BINS)
    return DriftReport(result, notes, n_scored)


@np.errstate(all="ignore")
def _tally(spec: Spec, fitted: Fitted, columns: Mapping[str, Column], positions: Any) -> Any:
    """A part's rows, those that can be predicted, each column's tally and the predictions' bins."""
    if not len(positions):
        return None
    stored, schema, used = fitted.histograms, fitted.schema, used_columns(spec)
    variables = {variable.key: variable for variable in (*spec.predictors, *used.values())}
    values = {key: schema.read(each, columns, positions) for key, each in variables.items()}
    absent = {
        key: own == ABSENT if key in schema.levels else np.isnan(own) for key, own in values.items()
    }
    complete = np.ones(len(positions), dtype=bool)
    for lacking in absent.values():
        complete &= ~lacking
    tallies = {}
    for name, variable in used.items():
        own = values[variable.key]
        unseen = np.zeros_like(complete)
        if levels := schema.levels.get(variable.key):
            unseen = (own == UNSEEN) | (own == len(levels))
        tallies[name] = _Tally(
            stored.columns[name].count(own[complete & ~unseen]) if stored else np.zeros(0, np.intp),
            int(absent[variable.key].sum()),
            int(unseen.sum()),
            _labels(columns[name], unseen),
        )
    frame = Frame(values, positions)
    if (lacking_rows := gaps(values[each.key] for each in spec.predictors)) is not None:
        frame = frame.take(np.flatnonzero(~lacking_rows))
    if (strange := fitted.coding.unseen(fitted.predictor.design.linear, frame.values)) is not None:
        frame = frame.take(np.flatnonzero(~strange))
    predictions = stored and merged(
        stored.predictions.count(predicted(fitted.predictor, fitted.family, chunk))
        for chunk in frame.chunks(4_000)
    )
    return len(positions), len(frame), tallies, predictions


def _labels(column: Column, rows: Bools) -> tuple[str, ...]:
    if not rows.any():
        return ()
    text = as_text(column)
    codes = np.unique(text.codes[rows]).tolist()
    return _first({canonical(text.labels[code])[:_LABEL_LENGTH] for code in codes})


def _first(labels: set[str]) -> tuple[str, ...]:
    return tuple(sorted(labels)[:_LISTED])


def _changes(histogram: Histogram | None, counts: Ints | None) -> Changes | None:
    if histogram is None or counts is None or not counts.any():
        return None
    return (over_levels if histogram.edges is None else over_ranges)(histogram.counts, counts)


def _distance(changes: Changes | None) -> tuple[float | None, float | None]:
    return (float(changes.sizes.max()), float(changes.p_values.min())) if changes else (None, None)


@dataclass(frozen=True)
class _Subject:
    """A column or the predictions, as a finding speaks of it."""

    name: str
    histogram: Histogram
    levels: tuple[str, ...] | None
    kind: str

    def moved(self, changes: Changes | None, level: float, code: str = "drift") -> Iterator[Note]:
        if changes is None:
            return
        # Of a set and its complement, the one that gained rows reads better.
        sizes = (changes.sizes + 1e-9 * (changes.after > changes.before)) * (
            changes.p_values < level
        )
        if sizes[best := int(sizes.argmax())] >= _LEAST_DISTANCE:
            yield Note(
                code,
                f"In {changes.after[best]:.0%} of the rows, {self.name} is "
                f"{self._described(changes.bins(best))}, against {changes.before[best]:.0%} in "
                "training. Check that the data are collected and coded as before; if they are, "
                "check the errors once the response is known, and refit on recent rows.",
            )

    def _described(self, bins: Ints) -> str:
        if (edges := self.histogram.edges) is None:
            labels = [(self.levels or ())[index] for index in bins]
            return ("one of " if len(labels) > 1 else "") + listed(labels)
        first, last = bins[0], bins[-1]
        below, above = ("below", "above") if self.kind == "number" else ("before", "after")
        if first == 0:
            return f"{below} {self._value(edges[last])}"
        if last == len(edges):
            return f"{above} {self._value(edges[first - 1])}"
        return f"between {self._value(edges[first - 1])} and {self._value(edges[last])}"

    def _value(self, edge: float) -> str:
        (value,) = in_units(np.array([edge]), self.kind)
        if not isinstance(value, str):
            return f"{value:.10g}"
        return f"{value[:10]} {value[11:16]} UTC" if "T" in value else value


def _on_new_levels(
    name: str, tally: _Tally, n: int, histogram: Histogram, level: float
) -> Iterator[Note]:
    """Some are to be expected: as many as training had rows alone in their level (Good–Turing)."""
    alone, rows = int((histogram.counts == 1).sum()), int(histogram.counts.sum())
    if _has_risen(alone, rows, tally.unseen, n, level):
        yield Note(
            "new_levels",
            f"In {tally.unseen / n:.1%} of the rows, {quoted(name)} has a level that no training "
            f"row had: {listed(tally.new_levels)}. Correct its spelling, or refit with such rows.",
        )


def _on_gaps(
    name: str, tally: _Tally, n: int, before: int, rows: int, level: float
) -> Iterator[Note]:
    if _has_risen(before, rows, tally.missing, n, level):
        yield Note(
            "missing_values",
            f"{quoted(name)} is missing in {tally.missing / n:.1%} of the rows, against "
            f"{before / rows:.1%} in training, and those get no prediction. Check its source.",
        )


def _has_risen(a: int, n: int, b: int, m: int, level: float) -> bool:
    return b / m - a / n >= _LEAST_LOST and bool(share_test(a, n, b, m) < level)
