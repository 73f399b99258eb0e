"""From a table and a question to the average effects."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import product
from typing import Any

import numpy as np

from plm import limits
from plm.columns import Need
from plm.data.conventions import left_out_of
from plm.data.loading import parts_of
from plm.data.rows import merged
from plm.data.schema import Schema
from plm.data.source import Source, Table
from plm.data.surveys import Survey, learn, survey
from plm.errors import DataError, LimitError, quoted
from plm.inference.fitted import Fitted
from plm.model.coefficients import with_tests
from plm.model.effects.changes import Change, Columns, changes_of, uses_of
from plm.model.effects.errors import DeltaMethod, absorbed_keys, keys_without_error
from plm.model.effects.gradients import Response
from plm.model.effects.results import Effect, Effects
from plm.model.effects.sums import Averaging, Summation, Sums
from plm.model.quantiles import members
from plm.results import Coefficient, Note
from plm.spec.declared import as_list
from plm.spec.questions import EffectOptions
from plm.spec.spec import Spec, needs_of
from plm.spec.terms import Variable, column


def effect_needs(spec: Spec, fitted: Fitted, options: EffectOptions) -> dict[str, Need]:
    """The columns to read. A `variable` that has no effect is refused first."""
    for name in as_list(options.variable):
        uses_of(spec, name)
    by, weights = _beside(options)
    return needs_of([*by, *weights]) | fitted.schema.needs(spec.predictors)


@np.errstate(all="ignore")
def average_effects(
    spec: Spec,
    fitted: Fitted,
    reported: list[Coefficient],
    data: Table | Source,
    options: EffectOptions,
) -> Effects:
    parts = parts_of(data, list(effect_needs(spec, fitted, options)))
    schema, names = fitted.schema.for_table(data), dict.fromkeys(as_list(options.variable))
    by, weights = _beside(options)
    found: Any = merged(parts(_Inspection(schema, [*names], by))) or (0, {}, {})
    count, surveys, seen = found
    if not count:
        raise DataError("too_few_rows", "The data has 0 rows to average over.")
    changes = tuple(
        change
        for name in names
        for change in changes_of(spec, fitted, schema, name, options.values, {*seen.get(name, ())})
    )
    responses = tuple(Response(*member) for member in members(spec, fitted))
    averaging = _averaging(schema, surveys, by, weights)
    _check_size(responses, changes, averaging)

    n, sums = merged(parts(Summation(responses, schema, changes, averaging)))
    if not sums:
        raise DataError(
            "too_few_rows",
            "No row can be predicted, as it is or with `values`: each has a missing value, or a "
            "category that no training row had.",
        )
    tables = [_Table(response, averaging, reported) for response in responses]
    effects = [
        effect
        for (number, fit), own in sorted(sums.items())
        for effect in tables[fit].effects(changes[number], own)
    ]
    dropped = count - len(left_out_of(data)) - n
    return Effects(
        effects, n, dropped, list(_warnings(changes, absorbed_keys(fitted), sums, n, dropped))
    )


def _beside(options: EffectOptions) -> tuple[list[Variable], list[Variable]]:
    by = [column(name, "category") for name in dict.fromkeys(as_list(options.by))]
    return by, [column(name, "number") for name in as_list(options.weights)]


@dataclass(frozen=True)
class _Inspection:
    """The first pass: what could be a code for missing, the groups, and which columns are 0/1."""

    schema: Schema
    names: list[str]
    by: list[Variable]

    def __call__(self, columns: Columns, positions: Any) -> tuple[Any, ...]:
        schema, seen = self.schema, {}
        schema.check_codes(columns)
        for name in self.names:
            if schema.kinds.get(name) == "number":
                x = schema.quantity(name, columns[name], positions)
                tests = {0.0: x == 0, 1.0: x == 1, np.inf: (x != 0) & (x != 1) & ~np.isnan(x)}
                seen[name] = [value for value, rows in tests.items() if rows.any()]
        labels = {each.name: columns[each.name] for each in self.by}
        surveys = survey(labels, self.by, (), schema.conventions)
        return len(positions), surveys, seen


def _averaging(
    schema: Schema, surveys: dict[str, Survey], by: list[Variable], weights: list[Variable]
) -> Averaging:
    for name, found in surveys.items():
        if len(found.labels) > limits.LEVELS:
            raise LimitError(
                "too_many_levels",
                f"`by` takes at most {limits.LEVELS:,} groups, and {quoted(name)} has more.",
            )
    levels = learn(surveys, by, (), schema.conventions).levels
    own = Schema({each.name: "number" for each in weights}, levels, schema.conventions)
    return Averaging(own, tuple(by), next(iter(weights), None))


def _check_size(
    responses: tuple[Response, ...], changes: tuple[Change, ...], averaging: Averaging
) -> None:
    if len(changes) > limits.CHANGES:
        raise LimitError(
            "too_many_effects",
            f"That is {len(changes):,} slopes and contrasts; the limit is {limits.CHANGES}. "
            "Choose two levels with `values`.",
        )
    predictor = responses[0].fitted.predictor
    width = len(predictor.layouts) * sum(predictor.design.block_sizes)
    most = min(limits.EFFECTS, limits.EFFECT_CELLS // width)
    count = len(changes) * averaging.groups.size * sum(len(each.outcomes) for each in responses)
    if count > most:
        raise LimitError(
            "too_many_effects",
            f"That is {count:,} effects; the limit for this model is {most:,}. Use fewer groups "
            "in `by`, or fewer variables.",
        )


class _Table:
    """Turns one fit's sums into named effects with their tests."""

    def __init__(
        self, response: Response, averaging: Averaging, reported: list[Coefficient]
    ) -> None:
        self._response = response
        self._known = known = None if response.spec.is_penalised else response.fitted.uncertainty
        self._delta = known and DeltaMethod(response, known)
        self._without_error = keys_without_error(response, reported)
        self._by = [each.name for each in averaging.by]
        self._groups = list(product(*(averaging.schema.levels[each.key] for each in averaging.by)))

    def effects(self, change: Change, sums: Sums) -> Iterator[Effect]:
        outcomes = self._response.outcomes
        weights, counts = (np.tile(sums[key], len(outcomes)) for key in ("weight", "rows"))
        estimates, names = sums["values"] / weights, [""] * len(weights)
        if not np.isfinite(estimates[counts > 0]).all():
            raise DataError("not_finite", f"The effect {quoted(change.name)} is not finite.")
        found = list(map(Coefficient, names, estimates.tolist()))
        if (
            self._known
            and self._delta
            and self._without_error.isdisjoint(v.key for v in change.variables)
        ):
            errors = np.sqrt(self._delta.variance(sums)) / weights
            found = with_tests(names, estimates, errors, self._known)
        is_prefixed = len(outcomes) > 1 or self._response.spec.member is not None
        cells = product(outcomes, self._groups)
        for (outcome, labels), each, n in zip(cells, found, counts.tolist(), strict=True):
            group = dict(zip(self._by, labels, strict=True))
            name = f"{outcome}: " * is_prefixed + change.name
            name += " | " * bool(group) + ", ".join(f"{key}[{at}]" for key, at in group.items())
            if n:
                yield Effect(
                    name,
                    *astuple(each)[1:],
                    variable=change.column,
                    values=list(change.labels or ()) or None,
                    group=group,
                    outcome=outcome,
                    n=n,
                )


def _warnings(
    changes: tuple[Change, ...],
    absorbed: set[str],
    sums: dict[tuple[int, int], Sums],
    n: int,
    dropped: int,
) -> Iterator[Note]:
    if dropped:
        yield Note(
            "rows_dropped",
            f"{dropped:,} of {n + dropped:,} rows were dropped, for a missing value, an unseen "
            "category or a weight of 0.",
        )
    for number, change in enumerate(changes):
        own, name = sums.get((number, 0)), quoted(change.name)
        if lost := n - (int(own["rows"].sum()) if own else 0):
            yield Note(
                "unseen_combination",
                f"{name} leaves out {lost:,} rows, whose categories no training row would share.",
            )
        if absorbed.intersection(each.key for each in change.variables):
            yield Note(
                "partly_absorbed",
                f"The absorbed effects hold a term of {quoted(change.column)}, so {name} is only "
                "what its other terms add to that one.",
            )
        if change.has_jumps and not change.labels:
            yield Note(
                "jumps_left_out",
                f"The model also changes with {name} in steps, which a slope leaves out. A "
                "contrast of two `values` includes them.",
            )
        if own and own["extrapolated"]:
            yield Note(
                "extrapolated",
                f"{name} takes {own['extrapolated']:,} rows outside the training range.",
            )
