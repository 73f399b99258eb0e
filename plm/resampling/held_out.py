"""Held-out errors. Each fold's fit is a whole fit: scaling, search and all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plm.arrays import Floats
from plm.data.folds import Folds, Shuffled, check_enough, consecutive
from plm.data.rows import Frame, Rows, merged
from plm.data.schema import Schema
from plm.errors import DataError
from plm.estimators.estimate import estimate
from plm.families.error_sums import ErrorSums
from plm.spec.options import FoldOptions
from plm.spec.spec import Spec
from plm.spec.terms import Variable


@dataclass(frozen=True)
class HeldOut:
    metric: str
    """The loss that suits the first candidate's family."""
    scores: Floats
    """Candidates × folds."""
    n: int
    n_skipped: int


def make_folds(
    rows: Rows, spec: Spec, schema: Schema, options: FoldOptions, group: Variable | None = None
) -> Folds:
    seed = spec.options.seed
    if group:
        count = len(schema.levels[group.key])
        check_enough(count, options.folds, "groups")
        return Folds(rows, Shuffled(options.folds, count, seed, group.key))
    if options.rolling or options.shuffle is False:
        return Folds(
            rows,
            consecutive(
                rows, options.folds + options.rolling, spec.time.key if spec.time else None
            ),
        )
    check_enough(rows.n_input, options.folds, "rows")
    return Folds(rows, Shuffled(options.folds, rows.n_input, seed))


def held_out(specs: Sequence[Spec], schema: Schema, folds: Folds, rolling: bool = False) -> HeldOut:
    scores, n, seen = [], 0, 0
    levels = list(zip(*(spec.members for spec in specs), strict=True))
    for number in range(rolling, folds.assign.folds):
        train = folds.only(range(number)) if rolling else folds.without(number)
        # Several quantile levels are scored by the mean of their losses.
        by_level = [_score(members, schema, train, folds.only([number])) for members in levels]
        count, errors = merged(by_level) or (0, None)
        seen += count
        if errors:
            names, values = zip(*map(specs[0].family.score, errors), strict=True)
            scores.append(values)
            n += errors[0].n
    if len(scores) < 2:
        raise DataError(
            "too_few_rows",
            "Fewer than 2 folds have rows that can be scored: their categories occur in no other "
            "fold.",
        )
    return HeldOut(names[0], np.array(scores).T, n // len(levels), (seen - n) // len(levels))


def _score(
    specs: Sequence[Spec], schema: Schema, train: Rows, test: Rows
) -> tuple[int, tuple[ErrorSums, ...] | None] | None:
    """The fold's number of rows, and each candidate's errors on those that all can predict."""
    estimates = (estimate(spec, schema, train) for spec in specs)
    fits = [
        (problem.likelihood.family, problem.coding, found.predictor) for problem, found in estimates
    ]
    judge = fits[0][0]
    response, weight = specs[0].response.key, specs[0].weights.key if specs[0].weights else None

    def each(frame: Frame) -> tuple[int, tuple[ErrorSums, ...] | None]:
        count = len(frame)
        for _, coding, predictor in fits:
            if (unseen := coding.unseen(predictor.design.linear, frame.values)) is not None:
                frame = frame.take(np.flatnonzero(~unseen))
        if not len(frame):
            return count, None
        y, weights = frame.values[response], frame.optional(weight)
        return count, tuple(
            judge.judged(
                family,
                y,
                predictor.eta(frame, predictor.design.blocks(frame)),
                predictor.extra,
                weights,
            )
            for family, _, predictor in fits
        )

    return test.total(each)
