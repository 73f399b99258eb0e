"""A table or a source, surveyed and opened as `Rows`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from plm.arrays import Array, Bools
from plm.columns import (
    Column,
    as_column,
    canonical,
    cell_text,
    emptied,
    label_of,
    meaning,
    unknown_column,
)
from plm.data.conventions import Columns, conventions_of, has_column, left_out_of, names_of
from plm.data.learning import sources, with_learnt
from plm.data.rows import Frame, Rows, merged
from plm.data.schema import Positions, Schema
from plm.data.source import Source, Table, on_pass
from plm.data.surveys import Survey, learn, ranges_of, survey
from plm.data.totals import find_totals
from plm.data.trials import fractions, shares
from plm.errors import DataError, SpecError, listed, quoted
from plm.families.base import Invalid
from plm.spec.options import CellOptions
from plm.spec.spec import Spec, needs_of
from plm.spec.terms import Variable

_CHUNK_CELLS = 3_000_000
_CHUNK_ROWS = 40_000  # Small enough to stay in cache; not a power of two, which would thrash it.

_Task = Callable[[Mapping[str, Column], Any], Any]
"""Takes a part's columns, and the positions of its rows."""


def columns_of(table: Table, names: Iterable[str]) -> dict[str, Column]:
    columns = {}
    for name in names:
        if not has_column(table, name):
            raise unknown_column(name, names_of(table))
        columns[name] = as_column(name, table[name])
    if len(set(map(len, columns.values()))) > 1:
        short, *_, long = sorted(columns, key=lambda name: len(columns[name]))
        raise DataError(
            "ragged_columns",
            f"Column {quoted(short)} has {len(columns[short]):,} values, but {quoted(long)} has "
            f"{len(columns[long]):,}. Every column needs one value for each row.",
        )
    if rows := left_out_of(table):
        return {name: emptied(column, np.array(list(rows))) for name, column in columns.items()}
    return columns


def names_in(data: Table | Source) -> Sequence[str]:
    return data.names if isinstance(data, Source) else names_of(data)


def gaps(values: Iterable[Array]) -> Bools | None:
    """The rows that lack a usable value in any column, or `None` where there are none."""
    found = None
    for column in values:
        coded = column.dtype.kind == "i"
        if column.min(initial=0) >= 0 if coded else column.dot(column) >= 0:
            continue
        lacking = column < 0 if coded else np.isnan(column)
        found = lacking if found is None else found | lacking
    return found


@dataclass(frozen=True)
class _Encoder:
    """Turns a part's columns into a frame of its complete rows."""

    schema: Schema
    variables: Sequence[Variable]
    specs: Sequence[Spec]

    def __call__(self, columns: Mapping[str, Column], positions: Any) -> Frame:
        values = self._read(columns, positions)
        if self.schema.counts_successes and (trials := self.specs[0].weights):
            key = self.specs[0].response.key
            values[key] = shares(values[key], values[trials.key])
        dropped = gaps(values.values())
        for spec in self.specs:
            if invalid := spec.family.invalid(values[spec.response.key]):
                _refuse(invalid, spec.response, columns, positions)
            if spec.weights:
                negative = values[spec.weights.key] < 0
                problem = "is negative. Weights must be 0 or more"
                _refuse(
                    Invalid(negative, "negative_value", problem), spec.weights, columns, positions
                )
            if spec.weights and (weightless := values[spec.weights.key] == 0).any():
                dropped = weightless if dropped is None else dropped | weightless
        frame = Frame(values, positions)
        return frame if dropped is None else frame.take(np.flatnonzero(~dropped))

    def missing(self, columns: Mapping[str, Column], positions: Any) -> dict[str, int]:
        values = self._read(columns, positions)
        found = {variable.name: gaps([values[variable.key]]) for variable in self.variables}
        return {name: int(rows.sum()) for name, rows in found.items() if rows is not None}

    @np.errstate(all="ignore")
    def _read(self, columns: Mapping[str, Column], positions: Any) -> dict[str, Array]:
        return {v.key: self.schema.read(v, columns, positions) for v in self.variables}


def _refuse(
    invalid: Invalid, variable: Variable, columns: Mapping[str, Column], positions: Positions
) -> None:
    if invalid.rows.any():
        row = int(invalid.rows.argmax())
        raise DataError(
            invalid.code,
            f"Column {quoted(variable.name)}, row {positions[row]}: "
            f"{quoted(cell_text(columns[variable.columns[0]], row))} {invalid.problem}.",
        )


def load(
    data: Table | Source,
    specs: Sequence[Spec],
    variables: Sequence[Variable],
    schema: Schema | None = None,
    group: Variable | None = None,
) -> tuple[Schema, Rows]:
    """The rows that are complete in all `variables`, in the order of `time` if that is one."""
    names = list(needs_of(variables))
    spec = specs[0]
    coded = {variable for each in specs for variable in each.coded}
    ids = [v for each in specs for v in (*each.ids, group) if v and v not in coded]
    time = spec.time if spec.time in variables else None
    schema = schema and schema.for_table(data)
    conventions = schema.conventions if schema else conventions_of(data, [s.options for s in specs])
    # The rows that a model's own `skip_rows` names are those of its training table.
    skipped = [] if schema else _skipped(data, names, spec)

    def inspect(columns: Mapping[str, Column], _: Any) -> tuple[int, Any]:
        count = len(columns[names[0]])
        if schema:
            schema.check_codes(columns)
        return count, {} if schema else survey(columns, variables, ids, conventions)

    parts = parts_of(data, names, skipped)
    found = merged(parts(inspect))
    if not found or not found[0]:
        needed = len(spec.formula.terms) + len(spec.formula.smooths) + 1
        raise DataError("too_few_rows", f"The data has 0 rows; the model needs at least {needed}.")
    if schema:
        learnt = schema
    else:
        spec.options.skipped_rows(found[0])
        learnt = with_learnt(learn(found[1], variables, ids, conventions), variables, ids, parts)
        learnt = _with_classes(learnt, spec, found[1])
        used = (name for each in (spec.response, *spec.predictors) for name in each.columns)
        ranges = ranges_of(found[1], learnt, used)
        learnt = replace(learnt, open_ended=spec.open_ended, ranges=ranges)
    if spec.family.weights_are_trials and not schema:
        read = partial(learnt.read, spec.response)
        learnt = replace(
            learnt, counts_successes=not sum(parts(lambda *part: fractions(read(*part))))
        )
    encode = _Encoder(learnt, list(dict.fromkeys([*sources(variables), *variables])), specs)
    if isinstance(data, Source):
        parts = (
            parts_of(data.sorted_by(time.name, names), names, [*skipped, *left_out_of(data)])
            if time
            else parts
        )

        def each(task: Callable[[Frame], Any]) -> Iterable[Any]:
            return parts(lambda columns, positions: task(encode(columns, positions)))
    else:
        (frame,) = parts(encode)
        if time and (np.diff(frame.values[time.key]) < 0).any():
            frame = frame.take(np.argsort(frame.values[time.key], kind="stable"))

        def each(task: Callable[[Frame], Any]) -> Iterable[Any]:
            on_pass.get()()
            return [task(frame)]

    return learnt, Rows(
        each,
        _chunk_size(learnt, specs),
        found[0],
        lambda: merged(parts(encode.missing)),
        n_left_out=len({*skipped, *left_out_of(data)}),
    )


def parts_of(
    data: Table | Source, names: list[str], skipped: Sequence[int] = ()
) -> Callable[[_Task], Iterable[Any]]:
    """Runs a task on the named columns of each part. A table in memory is one part."""
    if not isinstance(data, Source):
        columns = columns_of(data, names)
        everything = range(len(columns[names[0]]))
        columns = _without(skipped, columns, everything)
        return lambda task: [task(columns, everything)]
    for name in names:
        if name not in data.names:
            raise unknown_column(name, data.names)
    rows = [*skipped, *left_out_of(data)]
    return lambda task: data.map(
        names,
        lambda p: task(_without(rows, columns_of(p.columns, names), p.positions), p.positions),
    )


def with_options(table: Table, names: Iterable[str], options: CellOptions) -> Columns:
    """Those of the named columns that the table has, with what `options` say of their cells."""
    columns = Columns(columns_of(table, [name for name in names if has_column(table, name)]))
    rows = options.skipped_rows(max(map(len, columns.values()), default=0))
    rows += find_totals(columns, options).rows if options.skips_totals else []
    columns.conventions = conventions_of(table, [options])
    columns.left_out = dict.fromkeys(rows, "In `skip_rows`.")
    return columns


def _skipped(data: Table | Source, names: list[str], spec: Spec) -> list[int]:
    rows = spec.options.listed_rows
    if not spec.options.skips_totals or left_out_of(data):
        return rows
    if isinstance(data, Source):
        raise SpecError("conflicting_options", "`skip_rows=totals` needs a table in memory.")
    return rows + find_totals(columns_of(data, names), spec.options).rows


def _without(
    rows: Sequence[int], columns: dict[str, Column], positions: Positions
) -> dict[str, Column]:
    if not rows:
        return columns
    is_left_out = np.isin(positions, rows)
    return {name: emptied(column, is_left_out) for name, column in columns.items()}


def _chunk_size(schema: Schema, specs: Sequence[Spec]) -> int:
    spec = max(specs, key=lambda spec: len(spec.predictors))
    width = len(spec.formula.terms)
    width += sum(100 * (len(smooth.variables) - 1) ** 2 for smooth in spec.formula.smooths)
    width += sum(len(schema.levels.get(variable.key, ())) for variable in {*spec.coded}) // 2
    return max(2_000, min(_CHUNK_ROWS, _CHUNK_CELLS // (width + 1)))


def _with_classes(schema: Schema, spec: Spec, surveys: Mapping[str, Survey]) -> Schema:
    """Put a classifier's labels in the order of `levels`."""
    key, name = spec.response.key, quoted(spec.response.name)
    if spec.options.levels is None:
        words = [label for label in schema.levels.get(key, ()) if not _is_number(label)]
        if spec.family.is_ordered and words and not surveys[spec.response.name].kinds["ranked"]:
            raise SpecError(
                "missing_option",
                f"The order of {name} is not known. List its labels in `levels`, lowest first: "
                f"{listed(schema.levels[key])}.",
            )
        return schema
    ordered = tuple(canonical(label_of(level)) for level in spec.options.levels)
    if sorted(ordered) != sorted(schema.levels[key]):
        raise SpecError(
            "invalid_option",
            f"`levels` must list each label of {name} once: {listed(schema.levels[key], 30)}. "
            f"It lists {listed(ordered, 30)}.",
        )
    return replace(schema, levels={**schema.levels, key: ordered})


def _is_number(label: str) -> bool:
    return meaning(label)[0] in ("number", "code", "flag")
