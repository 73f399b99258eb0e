"""Predictions, with their intervals and terms, for any table."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from plm.arrays import Array, Floats, Ints
from plm.columns import Column, cell_text
from plm.data.conventions import has_column, left_out_of, names_of
from plm.data.loading import columns_of, gaps
from plm.data.rows import Frame
from plm.data.schema import ABSENT, UNSEEN
from plm.data.source import Table
from plm.data.trials import shares
from plm.errors import DataError, quoted
from plm.inference.fitted import Fitted
from plm.model.curves import FittedCurve, curves_of
from plm.model.intervals import Intervals, check_interval
from plm.model.ordinary import ordinary_ranges
from plm.model.original_scale import OriginalScale
from plm.model.row import OneRow
from plm.results import Metrics, Prediction, Skipped
from plm.spec.options import PredictOptions
from plm.spec.spec import Spec
from plm.spec.terms import Variable
from plm.terms.blocks import Block
from plm.terms.coding import INTERCEPT
from plm.terms.linear import product

_CHUNK_CELLS = 2_000_000
_CHUNK_ROWS = 16_000
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")


class Scorer:
    def __init__(self, spec: Spec, fitted: Fitted) -> None:
        self.spec, self.fitted = spec, fitted
        self.family, self.design = fitted.family, fitted.predictor.design
        self.needs = fitted.schema.needs(spec.predictors)
        self.classes = fitted.classes(spec)
        self.width = sum(
            term.size for term in self.design.smooths if len(term.variables) > 1
        ) + len(fitted.predictor.theta)
        self.chunk_size = max(500, min(_CHUNK_ROWS, _CHUNK_CELLS // self.width))
        self._one_row = OneRow(spec, fitted)
        self._ordinary = ordinary_ranges(spec, fitted)
        self._response_columns = spec.response.columns

    @np.errstate(all="ignore")
    def predict(self, table: Table, options: PredictOptions) -> Prediction:
        schema, left_out = self.fitted.schema.for_table(table), left_out_of(table)
        is_plain = schema is self.fitted.schema and not left_out
        back = self._original_scale if options.original_scale else None
        if options.interval or options.level:
            check_interval(self.spec, self.fitted, options)
        elif is_plain and not (options.terms or back or self._has_response(table)):
            eta = self._one_row.eta(table)
            if eta is not None:
                return self._answers(eta, np.empty(0, dtype=np.intp), [], lambda values, *_: values)
        columns = columns_of(table, self.needs or names_of(table)[:1])
        n = len(next(iter(columns.values()), ()))
        read, everything = schema.read, range(n)
        frame = Frame(
            {v.key: read(v, columns, everything) for v in self.spec.predictors}, everything
        )
        unusual = self._unusual(frame)
        if unusual:
            schema.check_codes({name: columns[name] for v in unusual for name in v.columns})
        frame, skipped = self._usable(frame, columns, unusual)
        skipped = [Skipped(each.row, left_out.get(each.row, each.reason)) for each in skipped]
        answered = frame.positions

        def spread(values: Array, gap: Any = np.nan) -> Array:
            if not skipped:
                return values
            result = np.full(n, gap, dtype=values.dtype)
            result[answered] = values
            return result

        chunks = [frame] if len(frame) <= self.chunk_size else frame.chunks(self.chunk_size)
        found = [self._on_chunk(chunk, options) for chunk in chunks]
        joined = (
            found[0]
            if len(found) == 1
            else {key: np.concatenate([each[key] for each in found], axis=-1) for key in found[0]}
        )
        eta = joined.pop("eta")
        result = self._answers(eta, self._extrapolated(frame, columns, unusual), skipped, spread)
        ends = eta[0], eta[0]
        weights = self._weights(table, frame) if options.interval or back else None
        if options.interval:
            ends = self._intervals.ends(
                eta[0], joined.pop("variance"), options, frame.values, weights
            )
        if back:
            eta, ends = back(eta[0], ends, options, frame.values, weights)
            result.predictions = spread(eta[0])
        if options.interval:
            result.lower, result.upper = map(spread, ends)
        if options.terms:
            result.terms = {name: spread(values) for (_, name), values in joined.items()}
        if self._has_response(table):
            # A response column full of placeholders should not stand in the way of predictions.
            with suppress(DataError):
                result.metrics = self._metrics(table, frame, eta, back)
        return result

    def _answers(
        self, eta: Floats, extrapolated: Ints, skipped: list[Skipped], spread: Callable[..., Array]
    ) -> Prediction:
        mean = self.family.mean(eta, self.fitted.predictor.extra)
        if not self.classes:
            return Prediction(spread(mean), extrapolated, skipped)
        labels = spread(self._labels[mean.argmax(axis=0)], None)
        probabilities = dict(zip(self.classes, map(spread, mean), strict=True))
        return Prediction(labels, extrapolated, skipped, probabilities=probabilities)

    def _has_response(self, table: Table) -> bool:
        for name in self._response_columns:  # noqa: SIM110  A generator would cost a row 5%.
            if not has_column(table, name):
                return False
        return True

    def _unusual(self, frame: Frame) -> list[Variable]:
        """The variables that may need a rule: for a gap, a code, or a value out of range."""
        found = []
        for variable, low, high in self._ordinary:
            values = frame.values[variable.key]
            # A missing number is the least, and compares false.
            if not (
                len(values) and low <= values[values.argmin()] <= values[values.argmax()] <= high
            ):
                found.append(variable)
        return found

    def _usable(
        self, frame: Frame, columns: Mapping[str, Column], unusual: list[Variable]
    ) -> tuple[Frame, list[Skipped]]:
        reasons: dict[int, str] = {}
        if (lacking := gaps([frame.values[each.key] for each in unusual])) is not None:
            for variable in reversed(self.spec.predictors):
                values, name = frame.values[variable.key], quoted(variable.name)
                schema = self.fitted.schema
                coded = schema.is_category(variable)
                missing = np.flatnonzero(values == ABSENT if coded else np.isnan(values))
                reasons.update(dict.fromkeys(missing.tolist(), f"{name} is missing."))
                for row in np.flatnonzero(values == UNSEEN).tolist() if coded else ():
                    cell = cell_text(columns[variable.columns[0]], row)
                    found = "is" if variable.is_plain else "has a value, at"
                    reasons[row] = (
                        f"{name} {found} {quoted(cell)}, which no training row had."
                        f"{schema.hint(variable, cell)}"
                    )
            frame = frame.take(np.flatnonzero(~lacking))
        if (unseen := self.fitted.coding.unseen(self.design.linear, frame.values)) is not None:
            rows = frame.places[unseen].tolist()
            reasons.update(
                dict.fromkeys(
                    rows, "No complete training row had this category, or these together."
                )
            )
            for own, seen in zip(
                self.spec.formula.absorbed, self.fitted.coding.absorbed, strict=True
            ):
                reason = (
                    f"This level of {quoted(own.name)} has no effect: none of its rows was fitted."
                )
                reasons.update(dict.fromkeys(frame.places[~seen.on(frame.values)].tolist(), reason))
            frame = frame.take(np.flatnonzero(~unseen))
        return frame, [Skipped(row, reasons[row]) for row in sorted(reasons)]

    def _on_chunk(self, frame: Frame, options: PredictOptions) -> dict[Any, Floats]:
        if not (options.interval or options.terms):
            return {"eta": self.fitted.predictor.eta(frame)}
        blocks = self.design.blocks(frame)
        found: dict[Any, Floats] = {"eta": self.fitted.predictor.eta(frame, blocks)}
        if options.interval:
            groups = self.fitted.predictor.group_blocks(frame)
            found["variance"] = self._intervals.variance(blocks, groups) + self._beyond(frame)
        if options.terms:
            found |= {("term", name): values for name, values in self._terms(frame, blocks).items()}
        return found

    def _beyond(self, frame: Frame) -> Floats:
        """The variance that the smooths add where they extrapolate."""
        variance = np.zeros(len(frame))
        outside = [term.outside(frame.values) for term in self.design.smooths]
        for curve, (number, _) in zip(self._curves, self.design.curves, strict=False):
            term, rows = curve.term, outside[number]
            if (slots := term.slots_of(frame.values)) is not None:
                rows = rows & (slots == curve.slot)
            if rows.any():
                added = curve.variance_beyond([frame.values[key][rows] for key in term.variables])
                multiplier = frame.values[term.by][rows] if term.by and slots is None else 1
                variance[rows] += added * multiplier**2
        return variance

    @cached_property
    def _curves(self) -> list[FittedCurve]:
        return curves_of(self.spec, self.fitted)

    def _extrapolated(
        self, frame: Frame, columns: Mapping[str, Column], unusual: list[Variable]
    ) -> Ints:
        if not unusual and all(term.has_one_reach for term in self.design.smooths):
            return np.empty(0, dtype=np.intp)
        found, keys = np.zeros(len(frame), dtype=bool), {variable.key for variable in unusual}
        for key, (low, high) in self.fitted.coding.ranges.items():
            if key in keys:
                found |= (frame.values[key] < low) | (frame.values[key] > high)
        for term, smooth in zip(self.design.smooths, self.spec.formula.smooths, strict=True):
            if term.has_one_reach and term.variables[0] not in keys:
                continue
            outside = term.outside(frame.values)
            if term.extrapolation == "error" and outside.any():
                row = frame.positions[int(outside.argmax())]
                names = [name for variable in smooth.variables for name in variable.columns]
                cells = ", ".join(
                    f"{quoted(name)} = {cell_text(columns[name], row)[:40]}" for name in names
                )
                raise DataError(
                    "extrapolation",
                    f"Row {row}: {cells} is outside the range that {smooth.name} was fitted on, "
                    "and the model has `extrapolation=error`. Remove the row, or refit with "
                    "`hold`.",
                )
            found |= outside
        rows = found.nonzero()[0]
        return rows if isinstance(frame.positions, range) else frame.positions[rows]

    @cached_property
    def _labels(self) -> Array:
        """Whole numbers and booleans come back as such, whatever format they were fitted from."""
        labels: Any = self.classes or ()
        if set(labels) == {"false", "true"}:
            labels = [label == "true" for label in labels]
        elif all(map(_WHOLE.fullmatch, labels)):
            labels = [int(label) for label in labels]
        return np.array(labels, dtype=object)

    @cached_property
    def _intervals(self) -> Intervals:
        assert self.fitted.uncertainty is not None
        return Intervals(self.family, self.fitted.predictor, self.fitted.uncertainty)

    @cached_property
    def _original_scale(self) -> OriginalScale:
        return OriginalScale(self.spec, self.fitted)

    def _weights(self, table: Table, frame: Frame) -> Floats | None:
        weights = self.spec.weights
        return (
            self._beside(table, frame, weights)
            if weights and has_column(table, weights.name)
            else None
        )

    def _beside(self, table: Table, frame: Frame, variable: Any) -> Array:
        """An optional variable's values on the answered rows."""
        columns = columns_of(table, [*list(self.needs)[:1], *variable.columns])
        schema = self.fitted.schema.for_table(table)
        schema.check_codes({name: columns[name] for name in variable.columns})
        values = schema.read(variable, columns, range(len(columns[variable.columns[0]])))
        return values if isinstance(frame.positions, range) else values[frame.positions]

    def _metrics(
        self, table: Table, frame: Frame, eta: Floats, back: OriginalScale | None
    ) -> Metrics | None:
        y, weights = self._beside(table, frame, self.spec.response), self._weights(table, frame)
        origin = self.fitted.origin
        if back:
            y, origin = back.inverse(y), float(back.inverse(np.array(origin)))
        if self.fitted.schema.counts_successes:
            if weights is None:
                return None
            y = shares(y, weights)
        known = y >= 0 if self.classes else ~np.isnan(y)
        if weights is not None:
            known &= weights > 0
            weights = weights[known]
        if not known.any():
            return None
        errors = self.family.error_sums(
            y[known],
            eta[:, known],
            self.fitted.predictor.extra,
            weights,
            origin,
        )
        return self.family.metrics(errors)

    def _terms(self, frame: Frame, blocks: list[Block]) -> dict[str, Floats]:
        """Contributions that add up to each linear predictor."""
        predictor, design, coding = self.fitted.predictor, self.design, self.fitted.coding
        count, terms = len(design.linear.products), {}
        smooths = [
            smooth.name + (f":{smooth.by.name}" if smooth.by else "")
            for smooth in self.spec.formula.smooths
        ]
        for number, label in enumerate(self.fitted.predictor_labels(self.spec)):
            own = predictor.layouts[number].linear(design, predictor.theta[predictor.spans[number]])
            beta = design.linear.in_caller_units(own)
            if coding.has_intercept:
                terms[label + INTERCEPT] = np.full(len(frame), beta[0])
            for name, keys, slope in zip(
                coding.terms, design.linear.products, beta[1:], strict=False
            ):
                terms[label + name] = slope * product(frame.values, keys)
            for name, block, table in zip(
                [*coding.terms[count:], *smooths],
                blocks[1:],
                predictor.tables[number][1:],
                strict=True,
            ):
                terms[label + name] = block.times(table)
        for grouping, effects in zip(self.spec.formula.groupings, predictor.groups, strict=True):
            terms[grouping.name] = terms.get(grouping.name, 0) + effects.on(frame.values)
        if design.offsets:
            terms["(Offset)"] = design.offset(frame)
        return terms
