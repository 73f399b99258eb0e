"""What expressions learn from the training rows: constants, and a computed category's levels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from plm import limits
from plm.arrays import Floats
from plm.columns import Column, as_text, canonical
from plm.data.changed import changed
from plm.data.folds import Folds
from plm.data.quadrature import Quadrature
from plm.data.rows import Frame, merged
from plm.data.schema import ABSENT, LARGEST, Schema
from plm.errors import DataError, LimitError, quoted
from plm.spec.expressions import Learner, Name, Values
from plm.spec.terms import Variable

Parts = Callable[[Callable[[Mapping[str, Column], Any], Any]], Iterable[Any]]
_PIECE = 40_000


def with_learnt(
    schema: Schema, variables: Sequence[Variable], ids: Sequence[Variable], parts: Parts
) -> Schema:
    """As in R, a function learns from every row that has its argument."""
    for learners in _rounds(variables):
        found = merged(parts(partial(_rules_of_cells, schema, learners)))
        for key, learner in learners.items():
            if (count := len(found[key].points) if found[key] else 0) <= learner.order:
                raise DataError(
                    "too_few_values",
                    f"{quoted(key)} needs at least {learner.order + 1} different values, and "
                    f"{quoted(learner.argument)} has {count}.",
                )
        schema = _with_constants(schema, learners, found)
    computed = {
        v: limits.SUMMARY_CELLS if v in ids else limits.LEVELS
        for v in variables
        if v.need == "category" and not v.is_plain and not v.expression.is_logical
    }
    if not computed:
        return schema
    distinct = merged(parts(partial(_distinct, schema, computed)))
    levels = {v.key: tuple(map(canonical, as_text(distinct[v].values).labels)) for v in computed}
    return replace(schema, levels=schema.levels | levels)


def _rounds(variables: Iterable[Variable]) -> list[dict[str, Learner]]:
    """The learners by key, each in a later round than those inside it."""
    depths: dict[str, int] = {}
    rounds: dict[int, dict[str, Learner]] = {}
    for learner in (each for variable in variables for each in variable.learners):
        inner = (depths[each.key] for each in Variable(learner.argument).learners)
        depths[learner.key] = 1 + max(inner, default=0)
        rounds.setdefault(depths[learner.key], {})[learner.key] = learner
    return [rounds[depth] for depth in sorted(rounds)]


def _rule(learner: Learner, values: Floats) -> Quadrature | None:
    values = values[np.abs(values) < LARGEST]
    pieces = (values[start : start + _PIECE] for start in range(0, len(values), _PIECE))
    return merged(Quadrature.of(piece, learner.order + 1) for piece in pieces)  # type: ignore[no-any-return]


@np.errstate(all="ignore")
def _rules_of_cells(
    schema: Schema, learners: dict[str, Learner], columns: Mapping[str, Column], positions: Any
) -> dict[str, Quadrature | None]:
    return {
        key: _rule(each, schema.numbers(Variable(each.argument, "number"), columns, positions))
        for key, each in learners.items()
    }


def _with_constants(
    schema: Schema, learners: dict[str, Learner], rules: dict[str, Quadrature | None]
) -> Schema:
    """A learner whose values are too few keeps any constants that it had."""
    found = {
        key: learner.constants(float(rule.weights.sum()), *rule.recurrence(learner.order))
        for key, learner in learners.items()
        if (rule := rules.get(key)) and len(rule.points) > learner.order
    }
    return replace(schema, constants=schema.constants | found)


@dataclass(frozen=True)
class _Distinct:
    """A computed category's values in order. They add up."""

    name: str
    values: Floats
    most: int

    def __post_init__(self) -> None:
        if len(self.values) > self.most:
            raise LimitError(
                "too_many_levels",
                f"{quoted(self.name)} has more than {self.most:,} different values, too many for "
                "a category.",
            )

    def __add__(self, other: "_Distinct") -> "_Distinct":
        return replace(self, values=np.union1d(self.values, other.values))


@np.errstate(all="ignore")
def _distinct(
    schema: Schema, computed: dict[Variable, int], columns: Mapping[str, Column], positions: Any
) -> dict[Variable, _Distinct]:
    found = {v: np.unique(schema.numbers(v, columns, positions) + 0.0) for v in computed}
    return {v: _Distinct(v.name, own[~np.isnan(own)], computed[v]) for v, own in found.items()}


def sources(variables: Iterable[Variable]) -> list[Variable]:
    """What a frame must also hold, so that a fold can learn these variables afresh."""
    leaves = (leaf for variable in variables if variable.learners for leaf in variable.leaves)
    return [Variable(leaf, "quantity") for leaf in dict.fromkeys(leaves)]


def relearnt(folds: Folds, train: list[int], schema: Schema, variables: list[Variable]) -> Folds:
    """The same folds, with every constant taken from the `train` ones alone."""
    if not (learning := tuple(dict.fromkeys(v for v in variables if v.learners))):
        return folds
    for learners in _rounds(learning):
        rules = folds.only(train).total(partial(_rules_of_frame, schema, learners))
        schema = _with_constants(schema, learners, rules or {})
    return Folds(changed(folds.rows, _Recomputed(schema, learning)), folds.assign)


def _leaves(frame: Frame, variable: Variable) -> Values:
    return {
        leaf.name if isinstance(leaf, Name) else leaf: frame.values[Variable(leaf, "quantity").key]
        for leaf in variable.leaves
    }


@np.errstate(all="ignore")
def _rules_of_frame(
    schema: Schema, learners: dict[str, Learner], frame: Frame
) -> dict[str, Quadrature | None]:
    return {
        key: _rule(each, each.argument.evaluate(_leaves(frame, Variable(each)), schema.constants))
        for key, each in learners.items()
    }


@dataclass(frozen=True, eq=False)
class _Recomputed:
    schema: Schema
    variables: tuple[Variable, ...]

    def __call__(self, part: Frame) -> Frame:
        """Kept on the part for one fold at a time, since a fit makes many passes."""
        if self not in part.splits:
            part.splits = {k: v for k, v in part.splits.items() if not isinstance(k, _Recomputed)}
            part.splits[self] = [self._changed(part)]
        return part.splits[self][0]

    @np.errstate(all="ignore")
    def _changed(self, part: Frame) -> Frame:
        values, usable = dict(part.values), np.ones(len(part), dtype=bool)
        for variable in self.variables:
            own = variable.expression.evaluate(_leaves(part, variable), self.schema.constants)
            usable &= np.abs(own) < LARGEST
            if self.schema.is_category(variable):
                own = self.schema.coded(variable, own)
                usable &= own > ABSENT
            values[variable.key] = own
        frame = Frame(values, part.positions)
        return frame if usable.all() else frame.take(np.flatnonzero(usable))
