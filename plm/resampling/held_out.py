"""Held-out errors. Each fold's fit is a whole fit: scaling, search and all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plm.arrays import Floats, Ints
from plm.data.changed import changed
from plm.data.folds import Folds
from plm.data.learning import relearnt
from plm.data.rows import Frame, Rows, merged
from plm.data.schema import Schema
from plm.errors import DataError
from plm.estimators.estimate import estimate
from plm.families.error_sums import ErrorSums
from plm.spec.spec import Spec


@dataclass(frozen=True)
class HeldOut:
    metric: str
    """The loss that suits the first candidate's family."""
    scores: Floats
    """Candidates × folds."""
    n: int
    n_skipped: int
    overlap: float
    """The rows that the folds score, over the rows that they are fitted on."""


@dataclass(frozen=True)
class Entrant:
    """A candidate, with the table as it reads it."""

    spec: Spec
    schema: Schema
    recode: Callable[[Frame], Frame] | None = None

    @classmethod
    def of(cls, spec: Spec, own: Schema, shared: Schema) -> "Entrant":
        """A classifier's labels may be in another order than the shared rows have them."""
        key = spec.response.key
        if own.levels.get(key) == shared.levels.get(key):
            return cls(spec, shared)
        codes = np.array([own.levels[key].index(label) for label in shared.levels[key]])
        return cls(spec, own, partial(_recoded, key, codes))

    def read(self, rows: Rows) -> Rows:
        return changed(rows, self.recode) if self.recode else rows


def _recoded(key: str, codes: Ints, frame: Frame) -> Frame:
    return Frame(frame.values | {key: codes[frame.values[key]]}, frame.positions)


def held_out(entrants: Sequence[Entrant], folds: Folds, rolling: bool = False) -> HeldOut:
    scores, n, seen = [], 0, 0
    by_member = ([replace(each, spec=own) for own in each.spec.members] for each in entrants)
    levels, total = list(zip(*by_member, strict=True)), folds.assign.folds
    variables = [variable for each in entrants for variable in each.spec.variables]
    for number in range(rolling, total):
        others = [other for other in range(number if rolling else total) if other != number]
        own = relearnt(folds, others, entrants[0].schema, variables)
        # Several quantile levels are scored by the mean of their losses.
        by_level = [_score(members, own.only(others), own.only([number])) for members in levels]
        count, errors = merged(by_level) or (0, None)
        seen += count
        if errors:
            names, values = zip(*map(entrants[0].spec.family.score, errors), strict=True)
            scores.append(values)
            n += errors[0].n
    if len(scores) < 2:
        raise DataError(
            "too_few_rows",
            "Fewer than 2 folds have rows that can be scored: their categories occur in no other "
            "fold.",
        )
    overlap = 2 / total if rolling else 1 / (len(scores) - 1)
    return HeldOut(
        names[0], np.array(scores).T, n // len(levels), (seen - n) // len(levels), overlap
    )


def _score(
    entrants: Sequence[Entrant], train: Rows, test: Rows
) -> tuple[int, tuple[ErrorSums, ...] | None] | None:
    """The fold's number of rows, and each candidate's errors on those that all can predict."""
    first = entrants[0].spec
    estimates = (estimate(each.spec, each.schema, each.read(train)) for each in entrants)
    changes = [each.recode for each in entrants]
    fits = [
        (problem.likelihood.family, problem.coding, found.predictor) for problem, found in estimates
    ]
    judge = fits[0][0]
    response, weight = first.response.key, first.weights.key if first.weights else None

    def each(frame: Frame) -> tuple[int, tuple[ErrorSums, ...] | None]:
        count = len(frame)
        for _, coding, predictor in fits:
            if (unseen := coding.unseen(predictor.design.linear, frame.values)) is not None:
                frame = frame.take(np.flatnonzero(~unseen))
        if not len(frame):
            return count, None
        weights = frame.optional(weight)
        return count, tuple(
            judge.judged(
                family,
                (change(frame) if change else frame).values[response],
                predictor.eta(frame, predictor.design.blocks(frame)),
                predictor.extra,
                weights,
            )
            for (family, _, predictor), change in zip(fits, changes, strict=True)
        )

    return test.total(each)
