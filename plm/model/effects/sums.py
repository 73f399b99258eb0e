"""One pass over the rows: each group's sums of the effects and of their gradients."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from plm.arrays import Array, Floats
from plm.data.loading import gaps
from plm.data.rows import Frame, merged
from plm.data.schema import Positions, Schema
from plm.errors import DataError, quoted
from plm.model.effects.changes import Change, Columns
from plm.model.effects.gradients import Response, RowEffects
from plm.spec.terms import Variable
from plm.terms.blocks import Dense
from plm.terms.linear import Factor

_CHUNK_CELLS = 2_000_000
_CHUNK_ROWS = 16_000

Sums = dict[Any, Any]
"""`rows` and `weight` for each group, `values` and `extra` for each outcome and group, and under
each block's key the gradient for each outcome, predictor and group. Sums of parts add up."""


@dataclass(frozen=True)
class Averaging:
    """The groups and the weights, which are read as the table has them."""

    schema: Schema
    by: tuple[Variable, ...]
    weights: Variable | None

    @property
    def groups(self) -> Factor:
        keys = tuple(each.key for each in self.by)
        return Factor(keys, tuple(len(self.schema.levels[key]) for key in keys), ())

    def read(self, columns: Columns, positions: Positions) -> dict[str, Array]:
        """A row without a group gets −1, and one without a weight NaN."""
        group, weight = np.zeros(len(positions), np.intp), np.ones(len(positions))
        if self.by:
            codes = {each.key: self.schema.read(each, columns, positions) for each in self.by}
            group = np.where(np.min([*codes.values()], axis=0) < 0, -1, self.groups.cells(codes))
        if self.weights:
            weight = self.schema.read(self.weights, columns, positions)
            if (negative := weight < 0).any():
                raise DataError(
                    "negative_value",
                    f"Column {quoted(self.weights.name)}, row {positions[int(negative.argmax())]} "
                    "is negative. Weights must be 0 or more.",
                )
        return {"group": group, "weight": np.where(weight > 0, weight, np.nan)}


@dataclass(frozen=True)
class Summation:
    """Gives a part's usable rows, and the `Sums` of each change and each of the model's fits."""

    responses: tuple[Response, ...]
    schema: Schema
    changes: tuple[Change, ...]
    averaging: Averaging

    @np.errstate(all="ignore")
    def __call__(self, columns: Columns, positions: Any) -> tuple[int, dict[tuple[int, int], Sums]]:
        values = self.averaging.read(columns, positions)
        for variable in self.responses[0].spec.predictors:
            values[variable.key] = self.schema.read(variable, columns, positions)
        usable = self._usable(Frame(values, range(len(positions))))
        found = (
            {(number, fit): sums}
            for number, change in enumerate(self.changes)
            for fit, sums in self._of_change(change, usable, columns, positions)
        )
        return len(usable), merged(found) or {}

    def _usable(self, frame: Frame) -> Frame:
        """The rows that would get a prediction."""
        if (lacking := gaps(frame.values.values())) is not None:
            frame = frame.take(np.flatnonzero(~lacking))
        fitted = self.responses[0].fitted
        unseen = fitted.coding.unseen(fitted.predictor.design.linear, frame.values)
        return frame if unseen is None else frame.take(np.flatnonzero(~unseen))

    def _of_change(
        self, change: Change, usable: Frame, columns: Columns, positions: Positions
    ) -> Iterator[tuple[int, Sums]]:
        ends = [change.set_to(to, self.schema, columns, positions) for to in change.labels or ()]
        slopes = {} if ends else change.slopes(self.schema, columns, positions)
        for chunk in usable.chunks(self._chunk_size):
            for end in ends:
                kept = self._usable(_with(chunk, end))
                if len(kept) < len(chunk):
                    chunk = chunk.take(chunk.places.searchsorted(kept.places))
            if not len(chunk):
                continue
            frames = [_with(chunk, end) for end in ends] or [chunk]
            for fit, response in enumerate(self.responses):
                if ends:
                    effects = response.level(frames[1]) - response.level(frames[0])
                else:
                    effects = response.slope(chunk, {k: v[chunk.places] for k, v in slopes.items()})
                far = _extrapolated(response, frames, positions)
                yield fit, self._summed(effects, chunk) | {"extrapolated": far}

    @property
    def _chunk_size(self) -> int:
        response = self.responses[0]
        predictor = response.fitted.predictor
        width = len(predictor.design.linear.products) + len(response.outcomes) ** 2 * 10
        width += sum(term.size for term in predictor.design.smooths if len(term.variables) > 1)
        return max(500, min(_CHUNK_ROWS, _CHUNK_CELLS // width))

    def _summed(self, effects: RowEffects, chunk: Frame) -> Sums:
        group, weight = chunk.values["group"], chunk.values["weight"]
        count, n = self.averaging.groups.size, len(chunk)

        def by_group(rows: Floats) -> csc_array:
            """Has a row for each of these and each group, which is zero outside that group."""
            rows = rows.reshape(-1, n) * weight
            places = (group[:, None] + count * np.arange(len(rows))).ravel()
            starts = len(rows) * np.arange(n + 1)
            return csc_array((rows.T.ravel(), places, starts), shape=(len(rows) * count, n))

        gradients = merged(
            {key: by_group(times) @ (block.values.T if isinstance(block, Dense) else block.sparse)}
            for key, block, times in effects.pieces
        )
        return {
            **gradients,
            "rows": np.bincount(group, minlength=count),
            "weight": np.bincount(group, weight, count),
            "values": by_group(effects.values) @ np.ones(n),
            "extra": by_group(effects.extra) @ np.ones(n),
        }


def _with(chunk: Frame, variables: dict[str, Array]) -> Frame:
    """`variables` have a value for every row of the part."""
    places = chunk.places
    return Frame(chunk.values | {key: own[places] for key, own in variables.items()}, places)


def _extrapolated(response: Response, frames: list[Frame], positions: Positions) -> int:
    """How many rows are out of range, in any of the frames."""
    fitted, found = response.fitted, np.zeros(len(frames[0]), dtype=bool)
    for frame in frames:
        for key, (low, high) in fitted.coding.ranges.items():
            found |= (frame.values[key] < low) | (frame.values[key] > high)
        terms = zip(fitted.predictor.design.smooths, response.spec.formula.smooths, strict=True)
        for term, smooth in terms:
            found |= (outside := term.outside(frame.values))
            if term.extrapolation == "error" and outside.any():
                raise DataError(
                    "extrapolation",
                    f"Row {positions[frame.places[outside.argmax()]]}, or a point of `values`, is "
                    f"outside the range that {smooth.name} was fitted on, and the model has "
                    "`extrapolation=error`.",
                )
    return int(found.sum())
